//! Residuals, strict matching and the other forms of a filter, judged by rows.

use iceberg_manifest::expr::BindOptions;
use iceberg_manifest::*;

use super::condition::{Condition, Engine};
use super::writer::{Layout, Written};
use crate::support::*;

fn every_file(table: &Table) -> Vec<FileScanTask> {
    plan(table.scan().keep_statistics([1, 2]).threads(1))
}

/// Checks each file against 20 filters, and returns how often the answer was never, maybe with a
/// shorter residual, and always.
fn check_residuals(layout: Layout, seeds: u64) -> [u32; 3] {
    let mut counts = [0; 3];
    for_seeds(seeds, |rng| {
        let written = Written::random(rng, layout);
        let table = written.builder.table();
        let (metadata, files) = (table.metadata(), every_file(&table));
        for _ in 0..20 {
            let (depth, sorts_nan_highest, mut leaves) = (rng.u32(..5), rng.bool(), Vec::new());
            let condition = Condition::random(rng, &written.sources, depth);
            let filter = condition.expr(rng, &mut leaves);
            let options = BindOptions::new().nan_highest(sorts_nan_highest);
            let scan = table.scan().filter(filter.clone()).bind_options(options);
            let tasks = plan(scan.residuals(true).threads(1));
            let meaning = |leaf: &Expr| leaves.iter().find(|it| it.0 == *leaf).unwrap().1.clone();
            for file in files.iter().map(FileScanTask::data_file) {
                let spec = metadata.spec(file.spec_id().unwrap()).unwrap();
                let pruner =
                    Pruner::with_options(&filter, metadata.current_schema(), spec, options)
                        .unwrap();
                let (may, must) = (pruner.may_match_file(file), pruner.must_match_file(file));
                let (residual, rows) = (pruner.residual(file), &written.files[file.file_path()]);
                let context = || format!("{filter} gave {residual} for {rows:?} in {file:?}");

                let task = tasks.iter().find(|it| it.data_file().file_path() == file.file_path());
                assert!(task.is_none_or(|it| it.residual() == Some(&residual)), "{}", context());
                assert_eq!(must, residual == true.into(), "{}", context());
                let left = Condition::of(&residual, &meaning);
                for (row, has_sql_nulls) in rows.iter().flat_map(|row| [(row, false), (row, true)])
                {
                    let engine = Engine { sorts_nan_highest, has_sql_nulls };
                    let matches = condition.matches(row, engine);
                    assert_eq!(left.matches(row, engine), matches, "{}", context());
                    assert!(if matches { may && task.is_some() } else { !must }, "{}", context());
                }
                // One row with exact metrics leaves no doubt, but for uuid bounds and SQL's nulls.
                let is_doubtful = written.sources.iter().any(|source| source.now == Type::Uuid)
                    || rows.iter().flatten().any(|cell| *cell == super::Cell::Null);
                if layout != Layout::Any && !is_doubtful {
                    assert_eq!(must, may, "{}", context());
                }
                let is_shorter = residual.to_string().len() < filter.to_string().len();
                counts[usize::from(may) + usize::from(must)] +=
                    u32::from(!may || must || is_shorter);
            }
        }
    });
    counts
}

#[test]
fn on_every_row_the_residual_gives_what_the_filter_gives() {
    let counts = check_residuals(Layout::Any, 100);
    assert!(counts.iter().all(|&count| count > 1000), "an answer is hardly tested: {counts:?}");
}

#[test]
fn exact_metrics_or_identity_partitions_leave_no_residual() {
    for layout in [Layout::ExactMetrics, Layout::Identity] {
        assert!(check_residuals(layout, 30)[2] > 1000);
    }
}

#[test]
fn text_json_and_the_normalized_form_keep_a_filters_meaning() {
    for_seeds(200, |rng| {
        let written = Written::random(rng, Layout::Any);
        let (schema, sources) = (&written.builder.schema, &written.sources);
        for _ in 0..20 {
            let (depth, sorts_nan_highest) = (rng.u32(..4), rng.bool());
            let condition = Condition::random(rng, sources, depth);
            let filter = condition.expr(rng, &mut Vec::new());
            let options = BindOptions::new().nan_highest(sorts_nan_highest);
            let normalized = filter.normalize(schema, options).unwrap();
            for expr in [&filter, &normalized] {
                assert_eq!(parse(&expr.to_string()), *expr);
            }
            let from_json = Expr::from_json(&normalized.to_json(schema).unwrap(), schema).unwrap();
            for form in [normalized, from_json.normalize(schema, BindOptions::new()).unwrap()] {
                let meaning = Condition::of(&form, &|leaf| Condition::of_normalized(leaf, sources));
                for row in written.files.values().flatten() {
                    let engine = Engine { sorts_nan_highest, ..Engine::default() };
                    let expected = condition.matches(row, engine);
                    assert_eq!(
                        meaning.matches(row, Engine::default()),
                        expected,
                        "{filter} as {form} on {row:?}"
                    );
                }
            }
        }
    });
}
