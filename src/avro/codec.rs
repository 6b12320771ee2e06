//! Compressing and decompressing blocks.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use super::{deflate, zstandard};
use crate::error::{Error, Result, ensure, err, quoted};

/// How the blocks of a manifest or manifest list are compressed.
///
/// Codecs parse from their names in a file's header (and from `zstd`), and print as them.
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

/// Decompresses block after block into one buffer.
pub(crate) struct Decompressor {
    decoder: Decoder,
    buffer: Vec<u8>,
    /// How much of the buffer the last block fills.
    filled: usize,
    max_bytes: usize,
}

enum Decoder {
    Null,
    Deflate(deflate::Decoder),
    Zstandard(zstandard::Decoder),
    Snappy,
}

impl Decompressor {
    pub(crate) fn new(codec: Codec, max_bytes: usize) -> Self {
        let decoder = match codec {
            Codec::Null => Decoder::Null,
            Codec::Deflate => Decoder::Deflate(deflate::Decoder::new()),
            Codec::Zstandard => Decoder::Zstandard(zstandard::Decoder::new()),
            Codec::Snappy => Decoder::Snappy,
        };
        Self { decoder, buffer: Vec::new(), filled: 0, max_bytes }
    }

    /// The records of `data`, which must be what was last [loaded](Self::load).
    #[inline(always)]
    pub(crate) fn records<'a>(&'a self, data: &'a [u8]) -> &'a [u8] {
        match self.decoder {
            Decoder::Null => data,
            _ => &self.buffer[..self.filled],
        }
    }

    pub(crate) fn load(&mut self, data: &[u8]) -> Result<()> {
        let max = self.max_bytes;
        let too_large =
            || err!(Limit, "the records are over the size limit of {max} bytes a block");
        if matches!(self.decoder, Decoder::Null) || data.is_empty() {
            self.filled = 0;
            return if data.len() <= max { Ok(()) } else { Err(too_large()) };
        }
        // Deflate does not state its size, so guess: enough for a usual block of 64,000 bytes,
        // without clearing that much for a small file.
        let mut size = data.len().saturating_mul(8).min(96 << 10).max(data.len().saturating_mul(3));
        loop {
            self.grow(size.min(max))?;
            if let Some(filled) = self.decoder.decode(data, &mut self.buffer)? {
                self.filled = filled;
                return Ok(());
            }
            if self.buffer.len() >= max {
                return Err(too_large());
            }
            size = self.buffer.len().saturating_mul(4);
        }
    }

    fn grow(&mut self, size: usize) -> Result<()> {
        if size > self.buffer.len() {
            // Free the old buffer first: nothing in it is needed.
            (self.buffer, self.filled) = (Vec::new(), 0);
            let reserved = self.buffer.try_reserve_exact(size).is_ok();
            ensure!(reserved, Limit, "no memory for a block of {size} bytes");
            self.buffer.resize(size, 0);
        }
        Ok(())
    }
}

impl Decoder {
    /// Returns how much of `out` was filled, or `None` if it is too small.
    fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
        match self {
            Self::Null => Ok(Some(0)),
            Self::Deflate(decoder) => decoder.decode(data, out),
            Self::Zstandard(decoder) => decoder.decode(data, out),
            Self::Snappy => {
                let (data, checksum) = data.split_last_chunk().unwrap_or((&[], &[0; 4]));
                let filled = match snap::raw::Decoder::new().decompress(data, out) {
                    Ok(filled) => filled,
                    // Snappy expands by less than 32, so a larger claim is damage.
                    Err(snap::Error::BufferTooSmall { .. }) if out.len() / 32 < data.len() => {
                        return Ok(None);
                    }
                    Err(error) => return Err(err!(Corrupt, "corrupt snappy data ({error})")),
                };
                let matches = crc32fast::hash(&out[..filled]) == u32::from_be_bytes(*checksum);
                ensure!(matches, Corrupt, "snappy checksum mismatch");
                Ok(Some(filled))
            }
        }
    }
}

/// Compresses block after block.
pub(super) enum Compressor {
    Null,
    Deflate(deflate::Encoder),
    Zstandard(zstandard::Encoder),
    Snappy(Box<snap::raw::Encoder>),
}

impl Compressor {
    pub(super) fn new(codec: Codec, level: Option<u32>) -> Result<Self> {
        let within = |levels: RangeInclusive<u32>, default: u32| {
            let (level, (low, high)) = (level.unwrap_or(default), levels.into_inner());
            let known = (low..=high).contains(&level);
            ensure!(known, InvalidInput, "{codec} has levels {low} to {high}, not {level}");
            Ok(level)
        };
        Ok(match codec {
            Codec::Deflate => {
                Self::Deflate(deflate::Encoder::new(within(0..=12, deflate::DEFAULT_LEVEL)?)?)
            }
            Codec::Zstandard => Self::Zstandard(zstandard::Encoder::new(within(1..=22, 1)?)?),
            _ if level.is_some() => {
                return Err(err!(InvalidInput, "the codec {codec} has no levels"));
            }
            Codec::Null => Self::Null,
            Codec::Snappy => Self::Snappy(Box::new(snap::raw::Encoder::new())),
        })
    }

    /// Compresses `records`, using `buffer` for the result if it needs one.
    pub(super) fn compress<'a>(
        &mut self,
        records: &'a [u8],
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        let filled = match self {
            Self::Null => return Ok(records),
            Self::Deflate(encoder) => encoder.encode(records, buffer)?,
            Self::Zstandard(encoder) => encoder.encode(records, buffer)?,
            Self::Snappy(encoder) => {
                buffer.resize(snap::raw::max_compress_len(records.len()) + 4, 0);
                let filled = encoder.compress(records, buffer).map_err(std::io::Error::from)?;
                buffer[filled..][..4].copy_from_slice(&crc32fast::hash(records).to_be_bytes());
                filled + 4
            }
        };
        Ok(&buffer[..filled])
    }
}
