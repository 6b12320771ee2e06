//! What verifying a snapshot found.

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

/// Something wrong with a snapshot. It prints as its location and message.
///
/// There is an example at [`Verification`].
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
    /// All that is wrong.
    pub findings: Vec<Finding>,
}

impl Verification {
    /// Whether nothing worse than a warning was found.
    pub fn is_sound(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity < Severity::Error)
    }
}

/// The findings so far, and the file that the next are about.
#[derive(Default)]
pub(super) struct Report<'a> {
    pub(super) verification: Verification,
    pub(super) location: &'a str,
}

impl Report<'_> {
    pub(super) fn add(&mut self, severity: Severity, message: String) {
        self.verification.findings.push(Finding {
            severity,
            location: self.location.into(),
            message,
        });
    }

    pub(super) fn error(&mut self, message: String) {
        self.add(Severity::Error, message);
    }

    pub(super) fn warning(&mut self, message: String) {
        self.add(Severity::Warning, message);
    }
}
