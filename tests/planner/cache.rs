//! What the cache spares a scan. That it changes no result is a property in `rows`.

use std::sync::{Arc, Barrier};
use std::{io, thread};

use iceberg_manifest::*;

use crate::support::*;

/// Manifest `n` has two files, whose ids lie between `offset + 10 * n` and nine more.
fn builder(manifests: i32, offset: i32) -> TableBuilder {
    let mut builder = TableBuilder::new(V2, "id int; other int");
    for low in (0..manifests).map(|n| offset + 10 * n) {
        builder.add([bounded(low, low, low + 4), bounded(low + 5, low + 5, low + 9)]);
    }
    builder.commit();
    builder
}

/// How many data manifests a scan with `cache` opens. Its tasks must be those of a scan without.
fn opened(table: &Table, filter: &str, cache: &ManifestCache) -> u64 {
    let mut tasks = scan(table, filter).cache(cache).plan().unwrap();
    assert_eq!(Vec::from_iter(tasks.by_ref().map(Result::unwrap)), plan(scan(table, filter)));
    tasks.report().data.manifests_opened
}

#[test]
fn a_later_filter_on_the_same_column_leaves_manifests_unread() {
    let (builder, cache) = (builder(5, 0), ManifestCache::new(1 << 20));
    let table = builder.table();
    assert_eq!(paths(scan(&table, "id = 7").cache(&cache)), ["5"]);
    assert_eq!(builder.storage.take_reads().len(), 6);
    assert_eq!(paths(scan(&table, "id = 31").cache(&cache.clone())), ["30"]);
    assert_eq!(paths(table.scan().cache(&cache)).len(), 10);
    assert_eq!(builder.storage.take_reads(), [""; 0]);
}

#[test]
fn loading_another_column_keeps_the_first() {
    let (table, cache) = (builder(5, 0).table(), ManifestCache::new(1 << 20));
    let filters = ["id = 7", "other = 7", "id = 7", "id = 7 AND other = 7", "id = 7 OR other = 7"];
    assert_eq!(filters.map(|filter| opened(&table, filter, &cache)), [5, 5, 0, 0, 0]);
}

#[test]
fn manifests_serve_later_snapshots_and_a_promoted_column() {
    let (mut builder, cache) = (builder(5, 0), ManifestCache::new(1 << 20));
    assert_eq!(opened(&builder.table(), "id = 7", &cache), 5);
    let table = builder.add([bounded("new", 90, 99)]).commit().table();
    assert_eq!([(); 2].map(|()| opened(&table, "id = 7", &cache)), [1, 0]);
    let table = builder.evolve("id long").table();
    assert_eq!(paths(scan(&table, "id = 7 OR id > 3000000000").cache(&cache)), ["5"]);
    assert_eq!(opened(&table, "id = 7", &cache), 0);
}

#[test]
fn a_table_made_anew_in_the_same_place_is_not_taken_for_the_old_one() {
    let cache = ManifestCache::new(1 << 20);
    assert_eq!(paths(scan(&builder(1, 0).table(), "id = 7").cache(&cache)), ["5"]);
    let mut anew = builder(1, 100);
    anew.json["table-uuid"] = "00000000-0000-4000-8000-000000000000".into();
    assert_eq!(paths(scan(&anew.table(), "id = 107").cache(&cache)), ["105"]);
}

#[test]
fn a_full_cache_forgets_the_manifests_used_least_recently() {
    let mut builder = builder(4, 0);
    let all = std::mem::take(&mut builder.manifests);
    for manifest in all {
        builder.manifests = vec![manifest];
        builder.commit();
    }
    let table = builder.table();
    let opens = |cache: &ManifestCache, snapshot| {
        report(scan(&table, "id >= 0").snapshot(snapshot).cache(cache)).data.manifests_opened
    };
    let roomy = ManifestCache::new(1 << 20);
    assert_eq!([2, 3, 4].map(|snapshot| opens(&roomy, snapshot)), [1; 3]);
    // The fourth manifest's ranges and list need a little room too.
    let limit = roomy.bytes() + roomy.bytes() / 8;
    let for_three = ManifestCache::new(limit);
    assert_eq!(
        [2, 3, 4, 2, 5, 2, 4, 3].map(|snapshot| opens(&for_three, snapshot)),
        [1, 1, 1, 0, 1, 0, 0, 1]
    );
    assert!(for_three.bytes() <= limit);
}

#[test]
fn a_cache_too_small_for_the_manifests_still_skips_them_by_their_ranges() {
    let mut builder = TableBuilder::new(V2, "id int");
    for low in [0, 1000, 2000] {
        builder.add((low..low + 1000).map(|n| bounded(n, n, n)));
    }
    let (table, cache) = (builder.commit().table(), ManifestCache::new(5000));
    assert_eq!([7, 1500, -1].map(|id| opened(&table, &format!("id = {id}"), &cache)), [3, 1, 0]);
}

#[test]
fn delete_manifests_are_cached_too() {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.add([bounded("a", 0, 9)]).commit().add([vector("v", 4, "a")]);
    let table = builder.add([equality_deletes(bounded("e", 3, 4))]).commit().table();
    let scan = table.scan().cache(&ManifestCache::new(1 << 20));
    plan(scan.clone());
    builder.storage.take_reads();
    assert_eq!(delete_paths(&plan(scan)[0]), ["e", "v"]);
    assert_eq!(builder.storage.take_reads(), [""; 0]);
}

#[test]
fn a_read_that_brought_the_wrong_bytes_is_not_cached() {
    let mut builder = builder(1, 0);
    builder.add([bounded("stranger", 500, 509), bounded("another", 500, 509)]);
    let (table, cache) = (builder.table(), ManifestCache::new(1 << 20));
    let (location, storage) = (manifest_location(0), &builder.storage);
    let sound = storage.get(&location);
    for wrong in [storage.get(&manifest_location(1)), sound[..sound.len() - 20].to_vec()] {
        storage.put(&location, wrong);
        _ = try_plan(scan(&table, "id = 7").cache(&cache));
    }
    storage.put(&location, sound);
    assert_eq!(paths(scan(&table, "id = 7").cache(&cache)), ["5"]);
}

/// Holds each read of the list back until all the scans have begun theirs.
#[derive(Debug)]
struct StartTogether(Arc<MemoryStorage>, Barrier);

impl Storage for StartTogether {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        if location == list_location(1) {
            self.1.wait();
        } else {
            thread::sleep(std::time::Duration::from_millis(10));
        }
        self.0.read(location)
    }
}

#[test]
fn scans_that_miss_the_same_manifest_at_once_read_it_once() {
    const SCANS: usize = 6;
    let (builder, cache) = (builder(5, 0), ManifestCache::new(1 << 20));
    let storage = Arc::new(StartTogether(builder.storage.clone(), Barrier::new(SCANS)));
    let table = Table::new(storage, "", builder.table().metadata().clone());
    let scans = [(); SCANS].map(|()| scan(&table, "id > 40").cache(&cache).plan().unwrap());
    thread::scope(|scope| {
        for tasks in scans {
            scope.spawn(|| assert_eq!(tasks.map(Result::unwrap).count(), 2));
        }
    });
    let mut reads = builder.storage.take_reads();
    reads.retain(|location| *location != list_location(1));
    assert_eq!(reads, Vec::from_iter((0..5).map(manifest_location)));
}
