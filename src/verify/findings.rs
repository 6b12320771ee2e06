//! The findings of a verification.

use std::fmt;

use crate::error::quoted;

/// How much a [`Finding`] matters.
///
/// There is an example at [`Verification`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// A known quirk of some writer, or a flaw that loses no rows.
    Warning,
    /// Some engine will fail on this, or give wrong rows.
    Error,
}

impl Severity {
    pub(super) fn error_if(is_error: bool) -> Self {
        if is_error { Self::Error } else { Self::Warning }
    }
}

/// The name of a check, as in [`Finding::check`].
#[derive(Clone, Copy)]
pub(super) struct Check(&'static str);

impl Check {
    pub(super) const SNAPSHOT_IDS: Self = Self("snapshot-ids");
    pub(super) const ROW_IDS: Self = Self("row-ids");
    pub(super) const MANIFESTS: Self = Self("manifests");
    pub(super) const FORMAT_VERSION: Self = Self("format-version");
    pub(super) const PARTITION_SPEC: Self = Self("partition-spec");
    pub(super) const MANIFEST_LENGTH: Self = Self("manifest-length");
    pub(super) const COUNTS: Self = Self("counts");
    pub(super) const SEQUENCE_NUMBERS: Self = Self("sequence-numbers");
    pub(super) const PARTITION_SUMMARIES: Self = Self("partition-summaries");
    pub(super) const ENTRIES: Self = Self("entries");
    pub(super) const STATISTICS: Self = Self("statistics");
    pub(super) const DUPLICATE_FILES: Self = Self("duplicate-files");
    pub(super) const VECTORS: Self = Self("vectors");
    pub(super) const PUFFIN_FILES: Self = Self("puffin-files");
    pub(super) const FILES: Self = Self("files");
    pub(super) const TOTALS: Self = Self("totals");
}

/// Something wrong with a snapshot. It prints as its location and message.
///
/// There is an example at [`Verification`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The name of the check that found it, such as `statistics`, by which to group findings.
    pub check: &'static str,
    /// The manifest, manifest list or metadata file in which it shows.
    pub location: String,
    /// What is wrong, for people to read.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", quoted(&self.location), self.message)
    }
}

/// What [`Table::verify`](crate::Table::verify) looked at and found.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let verification = table.verify(table.metadata().current_snapshot().unwrap().snapshot_id())?;
/// for finding in &verification.findings {
///     println!("{:?}: {finding}", finding.severity);
/// }
/// assert!(verification.is_sound());
/// assert_eq!((verification.data_files, verification.delete_files), (2, 1));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// The snapshot's manifests.
    pub manifests: u64,
    /// Its live data files.
    pub data_files: u64,
    /// Its live delete files and deletion vectors.
    pub delete_files: u64,
    /// Every error and warning.
    pub findings: Vec<Finding>,
}

impl Verification {
    /// Whether nothing worse than a warning was found.
    pub fn is_sound(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity < Severity::Error)
    }
}

/// The findings so far, and the location that new findings get.
#[derive(Default)]
pub(super) struct Report<'a> {
    pub(super) verification: Verification,
    pub(super) location: &'a str,
}

impl Report<'_> {
    pub(super) fn add(&mut self, severity: Severity, check: Check, message: String) {
        self.verification.findings.push(Finding {
            severity,
            check: check.0,
            location: self.location.into(),
            message,
        });
    }

    pub(super) fn error(&mut self, check: Check, message: String) {
        self.add(Severity::Error, check, message);
    }

    pub(super) fn warning(&mut self, check: Check, message: String) {
        self.add(Severity::Warning, check, message);
    }
}
