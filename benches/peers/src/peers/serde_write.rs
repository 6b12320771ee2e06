//! Entries for the writers that use serde. They borrow from the plain values, and have their
//! fields in the schema's order so that neither writer has to buffer any.

use serde::{Serialize, Serializer};
use serde_bytes::Bytes;

use crate::workload::{File, Manifest};

#[derive(Serialize)]
struct Entry<'a> {
    status: i32,
    snapshot_id: Option<i64>,
    sequence_number: Option<i64>,
    file_sequence_number: Option<i64>,
    data_file: DataFile<'a>,
}

#[derive(Serialize)]
struct DataFile<'a> {
    content: i32,
    file_path: &'a str,
    file_format: &'a str,
    partition: Partition,
    record_count: i64,
    file_size_in_bytes: i64,
    column_sizes: Option<Counts<'a>>,
    value_counts: Option<Counts<'a>>,
    null_value_counts: Option<Counts<'a>>,
    nan_value_counts: Option<Counts<'a>>,
    lower_bounds: Option<Bounds<'a>>,
    upper_bounds: Option<Bounds<'a>>,
    key_metadata: Option<&'a Bytes>,
    split_offsets: Option<&'a [i64]>,
    equality_ids: Option<&'a [i32]>,
    sort_order_id: Option<i32>,
    referenced_data_file: Option<&'a str>,
}

#[derive(Serialize)]
struct Partition {
    ts_day: Option<i32>,
    id_bucket: Option<i32>,
}

#[derive(Serialize)]
struct Pair<V> {
    key: i32,
    value: V,
}

struct Counts<'a>(&'a [(i32, i64)]);

impl Serialize for Counts<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0.iter().map(|&(key, value)| Pair { key, value }))
    }
}

struct Bounds<'a>(&'a [(i32, Vec<u8>)]);

impl Serialize for Bounds<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(
            self.0.iter().map(|(id, bound)| Pair { key: *id, value: Bytes::new(bound) }),
        )
    }
}

pub(super) fn entries(manifest: &Manifest) -> impl Iterator<Item = impl Serialize> {
    manifest.files.iter().map(|file| Entry {
        status: 1,
        snapshot_id: Some(manifest.snapshot_id),
        sequence_number: None,
        file_sequence_number: None,
        data_file: data_file(file),
    })
}

fn data_file(file: &File) -> DataFile<'_> {
    DataFile {
        content: 0,
        file_path: &file.path,
        file_format: "PARQUET",
        partition: Partition { ts_day: Some(file.day), id_bucket: Some(file.bucket) },
        record_count: file.record_count,
        file_size_in_bytes: file.size_in_bytes,
        column_sizes: Some(Counts(&file.column_sizes)),
        value_counts: Some(Counts(&file.value_counts)),
        null_value_counts: Some(Counts(&file.null_value_counts)),
        nan_value_counts: Some(Counts(&file.nan_value_counts)),
        lower_bounds: Some(Bounds(&file.lower_bounds)),
        upper_bounds: Some(Bounds(&file.upper_bounds)),
        key_metadata: None,
        split_offsets: Some(&file.split_offsets),
        equality_ids: None,
        sort_order_id: Some(0),
        referenced_data_file: None,
    }
}
