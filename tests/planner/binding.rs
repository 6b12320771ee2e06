//! Finding a filter's columns, and reading its values as their types.

use iceberg_manifest::*;

use crate::support::*;

fn bind(schema: &Schema, filter: &str) -> Result<Pruner> {
    Pruner::new(&parse(filter), schema, &PartitionSpec::default())
}

/// Whether a file whose column `x` holds only `value` passes the test.
#[track_caller]
fn passes(field_type: &str, value: Value<'_>, test: &str) -> bool {
    let pruner = bind(&schema(&format!("x {field_type}")), &format!("x {test}")).unwrap();
    pruner.may_match_file(&bounded("a", value.clone(), value))
}

fn nested() -> Schema {
    let place = [Field::required(1, "city", Type::String), Field::optional(2, "zip", Type::Int)];
    let tags = Type::List(Box::new(Field::optional(5, "element", Type::String)));
    let fields = [
        Field::optional(3, "place", Type::Struct(place.into())),
        Field::optional(4, "tags", tags),
        Field::required(6, "order_id", Type::Long),
        Field::optional(7, "order_id.old", Type::Long),
        Field::optional(8, "my col", Type::Long),
    ];
    Schema::new(0, fields).unwrap()
}

#[test]
fn an_unknown_column_is_answered_with_the_nearest_names() {
    for (name, nearest) in [
        ("orderid", "order_id"),
        ("ORDER_ID", "order_id"),
        ("city", "place.city"),
        ("place.zap", "place.zip"),
        ("my_col", "\"my col\""),
    ] {
        let words = format!("no column is named \"{name}\"; the nearest are {nearest},");
        assert_error(bind(&nested(), &format!("{name} IS NULL")), ErrorKind::InvalidInput, &words);
    }
}

#[test]
fn an_unknown_column_is_an_error_even_where_it_cannot_matter() {
    assert_error(bind(&nested(), "false AND nope = 1"), ErrorKind::InvalidInput, "nope");
    let empty = TableBuilder::new(V2, "id long").table();
    assert_error(scan(&empty, "nope = 1").plan(), ErrorKind::InvalidInput, "nope");
}

#[test]
fn dots_lead_into_structs_or_else_are_part_of_the_name() {
    let file = file("a").with_lower_bounds([(1, b"Oslo".to_vec()), (7, Value::Long(5).to_bytes())]);
    for (filter, kept) in [
        ("place.city < 'P'", true),
        ("place.city < 'O'", false),
        ("\"order_id.old\" < 5", false),
        ("order_id.old < 5", false),
        ("order_id < 5", true),
    ] {
        assert_eq!(bind(&nested(), filter).unwrap().may_match_file(&file), kept, "{filter}");
    }
}

#[test]
fn only_a_column_that_is_required_all_the_way_is_never_null() {
    for (filter, kept) in [
        ("order_id IS NULL", false),
        ("place.city IS NULL", true),
        ("place IS NULL", true),
        ("tags IS NOT NULL", true),
    ] {
        assert_eq!(bind(&nested(), filter).unwrap().may_match_file(&file("a")), kept, "{filter}");
    }
}

#[test]
fn nested_columns_can_only_be_tested_for_null() {
    assert_error(bind(&nested(), "place = 1"), ErrorKind::InvalidInput, "only be tested for null");
    assert_error(
        bind(&nested(), "tags.element = 'a'"),
        ErrorKind::InvalidInput,
        "cannot look inside",
    );
}

#[test]
fn a_value_or_test_that_does_not_suit_its_column_is_an_error() {
    for (field_type, test, words) in [
        ("long", "= 'a'", "not a value of type long, which is written like 42"),
        ("long", "= '2024-01-31T00:00+01:00'", "not a value of type long"),
        ("long", "IN (1, true)", "not a value of type long"),
        ("string", "= 1", "written like 'text'"),
        ("boolean", "= 1", "written like true"),
        ("binary", "= 'ab'", "written like X'00ff'"),
        ("uuid", "= 'f79c'", "not a value of type uuid"),
        ("double", "= 'NaN'", "not a value of type double"),
        ("date", "= '2023-02-29'", "written like '2024-01-31'"),
        ("date", "= '01/02/2024'", "written like '2024-01-31'"),
        ("date", "= 19000", "not a value of type date"),
        ("time", "< '23:59:60'", "no second 60"),
        ("timestamptz", "< '2016-12-31T235960.5Z'", "no second 60"),
        ("time", "= '13:45+01:00'", "not a value of type time"),
        ("time", "= '2024-01-31 13:45'", "not a value of type time"),
        ("time", "= '20240131T1345'", "not a value of type time"),
        ("timestamp", "= '2024-01-31T13:45+01:00'", "leave the offset out"),
        ("timestamptz", "= '2024-01-31T13:45[Europe/Oslo]'", "give an offset"),
        ("int", "IS NAN", "only a float or double"),
        ("int", "LIKE '1%'", "only a string"),
    ] {
        let bound = || bind(&schema(&format!("x {field_type}")), &format!("x {test}"));
        assert!(bound().is_err(), "{field_type} {test}");
        assert_error(bound(), ErrorKind::InvalidInput, words);
        assert_error(bound(), ErrorKind::InvalidInput, "column \"x\"");
    }
    let nan =
        Pruner::new(&Column::new("x").lt(f64::NAN), &schema("x double"), &PartitionSpec::default());
    assert_error(nan, ErrorKind::InvalidInput, "use IS NAN");
}

