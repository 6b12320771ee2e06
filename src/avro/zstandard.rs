//! Zstandard, on the reference library or on ruzstd.

pub(super) use backend::{Decoder, Encoder};

#[cfg(feature = "zstd")]
mod backend {
    use zstd::zstd_safe::{self, DCtx, zstd_sys::ZSTD_ErrorCode};

    use crate::error::{Result, err};

    /// The library returns its error codes negated.
    const TOO_SMALL: usize = (ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall as usize).wrapping_neg();

    pub(crate) struct Decoder(DCtx<'static>);

    impl Decoder {
        pub(crate) fn new() -> Self {
            Self(DCtx::create())
        }

        pub(crate) fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
            match self.0.decompress(out, data) {
                Ok(filled) => Ok(Some(filled)),
                Err(TOO_SMALL) if !claims_to_fit(data, out.len()) => Ok(None),
                Err(code) => Err(err!(
                    Corrupt,
                    "corrupt zstandard data ({})",
                    zstd_safe::get_error_name(code)
                )),
            }
        }
    }

    /// Whether `data` is one frame that states a size within `room`. The library says "too small"
    /// also of a damaged frame that outgrows its own size, and no larger buffer mends that.
    fn claims_to_fit(data: &[u8], room: usize) -> bool {
        zstd_safe::find_frame_compressed_size(data) == Ok(data.len())
            && matches!(zstd_safe::get_frame_content_size(data), Ok(Some(n)) if n <= room as u64)
    }

    pub(crate) struct Encoder(zstd::bulk::Compressor<'static>);

    impl Encoder {
        pub(crate) fn new(level: u32) -> Result<Self> {
            Ok(Self(zstd::bulk::Compressor::new(level as i32)?))
        }

        pub(crate) fn encode(&mut self, records: &[u8], out: &mut Vec<u8>) -> Result<usize> {
            out.resize(zstd_safe::compress_bound(records.len()), 0);
            Ok(self.0.compress_to_buffer(records, &mut out[..])?)
        }
    }
}

#[cfg(not(feature = "zstd"))]
mod backend {
    use ruzstd::decoding::{FrameDecoder, errors::FrameDecoderError};
    use ruzstd::encoding::{CompressionLevel, compress};

    use crate::error::{Result, ensure, err};

    pub(crate) struct Decoder(Box<FrameDecoder>);

    impl Decoder {
        pub(crate) fn new() -> Self {
            Self(Box::new(FrameDecoder::new()))
        }

        pub(crate) fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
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

    pub(crate) struct Encoder;

    impl Encoder {
        /// ruzstd has one level.
        pub(crate) fn new(_level: u32) -> Result<Self> {
            Ok(Self)
        }

        pub(crate) fn encode(&mut self, records: &[u8], out: &mut Vec<u8>) -> Result<usize> {
            out.clear();
            compress(records, &mut *out, CompressionLevel::Fastest);
            Ok(out.len())
        }
    }
}
