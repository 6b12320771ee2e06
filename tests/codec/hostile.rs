//! Schemas made to exhaust a reader. A wrong answer to most of these is a test that never ends.

use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::support::avro::{Container, long};
use crate::support::*;

/// Reads `entries(1)` from a file that has one more field.
fn read_with_field(field_type: impl ToString, value: &[u8]) -> Result<Vec<Entry>> {
    read(&with_unknown_field(&field_type.to_string(), value))
}

fn record(name: &str, types: impl IntoIterator<Item = Json>) -> Json {
    let fields =
        types.into_iter().zip(0..).map(|(t, n)| json!({"name": format!("f{n}"), "type": t}));
    json!({"type": "record", "name": name, "fields": Json::from_iter(fields)})
}

/// A record of 100 types, each of which holds the one before twice.
fn doubling(leaf: &str) -> Json {
    let level = |n: usize| match n {
        0 => record("t0", [leaf.into()]),
        _ => record(&format!("t{n}"), vec![format!("t{}", n - 1).into(); 2]),
    };
    record("all", (0..100).map(level))
}

#[test]
fn empty_types_that_double_at_each_level_cost_nothing() {
    assert_eq!(read_with_field(doubling("null"), &[]).unwrap(), entries(1));
}

#[test]
fn other_types_that_double_at_each_level_run_out_of_bytes() {
    assert_error(read_with_field(doubling("int"), &[0; 999]), ErrorKind::Corrupt, "data ends");
}

#[test]
fn any_number_of_empty_items_costs_nothing() {
    let value = [long(i64::MAX), long(i64::MIN), long(0), long(0)].concat();
    for items in ["null".into(), json!({"type": "fixed", "name": "z", "size": 0}), doubling("null")]
    {
        let array = json!({"type": "array", "items": items});
        assert_eq!(read_with_field(array, &value).unwrap(), entries(1));
    }
}

#[test]
fn the_empty_fields_of_an_item_cost_nothing() {
    let item = record("wide", [vec!["null".into(); 20_000], vec!["int".into()]].concat());
    let value = [long(500_000), vec![0; 500_001]].concat();
    assert_eq!(
        read_with_field(json!({"type": "array", "items": item}), &value).unwrap(),
        entries(1)
    );
}

#[test]
fn a_type_that_always_holds_itself_is_refused() {
    let endless = record("endless", vec!["endless".into(); 2]);
    assert_error(read_with_field(endless, &[]), ErrorKind::Limit, "nested too deeply");
}

#[test]
fn a_recursive_value_reads_up_to_the_nesting_limit() {
    let chain = record("chain", [json!(["null", "chain"])]);
    let links = |count| [vec![2; count], vec![0]].concat();
    assert_eq!(read_with_field(&chain, &links(50)).unwrap(), entries(1));
    assert_error(read_with_field(&chain, &links(1_000_000)), ErrorKind::Limit, "nested too deeply");
}

#[test]
fn a_fixed_type_of_absurd_size_is_refused() {
    for (size, words) in [(i64::MAX, ""), (-1, "no valid `size`")] {
        let fixed = json!({"type": "fixed", "name": "huge", "size": size});
        assert_error(read_with_field(fixed, &[]), ErrorKind::Corrupt, words);
    }
}

#[test]
fn a_partition_or_summary_of_absurd_width_is_refused() {
    let fields = vec![json!({"name": "p", "type": "null"}); 1025];
    let file = Container::parse(&block_per_entry(Codec::Null, 1).0)
        .replacing(r#""fields":[]"#, &format!(r#""fields":{}"#, Json::from(fields)));
    assert_error(read(&file.to_bytes()), ErrorKind::Limit, "1024 fields");

    let manifest = ManifestFile::new("m.avro", 1, 0, ManifestContent::Data, SNAPSHOT)
        .with_partitions(vec![FieldSummary::new(true, None, None, None); 1025]);
    let list = write_list(&ManifestListMetadata::v1(SNAPSHOT, None), &[manifest]);
    assert_error(read_list(&list), ErrorKind::Limit, "1024 summaries");
}

#[test]
fn a_block_that_claims_endless_records_is_refused() {
    let mut file = Container::parse(&block_per_entry(Codec::Null, 1).0);
    file.blocks[0].0 = i64::MAX;
    assert_error(read(&file.to_bytes()), ErrorKind::Corrupt, "ends before its last record");
    assert_eq!(read_with(&file.to_bytes(), &ReadOptions::new().salvage(true)).unwrap(), []);
}
