//! The metrics and summaries that writers derive from rows.

use fastrand::Rng;
use iceberg_manifest::*;

use super::cell::Cell;
use super::naive::head;
use super::writer::Row;
use crate::support::*;

/// A summary with uuids in Java's signed order, and with no word on NaN, as old lists have.
pub(super) fn java_summary(values: impl Iterator<Item = Option<Value<'static>>>) -> FieldSummary {
    let (present, nulls): (Vec<_>, Vec<_>) = values.partition(Option::is_some);
    let mut values = Vec::from_iter(present.into_iter().flatten());
    let signed = |id: &[u8; 16]| u128::from_be_bytes(*id) ^ (1 << 127 | 1 << 63);
    values.sort_by(|a, b| match (a, b) {
        (Value::Uuid(a), Value::Uuid(b)) => signed(a).cmp(&signed(b)),
        _ => a.partial_cmp(b).unwrap(),
    });
    let [lower, upper] = [values.first(), values.last()].map(|bound| bound.map(Value::to_bytes));
    FieldSummary::new(!nulls.is_empty(), None, lower.as_deref(), upper.as_deref())
}

/// If `vague`, some metrics are left out and some bounds are cut short.
pub(super) fn with_metrics(
    rng: &mut Rng,
    file: File,
    rows: &[Row],
    types: &[Type],
    vague: bool,
) -> File {
    let (mut counts, mut bounds) = ([vec![], vec![], vec![]], [vec![], vec![]]);
    // Without metrics, partitions alone decide.
    let kept = if vague { pick(rng, &[0, 3, 4]) } else { 4 };
    for ((column, of), id) in types.iter().enumerate().zip(1..) {
        let cells = Vec::from_iter(rows.iter().map(|row| &row[column]));
        let nulls = cells.iter().filter(|cell| ***cell == Cell::Null).count();
        let nans = cells.iter().filter(|cell| cell.is_nan()).count();
        for (map, count) in counts.iter_mut().zip([cells.len(), nulls, nans]) {
            map.extend((rng.u8(..4) < kept).then_some((id, count as i64)));
        }
        let mut values =
            Vec::from_iter(cells.into_iter().filter(|cell| **cell != Cell::Null && !cell.is_nan()));
        values.sort_by(|a, b| a.partial_cmp(b).unwrap());
        let width = if vague { rng.u32(1..6) } else { u32::MAX };
        let ends = match (values.first(), values.last()) {
            (Some(Cell::Bytes(lower)), Some(Cell::Bytes(upper))) if *of != Type::Uuid => {
                [Some(head(lower, width, of)), rounded_up(upper, width, of)]
            }
            (lower, upper) => [lower, upper].map(|cell| Some(cell?.value(of)?.to_bytes())),
        };
        for (map, bound) in bounds.iter_mut().zip(ends) {
            map.extend(bound.filter(|_| rng.u8(..4) < kept).map(|bound| (id, bound)));
        }
    }
    let ([values, nulls, nans], [lower, upper]) = (counts, bounds);
    let file =
        file.with_value_counts(values).with_null_value_counts(nulls).with_nan_value_counts(nans);
    file.with_lower_bounds(lower).with_upper_bounds(upper)
}

/// The least value of at most `width` code points or bytes that is not below `bytes`.
fn rounded_up(bytes: &[u8], width: u32, of: &Type) -> Option<Vec<u8>> {
    let mut short = head(bytes, width, of);
    if short == bytes {
        return Some(short);
    }
    if *of == Type::String {
        let mut text = String::from_utf8(short).unwrap().trim_end_matches(char::MAX).to_owned();
        let next = (text.pop()?..=char::MAX).nth(1)?;
        return Some(format!("{text}{next}").into());
    }
    short.truncate(short.iter().rposition(|&byte| byte < 0xff)? + 1);
    *short.last_mut()? += 1;
    Some(short)
}
