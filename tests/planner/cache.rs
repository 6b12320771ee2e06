//! What the cache lets a scan skip. That it changes no result is a property in `rows`.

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

fn opened(table: &Table, filter: &str, cache: &ManifestCache) -> u64 {
    assert_eq!(plan(scan(table, filter).cache(&ManifestCache::new(0))), plan(scan(table, filter)));
    report(scan(table, filter).cache(cache)).data.manifests_opened
}

#[test]
fn a_later_filter_on_the_same_column_leaves_manifests_unread() {
    let (builder, cache) = (builder(5, 0), ManifestCache::new(1 << 20));
    let table = builder.table();
    assert_eq!(paths(scan(&table, "id = 7").cache(&cache)), ["5"]);
    assert_eq!(builder.storage.take_reads().len(), 6);
    assert_eq!(paths(scan(&table, "id = 31").cache(&cache.clone())), ["30"]);
    assert_eq!(builder.storage.take_reads(), [list_location(1), manifest_location(3)]);
    assert_eq!(opened(&table, "id IS NULL", &cache), 0);
}

#[test]
fn learning_another_column_keeps_the_first() {
    let (table, cache) = (builder(5, 0).table(), ManifestCache::new(1 << 20));
    let filters = ["id = 7", "other = 7", "id = 7", "id = 7 AND other = 7", "id = 7 OR other = 7"];
    assert_eq!(filters.map(|filter| opened(&table, filter, &cache)), [5, 5, 1, 1, 5]);
}

#[test]
fn what_was_learnt_serves_later_snapshots_until_the_column_is_promoted() {
    let (mut builder, cache) = (builder(5, 0), ManifestCache::new(1 << 20));
    assert_eq!(opened(&builder.table(), "id = 7", &cache), 5);
    let table = builder.add([bounded("new", 90, 99)]).commit().table();
    assert_eq!([(); 2].map(|()| opened(&table, "id = 7", &cache)), [2, 1]);
    let table = builder.evolve("id long").table();
    assert_eq!([(); 2].map(|()| opened(&table, "id = 7", &cache)), [6, 1]);
}

#[test]
fn a_table_made_anew_in_the_same_place_is_not_taken_for_the_old_one() {
    let cache = ManifestCache::new(1 << 20);
    assert_eq!(paths(scan(&builder(1, 0).table(), "id = 7").cache(&cache)), ["5"]);
    assert_eq!(paths(scan(&builder(1, 100).table(), "id = 107").cache(&cache)), ["105"]);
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
        report(scan(&table, "id = -1").snapshot(snapshot).cache(cache)).data.manifests_opened
    };
    let roomy = ManifestCache::new(1 << 20);
    assert_eq!([2, 3, 4].map(|snapshot| opens(&roomy, snapshot)), [1; 3]);
    let for_three = ManifestCache::new(roomy.bytes());
    assert_eq!(
        [2, 3, 4, 2, 5, 2, 4, 3].map(|snapshot| opens(&for_three, snapshot)),
        [1, 1, 1, 0, 1, 0, 0, 1]
    );
    assert_eq!(for_three.bytes(), roomy.bytes());
}
