//! Creating a commit's files, and deleting those that it turns out not to need.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Result;
use crate::storage::{Storage, in_file};
use crate::table::Table;

type Locations = Vec<(Arc<dyn Storage>, String)>;

#[derive(Debug)]
pub(in crate::commit) struct WrittenFiles {
    commit_id: uuid::Uuid,
    next_number: AtomicUsize,
    written: Mutex<Locations>,
}

impl WrittenFiles {
    pub(in crate::commit) fn new() -> Self {
        let (next_number, written) = Default::default();
        Self { commit_id: uuid::Uuid::new_v4(), next_number, written }
    }

    /// Stores a file under the location that `locate` makes of the commit's id and a new number.
    /// Some stores take only names in Java's patterns, so keep to those.
    pub(super) fn create(
        &self,
        table: &Table,
        bytes: &[u8],
        locate: impl FnOnce(uuid::Uuid, usize) -> String,
    ) -> Result<String> {
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        let location = locate(self.commit_id, number);
        // Record it first, because a write that reports an error may have succeeded.
        self.written().push((table.shared_storage(), location.clone()));
        table.storage().create(&location, bytes).map_err(in_file(&location))?;
        Ok(location)
    }

    pub(in crate::commit) fn count(&self) -> usize {
        self.written().len()
    }

    /// Deletes all but the first `count` files.
    pub(in crate::commit) fn delete_after(&self, count: usize) {
        delete(self.written().drain(count..));
    }

    pub(in crate::commit) fn delete_except(&self, kept: &HashSet<String>) {
        delete(self.written().extract_if(.., |(_, location)| !kept.contains(location)));
    }

    fn written(&self) -> MutexGuard<'_, Locations> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Errors are ignored: a file that stays is only an orphan, and must not hide the commit's outcome.
fn delete(files: impl Iterator<Item = (Arc<dyn Storage>, String)>) {
    files.for_each(|(storage, location)| _ = storage.delete(&location));
}
