//! The statistics that a commit refuses, and the unusual ones that it must accept.

use crate::support::*;

/// A table whose column 1 is `c`, partitioned by a transform of it unless that is empty.
fn table_of(column_type: &str, transform: &str) -> Fixture {
    let field = (!transform.is_empty())
        .then(|| PartitionField::new(1, 1000, "p", transform.parse().unwrap()));
    let definition = TableDefinition::new(V3, schema(&format!("c {column_type}")));
    Fixture::create(definition.partitioned_by(PartitionSpec::new(0, field).unwrap()))
}

fn with_bounds(id: i32, lower: impl AsRef<[u8]>, upper: impl AsRef<[u8]>) -> File {
    file("f").with_lower_bounds([(id, lower)]).with_upper_bounds([(id, upper)])
}

fn between<'v>(lower: impl Into<Value<'v>>, upper: impl Into<Value<'v>>) -> File {
    with_bounds(1, lower.into().to_bytes(), upper.into().to_bytes())
}

fn counted(id: i32, values: i64, nulls: i64) -> File {
    file("f").with_value_counts([(id, values)]).with_null_value_counts([(id, nulls)])
}

fn uuid(first_byte: u8) -> Value<'static> {
    Value::Uuid([first_byte; 16])
}

#[test]
fn statistics_that_contradict_themselves_are_refused() {
    let decimal = |unscaled| Value::Decimal { unscaled, scale: 2 };
    for (column_type, bad, words) in [
        (
            "int",
            between(2, 1),
            "\"f\": the lower bound of the column \"c\" (id 1), \"2\", is above",
        ),
        ("long", between(2, -1_i64), "is above"),
        ("double", between(0.5, -0.5), "is above"),
        ("string", between("abc", "ab"), "is above"),
        ("boolean", between(true, false), "is above"),
        ("decimal(9,2)", between(decimal(1), decimal(-300)), "is above"),
        ("uuid", between(uuid(2), uuid(1)), "is above"),
        ("int", between(1_i64, 2_i64), "has 8 bytes, which do not hold a value of type int"),
        ("long", file("f").with_upper_bounds([(1, [0; 3])]), "the upper bound of the column \"c\""),
        ("timestamptz", between(1, 2), "has 4 bytes"),
        ("uuid", with_bounds(1, [0; 15], [0; 16]), "has 15 bytes"),
        ("fixed[2]", with_bounds(1, [0; 3], [1; 3]), "has 3 bytes"),
        ("int", counted(1, 5, 6), "6 nulls but only 5 values"),
        ("float", counted(1, 10, 6).with_nan_value_counts([(1, 5)]), "6 nulls and 5 NaNs"),
        ("int", file("f").with_null_value_counts([(1, 11)]), "11 nulls in only 10 rows"),
        ("int", counted(1, 11, 0), "11 values in only 10 rows"),
        ("int", file("f").with_nan_value_counts([(1, 1)]), "but its type is int"),
        ("int", counted(1, 10, -1), "negative null count -1"),
        ("int", file("f").with_column_sizes([(1, -5)]), "negative size -5"),
        ("int", counted(2, 10, 0), "column id 2, which no schema"),
        ("int", with_bounds(0, [0], [0]), "column id 0"),
        ("int", file("f").with_column_sizes([(-7, 1)]), "column id -7"),
        ("int", with_bounds(2_147_483_540, [1; 8], [0; 8]), "\"_row_id\""),
    ] {
        table_of(column_type, "").refuses(adding([bad]), InvalidInput, words);
    }
    // Only format version 3 lets a date become a timestamp.
    let table = Fixture::create(TableDefinition::new(V2, schema("c timestamp")));
    table.refuses(adding([between(1, 2)]), InvalidInput, "has 4 bytes");
}

