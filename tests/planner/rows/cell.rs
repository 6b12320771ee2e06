//! The values of rows, modelled without the crate's ordering, and chosen to lie on edges.

use fastrand::Rng;
use iceberg_manifest::{Type, Value};

use crate::support::pick;

/// Compares as a filter does: the zeros are equal, NaN is unordered, and text is its bytes.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(super) enum Cell {
    Null,
    Whole(i128),
    Real(f64),
    Bytes(Vec<u8>),
}

/// Each type as it is now, and as it may have been before a promotion.
pub(super) const TYPES: [(&str, &str); 22] = [
    ("boolean", "boolean"),
    ("int", "int"),
    ("long", "long"),
    ("long", "int"),
    ("float", "float"),
    ("double", "double"),
    ("double", "float"),
    ("decimal(38,0)", "decimal(38,0)"),
    ("decimal(20,2)", "decimal(4,2)"),
    ("date", "date"),
    ("time", "time"),
    ("timestamp", "timestamp"),
    ("timestamp", "date"),
    ("timestamptz", "timestamptz"),
    ("timestamp_ns", "timestamp_ns"),
    ("timestamp_ns", "date"),
    ("timestamptz_ns", "timestamptz_ns"),
    ("string", "string"),
    ("string", "string"),
    ("uuid", "uuid"),
    ("fixed[3]", "fixed[3]"),
    ("binary", "binary"),
];

pub(super) fn ticks_per_day(of: &Type) -> Option<i128> {
    match of {
        Type::Date => Some(1),
        Type::Timestamp | Type::Timestamptz => Some(86_400_000_000),
        Type::TimestampNs | Type::TimestamptzNs => Some(86_400_000_000_000),
        _ => None,
    }
}

/// The least and greatest value of a type that counts in integers.
fn limits(of: &Type) -> (i128, i128) {
    match *of {
        Type::Boolean => (0, 1),
        Type::Int | Type::Date => (i32::MIN.into(), i32::MAX.into()),
        Type::Time => (0, 86_399_999_999),
        Type::Decimal { precision, .. } => {
            let most = 10_i128.pow(precision.into()) - 1;
            (-most, most)
        }
        _ => (i64::MIN.into(), i64::MAX.into()),
    }
}

impl Cell {
    /// A value that is neither null nor NaN.
    pub(super) fn random(rng: &mut Rng, of: &Type) -> Self {
        let bytes = |rng: &mut Rng, length| {
            Self::Bytes((0..length).map(|_| pick(rng, &[0, 1, 0x7f, 0x80, 0xff])).collect())
        };
        match of {
            Type::Float | Type::Double => {
                let sizes = [0.0, 0.0, 0.1, 1.0, 5e-324, 1e-45, 3.4e38, f64::MAX, f64::INFINITY];
                let x = pick(rng, &sizes) * pick(rng, &[1.0, -1.0]);
                Self::Real(if *of == Type::Float { (x as f32).into() } else { x })
            }
            Type::String => {
                let letters =
                    ['a', 'a', 'b', '\'', '\0', 'é', '\u{d7ff}', '\u{ffff}', '😀', char::MAX];
                let text: String = (0..rng.usize(..5)).map(|_| pick(rng, &letters)).collect();
                Self::Bytes(text.into())
            }
            Type::Uuid => {
                let half = |rng: &mut Rng| pick(rng, &[0, 5, u64::MAX >> 1, 1 << 63, u64::MAX]);
                Self::Bytes([half(rng).to_be_bytes(), half(rng).to_be_bytes()].concat())
            }
            Type::Fixed(length) => bytes(rng, *length),
            Type::Binary => {
                let length = rng.u32(..5);
                bytes(rng, length)
            }
            _ => {
                let (least, most) = limits(of);
                let edge = match (rng.u8(..8), ticks_per_day(of)) {
                    (0, _) => pick(rng, &[least, most]),
                    (1, _) => rng.i128(least..=most),
                    // Hours that an int only just holds.
                    (2, Some(day)) => pick(rng, &[-1, 1]) * (1 << 31) * day / 24,
                    (_, Some(day)) => {
                        let days = pick(rng, &[-731, -365, -31, -2, -1, 0, 1, 31, 59, 365, 19_782]);
                        days * day + pick(rng, &[0, 0, day / 24, day / 86_400])
                    }
                    _ => pick(rng, &[-10, 0, 10, 128, -128, i32::MIN.into(), i32::MAX.into()]),
                };
                Self::Whole((edge + rng.i128(-2..=2)).clamp(least, most))
            }
        }
    }

