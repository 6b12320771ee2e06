//! The input is an Avro schema, a zero byte, a byte that counts records, and the records.
//!
//! In a whole file, most changes to either break a length and never reach the decoder.
#![no_main]

use iceberg_manifest_fuzz::{avro, check};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let schema = parts.next().unwrap_or_default();
    let (&count, records) = parts.next().and_then(<[u8]>::split_first).unwrap_or((&0, &[]));
    let file = avro::container(&[(b"avro.schema", schema)], count.into(), records);
    check::manifest(&file);
    check::list(&file);
});
