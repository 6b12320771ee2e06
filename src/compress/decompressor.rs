//! Decompressing with whichever codec a file has, within a limit.

use super::backend::Decode;
use super::budget::Reservation;
use super::{Codec, deflate, snappy, zstandard};
use crate::error::{Result, ensure, err};

/// Decompresses block after block into one buffer.
pub(crate) struct Decompressor {
    decoder: Decoder,
    buffer: Vec<u8>,
    /// How much of the buffer the last block fills.
    filled: usize,
    max_bytes: usize,
    /// The buffer's part of the shared budget, if it counts against it.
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

    /// Makes a large block wait until the other threads have left room for it. A thread must use
    /// only one such decompressor at a time, or it could wait for itself.
    pub(crate) fn share_budget(&mut self) {
        self.reservation = Some(Reservation::default());
    }

    /// The decompressed bytes of `data`, which must be what was last [loaded](Self::load).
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
            let reserved = self.buffer.try_reserve_exact(size).is_ok();
            ensure!(reserved, Limit, "no memory for a block of {size} bytes");
            self.buffer.resize(size, 0);
        }
        Ok(())
    }
}
