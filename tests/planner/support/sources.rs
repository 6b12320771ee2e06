//! Planning from a cache or an index, which must never change a plan.

use std::io;
use std::sync::Arc;

use iceberg_manifest::index::{Index, IndexOptions};
use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use super::{MemoryStorage, plan};

/// An empty index in memory, apart from any table.
pub fn new_index() -> (Index, Arc<MemoryStorage>) {
    let storage = Arc::new(MemoryStorage::default());
    (Index::at("memory://index").with_storage(storage.clone()), storage)
}

pub fn index_of(table: &Table) -> Index {
    let (index, _) = new_index();
    table.update_index(&index, &IndexOptions::new().threads(1)).unwrap();
    index
}

/// The table with no ref but `main`, which points at this snapshot.
fn rolled_back(table: &Table, snapshot_id: i64) -> Table {
    #[derive(Debug)]
    struct StorageOf(Table);
    impl Storage for StorageOf {
        fn read(&self, location: &str) -> io::Result<Vec<u8>> {
            self.0.storage().read(location)
        }
    }
    let mut json: Json = table.metadata().as_json().parse().unwrap();
    json["current-snapshot-id"] = snapshot_id.into();
    json["refs"] = json!({"main": {"snapshot-id": snapshot_id, "type": "branch"}});
    let metadata = TableMetadata::from_json(json.to_string().as_bytes()).unwrap();
    Table::new(Arc::new(StorageOf(table.clone())), table.metadata_location(), metadata)
}

/// A cache, a whole index, and an index that was made at an older snapshot.
pub struct Sources {
    cache: ManifestCache,
    pub whole: Index,
    stale: Index,
}

impl Sources {
    pub fn of(table: &Table) -> Self {
        let snapshots = table.metadata().snapshots();
        let older = snapshots.get(snapshots.len().saturating_sub(1) / 2);
        let older = older.map_or(table.clone(), |it| rolled_back(table, it.snapshot_id()));
        Self {
            cache: ManifestCache::new(16 << 20),
            whole: index_of(table),
            stale: index_of(&older),
        }
    }

    /// The tasks of the scan, which must be the same from every source.
    #[track_caller]
    pub fn plan(&self, scan: Scan<'_>) -> Vec<FileScanTask> {
        let expected = plan(scan.clone());
        let scans = [
            ("a cold cache", scan.clone().cache(&self.cache)),
            ("a warm cache", scan.clone().cache(&self.cache)),
            ("a whole index", scan.clone().index(&self.whole)),
            ("a stale index", scan.clone().index(&self.stale)),
            ("an index and a cache", scan.index(&self.stale).cache(&ManifestCache::new(1 << 20))),
        ];
        for (source, scan) in scans {
            let mut tasks = scan.plan().unwrap();
            let found = Vec::from_iter(tasks.by_ref().map(Result::unwrap));
            assert_eq!(found, expected, "from {source}");
            let warnings = &tasks.report().warnings;
            assert!(!warnings.iter().any(|it| it.contains("index")), "{warnings:?}");
        }
        expected
    }
}
