//! Putting the figures of `docs/scoreboard.json` into the README, the performance page and the chart.
//!
//! A page marks each generated part with a line `<!-- scoreboard: PART -->` and a line `<!-- end -->`.
//! `PART` is `headlines`, `conditions`, or the start of the names of the jobs to show.

use std::fs;
use std::path::{Path, PathBuf};

use crate::chart;
use crate::report::{self, cell, megabytes, number};
use crate::results::Results;
use crate::workload::Result;

const DATA: &str = "docs/scoreboard.json";
const START: &str = "<!-- scoreboard: ";
const END: &str = "<!-- end -->";

/// What the README says, the job, and the index of this crate's row in it.
const HEADLINES: [(&str, &str, usize); 9] = [
    ("Decode 100,000 files with all their statistics", "decode/typical/deflate", 0),
    ("Write their manifests", "write/typical", 0),
    ("Append one file to them, flushed to disk", "commit/typical/append", 0),
    ("Remove one of them", "commit/typical/remove-file", 0),
    ("Plan a million files", "plan/million/column", 0),
    ("The same from an index, in a new process, by a clustered column", "index/million/column", 1),
    ("The same by a column that is not clustered", "index/million/scattered", 1),
    ("That again with a warm cache and no index", "index/million/scattered", 2),
    ("PyIceberg's `plan_files` of 100,000 files, with this package", "python/typical/all", 0),
];

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)
}

/// Writes the data file, with one job to a line.
pub(crate) fn save(results: &Results) -> Result<()> {
    let json = serde_json::to_string(results)?.replace(r#"{"name":"#, "\n{\"name\":");
    Ok(fs::write(path(DATA), json + "\n")?)
}

pub(crate) fn render() -> Result<()> {
    let results: Results = serde_json::from_slice(&fs::read(path(DATA))?)?;
    fs::write(path("docs/speed.svg"), chart::draw(&results)?)?;
    for page in ["README.md", "docs/performance.md"].map(path) {
        let old = fs::read_to_string(&page)?;
        let mut pieces = old.split(START);
        let mut new = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once(" -->").ok_or("a marker is not closed")?;
            let (_, after) = rest.split_once(END).ok_or("a part has no end")?;
            new += &format!("{START}{name} -->\n{}{END}{after}", part(&results, name)?);
        }
        fs::write(page, new)?;
    }
    Ok(())
}

fn part(results: &Results, name: &str) -> Result<String> {
    let is_shown = |job: &str| name.split(' ').any(|start| job.starts_with(start));
    let text = match name {
        "headlines" => headlines(results)?,
        "conditions" => {
            format!("{}\n\nReleases: {}.\n", results.conditions, results.releases().join(", "))
        }
        _ => report::summary(results.jobs.iter().filter(|job| is_shown(&job.name))),
    };
    if text.is_empty() { Err(format!("no job is named `{name}`").into()) } else { Ok(text) }
}

fn headlines(results: &Results) -> Result<String> {
    let line = |(title, name, index): (&str, &str, usize)| {
        let job = results.jobs.iter().find(|job| job.name == name)?;
        let (row, peer) = (job.rows.get(index)?, job.fastest_peer()?);
        let time = format!("{} {}", number(row.median(job.measure)), job.measure.unit());
        // The processes that decode and write hold their whole input.
        let peak = (!["decode", "write"].iter().any(|it| name.starts_with(it))).then_some(row);
        Some(vec![
            cell("Job", Some(title.into())),
            cell("CPU time", Some(time)),
            cell("Peak, MB", peak.map(|row| megabytes(row.peak_bytes))),
            cell("Times as fast", Some(number(job.ratio(peer, row)))),
            cell("Fastest peer", Some(peer.name())),
            cell("Note", Some(row.note.clone())),
        ])
    };
    let lines = HEADLINES.into_iter().map(line).collect::<Option<Vec<_>>>();
    Ok(report::table(&lines.ok_or("a headline's job is missing")?))
}
