//! The files that a commit has written.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Result;
use crate::storage::{Storage, in_file};
use crate::table::Table;

type Written = Vec<(Arc<dyn Storage>, String)>;

#[derive(Debug)]
pub(super) struct Files {
    commit_id: uuid::Uuid,
    named: AtomicUsize,
    written: Mutex<Written>,
}

impl Files {
    pub(super) fn new() -> Self {
        let (named, written) = Default::default();
        Self { commit_id: uuid::Uuid::new_v4(), named, written }
    }

    /// Stores a file under the location that `locate` makes of a unique name.
    pub(super) fn create(
        &self,
        table: &Table,
        bytes: &[u8],
        locate: impl FnOnce(&str) -> String,
    ) -> Result<String> {
        let number = self.named.fetch_add(1, Ordering::Relaxed);
        let location = locate(&format!("{}-{number}", self.commit_id));
        // Noted first, because a write that fails may have happened all the same.
        self.written().push((table.shared_storage(), location.clone()));
        table.storage().create(&location, bytes).map_err(in_file(&location))?;
        Ok(location)
    }

    pub(super) fn count(&self) -> usize {
        self.written().len()
    }

    /// Deletes all but the first `count` files.
    pub(super) fn delete_after(&self, count: usize) {
        delete(self.written().drain(count..));
    }

    pub(super) fn delete_except(&self, kept: &HashSet<String>) {
        delete(self.written().extract_if(.., |(_, location)| !kept.contains(location)));
    }

    fn written(&self) -> MutexGuard<'_, Written> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A file that stays is only an orphan, and the commit's own outcome is what the caller needs.
fn delete(files: impl Iterator<Item = (Arc<dyn Storage>, String)>) {
    files.for_each(|(storage, location)| _ = storage.delete(&location));
}
