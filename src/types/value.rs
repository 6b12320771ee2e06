//! Single values, and their binary serialization (Appendix D of the spec).

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::Type;
use crate::error::{Result, err};

pub(crate) const MICROS_PER_DAY: i64 = 86_400_000_000;
pub(crate) const NANOS_PER_DAY: i64 = MICROS_PER_DAY * 1000;

/// A value that is not null: a partition value or a bound.
///
/// Values of one type are totally ordered, as bounds are: `-0.0` is below `0.0`, every NaN is equal
/// to every other and above all numbers, and strings and uuids compare by byte. Values of different
/// types are unequal and unordered. Values print as in the spec's JSON single-value serialization.
///
/// ```
/// use iceberg_manifest::{Type, Value};
///
/// // A bound written when the column was still an int.
/// let bound = Value::Int(7).to_bytes();
/// assert_eq!(Value::from_bytes(&Type::Long, &bound)?, Value::Long(7));
/// assert_eq!(Value::Date(19_723).to_string(), "2024-01-01");
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Value<'a> {
    /// A `boolean`.
    Boolean(bool),
    /// An `int`.
    Int(i32),
    /// A `long`.
    Long(i64),
    /// A `float`.
    Float(#[cfg_attr(feature = "serde", serde(with = "as_text"))] f32),
    /// A `double`.
    Double(#[cfg_attr(feature = "serde", serde(with = "as_text"))] f64),
    /// A `decimal`: `unscaled` divided by ten to the power of `scale`.
    Decimal {
        /// The digits, without the point.
        #[cfg_attr(feature = "serde", serde(with = "as_text"))]
        unscaled: i128,
        /// The number of digits after the point.
        scale: u8,
    },
    /// A `date`, in days since 1970.
    Date(i32),
    /// A `time`, in microseconds since midnight.
    Time(i64),
    /// A `timestamp`, in microseconds since 1970.
    Timestamp(i64),
    /// A `timestamptz`, in microseconds since 1970 UTC.
    Timestamptz(i64),
    /// A `timestamp_ns`, in nanoseconds since 1970.
    TimestampNs(i64),
    /// A `timestamptz_ns`, in nanoseconds since 1970 UTC.
    TimestamptzNs(i64),
    /// A `string`.
    String(Cow<'a, str>),
    /// A `uuid`, most significant byte first.
    Uuid([u8; 16]),
    /// A `binary` or a `fixed`.
    Binary(Cow<'a, [u8]>),
}

impl<'a> Value<'a> {
    /// Decodes a bound of a column whose type is now `field_type`. A bound written before the
    /// column was promoted (from int, float, date or a narrower decimal) is widened exactly.
    ///
    /// # Errors
    /// If the number of bytes is wrong for the type, if a string is not UTF-8 (some writers
    /// truncate bounds inside a character), or if `field_type` is a nested, variant, geometry or
    /// geography type.
    pub fn from_bytes(field_type: &Type, bytes: &'a [u8]) -> Result<Self> {
        Self::decode(field_type, bytes).ok_or_else(|| {
            let name = field_type.escaped();
            err!(Corrupt, "the {} bytes of a bound do not hold a {name}", bytes.len())
        })
    }

    /// Like [`from_bytes`](Self::from_bytes), but without the cost of building an error.
    #[inline]
    pub(crate) fn decode(field_type: &Type, bytes: &'a [u8]) -> Option<Self> {
        let int = || bytes.try_into().ok().map(i32::from_le_bytes);
        let long = || bytes.try_into().ok().map(i64::from_le_bytes);
        let float = || bytes.try_into().ok().map(f32::from_le_bytes);
        Some(match (field_type, bytes.len()) {
            (Type::Boolean, 1) => Self::Boolean(bytes[0] != 0),
            (Type::Int, _) => Self::Int(int()?),
            (Type::Date, _) => Self::Date(int()?),
            (Type::Float, _) => Self::Float(float()?),
            // A four-byte bound of an eight-byte type was written before the column was promoted.
            (Type::Long, 4) => Self::Long(int()?.into()),
            (Type::Double, 4) => Self::Double(float()?.into()),
            (Type::Timestamp | Type::TimestampNs, 4) => Self::Date(int()?).cast(field_type)?,
            (Type::Double, _) => Self::Double(f64::from_le_bytes(bytes.try_into().ok()?)),
            (&Type::Decimal { scale, .. }, _) => {
                Self::Decimal { unscaled: unscaled_from_bytes(bytes)?, scale }
            }
            (Type::String, _) => Self::String(str::from_utf8(bytes).ok()?.into()),
            (Type::Uuid, _) => Self::Uuid(bytes.try_into().ok()?),
            // Writers truncate the bounds of fixed columns too.
            (Type::Binary | Type::Fixed(_), _) => Self::Binary(bytes.into()),
            _ => Self::from_long(field_type, long()?)?,
        })
    }

    /// Wraps `long` as a value of `field_type`, or returns `None` if that type is not stored as a
    /// long.
    #[inline]
    pub(crate) fn from_long(field_type: &Type, long: i64) -> Option<Self> {
        Some(match field_type {
            Type::Long => Self::Long(long),
            Type::Time => Self::Time(long),
            Type::Timestamp => Self::Timestamp(long),
            Type::Timestamptz => Self::Timestamptz(long),
            Type::TimestampNs => Self::TimestampNs(long),
            Type::TimestamptzNs => Self::TimestamptzNs(long),
            _ => return None,
        })
    }

    /// The number in a value that is stored as an int or a long.
    #[inline]
    pub(crate) fn as_long(&self) -> Option<i64> {
        use Value::*;
        match *self {
            Int(n) | Date(n) => Some(n.into()),
            Long(n) | Time(n) | Timestamp(n) | Timestamptz(n) | TimestampNs(n)
            | TimestamptzNs(n) => Some(n),
            _ => None,
        }
    }

    /// Encodes the value in the spec's binary single-value serialization, which bounds use.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.with_bytes(<[u8]>::to_vec)
    }

    /// Calls `take` with the bytes that [`to_bytes`](Self::to_bytes) returns, without allocating.
    #[inline]
    pub(crate) fn with_bytes<T>(&self, take: impl FnOnce(&[u8]) -> T) -> T {
        use Value::*;
        match self {
            Boolean(flag) => take(&[u8::from(*flag)]),
            Int(n) | Date(n) => take(&n.to_le_bytes()),
            Long(n) | Time(n) | Timestamp(n) | Timestamptz(n) | TimestampNs(n)
            | TimestamptzNs(n) => take(&n.to_le_bytes()),
            Float(x) => take(&x.to_le_bytes()),
            Double(x) => take(&x.to_le_bytes()),
            Decimal { unscaled, .. } => {
                // The spec asks for the fewest bytes of two's complement. The XOR turns leading
                // sign bits into zeros, and whole bytes of them are dropped as long as one bit
                // remains.
                let sign_bits = (unscaled ^ (unscaled >> 127)).leading_zeros() as usize;
                take(&unscaled.to_be_bytes()[(sign_bits - 1) / 8..])
            }
            String(text) => take(text.as_bytes()),
            Uuid(bytes) => take(bytes),
            Binary(bytes) => take(bytes),
        }
    }

    /// Converts the value into one that owns its string or bytes.
    #[inline]
    pub fn into_owned(self) -> Value<'static> {
        use Value::*;
        match self {
            Boolean(flag) => Boolean(flag),
            Int(n) => Int(n),
            Long(n) => Long(n),
            Float(x) => Float(x),
            Double(x) => Double(x),
            Decimal { unscaled, scale } => Decimal { unscaled, scale },
            Date(n) => Date(n),
            Time(n) => Time(n),
            Timestamp(n) => Timestamp(n),
            Timestamptz(n) => Timestamptz(n),
            TimestampNs(n) => TimestampNs(n),
            TimestamptzNs(n) => TimestamptzNs(n),
            String(text) => String(text.into_owned().into()),
            Uuid(bytes) => Uuid(bytes),
            Binary(bytes) => Binary(bytes.into_owned().into()),
        }
    }

    /// A copy that borrows this value's string or bytes instead of cloning them.
    #[inline]
    pub(crate) fn borrowed(&self) -> Value<'_> {
        match self {
            Self::String(text) => Value::String(Cow::Borrowed(text)),
            Self::Binary(bytes) => Value::Binary(Cow::Borrowed(bytes)),
            number => number.clone(),
        }
    }

    #[inline]
    pub(crate) fn is_nan(&self) -> bool {
        matches!(self, Self::Float(x) if x.is_nan())
            || matches!(self, Self::Double(x) if x.is_nan())
    }

    /// Converts the value to the type `to`, or returns `None` if it is not a value of that type.
    ///
    /// This allows the spec's promotions. It also allows the underlying types that values read as
    /// when a file's Avro schema lacks an annotation, such as an int for a date.
    #[inline(always)]
    pub(crate) fn cast(self, to: &Type) -> Option<Self> {
        use Value::*;
        let fits = match (&self, to) {
            (&Int(n), Type::Long) => return Some(Long(n.into())),
            (&Int(n), Type::Date) => return Some(Date(n)),
            (&Long(n), _)
            | (&Timestamp(n), Type::Timestamptz)
            | (&TimestampNs(n), Type::TimestamptzNs) => return Self::from_long(to, n),
            (&Float(x), Type::Double) => return Some(Double(x.into())),
            (&Date(n), Type::Timestamp) => {
                return MICROS_PER_DAY.checked_mul(n.into()).map(Timestamp);
            }
            (&Date(n), Type::TimestampNs) => {
                return NANOS_PER_DAY.checked_mul(n.into()).map(TimestampNs);
            }
            (Binary(bytes), Type::Uuid) => return bytes[..].try_into().ok().map(Uuid),
            (Binary(bytes), &Type::Fixed(length)) => bytes.len() == length as usize,
            (Decimal { unscaled, scale }, Type::Decimal { precision, scale: wanted }) => {
                let digits = unscaled.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
                scale == wanted && digits <= u32::from(*precision)
            }
            (Boolean(_), Type::Boolean)
            | (Int(_), Type::Int)
            | (Float(_), Type::Float)
            | (Double(_), Type::Double)
            | (Date(_), Type::Date)
            | (Time(_), Type::Time)
            | (Timestamp(_), Type::Timestamp)
            | (Timestamptz(_), Type::Timestamptz)
            | (TimestampNs(_), Type::TimestampNs)
            | (TimestamptzNs(_), Type::TimestamptzNs)
            | (String(_), Type::String)
            | (Uuid(_), Type::Uuid)
            | (Binary(_), Type::Binary) => true,
            _ => false,
        };
        fits.then_some(self)
    }
}

