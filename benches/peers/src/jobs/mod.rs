//! The jobs. Each starts its contenders, and races them while it checks their answers.

mod commit;
mod decode;
mod plan;
mod table;
mod write;

use std::cell::OnceCell;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use self::commit::Change;
use self::plan::Filter;
use self::table::Table;
use crate::library::Library;
use crate::race::Row;
use crate::workload::{Layout, MILLION, Manifest, ONE_MANIFEST, Result, Sample, Shape};
use crate::workload::{TINY, TYPICAL, WIDE};

/// The part of each table that is decoded and written.
const SAMPLES: [(Shape, f64); 3] = [(TYPICAL, 0.1), (WIDE, 0.1), (TINY, 0.25)];

/// How a job's rows are shown and compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measure {
    CpuPerEntry,
    Cpu,
    Wall,
}

pub(crate) struct Job {
    pub(crate) name: String,
    pub(crate) measure: Measure,
    pub(crate) run: Box<dyn Fn() -> Result<Outcome>>,
}

pub(crate) struct Outcome {
    pub(crate) rows: Vec<Row>,
    /// What the job was, and who sat it out.
    pub(crate) caption: String,
}

pub(crate) fn all() -> Vec<Job> {
    let mut jobs = Vec::new();
    for (shape, scale) in SAMPLES {
        for layout in Layout::ALL {
            let name = format!("decode/{}/{}", shape.name, layout.name());
            let run = Box::new(move || decode::run(&Sample::new(shape, scale)?, layout));
            jobs.push(Job { name, measure: Measure::CpuPerEntry, run });
        }
    }
    for (shape, scale) in SAMPLES {
        let run = Box::new(move || write::run(&Sample::new(shape, scale)?, scale));
        jobs.push(Job {
            name: format!("write/{}", shape.name),
            measure: Measure::CpuPerEntry,
            run,
        });
    }

    let [typical, wide, tiny, million, one_manifest] =
        [TYPICAL, WIDE, TINY, MILLION, ONE_MANIFEST].map(LazyTable::new);
    for table in [&typical, &wide, &tiny, &million] {
        for filter in Filter::ALL {
            let name = format!("plan/{}/{}", table.shape.name, filter.name());
            jobs.push(table.job(name, Measure::Cpu, move |table| plan::cold(table, filter)));
        }
    }
    for table in [&million, &one_manifest] {
        jobs.push(table.job(format!("threads/{}", table.shape.name), Measure::Wall, plan::threads));
    }
    jobs.push(million.job("cache/million".into(), Measure::Cpu, plan::warm));
    for (table, change) in [
        (&typical, Change::RemoveFile),
        (&typical, Change::RemovePath),
        (&typical, Change::Append),
        (&tiny, Change::Append),
    ] {
        let name = format!("commit/{}/{}", table.shape.name, change.name());
        jobs.push(table.job(name, Measure::Cpu, move |table| commit::run(table, change)));
    }
    jobs
}

/// The shape of a sample.
pub(crate) fn shape(name: &str) -> Result<Shape> {
    let mut shapes = SAMPLES.into_iter().map(|(shape, _)| shape);
    Ok(shapes.find(|shape| shape.name == name).ok_or("no such shape")?)
}

/// A table that is made when the first of its jobs runs.
#[derive(Clone)]
struct LazyTable {
    shape: Shape,
    table: Rc<OnceCell<Result<Table>>>,
}

impl LazyTable {
    fn new(shape: Shape) -> Self {
        Self { shape, table: Rc::default() }
    }

    fn job(
        &self,
        name: String,
        measure: Measure,
        run: impl Fn(&Table) -> Result<Outcome> + 'static,
    ) -> Job {
        let Self { shape, table } = self.clone();
        let run = move || {
            run(table.get_or_init(|| Table::new(shape)).as_ref().map_err(ToString::to_string)?)
        };
        Job { name, measure, run: Box::new(run) }
    }
}

/// The manifests that `library` works on: all of them, or the first quarter for a slow one.
fn share(library: Library, sample: &Sample) -> &[Manifest] {
    let all = &sample.manifests;
    if library.is_slow() { &all[..all.len().div_ceil(4)] } else { all }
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
