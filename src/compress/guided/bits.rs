//! Packing codes into bytes, least significant bit first.

/// Writes bits into a buffer, which must have eight bytes more than they need.
pub(super) struct BitWriter<'a> {
    out: &'a mut [u8],
    /// The number of whole bytes written.
    filled: usize,
    /// The bits of the last, incomplete byte, and how many they are.
    pending: u64,
    pending_count: u32,
}

impl<'a> BitWriter<'a> {
    /// The most bits that one call of [`put`](Self::put) takes.
    pub(super) const MAX_BITS: u32 = 56;

    pub(super) fn new(out: &'a mut [u8]) -> Self {
        Self { out, filled: 0, pending: 0, pending_count: 0 }
    }

    /// Appends the `count` low bits of `bits`, whose other bits must be zero.
    #[inline(always)]
    pub(super) fn put(&mut self, bits: u64, count: u32) {
        let (word, count) = (self.pending | bits << self.pending_count, self.pending_count + count);
        self.out[self.filled..][..8].copy_from_slice(&word.to_le_bytes());
        self.filled += count as usize / 8;
        (self.pending, self.pending_count) = (word >> (count & 56), count % 8);
    }

    /// The number of bytes that hold the bits so far.
    #[inline(always)]
    pub(super) fn bytes(&self) -> usize {
        self.filled + usize::from(self.pending_count > 0)
    }
}
