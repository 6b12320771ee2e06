//! Comparing the totals in a snapshot's summary with its live files.

use super::findings::{Check, Report};
use crate::error::quoted;
use crate::manifest::{DataFile, FileContent};
use crate::table::Snapshot;

/// Sums over live files, wide enough never to overflow.
#[derive(Default)]
pub(super) struct Totals {
    pub(super) data_files: u64,
    pub(super) delete_files: u64,
    records: i128,
    position_deletes: i128,
    equality_deletes: i128,
}

impl Totals {
    pub(super) fn add(&mut self, file: &DataFile<'_>) {
        let (files, rows) = match file.content() {
            FileContent::Data => (&mut self.data_files, &mut self.records),
            FileContent::PositionDeletes => (&mut self.delete_files, &mut self.position_deletes),
            FileContent::EqualityDeletes => (&mut self.delete_files, &mut self.equality_deletes),
        };
        *files += 1;
        *rows += i128::from(file.record_count());
    }

    /// `total-files-size` is left out, because Java does not add to it when it appends a manifest.
    pub(super) fn check(&self, report: &mut Report<'_>, snapshot: &Snapshot) {
        let summary = snapshot.summary();
        for (key, found) in [
            ("total-data-files", self.data_files.into()),
            ("total-delete-files", self.delete_files.into()),
            ("total-records", self.records),
            ("total-position-deletes", self.position_deletes),
            ("total-equality-deletes", self.equality_deletes),
        ] {
            if let Some(stated) = summary.get(key).filter(|stated| stated.parse() != Ok(found)) {
                let message =
                    format!("the snapshot's `{key}` is {}, but there are {found}", quoted(stated));
                report.warning(Check::TOTALS, message);
            }
        }
    }
}
