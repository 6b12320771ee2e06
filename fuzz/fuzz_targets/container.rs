//! The input is a manifest or a list in any codec: its header, its blocks, and salvage.
#![no_main]

use std::fmt::Debug;

use iceberg_manifest::*;
use iceberg_manifest_fuzz::limits;

/// The records, and how many things were skipped.
type Read<T> = Result<(Vec<T>, usize)>;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(header) = FileHeader::with_options(bytes, &limits()) else { return };
    if let Ok(Some(schema)) = header.schema() {
        assert_eq!(Schema::from_json(&schema.to_json()).unwrap().to_json(), schema.to_json());
    }
    if let Ok(Some(spec)) = header.partition_spec() {
        assert_eq!(PartitionSpec::from_json(&spec.to_json()).unwrap(), spec);
    }

    let mut end = 0;
    for block in header.blocks().flatten() {
        assert!(block.offset >= end, "blocks overlap");
        end = block.offset + block.stored_bytes;
    }
    assert!(end <= bytes.len() as u64);

    match header.kind() {
        FileKind::Manifest => compare(&header, |options| manifest(bytes, options)),
        _ => compare(&header, |options| list(bytes, options)),
    }
});

/// Salvage changes nothing about a sound file, and is never silent about a damaged one.
fn compare<T: Debug + PartialEq>(header: &FileHeader<'_>, read: impl Fn(&ReadOptions) -> Read<T>) {
    let (salvaged, skipped) = read(&limits().salvage(true)).unwrap();
    match read(&limits()) {
        Ok(strict) => {
            let counted: u64 = header.blocks().map(|block| block.unwrap().entries).sum();
            assert_eq!((salvaged.len() as u64, skipped), (counted, 0));
            assert_eq!(strict, (salvaged, 0));
        }
        Err(error) => assert!(skipped > 0, "salvage did not report: {error}"),
    }
}

fn manifest(bytes: &[u8], options: &ReadOptions) -> Read<ManifestEntry<'static>> {
    let (mut reader, mut entries) = (ManifestReader::with_options(bytes, options)?, Vec::new());
    while let Some(entry) = reader.next_entry()? {
        entries.push(entry.into_owned());
    }
    Ok((entries, reader.skipped().len()))
}

fn list(bytes: &[u8], options: &ReadOptions) -> Read<ManifestFile> {
    let mut reader = ManifestListReader::with_options(bytes, options)?;
    Ok((reader.by_ref().collect::<Result<_>>()?, reader.skipped().len()))
}
