//! Answers from metadata, judged by the rows that they are about.

use iceberg_manifest::stats::{ColumnStatistics, Estimate, StatisticsOptions};
use iceberg_manifest::*;

use super::cell::Cell;
use super::condition::{Condition, Engine};
use super::writer::{Layout, NAMES, Written};
use crate::support::*;

#[track_caller]
fn check_count(estimate: Estimate<u64>, truth: usize) {
    match estimate {
        Estimate::Exact(count) => assert_eq!(count, truth as u64),
        Estimate::Bound(count) => assert!(count >= truth as u64, "{count} is below {truth}"),
        _ => {}
    }
}

fn check_column(column: &ColumnStatistics, cells: &[&Cell]) {
    check_count(column.null_count, cells.iter().filter(|it| ***it == Cell::Null).count());
    assert!(column.may_have_nan || !cells.iter().any(|cell| cell.is_nan()));

    let mut values = Vec::from_iter(cells.iter().filter(|it| ***it != Cell::Null && !it.is_nan()));
    values.sort_by(|a, b| a.partial_cmp(b).unwrap());
    for (estimate, truth, is_min) in
        [(&column.min, values.first(), true), (&column.max, values.last(), false)]
    {
        let truth = truth.map(|cell| (**cell).clone());
        match (estimate, truth) {
            (Estimate::Exact(value), truth) => assert_eq!(value.as_ref().map(Cell::of), truth),
            (Estimate::Bound(value), Some(truth)) => {
                let bound = Cell::of(value.as_ref().unwrap());
                assert!(if is_min { bound <= truth } else { bound >= truth }, "{column:?}");
            }
            _ => {}
        }
    }
}

#[test]
fn exact_answers_are_true_and_bounds_hold_from_every_source() {
    let [mut exact_rows, mut exact_maximums, mut answered] = [0; 3];
    for_seeds(200, |rng| {
        let layout = pick(rng, &[Layout::Any, Layout::ExactMetrics, Layout::Identity]);
        let mut written = Written::random(rng, layout);
        if rng.u8(..3) == 0 {
            written.delete_some_rows(rng);
        }
        let table = written.builder.table();
        let (index, cache) = (index_of(&table), ManifestCache::new(1 << 20));
        for _ in 0..8 {
            let condition = (rng.u8(..4) > 0).then(|| Condition::random(rng, &written.sources, 0));
            let filter = condition.as_ref().map_or(Expr::default(), |it| it.expr(rng, &mut vec![]));
            println!("{filter}");
            let scan = table.scan().filter(filter).threads(1);
            let options = StatisticsOptions::new().columns(NAMES.map(Column::new));
            let total = scan.clone().statistics(&options).unwrap().total;

            let matches = |row: &&Vec<Cell>| {
                condition.as_ref().is_none_or(|it| it.matches(row, Engine::default()))
            };
            let rows = Vec::from_iter(written.files.values().flatten().filter(matches));
            check_count(total.rows, rows.len());
            let files = plan(scan.clone()).len() as u64;
            assert_eq!(
                (total.files.value(), total.bytes.value()),
                (Some(&files), Some(&(900 * files)))
            );
            for (number, column) in total.columns.iter().enumerate() {
                check_column(column, &Vec::from_iter(rows.iter().map(|row| &row[number])));
                exact_maximums += u64::from(matches!(column.max, Estimate::Exact(Some(_))));
            }
            exact_rows += u64::from(total.rows.is_exact() && !rows.is_empty());

            for scan in [scan.clone().index(&index), scan.clone().cache(&cache)] {
                let answer = scan.statistics(&options).unwrap();
                assert_eq!(answer.total, total);
                answered += answer.report.data.manifests_answered;
            }
            let answer = scan.statistics(&options.by_partition(true)).unwrap();
            assert_eq!(answer.total, total);
            let parts = answer.partitions.iter().map(|it| it.statistics.files.value().unwrap());
            assert_eq!(parts.sum::<u64>(), files);
        }
    });
    let counts = [exact_rows, exact_maximums, answered];
    assert!(counts.iter().all(|&count| count > 400), "a case is hardly tested: {counts:?}");
}
