//! A rewrite copies the compressed blocks that it does not change.

use crate::support::*;

/// The stored bytes of each block of the head's manifest of existing files.
fn blocks(table: &Fixture, snapshot: &Snapshot) -> Vec<Vec<u8>> {
    let manifests = table.manifests(snapshot);
    let largest = manifests.iter().max_by_key(|manifest| manifest.manifest_length()).unwrap();
    let bytes = table.store.get(largest.manifest_path());
    let blocks = Vec::from_iter(FileHeader::new(&bytes).unwrap().blocks().map(Result::unwrap));
    let ends = blocks.iter().skip(1).map(|block| block.offset as usize).chain([bytes.len()]);
    // A block ends with the file's own 16-byte marker.
    blocks
        .iter()
        .zip(ends)
        .map(|(block, end)| bytes[block.offset as usize..end - 16].into())
        .collect()
}

fn name(number: usize) -> String {
    format!("{number:0200}")
}

/// One manifest of existing files, compressed at a level that no later commit uses.
fn rewritten_once(version: FormatVersion) -> (Fixture, Vec<Vec<u8>>) {
    let table = Fixture::new(version);
    table.commit(adding((0..2000).map(|number| file(name(number)))));
    table.set("write.manifest.compression-level", 0);
    let before = blocks(&table, &table.commit(removing(name(0))));
    table.set("write.manifest.compression-level", 6);
    assert!(before.len() >= 7);
    (table, before)
}

fn tasks(table: &Fixture) -> Vec<ManifestEntry<'static>> {
    let tasks = table.table().scan().plan().unwrap();
    tasks.map(|task| task.unwrap().entry().clone()).collect()
}

#[test]
fn only_blocks_with_a_changed_entry_are_compressed_again() {
    for version in [V1, V2, V3] {
        let (table, before) = rewritten_once(version);
        let mut expected = tasks(&table);
        expected.retain(|entry| entry.data_file().file_path() != name(1000));
        let snapshot = table.commit(removing(name(1000)));

        // The first block loses its deleted entry, and the last may be too small to keep.
        let after = blocks(&table, &snapshot);
        let changed = before[..before.len() - 1].iter().filter(|block| !after.contains(block));
        assert_eq!(changed.count(), 2);
        assert_eq!(tasks(&table), expected);
        assert_eq!(table.table().verify(snapshot.snapshot_id()).unwrap().findings, []);
    }
}

#[test]
fn a_merge_copies_the_blocks_of_a_large_manifest() {
    let (table, before) = rewritten_once(V3);
    table.set("commit.manifest.min-count-to-merge", 3);
    table.commit(adding([file("a")]));
    let snapshot = table.commit(adding([file("b")]));
    assert_eq!((table.manifests(&snapshot).len(), tasks(&table).len()), (2, 2001));
    let after = blocks(&table, &snapshot);
    assert!(before[1..before.len() - 1].iter().all(|block| after.contains(block)));
}

#[test]
fn another_codec_or_version_copies_none() {
    let changes: [fn(&Fixture); 2] = [
        |table| table.set("write.manifest.compression-codec", "snappy"),
        |table| table.upgrade(V3),
    ];
    for change in changes {
        let (table, before) = rewritten_once(V2);
        change(&table);
        let after = blocks(&table, &table.commit(removing(name(1000))));
        assert!(before.iter().all(|block| !after.contains(block)));
        assert_eq!(tasks(&table).len(), 1998);
    }
}
