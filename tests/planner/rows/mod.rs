//! Pruning, judged by rows: files are derived from random rows, and filters are run on both.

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
