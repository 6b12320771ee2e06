//! The counts and partition summaries that the writer works out.

use std::cmp::Ordering;

use iceberg_manifest::*;
use serde_json::Value as Json;

use crate::support::raw::unhex;
use crate::support::sample::Sample;
use crate::support::*;

fn float(kind: &Type, bytes: &[u8]) -> Option<f64> {
    match kind {
        Type::Float => Some(f32::from_le_bytes(bytes.try_into().unwrap()).into()),
        Type::Double => Some(f64::from_le_bytes(bytes.try_into().unwrap())),
        _ => None,
    }
}

/// Orders two bounds without the crate's values.
fn compare(kind: &Type, a: &[u8], b: &[u8]) -> Ordering {
    let signed = |big_endian: Vec<u8>| {
        big_endian[1..]
            .iter()
            .fold(i128::from(big_endian[0] as i8), |n, &b| n * 256 + i128::from(b))
    };
    let reversed = |bytes: &[u8]| bytes.iter().rev().copied().collect();
    match kind {
        Type::Float | Type::Double => float(kind, a).unwrap().total_cmp(&float(kind, b).unwrap()),
        Type::String | Type::Binary | Type::Fixed(_) | Type::Uuid => a.cmp(b),
        Type::Decimal { .. } => signed(a.into()).cmp(&signed(b.into())),
        _ => signed(reversed(a)).cmp(&signed(reversed(b))),
    }
}

fn java_uuid(bytes: &[u8]) -> [i64; 2] {
    [&bytes[..8], &bytes[8..]].map(|half| i64::from_be_bytes(half.try_into().unwrap()))
}

fn recompute(kind: &Type, column: &[&Json]) -> Option<FieldSummary> {
    let present = column.iter().filter(|value| !value.is_null()).map(|value| unhex(value));
    let (nans, mut values): (Vec<_>, Vec<_>) =
        present.partition(|bytes| float(kind, bytes).is_some_and(f64::is_nan));
    let summary = |sorted: &[Vec<u8>]| {
        let (low, high) = (sorted.first().map(Vec::as_slice), sorted.last().map(Vec::as_slice));
        FieldSummary::new(column.iter().any(|v| v.is_null()), Some(!nans.is_empty()), low, high)
    };
    values.sort_by(|a, b| compare(kind, a, b));
    let by_spec = summary(&values);
    if *kind == Type::Uuid {
        values.sort_by_key(|bytes| java_uuid(bytes));
    }
    Some(by_spec).filter(|by_spec| *by_spec == summary(&values))
}

