//! Time travel, and the typed parts of a table's metadata.

use iceberg_manifest::*;
use serde_json::json;

use crate::support::*;

#[test]
fn a_time_finds_its_snapshot_in_the_log_so_rollbacks_count() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.add([file("a")]).commit().evolve("id long").add([file("b")]).commit();
    let log = [(50, 7), (100, 1), (200, 2), (300, 1)];
    builder.json["snapshot-log"] =
        log.map(|(time, id)| json!({"timestamp-ms": time, "snapshot-id": id})).into();
    let table = builder.table();

    for (time, files) in [(100, 1), (199, 1), (200, 2), (299, 2), (i64::MAX, 1)] {
        assert_eq!(paths(table.scan().as_of(time)).len(), files, "{time}");
    }
    let id = table.scan().as_of(100).schema().unwrap().field(1).unwrap();
    assert_eq!(*id.field_type(), Type::Int);
    assert_error(table.scan().as_of(49).plan(), ErrorKind::NotFound, "history starts at");
    assert_error(table.scan().as_of(50).plan(), ErrorKind::NotFound, "7, has expired");
}

#[test]
fn ancestors_end_even_if_parents_form_a_circle() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.commit().commit().commit().json["snapshots"][0]["parent-snapshot-id"] = 2.into();
    let table = builder.table();
    assert_eq!(Vec::from_iter(table.metadata().ancestors(3).map(Snapshot::snapshot_id)), [3, 2, 1]);
}

#[test]
fn sort_orders_name_mapping_and_statistics_files_are_typed() {
    let mut builder = TableBuilder::new(V2, "id int");
    let key = json!({"source-id": 1, "transform": "bucket[4]", "direction": "desc", "null-order": "nulls-last"});
    builder.json["sort-orders"] = json!([{"order-id": 3, "fields": [key]}]);
    builder.json["default-sort-order-id"] = 3.into();
    let mapping = json!([{"field-id": 1, "names": ["id", "a.b"], "fields": [{"names": ["x"]}]}]);
    builder.json["properties"] = json!({"schema.name-mapping.default": mapping.to_string()});
    builder.json["statistics"] = json!([{
        "snapshot-id": 1, "statistics-path": "s.puffin", "file-size-in-bytes": 9,
        "file-footer-size-in-bytes": 4, "blob-metadata": [{
            "type": "theta", "snapshot-id": 1, "sequence-number": 1, "fields": [1],
            "properties": {"ndv": "12"},
        }],
    }]);
    builder.json["partition-statistics"] =
        json!([{"snapshot-id": 1, "statistics-path": "p.parquet", "file-size-in-bytes": 8}]);
    let table = builder.table();
    let metadata = table.metadata();

    let key = metadata.default_sort_order().unwrap().fields.remove(0);
    assert_eq!((key.source_ids, key.transform), (vec![1], Transform::Bucket(4)));
    assert!(key.is_descending && !key.nulls_first);
    let id = metadata.name_mapping().unwrap().unwrap().remove(0);
    assert_eq!((id.field_id, &*id.names[1], id.fields[0].field_id), (Some(1), "a.b", None));
    assert_eq!(metadata.statistics_files().unwrap()[0].blob_metadata[0].properties["ndv"], "12");
    assert_eq!(metadata.partition_statistics_files().unwrap()[0].statistics_path, "p.parquet");
}

#[test]
fn a_mistake_in_those_parts_does_not_stop_a_plan() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.json["statistics"] = json!([{"snapshot-id": "one"}]);
    let table = builder.add([file("a")]).commit().table();
    assert_eq!(paths(table.scan()), ["a"]);
    assert_error(table.metadata().statistics_files(), ErrorKind::Corrupt, "`statistics`");
}

#[test]
fn identity_constants_have_the_columns_current_types() {
    let mut builder = TableBuilder::new(V2, "id int; name string; price float");
    builder.partition_by("identity id, identity name, bucket[4] id, identity price");
    let tuple = [Some(Value::Int(7)), None, Some(Value::Int(1)), Some(Value::Float(0.5))];
    builder.add([file("a").with_partition(tuple)]).commit();
    let table = builder.evolve("id long; name string; price double").table();

    let (task, metadata) = (plan(table.scan()).remove(0), table.metadata());
    let constants = task.identity_constants(metadata, metadata.current_schema()).unwrap();
    assert_eq!(constants, [(1, Some(Value::Long(7))), (2, None), (3, Some(Value::Double(0.5)))]);
}
