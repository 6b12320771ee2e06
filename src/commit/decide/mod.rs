//! Deciding what a transaction changes in a snapshot. Nothing here writes a file.

mod changes;
mod compaction;
mod conflicts;
mod delete_changes;
mod found;
mod puffin_files;
mod search;
mod selection;
mod validate;

pub(super) use changes::{Changes, NewVector, Removal, Removals};
pub(super) use search::{FileSearch, ManifestKey, manifest_key};
pub(super) use selection::with_selected;
pub(super) use validate::validate;

use super::SnapshotTransaction;
use crate::error::{Result, err};
use crate::table::{ListedManifest, Snapshot, Table, TableMetadata};
use crate::types::FormatVersion;
use compaction::check_compaction;
use conflicts::ConflictCheck;
use delete_changes::ReadSnapshot;

/// Finds the transaction's files in `parent`, whose list is `manifests`, makes sure that nothing
/// conflicts, and works out the changes.
pub(super) fn decide<'a>(
    tx: &'a SnapshotTransaction,
    table: &Table,
    parent: Option<&Snapshot>,
    manifests: &[ListedManifest],
    search: &mut FileSearch,
) -> Result<Changes<'a>> {
    let (metadata, storage) = (table.metadata(), table.storage());
    let read_id = tx.read_snapshot.flatten();
    // A transaction that names no existing file cannot conflict, whatever it read.
    let is_parent = read_id == parent.map(Snapshot::snapshot_id) || search.is_empty();
    let now = search.find(table, manifests, !is_parent)?;
    let read = match read_id.map(|id| metadata.snapshot(id)) {
        _ if is_parent => ReadSnapshot::Parent,
        Some(None) => ReadSnapshot::Expired,
        snapshot => {
            let manifests = snapshot.flatten().map_or(Ok(Vec::new()), |it| table.manifests(it))?;
            ReadSnapshot::other(search.find(table, &manifests, true)?, &now, metadata)?
        }
    };
    let data_sequence_number = data_sequence_number(tx, metadata)?;
    ConflictCheck { tx, search, read: &read, now: &now, storage, data_sequence_number }.check()?;
    let changes = Changes::new(tx, &now, storage, data_sequence_number)?;
    if tx.is_compaction {
        check_compaction(&changes)?;
    }
    Ok(changes)
}

/// The data sequence number of a compaction's output. Its rows are as old as the snapshot that it
/// read, so that equality deletes which came later still apply to them.
fn data_sequence_number(tx: &SnapshotTransaction, table: &TableMetadata) -> Result<Option<i64>> {
    let needs_one = tx.is_compaction && table.format_version() > FormatVersion::V1;
    let Some(id) = tx.read_snapshot.flatten().filter(|_| needs_one) else { return Ok(None) };
    let read = table.snapshot(id).map(Snapshot::sequence_number);
    read.map(Some).ok_or_else(|| err!(Conflict, "the snapshot that was read, {id}, has expired"))
}
