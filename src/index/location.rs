//! Where an index is.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::storage::Storage;
use crate::table::{Properties, TableMetadata};

/// The folder of an index. It may be empty, or not exist yet.
///
/// There is an example in the [module](super).
#[derive(Clone, Debug)]
pub struct Index {
    folder: String,
    storage: Option<Arc<dyn Storage>>,
    /// Whether the caller named the folder, and so should hear if no index can be read there.
    pub(crate) is_expected: bool,
}

// Scans and transactions hold an index, and must stay usable in `catch_unwind`. A panic in the
// storage leaves nothing half changed here.
impl UnwindSafe for Index {}
impl RefUnwindSafe for Index {}

impl Index {
    /// A table's own index, in `_index` under its metadata folder. If there is none, scans read the
    /// manifests without a warning. Java's clean-up of orphan files skips names that start with `_`.
    pub fn of(metadata: &TableMetadata) -> Self {
        let folder = format!("{}/_index", Properties::of(metadata).metadata_folder());
        Self { folder, storage: None, is_expected: false }
    }

    /// An index in another folder, as for a table that you may not write to. Each table needs a
    /// folder of its own. If there is no index there, scans warn.
    pub fn at(folder: impl AsRef<str>) -> Self {
        let folder = folder.as_ref().trim_end_matches('/').into();
        Self { folder, storage: None, is_expected: true }
    }

    /// Reaches the index through this storage instead of the table's.
    #[must_use]
    pub fn with_storage(self, storage: Arc<dyn Storage>) -> Self {
        Self { storage: Some(storage), ..self }
    }

    /// The location of the folder.
    pub fn folder(&self) -> &str {
        &self.folder
    }

    pub(crate) fn storage<'a>(&'a self, table_storage: &'a dyn Storage) -> &'a dyn Storage {
        self.storage.as_deref().unwrap_or(table_storage)
    }

    pub(super) fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }
}
