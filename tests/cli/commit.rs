//! The `commit` command.

use std::fs::{self, File};

use serde_json::{Value as Json, json};

use crate::shell::{Run, Shell};
use crate::tables::*;

/// The table `t`, whose snapshot 1 has the files `a` and `b` in the partition 7.
fn shell(version: iceberg_manifest::FormatVersion) -> Shell {
    let mut builder = TableBuilder::new(version, "id long; p int");
    builder.partition_by("identity p").add([partitioned("a", 7), partitioned("b", 7)]).commit();
    Shell::with_table(&builder)
}

fn new_file(path: &str) -> Json {
    new_file_with(path, json!({}))
}

fn new_file_with(path: &str, changes: Json) -> Json {
    let mut file = json!({
        "file_path": path, "file_format": "PARQUET", "partition": ["07000000"],
        "record_count": 10, "file_size_in_bytes": 900,
    });
    file.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    file
}

fn commit(shell: &Shell, arguments: &str, transaction: impl ToString) -> Run {
    fs::write(shell.path("tx.json"), transaction.to_string()).unwrap();
    shell.run(&format!("commit {arguments} tx.json"))
}

/// The files of `main` in order, each with the positions of its vector.
fn state(shell: &Shell) -> String {
    let table = iceberg_manifest::Table::open(shell.path("t")).unwrap();
    let describe = |task: &iceberg_manifest::FileScanTask| {
        let vector = task.load_deletion_vector(table.storage()).unwrap();
        let positions = vector.map(|it| format!("{it:?}")).unwrap_or_default();
        format!("{}{positions}", task.data_file().file_path())
    };
    let mut files = Vec::from_iter(plan(table.scan()).iter().map(describe));
    files.sort();
    files.join(" ")
}

#[track_caller]
fn refuses(shell: &Shell, arguments: &str, transaction: impl ToString, words: &[&str]) {
    let count = || fs::read_dir(shell.path("t/metadata")).unwrap().count();
    let before = count();
    assert!(commit(shell, arguments, transaction).says(1, words).is_empty());
    assert_eq!(count(), before);
}

#[test]
fn it_commits_and_prints_the_snapshot() {
    let shell = shell(V3);
    let transaction = json!({
        "adds": [new_file("c")], "removes": ["a"], "dvs": {"b": [4, 1, 4], "c": [0]},
        "props": {"job": "\u{1b}[2J"},
    });
    let run = commit(&shell, "t", transaction);
    let [snapshot] = &run.succeeds()[..] else { panic!("{run:?}") };
    assert_eq!(snapshot["summary"]["operation"], "overwrite");
    assert_eq!(snapshot["summary"]["job"], "\u{1b}[2J");
    assert!(!run.stdout.contains('\u{1b}'));
    assert_eq!(state(&shell), "b{1, 4} c{0}");
    assert_eq!(shell.run("verify t").status, Some(0));

    let table = iceberg_manifest::Table::open(shell.path("t")).unwrap();
    let head = table.metadata().current_snapshot().unwrap();
    assert_eq!(snapshot["snapshot_id"], head.snapshot_id());
    assert!(head.manifest_list().unwrap().starts_with(LOCATION));
}

#[test]
fn every_key_of_an_added_file_reaches_its_manifest() {
    let (shell, counts) = (shell(V2), |n: i64| json!({"1": n, "2": n + 1}));
    let file = new_file_with(
        "d",
        json!({
            "content": "equality_deletes", "equality_ids": [1], "spec_id": 1, "partition": [null],
            "column_sizes": counts(1), "value_counts": counts(7), "null_value_counts": counts(5),
            "nan_value_counts": {"1": 0}, "lower_bounds": {"2": "01000000"},
            "upper_bounds": {"2": "ff000000"}, "key_metadata": "00ab", "split_offsets": [4, 90],
            "sort_order_id": 0,
        }),
    );
    commit(&shell, "t", json!({"adds": [file]})).succeeds();
    let names = fs::read_dir(shell.path("t/metadata")).unwrap();
    let mut names = names.map(|it| it.unwrap().file_name().into_string().unwrap());
    let manifest = names.find(|name| name.ends_with("-m0.avro")).unwrap();
    let entry = shell.run(&format!("cat --raw t/metadata/{manifest}")).succeeds().remove(0);
    for (key, value) in file.as_object().unwrap() {
        if !matches!(&**key, "spec_id" | "file_format") {
            assert_eq!(&entry[key], value, "{key} in {entry}");
        }
    }
}

