//! A padded copy of the block, which can be read many bytes at a time at any position.

use wide::u8x16;

/// The largest block that fits in a window. It is a power of two, so that masking a position
/// proves to the compiler that it is in range, and reads need no bounds checks.
pub(crate) const MAX_BLOCK_BYTES: usize = 1 << 17;

/// The most bytes that one read takes.
const PADDING: usize = 64;

/// Reads past the end of the block are allowed. Their callers must cut any match at that end.
pub(super) struct Window(Box<[u8; MAX_BLOCK_BYTES + PADDING]>);

impl Window {
    pub(super) fn new() -> Self {
        Self(bytemuck::zeroed_box())
    }

    pub(super) fn load(&mut self, block: &[u8]) -> View<'_> {
        self.0[..block.len()].copy_from_slice(block);
        // What an earlier block left here must not influence the output.
        self.0[block.len()..][..PADDING].fill(0);
        View(&self.0)
    }
}

/// The block that a [`Window`] holds.
#[derive(Clone, Copy)]
pub(super) struct View<'a>(&'a [u8; MAX_BLOCK_BYTES + PADDING]);

impl<'a> View<'a> {
    #[inline(always)]
    pub(super) fn slice(self, start: usize, end: usize) -> &'a [u8] {
        &self.0[start..end]
    }

    #[inline(always)]
    pub(super) fn bytes<const N: usize>(self, at: usize) -> [u8; N] {
        *self.0[at % MAX_BLOCK_BYTES..].first_chunk().expect("the padding covers every read")
    }

    #[inline(always)]
    pub(super) fn word(self, at: usize) -> u64 {
        u64::from_le_bytes(self.bytes(at))
    }

    /// A mask whose bit `i` is set if the byte at `at + i` equals the one `distance` before it.
    /// `N` is the number of bytes to compare: 16, 32 or 64.
    #[inline(always)]
    pub(super) fn equal<const N: usize>(self, at: usize, distance: usize) -> u64 {
        let (ours, earlier) = (self.bytes::<N>(at), self.bytes::<N>(at.wrapping_sub(distance)));
        let (ours, earlier) = (ours.as_chunks::<16>().0, earlier.as_chunks::<16>().0);
        (0..N / 16).fold(0, |mask, index| {
            let equal = u8x16::from_array(ours[index]).simd_eq(u8x16::from_array(earlier[index]));
            mask | u64::from(equal.to_bitmask()) << (16 * index)
        })
    }

    /// How many bytes from `at` on equal those `distance` before them, up to `limit`.
    #[inline(always)]
    pub(super) fn match_length(self, at: usize, distance: usize, limit: usize) -> usize {
        let mut length = 0;
        loop {
            let equal = self.equal::<32>(at + length, distance).trailing_ones() as usize;
            length += equal;
            if equal < 32 || length >= limit {
                return length.min(limit);
            }
        }
    }

    /// How many of the eight bytes just before `at` equal those `distance` before them, counting
    /// backwards. The result means nothing unless `at` is at least `distance + 8`.
    #[inline(always)]
    pub(super) fn match_length_before(self, at: usize, distance: usize) -> usize {
        let at = at.wrapping_sub(8);
        let different = self.word(at) ^ self.word(at.wrapping_sub(distance));
        // `leading_zeros` compiles to an instruction that is slow on AMD processors.
        different.swap_bytes().trailing_zeros() as usize / 8
    }

    /// How many bytes equal those `distance` before them: going back from `at`, up to 8, and going
    /// on from it, up to 24. `at` must be at least `distance + 8`.
    #[inline(always)]
    pub(super) fn match_around(self, at: usize, distance: usize) -> (usize, usize) {
        /// `leading_ones` compiles to an instruction that is slow on AMD processors.
        const LEADING_ONES: [u8; 256] = {
            let (mut table, mut byte) = ([0; 256], 0);
            while byte < 256 {
                table[byte] = (byte as u8).leading_ones() as u8;
                byte += 1;
            }
            table
        };
        let equal = self.equal::<32>(at - 8, distance);
        (LEADING_ONES[equal as usize % 256].into(), (equal >> 8).trailing_ones() as usize)
    }

    /// A mask with the high bit of each of the eight bytes from `at` on that ends a varint.
    #[inline(always)]
    pub(super) fn varint_ends(self, at: usize) -> u64 {
        !self.word(at) & 0x8080_8080_8080_8080
    }

    /// The position after the varint that includes the byte at `at`. It is at most 9 bytes on.
    #[inline(always)]
    pub(super) fn after_varint(self, at: usize) -> usize {
        at + self.varint_ends(at).trailing_zeros() as usize / 8 + 1
    }
}
