//! How a command fails.

use std::{fmt::Display, io, path::Path, process::ExitCode};

use iceberg_manifest::ErrorKind;

use crate::terminal;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    /// Input was refused or damaged, or a file could not be read or written.
    Refused(String),
    Usage(String),
    /// A commit may or may not have happened, so a script must not simply try again.
    Unknown(String),
    /// The reader of standard output has closed it.
    ClosedPipe,
}

impl Failure {
    pub(crate) fn report(self) -> ExitCode {
        let (message, status) = match self {
            Self::Refused(message) => (message, 1),
            Self::Usage(message) => (message, 2),
            Self::Unknown(message) => (message, 3),
            Self::ClosedPipe => return ExitCode::SUCCESS,
        };
        terminal::say("error", message);
        ExitCode::from(status)
    }
}

/// A bare I/O error comes from standard output. Other I/O errors go through [`InFile`].
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Refused(format!("standard output: {error}")),
        }
    }
}

/// Errors about tables name their files themselves.
impl From<iceberg_manifest::Error> for Failure {
    fn from(error: iceberg_manifest::Error) -> Self {
        match error.kind() {
            ErrorKind::CommitStateUnknown => Self::Unknown(error.to_string()),
            _ => Self::Refused(error.to_string()),
        }
    }
}

pub(crate) trait InFile<T> {
    /// Names the file that an error is about.
    fn in_file(self, path: &Path) -> Outcome<T>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Outcome<T> {
        self.map_err(|error| Failure::Refused(format!("{}: {error}", path.display())))
    }
}

#[test]
fn a_commit_of_unknown_outcome_is_no_refusal() {
    let failure = |kind| Failure::from(iceberg_manifest::Error::new(kind, "why"));
    assert!(matches!(failure(ErrorKind::CommitStateUnknown), Failure::Unknown(_)));
    assert!(matches!(failure(ErrorKind::LostRace), Failure::Refused(_)));
}
