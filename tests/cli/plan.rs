//! The `plan` command.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::shell::{Run, Shell};
use crate::tables::*;

/// The table `t`: a tagged commit of the files `a` and `b`, then one of `c` and a vector for `a`.
fn shell() -> Shell {
    let file = |path, region: &str, low: i32| {
        bounded(path, low, low + 9).with_partition([Some(region.into())])
    };
    let mut builder = TableBuilder::new(V3, "id int; region string");
    builder.partition_by("identity region");
    builder.add([file("a", "eu", 0), file("b", "eu", 10)]).commit().name("first", "tag");
    builder
        .add([file("c", "us", 0)])
        .add([vector("v", 4, "a").with_partition([Some("eu".into())])]);
    Shell::with_table(builder.commit())
}

#[track_caller]
fn text(shell: &Shell, line: &str) -> String {
    let run = shell.run(line);
    assert_eq!((run.status, run.stderr.as_str()), (Some(0), ""));
    run.stdout
}

#[test]
fn json_has_a_line_for_each_task_with_its_deletes() {
    let tasks = shell().run("plan t --json --filter id<5").succeeds();
    let task = json!({
        "file_path": "a", "file_format": "parquet", "record_count": 10, "file_size_in_bytes": 900,
        "spec_id": 1, "partition": ["6575"], "sequence_number": 1, "first_row_id": 0,
    });
    let delete = json!({
        "file_path": "v", "content": "position_deletes", "content_offset": 4,
        "content_size_in_bytes": 40, "equality_ids": null,
    });
    for (found, expected) in [(&tasks[0], task), (&tasks[0]["deletes"][0], delete)] {
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(found.get(key), Some(value), "{key}");
        }
    }
    assert_eq!((tasks.len(), &tasks[1]["deletes"]), (2, &json!([])));
}

#[test]
fn count_follows_the_filter_snapshot_and_ref() {
    let shell = shell();
    for (arguments, count) in [
        ("t", 3),
        ("t/metadata/v3.metadata.json --threads 1", 3),
        ("t --snapshot 1", 2),
        ("t --ref first --filter id>9", 1),
        ("t --filter region='none' --threads 4", 0),
    ] {
        assert_eq!(
            shell.run(&format!("plan --count {arguments}")).succeeds(),
            [count],
            "{arguments}"
        );
    }
}

#[test]
fn the_readable_form_has_a_row_for_each_task_and_totals() {
    let output = text(&shell(), "plan t --filter region='eu'");
    let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    assert_eq!(
        Vec::from_iter(output.lines().map(words)),
        [
            "ROWS BYTES DELETES PARTITION PATH",
            "10 900 1 region_1000=eu a",
            "10 900 0 region_1000=eu b",
            "",
            "tasks: 2, rows before deletes: 20, size: 1.76 KiB, manifests opened: 2 of 3",
        ]
    );
}

#[test]
fn explain_says_why_each_manifest_was_opened_or_skipped() {
    let output = text(&shell(), "plan t --explain --filter region='eu'");
    let output = Vec::from_iter(output.split_whitespace()).join(" ");
    for words in [
        &format!("opened {} region_1000 = 'eu' may hold in ['eu', 'eu']", manifest_location(0)),
        &format!("skipped {} region_1000 = 'eu' cannot hold in ['us', 'us']", manifest_location(1)),
        "skipped by summaries 1 0 skipped without data 0 0 opened 1 1",
        "kept 2 1 bytes read",
    ] {
        assert!(output.contains(words), "{words} in {output}");
    }
}

