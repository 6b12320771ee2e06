//! Compiling a file's Avro schema into the steps that decode its records.

use std::collections::HashMap;

use super::columns::{Column, ColumnType, MANIFEST_ENTRY, MANIFEST_FILE};
use super::field_id::*;
use super::partition::PartitionPlan;
use super::union::Union;
use crate::avro::{self, Kind, NodeId};
use crate::error::{Error, Result, ensure, err, quoted};
use crate::types::{Field, FormatVersion};

/// Whether a file is a manifest or a manifest list, as determined from its record schema.
///
/// There is an example at [`FileHeader`](crate::FileHeader).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// A manifest, which lists data files or delete files.
    Manifest,
    /// A manifest list, which lists the manifests of a snapshot.
    ManifestList,
}

/// The id of `content_stats`, which replaces the metric maps in format version 4.
const CONTENT_STATS: i64 = 146;

/// How to decode the records of a file: one step for each field, in the file's own order.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) kind: FileKind,
    pub(super) schema: avro::Schema,
    pub(super) steps: Vec<Step>,
    pub(super) partition: PartitionPlan,
    /// The first format version that has all of the file's fields.
    pub(crate) implied_version: u32,
}

/// The instructions for decoding one field.
#[derive(Debug)]
pub(super) struct Step {
    pub(super) op: Op,
    /// The field id under which the value is stored, or -1 for a skipped field.
    pub(super) id: i32,
    pub(super) union: Union,
    /// Whether null is an error.
    pub(super) always_required: bool,
    /// The field's name, quoted for error messages.
    pub(super) name: Box<str>,
}

/// What a [`Step`] reads.
#[derive(Debug)]
#[repr(u8)]
pub(super) enum Op {
    Boolean,
    Int,
    Long,
    Bytes,
    /// The key of an Avro map: a column id in decimal digits.
    TextKey,
    /// The start of a nullable record, whose fields are the steps that follow.
    Record,
    Partition,
    /// Pairs of an int and a long.
    Counts(ArrayPlan),
    /// Pairs of an int and bytes.
    Bounds(ArrayPlan),
    Ints(ArrayPlan),
    Longs(ArrayPlan),
    Summaries(ArrayPlan),
    /// A field of this Avro type that the crate does not use.
    Skip(NodeId),
}

/// How to decode a list or a metric map.
#[derive(Debug)]
pub(super) struct ArrayPlan {
    /// The steps that read one item.
    pub(super) steps: Vec<Step>,
    /// The id of a list's element or a map's key. A map's value has the next id.
    pub(super) item_id: i32,
    /// Whether items are encoded exactly as Java writes them, so that they need no re-encoding.
    pub(super) has_java_layout: bool,
}

impl Plan {
    pub(super) fn compile(text: &[u8], max_nesting: usize) -> Result<Self> {
        let schema = avro::Schema::parse(text, max_nesting).map_err(|e| e.at("`avro.schema`"))?;
        let fields = match &schema[schema.root].kind {
            Kind::Record { fields, .. } => &fields[..],
            _ => &[],
        };
        let has = |columns, id| fields.iter().any(|f| find(columns, f).is_some_and(|c| c.id == id));
        // An Avro data file of a table can have a field with the id 2 (`data_file`), but not one
        // with the id 0 (`status`).
        let is_manifest = has(MANIFEST_ENTRY, DATA_FILE)
            && (has(MANIFEST_ENTRY, STATUS) || fields.iter().any(|f| f.name == "data_file"));
        let (kind, columns) = if has(MANIFEST_FILE, MANIFEST_PATH) {
            (FileKind::ManifestList, MANIFEST_FILE)
        } else if is_manifest {
            (FileKind::Manifest, MANIFEST_ENTRY)
        } else {
            return Err(err!(Corrupt, "the file is neither a manifest nor a manifest list"));
        };
        let mut compiler =
            Compiler { schema: &schema, partition: PartitionPlan::default(), version: 1 };
        let mut steps = Vec::new();
        compiler.record(columns, fields, &mut steps).map_err(|error| error.at("`avro.schema`"))?;
        let Compiler { partition, version: implied_version, .. } = compiler;
        Ok(Self { kind, schema, steps, partition, implied_version })
    }

