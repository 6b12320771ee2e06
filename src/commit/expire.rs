//! Choosing the refs and snapshots that expire, by Java's rules.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use crate::error::{Result, ensure, err, quoted};
use crate::table::{MAIN, Properties, Snapshot, SnapshotRef, TableMetadata};

/// Which snapshots to expire.
///
/// A branch keeps its snapshots back to the first that is both too old and beyond the least number
/// to keep. A tag keeps its own, and a snapshot on no branch stays until it is too old. A branch's
/// own [retention](crate::maintain::Retention) wins over these options, and they over the table's
/// `history.expire.*` properties.
///
/// There is an example in [`maintain`](crate::maintain).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ExpireOptions {
    cutoff: Option<Cutoff>,
    retain_last: Option<u32>,
    snapshots: BTreeSet<i64>,
    pub(crate) keeps_files: bool,
}

#[derive(Clone, Copy, Debug)]
enum Cutoff {
    Time(i64),
    Age(Duration),
}

impl ExpireOptions {
    /// The table's own settings, which by default keep five days and at least one snapshot.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes snapshots from before this time, in milliseconds since 1970, as too old.
    pub fn older_than(self, timestamp_ms: i64) -> Self {
        Self { cutoff: Some(Cutoff::Time(timestamp_ms)), ..self }
    }

    /// The same by age, which is counted anew in each commit. With zero, every snapshot is too old.
    pub fn max_age(self, age: Duration) -> Self {
        Self { cutoff: Some(Cutoff::Age(age)), ..self }
    }

    /// Keeps at least this many snapshots of each branch, and always its head.
    pub fn retain_last(self, snapshots: u32) -> Self {
        Self { retain_last: Some(snapshots), ..self }
    }

    /// Also expires this snapshot, however young. No remaining branch or tag may point at it.
    pub fn snapshot(mut self, snapshot_id: i64) -> Self {
        self.snapshots.insert(snapshot_id);
        self
    }

    /// Changes only the metadata, and neither reads nor deletes a file.
    pub fn keep_files(self, keeps_files: bool) -> Self {
        Self { keeps_files, ..self }
    }

    /// Drops the refs that are too old, and returns the snapshots that expire. `new` is the snapshot
    /// that the same commit adds, which always stays.
    pub(super) fn choose(
        &self,
        table: &TableMetadata,
        new: Option<&Snapshot>,
        refs: &mut BTreeMap<String, SnapshotRef>,
        now_ms: i64,
    ) -> Result<BTreeSet<i64>> {
        let [min_snapshots, max_age_ms, max_ref_age_ms] = Properties::of(table).retention()?;
        let min_snapshots = self.retain_last.map_or(min_snapshots, i64::from);
        let before = |age_ms: i64| now_ms.saturating_sub(age_ms);
        let cutoff = match self.cutoff {
            None => before(max_age_ms),
            Some(Cutoff::Time(time)) => time,
            // Snapshots that follow each other within a millisecond have times in the future.
            Some(Cutoff::Age(Duration::ZERO)) => i64::MAX,
            Some(Cutoff::Age(age)) => before(age.as_millis().try_into().unwrap_or(i64::MAX)),
        };

        refs.retain(|name, head| {
            let cutoff = before(head.retention.max_ref_age_ms.unwrap_or(max_ref_age_ms));
            name == MAIN
                || table.snapshot(head.snapshot_id).is_none_or(|it| it.timestamp_ms() >= cutoff)
        });
        let (mut kept, mut referenced) = (HashSet::new(), HashSet::new());
        for (name, &SnapshotRef { snapshot_id: id, is_branch, retention }) in &*refs {
            if self.snapshots.contains(&id) {
                return Err(err!(
                    InvalidInput,
                    "{} still points at the snapshot {id}",
                    quoted(name)
                ));
            }
            kept.insert(id);
            let least = retention.min_snapshots_to_keep.unwrap_or(min_snapshots);
            let cutoff = retention.max_snapshot_age_ms.map_or(cutoff, before);
            let mut is_keeping = true;
            for (count, snapshot) in (0..).zip(ancestors(table, new, id).take_while(|_| is_branch))
            {
                is_keeping &= count < least || snapshot.timestamp_ms() >= cutoff;
                kept.extend(is_keeping.then_some(snapshot.snapshot_id()));
                referenced.insert(snapshot.snapshot_id());
            }
        }
        for &id in &self.snapshots {
            ensure!(table.snapshot(id).is_some(), NotFound, "the table has no snapshot {id}");
        }
        let expires = |snapshot: &&Snapshot| {
            let id = snapshot.snapshot_id();
            !kept.contains(&id) && (referenced.contains(&id) || snapshot.timestamp_ms() < cutoff)
        };
        let expired = table.snapshots().iter().filter(expires).map(Snapshot::snapshot_id);
        Ok(expired.chain(self.snapshots.iter().copied()).collect())
    }
}

/// A snapshot and its ancestors, in a table that is about to gain the snapshot `new`.
pub(super) fn ancestors<'a>(
    table: &'a TableMetadata,
    new: Option<&'a Snapshot>,
    id: i64,
) -> impl Iterator<Item = &'a Snapshot> {
    let new = new.filter(|new| new.snapshot_id() == id);
    let first_stored = new.map_or(Some(id), Snapshot::parent_snapshot_id);
    new.into_iter().chain(first_stored.into_iter().flat_map(|id| table.ancestors(id)))
}