#[test]
fn times_are_read_as_people_type_them() {
    let (midnight, hour) = (1_706_659_200_000_000, 3_600_000_000);
    for (text, micros) in [
        ("2024-01-31", midnight),
        (" 2024-01-31 13:00 ", midnight + 13 * hour),
        ("2024-01-31T13:00:00Z", midnight + 13 * hour),
        ("2024-01-31t13:00:00z", midnight + 13 * hour),
        ("2024-01-31 13:00:00 UTC", midnight + 13 * hour),
        ("2024-01-31 13:00:00.000001+01:00", midnight + 12 * hour + 1),
        ("2024-01-31 13:00:00 -0800", midnight + 21 * hour),
        ("2024-01-31 13:00:00+01", midnight + 12 * hour),
        ("1969-12-31 23:59:59.5", -500_000),
    ] {
        for off in [-1, 0, 1] {
            let value = Value::Timestamptz(micros + off);
            assert_eq!(passes("timestamptz", value, &format!("= '{text}'")), off == 0, "{text}");
        }
    }
    assert!(passes("time", Value::Time(13 * hour), "= '13:00'"));
}

#[test]
fn a_value_between_or_beyond_those_of_its_type_is_not_rounded() {
    let cents = |unscaled| Value::Decimal { unscaled, scale: 2 };
    for (field_type, value, holds, fails) in [
        (
            "int",
            Value::Int(1),
            &["< 1.5", "> .5", "= 1.0", "= 10e-1", "!= 1.5"][..],
            &["= 1.5", ">= 1.5", "<= 0.99"][..],
        ),
        ("int", Value::Int(-1), &["> -1.5", "< -0.5"], &["<= -1.5", ">= -1e-999"]),
        (
            "int",
            Value::Int(i32::MAX),
            &["< 2147483648", "!= 1e99"],
            &["> 2147483647", "= 6442450943"],
        ),
        ("long", Value::Long(i64::MIN), &["> -1e999999999999"], &["<= -9223372036854775809"]),
        ("long", Value::Long((1 << 53) + 1), &["= 9007199254740993"], &["= 9007199254740992"]),
        (
            "decimal(4,2)",
            cents(1420),
            &["= 14.2", "= +14.200", "< 14.201", "< 1e50"],
            &["= 14.201", "> 1000"],
        ),
        ("float", Value::Float(0.1), &["= 0.1"], &["< 0.1"]),
        ("float", Value::Float(f32::MAX), &["< 1e39", "< 'Infinity'"], &[">= 1e39"]),
        ("double", Value::Double(f64::INFINITY), &["> 1e999", "= 'inf'"], &["= 1e999"]),
        ("date", Value::Date(0), &["< '1970-01-01 00:00:01'"], &["= '1970-01-01 12:00'"]),
        (
            "timestamp",
            Value::Timestamp(-1),
            &["< '1969-12-31 23:59:59.9999995'"],
            &[">= '1969-12-31 23:59:59.9999995'"],
        ),
        (
            "timestamp_ns",
            Value::TimestampNs(i64::MAX),
            &["< '2300-01-01'", "> '1600-01-01'"],
            &["= '2300-01-01'"],
        ),
    ] {
        holds
            .iter()
            .for_each(|test| assert!(passes(field_type, value.clone(), test), "{value} {test}"));
        fails
            .iter()
            .for_each(|test| assert!(!passes(field_type, value.clone(), test), "{value} {test}"));
    }
}

