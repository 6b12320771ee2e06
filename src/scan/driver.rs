//! Driving a planner with blocking storage.

use std::fmt;
use std::sync::Arc;

use super::job::{Fetched, Job, JobOutput, JobPart};
use super::planner::Planner;
use super::reads::Reads;
use super::report::ScanReport;
use super::task::FileScanTask;
use crate::error::{Result, err};
use crate::expr::Expr;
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
pub struct Tasks(pub(super) Driver<Planner>);

impl Tasks {
    /// What has been seen and skipped so far: all of it, once the last task has been taken.
    pub fn report(&self) -> &ScanReport {
        self.0.planner.report()
    }

    /// Leaves out of the rest of the plan the files that cannot hold a row that matches `filter`.
    /// [`Planner::narrow`] has the details. Manifests that have been read ahead are judged only by
    /// their files' partitions and [kept metrics](super::Scan::keep_statistics).
    ///
    /// ```
    #[doc = include_str!("../example_table.txt")]
    /// let mut tasks = table.scan().plan()?;
    /// tasks.narrow("id IN (3, 4)".parse()?)?;
    /// assert_eq!(tasks.count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the filter does not suit the scan's schema, or the scan has a limit. The plan then goes on as before.
    pub fn narrow(&mut self, filter: Expr) -> Result<()> {
        let Driver { planner, ready, .. } = &mut self.0;
        planner.narrow(filter)?;
        let mut tasks = std::mem::take(ready).collect();
        planner.apply_narrowing(&mut tasks);
        *ready = tasks.into_iter();
        Ok(())
    }
}

impl Iterator for Tasks {
    type Item = Result<FileScanTask>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks").field("planner", &self.0.planner).finish_non_exhaustive()
    }
}

/// A state machine that hands out jobs, as [`Planner`] does.
pub(super) trait Planning {
    type Item;

    fn next_job(&mut self) -> Option<Job>;
    fn complete(&mut self, output: JobOutput) -> Result<Vec<Self::Item>>;
    fn is_done(&self) -> bool;
}

impl Planning for Planner {
    type Item = FileScanTask;

    fn next_job(&mut self) -> Option<Job> {
        self.next_job()
    }

    fn complete(&mut self, output: JobOutput) -> Result<Vec<FileScanTask>> {
        self.complete(output)
    }

    fn is_done(&self) -> bool {
        self.is_done()
    }
}

/// Where and how jobs are to run.
pub(super) struct Resources {
    pub(super) storage: Arc<dyn Storage>,
    pub(super) threads: usize,
    /// How many reads to keep in flight.
    pub(super) reads: usize,
}

/// Runs a planner's jobs as its items are taken.
pub(super) struct Driver<P: Planning> {
    pub(super) planner: P,
    state: State,
    ready: std::vec::IntoIter<P::Item>,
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

impl<P: Planning> Driver<P> {
    pub(super) fn new(planner: P, Resources { storage, threads, reads }: Resources) -> Self {
        let threads = threads.min(MAX_THREADS);
        let window = if threads > 1 { 4 * threads } else { 1 };
        let (reads, executor) = (Reads::new(&storage, reads), Executor::detached(threads, window));
        let state = State::Running(Box::new(Workers { storage, reads, executor, window }));
        Self { planner, state, ready: Vec::new().into_iter() }
    }

    /// Runs all the jobs, and gives the planner back.
    pub(super) fn finish(mut self) -> Result<P> {
        self.try_for_each(|item| item.map(drop))?;
        Ok(self.planner)
    }

    /// Makes the items of the next job or part ready. `None` after the end.
    #[inline(never)]
    fn refill(&mut self) -> Option<Result<()>> {
        // Free the last batch before the next is made.
        self.ready = Vec::new().into_iter();
        let (batch, state) = match std::mem::replace(&mut self.state, State::Interrupted) {
            State::Running(_) if self.planner.is_done() => (None, State::Ended),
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
        Some(batch?.map(|items| self.ready = items.into_iter()))
    }
}

impl Workers {
    fn next_output(&mut self, planner: &mut impl Planning) -> Option<JobOutput> {
        while let started = self.executor.len()
            && started < self.window
        {
            if let Some(reads) = &mut self.reads {
                let Some((job, fetched)) = reads.next(|| planner.next_job(), started == 0) else {
                    break;
                };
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

impl<P: Planning> Iterator for Driver<P> {
    type Item = Result<P::Item>;

    // Items are large, and this lets the compiler move each only once.
    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.as_slice().is_empty() {
            if let Err(error) = self.refill()? {
                return Some(Err(error));
            }
        }
        self.ready.next().map(Ok)
    }
}
