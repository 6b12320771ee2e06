//! Computing a manifest's list entry from its entries.

use super::summary::Summarizer;
use super::{ManifestEntry, ManifestFile, Status};
use crate::types::{Field, FormatVersion};

/// The counts, least sequence number and partition summaries of a manifest's entries, which its
/// list entry records.
#[derive(Debug)]
pub(crate) struct ManifestStats {
    /// The file and row counts, indexed by [`Status`]. The types are wide enough never to overflow.
    files: [u64; 3],
    rows: [i128; 3],
    min_sequence_number: Option<i64>,
    pub(crate) summaries: Vec<Summarizer>,
}

impl ManifestStats {
    pub(crate) fn new(partition_fields: usize) -> Self {
        let summaries = vec![Summarizer::default(); partition_fields];
        Self { files: [0; 3], rows: [0; 3], min_sequence_number: None, summaries }
    }

    #[inline]
    pub(crate) fn add(&mut self, entry: &ManifestEntry<'_>, partition_type: &[Field]) {
        let (status, file) = (entry.status() as usize, entry.data_file());
        self.files[status] += 1;
        self.rows[status] += i128::from(file.record_count());
        if let Some(number) = entry.sequence_number().filter(|_| entry.is_alive()) {
            self.min_sequence_number =
                Some(self.min_sequence_number.map_or(number, |min| min.min(number)));
        }
        for ((summary, field), value) in
            self.summaries.iter_mut().zip(partition_type).zip(file.partition().iter())
        {
            summary.add(value.and_then(|value| value.cast(field.field_type())));
        }
    }

    /// Stores these statistics in a list entry. A count too large for a manifest list is left
    /// unknown.
    pub(crate) fn fill(&self, manifest: &mut ManifestFile, version: FormatVersion) {
        manifest.files_counts = self.files.map(|files| files.try_into().ok());
        manifest.rows_counts = self.rows.map(|rows| rows.try_into().ok());
        // Existing entries of a version 1 manifest have the sequence number 0, even when the
        // manifest goes into a list of a later version.
        let implied = version == FormatVersion::V1 && self.files[Status::Existing as usize] > 0;
        manifest.min_sequence_number = self.min_sequence_number.or(implied.then_some(0));
        manifest.partitions = self.summaries.iter().map(Summarizer::finish).collect();
    }
}
