//! Keeping a table healthy: refs and properties, expiry, orphan files, and rewriting manifests.
//!
//! All of it works through any [`Catalog`](crate::Catalog), and is safe beside other writers.
//! `docs/maintenance.md` has the rules.
//!
//! ```
#![doc = include_str!("../example_table.txt")]
//! use std::time::Duration;
//! use iceberg_manifest::maintain::{self, ExpireOptions, OrphanOptions};
//!
//! let mut tx = table.transaction();
//! tx.add_file(DataFile::new("c.parquet", FileFormat::Parquet, 100, 4096));
//! catalog.commit_transaction(&id, tx)?;
//!
//! maintain::rewrite_manifests(&catalog, &id, &Default::default())?;
//! let options = ExpireOptions::new().max_age(Duration::ZERO).retain_last(1);
//! let expiry = maintain::expire_snapshots(&catalog, &id, &options)?;
//! assert_eq!((expiry.snapshots.len(), expiry.manifests.len()), (2, 2));
//!
//! assert!(maintain::find_orphans(&catalog, &id, &OrphanOptions::new())?.is_empty());
//! # Ok::<(), Error>(())
//! ```

mod expire;
mod orphans;
mod rewrite;

pub use expire::{ExpiryReport, expire_snapshots, preview_expiry};
pub use orphans::{OrphanOptions, OrphanReport, delete_orphans, find_orphans};
pub use rewrite::{RewriteManifestsOptions, rewrite_manifests};

pub use crate::commit::{ExpireOptions, MetadataCommit, MetadataUpdate, SnapshotTarget};
pub use crate::table::Retention;
