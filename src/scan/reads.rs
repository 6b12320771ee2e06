//! Reading ahead from storage where a read is mostly a wait.

use std::sync::Arc;

use super::job::{Fetched, Job};
use crate::storage::{Executor, Step, Storage};

/// No more reads start while this many bytes are on their way or waiting.
const MAX_BYTES: u64 = 256 << 20;
const MAX_READS: usize = 1024;

/// Fetches the planner's jobs on threads that do nothing else, and gives them back in order.
pub(super) struct Reads {
    storage: Arc<dyn Storage>,
    executor: Executor<'static, (Job, Fetched)>,
    max_reads: usize,
    /// The stated size of the files that are being read or wait to be taken.
    bytes: u64,
}

impl Reads {
    /// `None` for storage that is best read by the threads that decode.
    pub(super) fn new(storage: &Arc<dyn Storage>, concurrency: usize) -> Option<Self> {
        let max_reads = Some(concurrency.min(MAX_READS)).filter(|&most| most > 1)?;
        let executor = Executor::detached(max_reads, max_reads);
        Some(Self { storage: Arc::clone(storage), executor, max_reads, bytes: 0 })
    }

    /// The next job with its file. Without `wait`, only if it has been read already.
    pub(super) fn next(
        &mut self,
        mut next_job: impl FnMut() -> Option<Job>,
        wait: bool,
    ) -> Option<(Job, Fetched)> {
        let size = |job: &Job| job.length().unwrap_or(0).min(MAX_BYTES);
        while self.executor.len() < self.max_reads
            && self.bytes < MAX_BYTES
            && let Some(job) = next_job()
        {
            self.bytes += size(&job);
            let storage = Arc::clone(&self.storage);
            let needs_no_read = job.range().is_some_and(|range| range.is_empty());
            let fetch = move || {
                let fetched = job.fetch(&*storage);
                (job, fetched)
            };
            match needs_no_read {
                true => self.executor.submit_result(fetch()),
                false => self.executor.submit(|| Step::Done(fetch())),
            }
        }
        let fetched = if wait { self.executor.next() } else { self.executor.try_next() }?;
        self.bytes -= size(&fetched.0);
        Some(fetched)
    }
}
