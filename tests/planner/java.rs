//! Tables that Java wrote, against the plans that it made of them.

use std::fs;
use std::path::{Path, PathBuf};

use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::support::*;

fn folders() -> Vec<PathBuf> {
    let tables = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/tables"));
    let folders = Vec::from_iter(tables.unwrap().map(|entry| entry.unwrap().path()));
    assert!(!folders.is_empty());
    folders
}

/// A task in the form of `plans.jsonl`.
fn recorded(task: &FileScanTask) -> Json {
    let name = |file: &DataFile<'_>| match file.content_offset() {
        Some(offset) => format!("{}@{offset}", file.file_path()),
        None => file.file_path().into(),
    };
    let mut deletes = Vec::from_iter(task.deletes().map(|entry| name(entry.data_file())));
    deletes.sort();
    json!({
        "file_path": task.data_file().file_path(), "sequence_number": task.entry().sequence_number(),
        "first_row_id": task.data_file().first_row_id(), "deletes": deletes,
    })
}

#[test]
fn plans_are_those_of_java() {
    let cache = ManifestCache::new(1 << 20);
    for folder in folders() {
        let table = Table::open(&folder).unwrap();
        for line in fs::read_to_string(folder.join("plans.jsonl")).unwrap().lines() {
            let case: Json = line.parse().unwrap();
            let mut scan = scan(&table, case["filter"].as_str().unwrap_or("true"));
            if let Some(id) = case["snapshot_id"].as_i64() {
                scan = scan.snapshot(id);
            }
            for scan in [scan.clone(), scan.cache(&cache)] {
                let mut tasks = Vec::from_iter(plan(scan).iter().map(recorded));
                tasks.sort_by_key(|task| task["file_path"].to_string());
                assert_eq!(Json::from(tasks), case["tasks"], "{folder:?}: {}", case["filter"]);
            }
        }
    }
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
