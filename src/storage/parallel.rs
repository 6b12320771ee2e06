//! Spreading independent work over threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::Storage;
use crate::error::Result;

/// Asking reads files on Linux, so small jobs do not.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Maps items that each take a read and some decoding, keeping their order. It stops at an error.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    storage: &dyn Storage,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads = if items.len() > 1 { cores().max(storage.concurrency()) } else { 1 };
    on_threads(threads, items, work)
}

pub(crate) fn on_threads<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let mut done = Vec::new();
        loop {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(place) else { return done };
            let result = work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed));
            done.push((place, result));
        }
    };
    let mut done = thread::scope(|scope| {
        // This thread takes part, so the work gets done even if no other can start.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, take_turns).ok();
        let others = Vec::from_iter((1..threads.min(items.len())).map_while(spawn));
        let mut done = take_turns();
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}
