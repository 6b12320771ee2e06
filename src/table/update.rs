//! Applying a commit's updates to a table's metadata.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use super::json_object::JsonObject;
use super::metadata::MAIN;
use super::properties::Properties;
use super::request::{CommitRequest, NewSnapshot, Update};
use super::{SnapshotRef, TableMetadata};
use crate::error::{Result, ensure, err, quoted};
use crate::types::{FIRST_PARTITION_FIELD_ID, FormatVersion, PartitionField, Schema};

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
        let mut next = NextMetadata {
            base,
            json: JsonObject::parse(base.as_json())?,
            format_version: base.format_version(),
            properties: base.properties().clone(),
            refs: base.refs().clone(),
            added: None,
            time_ms: now_ms,
        };
        for update in &self.updates {
            match update {
                Update::UpgradeFormatVersion(version) => next.upgrade(*version)?,
                Update::SetProperties(new) => next.set_properties(new)?,
                Update::RemoveProperties(keys) => next.remove_properties(keys)?,
                Update::AddSnapshot(new) => next.add_snapshot(new)?,
                Update::SetSnapshotRef { name, reference } => next.set_ref(name, reference)?,
                Update::RemoveSnapshotRef(name) => next.remove_ref(name)?,
                Update::RemoveSnapshots(ids) => next.remove_snapshots(ids)?,
            }
        }
        next.finish(base_location)
    }
}

/// The next version of a table's metadata, while updates are applied to it.
struct NextMetadata<'a> {
    base: &'a TableMetadata,
    json: JsonObject<'a>,
    format_version: FormatVersion,
    properties: BTreeMap<String, String>,
    refs: BTreeMap<String, SnapshotRef>,
    /// The id of the snapshot that it adds.
    added: Option<i64>,
    /// The time of the change: that of the snapshot it adds, or else the present.
    time_ms: i64,
}

