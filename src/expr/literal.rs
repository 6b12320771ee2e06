//! A filter's literals, and their conversion to the types of their columns without rounding.

use std::borrow::Cow;

use super::datetime::{DateTime, parse_time};
use crate::error::{Result, ensure, err, quoted};
use crate::types::{MICROS_PER_DAY, NANOS_PER_DAY, Type, Value};

/// A constant in a filter, as it was written.
///
/// Integers and decimals are equal to numbers that print the same, since they mean the same.
#[derive(Clone, Debug, Eq)]
#[non_exhaustive]
pub enum Literal {
    /// A number from a filter's text, such as `-1.5e3`. It keeps its digits, so that a column of
    /// any numeric type can read it exactly.
    Number(String),
    /// Any other value. A string can also stand for a date, time, timestamp or uuid.
    Value(Value<'static>),
}

impl Literal {
    fn digits(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Number(digits) => Some(digits.into()),
            Self::Value(exact @ (Value::Int(_) | Value::Long(_) | Value::Decimal { .. })) => {
                Some(exact.to_string().into())
            }
            Self::Value(_) => None,
        }
    }

    pub(super) fn as_long(&self) -> Option<i64> {
        self.digits()?.parse().ok()
    }

    /// Whether it is NaN, or text that says so.
    pub(super) fn is_nan(&self) -> bool {
        match self {
            Self::Value(Value::String(text)) => text.trim().eq_ignore_ascii_case("nan"),
            Self::Value(value) => value.is_nan(),
            Self::Number(_) => false,
        }
    }
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Value(ours), Self::Value(theirs)) if ours == theirs)
            || self.digits().is_some_and(|ours| Some(ours) == other.digits())
    }
}

