//! What the tests share: a table to commit to, and short ways to make transactions.

mod fixture;
mod storage;

use std::borrow::Borrow;

pub(crate) use iceberg_manifest::ErrorKind::{
    CommitStateUnknown, Conflict, Corrupt, InvalidInput, LostRace,
};
pub(crate) use iceberg_manifest::maintain::*;
pub(crate) use iceberg_manifest::*;
pub(crate) use serde_json::{Value as Json, json};

pub(crate) use crate::tables::{
    File, LOCATION, V1, V2, V3, assert_error, delete_paths, equality_deletes, file, for_seeds,
    partitioned, pick, plan, position_deletes, schema,
};
pub(crate) use fixture::Fixture;
pub(crate) use storage::{Call, Moment, Store};

pub(crate) type Tx = SnapshotTransaction;

pub(crate) fn rows(positions: impl IntoIterator<Item = u64>) -> DeletionVector {
    positions.into_iter().collect()
}

pub(crate) fn adding(files: impl IntoIterator<Item = File>) -> Tx {
    let mut tx = Tx::new();
    files.into_iter().for_each(|file| _ = tx.add_file(file));
    tx
}

pub(crate) fn removing(file: impl Into<FileRef>) -> Tx {
    Tx::new().remove_file(file).clone()
}

pub(crate) fn marking(file: impl Into<FileRef>, positions: impl IntoIterator<Item = u64>) -> Tx {
    Tx::new().add_dv(file, rows(positions)).clone()
}

/// A position delete file for one data file.
pub(crate) fn deletes_for(path: &str, data_file: &str) -> File {
    position_deletes(file(path)).with_referenced_data_file(data_file.to_owned())
}

/// The location of a file in the table's metadata folder.
pub(crate) fn metadata_file(name: &str) -> String {
    format!("{LOCATION}/metadata/{name}")
}

pub(crate) fn data_file(name: &str) -> String {
    format!("{LOCATION}/data/{name}")
}

/// Expires all but the heads.
pub(crate) fn all_old() -> ExpireOptions {
    ExpireOptions::new().max_age(std::time::Duration::ZERO)
}

pub(crate) fn is_publishing((method, location): &Call) -> bool {
    *method == "create" && location.ends_with(".metadata.json")
}

/// See [`Fixture::state`].
pub(crate) fn state(table: &Table, branch: &str) -> String {
    let describe = |task: &FileScanTask| {
        let mut text = task.data_file().file_path().to_owned();
        if let Some(vector) = task.load_deletion_vector(table.storage()).unwrap() {
            text += &format!("{:?}", Vec::from_iter(vector.iter()));
        }
        let others = delete_paths(task).into_iter().filter(|path| !path.ends_with(".puffin"));
        others.fold(text, |text, path| text + "+" + path)
    };
    let scan = if branch == "main" { table.scan() } else { table.scan().reference(branch) };
    let mut files = Vec::from_iter(plan(scan.threads(1)).iter().map(describe));
    files.sort();
    files.join(" ")
}
