//! A snapshot's operation and counts, under Java's keys.

use std::collections::{BTreeMap, HashSet};

use super::SnapshotTransaction;
use crate::manifest::{DataFile, FileContent, ManifestContent, ManifestFile};
use crate::table::{ListedManifest, Snapshot};

const OPERATION: &str = "operation";
const CHANGED_PARTITIONS: &str = "changed-partition-count";

/// A quantity that the summary reports as `added-NAME`, `VERB-NAME` and perhaps `total-NAME`.
struct Measure {
    name: &'static str,
    /// Java says "deleted" of data, and "removed" of everything else.
    verb: &'static str,
    has_total: bool,
    of: fn(&DataFile<'_>) -> i64,
}

const fn measure(
    name: &'static str,
    verb: &'static str,
    has_total: bool,
    of: fn(&DataFile<'_>) -> i64,
) -> Measure {
    Measure { name, verb, has_total, of }
}

const MEASURES: [Measure; 9] = {
    use FileContent::*;
    [
        measure("data-files", "deleted", true, |file| (file.content() == Data).into()),
        measure("records", "deleted", true, |file| rows(file, Data)),
        measure("files-size", "removed", true, size),
        measure("delete-files", "removed", true, |file| (file.content() != Data).into()),
        measure("position-deletes", "removed", true, |file| rows(file, PositionDeletes)),
        measure("equality-deletes", "removed", true, |file| rows(file, EqualityDeletes)),
        measure("dvs", "removed", false, |file| file.is_deletion_vector().into()),
        measure("position-delete-files", "removed", false, |file| {
            (file.content() == PositionDeletes && !file.is_deletion_vector()).into()
        }),
        measure("equality-delete-files", "removed", false, |file| {
            (file.content() == EqualityDeletes).into()
        }),
    ]
};

fn rows(file: &DataFile<'_>, content: FileContent) -> i64 {
    if file.content() == content { file.record_count() } else { 0 }
}

/// A vector's size is that of its own blob, not of the Puffin file that it shares.
fn size(file: &DataFile<'_>) -> i64 {
    let share = file.content_size_in_bytes().filter(|_| file.is_deletion_vector());
    share.unwrap_or(file.file_size_in_bytes())
}

/// Whether the commit computes this key, so that a transaction may not set it.
pub(super) fn is_computed(key: &str) -> bool {
    let is_measured = |(verb, name): (&str, &str)| {
        let fits =
            |it: &Measure| verb == "added" || verb == it.verb || (verb == "total" && it.has_total);
        MEASURES.iter().any(|measure| measure.name == name && fits(measure))
    };
    key == OPERATION || key == CHANGED_PARTITIONS || key.split_once('-').is_some_and(is_measured)
}

type Files<'a> = [&'a DataFile<'static>];

fn sum(files: &Files<'_>, of: impl Fn(&DataFile<'_>) -> i64) -> i128 {
    files.iter().map(|file| i128::from(of(file))).sum()
}

/// The snapshot's `operation`. `added` includes the new vectors.
pub(super) fn operation(
    tx: &SnapshotTransaction,
    added: &Files<'_>,
    removed: &Files<'_>,
) -> &'static str {
    let is_data = |file: &&DataFile<'_>| file.content() == FileContent::Data;
    let deletes = !removed.is_empty() || !added.iter().all(is_data) || tx.removal_filter.is_some();
    match (added.iter().any(is_data), deletes) {
        _ if tx.is_compaction || tx.rewrites_manifests.is_some() => "replace",
        _ if tx.replaces_partitions => "overwrite",
        (_, false) => "append",
        (false, true) => "delete",
        (true, true) => "overwrite",
    }
}

/// The counts of manifests, by which a reader can tell that the list was cut.
pub(super) fn manifest_counts(
    snapshot_id: i64,
    parent_list: &[ListedManifest],
    list: &[&ManifestFile],
) -> [(String, String); 3] {
    let created = list.iter().filter(|it| it.added_snapshot_id() == snapshot_id).count();
    let kept = list.len() - created;
    // As in Java, a manifest that goes because it has no live file is not one that was replaced.
    let is_live = |file: &&ManifestFile| file.live_files_count() != Some(0);
    let live_before = parent_list.iter().map(|it| &it.file).filter(is_live).count();
    let old = list.iter().copied().filter(|it| it.added_snapshot_id() != snapshot_id);
    let replaced = live_before - old.filter(is_live).count();
    [("created", created), ("kept", kept), ("replaced", replaced)]
        .map(|(name, count)| (format!("manifests-{name}"), count.to_string()))
}

/// The operation, and the counts of what changed and of what the snapshot holds.
pub(super) fn summary(
    operation: &str,
    added: &Files<'_>,
    removed: &Files<'_>,
    parent: Option<&Snapshot>,
    list: &[&ManifestFile],
) -> BTreeMap<String, String> {
    let before = parent.map(Snapshot::summary);
    let mut summary = BTreeMap::from([(OPERATION.into(), operation.into())]);
    for Measure { name, verb, has_total, of } in MEASURES {
        let (more, fewer) = (sum(added, of), sum(removed, of));
        let total_key = format!("total-{name}");
        // A total that the parent lacks cannot be known.
        let base = before.as_ref().map_or(Some(0), |it| it.get(&total_key)?.parse::<i64>().ok());
        let total = base.filter(|_| has_total).map(|base| {
            listed_files(name, list).map_or(i128::from(base) + more - fewer, i128::from)
        });
        for (key, count) in [
            (format!("added-{name}"), Some(more).filter(|&count| count != 0)),
            (format!("{verb}-{name}"), Some(fewer).filter(|&count| count != 0)),
            (total_key, total),
        ] {
            let count = count.filter(|count| (0..=i64::MAX.into()).contains(count));
            summary.extend(count.map(|count| (key, count.to_string())));
        }
    }
    let (mut partitions, mut key) = (HashSet::new(), Vec::new());
    for file in added.iter().chain(removed) {
        key.clear();
        file.partition_key(&mut key);
        if !partitions.contains(&key) {
            partitions.insert(key.clone());
        }
    }
    summary.insert(CHANGED_PARTITIONS.into(), partitions.len().to_string());
    summary
}

/// Totals of files are counted in the list, so that a wrong total in the parent is not carried on.
fn listed_files(measure: &str, list: &[&ManifestFile]) -> Option<i64> {
    let content = match measure {
        "data-files" => ManifestContent::Data,
        "delete-files" => ManifestContent::Deletes,
        _ => return None,
    };
    list.iter().filter(|it| it.content() == content).map(|it| it.live_files_count()).sum()
}
