//! The snapshots between two points of a table's history.

use crate::error::{Result, err};
use crate::table::{Snapshot, TableMetadata};

/// Where a range of snapshots starts. It ends at the scan's snapshot, and follows its parents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// After this snapshot, as for a reader that has seen it. If it is the end, the range is empty.
    After(i64),
    /// With this snapshot.
    At(i64),
    /// With the oldest ancestor that has not expired.
    Oldest,
}

impl Start {
    /// The snapshots from here to `end`, oldest first.
    pub(super) fn snapshots<'m>(
        self,
        metadata: &'m TableMetadata,
        end: Option<&Snapshot>,
    ) -> Result<Vec<&'m Snapshot>> {
        let end = end.map(Snapshot::snapshot_id);
        let ancestors = end.into_iter().flat_map(|id| metadata.ancestors(id));
        let mut range = Vec::new();
        let mut is_found = self == Self::Oldest || end.map(Self::After) == Some(self);
        for snapshot in ancestors.filter(|_| end.map(Self::After) != Some(self)) {
            range.push(snapshot);
            // The snapshot before the range need not exist any more, if its child names it.
            if self == Self::At(snapshot.snapshot_id())
                || Some(self) == snapshot.parent_snapshot_id().map(Self::After)
            {
                is_found = true;
                break;
            }
        }
        range.reverse();
        match (self, end) {
            (Self::After(id) | Self::At(id), _) if !is_found && metadata.snapshot(id).is_none() => {
                Err(err!(NotFound, "the start, snapshot {id}, has expired or never existed"))
            }
            (Self::After(id) | Self::At(id), end) if !is_found => {
                let end = end.map_or("the empty branch".into(), |end| format!("snapshot {end}"));
                let why = match range.first().and_then(|oldest| oldest.parent_snapshot_id()) {
                    Some(_) => {
                        "it was rolled back, is on another branch, or snapshots between them have expired"
                    }
                    None => "it is later, was rolled back, or is on another branch",
                };
                Err(err!(InvalidInput, "the start, snapshot {id}, is no ancestor of {end}: {why}"))
            }
            _ => Ok(range),
        }
    }
}
