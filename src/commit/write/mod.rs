//! Writing the files of a new snapshot, once its changes are decided.

mod cluster;
mod files;
mod manifests;
mod merge;
mod rewrite;
mod snapshot;
mod sort;

pub(crate) use cluster::groups_to_rewrite;
pub(super) use files::WrittenFiles;
pub(super) use manifests::{CommitWriter, stored_fixed_encoding};
pub(super) use snapshot::ReusableFiles;
