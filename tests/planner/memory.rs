//! What planning asks of the heap. Scans run on the calling thread, whose allocations are counted.

use iceberg_manifest::*;

use crate::counting::measure;
use crate::support::*;

/// A file whose column 1 holds `n`, and whose path and partition are too long to be kept inline.
fn numbered(n: i64) -> File {
    let text = format!("{:040}", n % 2);
    let bounds = [(1, n.to_le_bytes().to_vec()), (2, text.clone().into())];
    partitioned(format!("{n:080}"), text)
        .with_lower_bounds(bounds.clone())
        .with_upper_bounds(bounds)
}

fn builder(manifests: i64, files: i64) -> TableBuilder {
    let mut builder = TableBuilder::new(V3, "id long; text string");
    builder.options = WriteOptions::new().block_bytes(8000);
    builder.partition_by("identity text");
    (0..manifests).for_each(|m| _ = builder.add((m * files..(m + 1) * files).map(numbered)));
    builder.commit();
    builder
}

#[test]
fn a_rejected_entry_allocates_nothing() {
    let tables = [100, 1400].map(|files| builder(1, files).table());
    let between = format!("text = '{:040}x'", 0);
    for filter in ["id < 0", &between, "id IN (-1, -2) OR (text LIKE 'x%' AND id IS NOT NULL)"] {
        for cached in [false, true] {
            let allocations = |table: &Table| {
                let mut scan = scan(table, filter);
                if cached {
                    scan = scan.cache(&ManifestCache::new(1 << 20));
                    plan(scan.clone());
                }
                let (report, usage) = measure(|| report(scan));
                let is_skipped = report.data.manifests_skipped_by_cache == 1;
                assert!((is_skipped || report.data.files >= 100) && report.data.files_kept == 0);
                usage.allocations
            };
            // The first scan compiles the schema.
            let [_, few, many] = [0, 0, 1].map(|table| allocations(&tables[table]));
            assert!(many <= few + 5, "{filter}, cached: {cached}: {few} and {many}");
        }
    }
}

#[test]
fn memory_stays_flat_while_tasks_stream_out() {
    let peak = |manifests, files| {
        let table = builder(manifests, files).table();
        let (count, usage) =
            measure(|| scan(&table, "id >= 0").plan().unwrap().map(Result::unwrap).count());
        assert_eq!(count as i64, manifests * files);
        usage.peak
    };
    for (few, many) in [(peak(2, 500), peak(20, 500)), (peak(1, 3500), peak(1, 14_000))] {
        assert!(many < few + few / 4, "{few} and {many}");
    }
}

#[test]
fn tasks_share_the_deletes_of_their_partition() {
    let held = |deletes| {
        let mut builder = builder(1, 1000);
        let table =
            builder.add((0..deletes).map(|n| position_deletes(numbered(-2 * n)))).commit().table();
        let (tasks, usage) = measure(|| plan(scan(&table, "true")));
        assert_eq!(tasks[0].deletes().count() as i64, deletes);
        usage.held
    };
    let (few, many) = (held(1), held(1000));
    assert!(many < 3 * few, "{few} and {many}");
}

#[test]
fn a_cache_holds_no_more_than_it_counts_and_counts_no_more_than_its_limit() {
    const LIMIT: usize = 100_000;
    // Many small manifests, and then a few large ones that push them out.
    let mut builder = TableBuilder::new(V2, "text string");
    let manifest = builder.add([bounded("a", "a", "b")]).manifests.remove(0);
    let copies = |builder: &mut TableBuilder, manifest: ManifestFile, count| {
        let copy = |n| {
            let location = format!("{}.{n}", manifest.manifest_path());
            builder.storage.put(&location, builder.storage.get(manifest.manifest_path()));
            manifest.clone().with_manifest_path(location)
        };
        builder.manifests = (0..count).map(copy).collect();
        builder.commit();
    };
    copies(&mut builder, manifest, 600);
    let manifest =
        builder.add([bounded("a", "a".repeat(1000), "b".repeat(1000))]).manifests.pop().unwrap();
    copies(&mut builder, manifest, 60);
    let table = builder.table();

    for snapshots in [&[1][..], &[2], &[1, 2], &[2, 1]] {
        let cache = ManifestCache::new(LIMIT);
        snapshots
            .iter()
            .for_each(|&id| _ = plan(scan(&table, "text = 'z'").snapshot(id).cache(&cache)));
        let (counted, held) = (cache.bytes(), -measure(|| drop(cache)).1.held as usize);
        assert!(
            LIMIT / 2 < held && held <= counted && counted <= LIMIT,
            "{snapshots:?}: {held}, {counted}"
        );
    }
}

#[test]
fn many_specs_times_a_long_list_take_no_more_than_a_few_specs_do() {
    let filter = Column::new("x").is_in((0..70_000).map(|n| n * 1000));
    let peak = |specs: i32, used: i32| {
        let mut builder = TableBuilder::new(V2, "x int");
        for width in 1..=specs {
            builder.partition_by(&format!("truncate[{width}] x"));
            if width <= used {
                // Only the first of these partitions can hold a value of the list.
                builder.add([0, width * 7].map(|it| partitioned(format!("{width}-{it}"), it)));
            }
        }
        let table = builder.commit().table();
        let scan = table.scan().filter(filter.clone()).threads(1);
        let (kept, usage) = measure(|| paths(scan));
        assert!(kept.len() as i32 == used && kept.iter().all(|path| path.ends_with("-0")));
        usage.peak
    };
    let (few, many) = (peak(8, 8), peak(1000, 24));
    assert!(many < few + few / 4 && many < 40 << 20, "{few} and {many}");
}
