//! A task's deletion vector.

use super::FileScanTask;
use crate::error::Result;
use crate::manifest::{DataFile, ManifestEntry};
use crate::puffin::DeletionVector;
use crate::table::{Storage, load_vector};

impl FileScanTask {
    /// The one among the [deletes](Self::deletes) that is a deletion vector.
    pub fn deletion_vector_file(&self) -> Option<&DataFile<'static>> {
        self.deletes().map(ManifestEntry::data_file).find(|file| file.is_deletion_vector())
    }

    /// Loads the file's deletion vector, if it has one, with one ranged read. To do the I/O
    /// yourself, see [`DeletionVector::from_entry`].
    ///
    /// # Errors
    /// If the vector cannot be read, is damaged, or has another cardinality than its entry says.
    pub fn load_deletion_vector(&self, storage: &dyn Storage) -> Result<Option<DeletionVector>> {
        self.deletion_vector_file().map(|vector| load_vector(storage, vector)).transpose()
    }
}
