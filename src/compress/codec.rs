//! The codecs and their names.

use std::{fmt, str::FromStr};

use crate::error::{Error, Result, err, quoted};

/// How the blocks of a manifest or manifest list are compressed.
///
/// Zstandard, as this crate writes it, and Snappy have a checksum for each block. Null and deflate
/// have none, so with those codecs a damaged byte can go unnoticed and change a value.
///
/// Codecs parse from, and print as, their names in an Avro header. `zstd` also parses.
///
/// There is an example at [`WriteOptions`](crate::WriteOptions).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Codec {
    /// No compression.
    Null,
    /// Deflate, which every engine reads.
    #[default]
    Deflate,
    /// Zstandard, which older DuckDB does not read.
    Zstandard,
    /// Snappy, which older iceberg-rust does not read.
    Snappy,
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "null" => Ok(Self::Null),
            "deflate" => Ok(Self::Deflate),
            "zstandard" | "zstd" => Ok(Self::Zstandard),
            "snappy" => Ok(Self::Snappy),
            _ => Err(err!(
                Unsupported,
                "the codec {} is not supported, only null, deflate, zstandard and snappy",
                quoted(name)
            )),
        }
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Null => "null",
            Self::Deflate => "deflate",
            Self::Zstandard => "zstandard",
            Self::Snappy => "snappy",
        })
    }
}
