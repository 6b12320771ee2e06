//! Checking a snapshot against itself.

use std::collections::HashMap;
use std::fmt;

use crate::error::{Result, err, quoted};
use crate::expr::Range;
use crate::manifest::{
    FieldSummary, FileContent, ManifestEntry, ManifestFile, Status, Summarizer, Tally,
};
use crate::table::{ListedManifest, Snapshot, Table};
use crate::types::{Field, FormatVersion, Type, Value};

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// A known quirk of some writer, or a flaw that loses no rows.
    Warning,
    /// Some engine will fail on this, or give wrong rows.
    Error,
}

/// Something wrong with a snapshot. It prints as its location and message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The manifest or manifest list in which it shows.
    pub location: String,
    /// What is wrong, for people to read.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", quoted(&self.location), self.message)
    }
}

/// What [`Table::verify`] looked at and found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// The snapshot's manifests.
    pub manifests: u64,
    /// Its live data files.
    pub data_files: u64,
    /// Its live delete files and deletion vectors.
    pub delete_files: u64,
    /// All that is wrong.
    pub findings: Vec<Finding>,
}

impl Verification {
    /// Whether nothing worse than a warning was found.
    pub fn is_sound(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity < Severity::Error)
    }
}

impl Table {
    /// Reads every manifest of a snapshot and compares it with what the manifest list says: its
    /// length, counts, least sequence number and partition summaries. It also finds files that are
    /// live twice, data files with two deletion vectors, and row ids that overlap. Data files are
    /// not read.
    ///
    /// # Errors
    /// If there is no such snapshot, or its manifest list cannot be read. A manifest that cannot
    /// be read is a finding.
    pub fn verify(&self, snapshot_id: i64) -> Result<Verification> {
        let snapshot = self.metadata().snapshot(snapshot_id);
        let snapshot =
            snapshot.ok_or_else(|| err!(NotFound, "the table has no snapshot {snapshot_id}"))?;
        let manifests = self.manifests(snapshot)?;
        let mut verifier = Verifier {
            table: self,
            snapshot,
            live: LiveFiles::default(),
            report: Report::default(),
        };
        for manifest in &manifests {
            verifier.report.location = manifest.file.manifest_path();
            if let Err(error) = verifier.check_manifest(manifest) {
                verifier.report.error(error.to_string());
            }
        }
        verifier.report.verification.manifests = manifests.len() as u64;
        Ok(verifier.finish())
    }
}

/// The findings so far, and the file that the next are about.
#[derive(Default)]
struct Report<'a> {
    verification: Verification,
    location: &'a str,
}

impl Report<'_> {
    fn add(&mut self, severity: Severity, message: String) {
        self.verification.findings.push(Finding {
            severity,
            location: self.location.into(),
            message,
        });
    }

    fn error(&mut self, message: String) {
        self.add(Severity::Error, message);
    }

    fn warning(&mut self, message: String) {
        self.add(Severity::Warning, message);
    }
}

/// What must be compared across manifests.
#[derive(Default)]
struct LiveFiles<'a> {
    /// The data sequence number of each file, by its path and (for a vector) offset.
    files: HashMap<(Box<str>, Option<i64>), Option<i64>>,
    /// The sequence number and manifest of each data file's vector.
    vectors: HashMap<Box<str>, (Option<i64>, &'a str)>,
    /// Each data file's row ids, from the first to past the last, and its manifest.
    row_ids: Vec<(i64, i64, &'a str)>,
}

struct Verifier<'a> {
    table: &'a Table,
    snapshot: &'a Snapshot,
    live: LiveFiles<'a>,
    report: Report<'a>,
}

