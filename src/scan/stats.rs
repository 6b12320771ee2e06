//! Answers from metadata: counts, minimums and maximums, without reading a data file.
//!
//! Each value is exact, or only a bound. An engine can return an exact one as a query's result, and
//! use the others as estimates. `docs/scans.md` says what makes a value exact.
//!
//! ```
#![doc = include_str!("../example_table.txt")]
//! use iceberg_manifest::stats::{Estimate, StatisticsOptions};
//!
//! let options = StatisticsOptions::new().columns([Column::new("id")]);
//! let total = table.scan().statistics(&options)?.total;
//! assert_eq!(total.rows, Estimate::Exact(199));
//! assert_eq!(total.columns[0].min, Estimate::Exact(Some(Value::Long(0))));
//! // The row that is deleted could have been the last.
//! assert_eq!(total.columns[0].max, Estimate::Bound(Some(Value::Long(199))));
//! # Ok::<(), Error>(())
//! ```

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use super::column::ChosenColumn;
use super::context::sorted_ids;
use super::driver::{Driver, Planning};
use super::job::{Job, JobOutput};
use super::options::Scan;
use super::planner::Planner;
use super::report::ScanReport;
use super::sums::{Aggregates, ColumnSums, PartitionSums, Question, Sums};
use crate::error::{Result, ensure};
use crate::expr::{Column, order};
use crate::storage::Storage;
use crate::types::{Field, Partition, Value};

/// What to find out besides the numbers of files and rows.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct StatisticsOptions {
    columns: Vec<Column>,
    bytes: bool,
    by_partition: bool,
}

impl StatisticsOptions {
    /// Asks only for files and rows, which the manifest list alone can often tell.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds columns whose minimum, maximum and number of nulls are wanted.
    pub fn columns(mut self, columns: impl IntoIterator<Item = Column>) -> Self {
        self.columns.extend(columns);
        self
    }

    /// Finds the size of the files even if the list tells all the rest, since it has no sizes.
    pub fn bytes(self, bytes: bool) -> Self {
        Self { bytes, ..self }
    }

    /// Also gives the statistics of each partition.
    pub fn by_partition(self, by_partition: bool) -> Self {
        Self { by_partition, ..self }
    }
}

/// A value, and how well it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Estimate<T> {
    /// Reading the rows would give this.
    Exact(T),
    /// The true value is no lower if this is a minimum, and otherwise no higher.
    Bound(T),
    /// Some file's metadata does not say.
    Unknown,
}

impl<T> Estimate<T> {
    fn new(value: Option<T>, is_exact: bool) -> Self {
        value.map_or(Self::Unknown, if is_exact { Self::Exact } else { Self::Bound })
    }

    /// The value, whether it is exact or a bound.
    pub fn value(&self) -> Option<&T> {
        match self {
            Self::Exact(value) | Self::Bound(value) => Some(value),
            Self::Unknown => None,
        }
    }

    /// The value, if it is exact.
    pub fn exact(&self) -> Option<&T> {
        self.value().filter(|_| self.is_exact())
    }

    /// Whether it is exact.
    pub fn is_exact(&self) -> bool {
        matches!(self, Self::Exact(_))
    }
}

/// What metadata says of the rows that match a scan's filter and are not deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The data files that a plan would have. This is exact if all their rows match.
    pub files: Estimate<u64>,
    /// The size of those files. It may be unknown unless it was [asked for](StatisticsOptions::bytes).
    pub bytes: Estimate<u64>,
    /// The number of rows.
    pub rows: Estimate<u64>,
    /// The columns that were asked for, in that order.
    pub columns: Vec<ColumnStatistics>,
}

/// One column over those rows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnStatistics {
    /// Its field id.
    pub field_id: i32,
    /// Its name, after those of the structs around it, with dots between.
    pub name: String,
    /// Its least value other than NaN. `Exact(None)` means that no row has a value.
    pub min: Estimate<Option<Value<'static>>>,
    /// Its greatest value, likewise.
    pub max: Estimate<Option<Value<'static>>>,
    /// In how many rows it is null.
    pub null_count: Estimate<u64>,
    /// Whether a row may have NaN. Engines sort that differently, so neither `min` nor `max` is
    /// then exact, and they bound only the other values.
    pub may_have_nan: bool,
}

