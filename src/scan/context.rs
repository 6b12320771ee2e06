//! What the jobs of a scan share.

use std::collections::HashSet;
use std::sync::Arc;

use super::deletes::{ChangedDeletes, Deletes, FoundDeletes};
use super::sums::Question;
use crate::error::Result;
use crate::expr::Pruners;
use crate::index::cache::ManifestCache;
use crate::index::{Columnar, PathHashes};
use crate::manifest::ManifestContent;
use crate::types::PartitionSpec;
use crate::walk::KeyColumns;

/// What all the jobs of a scan share.
pub(super) struct ScanContext {
    pub(super) specs: Box<[PartitionSpec]>,
    pub(super) pruners: Pruners,
    pub(super) key_columns: KeyColumns,
    pub(super) cache: Option<ManifestCache>,
    /// Whether tasks carry their residuals.
    pub(super) residuals: bool,
}

impl ScanContext {
    pub(super) fn index_deletes(&self, found: FoundDeletes, statistics: &[i32]) -> Result<Deletes> {
        Deletes::new(found, &self.specs, &self.key_columns, statistics)
    }
}

/// What is wanted from one set of manifests. A plain scan makes two passes: one over its delete
/// manifests, for which the default serves, and one over its data manifests.
#[derive(Clone, Default)]
pub(super) struct Pass {
    /// The deletes to give to tasks.
    pub(super) deletes: Arc<Deletes>,
    /// The sorted ids of the columns whose metrics tasks keep.
    pub(super) statistics: Vec<i32>,
    /// The sorted ids of all the columns whose metrics are needed. See [`Self::with_columns`].
    pub(super) columns: Vec<i32>,
    /// A stricter filter than the scan's, by which data files are judged instead.
    pub(super) narrowed: Option<Arc<Pruners>>,
    /// Takes only the files that one of these snapshots added.
    pub(super) appended_by: Option<Arc<HashSet<i64>>>,
    /// Takes only the files that one of these deletes applies to.
    pub(super) hit_by: Option<Arc<ChangedDeletes>>,
    /// Adds the files up instead of making tasks of them.
    pub(super) question: Option<Arc<Question>>,
    /// Whether a cache or an index must give every delete file, and leave none to be looked up.
    pub(super) decodes_all_deletes: bool,
    /// Whether leaving out a job only leaves out its tasks.
    pub(super) is_skippable: bool,
}

impl Pass {
    /// Works out `columns` from what the filter, the tasks and the deletes need.
    pub(super) fn with_columns(mut self, context: &ScanContext) -> Self {
        let filtered = self.pruners(context).filter.columns.iter().map(|column| column.id);
        let ids = filtered.chain(self.statistics.iter().copied());
        self.columns = sorted_ids(ids.chain(self.deletes.index.key_ids()));
        self
    }

    pub(super) fn pruners<'a>(&'a self, context: &'a ScanContext) -> &'a Pruners {
        self.narrowed.as_deref().unwrap_or(&context.pruners)
    }

    /// The paths by which data files are selected, if they are not by the filter.
    pub(super) fn paths(&self) -> Option<&PathHashes> {
        self.hit_by.as_ref()?.paths.as_ref()
    }

    /// The rows of a columnar manifest that must be looked at.
    pub(super) fn select(
        &self,
        context: &ScanContext,
        content: ManifestContent,
        columnar: &Columnar,
    ) -> Result<Vec<u32>> {
        match (content, self.paths()) {
            (ManifestContent::Data, Some(paths)) => Ok(columnar.select_paths(paths)),
            (ManifestContent::Deletes, _) if self.decodes_all_deletes => {
                Ok((0..columnar.counts().1).collect())
            }
            _ => columnar.select(&self.pruners(context).filter),
        }
    }
}

pub(super) fn sorted_ids(ids: impl Iterator<Item = i32>) -> Vec<i32> {
    let mut ids = Vec::from_iter(ids);
    ids.sort_unstable();
    ids.dedup();
    ids
}
