//! Tables that Java wrote, against the plans that it made of them.

use std::fs;
use std::path::{Path, PathBuf};

use iceberg_manifest::*;

use crate::support::*;

fn folders() -> Vec<PathBuf> {
    let tables = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/tables"));
    let folders = Vec::from_iter(tables.unwrap().map(|entry| entry.unwrap().path()));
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
            assert_eq!(table.verify(snapshot.snapshot_id()).unwrap().findings, []);
        }
    }
}
