#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    iceberg_manifest_fuzz::filter::check(text);
});
