//! Tables: their metadata, snapshots and properties.

pub mod details;
mod history;
mod json_object;
mod locate;
mod manifests;
mod metadata;
mod metadata_folder;
mod metadata_json;
mod metadata_name;
mod properties;
mod request;
mod requirement;
mod snapshot;
mod statistics;
#[allow(clippy::module_inception)]
mod table;
mod update;

pub use metadata::TableMetadata;
pub use snapshot::{Retention, Snapshot, SnapshotRef};
pub use table::Table;

#[cfg(feature = "rest")]
pub(crate) use json_object::text_map;
pub(crate) use locate::{Current, find_current, not_a_table};
pub(crate) use manifests::{ListedManifest, ManifestList};
pub(crate) use metadata::MAIN;
pub(crate) use metadata_folder::{HINT, MetadataFile, MetadataFolder};
pub(crate) use metadata_name::{NameKind, is_standard, pointer_version_of, version_of};
pub(crate) use properties::{NAME_MAPPING, Properties, RetryPolicy};
pub(crate) use request::{CommitRequest, NewSnapshot, Update};
pub(crate) use requirement::Requirement;
pub(crate) use statistics::{Columns, StatisticsChecker};

/// The time in milliseconds since 1970.
pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
