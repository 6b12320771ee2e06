//! Comparing a data file's partition value with the statistics of its source column.

use super::bounds::{decode, describe, java_order, may_be_ordered};
use super::columns::Column;
use super::contradiction::Contradiction;
use super::metrics::ColumnMetrics;
use crate::error::quoted;
use crate::types::{PartitionField, Transform, Type, Value};

/// Checks one field of the partition of a file that has `rows` rows, at least one.
pub(super) fn check(
    field: &PartitionField,
    value: Option<Value<'_>>,
    column: &Column<'_>,
    metrics: &ColumnMetrics<'_>,
    rows: i64,
) -> Option<Contradiction> {
    let transform = field.transform();
    if *transform == Transform::Void || !column.is_scalar {
        return None;
    }
    // An unknown transform, or a value of the wrong type, is reported by other checks.
    let result_type = transform.result_type(column.field_type)?;
    let value = match value {
        Some(value) => Some(value.cast(&result_type)?),
        None => None,
    };
    if let Some(value) = value.as_ref().filter(|value| !can_give(transform, value)) {
        return Some(Contradiction::misleading(format!(
            "its partition field {} is {}, which {transform} never gives",
            quoted(field.name()),
            quoted(value.to_string())
        )));
    }
    let evidence = match &value {
        Some(value) => evidence_against_value(transform, value, column, metrics)?,
        None => has_non_null(column, metrics, rows).then(|| "values that are not null".into())?,
    };
    let value = value.map_or("null".into(), |value| quoted(value.to_string()));
    Some(Contradiction::misleading(format!(
        "its partition field {} is {value}, but {column} has {evidence}",
        quoted(field.name())
    )))
}

/// Whether the transform gives `value` for any input. Readers never look in any other partition.
fn can_give(transform: &Transform, value: &Value<'_>) -> bool {
    match (transform, value) {
        (&Transform::Bucket(count), &Value::Int(bucket)) => {
            (0..i64::from(count)).contains(&bucket.into())
        }
        (&Transform::Truncate(width), Value::String(text)) => {
            text.chars().count() <= width as usize
        }
        (&Transform::Truncate(width), Value::Binary(bytes)) => bytes.len() <= width as usize,
        (&Transform::Truncate(width), _) => number(value).is_none_or(|first| {
            let width = i128::from(width);
            first.checked_rem(width).is_none_or(|rest| rest == 0) || may_have_wrapped(first, width)
        }),
        _ => true,
    }
}

/// An int or long, or a decimal without its scale.
fn number(value: &Value<'_>) -> Option<i128> {
    match *value {
        Value::Decimal { unscaled, .. } => Some(unscaled),
        _ => value.as_long().map(i128::from),
    }
}

/// Truncating the very least ints and longs wraps around to the very greatest.
fn may_have_wrapped(truncated: i128, width: i128) -> bool {
    let partition = truncated..truncated.saturating_add(width);
    [i32::MAX.into(), i64::MAX.into()].iter().any(|max| partition.contains(max))
}

fn has_non_null(column: &Column<'_>, metrics: &ColumnMetrics<'_>, rows: i64) -> bool {
    // The counts of a nested column may leave out the rows whose parent struct is null.
    let values = metrics.values.or(column.is_top_level.then_some(rows));
    match values.zip(metrics.nulls) {
        Some((values, nulls)) => nulls < values,
        None => metrics.lower.is_some() || metrics.upper.is_some() || metrics.nans > Some(0),
    }
}

/// What the column has that rules out a partition value which is not null.
fn evidence_against_value(
    transform: &Transform,
    value: &Value<'_>,
    column: &Column<'_>,
    metrics: &ColumnMetrics<'_>,
) -> Option<String> {
    if let Some(nulls) = metrics.nulls.filter(|&nulls| nulls > 0) {
        return Some(format!("{nulls} nulls"));
    }
    if value.is_nan() {
        return (metrics.nans == Some(0)).then(|| "no NaN".into());
    }
    if let Some(nans) = metrics.nans.filter(|&nans| nans > 0) {
        return Some(format!("{nans} NaNs"));
    }
    let lower = metrics.lower.and_then(|bytes| decode(column, bytes));
    let upper = metrics.upper.and_then(|bytes| decode(column, bytes));
    let bounds = ColumnBounds { lower, upper, field_type: column.field_type };
    (!bounds.allow(transform, value)).then(|| {
        let lower = describe(column, metrics.lower);
        let upper = describe(column, metrics.upper);
        format!("the bounds {lower} and {upper}")
    })
}

