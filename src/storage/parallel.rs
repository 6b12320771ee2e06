//! Running one function over a slice on the executor.

use std::thread;

use super::Storage;
use super::executor::{Executor, Step};
use crate::error::Result;

/// The number of cores. On Linux this reads files, so small jobs avoid asking.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Like [`on_threads`], with enough threads for items that each take a read and some decoding.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    storage: &dyn Storage,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads = if items.len() > 1 { cores().max(storage.concurrency()) } else { 1 };
    on_threads(threads, items, work)
}

/// Maps the items, keeping their order. It stops at the first error.
pub(crate) fn on_threads<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut results = Vec::with_capacity(items.len());
    let ahead = threads.saturating_mul(64);
    for_each_in_order(threads, ahead, items, work, |_, result| result.map(|it| results.push(it)))?;
    Ok(results)
}

/// Runs `work` on up to `ahead` items at a time, and passes each result to `take` on this thread,
/// in order. It stops when `take` fails.
pub(crate) fn for_each_in_order<'i, T: Sync, R: Send>(
    threads: usize,
    ahead: usize,
    items: &'i [T],
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(&'i T, R) -> Result<()>,
) -> Result<()> {
    if threads.min(items.len()) <= 1 {
        return items.iter().try_for_each(|item| take(item, work(item)));
    }
    let work = &work;
    thread::scope(|scope| {
        let (mut executor, mut unsubmitted) = (Executor::scoped(scope, threads), items.iter());
        loop {
            for item in unsubmitted.by_ref().take(ahead.saturating_sub(executor.len())) {
                executor.submit(move || Step::Done((item, work(item))));
            }
            let Some((item, result)) = executor.next() else { return Ok(()) };
            take(item, result)?;
        }
    })
}
