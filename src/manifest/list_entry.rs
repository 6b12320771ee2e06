//! The `manifest_file` record.

use std::fmt;

use super::{FieldSummary, ManifestContent, Status};
use crate::error::Result;
use crate::record::field_id::*;
use crate::record::{Datum, Row};
use crate::types::FormatVersion;

/// A manifest as a manifest list describes it.
///
/// Get one from a [`ManifestListReader`](super::ManifestListReader), or from
/// [`WrittenManifest::to_manifest_file`](super::WrittenManifest::to_manifest_file).
///
/// There is an example at [`ManifestWriter`](crate::ManifestWriter).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[doc(alias = "ManifestListEntry")]
pub struct ManifestFile {
    pub(super) manifest_path: String,
    pub(super) manifest_length: i64,
    partition_spec_id: i32,
    content: ManifestContent,
    pub(super) added_snapshot_id: i64,
    sequence_number: Option<i64>,
    pub(super) min_sequence_number: Option<i64>,
    /// The counts of existing, added and deleted entries, indexed by [`Status`].
    pub(super) files_counts: [Option<i32>; 3],
    pub(super) rows_counts: [Option<i64>; 3],
    pub(super) partitions: Option<Vec<FieldSummary>>,
    key_metadata: Option<Secret>,
    first_row_id: Option<i64>,
}

/// Key metadata that `Debug` redacts, because it can contain the encryption key itself.
#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
struct Secret(Vec<u8>);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<redacted>")
    }
}

impl ManifestFile {
    /// Creates a list entry with no sequence numbers, counts or summaries, for callers that keep
    /// those elsewhere.
    pub fn new(
        manifest_path: impl Into<String>,
        manifest_length: i64,
        partition_spec_id: i32,
        content: ManifestContent,
        added_snapshot_id: i64,
    ) -> Self {
        Self {
            manifest_path: manifest_path.into(),
            manifest_length,
            partition_spec_id,
            content,
            added_snapshot_id,
            sequence_number: None,
            min_sequence_number: None,
            files_counts: [None; 3],
            rows_counts: [None; 3],
            partitions: None,
            key_metadata: None,
            first_row_id: None,
        }
    }

    /// Sets the manifest's location.
    #[must_use]
    pub fn with_manifest_path(self, manifest_path: impl Into<String>) -> Self {
        Self { manifest_path: manifest_path.into(), ..self }
    }

    /// Sets the manifest's size in bytes.
    #[must_use]
    pub fn with_manifest_length(self, manifest_length: i64) -> Self {
        Self { manifest_length, ..self }
    }

    /// Sets the sequence number of the commit that added the manifest, and the least data sequence
    /// number of its live entries.
    #[must_use]
    pub fn with_sequence_numbers(self, sequence_number: i64, min_sequence_number: i64) -> Self {
        Self {
            sequence_number: Some(sequence_number),
            min_sequence_number: Some(min_sequence_number),
            ..self
        }
    }

    /// Sets how many entries have `status`, and how many rows their files have.
    #[must_use]
    pub fn with_counts(mut self, status: Status, files: i32, rows: i64) -> Self {
        self.files_counts[status as usize] = Some(files);
        self.rows_counts[status as usize] = Some(rows);
        self
    }

    /// Sets the summaries, one for each field of the partition spec.
    #[must_use]
    pub fn with_partitions(self, summaries: impl IntoIterator<Item = FieldSummary>) -> Self {
        Self { partitions: Some(summaries.into_iter().collect()), ..self }
    }

    /// Sets the metadata of the manifest's encryption key.
    #[must_use]
    pub fn with_key_metadata(self, key_metadata: impl Into<Vec<u8>>) -> Self {
        Self { key_metadata: Some(Secret(key_metadata.into())), ..self }
    }

    /// Sets the first row id, from which the manifest's entries inherit theirs.
    #[must_use]
    pub fn with_first_row_id(self, first_row_id: i64) -> Self {
        Self { first_row_id: Some(first_row_id), ..self }
    }

    /// The manifest's location.
    pub fn manifest_path(&self) -> &str {
        &self.manifest_path
    }

    /// The manifest's size in bytes.
    pub fn manifest_length(&self) -> i64 {
        self.manifest_length
    }

    /// The id of the partition spec of all its files.
    pub fn partition_spec_id(&self) -> i32 {
        self.partition_spec_id
    }

    /// Whether it lists data files or delete files.
    pub fn content(&self) -> ManifestContent {
        self.content
    }

    /// The snapshot that added the manifest.
    pub fn added_snapshot_id(&self) -> i64 {
        self.added_snapshot_id
    }

    /// The sequence number of the snapshot that added the manifest. It is 0 in format version 1,
    /// and `None` only for a new manifest, which gets its number from the list writer.
    pub fn sequence_number(&self) -> Option<i64> {
        self.sequence_number
    }

    /// The least data sequence number of the manifest's live entries. It is `None` only for a new
    /// manifest.
    pub fn min_sequence_number(&self) -> Option<i64> {
        self.min_sequence_number
    }

