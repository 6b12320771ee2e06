//! The scoreboard. Times `iceberg-manifest`, its peers and the codec alone on the same jobs, checks
//! their answers, and prints Markdown tables.
//!
//! ```sh
//! benches/peers/run [FILTER] [--chart FILE]
//! ```
//!
//! `FILTER` keeps the jobs with it in their name, such as `plan/typical` or `write`. `--chart` draws
//! the headline jobs as SVG, and runs them whatever the filter.

mod chart;
mod jobs;
mod library;
mod peers;
mod portable;
mod process;
mod protocol;
mod race;
mod report;
mod serve;
#[path = "../../workload/mod.rs"]
mod workload;

use std::process::ExitCode;
use std::time::Instant;

use workload::Result;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--serve", library] => serve::run(library),
        [] => run("", None),
        [filter] if !filter.starts_with('-') => run(filter, None),
        ["--chart", file] => run("", Some(file)),
        [filter, "--chart", file] | ["--chart", file, filter] => run(filter, Some(file)),
        _ => Err("usage: benches/peers/run [FILTER] [--chart FILE]".into()),
    };
    if let Err(error) = result {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(filter: &str, chart: Option<&str>) -> Result<()> {
    if std::env::var_os("CLASSPATH").is_none() {
        return Err("start this with benches/peers/run, which installs the peers".into());
    }
    let mut jobs = jobs::all();
    if !jobs.iter().any(|job| job.name.contains(filter)) {
        let names: Vec<_> = jobs.into_iter().map(|job| job.name).collect();
        return Err(format!("no job has `{filter}` in its name: {}", names.join(", ")).into());
    }
    jobs.retain(|job| job.name.contains(filter) || chart.is_some() && chart::is_headline(job));

    println!("{}", report::LEGEND);
    let (mut results, mut failed, start) = (Vec::new(), Vec::new(), Instant::now());
    for job in jobs {
        eprintln!("[{}s] {}", start.elapsed().as_secs(), job.name);
        // A run is long, so one failure does not end it.
        match (job.run)() {
            Ok(outcome) => {
                report::print(&job, &outcome);
                results.push((job, outcome));
            }
            Err(error) => {
                println!("\n### {}\n\nFailed: {error}", job.name);
                failed.push(job.name);
            }
        }
    }
    report::summarise(&results);
    if let Some(file) = chart {
        std::fs::write(file, chart::draw(&results)?)?;
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(", ")).into()) }
}
