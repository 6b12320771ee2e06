//! Running work without the GIL, such that Ctrl-C is answered.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use iceberg_manifest::{Error, ErrorKind, Result, Storage, StoredFile};
use pyo3::prelude::*;

use crate::error::OrRaise;

/// Runs `work` on another thread, and calls `check` while it waits. If that fails, the work goes on.
pub(crate) fn wait_for<T: Send + 'static, E>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
    mut check: impl FnMut() -> Result<(), E>,
) -> Result<Result<T>, E> {
    let (sender, outcome) = mpsc::channel();
    if let Err(error) = std::thread::Builder::new().spawn(move || _ = sender.send(work())) {
        return Ok(Err(error.into()));
    }
    loop {
        match outcome.recv_timeout(Duration::from_millis(50)) {
            Ok(outcome) => return Ok(outcome),
            Err(mpsc::RecvTimeoutError::Timeout) => check()?,
            Err(_) => return Ok(Err(Error::new(ErrorKind::Io, "the work ended in a panic"))),
        }
    }
}

pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    py.detach(|| wait_for(work, || Python::attach(|py| py.check_signals())))?.or_raise(py)
}

/// Dropping this makes the reads of its storage fail, which ends the work that nobody waits for.
pub(crate) struct Interest(Arc<AtomicBool>);

impl Interest {
    pub(crate) fn in_storage(storage: Arc<dyn Storage>) -> (Self, Arc<dyn Storage>) {
        let is_abandoned = Arc::new(AtomicBool::new(false));
        (Self(Arc::clone(&is_abandoned)), Arc::new(Abandonable { storage, is_abandoned }))
    }
}

impl Drop for Interest {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[derive(Debug)]
struct Abandonable {
    storage: Arc<dyn Storage>,
    is_abandoned: Arc<AtomicBool>,
}

impl Abandonable {
    fn to_read(&self) -> io::Result<&dyn Storage> {
        if self.is_abandoned.load(Relaxed) {
            Err(io::Error::other("interrupted"))
        } else {
            Ok(&*self.storage)
        }
    }
}

impl Storage for Abandonable {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.to_read()?.read(location)
    }

    fn read_range(&self, location: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.to_read()?.read_range(location, offset, length)
    }

    fn size(&self, location: &str) -> io::Result<u64> {
        self.to_read()?.size(location)
    }

    fn canonical_location(&self, location: &str) -> Option<String> {
        self.storage.canonical_location(location)
    }

    fn concurrency(&self) -> usize {
        self.storage.concurrency()
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.storage.list(folder)
    }

    fn list_all(&self, folder: &str) -> io::Result<Vec<StoredFile>> {
        self.storage.list_all(folder)
    }

    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        self.storage.create(location, bytes)
    }

    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        self.storage.overwrite(location, bytes)
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        self.storage.delete(location)
    }
}
