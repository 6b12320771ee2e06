//! What must hold for any bytes that are read, and any entries that are written.

use std::hint::black_box;
use std::mem::discriminant;

use iceberg_manifest::*;

use crate::{TYPES, VERSIONS, limits};

/// Reads `bytes` as a manifest by every route, then copies what it read to each format version.
pub fn manifest(bytes: &[u8]) {
    let open = || ManifestReader::with_options(bytes, &limits());
    let Ok(mut lazy) = open() else { return };
    let (mut one_pass, mut owned) = (open().unwrap(), open().unwrap().into_entries());
    let mut entries = Vec::new();
    loop {
        let mut visited = Vec::new();
        let eager = one_pass.next_entry_with(|id, metric| visited.push((id, metric)));
        match (lazy.next_entry(), eager, owned.next().transpose()) {
            (Ok(Some(entry)), Ok(Some(eager)), Ok(Some(owned))) => {
                assert_eq!(entry, eager);
                assert_eq!(entry, owned);
                check_metrics(entry.data_file(), visited);
                if entries.len() < 2 {
                    print_file(entry.data_file());
                }
                entries.push(owned);
            }
            (Ok(None), Ok(None), Ok(None)) => break,
            (Err(_), Err(_), Err(_)) => {
                assert!(lazy.next_entry().is_err(), "a reader went on after an error");
                break;
            }
            routes => panic!("the lazy, one-pass and owned routes differ: {routes:?}"),
        }
    }

    let Ok(metadata) = lazy.metadata() else { return };
    for version in VERSIONS {
        if let Ok(metadata) = metadata.clone().with_format_version(version) {
            write_manifest(&metadata, &WriteOptions::new().codec(Codec::Null), &entries);
        }
    }
}

/// The one-pass route must have visited what the maps hold, and `get` must find it.
fn check_metrics(file: &DataFile<'_>, visited: Vec<(i32, Metric<'_>)>) {
    let mut held = Vec::new();
    for (counts, metric) in [
        (file.column_sizes(), Metric::ColumnSize as fn(_) -> _),
        (file.value_counts(), Metric::ValueCount),
        (file.null_value_counts(), Metric::NullValueCount),
        (file.nan_value_counts(), Metric::NanValueCount),
    ] {
        assert_eq!(counts.len(), counts.iter().count());
        assert!(counts.iter().last().is_none_or(|(id, _)| counts.get(id).is_some()));
        held.push(Vec::from_iter(counts.iter().map(|(id, count)| (id, metric(count)))));
    }
    for (bounds, metric) in [
        (file.lower_bounds(), Metric::LowerBound as fn(_) -> _),
        (file.upper_bounds(), Metric::UpperBound),
    ] {
        assert_eq!(bounds.len(), bounds.iter().count());
        assert!(bounds.iter().last().is_none_or(|(id, _)| bounds.get(id).is_some()));
        held.push(Vec::from_iter(bounds.iter().map(|(id, bound)| (id, metric(bound)))));
    }
    // The maps come in the file's order, which may be any.
    let same_map = |a: &(_, Metric), b: &(_, Metric)| discriminant(&a.1) == discriminant(&b.1);
    let mut visited: Vec<_> = visited.chunk_by(same_map).collect();
    for map in held.iter().filter(|map| !map.is_empty()) {
        let place = visited.iter().position(|other| other == map);
        visited.remove(place.unwrap_or_else(|| panic!("{map:?} is not among {visited:?}")));
    }
    assert!(visited.is_empty(), "visited, but in no map: {visited:?}");
}

fn print_file(file: &DataFile<'_>) {
    black_box(format!("{file:?}"));
    file.partition().iter().flatten().for_each(print_value);
    for bounds in [file.lower_bounds(), file.upper_bounds()] {
        for (id, _) in bounds.iter().take(3) {
            TYPES.iter().filter_map(|t| bounds.value(id, t).ok()?).for_each(print_value);
        }
    }
}

/// Prints a value that came from a file, and passes it through the form of a bound.
fn print_value(value: Value<'_>) {
    black_box(value.to_string());
    let bytes = value.to_bytes();
    let comes_back = TYPES.iter().any(|t| Value::from_bytes(t, &bytes).is_ok_and(|v| v == value));
    assert!(comes_back || matches!(value, Value::Decimal { scale, .. } if scale != 9), "{value:?}");
}

/// Reads `bytes` as a manifest list, then copies what it read to each format version.
pub fn list(bytes: &[u8]) {
    let Ok(mut reader) = ManifestListReader::with_options(bytes, &limits()) else { return };
    let manifests: Vec<_> = reader.by_ref().map_while(Result::ok).collect();
    assert!(reader.next().is_none(), "a reader went on after its end");
    for summary in manifests.iter().filter_map(ManifestFile::partitions).flatten().take(4) {
        let bounds = TYPES.iter().flat_map(|t| [summary.lower_value(t), summary.upper_value(t)]);
        bounds.filter_map(|bound| bound.ok()?).for_each(print_value);
    }
    for version in VERSIONS {
        let metadata = reader.metadata().with_format_version(version);
        let (bytes, accepted) =
            write_list(&metadata, &WriteOptions::new().codec(Codec::Null), &manifests);
        assert_eq!(Vec::from_iter(&read_list(&bytes)), accepted);
    }
}

