//! Staging a transaction: from a described change to new files and a [`TableCommit`].
//!
//! An `attempt` has two halves. `decide` reads the table, checks for conflicts and works out what
//! changes, and writes nothing. `write` turns that into manifests, a Puffin file and a manifest
//! list. Neither calls a catalog.

mod attempt;
mod decide;
mod expire;
mod file_ref;
mod metadata_commit;
mod metadata_update;
mod pending;
mod summary;
mod table_commit;
mod transaction;
mod write;

pub use expire::ExpireOptions;
pub use file_ref::FileRef;
pub use metadata_commit::MetadataCommit;
#[cfg(feature = "parquet")]
pub(crate) use metadata_update::PropertyChange;
pub use metadata_update::{MetadataUpdate, SnapshotTarget};
pub use pending::PendingCommit;
pub use table_commit::TableCommit;
pub use transaction::{Isolation, SnapshotTransaction};
pub(crate) use write::groups_to_rewrite;

/// 64 random bits. Each half of a uuid has a few fixed bits, in different positions.
pub(crate) fn random() -> u64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}
