//! Expiring snapshots, and deleting the files that only they reached.

use std::collections::BTreeSet;

use crate::catalog::garbage::{Candidates, Garbage, Search};
use crate::catalog::{Catalog, TableId, commit_staged, search_current};
use crate::commit::{ExpireOptions, MetadataCommit, MetadataUpdate};
use crate::error::{Error, Result};
use crate::table::{Table, Update};

/// What an expiry removed, or would remove. Locations are in order.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct ExpiryReport {
    /// The snapshots, oldest first.
    pub snapshots: Vec<i64>,
    /// The branches and tags that were too old.
    pub refs: Vec<String>,
    /// The data files, delete files and Puffin files of vectors.
    pub content_files: Vec<String>,
    /// The manifests.
    pub manifests: Vec<String>,
    /// The manifest lists.
    pub manifest_lists: Vec<String>,
    /// The files of statistics.
    pub statistics_files: Vec<String>,
    /// Why files were left behind after the commit. They are still listed above, and are orphans now.
    pub failures: Vec<Error>,
}

impl ExpiryReport {
    fn new(before: &Table, commit: &MetadataCommit, garbage: Garbage) -> Self {
        let expired = BTreeSet::from_iter(commit.request.expired());
        let snapshots = before.metadata().snapshots().iter().map(|it| it.snapshot_id());
        let refs = commit.request.updates.iter().filter_map(|update| match update {
            Update::RemoveSnapshotRef(name) => Some(name.clone()),
            _ => None,
        });
        let sorted = |all: Candidates| Vec::from_iter(BTreeSet::from_iter(all.locations));
        Self {
            snapshots: snapshots.filter(|id| expired.contains(id)).collect(),
            refs: refs.collect(),
            content_files: sorted(garbage.content),
            manifests: sorted(garbage.manifests),
            manifest_lists: sorted(garbage.lists),
            statistics_files: sorted(garbage.statistics),
            failures: Vec::new(),
        }
    }
}

/// What [`expire_snapshots`] would remove from this version of the table. Nothing is changed.
///
/// # Errors
/// As for that.
pub fn preview_expiry(table: &Table, options: &ExpireOptions) -> Result<ExpiryReport> {
    let commit = MetadataUpdate::new().expire(options.clone()).stage(table.metadata())?;
    let garbage = find(table, &commit.request.expired().collect(), options)?;
    Ok(ExpiryReport::new(table, &commit, garbage))
}

/// Expires snapshots, and then deletes exactly the files that no remaining snapshot reaches. That
/// includes data files, wherever they lie.
///
/// It reads every list and manifest before it commits, and afterwards those that others have added.
/// If it is killed, the table is sound, and the files that it had not deleted are orphans. There is
/// an example in the [module](super).
///
/// # Errors
/// If `gc.enabled` is false, a list or manifest cannot be read, or the commit fails. Nothing is then
/// deleted. What goes wrong after the commit is in [`ExpiryReport::failures`].
pub fn expire_snapshots(
    catalog: &(impl Catalog + ?Sized),
    id: &TableId,
    options: &ExpireOptions,
) -> Result<ExpiryReport> {
    let (update, load) = (MetadataUpdate::new().expire(options.clone()), || catalog.load_table(id));
    // The search is long, so it comes before the race for the commit.
    let (first, planned, mut garbage) = search_current(load, |table| {
        let expired = BTreeSet::from_iter(update.stage(table.metadata())?.request.expired());
        let garbage = find(table, &expired, options)?;
        Ok((table.shared_metadata(), expired, garbage))
    })?;
    let (before, commit) =
        commit_staged(catalog, id, |it| update.stage_since(&first, it.metadata()))?;

    let expired = BTreeSet::from_iter(commit.request.expired());
    if options.keeps_files || expired.is_empty() {
        return Ok(ExpiryReport::new(&before, &commit, Garbage::default()));
    }
    let mut is_planned = expired == planned;
    let deleted = search_current(load, |after| {
        // A search that failed midway cannot go on.
        if std::mem::take(&mut is_planned) {
            garbage.spare(after)?;
        } else {
            let gone =
                expired.iter().copied().filter(|&id| after.metadata().snapshot(id).is_none());
            garbage = Garbage::find(&before, &gone.collect(), after, Search::Quick)?;
        }
        Ok(garbage.delete(after.storage()))
    });
    let (garbage, failures) = match deleted {
        Ok(failures) => (garbage, failures),
        Err(error) => (Garbage::default(), vec![error.at("no file was deleted")]),
    };
    Ok(ExpiryReport { failures, ..ExpiryReport::new(&before, &commit, garbage) })
}

fn find(table: &Table, expired: &BTreeSet<i64>, options: &ExpireOptions) -> Result<Garbage> {
    match options.keeps_files || expired.is_empty() {
        true => Ok(Garbage::default()),
        false => Garbage::find(table, expired, table, Search::Strict),
    }
}
