//! The Markdown tables.

use std::time::Duration;

use crate::jobs::{Job, Measure, Outcome};
use crate::library::Library;
use crate::race::Row;

pub(crate) const LEGEND: &str = "\
Each contender runs in a process of its own, on one thread unless its row says otherwise, and every
answer is checked. Times are the best of its rounds. CPU time is that of the whole process; Java
first warms up until its compiler is idle, for at most 30 seconds of it. Memory is the resident set
of the whole process, with its runtime and any input that it holds: \"idle\" after set-up, and
\"peak\" at its highest.

\"vs fastest peer\" is how many times faster a row is. \"vs floor\" and \"vs first row\" are how many
times slower. The floor is libdeflate alone, on the same blocks in memory. Sizes leave out headers,
and are multiples of the size at zlib level 9, which Java uses.";

/// A column's heading and its cell in one line.
type Cell = (String, String);

pub(crate) fn print(job: &Job, Outcome { rows, caption }: &Outcome) {
    println!("\n### {}\n\n{caption}\n", job.name);
    let (measure, unit) = (job.measure, unit(job.measure));
    let per_entry = measure == Measure::CpuPerEntry;
    let line = |row: &Row| {
        let megabytes = |bytes| (row.library != Library::Floor).then(|| number(bytes as f64 / 1e6));
        let [peer, floor] = ratios(measure, row, rows);
        let first = score(measure, row) / score(measure, &rows[0]);
        vec![
            cell("Library", Some(row.name())),
            cell("Entries", per_entry.then(|| number(row.entries as f64))),
            cell("Rounds", Some(row.rounds.to_string())),
            cell(&format!("CPU, {unit}"), Some(number(scaled(measure, row, row.best.cpu)))),
            cell(&format!("Wall, {unit}"), Some(number(scaled(measure, row, row.best.wall)))),
            cell("Idle, MB", megabytes(row.idle_bytes)),
            cell("Peak, MB", megabytes(row.peak_bytes)),
            peer,
            floor,
            cell("vs first row", Some(times(first))),
            cell("Size", row.size.map(|size| format!("{size:.3}x"))),
            cell("Note", Some(row.note.into())),
        ]
    };
    table(&rows.iter().map(line).collect::<Vec<_>>());
}

/// One line for each job, with the first row of this crate, and then the releases.
pub(crate) fn summarise(results: &[(Job, Outcome)]) {
    println!("\n### Summary\n");
    let line = |(job, Outcome { rows, .. }): &(Job, Outcome)| {
        let time = |row| format!("{} {}", number(score(job.measure, row)), unit(job.measure));
        let ours = rows.iter().find(|row| row.library == Library::Ours);
        let peer = fastest_peer(job.measure, rows);
        let mut cells = vec![
            cell("Job", Some(job.name.clone())),
            cell(Library::Ours.name(), ours.map(time)),
            cell("Peak, MB", ours.map(|row| number(row.peak_bytes as f64 / 1e6))),
            cell("Fastest peer", peer.map(Row::name)),
            cell("Its time", peer.map(time)),
        ];
        let ratios = ratios(job.measure, ours.unwrap_or(&rows[0]), rows);
        cells.extend(ratios.map(|(heading, text)| cell(&heading, ours.map(|_| text))));
        cells
    };
    table(&results.iter().map(line).collect::<Vec<_>>());

    let mut releases = Vec::new();
    for row in results.iter().flat_map(|(_, outcome)| &outcome.rows) {
        let name = if row.library == Library::Floor { "libdeflater" } else { row.library.name() };
        let release = format!("{name} {}", row.version);
        if !releases.contains(&release) {
            releases.push(release);
        }
    }
    println!("\nReleases: {}.", releases.join(", "));
}

/// With three digits or more, and commas between the thousands.
pub(crate) fn number(value: f64) -> String {
    if value < 99.95 {
        return format!("{value:.*}", if value < 9.995 { 2 } else { 1 });
    }
    let mut text = format!("{value:.0}");
    for at in (1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

fn times(ratio: f64) -> String {
    number(ratio) + "x"
}

fn unit(measure: Measure) -> &'static str {
    if measure == Measure::CpuPerEntry { "ns/entry" } else { "ms" }
}

fn scaled(measure: Measure, row: &Row, time: Duration) -> f64 {
    time.as_nanos() as f64 / if measure == Measure::CpuPerEntry { row.entries as f64 } else { 1e6 }
}

/// The time by which rows are compared.
fn score(measure: Measure, row: &Row) -> f64 {
    scaled(measure, row, if measure == Measure::Wall { row.best.wall } else { row.best.cpu })
}

fn fastest_peer(measure: Measure, rows: &[Row]) -> Option<&Row> {
    let peers = rows.iter().filter(|row| row.library.is_peer());
    peers.min_by(|a, b| score(measure, a).total_cmp(&score(measure, b)))
}

fn ratios(measure: Measure, row: &Row, rows: &[Row]) -> [Cell; 2] {
    let ratio = |slow, fast| times(score(measure, slow) / score(measure, fast));
    let floor = rows.iter().find(|row| row.library == Library::Floor);
    [
        cell("vs fastest peer", fastest_peer(measure, rows).map(|peer| ratio(peer, row))),
        cell("vs floor", floor.map(|floor| ratio(row, floor))),
    ]
}

fn cell(heading: &str, text: Option<String>) -> Cell {
    (heading.into(), text.unwrap_or_default())
}

/// Prints the columns that have something in them.
fn table(lines: &[Vec<Cell>]) {
    let Some(first) = lines.first() else { return };
    let print = |line: &[Cell], text: fn(&Cell) -> &str| {
        let is_used = |column: &usize| lines.iter().any(|line| !line[*column].1.is_empty());
        let cells: Vec<_> = (0..line.len()).filter(is_used).map(|at| text(&line[at])).collect();
        println!("| {} |", cells.join(" | "));
    };
    print(first, |(heading, _)| heading);
    print(first, |(heading, _)| match heading.as_str() {
        "Library" | "Note" | "Job" | "Fastest peer" => "---",
        _ => "---:",
    });
    lines.iter().for_each(|line| print(line, |(_, text)| text));
}
