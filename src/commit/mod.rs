//! Staging a transaction: from a described change to new files and a [`TableCommit`].
//!
//! An `attempt` has two halves. `decide` reads the table, checks for conflicts and works out what
//! changes, and writes nothing. `write` turns that into manifests, a Puffin file and a manifest
//! list. Neither calls a catalog.

mod attempt;
mod decide;
mod file_ref;
mod pending;
mod summary;
mod table_commit;
mod transaction;
mod write;

pub use file_ref::FileRef;
pub use pending::PendingCommit;
pub use table_commit::TableCommit;
pub use transaction::SnapshotTransaction;

/// 64 random bits. Each half of a uuid has a few fixed bits, in different positions.
pub(crate) fn random() -> u64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}