impl<'a> Verifier<'a> {
    fn check_manifest(&mut self, listed: &'a ListedManifest) -> Result<()> {
        let (metadata, stated) = (self.table.metadata(), &listed.file);
        let bytes = self.table.storage().read(stated.manifest_path())?;
        if !listed.is_inline && stated.manifest_length() != bytes.len() as i64 {
            self.report.error(format!(
                "it has {} bytes, but the list says {}",
                bytes.len(),
                stated.manifest_length()
            ));
        }
        let (mut reader, spec) = listed.open(&bytes, metadata.specs())?;
        if reader.format_version() > metadata.format_version() {
            self.report.error(format!(
                "it has format version {}, later than the table's",
                reader.format_version()
            ));
        }
        let fields = metadata.partition_type(spec);
        let (mut all, mut live) = (Tally::new(fields.len()), Tally::new(fields.len()));
        while let Some(entry) = reader.next_entry()? {
            all.add(&entry, &fields);
            if entry.is_alive() {
                live.add(&entry, &fields);
                self.check_entry(&entry, stated, &fields);
            }
        }
        let mut found = stated.clone();
        all.fill(&mut found, FormatVersion::V2);
        self.check_counts(stated, &found);
        match stated.partitions() {
            Some(summaries) if summaries.len() == fields.len() => {
                for (place, (summary, field)) in summaries.iter().zip(&fields).enumerate() {
                    self.check_summary(
                        summary,
                        field,
                        &all.summaries[place],
                        &live.summaries[place],
                    );
                }
            }
            // Some writers give an empty array for none.
            None | Some([]) => {}
            Some(summaries) => {
                self.report.error(format!(
                    "the list has {} summaries for {} partition fields",
                    summaries.len(),
                    fields.len()
                ));
            }
        }
        Ok(())
    }

    fn check_entry(
        &mut self,
        entry: &ManifestEntry<'_>,
        manifest: &'a ManifestFile,
        fields: &[Field],
    ) {
        let (file, number, report) = (entry.data_file(), entry.sequence_number(), &mut self.report);
        let path = || quoted(file.file_path());
        if file.content().manifest_content() != manifest.content() {
            report.error(format!(
                "it is listed as {}, but {} holds {}",
                manifest.content(),
                path(),
                file.content()
            ));
        }
        let fits = |(value, field): (Option<Value<'_>>, &Field)| {
            *field.field_type() == Type::Unknown
                || value.is_none_or(|value| value.cast(field.field_type()).is_some())
        };
        if file.partition().len() != fields.len() || !file.partition().iter().zip(fields).all(fits)
        {
            report.error(format!("the partition of {} does not suit its spec", path()));
        }
        match number {
            None => report.warning(format!("{} has no data sequence number", path())),
            Some(number) if number > self.snapshot.sequence_number() => {
                report.error(format!(
                    "{} has the sequence number {number}, later than its snapshot's",
                    path()
                ));
            }
            Some(_) => {}
        }
        let offset = file.content_offset().filter(|_| file.is_deletion_vector());
        if self.live.files.insert((file.file_path().into(), offset), number).is_some() {
            report.error(format!("{} is live twice", path()));
        }
        if file.content() != FileContent::Data {
            report.verification.delete_files += 1;
        } else {
            report.verification.data_files += 1;
            let ids = file
                .first_row_id()
                .map(|first| (first, first.saturating_add(file.record_count()), report.location));
            self.live.row_ids.extend(ids.filter(|(first, end, _)| first < end));
        }
        if file.is_deletion_vector() {
            match file
                .referenced_data_file()
                .filter(|_| offset.and(file.content_size_in_bytes()).is_some())
            {
                None => {
                    report.error(format!("a vector in {} lacks its data file or range", path()))
                }
                Some(data)
                    if self
                        .live
                        .vectors
                        .insert(data.into(), (number, report.location))
                        .is_some() =>
                {
                    report.error(format!("{} has two deletion vectors", quoted(data)));
                }
                Some(_) => {}
            }
        }
    }

    fn check_counts(&mut self, stated: &ManifestFile, found: &ManifestFile) {
        for status in Status::ALL {
            let files = [stated, found].map(|manifest| manifest.files_count(status).map(i64::from));
            for (unit, counts) in
                [("files", files), ("rows", [stated, found].map(|m| m.rows_count(status)))]
            {
                if let [Some(stated), Some(found)] = counts
                    && stated != found
                {
                    self.report.error(format!(
                        "it has {found} {status} {unit}, but the list says {stated}"
                    ));
                }
            }
        }
        if let (Some(stated), Some(found)) =
            (stated.min_sequence_number(), found.min_sequence_number())
            && stated != found
        {
            // Too high a number lets a commit drop deletes that still apply.
            let severity = if stated > found { Severity::Error } else { Severity::Warning };
            self.report.add(
                severity,
                format!("its least sequence number is {found}, but the list says {stated}"),
            );
        }
    }

