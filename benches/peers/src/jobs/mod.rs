//! The jobs. Each starts its contenders, and says how to check their answers.

mod answers;
mod commit;
mod decode;
mod filter;
mod index;
mod maintain;
mod plan;
mod python;
mod table;
mod write;

use std::cell::LazyCell;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use self::commit::Change;
use self::filter::Filter;
use self::table::Table;
use crate::library::Library;
use crate::race::{self, Contender};
use crate::results::{Measure, Row};
use crate::workload::{Layout, MILLION, Manifest, ONE_MANIFEST, Result, Sample, Shape};
use crate::workload::{TINY, TYPICAL, WIDE};

/// The tables that are decoded and written.
const SAMPLES: [Shape; 3] = [TYPICAL, WIDE, TINY];

pub(crate) struct Job {
    pub(crate) name: String,
    pub(crate) measure: Measure,
    pub(crate) run: Box<dyn Fn(Measure) -> Result<Outcome>>,
}

pub(crate) struct Outcome {
    pub(crate) rows: Vec<Row>,
    /// What the job was, and who sat it out.
    pub(crate) caption: String,
}

pub(crate) fn all() -> Vec<Job> {
    use Measure::{Cpu, CpuPerEntry, Wall};
    let mut jobs = Vec::new();
    for shape in SAMPLES {
        let sample = Lazy::new(move || Sample::new(shape, 1.0));
        for layout in Layout::ALL {
            let name = format!("decode/{}/{}", shape.name, layout.name());
            jobs.push(sample.job(name, CpuPerEntry, move |it| decode::enter(it, layout)));
        }
        jobs.push(sample.job(format!("write/{}", shape.name), CpuPerEntry, write::enter));
    }

    let shapes = [TYPICAL, WIDE, TINY, MILLION, ONE_MANIFEST];
    let tables = shapes.map(|shape| (shape.name, Lazy::new(move || Table::new(shape))));
    for (shape, table) in &tables[..4] {
        for filter in [Filter::Column, Filter::Day, Filter::None] {
            let name = format!("plan/{shape}/{}", filter.name());
            jobs.push(table.job(name, Cpu, move |table| plan::cold(table, filter)));
        }
    }
    for (shape, table) in &tables[3..] {
        jobs.push(table.job(format!("threads/{shape}"), Wall, plan::threads));
    }
    let [typical, _, tiny, million, _] = tables.map(|(_, table)| table);
    for filter in [Filter::None, Filter::Broad] {
        let name = format!("residuals/typical/{}", filter.name());
        jobs.push(typical.job(name, Cpu, move |table| plan::residuals(table, filter)));
    }

    let vectors = Lazy::new(|| Table::new(MILLION)?.with_vectors());
    for (name, table, filter) in [
        ("million/column", &million, Filter::Column),
        ("million/scattered", &million, Filter::Scattered),
        ("million/in-list", &million, Filter::InList),
        ("million/all", &million, Filter::None),
        ("million/vectors", &vectors, Filter::Column),
        ("tiny/column", &tiny, Filter::Column),
    ] {
        // The peers' times hardly depend on the filter, and each job takes them minutes.
        let peers: &[Library] = match name {
            "million/column" | "tiny/column" => &[Library::Polars, Library::Java],
            "million/scattered" => &[Library::Polars],
            _ => &[],
        };
        jobs.push(
            table.job(format!("index/{name}"), Cpu, move |table| index::plan(table, filter, peers)),
        );
    }
    jobs.push(million.job("index/million/distant".into(), Wall, index::distant));
    jobs.push(million.job("indexing/million".into(), Cpu, index::build));
    jobs.push(million.job("answers/million/maximum".into(), Cpu, answers::maximum));
    jobs.push(million.job("answers/million/changes".into(), Cpu, answers::changes));

    for (shape, table, change, measure) in [
        ("typical", &typical, Change::RemoveFile, Cpu),
        ("typical", &typical, Change::RemovePath, Cpu),
        ("million", &million, Change::RemovePathByIndex, Cpu),
        ("typical", &typical, Change::Append, Cpu),
        ("tiny", &tiny, Change::Append, Cpu),
        ("million", &million, Change::AppendAndMerge, Wall),
    ] {
        let name = format!("commit/{shape}/{}", change.name());
        jobs.push(table.job(name, measure, move |table| commit::enter(table, change)));
    }

    let nothing = Lazy::new(|| Ok(()));
    jobs.push(nothing.job("maintain/expire".into(), Cpu, maintain::expire));
    jobs.push(typical.job("maintain/rewrite-typical".into(), Cpu, maintain::rewrite));
    jobs.push(nothing.job("maintain/stream".into(), Cpu, maintain::stream));

    for filter in [Filter::Column, Filter::None] {
        let name = format!("python/typical/{}", filter.name());
        jobs.push(typical.job(name, Cpu, move |table| python::pyiceberg(table, filter)));
    }
    jobs.push(million.job("python/million/arrow".into(), Cpu, python::arrow));
    jobs.push(million.job("dask/million".into(), Wall, python::dask));
    jobs
}

/// The shape of a sample.
pub(crate) fn shape(name: &str) -> Result<Shape> {
    Ok(SAMPLES.into_iter().find(|shape| shape.name == name).ok_or("no such shape")?)
}

/// The contenders of a job, set up and ready, and its caption.
type Entry<'a> = (Vec<Contender<'a>>, String);

/// An input that is made when the first of its jobs runs, and freed after the last.
struct Lazy<T>(Rc<LazyCell<Result<T>, Make<T>>>);

type Make<T> = Box<dyn FnOnce() -> Result<T>>;

impl<T: 'static> Lazy<T> {
    fn new(make: impl FnOnce() -> Result<T> + 'static) -> Self {
        Self(Rc::new(LazyCell::new(Box::new(make))))
    }

    fn job(
        &self,
        name: String,
        measure: Measure,
        enter: impl Fn(&T) -> Result<Entry<'_>> + 'static,
    ) -> Job {
        let input = Rc::clone(&self.0);
        let run = move |measure| {
            let (contenders, caption) = enter((**input).as_ref().map_err(ToString::to_string)?)?;
            Ok(Outcome { rows: race::run(contenders, measure)?, caption })
        };
        Job { name, measure, run: Box::new(run) }
    }
}

/// The manifests that `library` works on: all of them, or the first tenth for a slow one.
fn share(library: Library, sample: &Sample) -> &[Manifest] {
    let all = &sample.manifests;
    if library.is_slow() { &all[..all.len().div_ceil(10)] } else { all }
}

fn entries(manifests: &[Manifest]) -> usize {
    manifests.iter().map(|manifest| manifest.files.len()).sum()
}

/// An empty folder next to this program.
fn scratch(name: &str) -> Result<PathBuf> {
    let folder = std::env::current_exe()?.with_file_name("scratch").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Puts manifests where contenders can load them.
fn save(files: &[Vec<u8>]) -> Result<Vec<PathBuf>> {
    let folder = scratch("input")?;
    let save = |(index, bytes)| {
        let path = folder.join(format!("{index}.avro"));
        fs::write(&path, bytes)?;
        Ok(path)
    };
    files.iter().enumerate().map(save).collect()
}
