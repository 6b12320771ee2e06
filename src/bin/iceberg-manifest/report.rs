//! Printing tables of text, and the outcome of a change.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use iceberg_manifest::Snapshot;
use serde::Serialize;

use crate::failure::{Failure, Outcome};
use crate::json::Lines;
use crate::records::SnapshotJson;
use crate::terminal::{self, escaped};

/// Prints rows under their headings. A column whose heading starts with `>` is aligned to the right.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Outcome {
    let first = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows = Vec::from_iter([first].into_iter().chain(rows.map(|row| row.map(escaped))));
    // One very long value must not widen every row.
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(80)
    };
    let (widths, mut out) =
        (std::array::from_fn::<_, N, _>(width), BufWriter::new(io::stdout().lock()));
    for row in &rows {
        let cells = row.iter().zip(headings).zip(widths).map(|((cell, heading), width)| {
            match heading.starts_with('>') {
                true => format!("{cell:>width$}"),
                false => format!("{cell:width$}"),
            }
        });
        writeln!(out, "{}", Vec::from_iter(cells).join("  ").trim_end())?;
    }
    Ok(out.flush()?)
}

pub(crate) fn json_lines(objects: impl IntoIterator<Item: Serialize>) -> Outcome {
    let mut lines = Lines::new();
    objects.into_iter().try_for_each(|object| lines.print(&object))?;
    Ok(lines.finish()?)
}

pub(crate) fn line(text: impl Display) -> Outcome {
    Ok(writeln!(io::stdout(), "{}", escaped(text))?)
}

/// A cell for a value that may be absent.
pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// A commit stands, so a failure to print what it did must not change the exit status.
pub(crate) fn after_commit(what: impl Display, printed: Outcome) {
    if let Err(Failure::Refused(why)) = printed {
        terminal::say("warning", format_args!("committed {what}, but {why}"));
    }
}

/// Prints a new snapshot: as JSON, or as its id and what it changed.
pub(crate) fn committed(snapshot: &Snapshot, as_json: bool) {
    const COUNTS: [(&str, &str); 6] = [
        ("added-data-files", "files added"),
        ("added-records", "rows added"),
        ("deleted-data-files", "files removed"),
        ("deleted-records", "rows removed"),
        ("manifests-replaced", "manifests replaced"),
        ("manifests-created", "manifests written"),
    ];
    let (id, summary) = (snapshot.snapshot_id(), snapshot.summary());
    let counts = if snapshot.operation().as_deref() == Some("replace") {
        &COUNTS[4..]
    } else {
        &COUNTS[..4]
    };
    let counts =
        counts.iter().filter_map(|(key, name)| Some(format!(", {name}: {}", summary.get(*key)?)));
    let printed = match as_json {
        true => json_lines([SnapshotJson(snapshot)]),
        false => line(format_args!("committed the snapshot {id}{}", String::from_iter(counts))),
    };
    after_commit(format_args!("the snapshot {id}"), printed);
}

/// Says that there was nothing to commit. With `--json`, standard output stays empty.
pub(crate) fn unchanged(why: &str, as_json: bool) -> Outcome {
    if as_json {
        terminal::say("note", why);
        return Ok(());
    }
    line(why)
}