#[test]
fn an_underscore_in_like_may_stand_for_any_character() {
    for (value, test, kept) in [
        ("a_c", "LIKE 'a_%'", true),
        ("abc", "LIKE 'a_%'", true),
        ("bbc", "LIKE 'a_%'", false),
        ("abc", "NOT LIKE 'a_%'", true),
    ] {
        assert_eq!(passes("string", value.into(), test), kept, "{value} {test}");
    }
}

#[test]
fn nan_in_a_list_matches_nan() {
    for list in ["(NaN)", "('NaN')", "(7, nan)"] {
        for (value, listed) in [(f32::NAN, true), (1.0, false)] {
            let file = partitioned("a", value);
            let field = PartitionField::new(1, 1000, "x", Transform::Identity);
            let spec = PartitionSpec::new(0, [field]).unwrap();
            for (not, expected) in [("", listed), ("NOT", !listed)] {
                let filter = parse(&format!("x {not} IN {list}"));
                let pruner = Pruner::new(&filter, &schema("x float"), &spec).unwrap();
                assert_eq!(pruner.may_match_file(&file), expected, "{filter} on {value}");
            }
        }
    }
    assert!(bind(&schema("x int"), "x IN (NaN)").is_err());
}

#[test]
fn a_column_is_found_by_its_id_or_in_any_case() {
    let names = |schema: &Schema, filter: &str, ignore_case| {
        let options = expr::BindOptions::new().ignore_case(ignore_case);
        parse(filter).normalize(schema, options).map(|it| it.to_string())
    };
    assert_eq!(names(&nested(), "field_id(2) = 1", false).unwrap(), "place.zip = 1");
    let like = "place.city NOT LIKE 'a_%'";
    assert_eq!(names(&nested(), "PLACE.City NOT LIKE 'a_%'", true).unwrap(), like);
    let twins = schema("ab int; AB int");
    assert_eq!(names(&twins, "AB = 1", true).unwrap(), "AB = 1");
    for (schema, filter, words) in [
        (&twins, "Ab = 1", "several columns"),
        (&twins, "field_id(3) = 1", "no column has the field id 3"),
        (&twins, "days(ab) IS NULL", "the transform day does not take"),
        (&nested(), "field_id(5) = 'a'", "cannot look inside"),
    ] {
        assert_error(names(schema, filter, true), ErrorKind::InvalidInput, words);
    }
}

#[test]
fn a_nested_null_count_is_trusted_only_if_the_values_cover_every_row() {
    for (values, has_no_null) in [(Some(10), true), (Some(7), false), (None, false)] {
        let file = bounded("a", "Oslo", "Oslo").with_value_counts(values.map(|count| (1, count)));
        let pruner = |test| bind(&nested(), &format!("place.city {test}")).unwrap();
        assert_eq!(pruner("IS NULL").may_match_file(&file), !has_no_null);
        assert_eq!(pruner("!= 'Oslo'").may_match_file(&file), !has_no_null);
        assert_eq!(pruner("= 'Oslo'").must_match_file(&file), has_no_null);
        assert!(!pruner("= 'Rome'").may_match_file(&file));
    }
}

#[test]
fn a_struct_or_list_is_tested_for_null_by_its_own_counts() {
    for (name, id) in [("place", 3), ("tags", 4)] {
        for (nulls, expected) in [(0, [false, true]), (4, [true, true]), (10, [true, false])] {
            let file =
                file("a").with_value_counts([(id, 10)]).with_null_value_counts([(id, nulls)]);
            let pruners = ["", "NOT"].map(|not| bind(&nested(), &format!("{name} IS {not} NULL")));
            assert_eq!(pruners.map(|it| it.unwrap().may_match_file(&file)), expected);
        }
    }
}

#[test]
fn a_float_keeps_its_value_where_its_shortest_digits_differ_from_it() {
    for (value, test) in [
        (1 << 60, "= DOUBLE '1152921504606846976'"),
        (-1 << 60, "= CAST(DOUBLE '-1152921504606846976' AS BIGINT)"),
        (1 << 30, "= FLOAT '1073741824'"),
        (1 << 30, "= FLOAT '1073741824'::int"),
    ] {
        for off in [-1, 0, 1] {
            assert_eq!(passes("long", Value::Long(value + off), test), off == 0, "{test}");
        }
    }
    let widened = "= CAST(CAST(0.1 AS FLOAT) AS DOUBLE)";
    assert!(passes("double", Value::Double(0.1_f32.into()), widened));
    assert!(!passes("double", Value::Double(0.1), widened));
}
