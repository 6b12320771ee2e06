//! Finding the delete files that apply to a data file.

use std::collections::HashMap;
use std::sync::Arc;

use super::delete_runs::{DeleteRun, DeleteRuns};
use super::equality::{EqualityDeletes, KeyColumns};
use crate::error::{ErrorKind, Result, ensure, err, quoted};
use crate::manifest::{DataFile, FileContent, ManifestEntry};
use crate::record::field_id::DELETE_FILE_PATH;
use crate::types::PartitionSpec;

type Entry = ManifestEntry<'static>;

/// Delete files in the order of their data sequence numbers.
type OldestFirst = Arc<[Entry]>;

/// A snapshot's delete files, by the data file or partition that they are for.
#[derive(Default)]
pub(crate) struct DeleteIndex {
    by_file: HashMap<Box<[u8]>, FileDeletes>,
    positions_by_partition: HashMap<Box<[u8]>, OldestFirst>,
    /// By partition, one group for each set of key columns. Global deletes have the empty key.
    equalities: HashMap<Box<[u8]>, Vec<EqualityDeletes>>,
}

/// The deletes that are for one data file alone.
struct FileDeletes {
    vector: Option<OldestFirst>,
    positions: Option<OldestFirst>,
}

impl FileDeletes {
    fn new(mut entries: Vec<Entry>) -> Result<Self> {
        entries.sort_unstable_by(|a, b| order_key(a).cmp(&order_key(b)));
        let mut vectors = entries.extract_if(.., |entry| entry.data_file().is_deletion_vector());
        let vector = vectors.next();
        if let Some(other) = vectors.next() {
            let data_file = other.data_file().referenced_data_file().unwrap_or_default();
            return Err(err!(Corrupt, "{} has two deletion vectors", quoted(data_file)));
        }
        drop(vectors);
        let positions = (!entries.is_empty()).then(|| entries.into());
        Ok(Self { vector: vector.map(|vector| Arc::new([vector]) as _), positions })
    }
}

/// Refuses a delete file that could not be matched to data files or applied.
fn check(entry: &ManifestEntry<'_>) -> Result<()> {
    let file = entry.data_file();
    sequence_number(entry)?;
    file.check_deletes(ErrorKind::Corrupt).map_err(|error| error.at(quoted(file.file_path())))
}

/// A live entry's data sequence number, without which deletes cannot be matched.
fn sequence_number(entry: &ManifestEntry<'_>) -> Result<i64> {
    let path = entry.data_file().file_path();
    let unknown = || {
        err!(
            Corrupt,
            "{} has no data sequence number, so deletes cannot be matched to files",
            quoted(path)
        )
    };
    entry.sequence_number().ok_or_else(unknown)
}

/// The one data file that position deletes are for, if the entry names it or has equal bounds on
/// the path column.
pub(crate) fn referenced_file<'a>(deletes: &'a DataFile<'_>) -> Option<&'a [u8]> {
    let (lower, upper) = (
        deletes.lower_bounds().get(DELETE_FILE_PATH),
        deletes.upper_bounds().get(DELETE_FILE_PATH),
    );
    deletes.referenced_data_file().map(str::as_bytes).or(lower.filter(|_| lower == upper))
}