    /// How many entries have `status`. In format version 1 it may be `None`, which must be taken to
    /// mean that there are some.
    #[doc(
        alias = "added_files_count",
        alias = "existing_files_count",
        alias = "deleted_files_count"
    )]
    pub fn files_count(&self, status: Status) -> Option<i32> {
        self.files_counts[status as usize]
    }

    /// How many rows the files with `status` have. Version 1 may leave it `None`.
    #[doc(alias = "added_rows_count", alias = "existing_rows_count", alias = "deleted_rows_count")]
    pub fn rows_count(&self, status: Status) -> Option<i64> {
        self.rows_counts[status as usize]
    }

    /// Whether any entry may have `status`: false only if the count is known to be zero.
    #[doc(alias = "has_added_files", alias = "has_existing_files", alias = "has_deleted_files")]
    pub fn has_files(&self, status: Status) -> bool {
        self.files_count(status) != Some(0)
    }

    /// False only if the counts show deleted entries and no others. Some writers leave all three
    /// counts at zero for a manifest that has live files.
    pub(crate) fn may_have_live_files(&self) -> bool {
        self.live_files_count() != Some(0) || self.files_count(Status::Deleted) <= Some(0)
    }

    /// The same manifest with the partition summaries of `other`.
    pub(crate) fn with_partitions_of(self, other: &Self) -> Self {
        Self { partitions: other.partitions.clone(), ..self }
    }

    pub(crate) fn entries_count(&self) -> Option<i64> {
        self.files_counts.into_iter().map(|count| count.map(i64::from)).sum()
    }

    pub(crate) fn live_files_count(&self) -> Option<i64> {
        let count = |status| self.files_count(status).map(i64::from);
        Some(count(Status::Added)? + count(Status::Existing)?)
    }

    /// A summary for each field of the partition spec, if the writer gave them.
    pub fn partitions(&self) -> Option<&[FieldSummary]> {
        self.partitions.as_deref()
    }

    /// The metadata of the manifest's encryption key.
    pub fn key_metadata(&self) -> Option<&[u8]> {
        self.key_metadata.as_ref().map(|secret| &secret.0[..])
    }

    /// The first row id, from which the manifest's entries inherit theirs, in format version 3.
    pub fn first_row_id(&self) -> Option<i64> {
        self.first_row_id
    }

    pub(super) fn path_in(row: Row<'_>) -> Result<&str> {
        Ok(row.text(MANIFEST_PATH, "manifest_path")?.unwrap_or_default())
    }

    /// Builds a list entry from a decoded row. The decoder has already refused rows that lack a
    /// field that every version requires, so the defaults for those fields are never used.
    pub(super) fn from_row(row: Row<'_>) -> Result<Self> {
        let summary =
            |(null, nan, low, high)| FieldSummary::new(null != Some(false), nan, low, high);
        Ok(Self {
            manifest_path: Self::path_in(row)?.into(),
            manifest_length: row.long(MANIFEST_LENGTH).unwrap_or(0),
            partition_spec_id: row.int(PARTITION_SPEC_ID).unwrap_or(0),
            content: ManifestContent::from_id(row.long(MANIFEST_CONTENT).unwrap_or(0))?,
            added_snapshot_id: row.long(ADDED_SNAPSHOT_ID).unwrap_or(0),
            sequence_number: row.long(MANIFEST_SEQUENCE_NUMBER).or(Some(0)),
            min_sequence_number: row.long(MIN_SEQUENCE_NUMBER).or(Some(0)),
            files_counts: [EXISTING_FILES_COUNT, ADDED_FILES_COUNT, DELETED_FILES_COUNT]
                .map(|id| row.int(id)),
            rows_counts: [EXISTING_ROWS_COUNT, ADDED_ROWS_COUNT, DELETED_ROWS_COUNT]
                .map(|id| row.long(id)),
            partitions: row.summaries().map(|summaries| summaries.map(summary).collect()),
            key_metadata: row.bytes(MANIFEST_KEY_METADATA).map(|bytes| Secret(bytes.to_vec())),
            first_row_id: row.long(MANIFEST_FIRST_ROW_ID),
        })
    }

    /// The value to encode for the field `id`. The list writer supplies the summaries, sequence
    /// numbers and first row id itself.
    pub(super) fn datum(&self, id: i32, version: FormatVersion) -> Datum<'_> {
        match id {
            MANIFEST_PATH => Datum::Bytes(self.manifest_path.as_bytes()),
            MANIFEST_LENGTH => Datum::Long(self.manifest_length),
            PARTITION_SPEC_ID => Datum::Long(self.partition_spec_id.into()),
            MANIFEST_CONTENT => Datum::zero_in_v1(Some(self.content as i64), version),
            ADDED_SNAPSHOT_ID => Datum::Long(self.added_snapshot_id),
            ADDED_FILES_COUNT => Datum::long(self.files_count(Status::Added)),
            EXISTING_FILES_COUNT => Datum::long(self.files_count(Status::Existing)),
            DELETED_FILES_COUNT => Datum::long(self.files_count(Status::Deleted)),
            ADDED_ROWS_COUNT => Datum::long(self.rows_count(Status::Added)),
            EXISTING_ROWS_COUNT => Datum::long(self.rows_count(Status::Existing)),
            DELETED_ROWS_COUNT => Datum::long(self.rows_count(Status::Deleted)),
            MANIFEST_KEY_METADATA => Datum::bytes(self.key_metadata()),
            _ => Datum::Null,
        }
    }
}
