//! Decoding a column's bounds, and comparing them as leniently as any engine does.

use super::columns::Column;
use super::contradiction::Contradiction;
use super::metrics::ColumnMetrics;
use crate::error::quoted;
use crate::types::{Type, Value};

/// Reports bounds of the wrong width, and a lower bound above the upper one.
#[inline]
pub(super) fn check(
    column: &Column<'_>,
    metrics: &ColumnMetrics<'_>,
    rows: i64,
    found: &mut Vec<Contradiction>,
) {
    // The bounds of variants and shapes have encodings of their own, and those of a geography may
    // wrap around the globe.
    if !column.field_type.has_values() {
        return;
    }
    let lower = metrics.lower.and_then(|bytes| decode(column, bytes));
    let upper = metrics.upper.and_then(|bytes| decode(column, bytes));
    if let (Some(lower), Some(upper)) = (&lower, &upper) {
        if !may_be_ordered(lower, upper, column.field_type) {
            found.push(inverted(column, metrics, rows));
        }
        return;
    }
    for (side, bytes, value) in [("lower", metrics.lower, lower), ("upper", metrics.upper, upper)] {
        if let (Some(bytes), None) = (bytes, value) {
            found.push(Contradiction::misleading(format!(
                "the {side} bound of {column} has {} bytes, which do not hold a value of type {}",
                bytes.len(),
                column.field_type
            )));
            return;
        }
    }
}

#[cold]
fn inverted(column: &Column<'_>, metrics: &ColumnMetrics<'_>, rows: i64) -> Contradiction {
    let lower = describe(column, metrics.lower);
    let upper = describe(column, metrics.upper);
    let message =
        format!("the lower bound of {column}, {lower}, is above its upper bound, {upper}");
    // Such bounds hide no row if the column has no value to bound.
    let unbounded = metrics.nulls.unwrap_or(0).saturating_add(metrics.nans.unwrap_or(0));
    let is_empty = rows == 0 || metrics.values == Some(unbounded);
    Contradiction { message, misleads_readers: !is_empty }
}

/// A bound as a value. That of a string stays binary, since it may be cut inside a character.
#[inline]
pub(super) fn decode<'a>(column: &Column<'_>, bytes: &'a [u8]) -> Option<Value<'a>> {
    match column.field_type {
        Type::String => Some(Value::Binary(bytes.into())),
        Type::Timestamp | Type::TimestampNs if bytes.len() == 4 && !column.may_have_been_date => {
            None
        }
        // A shorter bound may have been truncated.
        &Type::Fixed(length) if bytes.len() > length as usize => None,
        field_type => Value::decode(field_type, bytes),
    }
}

/// A bound for a message.
pub(super) fn describe(column: &Column<'_>, bytes: Option<&[u8]>) -> String {
    match bytes.and_then(|bytes| decode(column, bytes)) {
        Some(Value::Binary(text)) if *column.field_type == Type::String => quoted(text),
        Some(value) => quoted(value.to_string()),
        None => "unknown".into(),
    }
}

/// Whether `low` is at most `high` in the order of some writer.
#[inline]
pub(super) fn may_be_ordered(low: &Value<'_>, high: &Value<'_>, field_type: &Type) -> bool {
    match (low, high) {
        // The two zeros are equal here. Old writers gave NaN as a bound, which readers ignore.
        (Value::Float(low), Value::Float(high)) => low <= high || low.is_nan() || high.is_nan(),
        (Value::Double(low), Value::Double(high)) => low <= high || low.is_nan() || high.is_nan(),
        (Value::Uuid(low), Value::Uuid(high)) => low <= high || java_order(low) <= java_order(high),
        // Text that was cut inside a character could not be rounded up, so it stands for a prefix.
        (Value::Binary(low), Value::Binary(high)) => {
            low <= high
                || (*field_type == Type::String
                    && low.starts_with(high)
                    && str::from_utf8(high).is_err())
        }
        _ => low <= high,
    }
}

/// Java compares uuids as two signed longs.
pub(super) fn java_order(uuid: &[u8; 16]) -> (i64, i64) {
    let bits = u128::from_be_bytes(*uuid);
    ((bits >> 64) as i64, bits as i64)
}
