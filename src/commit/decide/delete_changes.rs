//! How a data file's deletes have changed since the snapshot that a transaction read.

use super::found::{FoundFiles, has_position_files};
use crate::error::Result;
use crate::manifest::{FileContent, ManifestEntry};
use crate::puffin::DeletionVector;
use crate::storage::{Storage, load_vector};
use crate::table::TableMetadata;
use crate::walk::{DeleteIndex, DeleteRuns, deletion_vector, oldest_of_each_run};

/// The snapshot that the transaction read.
pub(super) enum ReadSnapshot {
    /// Nothing has been committed since.
    Parent,
    Other(Box<OtherSnapshot>),
    /// It has expired, so any delete may be new.
    Expired,
}

/// A snapshot that is not the parent, and the delete files that were added and removed since.
/// Indexing those separately means that a data file costs nothing for the deletes it has in both.
pub(super) struct OtherSnapshot {
    files: FoundFiles,
    added_since: DeleteIndex,
    removed_since: DeleteIndex,
}

/// What has happened to the deletes of one data file.
pub(super) struct DeleteChanges {
    /// The rows that its vector has gained.
    pub(super) new_positions: DeletionVector,
    pub(super) has_new_position_files: bool,
    /// The least data sequence number of its new equality delete files, if it has any.
    pub(super) oldest_new_equality_file: Option<i64>,
    /// Whether some delete no longer applies, as after a rollback.
    pub(super) has_lost_deletes: bool,
}

impl ReadSnapshot {
    pub(super) fn other(
        files: FoundFiles,
        now: &FoundFiles,
        table: &TableMetadata,
    ) -> Result<Self> {
        let added_since = now.deletes_not_in(&files, table)?;
        let removed_since = files.deletes_not_in(now, table)?;
        Ok(Self::Other(Box::new(OtherSnapshot { files, added_since, removed_since })))
    }

    /// The files found in the snapshot, unless it is the parent or has expired.
    pub(super) fn files(&self) -> Option<&FoundFiles> {
        if let Self::Other(other) = self { Some(&other.files) } else { None }
    }

    /// Compares the deletes of the data file at `path` in this snapshot and in the parent.
    pub(super) fn delete_changes(
        &self,
        now: &FoundFiles,
        path: &str,
        storage: &dyn Storage,
    ) -> Result<DeleteChanges> {
        let new = now.deletes(path)?;
        let (old, added, removed) = if let Self::Other(other) = self
            && let Some(data) = other.files.data_entry(path)
        {
            let among = |index: &DeleteIndex| index.deletes_for(data, &mut Vec::new());
            (other.files.deletes(path)?, among(&other.added_since)?, among(&other.removed_since)?)
        } else {
            (DeleteRuns::new(), new.clone(), DeleteRuns::new())
        };
        // A vector hides position delete files, so they also start and stop applying with it.
        let (had_files, has_files) = (has_position_files(&old), has_position_files(&new));
        let lost_files = had_files && (!has_files || has_position_files(&removed));

        // If the vector is the same in both snapshots, neither copy needs to be read.
        let has_changed = deletion_vector(&old) != deletion_vector(&new);
        let load = |runs| match deletion_vector(runs).filter(|_| has_changed) {
            Some(vector) => load_vector(storage, vector),
            None => Ok(DeletionVector::new()),
        };
        let (old_rows, new_rows) = (load(&old)?, load(&new)?);
        Ok(DeleteChanges {
            new_positions: new_rows.difference(&old_rows),
            has_new_position_files: has_files && (!had_files || has_position_files(&added)),
            oldest_new_equality_file: oldest_equality_file(&added),
            has_lost_deletes: lost_files
                || oldest_equality_file(&removed).is_some()
                || !old_rows.difference(&new_rows).is_empty(),
        })
    }
}

/// The least data sequence number of the equality delete files among `deletes`.
fn oldest_equality_file(deletes: &DeleteRuns) -> Option<i64> {
    let files = oldest_of_each_run(deletes)
        .filter(|it| it.data_file().content() == FileContent::EqualityDeletes);
    files.filter_map(ManifestEntry::sequence_number).min()
}
