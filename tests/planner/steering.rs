//! Changing a plan while it runs: narrowing its filter, skipping jobs, and stopping at a limit.

use iceberg_manifest::*;

use crate::support::*;

/// Manifests of one file each. The file `n` has the ten ids from `10 n`.
fn tens(count: i32) -> TableBuilder {
    let mut builder = TableBuilder::new(V3, "id int");
    (0..count).for_each(|n| _ = builder.add([bounded(n, 10 * n, 10 * n + 9)]));
    builder.commit();
    builder
}

fn path(task: Result<FileScanTask>) -> String {
    task.unwrap().data_file().file_path().into()
}

#[test]
fn narrowing_leaves_unread_the_manifests_that_it_rules_out() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.partition_by("identity id");
    (0..6).for_each(|n| _ = builder.add([partitioned(n, n)]));
    let table = builder.commit().table();

    let mut tasks = scan(&table, "id < 5").residuals(true).plan().unwrap();
    assert_eq!(tasks.next().map(path).unwrap(), "0");
    assert_error(tasks.narrow(parse("nope = 1")), ErrorKind::InvalidInput, "nope");
    tasks.narrow(parse("id > 1")).unwrap();
    tasks.narrow(parse("id IN (1, 3, 5)")).unwrap();
    assert_eq!(Vec::from_iter(tasks.map(path)), ["3"]);
    let reads = [list_location(1), manifest_location(0), manifest_location(3)];
    assert_eq!(builder.storage.take_reads(), reads);
}

#[test]
fn narrowing_at_any_moment_loses_no_task_that_it_should_keep() {
    for_seeds(100, |rng| {
        let mut builder = tens(rng.i32(1..12));
        let table = builder.add([vector("v", 4, "2")]).commit().table();
        let (index, cache) = (index_of(&table), ManifestCache::new(1 << 20));
        let plain = table.scan().threads(rng.usize(1..3));
        let all = plan(plain.clone().cache(&cache));
        let narrow = parse(&format!("id IN ({}, {})", rng.i32(0..120), rng.i32(0..120)));
        let wanted = plan(plain.clone().filter(narrow.clone()));

        let scan = pick(rng, &[plain.clone().index(&index), plain.clone().cache(&cache), plain]);
        let (mut tasks, taken) = (scan.plan().unwrap(), rng.usize(..4));
        let mut found = Vec::from_iter(tasks.by_ref().take(taken).map(Result::unwrap));
        tasks.narrow(narrow).unwrap();
        found.extend(tasks.map(Result::unwrap));

        assert!(wanted.iter().all(|task| found.contains(task)));
        assert_eq!(found, Vec::from_iter(all.into_iter().filter(|task| found.contains(task))));
        assert!(taken > 0 || found == wanted);
    });
}

#[test]
fn only_a_job_of_data_manifests_can_be_skipped() {
    let mut builder = tens(3);
    let table = builder.add([vector("v", 4, "2")]).commit().table();
    let (mut planner, mut tasks) = (table.scan().planner().unwrap(), Vec::new());
    while let Some(job) = planner.next_job() {
        let skip =
            job.skippable_manifests().iter().any(|it| it.manifest_path() != manifest_location(2));
        let bytes = builder.storage.get(job.location());
        tasks.extend(planner.complete(if skip { job.skip() } else { job.run(&bytes) }).unwrap());
    }
    assert!(planner.is_done() && planner.report().jobs_skipped == 2);
    assert_eq!(tasks, plan(scan(&table, "id >= 20")));

    let mut planner = table.scan().planner().unwrap();
    let list = planner.next_job().unwrap();
    assert_error(planner.complete(list.skip()), ErrorKind::InvalidInput, "cannot do without");
    assert!(!planner.is_done());
}

#[test]
fn a_limit_stops_reading_however_many_threads_there_are() {
    let builder = tens(50);
    let table = builder.table();
    for threads in [1, 8] {
        assert_eq!(paths(table.scan().threads(threads).limit(10)), ["0"]);
        assert_eq!(builder.storage.take_reads(), [list_location(1), manifest_location(0)]);
    }
    assert!(report(table.scan().limit(11)).stopped_at_limit);
    assert_eq!(paths(table.scan().limit(0)), [""; 0]);
    assert_eq!(plan(table.scan().limit(501)), plan(table.scan()));
    assert_eq!(Sources::of(&table).plan(table.scan().limit(25)).len(), 3);
}

#[test]
fn a_limit_counts_only_rows_that_surely_match_and_are_not_deleted() {
    let mut builder = tens(4);
    assert_eq!(paths(scan(&builder.table(), "id > 3").limit(1)), ["0", "1"]);
    let table = builder.add([vector("v", 4, "0")]).commit().table();
    assert_eq!(paths(table.scan().limit(10)), ["0", "1"]);
    let table = builder.add([equality_deletes(file("e"))]).commit().table();
    assert_eq!(paths(table.scan().limit(1)).len(), 4);
}
