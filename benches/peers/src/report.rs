//! The Markdown tables.

use crate::library::Library;
use crate::results::{JobResult, Measure, Row};

/// A column's heading and its cell in one line.
type Cell = (String, String);

/// One line for each contender of a job.
pub(crate) fn contenders(job: &JobResult) -> String {
    let (measure, unit) = (job.measure, job.measure.unit());
    let line = |row: &Row| {
        let megabytes = |bytes| (row.library != Library::Floor).then(|| megabytes(bytes));
        vec![
            cell("Library", Some(row.name())),
            cell("Entries", (measure == Measure::CpuPerEntry).then(|| number(row.entries as f64))),
            cell("Rounds", Some(row.rounds().to_string())),
            cell(&format!("Median, {unit}"), Some(time(job, row))),
            cell("Wall, ms", (measure == Measure::Cpu).then(|| number(row.median(Measure::Wall)))),
            cell("Idle, MB", megabytes(row.idle_bytes)),
            cell("Peak, MB", megabytes(row.peak_bytes)),
            cell("Times the first row", Some(number(job.ratio(row, &job.rows[0])))),
            cell("Size", row.size.map(|size| format!("{size:.3}"))),
            cell("Note", Some(row.note.clone())),
        ]
    };
    table(&Vec::from_iter(job.rows.iter().map(line)))
}

/// One line for each of this crate's rows in these jobs.
pub(crate) fn summary<'a>(jobs: impl Iterator<Item = &'a JobResult>) -> String {
    let mut lines = Vec::new();
    for job in jobs {
        let (peer, unit) = (job.fastest_peer(), job.measure.unit());
        let wall = if job.measure == Measure::Wall { ", wall time" } else { "" };
        for (index, row) in job.ours().enumerate() {
            // What all the lines of a job share stands only in the first.
            let once = |text: Option<String>| text.filter(|_| index == 0);
            let than_first = (index > 0).then(|| number(job.ratio(&job.rows[0], row)));
            lines.push(vec![
                cell("Job", once(Some(format!("`{}`{wall}", job.name)))),
                cell("Setting", Some(row.setting.clone())),
                cell(&format!("This crate, {unit}"), Some(time(job, row))),
                cell("Peak, MB", Some(megabytes(row.peak_bytes))),
                cell("Size", row.size.map(|size| format!("{size:.3}"))),
                cell("Fastest peer", once(peer.map(Row::name))),
                cell("Its time", once(peer.map(|peer| time(job, peer)))),
                cell("Times as fast", peer.map(|peer| number(job.ratio(peer, row)))),
                cell("Times as fast as the first line", than_first),
                cell("Times the floor", job.floor().map(|floor| number(job.ratio(row, floor)))),
                cell("Note", Some(row.note.clone())),
            ]);
        }
    }
    table(&lines)
}

/// The median, and half the distance between the quartiles.
pub(crate) fn time(job: &JobResult, row: &Row) -> String {
    let median = number(row.median(job.measure));
    match row.rounds() {
        1 => median,
        _ => format!("{median} ±{:.0}%", 50.0 * row.spread(job.measure)),
    }
}

pub(crate) fn megabytes(bytes: u64) -> String {
    number(bytes as f64 / 1e6)
}

/// With three digits or more, and commas between the thousands.
pub(crate) fn number(value: f64) -> String {
    if value > 0.0 && value < 0.0995 {
        return format!("{value:.*}", (1.0 - value.log10().floor()) as usize);
    }
    if value < 99.95 {
        return format!("{value:.*}", if value < 9.995 { 2 } else { 1 });
    }
    let mut text = format!("{value:.0}");
    for at in (1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

pub(crate) fn cell(heading: &str, text: Option<String>) -> Cell {
    (heading.into(), text.unwrap_or_default())
}

/// A table of the columns that have something in them.
pub(crate) fn table(lines: &[Vec<Cell>]) -> String {
    let Some(first) = lines.first() else { return String::new() };
    let print = |line: &[Cell], text: fn(&Cell) -> &str| {
        let is_used = |column: &usize| lines.iter().any(|line| !line[*column].1.is_empty());
        let cells: Vec<_> = (0..line.len()).filter(is_used).map(|at| text(&line[at])).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let alignments = print(first, |(heading, _)| match heading.as_str() {
        "Library" | "Note" | "Job" | "Setting" | "Fastest peer" => "---",
        _ => "---:",
    });
    let body = lines.iter().map(|line| print(line, |(_, text)| text));
    [print(first, |(heading, _)| heading), alignments].into_iter().chain(body).collect()
}
