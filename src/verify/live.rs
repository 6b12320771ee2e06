//! Comparing the live files of all the manifests with each other.

use std::collections::HashMap;

use super::findings::Report;
use crate::error::quoted;
use crate::manifest::{FileContent, ManifestEntry};

#[derive(Default)]
pub(super) struct LiveFiles<'a> {
    /// The data sequence number of each file, by its path and (for a vector) offset.
    files: HashMap<(Box<str>, Option<i64>), Option<i64>>,
    /// The sequence number and manifest of each data file's vector.
    vectors: HashMap<Box<str>, (Option<i64>, &'a str)>,
    /// Each data file's row ids, from the first to past the last, and its manifest.
    row_ids: Vec<(i64, i64, &'a str)>,
}

impl<'a> LiveFiles<'a> {
    /// Counts a live entry of the manifest that the report is at.
    pub(super) fn add(&mut self, report: &mut Report<'a>, entry: &ManifestEntry<'_>) {
        let (file, number) = (entry.data_file(), entry.sequence_number());
        let offset = file.content_offset().filter(|_| file.is_deletion_vector());
        if self.files.insert((file.file_path().into(), offset), number).is_some() {
            report.error(format!("{} is live twice", quoted(file.file_path())));
        }
        if file.content() != FileContent::Data {
            report.verification.delete_files += 1;
        } else {
            report.verification.data_files += 1;
            let ids = file
                .first_row_id()
                .map(|first| (first, first.saturating_add(file.record_count()), report.location));
            self.row_ids.extend(ids.filter(|(first, end, _)| first < end));
        }

        if let Some(data_file) = file.referenced_data_file().filter(|_| file.is_deletion_vector())
            && self.vectors.insert(data_file.into(), (number, report.location)).is_some()
        {
            report.error(format!("{} has two deletion vectors", quoted(data_file)));
        }
    }

    /// Each vector needs a live data file that is no newer than it.
    pub(super) fn check_vectors(&mut self, report: &mut Report<'a>) {
        let mut vectors = Vec::from_iter(self.vectors.drain());
        vectors.sort_unstable();
        for (data_file, (number, location)) in vectors {
            report.location = location;
            let path = quoted(&*data_file);
            match self.files.get(&(data_file, None)) {
                None => report.warning(format!("it has a vector for {path}, which is not live")),
                Some(newer) if *newer > number => {
                    report.error(format!("the vector of {path} is older than the file"))
                }
                Some(_) => {}
            }
        }
    }

    /// No row id may be taken twice, or be one that the table has yet to give out.
    pub(super) fn check_row_ids(&mut self, report: &mut Report<'a>, next_row_id: Option<i64>) {
        self.row_ids.sort_unstable();
        let mut taken_to = 0;
        for &(first, end, location) in &self.row_ids {
            report.location = location;
            if first < taken_to {
                report.error(format!(
                    "the row ids {first} to {} overlap those of another file",
                    end - 1
                ));
            }
            taken_to = taken_to.max(end);
        }
        if let Some(next) = next_row_id.filter(|&next| next < taken_to) {
            report.error(format!(
                "row ids reach {}, but the table's `next-row-id` is {next}",
                taken_to - 1
            ));
        }
    }
}
