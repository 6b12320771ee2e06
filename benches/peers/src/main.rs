//! Times `iceberg-manifest`, other crates and the codec alone on the same jobs, checks that their
//! answers agree, and prints Markdown tables.
//!
//! ```sh
//! cargo run --release --manifest-path benches/peers/Cargo.toml [-- FILTER]
//! ```
//!
//! `FILTER` keeps the jobs with it in their name, such as `decode/typical` or `write`.

mod jobs;
mod peers;
mod race;
mod report;
#[path = "../../workload/mod.rs"]
mod workload;

use workload::Result;

fn main() -> Result<()> {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let (chosen, others): (Vec<_>, Vec<_>) =
        jobs::all().into_iter().partition(|job| job.name.contains(&filter));
    if chosen.is_empty() {
        let names: Vec<_> = others.into_iter().map(|job| job.name).collect();
        return Err(format!("no job has `{filter}` in its name: {}", names.join(", ")).into());
    }
    println!("{}", report::LEGEND);
    for job in chosen {
        let rows = (job.run)().map_err(|error| format!("{}: {error}", job.name))?;
        report::print(&job.name, &rows);
    }
    Ok(())
}
