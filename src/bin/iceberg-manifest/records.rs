//! The JSON forms of entries, list entries, tasks, changes, statistics and snapshots.

use std::collections::HashMap;

use iceberg_manifest::changes::{Change, ChangeKind};
use iceberg_manifest::field_id::{DELETE_FILE_PATH, DELETE_POS};
use iceberg_manifest::splits::Split;
use iceberg_manifest::stats::{ColumnStatistics, Statistics};
use iceberg_manifest::{
    BlobMetadata, Bounds, Counts, DeletionVector, Expr, Field, FieldSummary, FileScanTask,
    ManifestEntry, ManifestFile, ManifestReader, Partition, Snapshot, Status, Type, Value,
};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::json::{Array, Hex, Object, Text, Typed};

/// Columns with longer names are shown by id. A struct's name is repeated in the name of each of
/// its fields, so without a limit the names could take memory quadratic in the header's size.
const MAX_NAME_BYTES: usize = 1024;

/// The column names and types used to print an entry readably. With `--raw` there are none.
#[derive(Default)]
pub(crate) struct Columns {
    by_id: HashMap<i32, (String, Type)>,
    partition: Option<Vec<String>>,
}

impl Columns {
    /// Collects the names and types that the manifest's header provides.
    pub(crate) fn of(reader: &ManifestReader<'_>) -> Self {
        let partition = reader.partition_type().iter().map(|field| field.name().into()).collect();
        let schema = reader.header().schema().ok().flatten();
        Self {
            partition: Some(partition),
            ..Self::of_fields(schema.as_ref().map_or(&[], |it| it.fields()))
        }
    }

    /// The id and type of each primitive column, by the name that it is printed under.
    pub(crate) fn by_name(fields: &[Field]) -> HashMap<String, (i32, Type)> {
        Self::of_fields(fields)
            .by_id
            .into_iter()
            .map(|(id, (name, field_type))| (name, (id, field_type)))
            .collect()
    }

    fn of_fields(fields: &[Field]) -> Self {
        let mut columns = Self::default();
        fields.iter().for_each(|field| columns.add("", field));
        columns.add("", &Field::required(DELETE_FILE_PATH, "_delete_file_path", Type::String));
        columns.add("", &Field::required(DELETE_POS, "_delete_pos", Type::Long));
        columns
    }

    /// Adds the primitive columns in `field`, under their dotted names.
    fn add(&mut self, prefix: &str, field: &Field) {
        // Quote as filters do, so that a dot in a name differs from nesting and no two keys clash.
        let name = field.name();
        let plain = !name.contains(['.', '"']) && name.parse::<i32>().is_err();
        let name = if plain {
            format!("{prefix}{name}")
        } else {
            format!("{prefix}\"{}\"", name.replace('"', "\"\""))
        };
        if name.len() > MAX_NAME_BYTES {
            return;
        }
        match field.field_type() {
            nested @ (Type::Struct(_) | Type::List(_) | Type::Map(..)) => {
                nested.children().for_each(|child| self.add(&format!("{name}."), child));
            }
            leaf => _ = self.by_id.insert(field.id(), (name, leaf.clone())),
        }
    }

    /// The JSON key for a column: its name if known, and otherwise its id.
    fn key(&self, id: i32) -> Either<&str, i32> {
        self.by_id.get(&id).map_or(Either::Right(id), |(name, _)| Either::Left(name))
    }

    fn counts<'a>(&'a self, counts: Counts<'a>) -> Option<impl Serialize + 'a> {
        (!counts.is_null()).then(|| Object(counts.iter().map(|(id, count)| (self.key(id), count))))
    }

