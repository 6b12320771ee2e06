//! The input becomes a partition type and entries. What the writers accept must read back equal.
#![no_main]

use iceberg_manifest::{ManifestReader, Status};
use iceberg_manifest_fuzz::{check, sample::Sample};

libfuzzer_sys::fuzz_target!(|sample: Sample<'_>| {
    let (bytes, new) = check::write_manifest(&sample.metadata, &sample.options, &sample.entries);
    let (list, accepted) =
        check::write_list(&sample.list, &sample.options, std::slice::from_ref(&new));
    let listed = check::read_list(&list);
    assert_eq!(listed.len(), accepted.len());
    let Some(listed) = listed.first() else { return };

    // The list writer adds the numbers, and changes nothing else.
    let number = listed.sequence_number().unwrap();
    let least = new.min_sequence_number().unwrap_or(number);
    let mut expected = new.with_sequence_numbers(number, least);
    if let Some(first_row_id) = listed.first_row_id() {
        expected = expected.with_first_row_id(first_row_id);
    }
    assert_eq!(*listed, expected);

    for entry in ManifestReader::new(&bytes).unwrap().inherit_from(listed).into_entries() {
        match entry {
            Ok(entry) => {
                assert!(entry.snapshot_id().is_some());
                assert!(entry.sequence_number().is_some() || entry.status() == Status::Deleted);
            }
            // Negative row counts can hide from the list that row ids overflow.
            Err(error) => assert!(error.to_string().contains("row ids overflow"), "{error}"),
        }
    }
});
