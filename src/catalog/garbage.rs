//! Finding and deleting the files that only expired snapshots reached.
//!
//! This goes by what is reachable, and never by the status of an entry: a path can be added again,
//! and one Puffin file holds many vectors.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;

use crate::error::{Error, ErrorKind, Result};
use crate::storage::{Location, Storage, cores, for_each_in_order, in_file};
use crate::table::{ListedManifest, Snapshot, Table, TableMetadata};

/// Up to this many files of at most this size are read as one piece of work.
const BATCH_FILES: usize = 64;
const SMALL_FILE_BYTES: i64 = 64 << 10;

/// How hard to look.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    /// Every list and manifest must be readable.
    Strict,
    /// Lists and manifests that stay are read only until no file is left to decide on. An expired one
    /// may be missing, as when another process has just deleted it.
    Quick,
}

/// Locations that may be deleted, unless something turns out to reach them.
#[derive(Default)]
pub(crate) struct Candidates {
    pub(crate) locations: HashSet<String>,
    /// The names of the files, some of which may have been spared since.
    names: HashSet<String>,
    /// Locations in use that have or lead to one of those names, and so may be another spelling of a candidate.
    look_alikes: HashSet<String>,
}

impl Candidates {
    fn insert(&mut self, location: &str) {
        self.names.insert(file_name(location).into());
        self.locations.insert(location.into());
    }

    /// Whether this has the name of a candidate, or is a link to a file that has.
    fn may_have(&self, storage: &dyn Storage, location: &str) -> bool {
        let has_name = |location: &str| self.names.contains(file_name(location));
        !self.locations.is_empty()
            && (has_name(location)
                || storage.canonical_location(location).is_some_and(|it| has_name(&it)))
    }

    fn spare(&mut self, location: &str) {
        if !self.locations.remove(location) && self.names.contains(file_name(location)) {
            self.look_alikes.insert(location.into());
        }
    }

    /// Spares what is in use under another spelling: with another scheme or host, or through a link.
    fn spare_look_alikes(&mut self, storage: &dyn Storage) {
        if self.locations.is_empty() {
            return;
        }
        let spellings = |location: &str| {
            let path = Vec::from_iter(Location::new(location).path_segments()).join("/");
            [Some(path), storage.canonical_location(location)].into_iter().flatten()
        };
        let in_use = HashSet::<_>::from_iter(self.look_alikes.iter().flat_map(|it| spellings(it)));
        if !in_use.is_empty() {
            self.locations.retain(|location| !spellings(location).any(|it| in_use.contains(&it)));
        }
    }
}

fn file_name(location: &str) -> &str {
    location.rsplit('/').next().unwrap_or(location)
}

/// The files that only some expired snapshots reach.
#[derive(Default)]
pub(crate) struct Garbage {
    /// Data files, delete files and Puffin files of vectors.
    pub(crate) content: Candidates,
    pub(crate) manifests: Candidates,
    pub(crate) lists: Candidates,
    pub(crate) statistics: Candidates,
    /// The remaining snapshots, and their manifests, whose files have been spared.
    seen_snapshots: HashSet<i64>,
    seen_manifests: HashSet<String>,
}

impl Garbage {
    /// What the `expired` snapshots of `before` reach, and no other snapshot of `after` does.
    pub(crate) fn find(
        before: &Table,
        expired: &BTreeSet<i64>,
        after: &Table,
        search: Search,
    ) -> Result<Self> {
        let mut garbage = Self::default();
        let snapshots =
            Vec::from_iter(expired.iter().filter_map(|&id| before.metadata().snapshot(id)));
        snapshots
            .iter()
            .filter_map(|it| it.manifest_list())
            .for_each(|it| garbage.lists.insert(it));
        for (_, location) in
            statistics_files(before.metadata())?.iter().filter(|it| expired.contains(&it.0))
        {
            garbage.statistics.insert(location);
        }
        let may_be_missing = search == Search::Quick;
        let old = manifests_of(before, &snapshots, may_be_missing)?;
        old.iter().for_each(|manifest| garbage.manifests.insert(manifest.file.manifest_path()));

        let mut kept = garbage.spare_metadata(after, expired, search)?;
        // The files of a manifest that went are most likely in one that came later.
        kept.sort_by_key(|manifest| {
            old.binary_search_by_key(&manifest.file.manifest_path(), |it| it.file.manifest_path())
                .is_ok()
        });
        let is_gone =
            |it: &ListedManifest| garbage.manifests.locations.contains(it.file.manifest_path());
        let gone = Vec::from_iter(old.into_iter().filter(is_gone));
        for_each_live_path(
            before,
            &gone,
            may_be_missing,
            |_| true,
            |path| garbage.content.insert(&path),
        )?;
        garbage.spare_content(after, &kept, search)?;
        Ok(garbage)
    }

