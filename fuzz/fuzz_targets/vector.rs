//! The input is the bitmap of a deletion vector.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    iceberg_manifest_fuzz::puffin::check_bitmap(input);
});