fn summarize(kind: Type, values: &[Option<Value<'_>>]) -> Option<FieldSummary> {
    let entries = values.iter().map(|value| added(file(0).with_partition([value.clone()])));
    let (_, manifest) = write(&metadata(V3, &[kind]), &Vec::from_iter(entries));
    Some(manifest.partitions()?[0].clone())
}

fn ranging(low: Value<'_>, high: Value<'_>) -> Option<FieldSummary> {
    Some(FieldSummary::new(false, Some(false), Some(&low.to_bytes()), Some(&high.to_bytes())))
}

#[test]
fn counts_and_summaries_equal_a_plain_recomputation() {
    for_seeds(200, |rng| {
        let sample = Sample::random(rng);
        let (_, manifest) = write(&sample.metadata(), &sample.entries());
        let summaries = sample.partition.iter().enumerate().map(|(index, kind)| {
            recompute(kind, &Vec::from_iter(sample.rows.iter().map(|row| &row["partition"][index])))
        });
        assert_eq!(manifest.partitions(), summaries.collect::<Option<Vec<_>>>().as_deref());

        for status in STATUSES {
            let rows = sample.rows.iter().filter(|row| row["status"] == status.to_string());
            let counts = Vec::from_iter(rows.map(|row| row["record_count"].as_i64().unwrap()));
            assert_eq!(manifest.files_count(status), Some(counts.len() as i32));
            assert_eq!(manifest.rows_count(status), Some(counts.iter().sum()));
        }
        let live = sample.rows.iter().filter(|row| row["status"] != "deleted");
        let implied =
            |row: &Json| (sample.version == V1 && row["status"] == "existing").then_some(0);
        let least = live.filter_map(|row| row["sequence_number"].as_i64().or(implied(row))).min();
        assert_eq!(manifest.min_sequence_number(), least);
    });
}

#[test]
fn null_and_nan_set_flags_and_no_bounds() {
    let summary = summarize(Type::Float, &[None, Some(Value::Float(f32::NAN))]);
    assert_eq!(summary, Some(FieldSummary::new(true, Some(true), None, None)));
}

#[test]
fn negative_zero_is_below_zero() {
    let [zero, negative] = [0.0, -0.0].map(Value::Double);
    let summary = summarize(Type::Double, &[Some(zero.clone()), Some(negative.clone())]);
    assert_eq!(summary, ranging(negative, zero));
}

#[test]
fn an_empty_string_is_a_bound_and_a_long_one_is_not_cut() {
    let [empty, long] = [0, 500].map(|length| Value::String("é".repeat(length).into()));
    assert_eq!(
        summarize(Type::String, &[Some(long.clone()), Some(empty.clone())]),
        ranging(empty, long)
    );
}

#[test]
fn deleted_entries_are_summarized_too() {
    let entry =
        |status, n| ManifestEntry::new(status, file(0).with_partition([Some(Value::Int(n))]));
    let (_, manifest) =
        write(&metadata(V2, &[Type::Int]), &[entry(Status::Added, 1), entry(Status::Deleted, 9)]);
    assert_eq!(
        manifest.partitions().unwrap()[0].upper_value(&Type::Int).unwrap(),
        Some(Value::Int(9))
    );
}

#[test]
fn values_from_before_a_promotion_are_widened() {
    use Value::*;
    for (kind, narrow, widened, high) in [
        (Type::Long, Int(-3), Long(-3), Long(1 << 40)),
        (Type::Double, Float(0.1), Double(0.1_f32.into()), Double(0.2)),
        (Type::Timestamp, Date(-1), Timestamp(-86_400_000_000), Timestamp(0)),
    ] {
        assert_eq!(summarize(kind, &[Some(narrow), Some(high.clone())]), ranging(widened, high));
    }
}

#[test]
fn uuids_are_summarized_only_where_java_orders_them_alike() {
    let uuid = |(high, low): (i64, i64)| {
        Value::Uuid([high.to_be_bytes(), low.to_be_bytes()].concat().try_into().unwrap())
    };
    let of = |all: &[(i64, i64)]| {
        summarize(Type::Uuid, &Vec::from_iter(all.iter().map(|&id| Some(uuid(id)))))
    };
    assert_eq!(of(&[(2, -1), (1, 0)]), ranging(uuid((1, 0)), uuid((2, -1))));
    assert_eq!(of(&[(-1, 0), (-2, 0)]), ranging(uuid((-2, 0)), uuid((-1, 0))));
    assert_eq!(of(&[(1, 0), (2, 1), (2, -1), (3, 0)]), ranging(uuid((1, 0)), uuid((3, 0))));
    assert_eq!(of(&[(1, 0), (-1, 0)]), None);
    assert_eq!(of(&[(1, 1), (1, -1)]), None);
}

#[test]
fn an_unpartitioned_manifest_has_an_empty_array_of_summaries() {
    assert_eq!(write(&metadata(V2, &[]), &entries(1)).1.partitions(), Some(&[][..]));
}

#[test]
fn a_row_count_that_overflows_is_left_unknown() {
    let entry = added(DataFile::new("a.parquet", FileFormat::Parquet, i64::MAX, 900));
    let (_, manifest) = write(&metadata(V2, &[]), &[entry.clone(), entry]);
    assert_eq!(manifest.rows_count(Status::Added), None);
}
