//! The enumerations that manifests store.

use std::{fmt, str::FromStr};

use crate::error::{Error, ErrorKind, Result, err, quoted};

/// What a snapshot did to a file.
///
/// There is an example at [`ManifestEntry`](crate::ManifestEntry).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
#[doc(alias = "ManifestStatus")]
pub enum Status {
    /// An earlier snapshot added the file.
    Existing = 0,
    /// The entry's snapshot added the file.
    Added = 1,
    /// The entry's snapshot removed the file. Scans ignore such entries.
    Deleted = 2,
}

/// What a file holds.
///
/// ```
/// # use iceberg_manifest::*;
/// // Deletes the older rows whose column 1 has one of the file's three values.
/// let deletes = DataFile::new("deletes.parquet", FileFormat::Parquet, 3, 700)
///     .with_content(FileContent::EqualityDeletes)
///     .with_equality_ids([1]);
/// assert_eq!(deletes.content().to_string(), "equality_deletes");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
#[doc(alias = "DataContentType")]
pub enum FileContent {
    /// Rows.
    Data = 0,
    /// Positions of deleted rows. In a Puffin file, this is a deletion vector.
    PositionDeletes = 1,
    /// Column values of deleted rows.
    EqualityDeletes = 2,
}

/// Which files a manifest lists.
///
/// There is an example at [`ManifestWriter`](crate::ManifestWriter).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum ManifestContent {
    /// Data files.
    Data = 0,
    /// Delete files and deletion vectors.
    Deletes = 1,
}

/// The format of a data file or delete file. Parsing a name is case-insensitive.
///
/// There is an example at [`DataFile`](crate::DataFile).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum FileFormat {
    /// Apache Avro.
    Avro,
    /// Apache ORC.
    Orc,
    /// Apache Parquet.
    Parquet,
    /// Puffin, which holds deletion vectors.
    Puffin,
}

impl Status {
    pub(crate) const ALL: [Self; 3] = [Self::Existing, Self::Added, Self::Deleted];

    #[inline(always)]
    pub(super) fn from_id(id: i64) -> Result<Self> {
        variant_by_id(Self::ALL, id, "status")
    }
}

impl FileContent {
    #[inline(always)]
    pub(super) fn from_id(id: i64) -> Result<Self> {
        variant_by_id([Self::Data, Self::PositionDeletes, Self::EqualityDeletes], id, "content")
    }

    /// The name that is displayed.
    pub(crate) fn name(self) -> &'static str {
        ["data", "position_deletes", "equality_deletes"][self as usize]
    }

    /// The kind of manifest that lists such a file.
    #[inline]
    pub(crate) fn manifest_content(self) -> ManifestContent {
        if self == Self::Data { ManifestContent::Data } else { ManifestContent::Deletes }
    }
}

impl ManifestContent {
    pub(super) fn from_id(id: i64) -> Result<Self> {
        variant_by_id([Self::Data, Self::Deletes], id, "content")
    }
}

/// The variant whose stored number is `id`. `name` is the field's name for the error message.
#[inline(always)]
fn variant_by_id<T: Copy, const N: usize>(
    values: [T; N],
    id: i64,
    name: &'static str,
) -> Result<T> {
    let value = usize::try_from(id).ok().and_then(|id| values.get(id).copied());
    value.ok_or_else(move || err!(Corrupt, "invalid `{name}` {id}"))
}

impl FileFormat {
    /// The name that is displayed.
    pub(crate) fn name(self) -> &'static str {
        ["avro", "orc", "parquet", "puffin"][self as usize]
    }

    /// The name to write in a manifest. It is upper case, as Java writes it and iceberg-go
    /// requires.
    #[inline]
    pub(super) fn stored_name(self) -> &'static str {
        match self {
            Self::Avro => "AVRO",
            Self::Orc => "ORC",
            Self::Parquet => "PARQUET",
            Self::Puffin => "PUFFIN",
        }
    }

    #[inline(always)]
    pub(super) fn from_name(name: &[u8]) -> Result<Self> {
        // Fast path for the most common spelling of the most common format.
        if name == b"PARQUET" {
            return Ok(Self::Parquet);
        }
        let mut all = [Self::Parquet, Self::Puffin, Self::Orc, Self::Avro].into_iter();
        let found = all.find(|format| name.eq_ignore_ascii_case(format.stored_name().as_bytes()));
        found.ok_or_else(|| err!(Unsupported, "unknown `file_format` {}", quoted(name)))
    }
}

impl FromStr for FileFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::from_name(name.as_bytes()).map_err(|error| error.with_kind(ErrorKind::InvalidInput))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["existing", "added", "deleted"][*self as usize])
    }
}

impl fmt::Display for FileContent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for ManifestContent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["data", "deletes"][*self as usize])
    }
}

impl fmt::Display for FileFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
