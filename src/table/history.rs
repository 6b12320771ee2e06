//! A table's past: the snapshots before a snapshot, and the one that was current at a time.

use super::{Snapshot, TableMetadata};
use crate::error::{Result, err};
use crate::types::Value;

impl TableMetadata {
    /// The snapshot `snapshot_id`, its parent, and so on, for as long as they have not expired.
    pub fn ancestors(&self, snapshot_id: i64) -> impl Iterator<Item = &Snapshot> {
        let parent = |child: &&Snapshot| self.snapshot(child.parent_snapshot_id()?);
        // In damaged metadata, parents can form a circle.
        let mut seen = std::collections::HashSet::new();
        std::iter::successors(self.snapshot(snapshot_id), parent)
            .take_while(move |snapshot| seen.insert(snapshot.snapshot_id()))
    }

    /// The snapshot that was current at a time, in milliseconds since 1970. This goes by the
    /// [log](Self::snapshot_log), so it sees rollbacks, and never a snapshot of another branch. Of
    /// two changes in one millisecond, the later counts.
    ///
    /// # Errors
    /// If the log starts after that time or is malformed, or the snapshot has expired.
    pub fn snapshot_as_of(&self, timestamp_ms: i64) -> Result<&Snapshot> {
        let (log, time) = (self.snapshot_log()?, time_text(timestamp_ms));
        let until_then = log.iter().filter(|entry| entry.timestamp_ms <= timestamp_ms);
        let Some(entry) = until_then.max_by_key(|entry| entry.timestamp_ms) else {
            let why = match log.iter().map(|entry| entry.timestamp_ms).min() {
                Some(first) => format!("its history starts at {}", time_text(first)),
                None => "it has no history".into(),
            };
            return Err(err!(NotFound, "the table has no snapshot as of {time}: {why}"));
        };
        let id = entry.snapshot_id;
        self.snapshot(id)
            .ok_or_else(|| err!(NotFound, "the snapshot as of {time}, {id}, has expired"))
    }

    /// Whether a snapshot that was added since `base` has expired already.
    pub(crate) fn has_gap_since(&self, base: &Self) -> bool {
        let added = self.snapshots().iter().filter(|it| base.snapshot(it.snapshot_id()).is_none());
        let mut parents = added.filter_map(Snapshot::parent_snapshot_id);
        parents.any(|id| self.snapshot(id).or(base.snapshot(id)).is_none())
    }

    /// The earliest time that is later than every entry of the snapshot log.
    pub(crate) fn after_snapshot_log_ms(&self) -> i64 {
        let log = self.snapshot_log().unwrap_or_default();
        log.iter().map(|entry| entry.timestamp_ms.saturating_add(1)).max().unwrap_or(i64::MIN)
    }
}

fn time_text(timestamp_ms: i64) -> String {
    Value::Timestamptz(timestamp_ms.saturating_mul(1000)).to_string()
}
