//! The limit on how far a file may expand when it is read.
//!
//! Real manifests expand 5 to 50 times. A small file that repeats one entry millions of times would
//! make its reader keep gigabytes, though each of its blocks is within the limit for one block.

use crate::avro::{Block, Blocks};
use crate::error::{Result, err};

/// Any file may expand to this size, and to [`MAX_RATIO`] times its own size more.
const BASE_BYTES: u64 = 8 << 20;
const MAX_RATIO: u64 = 512;

/// What each record counts for besides its own bytes, since a decoded entry has a fixed size too.
const RECORD_BYTES: u64 = 128;

/// How much more the blocks read so far could have expanded to. It grows with each block, so a
/// file that is over the limit throughout is refused near its start.
pub(super) struct Allowance(u64);

impl Allowance {
    /// Blocks that are only a part of their file get their share of the base size.
    pub(super) fn of(blocks: &Blocks<'_>) -> Self {
        Self((BASE_BYTES as f64 * blocks.share_of_file()) as u64)
    }

    /// Counts a block that takes `bytes` when decompressed.
    pub(super) fn take(&mut self, block: &Block<'_>, bytes: usize) -> Result<()> {
        // A block cannot have more records than bytes. Decoding reports that as damage.
        let size = block.count.min(bytes as u64) * RECORD_BYTES + bytes as u64;
        let allowed = self.0.saturating_add(block.data.len() as u64 * MAX_RATIO);
        self.0 = allowed.checked_sub(size).ok_or_else(|| {
            err!(Limit, "the entries expand to over the limit of {MAX_RATIO} times the file's size")
        })?;
        Ok(())
    }
}
