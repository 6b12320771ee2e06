//! The input is a manifest list.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| iceberg_manifest_fuzz::check::list(bytes));
