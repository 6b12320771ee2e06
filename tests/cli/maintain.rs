//! The commands that describe a table, change its refs and properties, and keep it small.

use serde_json::{Value as Json, json};

use crate::add::{put, table};
use crate::shell::Shell;

fn column(shell: &Shell, line: &str, key: &str) -> Vec<Json> {
    shell.run(line).succeeds().iter().map(|line| line[key].clone()).collect()
}

#[track_caller]
fn prints(shell: &Shell, line: &str, words: &[&str]) {
    let run = shell.run(line);
    assert!(run.status == Some(0) && words.iter().all(|word| run.stdout.contains(word)), "{run:?}");
}

#[track_caller]
fn fails(shell: &Shell, line: &str, status: i32, words: &str) {
    shell.run(line).says(status, &[words]);
}

#[test]
fn a_table_is_described() {
    let shell = table(&["NO", "SE"]);
    prints(&shell, "info t", &["country, day(ts)", "timestamptz", "schema.name-mapping.default"]);
    prints(&shell, "snapshots t", &["append", "main"]);
    prints(&shell, "partitions t", &["country=SE/ts_day=2024-01-11"]);
    assert_eq!(column(&shell, "snapshots t --json", "operation"), ["append"; 2]);
    assert_eq!(column(&shell, "partitions t --json", "rows"), [3, 3]);
    prints(&shell, "completions bash", &["--retain-last"]);

    let list = column(&shell, "snapshots t --json", "manifest_list").remove(0);
    let summary = &column(&shell, &format!("cat {}", list.as_str().unwrap()), "partitions")[0][1];
    assert_eq!(
        [&summary["name"], &summary["lower"], &summary["lower_bound"]],
        ["ts_day", "2024-01-11", "154d0000"]
    );
}

#[test]
fn refs_are_created_moved_and_dropped() {
    let shell = table(&["NO", "SE"]);
    let ids = column(&shell, "snapshots t --json", "snapshot_id");
    prints(&shell, "tag t v1 --max-ref-age 30d", &[&ids[1].to_string()]);
    prints(&shell, &format!("branch t side --snapshot {} --min-snapshots 3", ids[0]), &[]);
    prints(&shell, "refs t", &["30d"]);
    fails(&shell, "tag t v1", 1, "exists already");
    fails(&shell, "tag t side --drop", 1, "is a branch");
    prints(&shell, "rollback t --ref side", &["it was at"]);
    assert_eq!(shell.run("plan t --count").succeeds(), [1]);
    prints(&shell, "branch t main --fast-forward --ref v1", &[]);
    prints(&shell, "tag t v1 --drop", &["dropped"]);
    assert_eq!(column(&shell, "refs t --json", "snapshot_id"), [ids[1].clone(), ids[0].clone()]);
    fails(&shell, "rollback t --before 2020-01-01", 1, "no snapshot from before");
}

#[test]
fn an_upgraded_table_takes_vectors_that_cat_prints() {
    let shell = table(&["NO"]);
    shell.run("set t format-version=3 owner=a=b gone=1").succeeds();
    shell.run("set t --unset gone").succeeds();
    let properties = column(&shell, "info t --json", "properties").remove(0);
    assert_eq!([&properties["owner"], &properties["gone"]], [&json!("a=b"), &Json::Null]);

    let path = column(&shell, "plan t --json", "file_path").remove(0);
    put(&shell, "tx.json", json!({"dvs": {path.as_str().unwrap(): [0, 2]}}).to_string().as_bytes());
    shell.run("commit t tx.json").succeeds();
    let puffin = column(&shell, "plan t --json", "deletes")[0][0]["file_path"].clone();
    let blob = shell.run(&format!("cat {}", puffin.as_str().unwrap())).succeeds().remove(0);
    assert_eq!([&blob["referenced_data_file"], &blob["positions"]], [&path, &json!([0, 2])]);
}

#[test]
fn deleted_files_leave_the_disk_only_when_their_snapshots_expire() {
    let shell = table(&["NO", "SE", "DK"]);
    fails(&shell, "delete t --filter id=2", 1, "a.parquet");
    prints(&shell, "delete t --filter id=7", &["no file matches"]);
    prints(&shell, "delete t --filter country='SE'", &["rows removed: 3"]);
    prints(&shell, "optimize t", &["manifests written: 1"]);
    prints(&shell, "optimize t", &["in shape"]);
    prints(&shell, "expire t", &["no snapshot is old enough"]);
    for age in ["3", "-3d", "3M", "12:30", "soon"] {
        fails(&shell, &format!("expire t --older-than={age}"), 2, "3d");
    }
    prints(&shell, "expire t --older-than 0s --dry-run", &["country=SE/a.parquet", "to expire: 4"]);
    assert!(shell.path("t/data/country=SE/a.parquet").exists());
    prints(&shell, "expire t --older-than 2999-01-01 --retain-last 2", &["expired: 3"]);
    assert!(!shell.path("t/data/country=SE/a.parquet").exists());
    prints(&shell, "verify t --check-files", &["is sound"]);
}

#[test]
fn orphans_are_deleted_only_on_request() {
    let shell = table(&["NO"]);
    put(&shell, "t/data/stray", b"");
    assert_eq!(shell.run("orphans t --delete").stdout, "");
    assert!(shell.run("orphans t --older-than 2999-01-01").stdout.ends_with("t/data/stray\n"));
    assert!(shell.path("t/data/stray").exists());
    assert_eq!(
        shell
            .run("orphans t --older-than 2999-01-01 --delete --json")
            .says(0, &["deleted: 1"])
            .len(),
        1
    );
    assert!(!shell.path("t/data/stray").exists());
}
