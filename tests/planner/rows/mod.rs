//! Pruning, judged by rows: files are derived from random rows, and filters are run on both.

mod answers;
mod cell;
mod condition;
mod naive;
mod residuals;
mod statistics;
mod writer;

use fastrand::Rng;
use iceberg_manifest::*;

use crate::support::*;
use cell::{Cell, TYPES};
use condition::{Condition, Engine};
use writer::{Layout, Written};

/// A random filter, and the files that hold a row which matches it, in the order of the table.
fn question(rng: &mut Rng, written: &Written) -> (Expr, Vec<String>) {
    let depth = rng.u32(..3);
    let condition = Condition::random(rng, &written.sources, depth);
    let files = written
        .files
        .iter()
        .filter(|(_, rows)| rows.iter().any(|row| condition.matches(row, Engine::default())));
    let mut matching = Vec::from_iter(files.map(|(path, _)| path.clone()));
    matching.sort_by_key(|path| path.parse::<u32>().unwrap());
    (condition.expr(rng, &mut Vec::new()), matching)
}

#[test]
fn no_file_with_a_matching_row_is_pruned_with_or_without_a_cache() {
    let mut skipped = [0; 4];
    for_seeds(300, |rng| {
        let written = Written::random(rng, Layout::Any);
        let (table, cache) = (written.builder.table(), ManifestCache::new(1 << 20));
        for _ in 0..20 {
            let (filter, matching) = question(rng, &written);
            let scan = table.scan().filter(filter.clone()).threads(1);
            let kept = paths(scan.clone());
            if let Some(lost) = matching.iter().find(|path| !kept.contains(path)) {
                panic!("{filter:?} lost the file {lost}, of {:?}", written.files[lost]);
            }
            let mut cached = scan.cache(&cache).plan().unwrap();
            let path =
                |task: Result<FileScanTask>| task.unwrap().data_file().file_path().to_owned();
            assert_eq!(Vec::from_iter(cached.by_ref().map(path)), kept, "{filter:?}");
            let counts = cached.report().data;
            skipped[0] += counts.manifests_skipped_by_summaries;
            skipped[1] += counts.manifests_skipped_by_cache;
            skipped[2] += counts.files_skipped_by_partition;
            skipped[3] += counts.files_skipped_by_metrics;
        }
    });
    assert!(skipped.iter().all(|&count| count > 500), "a level is hardly tested: {skipped:?}");
}

#[test]
fn a_cache_or_an_index_gives_the_same_tasks_and_residuals() {
    let mut skipped = [0; 2];
    for_seeds(60, |rng| {
        // Large manifests are filtered by their keys, and small ones row by row.
        let (layout, rows) = (pick(rng, &[Layout::Any, Layout::ExactMetrics]), 1..250);
        let written = Written::with_rows(rng, layout, rows);
        let table = written.builder.table();
        let sources = Sources::of(&table);
        for _ in 0..6 {
            let (filter, _) = question(rng, &written);
            println!("{filter}");
            let options = expr::BindOptions::new().nan_highest(rng.bool());
            let scan = table.scan().filter(filter).bind_options(options).residuals(rng.bool());
            let scan = scan.keep_statistics((1..3).filter(|_| rng.bool())).threads(1);
            sources.plan(scan.clone());
            let counts = report(scan.index(&sources.whole)).data;
            assert_eq!(counts.manifests_opened, 0);
            skipped[0] += counts.manifests_skipped_by_index;
            skipped[1] += counts.files_skipped_by_metrics;
        }
    });
    assert!(skipped[0] > 50 && skipped[1] > 10_000, "a level is hardly tested: {skipped:?}");
}

fn assert_pruning_is_exact(layout: Layout) {
    for_seeds(60, |rng| {
        let written = Written::random(rng, layout);
        let table = written.builder.table();
        for _ in 0..20 {
            let (filter, matching) = question(rng, &written);
            let kept = paths(table.scan().filter(filter.clone()).threads(1));
            assert_eq!(kept, matching, "{filter:?} on {:?}", written.files);
        }
    });
}

#[test]
fn exact_metrics_of_single_rows_keep_only_the_matching_files() {
    assert_pruning_is_exact(Layout::ExactMetrics);
}

#[test]
fn identity_partitions_keep_only_the_matching_files() {
    assert_pruning_is_exact(Layout::Identity);
}

#[test]
fn transforms_agree_with_naive_ones() {
    use Transform::*;
    for_seeds(100, |rng| {
        // A fixed value is a binary one.
        for of in TYPES.map(|(name, _)| name.replace("fixed[3]", "binary").parse().unwrap()) {
            let cell = Cell::random(rng, &of);
            let value = cell.value(&of).unwrap();
            let (count, width) = (rng.u32(1..=i32::MAX as u32), rng.u32(1..12));
            for transform in
                [Identity, Bucket(count), Truncate(width), Year, Month, Day, Hour, Void]
            {
                let expected = transform
                    .result_type(&of)
                    .map(|to| naive::apply(&transform, &cell, &of).value(&to));
                assert_eq!(transform.apply(&value).ok(), expected, "{transform} of {value:?}");
            }
        }
    });
}
