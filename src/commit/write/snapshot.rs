//! Writing everything that a new snapshot needs, ending with its manifest list.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value as Json, json};

use super::cluster::Clustered;
use super::manifests::CommitWriter;
use super::rewrite::RewrittenManifests;
use crate::commit::decide::{Changes, NewVector};
use crate::commit::{SnapshotTransaction, summary};
use crate::error::{Result, err};
use crate::manifest::{
    DataFile, ManifestContent, ManifestFile, ManifestListMetadata, ManifestListWriter,
};
use crate::table::{ListedManifest, MAIN, NewSnapshot, Snapshot, TableMetadata, now_ms};
use crate::types::{FormatVersion, PartitionSpec};

/// The files that earlier attempts wrote. A retry keeps those whose inputs have not changed.
#[derive(Default)]
pub(in crate::commit) struct ReusableFiles {
    /// The manifests of the added files.
    added: Option<Vec<ManifestFile>>,
    vectors: WrittenVectors,
    rewritten: RewrittenManifests,
    clustered: Vec<Clustered>,
}

/// Vectors in a Puffin file, the manifest entries for them, and the manifests with those entries.
#[derive(Default)]
struct WrittenVectors {
    vectors: Vec<NewVector>,
    files: Vec<DataFile<'static>>,
    manifests: Vec<ManifestFile>,
}