struct ColumnBounds<'a> {
    lower: Option<Value<'a>>,
    upper: Option<Value<'a>>,
    field_type: &'a Type,
}

impl ColumnBounds<'_> {
    /// Whether some value between the bounds may have this partition value. Bounds can be loose,
    /// so it is no fault if they reach into other partitions too.
    fn allow(&self, transform: &Transform, value: &Value<'_>) -> bool {
        match (transform, value) {
            (Transform::Identity, Value::String(text)) => {
                self.contain(&Value::Binary(text.as_bytes().into()))
            }
            (Transform::Identity, _) => self.contain(value),
            (&Transform::Truncate(width), Value::String(text)) => {
                self.allow_prefix(text.as_bytes(), text.chars().count() < width as usize)
            }
            (&Transform::Truncate(width), Value::Binary(bytes)) => {
                self.allow_prefix(bytes, bytes.len() < width as usize)
            }
            (&Transform::Truncate(width), _) => self.allow_truncated_number(value, width.into()),
            // Only equal bounds tell which value was hashed.
            (Transform::Bucket(_), _) => match &self.lower {
                Some(only) if self.lower == self.upper && !self.is_cut_text(only) => {
                    transform.apply(only).ok().flatten().is_none_or(|bucket| bucket == *value)
                }
                _ => true,
            },
            _ => value.as_long().is_none_or(|ordinal| self.allow_time(transform, ordinal)),
        }
    }

    fn is_cut_text(&self, bound: &Value<'_>) -> bool {
        *self.field_type == Type::String && bound.with_bytes(|bytes| str::from_utf8(bytes).is_err())
    }

    fn contain(&self, value: &Value<'_>) -> bool {
        let lower = self.lower.as_ref().unwrap_or(value);
        let upper = self.upper.as_ref().unwrap_or(value);
        if let (Value::Uuid(lower), Value::Uuid(value), Value::Uuid(upper)) = (lower, value, upper)
        {
            // Both bounds come from one writer, so one order must hold for both.
            let uuids = [lower, value, upper];
            return uuids.is_sorted() || uuids.map(java_order).is_sorted();
        }
        may_be_ordered(lower, value, self.field_type)
            && may_be_ordered(value, upper, self.field_type)
    }

    /// `is_whole` says that the prefix is shorter than the width, so nothing was cut from it.
    fn allow_prefix(&self, prefix: &[u8], is_whole: bool) -> bool {
        let lower_has_prefix =
            matches!(&self.lower, Some(Value::Binary(lower)) if lower.starts_with(prefix));
        (lower_has_prefix && !is_whole) || self.contain(&Value::Binary(prefix.into()))
    }

    fn allow_truncated_number(&self, value: &Value<'_>, width: i128) -> bool {
        let Some(first) = number(value) else { return true };
        let last = first.saturating_add(width - 1);
        may_have_wrapped(first, width)
            || (self.lower.as_ref().and_then(number).is_none_or(|lower| lower <= last)
                && self.upper.as_ref().and_then(number).is_none_or(|upper| first <= upper))
    }

    fn allow_time(&self, transform: &Transform, ordinal: i64) -> bool {
        let first = self.lower.as_ref().and_then(|bound| transform.ordinal(bound));
        let last = self.upper.as_ref().and_then(|bound| transform.ordinal(bound));
        // Hours that an int cannot hold wrap around.
        if first.into_iter().chain(last).any(|ordinal| i32::try_from(ordinal).is_err()) {
            return true;
        }
        // Old versions of Java put times before 1970 one partition too late, which readers allow for.
        let last = last.map(|last| if last < 0 { last + 1 } else { last });
        first.is_none_or(|first| first <= ordinal) && last.is_none_or(|last| ordinal <= last)
    }
}
