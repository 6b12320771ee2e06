//! The numbers that the list writer assigns, and what it refuses.

use ManifestContent::{Data, Deletes};
use iceberg_manifest::*;

use crate::support::*;

/// A new manifest with 100 existing, 20 added and 3 deleted rows.
fn new(content: ManifestContent) -> ManifestFile {
    ManifestFile::new("m.avro", 5000, 0, content, SNAPSHOT)
        .with_counts(Status::Existing, 1, 100)
        .with_counts(Status::Added, 1, 20)
        .with_counts(Status::Deleted, 1, 3)
}

fn list(version: FormatVersion) -> ManifestListMetadata {
    match version {
        V1 => ManifestListMetadata::v1(SNAPSHOT, None),
        V2 => ManifestListMetadata::v2(SNAPSHOT, None, 9),
        _ => ManifestListMetadata::v3(SNAPSHOT, None, 9, 1000),
    }
}

fn numbers(version: FormatVersion, manifest: ManifestFile) -> Option<(i64, i64)> {
    let listed = &read_list(&write_list(&list(version), &[manifest])).unwrap()[0];
    listed.sequence_number().zip(listed.min_sequence_number())
}

#[test]
fn new_manifests_take_the_commits_sequence_number_and_old_ones_keep_theirs() {
    assert_eq!(
        VERSIONS.map(|version| numbers(version, new(Data))),
        [(0, 0), (9, 9), (9, 9)].map(Some)
    );
    assert_eq!(numbers(V2, new(Data).with_sequence_numbers(4, 2)), Some((4, 2)));
}

#[test]
fn the_least_sequence_number_is_that_of_the_live_entries() {
    let entry = |status, number| ManifestEntry::new(status, file(0)).with_sequence_number(number);
    for (entries, least) in [
        (vec![added(file(0)), entry(Status::Existing, 5), entry(Status::Deleted, 1)], 5),
        (vec![entry(Status::Existing, 5), entry(Status::Added, 3)], 3),
        (vec![entry(Status::Deleted, 1)], 9),
        (vec![], 9),
    ] {
        assert_eq!(numbers(V2, write(&metadata(V2, &[]), &entries).1), Some((9, least)));
    }
    let (_, old) = write(&metadata(V1, &[]), &[ManifestEntry::new(Status::Existing, file(0))]);
    assert_eq!(numbers(V2, old), Some((9, 0)));
}

#[test]
fn data_manifests_without_a_row_id_get_room_for_their_live_rows() {
    let manifests = [
        new(Data),
        new(Deletes),
        new(Data).with_sequence_numbers(4, 2).with_first_row_id(50),
        new(Data).with_sequence_numbers(0, 0),
    ];
    let mut bytes = Vec::new();
    let written = write_manifest_list(&mut bytes, &list(V3), &manifests).unwrap();
    let ids = Vec::from_iter(read_list(&bytes).unwrap().iter().map(ManifestFile::first_row_id));
    assert_eq!(ids, [Some(1000), None, Some(50), Some(1120)]);
    assert_eq!(written.next_row_id(), Some(1240));
}

#[test]
fn earlier_versions_have_no_row_ids() {
    let written = write_manifest_list(Vec::new(), &list(V2), &[new(Data)]).unwrap();
    assert_eq!(written.next_row_id(), None);
}

#[test]
fn a_refused_manifest_leaves_no_trace_and_the_writer_goes_on() {
    let uncounted = || ManifestFile::new("m.avro", 5000, 0, Data, SNAPSHOT);
    for (version, manifest, words) in [
        (V2, ManifestFile::new("m.avro", 5000, 0, Data, 6), "from another snapshot, 6"),
        (V2, uncounted(), "requires `added_files_count`"),
        (V3, uncounted(), "row counts are unknown"),
        (V3, new(Data).with_counts(Status::Added, 1, i64::MAX), "out of range"),
        (V3, new(Data).with_counts(Status::Added, 1, -1), "out of range"),
        (
            V3,
            uncounted().with_counts(Status::Added, 1, 1).with_counts(Status::Existing, 1, 1),
            "requires `deleted_files_count`",
        ),
        (V1, new(Deletes), "cannot hold `content`"),
        (V1, new(Data).with_sequence_numbers(4, 0), "cannot hold `sequence_number`"),
        (V2, new(Data).with_first_row_id(5), "cannot hold `first_row_id`"),
    ] {
        let mut bytes = Vec::new();
        let mut writer = ManifestListWriter::new(&mut bytes, &list(version)).unwrap();
        writer.write(&new(Data)).unwrap();
        assert_error(writer.write(&manifest), ErrorKind::InvalidInput, words);
        writer.write(&new(Data)).unwrap();
        writer.finish().unwrap();
        let expected = write_list(&list(version), &[new(Data), new(Data)]);
        assert_eq!(read_list(&bytes).unwrap(), read_list(&expected).unwrap());
    }
}

#[test]
fn a_list_copied_to_a_later_version_gains_no_numbers() {
    let source = data("java/numbers-v1-list.avro");
    let metadata = ManifestListReader::new(&source).unwrap().metadata().with_format_version(V3);
    let copy = write_list(&metadata, &read_list(&source).unwrap());
    assert_eq!(read_list(&copy).unwrap(), read_list(&source).unwrap());
    let header = FileHeader::new(&copy).unwrap();
    assert_eq!((header.format_version(), header.get("sequence-number")), (V3, Some(&b"0"[..])));
}
