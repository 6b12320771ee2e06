//! Each fault that `verify` looks for, alone in a table that is otherwise sound.

use iceberg_manifest::*;

use crate::support::*;

type Change = fn(ManifestFile) -> ManifestFile;

/// A table whose next commit adds one manifest, with the partitions 1 and 5.
fn staged() -> TableBuilder {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.partition_by("identity id").add([partitioned("a", 1), partitioned("b", 5)]);
    builder
}

/// A Puffin file with the same blob twice, for the entries of [`stored_vector`].
fn puffin_file() -> Vec<u8> {
    let mut writer = PuffinWriter::new();
    for data_file in ["a", "c"] {
        writer.write_vector(data_file, &DeletionVector::from_iter([3])).unwrap();
    }
    writer.finish().unwrap()
}

/// The vector with this index in [`puffin_file`].
fn stored_vector(index: usize, data_file: &str) -> File {
    let bytes = puffin_file();
    let reader = PuffinReader::new(&bytes).unwrap();
    let blob = &reader.blobs()[index];
    vector("v", 0, data_file).with_content_range(blob.offset() as _, blob.length() as _)
}

fn verify(builder: &TableBuilder) -> Verification {
    builder.storage.put("v", puffin_file());
    builder.table().verify(builder.next_snapshot_id() - 1).unwrap()
}

/// Expects one finding, about the manifest with this number.
#[track_caller]
fn assert_finds(builder: &TableBuilder, severity: Severity, manifest: usize, words: &str) {
    let verification = verify(builder);
    let [finding] = &verification.findings[..] else { panic!("{verification:?} for {words:?}") };
    assert!(finding.severity == severity && finding.message.contains(words), "{finding:?}");
    assert_eq!(finding.location, manifest_location(manifest));
    assert_eq!(verification.is_sound(), severity == Severity::Warning);
}

fn summary(nulls: bool, lower: i32, upper: i32) -> FieldSummary {
    FieldSummary::new(nulls, Some(false), Some(&lower.to_le_bytes()), Some(&upper.to_le_bytes()))
}

fn in_partition_1(file: File) -> File {
    file.with_partition([Some(1.into())])
}

#[test]
fn narrow_bounds_empty_files_and_vectors_in_one_file_are_sound() {
    let mut builder = staged();
    builder.commit().evolve("id long");
    builder.add([DataFile::new("empty", FileFormat::Parquet, 0, 4), file("c")].map(in_partition_1));
    builder.add([stored_vector(0, "a"), stored_vector(1, "c")].map(in_partition_1)).commit();
    let Verification { manifests, data_files, delete_files, findings, .. } = verify(&builder);
    assert_eq!((manifests, data_files, delete_files, findings), (3, 4, 2, vec![]));
}

#[test]
fn a_list_that_misstates_a_manifest_is_an_error() {
    let faults: [(Change, &str); 6] = [
        (|m| m.with_counts(Status::Added, 0, 20), "2 added files, but the list says 0"),
        (|m| m.with_sequence_numbers(0, 1), "least sequence number is 0, but the list says 1"),
        (
            |m| m.with_partitions([summary(false, 1, 4)]),
            "is in [1, 5], but the list's summary says [1, 4]",
        ),
        (|m| m.with_partitions([summary(false, 2, 5)]), "says [2, 5]"),
        (|m| m.with_partitions([summary(false, 1, 5), summary(false, 1, 5)]), "2 summaries for 1"),
        (
            |m| m.with_partitions([FieldSummary::new(false, None, Some(b"1"), Some(b"5"))]),
            "not of type int",
        ),
    ];
    for (fault, words) in faults {
        assert_finds(staged().relist(fault).commit(), Severity::Error, 0, words);
    }
}

#[test]
fn a_summary_that_hides_null_or_nan_is_an_error() {
    for (value, words) in [(None, "is in null"), (Some(f64::NAN.into()), "is in NaN")] {
        let mut builder = TableBuilder::new(V2, "x double");
        builder.partition_by("identity x").add([file("a").with_partition([value])]);
        builder.relist(|m| m.with_partitions([FieldSummary::new(false, Some(false), None, None)]));
        assert_finds(builder.commit(), Severity::Error, 0, words);
    }
}

#[test]
fn a_list_whose_flaw_changes_no_plan_is_a_warning() {
    let flaws: [(Change, &str); 8] = [
        (|m| m.with_manifest_length(0), "bytes, but the list says 0"),
        (|m| m.with_manifest_length(99_999), "bytes, but the list says 99999"),
        (|m| m.with_counts(Status::Added, 1, 20), "2 added files, but the list says 1"),
        (|m| m.with_counts(Status::Added, 3, 20), "2 added files, but the list says 3"),
        (|m| m.with_counts(Status::Added, 2, 21), "20 added rows, but the list says 21"),
        (|m| m.with_partitions([summary(false, 0, 9)]), "says [0, 9]"),
        (|m| m.with_partitions([summary(true, 1, 5)]), "says [1, 5] or null"),
        (|m| m.with_sequence_numbers(1, 0), "least sequence number is 1"),
    ];
    for (flaw, words) in flaws {
        assert_finds(staged().relist(flaw).commit(), Severity::Warning, 0, words);
    }
}

