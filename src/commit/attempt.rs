//! Staging a transaction on one version of a table.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value as Json, json};

use super::changes::{Changes, Marked};
use super::conflicts::Comparison;
use super::files::Files;
use super::manifests::{Output, stored_fixed_encoding};
use super::news::Before;
use super::rewrite::Rewritten;
use super::survey::{Search, Survey};
use super::{SnapshotTransaction, TableCommit, now_ms, summary, validate};
use crate::error::{Result, ensure, err, quoted};
use crate::manifest::{
    DataFile, ManifestContent, ManifestFile, ManifestListMetadata, ManifestListWriter, WriteOptions,
};
use crate::record::FixedEncoding;
use crate::table::{ListedManifest, MAIN, NewSnapshot, Properties, Snapshot, Table, TableMetadata};
use crate::types::FormatVersion;

/// What earlier attempts have read and written.
#[derive(Default)]
pub(super) struct Reusable {
    /// How the manifests were written.
    form: Option<(FormatVersion, Option<FixedEncoding>)>,
    search: Option<Search>,
    adds: Option<Vec<ManifestFile>>,
    vectors: Vectors,
    rewritten: Rewritten,
}

/// Some vectors, the entries of their Puffin file, and the manifests of those.
#[derive(Default)]
struct Vectors {
    marked: Vec<Marked>,
    files: Vec<DataFile<'static>>,
    manifests: Vec<ManifestFile>,
}

pub(super) struct Attempt<'a> {
    tx: &'a SnapshotTransaction,
    table: &'a Table,
    snapshot_id: i64,
    files: &'a Files,
    parent: Option<&'a Snapshot>,
}

