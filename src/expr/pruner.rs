//! Ruling out manifests and files.

use std::sync::Arc;

use super::filter::Filter;
use super::project::{java_stores_one_less, project, step};
use super::{BoundFilter, Expr, Range};
use crate::error::Result;
use crate::manifest::{DataFile, FileContent, ManifestFile};
use crate::types::{PartitionSpec, Schema, Transform, Type, Value};

/// Tells which manifests and files of one partition spec cannot hold a row that matches a filter.
///
/// It may keep too much but never too little: bounds that are missing, inverted, NaN or malformed
/// rule nothing out. Judging a file allocates nothing, and decodes only the filter's columns. A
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
/// out the deleted entries yourself. It takes partition values by their places, so open readers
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
    rows: Arc<BoundFilter>,
    spec_id: i32,
    /// A filter on the fields below, by their place in the tuple.
    partitions: Filter,
    fields: Vec<Field>,
}

/// A partition field. Its types are unknown unless it can tell something about the filter.
#[derive(Clone, Debug)]
struct Field {
    name: String,
    transform: Transform,
    result_type: Type,
    source_id: i32,
    source_type: Type,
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
        Ok(Self::with_bound(Arc::new(BoundFilter::new(filter, schema)?), spec))
    }

    pub(crate) fn with_bound(rows: Arc<BoundFilter>, spec: &PartitionSpec) -> Self {
        let fields = spec.fields().iter().map(|field| {
            let (transform, source_id) = (field.transform().clone(), field.source_id());
            let source = rows
                .columns
                .iter()
                .find(|column| column.id == source_id && transform != Transform::Void);
            let types = source
                .and_then(|c| Some((c.field_type.clone(), transform.result_type(&c.field_type)?)));
            let (source_type, result_type) = types.unwrap_or((Type::Unknown, Type::Unknown));
            Field { name: field.name().into(), transform, result_type, source_id, source_type }
        });
        let fields: Vec<Field> = fields.collect();
        let partitions = rows.for_projection().map(&mut |slot, test| {
            let derived = |(_, f): &(usize, &Field)| {
                f.source_id == rows.columns[slot].id && f.result_type.has_values()
            };
            let projected =
                |(slot, f): (usize, &Field)| project(test, &f.transform, &f.source_type, slot);
            Filter::join(true, fields.iter().enumerate().filter(derived).map(projected))
        });
        Self { rows, spec_id: spec.id(), partitions: partitions.merged(), fields }
    }

    /// Whether the manifest may list a live file with a matching row, going by its counts and
    /// partition summaries. The summaries of another spec's manifest are not used.
    pub fn may_match_manifest(&self, manifest: &ManifestFile) -> bool {
        manifest.may_have_live_files()
            && self.partitions.may_match(|slot| self.summary_range(manifest, slot))
    }

    /// Whether the file may hold (or, for a delete file, delete) a matching row, going by its
    /// partition and its metrics. The partition of a file known to have another spec is not used.
    #[inline]
    pub fn may_match_file(&self, file: &DataFile<'_>) -> bool {
        self.judge(file) == Verdict::Keep
    }

    #[inline]
    pub(crate) fn judge(&self, file: &DataFile<'_>) -> Verdict {
        if self.rows.is_absent {
            Verdict::Keep
        } else if !self.partitions.may_match(|slot| self.partition_range(file, slot)) {
            Verdict::WrongPartition
        } else if file.record_count() == 0
            || !self.rows.may_match(|slot| self.rows.columns[slot].range(file, false))
        {
            Verdict::WrongMetrics
        } else {
            Verdict::Keep
        }
    }

    /// The tests and bounds that decide on the manifest's summaries, if any do.
    pub(crate) fn explain(&self, manifest: &ManifestFile) -> Option<String> {
        let field = |slot: usize| (&*self.fields[slot].name, &self.fields[slot].result_type);
        self.partitions.explain(|slot| self.summary_range(manifest, slot), field)
    }

    fn summary_range<'a>(&self, manifest: &'a ManifestFile, slot: usize) -> Range<'a> {
        let field = &self.fields[slot];
        let fitting = |all: &&[_]| {
            all.len() == self.fields.len() && manifest.partition_spec_id() == self.spec_id
        };
        let Some(summaries) = manifest.partitions().filter(fitting) else { return Range::UNKNOWN };
        let mut range = Range::of_summary(&summaries[slot], &field.result_type);
        if field.may_be_too_low(&range) {
            range.upper = range.upper.map(|upper| step(&upper, 1));
        }
        range
    }

    #[inline]
    fn partition_range<'a>(&self, file: &'a DataFile<'_>, slot: usize) -> Range<'a> {
        let field = &self.fields[slot];
        let value = file
            .partition()
            .iter()
            .nth(slot)
            .filter(|_| file.spec_id().is_none_or(|id| id == self.spec_id));
        let Some(value) = value else { return Range::UNKNOWN };
        let mut range = Range::of_value(value, &field.result_type);
        // Such a row would be a data file's last, so the upper bound gives it away. The deletes of
        // that file have no such bound, and must be kept with it.
        let holds_one = || {
            let last = file.upper_bounds().value(field.source_id, &field.source_type);
            matches!(last, Ok(Some(last)) if java_stores_one_less(&field.transform, &last))
        };
        if field.may_be_too_low(&range) && (file.content() != FileContent::Data || holds_one()) {
            range.upper = range.upper.map(|upper| step(&upper, 1));
        }
        range
    }
}

impl Field {
    /// Whether Java may have put a row of the next partition into the last one of `range`.
    #[inline]
    fn may_be_too_low(&self, range: &Range<'_>) -> bool {
        use Transform::*;
        matches!(range.upper, Some(Value::Int(..0) | Value::Date(..0)))
            && matches!(self.transform, Year | Month | Day | Hour)
            && self.source_type != Type::Date
    }
}
