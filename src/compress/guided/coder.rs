//! Choosing Huffman codes for a block's tokens, and writing the tokens in them.

use super::bits::BitWriter;
use super::header::Header;
use super::huffman::{self, MAX_CODE_BITS};
use super::symbols::*;

/// The fixed codes (RFC 1951, section 3.2.6).
const FIXED: PerSymbol<u8> = {
    let (mut literals, mut symbol) = ([8; LITERAL_SYMBOLS], 144);
    while symbol < 280 {
        literals[symbol] = if symbol < 256 { 9 } else { 7 };
        symbol += 1;
    }
    PerSymbol { literals, distances: [5; DISTANCE_SYMBOLS] }
};

/// Fewer tokens hardly ever make up for the header that describes codes of their own.
const MIN_DYNAMIC_TOKENS: usize = 128;

/// Readers set up the fixed codes sooner than others, so those others must save this much.
const MIN_SAVED_BITS: usize = 16;

/// The tables have an entry for every `u16`, so that lookups need no bounds checks. The memory of
/// the entries that no token uses is never touched.
const ENTRIES: usize = 1 << 16;

/// One set of Huffman codes, spelled out for each token.
pub(super) struct Coder {
    header: Header,
    /// Each token's code followed by its extra bits, and the size of the two in bits.
    bits: Box<[u32; ENTRIES]>,
    sizes: Box<[u8; ENTRIES]>,
    end_of_block: (u16, u8),
}

impl Coder {
    pub(super) fn new() -> Self {
        let (bits, sizes) = (bytemuck::zeroed_box(), bytemuck::zeroed_box());
        Self { header: Header::default(), bits, sizes, end_of_block: (0, 0) }
    }

    /// Chooses the codes for exactly these tokens. They may lack other tokens.
    pub(super) fn fit(&mut self, tokens: &[u16]) {
        let counts = count(tokens);
        if tokens.len() >= MIN_DYNAMIC_TOKENS {
            let dynamic = code_lengths(&counts);
            self.header.set_dynamic(&dynamic);
            if self.header.bits() + cost(&counts, &dynamic) + MIN_SAVED_BITS < cost(&counts, &FIXED)
            {
                return self.spell_out(&dynamic, &counts);
            }
        }
        self.header.set_fixed();
        self.spell_out(&FIXED, &counts);
    }

    /// Chooses codes that suit these tokens, and that have every other token too.
    pub(super) fn train(&mut self, tokens: &[u16]) {
        let mut counts = count(tokens);
        let all = counts.literals[..=LAST_LENGTH_SYMBOL].iter_mut().chain(&mut counts.distances);
        all.for_each(|count| *count = 2 * *count + 1);
        let lengths = code_lengths(&counts);
        self.header.set_dynamic(&lengths);
        self.spell_out(&lengths, &counts);
    }

    /// Fills the tables for the symbols that have a count.
    fn spell_out(&mut self, lengths: &PerSymbol<u8>, counts: &PerSymbol<u32>) {
        let codes = huffman::codes(&lengths.literals);
        self.bits.iter_mut().zip(&codes[..END_OF_BLOCK]).for_each(|(to, &code)| *to = code.into());
        self.sizes[..END_OF_BLOCK].copy_from_slice(&lengths.literals[..END_OF_BLOCK]);
        self.end_of_block = (codes[END_OF_BLOCK], lengths.literals[END_OF_BLOCK]);
        for (symbol, span) in (FIRST_LENGTH_SYMBOL..).zip(LENGTH_SPANS) {
            if counts.literals[symbol] > 0 {
                self.fill(span, codes[symbol], lengths.literals[symbol]);
            }
        }
        let codes = huffman::codes(&lengths.distances);
        for (symbol, span) in DISTANCE_SPANS.into_iter().enumerate() {
            if counts.distances[symbol] > 0 {
                self.fill(span, codes[symbol], lengths.distances[symbol]);
            }
        }
    }

    fn fill(&mut self, span: Span, code: u16, length: u8) {
        let tokens = span.first..span.first + (1 << span.extra_bits);
        self.sizes[tokens.clone()].fill(length + span.extra_bits as u8);
        for (extra, bits) in self.bits[tokens].iter_mut().enumerate() {
            *bits = u32::from(code) | (extra as u32) << length;
        }
    }

    /// Writes a whole deflate stream into the start of `out`, and returns its size. Gives up and
    /// returns `None` if that is over `limit`.
    pub(super) fn write(&self, tokens: &[u16], limit: usize, out: &mut Vec<u8>) -> Option<usize> {
        /// The number of tokens between checks of the limit. Each takes under four bytes.
        const BATCH: usize = 256;
        let room = limit + Header::MAX_BYTES + 4 * BATCH + 16;
        if out.len() < room {
            out.resize(room, 0);
        }
        let mut out = BitWriter::new(out);
        self.header.write(&mut out);
        let (bits, sizes) = (&*self.bits, &*self.sizes);
        let code = |token: u16| {
            (u64::from(bits[usize::from(token)]), u32::from(sizes[usize::from(token)]))
        };
        let join = |(low, low_size): (u64, u32), (high, high_size): (u64, u32)| {
            (low | high.wrapping_shl(low_size), low_size + high_size)
        };
        for batch in tokens.chunks(BATCH) {
            let (groups, rest) = batch.as_chunks();
            for &[a, b, c, d] in groups {
                // Two tokens always fit in one write, and four nearly always do.
                let (first, second) = (join(code(a), code(b)), join(code(c), code(d)));
                let (bits, size) = join(first, second);
                if size <= BitWriter::MAX_BITS {
                    out.put(bits, size);
                } else {
                    out.put(first.0, first.1);
                    out.put(second.0, second.1);
                }
            }
            rest.iter().map(|&token| code(token)).for_each(|(bits, size)| out.put(bits, size));
            if out.bytes() > limit {
                return None;
            }
        }
        out.put(self.end_of_block.0.into(), self.end_of_block.1.into());
        Some(out.bytes()).filter(|&size| size <= limit)
    }
}

fn code_lengths(counts: &PerSymbol<u32>) -> PerSymbol<u8> {
    PerSymbol {
        literals: huffman::code_lengths(&counts.literals, MAX_CODE_BITS),
        distances: huffman::code_lengths(&counts.distances, MAX_CODE_BITS),
    }
}

/// The bits that all the codes take, without the extra bits, which are the same in any code.
fn cost(counts: &PerSymbol<u32>, lengths: &PerSymbol<u8>) -> usize {
    let sum = |counts: &[u32], lengths: &[u8]| -> u32 {
        counts.iter().zip(lengths).map(|(&count, &length)| count * u32::from(length)).sum()
    };
    (sum(&counts.literals, &lengths.literals) + sum(&counts.distances, &lengths.distances)) as usize
}
