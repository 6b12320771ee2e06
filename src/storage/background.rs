//! Threads on which async clients run, for callers that block.

use std::io;
use std::sync::mpsc;

use tokio::runtime::{Builder, Runtime};

/// Unlike a bare runtime, it may be used and dropped on a thread of another runtime.
pub(crate) struct Background(Option<Runtime>);

impl Background {
    pub(crate) fn new(threads: usize) -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("iceberg-io")
            .enable_all()
            .build()?;
        Ok(Self(Some(runtime)))
    }

    /// Runs a request, and waits for its answer.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        request: impl Future<Output = T> + Send + 'static,
    ) -> io::Result<T> {
        let (sender, answer) = mpsc::channel();
        if let Some(runtime) = &self.0 {
            runtime.spawn(async move { _ = sender.send(request.await) });
        }
        answer.recv().map_err(|_| io::Error::other("the request was dropped"))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
