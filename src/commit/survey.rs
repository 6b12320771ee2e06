//! Finding the files that a transaction names, and their deletes, in a snapshot.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::SnapshotTransaction;
use super::file_ref::Place;
use crate::error::{Error, Result};
use crate::expr::PartitionSet;
use crate::manifest::{DataFile, FileContent, ManifestContent, ManifestEntry};
use crate::storage::{in_file, in_parallel};
use crate::table::{ListedManifest, Table, TableMetadata};
use crate::walk::{
    DeleteIndex, DeleteRuns, Fold, KeyColumns, Walk, deletion_vector, oldest_of_each_run,
    referenced_file,
};

/// What decides a manifest's entries. One from before version 3 gets its row id later.
pub(super) type ManifestKey = (String, Option<i64>);

pub(super) fn key_of(manifest: &ListedManifest) -> ManifestKey {
    (manifest.file.manifest_path().into(), manifest.file.first_row_id())
}

/// A live entry, and its place in its manifest.
type Found = Arc<(u64, ManifestEntry<'static>)>;

/// A live entry, and the place of its manifest in the list.
pub(super) struct Located {
    pub(super) manifest: usize,
    found: Found,
}

impl Located {
    pub(super) fn place(&self) -> u64 {
        self.found.0
    }

    pub(super) fn entry(&self) -> &ManifestEntry<'static> {
        &self.found.1
    }

    pub(super) fn file(&self) -> &DataFile<'static> {
        self.entry().data_file()
    }
}

/// The part of a snapshot that matters to a transaction.
pub(super) struct Survey {
    /// Data files and delete files by path. A damaged table may have a path twice.
    pub(super) files: HashMap<String, Vec<Located>>,
    /// Vectors and position delete files, by the one data file that they are for.
    pub(super) attached: HashMap<Vec<u8>, Vec<Located>>,
    /// The delete files and vectors that may apply to those.
    delete_files: Vec<Found>,
    /// A file with two vectors has no index, but removing it must work: that is how it is mended.
    index: Result<DeleteIndex>,
}

impl Survey {
    pub(super) fn get(&self, path: &str) -> Option<&Located> {
        self.files.get(path)?.first()
    }

    /// The deletes that apply to a file, as a scan would give them.
    pub(super) fn deletes(&self, path: &str) -> Result<DeleteRuns> {
        let Some(data) = self.data(path) else { return Ok(DeleteRuns::new()) };
        let index = self.index.as_ref().map_err(|error| Error::new(error.kind(), error))?;
        index.deletes_for(data, &mut Vec::new())
    }

    pub(super) fn data(&self, path: &str) -> Option<&ManifestEntry<'static>> {
        self.get(path)
            .map(Located::entry)
            .filter(|it| it.data_file().content() == FileContent::Data)
    }

    /// Indexes the delete files that `other` lacks. Vectors are left out, as they would hide some.
    pub(super) fn deletes_not_in(
        &self,
        other: &Self,
        table: &TableMetadata,
    ) -> Result<DeleteIndex> {
        fn id(found: &Found) -> (&str, Option<i64>) {
            (found.1.data_file().file_path(), found.1.sequence_number())
        }
        let others: HashSet<_> = other.delete_files.iter().map(id).collect();
        let files = self.delete_files.iter().filter(|it| !it.1.data_file().is_deletion_vector());
        index(files.filter(|it| !others.contains(&id(it))), table)
    }
}

fn index<'a>(
    deletes: impl Iterator<Item = &'a Found>,
    table: &TableMetadata,
) -> Result<DeleteIndex> {
    match Vec::from_iter(deletes.map(|found| found.1.clone())) {
        none if none.is_empty() => Ok(DeleteIndex::default()),
        entries => DeleteIndex::new(entries, table.specs(), &KeyColumns::of(table), &[]),
    }
}

/// What to look for, and what each manifest had of it. A retry reads only the new manifests.
#[derive(Debug)]
pub(super) struct Search {
    /// The files that must be live, with their partitions where known.
    pub(super) needed: BTreeMap<String, Option<Place>>,
    /// Those, and the added paths if they are to be checked.
    paths: HashSet<Box<[u8]>>,
    /// The partitions of added position delete files that name no one data file, by their keys.
    pub(super) partitions: HashMap<Vec<u8>, Place>,
    seen: HashMap<ManifestKey, Vec<Found>>,
}