/// The statistics of one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionStatistics {
    /// The id of its partition spec.
    pub spec_id: i32,
    /// Its value for each field of that spec, in the field's current type. `None` is null.
    pub partition: Vec<Option<Value<'static>>>,
    /// What is known of its matching rows.
    pub statistics: Statistics,
}

/// The statistics of a scan: in all, and by partition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScanStatistics {
    /// The statistics of all the matching rows.
    pub total: Statistics,
    /// If they were [asked for](StatisticsOptions::by_partition), those of each partition that may
    /// have such rows, in the order of their spec ids and values.
    pub partitions: Vec<PartitionStatistics>,
    /// What was read for it. Show its warnings to the user.
    pub report: ScanReport,
}

/// Works out [`ScanStatistics`] without any I/O of its own. It is driven as a [`Planner`] is.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let mut planner = table.metadata().scan().statistics_planner(&stats::StatisticsOptions::new())?;
/// while let Some(job) = planner.next_job() {
///     let bytes = std::fs::read(job.location())?;
///     planner.complete(job.run(&bytes))?;
/// }
/// assert_eq!(planner.finish()?.total.rows, stats::Estimate::Exact(199));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct StatisticsPlanner {
    planner: Planner,
    question: Arc<Question>,
    /// The fields of each spec's tuples, if partitions are wanted.
    partition_types: HashMap<i32, Vec<Field>>,
}

impl<T> Scan<'_, T> {
    /// A planner for the statistics of the rows that this scan would read. A limit is ignored.
    ///
    /// # Errors
    /// As for [`planner`](Self::planner), or if a column is unknown or not of a primitive type.
    pub fn statistics_planner(mut self, options: &StatisticsOptions) -> Result<StatisticsPlanner> {
        let (metadata, schema) = (self.metadata, self.schema()?);
        let ignore_case = self.options.bind_options.ignore_case;
        let columns = options.columns.iter().map(|it| ChosenColumn::new(schema, it, ignore_case));
        let question = Arc::new(Question {
            columns: columns.collect::<Result<_>>()?,
            needs_bytes: options.bytes,
            by_partition: options.by_partition,
        });
        let specs = metadata.specs().iter().filter(|_| options.by_partition);
        let partition_types = specs.map(|it| (it.id(), metadata.partition_type(it))).collect();

        self.options.statistics = sorted_ids(question.columns.iter().map(|column| column.id));
        (self.options.limit, self.options.residuals) = (None, false);
        let (rounds, mut request) = self.prepare()?;
        (request.pass.question, request.pass.is_skippable) = (Some(Arc::clone(&question)), false);
        Ok(StatisticsPlanner { planner: Planner::new(rounds, request)?, question, partition_types })
    }

    /// Like [`statistics`](Scan::statistics), for a scan that has no table to take the storage from.
    ///
    /// # Errors
    /// As for that.
    pub fn statistics_with(
        self,
        storage: Arc<dyn Storage>,
        options: &StatisticsOptions,
    ) -> Result<ScanStatistics> {
        let resources = self.resources(storage);
        Driver::new(self.statistics_planner(options)?, resources).finish()?.finish()
    }
}

impl Scan<'_> {
    /// What metadata says of the rows that this scan would read. A limit is ignored.
    ///
    /// There is an example in [`stats`](crate::stats).
    ///
    /// # Errors
    /// As for [`statistics_planner`](Self::statistics_planner), or if a file cannot be read.
    pub fn statistics(self, options: &StatisticsOptions) -> Result<ScanStatistics> {
        let storage = self.table.shared_storage();
        self.statistics_with(storage, options)
    }
}

impl StatisticsPlanner {
    /// As [`Planner::next_job`].
    pub fn next_job(&mut self) -> Option<Job> {
        self.planner.next_job()
    }

    /// Takes a job's output.
    ///
    /// # Errors
    /// As for [`Planner::complete`].
    pub fn complete(&mut self, output: JobOutput) -> Result<()> {
        self.planner.complete(output).map(drop)
    }

    /// Whether every job is complete.
    pub fn is_done(&self) -> bool {
        self.planner.is_done()
    }

