//! Deflate's two alphabets (RFC 1951, section 3.2.5), and how tokens map to them.

use super::tokens::{FIRST_DISTANCE, FIRST_LENGTH, MAX_LENGTH, MIN_LENGTH};

/// Literals, the end of a block and lengths share an alphabet. Its last two symbols never occur,
/// but count in the fixed code.
pub(super) const LITERAL_SYMBOLS: usize = 288;
pub(super) const END_OF_BLOCK: usize = 256;
pub(super) const FIRST_LENGTH_SYMBOL: usize = 257;
pub(super) const LAST_LENGTH_SYMBOL: usize = 285;
pub(super) const DISTANCE_SYMBOLS: usize = 30;

/// The tokens that a symbol stands for: `first`, plus a number of `extra_bits` bits that follows
/// the symbol's code.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) first: usize,
    pub(super) extra_bits: usize,
}

/// The span of each length symbol. The last symbol takes over the last token of the one before it.
pub(super) const LENGTH_SPANS: [Span; 29] = {
    let mut spans = spans(FIRST_LENGTH, 4);
    spans[28] = Span { first: FIRST_LENGTH + MAX_LENGTH - MIN_LENGTH, extra_bits: 0 };
    spans
};

pub(super) const DISTANCE_SPANS: [Span; DISTANCE_SYMBOLS] = spans(FIRST_DISTANCE, 2);

/// Consecutive spans. Two groups have no extra bits, and each later group has one more.
const fn spans<const N: usize>(mut first: usize, group: usize) -> [Span; N] {
    let (mut spans, mut index) = ([Span { first, extra_bits: 0 }; N], 0);
    while index < N {
        spans[index] = Span { first, extra_bits: (index / group).saturating_sub(1) };
        first += 1 << spans[index].extra_bits;
        index += 1;
    }
    spans
}

/// Tokens from this one on are distances above 256, whose spans are multiples of 128 tokens.
const FIRST_FAR: usize = FIRST_DISTANCE + 256;
const BUCKETS: usize = 1024;

/// Groups tokens for counting, so that all the tokens of a bucket have one symbol.
#[inline(always)]
const fn bucket(token: usize) -> usize {
    let far = FIRST_FAR - FIRST_FAR / 128 + token / 128;
    (if token < far { token } else { far }) % BUCKETS
}

/// A value for each symbol of both alphabets.
#[derive(Clone)]
pub(super) struct PerSymbol<T> {
    pub(super) literals: [T; LITERAL_SYMBOLS],
    pub(super) distances: [T; DISTANCE_SYMBOLS],
}

/// How often each symbol occurs in a block of these tokens.
pub(super) fn count(tokens: &[u16]) -> PerSymbol<u32> {
    let mut buckets = [0_u32; BUCKETS];
    tokens.iter().for_each(|&token| buckets[bucket(token.into())] += 1);
    let total = |span: Span| -> u32 {
        buckets[bucket(span.first)..=bucket(span.first + (1 << span.extra_bits) - 1)].iter().sum()
    };
    let mut literals = [0; LITERAL_SYMBOLS];
    literals[..END_OF_BLOCK].copy_from_slice(&buckets[..END_OF_BLOCK]);
    literals[END_OF_BLOCK] = 1;
    literals[FIRST_LENGTH_SYMBOL..=LAST_LENGTH_SYMBOL].copy_from_slice(&LENGTH_SPANS.map(total));
    literals[LAST_LENGTH_SYMBOL - 1] -= literals[LAST_LENGTH_SYMBOL];
    PerSymbol { literals, distances: DISTANCE_SPANS.map(total) }
}
