//! Entries to and from the JSON that `cat --raw` prints, in which the tests state their values.

use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use super::{Entry, STATUSES};

pub fn hex(bytes: &[u8]) -> Json {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
}

pub fn unhex(text: &Json) -> Vec<u8> {
    let pairs = text.as_str().unwrap().as_bytes().chunks(2);
    pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap()).collect()
}

pub fn from_entry(entry: &ManifestEntry<'_>) -> Json {
    let file = entry.data_file();
    let counts = |map: Counts<'_>| {
        (!map.is_null()).then(|| Json::from_iter(map.iter().map(|(id, n)| (id.to_string(), n))))
    };
    let bounds = |map: Bounds<'_>| {
        let pairs = map.iter().map(|(id, bound)| (id.to_string(), hex(bound)));
        (!map.is_null()).then(|| Json::from_iter(pairs))
    };
    let partition = file.partition().iter().map(|value| value.map(|value| hex(&value.to_bytes())));
    json!({
        "status": entry.status().to_string(),
        "snapshot_id": entry.snapshot_id(),
        "sequence_number": entry.sequence_number(),
        "file_sequence_number": entry.file_sequence_number(),
        "content": file.content().to_string(),
        "file_path": file.file_path(),
        "file_format": file.file_format().to_string(),
        "partition": Json::from_iter(partition),
        "record_count": file.record_count(),
        "file_size_in_bytes": file.file_size_in_bytes(),
        "column_sizes": counts(file.column_sizes()),
        "value_counts": counts(file.value_counts()),
        "null_value_counts": counts(file.null_value_counts()),
        "nan_value_counts": counts(file.nan_value_counts()),
        "lower_bounds": bounds(file.lower_bounds()),
        "upper_bounds": bounds(file.upper_bounds()),
        "key_metadata": file.key_metadata().map(hex),
        "split_offsets": file.split_offsets().map(Json::from_iter),
        "equality_ids": file.equality_ids().map(Json::from_iter),
        "sort_order_id": file.sort_order_id(),
        "first_row_id": file.first_row_id(),
        "referenced_data_file": file.referenced_data_file(),
        "content_offset": file.content_offset(),
        "content_size_in_bytes": file.content_size_in_bytes(),
    })
}

pub fn from_manifest(manifest: &ManifestFile) -> Json {
    let summary = |summary: &FieldSummary| {
        json!({
            "contains_null": summary.contains_null(),
            "contains_nan": summary.contains_nan(),
            "lower_bound": summary.lower_bound().map(hex),
            "upper_bound": summary.upper_bound().map(hex),
        })
    };
    let mut row = json!({
        "manifest_path": manifest.manifest_path(),
        "manifest_length": manifest.manifest_length(),
        "partition_spec_id": manifest.partition_spec_id(),
        "content": manifest.content().to_string(),
        "sequence_number": manifest.sequence_number(),
        "min_sequence_number": manifest.min_sequence_number(),
        "added_snapshot_id": manifest.added_snapshot_id(),
        "partitions": manifest.partitions().map(|all| Json::from_iter(all.iter().map(summary))),
        "key_metadata": manifest.key_metadata().map(hex),
        "first_row_id": manifest.first_row_id(),
    });
    for status in STATUSES {
        row[format!("{status}_files_count")] = json!(manifest.files_count(status));
        row[format!("{status}_rows_count")] = json!(manifest.rows_count(status));
    }
    row
}

/// Calls a builder method if there is a value for it.
fn set<T, V>(target: T, value: Option<V>, setter: impl FnOnce(T, V) -> T) -> T {
    match value {
        Some(value) => setter(target, value),
        None => target,
    }
}

fn named<T: ToString>(options: impl IntoIterator<Item = T>, name: &Json) -> T {
    options.into_iter().find(|option| *name == option.to_string()).unwrap()
}

/// Makes the entry with the builders alone.
pub fn to_entry(row: &Json, partition: &[Type]) -> Entry {
    entry_around(row, to_file(row, partition))
}

pub fn entry_around(row: &Json, file: DataFile<'static>) -> Entry {
    let mut entry = ManifestEntry::new(named(STATUSES, &row["status"]), file);
    entry = set(entry, row["snapshot_id"].as_i64(), Entry::with_snapshot_id);
    entry = set(entry, row["sequence_number"].as_i64(), Entry::with_sequence_number);
    set(entry, row["file_sequence_number"].as_i64(), Entry::with_file_sequence_number)
}

pub fn to_file(row: &Json, partition: &[Type]) -> DataFile<'static> {
    let long = |key: &str| row[key].as_i64();
    let text = |key: &str| row[key].as_str().map(String::from);
    let list = |key: &str| Some(row[key].as_array()?.iter().map(|item| item.as_i64().unwrap()));
    let map = |key: &str| Some(row[key].as_object()?.iter().map(|(k, v)| (k.parse().unwrap(), v)));
    let counts = |key| Some(map(key)?.map(|(id, count)| (id, count.as_i64().unwrap())));
    let bounds = |key| Some(map(key)?.map(|(id, bound)| (id, unhex(bound))));
    let values = partition.iter().zip(row["partition"].as_array().unwrap()).map(|(kind, value)| {
        value.is_string().then(|| Value::from_bytes(kind, &unhex(value)).unwrap().into_owned())
    });
    let contents = [FileContent::Data, FileContent::PositionDeletes, FileContent::EqualityDeletes];

    let format = text("file_format").unwrap().parse().unwrap();
    let (rows, size) = (long("record_count").unwrap(), long("file_size_in_bytes").unwrap());
    let mut file = DataFile::new(text("file_path").unwrap(), format, rows, size)
        .with_content(named(contents, &row["content"]))
        .with_partition(values);
    file = set(file, counts("column_sizes"), DataFile::with_column_sizes);
    file = set(file, counts("value_counts"), DataFile::with_value_counts);
    file = set(file, counts("null_value_counts"), DataFile::with_null_value_counts);
    file = set(file, counts("nan_value_counts"), DataFile::with_nan_value_counts);
    file = set(file, bounds("lower_bounds"), DataFile::with_lower_bounds);
    file = set(file, bounds("upper_bounds"), DataFile::with_upper_bounds);
    file = set(file, text("key_metadata"), |f, key| f.with_key_metadata(unhex(&key.into())));
    file = set(file, list("split_offsets"), DataFile::with_split_offsets);
    file = set(file, list("equality_ids"), |f, ids| f.with_equality_ids(ids.map(|id| id as i32)));
    file = set(file, long("sort_order_id"), |f, id| f.with_sort_order_id(id as i32));
    file = set(file, long("first_row_id"), DataFile::with_first_row_id);
    file = set(file, text("referenced_data_file"), DataFile::with_referenced_data_file);
    let range = long("content_offset").zip(long("content_size_in_bytes"));
    set(file, range, |f, (offset, size)| f.with_content_range(offset, size))
}
