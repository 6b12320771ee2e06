//! The `manifest_entry` record.

use super::{DataFile, Status};
use crate::error::Result;
use crate::record::field_id::{FILE_SEQUENCE_NUMBER, SEQUENCE_NUMBER, SNAPSHOT_ID, STATUS};
use crate::record::{Datum, Row};
use crate::types::FormatVersion;

/// A file in a manifest, and when it was added or removed.
///
/// An entry that was read from a manifest borrows from the reader until you call
/// [`into_owned`](Self::into_owned). The `as_*` methods make an entry for a new manifest without
/// copying anything.
///
/// ```
/// use iceberg_manifest::{DataFile, FileFormat, ManifestEntry, Status};
///
/// let file = DataFile::new("s3://bucket/table/data/a.parquet", FileFormat::Parquet, 10, 900);
/// let entry = ManifestEntry::added(7, file).with_sequence_number(3);
///
/// let removed = entry.as_deleted(8);
/// assert_eq!(removed.status(), Status::Deleted);
/// assert_eq!((removed.snapshot_id(), removed.sequence_number()), (Some(8), Some(3)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ManifestEntry<'a> {
    status: Status,
    pub(super) snapshot_id: Option<i64>,
    pub(super) sequence_number: Option<i64>,
    pub(super) file_sequence_number: Option<i64>,
    pub(super) data_file: DataFile<'a>,
}

impl<'a> ManifestEntry<'a> {
    /// An entry with no snapshot id or sequence numbers.
    #[inline]
    pub fn new(status: Status, data_file: DataFile<'a>) -> Self {
        Self {
            status,
            snapshot_id: None,
            sequence_number: None,
            file_sequence_number: None,
            data_file,
        }
    }

    /// Creates the entry for a file that the snapshot `snapshot_id` adds. Its sequence numbers are
    /// left for the commit to assign.
    #[inline]
    pub fn added(snapshot_id: i64, data_file: DataFile<'a>) -> Self {
        Self::new(Status::Added, data_file).with_snapshot_id(snapshot_id)
    }

    /// Sets the snapshot that added or removed the file.
    #[must_use]
    #[inline]
    pub fn with_snapshot_id(mut self, snapshot_id: i64) -> Self {
        self.snapshot_id = Some(snapshot_id);
        self
    }

    /// Sets the data sequence number. A compaction gives its output files the sequence number of
    /// the snapshot that it read.
    #[must_use]
    #[inline]
    pub fn with_sequence_number(mut self, sequence_number: i64) -> Self {
        self.sequence_number = Some(sequence_number);
        self
    }

    /// Sets the sequence number of the snapshot that added the file.
    #[must_use]
    #[inline]
    pub fn with_file_sequence_number(mut self, file_sequence_number: i64) -> Self {
        self.file_sequence_number = Some(file_sequence_number);
        self
    }

