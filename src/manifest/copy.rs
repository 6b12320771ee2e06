//! Copying entries from one manifest to another without recompressing the blocks that are
//! unchanged.

use std::io::Write;

use super::{ManifestReader, ManifestWriter};
use crate::error::Result;

impl<W: Write> ManifestWriter<W> {
    /// Aligns this writer's block boundaries with those of `reader`. Call it before the reader's
    /// first entry and after each one. When a block encodes to exactly the same bytes as the
    /// reader's, the reader's compressed block is copied instead of compressing it again.
    pub(crate) fn follow_blocks(&mut self, reader: &mut ManifestReader<'_>) -> Result<()> {
        if let Some((records, data)) = reader.records.finished_block() {
            self.container.end_block_copy(records, data)?;
        }
        let codec = reader.header().codec();
        match reader.records.unread_block()? {
            Some(records) => self.container.begin_block_copy(codec, records.len()),
            None => Ok(()),
        }
    }
}
