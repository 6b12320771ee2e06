//! The table format's version.

use std::fmt;

use crate::error::{Error, err};

/// A version of the Iceberg table format.
///
/// ```
/// # use iceberg_manifest::*;
/// assert!(FormatVersion::try_from(3)? > FormatVersion::V2);
/// assert_eq!(FormatVersion::try_from(4).unwrap_err().kind(), ErrorKind::Unsupported);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FormatVersion {
    /// Data files only.
    V1 = 1,
    /// Adds sequence numbers and delete files.
    V2 = 2,
    /// Adds row ids, deletion vectors and more types.
    V3 = 3,
}

impl FormatVersion {
    /// The version number as files store it: 1, 2 or 3.
    pub fn number(self) -> u32 {
        self as u32
    }
}

impl TryFrom<u32> for FormatVersion {
    type Error = Error;

    fn try_from(number: u32) -> Result<Self, Error> {
        match number {
            1 => Ok(Self::V1),
            2 => Ok(Self::V2),
            3 => Ok(Self::V3),
            _ => Err(err!(Unsupported, "format version {number} is not supported, only 1 to 3")),
        }
    }
}

impl fmt::Display for FormatVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number().fmt(f)
    }
}
