//! A block as a sequence of literals and matches, before Huffman coding.
//!
//! A token is a `u16`. A literal is the byte itself, and a match is a length token followed by a
//! distance token. So one table lookup codes any token, with no branch on its kind.

use wide::{i16x8, u8x16};

use super::window::{MAX_BLOCK_BYTES, View};

pub(super) const MIN_LENGTH: usize = 3;
pub(super) const MAX_LENGTH: usize = 258;
pub(super) const MAX_DISTANCE: usize = 32_768;

/// The token of a match of [`MIN_LENGTH`]. Longer ones follow it.
pub(super) const FIRST_LENGTH: usize = 256;
/// The token of the distance 1. Greater ones follow it.
pub(super) const FIRST_DISTANCE: usize = 512;

/// A block has no more tokens than bytes. The rest is room for writing 16 tokens at once.
pub(super) type TokenBuffer = [u16; MAX_BLOCK_BYTES + 16];

/// Collects the tokens of a block from its matches, which must come in order. The bytes between
/// them become literals.
pub(super) struct Tokens<'a> {
    block: View<'a>,
    buffer: &'a mut TokenBuffer,
    count: usize,
    /// The number of the block's bytes that the tokens so far stand for.
    pub(super) covered: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(block: View<'a>, buffer: &'a mut TokenBuffer) -> Self {
        Self { block, buffer, count: 0, covered: 0 }
    }

    /// Adds the literals up to `start`, and then the match there unless it is too short.
    ///
    /// Whether a match is long enough is hard to predict, so its tokens are always written, and
    /// only counted if it is.
    #[inline(always)]
    pub(super) fn push(&mut self, start: usize, length: usize, distance: usize) {
        let is_match = length >= MIN_LENGTH;
        debug_assert!(length <= MAX_LENGTH);
        debug_assert!(!is_match || (1..=start.min(MAX_DISTANCE)).contains(&distance));
        self.push_literals(start);
        let at = self.count % MAX_BLOCK_BYTES;
        self.buffer[at] = (FIRST_LENGTH - MIN_LENGTH + length) as u16;
        self.buffer[at + 1] = (FIRST_DISTANCE - 1).wrapping_add(distance) as u16;
        self.count += 2 * usize::from(is_match);
        self.covered = start + std::hint::select_unpredictable(is_match, length, 0);
    }

    /// Adds the literals up to `end`, and returns all the tokens.
    pub(super) fn finish(mut self, end: usize) -> &'a [u16] {
        self.push_literals(end);
        &self.buffer[..self.count]
    }

    /// Copies 16 bytes at a time. Later tokens overwrite the excess.
    #[inline(always)]
    fn push_literals(&mut self, end: usize) {
        let (literals, mut copied) = (end - self.covered, 0);
        loop {
            let bytes = u8x16::from_array(self.block.bytes(self.covered + copied));
            let tokens = [i16x8::from_u8x16_low(bytes), i16x8::from_u8x16_high(bytes)];
            let at = (self.count + copied) % MAX_BLOCK_BYTES;
            self.buffer[at..at + 16].copy_from_slice(&bytemuck::cast::<_, [u16; 16]>(tokens));
            copied += 16;
            if copied >= literals {
                break;
            }
        }
        self.count += literals;
    }
}
