//! Reading Avro's primitives from a slice.

use wide::u8x64;

use super::CONTINUATION_BITS;
use crate::error::{Error, Result, ensure, err};

/// A reader over a slice, which holds the bytes not yet read.
///
/// Out-of-line slow paths take plain slices instead of `&mut self`, so that a hot loop can keep its
/// cursor in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a> {
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    #[inline(always)]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Reads a long of unpredictable length, without a branch for each byte.
    #[inline(always)]
    pub(crate) fn long(&mut self) -> Result<i64> {
        if let Some(word) = self.rest.first_chunk() {
            let word = u64::from_le_bytes(*word);
            // A varint ends at the first byte whose continuation bit is clear.
            let ends = !word & CONTINUATION_BITS;
            if ends != 0 {
                self.rest = &self.rest[ends.trailing_zeros() as usize / 8 + 1..];
                // `ends ^ (ends - 1)` masks off the bytes that follow the varint.
                return Ok(unzigzag(join_groups(word & (ends ^ (ends - 1)))));
            }
        }
        let (value, length) = long_by_bytes(self.rest)?;
        self.rest = &self.rest[length..];
        Ok(value)
    }

    /// Reads a long that nearly always takes one or two bytes: an id, a length or a count.
    #[inline(always)]
    pub(crate) fn small_long(&mut self) -> Result<i64> {
        let (zigzag, rest) = match *self.rest {
            [low @ ..0x80, ref rest @ ..] => (u64::from(low), rest),
            [low, high @ ..0x80, ref rest @ ..] => {
                (u64::from(low & 0x7f) | u64::from(high) << 7, rest)
            }
            _ => {
                let (value, length) = long_by_bytes(self.rest)?;
                self.rest = &self.rest[length..];
                return Ok(value);
            }
        };
        self.rest = rest;
        Ok(unzigzag(zigzag))
    }

    #[inline(always)]
    pub(crate) fn int(&mut self) -> Result<i32> {
        narrow(self.long()?)
    }

    #[inline(always)]
    pub(crate) fn small_int(&mut self) -> Result<i32> {
        narrow(self.small_long()?)
    }

    #[inline]
    pub(crate) fn boolean(&mut self) -> Result<bool> {
        let [byte] = self.array()?;
        ensure!(byte < 2, Corrupt, "invalid boolean {byte}");
        Ok(byte == 1)
    }

    /// Reads an Avro `bytes` or `string` value: a length, then that many bytes.
    #[inline(always)]
    pub(crate) fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = match *self.rest {
            // Fast path for a length that takes one byte (high bit clear) and is not negative (low
            // bit clear, in zigzag encoding).
            [byte, ref rest @ ..] if byte & 0x81 == 0 => {
                self.rest = rest;
                i64::from(byte >> 1)
            }
            _ => self.small_long()?,
        };
        let left = self.rest.len();
        let bytes = usize::try_from(length).ok().and_then(|length| self.rest.split_off(..length));
        bytes.ok_or_else(move || bad_length(length, left))
    }

    #[inline]
    pub(crate) fn fixed(&mut self, size: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..size).ok_or_else(unexpected_end)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(unexpected_end)?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// Reads the item count of the next block of an array or map. A count of zero ends the array.
    #[inline(always)]
    pub(crate) fn any_item_count(&mut self) -> Result<u64> {
        let count = self.small_long()?;
        if count < 0 {
            // A negative count is followed by the block's size in bytes. The size is ignored,
            // because the items are read anyway to validate them.
            self.small_long()?;
        }
        Ok(count.unsigned_abs())
    }

    /// Like [`any_item_count`](Self::any_item_count), for items that take at least one byte each. A
    /// count above the number of bytes left is an error, which bounds the caller's loop.
    #[inline(always)]
    pub(crate) fn item_count(&mut self) -> Result<usize> {
        let (count, left) = (self.any_item_count()?, self.rest.len());
        if count > left as u64 {
            return Err(too_many_items(count, left));
        }
        Ok(count as usize)
    }

    /// Skips `count` varints by counting their final bytes, 64 bytes at a time.
    ///
    /// Returns false, without moving, near the end of the data or if any varint takes five bytes or
    /// more. Every shorter varint is a valid int, so the skipped bytes need no other validation.
    #[inline(always)]
    pub(crate) fn skip_short_varints(&mut self, mut count: usize) -> bool {
        let mut rest = self.rest;
        while count > 0 {
            let Some(chunk) = rest.first_chunk() else { return false };
            // Bit `i` is the continuation bit of byte `i`, so each clear bit ends a varint.
            let continuation = u8x64::from_array(*chunk).to_bitmask();
            let (found, last) = nth_or_last_bit(!continuation, count);
            // Four continuation bits in a row mean a varint of five bytes or more.
            let pairs = continuation & (continuation >> 1);
            if (pairs & (pairs >> 2)).trailing_zeros() <= last {
                return false;
            }
            rest = &rest[last as usize + 1..];
            count = count.saturating_sub(found);
        }
        self.rest = rest;
        true
    }

    /// Skips up to `count` pairs of an int key and a `bytes` value, and returns how many are left.
    ///
    /// Stops before the pair whose key is `until`, near the end of the data, or at a pair whose key
    /// takes more than two bytes or whose length takes more than one. The skipped pairs need no
    /// other validation.
    #[inline(always)]
    pub(crate) fn skip_short_pairs(&mut self, mut count: usize, until: Option<i32>) -> usize {
        // Zigzag-encode the wanted key once, instead of decoding every key.
        let until = until.map(|int| ((int << 1) ^ (int >> 31)) as u32);
        while count > 0 {
            let (int, length, rest) = match *self.rest {
                [int @ ..0x80, length, ref rest @ ..] => (u32::from(int), length, rest),
                [low, high @ ..0x80, length, ref rest @ ..] => {
                    (u32::from(low & 0x7f) | u32::from(high) << 7, length, rest)
                }
                _ => break,
            };
            self.rest = match (length, rest) {
                _ if until == Some(int) => break,
                // Most bounds take eight bytes (16 in zigzag encoding). A separate branch for them
                // lets the processor predict where the next pair starts, without waiting for this
                // length to load.
                (16, [_, _, _, _, _, _, _, _, rest @ ..]) => rest,
                _ if length & 0x81 == 0 && usize::from(length) / 2 <= rest.len() => {
                    &rest[usize::from(length) / 2..]
                }
                _ => break,
            };
            count -= 1;
        }
        count
    }
}

