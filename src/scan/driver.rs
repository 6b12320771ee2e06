//! Driving a planner with blocking storage.

use std::fmt;
use std::sync::Arc;

use super::job::Fetched;
use super::reads::Reads;
use super::{FileScanTask, Job, JobOutput, JobPart, Planner, ScanReport};
use crate::error::{Result, err};
use crate::storage::{Executor, Step, Storage, Work};

/// More would only take memory.
const MAX_THREADS: usize = 256;

/// The tasks of a scan, in the order of the manifest list whatever the number of threads.
///
/// Only a few manifests are read ahead, so memory stays flat. Dropping this stops the work and
/// returns at once: reads that have begun end in the background.
///
/// An error is the last item, and means that the tasks before it are not the whole plan. A panic in
/// the [`Storage`] goes on in the caller of `next`. If you catch it, the next item is an error.
///
/// There is an example at [`Scan`](crate::Scan).
#[must_use = "nothing is read until tasks are taken"]
pub struct Tasks {
    planner: Planner,
    state: State,
    ready: std::vec::IntoIter<FileScanTask>,
}

enum State {
    Running(Box<Workers>),
    /// Set while `next` runs, and so left behind by a panic.
    Interrupted,
    Ended,
}

/// What reads the planner's files and runs its jobs.
struct Workers {
    storage: Arc<dyn Storage>,
    reads: Option<Reads>,
    executor: Executor<'static, JobOutput>,
    /// How many jobs or parts may be started ahead of the caller.
    window: usize,
}

impl Tasks {
    /// `reads` is how many reads to keep in flight.
    pub(super) fn new(
        planner: Planner,
        storage: Arc<dyn Storage>,
        threads: usize,
        reads: usize,
    ) -> Self {
        let threads = threads.min(MAX_THREADS);
        let window = if threads > 1 { 4 * threads } else { 1 };
        let (reads, executor) = (Reads::new(&storage, reads), Executor::detached(threads, window));
        let state = State::Running(Box::new(Workers { storage, reads, executor, window }));
        Self { planner, state, ready: Vec::new().into_iter() }
    }

    /// What has been seen and skipped so far: all of it, once the last task has been taken.
    pub fn report(&self) -> &ScanReport {
        self.planner.report()
    }

    /// The tasks from the next job or part, or `None` after the end.
    fn next_batch(&mut self) -> Option<Result<Vec<FileScanTask>>> {
        let (batch, state) = match std::mem::replace(&mut self.state, State::Interrupted) {
            State::Running(mut workers) => {
                let output = workers.next_output(&mut self.planner);
                match output.map(|output| self.planner.complete(output)) {
                    batch @ Some(Ok(_)) => (batch, State::Running(workers)),
                    last => (last, State::Ended),
                }
            }
            State::Interrupted => {
                let error = err!(Io, "a panic interrupted the scan, so its plan is not complete");
                (Some(Err(error)), State::Ended)
            }
            State::Ended => (None, State::Ended),
        };
        self.state = state;
        batch
    }
}

impl Workers {
    fn next_output(&mut self, planner: &mut Planner) -> Option<JobOutput> {
        while let started = self.executor.len()
            && started < self.window
        {
            if let Some(reads) = &mut self.reads {
                let Some((job, fetched)) = reads.next(planner, started == 0) else { break };
                self.executor.submit(move || run(job, fetched));
            } else {
                let Some(job) = planner.next_job() else { break };
                let storage = Arc::clone(&self.storage);
                self.executor.submit(move || {
                    let fetched = job.fetch(&*storage);
                    run(job, fetched)
                });
            }
        }
        self.executor.next()
    }
}

fn run(job: Job, fetched: Fetched) -> Step<'static, JobOutput> {
    let work = |part: JobPart| -> Work<'static, _> { Box::new(|| Step::Done(part.run())) };
    match job.run_or_split(fetched) {
        Ok(output) => Step::Done(output),
        Err(parts) => Step::Split(parts.into_iter().map(work).collect()),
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
            match self.next_batch()? {
                Ok(tasks) => self.ready = tasks.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks").field("planner", &self.planner).finish_non_exhaustive()
    }
}
