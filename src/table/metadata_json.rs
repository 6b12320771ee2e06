//! Parsing table metadata.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::json_object::{JsonObject, text_map};
use super::metadata::{MAIN, Unparsed};
use super::snapshot::SnapshotJson;
use super::{Retention, Snapshot, SnapshotRef, TableMetadata};
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::types::{FormatVersion, PartitionSpec, Schema};

/// A table with 50,000 snapshots has about 40 MB.
const MAX_UNZIPPED_BYTES: u64 = 1 << 30;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Versioned {
    format_version: u32,
}

/// The keys of every version. Version 1 may have one `schema` and one `partition-spec`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct MetadataJson {
    format_version: u32,
    table_uuid: Option<String>,
    location: String,
    last_sequence_number: Option<i64>,
    last_updated_ms: i64,
    next_row_id: Option<i64>,
    last_column_id: Option<i32>,
    schema: Option<Json>,
    schemas: Option<Vec<Json>>,
    current_schema_id: Option<i32>,
    partition_spec: Option<Json>,
    partition_specs: Option<Vec<Json>>,
    default_spec_id: Option<i32>,
    properties: Option<BTreeMap<String, Json>>,
    current_snapshot_id: Option<i64>,
    snapshots: Option<Vec<SnapshotJson>>,
    snapshot_log: Option<Box<RawValue>>,
    metadata_log: Option<Box<RawValue>>,
    sort_orders: Option<Box<RawValue>>,
    default_sort_order_id: Option<Box<RawValue>>,
    statistics: Option<Box<RawValue>>,
    partition_statistics: Option<Box<RawValue>>,
    refs: Option<BTreeMap<String, RefJson>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct RefJson {
    snapshot_id: i64,
    r#type: String,
    min_snapshots_to_keep: Option<i64>,
    max_snapshot_age_ms: Option<i64>,
    max_ref_age_ms: Option<i64>,
}

impl TableMetadata {
    /// Parses a metadata file of format version 1, 2 or 3, plain or gzipped.
    ///
    /// # Errors
    /// If it is not valid metadata, has a later format version, nests more than 128 JSON levels
    /// deep, or unzips to more than 1 GiB.
    pub fn from_json(bytes: &[u8]) -> Result<Self> {
        parse(bytes)
    }

    /// The metadata with only what it takes to make sense of manifests: no snapshot or property.
    pub(crate) fn without_history(&self) -> Result<Self> {
        let mut object = JsonObject::parse(&self.json)?;
        object.retain(&[
            "format-version",
            "table-uuid",
            "location",
            "last-updated-ms",
            "last-column-id",
            "schema",
            "schemas",
            "current-schema-id",
            "partition-spec",
            "partition-specs",
            "default-spec-id",
        ]);
        parse(object.to_string().as_bytes())
    }
}

fn parse(bytes: &[u8]) -> Result<TableMetadata> {
    let bytes = unzip(bytes)?;
    let text = text(&bytes)?;
    let json: MetadataJson = match serde_json::from_str(text) {
        Ok(json) => json,
        Err(error) => {
            // A later version may lack keys that these have, so name the version if that is why.
            if let Ok(Versioned { format_version }) = serde_json::from_str(text) {
                FormatVersion::try_from(format_version)?;
            }
            return Err(err!(
                Corrupt,
                "not valid table metadata: {}",
                error.to_string().escape_debug()
            ));
        }
    };
    let format_version = json.format_version.try_into()?;
    convert(json, format_version, text).map_err(|error| error.with_kind(ErrorKind::Corrupt))
}

fn unzip(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes.into());
    }
    let mut unzipped = Vec::new();
    let read = flate2::bufread::MultiGzDecoder::new(bytes)
        .take(MAX_UNZIPPED_BYTES + 1)
        .read_to_end(&mut unzipped);
    let size = read.map_err(|error| err!(Corrupt, "cannot unzip: {error}"))? as u64;
    ensure!(
        size <= MAX_UNZIPPED_BYTES,
        Limit,
        "it unzips to over the limit of {MAX_UNZIPPED_BYTES} bytes"
    );
    Ok(unzipped.into())
}

/// The file's text. Someone may have saved it from an editor, so a byte order mark is skipped and
/// UTF-16 is named in the error.
fn text(bytes: &[u8]) -> Result<&str> {
    ensure!(
        !bytes.starts_with(b"Obj\x01"),
        Corrupt,
        "not table metadata but Avro, perhaps a manifest"
    );
    let utf16 =
        matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..]);
    ensure!(!utf16, Corrupt, "the text is UTF-16, and table metadata must be UTF-8");
    let text =
        str::from_utf8(bytes).map_err(|error| err!(Corrupt, "the text is not UTF-8: {error}"))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

