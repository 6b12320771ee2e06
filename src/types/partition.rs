//! Partition tuples, packed into bytes so that an entry can borrow one of any length.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::Value;

/// A file's partition tuple: a value or null for each field of its partition spec.
///
/// Values have the type that the manifest stores, which is narrower than the table's type if the
/// source column was promoted later.
///
/// Tuples are equal only if their values have the same types.
///
/// ```
/// # use iceberg_manifest::*;
/// let file = DataFile::new("a.parquet", FileFormat::Parquet, 10, 900)
///     .with_partition([Some(Value::from("NO")), None]);
/// assert_eq!(Vec::from_iter(file.partition().iter()), [Some(Value::from("NO")), None]);
///
/// let [int, long] = [Value::Int(1), Value::Long(1)].map(|v| file.clone().with_partition([Some(v)]));
/// assert_ne!(int.partition(), long.partition());
/// ```
#[derive(Clone, Copy)]
pub struct Partition<'a>(&'a [u8]);

/// The type tags. Each packed value is a tag byte followed by the value's bytes. The index stores
/// tuples in this layout, so it is part of that format.
mod tag {
    pub(super) const NULL: u8 = 0;
    pub(super) const BOOLEAN: u8 = 1;
    pub(super) const INT: u8 = 2;
    pub(super) const LONG: u8 = 3;
    pub(super) const FLOAT: u8 = 4;
    pub(super) const DOUBLE: u8 = 5;
    pub(super) const DECIMAL: u8 = 6;
    pub(super) const DATE: u8 = 7;
    pub(super) const TIME: u8 = 8;
    pub(super) const TIMESTAMP: u8 = 9;
    pub(super) const TIMESTAMPTZ: u8 = 10;
    pub(super) const TIMESTAMP_NS: u8 = 11;
    pub(super) const TIMESTAMPTZ_NS: u8 = 12;
    pub(super) const STRING: u8 = 13;
    pub(super) const UUID: u8 = 14;
    pub(super) const BINARY: u8 = 15;
}

impl<'a> Partition<'a> {
    /// The number of fields.
    pub fn len(self) -> usize {
        self.iter().count()
    }

    /// Whether the file is unpartitioned.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The value of a field, or `None` if it is null or `index` is past the end.
    #[inline]
    pub fn get(self, index: usize) -> Option<Value<'a>> {
        self.iter().nth(index)?
    }

    /// Every field's value, with `None` for null.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Option<Value<'a>>> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || unpack(&mut rest))
    }

    /// Appends a lookup key for this partition. Two tuples of one spec have equal keys exactly when
    /// they are the same partition: a promoted value equals the value before promotion, and NaN
    /// equals NaN, but `-0.0` differs from `0.0`.
    #[inline]
    pub(crate) fn key(self, out: &mut Vec<u8>) {
        for value in self.iter() {
            let widest = value.map(|value| match (value.as_long(), value) {
                (Some(long), _) => Value::Long(long),
                (_, nan) if nan.is_nan() => Value::Double(f64::NAN),
                (_, Value::Float(x)) => Value::Double(x.into()),
                // A uuid reads as 16 bytes of binary if the Avro schema lacks its logical type.
                (_, Value::Binary(bytes)) if bytes.len() == 16 => {
                    Value::Uuid(std::array::from_fn(|index| bytes[index]))
                }
                (_, other) => other,
            });
            Self::pack(widest.as_ref(), out);
        }
    }

    /// Views bytes that [`pack`](Self::pack) wrote.
    #[inline]
    pub(crate) fn from_packed(packed: &'a [u8]) -> Self {
        Self(packed)
    }

    /// Appends a field to a packed tuple.
    #[inline]
    pub(crate) fn pack(value: Option<&Value<'_>>, out: &mut Vec<u8>) {
        #[inline(always)]
        fn put<const N: usize>(out: &mut Vec<u8>, tag: u8, bytes: [u8; N]) {
            out.push(tag);
            out.extend_from_slice(&bytes);
        }
        let mut put_sized = |tag: u8, bytes: &[u8]| {
            put(out, tag, (bytes.len() as u64).to_le_bytes());
            out.extend_from_slice(bytes);
        };
        let Some(value) = value else { return out.push(tag::NULL) };
        match value {
            Value::Boolean(flag) => put(out, tag::BOOLEAN, [u8::from(*flag)]),
            Value::Int(n) => put(out, tag::INT, n.to_le_bytes()),
            Value::Long(n) => put(out, tag::LONG, n.to_le_bytes()),
            Value::Float(x) => put(out, tag::FLOAT, x.to_le_bytes()),
            Value::Double(x) => put(out, tag::DOUBLE, x.to_le_bytes()),
            Value::Decimal { unscaled, scale } => {
                put(out, tag::DECIMAL, unscaled.to_le_bytes());
                out.push(*scale);
            }
            Value::Date(n) => put(out, tag::DATE, n.to_le_bytes()),
            Value::Time(n) => put(out, tag::TIME, n.to_le_bytes()),
            Value::Timestamp(n) => put(out, tag::TIMESTAMP, n.to_le_bytes()),
            Value::Timestamptz(n) => put(out, tag::TIMESTAMPTZ, n.to_le_bytes()),
            Value::TimestampNs(n) => put(out, tag::TIMESTAMP_NS, n.to_le_bytes()),
            Value::TimestamptzNs(n) => put(out, tag::TIMESTAMPTZ_NS, n.to_le_bytes()),
            Value::String(text) => put_sized(tag::STRING, text.as_bytes()),
            Value::Uuid(bytes) => put(out, tag::UUID, *bytes),
            Value::Binary(bytes) => put_sized(tag::BINARY, bytes),
        }
    }
}

