//! Reading a manifest list.

use std::fmt;

use super::{FileHeader, ManifestFile, ManifestListMetadata, ReadOptions};
use crate::error::{Error, Result};
use crate::record::{FileKind, Records, SkipMetrics};
use crate::types::FormatVersion;

/// Iterates over the manifests in a manifest list, and ends after an error.
///
/// ```
/// # use iceberg_manifest::*;
/// # let mut bytes = Vec::new();
/// # let manifest = ManifestFile::new("m.avro", 5000, 0, ManifestContent::Data, 7);
/// # write_manifest_list(&mut bytes, &ManifestListMetadata::v1(7, None), &[manifest])?;
/// for manifest in ManifestListReader::new(&bytes)? {
///     println!("{}", manifest?.manifest_path());
/// }
/// # Ok::<(), Error>(())
/// ```
pub struct ManifestListReader<'a> {
    header: FileHeader<'a>,
    records: Records<'a>,
    failed: bool,
}

impl<'a> ManifestListReader<'a> {
    /// Opens the manifest list in `bytes`.
    ///
    /// # Errors
    /// If its header is damaged, over a limit or not a list's, or it has an unsupported codec or
    /// format version.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        Self::with_options(bytes, &ReadOptions::new())
    }

    /// Opens the list with other limits, or for salvage.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_options(bytes: &'a [u8], options: &ReadOptions) -> Result<Self> {
        let header = FileHeader::with_options(bytes, options)?.expect(FileKind::ManifestList)?;
        let records = header.records(|row| ManifestFile::from_row(row).map(drop));
        Ok(Self { header, records, failed: false })
    }

    /// The file's header.
    pub fn header(&self) -> &FileHeader<'a> {
        &self.header
    }

    /// The file's format version.
    pub fn format_version(&self) -> FormatVersion {
        self.header.format_version()
    }

    /// What [salvage](ReadOptions::salvage) has skipped so far, and why.
    pub fn skipped(&self) -> &[Error] {
        &self.records.skipped
    }

    /// The metadata for writing a copy of this list: its format version and header keys. A writer
    /// with this metadata assigns no sequence numbers or row ids, since the manifests already have
    /// theirs.
    pub fn metadata(&self) -> ManifestListMetadata {
        ManifestListMetadata::from_header(&self.header)
    }

    /// Reads to the end. Returns the manifests whose locations are `wanted`, and the number of all.
    pub(crate) fn read_wanted(
        &mut self,
        mut wanted: impl FnMut(&str) -> bool,
    ) -> Result<(Vec<ManifestFile>, usize)> {
        let (mut files, mut count) = (Vec::new(), 0);
        while self.records.has_next()? {
            count += 1;
            self.records.next(&mut SkipMetrics, |row| {
                if wanted(ManifestFile::path_in(row)?) {
                    files.push(ManifestFile::from_row(row)?);
                }
                Ok(())
            })?;
        }
        Ok((files, count))
    }
}

impl Iterator for ManifestListReader<'_> {
    type Item = Result<ManifestFile>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let next = match self.records.has_next() {
            Ok(true) => self.records.next(&mut SkipMetrics, ManifestFile::from_row),
            Ok(false) => return None,
            Err(error) => Err(error),
        };
        self.failed = next.is_err();
        Some(next)
    }
}

impl fmt::Debug for ManifestListReader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManifestListReader").field("header", &self.header).finish_non_exhaustive()
    }
}
