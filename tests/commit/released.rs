//! Tables that earlier releases wrote must open whole, and take new commits.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;
use crate::tables::assert_plans_as_recorded;

/// The tables in the crate, and those of the corpus if it lies beside the crate.
fn folders() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let own = fs::read_dir(root.join("tests/data/released")).unwrap();
    let corpus = fs::read_dir(root.join("../shared/corpus/released/tables")).into_iter().flatten();
    let folders = Vec::from_iter(own.chain(corpus).map(|entry| entry.unwrap().path()));
    assert!(!folders.is_empty());
    folders
}

fn assert_verifies(table: &Table) {
    for snapshot in table.metadata().snapshots() {
        assert_eq!(table.verify(snapshot.snapshot_id()).unwrap().findings, []);
    }
}

#[test]
fn released_tables_plan_verify_and_give_their_deleted_rows() {
    for folder in folders() {
        assert_plans_as_recorded(&folder);
        let table = Table::open(&folder).unwrap();
        assert_verifies(&table);
        let mut vectors = json!({});
        for task in plan(table.scan()) {
            if let Some(vector) = task.load_deletion_vector(table.storage()).unwrap() {
                vectors[task.data_file().file_path()] = vector.iter().collect();
            }
        }
        let recorded = fs::read_to_string(folder.join("dvs.json")).unwrap_or("{}".into());
        assert_eq!(vectors, recorded.parse::<Json>().unwrap());
    }
}

/// Copies a table into memory, under the location that it records.
fn in_memory(folder: &Path) -> (DirectoryCatalog, TableId) {
    let (store, table) = (Store::default(), Table::open(folder).unwrap());
    let location = table.metadata().location();
    for name in ["metadata", "data"] {
        for file in fs::read_dir(folder.join(name)).into_iter().flatten().map(Result::unwrap) {
            let stored = format!("{location}/{name}/{}", file.file_name().display());
            store.put(&stored, fs::read(file.path()).unwrap());
        }
    }
    let (warehouse, name) = location.rsplit_once('/').unwrap();
    (DirectoryCatalog::new(std::sync::Arc::new(store), warehouse), TableId::new([], name))
}

#[test]
fn released_tables_take_commits_and_keep_their_other_files() {
    for folder in folders() {
        let (catalog, id) = in_memory(&folder);
        let table = catalog.load_table(&id).unwrap();
        let before = plan(table.scan());
        let [removed, marked, ..] = &before[..] else { panic!("{folder:?} has too few files") };
        let mut tx = table.transaction();
        tx.add_file(file("new").with_partition(removed.data_file().partition().iter()));
        tx.remove_file(removed.data_file());
        let mut positions = marked.load_deletion_vector(table.storage()).unwrap();
        if table.metadata().format_version() == V3 {
            tx.add_dv(marked.data_file(), rows([0]));
            positions.get_or_insert_default().union_with(&rows([0]));
        }
        catalog.commit_transaction(&id, tx).unwrap();

        let table = catalog.load_table(&id).unwrap();
        assert_verifies(&table);
        let after = plan(table.scan());
        let lineage =
            |task: &FileScanTask| (task.data_file().clone(), task.entry().sequence_number());
        assert_eq!(after[0].data_file().file_path(), "new");
        assert!(after[1..].iter().map(lineage).eq(before[1..].iter().map(lineage)), "{folder:?}");
        assert_eq!(after[1].load_deletion_vector(table.storage()).unwrap(), positions);
    }
}