#[test]
fn a_filter_file_is_read_as_editors_save_it() {
    let (shell, filter) = (shell(), "region IN ('eu', 'ø')\r\n  AND id > 9\r\n");
    let marked = format!("\u{feff}{filter}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(marked.encode_utf16().flat_map(bytes));
    for bytes in
        [filter.into(), marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
    {
        fs::write(shell.path("f.sql"), bytes).unwrap();
        assert_eq!(shell.run("plan t --count --filter-file f.sql").succeeds(), [1]);
    }
    fs::write(shell.path("f.sql"), b"region = '\xf8'").unwrap();
    shell.run("plan t --filter-file f.sql").says(1, &["f.sql: ", "byte 11", "save it as UTF-8"]);
    fs::write(shell.path("f.sql"), "(".repeat(100_000)).unwrap();
    shell.run("plan t --filter-file f.sql").says(1, &["f.sql: ", "nested too deeply"]);
}

#[test]
fn refused_input_exits_with_1_and_wrong_usage_with_2() {
    let shell = shell();
    for (arguments, status, words) in [
        ("nowhere", 1, "nowhere"),
        ("t/metadata/m0.avro", 1, "not table metadata but Avro"),
        ("t --filter regoin='eu'", 1, "the nearest are region"),
        ("t --filter id=", 1, "expected a value"),
        ("t --filter-file absent.sql", 1, "absent.sql"),
        ("t --snapshot -5", 1, "no snapshot -5"),
        ("t --ref second", 1, "\"second\""),
        ("", 2, "TABLE"),
        ("t --json --count", 2, "--count"),
        ("t --snapshot 1 --ref first", 2, "--ref"),
        ("t --threads 0", 2, "--threads"),
    ] {
        assert!(shell.run(&format!("plan {arguments}")).says(status, &[words]).is_empty());
    }
}

#[test]
fn a_plan_that_lacks_a_manifest_never_looks_whole() {
    let shell = shell();
    fs::remove_file(shell.path("t/metadata/m1.avro")).unwrap();
    for form in ["", "--json", "--count", "--explain"] {
        let run = shell.run(&format!("plan t --threads 1 {form}"));
        assert!(run.status == Some(1) && run.stderr.contains(&manifest_location(1)), "{run:?}");
        let streams = matches!(form, "" | "--json");
        assert!(run.stdout.is_empty() != streams && !run.stdout.contains("tasks:"), "{run:?}");
    }
}

#[test]
fn text_from_the_table_cannot_drive_the_terminal() {
    let mut builder = TableBuilder::new(V2, "x string");
    builder.partition_by("identity x").add([partitioned("\x1b[2J", "\u{9b}2J")]).commit();
    let shell = Shell::with_table(&builder);
    for form in ["", "--json", "--explain"] {
        let output = text(&shell, &format!("plan t --filter x>'' {form}"));
        assert!(output.contains("2J") && !output.contains(['\x1b', '\u{9b}']), "{output:?}");
    }
}

#[test]
fn a_closed_pipe_ends_the_plan_quietly() {
    let shell = Shell::with_table(TableBuilder::new(V2, "x int").add((0..5000).map(file)).commit());
    for arguments in [&["plan", "t"][..], &["plan", "t", "--json"]] {
        let mut command = shell.command(arguments.iter().copied());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        Run::from(child.wait_with_output().unwrap()).succeeds();
    }
}

#[test]
fn residuals_are_printed_on_request() {
    let shell = shell();
    let tasks = shell.run("plan t --json --residuals --ignore-case --filter ID<15").succeeds();
    let residual =
        |path: &str| &tasks.iter().find(|it| it["file_path"] == path).unwrap()["residual"];
    assert_eq!([residual("a"), residual("b")], [&json!(true), &json!("ID < 15")]);
    assert_eq!(shell.run("plan t --json --filter id<15").succeeds()[0].get("residual"), None);
    assert!(text(&shell, "plan t --residuals --filter id<15").contains(" residual: id < 15\n"));
}

#[test]
fn nan_can_sort_highest() {
    let file = bounded("a", 1.0, 2.0).with_nan_value_counts([(1, 1)]);
    let shell = Shell::with_table(TableBuilder::new(V2, "x double").add([file]).commit());
    assert_eq!(text(&shell, "plan t --count --filter x>5"), "0\n");
    assert_eq!(text(&shell, "plan t --count --filter x>5 --nan-highest"), "1\n");
}

#[cfg(target_os = "linux")]
#[test]
fn many_specs_and_a_long_list_plan_under_a_memory_cap() {
    let mut builder = TableBuilder::new(V2, "x int");
    for width in 1..=1000 {
        builder.partition_by(&format!("truncate[{width}] x"));
    }
    let shell =
        Shell::with_table(builder.add([partitioned("a", 0), partitioned("b", -1000)]).commit());
    let values = Vec::from_iter((0..100_000).map(|n| (n * 1000).to_string()));
    fs::write(shell.path("filter"), format!("x IN ({})", values.join(","))).unwrap();
    let run = shell.run_capped(256, "plan t --count --residuals --threads 1 --filter-file filter");
    assert_eq!((run.status, &*run.stdout), (Some(0), "1\n"), "{run:?}");
}
