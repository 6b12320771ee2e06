//! The input is a block and its hints. What the crate's deflate encoder makes of it must inflate to
//! the same bytes in zlib, libdeflate and zlib-rs.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    iceberg_manifest_fuzz::deflate::check(input);
});
