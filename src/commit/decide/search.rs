//! Searching a snapshot's manifests for the files that a transaction names, and their deletes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::found::{FoundEntry, FoundFiles, partition_key, referenced_data_file};
use crate::commit::SnapshotTransaction;
use crate::commit::file_ref::SpecPartition;
use crate::error::Result;
use crate::expr::PartitionSet;
use crate::index::{Index, manifests_without};
use crate::manifest::{DataFile, FileContent, ManifestContent, ManifestEntry};
use crate::storage::{in_file, in_parallel};
use crate::table::{ListedManifest, Table, TableMetadata};
use crate::walk::{Fold, Walk};

/// Identifies a manifest's entries: its location, and its first row id. The id matters because a
/// manifest from before format version 3 gets one later, and its entries inherit from it.
pub(in crate::commit) type ManifestKey = (String, Option<i64>);

pub(in crate::commit) fn manifest_key(manifest: &ListedManifest) -> ManifestKey {
    (manifest.file.manifest_path().into(), manifest.file.first_row_id())
}

/// Asking the index takes three reads one after another, so fewer manifests are simply read.
const MIN_MANIFESTS_FOR_INDEX: usize = 8;

/// The live entries of one manifest that the search wants, with their indexes in it.
type Matches = Vec<(u64, Arc<ManifestEntry<'static>>)>;

/// What to look for, and what was found in each manifest so far. A retry therefore reads only the
/// manifests that are new.
pub(in crate::commit) struct FileSearch {
    /// The files that must be live, with their partitions where known.
    pub(super) required: BTreeMap<String, Option<SpecPartition>>,
    /// The paths of the required files, and those of the added files if they are to be checked.
    paths: HashSet<Box<[u8]>>,
    /// The partitions of the added position delete files that may be for any data file in their
    /// partition, by [`partition_key`].
    pub(super) partitions: HashMap<Vec<u8>, SpecPartition>,
    matches: HashMap<ManifestKey, Matches>,
    index: Option<Index>,
    /// Whether the index rules each manifest out, by location, for those that it was asked about.
    ruled_out: HashMap<String, bool>,
}

impl FileSearch {
    pub(in crate::commit) fn new(
        tx: &SnapshotTransaction,
        added: &HashSet<&str>,
        table: &TableMetadata,
    ) -> Self {
        let (mut required, mut partitions) = (BTreeMap::new(), HashMap::new());
        for file in tx.adds.iter().filter(|file| file.content() == FileContent::PositionDeletes) {
            match referenced_data_file(file).map(String::from_utf8_lossy) {
                Some(path) => _ = required.insert(path.into_owned(), Some(SpecPartition::of(file))),
                None => _ = partitions.insert(partition_key(file), SpecPartition::of(file)),
            }
        }
        for path in tx.removes.iter().chain(tx.dvs.keys()) {
            required.insert(path.clone(), tx.partitions.get(path).cloned());
        }
        required.retain(|path, _| !added.contains(&**path));
        let checked = added.iter().copied().filter(|_| tx.checks_adds);
        let paths = required.keys().map(String::as_str).chain(checked);
        let paths = paths.map(|path| path.as_bytes().into()).collect();
        // The index knows the paths of data files, and neither partitions nor other paths.
        let checks_deletes =
            tx.checks_adds && tx.adds.iter().any(|it| it.content() != FileContent::Data);
        let index = tx.index(table).filter(|_| partitions.is_empty() && !checks_deletes);
        Self {
            required,
            paths,
            partitions,
            matches: HashMap::new(),
            index,
            ruled_out: HashMap::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.partitions.is_empty()
    }

    /// Searches the manifests of one snapshot. All the files of [`partitions`](Self::partitions)
    /// are needed only to compare two snapshots, which `whole_partitions` asks for.
    pub(super) fn find(
        &mut self,
        table: &Table,
        manifests: &[ListedManifest],
        whole_partitions: bool,
    ) -> Result<FoundFiles> {
        let (metadata, mut opened) = (table.metadata(), BTreeSet::new());

        // If every path comes with its partition, the list's summaries rule out most manifests.
        let known = self.required.values().flatten();
        if known.clone().count() == self.paths.len() {
            let whole = self.partitions.values().filter(|_| whole_partitions);
            let partitions = partition_set(metadata, known.chain(whole).cloned());
            self.open(table, manifests, &mut opened, |it| {
                it.is_inline || partitions.may_match(&it.file)
            })?;
        }

        // A partition may have been wrong or unknown, and an added path could be anywhere.
        let checks_adds = self.paths.len() > self.required.len();
        if checks_adds || !self.has_all_required(manifests, &opened) {
            self.open(table, manifests, &mut opened, |_| true)?;
        }

        // A path that is still missing may be a delete file's own, which the index does not know.
        if !self.has_all_required(manifests, &opened) {
            let has_deletes =
                |&index: &usize| manifests[index].file.content() == ManifestContent::Deletes;
            self.read(
                table,
                manifests,
                &mut opened,
                (0..manifests.len()).filter(has_deletes).collect(),
            )?;
        }

        // Deletes are in the partition of their data file, unless they have another spec: then
        // they may be global, or name the file by its path.
        let files = self.entries(manifests, &opened).map(|(_, it)| it.data_file());
        let data = files.filter(|file| file.content() == FileContent::Data);
        let partitions = partition_set(metadata, data.map(SpecPartition::of));
        self.open(table, manifests, &mut opened, |ListedManifest { file, .. }| {
            file.content() == ManifestContent::Deletes
                && (partitions.spec_ids().any(|id| id != file.partition_spec_id())
                    || partitions.may_match(file))
        })?;

        let entries = self.entries(manifests, &opened);
        let found = entries.map(|(position, entry)| FoundEntry { position, entry: entry.clone() });
        Ok(FoundFiles::new(found, metadata))
    }

    fn has_all_required(&self, manifests: &[ListedManifest], opened: &BTreeSet<usize>) -> bool {
        let found: HashSet<&str> =
            self.entries(manifests, opened).map(|(_, it)| it.data_file().file_path()).collect();
        self.required.keys().all(|path| found.contains(&**path))
    }

    /// Opens the `chosen` manifests, apart from those that the index rules out.
    fn open(
        &mut self,
        table: &Table,
        manifests: &[ListedManifest],
        opened: &mut BTreeSet<usize>,
        chosen: impl Fn(&ListedManifest) -> bool,
    ) -> Result<()> {
        let is_new = |index: &usize| !opened.contains(index) && chosen(&manifests[*index]);
        let mut new = Vec::from_iter((0..manifests.len()).filter(is_new));
        if let Some(index) = self.index.as_ref().filter(|_| new.len() >= MIN_MANIFESTS_FOR_INDEX) {
            let is_unknown =
                |it: &&ListedManifest| !self.ruled_out.contains_key(it.file.manifest_path());
            let unknown =
                Vec::from_iter(new.iter().map(|&index| &manifests[index]).filter(is_unknown));
            if unknown.len() >= MIN_MANIFESTS_FOR_INDEX {
                let paths = self.paths.iter().map(|path| &**path);
                let answers = manifests_without(table, index, &unknown, paths)?;
                let locations = unknown.iter().map(|it| it.file.manifest_path().to_owned());
                self.ruled_out.extend(locations.zip(answers));
            }
        }
        new.retain(|&index| {
            self.ruled_out.get(manifests[index].file.manifest_path()) != Some(&true)
        });
        self.read(table, manifests, opened, new)
    }

    /// Adds `indexes` to `opened`, and reads those of the manifests that were never read.
    fn read(
        &mut self,
        table: &Table,
        manifests: &[ListedManifest],
        opened: &mut BTreeSet<usize>,
        indexes: Vec<usize>,
    ) -> Result<()> {
        let new = indexes.into_iter().filter(|&index| opened.insert(index));
        let is_unread = |it: &&ListedManifest| !self.matches.contains_key(&manifest_key(it));
        let unread = Vec::from_iter(new.map(|index| &manifests[index]).filter(is_unread));
        let matches = in_parallel(table.storage(), &unread, |manifest| {
            let location = manifest.file.manifest_path();
            let (bytes, mut fold) = (table.read(location)?, SearchFold(self, Matches::new()));
            let walk = Walk::new(manifest, &bytes, table.metadata().specs());
            walk.and_then(|walk| walk.fold(&mut fold)).map_err(in_file(location))?;
            Ok((manifest_key(manifest), fold.1))
        })?;
        self.matches.extend(matches);
        Ok(())
    }

    #[inline]
    fn wants(&self, file: &DataFile<'_>) -> bool {
        let may_apply = || referenced_data_file(file).is_none_or(|path| self.paths.contains(path));
        self.paths.contains(file.file_path().as_bytes())
            || (file.content() != FileContent::Data && may_apply())
            || (!self.partitions.is_empty() && self.partitions.contains_key(&partition_key(file)))
    }

    /// The matches in the `opened` manifests, each with its [position](FoundEntry::position).
    fn entries<'a>(
        &'a self,
        manifests: &'a [ListedManifest],
        opened: &'a BTreeSet<usize>,
    ) -> impl Iterator<Item = ((usize, u64), &'a Arc<ManifestEntry<'static>>)> {
        opened.iter().flat_map(move |&manifest| {
            let matches = &self.matches[&manifest_key(&manifests[manifest])];
            matches.iter().map(move |(index, entry)| ((manifest, *index), entry))
        })
    }
}

struct SearchFold<'a>(&'a FileSearch, Matches);

impl Fold for SearchFold<'_> {
    #[inline(always)]
    fn entry(&mut self, index: u64, entry: &ManifestEntry<'_>) -> Result<()> {
        if entry.is_alive() && self.0.wants(entry.data_file()) {
            self.1.push((index, Arc::new(entry.clone().into_owned())));
        }
        Ok(())
    }
}

pub(super) fn partition_set(
    metadata: &TableMetadata,
    partitions: impl Iterator<Item = SpecPartition>,
) -> PartitionSet {
    let default_id = metadata.default_spec().id();
    let field_types = |id| {
        let fields = metadata.spec(id).map(|spec| metadata.partition_type(spec));
        fields.iter().flatten().map(|field| field.field_type().clone()).collect()
    };
    PartitionSet::new(
        partitions.map(|it| (it.spec_id.unwrap_or(default_id), it.values)),
        field_types,
    )
}
