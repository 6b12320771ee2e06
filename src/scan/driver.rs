//! Driving a planner with blocking storage.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::pool::Pool;
use super::reads::{Reads, read};
use super::{FileScanTask, Job, JobOutput, JobPart, Planner, ScanReport};
use crate::error::Result;
use crate::storage::Storage;

/// More would only take memory.
const MAX_THREADS: usize = 256;

/// The tasks of a scan, in the order of the manifest list whatever the number of threads.
///
/// Only a few manifests are read ahead, so memory stays flat and dropping this stops the work. An
/// error is the last item, and means that the tasks before it are not the whole plan.
///
/// There is an example at [`Scan`](crate::Scan).
#[must_use = "nothing is read until tasks are taken"]
pub struct Tasks {
    planner: Planner,
    storage: Arc<dyn Storage>,
    /// `None` once the plan has ended.
    pool: Option<Pool<(Place, Result<Slot>)>>,
    reads: Option<Reads>,
    /// How many slots may be running or done at a time.
    window: usize,
    slots: BTreeMap<Place, Slot>,
    jobs_taken: usize,
    ready: std::vec::IntoIter<FileScanTask>,
}

/// The number of a job, and of a part of it.
type Place = (usize, usize);

enum Slot {
    /// A job, with its file if that was read ahead.
    New(Job, Option<Result<Vec<u8>>>),
    Split(Vec<JobPart>),
    Waiting(JobPart),
    Running,
    Done(JobOutput),
}

impl Slot {
    fn work(self, storage: &dyn Storage) -> Result<Self> {
        Ok(match self {
            Self::New(job, bytes) => {
                let bytes = bytes.unwrap_or_else(|| read(storage, &job))?;
                match <[JobPart; 1]>::try_from(job.split(bytes)) {
                    Ok([whole]) => Self::Done(whole.run()),
                    Err(parts) => Self::Split(parts),
                }
            }
            Self::Waiting(part) => Self::Done(part.run()),
            other => other,
        })
    }
}

impl Tasks {
    pub(super) fn new(planner: Planner, storage: Arc<dyn Storage>, threads: usize) -> Self {
        let threads = threads.min(MAX_THREADS);
        let (pool, window) =
            if threads > 1 { (Pool::new(threads), 4 * threads) } else { (Pool::new(0), 1) };
        let (slots, ready) = (BTreeMap::new(), Vec::new().into_iter());
        let reads = Reads::new(&storage);
        Self { planner, storage, reads, pool: Some(pool), window, slots, jobs_taken: 0, ready }
    }

    /// What has been seen and skipped so far: all of it, once the last task has been taken.
    pub fn report(&self) -> &ScanReport {
        self.planner.report()
    }

    /// The output of the first slot, or `None` if no work is left.
    fn next_output(&mut self) -> Result<Option<JobOutput>> {
        let Some(pool) = &mut self.pool else { return Ok(None) };
        loop {
            if let Some(first) =
                self.slots.first_entry().filter(|first| matches!(first.get(), Slot::Done(_)))
                && let Slot::Done(output) = first.remove()
            {
                return Ok(Some(output));
            }
            while self.slots.len() < self.window {
                let next = match &mut self.reads {
                    Some(reads) => reads
                        .next(&mut self.planner, self.slots.is_empty())
                        .map(|(job, bytes)| Slot::New(job, Some(bytes))),
                    None => self.planner.next_job().map(|job| Slot::New(job, None)),
                };
                let Some(slot) = next else { break };
                self.slots.insert((self.jobs_taken, 0), slot);
                self.jobs_taken += 1;
            }
            for (&place, slot) in self.slots.iter_mut().take(self.window) {
                if matches!(slot, Slot::New(..) | Slot::Waiting(_)) {
                    let (slot, storage) =
                        (std::mem::replace(slot, Slot::Running), Arc::clone(&self.storage));
                    pool.submit(move || (place, slot.work(&*storage)));
                }
            }
            let Some((place, slot)) = pool.next_result(true) else { return Ok(None) };
            match slot? {
                Slot::Split(parts) => self
                    .slots
                    .extend((0..).zip(parts).map(|(n, part)| ((place.0, n), Slot::Waiting(part)))),
                done => _ = self.slots.insert(place, done),
            }
        }
    }
}

impl Iterator for Tasks {
    type Item = Result<FileScanTask>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(task) = self.ready.next() {
                return Some(Ok(task));
            }
            // Free this batch before the next is made.
            self.ready = Vec::new().into_iter();
            match self
                .next_output()
                .and_then(|output| output.map(|o| self.planner.complete(o)).transpose())
            {
                Ok(Some(tasks)) => self.ready = tasks.into_iter(),
                ended => {
                    (self.pool, self.reads, self.slots) = (None, None, BTreeMap::new());
                    return ended.err().map(Err);
                }
            }
        }
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks").field("planner", &self.planner).finish_non_exhaustive()
    }
}
