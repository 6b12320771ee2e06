//! Any block with any hints.

use fastrand::Rng;

use crate::blocks::{PATTERNS, records};
use crate::guided::{Encoder, Hint, Pattern};
use crate::inflate::assert_inflates_to;

/// The largest block that the encoder takes.
const MAX_BYTES: usize = (128 << 10) - 1;

/// The encoder's output, checked, unless it declines the block.
fn deflate(encoder: &mut Encoder, block: &[u8], hints: &[Hint]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    let size = encoder.encode(block, hints, &mut out)?;
    assert_inflates_to(&out[..size], block);
    assert!(size <= block.len() + 5);
    Some(out[..size].to_vec())
}

fn size(block: &[u8], hints: &[Hint]) -> Option<usize> {
    deflate(&mut Encoder::default(), block, hints).map(|data| data.len())
}

fn hint(start: usize, section: u8, pattern: Pattern) -> Hint {
    Hint { start: start as u32, section, pattern }
}

fn noise(rng: &mut Rng, size: usize) -> Vec<u8> {
    std::iter::repeat_with(|| rng.u8(..)).take(size).collect()
}

fn random_records(rng: &mut Rng) -> (Vec<u8>, Vec<Hint>) {
    let (size, columns) = (rng.usize(1..100_000) >> rng.u32(..8), rng.u64(1..300) >> rng.u32(..6));
    records(rng, size + 1, columns)
}

#[test]
fn blocks_of_records_inflate_to_the_same_bytes() {
    for seed in 0..40 {
        let (mut rng, mut encoder) = (Rng::with_seed(seed), Encoder::default());
        for _ in 0..5 {
            let (block, hints) = random_records(&mut rng);
            assert!(deflate(&mut encoder, &block, &hints).is_some(), "seed {seed}");
        }
    }
}

#[test]
fn wrong_hints_cost_only_size() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (mut block, mut hints) = random_records(&mut rng);
        let share = rng.u8(..);
        for hint in &mut hints {
            match if rng.u8(..) < share { rng.u8(..=seed as u8 % 5) } else { u8::MAX } {
                0 => hint.start = hint.start.wrapping_add_signed(rng.i32(-9..9)),
                1 => hint.pattern = PATTERNS[rng.usize(..PATTERNS.len())],
                2 => hint.section = rng.u8(..),
                3 => hint.start = rng.u32(..=block.len() as u32),
                4 => hint.start = rng.u32(..),
                _ => {}
            }
        }
        if rng.bool() {
            hints.sort_by_key(|hint| hint.start);
        }
        block.truncate(block.len().saturating_sub(rng.usize(..40)));
        assert!(size(&block, &hints).is_some() || block.len() < 1000, "seed {seed}");
    }
}

/// Few distinct bytes make matches at every distance, up to the start and the end of the block.
#[test]
fn short_sections_of_repetitive_bytes_inflate_to_the_same_bytes() {
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let alphabet = &[0, 2, 0x80, b'/', 0x60][..rng.usize(1..=5)];
        let block = Vec::from_iter((0..rng.usize(..400)).map(|_| *rng.choice(alphabet).unwrap()));
        let (mut hints, mut start, step) = (Vec::new(), 0, rng.usize(1..100));
        while start <= block.len() {
            hints.push(hint(start, rng.u8(..2), PATTERNS[rng.usize(..PATTERNS.len())]));
            start += rng.usize(..=step);
        }
        assert!(size(&block, &hints).is_some(), "seed {seed}");
    }
}

#[test]
fn an_empty_block_takes_two_bytes() {
    for pattern in PATTERNS {
        assert_eq!(size(&[], &[hint(0, 0, pattern)]), Some(2));
    }
}

#[test]
fn blocks_that_are_incompressible_too_large_or_without_hints_are_declined() {
    let (mut rng, mut encoder) = (Rng::with_seed(1), Encoder::default());
    let (block, hints) = records(&mut rng, 60_000, 20);
    for size in [1000, 60_000, MAX_BYTES] {
        assert!(deflate(&mut encoder, &block, &hints).is_some());
        assert_eq!(deflate(&mut encoder, &noise(&mut rng, size), &hints), None);
    }
    assert_eq!(size(&block, &[]), None);
    assert_eq!(size(&vec![0; MAX_BYTES + 1], &hints), None);
    assert!(size(&vec![0; MAX_BYTES], &hints).is_some());
    // As many tokens as bytes.
    let literals = Vec::from_iter((0..MAX_BYTES).map(|_| rng.u8(..16)));
    assert!(size(&literals, &[hint(0, 0, Pattern::Varying)]).is_some());
}

