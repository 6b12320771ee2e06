//! Decompressing blocks with a codec that is chosen at run time, up to a size limit.

use super::backend::Decode;
use super::budget::Reservation;
use super::{Codec, deflate, snappy, zstandard};
use crate::error::{Result, err};

/// Decompresses the blocks of one file, one at a time, into a reused buffer.
pub(crate) struct Decompressor {
    decoder: Decoder,
    buffer: Vec<u8>,
    /// How much of the buffer the last block fills.
    filled: usize,
    max_bytes: usize,
    /// The buffer's reservation in the shared memory budget, or `None` if the budget does not
    /// apply.
    reservation: Option<Reservation>,
}

enum Decoder {
    Null,
    Deflate(deflate::Decoder),
    Zstandard(zstandard::Decoder),
    Snappy(snappy::Decoder),
}

impl Decompressor {
    pub(crate) fn new(codec: Codec, max_bytes: usize) -> Self {
        let decoder = match codec {
            Codec::Null => Decoder::Null,
            Codec::Deflate => Decoder::Deflate(Decode::new()),
            Codec::Zstandard => Decoder::Zstandard(Decode::new()),
            Codec::Snappy => Decoder::Snappy(Decode::new()),
        };
        Self { decoder, buffer: Vec::new(), filled: 0, max_bytes, reservation: None }
    }

    /// Counts the buffer against the process-wide memory budget, so that loading a large block
    /// waits until other threads have left room for it. A thread must use only one such
    /// decompressor at a time, or it could deadlock waiting for itself.
    pub(crate) fn share_budget(&mut self) {
        self.reservation = Some(Reservation::default());
    }

    /// The decompressed bytes of `data`, which must be the block that was last
    /// [loaded](Self::load). The null codec returns `data` itself, without a copy.
    #[inline(always)]
    pub(crate) fn decompressed<'a>(&'a self, data: &'a [u8]) -> &'a [u8] {
        match self.decoder {
            Decoder::Null => data,
            _ => &self.buffer[..self.filled],
        }
    }

    /// Decompresses a block into the buffer, which grows as needed up to the size limit.
    pub(crate) fn load(&mut self, data: &[u8]) -> Result<()> {
        let max = self.max_bytes;
        let too_large =
            || err!(Limit, "the records are over the size limit of {max} bytes a block");
        if matches!(self.decoder, Decoder::Null) || data.is_empty() {
            self.filled = 0;
            return if data.len() <= max { Ok(()) } else { Err(too_large()) };
        }
        // Deflate does not store the decompressed size, so start from a guess and retry with a
        // larger buffer. The guess covers a usual block of 64,000 bytes, but avoids zeroing that
        // much memory for a small file.
        let mut size = data.len().saturating_mul(8).min(96 << 10).max(data.len().saturating_mul(3));
        loop {
            self.grow(size.min(max))?;
            if let Some(filled) = self.decode(data)? {
                self.filled = filled;
                return Ok(());
            }
            if self.buffer.len() >= max {
                return Err(too_large());
            }
            size = self.buffer.len().saturating_mul(4);
        }
    }

    fn decode(&mut self, data: &[u8]) -> Result<Option<usize>> {
        match &mut self.decoder {
            Decoder::Null => Ok(Some(0)),
            Decoder::Deflate(decoder) => decoder.decode(data, &mut self.buffer),
            Decoder::Zstandard(decoder) => decoder.decode(data, &mut self.buffer),
            Decoder::Snappy(decoder) => decoder.decode(data, &mut self.buffer),
        }
    }

    fn grow(&mut self, size: usize) -> Result<()> {
        if size > self.buffer.len() {
            // Free the old buffer first: nothing in it is needed.
            (self.buffer, self.filled) = (Vec::new(), 0);
            if let Some(reservation) = &mut self.reservation {
                reservation.resize(size);
            }
            self.buffer = bytemuck::allocation::try_zeroed_vec(size)
                .map_err(|()| err!(Limit, "no memory for a block of {size} bytes"))?;
        }
        Ok(())
    }
}
