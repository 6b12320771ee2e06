//! The delete files that a scan has found.

use std::sync::Arc;

use crate::error::Result;
use crate::expr::Pruners;
use crate::index::{Columnar, DeletesByPath, PathHashes};
use crate::manifest::{ManifestEntry, ManifestFile};
use crate::types::PartitionSpec;
use crate::walk::{DeleteIndex, DeleteRuns, KeyColumns};

/// What some delete manifests held.
#[derive(Clone, Default)]
pub(super) struct FoundDeletes {
    pub(super) entries: Vec<ManifestEntry<'static>>,
    /// Manifests from a cache or an index, whose other rows are to be looked up by path.
    pub(super) undecoded: Vec<(ManifestFile, Arc<Columnar>)>,
}

impl FoundDeletes {
    pub(super) fn append(&mut self, mut other: Self) {
        self.entries.append(&mut other.entries);
        self.undecoded.append(&mut other.undecoded);
    }
}

/// Those deletes, ready to be matched to data files.
#[derive(Default)]
pub(super) struct Deletes {
    pub(super) index: DeleteIndex,
    by_path: DeletesByPath,
    /// The sorted ids of the columns whose metrics the deletes keep.
    statistics: Vec<i32>,
}

impl Deletes {
    pub(super) fn new(
        found: FoundDeletes,
        specs: &[PartitionSpec],
        columns: &KeyColumns,
        statistics: &[i32],
    ) -> Result<Self> {
        let index = DeleteIndex::new(found.entries, specs, columns, statistics)?;
        Ok(Self {
            index,
            by_path: DeletesByPath::new(found.undecoded),
            statistics: statistics.into(),
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.index.is_empty() && self.by_path.is_empty()
    }

    /// The deletes of a data file, including those that are decoded only now. Those must pass the
    /// filter too, as they would have if their manifest had been read. `key` is scratch space.
    pub(super) fn of(
        &self,
        entry: &ManifestEntry<'_>,
        pruners: &Pruners,
        key: &mut Vec<u8>,
    ) -> Result<DeleteRuns> {
        if self.by_path.is_empty() {
            return self.index.deletes_for(entry, key);
        }
        let mut found = Vec::new();
        self.by_path.for_each(entry.data_file().file_path(), |delete| {
            let file = delete.data_file();
            let pruner = file.spec_id().and_then(|id| pruners.get(id));
            if pruner.is_none_or(|pruner| pruner.may_match_file(file)) {
                found.push(delete.trimmed(&self.statistics));
            }
        })?;
        match found.is_empty() {
            true => self.index.deletes_for(entry, key),
            false => self.index.deletes_with(entry, key, found),
        }
    }
}

/// The deletes that one commit dropped, and those that it added.
pub(super) struct ChangedDeletes {
    pub(super) dropped: DeleteIndex,
    pub(super) added: DeleteIndex,
    /// The data files that are still to be found, if each delete is for one data file alone.
    pub(super) paths: Option<PathHashes>,
}

impl ChangedDeletes {
    /// Whether one of them applies to the data file. `key` is scratch space.
    pub(super) fn hit(&self, entry: &ManifestEntry<'_>, key: &mut Vec<u8>) -> Result<bool> {
        Ok(!self.added.deletes_for(entry, key)?.is_empty()
            || !self.dropped.deletes_for(entry, key)?.is_empty())
    }
}
