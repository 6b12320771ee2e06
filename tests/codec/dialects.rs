//! Files as other writers make them.

use fastrand::Rng;
use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::support::avro::{self, Container};
use crate::support::dialect::Dialect;
use crate::support::raw::{from_entry, hex};
use crate::support::sample::{self, Sample, pick};
use crate::support::*;

const MAPS: [&str; 6] = [
    "column_sizes",
    "value_counts",
    "null_value_counts",
    "nan_value_counts",
    "lower_bounds",
    "upper_bounds",
];

/// The name of a metric's map, and its raw value.
fn raw_metric(metric: Metric<'_>) -> (&'static str, Json) {
    match metric {
        Metric::ColumnSize(n) => ("column_sizes", n.into()),
        Metric::ValueCount(n) => ("value_counts", n.into()),
        Metric::NullValueCount(n) => ("null_value_counts", n.into()),
        Metric::NanValueCount(n) => ("nan_value_counts", n.into()),
        Metric::LowerBound(bytes) => ("lower_bounds", hex(bytes)),
        Metric::UpperBound(bytes) => ("upper_bounds", hex(bytes)),
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn assert_every_path_reads(bytes: &[u8], rows: &[Json]) {
    let open = || ManifestReader::new(bytes).unwrap().without_inheritance();
    let (mut lazy, mut visiting, mut owned) = (open(), open(), open().into_entries());
    for row in rows {
        assert_eq!(&from_entry(&lazy.next_entry().unwrap().unwrap()), row);
        assert_eq!(&from_entry(&owned.next().unwrap().unwrap()), row);

        let mut visited = json!({});
        let entry = visiting.next_entry_with(|id, metric| {
            let (map, value) = raw_metric(metric);
            let earlier = std::mem::replace(&mut visited[map][id.to_string()], value);
            assert!(earlier.is_null(), "{map} gave {id} twice");
        });
        assert_eq!(&from_entry(&entry.unwrap().unwrap()), row);
        for map in MAPS {
            let expected = row[map].as_object().filter(|pairs| !pairs.is_empty());
            assert_eq!(visited[map].as_object(), expected);
        }
    }
    assert_eq!(lazy.next_entry().unwrap(), None);
    assert_eq!(visiting.next_entry_with(|_, _| panic!("past the end")).unwrap(), None);
    assert!(owned.next().is_none());
}

fn plain_sample(partition: &[Type]) -> Sample {
    Sample::new(&mut Rng::with_seed(0), V2, partition.into(), 1)
}

#[test]
fn manifests_read_in_any_combination_of_dialects() {
    for_seeds(200, |rng| {
        let sample = Sample::random(rng);
        let file = Dialect::random(rng).manifest(&sample);
        assert_eq!(file.records().len(), sample.rows.len(), "the file is not sound Avro");
        let bytes = file.to_bytes();
        assert_every_path_reads(&bytes, &sample.rows);
        assert_eq!(read(&bytes).unwrap(), sample.entries());

        let reader = ManifestReader::new(&bytes).unwrap();
        assert_eq!(reader.format_version(), sample.version);
        assert!(reader.partition_type().iter().map(Field::field_type).eq(&sample.partition));
    });
}

#[test]
fn lists_read_in_any_combination_of_dialects() {
    for_seeds(200, |rng| {
        let version = pick(rng, &VERSIONS);
        let rows = sample::manifests(rng, version);
        let file = Dialect::random(rng).list(version, &rows);
        assert_eq!(file.records().len(), rows.len(), "the file is not sound Avro");
        let bytes = file.to_bytes();
        assert_eq!(read_raw(&bytes).unwrap(), rows);
        assert_eq!(ManifestListReader::new(&bytes).unwrap().format_version(), version);
    });
}

#[test]
fn stored_dialects_read_as_their_known_answers() {
    for name in data_names("dialects") {
        let bytes = data(&format!("dialects/{name}.avro"));
        let rows = json_lines(&data(&format!("dialects/{name}.jsonl")));
        assert_eq!(read_raw(&bytes).unwrap(), rows, "{name}");
        if !name.starts_with("list-") {
            assert_every_path_reads(&bytes, &rows);
        }
    }
}

#[test]
fn a_null_metric_reads_as_a_missing_one() {
    for avro_maps in [false, true] {
        let mut sample = plain_sample(&[]);
        sample.rows[0]["value_counts"] = json!({"1": 5, "2": null, "3": 7});
        let file =
            Dialect { all_nullable: true, avro_maps, ..Dialect::default() }.manifest(&sample);
        sample.rows[0]["value_counts"] = json!({"1": 5, "3": 7});
        assert_every_path_reads(&file.to_bytes(), &sample.rows);
    }
}

#[test]
fn a_null_partition_reads_as_an_empty_one() {
    let mut sample = plain_sample(&[]);
    sample.rows[0]["partition"] = Json::Null;
    let file = Dialect { all_nullable: true, ..Dialect::default() }.manifest(&sample);
    assert!(read(&file.to_bytes()).unwrap()[0].data_file().partition().is_empty());
}

#[test]
fn ids_decide_when_names_mislead() {
    let sample = plain_sample(&[]);
    let file = Dialect::default()
        .manifest(&sample)
        .replacing("record_count", "swapped")
        .replacing("file_size_in_bytes", "record_count")
        .replacing("swapped", "file_size_in_bytes");
    assert_every_path_reads(&file.to_bytes(), &sample.rows);
}

#[test]
fn a_count_under_both_its_names_reads_by_its_id_or_else_its_new_name() {
    let manifest = ManifestFile::new("m.avro", 5000, 0, ManifestContent::Data, 7)
        .with_counts(Status::Added, 3, 30)
        .with_counts(Status::Deleted, 1, 10);
    let list = Container::parse(&write_list(&ManifestListMetadata::v1(7, None), &[manifest]))
        .replacing("deleted_rows_count", "added_data_files_count");
    let (id, none) = (r#""field-id":504"#, r#""other":0"#);
    for (new, old, count) in [(id, none, 3), (id, id, 3), (none, none, 3), (none, id, 10)] {
        let list = list.clone().replacing(id, new).replacing(r#""field-id":514"#, old);
        assert_eq!(read_list(&list.to_bytes()).unwrap()[0].files_count(Status::Added), Some(count));
    }
}

#[test]
fn timestamps_in_milliseconds_read_as_microseconds() {
    let read_millis = |millis| {
        let entry = added(file(0).with_partition([Some(Value::Timestamp(millis))]));
        let file = Container::parse(&write(&metadata(V2, &[Type::Timestamp]), &[entry]).0);
        read(&file.replacing("timestamp-micros", "timestamp-millis").to_bytes())
    };
    let entries = read_millis(-5).unwrap();
    assert_eq!(entries[0].data_file().partition().get(0), Some(Value::Timestamp(-5000)));
    assert_error(read_millis(i64::MAX), ErrorKind::Corrupt, "not a valid timestamp");
}

#[test]
fn a_ten_byte_varint_drops_its_excess_bits_as_in_java() {
    let entry = ManifestEntry::added(i64::MAX - 5, file(0));
    let mut file = Container::parse(&write(&metadata(V2, &[]), std::slice::from_ref(&entry)).0);
    // The snapshot id follows the status and a union index.
    let varint = &mut file.blocks[0].1[2..12];
    assert_eq!(varint, avro::long(i64::MAX - 5));
    varint[9] |= 0x7e;
    assert_eq!(read(&file.to_bytes()).unwrap(), [entry]);
}
