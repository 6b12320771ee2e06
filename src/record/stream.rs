//! Reading the records of a file, block by block.

use std::sync::Arc;

use super::decode::Decoder;
use super::row::FieldValues;
use super::{FixedEncoding, Plan, Row, SkipMetrics, Visitor};
use crate::avro::{Block, Blocks, ExpansionBudget, Header};
use crate::compress::Decompressor;
use crate::error::{Error, ErrorKind, Result, ensure, err};

/// Validates what the decoder cannot: that a decoded row makes a valid entry.
type Check = fn(Row<'_>) -> Result<()>;

/// A stream of the records of a manifest or manifest list.
pub(crate) struct Records<'a> {
    plan: Arc<Plan>,
    pub(crate) fixed: FixedEncoding,
    blocks: Blocks<'a>,
    decompressor: Decompressor,
    expansion_budget: Option<ExpansionBudget>,
    /// Boxed, since a reader is moved several times as it is set up.
    values: Box<FieldValues>,
    block: Block<'a>,
    /// The number of records read from the current block.
    read: u64,
    /// The offset of the next record in the decompressed block.
    offset: usize,
    /// If set, each block is validated with this function first, and skipped if it is damaged.
    salvage: Option<Check>,
    /// The damage that salvage has skipped so far.
    pub(crate) skipped: Vec<Error>,
    /// The first error. Every later call returns it again, so that a damaged file never appears to
    /// end normally.
    failure: Option<(ErrorKind, String)>,
}

impl<'a> Records<'a> {
    pub(crate) fn new(
        header: &Header<'a>,
        plan: Arc<Plan>,
        max_block_bytes: usize,
        salvage: Option<Check>,
    ) -> Self {
        Self {
            plan,
            fixed: FixedEncoding::Spec,
            blocks: header.blocks.clone(),
            decompressor: Decompressor::new(header.codec, max_block_bytes),
            expansion_budget: None,
            values: Box::new(FieldValues::new()),
            block: Block::default(),
            read: 0,
            offset: 0,
            salvage,
            skipped: Vec::new(),
            failure: None,
        }
    }

    /// Limits how far the file may expand, and makes large blocks share one budget between threads.
    pub(crate) fn limit_memory(&mut self) {
        self.expansion_budget = Some(ExpansionBudget::new(self.blocks.share_of_header()));
        self.decompressor.share_budget();
    }

    /// Whether another record follows.
    #[inline(always)]
    pub(crate) fn has_next(&mut self) -> Result<bool> {
        if self.read < self.block.count && self.failure.is_none() {
            return Ok(true);
        }
        self.next_block()
    }

    /// Decodes the record that [`has_next`](Self::has_next) found, and gives it to `build`.
    #[inline(always)]
    pub(crate) fn next<'r, T>(
        &'r mut self,
        visitor: &mut impl Visitor<'r>,
        build: impl FnOnce(Row<'r>) -> Result<T>,
    ) -> Result<T> {
        let block = self.decompressor.decompressed(self.block.data);
        self.read += 1;
        let mut decoder =
            Decoder { plan: &self.plan, fixed: self.fixed, block, values: &mut self.values };
        let decoded = if self.offset < block.len() {
            decoder.record(self.offset, visitor)
        } else {
            Err(err!(Corrupt, "the block ends before its last record"))
        };
        let error = match decoded {
            Ok(end) if self.read == self.block.count && end < block.len() => {
                left_over(block.len() - end)
            }
            Ok(end) => {
                self.offset = end;
                match build(Row { block, values: &self.values }) {
                    Err(error) => error,
                    built => return built,
                }
            }
            Err(error) => error,
        };
        let error =
            error.at(format_args!("{}, record {} of {}", self.block, self.read, self.block.count));
        self.failure = Some((error.kind(), error.to_string()));
        Err(error)
    }

    /// The decompressed block of the next record, if that record is the first in its block.
    #[inline]
    pub(crate) fn unread_block(&mut self) -> Result<Option<&[u8]>> {
        Ok((self.has_next()? && self.read == 0)
            .then(|| self.decompressor.decompressed(self.block.data)))
    }

    /// The current block, decompressed and as stored, if all of its records have been read.
    #[inline]
    pub(crate) fn finished_block(&self) -> Option<(&[u8], &[u8])> {
        let data = self.block.data;
        (self.read == self.block.count).then(|| (self.decompressor.decompressed(data), data))
    }

    /// Handles damage found outside a record. When salvaging, it is added to `skipped`. Otherwise
    /// it is returned, and every later read fails too.
    pub(crate) fn report(&mut self, error: Error) -> Result<()> {
        if self.salvage.is_none() {
            self.failure = Some((error.kind(), error.to_string()));
            return Err(error);
        }
        self.skipped.push(error);
        Ok(())
    }

    /// Advances to the next block that has records. Returns false at the end of the file.
    #[inline(never)]
    fn next_block(&mut self) -> Result<bool> {
        if let Some((kind, message)) = &self.failure {
            return Err(Error::new(*kind, format_args!("{message}")));
        }
        loop {
            let start = self.blocks.offset();
            let loaded = match (self.load(), self.salvage) {
                (Ok(true), Some(check)) => self.try_block(check).map(|()| true),
                (loaded, _) => loaded,
            };
            match loaded {
                Ok(true) if self.block.count == 0 => {}
                Ok(more) => return Ok(more),
                Err(error) if self.salvage.is_none() => self.report(error)?,
                Err(error) => {
                    self.block = Block::default();
                    self.report(
                        error.at(format_args!("skipped {} bytes", self.blocks.offset() - start)),
                    )?;
                }
            }
        }
    }

    /// Moves to the next block and decompresses it. Returns false at the end of the file.
    pub(crate) fn load(&mut self) -> Result<bool> {
        (self.block, self.read, self.offset) = (Block::default(), 0, 0);
        let Some(block) = self.blocks.next().transpose()? else { return Ok(false) };
        self.decompressor.load(block.data).map_err(|error| error.at(block))?;
        let size = self.decompressor.decompressed(block.data).len();
        ensure!(block.count > 0 || size == 0, Corrupt, "{block}: {}", left_over(size));
        if let Some(expansion_budget) = &mut self.expansion_budget {
            let taken = expansion_budget.take(block.count, block.data.len(), size);
            taken.map_err(|error| error.at(block))?;
        }
        self.block = block;
        Ok(true)
    }

    /// Decodes every record of the loaded block, passes each to `check`, and rewinds to the block's
    /// start. Deflate has no checksum, so a record can be trusted only if its whole block decodes.
    pub(crate) fn try_block(&mut self, mut check: impl FnMut(Row<'_>) -> Result<()>) -> Result<()> {
        let outcome =
            (0..self.block.count).try_for_each(|_| self.next(&mut SkipMetrics, &mut check));
        (self.read, self.offset, self.failure) = (0, 0, None);
        outcome
    }
}

#[cold]
fn left_over(bytes: usize) -> Error {
    err!(Corrupt, "{bytes} bytes are left after the block's last record")
}
