//! A data file to read, and the deletes that apply to it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::manifest::{DataFile, ManifestEntry};

/// Some of a list of delete files. Tasks share the lists, so ten thousand deletes that apply to a
/// partition cost each of its tasks no more than one.
#[derive(Clone)]
pub(crate) struct Run {
    pub(super) list: Arc<[ManifestEntry<'static>]>,
    pub(super) range: Range<usize>,
}

pub(crate) type Runs = SmallVec<[Run; 1]>;

pub(crate) fn entries(runs: &Runs) -> impl Iterator<Item = &ManifestEntry<'static>> + Clone {
    runs.iter().flat_map(|run| &run.list[run.range.clone()])
}

/// A data file that may hold matching rows, and the delete files to apply to it.
///
/// Its files have only the [statistics](super::Scan::keep_statistics) that the scan asked for, so
/// a writer refuses them.
#[derive(Clone)]
pub struct FileScanTask {
    pub(super) entry: ManifestEntry<'static>,
    pub(super) deletes: Runs,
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
        entries(&self.deletes)
    }
}

impl PartialEq for FileScanTask {
    fn eq(&self, other: &Self) -> bool {
        self.entry == other.entry && self.deletes().eq(other.deletes())
    }
}

impl Eq for FileScanTask {}

impl fmt::Debug for FileScanTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let deletes = Vec::from_iter(self.deletes());
        f.debug_struct("FileScanTask")
            .field("entry", &self.entry)
            .field("deletes", &deletes)
            .finish()
    }
}

#[cfg(feature = "serde")]
mod serialize {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{FileScanTask, ManifestEntry, Run};

    #[derive(Serialize, Deserialize)]
    #[serde(rename = "FileScanTask")]
    struct Plain<E> {
        entry: E,
        deletes: Vec<E>,
    }

    impl Serialize for FileScanTask {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            Plain { entry: &self.entry, deletes: self.deletes().collect() }.serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for FileScanTask {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let Plain { entry, deletes } =
                Plain::<ManifestEntry<'static>>::deserialize(deserializer)?;
            Ok(Self {
                entry,
                deletes: [Run { range: 0..deletes.len(), list: deletes.into() }].into(),
            })
        }
    }
}
