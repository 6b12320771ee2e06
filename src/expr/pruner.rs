//! Judging manifests and files by a filter.

use std::sync::{Arc, OnceLock};

use super::bind::BindOptions;
use super::bound::{BoundFilter, merge};
use super::column::Column;
use super::partition::PartitionFields;
use super::predicate::BoundPredicate;
use super::range::Range;
use super::residual::ResidualEvaluator;
use super::tree::{Outcome, Tree};
use super::unbound::Expr;
use crate::error::Result;
use crate::manifest::{DataFile, ManifestFile};
use crate::types::{PartitionSpec, Schema};

/// Tells which manifests and files of one partition spec cannot hold a row that matches a filter,
/// which files hold only such rows, and what is left of the filter for the others.
///
/// It may keep too much but never too little: bounds that are missing, inverted, NaN or malformed
/// rule nothing out. Pruning a file allocates nothing, and decodes only the filter's columns. A
/// [`Scan`](crate::Scan) prunes by itself; this is for engines that walk manifests on their own.
///
/// ```
/// use iceberg_manifest::*;
///
/// let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
/// let pruner = Pruner::new(&"id < 100".parse()?, &schema, &PartitionSpec::default())?;
///
/// let file = DataFile::new("a.parquet", FileFormat::Parquet, 10, 900);
/// assert!(pruner.may_match_file(&file));
/// assert!(!pruner.may_match_file(&file.with_lower_bounds([(1, Value::Long(100).to_bytes())])));
/// # Ok::<(), Error>(())
/// ```
///
/// # Walking a snapshot
/// Each manifest needs the pruner of its own spec. A pruner sees files and not entries, so leave
/// out the deleted entries yourself. It takes partition values by position, so open readers
/// with [`partitioned_by`](crate::ManifestReader::partitioned_by).
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let (metadata, storage) = (table.metadata(), table.storage());
/// let list = metadata.current_snapshot().and_then(Snapshot::manifest_list).unwrap();
/// let (filter, mut kept) = ("id > 150".parse()?, Vec::new());
/// for manifest in ManifestListReader::new(&storage.read(list)?)? {
///     let manifest = manifest?;
///     let spec = metadata.spec(manifest.partition_spec_id()).unwrap();
///     let pruner = Pruner::new(&filter, metadata.current_schema(), spec)?;
///     if !pruner.may_match_manifest(&manifest) {
///         continue;
///     }
///     let bytes = storage.read(manifest.manifest_path())?;
///     let mut reader = ManifestReader::new(&bytes)?.inherit_from(&manifest).partitioned_by(spec)?;
///     while let Some(entry) = reader.next_entry()? {
///         if entry.is_alive() && pruner.may_match_file(entry.data_file()) {
///             kept.push(entry.data_file().content());
///         }
///     }
/// }
/// assert_eq!(kept, [FileContent::Data, FileContent::PositionDeletes]);
/// # Ok::<(), Error>(())
/// ```
///
/// A walk must also [match deletes](crate::FileScanTask#which-deletes-apply) to data files, and
/// read the [manifests](crate::Snapshot::inline_manifests) of snapshots that have no list.
#[derive(Clone, Debug)]
pub struct Pruner {
    filter: Arc<BoundFilter>,
    partition: PartitionFields,
    projected: Arc<ProjectedFilter>,
}

/// A filter as it applies to some partition fields.
#[derive(Debug)]
pub(super) struct ProjectedFilter {
    inclusive: Tree<BoundPredicate>,
    /// Made on first use, so that plain pruning does not pay for it.
    residuals: OnceLock<ResidualEvaluator>,
}

impl ProjectedFilter {
    pub(super) fn new(filter: &BoundFilter, partition: &PartitionFields) -> Self {
        let inclusive = filter.as_written().map(&mut |leaf| {
            leaf.predicate.as_ref().map_or(Tree::constant(true), |it| partition.project(it))
        });
        Self { inclusive: merge(inclusive), residuals: OnceLock::new() }
    }
}

/// The first test that a file fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Keep,
    WrongPartition,
    WrongMetrics,
}

impl Pruner {
    /// Binds `filter` to `schema`, for the manifests and files that are partitioned by `spec`.
    ///
    /// # Errors
    /// If the filter names an unknown column, has a value or test that does not suit its column,
    /// or is nested too deeply.
    pub fn new(filter: &Expr, schema: &Schema, spec: &PartitionSpec) -> Result<Self> {
        Self::with_options(filter, schema, spec, BindOptions::new())
    }