    /// The fields of the partition tuple, as far as the Avro schema describes them.
    pub(crate) fn partition_type(&self) -> &[Field] {
        &self.partition.fields
    }

    /// Whether the partition field ids come from the file, instead of being assigned by position.
    pub(crate) fn has_partition_ids(&self) -> bool {
        self.partition.has_ids
    }

    /// Whether the file's field with this id is decoded.
    pub(crate) fn has_column(&self, id: i32) -> bool {
        self.steps.iter().any(|step| step.id == id)
    }
}

/// The column that an Avro field corresponds to, matched by id, or by name if it has no id.
fn find(columns: &'static [Column], field: &avro::Field) -> Option<&'static Column> {
    match field.attributes.integer("field-id") {
        Some(id) => columns.iter().find(|column| i64::from(column.id) == id),
        None => columns.iter().find(|column| column.is_named(&field.name)),
    }
}

/// The priority of an Avro field among several that match one column: first whether it has an id,
/// then whether it has the column's current name.
type Rank = (bool, bool);

fn rank(column: &Column, field: &avro::Field) -> Rank {
    (field.attributes.integer("field-id").is_some(), field.name == column.name)
}

/// Whether `field` duplicates a field of higher rank and should be skipped. Some manifest lists
/// store each count twice, under its old and its new name.
fn is_duplicate(column: &Column, field: &avro::Field, best_ranks: &HashMap<i32, Rank>) -> bool {
    column.is_named(&field.name) && rank(column, field) < best_ranks[&column.id]
}

/// The state for turning an Avro schema into steps.
struct Compiler<'s> {
    schema: &'s avro::Schema,
    partition: PartitionPlan,
    /// The first format version that has all the fields seen so far.
    version: u32,
}

