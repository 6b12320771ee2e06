//! What entries take from the manifest's entry in the manifest list.

use super::{FileContent, ManifestEntry, ManifestFile, Status};
use crate::error::{Result, err};

/// The default inherits nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Inheritance {
    snapshot_id: Option<i64>,
    pub(super) spec_id: Option<i32>,
    /// The sequence number for added entries, and for the others.
    added_sequence_number: Option<i64>,
    other_sequence_number: Option<i64>,
    row_ids: RowIds,
    /// How many row ids were handed out, and whether the last entry took some.
    pub(super) inherited_row_ids: i64,
    pub(super) last_inherited_row_id: bool,
    /// What the list says of the manifest's size.
    expected: Option<Expected>,
}

#[derive(Clone, Copy, Debug, Default)]
enum RowIds {
    #[default]
    AsStored,
    /// The manifest has no row id, so no entry has one.
    Cleared,
    From(i64),
}

#[derive(Clone, Copy, Debug)]
struct Expected {
    bytes: i64,
    entries: Option<i64>,
}

impl Inheritance {
    /// Every file in a version 1 manifest has the sequence number 0.
    pub(super) fn v1() -> Self {
        Self { added_sequence_number: Some(0), other_sequence_number: Some(0), ..Self::default() }
    }

    /// Adds what `manifest` provides.
    pub(super) fn with(self, manifest: &ManifestFile) -> Self {
        let number = manifest.sequence_number();

        Self {
            snapshot_id: Some(manifest.added_snapshot_id()),
            spec_id: Some(manifest.partition_spec_id()),
            added_sequence_number: number,
            // Anything but 0 would be invented: these files are older than their manifest.
            other_sequence_number: self
                .other_sequence_number
                .or(number.filter(|&number| number == 0)),
            row_ids: match (manifest.first_row_id(), number) {
                (Some(first), _) => RowIds::From(first),
                (None, Some(_)) => RowIds::Cleared,
                // A manifest that is not yet committed has still to get its id.
                (None, None) => RowIds::AsStored,
            },
            expected: Some(Expected {
                bytes: manifest.manifest_length(),
                // Some writers leave all the counts at zero, so those prove nothing.
                entries: manifest.entries_count().filter(|&count| count > 0),
            }),
            ..self
        }
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, entry: &mut ManifestEntry<'_>) -> Result<()> {
        let number = match entry.status() {
            Status::Added => self.added_sequence_number,
            _ => self.other_sequence_number,
        };
        entry.snapshot_id = entry.snapshot_id.or(self.snapshot_id);
        entry.sequence_number = entry.sequence_number.or(number);
        entry.file_sequence_number = entry.file_sequence_number.or(number);

        let takes_row_ids = entry.is_alive() && entry.data_file.content() == FileContent::Data;
        let rows = entry.data_file.record_count();
        let file = &mut entry.data_file.numbers;
        file.spec_id = self.spec_id;
        self.last_inherited_row_id = false;
        match self.row_ids {
            RowIds::From(first) if takes_row_ids && file.first_row_id.is_none() => {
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

    /// After a lost block, counting on would hand out the wrong ids.
    pub(super) fn stop_counting_rows(&mut self) {
        if let RowIds::From(_) = self.row_ids {
            self.row_ids = RowIds::AsStored;
        }
    }

    /// Detects a manifest that was cut between two blocks, which is still valid Avro. Only the
    /// first call checks.
    ///
    /// A sound manifest can be shorter than its list says, if a tool has rewritten it to move the
    /// table. It still has as many entries as the list counts.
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
