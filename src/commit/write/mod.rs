//! Writing the files of a new snapshot, once its changes are decided.

mod files;
mod manifests;
mod merge;
mod rewrite;
mod snapshot;

pub(super) use files::WrittenFiles;
pub(super) use manifests::{CommitWriter, stored_fixed_encoding};
pub(super) use snapshot::ReusableFiles;
