//! The delete files that apply to one data file.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::manifest::{DataFile, ManifestEntry};

/// Neighbours in a list of delete files of one kind, oldest first. Tasks share the lists, so ten
/// thousand deletes that apply to a partition cost each of its tasks no more than one does.
#[derive(Clone)]
pub(crate) struct DeleteRun {
    pub(crate) list: Arc<[ManifestEntry<'static>]>,
    pub(crate) range: Range<usize>,
}

/// All the deletes of a data file. A deletion vector, if there is one, is the last run.
pub(crate) type DeleteRuns = SmallVec<[DeleteRun; 1]>;

impl DeleteRun {
    pub(crate) fn entries(&self) -> &[ManifestEntry<'static>] {
        &self.list[self.range.clone()]
    }
}

pub(crate) fn oldest_of_each_run(
    runs: &DeleteRuns,
) -> impl Iterator<Item = &ManifestEntry<'static>> {
    runs.iter().filter_map(|run| run.entries().first())
}

pub(crate) fn deletion_vector(runs: &DeleteRuns) -> Option<&DataFile<'static>> {
    let last = runs.last().and_then(|run| run.entries().last());
    last.map(ManifestEntry::data_file).filter(|file| file.is_deletion_vector())
}
