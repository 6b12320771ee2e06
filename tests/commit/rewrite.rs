//! Rewriting a branch's manifests.

use std::collections::BTreeSet;

use crate::support::*;

/// Twelve manifests that each have files of five partitions.
fn scattered(version: FormatVersion) -> Fixture {
    let table = Fixture::partitioned(version, "int");
    for commit in 0..12 {
        table
            .try_commit(adding((0..50).map(|n| partitioned(format!("{commit}-{n}"), n % 5))))
            .unwrap();
    }
    table
}

fn rewrite(table: &Fixture, options: RewriteManifestsOptions) -> Option<Snapshot> {
    let snapshot = rewrite_manifests(&table.catalog, &table.id, &options).unwrap()?;
    assert_eq!(table.table().verify(snapshot.snapshot_id()).unwrap().findings, []);
    assert_eq!(table.orphans(), BTreeSet::new());
    Some(snapshot)
}

/// All that a file inherits.
fn lineage(table: &Fixture) -> BTreeSet<(String, [Option<i64>; 4])> {
    let describe = |task: &FileScanTask| {
        let (entry, file) = (task.entry(), task.data_file());
        (
            file.file_path().into(),
            [
                entry.snapshot_id(),
                entry.sequence_number(),
                entry.file_sequence_number(),
                file.first_row_id(),
            ],
        )
    };
    plan(table.table().scan()).iter().map(describe).collect()
}

#[test]
fn files_keep_their_lineage_and_come_in_order_of_partition() {
    for (version, memory_bytes) in [(V1, 1 << 20), (V2, 2000), (V3, 2000), (V3, 1 << 20)] {
        let table = scattered(version);
        table.commit(removing("3-3"));
        let before = lineage(&table);
        let snapshot =
            rewrite(&table, RewriteManifestsOptions::new().memory_bytes(memory_bytes)).unwrap();
        assert_eq!((snapshot.operation().unwrap(), lineage(&table)), ("replace".into(), before));
        let [manifest] = &table.manifests(&snapshot)[..] else {
            panic!("one manifest has room for all")
        };
        let entries = table.entries(manifest);
        assert!(entries.iter().all(|entry| entry.status() == Status::Existing));
        assert!(entries.iter().map(|entry| entry.data_file().partition().get(0)).is_sorted());
        assert!(rewrite(&table, RewriteManifestsOptions::new()).is_none());
    }
}

#[test]
fn a_small_target_gives_manifests_that_prune() {
    let table = scattered(V2);
    table.set("commit.manifest.target-size-bytes", 8000);
    table.set("write.manifest.compression-codec", "uncompressed");
    let manifests =
        table.manifests(&rewrite(&table, RewriteManifestsOptions::new()).unwrap()).len() as u64;
    let mut tasks = table.table().scan().filter("p = 2".parse().unwrap()).plan().unwrap();
    assert_eq!(tasks.by_ref().count(), 120);
    assert!(
        tasks.report().data.manifests_opened * 2 <= manifests,
        "{manifests} {:?}",
        tasks.report()
    );
}

#[test]
fn what_others_commit_meanwhile_is_kept() {
    for rival in [adding([partitioned("late", 1)]), removing("0-0"), marking("0-1", [1])] {
        let (table, expected) = (scattered(V3), scattered(V3));
        expected.commit(&rival);
        table.interrupt(|table| _ = table.commit(rival));
        rewrite(&table, RewriteManifestsOptions::new()).unwrap();
        assert_eq!((table.state(), table.snapshot_ids().len()), (expected.state(), 14));
    }
}
