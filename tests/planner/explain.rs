//! The report of what a scan skipped, and why.

use iceberg_manifest::*;

use crate::support::*;

fn builder() -> TableBuilder {
    let mut builder = TableBuilder::new(V2, "id int; region string");
    let file = |region: &str, low: i32| {
        bounded(format!("{region}{low}"), low, low + 9).with_partition([Some(region.into())])
    };
    let removed = ManifestEntry::new(Status::Deleted, file("eu", 0))
        .with_snapshot_id(1)
        .with_sequence_number(1);
    builder.partition_by("identity region").add_entries([removed]);
    builder.add([file("af", 0), file("as", 0)]).add([file("eu", 50)]);
    builder.add([file("eu", 0), file("eu", 10), file("eu", 20), file("us", 0)]);
    builder.add([position_deletes(file("eu", 1)), position_deletes(file("us", 1))]).commit();
    builder
}

const FILTER: &str = "region = 'eu' AND id < 5";

fn levels(counts: PruningCounts) -> ([u64; 5], [u64; 4]) {
    let c = counts;
    (
        [
            c.manifests,
            c.manifests_skipped_by_counts,
            c.manifests_skipped_by_summaries,
            c.manifests_skipped_by_cache,
            c.manifests_opened,
        ],
        [c.files, c.files_skipped_by_partition, c.files_skipped_by_metrics, c.files_kept],
    )
}

#[test]
fn each_level_counts_what_it_skipped_and_the_bytes_are_those_read() {
    let builder = builder();
    let report = report(scan(&builder.table(), FILTER));
    assert_eq!(levels(report.data), ([4, 1, 1, 0, 2], [5, 1, 3, 1]));
    assert_eq!(levels(report.deletes), ([1, 0, 0, 0, 1], [2, 1, 0, 1]));
    let read = builder
        .storage
        .take_reads()
        .into_iter()
        .map(|location| builder.storage.get(&location).len());
    assert_eq!(report.bytes_read, read.sum::<usize>() as u64);
    assert_eq!((report.snapshot_id, report.manifests), (Some(1), vec![]));
}

#[test]
fn each_manifest_has_the_predicate_and_bounds_that_decided_it() {
    let (table, cache) = (builder().table(), ManifestCache::new(1 << 20));
    plan(scan(&table, FILTER).cache(&cache));
    let report = report(scan(&table, FILTER).cache(&cache).explain(true));
    assert_eq!(levels(report.data).0, [4, 1, 1, 1, 0]);
    assert!(report.manifests.iter().map(|m| m.location.clone()).eq((0..5).map(manifest_location)));
    assert_eq!(
        Vec::from_iter(report.manifests.iter().map(|m| (m.decision, &*m.reason))),
        [
            (Decision::SkippedByCounts, "it has no live file"),
            (Decision::SkippedBySummaries, "region_1000 = 'eu' cannot hold in ['af', 'as']"),
            (Decision::SkippedByCache, "id < 5 cannot hold in [50, 59]"),
            (Decision::ServedByCache, "region_1000 = 'eu' may hold in ['eu', 'us']"),
            (Decision::ServedByCache, "region_1000 = 'eu' may hold in ['eu', 'us']"),
        ]
    );
}

#[test]
fn a_reason_stays_short_and_says_when_partitions_play_no_part() {
    let table = builder().table();
    let reason =
        |filter: &str| report(scan(&table, filter).explain(true)).manifests.remove(1).reason;
    assert_eq!(reason("id = 1"), "the filter says nothing of its partitions");
    assert_eq!(reason("id = 0.5"), "the filter matches no row");
    let chain = |test: &str| {
        Vec::from_iter((100..999).map(|n| format!("region {test} 'x{n}'"))).join(" OR ")
    };
    assert_eq!(
        reason(&chain("=")),
        "region_1000 IN (899 values, 'x100' to 'x998') cannot hold in ['af', 'as']"
    );
    let long = reason(&chain(">"));
    assert!(long.len() < 300 && long.ends_with("and more"), "{long}");
}

#[test]
fn deletes_are_not_read_if_no_data_manifest_is_left() {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.add([bounded("a", 0, 9)]).add([vector("v", 4, "a")]).commit();
    let (table, cache) = (builder.table(), ManifestCache::new(1 << 20));
    assert_eq!(report(scan(&table, "id = 50").cache(&cache)).deletes.manifests_opened, 1);
    let report = report(scan(&table, "id = 50").cache(&cache).explain(true));
    assert_eq!(report.deletes.manifests_skipped_without_data, 1);
    assert_eq!(report.manifests[1].decision, Decision::SkippedWithoutData);
}
