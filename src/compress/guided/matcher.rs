//! Finding matches, with one method for each [`Pattern`].

use std::hint::select_unpredictable;

use super::hints::{Hint, Pattern, SECTIONS};
use super::recent::Recent;
use super::tokens::{MAX_DISTANCE, MAX_LENGTH, MIN_LENGTH, TokenBuffer, Tokens};
use super::window::View;

/// Turns a block of `size` bytes into tokens.
pub(super) fn tokenize<'a>(
    block: View<'a>,
    size: usize,
    hints: &[Hint],
    recent: &'a mut Recent,
    buffer: &'a mut TokenBuffer,
) -> &'a [u16] {
    recent.clear(size);
    let mut matcher = Matcher { block, size, recent, tokens: Tokens::new(block, buffer) };
    // Where each section started and ended in the previous record.
    let mut previous = [None; SECTIONS];
    let mut start = 0;
    for (index, hint) in hints.iter().enumerate() {
        let end = hints.get(index + 1).map_or(size, |next| next.start as usize).min(size);
        if end <= start {
            continue;
        }
        let previous = previous[usize::from(hint.section) % SECTIONS].replace((start, end));
        let distances = previous.map(|(old_start, old_end)| (start - old_start, end - old_end));
        match (hint.pattern, distances.filter(|&(head, tail)| head.max(tail) <= MAX_DISTANCE)) {
            (Pattern::EqualValues, _) => matcher.equal_values(start, end),
            (Pattern::Steady, Some((distance, _))) => {
                let distance = matcher.lookup::<8>(start, distance);
                matcher.steady(start, end, distance)
            }
            (Pattern::Varying, Some((distance, _))) => {
                let distance = matcher.lookup::<8>(start, distance);
                matcher.runs(start, end, distance)
            }
            (Pattern::Path, Some((head, tail))) => {
                // The text follows its length, and perhaps the branch of a union.
                matcher.path(start, block.after_varint(start + 1), end, head, tail);
            }
            (Pattern::KeyedBytes, _) => {
                if distances.is_none_or(|(head, _)| head > MAX_DISTANCE) {
                    matcher.search(end);
                }
                matcher.keyed_bytes(start, end, hint.section);
            }
            // Searching these would take time and find next to nothing.
            (Pattern::Varying, None) => {}
            (_, None) => matcher.search(end),
        }
        start = end;
    }
    matcher.tokens.finish(size)
}

/// Each method looks for matches that start before `end`, in the bytes that no token covers yet.
/// A match may run on into later sections.
struct Matcher<'a> {
    block: View<'a>,
    size: usize,
    recent: &'a mut Recent,
    tokens: Tokens<'a>,
}

