//! Raw deflate, using the C library libdeflate.

use std::cell::Cell;

use libdeflater::{CompressionLvl, Compressor, DecompressionError, Decompressor};

use super::backend::{Decode, Encode};
use crate::error::{Result, err};

/// For blocks that the crate's own encoder does not take. This is the fastest level, and its
/// output is 5% to 8% larger than Java's.
const DEFAULT_LEVEL: u32 = 1;

thread_local! {
    /// A decompressor keeps nothing from one block to the next, and setting one up is a large part
    /// of reading a small file, so each thread reuses one.
    static SPARE: Cell<Option<Decompressor>> = const { Cell::new(None) };
}

pub(super) struct Decoder;

impl Decode for Decoder {
    fn new() -> Self {
        Self
    }

    fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
        // `try_with` fails, where `with` would panic, if the thread is already shutting down.
        let mut decompressor = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let outcome = decompressor.deflate_decompress(data, out);
        _ = SPARE.try_with(|spare| spare.set(Some(decompressor)));
        match outcome {
            Ok(filled) => Ok(Some(filled)),
            Err(DecompressionError::InsufficientSpace) => Ok(None),
            Err(DecompressionError::BadData) => {
                Err(err!(Corrupt, "corrupt or incomplete deflate data"))
            }
        }
    }
}

pub(super) struct Encoder(Compressor);

impl Encode for Encoder {
    fn new(level: Option<u32>) -> Result<Self> {
        let level = level.unwrap_or(DEFAULT_LEVEL);
        let known = CompressionLvl::new(level as i32);
        let known = known.map_err(|_| err!(InvalidInput, "deflate has no level {level}"))?;
        Ok(Self(Compressor::new(known)))
    }

    fn encode(&mut self, block: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        out.resize(self.0.deflate_compress_bound(block.len()), 0);
        Ok(self.0.deflate_compress(block, out).map_err(std::io::Error::other)?)
    }
}