impl NextMetadata<'_> {
    fn upgrade(&mut self, version: FormatVersion) -> Result<()> {
        ensure!(version >= self.format_version, LostRace, "the table was upgraded further");
        if self.format_version == FormatVersion::V1 && version > FormatVersion::V1 {
            self.leave_version_1()?;
        }
        if self.format_version < FormatVersion::V3 && version >= FormatVersion::V3 {
            self.json.set("next-row-id", 0);
            if !self.refs.contains_key(MAIN) {
                self.json.set("current-snapshot-id", Json::Null);
            }
        }
        self.json.set("format-version", version.number());
        self.format_version = version;
        Ok(())
    }

    /// Writes the keys that only version 1 may leave out, and drops those that only it has.
    fn leave_version_1(&mut self) -> Result<()> {
        let (base, json) = (self.base, &mut self.json);
        if let Some(old) = base.snapshots().iter().find(|it| it.manifest_list().is_none()) {
            let (id, why) = (old.snapshot_id(), "which later versions require: expire it first");
            return Err(err!(InvalidInput, "the snapshot {id} has no manifest list, {why}"));
        }
        let schemas = base.schemas().iter().map(Schema::to_json).map(|text| text.parse::<Json>());
        json.fill("schemas", schemas.collect::<Result<Json, _>>().map_err(std::io::Error::from)?);
        json.fill("current-schema-id", base.current_schema().id());
        // Their fields may have had no ids.
        let specs =
            base.specs().iter().map(|it| json!({"spec-id": it.id(), "fields": it.fields_json()}));
        json.set("partition-specs", Json::from_iter(specs));
        json.fill("default-spec-id", base.default_spec().id());
        let ids = base.specs().iter().flat_map(|it| it.fields()).map(PartitionField::field_id);
        json.fill("last-partition-id", ids.max().unwrap_or(FIRST_PARTITION_FIELD_ID - 1));
        json.fill("sort-orders", json!([{"order-id": 0, "fields": []}]));
        json.fill("default-sort-order-id", 0);
        json.fill("table-uuid", uuid::Uuid::new_v4().to_string());
        json.set("last-sequence-number", base.last_sequence_number());
        ["schema", "partition-spec"].into_iter().for_each(|key| json.remove(key));
        Ok(())
    }

    fn set_properties(&mut self, new: &BTreeMap<String, String>) -> Result<()> {
        self.properties.extend(new.clone());
        self.json.edit("properties", |json| {
            new.iter().for_each(|(key, value)| json.set(key, &**value));
            Ok(())
        })
    }

    fn remove_properties(&mut self, keys: &BTreeSet<String>) -> Result<()> {
        self.properties.retain(|key, _| !keys.contains(key));
        self.json.edit("properties", |json| {
            keys.iter().for_each(|key| json.remove(key));
            Ok(())
        })
    }

    fn add_snapshot(&mut self, new: &NewSnapshot) -> Result<()> {
        let (base, snapshot) = (self.base, &new.snapshot);
        ensure!(new.format_version == self.format_version, LostRace, "the table was upgraded");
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
        (self.added, self.time_ms) = (Some(snapshot.snapshot_id()), snapshot.timestamp_ms());
        Ok(())
    }

    fn set_ref(&mut self, name: &str, reference: &SnapshotRef) -> Result<()> {
        let id = reference.snapshot_id();
        let exists = self.added == Some(id) || self.base.snapshot(id).is_some();
        ensure!(exists, LostRace, "another commit has expired the snapshot {id}");

        // Old metadata only implies `main`. Once there are refs, Java keeps only what they name.
        let main = self.base.refs().get_key_value(MAIN).filter(|_| !self.json.has("refs", MAIN));
        let main = main.map(|(name, head)| (name.as_str(), head));
        self.json.edit("refs", |refs| {
            main.into_iter().chain([(name, reference)]).try_for_each(|(name, reference)| {
                refs.edit(name, |json| {
                    reference.retention.settings().iter().for_each(|(key, _)| json.remove(key));
                    reference.json_fields().for_each(|(key, value)| json.set(key, value));
                    Ok(())
                })
            })
        })?;
        let old = self.refs.insert(name.into(), *reference);
        if name == MAIN && old.is_none_or(|old| old.snapshot_id() != id) {
            // Time travel goes by this log, and of two entries with one time Java takes the first.
            self.time_ms = self.time_ms.max(self.base.after_snapshot_log_ms());
            self.json.set("current-snapshot-id", id);
            let entry = json!({"timestamp-ms": self.time_ms, "snapshot-id": id});
            self.json.push("snapshot-log", &entry)?;
        }
        Ok(())
    }

    fn remove_ref(&mut self, name: &str) -> Result<()> {
        self.refs.remove(name);
        self.json.edit("refs", |refs| {
            refs.remove(name);
            Ok(())
        })
    }

    fn remove_snapshots(&mut self, ids: &BTreeSet<i64>) -> Result<()> {
        if let Some((name, _)) = self.refs.iter().find(|it| ids.contains(&it.1.snapshot_id())) {
            let name = quoted(name);
            return Err(err!(
                LostRace,
                "another commit has pointed {name} at a snapshot to expire"
            ));
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Item {
            snapshot_id: i64,
        }
        let is_removed = |item: &&RawValue| {
            serde_json::from_str(item.get()).is_ok_and(|it: Item| ids.contains(&it.snapshot_id))
        };
        for key in ["snapshots", "statistics", "partition-statistics"] {
            self.json.edit_items(key, |items| items.retain(|item| !is_removed(item)))?;
        }
        // With a gap in the log, time travel would give the snapshot before the gap.
        self.json.edit_items("snapshot-log", |items| {
            items.drain(..items.iter().rposition(is_removed).map_or(0, |last| last + 1));
        })
    }

    fn finish(mut self, base_location: &str) -> Result<String> {
        // Java refuses a metadata log that runs backwards, and another writer's clock may be fast.
        let base_ms = self.base.last_updated_ms();
        self.json.set("last-updated-ms", self.time_ms.max(base_ms));
        let entry = json!({"timestamp-ms": base_ms, "metadata-file": base_location});
        self.json.push("metadata-log", &entry)?;
        let kept = Properties::of(self.base).with(&self.properties).previous_versions_max()?;
        self.json.edit_items("metadata-log", |items| {
            items.drain(..items.len().saturating_sub(kept.try_into().unwrap_or(usize::MAX)));
        })?;
        Ok(self.json.to_string())
    }
}
