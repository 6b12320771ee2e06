//! What a transaction changes in one snapshot: the entries that it removes, and its new vectors.

use std::collections::{BTreeMap, HashMap};

use super::found::{
    FoundEntry, FoundFiles, has_position_files, partition_key, referenced_data_file,
};
use super::puffin_files::unused_puffin_files;
use super::validate::{check_positions, covers};
use crate::commit::SnapshotTransaction;
use crate::error::{Result, ensure, quoted};
use crate::manifest::{DataFile, FileContent};
use crate::puffin::DeletionVector;
use crate::storage::{Storage, load_vector, on_threads};
use crate::walk::deletion_vector;

pub(in crate::commit) struct Changes<'a> {
    /// The transaction's files, apart from those that have no row left.
    pub(in crate::commit) added: Vec<&'a DataFile<'static>>,
    /// The data sequence number of the added data files, unless it is the commit's own.
    pub(in crate::commit) data_sequence_number: Option<i64>,
    pub(in crate::commit) vectors: Vec<NewVector>,
    pub(in crate::commit) removed: Vec<FoundEntry>,
    /// The same entries, by the index of their manifest in the parent's list.
    pub(in crate::commit) removals: BTreeMap<usize, Removals>,
}

/// A deletion vector that the commit is to write.
#[derive(PartialEq)]
pub(in crate::commit) struct NewVector {
    pub(in crate::commit) data_file: DataFile<'static>,
    /// All the file's deleted rows, including those of the vector that this one replaces.
    pub(in crate::commit) positions: DeletionVector,
}

/// The removed entries of one manifest, by their index in it.
pub(in crate::commit) type Removals = BTreeMap<u64, Removal>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::commit) enum Removal {
    /// The entry is written again with the status deleted.
    MarkDeleted,
    /// The entry is left out. See [`unused_puffin_files`] for why.
    Omit,
}

impl<'a> Changes<'a> {
    /// `now` must have every file that the transaction removes or marks rows of.
    pub(super) fn new(
        tx: &'a SnapshotTransaction,
        now: &FoundFiles,
        storage: &dyn Storage,
        data_sequence_number: Option<i64>,
    ) -> Result<Self> {
        let (mut added, mut vectors) = (Vec::new(), Vec::new());
        let new_vector =
            |file: &DataFile<'static>, positions| NewVector { data_file: file.clone(), positions };
        // Vectors for added files are taken out of this, which leaves those for existing files.
        let mut marks = BTreeMap::from_iter(&tx.dvs);
        for file in &tx.adds {
            let path = tx.dvs.get_key_value(file.file_path());
            let positions = path.and_then(|(path, _)| marks.remove(path));
            if !positions.is_some_and(|positions| covers(positions, file)) {
                added.push(file);
                let positions = positions.filter(|positions| !positions.is_empty());
                vectors.extend(positions.map(|positions| new_vector(file, positions.clone())));
            }
        }
        check_partitions(tx, now)?;
        let with_deletes =
            |path: &str| now.with_path(path).iter().chain(now.deletes_only_for(path));
        let mut removed = Vec::from_iter(tx.removes.iter().flat_map(|path| with_deletes(path)));

        let with_file = |(path, positions): (&String, _)| Some((now.get(path)?.file(), positions));
        let marks: Vec<_> = marks.into_iter().filter_map(with_file).collect();
        let unions = on_threads(storage.concurrency(), &marks, |(file, positions)| {
            merge_with_stored(tx, now, storage, file, positions)
                .map_err(|error| error.at(quoted(file.file_path())))
        })?;
        for (&(file, _), positions) in marks.iter().zip(unions) {
            match positions {
                Some(all) if covers(&all, file) => removed.extend(with_deletes(file.file_path())),
                Some(positions) => {
                    removed.extend(now.deletes_only_for(file.file_path()));
                    vectors.push(new_vector(file, positions));
                }
                None => {}
            }
        }

        removed.sort_unstable_by_key(|found| found.position);
        removed.dedup_by_key(|found| found.position);
        let removals = removals(storage, &removed)?;
        let removed = removed.into_iter().cloned().collect();
        Ok(Self { added, data_sequence_number, vectors, removed, removals })
    }
}

fn removals(storage: &dyn Storage, removed: &[&FoundEntry]) -> Result<BTreeMap<usize, Removals>> {
    let unused = unused_puffin_files(storage, removed.iter().map(|found| found.file()))?;
    let mut removals = BTreeMap::<_, Removals>::new();
    for found in removed {
        let (file, (manifest, index)) = (found.file(), found.position);
        let is_file_in_use = file.is_deletion_vector() && !unused.contains(file.file_path());
        let removal = if is_file_in_use { Removal::Omit } else { Removal::MarkDeleted };
        removals.entry(manifest).or_default().insert(index, removal);
    }
    Ok(removals)
}

/// The union of `positions` and the file's stored vector, or `None` if no new vector is needed.
fn merge_with_stored(
    tx: &SnapshotTransaction,
    now: &FoundFiles,
    storage: &dyn Storage,
    file: &DataFile<'_>,
    positions: &DeletionVector,
) -> Result<Option<DeletionVector>> {
    check_positions(file, positions)?;
    let path = file.file_path();
    if positions.is_empty() || tx.removes.contains(path) {
        return Ok(None);
    }
    let deletes = now.deletes(path)?;
    let Some(stored) = deletion_vector(&deletes) else {
        let hides = has_position_files(&deletes);
        ensure!(
            !hides || tx.included_position_deletes.contains(path) || covers(positions, file),
            InvalidInput,
            "position delete files apply to it, and a vector would bring their rows back unless \
             it is stated to include them"
        );
        return Ok(Some(positions.clone()));
    };
    let mut vector = load_vector(storage, stored)?;
    // Positions past the end would be counted as rows, and a file with live rows could be removed.
    check_positions(file, &vector).map_err(|error| error.at("its stored vector"))?;
    let before = vector.cardinality();
    vector.union_with(positions);
    Ok((vector.cardinality() > before).then_some(vector))
}

/// Refuses a position delete file outside its data file's partition, where readers would not look.
fn check_partitions(tx: &SnapshotTransaction, now: &FoundFiles) -> Result<()> {
    let mut named =
        tx.adds.iter().filter_map(|file| Some((file, referenced_data_file(file)?))).peekable();
    if named.peek().is_none() {
        return Ok(());
    }
    let by_path: HashMap<_, _> =
        now.files().chain(&tx.adds).map(|f| (f.file_path().as_bytes(), f)).collect();
    for (deletes, path) in named {
        let data = by_path.get(path).filter(|file| file.content() == FileContent::Data);
        ensure!(
            data.is_some_and(|data| partition_key(data) == partition_key(deletes)),
            InvalidInput,
            "{}: {} is not a data file of the same spec and partition",
            quoted(deletes.file_path()),
            quoted(path)
        );
    }
    Ok(())
}
