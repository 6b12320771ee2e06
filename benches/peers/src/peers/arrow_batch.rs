//! Plain values as the columns that `arrow-avro` writes from.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{
    ArrayRef, Date32Array, Int32Array, Int64Array, ListArray, RecordBatch, StringArray,
    StructArray, new_null_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, Fields};

use crate::workload::{File, Result};

pub(super) fn build(fields: &Fields, snapshot_id: i64, files: &[File]) -> Result<RecordBatch> {
    Ok(record(fields, snapshot_id, files)?.into())
}

fn record(fields: &Fields, snapshot_id: i64, files: &[File]) -> Result<StructArray> {
    let columns = fields.iter().map(|field| column(field, snapshot_id, files));
    Ok(StructArray::try_new(fields.clone(), columns.collect::<Result<_>>()?, None)?)
}

fn column(field: &Field, snapshot_id: i64, files: &[File]) -> Result<ArrayRef> {
    let each = files.iter();
    Ok(match (field.name().as_str(), field.data_type()) {
        (_, DataType::Struct(fields)) => Arc::new(record(fields, snapshot_id, files)?),
        ("status", _) => ints(each.map(|_| 1)),
        ("snapshot_id", _) => longs(each.map(|_| snapshot_id)),
        ("content" | "sort_order_id", _) => ints(each.map(|_| 0)),
        ("file_path", _) => Arc::new(StringArray::from_iter_values(each.map(|file| &file.path))),
        ("file_format", _) => Arc::new(StringArray::from_iter_values(each.map(|_| "PARQUET"))),
        ("ts_day", _) => Arc::new(Date32Array::from_iter_values(each.map(|file| file.day))),
        ("id_bucket", _) => ints(each.map(|file| file.bucket)),
        ("record_count", _) => longs(each.map(|file| file.record_count)),
        ("file_size_in_bytes", _) => longs(each.map(|file| file.size_in_bytes)),
        ("column_sizes", _) => counts(field, each.map(|file| &file.column_sizes))?,
        ("value_counts", _) => counts(field, each.map(|file| &file.value_counts))?,
        ("null_value_counts", _) => counts(field, each.map(|file| &file.null_value_counts))?,
        ("nan_value_counts", _) => counts(field, each.map(|file| &file.nan_value_counts))?,
        ("lower_bounds", _) => bounds(field, each.map(|file| &file.lower_bounds))?,
        ("upper_bounds", _) => bounds(field, each.map(|file| &file.upper_bounds))?,
        ("split_offsets", DataType::List(item)) => {
            let rows = each.map(|file| &file.split_offsets);
            let ends = OffsetBuffer::from_lengths(rows.clone().map(Vec::len));
            Arc::new(ListArray::try_new(item.clone(), ends, longs(rows.flatten().copied()), None)?)
        }
        (_, other) => new_null_array(other, files.len()),
    })
}

fn ints(values: impl Iterator<Item = i32>) -> ArrayRef {
    Arc::new(Int32Array::from(Vec::from_iter(values)))
}

fn longs(values: impl Iterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from(Vec::from_iter(values)))
}

fn counts<'a>(
    field: &Field,
    rows: impl Iterator<Item = &'a Vec<(i32, i64)>> + Clone,
) -> Result<ArrayRef> {
    map(field, rows.clone(), longs(rows.flatten().map(|pair| pair.1)))
}

fn bounds<'a>(
    field: &Field,
    rows: impl Iterator<Item = &'a Vec<(i32, Vec<u8>)>> + Clone,
) -> Result<ArrayRef> {
    // No bound is longer than 16 bytes.
    let items = rows.clone().map(Vec::len).sum();
    let mut values = BinaryBuilder::with_capacity(items, 16 * items);
    rows.clone().flatten().for_each(|(_, bound)| values.append_value(bound));
    map(field, rows, Arc::new(values.finish()))
}

fn map<'a, V: 'a>(
    field: &Field,
    rows: impl Iterator<Item = &'a Vec<(i32, V)>> + Clone,
    values: ArrayRef,
) -> Result<ArrayRef> {
    let DataType::List(item) = field.data_type() else { return Err("a map is no list".into()) };
    let DataType::Struct(pair) = item.data_type() else { return Err("a map has no pairs".into()) };
    let ends = OffsetBuffer::from_lengths(rows.clone().map(Vec::len));
    let keys = ints(rows.flatten().map(|pair| pair.0));
    let pairs = StructArray::try_new(pair.clone(), vec![keys, values], None)?;
    Ok(Arc::new(ListArray::try_new(item.clone(), ends, Arc::new(pairs), None)?))
}
