//! What holds for every command: exit statuses, pipes and terminals.

use std::io::Read;
use std::process::Stdio;

use iceberg_manifest::*;

use crate::shell::{Run, Shell};
use crate::support::avro::Container;
use crate::support::*;

/// Clears the screen in two ways, rings the bell, deletes, and turns the line around.
const HOSTILE: &str = "\x1b[2J\u{9b}2J\x07\x7f\u{202e}";

#[track_caller]
fn assert_harmless(text: &str) {
    assert!(text.contains("2J"), "{text:?}");
    assert!(!text.contains(['\x1b', '\u{9b}', '\x07', '\x7f', '\u{202e}']), "{text:?}");
}

#[test]
fn wrong_usage_exits_with_2_and_writes_nothing() {
    let shell = Shell::with_input(&data("dialects/v2.avro"));
    for line in [
        "",
        "unknown",
        "cat",
        "cat --raw --header in.avro",
        "rewrite in.avro",
        "rewrite in.avro out.avro --codec lzo",
        "rewrite in.avro out.avro --level 13",
        "rewrite in.avro out.avro --codec snappy --level 1",
        "rewrite in.avro out.avro --format-version 4",
    ] {
        let run = shell.run(line);
        assert!(run.says(2, &[]).is_empty() && !run.stderr.is_empty(), "{line}");
        assert_eq!(shell.names(), ["in.avro"]);
    }
}

#[test]
fn a_missing_or_damaged_file_exits_with_1_and_is_named() {
    Shell::new().run("cat missing.avro").says(1, &["error: missing.avro: "]);
    for name in data_names("damaged") {
        let bytes = data(&format!("damaged/{name}.avro"));
        let message = format!("error: in.avro: {}\n", read_raw(&bytes).unwrap_err());
        let shell = Shell::with_input(&bytes);
        shell.run("cat in.avro").says(1, &[&message]);
        shell.run("rewrite in.avro out.avro").says(1, &[&message]);
        assert_eq!(shell.names(), ["in.avro"]);
    }
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let shell = Shell::with_input(&write(&metadata(V2, &[]), &entries(5000)).0);
    let mut command = shell.command(["cat", "in.avro"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    Run::from(child.wait_with_output().unwrap()).succeeds();
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_an_error() {
    let shell = Shell::with_input(&data("dialects/v2.avro"));
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = shell.command(["cat", "in.avro"]).stdout(full).output().unwrap();
    Run::from(output).says(1, &["standard output"]);
}

#[test]
fn paths_names_and_values_cannot_drive_the_terminal() {
    let metadata = named_metadata(V2, ManifestContent::Data, [(HOSTILE, Type::String)]).unwrap();
    let file = file(0).with_file_path(HOSTILE).with_lower_bounds([(1, HOSTILE)]);
    let (bytes, _) =
        write(&metadata, &[added(file.with_partition([Some(Value::String(HOSTILE.into()))]))]);
    let shell = Shell::with_input(&Container::parse(&bytes).with(HOSTILE, HOSTILE).to_bytes());
    for line in ["cat in.avro", "cat --raw in.avro", "cat --header in.avro"] {
        assert_harmless(&shell.run(line).stdout);
    }
    let line = &shell.run("cat in.avro").succeeds()[0];
    assert_eq!(
        [&line["file_path"], &line["partition"][HOSTILE], &line["lower_bounds"][HOSTILE]],
        [HOSTILE; 3]
    );
}

#[test]
fn errors_cannot_drive_the_terminal() {
    let entry = added(file(0).with_file_path(HOSTILE).with_first_row_id(0));
    let (bytes, _) = write(&metadata(V3, &[]), &[entry]);
    let odd_codec = Container::parse(&bytes).with("avro.codec", HOSTILE).to_bytes();
    for run in [
        Shell::new().run(&format!("cat {HOSTILE}")),
        Shell::with_input(&odd_codec).run("cat in.avro"),
        Shell::with_input(&bytes).run("rewrite in.avro out.avro --format-version 2"),
    ] {
        run.says(1, &[]);
        assert_harmless(&run.stderr);
    }
}
