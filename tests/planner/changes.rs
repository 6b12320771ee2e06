//! Changes between snapshots, judged by rows: the old rows with the changes are the new rows.

use std::collections::BTreeSet;

use fastrand::Rng;
use iceberg_manifest::changes::{Change, ChangeKind, Start};
use iceberg_manifest::*;
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::*;

/// The numbers of a table's rows. A file's path lists those that it holds.
type Rows = BTreeSet<u64>;

fn changes(scan: Scan<'_>, start: Start) -> Vec<Change> {
    scan.threads(1).changes(start).unwrap().map(Result::unwrap).collect()
}

fn summary(changes: &[Change]) -> Vec<String> {
    let path = |change: &Change| change.task().data_file().file_path().to_owned();
    changes.iter().map(|it| format!("{} {} {}", it.snapshot_id(), it.kind(), path(it))).collect()
}

fn numbers(file: &DataFile<'_>) -> impl Iterator<Item = u64> {
    file.file_path().split('-').skip(1).map(|number| number.parse().unwrap())
}

/// The rows of a file that are left after `deletes`.
fn left<'a>(
    table: &Table,
    file: &DataFile<'_>,
    deletes: impl Iterator<Item = &'a ManifestEntry<'static>>,
) -> Rows {
    let (stored, mut gone) = (Vec::from_iter(numbers(file)), Rows::new());
    for delete in deletes.map(ManifestEntry::data_file) {
        match delete.content_offset().zip(delete.content_size_in_bytes()) {
            Some((offset, size)) => {
                let blob =
                    table.storage().read_range(delete.file_path(), offset as u64, size as u64);
                let vector = DeletionVector::from_entry(delete, &blob.unwrap()).unwrap();
                gone.extend(vector.iter().map(|position| stored[position as usize]));
            }
            None => gone.extend(numbers(delete)),
        }
    }
    stored.into_iter().filter(|row| !gone.contains(row)).collect()
}

fn read(table: &Table, task: &FileScanTask) -> Rows {
    left(table, task.data_file(), task.deletes())
}

/// A table that takes random commits, and the rows that each snapshot should have.
struct History {
    _folder: TempDir,
    catalog: DirectoryCatalog,
    id: TableId,
    next_number: u64,
    states: Vec<(i64, Rows)>,
}

impl History {
    fn new(rng: &mut Rng) -> Self {
        let (folder, id) = (TempDir::new().unwrap(), TableId::new([], "t"));
        let catalog = DirectoryCatalog::open(folder.path()).unwrap();
        let field = PartitionField::new(2, 1000, "parity", Transform::Identity);
        let definition = TableDefinition::new(V3, schema("id long; parity long"))
            .partitioned_by(PartitionSpec::new(0, [field]).unwrap())
            .property("commit.manifest.min-count-to-merge", pick(rng, &["2", "4", "100"]));
        catalog.create_table(&id, &definition).unwrap();
        Self { _folder: folder, catalog, id, next_number: 0, states: Vec::new() }
    }

    fn table(&self) -> Table {
        self.catalog.load_table(&self.id).unwrap()
    }

    /// A file of rows that are all even or all odd.
    fn file(&mut self, rows: &[u64]) -> File {
        self.next_number += 1;
        let path = rows.iter().fold(format!("f{}", self.next_number), |to, n| format!("{to}-{n}"));
        DataFile::new(path, FileFormat::Parquet, rows.len() as i64, 900)
            .with_partition([Some(Value::Long(rows[0] as i64 % 2))])
    }

    fn roll_back(&mut self, rng: &mut Rng) {
        self.states.truncate(rng.usize(1..=self.states.len()));
        let (table, head) = (self.table(), self.states.last().unwrap().0);
        let mut json: Json = table.metadata().as_json().parse().unwrap();
        json["current-snapshot-id"] = head.into();
        json["refs"]["main"]["snapshot-id"] = head.into();
        std::fs::write(table.metadata_location(), json.to_string()).unwrap();
    }

