//! The parts of a table's metadata that scans do not need, each parsed when it is asked for.
//!
//! A mistake in one of them therefore never stops the table from opening.
//!
//! ```
#![doc = include_str!("../example_table.txt")]
//! let metadata = table.metadata();
//! let last = metadata.snapshot_log()?.pop().unwrap();
//! assert_eq!(metadata.snapshot_as_of(last.timestamp_ms)?.snapshot_id(), last.snapshot_id);
//! assert_eq!(metadata.ancestors(last.snapshot_id).count(), 1);
//! assert!(metadata.default_sort_order()?.fields.is_empty());
//! assert_eq!(metadata.name_mapping()?, None);
//! # Ok::<(), Error>(())
//! ```

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{NAME_MAPPING, TableMetadata};
use crate::error::{Result, err, quoted};
use crate::types::Transform;

/// A change of the table's current snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SnapshotLogEntry {
    /// When it happened, in milliseconds since 1970.
    pub timestamp_ms: i64,
    /// The snapshot that became current, which may have expired since.
    pub snapshot_id: i64,
}

/// An earlier version of the table's metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MetadataLogEntry {
    /// When it was made, in milliseconds since 1970.
    pub timestamp_ms: i64,
    /// Its location.
    pub metadata_file: String,
}

/// An order in which the rows of a file can be. [`DataFile::sort_order_id`] names one.
///
/// [`DataFile::sort_order_id`]: crate::DataFile::sort_order_id
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SortOrder {
    /// Its id. The order 0 has no fields, and means unsorted.
    pub order_id: i32,
    /// The keys, the most significant first.
    pub fields: Vec<SortField>,
}

/// One key of a [`SortOrder`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SortField {
    /// The ids of the columns that the transform takes. Every known transform takes one.
    pub source_ids: Vec<i32>,
    /// What is applied to them before rows are compared.
    pub transform: Transform,
    /// Whether the greatest value comes first.
    pub is_descending: bool,
    /// Whether nulls come before all values, whatever the direction.
    pub nulls_first: bool,
}

/// The field id for a column of data files that were written without ids.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MappedField {
    /// The id. Without one, the column is not part of the table.
    pub field_id: Option<i32>,
    /// The names that the column may have in a file. A dot is part of a name, and not a path.
    pub names: Vec<String>,
    /// The fields inside it. Those of a list or a map are named `element`, `key` and `value`.
    pub fields: Vec<Self>,
}

/// A Puffin file of statistics about a snapshot, which [`PuffinReader`](crate::PuffinReader) reads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StatisticsFile {
    /// The snapshot that it describes.
    pub snapshot_id: i64,
    /// Its location.
    pub statistics_path: String,
    /// Its size.
    pub file_size_in_bytes: i64,
    /// The size of its footer.
    pub file_footer_size_in_bytes: i64,
    /// The metadata of its encryption key, in base64.
    pub key_metadata: Option<String>,
    /// What it holds.
    pub blob_metadata: Vec<StatisticsBlob>,
}

/// One statistic in a [`StatisticsFile`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StatisticsBlob {
    /// Its kind, such as `apache-datasketches-theta-v1`.
    pub blob_type: String,
    /// The snapshot that it was computed from.
    pub snapshot_id: i64,
    /// That snapshot's sequence number.
    pub sequence_number: i64,
    /// The ids of its columns.
    pub fields: Vec<i32>,
    /// Its results in brief, such as `ndv`, the number of distinct values.
    pub properties: BTreeMap<String, String>,
}

/// A data file with a row of statistics for each partition of a snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionStatisticsFile {
    /// The snapshot that it describes.
    pub snapshot_id: i64,
    /// Its location.
    pub statistics_path: String,
    /// Its size.
    pub file_size_in_bytes: i64,
}

impl TableMetadata {
    /// The history of the main branch, oldest first. A rollback adds an entry but no snapshot.
    ///
    /// # Errors
    /// If that part of the metadata is malformed.
    pub fn snapshot_log(&self) -> Result<Vec<SnapshotLogEntry>> {
        let entry = |it: LogEntryJson| SnapshotLogEntry {
            timestamp_ms: it.timestamp_ms,
            snapshot_id: it.snapshot_id,
        };
        Ok(list("snapshot-log", &self.unparsed.snapshot_log)?.map(entry).collect())
    }

    /// The last few metadata files before this one, oldest first.
    ///
    /// # Errors
    /// If that part of the metadata is malformed.
    pub fn metadata_log(&self) -> Result<Vec<MetadataLogEntry>> {
        let entry = |it: MetadataLogJson| MetadataLogEntry {
            timestamp_ms: it.timestamp_ms,
            metadata_file: it.metadata_file,
        };
        Ok(list("metadata-log", &self.unparsed.metadata_log)?.map(entry).collect())
    }

    /// Every sort order that the table remembers.
    ///
    /// # Errors
    /// If that part of the metadata is malformed.
    pub fn sort_orders(&self) -> Result<Vec<SortOrder>> {
        let order = |it: SortOrderJson| {
            let fields = it.fields.into_iter().map(SortFieldJson::convert);
            Ok(SortOrder { order_id: it.order_id, fields: fields.collect::<Result<_>>()? })
        };
        list("sort-orders", &self.unparsed.sort_orders)?.map(order).collect()
    }

