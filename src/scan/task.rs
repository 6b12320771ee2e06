//! A data file to read, and the deletes that apply to it.

use std::fmt;
use std::sync::Arc;

use crate::error::{Result, err, quoted};
use crate::expr::Expr;
use crate::manifest::{DataFile, ManifestEntry};
use crate::puffin::DeletionVector;
use crate::storage::{Storage, load_vector};
use crate::table::TableMetadata;
use crate::types::{PartitionSpec, Schema, Value};
use crate::walk::{DeleteRun, DeleteRuns, deletion_vector};

/// A data file that may hold matching rows, and the delete files to apply to it.
///
/// Its files have only the [statistics](super::Scan::keep_statistics) that the scan asked for, so
/// a writer refuses them.
///
/// There is an example at [`Scan`](crate::Scan). To serialize many tasks, put them in a
/// [`TaskBatch`](crate::shards::TaskBatch), which writes each delete file once.
///
/// # Which deletes apply
/// | Deletes | Apply to a data file | Whose data sequence number is |
/// | --- | --- | --- |
/// | A deletion vector | That it names | The same or lower |
/// | A position delete file | That has no vector, and that it names or, naming none, shares its spec and partition with | The same or lower |
/// | An equality delete file | Of its spec and partition, or any if its spec is unpartitioned | Lower |
///
/// A position delete file names a data file by `referenced_data_file`, or by equal bounds on its
/// [path column](crate::field_id::DELETE_FILE_PATH). An equality delete file is left out if its
/// statistics and the data file's show no key in common.
#[derive(Clone)]
pub struct FileScanTask {
    pub(super) entry: ManifestEntry<'static>,
    pub(super) deletes: DeleteRuns,
    pub(super) residual: Option<Arc<Expr>>,
}

impl FileScanTask {
    /// The data file, with its spec id and row id.
    pub fn data_file(&self) -> &DataFile<'static> {
        self.entry.data_file()
    }

    /// The file's entry, with its snapshot id and sequence numbers.
    pub fn entry(&self) -> &ManifestEntry<'static> {
        &self.entry
    }

    /// The entries of the equality delete files that apply, and of either the file's deletion
    /// vector or its position delete files. Deletes that touch no matching row may be left out.
    pub fn deletes(&self) -> impl Iterator<Item = &ManifestEntry<'static>> + Clone {
        self.deletes.iter().flat_map(DeleteRun::entries)
    }

    /// What is left of the scan's filter for this file, if the scan asked for
    /// [residuals](super::Scan::residuals). Without one, apply the whole filter.
    ///
    /// The serde form keeps it only in formats that are human-readable, such as JSON.
    pub fn residual(&self) -> Option<&Expr> {
        self.residual.as_deref()
    }

    /// The one among the [deletes](Self::deletes) that is a deletion vector.
    pub fn deletion_vector_file(&self) -> Option<&DataFile<'static>> {
        deletion_vector(&self.deletes)
    }

    /// Loads the file's deletion vector, if it has one, with one ranged read. To do the I/O
    /// yourself, see [`DeletionVector::from_entry`].
    ///
    /// # Errors
    /// If the vector cannot be read, is damaged, or has another cardinality than its entry says.
    pub fn load_deletion_vector(&self, storage: &dyn Storage) -> Result<Option<DeletionVector>> {
        self.deletion_vector_file().map(|vector| load_vector(storage, vector)).transpose()
    }

    /// The columns of `schema` that the file is partitioned by unchanged, each with its id and the
    /// value that all the rows have, in the column's type there. `None` is null.
    ///
    /// Imported files often lack these columns, so a reader must fill them in from here. Pass the
    /// scan's [schema](super::Scan::schema).
    ///
    /// # Errors
    /// If `metadata` lacks the file's partition spec, or a value does not suit its column.
    pub fn identity_constants(
        &self,
        metadata: &TableMetadata,
        schema: &Schema,
    ) -> Result<Vec<(i32, Option<Value<'_>>)>> {
        let file = self.data_file();
        let (spec, mut constants) = (spec_of(file, metadata)?, Vec::new());
        for (position, (field, value)) in
            spec.fields().iter().zip(file.partition().iter()).enumerate()
        {
            let id = field.source_id();
            let column = schema.field(id).filter(|_| spec.identity_position(id) == Some(position));
            let Some(column) = column else { continue };
            match (file.identity_value(spec, id, column.field_type()), value) {
                (Some(constant), _) => constants.push((id, constant)),
                // The manifest lacks the field, so the value is only in the rows.
                (None, None) => {}
                (None, Some(value)) => {
                    let (path, name) = (quoted(file.file_path()), quoted(column.name()));
                    let value = quoted(value.to_string());
                    return Err(err!(
                        Corrupt,
                        "{path}: the partition value {value} does not suit {name}"
                    ));
                }
            }
        }
        Ok(constants)
    }

    /// How many rows are left after the deletes, as far as counts tell.
    pub(super) fn live_rows(&self) -> LiveRows {
        LiveRows::of(self.data_file(), &self.deletes)
    }
}

