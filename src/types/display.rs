//! Formatting values as text, following the spec's JSON single-value serialization.

use std::fmt;

use jiff::civil::{self, Date};

use super::Value;
use super::value::{MICROS_PER_DAY, NANOS_PER_DAY};

/// Converts days since 1970 to a year, month and day, for any number of days.
pub(super) fn civil_date(days: i64) -> (i64, i8, i8) {
    // jiff stops at the year 9999, but the calendar repeats every 400 years.
    const DAYS_PER_CYCLE: i64 = 146_097;
    const EPOCH: Date = civil::date(1970, 1, 1);
    let within = jiff::SignedDuration::from_hours(days.rem_euclid(DAYS_PER_CYCLE) * 24);
    let date = EPOCH.saturating_add(within);
    (i64::from(date.year()) + days.div_euclid(DAYS_PER_CYCLE) * 400, date.month(), date.day())
}

fn date(f: &mut fmt::Formatter<'_>, days: i64) -> fmt::Result {
    match civil_date(days) {
        (year @ 0..=9999, month, day) => write!(f, "{year:04}-{month:02}-{day:02}"),
        // ISO 8601 requires a sign on years outside 0 to 9999.
        (year, month, day) => write!(f, "{year:+05}-{month:02}-{day:02}"),
    }
}

/// Writes a time of day. `per_day` is the number of ticks in a day, which sets the precision.
fn time(f: &mut fmt::Formatter<'_>, ticks: i64, per_day: i64) -> fmt::Result {
    let per_second = per_day / 86_400;
    let (s, fraction) = (ticks.div_euclid(per_second), ticks.rem_euclid(per_second));
    let digits = per_second.ilog10() as usize;
    write!(f, "{:02}:{:02}:{:02}.{fraction:0digits$}", s / 3600, s / 60 % 60, s % 60)
}

fn timestamp(f: &mut fmt::Formatter<'_>, ticks: i64, per_day: i64, zone: &str) -> fmt::Result {
    date(f, ticks.div_euclid(per_day))?;
    f.write_str("T")?;
    time(f, ticks.rem_euclid(per_day), per_day)?;
    f.write_str(zone)
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Boolean(flag) => write!(f, "{flag}"),
            Self::Int(n) => write!(f, "{n}"),
            Self::Long(n) => write!(f, "{n}"),
            Self::Float(x) => write!(f, "{x:?}"),
            Self::Double(x) => write!(f, "{x:?}"),
            Self::Decimal { unscaled, scale: 0 } => write!(f, "{unscaled}"),
            Self::Decimal { unscaled, scale } => {
                let digits = format!("{:01$}", unscaled.unsigned_abs(), usize::from(scale) + 1);
                let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
                write!(f, "{}{whole}.{fraction}", if unscaled < 0 { "-" } else { "" })
            }
            Self::Date(days) => date(f, days.into()),
            Self::Time(n) => time(f, n, MICROS_PER_DAY),
            Self::Timestamp(n) => timestamp(f, n, MICROS_PER_DAY, ""),
            Self::Timestamptz(n) => timestamp(f, n, MICROS_PER_DAY, "+00:00"),
            Self::TimestampNs(n) => timestamp(f, n, NANOS_PER_DAY, ""),
            Self::TimestamptzNs(n) => timestamp(f, n, NANOS_PER_DAY, "+00:00"),
            Self::String(ref text) => f.write_str(text),
            Self::Uuid(bytes) => write!(f, "{}", uuid::Uuid::from_bytes(bytes)),
            Self::Binary(ref bytes) => f.write_str(&hex::encode(bytes)),
        }
    }
}