impl Matcher<'_> {
    /// The length of the match at `at`, within the limits of deflate and of the block.
    #[inline(always)]
    fn length(&self, at: usize, distance: usize) -> usize {
        self.block.match_length(at, distance, MAX_LENGTH.min(self.size - at))
    }

    /// Takes the match at `at`, or at the first uncovered byte after it, extended both ways.
    /// Returns where the equal bytes end, even if they are too few for a match.
    #[inline(always)]
    fn take(&mut self, at: usize, distance: usize) -> usize {
        let at = at.max(self.tokens.covered);
        let room = if at >= distance + 8 { at - self.tokens.covered } else { 0 };
        let before = self.block.match_length_before(at, distance).min(room);
        let length = (before + self.length(at, distance)).min(MAX_LENGTH);
        self.tokens.push(at - before, length, distance);
        at - before + length
    }

    /// The distance to the last place that was looked up with the same `BYTES` bytes as are at
    /// `at`, or else `otherwise`.
    #[inline(always)]
    fn lookup<const BYTES: usize>(&mut self, at: usize, otherwise: usize) -> usize {
        let prefix = |at| self.block.word(at) << (64 - 8 * BYTES);
        let distance = self.recent.replace_content(prefix(at), at);
        let found = is_in_reach(at, distance) & (prefix(at.wrapping_sub(distance)) == prefix(at));
        select_unpredictable(found, distance, otherwise)
    }

    /// Looks up every position, as a general encoder does. This is for sections with no earlier
    /// record in reach.
    fn search(&mut self, end: usize) {
        let mut at = self.tokens.covered;
        while at < end {
            let distance = self.lookup::<4>(at, 0);
            if distance == 0 {
                at += 1;
                continue;
            }
            self.take(at, distance);
            let next = self.tokens.covered.max(at + 1);
            for inside in at + 1..next.min(at + 32) {
                self.recent.replace_content(self.block.word(inside) << 32, inside);
            }
            at = next;
        }
    }

    /// Takes every run of bytes that equal those `distance` before them.
    #[inline(never)]
    fn runs(&mut self, start: usize, end: usize, distance: usize) {
        let mut at = start.max(self.tokens.covered);
        while at < end {
            at = self.next_runs(at, end, distance);
        }
    }

    /// Takes the runs that start in the 62 bytes from `at` on, and returns where to go on.
    #[inline(always)]
    fn next_runs(&mut self, at: usize, end: usize, distance: usize) -> usize {
        let equal = self.block.equal::<64>(at, distance);
        let span = (end - at).min(62);
        // A bit for each byte that starts three equal ones.
        let triples = equal & equal >> 1 & equal >> 2;
        let mut firsts = triples & !(triples << 1) & ((1 << span) - 1);
        let mut lasts = triples & !(triples >> 1);
        while firsts != 0 {
            let (first, last) = (firsts.trailing_zeros() as usize, lasts.trailing_zeros() as usize);
            let start = at + first;
            let length = match last {
                // The run may go on beyond the bytes that were compared.
                61 => self.length(start, distance),
                _ => (last + MIN_LENGTH - first).min(self.size - start),
            };
            self.tokens.push(start, length, distance);
            firsts &= firsts - 1;
            lasts &= lasts - 1;
        }
        self.tokens.covered.max(at + span)
    }

    /// Follows the previous record. A varint that differs may also differ in length, so after a
    /// mismatch both sides skip to the end of their varint.
    #[inline(never)]
    fn steady(&mut self, start: usize, end: usize, distance: usize) {
        let mut at = start.max(self.tokens.covered);
        if at >= end {
            return;
        }
        let mut distance = distance;
        at = self.take(at, distance);
        while at < end {
            let earlier = self.block.after_varint(at - distance);
            at = self.block.after_varint(at);
            distance = at.wrapping_sub(earlier);
            if at >= end || !is_in_reach(at, distance) {
                break;
            }
            at = self.take(at, distance);
        }
    }

    /// `head` and `tail` are the distances from the start and the end of the previous path.
    #[inline(never)]
    fn path(&mut self, start: usize, text: usize, end: usize, head: usize, tail: usize) {
        // A file's name ends with a uuid and a short suffix. Files of one task share the uuid.
        let tail = self.lookup::<8>(end.saturating_sub(32).max(start), tail);
        let text = text.min(end);
        let head = self.same_folder(text, end).unwrap_or(head);
        if head != tail {
            self.take(text, head);
        }
        self.runs(start.max(tail), end, tail);
    }

    /// The distance to the last path in the same folder as the one from `start` to `end`.
    #[inline(always)]
    fn same_folder(&mut self, start: usize, end: usize) -> Option<usize> {
        let folder = self.block.slice(start, end);
        let folder = &folder[..memchr::memrchr(b'/', folder)?];
        let words = folder.as_rchunks().1.iter().map(|&word| u64::from_le_bytes(word));
        let hash = words.fold(0, |hash: u64, word| hash.rotate_left(5) ^ word);
        let distance = self.recent.replace_content(hash, start + folder.len());
        let found = is_in_reach(start, distance) && self.length(start, distance) >= folder.len();
        found.then_some(distance)
    }

    /// Matches each value with the one before it, unless an earlier record has the same map.
    #[inline(never)]
    fn equal_values(&mut self, start: usize, end: usize) {
        let distance = self.lookup::<8>(start, 0);
        if distance != 0 {
            self.runs(start, end, distance);
        }
        let mut at = (start + 2).max(self.tokens.covered);
        while at < end {
            // From the end of one varint to the end of the next but one is the length of a pair.
            let from = self.block.after_varint(at);
            let pair = self.block.after_varint(self.block.after_varint(from)) - from;
            at = at.max(pair);
            if at < end {
                at = self.next_runs(at, end, pair);
            }
        }
    }

    /// Matches each pair with the last one that has its key. If their values start differently, the
    /// last value of any key that starts the same is better.
    #[inline(never)]
    fn keyed_bytes(&mut self, start: usize, end: usize, section: u8) {
        // The pairs follow the branch of a union and their count.
        let mut next = self.block.after_varint(start + 1);
        loop {
            let (at, key, value);
            (at, (key, value, next)) = (next, self.pair(next));
            if next > end {
                return;
            }
            let same_key = self.recent.replace_key(section, key, at);
            let same_value = self.recent.replace_content(self.block.word(value) << 16, value);
            if self.tokens.covered >= next {
                continue;
            }
            let differs = |at: usize, distance| {
                (self.block.word(at) ^ self.block.word(at.wrapping_sub(distance))) << 16 != 0
            };
            let by_value =
                differs(at, same_key) & !differs(value, same_value) & (same_value <= MAX_DISTANCE);
            let distance = select_unpredictable(by_value, same_value, same_key);
            if distance + 8 > at || !(1..=MAX_DISTANCE).contains(&distance) {
                continue;
            }
            if next - value > 40 {
                self.long_value(at, value, next, distance);
                continue;
            }
            // Nothing here depends on the match before this one until the last step, so the
            // processor can work on several pairs at once.
            let anchor = select_unpredictable(by_value, value, at);
            let (before, after) = self.block.match_around(anchor, distance);
            let first = (anchor - before).max(self.tokens.covered);
            let last = match after {
                24 => first + self.length(first, distance),
                _ => (anchor + after).min(self.size),
            };
            self.tokens.push(first, last.saturating_sub(first), distance);
        }
    }

    /// Long bounds are mostly paths, as those of position deletes are.
    #[cold]
    fn long_value(&mut self, start: usize, value: usize, end: usize, distance: usize) {
        self.path(start, self.block.after_varint(value), end, distance, distance);
    }

    /// The low bits of the key of the pair at `at`, and where its value starts and ends.
    #[inline(always)]
    fn pair(&self, at: usize) -> (usize, usize, usize) {
        let word = self.block.word(at) as usize;
        // Lengths are in zigzag encoding, which doubles them.
        if word & 0x8080 == 0 {
            return (word >> 1 & 0x3f, at + 1, at + 2 + (word >> 9 & 0x3f));
        }
        let two_bytes = |word: usize| word >> 1 & 0x3f | word >> 2 & 0x1fc0;
        if word & 0x80_8080 == 0x80 {
            return (two_bytes(word), at + 2, at + 3 + (word >> 17 & 0x3f));
        }
        let number =
            |word: usize| if word & 0x80 == 0 { word >> 1 & 0x3f } else { two_bytes(word) };
        let value = self.block.after_varint(at);
        (
            number(word),
            value,
            self.block.after_varint(value) + number(self.block.word(value) as usize),
        )
    }
}

/// Whether a match at `at` may have this distance.
#[inline(always)]
fn is_in_reach(at: usize, distance: usize) -> bool {
    distance.wrapping_sub(1) < at.min(MAX_DISTANCE)
}
