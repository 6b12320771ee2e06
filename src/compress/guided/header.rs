//! The header of a deflate block, which says what its Huffman codes are.

use super::bits::BitWriter;
use super::huffman;
use super::symbols::{DISTANCE_SYMBOLS, FIRST_LENGTH_SYMBOL, LITERAL_SYMBOLS, PerSymbol};

/// The order in which a header lists the code lengths of its own alphabet.
const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// Symbols 0 to 15 of that alphabet are a code length. These three stand for runs.
const REPEAT: u8 = 16;
const FEW_ZEROS: u8 = 17;
const MANY_ZEROS: u8 = 18;

/// The header of a stream's last block, as values and their sizes in bits.
#[derive(Default)]
pub(super) struct Header(Vec<(u16, u8)>);

impl Header {
    /// A header's size is below this many bytes: 14 bits for each symbol, and a few for the rest.
    pub(super) const MAX_BYTES: usize = 2 * (LITERAL_SYMBOLS + DISTANCE_SYMBOLS);

    /// Selects deflate's fixed codes.
    pub(super) fn set_fixed(&mut self) {
        self.0.clear();
        self.0.push((0b011, 3));
    }

    /// Describes codes of these lengths (RFC 1951, section 3.2.7).
    pub(super) fn set_dynamic(&mut self, lengths: &PerSymbol<u8>) {
        let literals = trimmed(&lengths.literals, FIRST_LENGTH_SYMBOL);
        let distances = trimmed(&lengths.distances, 1);
        let (mut runs, mut run_count) = ([(0, 0); LITERAL_SYMBOLS + DISTANCE_SYMBOLS], 0);
        let mut counts = [0; ORDER.len()];
        for lengths in [literals, distances] {
            encode_runs(lengths, |symbol, extra| {
                runs[run_count] = (symbol, extra);
                run_count += 1;
                counts[usize::from(symbol)] += 1;
            });
        }
        let own_lengths = huffman::code_lengths(&counts, 7);
        let (own_codes, listed) = (huffman::codes(&own_lengths), ORDER.map(|it| own_lengths[it]));
        let listed = trimmed(&listed, 4);

        self.0.clear();
        self.0.extend([
            (0b101, 3),
            ((literals.len() - FIRST_LENGTH_SYMBOL) as u16, 5),
            (distances.len() as u16 - 1, 5),
            (listed.len() as u16 - 4, 4),
        ]);
        self.0.extend(listed.iter().map(|&length| (length.into(), 3)));
        self.0.extend(runs[..run_count].iter().map(|&(symbol, extra)| {
            let (code, length) = (own_codes[usize::from(symbol)], own_lengths[usize::from(symbol)]);
            let extra_bits = [0, 2, 3, 7][usize::from(symbol.saturating_sub(REPEAT - 1))];
            (code | u16::from(extra) << length, length + extra_bits)
        }));
    }

    pub(super) fn bits(&self) -> usize {
        self.0.iter().map(|&(_, bits)| usize::from(bits)).sum()
    }

    #[inline(always)]
    pub(super) fn write(&self, out: &mut BitWriter<'_>) {
        self.0.iter().for_each(|&(value, bits)| out.put(value.into(), bits.into()));
    }
}

/// `lengths` without the zeros at its end, but with at least `least` items.
fn trimmed(lengths: &[u8], least: usize) -> &[u8] {
    let used = lengths.iter().rposition(|&length| length > 0).map_or(0, |last| last + 1);
    &lengths[..used.max(least)]
}

/// Calls `put` with each symbol, and the value of its extra bits, that `lengths` is written as.
#[inline(always)]
fn encode_runs(lengths: &[u8], mut put: impl FnMut(u8, u8)) {
    let mut at = 0;
    while let Some(&length) = lengths.get(at) {
        let same = |limit| lengths[at..].iter().take(limit).take_while(|&&it| it == length).count();
        let is_run =
            lengths.get(at..at + 3).is_some_and(|it| (it[1] == length) & (it[2] == length));
        let (symbol, least, run) = match length {
            0 if is_run => match same(138) {
                run @ ..11 => (FEW_ZEROS, 3, run),
                run => (MANY_ZEROS, 11, run),
            },
            _ if is_run && at > 0 && lengths[at - 1] == length => (REPEAT, 3, same(6)),
            _ => (length, 1, 1),
        };
        put(symbol, (run - least) as u8);
        at += run;
    }
}
