//! The `verify` command.

use crate::shell::Shell;
use crate::tables::*;

#[test]
fn only_errors_exit_with_1() {
    let mut builder = TableBuilder::new(V3, "id int");
    builder
        .add([file("a")])
        .commit()
        .add([vector("v", 4, "gone")])
        .commit()
        .add([file("a")])
        .commit();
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
