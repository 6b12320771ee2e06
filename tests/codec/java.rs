//! Files built here against those that Java Iceberg wrote for the same entries.

use iceberg_manifest::*;
use serde_json::Value as Json;

use crate::support::avro::Container;
use crate::support::*;

/// Each of Java's manifests, with the list that names it.
fn pairs() -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
    let names = data_names("java").into_iter().filter(|name| !name.ends_with("-list"));
    names.map(|name| {
        println!("{name}");
        (data(&format!("java/{name}.avro")), data(&format!("java/{name}-list.avro")))
    })
}

/// Writes the manifest anew, from its table's schema and spec and from entries made by builders.
fn rebuild(java: &[u8]) -> (Vec<u8>, ManifestFile) {
    let header = FileHeader::new(java).unwrap();
    let (schema, spec) =
        (header.schema().unwrap().unwrap(), header.partition_spec().unwrap().unwrap());
    let content = match header.get("content") {
        Some(b"deletes") => ManifestContent::Deletes,
        _ => ManifestContent::Data,
    };
    let metadata = ManifestMetadata::new(header.format_version(), content, &schema, &spec).unwrap();
    let types: Vec<_> = metadata.partition_type().iter().map(|f| f.field_type().clone()).collect();
    let read = read(java).unwrap();
    let entries = read.iter().map(|entry| {
        let row = raw::from_entry(entry);
        raw::entry_around(&row, in_order_of(entry.data_file(), raw::to_file(&row, &types)))
    });
    write(&metadata.with_fixed_encoding(FixedEncoding::Java), &Vec::from_iter(entries))
}

/// Restores Java's order of the metrics, which the raw form does not keep.
fn in_order_of(source: &DataFile<'_>, mut file: DataFile<'static>) -> DataFile<'static> {
    macro_rules! reorder {
        ($($map:ident $setter:ident,)*) => {$(
            if !source.$map().is_null() {
                file = file.$setter(source.$map().iter());
            }
        )*};
    }
    reorder! {
        column_sizes with_column_sizes,
        value_counts with_value_counts,
        null_value_counts with_null_value_counts,
        nan_value_counts with_nan_value_counts,
        lower_bounds with_lower_bounds,
        upper_bounds with_upper_bounds,
    }
    file
}

fn without_docs(json: Json) -> Json {
    match json {
        Json::Array(items) => items.into_iter().map(without_docs).collect(),
        Json::Object(pairs) => {
            let kept = pairs.into_iter().filter(|(key, _)| key != "doc");
            kept.map(|(key, value)| (key, without_docs(value))).collect()
        }
        other => other,
    }
}

fn assert_same_file(ours: &[u8], java: &[u8]) {
    let (ours, java) = (Container::parse(ours), Container::parse(java));
    assert_eq!(ours.record_bytes(), java.record_bytes());
    for key in java.header.keys().filter(|key| *key != "avro.codec") {
        let value = |file: &Container| {
            let text = &file.header[key];
            text.parse().map_or_else(|_| text.as_str().into(), without_docs)
        };
        assert_eq!(value(&ours), value(&java), "{key}");
    }
}

#[test]
fn manifests_have_javas_records_schemas_and_header_values() {
    for (java, _) in pairs() {
        assert_same_file(&rebuild(&java).0, &java);
    }
}

#[test]
fn lists_have_javas_records_schemas_and_header_values() {
    for (_, java) in pairs() {
        let header = Container::parse(&java).header;
        let number = |key: &str| header.get(key)?.parse().ok();
        let (id, parent) = (number("snapshot-id").unwrap(), number("parent-snapshot-id"));
        let metadata = match (number("sequence-number"), number("first-row-id")) {
            (Some(sequence), Some(row)) => ManifestListMetadata::v3(id, parent, sequence, row),
            (Some(sequence), None) => ManifestListMetadata::v2(id, parent, sequence),
            _ => ManifestListMetadata::v1(id, parent),
        };
        assert_same_file(&write_list(&metadata, &read_list(&java).unwrap()), &java);
    }
}

#[test]
fn counts_and_summaries_are_javas() {
    for (java, list) in pairs() {
        let mut listed = read_list(&list).unwrap().into_iter();
        let listed = listed.find(|listed| listed.manifest_length() == java.len() as i64).unwrap();
        let (_, ours) = rebuild(&java);
        for status in STATUSES {
            assert_eq!(ours.files_count(status), listed.files_count(status));
            assert_eq!(ours.rows_count(status), listed.rows_count(status));
        }
        let least = ours.min_sequence_number().or(listed.sequence_number());
        assert_eq!(least, listed.min_sequence_number());
        // Uuids may leave a manifest without summaries.
        let reader = ManifestReader::new(&java).unwrap();
        let has_uuid = reader.partition_type().iter().any(|f| *f.field_type() == Type::Uuid);
        assert!(
            ours.partitions() == listed.partitions() || has_uuid && ours.partitions().is_none()
        );
    }
}
