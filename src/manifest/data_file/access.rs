//! Reading a file's fields.

use super::DataFile;
use crate::manifest::{Bounds, Counts, FileContent, FileFormat};
use crate::record::Array;
use crate::record::field_id::*;
use crate::types::Partition;

/// Reading a file's fields.
impl DataFile<'_> {
    /// What the file holds.
    #[inline]
    pub fn content(&self) -> FileContent {
        self.scalars.content
    }

    /// The file's location.
    #[inline]
    pub fn file_path(&self) -> &str {
        &self.file_path
    }

    /// The file's format.
    #[inline]
    pub fn file_format(&self) -> FileFormat {
        self.scalars.file_format
    }

    /// The partition that all of its rows are in.
    #[inline]
    pub fn partition(&self) -> Partition<'_> {
        Partition::from_packed(self.encoded.bytes(PARTITION).unwrap_or_default())
    }

    /// The id of the spec that the partition belongs to. Entries do not store it: it is
    /// [inherited](crate::ManifestReader::inherit_from).
    #[inline]
    pub fn spec_id(&self) -> Option<i32> {
        self.scalars.spec_id
    }

    /// The number of rows, or of positions in a deletion vector.
    #[inline]
    pub fn record_count(&self) -> i64 {
        self.scalars.record_count
    }

    /// The size of the whole file.
    #[inline]
    pub fn file_size_in_bytes(&self) -> i64 {
        self.scalars.file_size_in_bytes
    }

    /// The bytes that each column takes.
    #[inline]
    pub fn column_sizes(&self) -> Counts<'_> {
        Counts::new(self.encoded.get(COLUMN_SIZES))
    }

    /// The number of values in each column, null and NaN included.
    #[inline]
    pub fn value_counts(&self) -> Counts<'_> {
        Counts::new(self.encoded.get(VALUE_COUNTS))
    }

    /// The number of nulls in each column.
    #[inline]
    pub fn null_value_counts(&self) -> Counts<'_> {
        Counts::new(self.encoded.get(NULL_VALUE_COUNTS))
    }

    /// The number of NaNs in each floating-point column.
    #[inline]
    pub fn nan_value_counts(&self) -> Counts<'_> {
        Counts::new(self.encoded.get(NAN_VALUE_COUNTS))
    }

    /// The lower bound of each column's values, ignoring null and NaN.
    #[inline]
    pub fn lower_bounds(&self) -> Bounds<'_> {
        Bounds::new(self.encoded.get(LOWER_BOUNDS))
    }

    /// The upper bound of each column's values, ignoring null and NaN.
    #[inline]
    pub fn upper_bounds(&self) -> Bounds<'_> {
        Bounds::new(self.encoded.get(UPPER_BOUNDS))
    }

    /// The metadata of the file's encryption key.
    #[inline]
    pub fn key_metadata(&self) -> Option<&[u8]> {
        self.encoded.bytes(KEY_METADATA)
    }

    /// The offsets at which the file can be split.
    #[inline]
    pub fn split_offsets(&self) -> Option<impl ExactSizeIterator<Item = i64> + Clone + '_> {
        self.encoded.get(SPLIT_OFFSETS).map(Array::items::<i64>)
    }

    /// The columns that an equality delete file compares.
    #[inline]
    pub fn equality_ids(&self) -> Option<impl ExactSizeIterator<Item = i32> + Clone + '_> {
        self.encoded.get(EQUALITY_IDS).map(Array::items::<i32>)
    }

    /// The id of the sort order that the rows are in.
    #[inline]
    pub fn sort_order_id(&self) -> Option<i32> {
        self.scalars.sort_order_id
    }

    /// The row id of the first row, from format version 3.
    #[inline]
    pub fn first_row_id(&self) -> Option<i64> {
        self.scalars.first_row_id
    }

    /// The one data file that these position deletes apply to.
    #[inline]
    pub fn referenced_data_file(&self) -> Option<&str> {
        self.referenced_data_file.as_deref()
    }

    /// Where a deletion vector starts in its Puffin file.
    #[inline]
    pub fn content_offset(&self) -> Option<i64> {
        self.scalars.content_offset
    }

    /// The size of a deletion vector in its Puffin file.
    #[inline]
    pub fn content_size_in_bytes(&self) -> Option<i64> {
        self.scalars.content_size_in_bytes
    }

    /// Whether this is a deletion vector: position deletes in a Puffin file.
    #[inline]
    pub fn is_deletion_vector(&self) -> bool {
        self.content() == FileContent::PositionDeletes && self.file_format() == FileFormat::Puffin
    }
}