fn convert(json: MetadataJson, format_version: FormatVersion, text: &str) -> Result<TableMetadata> {
    let snapshots: Vec<Snapshot> =
        json.snapshots.unwrap_or_default().into_iter().map(Snapshot).collect();
    let reference = |r: RefJson| SnapshotRef {
        snapshot_id: r.snapshot_id,
        is_branch: r.r#type.eq_ignore_ascii_case("branch"),
        retention: Retention {
            min_snapshots_to_keep: r.min_snapshots_to_keep,
            max_snapshot_age_ms: r.max_snapshot_age_ms,
            max_ref_age_ms: r.max_ref_age_ms,
        },
    };
    let mut refs: BTreeMap<_, _> =
        json.refs.unwrap_or_default().into_iter().map(|(name, r)| (name, reference(r))).collect();
    // Some writers give an empty table a main branch at -1, the id that stands for no snapshot.
    refs.retain(|name, head| name != MAIN || head.snapshot_id != -1);
    if let Some(snapshot_id) = json.current_snapshot_id.filter(|&id| id != -1) {
        let head =
            refs.entry(MAIN.into()).or_insert(SnapshotRef::branch(snapshot_id, None)).snapshot_id;
        ensure!(
            head == snapshot_id,
            Corrupt,
            "`current-snapshot-id` is {snapshot_id}, but the main branch is at {head}"
        );
    }
    let metadata = TableMetadata {
        json: text.into(),
        format_version,
        table_uuid: json.table_uuid,
        location: json.location,
        last_sequence_number: snapshots
            .iter()
            .map(Snapshot::sequence_number)
            .chain(json.last_sequence_number)
            .max()
            .unwrap_or(0),
        last_updated_ms: json.last_updated_ms,
        next_row_id: json.next_row_id.filter(|_| format_version >= FormatVersion::V3),
        last_column_id: json.last_column_id,
        schemas: choices(
            "schema",
            json.schemas,
            json.schema,
            json.current_schema_id,
            Schema::from_json_value,
            Schema::id,
        )?,
        specs: choices(
            "partition spec",
            json.partition_specs,
            json.partition_spec,
            json.default_spec_id,
            PartitionSpec::from_json_value,
            PartitionSpec::id,
        )?,
        properties: text_map(json.properties.unwrap_or_default()),
        unparsed: Unparsed {
            snapshot_log: json.snapshot_log,
            metadata_log: json.metadata_log,
            sort_orders: json.sort_orders,
            default_sort_order_id: json.default_sort_order_id,
            statistics: json.statistics,
            partition_statistics: json.partition_statistics,
        },
        snapshot_indexes: snapshots.iter().map(Snapshot::snapshot_id).zip(0..).collect(),
        snapshots,
        refs,
    };
    // A branch whose snapshot is missing must not be mistaken for an empty table.
    if let Some((name, head)) =
        metadata.refs.iter().find(|(_, head)| metadata.snapshot(head.snapshot_id).is_none())
    {
        return Err(err!(
            Corrupt,
            "{} names the snapshot {}, which is missing",
            quoted(name),
            head.snapshot_id
        ));
    }
    Ok(metadata)
}

/// Parses the list of schemas or specs, or else the single one of format version 1, and finds the
/// index of the current one.
fn choices<T>(
    noun: &str,
    all: Option<Vec<Json>>,
    only: Option<Json>,
    chosen: Option<i32>,
    parse: fn(&Json) -> Result<T>,
    id: fn(&T) -> i32,
) -> Result<(usize, Vec<T>)> {
    let parse =
        |json: &Json| parse(json).map_err(|error: Error| error.at(format_args!("a {noun}")));
    let all: Vec<T> = match all.filter(|all| !all.is_empty()) {
        Some(all) => all.iter().map(parse).collect::<Result<_>>()?,
        None => vec![parse(&only.ok_or_else(|| err!(Corrupt, "the table has no {noun}"))?)?],
    };
    let index = match chosen {
        Some(chosen) => all.iter().position(|item| id(item) == chosen),
        None => (all.len() == 1).then_some(0),
    };
    Ok((
        index.ok_or_else(|| {
            err!(Corrupt, "the table's current {noun} is not among those that it lists")
        })?,
        all,
    ))
}
