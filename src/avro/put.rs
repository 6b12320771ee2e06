//! Appending Avro's primitives to a buffer.

use super::CONTINUATION_BITS;

/// Appends an int or a long of unpredictable length, without a branch for each byte.
#[inline(always)]
pub(crate) fn put_long(out: &mut Vec<u8>, value: i64) {
    let zigzag = zigzag(value);
    if zigzag >= 1 << 56 {
        return put_by_bytes(out, zigzag);
    }
    let word = split_groups(zigzag);
    let last = (word | 1).ilog2() as usize / 8;
    let end = out.len() + last + 1;
    out.extend_from_slice(&(word | CONTINUATION_BITS & ((1 << (8 * last)) - 1)).to_le_bytes());
    out.truncate(end);
}

/// Appends one that nearly always takes one or two bytes: an id, a length or a count.
#[inline(always)]
pub(crate) fn put_small_long(out: &mut Vec<u8>, value: i64) {
    match zigzag(value) {
        zigzag @ ..0x80 => out.push(zigzag as u8),
        zigzag @ ..0x4000 => out.extend_from_slice(&[zigzag as u8 | 0x80, (zigzag >> 7) as u8]),
        zigzag => put_by_bytes(out, zigzag),
    }
}

/// Appends `bytes` or a `string`.
#[inline(always)]
pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_small_long(out, bytes.len() as i64);
    // Most bounds are numbers, and copying a known size takes no call.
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

/// Spreads 56 bits over the low seven of each byte.
#[inline(always)]
fn split_groups(bits: u64) -> u64 {
    let word = (bits & 0x0000_0000_0fff_ffff) | (bits << 4 & 0x0fff_ffff_0000_0000);
    let word = (word & 0x0000_3fff_0000_3fff) | (word << 2 & 0x3fff_0000_3fff_0000);
    (word & 0x007f_007f_007f_007f) | (word << 1 & 0x7f00_7f00_7f00_7f00)
}

#[inline(never)]
fn put_by_bytes(out: &mut Vec<u8>, mut zigzag: u64) {
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}
