//! `stats`, `changes`, and the flags of `plan` for time, splits, limits and shards.

use serde_json::{Value as Json, json};

use crate::shell::Shell;
use crate::tables::*;

/// Appends `a` at 1970-01-02, appends `b` a day later, and then deletes a row of `a`.
fn shell() -> Shell {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.add([bounded("a", 0, 9)]).commit().add([bounded("b", 10, 19)]).commit();
    builder.add([vector("v", 4, "a")]).commit();
    builder.json["snapshots"][1]["summary"]["operation"] = "append".into();
    let entry = |id: i64| json!({"timestamp-ms": id * 86_400_000, "snapshot-id": id});
    builder.json["snapshot-log"] = [1, 2, 3].map(entry).into();
    Shell::with_table(&builder)
}

fn column(lines: &[Json], key: &str) -> Json {
    lines.iter().map(|line| line[key].clone()).collect()
}

#[test]
fn plan_goes_back_in_time_and_takes_part_of_a_table() {
    let shell = shell();
    let paths =
        |flags| column(&shell.run(&format!("plan t --json {flags}")).succeeds(), "file_path");
    assert_eq!(paths("--as-of 1970-01-02T23:00"), json!(["a"]));
    assert_eq!(paths("--as-of 1970-01-02T23:00-01:00"), json!(["a", "b"]));
    assert_eq!(paths("--appended-after 1"), json!(["b"]));
    assert_eq!(paths("--limit 9"), json!(["a"]));
    assert_eq!([paths("--shard 0/2"), paths("--shard 1/2")], [json!(["a"]), json!(["b"])]);

    shell.run("plan t --as-of 1970-01-01").says(1, &["history starts at 1970-01-02"]);
    shell.run("plan t --as-of yesterday").says(2, &["yesterday"]);
    shell.run("plan t --shard 2/2").says(2, &["0/4"]);
}

#[test]
fn plan_prints_splits_groups_and_rest_json() {
    let shell = shell();
    let splits = shell.run("plan t --json --split-size 500 --filter id<5").succeeds();
    assert_eq!(
        [column(&splits, "start"), column(&splits, "length")],
        [json!([0, 500]), json!([500, 400])]
    );
    assert_eq!(splits[1]["deletes"][0]["file_path"], "v");
    assert!(
        shell.run("plan t --split-size 500").stdout.contains("tasks: 4, rows before deletes: 20")
    );
    assert_eq!(column(&shell.run("plan t --json --groups").succeeds(), "group"), json!([0, 0]));
    let plan = shell.run("plan t --rest-json").succeeds().remove(0);
    assert_eq!(plan["file-scan-tasks"][0]["delete-file-references"], json!([0]));
}

#[test]
fn stats_marks_what_is_exact() {
    let shell = shell();
    let all = shell.run("stats t --columns id --json").succeeds().remove(0);
    assert_eq!(
        [&all["files"], &all["rows"], &all["rows_exact"]],
        [&json!(2), &json!(19), &json!(true)]
    );
    let id = &all["columns"]["id"];
    assert_eq!([&id["min"], &id["max"], &id["exact"]], [&json!(0), &json!(19), &json!(false)]);

    let text = shell.run("stats t --columns id --filter id>5").stdout;
    assert!(
        text.contains("rows: at most 19") && text.contains("min: at least 0, max: 19"),
        "{text}"
    );
    shell.run("stats t --columns ids").says(1, &["ids", "id"]);
}

#[test]
fn changes_come_oldest_first() {
    let shell = shell();
    let changes = shell.run("changes t --from 1 --json").succeeds();
    assert_eq!(column(&changes, "change"), json!(["added", "rows_deleted"]));
    assert_eq!([&changes[1]["snapshot_id"], &changes[1]["deleted_rows"]], [3, 1]);
    assert!(shell.run("changes t --to 2").stdout.contains("files added: 2, removed: 0"));
    shell.run("changes t --from 3 --to 2").says(1, &["no ancestor"]);
}
