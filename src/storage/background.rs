//! Threads on which async clients run, for callers that block.

use std::io;
use std::sync::mpsc;

use tokio::runtime::{Builder, Runtime};

/// Unlike a bare runtime, it may be used and dropped on a thread of another runtime.
pub(crate) struct Background {
    /// It is `None` only while it is dropped.
    runtime: Option<Runtime>,
    /// A process that is forked from this one has none of the threads.
    process_id: u32,
}

impl Background {
    pub(crate) fn new(threads: usize) -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("iceberg-io")
            .enable_all()
            .build()?;
        Ok(Self { runtime: Some(runtime), process_id: std::process::id() })
    }

    /// Runs a request, and waits for its answer.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        request: impl Future<Output = T> + Send + 'static,
    ) -> io::Result<T> {
        if self.process_id != std::process::id() {
            return Err(io::Error::other(
                "its connections are those of the parent process: open it again after a fork",
            ));
        }
        let (sender, answer) = mpsc::channel();
        if let Some(runtime) = &self.runtime {
            runtime.spawn(async move { _ = sender.send(request.await) });
        }
        answer.recv().map_err(|_| io::Error::other("the request was dropped"))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        match self.runtime.take() {
            Some(runtime) if self.process_id == std::process::id() => runtime.shutdown_background(),
            inherited => std::mem::forget(inherited),
        }
    }
}
