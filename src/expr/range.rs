//! What is known of one column over a set of rows.

use std::cmp::Ordering;

use crate::manifest::{DataFile, FieldSummary};
use crate::types::{Transform, Type, Value};

/// The values that a column may have in a set of rows. Whatever is unknown or doubtful makes the
/// range wider.
#[derive(Clone, Debug)]
pub(crate) struct Range<'a> {
    /// Bounds of the values that are neither null nor NaN. `None` means unbounded. The bounds of a
    /// string may be binary, since a truncated bound need not be UTF-8.
    pub(crate) lower: Option<Value<'a>>,
    pub(crate) upper: Option<Value<'a>>,
    /// Whether there may be nulls, NaNs, and other values.
    pub(crate) nulls: bool,
    pub(crate) nans: bool,
    pub(crate) values: bool,
}

/// Orders two values of one type as filters do: the zeros are equal, and text is its bytes.
#[inline]
pub(crate) fn order(a: &Value<'_>, b: &Value<'_>) -> Ordering {
    let ordering = match (a, b) {
        (Value::Long(a), Value::Long(b)) => Some(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        (Value::Double(a), Value::Double(b)) => a.partial_cmp(b),
        (Value::String(a), Value::Binary(b)) => Some(a.as_bytes().cmp(b)),
        (Value::Binary(a), Value::String(b)) => Some(a[..].cmp(b.as_bytes())),
        _ => a.partial_cmp(b),
    };
    debug_assert!(ordering.is_some(), "{a:?} and {b:?} have no order");
    ordering.unwrap_or(Ordering::Equal)
}

pub(super) fn is_floating(field_type: &Type) -> bool {
    matches!(field_type, Type::Float | Type::Double)
}

/// Whether the transform's result for `value` wraps around, and so is out of order.
pub(super) fn overflows(transform: &Transform, value: &Value<'_>) -> bool {
    match transform {
        Transform::Truncate(_) => {
            transform.apply(value).ok().flatten().is_some_and(|it| it > *value)
        }
        time => time.ordinal(value).is_some_and(|ordinal| i32::try_from(ordinal).is_err()),
    }
}

/// One column's metrics for one file, as plain values.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ColumnMetrics<'a> {
    pub(crate) record_count: i64,
    pub(crate) lower: Option<&'a [u8]>,
    pub(crate) upper: Option<&'a [u8]>,
    pub(crate) value_count: Option<i64>,
    pub(crate) null_count: Option<i64>,
    pub(crate) nan_count: Option<i64>,
}

impl<'a> ColumnMetrics<'a> {
    /// Looks up the metrics that [`range`](Self::range) uses. Each lookup is a linear search, so
    /// there are as few as possible: for a column with bounds, counts can only rule out null and
    /// NaN, and are left out unless `with_counts`.
    #[inline(always)]
    pub(crate) fn read(
        file: &'a DataFile<'_>,
        id: i32,
        field_type: &Type,
        is_in_optional_struct: bool,
        with_counts: bool,
    ) -> Self {
        let mut metrics = Self { record_count: file.record_count(), ..Self::default() };
        if field_type.has_values() {
            metrics.lower = file.lower_bounds().get(id);
            metrics.upper = file.upper_bounds().get(id);
        }
        if with_counts || !metrics.has_bounds() {
            metrics.null_count = file.null_value_counts().get(id);
            if is_floating(field_type) {
                metrics.nan_count = file.nan_value_counts().get(id);
            }
            if is_in_optional_struct || !metrics.has_bounds() {
                metrics.value_count = file.value_counts().get(id);
            }
        }
        metrics
    }

    #[inline]
    fn has_bounds(&self) -> bool {
        self.lower.is_some() || self.upper.is_some()
    }

    /// In how many rows the column is null, if the counts are there and make sense.
    #[inline]
    pub(crate) fn null_rows(&self, is_in_optional_struct: bool) -> Option<i64> {
        let counts_all = !is_in_optional_struct || self.value_count == Some(self.record_count);
        self.null_count.filter(|count| counts_all && (0..=self.record_count).contains(count))
    }

