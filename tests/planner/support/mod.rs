//! What tests of whole tables share: storage, a table builder, and short ways to make files and plans.

mod builder;
mod recorded;
mod sources;
mod storage;

use std::fmt::Debug;

use fastrand::Rng;
use iceberg_manifest::*;

pub use FormatVersion::{V1, V2, V3};
pub use builder::*;
#[allow(unused_imports)]
pub use recorded::assert_plans_as_recorded;
#[allow(unused_imports)]
pub use sources::*;
pub use storage::MemoryStorage;

pub type File = DataFile<'static>;

/// Runs a property with fixed seeds, or with as many as `SEEDS` in the environment says. The output
/// of a failed test ends with the seed to blame.
pub fn for_seeds(count: u64, mut property: impl FnMut(&mut Rng)) {
    for seed in 0..std::env::var("SEEDS").map_or(count, |count| count.parse().unwrap()) {
        println!("seed {seed}");
        property(&mut Rng::with_seed(seed));
    }
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

#[track_caller]
pub fn assert_error<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?} for {words:?}");
}

/// A schema from text like `id! long; name string`, with ids from 1. A `!` marks a required column.
pub fn schema(columns: &str) -> Schema {
    let field = |(text, id): (&str, i32)| {
        let (name, field_type) = text.split_once(' ').unwrap();
        match name.strip_suffix('!') {
            Some(name) => Field::required(id, name, field_type.parse().unwrap()),
            None => Field::optional(id, name, field_type.parse().unwrap()),
        }
    };
    Schema::new(0, columns.split("; ").zip(1..).map(field)).unwrap()
}

/// A data file of ten rows, with no metrics.
pub fn file(path: impl ToString) -> File {
    DataFile::new(path.to_string(), FileFormat::Parquet, 10, 900)
}

/// A data file with bounds for column 1, and no null or NaN in it.
pub fn bounded<'v, V: Into<Value<'v>>>(path: impl ToString, lower: V, upper: V) -> File {
    file(path)
        .with_value_counts([(1, 10)])
        .with_null_value_counts([(1, 0)])
        .with_nan_value_counts([(1, 0)])
        .with_lower_bounds([(1, lower.into().to_bytes())])
        .with_upper_bounds([(1, upper.into().to_bytes())])
}

/// A data file under a spec of one field.
pub fn partitioned<'v>(path: impl ToString, value: impl Into<Value<'v>>) -> File {
    file(path).with_partition([Some(value.into())])
}

pub fn position_deletes(file: File) -> File {
    file.with_content(FileContent::PositionDeletes)
}

/// Deletes by column 1.
pub fn equality_deletes(file: File) -> File {
    file.with_content(FileContent::EqualityDeletes).with_equality_ids([1])
}

pub fn vector(path: &str, offset: i64, data_file: &str) -> File {
    position_deletes(DataFile::new(path.to_owned(), FileFormat::Puffin, 1, 900))
        .with_referenced_data_file(data_file.to_owned())
        .with_content_range(offset, 40)
}

#[track_caller]
pub fn parse(filter: &str) -> Expr {
    filter.parse().unwrap()
}

/// A scan on the calling thread.
#[track_caller]
pub fn scan<'a>(table: &'a Table, filter: &str) -> Scan<'a> {
    table.scan().filter(parse(filter)).threads(1)
}

pub fn try_plan(scan: Scan<'_>) -> Result<Vec<FileScanTask>> {
    scan.plan()?.collect()
}

#[track_caller]
pub fn plan(scan: Scan<'_>) -> Vec<FileScanTask> {
    try_plan(scan).unwrap()
}

/// The paths of the data files planned.
#[track_caller]
pub fn paths(scan: Scan<'_>) -> Vec<String> {
    plan(scan).iter().map(|task| task.data_file().file_path().into()).collect()
}

/// The paths of a task's delete files, in order of name.
pub fn delete_paths(task: &FileScanTask) -> Vec<&str> {
    let mut paths = Vec::from_iter(task.deletes().map(|entry| entry.data_file().file_path()));
    paths.sort_unstable();
    paths
}

#[track_caller]
pub fn report(scan: Scan<'_>) -> ScanReport {
    let mut tasks = scan.plan().unwrap();
    tasks.by_ref().for_each(|task| _ = task.unwrap());
    tasks.report().clone()
}
