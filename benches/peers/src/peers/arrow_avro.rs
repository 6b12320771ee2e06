//! `arrow-avro`, with flate2 on zlib-rs.

use std::collections::HashMap;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, ListArray, PrimitiveArray, StructArray};
use arrow_avro::compression::CompressionCodec;
use arrow_avro::reader::ReaderBuilder;
use arrow_avro::schema::SCHEMA_METADATA_KEY;
use arrow_avro::writer::WriterBuilder;
use arrow_avro::writer::format::AvroOcfFormat;
use arrow_schema::Schema;

use super::{Peer, Writer, arrow_batch, empty_manifest};
use crate::workload::digest::{Digest, Scalars, Sum, Tag};
use crate::workload::{BLOCK_BYTES, Result, Sample};

/// Batches that stay in cache read faster than the default of 1,024 rows.
const BATCH_ROWS: usize = 128;

pub(crate) struct ArrowAvro;

impl Peer for ArrowAvro {
    const PACKAGE: &str = "arrow-avro";

    fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum> {
        let batches = ReaderBuilder::new().with_batch_size(BATCH_ROWS).build(bytes)?;
        batches.map(|batch| digest::<D>(&batch?.into())).sum()
    }

    fn writer(sample: &Sample, _: Option<u8>) -> Result<Writer<'_>> {
        let fields =
            ReaderBuilder::new().build(&empty_manifest(sample)?[..])?.schema().fields().clone();
        // Given the Avro schema, it keeps the field ids.
        let avro = [(SCHEMA_METADATA_KEY.to_string(), sample.metadata.avro_schema().to_string())];
        let schema = Schema::new_with_metadata(fields.clone(), HashMap::from(avro));
        // Each batch becomes a block.
        let rows = (BLOCK_BYTES as f64 / sample.workload.shape.reference_bytes.0).ceil() as usize;
        Ok(Box::new(move |manifest, out| {
            let mut writer = WriterBuilder::new(schema.clone())
                .with_compression(Some(CompressionCodec::Deflate))
                .with_capacity(2 * BLOCK_BYTES)
                .build::<_, AvroOcfFormat>(out)?;
            for files in manifest.files.chunks(rows) {
                writer.write(&arrow_batch::build(&fields, manifest.snapshot_id, files)?)?;
            }
            Ok(writer.finish()?)
        }))
    }
}

fn digest<D: Digest>(entries: &StructArray) -> Result<Sum> {
    let files = column(entries, "data_file")?.as_struct();
    let list = |name| column(files, name).map(AsArray::as_list::<i32>);
    let mut terms = vec![Sum::default(); entries.len()];
    for (tag, name) in [
        (Tag::ColumnSize, "column_sizes"),
        (Tag::ValueCount, "value_counts"),
        (Tag::NullCount, "null_value_counts"),
        (Tag::NanCount, "nan_value_counts"),
    ] {
        let (ids, counts) = pairs(list(name)?);
        let counts = counts.as_primitive::<Int64Type>().values();
        add(&mut terms, list(name)?, |items| {
            D::map(tag, ids[items.clone()].iter().copied().zip(counts[items].iter().copied()))
        });
    }
    for (tag, name) in [(Tag::Lower, "lower_bounds"), (Tag::Upper, "upper_bounds")] {
        let (ids, bounds) = pairs(list(name)?);
        let bounds = bounds.as_binary::<i32>();
        add(&mut terms, list(name)?, |items| {
            D::map(tag, items.map(|item| (ids[item], D::bytes(bounds.value(item)))))
        });
    }
    let splits = list("split_offsets")?;
    let offsets = splits.values().as_primitive::<Int64Type>().values();
    add(&mut terms, splits, |items| D::splits(offsets[items].iter().copied()));

    let partitions = column(files, "partition")?.as_struct();
    let status = column(entries, "status")?.as_primitive::<Int32Type>();
    let snapshot_id = column(entries, "snapshot_id")?.as_primitive::<Int64Type>();
    let path = column(files, "file_path")?.as_string::<i32>();
    let day = column(partitions, "ts_day")?.as_primitive::<Date32Type>();
    let bucket = column(partitions, "id_bucket")?.as_primitive::<Int32Type>();
    let record_count = column(files, "record_count")?.as_primitive::<Int64Type>();
    let size = column(files, "file_size_in_bytes")?.as_primitive::<Int64Type>();
    let sort_order_id = column(files, "sort_order_id")?.as_primitive::<Int32Type>();
    let scalars = |row| Scalars {
        status: status.value(row),
        snapshot_id: optional(snapshot_id, row),
        path: D::bytes(path.value(row).as_bytes()),
        day: optional(day, row),
        bucket: optional(bucket, row),
        record_count: record_count.value(row),
        size_in_bytes: size.value(row),
        sort_order_id: optional(sort_order_id, row),
    };
    Ok(terms.into_iter().enumerate().map(|(row, terms)| D::entry(scalars(row), terms)).sum())
}

fn column<'a>(parent: &'a StructArray, name: &str) -> Result<&'a ArrayRef> {
    Ok(parent.column_by_name(name).ok_or_else(|| format!("no column `{name}`"))?)
}

fn optional<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>, row: usize) -> Option<T::Native> {
    array.is_valid(row).then(|| array.value(row))
}

/// The keys and the values of all rows of a metric map.
fn pairs(map: &ListArray) -> (&[i32], &ArrayRef) {
    let pairs = map.values().as_struct();
    (pairs.column(0).as_primitive::<Int32Type>().values(), pairs.column(1))
}

/// Adds to each row's terms the digest of its items in `list`.
fn add(terms: &mut [Sum], list: &ListArray, digest: impl Fn(Range<usize>) -> Sum) {
    for (sum, ends) in terms.iter_mut().zip(list.value_offsets().windows(2)) {
        *sum += digest(ends[0] as usize..ends[1] as usize);
    }
}
