//! Changing a table's metadata: the updates of the REST catalog spec, and how each is applied.

use serde_json::{Value as Json, json};

use super::json_object::JsonObject;
use super::metadata::MAIN;
use super::properties::Properties;
use super::requirement::Requirement;
use super::{Snapshot, SnapshotRef, TableMetadata};
use crate::error::{Result, ensure};
use crate::types::{FormatVersion, PartitionSpec};

/// A commit as data: the spec's `CommitTableRequest`. A catalog either applies it or posts it.
#[derive(Clone, Debug)]
pub(crate) struct CommitRequest {
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) updates: Vec<Update>,
}

/// A `TableUpdate` of the REST catalog spec.
#[derive(Clone, Debug)]
pub(crate) enum Update {
    AddSnapshot(Box<NewSnapshot>),
    SetSnapshotRef { name: String, reference: SnapshotRef },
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
    /// The JSON of the metadata file that follows `base`, which is stored at `base_location`.
    /// Whatever no update touches keeps its text.
    pub(crate) fn apply(
        &self,
        base: &TableMetadata,
        base_location: &str,
        now_ms: i64,
    ) -> Result<String> {
        self.requirements.iter().try_for_each(|requirement| requirement.check(base))?;
        let mut next =
            NextMetadata { base, json: JsonObject::parse(base.as_json())?, time_ms: now_ms };
        for update in &self.updates {
            match update {
                Update::AddSnapshot(new) => next.add_snapshot(new)?,
                Update::SetSnapshotRef { name, reference } => next.set_ref(name, reference)?,
            }
        }
        next.finish(base_location)
    }

    pub(crate) fn to_json(&self) -> Json {
        json!({
            "requirements": Vec::from_iter(self.requirements.iter().map(Requirement::to_json)),
            "updates": Vec::from_iter(self.updates.iter().map(Update::to_json)),
        })
    }
}

impl Update {
    fn to_json(&self) -> Json {
        match self {
            Self::AddSnapshot(new) => json!({"action": "add-snapshot", "snapshot": new.json}),
            Self::SetSnapshotRef { name, reference } => {
                let mut json = json!({"action": "set-snapshot-ref", "ref-name": name});
                reference.json_fields().for_each(|(key, value)| json[key] = value);
                json
            }
        }
    }
}

/// The next version of a table's metadata, while updates are applied to it.
struct NextMetadata<'a> {
    base: &'a TableMetadata,
    json: JsonObject<'a>,
    /// The time of the change: that of the snapshot it adds, or else the present.
    time_ms: i64,
}

impl NextMetadata<'_> {
    fn add_snapshot(&mut self, new: &NewSnapshot) -> Result<()> {
        let (base, snapshot) = (self.base, &new.snapshot);
        ensure!(new.format_version == base.format_version(), LostRace, "the table was upgraded");
        // Sequence numbers and row ids span branches, so a commit to another branch matters too.
        let is_next = new.format_version == FormatVersion::V1
            || snapshot.sequence_number() > base.last_sequence_number();
        ensure!(
            is_next
                && snapshot.first_row_id() >= base.next_row_id()
                && base.snapshot(snapshot.snapshot_id()).is_none(),
            LostRace,
            "another commit has taken this one's sequence number or row ids"
        );
        for spec in &new.new_specs {
            let id = spec.id();
            // The id of a spec that was removed can be given to another.
            let is_kept = base.spec(id) == Some(spec);
            ensure!(is_kept, LostRace, "another commit has removed the partition spec {id}");
        }

        self.json.push("snapshots", &new.json)?;
        if new.format_version > FormatVersion::V1 {
            self.json.set("last-sequence-number", snapshot.sequence_number());
        }
        if let Some((first, added)) = snapshot.first_row_id().zip(snapshot.added_rows()) {
            self.json.set("next-row-id", first + added);
        }
        self.time_ms = snapshot.timestamp_ms();
        Ok(())
    }

    fn set_ref(&mut self, name: &str, reference: &SnapshotRef) -> Result<()> {
        // Old metadata only implies `main`. Once there are refs, Java keeps only what they name.
        let main = self.base.refs().get_key_value(MAIN).filter(|_| !self.json.has("refs", MAIN));
        let main = main.map(|(name, head)| (name.as_str(), head));
        self.json.edit("refs", |refs| {
            main.into_iter().chain([(name, reference)]).try_for_each(|(name, reference)| {
                refs.edit(name, |json| {
                    reference.json_fields().for_each(|(key, value)| json.set(key, value));
                    Ok(())
                })
            })
        })?;
        if name == MAIN {
            let id = reference.snapshot_id();
            // Time travel goes by this log, and of two entries with one time Java takes the first.
            self.time_ms = self.time_ms.max(self.base.after_snapshot_log_ms());
            self.json.set("current-snapshot-id", id);
            let entry = json!({"timestamp-ms": self.time_ms, "snapshot-id": id});
            self.json.push("snapshot-log", &entry)?;
        }
        Ok(())
    }

    fn finish(mut self, base_location: &str) -> Result<String> {
        // Java refuses a metadata log that runs backwards, and another writer's clock may be fast.
        let base_ms = self.base.last_updated_ms();
        self.json.set("last-updated-ms", self.time_ms.max(base_ms));
        let entry = json!({"timestamp-ms": base_ms, "metadata-file": base_location});
        self.json.push("metadata-log", &entry)?;
        self.json.keep_last("metadata-log", Properties::of(self.base).previous_versions_max()?)?;
        Ok(self.json.to_string())
    }
}
