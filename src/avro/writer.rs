//! Writing a container file, one block at a time.

use std::io::Write;

use super::{MAGIC, SyncMarker, put_bytes, put_long};
use crate::compress::{Codec, Compressor};
use crate::error::{Result, ensure};

pub(crate) struct Writer<W> {
    out: W,
    codec: Codec,
    compressor: Compressor,
    sync: SyncMarker,
    block_bytes: usize,
    /// The open block's records, and how many they are.
    records: Vec<u8>,
    count: i64,
    /// Set while the open block follows one of another file, and so ends where that does.
    mirrors: bool,
    compressed: Vec<u8>,
    /// Bytes on their way out. The header waits here for the first block, so that a writer that
    /// gets no further writes nothing, and each block takes one call of an unbuffered `out`.
    pending: Vec<u8>,
    written: u64,
    /// Set once a block may be lost or half written.
    failed: bool,
}

impl<W: Write> Writer<W> {
    pub(crate) fn new<'a>(
        out: W,
        metadata: impl IntoIterator<Item = (&'a str, &'a [u8])>,
        codec: Codec,
        level: Option<u32>,
        block_bytes: usize,
    ) -> Result<Self> {
        let compressor = Compressor::new(codec, level)?;
        let (sync, codec_name) = (uuid::Uuid::new_v4().into_bytes(), codec.to_string());
        let mut metadata: Vec<(&str, &[u8])> = metadata.into_iter().collect();
        metadata.push(("avro.codec", codec_name.as_bytes()));

        let size: usize = metadata.iter().map(|(key, value)| key.len() + value.len() + 8).sum();
        let mut pending = Vec::with_capacity(size + 4096);
        pending.extend_from_slice(MAGIC);
        put_long(&mut pending, metadata.len() as i64);
        for (key, value) in metadata {
            put_bytes(&mut pending, key.as_bytes());
            put_bytes(&mut pending, value);
        }
        pending.push(0);
        pending.extend_from_slice(&sync);
        let (records, compressed) = (Vec::with_capacity(4096), Vec::new());
        let (count, written, failed) = (0, 0, false);
        Ok(Self {
            out,
            codec,
            mirrors: false,
            compressor,
            sync,
            block_bytes,
            records,
            count,
            compressed,
            pending,
            written,
            failed,
        })
    }

    /// Adds the record that `encode` appends, or nothing if it fails.
    #[inline]
    pub(crate) fn append(&mut self, encode: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        self.check()?;
        let start = self.records.len();
        encode(&mut self.records).inspect_err(|_| self.records.truncate(start))?;
        self.count += 1;
        let is_full = self.records.len() >= self.block_bytes && !self.mirrors;
        if is_full { self.close_block() } else { Ok(()) }
    }

    /// Starts a block that may turn out equal to one of `size` bytes in another file. Small blocks
    /// are better joined, and huge ones divided.
    pub(crate) fn mirror(&mut self, codec: Codec, size: usize) -> Result<()> {
        let sizes = self.block_bytes / 2..self.block_bytes.saturating_mul(4);
        self.mirrors = codec == self.codec && sizes.contains(&size);
        if self.mirrors { self.close_block() } else { Ok(()) }
    }

    /// Ends that block, given the other's `records` and the `data` that they compress to.
    pub(crate) fn end_mirror(&mut self, records: &[u8], data: &[u8]) -> Result<()> {
        match std::mem::take(&mut self.mirrors) {
            true => self.send((self.records == records).then_some(data)),
            false => Ok(()),
        }
    }

    /// The size of the file so far, without the open block.
    pub(crate) fn closed_bytes(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    /// The size of the open block before compression.
    pub(crate) fn open_bytes(&self) -> u64 {
        self.records.len() as u64
    }

    /// Sends the open block out. An empty one is left out: Java would take it for the file's end.
    pub(crate) fn close_block(&mut self) -> Result<()> {
        self.send(None)
    }

    fn send(&mut self, compressed: Option<&[u8]>) -> Result<()> {
        self.check()?;
        self.failed = true;
        if self.count > 0 {
            let data = match compressed {
                Some(data) => data,
                None => self.compressor.compress(&self.records, &mut self.compressed)?,
            };
            put_long(&mut self.pending, self.count);
            put_bytes(&mut self.pending, data);
            self.pending.extend_from_slice(&self.sync);
        }
        self.out.write_all(&self.pending)?;
        self.written += self.pending.len() as u64;
        self.pending.clear();
        self.records.clear();
        (self.count, self.failed) = (0, false);
        Ok(())
    }

    /// Returns the output and the length of the file.
    pub(crate) fn finish(mut self) -> Result<(W, u64)> {
        self.close_block()?;
        self.out.flush()?;
        Ok((self.out, self.written))
    }

    #[inline]
    fn check(&self) -> Result<()> {
        ensure!(!self.failed, Io, "an earlier write failed, so the file cannot be completed");
        Ok(())
    }
}
