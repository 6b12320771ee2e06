//! What a commit demands of the table that it is applied to.

use serde_json::{Value as Json, json};

use super::{SnapshotRef, TableMetadata};
use crate::error::{Result, ensure, quoted};

/// A `TableRequirement` of the REST catalog spec.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Requirement {
    TableUuid(String),
    /// The branch or tag is unchanged, or with `None`, still does not exist.
    RefSnapshotId {
        name: String,
        expected: Option<SnapshotRef>,
    },
    CurrentSchemaId(i32),
    DefaultSpecId(i32),
}

impl Requirement {
    /// Fails with `LostRace` unless this holds for `table`.
    pub(super) fn check(&self, table: &TableMetadata) -> Result<()> {
        match self {
            Self::TableUuid(uuid) => ensure!(
                table.table_uuid() == Some(uuid),
                LostRace,
                "the table has been replaced by another"
            ),
            // A REST catalog compares only the snapshot. Comparing the retention too keeps a
            // commit from undoing a change to it.
            Self::RefSnapshotId { name, expected } => ensure!(
                table.refs().get(name) == expected.as_ref(),
                LostRace,
                "another commit has moved {}",
                quoted(name)
            ),
            Self::CurrentSchemaId(id) => ensure!(
                table.current_schema().id() == *id,
                LostRace,
                "another commit has changed the table's schema"
            ),
            Self::DefaultSpecId(id) => ensure!(
                table.default_spec().id() == *id,
                LostRace,
                "another commit has changed the table's default partition spec"
            ),
        }
        Ok(())
    }

    pub(super) fn to_json(&self) -> Json {
        match self {
            Self::TableUuid(uuid) => json!({"type": "assert-table-uuid", "uuid": uuid}),
            Self::RefSnapshotId { name, expected } => json!({
                "type": "assert-ref-snapshot-id",
                "ref": name,
                "snapshot-id": expected.map(|head| head.snapshot_id()),
            }),
            Self::CurrentSchemaId(id) => {
                json!({"type": "assert-current-schema-id", "current-schema-id": id})
            }
            Self::DefaultSpecId(id) => {
                json!({"type": "assert-default-spec-id", "default-spec-id": id})
            }
        }
    }
}
