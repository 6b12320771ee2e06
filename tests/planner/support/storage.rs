//! Storage in memory, which remembers what was read.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use iceberg_manifest::Storage;

#[derive(Debug, Default)]
pub struct MemoryStorage {
    files: Mutex<BTreeMap<String, Vec<u8>>>,
    reads: Mutex<Vec<String>>,
}

impl MemoryStorage {
    pub fn put(&self, location: &str, bytes: impl Into<Vec<u8>>) {
        self.files.lock().unwrap().insert(location.into(), bytes.into());
    }

    /// A file's bytes, without counting as a read.
    pub fn get(&self, location: &str) -> Vec<u8> {
        self.files.lock().unwrap()[location].clone()
    }

    pub fn remove(&self, location: &str) {
        self.files.lock().unwrap().remove(location).unwrap();
    }

    pub fn locations(&self) -> Vec<String> {
        self.files.lock().unwrap().keys().cloned().collect()
    }

    /// The locations read since the last call.
    pub fn take_reads(&self) -> Vec<String> {
        std::mem::take(&mut self.reads.lock().unwrap())
    }
}

impl Storage for MemoryStorage {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.reads.lock().unwrap().push(location.into());
        self.files.lock().unwrap().get(location).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let name = |location: &String| {
            let name = location.strip_prefix(folder)?.strip_prefix('/')?;
            (!name.contains('/')).then(|| name.to_owned())
        };
        Ok(self.locations().iter().filter_map(name).collect())
    }

    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        let old = self.files.lock().unwrap().insert(location.into(), bytes.into());
        assert!(old.is_none(), "{location} was created twice");
        Ok(())
    }

    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        self.put(location, bytes);
        Ok(())
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        let old = self.files.lock().unwrap().remove(location);
        old.map(drop).ok_or(io::ErrorKind::NotFound.into())
    }
}