    /// What these metrics say of a column whose type is now `field_type`.
    #[inline(always)]
    pub(crate) fn range(&self, field_type: &Type, is_in_optional_struct: bool) -> Range<'a> {
        // Old imports have a row count of -1, and no sound metrics.
        let bounds = Range::of_bounds(self.lower, self.upper, field_type);
        let Some(mut range) = bounds.filter(|_| self.record_count >= 0) else {
            return Range::UNKNOWN;
        };
        if self.null_count.is_none() && self.nan_count.is_none() {
            return range;
        }
        // For some nested columns, Java counted neither a value nor a null where the struct is null.
        let has_uncounted_rows =
            is_in_optional_struct && self.value_count.is_none_or(|count| count < self.record_count);
        range.nulls = self.null_count != Some(0) || has_uncounted_rows;
        range.nans &= self.nan_count != Some(0);
        // Bounds prove that there are other values, whatever the counts say.
        match self.value_count.filter(|&count| count > 0 && !self.has_bounds()) {
            all @ Some(_) if all == self.null_count => Range { nulls: true, ..Range::EMPTY },
            all @ Some(_) if all == self.nan_count && range.nans => {
                Range { nulls: has_uncounted_rows, nans: true, ..Range::EMPTY }
            }
            _ => range,
        }
    }
}

impl<'a> Range<'a> {
    pub(crate) const UNKNOWN: Self =
        Self { lower: None, upper: None, nulls: true, nans: true, values: true };

    /// The range of no rows.
    pub(crate) const EMPTY: Self =
        Self { lower: None, upper: None, nulls: false, nans: false, values: false };

    /// The range of one partition value.
    #[inline]
    pub(crate) fn of_value(value: Option<Value<'a>>, field_type: &Type) -> Self {
        match value.map(|value| value.cast(field_type)) {
            None => Self { nulls: true, ..Self::EMPTY },
            Some(None) => Self::UNKNOWN,
            Some(Some(value)) if value.is_nan() => Self { nans: true, ..Self::EMPTY },
            Some(value) => Self { lower: value.clone(), upper: value, values: true, ..Self::EMPTY },
        }
    }

    /// The range of a partition field over a manifest.
    pub(crate) fn of_summary(summary: &'a FieldSummary, field_type: &Type) -> Self {
        let (lower, upper) = (summary.lower_bound(), summary.upper_bound());
        let Some(mut range) = Self::of_bounds(lower, upper, field_type) else {
            return Self::UNKNOWN;
        };
        if let (Some(Value::Uuid(lower)), Some(Value::Uuid(upper))) =
            (&mut range.lower, &mut range.upper)
            && lower != upper
        {
            // Java's signed order may have left out values that share a bound's first half.
            if lower[8] >= 0x80 {
                lower[8..].fill(0);
            }
            if upper[8] < 0x80 {
                upper[8..].fill(0xff);
            }
        }
        range.nulls = summary.contains_null();
        range.nans &= summary.contains_nan() != Some(false);
        range.values = lower.is_some() || upper.is_some() || !summary.contains_null();
        range
    }

