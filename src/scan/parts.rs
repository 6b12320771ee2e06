//! Putting the parts of a manifest together again.

use std::collections::BTreeMap;

use super::fold::PartOutput;
use crate::error::{Result, err};
use crate::manifest::ManifestFile;

/// A manifest of which some parts are complete. Parts are taken in order, because row ids run on
/// from one to the next.
#[derive(Default)]
pub(super) struct PartialManifest {
    pub(super) parts_taken: usize,
    /// The parts that were completed before their turn.
    early: BTreeMap<usize, Box<PartOutput>>,
    inherited_row_ids: i64,
    entries: i64,
    live_entries: i64,
}

impl PartialManifest {
    pub(super) fn insert(&mut self, index: usize, part: Box<PartOutput>) {
        self.early.insert(index, part);
    }

    /// The next part with its final row ids, if it is complete.
    pub(super) fn take_next(&mut self) -> Result<Option<Box<PartOutput>>> {
        let Some(mut part) = self.early.remove(&self.parts_taken) else { return Ok(None) };
        let (before, overflow) = (self.inherited_row_ids, || err!(Corrupt, "row ids overflow"));
        for &task in &part.tasks_with_inherited_row_ids {
            part.found.tasks[task].entry.shift_row_id(before).ok_or_else(overflow)?;
        }
        self.inherited_row_ids =
            before.checked_add(part.end.inherited_row_ids).ok_or_else(overflow)?;
        self.parts_taken += 1;
        self.entries = part.end.manifest_entries;
        self.live_entries += part.counts.files as i64;
        Ok(Some(part))
    }

    /// Once all parts are taken, says how the manifest differs from its counts in the list.
    pub(super) fn warning(&self, listed: &ManifestFile) -> Option<String> {
        let (entries, live) = (self.entries, self.live_entries);
        let (listed, listed_live) = (listed.entries_count()?, listed.live_files_count()?);
        ((listed, listed_live) != (entries, live)).then(|| {
            format!("it has {entries} entries, {live} of them live, but its list counts {listed} and {listed_live}")
        })
    }
}
