//! The `verify` command.

use iceberg_manifest::{DeletionVector, PuffinWriter};

use crate::shell::Shell;
use crate::tables::*;

#[test]
fn only_errors_exit_with_1() {
    let mut builder = TableBuilder::new(V3, "id int");
    let puffin = format!("{LOCATION}/data/v.puffin");
    let (positions, mut writer) = (DeletionVector::from_iter([3]), PuffinWriter::new());
    writer.write_vector("gone", &positions).unwrap();
    builder.storage.put(&puffin, writer.finish().unwrap());
    let length = positions.to_bytes().unwrap().len() as i64;
    let entry = vector(&puffin, 0, "gone").with_content_range(4, length);
    builder.add([file("a")]).commit().add([entry]).commit().add([file("a")]).commit();
    let shell = Shell::with_table(&builder);

    let sound = shell.run("verify t --snapshot 1");
    let totals =
        "snapshot 1 is sound (manifests: 1, data files: 1, delete files: 0, warnings: 0)\n";
    assert_eq!((sound.status, &*sound.stdout, &*sound.stderr), (Some(0), totals, ""));

    let warned = shell.run("verify t --snapshot 2");
    assert!(warned.status == Some(0) && warned.stdout.contains("warnings: 1"), "{warned:?}");
    assert!(warned.stderr.starts_with(&format!("warning: \"{}\": ", manifest_location(1))));

    let twice = format!("error: \"{}\": \"a\" is live twice", manifest_location(2));
    assert!(
        shell.run("verify t").says(1, &[&twice, "snapshot 3 is not sound (errors: 1"]).is_empty()
    );
}

#[test]
fn an_empty_table_passes_and_an_absent_one_does_not() {
    let shell = Shell::with_table(&TableBuilder::new(V2, "id int"));
    let run = shell.run("verify t");
    assert_eq!((run.status, &*run.stdout), (Some(0), "the table has no current snapshot\n"));
    shell.run("verify t --snapshot 1").says(1, &["no snapshot 1"]);
    shell.run("verify nowhere").says(1, &["nowhere"]);
    shell.run("verify").says(2, &["TABLE"]);
}

#[test]
fn files_are_checked_on_request_and_many_findings_are_cut_short() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.add((0..25).map(|number| file(format!("{LOCATION}/data/{number}")))).commit();
    builder.storage.put(&format!("{LOCATION}/data/0"), [0; 900]);
    let shell = Shell::with_table(&builder);
    assert_eq!(shell.run("verify t").status, Some(0));

    let short = shell.run("verify t --check-files");
    assert_eq!(short.stderr.lines().count(), 12, "{short:?}");
    short.says(1, &["data/1\"", "the check `files` found 14 more", "errors: 24"]);
    assert_eq!(shell.run("verify t --check-files --all").stderr.lines().count(), 25);
}

#[test]
fn metadata_is_checked_without_a_current_snapshot() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.commit().commit().json["snapshots"][1]["snapshot-id"] = 1.into();
    builder.json["current-snapshot-id"] = (-1).into();
    builder.json["refs"].as_object_mut().unwrap().clear();
    Shell::with_table(&builder).run("verify t").says(1, &["2 snapshots have the id 1"]);
}