pub(super) fn spec_of<'m>(
    file: &DataFile<'_>,
    metadata: &'m TableMetadata,
) -> Result<&'m PartitionSpec> {
    file.spec_id().and_then(|id| metadata.spec(id)).ok_or_else(|| {
        err!(InvalidInput, "the table lacks the partition spec of {}", quoted(file.file_path()))
    })
}

/// What counts say of the rows that a data file has left after its deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LiveRows {
    /// It has no deletes but a vector.
    Exactly(u64),
    /// Delete files may name a row twice, or rows of other files.
    AtMost(u64),
    /// Old imports have a record count of -1.
    Unknown,
}

impl LiveRows {
    pub(super) fn of(file: &DataFile<'_>, deletes: &DeleteRuns) -> Self {
        let Ok(rows) = u64::try_from(file.record_count()) else { return Self::Unknown };
        let vector = deletion_vector(deletes);
        let deleted = vector.map_or(Ok(0), |vector| u64::try_from(vector.record_count()));
        let delete_files: usize = deletes.iter().map(|run| run.range.len()).sum();
        match deleted.ok().and_then(|deleted| rows.checked_sub(deleted)) {
            Some(left) if delete_files == usize::from(vector.is_some()) => Self::Exactly(left),
            left => Self::AtMost(left.unwrap_or(rows)),
        }
    }
}

impl PartialEq for FileScanTask {
    fn eq(&self, other: &Self) -> bool {
        self.entry == other.entry
            && self.residual == other.residual
            && self.deletes().eq(other.deletes())
    }
}

impl Eq for FileScanTask {}

impl fmt::Debug for FileScanTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let deletes = Vec::from_iter(self.deletes());
        f.debug_struct("FileScanTask")
            .field("entry", &self.entry)
            .field("deletes", &deletes)
            .field("residual", &self.residual)
            .finish()
    }
}

#[cfg(feature = "serde")]
mod serialize {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Arc, DeleteRun, Expr, FileScanTask, ManifestEntry};

    #[derive(Serialize, Deserialize)]
    #[serde(rename = "FileScanTask")]
    struct Plain<E> {
        entry: E,
        deletes: Vec<E>,
    }

    /// Binary formats may not name their fields, so only readable ones can have one more.
    #[derive(Serialize, Deserialize)]
    #[serde(rename = "FileScanTask")]
    struct Readable<E, R> {
        entry: E,
        deletes: Vec<E>,
        residual: Option<R>,
    }

    impl Serialize for FileScanTask {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let (entry, deletes) = (&self.entry, self.deletes().collect());
            match self.residual().filter(|_| serializer.is_human_readable()) {
                None => Plain { entry, deletes }.serialize(serializer),
                residual => Readable { entry, deletes, residual }.serialize(serializer),
            }
        }
    }

    impl<'de> Deserialize<'de> for FileScanTask {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let Readable { entry, deletes, residual } = if deserializer.is_human_readable() {
                Readable::<ManifestEntry<'static>, Expr>::deserialize(deserializer)?
            } else {
                let Plain { entry, deletes } = Plain::deserialize(deserializer)?;
                Readable { entry, deletes, residual: None }
            };
            Ok(Self {
                entry,
                deletes: [DeleteRun { range: 0..deletes.len(), list: deletes.into() }].into(),
                residual: residual.map(Arc::new),
            })
        }
    }
}
