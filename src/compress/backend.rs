//! What every compression library is wrapped in.

use crate::error::Result;

/// Compresses block after block.
pub(super) trait Encode: Sized {
    /// An encoder for a level that the codec has, or for the back end's default.
    fn new(level: Option<u32>) -> Result<Self>;

    /// Compresses `block` into the start of `out`, and returns the compressed size.
    fn encode(&mut self, block: &[u8], out: &mut Vec<u8>) -> Result<usize>;
}

/// Decompresses block after block.
pub(super) trait Decode {
    fn new() -> Self;

    /// Returns how much of `out` was filled, or `None` if `out` is too small.
    fn decode(&mut self, data: &[u8], out: &mut [u8]) -> Result<Option<usize>>;
}