/// Where a literal lies among the values of a type.
pub(super) enum Position {
    BelowAll,
    At(Value<'static>),
    /// Between this value and the next, as 1.5 is among ints.
    After(Value<'static>),
    AboveAll,
}

pub(super) fn position(literal: &Literal, to: &Type) -> Result<Position> {
    let (text, position) = match literal {
        Literal::Number(digits) => (digits.clone(), number(digits, to)),
        Literal::Value(value) => {
            ensure!(!value.is_nan(), InvalidInput, "NaN compares with nothing: use IS NAN");
            match convert(value, to)? {
                Some(position) => return Ok(position),
                None => (quoted(value.to_string()), None),
            }
        }
    };
    let form = match to {
        Type::Boolean => "true",
        Type::Date => "'2024-01-31'",
        Type::Time => "'13:45:00'",
        Type::Timestamp | Type::Timestamptz | Type::TimestampNs | Type::TimestamptzNs => {
            "'2024-01-31 13:45:00'"
        }
        Type::String => "'text'",
        Type::Uuid => "'f79c3e09-677c-4bbd-a479-3f349cb785e7'",
        Type::Binary | Type::Fixed(_) => "X'00ff'",
        _ => "42",
    };
    position.ok_or_else(|| {
        err!(InvalidInput, "{text:.80} is not a value of type {to}, which is written like {form}")
    })
}

fn convert(value: &Value<'static>, to: &Type) -> Result<Option<Position>> {
    Ok(match (value, to) {
        (Value::String(_), Type::String) | (Value::Binary(_), Type::Binary | Type::Fixed(_)) => {
            Some(Position::At(value.clone()))
        }
        (Value::String(text), _) => return parse(text.trim(), to),
        (&Value::Float(x), Type::Float | Type::Double) => Some(float(x.into(), to)),
        (&Value::Double(x), Type::Float | Type::Double) => Some(float(x, to)),
        (
            Value::Int(_)
            | Value::Long(_)
            | Value::Float(_)
            | Value::Double(_)
            | Value::Decimal { .. },
            _,
        ) => number(&text_for(value, to), to),
        _ => match value.ticks() {
            Some((ticks, per_day)) => {
                instant(i128::from(ticks) * i128::from(NANOS_PER_DAY / per_day), to)
            }
            None => value.clone().cast(to).map(Position::At),
        },
    })
}

/// A value as text that keeps its meaning when it is read as the type `to`. A float prints as the
/// shortest digits that give the same float, which may be another number in a more exact type.
pub(super) fn text_for(value: &Value<'_>, to: &Type) -> String {
    match (value, to) {
        (&Value::Float(x), Type::Int | Type::Long | Type::Double) => {
            text_for(&Value::Double(x.into()), to)
        }
        (&Value::Double(x), Type::Int | Type::Long) if x.fract() == 0.0 => format!("{x:.0}"),
        _ => value.to_string(),
    }
}

/// Reads text as a value of a type other than string.
fn parse(text: &str, to: &Type) -> Result<Option<Position>> {
    Ok(match to {
        Type::Uuid => {
            uuid::Uuid::try_parse(text).ok().map(|id| Position::At(Value::Uuid(id.into_bytes())))
        }
        // 'Infinity' has no bare form.
        Type::Float | Type::Double => {
            text.parse().ok().filter(|x: &f64| x.is_infinite()).map(|x| float(x, to))
        }
        Type::Time => parse_time(text)?.and_then(|nanos| ticks(nanos, MICROS_PER_DAY, to)),
        Type::Date
        | Type::Timestamp
        | Type::Timestamptz
        | Type::TimestampNs
        | Type::TimestamptzNs => {
            let Some(time) = DateTime::parse(text)? else { return Ok(None) };
            let is_zoned = matches!(to, Type::Timestamptz | Type::TimestamptzNs);
            ensure!(
                is_zoned || time.offset.unwrap_or(0) == 0,
                InvalidInput,
                "a {to} has no zone, so leave the offset out"
            );
            instant(time.utc_nanos(), to)
        }
        _ => None,
    })
}

/// The position of a moment, given in nanoseconds since 1970.
fn instant(nanos: i128, to: &Type) -> Option<Position> {
    match to {
        Type::Date => ticks(nanos, 1, to),
        Type::Timestamp | Type::Timestamptz => ticks(nanos, MICROS_PER_DAY, to),
        Type::TimestampNs | Type::TimestamptzNs => ticks(nanos, NANOS_PER_DAY, to),
        _ => None,
    }
}

fn ticks(nanos: i128, per_day: i64, to: &Type) -> Option<Position> {
    let tick = i128::from(NANOS_PER_DAY / per_day);
    Some(integer(nanos.div_euclid(tick), nanos % tick == 0, to))
}

/// The position of a number, given as its floor in the units of a type that counts in integers.
fn integer(floor: i128, exact: bool, to: &Type) -> Position {
    let value = match *to {
        Type::Int => floor.try_into().ok().map(Value::Int),
        Type::Date => floor.try_into().ok().map(Value::Date),
        Type::Decimal { scale, .. } => Some(Value::Decimal { unscaled: floor, scale }),
        _ => floor.try_into().ok().and_then(|long| Value::from_long(to, long)),
    };
    match value {
        Some(value) if exact => Position::At(value),
        Some(value) => Position::After(value),
        None if floor < 0 => Position::BelowAll,
        None => Position::AboveAll,
    }
}

fn float(x: f64, to: &Type) -> Position {
    let nearest = x as f32;
    match to {
        Type::Double => Position::At(Value::Double(x)),
        _ if f64::from(nearest) == x => Position::At(Value::Float(nearest)),
        _ if f64::from(nearest) < x => Position::After(Value::Float(nearest)),
        _ => Position::After(Value::Float(nearest.next_down())),
    }
}

/// For a float column, digits mean the nearest float, as in source code. For others they are exact.
fn number(digits: &str, to: &Type) -> Option<Position> {
    let scale = match *to {
        Type::Float | Type::Double => {
            let nearest = digits.parse().ok().filter(|x: &f32| *to == Type::Float && x.is_finite());
            return Some(match (nearest, digits.parse().ok()?) {
                (Some(nearest), _) => Position::At(Value::Float(nearest)),
                (None, f64::INFINITY) => Position::After(if *to == Type::Float {
                    f32::MAX.into()
                } else {
                    f64::MAX.into()
                }),
                (None, f64::NEG_INFINITY) => {
                    Position::After(Value::Float(f32::NEG_INFINITY).cast(to)?)
                }
                (None, x) => float(x, to),
            });
        }
        Type::Int | Type::Long => 0,
        Type::Decimal { scale, .. } => scale,
        _ => return None,
    };
    let (floor, exact) = scaled(digits, scale)?;
    Some(integer(floor, exact, to))
}

/// The floor of `digits` times ten to the `scale`, saturating, and whether nothing was cut off.
pub(super) fn scaled(digits: &str, scale: u8) -> Option<(i128, bool)> {
    let unsigned = digits.trim_start_matches(['+', '-']);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<f64>().ok()? as i32;
    let point = whole.len() as i64 + i64::from(exponent) + i64::from(scale);
    // Forty zeros saturate any number but zero.
    let padding = (point - (whole.len() + fraction.len()) as i64).clamp(0, 40) as usize;
    let (mut size, mut exact) = (0_i128, true);
    for (index, digit) in
        (0..).zip(whole.chars().chain(fraction.chars()).chain(std::iter::repeat_n('0', padding)))
    {
        let digit = digit.to_digit(10)?;
        if index < point {
            size = size.saturating_mul(10).saturating_add(digit.into());
        } else {
            exact &= digit == 0;
        }
    }
    Some((if digits.starts_with('-') { -size - i128::from(!exact) } else { size }, exact))
}
