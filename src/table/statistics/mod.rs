//! Checking a file's statistics against themselves, the table's schemas and the file's partition.
//!
//! Commits and `verify` share this check. It reports only what is provably wrong: a bound may be
//! looser than the data, and any statistic may be missing. It reads each metric once and allocates
//! nothing for a sound file, since it runs for every file of a commit.

mod bounds;
mod columns;
mod contradiction;
mod metrics;
mod partition;

pub(crate) use columns::Columns;

use crate::manifest::{DataFile, FileContent};
use crate::types::PartitionSpec;
use contradiction::Contradiction;
use metrics::FileMetrics;

/// Checks one file after another, reusing its buffers.
pub(crate) struct StatisticsChecker<'a> {
    columns: &'a Columns<'a>,
    metrics: FileMetrics,
}

impl<'a> StatisticsChecker<'a> {
    pub(crate) fn new(columns: &'a Columns<'a>) -> Self {
        Self { columns, metrics: FileMetrics::new(columns) }
    }

    /// Every contradiction in a file of `spec`.
    pub(crate) fn check(
        &mut self,
        file: &DataFile<'_>,
        spec: &PartitionSpec,
    ) -> Vec<Contradiction> {
        let mut found = Vec::new();
        let rows = file.record_count();
        self.metrics.load(file, self.columns, &mut found);
        for (index, metrics) in self.metrics.iter() {
            let column = self.columns.get(index);
            metrics.check_counts(column, rows, &mut found);
            bounds::check(column, &metrics, rows, &mut found);
        }

        // The rows of a delete file need not belong to the partition that it applies to, and a
        // file with no rows suits any partition.
        if file.content() != FileContent::Data || rows <= 0 {
            return found;
        }
        for (field, value) in spec.fields().iter().zip(file.partition().iter()) {
            // A field that the manifest did not store reads as null, whatever the rows hold.
            let is_stored = value.is_some() || file.has_whole_partition();
            if let Some(index) = self.columns.index_of(field.source_id()).filter(|_| is_stored) {
                let (column, metrics) = (self.columns.get(index), self.metrics.get(index));
                found.extend(partition::check(field, value, column, &metrics, rows));
            }
        }
        found
    }
}
