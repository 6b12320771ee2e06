//! A few threads that run closures for one owner.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

type Work<T> = Box<dyn FnOnce() -> T + Send>;

/// Threads start as they are needed, and have all ended when the pool is dropped.
pub(super) struct Pool<T> {
    max_threads: usize,
    threads: Vec<JoinHandle<()>>,
    /// Dropped to let the threads end.
    work: Option<Sender<Work<T>>>,
    shared: Arc<Shared<T>>,
    results: Receiver<thread::Result<T>>,
    running: usize,
}

struct Shared<T> {
    work: Mutex<Receiver<Work<T>>>,
    results: Sender<thread::Result<T>>,
    cancelled: AtomicBool,
}

impl<T: Send + 'static> Pool<T> {
    pub(super) fn new(max_threads: usize) -> Self {
        let ((work, queue), (sender, results)) = (mpsc::channel(), mpsc::channel());
        let shared = Arc::new(Shared {
            work: Mutex::new(queue),
            results: sender,
            cancelled: AtomicBool::new(false),
        });
        Self { max_threads, threads: Vec::new(), work: Some(work), shared, results, running: 0 }
    }

    pub(super) fn submit(&mut self, work: impl FnOnce() -> T + Send + 'static) {
        self.running += 1;
        if self.threads.len() < self.running.min(self.max_threads) {
            let shared = Arc::clone(&self.shared);
            match thread::Builder::new().name("iceberg-scan".into()).spawn(move || shared.serve()) {
                Ok(thread) => self.threads.push(thread),
                Err(_) => self.max_threads = self.threads.len(),
            }
        }
        // Neither send can fail: the pool holds both receivers.
        match &self.work {
            Some(queue) if !self.threads.is_empty() => _ = queue.send(Box::new(work)),
            _ => _ = self.shared.results.send(Ok(work())),
        }
    }

    /// Some result, unless nothing is running, or none is ready and there is to be no `wait`. A
    /// panic goes on in the caller.
    pub(super) fn next_result(&mut self, wait: bool) -> Option<T> {
        let others = self.running.checked_sub(1)?;
        let result = if wait { self.results.recv().ok() } else { self.results.try_recv().ok() }?;
        self.running = others;
        Some(result.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }
}

impl<T> Shared<T> {
    fn serve(&self) {
        let next = || self.work.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
        while let Some(work) = next().filter(|_| !self.cancelled.load(Ordering::Relaxed)) {
            _ = self.results.send(panic::catch_unwind(AssertUnwindSafe(work)));
        }
    }
}

impl<T> Drop for Pool<T> {
    fn drop(&mut self) {
        self.shared.cancelled.store(true, Ordering::Relaxed);
        self.work = None;
        for thread in self.threads.drain(..) {
            _ = thread.join();
        }
    }
}
