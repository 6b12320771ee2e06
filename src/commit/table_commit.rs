//! A commit as data.

use serde_json::{Value as Json, json};

use super::metadata_edit::Object;
use crate::error::{Result, ensure, quoted};
use crate::table::{MAIN, Properties, Snapshot, SnapshotRef, TableMetadata};
use crate::types::FormatVersion;

/// A snapshot whose files are written, and what must hold for it to become the head of its branch.
///
/// A catalog that stores metadata files [applies](Self::apply) it, and a REST catalog is sent its
/// [request](Self::to_rest_request). Get one from [`PendingCommit::stage`](super::PendingCommit).
///
/// There are examples at [`Catalog`](crate::Catalog) and [`PendingCommit`](crate::PendingCommit).
#[derive(Clone, Debug)]
pub struct TableCommit {
    pub(super) table_uuid: Option<String>,
    pub(super) format_version: FormatVersion,
    pub(super) branch: String,
    /// `None` for a new branch.
    pub(super) head: Option<SnapshotRef>,
    pub(super) snapshot: Snapshot,
    pub(super) snapshot_json: Json,
}

impl TableCommit {
    /// The new snapshot.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// The JSON of the table's next metadata file, given its current one and that file's location.
    /// Keys that this crate does not know are kept.
    ///
    /// # Errors
    /// [`LostRace`](crate::ErrorKind::LostRace) if the table has changed since staging in a way
    /// that matters, and other kinds if its metadata or properties are not valid.
    pub fn apply(&self, current: &TableMetadata, current_location: &str) -> Result<String> {
        self.check(current)?;
        let snapshot = &self.snapshot;
        let (id, time) = (snapshot.snapshot_id(), snapshot.timestamp_ms());
        let mut table = Object::parse(current.as_json())?;
        table.push("snapshots", &self.snapshot_json)?;
        // Old metadata only implies `main`. Once there are refs, Java keeps only what they name.
        let main = current.current_snapshot().map(|head| (MAIN, head.snapshot_id()));
        table.edit("refs", |refs| {
            main.into_iter().chain([(&*self.branch, id)]).try_for_each(|(name, head)| {
                refs.edit(name, |branch| {
                    branch.set("type", "branch");
                    branch.set("snapshot-id", head);
                    Ok(())
                })
            })
        })?;
        if self.branch == MAIN {
            table.set("current-snapshot-id", id);
            table.push("snapshot-log", &json!({"timestamp-ms": time, "snapshot-id": id}))?;
        }
        if self.format_version > FormatVersion::V1 {
            table.set("last-sequence-number", snapshot.sequence_number());
        }
        if let Some((first, added)) = snapshot.first_row_id().zip(snapshot.added_rows()) {
            table.set("next-row-id", first + added);
        }
        let updated = current.last_updated_ms();
        table.set("last-updated-ms", time.max(updated));
        let previous = json!({"timestamp-ms": updated, "metadata-file": current_location});
        table.push("metadata-log", &previous)?;
        table.keep_last("metadata-log", Properties::of(current).previous_versions_max()?)?;
        Ok(table.to_string())
    }

    /// Sequence numbers and row ids span branches, so a commit to another branch matters too.
    fn check(&self, current: &TableMetadata) -> Result<()> {
        let snapshot = &self.snapshot;
        let is_same =
            self.table_uuid.is_none() || self.table_uuid.as_deref() == current.table_uuid();
        ensure!(is_same, LostRace, "the table has been replaced by another");
        ensure!(
            self.format_version == current.format_version(),
            LostRace,
            "the table was upgraded"
        );
        let state = |head: &SnapshotRef| (head.snapshot_id(), head.is_branch());
        ensure!(
            current.refs().get(&self.branch).map(state) == self.head.as_ref().map(state),
            LostRace,
            "another commit has moved the branch {}",
            quoted(&self.branch)
        );
        let is_next = self.format_version == FormatVersion::V1
            || snapshot.sequence_number() > current.last_sequence_number();
        ensure!(
            is_next
                && snapshot.first_row_id() >= current.next_row_id()
                && current.snapshot(snapshot.snapshot_id()).is_none(),
            LostRace,
            "another commit has taken this one's sequence number or row ids"
        );
        Ok(())
    }

    /// The JSON body for a REST catalog's `POST /v1/{prefix}/namespaces/{namespace}/tables/{table}`.
    ///
    /// The answer 409 is a lost race. After any 5xx, or no answer, the outcome is unknown.
    pub fn to_rest_request(&self) -> String {
        let head = self.head.map(|head| head.snapshot_id());
        let same_table =
            self.table_uuid.iter().map(|id| json!({"type": "assert-table-uuid", "uuid": id}));
        let same_head =
            json!({"type": "assert-ref-snapshot-id", "ref": self.branch, "snapshot-id": head});
        let mut moved = json!({
            "action": "set-snapshot-ref",
            "ref-name": self.branch,
            "type": "branch",
            "snapshot-id": self.snapshot.snapshot_id(),
        });
        // The update replaces the whole branch, so it must repeat these.
        for (key, value) in self.head.iter().flat_map(SnapshotRef::retention) {
            moved[key] = value.into();
        }
        let request = json!({
            "requirements": Vec::from_iter(same_table.chain([same_head])),
            "updates": [{"action": "add-snapshot", "snapshot": self.snapshot_json}, moved],
        });
        request.to_string()
    }
}