    fn commit(&mut self, rng: &mut Rng) {
        let table = self.table();
        let (mut tx, mut tasks) = (table.transaction(), plan(table.scan().threads(1)));
        let mut rows = self.states.last().map_or(Rows::new(), |state| state.1.clone());
        rng.shuffle(&mut tasks);
        let is_compaction = !tasks.is_empty() && rng.u8(..5) == 0;
        for task in tasks.iter().take(rng.usize(usize::from(is_compaction)..3)) {
            let (file, live) = (task.data_file(), Vec::from_iter(read(&table, task)));
            match rng.u8(..4) {
                _ if is_compaction => {
                    tx.mark_compaction().remove_file(file.file_path());
                    if !live.is_empty() {
                        tx.add_file(self.file(&live));
                    }
                }
                0 => {
                    tx.remove_file(file.file_path());
                    rows.retain(|row| !live.contains(row));
                }
                1 if !live.is_empty() => {
                    tx.add_file(equality_deletes(self.file(&live[..1])));
                    rows.remove(&live[0]);
                }
                _ => {
                    let position = rng.usize(..numbers(file).count());
                    tx.add_dv(file.file_path(), DeletionVector::from_iter([position as u64]));
                    rows.remove(&numbers(file).nth(position).unwrap());
                }
            }
        }
        for _ in 0..if is_compaction { 0 } else { rng.usize(1..3) } {
            let first = 10 * self.next_number + rng.u64(..2);
            let (new, has_vector) = ([first, first + 2, first + 4], rng.u8(..5) == 0);
            let file = self.file(&new);
            if has_vector {
                tx.add_dv(file.file_path(), DeletionVector::from_iter([0]));
            }
            tx.add_file(file);
            rows.extend(&new[usize::from(has_vector)..]);
        }
        let snapshot = self.catalog.commit_transaction(&self.id, tx).unwrap();
        self.states.push((snapshot.snapshot_id(), rows));
    }
}

fn apply(table: &Table, change: &Change, rows: &mut Rows) {
    let (file, now) = (change.task().data_file(), read(table, change.task()));
    let gone = match change.kind() {
        ChangeKind::Added => return assert!(now.into_iter().all(|row| rows.insert(row))),
        ChangeKind::Removed => now,
        _ => &left(table, file, change.old_deletes()) - &now,
    };
    if let Some(positions) = change.load_deleted_positions(table.storage()).unwrap() {
        let at = |position| numbers(file).nth(position as usize).unwrap();
        assert_eq!(Rows::from_iter(positions.iter().map(at)), gone);
        assert_eq!(change.deleted_rows(), Some(gone.len() as u64));
    }
    assert!(gone.iter().all(|row| rows.remove(row)), "{change:?}");
}

#[test]
fn old_rows_and_changes_make_the_new_rows() {
    let mut counted_deletes = 0;
    for_seeds(25, |rng| {
        let mut history = History::new(rng);
        for step in 0..14 {
            if step > 0 && rng.u8(..10) == 0 {
                history.roll_back(rng);
            }
            history.commit(rng);
        }
        let (table, states) = (history.table(), &history.states);
        let (index, cache) = (index_of(&table), ManifestCache::new(1 << 20));
        for _ in 0..6 {
            let end = rng.usize(..states.len());
            let (start, mut rows) = match states[..=end].get(rng.usize(..end + 2)) {
                Some((id, rows)) => (Start::After(*id), rows.clone()),
                None => (Start::Oldest, Rows::new()),
            };
            let mut expected = states[end].1.clone();
            let mut scan = table.scan().snapshot(states[end].0);
            if rng.u8(..3) == 0 {
                scan = scan.filter(parse("parity = 1"));
                rows.retain(|row| row % 2 == 1);
                expected.retain(|row| row % 2 == 1);
            }
            let found = changes(scan.clone(), start);
            found.iter().for_each(|change| apply(&table, change, &mut rows));
            assert_eq!(rows, expected);
            counted_deletes += found.iter().filter(|it| it.deleted_rows() > Some(0)).count();

            for scan in [scan.clone().index(&index), scan.clone().cache(&cache), scan.cache(&cache)]
            {
                assert_eq!(format!("{:?}", changes(scan, start)), format!("{found:?}"));
            }
        }
    });
    assert!(counted_deletes > 50, "{counted_deletes}");
}

