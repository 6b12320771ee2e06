//! A commit as data: the requirements and updates of the REST catalog spec.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::requirement::Requirement;
use super::{Snapshot, SnapshotRef, TableMetadata};
use crate::types::{FormatVersion, PartitionSpec};

/// The spec's `CommitTableRequest`. A catalog either applies it or posts it.
#[derive(Clone, Debug, Default)]
pub(crate) struct CommitRequest {
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) updates: Vec<Update>,
}

/// A `TableUpdate` of the REST catalog spec.
#[derive(Clone, Debug)]
pub(crate) enum Update {
    UpgradeFormatVersion(FormatVersion),
    SetProperties(BTreeMap<String, String>),
    RemoveProperties(BTreeSet<String>),
    AddSnapshot(Box<NewSnapshot>),
    SetSnapshotRef { name: String, reference: SnapshotRef },
    RemoveSnapshotRef(String),
    RemoveSnapshots(BTreeSet<i64>),
}

/// A snapshot whose files are written, and what they were written for.
#[derive(Clone, Debug)]
pub(crate) struct NewSnapshot {
    pub(crate) snapshot: Snapshot,
    pub(crate) json: Json,
    pub(crate) format_version: FormatVersion,
    /// The specs of its manifests that its parent does not use, and so does not keep in the table.
    pub(crate) new_specs: Vec<PartitionSpec>,
}

impl CommitRequest {
    /// A commit that changes nothing yet, and is only for this table.
    pub(crate) fn new(table: &TableMetadata) -> Self {
        let uuid = table.table_uuid().map(|uuid| Requirement::TableUuid(uuid.into()));
        Self { requirements: Vec::from_iter(uuid), updates: Vec::new() }
    }

    /// Requires that a branch or tag stays as it is in `table`, or stays absent.
    pub(crate) fn require_ref(&mut self, table: &TableMetadata, name: &str) {
        let expected = table.refs().get(name).copied();
        let requirement = Requirement::RefSnapshotId { name: name.into(), expected };
        if !self.requirements.contains(&requirement) {
            self.requirements.push(requirement);
        }
    }

    pub(crate) fn new_snapshot(&self) -> Option<&Snapshot> {
        self.updates.iter().find_map(|update| match update {
            Update::AddSnapshot(new) => Some(&new.snapshot),
            _ => None,
        })
    }

    pub(crate) fn expired(&self) -> impl Iterator<Item = i64> {
        let ids = self.updates.iter().filter_map(|update| match update {
            Update::RemoveSnapshots(ids) => Some(ids),
            _ => None,
        });
        ids.flatten().copied()
    }

    /// Whether `later` proves that this was committed. For a commit without a snapshot, it is enough
    /// that the table is as the commit would leave it, whoever made it so.
    pub(crate) fn shows_in(&self, later: &TableMetadata) -> bool {
        let Some(id) = self.new_snapshot().map(Snapshot::snapshot_id) else {
            return self.updates.iter().all(|update| update.holds_in(later));
        };
        // The snapshot may have expired already, but then its child names it.
        let is_child = |other: &Snapshot| other.parent_snapshot_id() == Some(id);
        later.snapshot(id).is_some() || later.snapshots().iter().any(is_child)
    }

    /// Whether this commit to `base` is in the history of `later`. Gives `None` if it may have been
    /// committed, and have expired or been undone since.
    pub(crate) fn is_in_history(
        &self,
        base: &TableMetadata,
        later: &TableMetadata,
    ) -> Option<bool> {
        if self.shows_in(later) {
            return Some(true);
        }
        let (number, snapshots) = (self.new_snapshot()?.sequence_number(), later.snapshots());
        let is_ruled_out = if number > 0 {
            snapshots.iter().any(|other| other.sequence_number() == number)
        } else {
            // Version 1 has no sequence numbers. But if others have added snapshots, and each has
            // its parent, then none of them follows from ours.
            snapshots.iter().any(|it| base.snapshot(it.snapshot_id()).is_none())
                && !later.has_gap_since(base)
        };
        is_ruled_out.then_some(false)
    }

    pub(crate) fn to_json(&self) -> Json {
        json!({
            "requirements": Vec::from_iter(self.requirements.iter().map(Requirement::to_json)),
            "updates": Vec::from_iter(self.updates.iter().map(Update::to_json)),
        })
    }
}

impl Update {
    fn holds_in(&self, table: &TableMetadata) -> bool {
        let properties = table.properties();
        match self {
            Self::UpgradeFormatVersion(version) => table.format_version() >= *version,
            Self::SetProperties(new) => new.iter().all(|it| properties.get(it.0) == Some(it.1)),
            Self::RemoveProperties(keys) => keys.iter().all(|key| !properties.contains_key(key)),
            Self::AddSnapshot(new) => table.snapshot(new.snapshot.snapshot_id()).is_some(),
            Self::SetSnapshotRef { name, reference } => table.refs().get(name) == Some(reference),
            Self::RemoveSnapshotRef(name) => !table.refs().contains_key(name),
            Self::RemoveSnapshots(ids) => ids.iter().all(|&id| table.snapshot(id).is_none()),
        }
    }

    fn to_json(&self) -> Json {
        match self {
            Self::UpgradeFormatVersion(version) => {
                json!({"action": "upgrade-format-version", "format-version": version.number()})
            }
            Self::SetProperties(new) => json!({"action": "set-properties", "updates": new}),
            Self::RemoveProperties(keys) => {
                json!({"action": "remove-properties", "removals": keys})
            }
            Self::AddSnapshot(new) => json!({"action": "add-snapshot", "snapshot": new.json}),
            Self::SetSnapshotRef { name, reference } => {
                let mut json = json!({"action": "set-snapshot-ref", "ref-name": name});
                reference.json_fields().for_each(|(key, value)| json[key] = value);
                json
            }
            Self::RemoveSnapshotRef(name) => {
                json!({"action": "remove-snapshot-ref", "ref-name": name})
            }
            Self::RemoveSnapshots(ids) => {
                json!({"action": "remove-snapshots", "snapshot-ids": ids})
            }
        }
    }
}
