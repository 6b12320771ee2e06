//! Running work on several threads, with results in the order that the work was submitted.
//!
//! This is written by hand because the work blocks on I/O and must be abandoned without a wait,
//! which thread pools for computation such as rayon do not offer.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

pub(crate) type Work<'a, T> = Box<dyn FnOnce() -> Step<'a, T> + Send + 'a>;

/// What a piece of work comes to.
pub(crate) enum Step<'a, T> {
    Done(T),
    /// Parts that take its position in the order. They must not split again.
    Split(Vec<Work<'a, T>>),
}

/// The number of a submitted piece of work, and of a part of it.
type Position = (u64, usize);

type Spawn<'a> = Box<dyn Fn(Box<dyn FnOnce() + Send + 'a>) -> io::Result<()> + Send + 'a>;

/// Starts threads as they are needed. With a limit of one thread, or if none can be started, work
/// runs on the thread that asks for its result.
///
/// Dropping it cancels the work that has not started, and does not wait for the rest.
pub(crate) struct Executor<'a, T> {
    shared: Arc<Shared<'a, T>>,
    spawn: Spawn<'a>,
    threads: usize,
    max_threads: usize,
    submitted: u64,
}

struct Shared<'a, T> {
    queue: Mutex<Queue<'a, T>>,
    has_work: Condvar,
    has_result: Condvar,
}

struct Queue<'a, T> {
    waiting: BTreeMap<Position, Work<'a, T>>,
    running: BTreeSet<Position>,
    done: BTreeMap<Position, thread::Result<T>>,
    /// Work starts only if fewer than this many earlier results are still to be taken.
    window: usize,
    is_cancelled: bool,
}

impl<T: Send + 'static> Executor<'static, T> {
    /// An executor whose threads may outlive it, for as long as their last piece of work takes.
    pub(crate) fn detached(max_threads: usize, window: usize) -> Self {
        Self::new(Box::new(|run| builder().spawn(run).map(drop)), max_threads, window)
    }
}

impl<'a, T: Send + 'a> Executor<'a, T> {
    /// An executor for work that borrows. The end of `scope` waits for the work that has started.
    pub(crate) fn scoped(scope: &'a thread::Scope<'a, '_>, max_threads: usize) -> Self {
        let spawn = |run| builder().spawn_scoped(scope, run).map(drop);
        Self::new(Box::new(spawn), max_threads, usize::MAX)
    }

    fn new(spawn: Spawn<'a>, max_threads: usize, window: usize) -> Self {
        let (waiting, running, done, has_work, has_result) = Default::default();
        let queue = Mutex::new(Queue { waiting, running, done, window, is_cancelled: false });
        let shared = Arc::new(Shared { queue, has_work, has_result });
        // A single thread would only take turns with the caller.
        let max_threads = if max_threads > 1 { max_threads } else { 0 };
        Self { shared, spawn, threads: 0, max_threads, submitted: 0 }
    }

    /// How many pieces of work have a result that is still to be taken.
    pub(crate) fn len(&self) -> usize {
        let queue = self.shared.lock();
        queue.unfinished() + queue.done.len()
    }

    pub(crate) fn submit(&mut self, work: impl FnOnce() -> Step<'a, T> + Send + 'a) {
        let mut queue = self.shared.lock();
        queue.waiting.insert((self.submitted, 0), Box::new(work));
        let unfinished = queue.unfinished();
        drop(queue);
        self.submitted += 1;
        self.shared.has_work.notify_one();
        self.start_threads(unfinished);
    }

    /// Adds a result that needed no work, in its turn.
    pub(crate) fn submit_result(&mut self, result: T) {
        self.shared.lock().done.insert((self.submitted, 0), Ok(result));
        self.submitted += 1;
    }

    /// The next result, if it is ready. If its work panicked, the panic goes on in the caller.
    pub(crate) fn try_next(&mut self) -> Option<T> {
        let mut queue = self.shared.lock();
        let result = queue.take_result()?;
        let makes_room = !queue.waiting.is_empty();
        drop(queue);
        if makes_room {
            self.shared.has_work.notify_one();
        }
        Some(result.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }

    /// Waits for the next result. `None` means that all have been taken.
    pub(crate) fn next(&mut self) -> Option<T> {
        let shared = Arc::clone(&self.shared);
        loop {
            if let Some(result) = self.try_next() {
                return Some(result);
            }
            let mut queue = shared.lock();
            let unfinished = queue.unfinished();
            if queue.has_result() {
                continue;
            } else if unfinished == 0 {
                return None;
            } else if self.threads < unfinished.min(self.max_threads) {
                drop(queue);
                self.start_threads(unfinished);
            } else if self.threads > 0 {
                drop(shared.has_result.wait(queue));
            } else if let Some((position, work)) = queue.start_work() {
                drop(queue);
                shared.run(position, work);
            }
        }
    }

    fn start_threads(&mut self, unfinished: usize) {
        while self.threads < unfinished.min(self.max_threads) {
            let shared = Arc::clone(&self.shared);
            match (self.spawn)(Box::new(move || shared.serve())) {
                Ok(()) => self.threads += 1,
                Err(_) => self.max_threads = self.threads,
            }
        }
    }
}