#[test]
fn a_commit_costs_two_lists_and_its_own_manifests() {
    let mut builder = TableBuilder::new(V2, "id int");
    (0..20).for_each(|number| _ = builder.add([file(number)]));
    let table = builder.commit().add([file("new")]).commit().table();
    assert_eq!(summary(&changes(table.scan(), Start::After(1))), ["2 added new"]);
    assert_eq!(
        builder.storage.take_reads(),
        [list_location(1), list_location(2), manifest_location(20)]
    );
}

#[test]
fn delete_files_come_with_the_files_that_they_hit_and_dropping_them_brings_rows_back() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.partition_by("identity id").add([partitioned("a", 1), partitioned("b", 2)]).commit();
    builder.add([position_deletes(partitioned("p", 2))]).commit().manifests.pop();
    let found = changes(builder.commit().table().scan(), Start::After(1));
    assert_eq!(summary(&found), ["2 rows_deleted b", "3 removed b", "3 added b"]);
    assert_eq!(found[0].new_deletes().next().unwrap().data_file().file_path(), "p");
    assert_eq!((found[0].deleted_rows(), found[2].ordinal()), (None, 1));
}

/// Appends `a`, overwrites with `b`, and appends `c` in a manifest that has the others too.
fn three_commits() -> TableBuilder {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.add([file("a")]).commit().add([file("b")]).commit().manifests.clear();
    let kept = |path, id| {
        let entry = ManifestEntry::new(Status::Existing, file(path)).with_snapshot_id(id);
        entry.with_sequence_number(id).with_file_sequence_number(id)
    };
    builder.add_entries([kept("a", 1), kept("b", 2), ManifestEntry::added(3, file("c"))]).commit();
    for append in [0, 2] {
        builder.json["snapshots"][append]["summary"]["operation"] = "append".into();
    }
    builder
}

#[test]
fn appends_pass_over_other_operations_and_survive_merges() {
    let table = three_commits().table();
    let sources = Sources::of(&table);
    for (start, expected) in [
        (Start::Oldest, &["a", "c"][..]),
        (Start::At(1), &["a", "c"]),
        (Start::After(1), &["c"]),
        (Start::After(3), &[]),
    ] {
        let tasks = sources.plan(table.scan().appends(start));
        assert_eq!(Vec::from_iter(tasks.iter().map(|it| it.data_file().file_path())), expected);
    }
    assert_eq!(paths(table.scan().snapshot(2).appends(Start::Oldest)), ["a"]);
}

#[test]
fn a_start_that_has_expired_or_is_no_ancestor_is_refused() {
    let mut builder = three_commits();
    let table = builder.table();
    let later = table.scan().snapshot(1).changes(Start::After(2));
    assert_error(later, ErrorKind::InvalidInput, "snapshot 2, is no ancestor of snapshot 1");
    assert_error(table.scan().appends(Start::At(9)).plan(), ErrorKind::NotFound, "snapshot 9");

    builder.json["snapshots"].as_array_mut().unwrap().remove(0);
    let table = builder.table();
    assert_error(table.scan().changes(Start::After(1)), ErrorKind::NotFound, "1 has expired");
    assert_eq!(paths(table.scan().appends(Start::After(1))), ["c"]);
    let all = changes(table.scan(), Start::Oldest);
    assert_eq!(summary(&all), ["2 added a", "2 added b", "3 added c"]);
}
