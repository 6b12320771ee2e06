//! The files of a snapshot that matter to a transaction.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::manifest::{DataFile, FileContent, ManifestEntry};
use crate::table::TableMetadata;
use crate::walk::{
    DeleteIndex, DeleteRuns, KeyColumns, deletion_vector, oldest_of_each_run, referenced_file,
};

/// A live entry of a snapshot, and where it is.
#[derive(Clone)]
pub(in crate::commit) struct FoundEntry {
    /// The index of its manifest in the list, and its own index in that manifest.
    pub(super) position: (usize, u64),
    pub(super) entry: Arc<ManifestEntry<'static>>,
}

impl FoundEntry {
    pub(in crate::commit) fn file(&self) -> &DataFile<'static> {
        self.entry.data_file()
    }
}

/// The files that a transaction names, and the deletes that may apply to them.
pub(super) struct FoundFiles {
    /// Data files and delete files by path. A damaged table may have a path twice.
    by_path: HashMap<String, Vec<FoundEntry>>,
    /// Vectors and position delete files, by the one data file that they are for.
    by_referenced_file: HashMap<Vec<u8>, Vec<FoundEntry>>,
    /// All the delete files and vectors.
    delete_files: Vec<FoundEntry>,
    /// Building it fails if a file has two vectors. That error is raised only when the index is
    /// needed, because removing such a file must work: that is how the table is repaired.
    index: Result<DeleteIndex>,
}

impl FoundFiles {
    pub(super) fn new(entries: impl Iterator<Item = FoundEntry>, table: &TableMetadata) -> Self {
        let mut by_path = HashMap::<String, Vec<_>>::new();
        let (mut by_referenced_file, mut delete_files) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for found in entries {
            let file = found.file();
            if file.content() != FileContent::Data {
                delete_files.push(found.clone());
            }
            if let Some(data_file) = referenced_data_file(file) {
                by_referenced_file.entry(data_file.into()).or_default().push(found.clone());
            }
            // A vector's path is that of a Puffin file, which it shares with others.
            if !file.is_deletion_vector() {
                by_path.entry(file.file_path().into()).or_default().push(found);
            }
        }
        let index = index(delete_files.iter(), table);
        Self { by_path, by_referenced_file, delete_files, index }
    }

    /// Every data file and delete file, without vectors.
    pub(super) fn files(&self) -> impl Iterator<Item = &DataFile<'static>> {
        self.by_path.values().flatten().map(FoundEntry::file)
    }

    /// The entries with this path: one or none, unless the table is damaged.
    pub(super) fn with_path(&self, path: &str) -> &[FoundEntry] {
        self.by_path.get(path).map_or(&[], Vec::as_slice)
    }

    pub(super) fn get(&self, path: &str) -> Option<&FoundEntry> {
        self.with_path(path).first()
    }

    pub(super) fn data_entry(&self, path: &str) -> Option<&ManifestEntry<'static>> {
        self.get(path).filter(|it| it.file().content() == FileContent::Data).map(|it| &*it.entry)
    }

    /// The vector and the position delete files that are for this data file alone.
    pub(super) fn deletes_only_for(&self, path: &str) -> &[FoundEntry] {
        self.by_referenced_file.get(path.as_bytes()).map_or(&[], Vec::as_slice)
    }

    /// The deletes that apply to a data file, as a scan would give them.
    pub(super) fn deletes(&self, path: &str) -> Result<DeleteRuns> {
        let Some(data) = self.data_entry(path) else { return Ok(DeleteRuns::new()) };
        let index = self.index.as_ref().map_err(|error| Error::new(error.kind(), error))?;
        index.deletes_for(data, &mut Vec::new())
    }

    /// Indexes the delete files that `other` lacks. Vectors are left out, because in an index a
    /// vector hides the position delete files of its data file.
    pub(super) fn deletes_not_in(
        &self,
        other: &Self,
        table: &TableMetadata,
    ) -> Result<DeleteIndex> {
        fn identity(found: &FoundEntry) -> (&str, Option<i64>) {
            (found.file().file_path(), found.entry.sequence_number())
        }
        let others: HashSet<_> = other.delete_files.iter().map(identity).collect();
        let files = self.delete_files.iter().filter(|it| !it.file().is_deletion_vector());
        index(files.filter(|it| !others.contains(&identity(it))), table)
    }
}

fn index<'a>(
    deletes: impl Iterator<Item = &'a FoundEntry>,
    table: &TableMetadata,
) -> Result<DeleteIndex> {
    match Vec::from_iter(deletes.map(|found| (*found.entry).clone())) {
        none if none.is_empty() => Ok(DeleteIndex::default()),
        entries => DeleteIndex::new(entries, table.specs(), &KeyColumns::of(table), &[]),
    }
}

/// The one data file that a vector or position delete file is for.
pub(super) fn referenced_data_file<'a>(file: &'a DataFile<'_>) -> Option<&'a [u8]> {
    (file.content() == FileContent::PositionDeletes).then(|| referenced_file(file))?
}

/// Whether position delete files are among the deletes of a data file.
pub(super) fn has_position_files(deletes: &DeleteRuns) -> bool {
    let is_positions =
        |it: &ManifestEntry<'_>| it.data_file().content() == FileContent::PositionDeletes;
    deletion_vector(deletes).is_none() && oldest_of_each_run(deletes).any(is_positions)
}

/// Bytes that are equal exactly for the files of one spec and partition.
pub(super) fn partition_key(file: &DataFile<'_>) -> Vec<u8> {
    let mut key = Vec::new();
    file.partition_key(&mut key);
    key
}
