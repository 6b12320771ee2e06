//! Where a table's files are kept.

use std::{fmt, io};

use crate::error::{Error, quoted};

/// Blocking access to files by their locations, such as `s3://bucket/table/metadata/m0.avro`.
///
/// Planning needs only [`read`](Self::read). The other methods fail as
/// [`Unsupported`](io::ErrorKind::Unsupported) unless they are implemented. A missing file must
/// give [`NotFound`](io::ErrorKind::NotFound). Errors need not name the location.
#[allow(unused_variables, clippy::missing_errors_doc)]
pub trait Storage: fmt::Debug + Send + Sync {
    /// The whole of a file.
    fn read(&self, location: &str) -> io::Result<Vec<u8>>;

    /// The names of the files directly in a folder, which are needed to find its newest metadata.
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Names the file that an error is about.
pub(crate) fn in_file<E: Into<Error>>(location: &str) -> impl Fn(E) -> Error {
    move |error| error.into().at(quoted(location))
}