    /// The same, with a choice of how names and NaN are treated.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_options(
        filter: &Expr,
        schema: &Schema,
        spec: &PartitionSpec,
        options: BindOptions,
    ) -> Result<Self> {
        let filter = Arc::new(BoundFilter::new(filter, schema, options)?);
        let partition = PartitionFields::new(&filter, spec);
        let projected = Arc::new(ProjectedFilter::new(&filter, &partition));
        Ok(Self::from_parts(filter, partition, projected))
    }

    pub(super) fn from_parts(
        filter: Arc<BoundFilter>,
        partition: PartitionFields,
        projected: Arc<ProjectedFilter>,
    ) -> Self {
        Self { filter, partition, projected }
    }

    /// Whether the manifest may list a live file with a matching row, going by its counts and
    /// partition summaries. The summaries of another spec's manifest are not used.
    pub fn may_match_manifest(&self, manifest: &ManifestFile) -> bool {
        manifest.may_have_live_files()
            && self
                .projected
                .inclusive
                .may_match(|slot| self.partition.summary_range(manifest, slot))
    }

    /// Whether the file may hold (or, for a delete file, delete) a matching row, going by its
    /// partition and its metrics. The partition of a file known to have another spec is not used.
    #[inline]
    pub fn may_match_file(&self, file: &DataFile<'_>) -> bool {
        self.judge(file) == Verdict::Keep
    }

    /// Whether the file's partition and metrics prove that every row in it matches, as is true of a
    /// file with no rows.
    ///
    /// This is not the same as the negated filter ruling the file out: null matches neither `x < 5`
    /// nor `NOT x < 5`. A missing null or NaN count proves nothing. Nor is a null ever proved to
    /// match `!=`, `NOT IN` or `NOT LIKE`, since SQL says that it does not.
    ///
    /// ```
    /// use iceberg_manifest::*;
    ///
    /// let schema = Schema::new(0, [Field::optional(1, "id", Type::Long)])?;
    /// let pruner = Pruner::new(&"id < 100".parse()?, &schema, &PartitionSpec::default())?;
    /// let file = DataFile::new("a.parquet", FileFormat::Parquet, 10, 900)
    ///     .with_upper_bounds([(1, Value::Long(99).to_bytes())]);
    /// assert!(!pruner.must_match_file(&file));
    /// assert!(pruner.must_match_file(&file.with_null_value_counts([(1, 0)])));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn must_match_file(&self, file: &DataFile<'_>) -> bool {
        let residuals = self.residuals();
        let outcomes = || residuals.judge_leaves(&self.filter, &self.partition, file);
        // If the partition and the metrics contradict each other, nothing is proved.
        file.record_count() == 0
            || (self.may_match_file(file) && residuals.outcome(&outcomes()) == Outcome::Always)
    }

    /// Whether every row of every file in the manifest matches, going by its partition summaries and
    /// by the range of the column in each of the filter's slots.
    pub(crate) fn must_match_manifest<'a>(
        &self,
        manifest: &'a ManifestFile,
        column: impl Fn(usize) -> Range<'a>,
    ) -> bool {
        // A null in a summary may come from a field that the manifest lacks, which proves nothing.
        let field = |slot| match self.partition.summary_range(manifest, slot) {
            Range { nulls: true, .. } => Range::UNKNOWN,
            range => range,
        };
        let residuals = self.residuals();
        residuals.outcome(&residuals.judge_ranges(&self.filter, field, column)) == Outcome::Always
    }

    /// What is left of the filter for this file, after its partition and metrics have decided what
    /// they can. On each row of the file, the residual gives the same result as the filter.
    ///
    /// It is `true` if every row matches. Otherwise it is made of the filter's own predicates as
    /// they were written, so the pruner's [options](BindOptions) apply to it too.
    pub fn residual(&self, file: &DataFile<'_>) -> Expr {
        Arc::unwrap_or_clone(self.shared_residual(file))
    }

    pub(crate) fn shared_residual(&self, file: &DataFile<'_>) -> Arc<Expr> {
        let residuals = self.residuals();
        residuals.residual(&residuals.judge_leaves(&self.filter, &self.partition, file))
    }

    fn residuals(&self) -> &ResidualEvaluator {
        self.projected
            .residuals
            .get_or_init(|| ResidualEvaluator::new(&self.filter, &self.partition))
    }

    #[inline]
    pub(crate) fn judge(&self, file: &DataFile<'_>) -> Verdict {
        if self.filter.is_absent { Verdict::Keep } else { self.apply_filter(file) }
    }

    /// As in Java, the partition and the metrics each see the whole filter.
    #[inline(never)]
    fn apply_filter(&self, file: &DataFile<'_>) -> Verdict {
        let Self { filter, partition, projected } = self;
        if !projected.inclusive.may_match(|slot| partition.file_range(file, slot, false)) {
            Verdict::WrongPartition
        } else if file.record_count() == 0
            || !filter.may_match(|slot| filter.columns[slot].range(file, false))
        {
            Verdict::WrongMetrics
        } else {
            Verdict::Keep
        }
    }

    /// The predicates and bounds that decide on the manifest's summaries, if any do.
    pub(crate) fn explain(&self, manifest: &ManifestFile) -> Option<String> {
        let field = |slot: usize| {
            let field = &self.partition.fields[slot];
            (Column::new(&field.name), &field.result_type)
        };
        self.projected.inclusive.explain(|slot| self.partition.summary_range(manifest, slot), field)
    }
}