    /// This value or one close to it.
    pub(super) fn near(&self, rng: &mut Rng, of: &Type) -> Self {
        match (self, of) {
            (Self::Whole(n), _) => {
                let (least, most) = limits(of);
                Self::Whole((n + pick(rng, &[-3, -1, 0, 0, 0, 1, 3])).clamp(least, most))
            }
            (&Self::Real(x), Type::Double) => {
                Self::Real(pick(rng, &[x, x, -x, x.next_up(), x.next_down()]))
            }
            (&Self::Real(x), _) => Self::Real(pick(rng, &[x, x, -x, (x as f32).next_up().into()])),
            (Self::Bytes(bytes), Type::String | Type::Binary) if rng.u8(..3) == 0 => {
                Self::Bytes([bytes, &b"a"[..]].concat())
            }
            _ => self.clone(),
        }
    }

    /// How a value written as `from` reads as `to`, if `to` can hold it.
    pub(super) fn promoted(&self, from: &Type, to: &Type) -> Option<Self> {
        match (self, ticks_per_day(from).zip(ticks_per_day(to))) {
            (Self::Whole(n), Some((from, to))) => {
                i64::try_from(n * (to / from)).ok().map(|n| Self::Whole(n.into()))
            }
            _ => Some(self.clone()),
        }
    }

    pub(super) fn of(value: &Value<'_>) -> Self {
        use Value::*;
        match *value {
            Boolean(flag) => Self::Whole(flag.into()),
            Int(n) | Date(n) => Self::Whole(n.into()),
            Long(n) | Time(n) | Timestamp(n) | Timestamptz(n) | TimestampNs(n)
            | TimestamptzNs(n) => Self::Whole(n.into()),
            Decimal { unscaled, .. } => Self::Whole(unscaled),
            Float(x) => Self::Real(x.into()),
            Double(x) => Self::Real(x),
            _ => Self::Bytes(value.to_bytes()),
        }
    }

    pub(super) fn is_nan(&self) -> bool {
        matches!(self, Self::Real(x) if x.is_nan())
    }

    pub(super) fn value(&self, of: &Type) -> Option<Value<'static>> {
        Some(match (self.clone(), of) {
            (Self::Null, _) => return None,
            (Self::Whole(n), Type::Boolean) => Value::Boolean(n == 1),
            (Self::Whole(n), Type::Int) => Value::Int(n as i32),
            (Self::Whole(n), Type::Date) => Value::Date(n as i32),
            (Self::Whole(n), Type::Time) => Value::Time(n as i64),
            (Self::Whole(n), Type::Timestamp) => Value::Timestamp(n as i64),
            (Self::Whole(n), Type::Timestamptz) => Value::Timestamptz(n as i64),
            (Self::Whole(n), Type::TimestampNs) => Value::TimestampNs(n as i64),
            (Self::Whole(n), Type::TimestamptzNs) => Value::TimestamptzNs(n as i64),
            (Self::Whole(unscaled), &Type::Decimal { scale, .. }) => {
                Value::Decimal { unscaled, scale }
            }
            (Self::Whole(n), _) => Value::Long(n as i64),
            (Self::Real(x), Type::Float) => Value::Float(x as f32),
            (Self::Real(x), _) => Value::Double(x),
            (Self::Bytes(bytes), Type::String) => String::from_utf8(bytes).unwrap().into(),
            (Self::Bytes(bytes), Type::Uuid) => Value::Uuid(bytes.try_into().unwrap()),
            (Self::Bytes(bytes), _) => bytes.into(),
        })
    }
}
