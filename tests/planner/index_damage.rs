//! An index that is damaged, or that another release wrote.

use std::path::Path;
use std::sync::Arc;

use iceberg_manifest::index::{Index, IndexOptions};
use iceberg_manifest::*;

use crate::support::*;

const ROOT: &str = "memory://index/root";
const FILTER: &str = "id BETWEEN 20 AND 70";

fn indexed() -> (Table, Index, Arc<MemoryStorage>) {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.add((0..40).map(|id| bounded(id, id, id))).add([bounded("b", 60, 69)]).commit();
    builder.add([vector("v", 4, "30"), equality_deletes(bounded("e", 65, 66))]).commit();
    let (table, (index, storage)) = (builder.table(), new_index());
    table.update_index(&index, &IndexOptions::new()).unwrap();
    (table, index, storage)
}

/// Plans from the index, expects the right tasks, and returns the warnings.
#[track_caller]
fn warnings(table: &Table, index: &Index, expected: &[FileScanTask]) -> Vec<String> {
    let mut tasks = scan(table, FILTER).index(index).plan().unwrap();
    assert_eq!(Vec::from_iter(tasks.by_ref().map(Result::unwrap)), expected);
    tasks.report().warnings.clone()
}

#[test]
fn no_flipped_bit_or_cut_changes_a_plan() {
    let (table, index, storage) = indexed();
    let expected = plan(scan(&table, FILTER));
    let (mut noticed, mut all) = (0, 0);
    for location in storage.locations() {
        let sound = storage.get(&location);
        for at in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[at] ^= 1 << (at % 8);
            storage.put(&location, flipped);
            noticed += warnings(&table, &index, &expected).len();
            all += 1;
        }
        for length in (0..sound.len()).step_by(37) {
            storage.put(&location, &sound[..length]);
            let said = warnings(&table, &index, &expected);
            assert!(said.len() == 1 && said[0].contains(&location), "{said:?}");
        }
        storage.put(&location, sound);
    }
    // The other bytes are in pages that this plan does not read.
    assert!(noticed > all * 3 / 4, "{noticed} of {all}");
}

#[test]
fn an_update_repairs_damage_and_says_so() {
    let damages: [fn(&MemoryStorage, &str); 3] = [
        |storage, location| storage.put(location, "junk"),
        |storage, location| storage.remove(location),
        |storage, location| {
            let mut bytes = storage.get(location);
            bytes[30] ^= 1;
            storage.put(location, bytes);
        },
    ];
    for (damage, file) in damages.into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        let (table, index, storage) = indexed();
        let (expected, location) = (plan(scan(&table, FILTER)), storage.locations().remove(file));
        damage(&storage, &location);
        let has_root = storage.locations().contains(&ROOT.into());
        assert_eq!(warnings(&table, &index, &expected).len(), 1);
        let report = table.update_index(&index, &IndexOptions::new()).unwrap();
        assert_eq!((report.manifests_added, report.warnings.len()), (3, has_root.into()));
        assert_eq!(warnings(&table, &index, &expected), [""; 0]);
    }
}

#[test]
fn an_index_of_a_later_version_is_left_alone() {
    let (table, index, storage) = indexed();
    let mut root = storage.get(ROOT);
    root[8] = 2;
    storage.put(ROOT, root.clone());
    assert!(warnings(&table, &index, &plan(scan(&table, FILTER)))[0].contains("has version 2"));
    let updated = table.update_index(&index, &IndexOptions::new());
    assert_error(updated, ErrorKind::Unsupported, "has version 2");
    assert_eq!(storage.get(ROOT), root);
}

#[test]
fn a_plan_goes_on_from_the_manifests_if_an_update_deletes_its_segment() {
    let (table, index, storage) = indexed();
    let mut planner =
        table.metadata().scan().filter(parse(FILTER)).index(&index).planner().unwrap();
    let (mut tasks, mut segment_reads) = (Vec::new(), 0);
    while let Some(job) = planner.next_job() {
        let read = match job.range() {
            Some(range) if range.is_empty() => Ok(Vec::new()),
            Some(range) => {
                segment_reads += 1;
                if segment_reads == 3 {
                    table.update_index(&index, &IndexOptions::new().rebuild(true)).unwrap();
                }
                storage.read_range(job.location(), range.start, range.end - range.start)
            }
            None => table.storage().read(job.location()).or_else(|_| storage.read(job.location())),
        };
        tasks.extend(planner.complete(job.run_range(read)).unwrap());
    }
    assert!(planner.is_done() && planner.report().warnings.len() == 1);
    assert_eq!(tasks, plan(scan(&table, FILTER)));
}

/// `tests/data/index/v1/NAME` is the index of `tests/data/tables/NAME`, in version 1 of the format.
#[test]
fn stored_indexes_of_every_format_version_serve_whole_plans() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    let folders = Vec::from_iter(data.join("index/v1").read_dir().unwrap().map(Result::unwrap));
    assert!(!folders.is_empty());
    for folder in folders {
        let path = data.join("tables").join(folder.file_name());
        let table = Table::open(&path).unwrap();
        let index = Index::at(folder.path().to_str().unwrap());
        let index = index.with_storage(Arc::new(LocalStorage::new()));
        let ids = table.metadata().current_schema().fields().iter().map(Field::id);
        for line in std::fs::read_to_string(path.join("plans.jsonl")).unwrap().lines() {
            let case: serde_json::Value = line.parse().unwrap();
            if case["snapshot_id"].is_null() {
                let filter = case["filter"].as_str().unwrap_or("true");
                let scan = scan(&table, filter).keep_statistics(ids.clone());
                assert_eq!(plan(scan.clone().index(&index)), plan(scan.clone()));
                let ScanReport { data, deletes, warnings, .. } = report(scan.index(&index));
                assert_eq!(
                    (data.manifests_opened, deletes.manifests_opened, warnings),
                    (0, 0, vec![])
                );
            }
        }
    }
}
