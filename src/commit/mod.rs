//! Staging a transaction: from a described change to files and a [`TableCommit`].
//!
//! Each stage returns data, and none calls a catalog. An `attempt` runs them in order:
//! `validate` the transaction alone, `survey` the files that it names, look for `conflicts`, work
//! out the `changes`, write `manifests` and `rewrite` others, and count up the `summary`.

mod attempt;
mod changes;
mod conflicts;
mod emptied;
mod file_ref;
mod files;
mod manifests;
mod merge;
mod news;
mod pending;
mod rewrite;
mod summary;
mod survey;
mod table_commit;
mod transaction;
mod validate;

pub use file_ref::FileRef;
pub use pending::PendingCommit;
pub use table_commit::TableCommit;
pub use transaction::SnapshotTransaction;

/// The time in milliseconds since 1970.
pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// 64 random bits. A few of each half of a uuid are fixed.
pub(crate) fn random() -> u64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}
