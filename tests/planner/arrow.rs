//! Tasks and their statistics as record batches.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{Array, RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, TimeUnit};
use iceberg_manifest::*;

use crate::support::*;

fn batches(scan: Scan<'_>, column: &str) -> Vec<RecordBatch> {
    scan.record_batches([Column::new(column)]).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_batch_has_tasks_and_bounds_in_the_current_type_from_any_source() {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.add([bounded("a", -5, 9), file("b")]).commit().evolve("id long");
    builder.add([vector("v", 4, "a")]).partition_by("identity id");
    let table = builder.add([partitioned("c", 7_i64)]).commit().table();

    let found = batches(table.scan(), "id");
    assert_eq!(batches(table.scan().index(&index_of(&table)), "id"), found);
    let [batch] = &found[..] else { panic!("{found:?}") };
    let longs = |array: &dyn Array| Vec::from_iter(array.as_primitive::<Int64Type>());
    assert_eq!(longs(&batch["id_min"]), [Some(-5), None, Some(7)]);
    assert_eq!(longs(&batch["id_max"]), [Some(9), None, Some(7)]);
    let nulls = batch["id_null_count"].as_primitive::<UInt64Type>();
    assert_eq!(Vec::from_iter(nulls), [Some(0), None, Some(0)]);
    assert_eq!(batch["row_count"].as_primitive::<UInt64Type>().values(), &[10; 3]);
    assert_eq!(batch["spec_id"].as_primitive::<Int32Type>().values(), &[0, 0, 1]);
    assert_eq!(longs(batch["partition"].as_struct().column(0)), [None, None, Some(7)]);

    let deletes = batch["deletes"].as_list::<i32>();
    assert_eq!(deletes.value_offsets(), [0, 1, 1, 1]);
    assert_eq!(deletes.values().as_struct()["file_path"].as_string::<i32>().value(0), "v");
}

#[test]
fn a_file_that_may_have_nan_has_no_bounds() {
    let with_nan = bounded("b", 1.0, 2.0).with_nan_value_counts([(1, 1)]);
    let mut builder = TableBuilder::new(V2, "x double");
    let table = builder.add([bounded("a", 1.0, 2.0), with_nan]).commit().table();
    let batch = batches(table.scan(), "x").remove(0);
    assert_eq!(Vec::from_iter(batch["x_max"].as_primitive::<Float64Type>()), [Some(2.0), None]);
}

#[test]
fn every_type_has_its_arrow_type() {
    let zoned = DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()));
    for (name, value, expected) in [
        ("boolean", Value::Boolean(true), DataType::Boolean),
        ("float", Value::Float(1.0), DataType::Float32),
        ("decimal(9,2)", Value::Decimal { unscaled: 5, scale: 2 }, DataType::Decimal128(9, 2)),
        ("date", Value::Date(1), DataType::Date32),
        ("time", Value::Time(1), DataType::Time64(TimeUnit::Microsecond)),
        ("timestamp", Value::Timestamp(1), DataType::Timestamp(TimeUnit::Microsecond, None)),
        ("timestamptz_ns", Value::TimestamptzNs(1), zoned),
        ("string", "a".into(), DataType::Utf8),
        ("uuid", Value::Uuid([1; 16]), DataType::FixedSizeBinary(16)),
        ("binary", vec![1].into(), DataType::Binary),
    ] {
        let mut builder = TableBuilder::new(V3, &format!("x {name}"));
        let table =
            builder.partition_by("identity x").add([partitioned("a", value)]).commit().table();
        let batch = batches(table.scan(), "x").remove(0);
        assert_eq!((batch["x_min"].data_type(), batch["x_min"].null_count()), (&expected, 0));
    }
}

#[test]
fn batches_are_bounded_and_an_error_is_the_last() {
    let mut builder = TableBuilder::new(V2, "id int");
    let table = builder.add((0..8200).map(file)).add([file("last")]).commit().table();
    let rows = Vec::from_iter(batches(table.scan(), "id").iter().map(RecordBatch::num_rows));
    assert_eq!(rows, [8192, 9]);

    builder.storage.remove(&manifest_location(1));
    let reader = table.scan().record_batches([]).unwrap();
    assert!(reader.schema().column_with_name("file_path").is_some());
    assert_eq!(Vec::from_iter(reader.map(|batch| batch.is_ok())), [true, false]);
}
