//! Passing one manifest's entries into another, without compressing again what has not changed.

use std::io::Write;

use super::{ManifestReader, ManifestWriter};
use crate::error::Result;

impl<W: Write> ManifestWriter<W> {
    /// Starts and ends this writer's blocks where `reader`'s do. Call it before the reader's first
    /// entry and after each one. A block that comes out the same as the reader's, byte for byte, is
    /// then copied as it is stored instead of being compressed again.
    pub(crate) fn follow_blocks(&mut self, reader: &mut ManifestReader<'_>) -> Result<()> {
        if let Some((records, data)) = reader.records.finished_block() {
            self.container.end_mirror(records, data)?;
        }
        let codec = reader.header().codec();
        match reader.records.unread_block()? {
            Some(records) => self.container.mirror(codec, records.len()),
            None => Ok(()),
        }
    }
}
