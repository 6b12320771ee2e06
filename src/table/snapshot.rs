//! Snapshots, and the branches and tags that name them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::json_object::text_map;

/// The state of a table after one commit.
///
/// There is an example at [`TableMetadata`](crate::TableMetadata).
#[derive(Clone, Debug)]
pub struct Snapshot(pub(super) SnapshotJson);

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SnapshotJson {
    snapshot_id: i64,
    parent_snapshot_id: Option<i64>,
    sequence_number: Option<i64>,
    timestamp_ms: i64,
    manifest_list: Option<String>,
    manifests: Option<Vec<String>>,
    /// Left as text: a table may have tens of thousands, and a scan needs one.
    summary: Option<Box<RawValue>>,
    schema_id: Option<i32>,
    first_row_id: Option<i64>,
    added_rows: Option<i64>,
    key_id: Option<String>,
}

impl Snapshot {
    pub(crate) fn from_json(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text).map(Self)
    }

    /// The snapshot's id.
    pub fn snapshot_id(&self) -> i64 {
        self.0.snapshot_id
    }

    /// The snapshot that it was made from, which may have expired since.
    pub fn parent_snapshot_id(&self) -> Option<i64> {
        self.0.parent_snapshot_id.filter(|&id| id != -1)
    }

    /// Its position among the table's commits: 0 in format version 1.
    pub fn sequence_number(&self) -> i64 {
        self.0.sequence_number.unwrap_or(0)
    }

    /// When it was made, in milliseconds since 1970.
    pub fn timestamp_ms(&self) -> i64 {
        self.0.timestamp_ms
    }

    /// The location of its manifest list. Early snapshots of format version 1 have none, and name
    /// their manifests themselves.
    pub fn manifest_list(&self) -> Option<&str> {
        self.0.manifest_list.as_deref()
    }

    /// Its `operation`, counts and other properties. Each call parses them anew.
    pub fn summary(&self) -> BTreeMap<String, String> {
        let object = self.0.summary.as_ref().and_then(|text| serde_json::from_str(text.get()).ok());
        text_map(object.unwrap_or_default())
    }

    /// What it did: `append`, `overwrite`, `delete`, or `replace`, which changes no row. Format
    /// version 1 may not say.
    pub fn operation(&self) -> Option<String> {
        self.summary().remove("operation")
    }

    /// The id of the table's schema when it was made.
    pub fn schema_id(&self) -> Option<i32> {
        self.0.schema_id
    }

    /// The first row id that it assigned, in format version 3.
    pub fn first_row_id(&self) -> Option<i64> {
        self.0.first_row_id
    }

    /// How many row ids it assigned, in format version 3.
    pub fn added_rows(&self) -> Option<i64> {
        self.0.added_rows
    }

    /// The locations of its manifests, if it has no [list](Self::manifest_list).
    pub fn inline_manifests(&self) -> Option<&[String]> {
        self.0.manifests.as_deref().filter(|_| self.0.manifest_list.is_none())
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.0.key_id.is_some()
    }
}

/// A branch or a tag.
///
/// There is an example at [`TableMetadata`](crate::TableMetadata).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SnapshotRef {
    pub(crate) snapshot_id: i64,
    pub(crate) is_branch: bool,
    pub(crate) retention: Retention,
}

/// What expiry keeps of a branch or tag. Where a setting is `None`, the expiry's own holds, or else
/// the table's.
///
/// ```
/// let mut retention = iceberg_manifest::maintain::Retention::default();
/// retention.max_ref_age_ms = Some(7 * 86_400_000);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retention {
    /// How many of a branch's snapshots stay, however old.
    pub min_snapshots_to_keep: Option<i64>,
    /// For how long its other snapshots stay.
    pub max_snapshot_age_ms: Option<i64>,
    /// The ref itself goes once its snapshot is older than this, unless it is `main`.
    pub max_ref_age_ms: Option<i64>,
}

impl Retention {
    /// Its settings, by their keys in JSON.
    pub(crate) fn settings(self) -> [(&'static str, Option<i64>); 3] {
        [
            ("min-snapshots-to-keep", self.min_snapshots_to_keep),
            ("max-snapshot-age-ms", self.max_snapshot_age_ms),
            ("max-ref-age-ms", self.max_ref_age_ms),
        ]
    }
}

impl SnapshotRef {
    /// The tagged snapshot, or the head of the branch.
    pub fn snapshot_id(&self) -> i64 {
        self.snapshot_id
    }

    /// Whether commits can move it. Otherwise it is a tag.
    pub fn is_branch(&self) -> bool {
        self.is_branch
    }

    /// Its own settings for expiry.
    pub fn retention(&self) -> Retention {
        self.retention
    }

    /// A branch at this snapshot, which keeps the retention settings of `previous`.
    pub(crate) fn branch(snapshot_id: i64, previous: Option<&Self>) -> Self {
        let retention = previous.map(Self::retention).unwrap_or_default();
        Self { snapshot_id, is_branch: true, retention }
    }

    /// The keys and values of its JSON object.
    pub(super) fn json_fields(&self) -> impl Iterator<Item = (&'static str, Json)> + use<> {
        let kind = if self.is_branch { "branch" } else { "tag" };
        let retention = self.retention.settings().into_iter();
        [("snapshot-id", self.snapshot_id.into()), ("type", kind.into())]
            .into_iter()
            .chain(retention.filter_map(|(key, value)| Some((key, value?.into()))))
    }
}
