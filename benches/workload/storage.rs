//! The local disk as other libraries use it, and as if it were far away.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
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

/// Waits before each read, as an object store makes one do.
#[derive(Debug)]
pub(crate) struct Distant {
    pub(crate) latency: Duration,
    pub(crate) concurrency: usize,
}

impl Storage for Distant {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        std::thread::sleep(self.latency);
        fs::read(location)
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }
}