#[test]
fn a_transaction_may_come_from_standard_input_in_utf_16() {
    let shell = shell(V2);
    let text = "\u{feff}{\r\n\"removes\": [\"a\"], \"adds\": null}\r\n".encode_utf16();
    fs::write(shell.path("tx"), Vec::from_iter(text.flat_map(u16::to_le_bytes))).unwrap();
    let mut command = shell.command(["commit", ".", "-"]);
    command.stdin(File::open(shell.path("tx")).unwrap()).current_dir(shell.path("t"));
    Run::from(command.output().unwrap()).succeeds();
    assert_eq!(state(&shell), "b");
}

#[test]
fn a_malformed_transaction_is_refused_by_name() {
    let shell = shell(V3);
    let add = |changes| json!({"adds": [new_file_with("c", changes)]}).to_string();
    for (text, words) in [
        ("", "a JSON object"),
        ("[[], [\"a\"]]", "a JSON object"),
        ("{\"remove\": [\"a\"]}", "unknown field `remove`"),
        ("{\"removes\": [\"a\"], \"removes\": []}", "duplicate field"),
        ("{} {\"removes\": [\"a\"]}", "trailing characters"),
        ("{\"dvs\": {\"a\": [1], \"a\": [2]}}", "given twice"),
        ("{\"dvs\": {\"a\": [-1]}}", "line 1"),
        ("{\"dvs\": {\"a\": [1.5]}}", "line 1"),
        (&add(json!({"partition": []})), "0 partition values"),
        (&add(json!({"partition": ["07"]})), "partition field"),
        (&add(json!({"partition": ["070"]})), "not bytes in hex"),
        (&add(json!({"spec_id": 9})), "no partition spec 9"),
        (&add(json!({"file_format": "csv"})), "csv"),
        (&add(json!({"content_offset": 4})), "go in `dvs`"),
        (&add(json!({"equality_ids": [1]})), "`content` must be given"),
        (&add(json!({"referenced_data_file": "a"})), "`content` must be given"),
    ] {
        refuses(&shell, "t", text, &["tx.json", words]);
    }
    let long = commit(&shell, "t", add(json!({"key_metadata": "é".repeat(9000)})));
    assert!(long.status == Some(1) && long.stderr.len() < 400);
}

#[test]
fn a_refused_transaction_changes_nothing() {
    let shell = shell(V3);
    refuses(
        &shell,
        "t",
        json!({"adds": [new_file("c")], "removes": ["z"]}),
        &["\"z\" is not a live"],
    );
    refuses(&shell, "t --check-adds", json!({"adds": [new_file("a")]}), &["in the table already"]);
    refuses(&shell, "t --read-snapshot 9", "{}", &["no snapshot 9"]);
    refuses(&shell, "missing", "{}", &["missing"]);
    shell.run("commit t").says(2, &["TRANSACTION"]);

    let governed = "t/metadata/00007-9c12d441-03fe-4693-9a96-a0705ddf69c1.metadata.json";
    fs::write(shell.path(governed), shell.read("t/metadata/v2.metadata.json")).unwrap();
    refuses(&shell, "t", "{}", &["another catalog governs"]);
}

#[test]
fn a_metadata_file_or_an_option_names_the_snapshot_read() {
    let (shell, mut replace) = (shell(V3), json!({"removes": ["a"], "adds": [new_file("c")]}));
    commit(&shell, "t --require-parent 1", json!({"dvs": {"a": [1]}})).succeeds();
    for stale in ["t/metadata/v2.metadata.json", "t --read-snapshot 1"] {
        refuses(&shell, stale, &replace, &["deletes of \"a\" have changed"]);
    }
    commit(&shell, "t/metadata/v2.metadata.json", json!({"dvs": {"b": [2]}})).succeeds();
    refuses(&shell, "t --compaction", &replace, &["9 live rows into 10"]);
    replace["adds"][0]["record_count"] = 9.into();
    let snapshot = commit(&shell, "t --compaction", replace).succeeds().remove(0);
    assert_eq!(snapshot["summary"]["operation"], "replace");
    assert_eq!(state(&shell), "b{2} c");
}

