//! The input is a manifest.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| iceberg_manifest_fuzz::check::manifest(bytes));
