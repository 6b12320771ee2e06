//! Manifests and manifest lists: their entries, readers and writers.

mod copy;
mod data_file;
mod entry;
mod enums;
mod fixed;
mod header;
mod inherit;
mod list_entry;
mod list_metadata;
mod list_reader;
mod list_writer;
mod metadata;
mod metrics;
mod options;
mod properties;
mod reader;
mod rolling;
#[cfg(feature = "serde")]
mod serialize;
mod stats;
mod summary;
mod tuple_order;
mod writer;

pub use data_file::DataFile;
pub use entry::ManifestEntry;
pub use enums::{FileContent, FileFormat, ManifestContent, Status};
pub use header::{BlockInfo, FileHeader};
pub use list_entry::ManifestFile;
pub use list_metadata::ManifestListMetadata;
pub use list_reader::ManifestListReader;
pub use list_writer::{ManifestListWriter, WrittenManifestList, write_manifest_list};
pub use metadata::ManifestMetadata;
pub use metrics::{Bounds, Counts};
pub use options::{ReadOptions, WriteOptions};
pub use reader::ManifestReader;
pub use rolling::RollingManifestWriter;
pub use summary::FieldSummary;
pub use writer::{ManifestWriter, WrittenManifest, write_manifest};

pub(crate) use inherit::Inheritance;
pub(crate) use reader::ManifestPart;
pub(crate) use stats::ManifestStats;
pub(crate) use summary::Summarizer;
