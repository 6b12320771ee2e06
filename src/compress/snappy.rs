//! Snappy as Avro frames it: raw Snappy, followed by the CRC-32 of the uncompressed bytes.

use super::backend::{Decode, Encode};
use crate::error::{Result, ensure, err};

pub(super) struct Decoder;

impl Decode for Decoder {
    fn new() -> Self {
        Self
    }

    fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
        let (data, checksum) = data.split_last_chunk().unwrap_or((&[], &[0; 4]));
        let filled = match snap::raw::Decoder::new().decompress(data, out) {
            Ok(filled) => filled,
            // Snappy data expands less than 32 times. If a buffer of that size is still too small,
            // the declared size is damaged, and the buffer should not grow further.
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

pub(super) struct Encoder(Box<snap::raw::Encoder>);

impl Encode for Encoder {
    fn new(_level: Option<u32>) -> Result<Self> {
        Ok(Self(Box::new(snap::raw::Encoder::new())))
    }

    fn encode(&mut self, block: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        out.resize(snap::raw::max_compress_len(block.len()) + 4, 0);
        let filled = self.0.compress(block, out).map_err(std::io::Error::from)?;
        out[filled..][..4].copy_from_slice(&crc32fast::hash(block).to_be_bytes());
        Ok(filled + 4)
    }
}