#[test]
fn the_signed_uuid_summaries_of_java_are_a_warning() {
    let (low, high) = ([1; 16], [0x90; 16]);
    let mut builder = TableBuilder::new(V2, "id uuid");
    builder
        .partition_by("identity id")
        .add([partitioned("a", Value::Uuid(low)), partitioned("b", Value::Uuid(high))]);
    builder.relist(|m| {
        m.with_partitions([FieldSummary::new(false, Some(false), Some(&high), Some(&low))])
    });
    assert_finds(builder.commit(), Severity::Warning, 0, "orders uuids as signed");
}

#[test]
fn a_path_that_is_live_twice_is_an_error_but_not_if_one_is_removed() {
    assert_finds(
        staged().add([partitioned("b", 1)]).commit(),
        Severity::Error,
        1,
        "\"b\" is live twice",
    );
    let removed = ManifestEntry::new(Status::Deleted, partitioned("b", 1))
        .with_snapshot_id(1)
        .with_sequence_number(1);
    assert_eq!(verify(staged().add_entries([removed]).commit()).findings, []);
}

#[test]
fn a_vector_must_be_alone_and_no_older_than_its_file() {
    let vectors = |index, data_file| [in_partition_1(stored_vector(index, data_file))];
    assert_finds(
        staged().add(vectors(0, "a")).add(vectors(1, "a")).commit(),
        Severity::Error,
        2,
        "\"a\" has two deletion vectors",
    );
    assert_finds(
        staged().add(vectors(0, "c")).commit().add([partitioned("c", 1)]).commit(),
        Severity::Error,
        1,
        "older than the file",
    );
    assert_finds(
        staged().add(vectors(0, "c")).commit(),
        Severity::Warning,
        1,
        "\"c\", which is not live",
    );
}

#[test]
fn row_ids_may_not_overlap_or_pass_the_tables_next() {
    let at = |first| [partitioned("c", 1).with_first_row_id(first)];
    assert_finds(staged().add(at(19)).commit(), Severity::Error, 1, "row ids 19 to 28 overlap");
    assert_eq!(verify(staged().add(at(20)).commit()).findings, []);
    assert_finds(staged().add(at(21)).commit(), Severity::Error, 1, "row ids reach 30");
}

#[test]
fn an_entry_from_the_future_or_a_manifest_of_a_later_version_is_an_error() {
    let early = ManifestEntry::added(1, partitioned("c", 1)).with_sequence_number(2);
    let mut builder = staged();
    builder
        .add_entries([early, ManifestEntry::added(1, partitioned("d", 1)).with_sequence_number(1)]);
    assert_finds(builder.commit(), Severity::Error, 1, "later than its snapshot's");
    // It does no harm once the table has passed that number.
    builder.json["last-sequence-number"] = 2.into();
    assert_finds(&builder, Severity::Warning, 1, "later than its snapshot's");
    assert_finds(staged().commit().upgrade(V2), Severity::Error, 0, "format version 3");
}

#[test]
fn a_partition_that_does_not_suit_its_spec_is_an_error() {
    let mut builder = TableBuilder::new(V2, "id string");
    builder
        .partition_by("identity id")
        .add([partitioned("a", "one")])
        .relist(|m| m.with_partitions([]));
    assert_finds(builder.commit().evolve("id int"), Severity::Error, 0, "does not suit its spec");
}

#[test]
fn wrong_totals_in_the_snapshot_are_a_warning() {
    let mut builder = staged();
    builder.commit().json["snapshots"][0]["summary"]["total-data-files"] = "3".into();
    let verification = verify(&builder);
    let expected = format!(
        "\"{}\": the snapshot's `total-data-files` is \"3\", but there are 2",
        list_location(1)
    );
    assert!(verification.is_sound() && verification.findings[0].to_string() == expected);
}

#[test]
fn an_unreadable_manifest_is_a_finding_and_an_unreadable_list_an_error() {
    let mut builder = staged();
    builder.add([partitioned("c", 1)]).commit().storage.put(&manifest_location(0), "text");
    assert!(!verify(&builder).is_sound());
    builder.storage.remove(&manifest_location(0));
    assert_finds(&builder, Severity::Error, 0, "not found");
    assert_eq!(verify(&builder).data_files, 1);
    builder.storage.remove(&list_location(1));
    assert_error(builder.table().verify(1), ErrorKind::NotFound, &list_location(1));
    assert_error(builder.table().verify(2), ErrorKind::NotFound, "no snapshot 2");
}
