//! Making a record batch of tasks.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{
    ArrayRef, BinaryArray, Int32Array, Int64Array, ListArray, RecordBatch, StringArray,
    StructArray, UInt64Array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{ArrowError, Field as ArrowField, Schema as ArrowSchema, SchemaRef};

use super::values::array;
use crate::error::{Result, ensure, err, quoted};
use crate::manifest::{DataFile, ManifestEntry};
use crate::record::field_id::*;
use crate::scan::column::{ChosenColumn, ColumnFacts};
use crate::scan::task::FileScanTask;
use crate::table::TableMetadata;
use crate::types::{Field, PartitionSpec, Transform, Type, Value};

/// Arrow's offsets have 32 bits.
pub(super) const MAX_BATCH_BYTES: usize = 1 << 30;

/// Makes record batches of the tasks from one [planner](crate::Scan::arrow_planner).
///
/// ```
#[doc = include_str!("../../example_table.txt")]
/// let (mut planner, converter) = table.metadata().scan().arrow_planner([Column::new("id")])?;
/// let mut rows = 0;
/// while let Some(job) = planner.next_job() {
///     let bytes = std::fs::read(job.location())?;
///     rows += converter.convert(&planner.complete(job.run(&bytes))?)?.num_rows();
/// }
/// assert_eq!(rows, 2);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Converter {
    schema: SchemaRef,
    specs: BTreeMap<i32, PartitionSpec>,
    /// The fields of all the specs, each once.
    partition_fields: Vec<Field>,
    columns: Vec<ChosenColumn>,
    has_residuals: bool,
}

/// Each array's name, and whether it may have nulls.
type Arrays = Vec<(String, bool, ArrayRef)>;

impl Converter {
    pub(super) fn new(
        metadata: &TableMetadata,
        columns: Vec<ChosenColumn>,
        has_residuals: bool,
    ) -> Result<Self> {
        let mut converter = Self {
            schema: Arc::new(ArrowSchema::empty()),
            specs: metadata.specs().iter().map(|spec| (spec.id(), spec.clone())).collect(),
            partition_fields: partition_fields(metadata),
            columns,
            has_residuals,
        };
        // The arrays of no tasks have the same types as any others.
        let arrays = converter.arrays(&[]).map_err(|error| err!(Unsupported, "{error}"))?;
        let mut names = HashSet::new();
        if let Some((name, ..)) = arrays.iter().find(|(name, ..)| !names.insert(name)) {
            return Err(err!(
                InvalidInput,
                "two of the Arrow columns would be named {}",
                quoted(name)
            ));
        }
        converter.schema = Arc::new(ArrowSchema::new(fields(&arrays)));
        Ok(converter)
    }

    /// The schema of every batch. The [module](super) describes it.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// A batch with a row for each task.
    ///
    /// # Errors
    /// If the tasks are of another table, or their paths and deletes take over 1 GiB.
    pub fn convert(&self, tasks: &[FileScanTask]) -> Result<RecordBatch> {
        self.convert_sized(tasks, tasks.iter().map(size).sum())
    }

    /// The same, where the tasks' [sizes](size) add up to `bytes`.
    pub(super) fn convert_sized(
        &self,
        tasks: &[FileScanTask],
        bytes: usize,
    ) -> Result<RecordBatch> {
        ensure!(
            bytes <= MAX_BATCH_BYTES,
            Limit,
            "the tasks take {bytes} bytes, which is too much for one batch"
        );
        let has_spec = |task: &FileScanTask| self.spec(task.data_file()).is_some();
        ensure!(
            tasks.iter().all(has_spec),
            InvalidInput,
            "the table lacks the partition spec of a task"
        );
        let arrays = self.arrays(tasks).map(|arrays| arrays.into_iter().map(|it| it.2).collect());
        let batch = arrays.and_then(|arrays| RecordBatch::try_new(self.schema(), arrays));
        batch.map_err(|error| err!(InvalidInput, "cannot make a batch: {error}"))
    }

    fn spec(&self, file: &DataFile<'_>) -> Option<&PartitionSpec> {
        self.specs.get(&file.spec_id()?)
    }