#[test]
fn records_over_32_kib_still_shrink() {
    for seed in 0..8 {
        let (mut block, hints) = records(&mut Rng::with_seed(seed), MAX_BYTES, 1500);
        assert!(hints[PATTERNS.len()].start > 32_768);
        block.truncate(MAX_BYTES);
        assert!(size(&block, &hints).unwrap() < block.len() * 3 / 4, "seed {seed}");
    }
}

#[test]
fn a_match_reaches_back_exactly_32_kib() {
    let mut rng = Rng::with_seed(2);
    for distance in [32_767, 32_768, 32_769, 65_535] {
        let block = Vec::from_iter((0..distance).map(|_| rng.u8(..128))).repeat(2);
        for pattern in PATTERNS {
            let size = size(&block, &[hint(0, 0, pattern), hint(distance, 0, pattern)]).unwrap();
            if matches!(pattern, Pattern::Steady | Pattern::Varying) {
                assert_eq!(size < distance, distance <= 32_768, "{distance}, {pattern:?}");
            }
        }
    }
}

#[test]
fn every_length_and_both_ends_of_every_distance_symbol_are_coded() {
    let mut rng = Rng::with_seed(3);
    let distances = (0..14).flat_map(|bits| [2 << bits, 3 << bits]).flat_map(|it| [it, it + 1]);
    let cases =
        (1..=520).map(|length| (300, length)).chain(distances.chain([1]).map(|it| (it, 258)));
    for (distance, length) in cases {
        let mut block = Vec::from_iter((0..distance).map(|_| rng.u8(..128)));
        (0..length).for_each(|at| block.push(block[at]));
        block.push(0xff);
        let hints = [0, distance].map(|start| hint(start, 0, Pattern::Varying));
        assert!(size(&block, &hints).unwrap() < distance + 20, "{distance}, {length}");
    }
}

/// With counts that follow Fibonacci's numbers, an unlimited code would be 23 bits long. Sorted, the
/// rarest bytes also come in a row, where four codes are too long for one write.
#[test]
fn codes_are_limited_to_15_bits() {
    for symbols in [14, 15, 16, 17, 22] {
        let (mut block, mut counts) = (Vec::new(), (1, 2));
        for byte in 0..symbols {
            block.resize(block.len() + counts.0, byte);
            counts = (counts.1, counts.0 + counts.1);
        }
        let size = size(&block, &[hint(0, 0, Pattern::Varying)]).unwrap();
        assert!(size < block.len() / 3 + 100, "{symbols}");
    }
}

/// Counts of very different sizes give many code lengths, which strains the header's own code and
/// its limit of 7 bits.
#[test]
fn skewed_counts_give_valid_headers() {
    for seed in 0..300 {
        let (mut rng, mut block) = (Rng::with_seed(seed), Vec::new());
        let (rarity, share) = (rng.u32(1..6), rng.u8(4..));
        for byte in (0..=255).filter(|&byte| Rng::with_seed(seed << 8 | byte).u8(..) <= share) {
            let count = 1 << (rng.u64(..).trailing_zeros() * rarity / 2).min(10);
            block.resize(block.len() + count, byte as u8);
        }
        block.resize(block.len() + 500, 0);
        assert!(size(&block, &[hint(0, 0, Pattern::Varying)]).is_some(), "seed {seed}");
    }
}

#[test]
fn shared_codes_cover_new_bytes_and_are_replaced_when_the_data_changes() {
    let (mut rng, mut encoder) = (Rng::with_seed(4), Encoder::default());
    let hints = [hint(0, 0, Pattern::Varying)];
    for index in 0..40 {
        let bytes = if index < 20 { 0..16 } else { 100..116 };
        let mut block = Vec::from_iter((0..20_000).map(|_| rng.u8(bytes.clone())));
        block[0] = 200 + index;
        // Each byte takes a little over four bits.
        assert!(deflate(&mut encoder, &block, &hints).unwrap().len() < 10_500, "block {index}");
    }
}

#[test]
fn the_output_does_not_depend_on_what_the_thread_deflated_before() {
    let output = |seed| {
        let (block, hints) = random_records(&mut Rng::with_seed(seed));
        deflate(&mut Encoder::default(), &block, &hints)
    };
    for seed in 0..60 {
        assert!(output(seed) == std::thread::spawn(move || output(seed)).join().unwrap());
    }
}
