//! Inheritance: the values that entries take from their manifest's entry in the manifest list.

use super::{FileContent, ManifestEntry, ManifestFile, Status};
use crate::error::{Result, err};

/// The values for a manifest's entries to inherit, and the running count of row ids. The default
/// inherits nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inheritance {
    snapshot_id: Option<i64>,
    pub(super) spec_id: Option<i32>,
    /// The sequence number that added entries inherit.
    added_sequence_number: Option<i64>,
    /// The sequence number that existing and deleted entries inherit.
    other_sequence_number: Option<i64>,
    row_ids: RowIds,
    /// The number of row ids that entries have inherited so far.
    pub(super) inherited_row_ids: i64,
    /// Whether the most recent entry inherited its row id.
    pub(super) last_inherited_row_id: bool,
    /// The manifest's size according to the list, for detecting truncation.
    expected: Option<Expected>,
}

/// How entries get their `first_row_id`.
#[derive(Clone, Copy, Debug, Default)]
enum RowIds {
    /// Entries keep the row id that the manifest stores, if any.
    #[default]
    AsStored,
    /// The manifest has no row id, so no entry has one.
    Cleared,
    /// Live data files without a row id are numbered from this one.
    From(i64),
}

/// A manifest's length and entry count as its list entry states them.
#[derive(Clone, Copy, Debug)]
struct Expected {
    bytes: i64,
    entries: Option<i64>,
}

impl Inheritance {
    /// Every file in a version 1 manifest has the sequence number 0.
    pub(crate) fn v1() -> Self {
        Self { added_sequence_number: Some(0), other_sequence_number: Some(0), ..Self::default() }
    }

    /// Adds the values that the list entry `manifest` provides.
    pub(crate) fn with(self, manifest: &ManifestFile) -> Self {
        let number = manifest.sequence_number();

        Self {
            snapshot_id: Some(manifest.added_snapshot_id()),
            spec_id: Some(manifest.partition_spec_id()),
            added_sequence_number: number,
            // Existing and deleted files are older than their manifest, so its sequence number is
            // right for them only if it is 0.
            other_sequence_number: self
                .other_sequence_number
                .or(number.filter(|&number| number == 0)),
            row_ids: match (manifest.first_row_id(), number) {
                (Some(first), _) => RowIds::From(first),
                (None, Some(_)) => RowIds::Cleared,
                // A manifest that is not yet committed has not been assigned its row id.
                (None, None) => RowIds::AsStored,
            },
            expected: Some(Expected {
                bytes: manifest.manifest_length(),
                // Some writers leave all the counts at zero, so a total of zero means unknown.
                entries: manifest.entries_count().filter(|&count| count > 0),
            }),
            ..self
        }
    }

    /// Fills in the entry's missing values. Entries must be passed in order, for their row ids.
    #[inline(always)]
    pub(crate) fn apply(&mut self, entry: &mut ManifestEntry<'_>) -> Result<()> {
        let number = match entry.status() {
            Status::Added => self.added_sequence_number,
            _ => self.other_sequence_number,
        };
        entry.snapshot_id = entry.snapshot_id.or(self.snapshot_id);
        entry.sequence_number = entry.sequence_number.or(number);
        entry.file_sequence_number = entry.file_sequence_number.or(number);

        let takes_row_ids = entry.is_alive() && entry.data_file.content() == FileContent::Data;
        let rows = entry.data_file.record_count();
        let file = &mut entry.data_file.scalars;
        file.spec_id = self.spec_id;
        self.last_inherited_row_id = false;
        match self.row_ids {
            RowIds::From(first) if takes_row_ids && file.first_row_id.is_none() => {
                // This cannot overflow: the same sum was checked for the previous entry.
                file.first_row_id = Some(first + self.inherited_row_ids);
                let count = self
                    .inherited_row_ids
                    .checked_add(rows)
                    .filter(|n| first.checked_add(*n).is_some());
                self.inherited_row_ids = count.ok_or_else(|| err!(Corrupt, "row ids overflow"))?;
                self.last_inherited_row_id = true;
            }
            RowIds::Cleared => file.first_row_id = None,
            _ => {}
        }
        Ok(())
    }

    /// Goes on as if the entries before the next one had inherited `count` row ids.
    #[inline]
    pub(crate) fn skip_row_ids_to(&mut self, count: i64) -> Result<()> {
        if let RowIds::From(first) = self.row_ids {
            first.checked_add(count).ok_or_else(|| err!(Corrupt, "row ids overflow"))?;
        }
        self.inherited_row_ids = count;
        Ok(())
    }

    /// Stops assigning row ids. After a skipped block, the running count would give wrong ones.
    pub(super) fn stop_counting_rows(&mut self) {
        if let RowIds::From(_) = self.row_ids {
            self.row_ids = RowIds::AsStored;
        }
    }

    /// Detects a manifest that was truncated between two blocks, which is still valid Avro. Only
    /// the first call checks.
    ///
    /// A valid manifest can be shorter than its list says, if a tool has rewritten it to move the
    /// table. It then still has as many entries as the list counts.
    pub(super) fn check_end(&mut self, entries: i64, bytes: usize) -> Result<()> {
        let Some(expected) = self.expected.take() else { return Ok(()) };
        if bytes as i64 >= expected.bytes || expected.entries == Some(entries) {
            return Ok(());
        }
        let counts = expected.entries.map_or(String::new(), |listed| {
            format!("; it has {entries} entries, but its list says {listed}")
        });
        let listed = expected.bytes;
        Err(err!(Corrupt, "truncated: it has {bytes} bytes, but its list says {listed}{counts}"))
    }
}