/// Takes the next field from a packed tuple. Returns `None` at the end, and `Some(None)` for null.
#[inline(always)]
fn unpack<'a>(rest: &mut &'a [u8]) -> Option<Option<Value<'a>>> {
    #[inline(always)]
    fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
        rest.split_off(..N)?.try_into().ok()
    }
    fn take_sized<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
        let length = usize::try_from(u64::from_le_bytes(take(rest)?)).ok()?;
        rest.split_off(..length)
    }
    Some(Some(match *rest.split_off_first()? {
        tag::BOOLEAN => Value::Boolean(take(rest)? != [0]),
        tag::INT => Value::Int(i32::from_le_bytes(take(rest)?)),
        tag::LONG => Value::Long(i64::from_le_bytes(take(rest)?)),
        tag::FLOAT => Value::Float(f32::from_le_bytes(take(rest)?)),
        tag::DOUBLE => Value::Double(f64::from_le_bytes(take(rest)?)),
        tag::DECIMAL => Value::Decimal {
            unscaled: i128::from_le_bytes(take(rest)?),
            scale: *rest.split_off_first()?,
        },
        tag::DATE => Value::Date(i32::from_le_bytes(take(rest)?)),
        tag::TIME => Value::Time(i64::from_le_bytes(take(rest)?)),
        tag::TIMESTAMP => Value::Timestamp(i64::from_le_bytes(take(rest)?)),
        tag::TIMESTAMPTZ => Value::Timestamptz(i64::from_le_bytes(take(rest)?)),
        tag::TIMESTAMP_NS => Value::TimestampNs(i64::from_le_bytes(take(rest)?)),
        tag::TIMESTAMPTZ_NS => Value::TimestamptzNs(i64::from_le_bytes(take(rest)?)),
        tag::STRING => Value::String(str::from_utf8(take_sized(rest)?).ok()?.into()),
        tag::UUID => Value::Uuid(take(rest)?),
        tag::BINARY => Value::Binary(take_sized(rest)?.into()),
        _ => return Some(None),
    }))
}

impl PartialEq for Partition<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Partition<'_> {}

impl Hash for Partition<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len().hash(state);
        self.iter().for_each(|value| value.hash(state));
    }
}

impl fmt::Debug for Partition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
