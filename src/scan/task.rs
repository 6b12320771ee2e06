//! A data file to read, and the deletes that apply to it.

use std::fmt;
use std::sync::Arc;

use crate::error::Result;
use crate::expr::Expr;
use crate::manifest::{DataFile, ManifestEntry};
use crate::puffin::DeletionVector;
use crate::storage::{Storage, load_vector};
use crate::walk::{DeleteRun, DeleteRuns, deletion_vector};

/// A data file that may hold matching rows, and the delete files to apply to it.
///
/// Its files have only the [statistics](super::Scan::keep_statistics) that the scan asked for, so
/// a writer refuses them.
///
/// There is an example at [`Scan`](crate::Scan).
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
