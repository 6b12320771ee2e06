//! The `index` command, and the index in other commands.

use std::fs;

use crate::shell::Shell;
use crate::tables::*;

fn shell() -> Shell {
    let mut builder = TableBuilder::new(V2, "id int; name string");
    Shell::with_table(builder.add([bounded("a", 0, 9)]).add([bounded("b", 10, 19)]).commit())
}

/// The first word of what `--explain` says of each manifest.
#[track_caller]
fn decisions(shell: &Shell, flags: &str) -> String {
    let run = shell.run(&format!("plan t --explain --filter id=5 {flags}"));
    assert_eq!((run.status, run.stderr.as_str()), (Some(0), ""));
    let lines = run.stdout.lines().filter(|line| line.ends_with(".avro"));
    Vec::from_iter(lines.map(|line| line.split(' ').next().unwrap())).join(" ")
}

#[test]
fn plan_uses_an_index_that_is_there_unless_told_not_to() {
    let shell = shell();
    let tasks = shell.run("plan t --json").succeeds();
    assert_eq!(decisions(&shell, ""), "opened opened");
    assert!(shell.run("index t").stdout.contains("manifests: 2 (2 added, 0 dropped"));
    assert!(shell.path("t/metadata/_index/root").exists());
    assert_eq!(decisions(&shell, ""), "served skipped");
    assert_eq!(decisions(&shell, "--no-index"), "opened opened");
    assert_eq!(shell.run("plan t --json").succeeds(), tasks);
    assert_eq!(shell.run("index t --json").succeeds()[0]["manifests_added"], 0);
}

#[test]
fn an_index_may_lie_outside_the_table_and_have_only_some_columns() {
    let shell = shell();
    shell.run("index t --index new/folder --columns name --json").succeeds();
    assert!(!shell.path("t/metadata/_index").exists());
    assert_eq!(decisions(&shell, "--index new/folder"), "opened opened");
    shell.run("index t --index new/folder --columns id,name --json").succeeds();
    assert_eq!(decisions(&shell, "--index new/folder/"), "served skipped");
    shell.run("index t --columns nam").says(1, &["nam", "name"]);
    assert_eq!(shell.run("plan t --count --index other").says(0, &["warning", "other/root"]), [2]);
    shell.run("plan t --index other --no-index").says(2, &["--no-index"]);
}

#[test]
fn damage_is_a_warning_until_the_index_is_built_again() {
    let shell = shell();
    shell.run("index t --json").succeeds();
    fs::write(shell.path("t/metadata/_index/root"), "junk").unwrap();
    assert_eq!(shell.run("plan t --count").says(0, &["warning", "_index/root"]), [2]);
    shell.run("index t --json").says(0, &["warning", "built again"]);
    assert_eq!(decisions(&shell, ""), "served skipped");
}

#[test]
fn a_commit_updates_the_index_on_request() {
    let shell = shell();
    fs::write(shell.path("tx.json"), r#"{"removes": ["b"]}"#).unwrap();
    shell.run("commit t tx.json --update-index").succeeds();
    assert_eq!(decisions(&shell, ""), "served skipped");
}

#[test]
fn another_file_named_root_is_not_overwritten() {
    let shell = crate::add::table(&["NO"]);
    crate::add::put(&shell, "mine/root", b"notes");
    shell.run("index t --index mine").says(1, &["not the root of an index"]);
    assert_eq!(shell.read("mine/root"), b"notes");
}