    fn bounds<'a>(&'a self, bounds: Bounds<'a>) -> Option<impl Serialize + 'a> {
        let pairs = bounds.iter().map(|(id, bytes)| {
            let bound = match self
                .by_id
                .get(&id)
                .map(|(_, field_type)| Value::from_bytes(field_type, bytes))
            {
                Some(Ok(value)) => Either::Left(Typed(value)),
                // Wrap a bound that does not decode, since bare hex could be mistaken for a string.
                Some(Err(_)) => {
                    Either::Right(Either::Left(Object(std::iter::once(("hex", Hex(bytes))))))
                }
                None => Either::Right(Either::Right(Hex(bytes))),
            };
            (self.key(id), bound)
        });
        (!bounds.is_null()).then_some(Object(pairs))
    }

    fn partition<'a>(&'a self, partition: Partition<'a>) -> impl Serialize + 'a {
        match &self.partition {
            Some(names) => {
                Either::Left(Object(names.iter().zip(partition.iter().map(|v| v.map(Typed)))))
            }
            None => Either::Right(raw_partition(partition)),
        }
    }
}

fn raw_partition(partition: Partition<'_>) -> impl Serialize + '_ {
    Array(partition.iter().map(|value| value.map(|value| Hex(value.to_bytes()))))
}

/// Serializes as whichever of two types it holds.
#[derive(Serialize)]
#[serde(untagged)]
enum Either<L, R> {
    Left(L),
    Right(R),
}

/// Adds these keys to an object, in this order. Those after a `;` are left out if `None`.
macro_rules! keys {
    ($object:expr, $($key:literal: $value:expr,)* $(; $($last:literal: $optional:expr,)*)?) => {{
        $($object.serialize_entry($key, &$value)?;)*
        $($(if let Some(value) = $optional {
            $object.serialize_entry($last, &value)?;
        })*)?
    }};
}

/// Serializes an object that has only these [`keys`].
macro_rules! object {
    ($serializer:expr, $($keys:tt)*) => {{
        let mut object = $serializer.serialize_map(None)?;
        keys!(object, $($keys)*);
        object.end()
    }};
}

pub(crate) struct EntryJson<'a>(pub(crate) &'a ManifestEntry<'a>, pub(crate) &'a Columns);

impl Serialize for EntryJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (Self(entry, columns), file) = (self, self.0.data_file());
        object! {
            to,
            "status": Text(entry.status()),
            "snapshot_id": entry.snapshot_id(),
            "sequence_number": entry.sequence_number(),
            "file_sequence_number": entry.file_sequence_number(),
            "content": Text(file.content()),
            "file_path": file.file_path(),
            "file_format": Text(file.file_format()),
            "partition": columns.partition(file.partition()),
            "record_count": file.record_count(),
            "file_size_in_bytes": file.file_size_in_bytes(),
            "column_sizes": columns.counts(file.column_sizes()),
            "value_counts": columns.counts(file.value_counts()),
            "null_value_counts": columns.counts(file.null_value_counts()),
            "nan_value_counts": columns.counts(file.nan_value_counts()),
            "lower_bounds": columns.bounds(file.lower_bounds()),
            "upper_bounds": columns.bounds(file.upper_bounds()),
            "key_metadata": file.key_metadata().map(Hex),
            "split_offsets": file.split_offsets().map(Array),
            "equality_ids": file.equality_ids().map(Array),
            "sort_order_id": file.sort_order_id(),
            "first_row_id": file.first_row_id(),
            "referenced_data_file": file.referenced_data_file(),
            "content_offset": file.content_offset(),
            "content_size_in_bytes": file.content_size_in_bytes(),
        }
    }
}

/// Where a split is in its file, and the number of its group.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub(crate) start: u64,
    pub(crate) length: u64,
    pub(crate) group: Option<u64>,
}

impl Piece {
    pub(crate) fn of(split: &Split, group: Option<u64>) -> Self {
        Self { start: split.start(), length: split.length(), group }
    }
}