fn builder() -> thread::Builder {
    thread::Builder::new().name("iceberg-worker".into())
}

impl<T> Drop for Executor<'_, T> {
    fn drop(&mut self) {
        let mut queue = self.shared.lock();
        queue.is_cancelled = true;
        // Free these now, since a stalled thread may keep the queue alive for long.
        let abandoned = (std::mem::take(&mut queue.waiting), std::mem::take(&mut queue.done));
        drop((queue, abandoned));
        self.shared.has_work.notify_all();
    }
}

impl<'a, T> Shared<'a, T> {
    fn lock(&self) -> MutexGuard<'_, Queue<'a, T>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The loop of a worker thread.
    fn serve(&self) {
        let mut queue = self.lock();
        while !queue.is_cancelled {
            queue = match queue.start_work() {
                Some((position, work)) => {
                    drop(queue);
                    self.run(position, work);
                    self.lock()
                }
                None => self.has_work.wait(queue).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }

    fn run(&self, position: Position, work: Work<'a, T>) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        let mut queue = self.lock();
        queue.running.remove(&position);
        match outcome {
            Ok(Step::Done(result)) => _ = queue.done.insert(position, Ok(result)),
            Err(panic) => _ = queue.done.insert(position, Err(panic)),
            Ok(Step::Split(parts)) => {
                queue.waiting.extend((0..).map(|part| (position.0, part)).zip(parts));
                self.has_work.notify_all();
            }
        }
        drop(queue);
        self.has_result.notify_one();
    }
}

impl<'a, T> Queue<'a, T> {
    fn unfinished(&self) -> usize {
        self.waiting.len() + self.running.len()
    }

    /// Whether the earliest piece of work is done.
    fn has_result(&self) -> bool {
        let mut unfinished = self.waiting.keys().take(1).chain(self.running.first());
        self.done.keys().next().is_some_and(|done| unfinished.all(|other| done < other))
    }

    fn take_result(&mut self) -> Option<thread::Result<T>> {
        self.has_result().then(|| self.done.pop_first())?.map(|(_, result)| result)
    }

    fn start_work(&mut self) -> Option<(Position, Work<'a, T>)> {
        let position = *self.waiting.keys().next()?;
        // Only earlier work counts. Later results cannot be taken before this one, so waiting for
        // them to make room would never end.
        let earlier =
            || self.running.range(..position).count() + self.done.range(..position).count();
        if self.running.len() + self.done.len() >= self.window && earlier() >= self.window {
            return None;
        }
        self.running.insert(position);
        self.waiting.pop_first()
    }
}
