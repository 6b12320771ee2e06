//! What the fuzz targets and their seeds share. A check that fails panics.

pub mod avro;
pub mod catalog;
pub mod check;
pub mod commit;
pub mod deflate;
pub mod filter;
pub mod index;
pub mod plan;
pub mod puffin;
pub mod sample;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/commit/support/mod.rs"]
mod support;
#[path = "../../tests/planner/support/mod.rs"]
pub mod tables;

use iceberg_manifest::{Codec, FormatVersion, ReadOptions, Type};

pub const CODECS: [Codec; 4] = [Codec::Null, Codec::Deflate, Codec::Zstandard, Codec::Snappy];

pub const VERSIONS: [FormatVersion; 3] = [FormatVersion::V1, FormatVersion::V2, FormatVersion::V3];

/// One of each type that has values.
pub const TYPES: &[Type] = &[
    Type::Boolean,
    Type::Int,
    Type::Long,
    Type::Float,
    Type::Double,
    Type::Decimal { precision: 38, scale: 9 },
    Type::Date,
    Type::Time,
    Type::Timestamp,
    Type::Timestamptz,
    Type::TimestampNs,
    Type::TimestamptzNs,
    Type::String,
    Type::Uuid,
    Type::Fixed(3),
    Type::Binary,
];

/// Small, so that a block that inflates a lot does not slow the run.
pub fn limits() -> ReadOptions {
    ReadOptions::new().max_block_bytes(128 << 10).max_header_bytes(64 << 10).max_nesting(32)
}