    /// The order for new data. Older files may be in another, or in none.
    ///
    /// # Errors
    /// If the sort orders are malformed, or lack this one.
    pub fn default_sort_order(&self) -> Result<SortOrder> {
        let text = self.unparsed.default_sort_order_id.as_ref().map_or("0", |it| it.get());
        let id: i32 = parse("default-sort-order-id", text)?;
        let found = self.sort_orders()?.into_iter().find(|order| order.order_id == id);
        let missing = || err!(Corrupt, "the table's default sort order, {id}, is missing");
        found.or_else(|| (id == 0).then(SortOrder::default)).ok_or_else(missing)
    }

    /// The top-level fields of the table's name mapping, if it has one.
    ///
    /// # Errors
    /// If the property `schema.name-mapping.default` is malformed.
    pub fn name_mapping(&self) -> Result<Option<Vec<MappedField>>> {
        let text = self.properties().get(NAME_MAPPING);
        text.map(|text| parse(NAME_MAPPING, text).map(MappedFieldJson::convert_all)).transpose()
    }

    /// The files of statistics about the table's snapshots.
    ///
    /// # Errors
    /// If that part of the metadata is malformed.
    pub fn statistics_files(&self) -> Result<Vec<StatisticsFile>> {
        let blob = |it: BlobJson| StatisticsBlob {
            blob_type: it.r#type,
            snapshot_id: it.snapshot_id,
            sequence_number: it.sequence_number,
            fields: it.fields,
            properties: it.properties.unwrap_or_default(),
        };
        let file = |it: StatisticsJson| StatisticsFile {
            snapshot_id: it.snapshot_id,
            statistics_path: it.statistics_path,
            file_size_in_bytes: it.file_size_in_bytes,
            file_footer_size_in_bytes: it.file_footer_size_in_bytes,
            key_metadata: it.key_metadata,
            blob_metadata: it.blob_metadata.into_iter().map(blob).collect(),
        };
        Ok(list("statistics", &self.unparsed.statistics)?.map(file).collect())
    }

    /// The files of statistics about partitions.
    ///
    /// # Errors
    /// If that part of the metadata is malformed.
    pub fn partition_statistics_files(&self) -> Result<Vec<PartitionStatisticsFile>> {
        let file = |it: PartitionStatisticsJson| PartitionStatisticsFile {
            snapshot_id: it.snapshot_id,
            statistics_path: it.statistics_path,
            file_size_in_bytes: it.file_size_in_bytes,
        };
        Ok(list("partition-statistics", &self.unparsed.partition_statistics)?.map(file).collect())
    }
}

fn parse<T: DeserializeOwned>(key: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        err!(Corrupt, "the table's `{key}` is malformed: {}", error.to_string().escape_debug())
    })
}

/// The items of an array, which may be missing.
fn list<T: DeserializeOwned>(
    key: &str,
    json: &Option<Box<RawValue>>,
) -> Result<std::vec::IntoIter<T>> {
    parse(key, json.as_ref().map_or("[]", |json| json.get())).map(Vec::into_iter)
}

// The public types do not derive `Deserialize`, so that their JSON form is no part of the API.

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct LogEntryJson {
    timestamp_ms: i64,
    snapshot_id: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct MetadataLogJson {
    timestamp_ms: i64,
    metadata_file: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct SortOrderJson {
    order_id: i32,
    fields: Vec<SortFieldJson>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct SortFieldJson {
    source_id: Option<i32>,
    source_ids: Option<Vec<i32>>,
    transform: String,
    direction: String,
    null_order: String,
}

impl SortFieldJson {
    fn convert(self) -> Result<SortField> {
        let malformed = |what: &str| err!(Corrupt, "a sort field of the table has {what}");
        let choose = |text: &str, [yes, no]: [&str; 2]| match text.to_ascii_lowercase() {
            known if known == yes || known == no => Ok(known == yes),
            _ => Err(malformed(&format!("{} instead of `{yes}` or `{no}`", quoted(text)))),
        };
        let source_ids = self.source_ids.or(self.source_id.map(|id| vec![id]));
        Ok(SortField {
            source_ids: source_ids.ok_or_else(|| malformed("no source column"))?,
            transform: self.transform.parse()?,
            is_descending: choose(&self.direction, ["desc", "asc"])?,
            nulls_first: choose(&self.null_order, ["nulls-first", "nulls-last"])?,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct MappedFieldJson {
    field_id: Option<i32>,
    names: Option<Vec<String>>,
    fields: Option<Vec<Self>>,
}

impl MappedFieldJson {
    fn convert_all(fields: Vec<Self>) -> Vec<MappedField> {
        let convert = |it: Self| MappedField {
            field_id: it.field_id,
            names: it.names.unwrap_or_default(),
            fields: Self::convert_all(it.fields.unwrap_or_default()),
        };
        fields.into_iter().map(convert).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StatisticsJson {
    snapshot_id: i64,
    statistics_path: String,
    file_size_in_bytes: i64,
    file_footer_size_in_bytes: i64,
    key_metadata: Option<String>,
    blob_metadata: Vec<BlobJson>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct BlobJson {
    r#type: String,
    snapshot_id: i64,
    sequence_number: i64,
    fields: Vec<i32>,
    properties: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct PartitionStatisticsJson {
    snapshot_id: i64,
    statistics_path: String,
    file_size_in_bytes: i64,
}
