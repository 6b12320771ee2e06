#![doc = include_str!("../docs/tutorial.md")]
#![forbid(unsafe_code)]

// Each module imports only those above it.
mod error;

mod types;

mod compress;

mod avro;

mod record;

mod manifest;

mod puffin;

pub mod expr;

mod storage;

mod table;

mod walk;

pub mod index;

mod scan;

mod verify;

mod commit;

mod catalog;

pub mod maintain;

#[cfg(feature = "parquet")]
pub mod parquet;

#[cfg(feature = "rest")]
pub mod rest;

pub use catalog::{Catalog, DirectoryCatalog, TableDefinition, TableId};
pub use commit::{FileRef, Isolation, PendingCommit, SnapshotTransaction, TableCommit};
pub use compress::Codec;
pub use error::{Error, ErrorKind, Result};
#[doc(inline)]
pub use expr::{Column, Expr, Pruner};
pub use index::cache::ManifestCache;
pub use manifest::{
    BlockInfo, Bounds, Counts, DataFile, FieldSummary, FileContent, FileFormat, FileHeader,
    ManifestContent, ManifestEntry, ManifestFile, ManifestListMetadata, ManifestListReader,
    ManifestListWriter, ManifestMetadata, ManifestReader, ManifestWriter, ReadOptions,
    RollingManifestWriter, Status, WriteOptions, WrittenManifest, WrittenManifestList,
    write_manifest, write_manifest_list,
};
pub use puffin::{BlobMetadata, DeletionVector, PuffinReader, PuffinWriter};
pub use record::{FileKind, FixedEncoding, Metric, field_id};
#[cfg(feature = "arrow")]
pub use scan::arrow;
pub use scan::{
    Decision, FileScanTask, Job, JobOutput, JobPart, ManifestDecision, Planner, PruningCounts,
    Scan, ScanReport, Tasks, changes, shards, splits, stats,
};
#[cfg(feature = "object-store")]
pub use storage::ObjectStorage;
pub use storage::{LocalStorage, Location, Storage, StoredFile};
pub use table::details as metadata;
pub use table::{Snapshot, SnapshotRef, Table, TableMetadata};
pub use types::{
    Field, FormatVersion, Partition, PartitionField, PartitionSpec, Schema, Transform, Type, Value,
};
pub use verify::{Finding, Severity, Verification, VerifyOptions};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