    fn check_summary(
        &mut self,
        stated: &FieldSummary,
        field: &Field,
        all: &Summarizer,
        live: &Summarizer,
    ) {
        let (name, field_type) = (quoted(field.name()), field.field_type());
        if !field_type.has_values() {
            return;
        }
        let (Ok(lower), Ok(upper)) =
            (stated.lower_value(field_type), stated.upper_value(field_type))
        else {
            return self.report.error(format!(
                "the summary of {name} has a bound that is not of type {field_type}"
            ));
        };
        let nans = stated.contains_nan().unwrap_or(all.contains_nan);
        let bounds = lower.zip(upper);
        let same_flags = (stated.contains_null(), nans) == (all.contains_null, all.contains_nan);
        if same_flags && bounds == all.range {
            return;
        }
        if same_flags && bounds.is_some() && bounds == all.java_bounds() {
            return self
                .report
                .warning(format!("the summary of {name} orders uuids as signed, as Java does"));
        }
        let covers_values = match (&bounds, &live.range) {
            (Some((lower, upper)), Some((low, high))) => {
                lower <= low && high <= upper && !lower.is_nan()
            }
            (_, values) => values.is_none(),
        };
        let covers = covers_values
            && stated.contains_null() >= live.contains_null
            && nans >= live.contains_nan;
        let describe = |bounds: Option<(Value<'_>, Value<'_>)>, nulls, nans| {
            let (values, (lower, upper)) = (bounds.is_some(), bounds.unzip());
            Range { lower, upper, nulls, nans, values }
                .describe(field_type)
                .escape_debug()
                .to_string()
                .replace("\\'", "'")
        };
        let stated = describe(bounds, stated.contains_null(), nans);
        let found = describe(all.range.clone(), all.contains_null, all.contains_nan);
        let severity = if covers { Severity::Warning } else { Severity::Error };
        self.report
            .add(severity, format!("{name} is in {found}, but the list's summary says {stated}"));
    }

    fn finish(mut self) -> Verification {
        let (live, report) = (&mut self.live, &mut self.report);
        let mut vectors = Vec::from_iter(live.vectors.drain());
        vectors.sort_unstable();
        for (data_file, (number, location)) in vectors {
            report.location = location;
            let path = quoted(&*data_file);
            match live.files.get(&(data_file, None)) {
                None => report.warning(format!("it has a vector for {path}, which is not live")),
                Some(newer) if *newer > number => {
                    report.error(format!("the vector of {path} is older than the file"))
                }
                Some(_) => {}
            }
        }
        live.row_ids.sort_unstable();
        let mut taken_to = 0;
        for &(first, end, location) in &live.row_ids {
            report.location = location;
            if first < taken_to {
                report.error(format!(
                    "the row ids {first} to {} overlap those of another file",
                    end - 1
                ));
            }
            taken_to = taken_to.max(end);
        }
        if let Some(next) = self.table.metadata().next_row_id().filter(|&next| next < taken_to) {
            report.error(format!(
                "row ids reach {}, but the table's `next-row-id` is {next}",
                taken_to - 1
            ));
        }
        report.location = self.snapshot.manifest_list().unwrap_or(self.table.metadata_location());
        let (summary, Verification { data_files, delete_files, .. }) =
            (self.snapshot.summary(), report.verification.clone());
        for (key, found) in [("total-data-files", data_files), ("total-delete-files", delete_files)]
        {
            if let Some(stated) = summary.get(key).filter(|stated| stated.parse() != Ok(found)) {
                report.warning(format!(
                    "the snapshot's `{key}` is {}, but there are {found}",
                    quoted(stated)
                ));
            }
        }
        self.report.verification
    }
}
