//! Seeded, synthetic tables for benchmarks.
//!
//! Tables are partitioned by `day(ts)` and `bucket[16](id)` and start on 2024-01-01. Each manifest
//! is one append. `id` and `order_id` grow with time (10^9 and 10^8 a day, from zero), so bounds
//! prune on them; only `order_id` is no partition source.

// Each benchmark that includes this module uses a part of it.
#![allow(dead_code)]

mod columns;
pub(crate) mod digest;
mod file;
pub(crate) mod floor;
mod sample;
pub(crate) mod storage;
mod table;
mod zlib;

use fastrand::Rng;
use iceberg_manifest::{
    Codec, Field, FormatVersion, ManifestContent, ManifestEntry, ManifestMetadata, ManifestWriter,
    PartitionField, PartitionSpec, Schema, Transform, WriteOptions, WrittenManifest,
};

pub(crate) use file::File;
#[allow(unused_imports)]
pub(crate) use sample::Sample;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The size at which Java closes a block.
pub(crate) const BLOCK_BYTES: usize = 64_000;
const BUCKETS: usize = 16;
/// 2024-01-01.
pub(crate) const FIRST_DAY: i32 = 19_723;
const DAY_MICROS: i64 = 86_400_000_000;

/// The proportions of a table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) name: &'static str,
    columns: usize,
    files: usize,
    files_per_manifest: usize,
    files_per_day: usize,
    mean_rows: f64,
    /// Bytes per entry, without headers, in a reference table of this shape that was written
    /// without this crate: raw, and deflated as Java does it (zlib level 9).
    pub(crate) reference_bytes: (f64, f64),
}

pub(crate) const TYPICAL: Shape = Shape {
    name: "typical",
    columns: 20,
    files: 100_000,
    files_per_manifest: 5_000,
    files_per_day: 320,
    mean_rows: 2_500_000.0,
    reference_bytes: (810.3, 369.3),
};

pub(crate) const WIDE: Shape = Shape {
    name: "wide",
    columns: 200,
    files: 10_000,
    files_per_manifest: 1_000,
    files_per_day: 160,
    mean_rows: 250_000.0,
    reference_bytes: (6738.2, 3525.4),
};

/// What a streaming writer leaves: headers dominate.
pub(crate) const TINY: Shape = Shape {
    name: "tiny",
    columns: 20,
    files: 8_000,
    files_per_manifest: 4,
    files_per_day: 384,
    mean_rows: 20_000.0,
    reference_bytes: (755.3, 440.6),
};

pub(crate) const MILLION: Shape = Shape {
    name: "million",
    columns: 20,
    files: 1_000_000,
    files_per_manifest: 1_000,
    files_per_day: 1_600,
    mean_rows: 2_500_000.0,
    reference_bytes: (809.0, 366.3),
};

/// Half of `typical`, as a rewrite of its manifests with no size limit leaves it.
pub(crate) const ONE_MANIFEST: Shape =
    Shape { name: "one-manifest", files: 50_000, files_per_manifest: 50_000, ..TYPICAL };

/// How a manifest's entries are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// As Java writes them.
    Deflate,
    /// As iceberg-rust writes them.
    Uncompressed,
    /// Deflated one by one, as PyIceberg writes them.
    BlockPerEntry,
}

impl Layout {
    pub(crate) const ALL: [Self; 3] = [Self::Deflate, Self::Uncompressed, Self::BlockPerEntry];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Deflate => "deflate",
            Self::Uncompressed => "uncompressed",
            Self::BlockPerEntry => "block-per-entry",
        }
    }
}

/// The files that one snapshot adds.
#[derive(Clone)]
pub(crate) struct Manifest {
    pub(crate) name: String,
    pub(crate) snapshot_id: i64,
    pub(crate) files: Vec<File>,
}

impl Manifest {
    /// Encodes the manifest from its plain values.
    pub(crate) fn write(
        &self,
        out: &mut Vec<u8>,
        metadata: &ManifestMetadata,
        options: &WriteOptions,
    ) -> Result<WrittenManifest> {
        let mut writer = ManifestWriter::with_options(out, metadata, options)?;
        for file in &self.files {
            writer.write(&ManifestEntry::added(self.snapshot_id, file.to_data_file()))?;
        }
        Ok(writer.finish()?)
    }

    /// The manifest as input for readers, and its list entry but for the length.
    fn encode(
        &self,
        metadata: &ManifestMetadata,
        layout: Layout,
    ) -> Result<(Vec<u8>, WrittenManifest)> {
        let block_bytes = if layout == Layout::BlockPerEntry { 1 } else { BLOCK_BYTES };
        let options = WriteOptions::new().codec(Codec::Null).block_bytes(block_bytes);
        let mut raw = Vec::new();
        let written = self.write(&mut raw, metadata, &options)?;
        Ok((if layout == Layout::Uncompressed { raw } else { zlib::deflate(&raw)? }, written))
    }
}

/// A table of some shape and size.
#[derive(Debug)]
pub(crate) struct Workload {
    pub(crate) shape: Shape,
    pub(crate) files: usize,
    pub(crate) seed: u64,
    /// What the paths of data files start with. Its length is part of every entry's size.
    pub(crate) data_location: String,
    pub(crate) schema: Schema,
    pub(crate) spec: PartitionSpec,
}

impl Workload {
    /// `scale` multiplies the number of files, and so of manifests.
    pub(crate) fn new(shape: Shape, scale: f64) -> Result<Self> {
        let fields = columns::first(shape.columns).map(|(id, column)| match id {
            1 | 2 => Field::required(id, column.name(id), column.field_type.clone()),
            _ => Field::optional(id, column.name(id), column.field_type.clone()),
        });
        let partition = [
            PartitionField::new(2, 1000, "ts_day", Transform::Day),
            PartitionField::new(1, 1001, "id_bucket", Transform::Bucket(BUCKETS as u32)),
        ];
        Ok(Self {
            shape,
            files: ((shape.files as f64 * scale).round() as usize).max(1),
            seed: 1,
            data_location: format!("s3://warehouse/{}/data", shape.name),
            schema: Schema::new(0, fields)?,
            spec: PartitionSpec::new(0, partition)?,
        })
    }

    pub(crate) fn metadata(&self) -> Result<ManifestMetadata> {
        let (schema, spec) = (&self.schema, &self.spec);
        Ok(ManifestMetadata::new(FormatVersion::V2, ManifestContent::Data, schema, spec)?)
    }

    /// The manifests, oldest first, each made when it is asked for.
    pub(crate) fn manifests(&self) -> impl Iterator<Item = Manifest> {
        let mut rng = Rng::with_seed(self.seed);
        let step = self.shape.files_per_manifest;
        (0..self.files).step_by(step).map(move |first| Manifest {
            name: format!("{}-m0.avro", uuid(&mut rng)),
            snapshot_id: rng.i64(0..),
            files: (first..self.files.min(first + step))
                .map(|number| File::generate(&mut rng, self, number))
                .collect(),
        })
    }
}

/// A version 4 uuid.
fn uuid(rng: &mut Rng) -> String {
    let (a, b, c) = (rng.u32(..), rng.u16(..), rng.u16(0x4000..0x5000));
    let (d, e) = (rng.u16(0x8000..0xc000), rng.u64(..1 << 48));
    format!("{a:08x}-{b:04x}-{c:04x}-{d:04x}-{e:012x}")
}
