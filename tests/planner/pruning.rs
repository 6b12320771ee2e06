//! The pruner alone: what it rules out, and what it must not.

use iceberg_manifest::*;

use crate::support::*;

/// A pruner for the column `x`, partitioned by `transform` unless that is empty.
fn pruner(field_type: &str, transform: &str, filter: &str) -> Pruner {
    let field = |transform: &str| PartitionField::new(1, 1000, "p", transform.parse().unwrap());
    let spec = PartitionSpec::new(0, transform.split_terminator(' ').map(field)).unwrap();
    Pruner::new(&parse(filter), &schema(&format!("x {field_type}")), &spec).unwrap()
}

fn listed(summary: FieldSummary) -> ManifestFile {
    ManifestFile::new("m.avro", 1, 0, ManifestContent::Data, 1).with_partitions([summary])
}

fn summarized(lower: &Value<'_>, upper: &Value<'_>) -> ManifestFile {
    listed(FieldSummary::new(false, Some(false), Some(&lower.to_bytes()), Some(&upper.to_bytes())))
}

#[test]
fn each_transform_rules_out_the_partitions_next_to_the_wanted_ones() {
    use Value::{Date, Int, Long};
    let cents = |unscaled| Value::Decimal { unscaled, scale: 2 };
    for (field_type, transform, filter, kept, pruned) in [
        ("long", "bucket[16]", "x = 34", Int(3), Int(4)),
        ("string", "bucket[16]", "x IN ('iceberg')", Int(9), Int(8)),
        ("long", "truncate[10]", "x < 10", Long(0), Long(10)),
        ("long", "truncate[10]", "x <= 10", Long(10), Long(20)),
        ("int", "truncate[10]", "x > 9", Int(10), Int(0)),
        ("int", "truncate[10]", "x >= -1", Int(-10), Int(-20)),
        ("decimal(9,2)", "truncate[50]", "x < 10.5", cents(1000), cents(1050)),
        ("string", "truncate[2]", "x LIKE 'abc%'", "ab".into(), "ac".into()),
        ("string", "truncate[2]", "x NOT LIKE 'ab%'", "ac".into(), "ab".into()),
        ("string", "truncate[2]", "x > 'abc'", "ab".into(), "aa".into()),
        ("binary", "truncate[1]", "x = X'0102'", vec![1].into(), vec![2].into()),
        ("date", "year", "x < '1972-01-01'", Int(1), Int(2)),
        ("date", "month", "x > '1970-01-31'", Int(1), Int(0)),
        ("date", "day", "x = '1969-12-30'", Date(-2), Date(-1)),
        ("timestamptz", "day", "x = '1970-01-02 00:30+01:00'", Date(0), Date(1)),
        ("timestamp_ns", "hour", "x < '1970-01-01 02:00'", Int(1), Int(2)),
        // Old writers stored one too much before 1970.
        ("timestamp", "hour", "x = '1969-12-31 20:30'", Int(-3), Int(-2)),
        // Java loses rows in each of these.
        ("double", "identity", "x = 0.0", Value::Double(-0.0), Value::Double(5e-324)),
        ("double", "identity", "NOT x < 5", Value::Double(f64::NAN), Value::Double(4.0)),
        (
            "uuid",
            "identity",
            "x > '70000000-0000-0000-0000-000000000000'",
            Value::Uuid([0x80; 16]),
            Value::Uuid([1; 16]),
        ),
        ("string", "truncate[2]", "x LIKE '😀%'", "😀a".into(), "a".into()),
        (
            "timestamp_ns",
            "identity",
            "x IN ('1970-01-01 00:00:01', '1971-01-01')",
            Value::TimestampNs(1_000_000_000),
            Value::TimestampNs(0),
        ),
        ("int", "truncate[10]", "x < 0", Int(i32::MAX - 1), Int(0)),
        ("timestamp", "day", "x = '1969-12-30 00:00:00.999999'", Date(-3), Date(-4)),
    ] {
        let pruner = pruner(field_type, transform, filter);
        for (value, expected) in [(kept, true), (pruned, false)] {
            let manifest = pruner.may_match_manifest(&summarized(&value, &value));
            assert_eq!(
                pruner.may_match_file(&partitioned("a", value.clone())),
                expected,
                "{filter} in {value}"
            );
            // A summary cannot show whether Java put a row one partition too low.
            assert!(manifest == expected || (manifest && value == Date(-4)), "{filter} in {value}");
        }
    }
}

