//! Driving a planner: by hand in any order, and on threads.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, ThreadId};

use iceberg_manifest::*;

use crate::support::*;

const LARGE: i64 = 5000;

/// Entry `n` of the large manifest: some are removed, and some have row ids of their own.
fn entry(n: i64) -> ManifestEntry<'static> {
    let file = DataFile::new(n.to_string(), FileFormat::Parquet, 1 + n % 7, 900);
    let file =
        file.with_lower_bounds([(1, n.to_le_bytes())]).with_upper_bounds([(1, n.to_le_bytes())]);
    match n % 10 {
        3 => ManifestEntry::new(Status::Deleted, file).with_snapshot_id(2).with_sequence_number(1),
        6 => ManifestEntry::added(2, file.with_first_row_id(1_000_000 + 10 * n)),
        _ => ManifestEntry::added(2, file),
    }
}

/// Three small manifests with 30 rows in all, a large one, and two of deletes.
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut builder = TableBuilder::new(V3, "id long");
    builder.options = builder.options.clone().block_bytes(4000);
    builder.add([file("a")]).add([file("b")]).add([file("c")]).commit();
    builder.add_entries((0..LARGE).map(entry)).commit();
    builder.add([vector("v", 4, "4999")]).add([equality_deletes(bounded("e", 4990_i64, 4995))]);
    builder.commit().table()
});

/// It rejects files in every part of the large manifest.
const FILTER: &str = "id BETWEEN 1000 AND 1600 OR id BETWEEN 3100 AND 3200 OR id > 4900";

#[test]
fn row_ids_run_on_through_rejected_files_and_the_parts_of_a_manifest() {
    let (mut next, mut expected) = (30, vec![0, 10, 20]);
    for (entry, n) in (0..LARGE).map(entry).zip(0..).filter(|(entry, _)| entry.is_alive()) {
        let own = entry.data_file().first_row_id();
        if matches!(n, 1000..=1600 | 3100..=3200 | 4901..) {
            expected.push(own.unwrap_or(next));
        }
        next += own.map_or(entry.data_file().record_count(), |_| 0);
    }
    let tasks = plan(scan(&TABLE, FILTER));
    assert_eq!(
        Vec::from_iter(tasks.iter().map(|task| task.data_file().first_row_id().unwrap())),
        expected
    );
    assert_eq!(delete_paths(tasks.last().unwrap()), ["v"]);
}

#[test]
fn any_number_of_threads_gives_the_same_tasks_in_the_same_order() {
    let scan = scan(&TABLE, FILTER).explain(true);
    let expected = (plan(scan.clone()), report(scan.clone()));
    for threads in [0, 2, 3, 16, usize::MAX] {
        let mut tasks = scan.clone().threads(threads).plan().unwrap();
        let found = Vec::from_iter(tasks.by_ref().map(Result::unwrap));
        assert!(found == expected.0 && *tasks.report() == expected.1, "{threads} threads");
    }
}

#[test]
fn jobs_and_their_parts_may_finish_in_any_order() {
    let by_path = |mut tasks: Vec<FileScanTask>| {
        tasks.sort_by_key(|task| task.data_file().file_path().to_owned());
        tasks
    };
    let expected = (by_path(plan(scan(&TABLE, FILTER))), report(scan(&TABLE, FILTER)));
    let mut most_parts = 0;
    let (warm_cache, (index, index_storage)) = (ManifestCache::new(1 << 20), new_index());
    plan(scan(&TABLE, FILTER).cache(&warm_cache));
    TABLE.update_index(&index, &index::IndexOptions::new()).unwrap();
    for_seeds(20, |rng| {
        let mut scan = TABLE.metadata().scan().filter(parse(FILTER));
        let source = rng.u8(..4);
        scan = match source {
            0 => scan.cache(&ManifestCache::new(1 << 20)),
            1 => scan.cache(&warm_cache),
            2 => scan.index(&index),
            _ => scan,
        };
        let mut planner = scan.planner().unwrap();
        let (mut outputs, mut tasks) = (Vec::new(), Vec::new());
        while !planner.is_done() {
            while let Some(job) = planner.next_job() {
                // A loop that knows nothing of ranges gives every job its whole file.
                let location = job.location();
                let bytes =
                    TABLE.storage().read(location).or_else(|_| index_storage.read(location));
                let bytes = bytes.unwrap();
                if rng.u8(..4) == 0 {
                    outputs.push(thread::spawn(move || job.run(&bytes)).join().unwrap());
                } else {
                    let parts = job.split(bytes);
                    most_parts = most_parts.max(parts.len());
                    outputs.extend(parts.into_iter().map(JobPart::run));
                }
            }
            tasks
                .extend(planner.complete(outputs.swap_remove(rng.usize(..outputs.len()))).unwrap());
        }
        assert!(outputs.is_empty() && planner.next_job().is_none());
        assert!(by_path(tasks) == expected.0);
        let report = planner.report();
        assert!(source < 3 || *report == expected.1);
        assert_eq!(report.data.manifests_opened == 0, matches!(source, 1 | 2));
    });
    assert!(most_parts >= 3, "{most_parts}");
}

#[test]
fn data_manifests_wait_for_every_delete_manifest() {
    let mut planner = TABLE.metadata().scan().planner().unwrap();
    let run = |job: Job| {
        let bytes = TABLE.storage().read(job.location()).unwrap();
        job.run(&bytes)
    };
    let list = planner.next_job().unwrap();
    assert!(list.location() == list_location(3) && planner.next_job().is_none());
    assert_eq!(planner.complete(run(list)).unwrap(), []);
    let [first, second] = [(); 2].map(|()| planner.next_job().unwrap());
    assert_eq!([first.location(), second.location()], [4, 5].map(manifest_location));
    assert_eq!(planner.complete(run(second)).unwrap(), []);
    assert!(planner.next_job().is_none() && !planner.is_done());

    let mut other = TABLE.metadata().scan().planner().unwrap();
    assert_error(other.complete(run(first)), ErrorKind::InvalidInput, "another planner");
}

#[test]
fn stopping_early_leaves_most_manifests_unread() {
    let mut builder = TableBuilder::new(V2, "id long");
    (0..60).for_each(|n| _ = builder.add([file(n)]));
    let table = builder.commit().table();
    for (threads, most) in [(1, 2), (3, 20)] {
        let mut tasks = table.scan().threads(threads).plan().unwrap();
        assert!(builder.storage.take_reads().is_empty());
        assert_eq!(tasks.next().unwrap().unwrap().data_file().file_path(), "0");
        drop(tasks);
        assert!((2..=most).contains(&builder.storage.take_reads().len()));
    }
}

/// Storage that has nothing but `read`, and notes the threads that call it.
#[derive(Debug, Default)]
struct Watched(Mutex<HashSet<ThreadId>>);

impl Storage for Watched {
    fn read(&self, location: &str) -> std::io::Result<Vec<u8>> {
        self.0.lock().unwrap().insert(thread::current().id());
        TABLE.storage().read(location)
    }
}

#[test]
fn one_thread_means_the_callers_and_more_mean_no_more_than_asked_for() {
    for threads in [1, 2] {
        let storage = Arc::new(Watched::default());
        let table = Table::load(storage.clone(), TABLE.metadata_location()).unwrap();
        storage.0.lock().unwrap().clear();
        plan(scan(&table, FILTER).threads(threads));
        let seen = storage.0.lock().unwrap();
        assert!(seen.len() <= threads && seen.contains(&thread::current().id()) == (threads == 1));
    }
}
