//! Converting a filter's literals to the types of their columns, without rounding.

use jiff::civil;
use jiff::fmt::temporal::Pieces;

use super::tree::Literal;
use crate::error::{Result, ensure, err, quoted};
use crate::types::{MICROS_PER_DAY, NANOS_PER_DAY, Type, Value};

/// Where a literal lies among the values of a type.
pub(super) enum Place {
    BelowAll,
    At(Value<'static>),
    /// Between this value and the next, as 1.5 is among ints.
    After(Value<'static>),
    AboveAll,
}

pub(super) fn place(literal: &Literal, to: &Type) -> Result<Place> {
    let (text, place) = match literal {
        Literal::Number(digits) => (digits.clone(), number(digits, to)),
        Literal::Value(value) => {
            ensure!(!value.is_nan(), InvalidInput, "NaN compares with nothing: use IS NAN");
            match convert(value, to)? {
                Some(place) => return Ok(place),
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
    place.ok_or_else(|| {
        err!(InvalidInput, "{text:.80} is not a value of type {to}, which is written like {form}")
    })
}

fn convert(value: &Value<'static>, to: &Type) -> Result<Option<Place>> {
    Ok(match (value, to) {
        (Value::String(_), Type::String) | (Value::Binary(_), Type::Binary | Type::Fixed(_)) => {
            Some(Place::At(value.clone()))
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
        ) => number(&value.to_string(), to),
        _ => match value.ticks() {
            Some((ticks, per_day)) => {
                instant(i128::from(ticks) * i128::from(NANOS_PER_DAY / per_day), to)
            }
            None => value.clone().cast(to).map(Place::At),
        },
    })
}

/// Reads text as a value of a type other than string.
fn parse(text: &str, to: &Type) -> Result<Option<Place>> {
    let since_midnight =
        |time: civil::Time| time.duration_since(civil::Time::midnight()).as_nanos();

    Ok(match to {
        Type::Uuid => {
            uuid::Uuid::try_parse(text).ok().map(|id| Place::At(Value::Uuid(id.into_bytes())))
        }
        // 'Infinity' has no bare form.
        Type::Float | Type::Double => {
            text.parse().ok().filter(|x: &f64| x.is_infinite()).map(|x| float(x, to))
        }
        // jiff would drop a date or an offset silently.
        Type::Time if text.contains(['+', '-', '[', 'T', 't', ' ']) => None,
        Type::Time => {
            refuse_leap_second(text)?;
            text.parse().ok().and_then(|time| ticks(since_midnight(time), MICROS_PER_DAY, to))
        }
        Type::Date
        | Type::Timestamp
        | Type::Timestamptz
        | Type::TimestampNs
        | Type::TimestamptzNs => {
            let text =
                text.replace(" UTC", "Z").replace(" Z", "Z").replace(" +", "+").replace(" -", "-");
            refuse_leap_second(&text)?;
            let Some(pieces) = Pieces::parse(&text).ok() else { return Ok(None) };
            let offset = pieces.to_numeric_offset().map(|offset| offset.seconds());
            let named_only = pieces.time_zone_annotation().is_some() && offset.is_none();
            ensure!(!named_only, InvalidInput, "give an offset, not the name of a time zone");
            let (offset, zoned) =
                (offset.unwrap_or(0), matches!(to, Type::Timestamptz | Type::TimestamptzNs));
            ensure!(
                offset == 0 || zoned,
                InvalidInput,
                "a {to} has no zone, so leave the offset out"
            );
            let midnight = pieces.date().duration_since(civil::date(1970, 1, 1)).as_nanos();
            instant(
                midnight + pieces.time().map_or(0, since_midnight)
                    - i128::from(offset) * 1_000_000_000,
                to,
            )
        }
        _ => None,
    })
}

/// jiff would take it for the second before. Times may come without their colons.
fn refuse_leap_second(text: &str) -> Result<()> {
    let time = text.split_once(['T', 't', ' ']).map_or(text, |(_, time)| time);
    let digits = time.bytes().filter(|&byte| byte != b':').take_while(u8::is_ascii_digit);
    ensure!(digits.skip(4).ne(*b"60"), InvalidInput, "a minute has no second 60");
    Ok(())
}

fn instant(nanos: i128, to: &Type) -> Option<Place> {
    match to {
        Type::Date => ticks(nanos, 1, to),
        Type::Timestamp | Type::Timestamptz => ticks(nanos, MICROS_PER_DAY, to),
        Type::TimestampNs | Type::TimestamptzNs => ticks(nanos, NANOS_PER_DAY, to),
        _ => None,
    }
}

fn ticks(nanos: i128, per_day: i64, to: &Type) -> Option<Place> {
    let tick = i128::from(NANOS_PER_DAY / per_day);
    Some(integer(nanos.div_euclid(tick), nanos % tick == 0, to))
}

/// The place of a number, given as its floor in the units of a type that counts in integers.
fn integer(floor: i128, exact: bool, to: &Type) -> Place {
    let value = match *to {
        Type::Int => floor.try_into().ok().map(Value::Int),
        Type::Date => floor.try_into().ok().map(Value::Date),
        Type::Decimal { scale, .. } => Some(Value::Decimal { unscaled: floor, scale }),
        _ => floor.try_into().ok().and_then(|long| Value::from_long(to, long)),
    };
    match value {
        Some(value) if exact => Place::At(value),
        Some(value) => Place::After(value),
        None if floor < 0 => Place::BelowAll,
        None => Place::AboveAll,
    }
}

fn float(x: f64, to: &Type) -> Place {
    let nearest = x as f32;
    match to {
        Type::Double => Place::At(Value::Double(x)),
        _ if f64::from(nearest) == x => Place::At(Value::Float(nearest)),
        _ if f64::from(nearest) < x => Place::After(Value::Float(nearest)),
        _ => Place::After(Value::Float(nearest.next_down())),
    }
}

/// Digits mean the nearest float, as they do in a program, and exactly themselves to other types.
fn number(digits: &str, to: &Type) -> Option<Place> {
    let scale = match *to {
        Type::Float | Type::Double => {
            let nearest = digits.parse().ok().filter(|x: &f32| *to == Type::Float && x.is_finite());
            return Some(match (nearest, digits.parse().ok()?) {
                (Some(nearest), _) => Place::At(Value::Float(nearest)),
                (None, f64::INFINITY) => {
                    Place::After(if *to == Type::Float { f32::MAX.into() } else { f64::MAX.into() })
                }
                (None, f64::NEG_INFINITY) => {
                    Place::After(Value::Float(f32::NEG_INFINITY).cast(to)?)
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

/// The floor of `digits` times ten to the `scale`, saturating, and whether that is all of it.
fn scaled(digits: &str, scale: u8) -> Option<(i128, bool)> {
    let unsigned = digits.trim_start_matches(['+', '-']);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<f64>().ok()? as i32;
    let point = whole.len() as i64 + i64::from(exponent) + i64::from(scale);
    // Forty zeros saturate any number but zero.
    let padding = (point - (whole.len() + fraction.len()) as i64).clamp(0, 40) as usize;
    let (mut size, mut exact) = (0_i128, true);
    for (place, digit) in
        (0..).zip(whole.chars().chain(fraction.chars()).chain(std::iter::repeat_n('0', padding)))
    {
        let digit = digit.to_digit(10)?;
        if place < point {
            size = size.saturating_mul(10).saturating_add(digit.into());
        } else {
            exact &= digit == 0;
        }
    }
    Some((if digits.starts_with('-') { -size - i128::from(!exact) } else { size }, exact))
}
