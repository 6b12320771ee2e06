//! Filters in the JSON form of the REST spec, and through serde.

use iceberg_manifest::expr::BindOptions;
use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::support::*;

fn columns() -> Schema {
    schema("id long; price decimal(38,2); ts timestamptz; key binary; x double; s string")
}

fn read(json: &str) -> Result<Expr> {
    Expr::from_json(json, &columns())
}

fn normalized(filter: Expr) -> Expr {
    filter.normalize(&columns(), BindOptions::new()).unwrap()
}

#[test]
fn each_value_is_written_in_the_form_of_its_type_and_read_back() {
    let bucket = json!({"type": "transform", "transform": "bucket[16]", "term": "id"});
    for (text, expected) in [
        ("true", json!(true)),
        ("field_id(1) NOT IN (2, 1)", json!({"type": "not-in", "term": "id", "values": [1, 2]})),
        ("NOT id < 1.5", json!({"type": "gt", "term": "id", "value": 1})),
        ("price != 7", json!({"type": "not-eq", "term": "price", "value": "7.00"})),
        (
            "ts >= '2024-01-31'",
            json!({"type": "gt-eq", "term": "ts", "value": "2024-01-31T00:00:00.000000+00:00"}),
        ),
        ("key = X'00ff'", json!({"type": "eq", "term": "key", "value": "00ff"})),
        ("s NOT LIKE '\"%'", json!({"type": "not-starts-with", "term": "s", "value": "\""})),
        ("bucket(16, id) <= 3", json!({"type": "lt-eq", "term": bucket, "value": 3})),
        (
            "NOT x > 5",
            json!({"type": "or",
            "left": {"type": "lt-eq", "term": "x", "value": 5.0},
            "right": {"type": "is-nan", "term": "x"}}),
        ),
    ] {
        let written = parse(text).to_json(&columns()).unwrap();
        assert_eq!(written.parse::<Json>().unwrap(), expected, "{text}");
        assert_eq!(normalized(read(&written).unwrap()), normalized(parse(text)), "{text}");
    }
    for text in ["id = 1 OR NOT opaque('f')", "s LIKE 'a_%'"] {
        assert_error(parse(text).to_json(&columns()), ErrorKind::Unsupported, "no JSON form");
    }
}

