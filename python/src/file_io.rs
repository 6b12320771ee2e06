//! Storage that reads through a Python function, and so with the credentials of a PyIceberg `FileIO`.

use std::io;
use std::sync::{PoisonError, RwLock};

use iceberg_manifest::Storage;
use pyo3::exceptions::PyFileNotFoundError;
use pyo3::prelude::*;

/// Each read holds this shared. Python aborts if it ends while a thread of ours is inside it.
static IS_RUNNING: RwLock<bool> = RwLock::new(true);

/// Waits for the reads of plans that were abandoned, and refuses further ones.
#[pyfunction]
pub(crate) fn finish_reads(py: Python<'_>) {
    py.detach(|| *IS_RUNNING.write().unwrap_or_else(PoisonError::into_inner) = false);
}

/// The function takes a location, and an offset and length or `None` for the whole file.
#[derive(Debug)]
pub(crate) struct FileIo(pub(crate) Py<PyAny>);

impl FileIo {
    fn call(&self, location: &str, range: Option<(u64, u64)>) -> io::Result<Vec<u8>> {
        let read = |py: Python<'_>| {
            let bytes = self
                .0
                .call1(py, (location, range))
                .and_then(|it| Ok(it.extract::<&[u8]>(py)?.to_vec()));
            bytes.map_err(|error| match error.is_instance_of::<PyFileNotFoundError>(py) {
                true => io::ErrorKind::NotFound.into(),
                false => io::Error::other(error.to_string()),
            })
        };
        let is_running = IS_RUNNING.read().unwrap_or_else(PoisonError::into_inner);
        is_running
            .then(|| Python::attach(read))
            .unwrap_or_else(|| Err(io::Error::other("Python is shutting down")))
    }
}

impl Storage for FileIo {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.call(location, None)
    }

    fn read_range(&self, location: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.call(location, Some((offset, length)))
    }

    fn concurrency(&self) -> usize {
        16
    }
}
