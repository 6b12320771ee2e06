//! Tables that Java wrote, against the plans that it made of them.

use std::fs;
use std::path::{Path, PathBuf};

use iceberg_manifest::*;

use crate::support::*;

/// The tables in the crate, and those of the corpus if it lies beside the crate.
fn folders() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let own = fs::read_dir(root.join("tests/data/tables")).unwrap();
    let corpus = fs::read_dir(root.join("../shared/corpus/tables")).into_iter().flatten();
    let mut folders = Vec::from_iter(own.chain(corpus).map(|entry| entry.unwrap().path()));
    folders.retain(|path| path.is_dir());
    assert!(!folders.is_empty());
    folders
}

#[test]
fn plans_are_those_of_java() {
    folders().iter().for_each(|folder| assert_plans_as_recorded(folder));
}

#[test]
fn every_snapshot_verifies() {
    for folder in folders() {
        let table = Table::open(&folder).unwrap();
        for snapshot in table.metadata().snapshots() {
            let mut findings = table.verify(snapshot.snapshot_id()).unwrap().findings;
            findings.retain(|it| !it.message.ends_with("orders uuids as signed, as Java does"));
            assert_eq!(findings, []);
        }
    }
}
