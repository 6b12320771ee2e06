//! The crate's errors and warnings as Python's.

use std::fmt::Display;

use iceberg_manifest::{Error, ErrorKind};
use pyo3::prelude::*;

const MODULE: &str = "iceberg_manifest._errors";

pub(crate) fn to_python(py: Python<'_>, error: &Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::Corrupt => "CorruptError",
        ErrorKind::Unsupported => "UnsupportedError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::InvalidInput => "InvalidInputError",
        ErrorKind::NotFound => "NotFoundError",
        ErrorKind::Io => "StorageError",
        ErrorKind::Conflict => "ConflictError",
        ErrorKind::LostRace => "LostRaceError",
        ErrorKind::CommitStateUnknown => "CommitStateUnknownError",
        _ => "IcebergError",
    };
    let exception =
        py.import(MODULE).and_then(|module| module.call_method1(class, (error.to_string(),)));
    exception.map_or_else(|failure| failure, PyErr::from_value)
}

pub(crate) trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| to_python(py, &error))
    }
}

pub(crate) fn invalid(why: impl Display) -> Error {
    Error::new(ErrorKind::InvalidInput, why)
}

pub(crate) fn warn(py: Python<'_>, warnings: &[impl Display]) -> PyResult<()> {
    warnings
        .iter()
        .try_for_each(|text| py.import(MODULE)?.call_method1("warn", (text.to_string(),)).map(drop))
}
