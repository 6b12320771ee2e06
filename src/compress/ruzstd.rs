//! Zstandard, using the pure-Rust ruzstd, which has one level and always writes a checksum.

use ruzstd::decoding::{FrameDecoder, errors::FrameDecoderError};
use ruzstd::encoding::{CompressionLevel, compress};

use super::backend::{Decode, Encode};
use crate::error::{Result, ensure, err};

pub(super) struct Decoder(Box<FrameDecoder>);

impl Decode for Decoder {
    fn new() -> Self {
        Self(Box::new(FrameDecoder::new()))
    }

    fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
        let filled = match self.0.decode_all(data, out) {
            Ok(filled) => filled,
            Err(FrameDecoderError::TargetTooSmall) => return Ok(None),
            Err(error) => return Err(err!(Corrupt, "corrupt zstandard data ({error})")),
        };
        // ruzstd leaves this comparison to its caller.
        let stored = self.0.get_checksum_from_data();
        let sound = stored.is_none() || stored == self.0.get_calculated_checksum();
        ensure!(sound, Corrupt, "zstandard checksum mismatch");
        Ok(Some(filled))
    }
}

pub(super) struct Encoder;

impl Encode for Encoder {
    fn new(_level: Option<u32>) -> Result<Self> {
        Ok(Self)
    }

    fn encode(&mut self, block: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        out.clear();
        compress(block, &mut *out, CompressionLevel::Fastest);
        Ok(out.len())
    }
}
