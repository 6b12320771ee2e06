//! Turning a removal by filter or by partition into the removal of named files.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::found::{partition_key, referenced_data_file};
use super::search::partition_set;
use crate::commit::file_ref::SpecPartition;
use crate::commit::{FileRef, Isolation, SnapshotTransaction};
use crate::error::{Result, ensure, err, quoted};
use crate::expr::{BindOptions, BoundFilter, Expr, PartitionSet, Pruner, Pruners};
use crate::manifest::{DataFile, FileContent, FileFormat, ManifestEntry};
use crate::storage::in_parallel;
use crate::table::{ListedManifest, Snapshot, Table, TableMetadata};

/// Which files a transaction removes without naming them.
struct Selection {
    pruners: Pruners,
    partitions: PartitionSet,
    partition_keys: HashSet<Vec<u8>>,
}

/// A live file that may have selected rows.
struct Candidate {
    file: FileRef,
    sequence_number: Option<i64>,
    is_data: bool,
    /// Whether all its rows are selected.
    is_whole: bool,
}

/// The transaction with the selected files of `parent` among its removals.
pub(in crate::commit) fn with_selected<'t>(
    tx: &'t SnapshotTransaction,
    table: &Table,
    parent: Option<&Snapshot>,
    manifests: &[ListedManifest],
) -> Result<Cow<'t, SnapshotTransaction>> {
    if tx.removal_filter.is_none() && !tx.replaces_partitions {
        return Ok(Cow::Borrowed(tx));
    }
    ensure!(!tx.is_compaction, InvalidInput, "a compaction must name the files that it removes");
    let selection = Selection::new(tx, table.metadata())?;
    let now = selection.find(table, manifests)?;
    if tx.read_snapshot.flatten() != parent.map(Snapshot::snapshot_id) {
        check_conflicts(tx, table, &selection, &now)?;
    }

    let mut resolved = tx.clone();
    for Candidate { file, is_whole, .. } in now {
        ensure!(
            is_whole || tx.removes.contains(&file.path),
            InvalidInput,
            "{} may have rows that match and rows that do not, as far as its metrics show, and only whole files can be removed",
            quoted(&file.path)
        );
        resolved.remove_file(file);
    }
    Ok(Cow::Owned(resolved))
}

/// New deletes of the selected files are found later, as for any file that is replaced.
fn check_conflicts(
    tx: &SnapshotTransaction,
    table: &Table,
    selection: &Selection,
    now: &[Candidate],
) -> Result<()> {
    let forbids_new = tx.isolation == Isolation::Serializable;
    if !forbids_new && !tx.adds_data() {
        return Ok(());
    }
    let expired = |id| err!(Conflict, "the snapshot that was read, {id}, has expired");
    let manifests = match tx.read_snapshot.flatten() {
        Some(id) => table.manifests(table.metadata().snapshot(id).ok_or_else(|| expired(id))?)?,
        None => Vec::new(),
    };
    fn data(files: &[Candidate]) -> BTreeSet<(&str, Option<i64>)> {
        files
            .iter()
            .filter(|it| it.is_data)
            .map(|it| (&*it.file.path, it.sequence_number))
            .collect()
    }
    let read = selection.find(table, &manifests)?;
    let (read, now) = (data(&read), data(now));
    if let Some((path, _)) = now.difference(&read).next().filter(|_| forbids_new) {
        return Err(err!(Conflict, "another commit has added {}, which may match", quoted(path)));
    }
    match read.difference(&now).next().filter(|_| tx.adds_data()) {
        Some((path, _)) => Err(err!(Conflict, "another commit has removed {}", quoted(path))),
        None => Ok(()),
    }
}

impl Selection {
    fn new(tx: &SnapshotTransaction, table: &TableMetadata) -> Result<Self> {
        let added =
            tx.adds.iter().filter(|it| tx.replaces_partitions && it.content() == FileContent::Data);
        let spec_ids = BTreeSet::from_iter(added.clone().filter_map(DataFile::spec_id));
        ensure!(
            spec_ids.len() <= 1,
            InvalidInput,
            "files that replace partitions must share one spec"
        );
        let is_all =
            spec_ids.iter().filter_map(|&id| table.spec(id)).any(|it| it.is_unpartitioned());

        let filter = tx.removal_filter.clone().filter(|_| !is_all).unwrap_or(Expr::from(is_all));
        let filter = BoundFilter::new(&filter, table.current_schema(), BindOptions::new())?;
        Ok(Self {
            pruners: Pruners::new(Arc::new(filter), table.specs()),
            partitions: partition_set(table, added.clone().map(SpecPartition::of)),
            partition_keys: added.map(partition_key).collect(),
        })
    }

    fn find(&self, table: &Table, manifests: &[ListedManifest]) -> Result<Vec<Candidate>> {
        let may_match = |ListedManifest { file, is_inline }: &&ListedManifest| {
            let pruner = self.pruners.get(file.partition_spec_id());
            *is_inline
                || pruner.is_none_or(|pruner| pruner.may_match_manifest(file))
                || self.partitions.may_match(file)
        };
        let manifests = Vec::from_iter(manifests.iter().filter(may_match));
        let found = in_parallel(table.storage(), &manifests, |manifest| {
            let (mut found, mut pruner) = (Vec::new(), None);
            table.for_each_live_entry(manifest, |entry| {
                let spec_id = entry.data_file().spec_id().unwrap_or(0);
                let pruner = pruner.get_or_insert_with(|| self.pruners.get(spec_id));
                let pruner =
                    pruner.as_ref().ok_or_else(|| err!(Corrupt, "it has no known spec"))?;
                found.extend(self.judge(entry, pruner));
                Ok(())
            })?;
            Ok(found)
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    fn judge(&self, entry: &ManifestEntry<'_>, pruner: &Pruner) -> Option<Candidate> {
        let file = entry.data_file();
        let is_data = file.content() == FileContent::Data;
        // Deletes that are for one data file go with it.
        if referenced_data_file(file).is_some() {
            return None;
        }
        let is_replaceable = file.spec_id().is_some_and(|id| self.partitions.has_spec(id));
        let is_replaced = is_replaceable && self.partition_keys.contains(&partition_key(file));
        let is_whole = if !file.has_whole_partition() {
            // Its manifest lacks a field of the partition, so it may be in any.
            if !is_data || !(is_replaceable || pruner.may_match_file(file)) {
                return None;
            }
            pruner.must_match_file(file) && file.record_count() != 0
        } else if is_replaced {
            true
        } else if is_data {
            // Under an `OR`, only the residual joins what the partition and the metrics rule out.
            let may_match =
                pruner.may_match_file(file) && *pruner.shared_residual(file) != Expr::from(false);
            may_match.then(|| pruner.must_match_file(file))?
        } else {
            // The metrics of a delete file say nothing of the rows that it applies to.
            let partition = DataFile::new("", FileFormat::Parquet, 1, 0)
                .with_partition(file.partition().iter());
            pruner.must_match_file(&partition).then_some(true)?
        };
        let sequence_number = entry.sequence_number();
        Some(Candidate { file: file.into(), sequence_number, is_data, is_whole })
    }
}