    /// Spares what the snapshots of a later version of the table reach.
    pub(crate) fn spare(&mut self, later: &Table) -> Result<()> {
        let kept = self.spare_metadata(later, &BTreeSet::new(), Search::Strict)?;
        self.spare_content(later, &kept, Search::Strict)
    }

    /// Returns the manifests of the remaining snapshots whose entries have not been looked at.
    fn spare_metadata(
        &mut self,
        table: &Table,
        expired: &BTreeSet<i64>,
        search: Search,
    ) -> Result<Vec<ListedManifest>> {
        let remaining =
            table.metadata().snapshots().iter().filter(|it| !expired.contains(&it.snapshot_id()));
        let snapshots =
            Vec::from_iter(remaining.filter(|it| self.seen_snapshots.insert(it.snapshot_id())));
        snapshots.iter().filter_map(|it| it.manifest_list()).for_each(|it| self.lists.spare(it));
        for (_, location) in
            statistics_files(table.metadata())?.iter().filter(|it| !expired.contains(&it.0))
        {
            self.statistics.spare(location);
        }
        // The oldest list usually names every manifest in question, and then no file goes.
        let (oldest, others) = snapshots.split_at(snapshots.len().min(1));
        let mut manifests = Vec::new();
        for snapshots in [oldest, others] {
            if search == Search::Strict || !self.manifests.locations.is_empty() {
                let mut listed = manifests_of(table, snapshots, false)?;
                listed.retain(|it| self.seen_manifests.insert(it.file.manifest_path().into()));
                listed.iter().for_each(|it| self.manifests.spare(it.file.manifest_path()));
                manifests.append(&mut listed);
            }
        }
        for candidates in [&mut self.manifests, &mut self.lists, &mut self.statistics] {
            candidates.spare_look_alikes(table.storage());
        }
        Ok(manifests)
    }

    fn spare_content(
        &mut self,
        table: &Table,
        manifests: &[ListedManifest],
        search: Search,
    ) -> Result<()> {
        let (mut rest, mut at_once) = (manifests, 1);
        while !rest.is_empty() && (search == Search::Strict || !self.content.locations.is_empty()) {
            let (next, mut found);
            ((next, rest), found) = (rest.split_at(at_once.min(rest.len())), Vec::new());
            for_each_live_path(
                table,
                next,
                false,
                |it| self.content.may_have(table.storage(), it),
                |it| found.push(it),
            )?;
            found.retain(|path| !self.content.locations.remove(path));
            self.content.look_alikes.extend(found);
            at_once = (2 * at_once).min(256);
        }
        self.content.spare_look_alikes(table.storage());
        Ok(())
    }

    /// Deletes the files, and returns why some could not be. Those that lead to others go last.
    pub(crate) fn delete(&self, storage: &dyn Storage) -> Vec<Error> {
        let all = [&self.content, &self.statistics, &self.manifests, &self.lists];
        all.into_iter().flat_map(|it| delete_all(storage, &Vec::from_iter(&it.locations))).collect()
    }
}

