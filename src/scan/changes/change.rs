//! What one snapshot did to one data file.

use std::fmt;

use crate::error::{Result, ensure, quoted};
use crate::manifest::{DataFile, ManifestEntry};
use crate::puffin::DeletionVector;
use crate::scan::task::{FileScanTask, LiveRows};
use crate::storage::{Storage, load_vector};
use crate::walk::{DeleteRun, DeleteRuns, deletion_vector};

/// What happened to a data file. Within a snapshot, changes come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// The file left the table. The rows that its task reads are gone.
    Removed,
    /// The file stays, with more deletes. Gone are the rows that its
    /// [old deletes](Change::old_deletes) leave and its task does not read.
    RowsDeleted,
    /// The file joined the table. The rows that its task reads are new.
    Added,
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Removed => "removed",
            Self::RowsDeleted => "rows_deleted",
            Self::Added => "added",
        })
    }
}

/// What one snapshot did to one data file.
///
/// If a snapshot drops deletes from a file that stays, which brings rows back, the file is removed
/// and added again. There is an example in the [module](super).
#[derive(Clone)]
pub struct Change {
    pub(super) kind: ChangeKind,
    pub(super) snapshot_id: i64,
    pub(super) ordinal: usize,
    pub(super) task: FileScanTask,
    pub(super) old_deletes: DeleteRuns,
    pub(super) new_deletes: DeleteRuns,
}

impl Change {
    /// What happened.
    pub fn kind(&self) -> ChangeKind {
        self.kind
    }

    /// The snapshot that did it.
    pub fn snapshot_id(&self) -> i64 {
        self.snapshot_id
    }

    /// That snapshot's position in the range, from 0. As in Java, a `replace` is not counted.
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// The file with all its deletes: as it was before a removal, and otherwise as it is afterwards.
    pub fn task(&self) -> &FileScanTask {
        &self.task
    }

    /// If rows were deleted, all the deletes that the file had before.
    pub fn old_deletes(&self) -> impl Iterator<Item = &ManifestEntry<'static>> + Clone {
        self.old_deletes.iter().flat_map(DeleteRun::entries)
    }

    /// If rows were deleted, the vector or the delete files that did it. A vector, and a position
    /// delete file that replaces another, also repeat the earlier positions.
    pub fn new_deletes(&self) -> impl Iterator<Item = &ManifestEntry<'static>> + Clone {
        self.new_deletes.iter().flat_map(DeleteRun::entries)
    }

    /// The vector among the old deletes. The task has the [new one](FileScanTask::deletion_vector_file).
    pub fn old_deletion_vector_file(&self) -> Option<&DataFile<'static>> {
        deletion_vector(&self.old_deletes)
    }

    /// If rows were deleted, how many. `None` also if position or equality delete files hide that,
    /// since only their contents tell which rows they hit.
    pub fn deleted_rows(&self) -> Option<u64> {
        let before = LiveRows::of(self.task.data_file(), &self.old_deletes);
        match (self.kind, before, self.task.live_rows()) {
            (ChangeKind::RowsDeleted, LiveRows::Exactly(before), LiveRows::Exactly(after)) => {
                before.checked_sub(after)
            }
            _ => None,
        }
    }

    /// Loads the positions of the [deleted rows](Self::deleted_rows), whenever their number is known.
    /// To do the I/O yourself, take the [difference](DeletionVector::difference) of the two vectors.
    ///
    /// # Errors
    /// If a vector cannot be read or is damaged, or the new one lacks a position of the old.
    pub fn load_deleted_positions(&self, storage: &dyn Storage) -> Result<Option<DeletionVector>> {
        let Some(rows) = self.deleted_rows() else { return Ok(None) };
        let old =
            self.old_deletion_vector_file().map(|old| load_vector(storage, old)).transpose()?;
        let new = self.task.load_deletion_vector(storage)?.unwrap_or_default();
        let positions = new.difference(&old.unwrap_or_default());
        ensure!(
            positions.cardinality() == rows,
            Corrupt,
            "the deletion vector of {} in snapshot {} lacks positions of the one before",
            quoted(self.task.data_file().file_path()),
            self.snapshot_id
        );
        Ok(Some(positions))
    }
}

impl fmt::Debug for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Change")
            .field("kind", &self.kind)
            .field("snapshot_id", &self.snapshot_id)
            .field("ordinal", &self.ordinal)
            .field("task", &self.task)
            .field("old_deletes", &Vec::from_iter(self.old_deletes()))
            .field("new_deletes", &Vec::from_iter(self.new_deletes()))
            .finish()
    }
}
