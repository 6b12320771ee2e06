//! Passing one manifest's entries into another, without compressing again what has not changed.

use std::io::Write;

use super::{ManifestEntry, ManifestReader, ManifestWriter};
use crate::error::Result;

impl<W: Write> ManifestWriter<W> {
    /// Lets `write` put what it likes for each entry of `reader`. Where that gives the very bytes of
    /// one of the reader's blocks, the block is copied as it is stored.
    pub(crate) fn copy(
        &mut self,
        mut reader: ManifestReader<'_>,
        mut write: impl FnMut(&mut Self, &ManifestEntry<'_>) -> Result<()>,
    ) -> Result<()> {
        let codec = reader.header().codec();
        loop {
            if let Some(records) = reader.records.unread_block()? {
                self.container.mirror(codec, records.len())?;
            }
            match reader.next_entry()? {
                Some(entry) => write(self, &entry)?,
                None => return Ok(()),
            }
            if let Some((records, data)) = reader.records.finished_block() {
                self.container.end_mirror(records, data)?;
            }
        }
    }
}