    fn arrays(&self, tasks: &[FileScanTask]) -> Result<Arrays, ArrowError> {
        let entries = Vec::from_iter(tasks.iter().map(FileScanTask::entry));
        let files = || entries.iter().map(|entry| entry.data_file());
        let offsets = files().map(|file| Some(file.split_offsets()?.map(Some)));
        let mut arrays = common_arrays(&entries);
        arrays.extend([
            optional(
                "row_count",
                UInt64Array::from_iter(files().map(|it| u64::try_from(it.record_count()).ok())),
            ),
            required("spec_id", Int32Array::from_iter(files().map(DataFile::spec_id))),
            optional("first_row_id", Int64Array::from_iter(files().map(DataFile::first_row_id))),
            optional("sort_order_id", Int32Array::from_iter(files().map(DataFile::sort_order_id))),
            optional("split_offsets", ListArray::from_iter_primitive::<Int64Type, _, _>(offsets)),
        ]);
        if !self.partition_fields.is_empty() {
            let field = |field: &Field| {
                let values = files().map(|file| self.partition_value(file, field));
                Ok((field.name().into(), true, array(field.field_type(), values)?))
            };
            let fields =
                self.partition_fields.iter().map(field).collect::<Result<_, ArrowError>>()?;
            arrays.push(required("partition", struct_of(fields)?));
        }
        arrays.push(required("deletes", deletes(tasks)?));
        if self.has_residuals {
            let mut texts = HashMap::new();
            let residuals = || tasks.iter().map(|task| task.residual.as_ref());
            for residual in residuals().flatten() {
                texts.entry(Arc::as_ptr(residual)).or_insert_with(|| residual.to_string());
            }
            let bytes: usize = residuals().flatten().map(|it| texts[&Arc::as_ptr(it)].len()).sum();
            if bytes > MAX_BATCH_BYTES {
                return Err(ArrowError::OffsetOverflowError(bytes));
            }
            let texts = residuals().map(|residual| Some(&texts[&Arc::as_ptr(residual?)]));
            arrays.push(optional("residual", StringArray::from_iter(texts)));
        }
        for column in &self.columns {
            let facts =
                Vec::from_iter(files().filter_map(|it| Some(column.facts(it, self.spec(it)?))));
            for (suffix, is_lower) in [("min", true), ("max", false)] {
                let bounds = facts.iter().map(|facts| safe_bound(column, facts, is_lower));
                arrays.push((
                    format!("{}_{suffix}", column.name),
                    true,
                    array(&column.field_type, bounds)?,
                ));
            }
            let nulls = UInt64Array::from_iter(facts.iter().map(|facts| facts.nulls));
            arrays.push(optional(&format!("{}_null_count", column.name), nulls));
        }
        Ok(arrays)
    }

    fn partition_value<'f>(&self, file: &'f DataFile<'_>, field: &Field) -> Option<Value<'f>> {
        let position =
            self.spec(file)?.fields().iter().position(|it| it.field_id() == field.id())?;
        file.partition().get(position)?.cast(field.field_type())
    }
}

/// About how many bytes of text and lists a task puts into a batch.
pub(super) fn size(task: &FileScanTask) -> usize {
    let of_file = |file: &DataFile<'_>| {
        let ids =
            [PARTITION, KEY_METADATA, SPLIT_OFFSETS, EQUALITY_IDS, LOWER_BOUNDS, UPPER_BOUNDS];
        let encoded = ids.into_iter().filter_map(|id| file.encoded_field(id));
        64 + file.file_path().len() + encoded.map(|field| field.bytes.len()).sum::<usize>()
    };
    of_file(task.data_file()) + task.deletes().map(|it| of_file(it.data_file())).sum::<usize>()
}

/// A bound as Arrow orders values: NaN lies outside all numbers, and the two zeros differ.
fn safe_bound<'f>(
    column: &ChosenColumn,
    facts: &'f ColumnFacts<'_>,
    is_lower: bool,
) -> Option<Value<'f>> {
    let bound = if is_lower { &facts.range.lower } else { &facts.range.upper };
    let zero = if is_lower { -0.0 } else { 0.0 };
    match column.typed(bound.as_ref().filter(|_| !facts.range.nans)?)? {
        Value::Float(0.0) => Some(Value::Float(zero)),
        Value::Double(0.0) => Some(Value::Double(zero.into())),
        decimal @ Value::Decimal { .. } => decimal.cast(&column.field_type),
        other => Some(other),
    }
}