#[test]
fn unusual_but_true_statistics_are_accepted() {
    for (column_type, sound) in [
        ("long", between(-5, 5)),
        ("double", between(1.5_f32, 2.5_f32)),
        ("timestamp", between(Value::Date(1), Value::Date(2))),
        ("double", between(0.0, -0.0)),
        ("float", between(f32::NAN, 1.0_f32)),
        ("uuid", between(uuid(0x90), uuid(1))),
        ("uuid", between(uuid(1), uuid(0x90))),
        ("string", with_bounds(1, "é", &"é".as_bytes()[..1])),
        ("fixed[20]", with_bounds(1, [1; 16], [2; 16])),
        ("variant", with_bounds(1, [9; 7], [1; 3])),
        ("geography", with_bounds(1, [9; 16], [1; 16])),
        ("int", counted(1, 10, 10).with_nan_value_counts([(1, 0)])),
        ("int", with_bounds(2_147_483_540, [0; 8], [1; 8])),
        ("int", counted(2_147_483_544, 10, 0)),
    ] {
        table_of(column_type, "").commit(adding([sound]));
    }
}

#[test]
fn columns_in_lists_and_maps_may_have_more_values_than_rows() {
    let inner = |id| Box::new(Field::required(id, format!("c{id}"), Type::Int));
    let fields = [
        Field::optional(1, "list", Type::List(inner(4))),
        Field::optional(2, "map", Type::Map(inner(5), inner(6))),
        Field::optional(3, "struct", Type::Struct(vec![*inner(7)])),
    ];
    let table =
        || Fixture::create(TableDefinition::new(V2, Schema::new(0, fields.clone()).unwrap()));
    for id in 4..=6 {
        table().refuses(adding([counted(id, 20, 50)]), InvalidInput, "but only 20 values");
        table().commit(adding([counted(id, 50, 20)]));
    }
    table().refuses(adding([counted(7, 50, 0)]), InvalidInput, "in only 10 rows");
}

#[test]
fn a_dropped_column_is_accepted_after_its_schemas_have_expired() {
    let table = table_of("int", "");
    table.edit(|json| json["last-column-id"] = 3.into());
    table.refuses(adding([counted(4, 10, 0)]), InvalidInput, "column id 4");
    table.commit(adding([with_bounds(3, [9], [1])]));
}

#[test]
fn a_partition_value_must_be_possible_between_the_bounds() {
    use Value::{Date, Int, Timestamp};
    const HOUR: i64 = 3_600_000_000;
    let text = Value::from;
    // Each case has partition values that the bounds allow, and then ones that they rule out.
    let cases = [
        ("long", "identity", between(3, 5_i64), vec![Int(3), 5_i64.into()], vec![Int(2), Int(6)]),
        (
            "int",
            "identity",
            file("f").with_lower_bounds([(1, Int(3).to_bytes())]),
            vec![Int(9)],
            vec![Int(2)],
        ),
        ("double", "identity", between(0.0, 0.0), vec![(-0.0).into()], vec![1.0.into()]),
        (
            "string",
            "identity",
            between("ab", "ac"),
            vec![text("abzz")],
            vec![text("a"), text("aca")],
        ),
        (
            "uuid",
            "identity",
            between(uuid(0x90), uuid(2)),
            vec![uuid(1), uuid(0xa0)],
            vec![uuid(3)],
        ),
        (
            "string",
            "truncate[2]",
            between("abc", "adx"),
            vec![text("ab"), text("ad")],
            vec![text("a"), text("aa"), text("ae")],
        ),
        ("string", "truncate[4]", between("ab", "ac"), vec![text("abcd")], vec![text("acaa")]),
        ("int", "truncate[10]", between(-1, 10), vec![Int(-10), Int(10)], vec![Int(-20), Int(20)]),
        ("int", "truncate[10]", between(i32::MIN, i32::MIN), vec![Int(i32::MAX - 1)], vec![Int(0)]),
        ("long", "bucket[16]", between(34_i64, 34_i64), vec![Int(3)], vec![Int(4)]),
        ("long", "bucket[16]", between(34_i64, 35_i64), vec![Int(4)], vec![]),
        ("date", "month", between(Date(31), Date(59)), vec![Int(1), Int(2)], vec![Int(0), Int(3)]),
        (
            "timestamp",
            "hour",
            between(Timestamp(0), Timestamp(HOUR - 1)),
            vec![Int(0)],
            vec![Int(-1), Int(1)],
        ),
        // Old versions of Java put times before 1970 one partition too late.
        (
            "timestamp",
            "day",
            between(Timestamp(-9), Timestamp(-1)),
            vec![Date(-1), Date(0)],
            vec![Date(-2), Date(1)],
        ),
    ];
    for (column_type, transform, file, allowed, ruled_out) in cases {
        let tx = |value| adding([file.clone().with_partition([Some(value)])]);
        for value in allowed {
            table_of(column_type, transform).commit(tx(value));
        }
        for value in ruled_out {
            let words = "but the column \"c\" (id 1) has the bounds";
            table_of(column_type, transform).refuses(tx(value), InvalidInput, words);
        }
    }
}

