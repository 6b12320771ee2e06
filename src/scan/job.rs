//! The pieces of work that a planner hands out.

use std::fmt;
use std::sync::Arc;

use super::fold::{ChosenManifest, PartOutput, ScanContext};
use crate::error::Result;
use crate::manifest::ManifestPart;
use crate::storage::in_file;
use crate::table::{ManifestList, Snapshot};
use crate::walk::DeleteIndex;

/// At this size, a part takes a millisecond or two to run, and its tasks take about a megabyte.
const ENTRIES_PER_PART: u64 = 1500;

/// A file that a [`Planner`](super::Planner) needs read and decoded. Jobs may run on any thread, in
/// any order.
///
/// There is an example at [`Planner`](crate::Planner).
#[must_use = "the plan is not complete until every job's output is given back"]
pub struct Job {
    pub(super) context: Arc<ScanContext>,
    pub(super) input: Input,
}

/// What a job is to read.
#[derive(Clone)]
pub(super) enum Input {
    List(Arc<Snapshot>),
    Manifest(Arc<ChosenManifest>, Arc<DeleteIndex>),
}

/// What running a [`Job`] or [`JobPart`] found, or how it failed.
///
/// There is an example at [`Planner`](crate::Planner).
#[must_use = "the plan is not complete until every job's output is given back"]
pub struct JobOutput {
    pub(super) context: Arc<ScanContext>,
    pub(super) bytes_read: u64,
    pub(super) contents: Result<Contents>,
}

/// What a job's file held.
pub(super) enum Contents {
    List(Arc<Snapshot>, ManifestList),
    /// The part at `index` among the `parts` of a manifest.
    Part {
        chosen: Arc<ChosenManifest>,
        index: usize,
        parts: usize,
        output: Box<PartOutput>,
    },
}

impl ChosenManifest {
    /// Whether the list's counts show that the manifest makes one part.
    fn is_small(&self) -> bool {
        self.manifest.file.entries_count().is_some_and(|all| all <= ENTRIES_PER_PART as i64)
    }
}

impl Job {
    /// The file to read.
    pub fn location(&self) -> &str {
        match &self.input {
            Input::List(snapshot) => snapshot.manifest_list().unwrap_or_default(),
            Input::Manifest(chosen, _) => chosen.manifest.file.manifest_path(),
        }
    }

    /// The file's size as its manifest list states it, for budgeting reads. It may be wrong.
    pub fn length(&self) -> Option<u64> {
        let Input::Manifest(chosen, _) = &self.input else { return None };
        let manifest = &chosen.manifest;
        manifest.file.manifest_length().try_into().ok().filter(|_| !manifest.is_inline)
    }

    /// Decodes and filters the file, given all of its bytes. This is the work that takes the CPU.
    pub fn run(self, bytes: &[u8]) -> JobOutput {
        self.run_part(bytes, None, 0, 1)
    }

    /// Divides the work into parts that can run side by side, instead of [`run`](Self::run). Most
    /// files make one part. Give each part's output back to the planner.
    pub fn split<B: AsRef<[u8]> + Send + Sync + 'static>(self, bytes: B) -> Vec<JobPart> {
        let bytes: Arc<dyn AsRef<[u8]> + Send + Sync> = Arc::new(bytes);
        // A damaged file stays whole, and running it reports the damage.
        let divided = match &self.input {
            Input::Manifest(chosen, _) if !chosen.is_small() => chosen
                .manifest
                .reader((*bytes).as_ref())
                .and_then(|reader| reader.parts(ENTRIES_PER_PART))
                .unwrap_or_default(),
            _ => Vec::new(),
        };
        let parts = divided.len().max(1);
        let part = |index| JobPart {
            job: Job { context: Arc::clone(&self.context), input: self.input.clone() },
            bytes: Arc::clone(&bytes),
            blocks: divided.get(index).copied(),
            index,
            parts,
        };
        (0..parts).map(part).collect()
    }

    fn run_part(
        self,
        bytes: &[u8],
        blocks: Option<ManifestPart>,
        index: usize,
        parts: usize,
    ) -> JobOutput {
        let contents = match &self.input {
            Input::List(snapshot) => ManifestList::read(bytes, snapshot)
                .map(|list| Contents::List(Arc::clone(snapshot), list)),
            Input::Manifest(chosen, deletes) => self
                .context
                .read_part(chosen, bytes, blocks, deletes)
                .map(|output| Contents::Part {
                    chosen: Arc::clone(chosen),
                    index,
                    parts,
                    output: Box::new(output),
                }),
        };
        let contents = contents.map_err(in_file(self.location()));
        JobOutput {
            context: self.context,
            bytes_read: if index == 0 { bytes.len() as u64 } else { 0 },
            contents,
        }
    }
}

/// One of the parts that [`Job::split`] makes. The parts of a job share the file's bytes.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let (mut planner, mut tasks) = (table.scan().planner()?, Vec::new());
/// while let Some(job) = planner.next_job() {
///     let bytes = std::fs::read(job.location())?;
///     let parts = job.split(bytes).into_iter();
///     for thread in Vec::from_iter(parts.map(|part| std::thread::spawn(|| part.run()))) {
///         tasks.extend(planner.complete(thread.join().unwrap())?);
///     }
/// }
/// assert_eq!(tasks.len(), 2);
/// # Ok::<(), Error>(())
/// ```
#[must_use = "the plan is not complete until every part's output is given back"]
pub struct JobPart {
    job: Job,
    bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
    blocks: Option<ManifestPart>,
    index: usize,
    parts: usize,
}

impl JobPart {
    /// Decodes and filters this part.
    pub fn run(self) -> JobOutput {
        self.job.run_part((*self.bytes).as_ref(), self.blocks, self.index, self.parts)
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Job").field(&self.location()).finish()
    }
}

impl fmt::Debug for JobPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JobPart").field(&self.job.location()).field(&self.index).finish()
    }
}

impl fmt::Debug for JobOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobOutput")
            .field("error", &self.contents.as_ref().err())
            .finish_non_exhaustive()
    }
}
