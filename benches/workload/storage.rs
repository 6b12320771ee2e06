//! The local disk as other libraries use it, and as if it were far away.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use iceberg_manifest::{LocalStorage, Storage};

/// Writes files in place, and flushes none.
#[derive(Debug, Default)]
pub(crate) struct Unflushed(LocalStorage);

impl Storage for Unflushed {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.0.read(location)
    }

    fn read_range(&self, location: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.0.read_range(location, offset, length)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.0.list(folder)
    }

    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = File::create_new(location).or_else(|_| {
            Path::new(location).parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create_new(location)
        })?;
        file.write_all(bytes)
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        self.0.delete(location)
    }
}

/// Waits 20 ms before each read, as an object store makes one do.
#[derive(Debug, Default)]
pub(crate) struct Distant {
    concurrency: usize,
    /// The length of the longest chain of reads in which each began after the last had ended.
    pub(crate) sequential_reads: AtomicU64,
    pub(crate) bytes_read: AtomicU64,
}

impl Distant {
    pub(crate) fn new(concurrency: usize) -> Self {
        Self { concurrency, ..Self::default() }
    }

    fn after_waiting(&self, read: impl FnOnce() -> io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
        let before = self.sequential_reads.load(Relaxed);
        std::thread::sleep(Duration::from_millis(20));
        self.sequential_reads.fetch_max(before + 1, Relaxed);
        read().inspect(|bytes| _ = self.bytes_read.fetch_add(bytes.len() as u64, Relaxed))
    }
}

impl Storage for Distant {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.after_waiting(|| fs::read(location))
    }

    fn read_range(&self, location: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.after_waiting(|| LocalStorage::new().read_range(location, offset, length))
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }
}
