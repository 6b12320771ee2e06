//! Reading dates, times and timestamps as people type them.

use jiff::civil;
use jiff::fmt::temporal::Pieces;

use crate::error::{Result, ensure};
use crate::types::NANOS_PER_DAY;

/// A date or timestamp as it was written.
pub(super) struct DateTime {
    /// Nanoseconds since 1970 on the clock that the text shows.
    pub(super) local_nanos: i128,
    /// Seconds ahead of UTC, if the text has an offset.
    pub(super) offset: Option<i32>,
}

impl DateTime {
    /// Gives `None` for text that is no date or timestamp, and an error for one that is refused.
    pub(super) fn parse(text: &str) -> Result<Option<Self>> {
        let text =
            text.replace(" UTC", "Z").replace(" Z", "Z").replace(" +", "+").replace(" -", "-");
        let (text, days_moved) = move_signed_year(&text).unwrap_or((text, 0));
        refuse_leap_second(&text)?;
        let Ok(pieces) = Pieces::parse(&text) else { return Ok(None) };
        let offset = pieces.to_numeric_offset().map(|offset| offset.seconds());
        let is_named_only = pieces.time_zone_annotation().is_some() && offset.is_none();
        ensure!(!is_named_only, InvalidInput, "give an offset, not the name of a time zone");
        let midnight = pieces.date().duration_since(civil::date(1970, 1, 1)).as_nanos()
            + days_moved * i128::from(NANOS_PER_DAY);
        Ok(Some(Self { local_nanos: midnight + pieces.time().map_or(0, since_midnight), offset }))
    }

    /// Nanoseconds since 1970 UTC. No offset means UTC.
    pub(super) fn utc_nanos(&self) -> i128 {
        self.local_nanos - i128::from(self.offset.unwrap_or(0)) * 1_000_000_000
    }
}

/// Nanoseconds since midnight, if the text is a time of day and nothing more.
pub(super) fn parse_time(text: &str) -> Result<Option<i128>> {
    // jiff would drop a date or an offset silently.
    if text.contains(['+', '-', '[', 'T', 't', ' ']) {
        return Ok(None);
    }
    refuse_leap_second(text)?;
    Ok(text.parse().ok().map(since_midnight))
}

fn since_midnight(time: civil::Time) -> i128 {
    time.duration_since(civil::Time::midnight()).as_nanos()
}

/// Years outside 0 to 9999 are written with a sign, and jiff does not reach most of them. The
/// calendar repeats every 400 years, so this gives the same date after 2000, and the days between.
fn move_signed_year(text: &str) -> Option<(String, i128)> {
    let (digits, rest) = text.strip_prefix(['+', '-'])?.split_once('-')?;
    let year: i32 = text[..=digits.len()].parse().ok().filter(|_| digits.len() >= 4)?;
    let cycles = i128::from(year.div_euclid(400) - 5);
    Some((format!("{}-{rest}", 2000 + year.rem_euclid(400)), cycles * 146_097))
}

/// jiff would take a leap second for the second before. Times may come without their colons.
fn refuse_leap_second(text: &str) -> Result<()> {
    let time = text.split_once(['T', 't', ' ']).map_or(text, |(_, time)| time);
    let digits = time.bytes().filter(|&byte| byte != b':').take_while(u8::is_ascii_digit);
    ensure!(digits.skip(4).ne(*b"60"), InvalidInput, "a minute has no second 60");
    Ok(())
}