    /// The answer.
    ///
    /// # Errors
    /// If the planner is not [done](Self::is_done).
    pub fn finish(mut self) -> Result<ScanStatistics> {
        ensure!(self.is_done(), InvalidInput, "the statistics are not complete");
        let Aggregates { mut total, partitions } = std::mem::take(&mut self.planner.aggregates);
        let mut partitions = Vec::from_iter(partitions.into_values().map(|partition| {
            total.merge(&partition.sums);
            self.partition(partition)
        }));
        partitions.sort_by(|a, b| {
            let mut fields = a.partition.iter().zip(&b.partition).map(|(a, b)| compare(a, b));
            a.spec_id
                .cmp(&b.spec_id)
                .then_with(|| fields.find(|it| it.is_ne()).unwrap_or(Ordering::Equal))
        });
        Ok(ScanStatistics {
            total: self.statistics(&total),
            partitions,
            report: self.planner.report().clone(),
        })
    }

    fn partition(
        &self,
        PartitionSums { spec_id, tuple, sums }: PartitionSums,
    ) -> PartitionStatistics {
        let fields = self.partition_types.get(&spec_id).into_iter().flatten();
        let promoted = |(value, field): (Option<Value<'static>>, &Field)| {
            value.map(|value| value.clone().cast(field.field_type()).unwrap_or(value))
        };
        let partition = tuple.into_iter().zip(fields).map(promoted).collect();
        PartitionStatistics { spec_id, partition, statistics: self.statistics(&sums) }
    }

    fn statistics(&self, sums: &Sums) -> Statistics {
        let columns = self.question.columns.iter().enumerate().map(|(index, column)| {
            column_statistics(column, sums.columns.get(index).unwrap_or(&ColumnSums::EMPTY))
        });
        let all_rows_match = !sums.has_partial_files;
        Statistics {
            files: Estimate::new(Some(sums.files), all_rows_match),
            bytes: Estimate::new((!sums.lacks_bytes).then_some(sums.bytes), all_rows_match),
            rows: Estimate::new((!sums.lacks_rows).then_some(sums.rows), !sums.has_inexact_rows),
            columns: columns.collect(),
        }
    }
}

/// Orders partition values, with null first. Those of one field differ in type only if a manifest's
/// do not suit the table, and then any fixed order will do.
fn compare(a: &Option<Value<'_>>, b: &Option<Value<'_>>) -> Ordering {
    let packed = |value: &Option<Value<'_>>| {
        let mut bytes = Vec::new();
        Partition::pack(value.as_ref(), &mut bytes);
        // Decimals of different scales share a tag, and their scale comes last.
        (bytes[0], bytes.pop())
    };
    a.partial_cmp(b).unwrap_or_else(|| packed(a).cmp(&packed(b)))
}

fn column_statistics(column: &ChosenColumn, sums: &ColumnSums) -> ColumnStatistics {
    let ColumnSums { possible, attained, nulls, has_inexact_nulls } = sums;
    let extreme = |bound: &Option<Value<'static>>, attained: &Option<Value<'static>>| {
        if !possible.values {
            return Estimate::new((!possible.nans).then_some(None), true);
        }
        let is_attained =
            bound.as_ref().zip(attained.as_ref()).is_some_and(|(a, b)| order(a, b).is_eq());
        let value = bound.as_ref().and_then(|bound| column.typed(bound));
        Estimate::new(value.map(|value| Some(value.into_owned())), is_attained && !possible.nans)
    };
    ColumnStatistics {
        field_id: column.id,
        name: column.name.clone(),
        min: extreme(&possible.lower, &attained.lower),
        max: extreme(&possible.upper, &attained.upper),
        null_count: Estimate::new(*nulls, !has_inexact_nulls),
        may_have_nan: possible.nans,
    }
}

impl Planning for StatisticsPlanner {
    type Item = ();

    fn next_job(&mut self) -> Option<Job> {
        self.next_job()
    }

    fn complete(&mut self, output: JobOutput) -> Result<Vec<()>> {
        self.complete(output).map(|()| Vec::new())
    }

    fn is_done(&self) -> bool {
        self.is_done()
    }
}
