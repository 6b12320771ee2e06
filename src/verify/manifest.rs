//! Checking one manifest, as its entries are read.

use super::entry::{Context, check_entry};
use super::findings::{Check, Report, Severity};
use super::listing::{check_counts, check_summaries};
use crate::error::quoted;
use crate::manifest::{ManifestEntry, ManifestReader, ManifestStats};
use crate::table::{ListedManifest, StatisticsChecker};
use crate::types::{Field, PartitionSpec, Transform};

/// The checks that need only one manifest and its entry in the list. It reads nothing itself.
pub(super) struct ManifestChecker<'a> {
    listed: &'a ListedManifest,
    context: Context<'a>,
    spec: &'a PartitionSpec,
    fields: Vec<Field>,
    /// The indexes of the spec's fields that the manifest's tuples lack.
    missing_fields: Vec<usize>,
    statistics: StatisticsChecker<'a>,
    all: ManifestStats,
    live: ManifestStats,
}

impl<'a> ManifestChecker<'a> {
    /// Checks the manifest's header.
    pub(super) fn new(
        report: &mut Report<'_>,
        context: Context<'a>,
        listed: &'a ListedManifest,
        reader: &ManifestReader<'_>,
        spec: &'a PartitionSpec,
    ) -> Self {
        let version = reader.format_version();
        if version > context.metadata.format_version() {
            let message = format!("it has format version {version}, later than the table's");
            report.error(Check::FORMAT_VERSION, message);
        }
        let missing_fields = reader.missing_partition_fields().to_vec();
        for (index, field) in spec.fields().iter().enumerate() {
            let name = quoted(field.name());
            if missing_fields.contains(&index) {
                let message = format!("its partition tuples lack the field {name} of their spec");
                report.warning(Check::PARTITION_SPEC, message);
            } else if let Transform::Unknown(transform) = field.transform() {
                let message = format!(
                    "the partition field {name} has the unknown transform {}, so its values are \
                     not checked",
                    quoted(transform)
                );
                report.warning(Check::PARTITION_SPEC, message);
            }
        }
        let fields = context.metadata.partition_type(spec);
        Self {
            listed,
            context,
            spec,
            missing_fields,
            statistics: StatisticsChecker::new(context.columns),
            all: ManifestStats::new(fields.len()),
            live: ManifestStats::new(fields.len()),
            fields,
        }
    }

    pub(super) fn add(&mut self, report: &mut Report<'_>, entry: &ManifestEntry<'_>) {
        self.all.add(entry, &self.fields);
        if !entry.is_alive() {
            return;
        }
        self.live.add(entry, &self.fields);
        check_entry(report, entry, &self.listed.file, &self.fields, &self.context);
        let file = entry.data_file();
        for contradiction in self.statistics.check(file, self.spec) {
            let severity = Severity::error_if(contradiction.misleads_readers);
            let message = format!("{}: {}", quoted(file.file_path()), contradiction.message);
            report.add(severity, Check::STATISTICS, message);
        }
    }

    /// Compares the list with a manifest of `length` bytes that was read to its end.
    pub(super) fn finish(self, report: &mut Report<'_>, length: usize) {
        let stated = &self.listed.file;
        // The reader refuses a manifest that was cut. Tools that rewrite the paths in a manifest
        // leave its old length in the list.
        if !self.listed.is_inline && stated.manifest_length() != length as i64 {
            let message =
                format!("it has {length} bytes, but the list says {}", stated.manifest_length());
            report.warning(Check::MANIFEST_LENGTH, message);
        }
        check_counts(report, stated, &self.all);
        check_summaries(report, stated, &self.fields, &self.missing_fields, &self.all, &self.live);
    }
}
