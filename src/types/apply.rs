//! Applying transforms to values.

use std::borrow::Cow;

use super::display::civil_date;
use super::value::{MICROS_PER_DAY, NANOS_PER_DAY};
use super::{Transform, Value};
use crate::error::{Result, err, quoted};

impl Transform {
    /// The partition value of a row whose column holds `value`. Only `void` gives `None`.
    ///
    /// As in other engines, a result that does not fit its type wraps around. This affects
    /// `truncate` of ints and longs near their minimum, and `hour` of timestamps more than about
    /// 245,000 years from 1970.
    ///
    /// ```
    /// use iceberg_manifest::{Transform, Value};
    ///
    /// assert_eq!(Transform::Bucket(16).apply(&Value::Long(34))?, Some(Value::Int(3)));
    /// assert_eq!(Transform::Day.apply(&Value::Timestamp(-1))?, Some(Value::Date(-1)));
    /// # Ok::<(), iceberg_manifest::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the transform is unknown, or does not take a value of this type.
    pub fn apply<'v>(&self, value: &'v Value<'_>) -> Result<Option<Value<'v>>> {
        let positive = |number: u32| i32::try_from(number).ok().filter(|&number| number > 0);
        let result = match *self {
            Self::Void => return Ok(None),
            Self::Identity => Some(value.borrowed()),
            Self::Bucket(count) => {
                hash(value).zip(positive(count)).map(|(hash, n)| Value::Int((hash & i32::MAX) % n))
            }
            Self::Truncate(width) => positive(width).and_then(|width| truncate(value, width)),
            Self::Day => self.ordinal(value).map(|days| Value::Date(days as i32)),
            _ => self.ordinal(value).map(|ordinal| Value::Int(ordinal as i32)),
        };
        let wrong_type = || {
            err!(
                InvalidInput,
                "the transform {} does not take this value",
                quoted(self.to_string())
            )
        };
        result.map(Some).ok_or_else(wrong_type)
    }

    /// The years, months, days or hours since 1970 that a time transform gives, before narrowing to
    /// an int. Returns `None` for other transforms, and for values that the transform does not
    /// take.
    pub(crate) fn ordinal(&self, value: &Value<'_>) -> Option<i64> {
        let (ticks, per_day) = value.ticks()?;
        let days = ticks.div_euclid(per_day);
        match self {
            Self::Year => Some(civil_date(days).0 - 1970),
            Self::Month => {
                let (year, month, _) = civil_date(days);
                Some((year - 1970) * 12 + i64::from(month) - 1)
            }
            Self::Day => Some(days),
            Self::Hour if per_day > 1 => Some(ticks.div_euclid(per_day / 24)),
            _ => None,
        }
    }
}

impl Value<'_> {
    /// A date or timestamp as a count of ticks since 1970, and the number of ticks in a day. A tick
    /// is the type's unit: a day, a microsecond or a nanosecond.
    pub(crate) fn ticks(&self) -> Option<(i64, i64)> {
        match *self {
            Self::Date(days) => Some((days.into(), 1)),
            Self::Timestamp(n) | Self::Timestamptz(n) => Some((n, MICROS_PER_DAY)),
            Self::TimestampNs(n) | Self::TimestamptzNs(n) => Some((n, NANOS_PER_DAY)),
            _ => None,
        }
    }
}

/// The 32-bit Murmur3 hash that the bucket transform uses (Appendix B of the spec). Returns `None`
/// for types that cannot be bucketed.
fn hash(value: &Value<'_>) -> Option<i32> {
    let murmur = |mut bytes: &[u8]| murmur3::murmur3_32(&mut bytes, 0).ok().map(|hash| hash as i32);
    match (value, value.as_long()) {
        (Value::Boolean(_) | Value::Float(_) | Value::Double(_), _) => None,
        // The spec hashes nanoseconds as microseconds, so that both precisions share buckets.
        (Value::TimestampNs(n) | Value::TimestamptzNs(n), _) => {
            murmur(&n.div_euclid(1000).to_le_bytes())
        }
        // Ints and dates hash as longs, so that promoting an int to a long keeps its bucket.
        (_, Some(long)) => murmur(&long.to_le_bytes()),
        _ => value.with_bytes(murmur),
    }
}

/// Applies `truncate[width]`. The width counts code points in a string and bytes in a binary.
fn truncate<'v>(value: &'v Value<'_>, width: i32) -> Option<Value<'v>> {
    Some(match value {
        Value::Int(n) => Value::Int(n.wrapping_sub(n.rem_euclid(width))),
        Value::Long(n) => Value::Long(n.wrapping_sub(n.rem_euclid(width.into()))),
        &Value::Decimal { unscaled: n, scale } => {
            Value::Decimal { unscaled: n.saturating_sub(n.rem_euclid(width.into())), scale }
        }
        Value::String(text) => {
            let end = text.char_indices().nth(width as usize).map_or(text.len(), |(end, _)| end);
            Value::String(Cow::Borrowed(&text[..end]))
        }
        Value::Binary(bytes) => {
            Value::Binary(Cow::Borrowed(&bytes[..bytes.len().min(width as usize)]))
        }
        _ => return None,
    })
}
