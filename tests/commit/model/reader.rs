//! Reading a snapshot as an engine would, and comparing it with the model.

use std::collections::{BTreeMap, BTreeSet};

use super::state::{Data, Deletes, Row, State};
use crate::support::*;

/// What the files hold, by path.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) data: BTreeMap<String, Data>,
    pub(super) deletes: BTreeMap<String, Deletes>,
}

impl Contents {
    pub(super) fn check_rows(&self, table: &Table, snapshot_id: i64, state: &State) {
        let tasks = plan(table.scan().snapshot(snapshot_id).threads(1));
        let read = |task: &FileScanTask| {
            let (entry, path) = (task.entry(), task.data_file().file_path().to_owned());
            let numbers = (entry.sequence_number().unwrap(), entry.file_sequence_number().unwrap());
            (path, numbers, self.live_rows(table, task))
        };
        let mut found = Vec::from_iter(tasks.iter().map(read));
        found.sort();
        let expected = state.files.iter().map(|(path, data)| {
            (path.clone(), data.numbers, Vec::from_iter(data.live().map(|(_, row)| row)))
        });
        assert_eq!(found, Vec::from_iter(expected));
    }

    fn live_rows(&self, table: &Table, task: &FileScanTask) -> Vec<Row> {
        let path = task.data_file().file_path();
        let mut dead = task.load_deletion_vector(table.storage()).unwrap().unwrap_or_default();
        let mut keys = BTreeSet::new();
        for file in task.deletes().map(ManifestEntry::data_file) {
            match self.deletes.get(file.file_path()) {
                Some(Deletes::Keys(_, key)) => _ = keys.insert(*key),
                Some(Deletes::Positions { data_file, positions, .. }) => {
                    dead.extend(positions.iter().copied().filter(|_| data_file == path));
                }
                None => assert!(file.is_deletion_vector()),
            }
        }
        let is_live =
            |(position, row): &(u64, Row)| !dead.contains(*position) && !keys.contains(&row.key);
        (0..).zip(self.data[path].rows.iter().copied()).filter(is_live).map(|it| it.1).collect()
    }
}

/// The live files of every kind, from the manifests alone.
pub(super) fn live_files(table: &Fixture, snapshot: &Snapshot) -> Vec<File> {
    let entries = table.manifests(snapshot).into_iter().flat_map(|it| table.entries(&it));
    entries.filter(ManifestEntry::is_alive).map(ManifestEntry::into_data_file).collect()
}

pub(super) fn check_totals(snapshot: &Snapshot, files: &[File]) {
    use FileContent::*;
    let sum = |of: &dyn Fn(&File) -> i64| files.iter().map(of).sum::<i64>();
    let records = |content| sum(&|it| i64::from(it.content() == content) * it.record_count());
    let summary = snapshot.summary();
    for (key, total) in [
        ("total-data-files", sum(&|it| (it.content() == Data).into())),
        ("total-delete-files", sum(&|it| (it.content() != Data).into())),
        (
            "total-files-size",
            sum(&|it| it.content_size_in_bytes().unwrap_or(it.file_size_in_bytes())),
        ),
        ("total-records", records(Data)),
        ("total-position-deletes", records(PositionDeletes)),
        ("total-equality-deletes", records(EqualityDeletes)),
    ] {
        assert_eq!(summary[key], total.to_string(), "{key}");
    }
}

/// A file keeps the row ids that it had in the parent, or gets some of the snapshot's own, which
/// no other snapshot has.
pub(super) fn check_row_ids(snapshot: &Snapshot, files: &[File], parent: &[File]) {
    let own = snapshot.first_row_id().zip(snapshot.added_rows());
    let mut used = BTreeSet::new();
    for file in files.iter().filter(|file| file.content() == FileContent::Data) {
        let Some((first, added)) = own else {
            assert_eq!(file.first_row_id(), None);
            continue;
        };
        let start = file.first_row_id().unwrap();
        let ids = start..start + file.record_count();
        let earlier = parent.iter().find(|it| it.file_path() == file.file_path());
        match earlier.and_then(DataFile::first_row_id) {
            Some(earlier) => assert_eq!(start, earlier),
            None => assert!(first <= ids.start && ids.end <= first + added),
        }
        ids.for_each(|id| assert!(used.insert(id)));
    }
}