/// Returns the number of set bits, and the position of the `n`th set bit (counting from 1). If
/// fewer than `n` bits are set, the position is that of the last one.
#[inline(always)]
fn nth_or_last_bit(bits: u64, n: usize) -> (usize, u32) {
    const ONES: u64 = 0x0101_0101_0101_0101;
    // A parallel population count: first within every two bits, then four, then eight.
    let twos = bits - (bits >> 1 & (0x55 * ONES));
    let fours = (twos & (0x33 * ONES)) + (twos >> 2 & (0x33 * ONES));
    // After the multiplication, each byte holds the number of set bits in that byte and all lower
    // ones.
    let sums = ((fours + (fours >> 4)) & (0x0f * ONES)).wrapping_mul(ONES);
    let found = (sums >> 56) as usize;
    if found <= n {
        return (found, (bits | 1).ilog2());
    }
    // Subtracting `n` from every byte leaves the high bit set where the running count has reached
    // `n`. `byte` is the bit offset of the first such byte.
    let byte =
        (((sums | CONTINUATION_BITS) - n as u64 * ONES) & CONTINUATION_BITS).trailing_zeros() & 56;
    let before = usize::from((sums << 8 >> byte) as u8);
    (
        found,
        byte + u32::from(BIT_POSITIONS[usize::from((bits >> byte) as u8)][(n - before - 1) % 8]),
    )
}

/// For each byte value, the positions of its set bits, from the lowest.
static BIT_POSITIONS: [[u8; 8]; 256] = {
    let (mut positions, mut index) = ([[0; 8]; 256], 0);
    while index < 256 * 8 {
        let (byte, position) = (index / 8, index % 8);
        let below = (byte & ((1_usize << position) - 1)).count_ones() as usize;
        positions[byte][below] = position as u8;
        index += 1;
    }
    positions
};

#[inline(always)]
fn unzigzag(zigzag: u64) -> i64 {
    (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)
}

/// Concatenates the low seven bits of each byte, which drops the continuation bits of a varint.
#[inline(always)]
fn join_groups(word: u64) -> u64 {
    let word = (word & 0x007f_007f_007f_007f) | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let word = (word & 0x0000_3fff_0000_3fff) | (word & 0x3fff_0000_3fff_0000) >> 2;
    (word & 0x0000_0000_0fff_ffff) | (word & 0x0fff_ffff_0000_0000) >> 4
}

/// The slow path for reading a varint. Returns its value and its length in bytes.
#[inline(never)]
fn long_by_bytes(bytes: &[u8]) -> Result<(i64, usize)> {
    // Every entry has a snapshot id, which usually takes nine or ten bytes, so decode the first
    // eight at once when they all have continuation bits.
    let word = bytes.first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
    let (mut zigzag, done) =
        if !word & CONTINUATION_BITS == 0 { (join_groups(word), 8) } else { (0, 0) };
    for (index, &byte) in bytes.iter().enumerate().take(10).skip(done) {
        // Like Java, ignore the bits of a tenth byte that do not fit in 64. Some scripts write such
        // snapshot ids.
        zigzag |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Ok((unzigzag(zigzag), index + 1));
        }
    }
    Err(if bytes.len() < 10 { unexpected_end() } else { err!(Corrupt, "overlong integer") })
}

#[inline(always)]
fn narrow(long: i64) -> Result<i32> {
    #[cold]
    fn too_large(long: i64) -> Error {
        err!(Corrupt, "{long} is too large for an int")
    }
    long.try_into().map_err(move |_| too_large(long))
}

#[cold]
fn unexpected_end() -> Error {
    err!(Corrupt, "the data ends before the value does")
}

#[cold]
fn bad_length(length: i64, left: usize) -> Error {
    match length {
        ..0 => err!(Corrupt, "negative length {length}"),
        _ => err!(Corrupt, "length {length} is beyond the {left} bytes left"),
    }
}

#[cold]
fn too_many_items(count: u64, left: usize) -> Error {
    err!(Corrupt, "item count {count} is beyond the {left} bytes left")
}

#[cfg(test)]
mod tests;