#[test]
fn the_newer_form_is_read_too() {
    let id = json!({"type": "reference", "id": 1});
    let named = |name: &str| json!({"type": "reference", "name": name});
    let call = |catalog: &str| {
        let function = json!({"catalog": catalog, "identifier": ["bucket"]});
        json!({"type": "apply", "function": function, "arguments": [16, named("id")]})
    };
    for (json, text) in [
        (json!({"type": "false"}), "false"),
        (json!({"type": "lt", "left": 5, "right": id}), "field_id(1) > 5"),
        (json!({"type": "eq", "left": "id", "right": named("s")}), "s = 'id'"),
        (json!({"type": "not", "child": {"type": "not-null", "child": id}}), "field_id(1) IS NULL"),
        (
            json!({"type": "eq", "left": call("iceberg_functions"), "right": 3}),
            "bucket(16, id) = 3",
        ),
        (
            json!({"type": "in", "child": named("ts"),
                "values": {"type": "literals", "values": ["1970-01-02"], "data-type": "date"}}),
            "ts IN (DATE '1970-01-02')",
        ),
        (
            json!({"type": "gt", "term": {"type": "reference", "term": "ts"},
                "value": {"type": "literal", "value": 1_000_000}}),
            "ts > TIMESTAMPTZ '1970-01-01 00:00:01'",
        ),
    ] {
        assert_eq!(read(&json.to_string()).unwrap(), parse(text), "{json}");
    }
    for json in [
        json!({"type": "not-eq", "left": call("spark"), "right": 3}),
        json!({"type": "lt", "left": id, "right": named("x")}),
        json!({"type": "starts-with", "left": "abc", "right": named("s")}),
    ] {
        assert_eq!(read(&json.to_string()).unwrap(), Expr::opaque(&json.to_string()));
    }
    let digits = "123456789012345678901234567890.12";
    let exact = read(&format!(r#"{{"type": "eq", "term": "price", "value": {digits}}}"#));
    assert_eq!(exact.unwrap(), parse(&format!("price = {digits}")));
}

#[test]
fn json_that_is_no_filter_is_an_error() {
    for (json, words) in [
        ("{", "bad JSON"),
        ("[]", "expected a predicate"),
        (r#"{"type": "xor"}"#, "expected a predicate"),
        (r#"{"type": "and", "left": true}"#, "has no `right`"),
        (r#"{"type": "eq", "term": "id"}"#, "has no `value`"),
        (r#"{"type": "eq", "term": "id", "value": null}"#, "expected a value"),
        (r#"{"type": "eq", "term": "key", "value": "xyz"}"#, "expected hex digits"),
        (r#"{"type": "is-null", "term": "nope"}"#, "no column is named"),
    ] {
        assert_error(read(json), ErrorKind::InvalidInput, words);
    }
}

#[test]
fn long_chains_are_written_shallow_and_read_up_to_a_limit() {
    let chain = (0..5000).fold(Expr::from(false), |all, n| all.or(Column::new("id").lt(n)));
    let written = chain.to_json(&columns()).unwrap();
    assert!(written.parse::<Json>().is_ok() && read(&written).unwrap() == chain);
    let left_deep = |depth: usize| {
        let open = r#"{"type":"and","left":"#.repeat(depth);
        read(&format!("{open}true{}", r#","right":true}"#.repeat(depth)))
    };
    assert_eq!(left_deep(999).unwrap(), true.into());
    assert_error(left_deep(1000), ErrorKind::Limit, "nested over 1000");
}

#[cfg(feature = "serde")]
#[test]
fn serde_keeps_a_filter_as_text_and_a_tasks_residual_in_readable_formats() {
    let filter = parse("id > 5 AND opaque('f')");
    assert_eq!(serde_json::to_value(&filter).unwrap(), "id > 5 AND opaque('f')");
    let bytes = postcard::to_allocvec(&filter).unwrap();
    assert_eq!(postcard::from_bytes::<Expr>(&bytes).unwrap(), filter);

    let table = TableBuilder::new(V2, "id int").add([bounded("a", 7, 9)]).commit().table();
    let [with, without] =
        [true, false].map(|it| plan(table.scan().filter(filter.clone()).residuals(it)));
    assert_eq!([with[0].residual(), without[0].residual()], [Some(&Expr::opaque("f")), None]);
    let json = serde_json::to_string(&with).unwrap();
    assert_eq!(serde_json::from_str::<Vec<FileScanTask>>(&json).unwrap(), with);
    let bytes = postcard::to_allocvec(&with).unwrap();
    assert_eq!(postcard::from_bytes::<Vec<FileScanTask>>(&bytes).unwrap(), without);
}

#[test]
fn a_comparison_in_json_is_false_for_null_so_its_negation_is_true() {
    let nulls = file("a").with_value_counts([(1, 10)]).with_null_value_counts([(1, 10)]);
    let not = |child: &Json| json!({"type": "not", "child": child});
    let bucket = json!({"type": "transform", "transform": "bucket[4]", "term": "id"});
    for kind in ["lt", "lt-eq", "gt", "gt-eq"] {
        for comparison in [
            json!({"type": kind, "term": "id", "value": 2}),
            json!({"type": kind, "term": bucket, "value": 2}),
            json!({"type": kind, "left": 2, "right": {"type": "reference", "id": 1}}),
        ] {
            let joined = json!({"type": "or", "left": false, "right": comparison});
            for (json, matches) in [
                (comparison.clone(), false),
                (not(&comparison), true),
                (not(&not(&comparison)), false),
                (not(&joined), true),
            ] {
                let filter = read(&json.to_string()).unwrap();
                let pruner = Pruner::new(&filter, &columns(), &PartitionSpec::default()).unwrap();
                assert_eq!(pruner.may_match_file(&nulls), matches, "{json}");
                assert_eq!(pruner.residual(&nulls), matches.into(), "{json}");
            }
        }
    }
}

#[test]
fn names_with_dots_come_back_from_json_as_the_same_column_or_are_refused() {
    let leaf = |id, name| Field::optional(id, name, Type::Long);
    let parent = |id, name, child| Field::optional(id, name, Type::Struct([child].into()));
    let fields = [
        parent(1, "a.b", leaf(2, "c")),
        parent(3, "d", leaf(4, "e")),
        leaf(5, "d.f"),
        leaf(6, "d.e"),
    ];
    let schema = Schema::new(0, fields).unwrap();
    let normalized = |filter: Expr| filter.normalize(&schema, BindOptions::new()).unwrap();
    for id in [2, 4, 5] {
        let filter = Column::by_id(id).eq(1);
        let read = Expr::from_json(&filter.to_json(&schema).unwrap(), &schema).unwrap();
        assert_eq!(normalized(read), normalized(filter));
    }
    let ambiguous = Column::by_id(6).eq(1).to_json(&schema);
    assert_error(ambiguous, ErrorKind::Unsupported, "another column");
}
