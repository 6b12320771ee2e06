//! Tables: their metadata, snapshots and properties.

mod locate;
mod manifests;
mod metadata;
mod metadata_json;
mod properties;
mod snapshot;
mod statistics;
#[allow(clippy::module_inception)]
mod table;

pub use metadata::TableMetadata;
pub use snapshot::{Snapshot, SnapshotRef};
pub use table::Table;

pub(crate) use locate::{Newest, Version, read_metadata};
pub(crate) use manifests::{ListedManifest, ManifestList};
pub(crate) use metadata::MAIN;
pub(crate) use properties::{Properties, RetryPolicy};
pub(crate) use statistics::{Columns, StatisticsChecker};