/// What data files and delete files both have.
fn common_arrays(entries: &[&ManifestEntry<'static>]) -> Arrays {
    let files = || entries.iter().map(|entry| entry.data_file());
    vec![
        required("file_path", StringArray::from_iter_values(files().map(DataFile::file_path))),
        required(
            "file_format",
            StringArray::from_iter_values(files().map(|it| it.file_format().name())),
        ),
        required(
            "file_size_in_bytes",
            Int64Array::from_iter_values(files().map(DataFile::file_size_in_bytes)),
        ),
        optional(
            "sequence_number",
            Int64Array::from_iter(entries.iter().map(|it| it.sequence_number())),
        ),
        optional("key_metadata", BinaryArray::from_iter(files().map(DataFile::key_metadata))),
    ]
}

fn deletes(tasks: &[FileScanTask]) -> Result<ListArray, ArrowError> {
    let entries = Vec::from_iter(tasks.iter().flat_map(FileScanTask::deletes));
    let files = || entries.iter().map(|entry| entry.data_file());
    let ids = files().map(|file| Some(file.equality_ids()?.map(Some)));
    let mut arrays = common_arrays(&entries);
    arrays.extend([
        required("content", StringArray::from_iter_values(files().map(|it| it.content().name()))),
        required("record_count", Int64Array::from_iter_values(files().map(DataFile::record_count))),
        optional("content_offset", Int64Array::from_iter(files().map(DataFile::content_offset))),
        optional(
            "content_size_in_bytes",
            Int64Array::from_iter(files().map(DataFile::content_size_in_bytes)),
        ),
        optional("equality_ids", ListArray::from_iter_primitive::<Int32Type, _, _>(ids)),
    ]);
    let (items, lengths) =
        (required("item", struct_of(arrays)?), tasks.iter().map(|it| it.deletes().count()));
    let item = ArrowField::new(items.0, items.2.data_type().clone(), false);
    ListArray::try_new(Arc::new(item), OffsetBuffer::from_lengths(lengths), items.2, None)
}

fn required(name: &str, array: impl arrow_array::Array + 'static) -> (String, bool, ArrayRef) {
    (name.into(), false, Arc::new(array))
}

fn optional(name: &str, array: impl arrow_array::Array + 'static) -> (String, bool, ArrayRef) {
    (name.into(), true, Arc::new(array))
}

fn fields(arrays: &Arrays) -> Vec<ArrowField> {
    let field = |(name, is_nullable, array): &(String, bool, ArrayRef)| {
        ArrowField::new(name, array.data_type().clone(), *is_nullable)
    };
    arrays.iter().map(field).collect()
}

fn struct_of(arrays: Arrays) -> Result<StructArray, ArrowError> {
    StructArray::try_new(fields(&arrays).into(), arrays.into_iter().map(|it| it.2).collect(), None)
}

/// The fields of all the specs in the order of their ids, each as its latest spec has it. If a name
/// was used again for another field, the earlier field gets its id added.
fn partition_fields(metadata: &TableMetadata) -> Vec<Field> {
    let mut specs = Vec::from_iter(metadata.specs());
    specs.sort_by_key(|spec| spec.id());
    let mut by_id = BTreeMap::new();
    for spec in specs {
        let typed = spec.fields().iter().zip(metadata.partition_type(spec));
        // Format version 1 drops a field by making it void, which says nothing of its values.
        let used = typed.filter(|(field, typed)| {
            *field.transform() != Transform::Void && *typed.field_type() != Type::Unknown
        });
        by_id.extend(used.map(|(_, typed)| (typed.id(), typed)));
    }
    let mut names = HashSet::new();
    let unique =
        by_id.into_values().rev().map(|field| match names.insert(field.name().to_owned()) {
            true => field,
            false => Field::optional(
                field.id(),
                format!("{}_{}", field.name(), field.id()),
                field.field_type().clone(),
            ),
        });
    Vec::from_iter(unique).into_iter().rev().collect()
}
