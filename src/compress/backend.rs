//! The traits that wrap each compression library.

use crate::error::Result;

/// Compresses blocks one at a time, reusing its state between them.
pub(super) trait Encode: Sized {
    /// Creates an encoder. `level` must be valid for the codec; `None` selects the back end's
    /// default.
    fn new(level: Option<u32>) -> Result<Self>;

    /// Compresses `block` into the start of `out`, and returns the compressed size.
    fn encode(&mut self, block: &[u8], out: &mut Vec<u8>) -> Result<usize>;
}

/// Decompresses blocks one at a time, reusing its state between them.
pub(super) trait Decode {
    fn new() -> Self;

    /// Decompresses `data` into the start of `out`. Returns the decompressed size, or `None` if
    /// `out` is too small.
    fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>>;
}
