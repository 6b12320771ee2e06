//! How a data file's deletes have changed since the snapshot that a transaction read.

use super::survey::{Survey, has_position_files};
use crate::error::Result;
use crate::manifest::{FileContent, ManifestEntry};
use crate::puffin::DeletionVector;
use crate::storage::{Storage, load_vector};
use crate::table::TableMetadata;
use crate::walk::{DeleteIndex, DeleteRuns, deletion_vector, oldest_of_each_run};

/// The snapshot that the transaction read.
pub(super) enum Before {
    /// It is still the parent.
    Same,
    Other(Box<Earlier>),
    /// It has expired, so any delete may be new.
    Unknown,
}

/// An earlier snapshot, and the delete files that have come and gone since. With these apart, a
/// data file costs no more for the many deletes that it has in both.
pub(super) struct Earlier {
    pub(super) survey: Survey,
    gained: DeleteIndex,
    lost: DeleteIndex,
}

pub(super) struct News {
    /// The rows that its vector has gained.
    pub(super) marked: DeletionVector,
    /// Whether position delete files have come to apply.
    pub(super) position_files: bool,
    /// The least data sequence number of its new equality delete files.
    pub(super) oldest_equality: Option<i64>,
    /// Whether some delete no longer applies.
    pub(super) undone: bool,
}

impl Before {
    pub(super) fn other(survey: Survey, now: &Survey, table: &TableMetadata) -> Result<Self> {
        let (gained, lost) =
            (now.deletes_not_in(&survey, table)?, survey.deletes_not_in(now, table)?);
        Ok(Self::Other(Box::new(Earlier { survey, gained, lost })))
    }

    pub(super) fn news(&self, now: &Survey, path: &str, storage: &dyn Storage) -> Result<News> {
        let new = now.deletes(path)?;
        let (old, gained, lost) = if let Self::Other(earlier) = self
            && let Some(data) = earlier.survey.data(path)
        {
            let among = |index: &DeleteIndex| index.deletes_for(data, &mut Vec::new());
            (earlier.survey.deletes(path)?, among(&earlier.gained)?, among(&earlier.lost)?)
        } else {
            (DeleteRuns::new(), new.clone(), DeleteRuns::new())
        };
        // A vector hides position delete files, so they also come and go with it.
        let (had_files, has_files) = (has_position_files(&old), has_position_files(&new));
        let position_files = has_files && (!had_files || has_position_files(&gained));
        let lost_files = had_files && (!has_files || has_position_files(&lost));

        let load = |runs| match deletion_vector(runs)
            .filter(|_| deletion_vector(&old) != deletion_vector(&new))
        {
            Some(changed) => load_vector(storage, changed),
            None => Ok(DeletionVector::new()),
        };
        let (old_rows, new_rows) = (load(&old)?, load(&new)?);
        Ok(News {
            marked: new_rows.difference(&old_rows),
            position_files,
            oldest_equality: oldest_equality(&gained),
            undone: lost_files
                || oldest_equality(&lost).is_some()
                || !old_rows.difference(&new_rows).is_empty(),
        })
    }
}

fn oldest_equality(deletes: &DeleteRuns) -> Option<i64> {
    let files = oldest_of_each_run(deletes)
        .filter(|it| it.data_file().content() == FileContent::EqualityDeletes);
    files.filter_map(ManifestEntry::sequence_number).min()
}