impl Compiler<'_> {
    /// Appends the steps for a record's fields, and checks that no required field is missing.
    fn record(
        &mut self,
        columns: &'static [Column],
        fields: &[avro::Field],
        steps: &mut Vec<Step>,
    ) -> Result<()> {
        let (mut found, mut best_ranks) = (Vec::new(), HashMap::new());
        for field in fields {
            if let Some(column) = find(columns, field).filter(|it| it.is_named(&field.name)) {
                let best = best_ranks.entry(column.id).or_default();
                *best = rank(column, field).max(*best);
            }
        }
        for field in fields {
            let column = find(columns, field).filter(|it| !is_duplicate(it, field, &best_ranks));
            let Some(column) = column else {
                if field.attributes.integer("field-id") == Some(CONTENT_STATS) {
                    self.version = 4;
                }
                self.skip(field.node, quoted(&field.name), steps);
                continue;
            };
            ensure!(!found.contains(&column.id), Corrupt, "two fields are `{}`", column.name);
            found.push(column.id);
            let at = |error: Error| error.at(format_args!("`{}`", column.name));
            self.column(column, field.node, steps).map_err(at)?;
        }
        match columns
            .iter()
            .find(|column| column.is_always_required() && !found.contains(&column.id))
        {
            Some(column) => Err(err!(Corrupt, "missing field `{}`", column.name)),
            None => Ok(()),
        }
    }

    /// Appends a step that skips a field, unless the field takes no bytes.
    fn skip(&self, node: NodeId, name: String, steps: &mut Vec<Step>) {
        if !self.schema[node].is_empty {
            let (op, name) = (Op::Skip(node), name.into());
            steps.push(Step { op, id: -1, union: Union::No, always_required: false, name });
        }
    }

    /// Appends the steps for one column. `outer` is its Avro type, including any union with null.
    fn column(
        &mut self,
        column: &'static Column,
        outer: NodeId,
        steps: &mut Vec<Step>,
    ) -> Result<()> {
        let (union, node) = Union::of(self.schema, outer)?;
        let (id, always_required, name) =
            (column.id, column.is_always_required(), format!("`{}`", column.name));
        let step = |op| Step { op, id, union, always_required, name: name.as_str().into() };
        self.version = self.version.max(first_version(column).number());
        let op = match (column.column_type, &self.schema[node].kind) {
            (_, Kind::Null) if !always_required => {
                self.skip(outer, name, steps);
                return Ok(());
            }
            (ColumnType::Boolean, Kind::Boolean) => Op::Boolean,
            // Ints and longs have one encoding, and writers mix them up.
            (ColumnType::Int, Kind::Int | Kind::Long) => Op::Int,
            (ColumnType::Long, Kind::Int | Kind::Long) => Op::Long,
            (ColumnType::Text | ColumnType::Binary, Kind::String | Kind::Bytes) => Op::Bytes,
            (ColumnType::Record(columns), Kind::Record { fields, .. }) => {
                steps.extend((union != Union::No).then(|| step(Op::Record)));
                return self.record(columns, fields, steps);
            }
            (ColumnType::Partition, Kind::Record { fields, .. }) => {
                self.partition = PartitionPlan::compile(self.schema, fields)?;
                Op::Partition
            }
            (ColumnType::List(element), &Kind::Array(item)) => self.list(element, item)?,
            (ColumnType::Map(pair), kind @ (Kind::Array(_) | Kind::Map(_))) => {
                self.map(pair, kind)?
            }
            _ => return Err(wrong_type()),
        };
        steps.push(step(op));
        Ok(())
    }

    fn list(&mut self, element: &'static Column, item: NodeId) -> Result<Op> {
        let mut steps = Vec::new();
        self.column(element, item, &mut steps)?;
        let plan = ArrayPlan {
            has_java_layout: has_java_layout(&steps, &[element.id]),
            steps,
            item_id: element.id,
        };
        Ok(match element.column_type {
            ColumnType::Int => Op::Ints(plan),
            ColumnType::Long => Op::Longs(plan),
            _ => Op::Summaries(plan),
        })
    }

    fn map(&mut self, pair: &'static [Column; 2], kind: &Kind) -> Result<Op> {
        let [key, value] = pair;
        let step =
            |op, union| Step { op, id: key.id, union, always_required: true, name: "`key`".into() };
        let mut steps = Vec::new();
        match *kind {
            Kind::Array(item) => {
                let (union, item) = Union::of(self.schema, item)?;
                let Kind::Record { fields, .. } = &self.schema[item].kind else {
                    return Err(wrong_type());
                };
                steps.extend((union != Union::No).then(|| step(Op::Record, union)));
                self.record(pair, fields, &mut steps)?;
            }
            Kind::Map(values) => {
                steps.push(step(Op::TextKey, Union::No));
                self.column(value, values, &mut steps)?;
            }
            _ => return Err(wrong_type()),
        }
        // A null metric means that it is unknown, just as a missing one does.
        steps
            .iter_mut()
            .filter(|step| step.id == value.id)
            .for_each(|step| step.always_required = false);
        let plan = ArrayPlan {
            has_java_layout: has_java_layout(&steps, &[key.id, value.id]),
            steps,
            item_id: key.id,
        };
        Ok(if matches!(value.column_type, ColumnType::Binary) {
            Op::Bounds(plan)
        } else {
            Op::Counts(plan)
        })
    }
}

/// Whether the steps read exactly the fields `ids`, in order, with no unions or string keys.
fn has_java_layout(steps: &[Step], ids: &[i32]) -> bool {
    let bare = |step: &Step| step.union == Union::No && !matches!(step.op, Op::TextKey);
    steps.iter().map(|step| &step.id).eq(ids) && steps.iter().all(bare)
}

/// The first format version that has the column.
fn first_version(column: &Column) -> FormatVersion {
    let mut versions = [FormatVersion::V1, FormatVersion::V2].into_iter();
    let has =
        |version: &FormatVersion| column.presence(*version) != super::columns::Presence::Absent;
    versions.find(has).unwrap_or(FormatVersion::V3)
}

fn wrong_type() -> Error {
    err!(Corrupt, "its Avro type is not one that this field can have")
}