#[test]
fn a_branch_leaves_main_alone() {
    let shell = shell(V1);
    commit(&shell, "t --branch side", json!({"removes": ["a"]})).succeeds();
    refuses(&shell, "t --branch side", json!({"removes": ["a"]}), &["not a live file"]);
    assert_eq!(state(&shell), "a b");
}

#[test]
fn position_delete_files_and_the_fixed_form_need_a_statement() {
    let mut builder = TableBuilder::new(V2, "id long");
    builder.add([file("a")]).add([position_deletes(file("d"))]).commit().upgrade(V3);
    let (shell, mark) = (Shell::with_table(&builder), json!({"dvs": {"a": [1]}}));
    refuses(&shell, "t", &mark, &["position delete files apply"]);
    commit(&shell, "t --includes-position-deletes", &mark).succeeds();
    assert_eq!(state(&shell), "a{1}");

    let shell = Shell::with_table(TableBuilder::new(V2, "p fixed[4]").partition_by("identity p"));
    let add = json!({"adds": [new_file("c")]});
    refuses(&shell, "t", &add, &["fixed encoding must be chosen"]);
    commit(&shell, "t --fixed-encoding java", &add).succeeds();
    assert_eq!(state(&shell), "c");
}

#[test]
fn a_required_parent_makes_a_repeated_command_commit_once() {
    let (shell, mut parent) =
        (Shell::with_table(&TableBuilder::new(V2, "id long")), "none".to_owned());
    for path in ["a", "b"] {
        let add = json!({"adds": [new_file_with(path, json!({"partition": []}))]});
        let arguments = format!("t --require-parent {parent} --read-snapshot none");
        parent = commit(&shell, &arguments, &add).succeeds()[0]["snapshot_id"].to_string();
        refuses(&shell, &arguments, &add, &["as required"]);
    }
    assert_eq!(state(&shell), "a b");
}

#[test]
#[cfg(unix)]
fn every_command_takes_file_locations() {
    let shell = shell(V2);
    for scheme in ["file:", "file://", "file://localhost"] {
        let table = format!("{scheme}{}", shell.path("t").display());
        let snapshot = commit(&shell, &table, "{}").succeeds().remove(0);
        let list = snapshot["manifest_list"].as_str().unwrap().replace(LOCATION, &table);
        shell.run(&format!("rewrite {list} {table}/copy.avro")).succeeds();
        assert_eq!(shell.run(&format!("cat {table}/copy.avro")).succeeds().len(), 1);
        assert_eq!(shell.run(&format!("plan {table} --count")).stdout, "2\n");
        assert_eq!(shell.run(&format!("verify {table}")).status, Some(0));
    }
}

#[test]
fn a_commit_from_a_metadata_file_notices_a_replaced_table_or_spec() {
    for (pointer, value, words) in [
        ("/table-uuid", "3f0c9a52-7d41-4b6e-9c1a-52e8d07b64f3", "replaced by another"),
        ("/partition-specs/SPEC/fields/0/transform", "bucket[16]", "removed the partition spec"),
    ] {
        let shell = Shell::with_table(TableBuilder::new(V2, "p int").partition_by("identity p"));
        let table = iceberg_manifest::Table::open(shell.path("t")).unwrap();
        let mut json: Json = table.metadata().as_json().parse().unwrap();
        let spec = table.metadata().default_spec().id();
        *json.pointer_mut(&pointer.replace("SPEC", &spec.to_string())).unwrap() = value.into();
        fs::write(shell.path("t/metadata/v9.metadata.json"), json.to_string()).unwrap();
        refuses(&shell, table.metadata_location(), json!({"adds": [new_file("c")]}), &[words]);
    }
}
