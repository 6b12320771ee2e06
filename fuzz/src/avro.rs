//! Putting any bytes into a sound Avro container.

const SYNC: &[u8; 16] = b"0123456789abcdef";

/// An uncompressed container of one block, said to hold `count` records.
pub fn container(header: &[(&[u8], &[u8])], count: u64, records: &[u8]) -> Vec<u8> {
    let sized = |bytes: &[u8]| [&long(bytes.len() as u64), bytes].concat();
    let mut file = [b"Obj\x01", &long(header.len() as u64)[..]].concat();
    for (key, value) in header {
        file.extend([sized(key), sized(value)].concat());
    }
    file.extend([&long(0)[..], SYNC, &long(count), &sized(records), SYNC].concat());
    file
}

/// Avro's encoding of a number that is not negative.
pub fn long(number: u64) -> Vec<u8> {
    let (mut rest, mut bytes) = (number << 1, Vec::new());
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
    bytes
}
