//! What the jobs of a scan share.

use std::sync::Arc;

use crate::expr::{BoundFilter, Pruners};
use crate::index::DeletesByPath;
use crate::index::cache::ManifestCache;
use crate::types::PartitionSpec;
use crate::walk::{DeleteIndex, KeyColumns};

/// What all the jobs of a scan share.
pub(super) struct ScanContext {
    pub(super) filter: Arc<BoundFilter>,
    pub(super) specs: Box<[PartitionSpec]>,
    pub(super) pruners: Pruners,
    pub(super) key_columns: KeyColumns,
    pub(super) cache: Option<ManifestCache>,
    /// Whether tasks carry their residuals.
    pub(super) residuals: bool,
    /// The sorted ids of the columns whose metrics tasks keep.
    pub(super) statistics: Vec<i32>,
}

/// What the jobs for data manifests share. For delete manifests it is empty.
#[derive(Default)]
pub(super) struct DataContext {
    pub(super) deletes: DeleteIndex,
    /// The deletes from a cache or an index that were not decoded.
    pub(super) deletes_by_path: DeletesByPath,
    /// The sorted ids of all the columns whose metrics the scan needs.
    pub(super) columns: Vec<i32>,
}

impl ScanContext {
    /// The sorted ids of the columns that the filter, the tasks and these deletes need.
    pub(super) fn columns(&self, deletes: &DeleteIndex) -> Vec<i32> {
        let filtered = self.filter.columns.iter().map(|column| column.id);
        let mut ids =
            Vec::from_iter(filtered.chain(self.statistics.clone()).chain(deletes.key_ids()));
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
