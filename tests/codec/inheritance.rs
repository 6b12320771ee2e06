//! What entries take from their manifest's list entry.

use Status::{Added, Deleted, Existing};
use iceberg_manifest::*;

use crate::support::avro::Container;
use crate::support::dialect::Dialect;
use crate::support::sample::Sample;
use crate::support::*;

/// A list entry that counts nothing, of snapshot 70 and spec 4.
fn listed(sequence_number: i64) -> ManifestFile {
    ManifestFile::new("m.avro", 0, 4, ManifestContent::Data, 70)
        .with_sequence_numbers(sequence_number, 0)
}

/// An existing, an added and a deleted entry with no numbers, as the writer would not make them.
fn unnumbered(version: FormatVersion) -> Vec<u8> {
    let rows = STATUSES.map(|status| raw::from_entry(&ManifestEntry::new(status, file(0))));
    let sample =
        Sample { version, content: ManifestContent::Data, partition: vec![], rows: rows.into() };
    Dialect::default().manifest(&sample).to_bytes()
}

/// The entries' sequence numbers, which must be the same for data and file.
fn numbers(entries: Result<Vec<Entry>>) -> Vec<Option<i64>> {
    let entries = entries.unwrap();
    assert!(entries.iter().all(|entry| entry.sequence_number() == entry.file_sequence_number()));
    entries.iter().map(Entry::sequence_number).collect()
}

fn row_ids(bytes: &[u8], manifest: &ManifestFile) -> Vec<Option<i64>> {
    let entries = read_inheriting(bytes, manifest).unwrap();
    entries.iter().map(|entry| entry.data_file().first_row_id()).collect()
}

/// Files of ten rows, a block each.
fn with_row_ids(files: &[(Status, Option<i64>)]) -> Vec<u8> {
    let entry = |&(status, id): &(Status, Option<i64>)| {
        let file = id.map_or(file(0), |id| file(0).with_first_row_id(id));
        ManifestEntry::new(status, file).with_sequence_number(1)
    };
    let entries: Vec<_> = files.iter().map(entry).collect();
    write_with(&metadata(V3, &[]), &uncompressed().block_bytes(1), &entries).0
}

#[test]
fn every_entry_inherits_the_snapshot_id_and_spec_id() {
    let entries = read_inheriting(&unnumbered(V2), &listed(5)).unwrap();
    let ids = entries.iter().map(|entry| (entry.snapshot_id(), entry.data_file().spec_id()));
    assert_eq!(Vec::from_iter(ids), [(Some(70), Some(4)); 3]);
}

#[test]
fn only_added_entries_inherit_sequence_numbers() {
    assert_eq!(numbers(read_inheriting(&unnumbered(V2), &listed(5))), [None, Some(5), None]);
}

#[test]
fn every_entry_inherits_the_sequence_number_0() {
    assert_eq!(numbers(read_inheriting(&unnumbered(V2), &listed(0))), [Some(0); 3]);
}

#[test]
fn version_1_implies_0_without_a_list_unless_read_as_stored() {
    let implied =
        |bytes: &[u8]| numbers(ManifestReader::new(bytes).unwrap().into_entries().collect());
    assert_eq!(implied(&unnumbered(V1)), [Some(0); 3]);
    assert_eq!(numbers(read(&unnumbered(V1))), [None; 3]);
    assert_eq!(implied(&unnumbered(V2)), [None; 3]);
    // A header that wrongly says 1 must not date the files before every delete.
    let mislabelled = Container::parse(&unnumbered(V2)).with("format-version", 1);
    assert_eq!(implied(&mislabelled.to_bytes()), [None; 3]);
}

#[test]
fn a_version_1_manifest_added_to_a_later_table_numbers_its_added_files() {
    assert_eq!(numbers(read_inheriting(&unnumbered(V1), &listed(5))), [0, 5, 0].map(Some));
}

#[test]
fn stored_values_win_one_by_one() {
    let (bytes, _) = write(&metadata(V2, &[]), &[added(file(0)).with_sequence_number(2)]);
    let expected =
        added(file(0).with_spec_id(4)).with_sequence_number(2).with_file_sequence_number(5);
    assert_eq!(read_inheriting(&bytes, &listed(5)).unwrap(), [expected]);
}

#[test]
fn live_entries_without_a_row_id_count_on_across_blocks() {
    let bytes = with_row_ids(&[
        (Added, None),
        (Deleted, None),
        (Existing, Some(7)),
        (Existing, None),
        (Deleted, Some(8)),
        (Added, None),
    ]);
    let expected = [Some(100), None, Some(7), Some(110), Some(8), Some(120)];
    assert_eq!(row_ids(&bytes, &listed(5).with_first_row_id(100)), expected);
}

#[test]
fn no_entry_has_a_row_id_if_its_committed_manifest_has_none() {
    let bytes = with_row_ids(&[(Added, None), (Existing, Some(7))]);
    assert_eq!(row_ids(&bytes, &listed(5)), [None, None]);
    let uncommitted = ManifestFile::new("m.avro", 0, 0, ManifestContent::Data, 70);
    assert_eq!(row_ids(&bytes, &uncommitted), [None, Some(7)]);
}

#[test]
fn files_from_before_version_3_get_row_ids_and_delete_files_do_not() {
    let manifest = listed(0).with_first_row_id(100);
    assert_eq!(row_ids(&unnumbered(V1), &manifest), [Some(100), Some(110), None]);
    let vectors = row_ids(&data("java/vectors-v3.avro"), &manifest);
    assert_eq!(vectors, [None; 6]);
}

#[test]
fn row_ids_that_overflow_are_an_error() {
    let manifest = listed(5).with_first_row_id(i64::MAX - 5);
    let outcome = read_inheriting(&with_row_ids(&[(Added, None)]), &manifest);
    assert_error(outcome, ErrorKind::Corrupt, "row ids overflow");
}

#[test]
fn entries_carried_into_a_new_manifest_keep_what_they_inherited() {
    let (metadata, manifest) =
        (metadata(V3, &[]), ManifestFile::new("", 0, 0, ManifestContent::Data, 70));
    let (first, _) = write(&metadata, &[ManifestEntry::new(Added, file(0))]);
    let commit =
        |number, row| manifest.clone().with_sequence_numbers(number, 0).with_first_row_id(row);
    let inherited = read_inheriting(&first, &commit(5, 100)).unwrap();

    let carried = [inherited[0].as_existing(), inherited[0].as_deleted(71)];
    let (second, _) = write(&metadata, &carried);
    assert_eq!(read_inheriting(&second, &commit(6, 900)).unwrap(), carried);
    assert_eq!(
        (carried[0].sequence_number(), carried[0].data_file().first_row_id()),
        (Some(5), Some(100))
    );
}
