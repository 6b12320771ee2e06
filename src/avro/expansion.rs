//! The limit on how far a file may expand when it is read.
//!
//! Real manifests expand 5 to 50 times. A small file that repeats one entry millions of times would
//! make its reader hold gigabytes, even though each block is within the size limit for a block.

use crate::error::{Result, err};

/// A file may expand to this many times its own size, header included. There is no fixed allowance
/// on top, which many small files would multiply.
const MAX_RATIO: u64 = 512;

/// The bytes charged for each record on top of its encoded size, for the fixed size of a decoded
/// entry.
const RECORD_BYTES: u64 = 128;

/// The number of bytes by which a file may still expand. Each block adds to the budget as it is
/// read, so a file that exceeds the ratio throughout is refused near its start.
pub(crate) struct ExpansionBudget(u64);

impl ExpansionBudget {
    /// The budget before the first block, which this many bytes of the header pay for.
    pub(crate) fn new(header_bytes: usize) -> Self {
        Self(header_bytes as u64 * MAX_RATIO)
    }

    /// Charges for a block of `count` records that takes `stored` bytes in the file and `bytes` when
    /// decompressed. Fails if that exceeds the budget.
    pub(crate) fn take(&mut self, count: u64, stored: usize, bytes: usize) -> Result<()> {
        // A valid block cannot have more records than bytes. Cap the count, so that the decoder
        // reports such a block as corrupt instead of this reporting it as over the limit.
        let size = count.min(bytes as u64) * RECORD_BYTES + bytes as u64;
        let allowed = self.0.saturating_add(stored as u64 * MAX_RATIO);
        self.0 = allowed.checked_sub(size).ok_or_else(|| {
            err!(Limit, "the entries expand to over the limit of {MAX_RATIO} times the file's size")
        })?;
        Ok(())
    }
}
