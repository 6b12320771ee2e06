//! Staging a transaction on one version of a table.

use std::collections::HashSet;

use super::decide::{FileSearch, decide, validate};
use super::write::{CommitWriter, ReusableFiles, WrittenFiles, stored_fixed_encoding};
use super::{SnapshotTransaction, TableCommit};
use crate::error::{Result, ensure, err, quoted};
use crate::record::FixedEncoding;
use crate::table::{Properties, Snapshot, Table, TableMetadata};
use crate::types::FormatVersion;

/// What earlier attempts have read and written, which a retry need not do again.
#[derive(Default)]
pub(super) struct Reusable {
    /// How the manifests were written. If this changes, nothing can be reused.
    encoding: Option<(FormatVersion, Option<FixedEncoding>)>,
    search: Option<FileSearch>,
    files: ReusableFiles,
}

/// The snapshot that a commit to `branch` builds on. A new branch starts from `main`.
pub(super) fn parent<'a>(table: &'a TableMetadata, branch: &str) -> Result<Option<&'a Snapshot>> {
    let Some(head) = table.refs().get(branch) else { return Ok(table.current_snapshot()) };
    ensure!(head.is_branch(), InvalidInput, "{} is a tag, not a branch", quoted(branch));
    Ok(table.snapshot(head.snapshot_id()))
}

/// Returns the commit, and the locations of the new files that it refers to.
pub(super) fn attempt(
    tx: &SnapshotTransaction,
    table: &Table,
    snapshot_id: i64,
    files: &WrittenFiles,
    reusable: &mut Reusable,
) -> Result<(TableCommit, HashSet<String>)> {
    let metadata = table.metadata();
    let parent = parent(metadata, tx.branch())?;
    let found = parent.map(Snapshot::snapshot_id);
    if let Some(required) = tx.required_parent.filter(|&required| required != found) {
        let [found, required] = [found, required].map(serde_json::Value::from);
        return Err(err!(Conflict, "the parent snapshot is {found}, not {required} as required"));
    }
    let added_paths = validate(tx, metadata)?;

    let manifests = parent.map_or(Ok(Vec::new()), |parent| table.manifests(parent))?;
    let fixed_encoding = stored_fixed_encoding(table, &manifests)?.or(tx.fixed_encoding);
    let encoding = Some((metadata.format_version(), fixed_encoding));
    if reusable.encoding != encoding {
        *reusable = Reusable { encoding, ..Reusable::default() };
    }
    let search = reusable.search.get_or_insert_with(|| FileSearch::new(tx, &added_paths, metadata));
    let changes = decide(tx, table, parent, &manifests, search)?;

    let options = &Properties::of(metadata).write_options()?;
    let writer = CommitWriter { table, options, files, snapshot_id, fixed_encoding };
    let (snapshot, needed) = writer.write(tx, parent, &manifests, changes, &mut reusable.files)?;
    Ok((TableCommit::new(metadata, tx.branch(), snapshot), needed))
}