impl CommitWriter<'_> {
    /// Returns the snapshot, and the locations of the new files that it refers to.
    pub(in crate::commit) fn write(
        &self,
        tx: &SnapshotTransaction,
        parent: Option<&Snapshot>,
        parent_list: &[ListedManifest],
        changes: Changes<'_>,
        reusable: &mut ReusableFiles,
    ) -> Result<(NewSnapshot, HashSet<String>)> {
        let Changes { added, data_sequence_number, vectors, removed, removals } = changes;
        let added_manifests = match &mut reusable.added {
            Some(manifests) => manifests,
            none => none.insert(self.add(added.iter().copied(), data_sequence_number)?),
        };
        let (others, clustered);
        let carried = match tx.rewrites_manifests {
            None => self.carry(parent_list, &removals, &mut reusable.rewritten)?,
            Some(memory_bytes) => {
                (others, clustered) =
                    self.cluster(parent_list, memory_bytes, &mut reusable.clustered)?;
                [self.carry(&others, &removals, &mut reusable.rewritten)?, clustered].concat()
            }
        };
        if reusable.vectors.vectors != vectors {
            let files = self.write_vectors(&vectors)?;
            reusable.vectors =
                WrittenVectors { vectors, manifests: self.add(&files, None)?, files };
        }
        let vectors = &reusable.vectors;

        // Java's order: new data, old data, new deletes, old deletes.
        let mut list =
            Vec::from_iter(added_manifests.iter().chain(&vectors.manifests).chain(carried));
        list.sort_by_key(|manifest| manifest.content() != ManifestContent::Data);
        let (table, id) = (self.table.metadata(), self.snapshot_id);
        let mut json = self.write_list(parent, parent_list, &list)?;
        json["timestamp-ms"] = timestamp_ms(table, tx.branch(), parent).into();

        let added = Vec::from_iter(added.into_iter().chain(&vectors.files));
        let removed = Vec::from_iter(removed.iter().map(|found| found.file()));
        let operation = summary::operation(tx, &added, &removed);
        let mut summary = summary::summary(operation, &added, &removed, parent, &list);
        summary
            .extend(tx.replaces_partitions.then(|| ("replace-partitions".into(), "true".into())));
        summary.extend(tx.props.clone());
        summary.extend(summary::manifest_counts(id, parent_list, &list));
        json["summary"] = json!(summary);

        let snapshot = Snapshot::from_json(&json.to_string()).map_err(std::io::Error::from)?;
        let new_manifests = list.iter().filter(|manifest| manifest.added_snapshot_id() == id);
        let needed = new_manifests
            .map(|manifest| manifest.manifest_path())
            .chain(vectors.files.first().map(DataFile::file_path))
            .chain(snapshot.manifest_list());
        let needed = needed.map(Into::into).collect();
        let (format_version, new_specs) =
            (table.format_version(), new_specs(table, parent_list, &list));
        Ok((NewSnapshot { snapshot, json, format_version, new_specs }, needed))
    }

    /// Writes the manifest list, and returns the snapshot's JSON without its time and summary.
    fn write_list(
        &self,
        parent: Option<&Snapshot>,
        parent_list: &[ListedManifest],
        manifests: &[&ManifestFile],
    ) -> Result<Json> {
        let (table, id) = (self.table.metadata(), self.snapshot_id);
        let parent_id = parent.map(Snapshot::snapshot_id);
        let number = table.last_sequence_number().checked_add(1);
        let number =
            number.ok_or_else(|| err!(Corrupt, "the table has no sequence number left"))?;
        let (list, number, first_row_id) = match (table.format_version(), table.next_row_id()) {
            (FormatVersion::V1, _) => (ManifestListMetadata::v1(id, parent_id), None, None),
            (FormatVersion::V2, _) => {
                (ManifestListMetadata::v2(id, parent_id, number), Some(number), None)
            }
            (FormatVersion::V3, Some(next @ 0..)) => {
                // Another writer may have left `next-row-id` below ids that are in use.
                let listed = parent_list.iter().filter_map(ListedManifest::row_ids_end);
                let first = listed.chain(table.assigned_row_ids_end()).fold(next, i64::max);
                (ManifestListMetadata::v3(id, parent_id, number, first), Some(number), Some(first))
            }
            _ => return Err(err!(Corrupt, "the table has no valid `next-row-id`")),
        };
        let mut bytes = Vec::new();
        let mut writer = ManifestListWriter::with_options(&mut bytes, &list, self.options)?;
        manifests.iter().try_for_each(|manifest| writer.write(manifest))?;
        let next_row_id = writer.finish()?.next_row_id();
        let folder = self.properties().metadata_folder();
        let locate = |commit, number| format!("{folder}/snap-{id}-{number}-{commit}.avro");

        let mut snapshot = json!({
            "snapshot-id": id,
            "manifest-list": self.files.create(self.table, &bytes, locate)?,
            "schema-id": table.current_schema().id(),
        });
        let added_rows = next_row_id.zip(first_row_id).map(|(next, first)| next - first);
        for (key, value) in [
            ("parent-snapshot-id", parent_id),
            ("sequence-number", number),
            ("first-row-id", first_row_id),
            ("added-rows", added_rows),
        ] {
            if let Some(value) = value {
                snapshot[key] = value.into();
            }
        }
        Ok(snapshot)
    }
}

/// The present, unless the branch's own history is already that late: time travel needs times that
/// strictly increase. Other branches do not count, so a fast clock on one does not spread.
fn timestamp_ms(table: &TableMetadata, branch: &str, parent: Option<&Snapshot>) -> i64 {
    let after_parent = parent.map(|parent| parent.timestamp_ms().saturating_add(1));
    let after_log = (branch == MAIN).then(|| table.after_snapshot_log_ms());
    after_parent.into_iter().chain(after_log).fold(now_ms(), i64::max)
}

/// The specs that `list` uses and `parent_list` is not known to.
fn new_specs(
    table: &TableMetadata,
    parent_list: &[ListedManifest],
    list: &[&ManifestFile],
) -> Vec<PartitionSpec> {
    let mut ids = BTreeSet::from_iter(list.iter().map(|manifest| manifest.partition_spec_id()));
    for manifest in parent_list.iter().filter(|manifest| !manifest.is_inline) {
        ids.remove(&manifest.file.partition_spec_id());
    }
    ids.into_iter().filter_map(|id| table.spec(id).cloned()).collect()
}