/// Reads a big-endian two's complement number of any length. Returns `None` if there are no bytes
/// or the number does not fit.
fn unscaled_from_bytes(bytes: &[u8]) -> Option<i128> {
    let (&first, rest) = bytes.split_first()?;
    let push = |n: i128, &byte: &u8| Some(n.checked_mul(256)? | i128::from(byte));
    rest.iter().try_fold(i128::from(first as i8), push)
}

/// Orders floats with `-0.0` below `0.0`, and all NaNs equal to each other and above every number.
fn compare_floats(a: f64, b: f64) -> Ordering {
    if a.is_nan() || b.is_nan() { a.is_nan().cmp(&b.is_nan()) } else { a.total_cmp(&b) }
}

impl<'b> PartialOrd<Value<'b>> for Value<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Value<'b>) -> Option<Ordering> {
        use Value::*;
        Some(match (self, other) {
            (Boolean(a), Boolean(b)) => a.cmp(b),
            (Int(a), Int(b)) | (Date(a), Date(b)) => a.cmp(b),
            (Long(a), Long(b))
            | (Time(a), Time(b))
            | (Timestamp(a), Timestamp(b))
            | (Timestamptz(a), Timestamptz(b))
            | (TimestampNs(a), TimestampNs(b))
            | (TimestamptzNs(a), TimestamptzNs(b)) => a.cmp(b),
            (&Float(a), &Float(b)) => compare_floats(a.into(), b.into()),
            (&Double(a), &Double(b)) => compare_floats(a, b),
            (Decimal { unscaled: a, scale }, Decimal { unscaled: b, scale: s }) if scale == s => {
                a.cmp(b)
            }
            (String(a), String(b)) => a.as_bytes().cmp(b.as_bytes()),
            (Uuid(a), Uuid(b)) => a.cmp(b),
            (Binary(a), Binary(b)) => a[..].cmp(b),
            _ => return None,
        })
    }
}

impl<'b> PartialEq<Value<'b>> for Value<'_> {
    #[inline]
    fn eq(&self, other: &Value<'b>) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // NaNs are equal whatever their bits.
        self.with_bytes(|bytes| (!self.is_nan()).then_some(bytes).hash(state));
    }
}

/// Serializes a number as text, since JSON has no NaN, infinity or 128-bit integer.
#[cfg(feature = "serde")]
mod as_text {
    use std::{fmt::Display, str::FromStr};

    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(
        number: &impl Display,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_str(number)
    }

    pub(super) fn deserialize<'de, T, D>(from: D) -> Result<T, D::Error>
    where
        T: FromStr<Err: Display>,
        D: Deserializer<'de>,
    {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}
