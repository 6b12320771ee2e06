//! What is known of one column over a set of rows.

use std::cmp::Ordering;

use super::filter::Spelled;
use crate::manifest::{DataFile, FieldSummary};
use crate::types::{Type, Value};

/// Every doubt makes a range wider: a missing bound is no bound, and a flag means "may".
#[derive(Clone, Debug)]
pub(crate) struct Range<'a> {
    /// Bounds of the values that are neither null nor NaN. Those of strings may be binary.
    pub(crate) lower: Option<Value<'a>>,
    pub(crate) upper: Option<Value<'a>>,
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

fn is_floating(field_type: &Type) -> bool {
    matches!(field_type, Type::Float | Type::Double)
}

impl<'a> Range<'a> {
    pub(crate) const UNKNOWN: Self =
        Self { lower: None, upper: None, nulls: true, nans: true, values: true };

    /// The range of no rows.
    pub(crate) const EMPTY: Self =
        Self { lower: None, upper: None, nulls: false, nans: false, values: false };

    /// The range of one partition value.
    #[inline]
    pub(super) fn of_value(value: Option<Value<'a>>, field_type: &Type) -> Self {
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

    /// The range of a column over a file. With both bounds known, counts can only rule out null
    /// and NaN, so they are read only if `counts` asks for that.
    #[inline]
    pub(crate) fn of_metrics(
        file: &'a DataFile<'_>,
        id: i32,
        field_type: &Type,
        counts: bool,
    ) -> Self {
        // Old imports have a row count of -1, and no sound metrics.
        if file.record_count() < 0 {
            return Self::UNKNOWN;
        }
        let (lower, upper) = match field_type.has_values() {
            true => (file.lower_bounds().get(id), file.upper_bounds().get(id)),
            false => (None, None),
        };
        let Some(mut range) = Self::of_bounds(lower, upper, field_type) else {
            return Self::UNKNOWN;
        };
        let bounded = lower.is_some() || upper.is_some();
        if bounded && !counts {
            return range;
        }
        let nulls = file.null_value_counts().get(id);
        let nans = if range.nans { file.nan_value_counts().get(id) } else { None };
        (range.nulls, range.nans) = (nulls != Some(0), range.nans && nans != Some(0));
        // Bounds are proof of other values, whatever the counts say.
        match if bounded { None } else { file.value_counts().get(id).filter(|&all| all > 0) } {
            all @ Some(_) if all == nulls => Self { nulls: true, ..Self::EMPTY },
            all @ Some(_) if all == nans => Self { nans: true, ..Self::EMPTY },
            _ => range,
        }
    }

    /// Decodes a pair of bounds, unless one is malformed or NaN, or they are inverted. A writer
    /// that gets these wrong is not believed about the column at all.
    #[inline]
    fn of_bounds(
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
            // It was cut inside a character, so perhaps not rounded up. No text has this byte.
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

    pub(crate) fn borrowed(&self) -> Range<'_> {
        let (lower, upper) =
            (self.lower.as_ref().map(Value::borrowed), self.upper.as_ref().map(Value::borrowed));
        Range { lower, upper, ..*self }
    }

    pub(crate) fn describe(&self, field_type: &Type) -> String {
        let bound = |bound: &Option<Value<'_>>| match bound {
            Some(Value::Binary(bytes)) if *field_type == Type::String => {
                Spelled(&Value::String(String::from_utf8_lossy(bytes))).to_string()
            }
            Some(value) => Spelled(value).to_string(),
            None => "unknown".into(),
        };
        let parts = [
            self.values.then(|| format!("[{}, {}]", bound(&self.lower), bound(&self.upper))),
            self.nulls.then(|| "null".into()),
            (self.nans && is_floating(field_type)).then(|| "NaN".into()),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() { "no rows".into() } else { parts.join(" or ") }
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
                (Some(ours), Some(theirs)) => order(theirs, ours) == outward,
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

    /// The bytes that the bounds hold outside the range itself.
    pub(crate) fn heap_bytes(&self) -> usize {
        let bytes = |bound: &Value<'_>| match bound {
            Value::String(_) | Value::Binary(_) => bound.with_bytes(<[u8]>::len),
            _ => 0,
        };
        self.lower.iter().chain(&self.upper).map(bytes).sum()
    }
}