impl Search {
    pub(super) fn new(tx: &SnapshotTransaction, added: &HashSet<&str>) -> Self {
        let (mut needed, mut partitions) = (BTreeMap::new(), HashMap::new());
        for file in tx.adds.iter().filter(|file| file.content() == FileContent::PositionDeletes) {
            match referenced_file(file).map(String::from_utf8_lossy) {
                Some(path) => _ = needed.insert(path.into_owned(), Some(Place::of(file))),
                None => _ = partitions.insert(partition_key(file), Place::of(file)),
            }
        }
        for path in tx.removes.iter().chain(tx.dvs.keys()) {
            needed.insert(path.clone(), tx.places.get(path).cloned());
        }
        needed.retain(|path, _| !added.contains(&**path));
        let checked = added.iter().copied().filter(|_| tx.checks_adds);
        let paths = needed.keys().map(String::as_str).chain(checked);
        let paths = paths.map(|path| path.as_bytes().into()).collect();
        Self { needed, paths, partitions, seen: HashMap::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.partitions.is_empty()
    }

    /// Searches the manifests of one snapshot. The files of whole `partitions` are needed only to
    /// compare two snapshots.
    pub(super) fn survey(
        &mut self,
        table: &Table,
        manifests: &[ListedManifest],
        in_partitions: bool,
    ) -> Result<Survey> {
        let (metadata, mut opened) = (table.metadata(), BTreeSet::new());
        let places = self.needed.values().flatten().cloned();
        let whole = self.partitions.values().filter(|_| in_partitions).cloned();
        let partitions = partition_set(metadata, places.chain(whole));
        if self.needed.values().flatten().count() == self.paths.len() {
            self.open(table, manifests, &mut opened, |it| {
                it.is_inline || partitions.may_match(&it.file)
            })?;
        }
        let found: HashSet<&str> =
            self.found(manifests, &opened).map(|(_, it)| it.1.data_file().file_path()).collect();
        if self.paths.len() > self.needed.len() || !self.needed.keys().all(|p| found.contains(&**p))
        {
            self.open(table, manifests, &mut opened, |_| true)?;
        }

        let files = self.found(manifests, &opened).map(|(_, it)| it.1.data_file());
        let data = files.filter(|file| file.content() == FileContent::Data);
        let partitions = partition_set(metadata, data.map(Place::of));
        self.open(table, manifests, &mut opened, |manifest| {
            // Deletes of another spec may be global, or name a file by its path.
            let file = &manifest.file;
            file.content() == ManifestContent::Deletes
                && (partitions.spec_ids().any(|id| id != file.partition_spec_id())
                    || partitions.may_match(file))
        })?;

        let mut files = HashMap::<String, Vec<_>>::new();
        let (mut attached, mut delete_files) = (HashMap::<Vec<u8>, Vec<_>>::new(), Vec::new());
        for (manifest, found) in self.found(manifests, &opened) {
            let (file, located) =
                (found.1.data_file(), || Located { manifest, found: found.clone() });
            if file.content() != FileContent::Data {
                delete_files.push(found.clone());
            }
            if let Some(data_file) = attached_to(file) {
                attached.entry(data_file.into()).or_default().push(located());
            }
            if !file.is_deletion_vector() {
                files.entry(file.file_path().into()).or_default().push(located());
            }
        }
        let index = index(delete_files.iter(), metadata);
        Ok(Survey { files, attached, delete_files, index })
    }

    fn open(
        &mut self,
        table: &Table,
        manifests: &[ListedManifest],
        opened: &mut BTreeSet<usize>,
        chosen: impl Fn(&ListedManifest) -> bool,
    ) -> Result<()> {
        let mut unseen = Vec::new();
        for (number, manifest) in manifests.iter().enumerate() {
            let is_new = chosen(manifest) && opened.insert(number);
            unseen
                .extend((is_new && !self.seen.contains_key(&key_of(manifest))).then_some(manifest));
        }
        let found = in_parallel(table.storage(), &unseen, |manifest| {
            let location = manifest.file.manifest_path();
            let found = self.search_manifest(table, manifest, &table.read(location)?);
            Ok((key_of(manifest), found.map_err(in_file(location))?))
        })?;
        self.seen.extend(found);
        Ok(())
    }

    fn search_manifest(
        &self,
        table: &Table,
        manifest: &ListedManifest,
        bytes: &[u8],
    ) -> Result<Vec<Found>> {
        let mut fold = SearchFold { search: self, found: Vec::new() };
        Walk::new(manifest, bytes, table.metadata().specs())?.fold(&mut fold)?;
        Ok(fold.found)
    }

    #[inline]
    fn wants(&self, file: &DataFile<'_>) -> bool {
        let may_apply = || attached_to(file).is_none_or(|path| self.paths.contains(path));
        self.paths.contains(file.file_path().as_bytes())
            || (file.content() != FileContent::Data && may_apply())
            || (!self.partitions.is_empty() && self.partitions.contains_key(&partition_key(file)))
    }

    fn found<'a>(
        &'a self,
        manifests: &'a [ListedManifest],
        opened: &'a BTreeSet<usize>,
    ) -> impl Iterator<Item = (usize, &'a Found)> {
        let of = |number: usize| &self.seen[&key_of(&manifests[number])];
        opened.iter().flat_map(move |&number| of(number).iter().map(move |found| (number, found)))
    }
}

struct SearchFold<'a> {
    search: &'a Search,
    found: Vec<Found>,
}

impl Fold for SearchFold<'_> {
    #[inline(always)]
    fn entry(&mut self, index: u64, entry: ManifestEntry<'_>) -> Result<()> {
        if entry.is_alive() && self.search.wants(entry.data_file()) {
            self.found.push(Arc::new((index, entry.into_owned())));
        }
        Ok(())
    }
}

/// The one data file that a vector or position delete file is for.
pub(super) fn attached_to<'a>(file: &'a DataFile<'_>) -> Option<&'a [u8]> {
    (file.content() == FileContent::PositionDeletes).then(|| referenced_file(file))?
}

/// Whether position delete files are among the deletes of a file.
pub(super) fn has_position_files(deletes: &DeleteRuns) -> bool {
    deletion_vector(deletes).is_none()
        && oldest_of_each_run(deletes)
            .any(|it| it.data_file().content() == FileContent::PositionDeletes)
}

pub(super) fn partition_key(file: &DataFile<'_>) -> Vec<u8> {
    let mut key = Vec::new();
    file.partition_key(&mut key);
    key
}

fn partition_set(metadata: &TableMetadata, places: impl Iterator<Item = Place>) -> PartitionSet {
    let default_id = metadata.default_spec().id();
    let field_types = |id| {
        let fields = metadata.spec(id).map(|spec| metadata.partition_type(spec));
        fields.iter().flatten().map(|field| field.field_type().clone()).collect()
    };
    PartitionSet::new(
        places.map(|it| (it.spec_id.unwrap_or(default_id), it.partition)),
        field_types,
    )
}