#[test]
fn a_transform_that_says_nothing_of_a_test_keeps_the_file() {
    for (transform, filter) in [
        ("bucket[4]", "x < 0"),
        ("bucket[1]", "x != 0"),
        ("truncate[10]", "x != 0"),
        ("zorder", "x = 7"),
        ("bucket[0]", "x = 7"),
    ] {
        assert!(
            pruner("int", transform, filter).may_match_file(&partitioned("a", 0)),
            "{transform}"
        );
    }
    assert!(pruner("int", "void", "x = 7").may_match_file(&file("a").with_partition([None])));
}

#[test]
fn under_not_null_is_pruned_and_nan_is_kept() {
    let low = || bounded("a", 1.0, 2.0);
    let with_nan = low().with_nan_value_counts([(1, 1)]);
    let (with_null, perhaps_nan) =
        (low().with_null_value_counts([(1, 1)]), low().with_nan_value_counts([]));
    for (filter, kept) in [
        ("NOT x < 5", [false, false, true, true]),
        ("x >= 5", [false; 4]),
        ("x NOT BETWEEN 0 AND 5", [false, false, true, true]),
        ("x IS NULL", [false, true, false, false]),
    ] {
        let pruner = pruner("double", "", filter);
        assert_eq!(
            [&low(), &with_null, &with_nan, &perhaps_nan].map(|file| pruner.may_match_file(file)),
            kept,
            "{filter}"
        );
    }
}

#[test]
fn bounds_that_cannot_be_trusted_keep_the_file_and_the_manifest() {
    use Value::{Double, Long};
    for (field_type, lower, upper) in [
        ("long", Long(9), Long(7)),
        ("long", vec![7, 0, 0].into(), Long(9)),
        ("long", Long(7), Vec::new().into()),
        ("double", Double(7.0), Double(f64::NAN)),
        ("double", Double(f64::NAN), Double(9.0)),
        ("int", Long(7), Long(9)),
    ] {
        for filter in ["x = 1", "x = 100", "x IS NULL"] {
            let pruner = pruner(field_type, "identity", filter);
            assert!(
                pruner.may_match_file(&bounded("a", lower.clone(), upper.clone())),
                "{lower} {upper}"
            );
            assert!(pruner.may_match_manifest(&summarized(&lower, &upper)), "{lower} {upper}");
        }
    }
}

#[test]
fn a_string_bound_cut_inside_a_character_still_covers_its_value() {
    let file = bounded("a", &b"a\xc3"[..], &b"a\xc3"[..]);
    for (filter, kept) in
        [("x = 'aé'", true), ("x LIKE 'aé%'", true), ("x != 'aé'", true), ("x = 'b'", false)]
    {
        assert_eq!(pruner("string", "", filter).may_match_file(&file), kept, "{filter}");
    }
}

#[test]
fn a_summary_without_bounds_prunes_only_if_it_has_nulls() {
    let pruner = pruner("long", "identity", "x = 1");
    assert!(!pruner.may_match_manifest(&listed(FieldSummary::new(true, None, None, None))));
    assert!(pruner.may_match_manifest(&listed(FieldSummary::new(false, None, None, None))));
    assert!(pruner.may_match_manifest(&summarized(&7.into(), &9.into()).with_partitions([])));
}

#[test]
fn partitions_of_another_spec_are_not_used() {
    let pruner = pruner("int", "identity", "x = 1");
    assert!(!pruner.may_match_file(&partitioned("a", 7).with_spec_id(0)));
    assert!(pruner.may_match_file(&partitioned("a", 7).with_spec_id(1)));
    let summaries = summarized(&7.into(), &9.into()).partitions().unwrap().to_vec();
    let other =
        ManifestFile::new("m.avro", 1, 1, ManifestContent::Data, 1).with_partitions(summaries);
    assert!(pruner.may_match_manifest(&other));
}

#[test]
fn an_empty_file_is_dropped_only_by_a_filter_and_an_uncounted_one_never() {
    let with_rows =
        |rows| DataFile::new("a", FileFormat::Parquet, rows, 9).with_upper_bounds([(1, [0; 4])]);
    assert!(pruner("int", "", "true").may_match_file(&with_rows(0)));
    assert!(!pruner("int", "", "x = 0").may_match_file(&with_rows(0)));
    assert!(!pruner("int", "", "x = 1").may_match_file(&with_rows(1)));
    assert!(pruner("int", "", "x = 1").may_match_file(&with_rows(-1)));
}

