//! Single values: their bytes, order and text.

use iceberg_manifest::Value::*;
use iceberg_manifest::{DataFile, ErrorKind, FieldSummary, FileFormat, Type, Value};

use crate::support::raw::unhex;
use crate::support::*;

fn decimal(unscaled: i128, scale: u8) -> Value<'static> {
    Decimal { unscaled, scale }
}

fn decode(kind: &str, hex: &str) -> iceberg_manifest::Result<Value<'static>> {
    Value::from_bytes(&kind.parse()?, &unhex(&hex.into())).map(Value::into_owned)
}

#[test]
fn values_have_the_specs_bytes_and_text() {
    let uuid = "f79c3e09677c4bbda4793f349cb785e7";
    for (kind, hex, text) in [
        ("boolean", "01", "true"),
        ("int", "feffffff", "-2"),
        ("long", "2200000000000000", "34"),
        ("float", "0000803f", "1.0"),
        ("double", "0000000000000080", "-0.0"),
        ("double", "000000000000f87f", "NaN"),
        ("decimal(9,2)", "058c", "14.20"),
        ("decimal(9,2)", "00", "0.00"),
        ("decimal(9,4)", "80", "-0.0128"),
        ("decimal(9,0)", "0080", "128"),
        ("decimal(9,0)", "ff7f", "-129"),
        ("date", "4e440000", "2017-11-16"),
        ("date", "082b0000", "2000-02-29"),
        ("date", "ffffffff", "1969-12-31"),
        ("time", "406509e012000000", "22:31:08.123456"),
        ("timestamp", "ffffffffffffffff", "1969-12-31T23:59:59.999999"),
        ("timestamptz", "0100000000000000", "1970-01-01T00:00:00.000001+00:00"),
        ("timestamp_ns", "0000000000000080", "1677-09-21T00:12:43.145224192"),
        ("timestamptz_ns", "ffffffffffffff7f", "2262-04-11T23:47:16.854775807+00:00"),
        ("string", "c3a9", "é"),
        ("uuid", uuid, "f79c3e09-677c-4bbd-a479-3f349cb785e7"),
        ("binary", "000102ff", "000102ff"),
        ("fixed[2]", "00ff", "00ff"),
    ] {
        let value = decode(kind, hex).unwrap();
        assert_eq!((value.to_string(), raw::hex(&value.to_bytes())), (text.into(), hex.into()));
    }
}

#[test]
fn extreme_values_print() {
    for (value, text) in [
        (Date(i32::MAX), "+5881580-07-11"),
        (Date(i32::MIN), "-5877641-06-23"),
        (Timestamp(i64::MAX), "+294247-01-10T04:00:54.775807"),
        (Timestamp(i64::MIN), "-290308-12-21T19:59:05.224192"),
        (decimal(i128::MIN, 38), "-1.70141183460469231731687303715884105728"),
    ] {
        assert_eq!(value.to_string(), text);
    }
}

#[test]
fn bounds_from_before_a_promotion_are_widened_exactly() {
    for (narrow, kind, wide) in [
        (Int(-7), Type::Long, Long(-7)),
        (Float(0.1), Type::Double, Double(0.1_f32.into())),
        (Date(-1), Type::Timestamp, Timestamp(-86_400_000_000)),
        (Date(2), Type::TimestampNs, TimestampNs(172_800_000_000_000)),
        (decimal(-5, 2), Type::Decimal { precision: 38, scale: 2 }, decimal(-5, 2)),
    ] {
        let (bytes, wide) = (narrow.to_bytes(), Some(wide));
        let file = file(0).with_lower_bounds([(3, &bytes)]);
        assert_eq!(file.lower_bounds().value(3, &kind).unwrap(), wide);
        assert_eq!(file.lower_bounds().value(4, &kind).unwrap(), None);

        let summary = FieldSummary::new(false, None, Some(&bytes), None);
        assert_eq!(summary.lower_value(&kind).unwrap(), wide);
        assert_eq!(summary.upper_value(&kind).unwrap(), None);
    }
}

#[test]
fn bytes_that_hold_no_such_value_are_an_error() {
    for (kind, hex) in [
        ("boolean", ""),
        ("int", "0100000000000000"),
        ("long", "010000"),
        ("float", "0000000000000000"),
        ("timestamptz", "01000000"),
        ("timestamp_ns", "ffffff7f"),
        ("decimal(9,2)", ""),
        ("decimal(38,0)", &"7f".repeat(17)),
        ("string", "61c3"),
        ("uuid", "00"),
        ("variant", "0000000000000000"),
    ] {
        assert_error(decode(kind, hex), ErrorKind::Corrupt, "do not hold");
    }
}

#[test]
fn values_of_one_type_are_ordered_as_bounds_are() {
    let doubles = [f64::NEG_INFINITY, -0.0, 0.0, f64::INFINITY, -f64::NAN].map(Double);
    let strings = ["", "z", "\u{ffff}", "😀"].map(|text| String(text.into()));
    let uuids = [[0x7f; 16], [0x80; 16]].map(Uuid);
    for ascending in [&doubles[..], &strings, &uuids] {
        assert!(ascending.is_sorted_by(|a, b| a < b), "{ascending:?}");
    }
}

#[test]
fn values_of_different_types_are_unordered() {
    for (a, b) in [(Int(1), Long(1)), (Int(1), Date(1)), (decimal(1, 0), decimal(1, 1))] {
        assert_eq!((a.partial_cmp(&b), a == b), (None, false));
    }
}

#[test]
fn partitions_group_by_value_in_a_hash_set() {
    let values = [f64::NAN, -f64::NAN, 0.0, -0.0, 0.0].map(Value::Double);
    let files = values.map(|value| {
        DataFile::new("a", FileFormat::Parquet, 1, 1).with_partition([Some(value), None])
    });
    let partitions: std::collections::HashSet<_> = files.iter().map(DataFile::partition).collect();
    assert_eq!(partitions.len(), 3);
}