/// Deletes files, several at once. One that is gone already is no failure.
pub(crate) fn delete_all(storage: &dyn Storage, locations: &[&String]) -> Vec<Error> {
    let (threads, mut failures) = (storage.concurrency(), Vec::new());
    _ = for_each_in_order(
        threads,
        4 * threads,
        locations,
        |it| storage.delete(it),
        |location, result| {
            let failure = result.err().filter(|error| error.kind() != io::ErrorKind::NotFound);
            failures.extend(failure.map(in_file(location)));
            Ok(())
        },
    );
    failures
}

/// Each file of statistics, after the id of its snapshot.
pub(crate) fn statistics_files(table: &TableMetadata) -> Result<Vec<(i64, String)>> {
    let of_columns =
        table.statistics_files()?.into_iter().map(|it| (it.snapshot_id, it.statistics_path));
    let of_partitions = table.partition_statistics_files()?.into_iter();
    Ok(of_columns.chain(of_partitions.map(|it| (it.snapshot_id, it.statistics_path))).collect())
}

/// Every manifest of these snapshots once, in order of location.
pub(crate) fn manifests_of(
    table: &Table,
    snapshots: &[&Snapshot],
    may_be_missing: bool,
) -> Result<Vec<ListedManifest>> {
    // Neighbouring snapshots share most of their manifests.
    let read = |snapshots: &[&Snapshot]| {
        let (mut manifests, mut seen) = (Vec::new(), HashSet::<String>::new());
        for snapshot in snapshots {
            let new = table.wanted_manifests(snapshot, |location| !seen.contains(location));
            let new = unless_missing(new, may_be_missing)?;
            seen.extend(new.iter().map(|it| it.file.manifest_path().to_owned()));
            manifests.extend(new);
        }
        Ok(manifests)
    };
    let mut all = BTreeMap::new();
    let take = |it: ListedManifest| _ = all.entry(it.file.manifest_path().to_owned()).or_insert(it);
    in_batches(table, snapshots, |_| 0, read, take)?;
    Ok(all.into_values().collect())
}

/// Passes on the `wanted` paths of the live files in these manifests.
pub(crate) fn for_each_live_path(
    table: &Table,
    manifests: &[ListedManifest],
    may_be_missing: bool,
    wanted: impl Fn(&str) -> bool + Sync,
    take: impl FnMut(String),
) -> Result<()> {
    let read = |manifests: &[ListedManifest]| {
        let mut paths = Vec::new();
        for manifest in manifests {
            let read = table.for_each_live_entry(manifest, |entry| {
                let path = entry.data_file().file_path();
                paths.extend(wanted(path).then(|| path.to_owned()));
                Ok(())
            });
            unless_missing(read, may_be_missing)?;
        }
        Ok(paths)
    };
    in_batches(table, manifests, |it| it.file.manifest_length(), read, take)
}

/// Reads `files` on several threads, and passes on what is found in them, in order.
///
/// Handing a small local file to another thread costs more than reading it, so those go in batches.
fn in_batches<T: Sync, R: Send>(
    table: &Table,
    files: &[T],
    size: impl Fn(&T) -> i64,
    read: impl Fn(&[T]) -> Result<Vec<R>> + Sync,
    mut take: impl FnMut(R),
) -> Result<()> {
    let concurrency = table.storage().concurrency();
    let is_small = |file: &T| concurrency <= 1 && size(file) <= SMALL_FILE_BYTES;
    let runs = files.chunk_by(|a, b| is_small(a) && is_small(b));
    let batches = Vec::from_iter(runs.flat_map(|run| run.chunks(BATCH_FILES)));
    // A streaming writer's few files are read sooner than threads would start.
    let threads = concurrency.max(if files.len() > 32 { cores() } else { 1 });
    for_each_in_order(
        threads,
        2 * threads,
        &batches,
        |batch| read(batch),
        |_, found| found.map(|found| found.into_iter().for_each(&mut take)),
    )
}

fn unless_missing<T: Default>(result: Result<T>, may_be_missing: bool) -> Result<T> {
    match result {
        Err(error) if may_be_missing && error.kind() == ErrorKind::NotFound => Ok(T::default()),
        result => result,
    }
}
