//! Compressing blocks with a codec that is chosen at run time.

use std::ops::RangeInclusive;

use super::backend::Encode;
use super::{Codec, Hint, deflate, guided, snappy, zstandard};
use crate::error::{Result, ensure, err};

/// Compresses the blocks of one file.
pub(crate) struct Compressor(Encoder);

enum Encoder {
    Null,
    /// Deflate with no level set. The library is set up only when a block needs it: one without
    /// hints, or one that the guided encoder declines.
    Guided(guided::Encoder, Option<deflate::Encoder>),
    Deflate(deflate::Encoder),
    Zstandard(zstandard::Encoder),
    Snappy(snappy::Encoder),
}

impl Compressor {
    pub(crate) fn new(codec: Codec, level: Option<u32>) -> Result<Self> {
        let within = |levels: RangeInclusive<u32>| {
            if let Some(level) = level {
                let (known, (low, high)) = (levels.contains(&level), levels.into_inner());
                ensure!(known, InvalidInput, "{codec} has levels {low} to {high}, not {level}");
            }
            Ok(level)
        };
        Ok(Self(match codec {
            Codec::Deflate if level.is_none() => Encoder::Guided(guided::Encoder::default(), None),
            Codec::Deflate => Encoder::Deflate(Encode::new(within(0..=12)?)?),
            Codec::Zstandard => Encoder::Zstandard(Encode::new(within(1..=22)?)?),
            _ if level.is_some() => {
                return Err(err!(InvalidInput, "the codec {codec} has no levels"));
            }
            Codec::Null => Encoder::Null,
            Codec::Snappy => Encoder::Snappy(Encode::new(None)?),
        }))
    }

    /// Returns the compressed block, which is in `buffer`. The null codec returns `block` itself.
    pub(crate) fn compress<'a>(
        &mut self,
        block: &'a [u8],
        hints: &[Hint],
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        let filled = match &mut self.0 {
            Encoder::Null => return Ok(block),
            Encoder::Guided(guided, library) => {
                match (guided.encode(block, hints, buffer), library) {
                    (Some(filled), _) => filled,
                    (None, Some(library)) => library.encode(block, buffer)?,
                    (None, unset) => unset.insert(Encode::new(None)?).encode(block, buffer)?,
                }
            }
            Encoder::Deflate(encoder) => encoder.encode(block, buffer)?,
            Encoder::Zstandard(encoder) => encoder.encode(block, buffer)?,
            Encoder::Snappy(encoder) => encoder.encode(block, buffer)?,
        };
        Ok(&buffer[..filled])
    }
}