    /// Decodes a pair of bounds, unless one is malformed or NaN, or they are inverted. A writer
    /// that gets these wrong is not trusted about the column at all.
    #[inline]
    pub(crate) fn of_bounds(
        lower: Option<&'a [u8]>,
        upper: Option<&'a [u8]>,
        field_type: &Type,
    ) -> Option<Self> {
        let decode = |bound: Option<&'a [u8]>| match bound {
            None => Some(None),
            Some(bytes) if matches!(field_type, Type::String) => {
                Some(Some(Value::Binary(bytes.into())))
            }
            Some(bytes) => {
                Value::decode(field_type, bytes).filter(|value| !value.is_nan()).map(Some)
            }
        };
        let (lower, mut upper) = (decode(lower)?, decode(upper)?);
        if let (Type::String, Some(Value::Binary(bytes))) = (field_type, &mut upper)
            && !bytes.is_ascii()
            && str::from_utf8(bytes).is_err()
        {
            // It was cut inside a character, so perhaps not rounded up. 0xff sorts above all UTF-8.
            bytes.to_mut().push(0xff);
        }
        if let (Some(lower), Some(upper)) = (&lower, &upper)
            && order(lower, upper).is_gt()
        {
            return None;
        }
        Some(Self { lower, upper, nulls: true, nans: is_floating(field_type), values: true })
    }

    /// Whether a row of each range could hold the same value, null and NaN included.
    #[inline]
    pub(crate) fn may_meet(&self, other: &Range<'_>) -> bool {
        let reaches = |from: &Range<'_>, to: &Range<'_>| match (&from.lower, &to.upper) {
            (Some(lower), Some(upper)) => order(lower, upper).is_le(),
            _ => true,
        };
        (self.nulls && other.nulls)
            || (self.nans && other.nans)
            || (self.values && other.values && reaches(self, other) && reaches(other, self))
    }

    pub(crate) fn into_owned(self) -> Range<'static> {
        let Self { lower, upper, nulls, nans, values } = self;
        Range {
            lower: lower.map(Value::into_owned),
            upper: upper.map(Value::into_owned),
            nulls,
            nans,
            values,
        }
    }

    /// The range of a transform's results, given that this is the range of a `source` column.
    pub(super) fn transformed<'r>(&'r self, transform: &Transform, source: &Type) -> Range<'r> {
        let apply = |bound: &'r Value<'_>| match (bound, transform, source) {
            (Value::Binary(bytes), &Transform::Truncate(width), Type::String) => {
                let mut starts = str::from_utf8(bytes).ok()?.char_indices().map(|(start, _)| start);
                let end = starts.nth(width as usize).unwrap_or(bytes.len());
                Some(Value::Binary(bytes[..end].into()))
            }
            _ => transform.apply(bound).ok().flatten(),
        };
        // All transforms but `bucket` keep the order of values, unless they overflow.
        let keeps_order = |(lower, upper): &(&Value<'_>, &Value<'_>)| match transform {
            Transform::Bucket(_) => order(lower, upper).is_eq(),
            _ => !overflows(transform, lower) && !overflows(transform, upper),
        };
        let bounds = self.lower.as_ref().zip(self.upper.as_ref()).filter(keeps_order);
        let (lower, upper) = bounds.map_or((None, None), |it| (apply(it.0), apply(it.1)));
        Range { lower, upper, ..*self }
    }
}

impl Range<'static> {
    /// Grows to cover the rows of `other` too.
    #[inline]
    pub(crate) fn widen(&mut self, other: &Range<'_>) {
        for (ours, theirs, outward) in [
            (&mut self.lower, &other.lower, Ordering::Less),
            (&mut self.upper, &other.upper, Ordering::Greater),
        ] {
            let moves = match (&*ours, theirs) {
                // Here the zeros differ, so that the result does not depend on which came first.
                (Some(ours), Some(theirs)) => {
                    theirs.partial_cmp(ours).unwrap_or_else(|| order(theirs, ours)) == outward
                }
                (_, theirs) => theirs.is_none(),
            };
            if other.values && (moves || !self.values) {
                *ours = theirs.clone().map(Value::into_owned);
            }
        }
        self.nulls |= other.nulls;
        self.nans |= other.nans;
        self.values |= other.values;
    }

    /// Shrinks so that whatever [may meet](Self::may_meet) the result may meet both. The bounds
    /// can end up inverted, and then only a range that spans the gap meets them.
    pub(crate) fn narrow(&mut self, other: &Range<'static>) {
        for (ours, theirs, inward) in [
            (&mut self.lower, &other.lower, Ordering::Greater),
            (&mut self.upper, &other.upper, Ordering::Less),
        ] {
            if theirs.as_ref().is_some_and(|theirs| {
                ours.as_ref().is_none_or(|ours| order(theirs, ours) == inward)
            }) {
                ours.clone_from(theirs);
            }
        }
        self.nulls &= other.nulls;
        self.nans &= other.nans;
        self.values &= other.values;
    }
}