impl DeleteIndex {
    /// Indexes live entries of delete files. They keep only the metrics of the columns in
    /// `statistics`.
    pub(crate) fn new(
        mut entries: Vec<Entry>,
        specs: &[PartitionSpec],
        columns: &KeyColumns,
        statistics: &[i32],
    ) -> Result<Self> {
        entries.iter().try_for_each(check)?;
        // Paths settle ties, so that the order does not depend on which job finished first.
        entries.sort_unstable_by(|a, b| order_key(a).cmp(&order_key(b)));
        let is_global =
            |id| specs.iter().any(|spec| Some(spec.id()) == id && spec.is_unpartitioned());

        let (mut by_file, mut by_partition) =
            (HashMap::<_, Vec<Entry>>::new(), HashMap::<_, Vec<Entry>>::new());
        let mut equalities =
            HashMap::<Box<[u8]>, std::collections::BTreeMap<Vec<i32>, Vec<Entry>>>::new();
        for entry in entries {
            let (file, mut key) = (entry.data_file(), Vec::new());
            if file.content() == FileContent::EqualityDeletes {
                let ids = file.equality_ids().map(Vec::from_iter).unwrap_or_default();

                if !is_global(file.spec_id()) {
                    file.partition_key(&mut key);
                }
                equalities.entry(key.into()).or_default().entry(ids).or_default().push(entry);
            } else if let Some(data_file) = referenced_file(file) {
                by_file.entry(data_file.into()).or_default().push(entry.trimmed(statistics));
            } else {
                file.partition_key(&mut key);
                by_partition.entry(key.into()).or_default().push(entry.trimmed(statistics));
            }
        }
        let by_file = by_file.into_iter().map(|(path, all)| Ok((path, FileDeletes::new(all)?)));
        let group = |(ids, entries): (Vec<i32>, _)| {
            EqualityDeletes::new(&ids, entries, columns, statistics)
        };
        Ok(Self {
            by_file: by_file.collect::<Result<_>>()?,
            positions_by_partition: by_partition
                .into_iter()
                .map(|(key, all)| (key, all.into()))
                .collect(),
            equalities: equalities
                .into_iter()
                .map(|(key, sets)| (key, sets.into_iter().map(group).collect()))
                .collect(),
        })
    }

    /// The deletes that apply to a data file, which must still have its metrics. `key` is scratch
    /// space.
    #[inline]
    pub(crate) fn deletes_for(
        &self,
        entry: &ManifestEntry<'_>,
        key: &mut Vec<u8>,
    ) -> Result<DeleteRuns> {
        self.find(entry, key, self.by_file.get(entry.data_file().file_path().as_bytes()))
    }

    /// Like [`deletes_for`](Self::deletes_for), as if the index had `more` deletes, all of which
    /// are for this data file alone.
    pub(crate) fn deletes_with(
        &self,
        entry: &ManifestEntry<'_>,
        key: &mut Vec<u8>,
        mut more: Vec<Entry>,
    ) -> Result<DeleteRuns> {
        more.iter().try_for_each(check)?;
        if let Some(own) = self.by_file.get(entry.data_file().file_path().as_bytes()) {
            own.vector.iter().chain(&own.positions).for_each(|list| more.extend_from_slice(list));
        }
        self.find(entry, key, Some(&FileDeletes::new(more)?))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_file.is_empty()
            && self.positions_by_partition.is_empty()
            && self.equalities.is_empty()
    }

    /// The ids of the columns whose metrics a data file needs for its equality deletes to be found.
    pub(crate) fn key_ids(&self) -> impl Iterator<Item = i32> {
        self.equalities.values().flatten().flat_map(EqualityDeletes::key_ids)
    }

    #[inline]
    fn find(
        &self,
        entry: &ManifestEntry<'_>,
        key: &mut Vec<u8>,
        own: Option<&FileDeletes>,
    ) -> Result<DeleteRuns> {
        let (file, mut runs) = (entry.data_file(), DeleteRuns::new());
        key.clear();
        if !self.equalities.is_empty() || !self.positions_by_partition.is_empty() {
            file.partition_key(key);
            for group in
                [&[], &key[..]].into_iter().filter_map(|key| self.equalities.get(key)).flatten()
            {
                group.find(file, sequence_number(entry)?, &mut runs);
            }
        }
        // A vector must include the positions of all earlier position delete files, so those are
        // left out.
        if let Some(vector) = own.and_then(|own| own.vector.as_ref()) {
            let sound = vector[0].sequence_number() >= Some(sequence_number(entry)?);
            ensure!(
                sound,
                Corrupt,
                "the deletion vector of {} is older than the file",
                quoted(file.file_path())
            );
            runs.push(DeleteRun { list: Arc::clone(vector), range: 0..1 });
            return Ok(runs);
        }
        let lists =
            [self.positions_by_partition.get(&key[..]), own.and_then(|own| own.positions.as_ref())];
        for list in lists.into_iter().flatten() {
            let number = Some(sequence_number(entry)?);
            let range =
                list.partition_point(|delete| delete.sequence_number() < number)..list.len();
            runs.extend((!range.is_empty()).then(|| DeleteRun { list: Arc::clone(list), range }));
        }
        Ok(runs)
    }
}

fn order_key(entry: &Entry) -> (Option<i64>, &str) {
    (entry.sequence_number(), entry.data_file().file_path())
}