#[test]
fn a_filter_on_one_day_opens_only_that_days_manifests() {
    let mut builder = TableBuilder::new(V2, "ts timestamptz");
    builder.partition_by("day ts");
    (0..20).for_each(|n| _ = builder.add([partitioned(n, Value::Date(n / 2))]));
    let table = builder.commit().table();
    assert_eq!(paths(scan(&table, "ts >= '1970-01-04' AND ts < '1970-01-05'")), ["6", "7"]);
    assert_eq!(
        builder.storage.take_reads(),
        [list_location(1), manifest_location(6), manifest_location(7)]
    );
}

#[test]
fn a_row_that_java_put_a_partition_too_low_keeps_its_file_and_its_deletes() {
    // 1969-12-30T00:00:00.999999, in the partition of the day before.
    let last = Value::Timestamp(-172_799_000_001);
    let misplaced = |file: File| file.with_partition([Some(Value::Date(-3))]);
    let mut builder = TableBuilder::new(V3, "ts timestamp");
    builder.partition_by("day ts").add([misplaced(bounded("a", last.clone(), last))]);
    builder.add([misplaced(vector("v", 4, "a"))]).commit();
    let tasks = plan(scan(&builder.table(), "ts >= '1969-12-30'"));
    assert_eq!(Vec::from_iter(tasks.iter().map(delete_paths)), [["v"]]);
}

