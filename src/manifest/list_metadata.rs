//! The snapshot information and header keys of a manifest list to be written.

use std::sync::LazyLock;

use super::FileHeader;
use super::properties::{Properties, avro_schema, set, set_schema};
use crate::record::RecordSchema;
use crate::types::FormatVersion;

/// Describes a manifest list to be written: its format version and snapshot.
///
/// There is an example at [`ManifestListWriter`](crate::ManifestListWriter).
#[derive(Clone, Debug)]
pub struct ManifestListMetadata {
    format_version: FormatVersion,
    /// The snapshot's id and sequence number, which the snapshot's new manifests are assigned. It
    /// is `None` for a copy of an existing list.
    pub(super) commit: Option<(i64, i64)>,
    pub(super) first_row_id: Option<i64>,
    pub(super) properties: Properties,
}

static SCHEMAS: LazyLock<[RecordSchema; 3]> = LazyLock::new(|| {
    [FormatVersion::V1, FormatVersion::V2, FormatVersion::V3].map(|version| {
        RecordSchema::manifest_file(version).expect("the columns make a valid schema")
    })
});

impl ManifestListMetadata {
    /// Creates the metadata for a snapshot of a format version 1 table.
    pub fn v1(snapshot_id: i64, parent_snapshot_id: Option<i64>) -> Self {
        Self::new(FormatVersion::V1, snapshot_id, parent_snapshot_id, 0, None)
    }

    /// Creates the metadata for a snapshot of a format version 2 table. `sequence_number` is one
    /// more than the table's last sequence number.
    pub fn v2(snapshot_id: i64, parent_snapshot_id: Option<i64>, sequence_number: i64) -> Self {
        Self::new(FormatVersion::V2, snapshot_id, parent_snapshot_id, sequence_number, None)
    }

    /// Creates the metadata for a snapshot of a format version 3 table. `first_row_id` is the
    /// table's `next-row-id`.
    pub fn v3(
        snapshot_id: i64,
        parent_snapshot_id: Option<i64>,
        sequence_number: i64,
        first_row_id: i64,
    ) -> Self {
        Self::new(
            FormatVersion::V3,
            snapshot_id,
            parent_snapshot_id,
            sequence_number,
            Some(first_row_id),
        )
    }

    fn new(
        version: FormatVersion,
        id: i64,
        parent: Option<i64>,
        number: i64,
        first_row_id: Option<i64>,
    ) -> Self {
        let mut properties = Properties::new();
        set(&mut properties, "snapshot-id", id);
        set(
            &mut properties,
            "parent-snapshot-id",
            parent.map_or("null".into(), |id| id.to_string()),
        );
        set(&mut properties, "sequence-number", number);
        if let Some(first_row_id) = first_row_id {
            set(&mut properties, "first-row-id", first_row_id);
        }
        let commit = Some((id, number));
        Self { format_version: version, commit, first_row_id, properties }
            .with_format_version(version)
    }

    /// The metadata for a copy of the list that has this header.
    pub(super) fn from_header(header: &FileHeader<'_>) -> Self {
        let (format_version, properties) = (header.format_version(), header.carried_properties());
        Self { format_version, commit: None, first_row_id: None, properties }
            .with_format_version(format_version)
    }

    /// The same snapshot in another format version. A snapshot from version 1 has the sequence
    /// number 0, and one from before version 3 has no row ids.
    #[must_use]
    pub fn with_format_version(mut self, version: FormatVersion) -> Self {
        if version == FormatVersion::V1 {
            self.properties.remove("sequence-number");
        } else if self.format_version == FormatVersion::V1 {
            set(
                &mut self.properties,
                "sequence-number",
                self.commit.map_or(0, |(_, number)| number),
            );
        }
        if version < FormatVersion::V3 {
            self.properties.remove("first-row-id");
            self.first_row_id = None;
        }
        set_schema(&mut self.properties, version, &SCHEMAS[version as usize - 1]);
        Self { format_version: version, ..self }
    }

    /// The format version.
    pub fn format_version(&self) -> FormatVersion {
        self.format_version
    }

    /// The Avro schema of `manifest_file` for this version, as JSON.
    pub fn avro_schema(&self) -> &str {
        avro_schema(&self.properties)
    }
}
