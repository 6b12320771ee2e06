//! Writing a container file, one block at a time.

use std::io::Write;

use super::{ExpansionBudget, MAGIC, SyncMarker, put_bytes, put_long};
use crate::compress::{Codec, Compressor, Hint};
use crate::error::{Result, ensure};

/// Writes an Avro container file, collecting records into blocks and compressing each block.
pub(crate) struct Writer<W> {
    out: W,
    codec: Codec,
    compressor: Compressor,
    sync: SyncMarker,
    /// The uncompressed size at which the open block is closed.
    block_bytes: usize,
    /// The encoded records of the open block. `count` is their number.
    records: Vec<u8>,
    count: i64,
    /// Where the sections of those records start, for the compressor.
    hints: Vec<Hint>,
    /// Set while the open block tracks a block of another file. It then ends where that block ends,
    /// instead of at `block_bytes`.
    is_copying_block: bool,
    compressed: Vec<u8>,
    /// Bytes not yet written to `out`. The header is held here until the first block, so that a
    /// writer that is dropped before then writes nothing. Each block also reaches `out` in a single
    /// call, so `out` needs no buffering.
    pending: Vec<u8>,
    written: u64,
    expansion_budget: Option<ExpansionBudget>,
    /// Set once a block may have been lost or partly written.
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
            is_copying_block: false,
            compressor,
            sync,
            block_bytes,
            records,
            count,
            hints: Vec::with_capacity(64),
            compressed,
            pending,
            written,
            expansion_budget: None,
            failed,
        })
    }

    /// Refuses to write a file that a reader with the limit on expansion would refuse.
    pub(crate) fn limit_expansion(&mut self) {
        self.expansion_budget = Some(ExpansionBudget::new(self.pending.len()));
    }

    /// Adds the record that `encode` appends, with any hints about it, or nothing if it fails.
    #[inline]
    pub(crate) fn append(
        &mut self,
        encode: impl FnOnce(&mut Vec<u8>, &mut Vec<Hint>) -> Result<()>,
    ) -> Result<()> {
        self.check()?;
        let (start, hint_count) = (self.records.len(), self.hints.len());
        encode(&mut self.records, &mut self.hints).inspect_err(|_| {
            self.records.truncate(start);
            self.hints.truncate(hint_count);
        })?;
        self.count += 1;
        let is_full = self.records.len() >= self.block_bytes && !self.is_copying_block;
        if is_full { self.close_block() } else { Ok(()) }
    }

    /// Starts a block that may turn out identical to a source block in another file, which has the
    /// given codec and uncompressed size.
    ///
    /// This does nothing if the codec differs, or if the source block is so small that it is better
    /// merged or so large that it is better split.
    pub(crate) fn begin_block_copy(&mut self, codec: Codec, size: usize) -> Result<()> {
        let sizes = self.block_bytes / 2..self.block_bytes.saturating_mul(4);
        self.is_copying_block = codec == self.codec && sizes.contains(&size);
        if self.is_copying_block { self.close_block() } else { Ok(()) }
    }

    /// Ends the block that [`begin_block_copy`](Self::begin_block_copy) started. If its bytes equal
    /// the source block's `records`, the source's compressed `data` is written as it is. Otherwise
    /// the block is compressed as usual.
    pub(crate) fn end_block_copy(&mut self, records: &[u8], data: &[u8]) -> Result<()> {
        match std::mem::take(&mut self.is_copying_block) {
            true => self.write_block((self.records == records).then_some(data)),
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

    /// Compresses and writes the open block. An empty block is omitted, because Java would treat it
    /// as the end of the file.
    pub(crate) fn close_block(&mut self) -> Result<()> {
        self.write_block(None)
    }

    /// Writes the open block, using `compressed` as its data if that is given.
    fn write_block(&mut self, compressed: Option<&[u8]>) -> Result<()> {
        self.check()?;
        // Cleared at the end, so that any early return leaves the writer marked as failed.
        self.failed = true;
        if self.count > 0 {
            let data = match compressed {
                Some(data) => data,
                None => {
                    self.compressor.compress(&self.records, &self.hints, &mut self.compressed)?
                }
            };
            if let Some(budget) = &mut self.expansion_budget {
                budget.take(self.count as u64, data.len(), self.records.len())?;
            }
            put_long(&mut self.pending, self.count);
            put_bytes(&mut self.pending, data);
            self.pending.extend_from_slice(&self.sync);
        }
        self.out.write_all(&self.pending)?;
        self.written += self.pending.len() as u64;
        self.pending.clear();
        self.records.clear();
        self.hints.clear();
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