/// Adds the keys that tasks and changes share.
fn add_task<M: SerializeMap>(object: &mut M, task: &FileScanTask) -> Result<(), M::Error> {
    let file = task.data_file();
    keys! {
        object,
        "file_path": file.file_path(),
        "file_format": Text(file.file_format()),
        "record_count": file.record_count(),
        "file_size_in_bytes": file.file_size_in_bytes(),
        "spec_id": file.spec_id(),
        "partition": raw_partition(file.partition()),
        "sequence_number": task.entry().sequence_number(),
        "first_row_id": file.first_row_id(),
        "deletes": Array(task.deletes().map(DeleteJson)),
    }
    Ok(())
}

pub(crate) struct TaskJson<'a>(pub(crate) &'a FileScanTask, pub(crate) Option<Piece>);

impl Serialize for TaskJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (Self(task, piece), mut object) = (self, to.serialize_map(None)?);
        add_task(&mut object, task)?;
        keys! {
            object,;
            "residual": task.residual().map(ResidualJson),
            "start": piece.map(|piece| piece.start),
            "length": piece.map(|piece| piece.length),
            "group": piece.and_then(|piece| piece.group),
        }
        object.end()
    }
}

/// A change, and the positions that it deleted if they were loaded.
pub(crate) struct ChangeJson<'a>(pub(crate) &'a Change, pub(crate) Option<Option<Vec<u64>>>);

impl Serialize for ChangeJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (Self(change, positions), mut object) = (self, to.serialize_map(None)?);
        keys! {
            object,
            "snapshot_id": change.snapshot_id(),
            "ordinal": change.ordinal(),
            "change": Text(change.kind()),
        }
        add_task(&mut object, change.task())?;
        if change.kind() == ChangeKind::RowsDeleted {
            keys! {
                object,
                "deleted_rows": change.deleted_rows(),
                "old_deletes": Array(change.old_deletes().map(DeleteJson)),
                "new_deletes": Array(change.new_deletes().map(DeleteJson)),;
                "positions": positions,
            }
        }
        object.end()
    }
}

/// The statistics of a scan, or of one partition with its spec id and its fields' names and values.
pub(crate) struct StatisticsJson<'a>(
    pub(crate) &'a Statistics,
    pub(crate) Option<(i32, NamedValues<'a>)>,
);

type NamedValues<'a> = Vec<(&'a str, Option<Typed<'a>>)>;

impl Serialize for StatisticsJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self(Statistics { files, bytes, rows, columns, .. }, partition) = self;
        object! {
            to,
            "files": files.value(),
            "files_exact": files.is_exact(),
            "rows": rows.value(),
            "rows_exact": rows.is_exact(),
            "bytes": bytes.value(),
            "bytes_exact": bytes.is_exact(),
            "columns": Object(columns.iter().map(|column| (&column.name, ColumnJson(column)))),;
            "spec_id": partition.as_ref().map(|it| it.0),
            "partition": partition.as_ref().map(|it| Object(it.1.iter().map(|(name, value)| (name, value)))),
        }
    }
}

struct ColumnJson<'a>(&'a ColumnStatistics);

impl Serialize for ColumnJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let ColumnStatistics { min, max, null_count, may_have_nan, .. } = self.0;
        object! {
            to,
            "min": min.value().cloned().flatten().map(Typed),
            "max": max.value().cloned().flatten().map(Typed),
            "exact": min.is_exact() && max.is_exact(),
            "min_exact": min.is_exact(),
            "max_exact": max.is_exact(),
            "null_count": null_count.value(),
            "null_count_exact": null_count.is_exact(),
            "may_have_nan": may_have_nan,
        }
    }
}

/// `true` if every row matches, and otherwise a filter's text.
struct ResidualJson<'a>(&'a Expr);

impl Serialize for ResidualJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if *self.0 == Expr::from(true) { to.serialize_bool(true) } else { to.collect_str(self.0) }
    }
}

struct DeleteJson<'a>(&'a ManifestEntry<'static>);

