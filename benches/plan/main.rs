//! Planning scans, beside what the codec alone costs on the manifests that they open.
//!
//! Every figure is for a whole plan, from parsing the table's metadata to dropping the last task:
//! CPU time on one thread, but wall time under `threads/`. Each answer is checked before it is
//! timed. Under `plan/SHAPE/LAYOUT/FILTER/`:
//!
//! - `from-disk` is the blocking driver on files in the page cache;
//! - `in-memory` runs the planner's jobs on bytes that are already read;
//! - `floor` only inflates the blocks of the list and manifests, and `read-files` only reads them.
//!
//! Tables are written under `target/` on first use, which takes a minute for `million`.
//! `cargo bench --bench plan -- plan/typical` runs a part.

mod deletes;
#[path = "../measure/heap.rs"]
mod heap;
#[path = "../measure/mod.rs"]
mod measure;
mod query;
#[path = "../workload/mod.rs"]
mod workload;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::fs;
use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::Measurement;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};
use iceberg_manifest::{ManifestCache, Scan, Table, TableMetadata};

use deletes::Deletes;
use measure::CpuTime;
use query::{Answer, Query};
use workload::floor::{self, Floor};
use workload::{Layout, MILLION, ONE_MANIFEST, Result, Shape, TINY, TYPICAL, WIDE, Workload};

const CACHE_BYTES: isize = 300_000_000;
const STREAMING_BYTES: isize = 32_000_000;

fn main() {
    let mut cpu = configure(Criterion::default().with_measurement(CpuTime));
    for shape in [TYPICAL, WIDE, TINY, MILLION] {
        Query::ALL.into_iter().for_each(|query| plan(&mut cpu, shape, Layout::Deflate, query));
    }
    plan(&mut cpu, TYPICAL, Layout::Uncompressed, Query::BY_COLUMN);
    plan(&mut cpu, TYPICAL, Layout::BlockPerEntry, Query::BY_COLUMN);
    residuals(&mut cpu);
    cache(&mut cpu);
    deletes(&mut cpu);
    cpu.final_summary();

    let mut wall = configure(Criterion::default());
    threads(&mut wall, MILLION, Query::BY_COLUMN);
    threads(&mut wall, MILLION, Query::NoFilter);
    threads(&mut wall, ONE_MANIFEST, Query::BY_COLUMN);
    threads(&mut wall, ONE_MANIFEST, Query::NoFilter);
    wall.final_summary();
}

fn configure<M: Measurement>(criterion: Criterion<M>) -> Criterion<M> {
    criterion
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(1500))
        .sample_size(10)
        .nresamples(10_000)
        .configure_from_args()
}

/// A query on a table, with its answer checked.
struct Case {
    workload: Workload,
    table: Table,
    query: Query,
    answer: Answer,
    /// The locations of the manifests that it opens, and of their list.
    opened: Vec<String>,
}

impl Case {
    fn new(shape: Shape, layout: Layout, query: Query) -> Result<Self> {
        let workload = Workload::new(shape, 1.0)?;
        let table = Table::open(workload.cached_table(layout)?)?;
        let answer = Answer::of(&workload, query);
        let mut opened = answer.check(table.scan().filter(query.filter()).threads(1))?;
        if query == Query::OneDay {
            answer.check_opened(&opened);
        }
        let list = table.metadata().current_snapshot().and_then(|s| s.manifest_list());
        opened.push(list.ok_or("the table has no list")?.into());
        Ok(Self { workload, table, query, answer, opened })
    }

    /// The bytes of every file that the plan reads, by location.
    fn read_opened(&self) -> Result<HashMap<String, Vec<u8>>> {
        let locations =
            self.opened.iter().map(String::as_str).chain([self.table.metadata_location()]);
        locations.map(|location| Ok((location.into(), fs::read(location)?))).collect()
    }

    fn scan(&self) -> Scan<'_> {
        self.table.scan().filter(self.query.filter())
    }
}

