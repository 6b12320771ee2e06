//! Staging a transaction on one version of a table.

use std::borrow::Cow;
use std::collections::HashSet;

use super::decide::{FileSearch, decide, validate, with_selected};
use super::write::{CommitWriter, ReusableFiles, WrittenFiles, stored_fixed_encoding};
use super::{SnapshotTransaction, TableCommit};
use crate::error::{Result, ensure, err, quoted};
use crate::record::FixedEncoding;
use crate::table::{CommitRequest, Properties, Snapshot, Table, TableMetadata, now_ms};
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
    // The snapshot is written for the table as the upgrade and the new properties leave it.
    let mut request = CommitRequest::new(table.metadata());
    tx.metadata_update.stage_settings(table.metadata(), &mut request)?;
    let table = &with_updates(table, &request)?;

    let metadata = table.metadata();
    let parent = parent(metadata, tx.branch())?;
    let found = parent.map(Snapshot::snapshot_id);
    if let Some(required) = tx.required_parent.filter(|&required| required != found) {
        let [found, required] = [found, required].map(serde_json::Value::from);
        return Err(err!(Conflict, "the parent snapshot is {found}, not {required} as required"));
    }

    let manifests = parent.map_or(Ok(Vec::new()), |parent| table.manifests(parent))?;
    let tx = &with_selected(tx, table, parent, &manifests)?;
    if matches!(tx, Cow::Owned(_)) {
        // Each attempt may select other files.
        reusable.search = None;
    }
    let added_paths = validate(tx, metadata)?;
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
    let mut commit = TableCommit::new(request, metadata, tx.branch(), snapshot);
    let base = tx.base.as_deref().unwrap_or(metadata);
    tx.metadata_update.stage_refs(base, metadata, &mut commit.request)?;
    Ok((commit, needed))
}

fn with_updates(table: &Table, request: &CommitRequest) -> Result<Table> {
    if request.updates.is_empty() {
        return Ok(table.clone());
    }
    let json = request.apply(table.metadata(), table.metadata_location(), now_ms())?;
    let metadata = TableMetadata::from_json(json.as_bytes())?;
    Ok(Table::new(table.shared_storage(), table.metadata_location(), metadata))
}