    /// A copy of this entry with `data_file` in place of its file, for example to change the file's
    /// path when a table moves.
    #[inline(always)]
    pub fn with_data_file<'b>(&self, data_file: DataFile<'b>) -> ManifestEntry<'b> {
        self.with_file(self.status, data_file)
    }

    /// What the entry's snapshot did to the file.
    #[inline]
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether the file is part of the table: added or existing.
    #[inline]
    pub fn is_alive(&self) -> bool {
        self.status != Status::Deleted
    }

    /// The snapshot that added the file, or that removed it if the entry is deleted.
    #[inline]
    pub fn snapshot_id(&self) -> Option<i64> {
        self.snapshot_id
    }

    /// The data sequence number, which determines which delete files apply.
    ///
    /// `None` if it is still to be [inherited](super::ManifestReader::inherit_from), or if an old
    /// writer left it out of an entry that cannot inherit it.
    #[inline]
    #[doc(alias = "data_sequence_number")]
    pub fn sequence_number(&self) -> Option<i64> {
        self.sequence_number
    }

    /// The sequence number of the snapshot that added the file. It is `None` in the same cases as
    /// [`sequence_number`](Self::sequence_number).
    #[inline]
    pub fn file_sequence_number(&self) -> Option<i64> {
        self.file_sequence_number
    }

    /// The file.
    #[inline]
    pub fn data_file(&self) -> &DataFile<'a> {
        &self.data_file
    }

    /// Consumes the entry and returns its file.
    #[inline]
    pub fn into_data_file(self) -> DataFile<'a> {
        self.data_file
    }

    /// The entry that adds this file as a new one in the snapshot `snapshot_id`. Sequence numbers
    /// and the row id are cleared, for that commit to assign.
    #[inline]
    pub fn as_added(&self, snapshot_id: i64) -> ManifestEntry<'_> {
        ManifestEntry::added(snapshot_id, self.data_file.without_row_id())
    }

    /// The entry that carries this file into a new manifest, with its snapshot id, sequence numbers
    /// and row id. Use it only on entries that are [alive](Self::is_alive) and have
    /// [inherited](super::ManifestReader::inherit_from) those values.
    #[inline]
    pub fn as_existing(&self) -> ManifestEntry<'_> {
        self.with_file(Status::Existing, self.data_file.borrowed())
    }

    /// The entry that records this file's removal by the snapshot `snapshot_id`.
    #[inline]
    pub fn as_deleted(&self, snapshot_id: i64) -> ManifestEntry<'_> {
        self.with_file(Status::Deleted, self.data_file.borrowed()).with_snapshot_id(snapshot_id)
    }

    /// Converts the entry into one that owns its data. Only this entry's bytes are copied, and no
    /// part of the manifest is kept alive.
    pub fn into_owned(self) -> ManifestEntry<'static> {
        let Self { status, snapshot_id, sequence_number, file_sequence_number, data_file } = self;
        let data_file = data_file.into_owned();
        ManifestEntry { status, snapshot_id, sequence_number, file_sequence_number, data_file }
    }

    /// An owned copy with the metrics of only the columns in `keep`, which must be sorted.
    #[inline(always)]
    pub(crate) fn trimmed(&self, keep: &[i32]) -> ManifestEntry<'static> {
        self.with_file(self.status, self.data_file.trimmed(keep))
    }

    /// Adds `rows` to the file's first row id. Returns `None` if the file has no row id or the sum
    /// overflows.
    pub(crate) fn shift_row_id(&mut self, rows: i64) -> Option<()> {
        let id = self.data_file.scalars.first_row_id.as_mut()?;
        id.checked_add(rows).map(|shifted| *id = shifted)
    }

    /// Sets or clears the snapshot id and the two sequence numbers.
    #[inline(always)]
    pub(crate) fn with_optional_numbers(
        self,
        [snapshot_id, sequence_number, file_sequence_number]: [Option<i64>; 3],
    ) -> Self {
        Self { snapshot_id, sequence_number, file_sequence_number, ..self }
    }

    #[inline(always)]
    fn with_file<'b>(&self, status: Status, data_file: DataFile<'b>) -> ManifestEntry<'b> {
        let Self { snapshot_id, sequence_number, file_sequence_number, .. } = *self;
        ManifestEntry { status, snapshot_id, sequence_number, file_sequence_number, data_file }
    }

    #[inline(always)]
    pub(super) fn from_row(row: Row<'a>) -> Result<Self> {
        Ok(Self {
            status: Status::from_id(row.long(STATUS).unwrap_or(0))?,
            snapshot_id: row.long(SNAPSHOT_ID),
            sequence_number: row.long(SEQUENCE_NUMBER),
            file_sequence_number: row.long(FILE_SEQUENCE_NUMBER),
            data_file: DataFile::from_row(row)?,
        })
    }

    /// The value to encode for the field `id`.
    #[inline(always)]
    pub(super) fn datum(&self, id: i32, version: FormatVersion) -> Datum<'_> {
        match id {
            STATUS => Datum::Long(self.status as i64),
            SNAPSHOT_ID => Datum::long(self.snapshot_id),
            SEQUENCE_NUMBER => Datum::zero_in_v1(self.sequence_number, version),
            FILE_SEQUENCE_NUMBER => Datum::zero_in_v1(self.file_sequence_number, version),
            _ => self.data_file.datum(id, version),
        }
    }
}
