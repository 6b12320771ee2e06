//! Deletion vectors, and the Puffin files that hold them.

mod corpus;
mod files;
mod vector;

const MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];

/// The blob of a 64-bit bitmap, with the right length and checksum.
fn framed(bitmap: &[u8]) -> Vec<u8> {
    let body = [&MAGIC, bitmap].concat();
    [&(body.len() as u32).to_be_bytes(), &body[..], &crc32fast::hash(&body).to_be_bytes()].concat()
}

/// Every way to flip one bit.
fn flips(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..bytes.len() * 8).map(|bit| {
        let mut flipped = bytes.to_vec();
        flipped[bit / 8] ^= 1 << (bit % 8);
        flipped
    })
}
