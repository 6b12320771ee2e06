//! Fast, zero-copy reading and writing of Apache Iceberg manifests and manifest lists.
#![forbid(unsafe_code)]

// Each module imports only those above it.
mod error;

mod types;

mod avro;

mod record;

mod manifest;

pub use avro::Codec;
pub use error::{Error, ErrorKind, Result};
pub use manifest::{
    BlockInfo, Bounds, Counts, DataFile, FieldSummary, FileContent, FileFormat, FileHeader,
    ManifestContent, ManifestEntry, ManifestFile, ManifestListMetadata, ManifestListReader,
    ManifestListWriter, ManifestMetadata, ManifestReader, ManifestWriter, ReadOptions,
    RollingManifestWriter, Status, WriteOptions, WrittenManifest, WrittenManifestList,
    write_manifest, write_manifest_list,
};
pub use record::{FileKind, FixedEncoding, Metric, field_id};
pub use types::{
    Field, FormatVersion, Partition, PartitionField, PartitionSpec, Schema, Transform, Type, Value,
};