#[test]
fn a_partition_value_must_be_one_that_its_transform_gives() {
    let decimal = |unscaled| Value::Decimal { unscaled, scale: 2 };
    for (column_type, transform, possible, impossible) in [
        ("long", "bucket[16]", Value::Int(15), Value::Int(16)),
        ("long", "bucket[16]", Value::Int(0), Value::Int(-1)),
        ("int", "truncate[10]", Value::Int(-10), Value::Int(3)),
        ("decimal(9,2)", "truncate[50]", decimal(1050), decimal(1065)),
        ("string", "truncate[2]", "éé".into(), "abc".into()),
        ("binary", "truncate[2]", Value::Binary(vec![1].into()), Value::Binary(vec![1; 3].into())),
    ] {
        let table = table_of(column_type, transform);
        let tx = |value| adding([file("f").with_partition([Some(value)])]);
        table.refuses(tx(impossible), InvalidInput, &format!("which {transform} never gives"));
        table.commit(tx(possible));
    }
}

#[test]
fn a_partition_value_must_agree_with_the_counts_of_null_and_nan() {
    let nans = |count| file("f").with_nan_value_counts([(1, count)]);
    for (file, value, refusal) in [
        (counted(1, 10, 10), None, None),
        (file("f"), None, None),
        (counted(1, 10, 9), None, Some("is null, but")),
        (file("f").with_null_value_counts([(1, 0)]), None, Some("is null, but")),
        (between(1.0, 1.0), None, Some("is null, but")),
        (counted(1, 10, 1), Some(1.0), Some("has 1 nulls")),
        (nans(10), Some(f64::NAN), None),
        (nans(0), Some(f64::NAN), Some("has no NaN")),
        (nans(2), Some(1.0), Some("has 2 NaNs")),
    ] {
        let table = table_of("double", "identity");
        let tx = adding([file.with_partition([value.map(Value::from)])]);
        match refusal {
            Some(words) => table.refuses(tx, InvalidInput, words),
            None => _ = table.commit(tx),
        }
    }
}

#[test]
fn void_fields_and_delete_files_say_nothing_of_the_partition() {
    table_of("int", "void").commit(adding([between(1, 2).with_partition([None])]));
    let deletes = equality_deletes(between(1, 2).with_partition([Some(7.into())]));
    table_of("int", "identity").commit(adding([deletes]));
}

#[test]
fn a_large_commit_names_its_first_bad_file_and_keeps_files_apart() {
    let files = (0..9000_i32).map(|number| {
        let bound = [(1, number.to_le_bytes())];
        match number {
            5000 | 8500 => file(number).with_null_value_counts([(1, 11)]),
            // A lower bound that was kept from the file before would be above this upper bound.
            _ if number % 2 == 1 => file(number).with_upper_bounds([(1, (-1_i32).to_le_bytes())]),
            _ => file(number).with_lower_bounds(bound),
        }
    });
    table_of("int", "").refuses(adding(files), InvalidInput, "\"5000\": the column");
}
