//! Zstandard, using the reference C library.

use zstd::zstd_safe::{self, DCtx, zstd_sys::ZSTD_ErrorCode};

use super::backend::{Decode, Encode};
use crate::error::{Result, err};

/// The error code for an output buffer that is too small. The library negates its error codes.
const TOO_SMALL: usize = (ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall as usize).wrapping_neg();

pub(super) struct Decoder(DCtx<'static>);

impl Decode for Decoder {
    fn new() -> Self {
        Self(DCtx::create())
    }

    fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
        match self.0.decompress(out, data) {
            Ok(filled) => Ok(Some(filled)),
            Err(TOO_SMALL) if !claims_to_fit(data, out.len()) => Ok(None),
            Err(code) => {
                Err(err!(Corrupt, "corrupt zstandard data ({})", zstd_safe::get_error_name(code)))
            }
        }
    }
}

/// Whether `data` is a single frame whose declared size is at most `room`. The library also reports
/// "too small" for a damaged frame that exceeds its own declared size, and retrying with a larger
/// buffer would not help then.
fn claims_to_fit(data: &[u8], room: usize) -> bool {
    zstd_safe::find_frame_compressed_size(data) == Ok(data.len())
        && matches!(zstd_safe::get_frame_content_size(data), Ok(Some(n)) if n <= room as u64)
}

pub(super) struct Encoder(zstd::bulk::Compressor<'static>);

impl Encode for Encoder {
    fn new(level: Option<u32>) -> Result<Self> {
        let mut compressor = zstd::bulk::Compressor::new(level.unwrap_or(1) as i32)?;
        // Without a checksum, about half of all flipped bits silently decode to different entries.
        compressor.include_checksum(true)?;
        Ok(Self(compressor))
    }

    fn encode(&mut self, block: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        out.resize(zstd_safe::compress_bound(block.len()), 0);
        Ok(self.0.compress_to_buffer(block, &mut out[..])?)
    }
}
