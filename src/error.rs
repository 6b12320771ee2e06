//! The crate's one error type.

use std::{fmt, io};

/// A result whose error is [`Error`].
///
/// There is an example at [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The category of an [`Error`], for callers that handle some failures differently from others.
///
/// There is an example at [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file is damaged, or is not the expected kind of file.
    Corrupt,
    /// A file is valid but uses a feature that this crate does not implement.
    Unsupported,
    /// A size or depth is over a limit. See [`ReadOptions`](crate::ReadOptions).
    Limit,
    /// The caller's arguments were refused, and nothing was changed.
    InvalidInput,
    /// A file does not exist.
    NotFound,
    /// Reading or writing bytes failed.
    Io,
    /// Another commit changed data that the transaction depends on. Nothing was committed; read the
    /// table again, and make a new transaction.
    Conflict,
    /// Another commit came first. Nothing was committed, and the transaction may be tried again.
    LostRace,
    /// A commit may or may not have happened, so its files must be kept. Check the table's state
    /// before trying again.
    CommitStateUnknown,
}

/// An error: a [kind](Error::kind), and a message that says where it happened and why.
///
/// The wording of messages may change between releases. Text quoted from files is escaped, so
/// messages are safe to print.
///
/// ```
/// # use iceberg_manifest::*;
/// let error = ManifestReader::new(b"These bytes are not Avro.").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Corrupt);
/// ```
pub struct Error(Box<Inner>);

/// The contents of an [`Error`]. They are boxed so that a `Result` stays small on hot paths.
struct Inner {
    kind: ErrorKind,
    message: String,
    io: Option<io::Error>,
}

impl Error {
    /// Creates an error, for example to return from your own [`Catalog`](crate::Catalog).
    #[cold]
    #[inline(never)]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Inner { kind, message: message.to_string(), io: None }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The underlying I/O error, if this error was converted from an [`io::Error`].
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_ref()
    }

    /// Prefixes the message with where the error happened, such as a file, block or field.
    #[cold]
    #[inline(never)]
    pub(crate) fn at(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Changes the kind. The same invalid JSON, for example, is `InvalidInput` when the caller
    /// passed it and `Corrupt` when it came from a file.
    #[cold]
    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(io: io::Error) -> Self {
        let missing = io.kind() == io::ErrorKind::NotFound;
        let kind = if missing { ErrorKind::NotFound } else { ErrorKind::Io };
        Self(Box::new(Inner { kind, message: io.to_string(), io: Some(io) }))
    }
}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! err {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error::err!($($error)+));
        }
    };
}

pub(crate) use {ensure, err};

/// Formats untrusted text for an error message: quoted, escaped, and truncated to 500 bytes.
pub(crate) fn quoted(text: impl AsRef<[u8]>) -> String {
    const MAX_BYTES: usize = 500;
    let text = text.as_ref();
    let shown = String::from_utf8_lossy(&text[..text.len().min(MAX_BYTES)]);
    format!("{shown:?}{}", if text.len() > MAX_BYTES { "..." } else { "" })
}