impl Serialize for DeleteJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let file = self.0.data_file();
        object! {
            to,
            "file_path": file.file_path(),
            "file_format": Text(file.file_format()),
            "content": Text(file.content()),
            "record_count": file.record_count(),
            "sequence_number": self.0.sequence_number(),
            "content_offset": file.content_offset(),
            "content_size_in_bytes": file.content_size_in_bytes(),
            "equality_ids": file.equality_ids().map(Array),
        }
    }
}

/// A manifest list entry, and the fields of its partitions if they are known.
pub(crate) struct ManifestJson<'a>(pub(crate) &'a ManifestFile, pub(crate) &'a [Field]);

impl Serialize for ManifestJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self(manifest, fields) = *self;
        let summary = |(index, summary)| SummaryJson(summary, fields.get::<usize>(index));
        object! {
            to,
            "manifest_path": manifest.manifest_path(),
            "manifest_length": manifest.manifest_length(),
            "partition_spec_id": manifest.partition_spec_id(),
            "content": Text(manifest.content()),
            "sequence_number": manifest.sequence_number(),
            "min_sequence_number": manifest.min_sequence_number(),
            "added_snapshot_id": manifest.added_snapshot_id(),
            "added_files_count": manifest.files_count(Status::Added),
            "existing_files_count": manifest.files_count(Status::Existing),
            "deleted_files_count": manifest.files_count(Status::Deleted),
            "added_rows_count": manifest.rows_count(Status::Added),
            "existing_rows_count": manifest.rows_count(Status::Existing),
            "deleted_rows_count": manifest.rows_count(Status::Deleted),
            "partitions": manifest.partitions().map(|all| Array(all.iter().enumerate().map(summary))),
            "key_metadata": manifest.key_metadata().map(Hex),
            "first_row_id": manifest.first_row_id(),
        }
    }
}

struct SummaryJson<'a>(&'a FieldSummary, Option<&'a Field>);

impl Serialize for SummaryJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let typed = |bound| Some(Typed(Value::from_bytes(self.1?.field_type(), bound).ok()?));
        object! {
            to,
            "contains_null": self.0.contains_null(),
            "contains_nan": self.0.contains_nan(),
            "lower_bound": self.0.lower_bound().map(Hex),
            "upper_bound": self.0.upper_bound().map(Hex),;
            "name": self.1.map(Field::name),
            "lower": self.1.map(|_| self.0.lower_bound().and_then(typed)),
            "upper": self.1.map(|_| self.0.upper_bound().and_then(typed)),
        }
    }
}

/// A blob of a Puffin file, with its positions if it is a deletion vector.
pub(crate) struct BlobJson<'a>(pub(crate) &'a BlobMetadata, pub(crate) Option<DeletionVector>);

impl Serialize for BlobJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self(blob, vector) = self;
        object! { to,
            "type": blob.blob_type(),
            "fields": blob.fields(),
            "snapshot_id": blob.snapshot_id(),
            "sequence_number": blob.sequence_number(),
            "offset": blob.offset(),
            "length": blob.length(),
            "properties": Object(blob.properties()),;
            "referenced_data_file": blob.referenced_data_file(),
            "positions": vector.as_ref().map(Positions),
        }
    }
}

struct Positions<'a>(&'a DeletionVector);

impl Serialize for Positions<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.iter())
    }
}

pub(crate) struct SnapshotJson<'a>(pub(crate) &'a Snapshot);

impl Serialize for SnapshotJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self(snapshot) = self;
        object! {
            to,
            "snapshot_id": snapshot.snapshot_id(),
            "parent_snapshot_id": snapshot.parent_snapshot_id(),
            "sequence_number": snapshot.sequence_number(),
            "timestamp_ms": snapshot.timestamp_ms(),
            "operation": snapshot.operation(),
            "manifest_list": snapshot.manifest_list(),
            "schema_id": snapshot.schema_id(),
            "first_row_id": snapshot.first_row_id(),
            "added_rows": snapshot.added_rows(),
            "summary": snapshot.summary(),
        }
    }
}
