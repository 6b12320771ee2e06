//! The scoreboard. Times `iceberg-manifest`, its peers and the codec alone on the same jobs, checks
//! their answers, and prints Markdown tables.
//!
//! ```sh
//! benches/peers/run [FILTER]   # the jobs with that in their name, such as `plan/typical`
//! benches/peers/run --publish  # every job, into docs/scoreboard.json and the pages
//! benches/peers/run --render   # only the pages, from that file
//! ```

mod chart;
mod jobs;
mod library;
mod peers;
mod portable;
mod process;
mod protocol;
mod publish;
mod race;
mod report;
mod results;
mod serve;
#[path = "../../workload/mod.rs"]
mod workload;

use std::process::{Command, ExitCode};
use std::time::Instant;

use results::{JobResult, Results};
use workload::Result;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--serve", library] => serve::run(library),
        ["--publish"] => run("").and_then(|it| publish::save(&it)).and_then(|()| publish::render()),
        ["--render"] => publish::render(),
        [] => run("").map(drop),
        [filter] if !filter.starts_with('-') => run(filter).map(drop),
        _ => Err("usage: benches/peers/run [FILTER | --publish | --render]".into()),
    };
    if let Err(error) = result {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(filter: &str) -> Result<Results> {
    if std::env::var_os("CLASSPATH").is_none() {
        return Err("start this with benches/peers/run, which installs the peers".into());
    }
    let mut jobs = jobs::all();
    if !jobs.iter().any(|job| job.name.contains(filter)) {
        let names: Vec<_> = jobs.into_iter().map(|job| job.name).collect();
        return Err(format!("no job has `{filter}` in its name: {}", names.join(", ")).into());
    }
    jobs.retain(|job| job.name.contains(filter));

    let mut results = Results { conditions: conditions()?, jobs: Vec::new() };
    println!("{} docs/performance.md has the method.", results.conditions);
    let (mut failed, start) = (Vec::new(), Instant::now());
    for jobs::Job { name, measure, run } in jobs {
        eprintln!("[{}s] {name}", start.elapsed().as_secs());
        // A run is long, so one failure does not end it.
        match run(measure) {
            Ok(jobs::Outcome { rows, caption }) => {
                let job = JobResult { name, caption, measure, rows };
                print!("\n### {}\n\n{}\n\n{}", job.name, job.caption, report::contenders(&job));
                results.jobs.push(job);
            }
            Err(error) => {
                println!("\n### {name}\n\nFailed: {error}");
                failed.push(name);
            }
        }
    }
    println!("\nReleases: {}.", results.releases().join(", "));
    if failed.is_empty() {
        Ok(results)
    } else {
        Err(format!("failed: {}", failed.join(", ")).into())
    }
}

fn conditions() -> Result<String> {
    let output = |program: &str, argument: &str| -> Result<String> {
        Ok(String::from_utf8(Command::new(program).arg(argument).output()?.stdout)?.trim().into())
    };
    let (day, compiler) = (output("date", "+%F")?, output("rustc", "--version")?);
    let compiler = compiler.split(" (").next().unwrap_or_default();
    let (cores, info) =
        (std::thread::available_parallelism()?, std::fs::read_to_string("/proc/cpuinfo")?);
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model);
    Ok(format!("Measured on {day}, on {cores} cores of {model}, on Linux with {compiler}."))
}
