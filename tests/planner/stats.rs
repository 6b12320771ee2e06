//! Answers from metadata: what is read for them, and what makes them inexact.

use iceberg_manifest::stats::Estimate::{Bound, Exact, Unknown};
use iceberg_manifest::stats::{Statistics, StatisticsOptions};
use iceberg_manifest::*;

use crate::support::*;

fn of_id() -> StatisticsOptions {
    StatisticsOptions::new().columns([Column::new("id")])
}

fn total(table: &Table, filter: &str) -> Statistics {
    scan(table, filter).statistics(&of_id()).unwrap().total
}

fn two_files() -> TableBuilder {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.add([bounded("a", 0, 9)]).add([bounded("b", 10, 19)]).commit();
    builder
}

#[test]
fn the_list_alone_counts_rows_if_the_summary_bears_it_out() {
    let mut builder = two_files();
    for (stated, reads) in [("20", 1), ("21", 3)] {
        builder.json["snapshots"][0]["summary"]["total-records"] = stated.into();
        let total =
            scan(&builder.table(), "true").statistics(&StatisticsOptions::new()).unwrap().total;
        assert_eq!((total.files, total.rows), (Exact(2), Exact(20)));
        assert_eq!(builder.storage.take_reads().len(), reads);
    }
    builder.json["snapshots"][0]["summary"]["total-records"] = "20".into();
    let with_bytes = builder.table().scan().statistics(&StatisticsOptions::new().bytes(true));
    assert_eq!(with_bytes.unwrap().total.bytes, Exact(1800));
}

#[test]
fn an_index_answers_without_entries() {
    let table = two_files().table();
    let answer = scan(&table, "id >= 10").index(&index_of(&table)).statistics(&of_id()).unwrap();
    assert_eq!(answer.total.columns[0].min, Exact(Some(Value::Int(10))));
    assert_eq!((answer.report.data.manifests_answered, answer.report.data.files), (1, 0));
}

#[test]
fn a_file_that_matches_in_part_leaves_exact_only_what_other_files_attain() {
    let total = total(&two_files().table(), "id > 5");
    assert_eq!((total.files, total.rows), (Bound(2), Bound(20)));
    let id = &total.columns[0];
    assert_eq!((&id.min, &id.max), (&Bound(Some(0.into())), &Exact(Some(19.into()))));
    assert_eq!(id.null_count, Exact(0));
}

#[test]
fn vectors_subtract_exactly_and_other_deletes_give_a_bound() {
    let mut builder = two_files();
    assert_eq!(total(&builder.add([vector("v", 4, "a")]).commit().table(), "true").rows, Exact(19));
    let table = builder.add([equality_deletes(file("e"))]).commit().table();
    assert_eq!(total(&table, "true").rows, Bound(19));
}

#[test]
fn strings_are_only_bounds_and_missing_metrics_are_unknown() {
    let mut builder = TableBuilder::new(V2, "id string");
    let table = builder.add([bounded("a", "ab", "cd")]).commit().table();
    assert_eq!(total(&table, "true").columns[0].max, Bound(Some("cd".into())));
    let id = total(&builder.add([file("b")]).commit().table(), "true").columns.remove(0);
    assert_eq!((id.max, id.null_count), (Unknown, Bound(10)));
}

#[test]
fn an_empty_table_has_no_rows_and_no_maximum() {
    let total = total(&TableBuilder::new(V2, "id int").table(), "true");
    assert_eq!((total.rows, &total.columns[0].max), (Exact(0), &Exact(None)));
}

#[test]
fn partitions_come_in_order_and_join_across_a_promotion() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.partition_by("identity id").add([partitioned("a", 7), partitioned("b", -1)]).commit();
    let table = builder.evolve("id long").add([partitioned("c", 7_i64)]).commit().table();
    let answer = table.scan().statistics(&of_id().by_partition(true)).unwrap();
    let found = answer.partitions.iter().map(|it| (it.partition[0].clone(), it.statistics.rows));
    let expected = [(Some(Value::Long(-1)), Exact(10)), (Some(Value::Long(7)), Exact(20))];
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn mistakes_are_named() {
    let table = two_files().table();
    let options = StatisticsOptions::new().columns([Column::new("idd")]);
    assert_error(table.scan().statistics(&options), ErrorKind::InvalidInput, "idd");
    let unfinished = table.scan().statistics_planner(&of_id()).unwrap().finish();
    assert_error(unfinished, ErrorKind::InvalidInput, "not complete");
}

#[test]
fn an_identity_partition_wins_over_wider_bounds_in_an_index_too() {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.partition_by("identity id");
    builder.add([bounded("a", 0, 9).with_partition([Some(Value::Int(3))])]).commit();
    let table = builder.table();
    for scan in [table.scan(), table.scan().index(&index_of(&table))] {
        let total = scan.statistics(&of_id()).unwrap().total;
        assert_eq!(total.columns[0].max.exact(), Some(&Some(Value::Int(3))));
    }
}

#[test]
fn what_would_give_a_wrong_plan_is_refused() {
    let table = two_files().table();
    let mut tasks = table.scan().limit(5).plan().unwrap();
    assert_error(tasks.narrow("id > 9".parse().unwrap()), ErrorKind::InvalidInput, "limit");
    let shard = table.scan().shards(1).unwrap().remove(0);
    for scan in [shard.scan().reference("main"), shard.scan().appends(changes::Start::Oldest)] {
        assert_error(scan.planner(), ErrorKind::InvalidInput, "chosen when it was cut");
    }
}
