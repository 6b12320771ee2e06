//! Tables on disk that come with the plans expected of them.

use std::fs;
use std::path::Path;

use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use super::{Sources, scan};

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

/// Plans each line of the folder's `plans.jsonl`, with and without a cache or an index.
pub fn assert_plans_as_recorded(folder: &Path) {
    let table = Table::open(folder).unwrap();
    let sources = Sources::of(&table);
    for line in fs::read_to_string(folder.join("plans.jsonl")).unwrap().lines() {
        let case: Json = line.parse().unwrap();
        let mut scan = scan(&table, case["filter"].as_str().unwrap_or("true"));
        if let Some(id) = case["snapshot_id"].as_i64() {
            scan = scan.snapshot(id);
        }
        let mut tasks = Vec::from_iter(sources.plan(scan).iter().map(recorded));
        tasks.sort_by_key(|task| task["file_path"].to_string());
        assert_eq!(Json::from(tasks), case["tasks"], "{folder:?}: {}", case["filter"]);
    }
}
