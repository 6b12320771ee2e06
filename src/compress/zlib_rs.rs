//! Raw deflate, using the pure-Rust zlib-rs.

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};

use super::backend::{Decode, Encode};
use crate::error::{Result, err};

/// Level 1 of zlib-rs uses fixed Huffman codes and its output is 20% larger than Java's, so the
/// default is level 2.
const DEFAULT_LEVEL: u32 = 2;

pub(super) struct Decoder(Decompress);

impl Decode for Decoder {
    fn new() -> Self {
        // `false` selects raw deflate, without the zlib header, as Avro requires.
        Self(Decompress::new(false))
    }

    fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
        self.0.reset(false);
        let status = self.0.decompress(data, out, FlushDecompress::Finish);
        let filled = self.0.total_out() as usize;
        match status {
            Ok(Status::StreamEnd) => Ok(Some(filled)),
            Ok(_) if filled == out.len() => Ok(None),
            _ => Err(err!(Corrupt, "corrupt or incomplete deflate data")),
        }
    }
}

pub(super) struct Encoder(Compress);

impl Encode for Encoder {
    fn new(level: Option<u32>) -> Result<Self> {
        // Levels 10 to 12 exist only in libdeflate.
        let level = level.unwrap_or(DEFAULT_LEVEL).min(9);
        Ok(Self(Compress::new(Compression::new(level), false)))
    }

    fn encode(&mut self, block: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        self.0.reset();
        out.clear();
        loop {
            out.reserve(block.len() + 64);
            let rest = &block[self.0.total_in() as usize..];
            let status = self.0.compress_vec(rest, out, FlushCompress::Finish);
            if status.map_err(std::io::Error::from)? == Status::StreamEnd {
                return Ok(out.len());
            }
        }
    }
}
