//! What a transaction comes to on one snapshot: the entries that go, and the vectors that come.

use std::collections::{BTreeMap, HashMap};

use super::SnapshotTransaction;
use super::emptied::emptied;
use super::survey::{Located, Survey, attached_to, has_position_files, partition_key};
use super::validate::{check_positions, covers};
use crate::error::{Result, ensure, quoted};
use crate::manifest::{DataFile, FileContent};
use crate::puffin::DeletionVector;
use crate::storage::{Storage, load_vector, on_threads};
use crate::walk::deletion_vector;

/// A data file, and all of its deleted rows.
pub(super) type Marked = (DataFile<'static>, DeletionVector);

#[derive(Default)]
pub(super) struct Changes<'a> {
    /// The transaction's files, apart from those that have no row left.
    pub(super) added: Vec<&'a DataFile<'static>>,
    pub(super) vectors: Vec<Marked>,
    pub(super) removed: Vec<&'a DataFile<'static>>,
    /// By the place of their manifest in the list.
    pub(super) drops: BTreeMap<usize, Drops>,
}

/// The places of a manifest's removed entries, and whether each is to leave a deleted entry.
pub(super) type Drops = BTreeMap<u64, bool>;

impl<'a> Changes<'a> {
    /// Every file that the transaction needs must be in the survey.
    pub(super) fn new(
        tx: &'a SnapshotTransaction,
        now: &'a Survey,
        storage: &dyn Storage,
    ) -> Result<Self> {
        let (mut changes, mut unmatched) = (Self::default(), BTreeMap::from_iter(&tx.dvs));
        for file in &tx.adds {
            let vector = tx.dvs.get_key_value(file.file_path());
            let vector = vector.and_then(|(path, _)| unmatched.remove(path));
            if !vector.is_some_and(|vector| covers(vector, file)) {
                changes.added.push(file);
                let vector = vector.filter(|vector| !vector.is_empty());
                changes.vectors.extend(vector.map(|vector| (file.clone(), vector.clone())));
            }
        }
        check_partitions(tx, now)?;
        let attached = |path: &str| now.attached.get(path.as_bytes()).into_iter().flatten();
        let whole = |path: &str| now.files.get(path).into_iter().flatten().chain(attached(path));
        let mut gone = Vec::from_iter(tx.removes.iter().flat_map(|path| whole(path)));

        let live = |(path, vector): (&String, _)| Some((now.get(path)?.file(), vector));
        let marks: Vec<_> = unmatched.into_iter().filter_map(live).collect();
        let unions = on_threads(storage.concurrency(), &marks, |(file, vector)| {
            union(tx, now, storage, file, vector)
                .map_err(|error| error.at(quoted(file.file_path())))
        })?;
        for (&(file, _), vector) in marks.iter().zip(unions) {
            match vector {
                Some(vector) if covers(&vector, file) => gone.extend(whole(file.file_path())),
                Some(vector) => {
                    gone.extend(attached(file.file_path()));
                    changes.vectors.push((file.clone(), vector));
                }
                None => {}
            }
        }

        gone.sort_unstable_by_key(|located| (located.manifest, located.place()));
        gone.dedup_by_key(|located| (located.manifest, located.place()));
        changes.removed = gone.iter().map(|located| located.file()).collect();
        let emptied = emptied(storage, &changes.removed)?;
        for located in gone {
            let file = located.file();
            let leaves_entry = !file.is_deletion_vector() || emptied.contains(file.file_path());
            changes
                .drops
                .entry(located.manifest)
                .or_default()
                .insert(located.place(), leaves_entry);
        }
        Ok(changes)
    }
}

/// The new vector of a live file, unless it needs none.
fn union(
    tx: &SnapshotTransaction,
    now: &Survey,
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
    // Stray positions would make the count say that no row is left.
    check_positions(file, &vector).map_err(|error| error.at("its stored vector"))?;
    let before = vector.cardinality();
    vector.union_with(positions);
    Ok((vector.cardinality() > before).then_some(vector))
}

/// Readers look for position deletes in the partition of their data file.
fn check_partitions(tx: &SnapshotTransaction, now: &Survey) -> Result<()> {
    let mut named = tx.adds.iter().filter_map(|file| Some((file, attached_to(file)?))).peekable();
    if named.peek().is_none() {
        return Ok(());
    }
    let live = now.files.values().flatten().map(Located::file);
    let by_path: HashMap<_, _> =
        live.chain(&tx.adds).map(|f| (f.file_path().as_bytes(), f)).collect();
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
