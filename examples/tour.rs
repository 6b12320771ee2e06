//! Creates a table, commits 300,000 files, deletes rows, and plans with and without an index.
//!
//! ```sh
//! cargo run --release --example tour
//! ```
//!
//! Only metadata is written, into a temporary folder: the data files are made up.

use std::time::Instant;

use iceberg_manifest::index::{Index, IndexOptions};
use iceberg_manifest::{
    Catalog, DataFile, DeletionVector, DirectoryCatalog, Field, FileFormat, FormatVersion,
    PartitionField, PartitionSpec, Result, Scan, Schema, Table, TableDefinition, TableId,
    Transform, Type, Value,
};

const DAYS: i64 = 100;
const FILES_PER_DAY: i64 = 3_000;
const ROWS_PER_FILE: i64 = 10_000;
/// 2024-01-01, in days since 1970.
const FIRST_DAY: i64 = 19_723;
const MICROS_PER_DAY: i64 = 86_400_000_000;

fn main() -> Result<()> {
    let warehouse = tempfile::tempdir()?;
    let (catalog, id) = (DirectoryCatalog::open(&warehouse)?, TableId::new(["shop"], "orders"));
    let schema = Schema::new(
        0,
        [Field::required(1, "order_id", Type::Long), Field::required(2, "ts", Type::Timestamptz)],
    )?;
    let spec = PartitionSpec::new(0, [PartitionField::new(2, 1000, "ts_day", Transform::Day)])?;
    // Merged manifests would span many days, and so prune less.
    let definition = TableDefinition::new(FormatVersion::V3, schema)
        .partitioned_by(spec)
        .property("commit.manifest-merge.enabled", "false");
    let table = timed("create a table", || catalog.create_table(&id, &definition))?;
    let location = table.metadata().location();

    timed(&format!("commit {} files in {DAYS} snapshots", DAYS * FILES_PER_DAY), || {
        (0..DAYS).try_for_each(|day| {
            let mut tx = table.transaction();
            for number in day * FILES_PER_DAY..(day + 1) * FILES_PER_DAY {
                tx.add_file(data_file(location, number));
            }
            catalog.commit_transaction(&id, tx).map(drop)
        })
    })?;

    timed("delete two rows, and remove a file", || {
        let mut tx = catalog.load_table(&id)?.transaction();
        tx.add_dv(&data_file(location, 31_500), DeletionVector::from_iter([4, 7]));
        tx.remove_file(&data_file(location, 31_501));
        catalog.commit_transaction(&id, tx)
    })?;

    let table = catalog.load_table(&id)?;
    plan(&table, table.scan(), "ts >= '2024-01-11' AND ts < '2024-01-12'")?;
    plan(&table, table.scan(), "order_id = 315000007")?;

    // The index is on disk, so any later process can plan from it.
    let index = Index::of(table.metadata());
    let report = timed("build the index", || table.update_index(&index, &IndexOptions::new()))?;
    println!("{:14}{} manifests in {} bytes", "", report.manifests, report.bytes);
    plan(&table, table.scan().index(&index), "order_id = 315000007")
}

/// Order ids grow with time, so the files' bounds on them do not overlap.
fn data_file(table: &str, number: i64) -> DataFile<'static> {
    let (day, first_id) = (FIRST_DAY + number / FILES_PER_DAY, number * ROWS_PER_FILE);
    let bounds = |id: i64, micros: i64| [(1, id.to_le_bytes()), (2, micros.to_le_bytes())];
    let path = format!("{table}/data/{number:06}.parquet");
    DataFile::new(path, FileFormat::Parquet, ROWS_PER_FILE, 1 << 20)
        .with_partition([Some(Value::Date(day as i32))])
        .with_null_value_counts([(1, 0), (2, 0)])
        .with_lower_bounds(bounds(first_id, day * MICROS_PER_DAY))
        .with_upper_bounds(bounds(first_id + ROWS_PER_FILE - 1, (day + 1) * MICROS_PER_DAY - 1))
}

fn plan(table: &Table, scan: Scan<'_>, filter: &str) -> Result<()> {
    let mut tasks = scan.filter(filter.parse()?).plan()?;
    let found: Vec<_> = timed(&format!("plan {filter}"), || tasks.by_ref().collect())?;
    let data = tasks.report().data;
    println!(
        "{:14}manifests: {} opened, {} served by the index, {} skipped by it, {} by their summaries",
        "",
        data.manifests_opened,
        data.manifests_served_by_index,
        data.manifests_skipped_by_index,
        data.manifests_skipped_by_summaries,
    );
    println!(
        "{:14}files in those: {} kept, {} skipped by their partition, {} by their metrics",
        "", data.files_kept, data.files_skipped_by_partition, data.files_skipped_by_metrics,
    );
    for task in found {
        if let Some(rows) = task.load_deletion_vector(table.storage())? {
            let name = task.data_file().file_path().rsplit('/').next().unwrap_or_default();
            println!("{:14}deleted rows of {name}: {rows:?}", "");
        }
    }
    Ok(())
}

fn timed<T>(step: &str, run: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let outcome = run()?;
    println!("{:7.1} ms  {step}", start.elapsed().as_secs_f64() * 1000.0);
    Ok(outcome)
}
