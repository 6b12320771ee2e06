//! Tables: their metadata, and the storage that holds their files.

mod local;
mod locate;
mod manifests;
mod metadata;
mod metadata_json;
#[cfg(feature = "object-store")]
mod object;
mod parallel;
mod snapshot;
mod storage;
#[allow(clippy::module_inception)]
mod table;

pub use local::LocalStorage;
pub use metadata::TableMetadata;
#[cfg(feature = "object-store")]
pub use object::ObjectStorage;
pub use snapshot::{Snapshot, SnapshotRef};
pub use storage::Storage;
pub use table::Table;

pub(crate) use local::split_scheme;
pub(crate) use locate::{Newest, Version, read_metadata};
pub(crate) use manifests::{ListedManifest, read_list};
pub(crate) use metadata::MAIN;
pub(crate) use parallel::{cores, in_parallel, on_threads};
pub(crate) use storage::{in_file, load_vector};
