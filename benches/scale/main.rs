//! Runs each job once at some size and once at ten times that, to show how time and memory grow.
//!
//! Times are CPU time, and memory is the most that the job adds to the heap. Every answer is
//! checked. `cargo bench --bench scale -- commit` runs the jobs with that in their name.

#[path = "../measure/heap.rs"]
mod heap;
mod jobs;
mod table;
#[path = "../workload/mod.rs"]
mod workload;

use std::sync::Arc;
use std::time::Instant;

use cpu_time::ProcessTime;
use iceberg_manifest::Table;

use workload::storage::Distant;
use workload::{Layout, Result, TINY, Workload};

/// Seconds and megabytes.
struct Cost(f64, f64);

fn measure(job: impl FnOnce() -> Result<()>) -> Result<Cost> {
    let start = ProcessTime::now();
    let (outcome, _, peak) = heap::measure(job);
    outcome.map(|()| Cost(start.elapsed().as_secs_f64(), peak as f64 / 1e6))
}

fn main() -> Result<()> {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    println!("| Job | Size | Seconds | MB | A tenth: seconds | MB |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for (name, size, job) in jobs::ALL.into_iter().filter(|(name, ..)| name.contains(&filter)) {
        let (Cost(less_time, less_heap), Cost(time, heap)) = (job(size / 10)?, job(size)?);
        println!("| {name} | {size} | {time:.3} | {heap:.1} | {less_time:.3} | {less_heap:.1} |");
    }
    if "latency".contains(&filter) { latency() } else { Ok(()) }
}

/// Plans `tiny` where every read takes 20 ms longer.
fn latency() -> Result<()> {
    let workload = Workload::new(TINY, 1.0)?;
    let local = Table::open(workload.cached_table(Layout::Deflate)?)?;
    let plan = |concurrency| -> Result<f64> {
        let storage = Arc::new(Distant::new(concurrency));
        let start = Instant::now();
        let tasks = Table::load(storage, local.metadata_location())?.scan().threads(1).plan()?;
        assert_eq!(tasks.collect::<std::result::Result<Vec<_>, _>>()?.len(), workload.files);
        Ok(start.elapsed().as_secs_f64())
    };
    let (many, one) = (plan(64)?, plan(1)?);
    let ratio = one / many;
    println!("\nlatency: {many:.2} s with 64 reads in flight, {one:.1} s with one: {ratio:.0}x");
    Ok(())
}
