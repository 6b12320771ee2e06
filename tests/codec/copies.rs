//! Borrowed entries on their way from a reader to a writer.

use iceberg_manifest::*;

use crate::support::avro::Container;
use crate::support::dialect::Dialect;
use crate::support::sample::Sample;
use crate::support::*;

fn copy(source: &[u8], version: FormatVersion) -> Result<Vec<u8>> {
    let (mut reader, mut bytes) = (ManifestReader::new(source)?, Vec::new());
    let metadata = reader.metadata()?.with_format_version(version)?;
    let mut writer = ManifestWriter::with_options(&mut bytes, &metadata, &uncompressed())?;
    while let Some(entry) = reader.next_entry()? {
        writer.write(&entry)?;
    }
    writer.finish().map(drop).map(|()| bytes)
}

#[test]
fn any_dialect_is_copied_to_the_standard_form_of_its_version_or_a_later_one() {
    for_seeds(60, |rng| {
        let mut sample = Sample::random(rng);
        let (source, from) = (Dialect::random(rng).manifest(&sample).to_bytes(), sample.version);
        for to in VERSIONS.into_iter().filter(|&to| to >= from) {
            sample.version = to;
            for row in sample.rows.iter_mut().filter(|_| from == V1) {
                (row["sequence_number"], row["file_sequence_number"]) = (0.into(), 0.into());
            }
            let copied = Container::parse(&copy(&source, to).unwrap());
            assert_eq!(copied.header["format-version"], to.to_string());
            assert_eq!(copied.record_bytes(), Dialect::default().manifest(&sample).record_bytes());
        }
    });
}

#[test]
fn encoded_maps_are_copied_without_being_decoded() {
    // A padded varint would come out shorter if it were decoded and encoded again.
    let entry = added(file(0).with_column_sizes([(1, 0x2000)]));
    let mut source = Container::parse(&write(&metadata(V1, &[]), &[entry]).0);
    let records = &mut source.blocks[0].1;
    let at = records.windows(3).position(|bytes| bytes == [0x80, 0x80, 1]).unwrap();
    records[at..at + 3].copy_from_slice(&[0x86, 0x80, 0]);

    let copied = copy(&source.to_bytes(), V3).unwrap();
    assert!(Container::parse(&copied).record_bytes().windows(3).any(|b| b == [0x86, 0x80, 0]));
    assert_eq!(read(&copied).unwrap()[0].data_file().column_sizes().get(1), Some(3));
}

#[test]
fn a_copy_to_an_earlier_version_works_only_if_nothing_is_lost() {
    let (plain, _) = write(&metadata(V3, &[]), &entries(2));
    assert_eq!(read(&copy(&plain, V1).unwrap()).unwrap(), entries(2));
    let (with_row_id, _) = write(&metadata(V3, &[]), &[added(file(0).with_first_row_id(5))]);
    assert_error(copy(&with_row_id, V2), ErrorKind::InvalidInput, "cannot hold `first_row_id`");
}

#[test]
fn a_copy_keeps_the_header_keys_of_its_source() {
    let source = Container::parse(&data("java/numbers-v1.avro")).with("writer", "someone");
    let copied = Container::parse(&copy(&source.to_bytes(), V2).unwrap());
    for key in ["schema", "writer", "partition-spec-id"] {
        assert_eq!(copied.header[key], source.header[key]);
    }
    assert_eq!(copied.json("partition-spec"), source.json("partition-spec"));
    assert_eq!((&*copied.header["content"], &*copied.header["schema-id"]), ("data", "0"));
}

#[test]
fn a_copy_keeps_a_schema_id_that_only_the_header_key_gives() {
    let source = Container::parse(&write(&metadata(V2, &[]), &[]).0)
        .with("schema", r#"{"type": "struct", "fields": []}"#)
        .with("schema-id", 3);
    assert_eq!(Container::parse(&copy(&source.to_bytes(), V2).unwrap()).header["schema-id"], "3");
}

#[test]
fn a_copy_restores_the_date_annotation_of_a_day() {
    let partition =
        |bytes: &[u8]| ManifestReader::new(bytes).unwrap().partition_type()[0].field_type().clone();
    let source = data("dialects/partition-day-plain-int.avro");
    assert_eq!(partition(&source), Type::Int);
    assert_eq!(partition(&copy(&source, V2).unwrap()), Type::Date);
}

#[test]
fn a_tuple_in_another_order_than_its_spec_is_not_copied() {
    let source = Container::parse(&write(&metadata(V2, &[Type::Int, Type::Int]), &[]).0);
    let swapped =
        source.replacing("1000", "swap").replacing("1001", "1000").replacing("swap", "1001");
    assert_error(copy(&swapped.to_bytes(), V2), ErrorKind::Unsupported, "not in the order");
}

#[test]
fn version_1_takes_empty_equality_ids_for_none_and_refuses_others() {
    let copied = |ids: &[i32]| {
        let entry = added(file(0).with_equality_ids(ids.iter().copied()));
        let mut source = Vec::new();
        drop(write_manifest(&mut source, &metadata(V2, &[]), &[entry])?);
        read(&copy(&source, V1)?)
    };
    assert_eq!(copied(&[]).unwrap()[0].data_file(), &file(0));
    assert_error(copied(&[1]), ErrorKind::InvalidInput, "cannot hold `equality_ids`");
}
