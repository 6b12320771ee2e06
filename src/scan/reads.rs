//! Reading ahead from storage where a read is mostly a wait.

use std::collections::VecDeque;
use std::sync::Arc;

use super::pool::Pool;
use super::{Job, Planner};
use crate::error::Result;
use crate::storage::{Storage, in_file};

/// No more reads start while this many bytes are on their way or waiting.
const MAX_BYTES: u64 = 256 << 20;
const MAX_READS: usize = 1024;

pub(super) fn read(storage: &dyn Storage, job: &Job) -> Result<Vec<u8>> {
    storage.read(job.location()).map_err(in_file(job.location()))
}

type Fetched = (Job, Result<Vec<u8>>);

/// Fetches the planner's jobs on threads that do nothing else, and gives them back in order.
pub(super) struct Reads {
    storage: Arc<dyn Storage>,
    pool: Pool<(usize, Fetched)>,
    limit: usize,
    /// The jobs from number `taken` on: the size of each, and itself once it is read.
    queue: VecDeque<(u64, Option<Fetched>)>,
    taken: usize,
    bytes: u64,
}

impl Reads {
    /// `None` for storage that is best read by the threads that decode.
    pub(super) fn new(storage: &Arc<dyn Storage>) -> Option<Self> {
        let limit = Some(storage.concurrency().min(MAX_READS)).filter(|&limit| limit > 1)?;
        let (storage, pool, queue) = (Arc::clone(storage), Pool::new(limit), VecDeque::new());
        Some(Self { storage, pool, limit, queue, taken: 0, bytes: 0 })
    }

    /// The next job with its file, if there is one and it is read or worth a `wait`.
    pub(super) fn next(&mut self, planner: &mut Planner, wait: bool) -> Option<Fetched> {
        while self.queue.len() < self.limit
            && self.bytes < MAX_BYTES
            && let Some(job) = planner.next_job()
        {
            let (number, storage) = (self.taken + self.queue.len(), Arc::clone(&self.storage));
            let size = job.length().unwrap_or(0).min(MAX_BYTES);
            self.queue.push_back((size, None));
            self.bytes += size;
            self.pool.submit(move || {
                let bytes = read(&*storage, &job);
                (number, (job, bytes))
            });
        }
        while self.queue.front()?.1.is_none() {
            let (number, fetched) = self.pool.next_result(wait)?;
            self.queue[number - self.taken].1 = Some(fetched);
        }
        let (size, fetched) = self.queue.pop_front()?;
        (self.taken, self.bytes) = (self.taken + 1, self.bytes - size);
        fetched
    }
}