#[test]
fn a_known_name_with_other_arguments_is_an_unknown_transform() {
    for (sources, transform) in [("1, 2", "bucket[16]"), ("1", "bucket[16, 4]")] {
        let json =
            format!(r#"[{{"source-ids": [{sources}], "name": "p", "transform": "{transform}"}}]"#);
        let (spec, schema) = (PartitionSpec::from_json(&json).unwrap(), schema("x long; y long"));
        assert_eq!(PartitionSpec::from_json(&spec.to_json()).unwrap(), spec);
        let pruner = Pruner::new(&parse("x = 34"), &schema, &spec).unwrap();
        assert!((0..16).all(|bucket| pruner.may_match_file(&partitioned("a", bucket))));
    }
}

#[test]
fn a_reader_given_the_spec_puts_tuples_in_its_order_for_a_pruner() {
    let columns = [(1, "a"), (2, "b")];
    let schema =
        Schema::new(0, columns.map(|(id, name)| Field::required(id, name, Type::Long))).unwrap();
    let [a, b] =
        columns.map(|(id, name)| PartitionField::new(id, 999 + id, name, Transform::Identity));
    let stored = PartitionSpec::new(0, [b.clone(), a.clone()]).unwrap();
    let metadata = ManifestMetadata::new(V2, ManifestContent::Data, &schema, &stored).unwrap();
    let file = file("f").with_partition([Some(Value::Long(2)), Some(Value::Long(1))]);
    let mut bytes = Vec::new();
    drop(write_manifest(&mut bytes, &metadata, &[ManifestEntry::added(7, file)]).unwrap());

    let spec = PartitionSpec::new(0, [a, b]).unwrap();
    let mut reader = ManifestReader::new(&bytes).unwrap().partitioned_by(&spec).unwrap();
    let entry = reader.next_entry().unwrap().unwrap();
    for (filter, is_kept) in [("a = 1", true), ("a = 2", false)] {
        let pruner = Pruner::new(&filter.parse().unwrap(), &schema, &spec).unwrap();
        assert_eq!(pruner.may_match_file(entry.data_file()), is_kept, "{filter}");
    }
}

#[test]
fn a_width_that_overflows_in_java_rules_nothing_out() {
    // Java stores this for 1,000,000,000.
    let file = partitioned("a", -2_000_000_000);
    for filter in ["x = 1000000000", "x >= 1000000000"] {
        assert!(pruner("int", "truncate[2000000000]", filter).may_match_file(&file));
    }
}

#[test]
fn a_transform_term_prunes_by_its_partition_field_or_by_bounds() {
    let by_bucket = pruner("long", "bucket[16]", "bucket(16, x) = 3");
    assert!(by_bucket.must_match_file(&partitioned("a", 3)));
    assert!(!by_bucket.may_match_file(&partitioned("a", 4)));
    assert!(!by_bucket.may_match_manifest(&summarized(&4.into(), &9.into())));
    assert!(pruner("long", "bucket[8]", "bucket(16, x) = 3").may_match_file(&partitioned("a", 4)));
    assert!(
        pruner("long", "identity", "bucket(16, x) = 3").must_match_file(&partitioned("a", 34_i64))
    );

    let january = bounded("a", Value::Date(0), Value::Date(30));
    assert!(pruner("date", "", "months(x) = 0").must_match_file(&january));
    assert!(!pruner("date", "", "day(x) > '1970-01-31'").may_match_file(&january));
}

#[test]
fn a_residual_keeps_what_is_undecided_as_it_was_written() {
    let file = bounded("a", 10, 14).with_partition([Some(10.into())]);
    let no_metrics = partitioned("a", 10);
    for (filter, with_metrics, by_partition) in [
        ("x >= 10 AND x < 20", "true", "true"),
        ("x >= 5 AND x < 17.5", "true", "x < 17.5"),
        ("NOT (x > 12 OR x IN (15, 16))", "NOT x > 12", "NOT x > 12 AND x NOT IN (15, 16)"),
        ("x < 0 OR NOT opaque('f')", "NOT opaque('f')", "NOT opaque('f')"),
        ("x != 5 OR opaque('f')", "true", "true"),
        ("x = 17 AND opaque('f')", "false", "x = 17 AND opaque('f')"),
    ] {
        let pruner = pruner("int", "truncate[10]", filter);
        assert_eq!(pruner.residual(&file).to_string(), with_metrics, "{filter}");
        assert_eq!(pruner.residual(&no_metrics).to_string(), by_partition, "{filter}");
    }
}

#[test]
fn the_residual_of_a_long_chain_is_one_list() {
    let chain = Vec::from_iter((0..300).map(|n| format!("x != {n}"))).join(" AND ");
    let pruner = pruner("int", "", &format!("x > -5 AND {chain}"));
    assert_eq!(pruner.residual(&bounded("a", 0, 999)), !Column::new("x").is_in(0..300));
    assert!(pruner.must_match_file(&bounded("a", 300, 999)));
}

#[test]
fn every_row_matches_only_on_explicit_counts() {
    let full = || bounded("a", 1.0, 2.0);
    let all_null = file("a").with_value_counts([(1, 10)]).with_null_value_counts([(1, 10)]);
    let with_rows = |rows| DataFile::new("a", FileFormat::Parquet, rows, 9);
    for (filter, file, expected) in [
        ("x < 5", full(), true),
        ("x < 5", full().with_null_value_counts([]), false),
        ("x < 5", full().with_nan_value_counts([]), false),
        ("NOT x >= 5", full().with_nan_value_counts([]), true),
        ("x != 5", full().with_null_value_counts([(1, 1)]), false),
        ("x != 5", all_null.clone(), false),
        ("x IS NULL", all_null, true),
        ("x < 5", with_rows(0), true),
        ("x IS NOT NULL", with_rows(-1).with_null_value_counts([(1, 0)]), false),
        ("opaque('f')", full(), false),
    ] {
        assert_eq!(
            pruner("double", "", filter).must_match_file(&file),
            expected,
            "{filter} {file:?}"
        );
    }
    let like = pruner("string", "", "x LIKE 'a_c%'");
    assert_eq!(like.residual(&bounded("a", "a_c", "a_c")), parse("x LIKE 'a_c%'"));
}

#[test]
fn a_partition_field_that_the_manifest_lacks_decides_nothing() {
    let (schema, stored) = (schema("x int"), PartitionSpec::default());
    let metadata = ManifestMetadata::new(V2, ManifestContent::Data, &schema, &stored).unwrap();
    let mut bytes = Vec::new();
    drop(write_manifest(&mut bytes, &metadata, &[ManifestEntry::added(7, file("f"))]).unwrap());
    let field = PartitionField::new(1, 1000, "p", Transform::Identity);
    let spec = PartitionSpec::new(0, [field]).unwrap();
    let mut reader = ManifestReader::new(&bytes).unwrap().partitioned_by(&spec).unwrap();
    let entry = reader.next_entry().unwrap().unwrap();
    for filter in ["x = 1", "x IS NULL"] {
        let pruner = pruner("int", "identity", filter);
        assert!(pruner.may_match_file(entry.data_file()));
        assert_eq!(pruner.residual(entry.data_file()), parse(filter));
    }
}
