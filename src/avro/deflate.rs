//! Raw deflate, on libdeflate or on zlib-rs.
//!
//! Both decoders ignore bytes after the stream's end, where fastavro leaves part of a checksum.

use crate::error::{Error, err};

pub(super) use backend::{DEFAULT_LEVEL, Decoder, Encoder};

#[cold]
fn corrupt() -> Error {
    err!(Corrupt, "corrupt or incomplete deflate data")
}

#[cfg(feature = "libdeflate")]
mod backend {
    use std::cell::Cell;

    use libdeflater::{CompressionLvl, Compressor, DecompressionError, Decompressor};

    use crate::error::{Result, err};

    /// The fastest level. Its output is 5% to 8% larger than Java's.
    pub(crate) const DEFAULT_LEVEL: u32 = 1;

    thread_local! {
        /// It keeps nothing from one block to the next, and setting one up is a large part of
        /// reading a small file.
        static SPARE: Cell<Option<Decompressor>> = const { Cell::new(None) };
    }

    pub(crate) struct Decoder;

    impl Decoder {
        pub(crate) fn new() -> Self {
            Self
        }

        pub(crate) fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
            let mut decompressor = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
            let outcome = decompressor.deflate_decompress(data, out);
            _ = SPARE.try_with(|spare| spare.set(Some(decompressor)));
            match outcome {
                Ok(filled) => Ok(Some(filled)),
                Err(DecompressionError::InsufficientSpace) => Ok(None),
                Err(DecompressionError::BadData) => Err(super::corrupt()),
            }
        }
    }

    pub(crate) struct Encoder(Compressor);

    impl Encoder {
        pub(crate) fn new(level: u32) -> Result<Self> {
            let known = CompressionLvl::new(level as i32);
            let known = known.map_err(|_| err!(InvalidInput, "deflate has no level {level}"))?;
            Ok(Self(Compressor::new(known)))
        }

        pub(crate) fn encode(&mut self, records: &[u8], out: &mut Vec<u8>) -> Result<usize> {
            out.resize(self.0.deflate_compress_bound(records.len()), 0);
            Ok(self.0.deflate_compress(records, out).map_err(std::io::Error::other)?)
        }
    }
}

#[cfg(not(feature = "libdeflate"))]
mod backend {
    use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};

    use crate::error::Result;

    /// Level 1 of zlib-rs uses fixed Huffman codes, and writes a fifth more than Java.
    pub(crate) const DEFAULT_LEVEL: u32 = 2;

    pub(crate) struct Decoder(Decompress);

    impl Decoder {
        pub(crate) fn new() -> Self {
            Self(Decompress::new(false))
        }

        pub(crate) fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
            self.0.reset(false);
            let status = self.0.decompress(data, out, FlushDecompress::Finish);
            let filled = self.0.total_out() as usize;
            match status {
                Ok(Status::StreamEnd) => Ok(Some(filled)),
                Ok(_) if filled == out.len() => Ok(None),
                _ => Err(super::corrupt()),
            }
        }
    }

    pub(crate) struct Encoder(Compress);

    impl Encoder {
        pub(crate) fn new(level: u32) -> Result<Self> {
            Ok(Self(Compress::new(Compression::new(level.min(9)), false)))
        }

        pub(crate) fn encode(&mut self, records: &[u8], out: &mut Vec<u8>) -> Result<usize> {
            self.0.reset();
            out.clear();
            loop {
                out.reserve(records.len() + 64);
                let rest = &records[self.0.total_in() as usize..];
                let status = self.0.compress_vec(rest, out, FlushCompress::Finish);
                if status.map_err(std::io::Error::from)? == Status::StreamEnd {
                    return Ok(out.len());
                }
            }
        }
    }
}
