//! Comparing the live files of all the manifests with each other.

use std::collections::HashMap;

use super::findings::{Check, Report};
use crate::error::quoted;
use crate::manifest::{FileContent, ManifestEntry};
use crate::table::TableMetadata;

struct LiveFile {
    sequence_number: Option<i64>,
    record_count: i64,
}

#[derive(Default)]
pub(super) struct LiveFiles<'a> {
    /// Each file, by its path and (for a vector) offset.
    files: HashMap<(Box<str>, Option<i64>), LiveFile>,
    /// The sequence number and manifest of each data file's vector.
    vectors: HashMap<Box<str>, (Option<i64>, &'a str)>,
    /// Each data file's row ids, from the first to past the last, and its manifest.
    row_ids: Vec<(i64, i64, &'a str)>,
}

impl<'a> LiveFiles<'a> {
    /// Takes a live entry of the manifest that the report is at.
    pub(super) fn add(&mut self, report: &mut Report<'a>, entry: &ManifestEntry<'_>) {
        let file = entry.data_file();
        let sequence_number = entry.sequence_number();
        let record_count = file.record_count();
        let offset = file.content_offset().filter(|_| file.is_deletion_vector());
        let key = (file.file_path().into(), offset);
        if self.files.insert(key, LiveFile { sequence_number, record_count }).is_some() {
            report.error(
                Check::DUPLICATE_FILES,
                format!("{} is live twice", quoted(file.file_path())),
            );
        }
        if let Some(first) = file.first_row_id()
            && file.content() == FileContent::Data
            && record_count > 0
        {
            self.row_ids.push((first, first.saturating_add(record_count), report.location));
        }
        if let Some(data_file) = file.referenced_data_file().filter(|_| file.is_deletion_vector())
            && self.vectors.insert(data_file.into(), (sequence_number, report.location)).is_some()
        {
            report.error(Check::VECTORS, format!("{} has two deletion vectors", quoted(data_file)));
        }
    }

    /// Each vector needs a live data file that is no newer than it, and has the rows that it marks.
    /// `is_complete` says whether all manifests were read, without which any file may be live.
    pub(super) fn check_vectors(
        &mut self,
        report: &mut Report<'a>,
        last_positions: &HashMap<Box<str>, u64>,
        is_complete: bool,
    ) {
        let mut vectors = Vec::from_iter(self.vectors.drain());
        vectors.sort_unstable();
        for (data_file, (sequence_number, location)) in vectors {
            report.location = location;
            let path = quoted(&*data_file);
            let last_position = last_positions.get(&data_file);
            let Some(file) = self.files.get(&(data_file, None)) else {
                if is_complete {
                    report.warning(
                        Check::VECTORS,
                        format!("it has a vector for {path}, which is not live"),
                    );
                }
                continue;
            };
            if file.sequence_number > sequence_number {
                report
                    .error(Check::VECTORS, format!("the vector of {path} is older than the file"));
            }
            if let (Some(&last), Ok(rows)) = (last_position, u64::try_from(file.record_count))
                && last >= rows
            {
                let message =
                    format!("the vector of {path} marks position {last}, past its {rows} rows");
                report.error(Check::VECTORS, message);
            }
        }
    }

    /// No two files may share a row id, and every id must be below the table's `next-row-id`.
    pub(super) fn check_row_ids(&mut self, report: &mut Report<'a>, metadata: &TableMetadata) {
        self.row_ids.sort_unstable();
        let mut taken_to = 0;
        for &(first, end, location) in &self.row_ids {
            report.location = location;
            if first < taken_to {
                let message =
                    format!("the row ids {first} to {} overlap those of another file", end - 1);
                report.error(Check::ROW_IDS, message);
            }
            taken_to = taken_to.max(end);
        }
        // The check of the metadata has already covered the ids that snapshots say they assigned.
        let is_covered = metadata.assigned_row_ids_end() >= Some(taken_to);
        if let Some(next) = metadata.next_row_id().filter(|&next| next < taken_to && !is_covered) {
            let message =
                format!("row ids reach {}, but the table's `next-row-id` is {next}", taken_to - 1);
            report.error(Check::ROW_IDS, message);
        }
    }
}
