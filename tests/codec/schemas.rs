//! Table schemas, types, transforms and partition specs, and their JSON.

use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::support::*;

fn column(id: i32, name: &str, kind: impl Into<Json>) -> Json {
    json!({"id": id, "name": name, "required": false, "type": kind.into()})
}

fn schema_of(columns: impl IntoIterator<Item = Json>) -> Result<Schema> {
    Schema::from_json(&json!({"type": "struct", "fields": Json::from_iter(columns)}).to_string())
}

#[test]
fn a_schema_keeps_all_of_its_json() {
    let list =
        json!({"type": "list", "element-id": 5, "element": "uuid", "element-required": true});
    let map = json!({
        "type": "map", "key-id": 3, "key": "string",
        "value-id": 4, "value": list, "value-required": false,
    });
    let json = json!({
        "type": "struct", "schema-id": 2, "identifier-field-ids": [1],
        "fields": [
            {"id": 1, "name": "id", "required": true, "type": "long", "doc": "The key",
             "initial-default": 0, "write-default": 1},
            column(2, "tags", map),
            column(6, "point", json!({"type": "struct", "fields": [column(7, "x", "double")]})),
        ],
    });
    let schema = Schema::from_json(&json.to_string()).unwrap();
    assert_eq!(schema.to_json().parse::<Json>().unwrap(), json);
    assert_eq!(schema.field(5), Some(&Field::required(5, "element", Type::Uuid)));
    assert_eq!(schema.field(7), Some(&Field::optional(7, "x", Type::Double)));
    assert_eq!(schema.field(8), None);
}

#[test]
fn a_bad_schema_is_refused_with_its_reason() {
    for (columns, words) in [
        (vec![column(1, "a", "int"), column(1, "b", "int")], "two fields have the id 1"),
        (vec![column(1, "a", "int"), column(2, "a", "int")], "two fields are named \"a\""),
        (vec![column(1, "a", "integer")], "field \"a\": \"integer\" is not a type"),
        (vec![json!({"name": "a", "required": true, "type": "int"})], "`id` is missing"),
    ] {
        assert_error(schema_of(columns), ErrorKind::InvalidInput, words);
    }
    assert_error(Schema::from_json(&"[".repeat(10_000)), ErrorKind::InvalidInput, "JSON");
}

#[test]
fn types_print_as_they_parse() {
    let plain = "unknown boolean int long float double date time timestamp timestamptz timestamp_ns \
                 timestamptz_ns string uuid binary variant geometry geography fixed[16]";
    let others = ["decimal(38, 10)", "geometry(srid:4326)", "geography(srid:4326, karney)"];
    for name in plain.split(' ').chain(others) {
        assert_eq!(name.parse::<Type>().unwrap().to_string(), name);
    }
    assert_eq!("DECIMAL( 9,2 )".parse::<Type>().unwrap(), Type::Decimal { precision: 9, scale: 2 });
    for name in ["", "decimal(39,0)", "decimal(0,0)", "decimal(9)", "fixed", "fixed[-1]", "int[4]"]
    {
        assert_error(name.parse::<Type>(), ErrorKind::InvalidInput, "is not a type");
    }
}

#[test]
fn transforms_give_the_specs_result_types() {
    for (name, source, result) in [
        ("identity", Type::Uuid, Some(Type::Uuid)),
        ("identity", Type::Variant, None),
        ("bucket[16]", Type::String, Some(Type::Int)),
        ("bucket[16]", Type::Double, None),
        ("bucket[0]", Type::Int, None),
        ("truncate[4]", Type::Binary, Some(Type::Binary)),
        ("truncate[4]", Type::Date, None),
        ("year", Type::Date, Some(Type::Int)),
        ("month", Type::TimestamptzNs, Some(Type::Int)),
        ("day", Type::Timestamp, Some(Type::Date)),
        ("hour", Type::Timestamptz, Some(Type::Int)),
        ("hour", Type::Date, None),
        ("void", Type::String, Some(Type::String)),
        ("zorder", Type::Int, None),
    ] {
        let transform: Transform = name.parse().unwrap();
        assert_eq!((transform.to_string(), transform.result_type(&source)), (name.into(), result));
    }
}

#[test]
fn a_spec_keeps_all_of_its_json() {
    let json = json!({"spec-id": 3, "fields": [
        {"source-id": 1, "field-id": 1004, "name": "b", "transform": "bucket[8]"},
        {"source-ids": [1, 2], "field-id": 1001, "name": "z", "transform": "zorder"},
    ]});
    let spec = PartitionSpec::from_json(&json.to_string()).unwrap();
    assert_eq!(spec.fields()[0], PartitionField::new(1, 1004, "b", Transform::Bucket(8)));
    assert_eq!(spec.to_json().parse::<Json>().unwrap(), json);
}

#[test]
fn the_fields_of_an_old_spec_are_numbered_from_1000() {
    let field = |name| json!({"source-id": 1, "name": name, "transform": "identity"});
    let spec = PartitionSpec::from_json(&json!([field("a"), field("b")]).to_string()).unwrap();
    assert_eq!(Vec::from_iter(spec.fields().iter().map(PartitionField::field_id)), [1000, 1001]);
}

#[test]
fn a_spec_must_suit_its_schema() {
    let schema = schema_of([column(1, "a", "string")]).unwrap();
    let field = |source, transform| PartitionField::new(source, 1000, "p", transform);
    for (fields, words) in [
        (vec![field(2, Transform::Identity)], "no column with the id 2"),
        (vec![field(1, Transform::Day)], "does not apply to string"),
        (vec![field(1, Transform::Identity); 2], "two partition fields have the id 1000"),
    ] {
        let typed = PartitionSpec::new(0, fields).and_then(|spec| spec.partition_type(&schema));
        assert_error(typed, ErrorKind::InvalidInput, words);
    }
}

#[test]
fn messages_escape_the_text_in_a_shapes_type() {
    let shape = Type::Geometry("\x1b[2J".into());
    let errors = [
        Value::from_bytes(&shape, &[]).unwrap_err(),
        named_metadata(V3, ManifestContent::Data, [("p", shape)]).unwrap_err(),
    ];
    for error in errors {
        assert!(error.to_string().contains(r"geometry(\u{1b}[2J)"), "{error:?}");
    }
}

#[test]
fn a_default_keeps_its_last_digit() {
    let field =
        r#"{"id":1,"name":"x","required":true,"type":"double","write-default":0.9999999999999999}"#;
    let schema = Schema::from_json(&format!(r#"{{"fields":[{field}]}}"#)).unwrap();
    assert!(schema.to_json().contains("0.9999999999999999"));
}
