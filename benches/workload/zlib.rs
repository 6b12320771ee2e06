//! Compressing input files as Java does.
//!
//! The crate's own writer will not do: libdeflate's output for `wide` takes a quarter longer to
//! inflate than that of zlib at level 9. That of zlib-rs at level 9 is within 7% of it in time, and
//! within 0.5% in size.

use std::io::Write;

use flate2::{Compression, write::DeflateEncoder};
use iceberg_manifest::FileHeader;

use super::Result;
use super::floor::{self, SYNC_BYTES};

/// A copy of an uncompressed Avro file with its blocks deflated.
pub(super) fn deflate(file: &[u8]) -> Result<Vec<u8>> {
    let (header, sync) = (FileHeader::new(file)?, &file[file.len() - SYNC_BYTES..]);
    let mut out = b"Obj\x01".to_vec();
    put_number(&mut out, header.properties().count() as u64);
    for (key, value) in header.properties() {
        put_bytes(&mut out, key);
        put_bytes(&mut out, if key == b"avro.codec" { b"deflate" } else { value });
    }
    out.push(0);
    out.extend(sync);

    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(9));
    for block in floor::blocks(&[file])? {
        encoder.write_all(block.stored)?;
        put_number(&mut out, block.entries);
        put_bytes(&mut out, &encoder.reset(Vec::new())?);
        out.extend(sync);
    }
    Ok(out)
}

fn put_number(out: &mut Vec<u8>, number: u64) {
    let mut rest = number << 1;
    while rest > 0x7f {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend(bytes);
}
