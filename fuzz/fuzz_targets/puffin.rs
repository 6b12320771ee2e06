//! The input is a Puffin file, or its parts without their lengths and checksum.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    iceberg_manifest_fuzz::puffin::check_file(input);
});