/// The list of those `manifests` that the writer accepts, and which they are.
pub fn write_list<'m>(
    metadata: &ManifestListMetadata,
    options: &WriteOptions,
    manifests: &'m [ManifestFile],
) -> (Vec<u8>, Vec<&'m ManifestFile>) {
    let mut bytes = Vec::new();
    let mut writer = ManifestListWriter::with_options(&mut bytes, metadata, options).unwrap();
    let accepted = manifests.iter().filter(|manifest| accepts(writer.write(manifest))).collect();
    assert_eq!(writer.finish().unwrap().length(), bytes.len() as u64);
    (bytes, accepted)
}

pub fn read_list(bytes: &[u8]) -> Vec<ManifestFile> {
    ManifestListReader::new(bytes).unwrap().collect::<Result<_>>().unwrap()
}

/// The manifest of those `entries` that the writer accepts, which must read back equal, and its
/// list entry, which must describe them.
pub fn write_manifest(
    metadata: &ManifestMetadata,
    options: &WriteOptions,
    entries: &[ManifestEntry<'_>],
) -> (Vec<u8>, ManifestFile) {
    let mut bytes = Vec::new();
    let mut writer = ManifestWriter::with_options(&mut bytes, metadata, options).unwrap();
    let accepted = entries.iter().filter(|entry| accepts(writer.write(entry)));
    let expected: Vec<_> = accepted.map(|entry| as_stored(entry, metadata)).collect();
    let listed = writer.finish().unwrap().to_manifest_file("m.avro", 7);

    let reader = ManifestReader::new(&bytes).unwrap();
    assert_eq!(reader.format_version(), metadata.format_version());
    assert_eq!(reader.partition_type(), metadata.partition_type());
    let mut read = reader.into_entries().collect::<Result<Vec<_>>>().unwrap();
    // Version 1 has no equality ids, and takes an empty list for none.
    let is_v1 = metadata.format_version() == FormatVersion::V1;
    for (read, expected) in read.iter_mut().zip(&expected).filter(|_| is_v1) {
        if expected.data_file().equality_ids().is_some() {
            *read = read.with_data_file(read.data_file().clone().with_equality_ids([]));
        }
    }
    assert_eq!(read, expected);

    assert_eq!(listed.manifest_length(), bytes.len() as i64);
    check_counts(&listed, &expected);
    check_summaries(&listed, metadata.partition_type(), &expected);
    (bytes, listed)
}

/// Writing to memory fails only by refusing.
fn accepts(written: Result<()>) -> bool {
    written
        .inspect_err(|error| assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}"))
        .is_ok()
}

/// What a reader should make of `entry`: values have their field's type, and version 1 implies 0.
fn as_stored<'a>(entry: &ManifestEntry<'a>, metadata: &ManifestMetadata) -> ManifestEntry<'a> {
    let (file, fields) = (entry.data_file(), metadata.partition_type());
    assert_eq!(file.partition().len(), fields.len());
    let values = file.partition().iter().zip(fields).map(|(value, field)| match value? {
        decimal @ Value::Decimal { .. } => Some(decimal),
        value => {
            Some(Value::from_bytes(field.field_type(), &value.to_bytes()).unwrap().into_owned())
        }
    });
    let implied = (metadata.format_version() == FormatVersion::V1).then_some(0);
    let numbers = [entry.sequence_number(), entry.file_sequence_number()].map(|n| n.or(implied));
    let file = file.clone().with_partition(values);
    crate::sample::entry_of(entry.status(), entry.snapshot_id(), numbers, file)
}

fn check_counts(listed: &ManifestFile, entries: &[ManifestEntry<'_>]) {
    for status in [Status::Existing, Status::Added, Status::Deleted] {
        let files = entries.iter().filter(|entry| entry.status() == status);
        let rows: i128 = files.clone().map(|e| i128::from(e.data_file().record_count())).sum();
        assert_eq!(listed.files_count(status), Some(files.count() as i32));
        assert_eq!(listed.rows_count(status), rows.try_into().ok());
    }
}

fn check_summaries(listed: &ManifestFile, fields: &[Field], entries: &[ManifestEntry<'_>]) {
    let Some(summaries) = listed.partitions() else {
        let has_uuid = fields.iter().any(|field| *field.field_type() == Type::Uuid);
        return assert!(has_uuid, "only uuids may cost a manifest its summaries");
    };
    let summary = |index| {
        let values = entries.iter().map(|entry| entry.data_file().partition().get(index));
        let nans = [Value::Float(f32::NAN), Value::Double(f64::NAN)];
        let (nans, mut rest): (Vec<_>, Vec<_>) =
            values.clone().flatten().partition(|value| nans.contains(value));
        rest.sort_by(|a, b| a.partial_cmp(b).unwrap());
        let [low, high] = [rest.first(), rest.last()].map(|value| value.map(Value::to_bytes));
        let has_null = values.clone().any(|value| value.is_none());
        FieldSummary::new(has_null, Some(!nans.is_empty()), low.as_deref(), high.as_deref())
    };
    assert_eq!(summaries, Vec::from_iter((0..fields.len()).map(summary)));
}
