//! The crate's deflate encoder, on any block with any hints.
//!
//! An input is a number of copies, a number of hints, four bytes for each hint, and some bytes. The
//! block is that many copies of the bytes, so that a short input reaches long distances.

#[path = "../../tests/deflate/blocks.rs"]
mod blocks;
#[path = "../../src/compress/guided/mod.rs"]
mod guided;
#[path = "../../tests/deflate/inflate.rs"]
mod inflate;

use blocks::PATTERNS;
use guided::{Encoder, Hint};

/// A little more than the encoder takes.
const MAX_BLOCK_BYTES: usize = 129 << 10;

/// Returns whether the encoder took the block.
pub fn check(input: &[u8]) -> bool {
    let [copies, hint_count, rest @ ..] = input else { return false };
    let Some((hints, bytes)) = rest.split_at_checked(4 * usize::from(*hint_count)) else {
        return false;
    };
    let (mut block, mut all_hints) = (Vec::new(), Vec::new());
    for copy in 0..=*copies {
        let offset = block.len() as u32;
        all_hints.extend(hints.as_chunks().0.iter().map(|&[low, high, section, pattern]| Hint {
            start: offset + u32::from(u16::from_le_bytes([low, high])),
            section,
            pattern: PATTERNS[usize::from(pattern) % PATTERNS.len()],
        }));
        // Copies differ in some of their bytes, and the last bit of `copies` says in how many.
        let mask = if copies % 2 == 0 { 0x3f } else { 0x01 };
        block.extend(bytes.iter().map(|&byte| if byte & mask == 1 { byte ^ copy } else { byte }));
        if block.len() > MAX_BLOCK_BYTES {
            break;
        }
    }

    // The second block may reuse the codes of the first.
    let (mut encoder, mut out, mut taken) = (Encoder::default(), Vec::new(), false);
    for block in [&block[..block.len() / 2], &block] {
        let size = encoder.encode(block, &all_hints, &mut out);
        taken = size.inspect(|&size| inflate::assert_inflates_to(&out[..size], block)).is_some();
    }
    taken
}

/// Blocks of records with their true hints.
pub fn seeds(random: &mut fastrand::Rng) -> impl Iterator<Item = Vec<u8>> {
    (0..40).map(|index| {
        let (block, mut hints) = blocks::records(random, 1 + 50 * index, 1 << (index % 7));
        hints.truncate(255);
        let mut input = vec![[0, 1, 8, 21][index % 4], hints.len() as u8];
        for hint in hints {
            input.extend((hint.start as u16).to_le_bytes());
            let pattern = PATTERNS.iter().position(|&pattern| pattern == hint.pattern).unwrap();
            input.extend([hint.section, pattern as u8]);
        }
        [input, block].concat()
    })
}
