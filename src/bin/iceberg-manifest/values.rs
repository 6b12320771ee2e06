//! Parsers for the values of flags, and times as text.

use std::time::Duration;

use iceberg_manifest::{Column, FormatVersion, Type, Value};

pub(crate) fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((key.into(), value.into()))
}

/// Parses `KEY=VALUE`. Unlike other parsers, it does not quote what it refuses.
#[derive(Clone)]
pub(crate) struct SecretOption;

impl clap::builder::TypedValueParser for SecretOption {
    type Value = (String, String);

    fn parse_ref(
        &self,
        _: &clap::Command,
        flag: Option<&clap::Arg>,
        text: &std::ffi::OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let name = flag.and_then(clap::Arg::get_long).unwrap_or_default();
        let invalid = |why| {
            clap::Error::raw(
                clap::error::ErrorKind::ValueValidation,
                format!("--{name} takes KEY=VALUE, but {why}\n"),
            )
        };
        key_and_value(&text.to_string_lossy()).map_err(invalid)
    }
}

/// Reads a timestamp as a filter has it, with or without the quotes, as milliseconds since 1970.
pub(crate) fn time_ms(text: &str) -> Result<i64, String> {
    let text = text.trim().trim_matches('\'');
    // Only the nanosecond type takes nine digits, and only the other reaches past the year 2262.
    let time = Value::from_text(&Type::TimestamptzNs, text)
        .or_else(|_| Value::from_text(&Type::Timestamptz, text));
    match time.map_err(|error| error.to_string())? {
        Value::TimestamptzNs(nanos) => Ok(nanos.div_euclid(1_000_000)),
        Value::Timestamptz(micros) => Ok(micros.div_euclid(1000)),
        other => Err(format!("{other} is not a time")),
    }
}

/// Reads an age such as `3d`, `90 minutes` or `1w 2d`.
pub(crate) fn age(text: &str) -> Result<Duration, &'static str> {
    let span = text.trim().to_ascii_lowercase().parse::<jiff::Span>().ok();
    // `3M` may mean months, and an age of minutes would delete far more.
    let span = span.filter(|_| !text.trim().ends_with('M') || text.contains('T'));
    let age =
        span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    age.and_then(|age| age.try_into().ok()).ok_or("write an age like 3d, in w, d, h, m or s")
}

pub(crate) fn age_ms(text: &str) -> Result<i64, &'static str> {
    Ok(age(text)?.as_millis().try_into().unwrap_or(i64::MAX))
}

/// The time before which things count as old.
#[derive(Clone, Copy)]
pub(crate) enum Cutoff {
    TimeMs(i64),
    Age(Duration),
}

pub(crate) fn cutoff(text: &str) -> Result<Cutoff, &'static str> {
    let time = time_ms(text).map(Cutoff::TimeMs);
    // A time of day alone would read as hours and minutes.
    let age = || age(text).ok().filter(|_| !text.contains(':')).map(Cutoff::Age);
    time.ok()
        .or_else(age)
        .ok_or("write a time like \"2024-01-31 13:45\", or an age like 3d, in w, d, h, m or s")
}

pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// A time in UTC, in a form that [`time_ms`] reads.
pub(crate) fn time_text(ms: i64) -> String {
    jiff::Timestamp::from_millisecond(ms)
        .map_or_else(|_| ms.to_string(), |time| format!("{time:.3}"))
}

/// An age in a form that [`age`] reads.
pub(crate) fn age_text(ms: i64) -> String {
    let units = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000)];
    let (unit, size) = units.into_iter().find(|(_, size)| ms % size == 0).unwrap_or(("ms", 1));
    format!("{}{unit}", ms / size)
}

/// Splits at each `separator` that is outside double quotes and parentheses.
fn split_outside(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut depth) = (false, 0);
    text.split(move |c| {
        is_quoted ^= c == '"';
        depth +=
            i32::from(!is_quoted && separator == ',') * (i32::from(c == '(') - i32::from(c == ')'));
        c == separator && !is_quoted && depth == 0
    })
}

/// The parts of a name such as `shop."2024.1".orders`.
pub(crate) fn dotted_name(text: &str) -> Result<Vec<String>, String> {
    let part = |part: &str| match part.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
        Some(quoted) => Ok(quoted.replace("\"\"", "\"")),
        None if part.is_empty() || part.contains('"') => {
            Err(format!("{text:?} has an empty part, or a stray quote"))
        }
        None => Ok(part.into()),
    };
    split_outside(text, '.').map(part).collect()
}

/// The reverse of [`dotted_name`].
pub(crate) fn dotted_text<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    let part = |part: &str| {
        if part.contains(['.', '"']) {
            format!("\"{}\"", part.replace('"', "\"\""))
        } else {
            part.into()
        }
    };
    Vec::from_iter(parts.map(part)).join(".")
}

/// Columns with their transforms. The alias keeps clap from taking each for an argument.
pub(crate) type Terms = Vec<Column>;

/// Reads terms as a filter has them, such as `day(ts), bucket(16, id), country`.
pub(crate) fn terms(text: &str) -> iceberg_manifest::Result<Terms> {
    split_outside(text, ',').map(str::parse).collect()
}

pub(crate) fn format_version(text: &str) -> Result<FormatVersion, &'static str> {
    let number = text.trim().parse::<u32>().ok();
    number.and_then(|number| number.try_into().ok()).ok_or("the format version is 1, 2 or 3")
}
