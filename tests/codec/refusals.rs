//! Entries that would corrupt a table.

use FileContent::{EqualityDeletes, PositionDeletes};
use ManifestContent::{Data, Deletes};
use iceberg_manifest::*;

use crate::support::avro::Container;
use crate::support::*;

/// Writes `bad` between two copies of a sound entry, which must be all that the file then has.
#[track_caller]
fn assert_refused(metadata: &ManifestMetadata, bad: Entry, words: &str) {
    let content = if metadata.content() == Data { FileContent::Data } else { PositionDeletes };
    let nulls = vec![None; metadata.partition_type().len()];
    let good = added(file(1).with_content(content).with_partition(nulls));

    let mut bytes = Vec::new();
    let mut writer = ManifestWriter::with_options(&mut bytes, metadata, &uncompressed()).unwrap();
    writer.write(&good).unwrap();
    for words in [words, bad.data_file().file_path()] {
        assert_error(writer.write(&bad), ErrorKind::InvalidInput, words);
    }
    writer.write(&good).unwrap();
    let manifest = writer.finish().unwrap().to_manifest_file("m.avro", SNAPSHOT);

    let (expected, expected_manifest) = write(metadata, &[good.clone(), good]);
    assert_eq!(Container::parse(&bytes).blocks, Container::parse(&expected).blocks);
    assert_eq!(manifest, expected_manifest);
}

fn puffin() -> DataFile<'static> {
    DataFile::new("v.puffin", FileFormat::Puffin, 2, 90).with_content(PositionDeletes)
}

#[test]
fn a_partition_value_of_the_wrong_type() {
    let decimal = Type::Decimal { precision: 3, scale: 1 };
    for (kind, value) in [
        (Type::Int, Value::Long(1)),
        (Type::Int, Value::String("1".into())),
        (Type::Float, Value::Double(1.0)),
        (Type::String, Value::Binary(b"a".into())),
        (Type::Date, Value::Timestamp(0)),
        (Type::TimestampNs, Value::Timestamp(0)),
        (Type::TimestampNs, Value::Date(200_000)),
        (Type::Fixed(3), Value::Binary(b"ab".into())),
        (Type::Uuid, Value::Binary(b"ab".into())),
        (Type::Unknown, Value::Long(1)),
        (decimal.clone(), Value::Decimal { unscaled: 1, scale: 2 }),
        (decimal.clone(), Value::Decimal { unscaled: -1000, scale: 1 }),
        (decimal, Value::Decimal { unscaled: i128::MIN, scale: 1 }),
    ] {
        let entry = added(file(0).with_partition([Some(Value::Int(1)), Some(value)]));
        let words = format!("partition field \"p1\" is a {kind}");
        assert_refused(&metadata(V3, &[Type::Int, kind]), entry, &words);
    }
}

#[test]
fn the_wrong_number_of_partition_values() {
    for count in [0, 1, 3] {
        let entry = added(file(0).with_partition(vec![Some(Value::Int(1)); count]));
        let words = format!("{count} partition values, but the spec has 2");
        assert_refused(&metadata(V2, &[Type::Int, Type::Int]), entry, &words);
    }
}

#[test]
fn a_file_of_another_spec() {
    assert_refused(&metadata(V2, &[]), added(file(0).with_spec_id(1)), "partition spec 1");
}

#[test]
fn deletes_in_a_data_manifest_and_data_in_a_delete_manifest() {
    for version in VERSIONS {
        for content in [PositionDeletes, EqualityDeletes] {
            let entry = added(file(0).with_content(content));
            assert_refused(&metadata(version, &[]), entry, &format!("a file of {content}"));
        }
    }
    assert_refused(&metadata_of(V2, Deletes, &[]), added(file(0)), "a file of data");
}

#[test]
fn a_delete_manifest_in_version_1() {
    let downgraded = metadata_of(V2, Deletes, &[]).with_format_version(V1);
    assert_error(downgraded, ErrorKind::InvalidInput, "cannot hold deletes");
    let new = named_metadata(V1, Deletes, [("p", Type::Int)]);
    assert_error(new, ErrorKind::InvalidInput, "cannot hold deletes");
}

#[test]
fn a_vector_outside_version_3() {
    let vector = puffin().with_referenced_data_file("a.parquet").with_content_range(4, 40);
    assert_refused(&metadata_of(V2, Deletes, &[]), added(vector), "cannot hold a deletion vector");
}

#[test]
fn a_vector_without_its_data_file_or_range() {
    for vector in [puffin().with_referenced_data_file("a"), puffin().with_content_range(4, 40)] {
        assert_refused(&metadata_of(V3, Deletes, &[]), added(vector), "a deletion vector needs");
    }
}

#[test]
fn equality_deletes_without_columns() {
    let deletes = file(0).with_content(EqualityDeletes);
    for file in [deletes.clone(), deletes.with_equality_ids([])] {
        assert_refused(&metadata_of(V2, Deletes, &[]), added(file), "equality id");
    }
}

#[test]
fn an_existing_entry_without_a_sequence_number_from_version_2() {
    let entry = added(file(0)).as_existing().into_owned();
    for version in [V2, V3] {
        assert_refused(&metadata(version, &[]), entry.clone(), "data sequence number");
    }
    let entries = [entry];
    assert_eq!(read(&write(&metadata(V1, &[]), &entries).0).unwrap(), entries);
}

#[test]
fn a_value_that_the_version_cannot_hold() {
    for (version, entry, field) in [
        (V1, added(file(0)).with_sequence_number(1), "sequence_number"),
        (V1, added(file(0)).with_file_sequence_number(1), "file_sequence_number"),
        (V1, added(file(0).with_equality_ids([1])), "equality_ids"),
        (V1, added(file(0).with_referenced_data_file("a")), "referenced_data_file"),
        (V1, added(file(0).with_first_row_id(0)), "first_row_id"),
        (V2, added(file(0).with_first_row_id(0)), "first_row_id"),
        (V2, added(file(0).with_content_range(4, 40)), "content_offset"),
    ] {
        let words = format!("format version {version} cannot hold `{field}`");
        assert_refused(&metadata(version, &[]), entry, &words);
    }
}
