//! Appending Avro's primitives to a buffer.

/// Appends an int or a long.
#[inline(always)]
pub(crate) fn put_long(out: &mut Vec<u8>, value: i64) {
    let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

/// Appends `bytes` or a `string`.
#[inline(always)]
pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_long(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

/// Appends an array or map of `count` items that are already encoded, as one block.
#[inline]
pub(crate) fn put_array(out: &mut Vec<u8>, count: usize, items: &[u8]) {
    if count > 0 {
        put_long(out, count as i64);
        out.extend_from_slice(items);
    }
    out.push(0);
}