/// The snapshot that a commit to `branch` builds on.
pub(super) fn parent<'a>(table: &'a TableMetadata, branch: &str) -> Result<Option<&'a Snapshot>> {
    let Some(head) = table.refs().get(branch) else { return Ok(table.current_snapshot()) };
    ensure!(head.is_branch(), InvalidInput, "{} is a tag, not a branch", quoted(branch));
    Ok(table.snapshot(head.snapshot_id()))
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        tx: &'a SnapshotTransaction,
        table: &'a Table,
        snapshot_id: i64,
        files: &'a Files,
    ) -> Result<Self> {
        let parent = parent(table.metadata(), tx.branch())?;
        let found = parent.map(Snapshot::snapshot_id);
        if let Some(required) = tx.required_parent.filter(|&required| required != found) {
            let [found, required] = [found, required].map(Json::from);
            return Err(err!(
                Conflict,
                "the parent snapshot is {found}, not {required} as required"
            ));
        }
        Ok(Self { tx, table, snapshot_id, files, parent })
    }

    /// The commit, and the locations of the new files that it needs.
    pub(super) fn run(&self, reusable: &mut Reusable) -> Result<(TableCommit, HashSet<String>)> {
        let Self { tx, table, snapshot_id, files, parent } = *self;
        let added_paths = validate::validate(tx, table.metadata())?;
        let manifests = self.manifests(parent)?;
        let fixed_encoding = stored_fixed_encoding(table, &manifests)?.or(tx.fixed_encoding);
        let form = Some((table.metadata().format_version(), fixed_encoding));
        if reusable.form != form {
            *reusable = Reusable { form, ..Reusable::default() };
        }
        let search = reusable.search.get_or_insert_with(|| Search::new(tx, &added_paths));
        let survey = self.survey(search, &manifests)?;
        let Changes { mut added, vectors: marked, removed, drops } =
            Changes::new(tx, &survey, table.storage())?;
        let operation = summary::operation(tx, &added, &marked, &removed)?;

        let options = &Properties::of(table.metadata()).write_options()?;
        let output = Output { table, options, files, snapshot_id, fixed_encoding };
        let adds = match &mut reusable.adds {
            Some(adds) => adds,
            none => none.insert(output.add(added.iter().copied(), self.data_sequence_number()?)?),
        };
        let carried = output.carry(&manifests, &drops, &mut reusable.rewritten)?;
        let vectors = &mut reusable.vectors;
        if vectors.marked != marked {
            let files = output.vectors(&marked)?;
            *vectors = Vectors { marked, manifests: output.add(&files, None)?, files };
        }

        let mut list = Vec::from_iter(adds.iter().chain(&vectors.manifests).chain(carried));
        list.sort_by_key(|manifest| manifest.content() != ManifestContent::Data);
        let mut snapshot = self.write_list(&list, options)?;
        added.extend(&vectors.files);
        let mut summary = summary::summary(operation, &added, &removed, parent, &list);
        summary.extend(tx.props.clone());
        summary.extend(summary::manifest_counts(snapshot_id, &manifests, &list));
        snapshot["summary"] = json!(summary);

        let commit = self.commit(snapshot, &manifests, &list)?;
        let own = list.iter().filter(|manifest| manifest.added_snapshot_id() == snapshot_id);
        let needed = own
            .map(|manifest| manifest.manifest_path())
            .chain(vectors.files.first().map(DataFile::file_path))
            .chain(commit.snapshot().manifest_list());
        let needed = needed.map(Into::into).collect();
        Ok((commit, needed))
    }

    fn manifests(&self, snapshot: Option<&Snapshot>) -> Result<Vec<ListedManifest>> {
        snapshot.map_or(Ok(Vec::new()), |snapshot| self.table.manifests(snapshot))
    }

    /// Finds the transaction's files in the parent, and makes sure that nothing conflicts.
    fn survey(&self, search: &mut Search, manifests: &[ListedManifest]) -> Result<Survey> {
        let Self { tx, table, parent, .. } = *self;
        let read = tx.read_snapshot.flatten();
        let is_same = read == parent.map(Snapshot::snapshot_id) || search.is_empty();
        let now = search.survey(table, manifests, !is_same)?;
        let before = match read.map(|id| table.metadata().snapshot(id)) {
            _ if is_same => Before::Same,
            Some(None) => Before::Unknown,
            read => {
                let survey = search.survey(table, &self.manifests(read.flatten())?, true)?;
                Before::other(survey, &now, table.metadata())?
            }
        };
        let (storage, output_number) = (table.storage(), self.data_sequence_number()?);
        Comparison { tx, search, before: &before, now: &now, storage, output_number }.check()?;
        Ok(now)
    }

    /// A compaction's rows are as old as the snapshot that it read, so later deletes must apply.
    fn data_sequence_number(&self) -> Result<Option<i64>> {
        let metadata = self.table.metadata();
        let is_numbered = self.tx.is_compaction && metadata.format_version() > FormatVersion::V1;
        let Some(id) = self.tx.read_snapshot.flatten().filter(|_| is_numbered) else {
            return Ok(None);
        };
        let read = metadata.snapshot(id).map(Snapshot::sequence_number);
        read.map(Some)
            .ok_or_else(|| err!(Conflict, "the snapshot that was read, {id}, has expired"))
    }

    /// Writes the manifest list, and returns the snapshot that has it, but for its summary.
    fn write_list(&self, manifests: &[&ManifestFile], options: &WriteOptions) -> Result<Json> {
        let (table, id) = (self.table.metadata(), self.snapshot_id);
        let parent_id = self.parent.map(Snapshot::snapshot_id);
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
                let first = next.max(table.assigned_row_ids_end().unwrap_or(0));
                (ManifestListMetadata::v3(id, parent_id, number, first), Some(number), Some(first))
            }
            _ => return Err(err!(Corrupt, "the table has no valid `next-row-id`")),
        };
        let mut bytes = Vec::new();
        let mut writer = ManifestListWriter::with_options(&mut bytes, &list, options)?;
        manifests.iter().try_for_each(|manifest| writer.write(manifest))?;
        let next_row_id = writer.finish()?.next_row_id();
        let folder = Properties::of(table).metadata_folder();
        let locate = |name: &str| format!("{folder}/snap-{id}-{name}.avro");

        let mut snapshot = json!({
            "snapshot-id": id,
            "timestamp-ms": self.timestamp_ms(),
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

    /// The present, unless the branch's own history is already that late: time travel needs times
    /// that strictly increase. Other branches do not count, so a fast clock there stays there.
    fn timestamp_ms(&self) -> i64 {
        let after_parent = self.parent.map(|parent| parent.timestamp_ms().saturating_add(1));
        let after_log =
            (self.tx.branch() == MAIN).then(|| self.table.metadata().after_snapshot_log_ms());
        after_parent.into_iter().chain(after_log).fold(now_ms(), i64::max)
    }

    fn commit(
        &self,
        json: Json,
        parent_list: &[ListedManifest],
        list: &[&ManifestFile],
    ) -> Result<TableCommit> {
        let table = self.table.metadata();
        let mut new_spec_ids = BTreeSet::from_iter(list.iter().map(|it| it.partition_spec_id()));
        for manifest in parent_list.iter().filter(|manifest| !manifest.is_inline) {
            new_spec_ids.remove(&manifest.file.partition_spec_id());
        }
        let new = NewSnapshot {
            snapshot: Snapshot::from_json(&json.to_string()).map_err(std::io::Error::from)?,
            json,
            format_version: table.format_version(),
            new_specs: new_spec_ids.into_iter().filter_map(|id| table.spec(id).cloned()).collect(),
        };
        Ok(TableCommit::new(table, self.tx.branch(), new))
    }
}
