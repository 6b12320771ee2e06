//! Appending Avro's primitives to a buffer.

use super::CONTINUATION_BITS;

/// Appends an int or a long of unpredictable length, without a branch for each byte.
#[inline(always)]
pub(crate) fn put_long(out: &mut Vec<u8>, value: i64) {
    let zigzag = zigzag(value);
    // Above 56 bits, the varint no longer fits in one eight-byte word.
    if zigzag >= 1 << 56 {
        return put_by_bytes(out, zigzag);
    }
    let (word, length) = set_continuation_bits(split_groups(zigzag));
    put_prefix(out, word.to_le_bytes(), length);
}

/// Appends an int and then a long. A typical pair is written with a single store, because each
/// store has to wait for the buffer length that the previous one produced.
#[inline(always)]
pub(crate) fn put_int_and_long(out: &mut Vec<u8>, int: i32, long: i64) {
    // Fast path: the int takes one byte and the long at most five. Neither is negative, so zigzag
    // encoding just doubles them.
    if let (0..0x40, 0..0x4_0000_0000) = (int, long) {
        // Adding the bits above a seven-bit group to the word shifts them up by one, which makes
        // room for a continuation bit. For five groups this takes fewer steps than `split_groups`.
        let word = (1..5).fold(2 * long as u64, |word, n| word + (word & u64::MAX << (8 * n - 1)));
        let (word, length) = set_continuation_bits(word);
        return put_prefix(out, ((2 * int as u64) | (word << 8)).to_le_bytes(), 1 + length);
    }
    put_small_long(out, int.into());
    put_long(out, long);
}

/// Appends an int and then a `bytes` value, with as few stores as possible for a typical pair.
#[inline(always)]
pub(crate) fn put_int_and_bytes(out: &mut Vec<u8>, int: i32, bytes: &[u8]) {
    match (int, bytes) {
        (0..0x40, &[a, b, c, d, e, f, g, h]) => {
            out.extend_from_slice(&[2 * int as u8, 16, a, b, c, d, e, f, g, h]);
        }
        (0..0x40, _) if bytes.len() < 0x40 => {
            out.extend_from_slice(&[2 * int as u8, 2 * bytes.len() as u8]);
            out.extend_from_slice(bytes);
        }
        _ => {
            put_small_long(out, int.into());
            put_bytes(out, bytes);
        }
    }
}

/// Sets the continuation bits in a word that has seven bits in each byte. Returns the varint and
/// its length in bytes.
#[inline(always)]
fn set_continuation_bits(word: u64) -> (u64, usize) {
    // This avoids `leading_zeros`, because the instruction that it compiles to on baseline x86-64
    // is slow on AMD processors.
    let spare_bits = (word | 1).swap_bytes().trailing_zeros() & 56;
    (word | CONTINUATION_BITS >> 8 >> spare_bits, 8 - spare_bits as usize / 8)
}

/// Appends the first `length` of `bytes`. Copying all eight and then truncating is faster, because
/// a copy of constant size needs no call to `memcpy`.
#[inline(always)]
fn put_prefix(out: &mut Vec<u8>, bytes: [u8; 8], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(&bytes);
    out.truncate(end);
}

/// Appends an int or a long that nearly always takes one or two bytes: an id, a length or a count.
#[inline(always)]
pub(crate) fn put_small_long(out: &mut Vec<u8>, value: i64) {
    match zigzag(value) {
        zigzag @ ..0x80 => out.push(zigzag as u8),
        zigzag @ ..0x4000 => out.extend_from_slice(&[zigzag as u8 | 0x80, (zigzag >> 7) as u8]),
        zigzag => put_by_bytes(out, zigzag),
    }
}

/// Appends an Avro `bytes` or `string` value.
#[inline(always)]
pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_small_long(out, bytes.len() as i64);
    // Most bounds are eight-byte numbers, and a copy of constant size needs no call to `memcpy`.
    match <[u8; 8]>::try_from(bytes) {
        Ok(word) => out.extend_from_slice(&word),
        Err(_) => out.extend_from_slice(bytes),
    }
}

/// Appends an array or map of `count` items that are already encoded, as one block.
#[inline]
pub(crate) fn put_array(out: &mut Vec<u8>, count: usize, items: &[u8]) {
    if count > 0 {
        put_small_long(out, count as i64);
        out.extend_from_slice(items);
    }
    out.push(0);
}

#[inline(always)]
fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// Splits 56 bits into eight groups of seven, one in the low bits of each byte.
#[inline(always)]
fn split_groups(bits: u64) -> u64 {
    let word = (bits & 0x0000_0000_0fff_ffff) | (bits << 4 & 0x0fff_ffff_0000_0000);
    let word = (word & 0x0000_3fff_0000_3fff) | (word << 2 & 0x3fff_0000_3fff_0000);
    (word & 0x007f_007f_007f_007f) | (word << 1 & 0x7f00_7f00_7f00_7f00)
}

/// The slow path for writing a varint, one byte at a time.
#[inline(never)]
fn put_by_bytes(out: &mut Vec<u8>, mut zigzag: u64) {
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}