/// Opens the table anew and takes every task.
fn drain(table: &Table, describe: impl FnOnce(Scan<'_>) -> Scan<'_>) -> Result<()> {
    let table = Table::open(table.metadata_location())?;
    for task in describe(table.scan()).plan()? {
        black_box(task?);
    }
    Ok(())
}

fn plan(criterion: &mut Criterion<CpuTime>, shape: Shape, layout: Layout, query: Query) {
    let name = format!("plan/{}/{}/{}", shape.name, layout.name(), query.name());
    let mut group = criterion.benchmark_group(name);
    let case = lazy(|| Case::new(shape, layout, query));
    time(&mut group, "from-disk", &case, |case| {
        drain(&case.table, |scan| scan.filter(query.filter()).threads(1))
    });
    // It opens the same manifests as the filter by column, so their floors are the same.
    if query == Query::NoFilter {
        return;
    }
    let files = lazy(|| case.read_opened());
    time(&mut group, "in-memory", &files, |files| {
        let metadata = TableMetadata::from_json(&files[case.table.metadata_location()])?;
        let mut planner = metadata.scan().filter(query.filter()).planner()?;
        while let Some(job) = planner.next_job() {
            let bytes = &files[job.location()];
            black_box(planner.complete(job.run(bytes))?);
        }
        assert_eq!(planner.report().data.files_kept, case.answer.files.len() as u64);
        Ok(())
    });
    let avro = lazy(|| Ok(Vec::from_iter(case.opened.iter().map(|path| &files[path]))));
    let blocks = lazy(|| floor::blocks(&avro));
    group.bench_function("floor", |bencher| {
        let mut floor = Floor::new(&blocks);
        bencher.iter(|| floor.read(&blocks).expect("a block is damaged"));
    });
    time(&mut group, "read-files", &case, |case| {
        case.opened.iter().map(|path| Ok(fs::read(path)?.len())).sum::<Result<usize>>()
    });
}

/// Filters that keep every file, without residuals and with them.
fn residuals(criterion: &mut Criterion<CpuTime>) {
    let mut group = criterion.benchmark_group("residuals/typical");
    let case = lazy(|| Case::new(TYPICAL, Layout::Deflate, Query::NoFilter));
    for (name, filter) in [
        ("no-filter", "true"),
        ("by-partition", "ts >= '2024-01-01' AND ts < '2025-01-01'"),
        ("by-metrics", "order_id >= 0 AND order_id < 900000000000"),
        ("partly-decided", "customer_id > 1000000 AND price > 0"),
    ] {
        for (state, is_on) in [("off", false), ("on", true)] {
            time(&mut group, &format!("{name}/{state}"), &case, |case| {
                let filter = filter.parse()?;
                drain(&case.table, |scan| scan.filter(filter).residuals(is_on).threads(1))
            });
        }
    }
}

/// Filling a cache by one `order_id`, and then planning another from it.
fn cache(criterion: &mut Criterion<CpuTime>) {
    let mut group = criterion.benchmark_group("cache/million");
    let case = lazy(|| Case::new(MILLION, Layout::Deflate, Query::Order(40_023_500_000)));
    let fill = |case: &Case| -> Result<ManifestCache> {
        let cache = ManifestCache::new(CACHE_BYTES as usize);
        let filter = Query::BY_COLUMN.filter();
        drain(&case.table, |scan| scan.filter(filter).cache(&cache).threads(1))?;
        Ok(cache)
    };
    time(&mut group, "cold", &case, fill);
    let warm = lazy(|| {
        let case = &*case;
        let (cache, held, _) = heap::measure(|| fill(case));
        let cache = cache?;
        println!("\ncache/million: counts {} bytes, and holds {held}", cache.bytes());
        assert!(held <= cache.bytes() as isize && held < CACHE_BYTES);
        assert!(case.answer.check(case.scan().cache(&cache))?.is_empty());
        Ok(cache)
    });
    time(&mut group, "warm", &warm, |cache| {
        drain(&case.table, |scan| scan.filter(case.query.filter()).cache(cache).threads(1))
    });
}

/// `typical` with deletes. Its time without them is `plan/typical/deflate/no-filter`.
fn deletes(criterion: &mut Criterion<CpuTime>) {
    let mut group = criterion.benchmark_group("deletes/typical");
    let case = lazy(|| Case::new(TYPICAL, Layout::Deflate, Query::NoFilter));
    for deletes in [Deletes::Vectors, Deletes::ByPartition] {
        let table = lazy(|| {
            let folder = tempfile::tempdir()?;
            Ok((deletes.add(&case.workload, &case.table, folder.path())?, folder))
        });
        time(&mut group, deletes.name(), &table, |(table, _)| drain(table, |scan| scan.threads(1)));
    }
}

/// Also reports the most that the heap holds while the tasks stream.
fn threads(criterion: &mut Criterion, shape: Shape, query: Query) {
    let name = format!("threads/{}/{}", shape.name, query.name());
    let mut group = criterion.benchmark_group(&name);
    let case = lazy(|| Case::new(shape, Layout::Deflate, query));
    for threads in [1, 2] {
        let run = |table: &Table| drain(table, |scan| scan.filter(query.filter()).threads(threads));
        let checked = lazy(|| {
            case.answer.check(case.scan().threads(threads))?;
            let (outcome, _, peak) = heap::measure(|| run(&case.table));
            println!("\n{name}/{threads}: the heap holds at most {peak} bytes");
            assert!(peak < STREAMING_BYTES);
            outcome.map(|()| &case.table)
        });
        time(&mut group, &threads.to_string(), &checked, |table| run(table));
    }
}

/// Set-up that is left out unless a benchmark that needs it is run.
fn lazy<T>(make: impl FnOnce() -> Result<T>) -> LazyCell<T, impl FnOnce() -> T> {
    LazyCell::new(|| make().expect("the set-up failed"))
}

fn time<I, T>(
    group: &mut BenchmarkGroup<'_, impl Measurement>,
    variant: &str,
    input: &LazyCell<I, impl FnOnce() -> I>,
    pass: impl Fn(&I) -> Result<T>,
) {
    group.sampling_mode(SamplingMode::Flat).bench_function(variant, |bencher| {
        let input = &**input;
        bencher.iter(|| pass(input).expect("the pass failed"));
    });
}
