//! A table's metadata.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde_json::value::RawValue;

use super::{Snapshot, SnapshotRef};
use crate::types::{Field, FormatVersion, PartitionSpec, Schema, Type};

/// The branch that holds a table's current snapshot.
pub(crate) const MAIN: &str = "main";

/// What a table's metadata file says: its schemas, partition specs, snapshots, branches and tags.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let metadata = TableMetadata::from_json(&std::fs::read(table.metadata_location())?)?;
/// let main = metadata.refs()["main"];
/// assert!(main.is_branch());
/// let snapshot = metadata.snapshot(main.snapshot_id()).unwrap();
/// assert_eq!(snapshot.summary()["total-records"], "200");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct TableMetadata {
    /// Kept so that a commit loses none of the keys that are not parsed.
    pub(super) json: String,
    pub(super) format_version: FormatVersion,
    pub(super) table_uuid: Option<String>,
    pub(super) location: String,
    pub(super) last_sequence_number: i64,
    pub(super) last_updated_ms: i64,
    pub(super) next_row_id: Option<i64>,
    pub(super) last_column_id: Option<i32>,
    /// The numbers are the indexes of the current schema and the default spec.
    pub(super) schemas: (usize, Vec<Schema>),
    pub(super) specs: (usize, Vec<PartitionSpec>),
    pub(super) properties: BTreeMap<String, String>,
    pub(super) snapshots: Vec<Snapshot>,
    pub(super) snapshot_indexes: HashMap<i64, usize>,
    pub(super) refs: BTreeMap<String, SnapshotRef>,
    pub(super) unparsed: Unparsed,
}

/// The keys that scans do not need, which are left as text.
#[derive(Clone)]
pub(super) struct Unparsed {
    pub(super) snapshot_log: Option<Box<RawValue>>,
    pub(super) metadata_log: Option<Box<RawValue>>,
    pub(super) sort_orders: Option<Box<RawValue>>,
    pub(super) default_sort_order_id: Option<Box<RawValue>>,
    pub(super) statistics: Option<Box<RawValue>>,
    pub(super) partition_statistics: Option<Box<RawValue>>,
}

impl TableMetadata {
    /// The JSON that this was parsed from, with every key.
    pub fn as_json(&self) -> &str {
        &self.json
    }

    /// The table's format version. Its older manifests may have an earlier one.
    pub fn format_version(&self) -> FormatVersion {
        self.format_version
    }

    /// The table's identity, which format version 1 may lack.
    pub fn table_uuid(&self) -> Option<&str> {
        self.table_uuid.as_deref()
    }

    /// The folder that the table's files go under.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// The highest sequence number of any commit: 0 in format version 1.
    pub fn last_sequence_number(&self) -> i64 {
        self.last_sequence_number
    }

    /// When the table last changed, in milliseconds since 1970.
    pub fn last_updated_ms(&self) -> i64 {
        self.last_updated_ms
    }

    /// The first row id not yet assigned, in format version 3.
    pub fn next_row_id(&self) -> Option<i64> {
        self.next_row_id
    }

    /// The first row id after all those that the snapshots say they assigned, on any branch. In a
    /// sound table it is at most [`next_row_id`](Self::next_row_id).
    pub(crate) fn assigned_row_ids_end(&self) -> Option<i64> {
        let end = |it: &Snapshot| {
            let first = it.first_row_id()?;
            // Where a writer leaves out `added-rows`, the summary has a count that is no higher.
            let rows = it.added_rows().or_else(|| it.summary().get("added-records")?.parse().ok());
            Some(first.saturating_add(rows.unwrap_or(0)))
        };
        self.snapshots.iter().filter_map(end).max()
    }

    /// The schema for new data.
    pub fn current_schema(&self) -> &Schema {
        &self.schemas.1[self.schemas.0]
    }

    /// Every schema that the table remembers.
    pub fn schemas(&self) -> &[Schema] {
        &self.schemas.1
    }

    /// The schema with this id.
    pub fn schema(&self, id: i32) -> Option<&Schema> {
        self.schemas().iter().find(|schema| schema.id() == id)
    }

    /// The partition spec for new data.
    pub fn default_spec(&self) -> &PartitionSpec {
        &self.specs.1[self.specs.0]
    }

    /// Every partition spec that the table remembers.
    pub fn specs(&self) -> &[PartitionSpec] {
        &self.specs.1
    }

    /// The partition spec with this id.
    pub fn spec(&self, id: i32) -> Option<&PartitionSpec> {
        self.specs().iter().find(|spec| spec.id() == id)
    }

    /// The table's settings.
    pub fn properties(&self) -> &BTreeMap<String, String> {
        &self.properties
    }

    /// The head of the main branch, unless the table has never had a commit there.
    pub fn current_snapshot(&self) -> Option<&Snapshot> {
        self.snapshot(self.refs.get(MAIN)?.snapshot_id())
    }

    /// Every snapshot that has not expired.
    pub fn snapshots(&self) -> &[Snapshot] {
        &self.snapshots
    }

    /// The snapshot with this id.
    pub fn snapshot(&self, id: i64) -> Option<&Snapshot> {
        self.snapshot_indexes.get(&id).map(|&index| &self.snapshots[index])
    }

    /// Branches and tags by name. There is a `main` whenever there is a current snapshot.
    pub fn refs(&self) -> &BTreeMap<String, SnapshotRef> {
        &self.refs
    }

    /// A column as it is now or, if it was dropped, as it last was.
    pub(crate) fn latest_field(&self, id: i32) -> Option<&Field> {
        let in_old_schemas = || {
            self.schemas().iter().filter_map(|s| Some((s.id(), s.field(id)?))).max_by_key(|f| f.0)
        };
        self.current_schema().field(id).or_else(|| Some(in_old_schemas()?.1))
    }

    /// The fields of a spec's tuples. A source column that was dropped has its last type, and a
    /// field is [`Type::Unknown`] if the table has forgotten that or its transform is unknown.
    pub fn partition_type(&self, spec: &PartitionSpec) -> Vec<Field> {
        let fields = spec.fields().iter().map(|field| {
            let source = self.latest_field(field.source_id());
            let result =
                source.and_then(|source| field.transform().result_type(source.field_type()));
            Field::optional(field.field_id(), field.name(), result.unwrap_or(Type::Unknown))
        });
        fields.collect()
    }
}

impl fmt::Debug for TableMetadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableMetadata")
            .field("format_version", &self.format_version)
            .field("location", &self.location)
            .field("refs", &self.refs)
            .finish_non_exhaustive()
    }
}
