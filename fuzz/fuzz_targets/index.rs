#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    iceberg_manifest_fuzz::index::check(input);
});
