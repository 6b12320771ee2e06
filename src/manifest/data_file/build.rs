//! Building and modifying a [`DataFile`].

use std::borrow::Cow;

use super::{DataFile, Scalars};
use crate::manifest::{FileContent, FileFormat};
use crate::record::field_id::*;
use crate::record::{EncodedFields, Item};
use crate::types::{Partition, Value};

/// The approximate size of all the metrics of one column. With it, setting the first metric map
/// allocates enough space for the others.
const COLUMN_BYTES: usize = 48;

/// Building and modifying a file.
impl<'a> DataFile<'a> {
    /// An unpartitioned data file with no statistics.
    #[inline]
    pub fn new(
        file_path: impl Into<Cow<'a, str>>,
        file_format: FileFormat,
        record_count: i64,
        file_size_in_bytes: i64,
    ) -> Self {
        Self {
            scalars: Scalars {
                content: FileContent::Data,
                file_format,
                record_count,
                file_size_in_bytes,
                sort_order_id: None,
                content_offset: None,
                content_size_in_bytes: None,
                first_row_id: None,
                spec_id: None,
                is_trimmed: false,
                lacks_partition_field: false,
            },
            file_path: file_path.into(),
            referenced_data_file: None,
            encoded: EncodedFields::default(),
        }
    }

    /// Sets what the file holds.
    #[must_use]
    #[inline(always)]
    pub fn with_content(mut self, content: FileContent) -> Self {
        self.scalars.content = content;
        self
    }

    /// Sets the file's location.
    #[must_use]
    #[inline(always)]
    pub fn with_file_path(mut self, file_path: impl Into<Cow<'a, str>>) -> Self {
        self.file_path = file_path.into();
        self
    }

    /// Sets the partition tuple: a value or `None` for each field of the spec.
    #[must_use]
    #[inline(always)]
    pub fn with_partition<'v>(self, values: impl IntoIterator<Item = Option<Value<'v>>>) -> Self {
        let encoded = self
            .encoded
            .with(PARTITION, values, 0, |value, out| Partition::pack(value.as_ref(), out));
        Self { encoded, scalars: Scalars { lacks_partition_field: false, ..self.scalars }, ..self }
    }

    /// Sets the id of the spec that the partition tuple belongs to.
    #[must_use]
    #[inline(always)]
    pub fn with_spec_id(mut self, spec_id: i32) -> Self {
        self.scalars.spec_id = Some(spec_id);
        self
    }

    /// Sets the bytes that each column takes, by column id.
    #[must_use]
    #[inline(always)]
    pub fn with_column_sizes(self, sizes: impl IntoIterator<Item = (i32, i64)>) -> Self {
        self.with_counts(COLUMN_SIZES, sizes)
    }

    /// Sets the number of values in each column, null and NaN included.
    #[must_use]
    #[inline(always)]
    pub fn with_value_counts(self, counts: impl IntoIterator<Item = (i32, i64)>) -> Self {
        self.with_counts(VALUE_COUNTS, counts)
    }

    /// Sets the number of nulls in each column.
    #[must_use]
    #[inline(always)]
    pub fn with_null_value_counts(self, counts: impl IntoIterator<Item = (i32, i64)>) -> Self {
        self.with_counts(NULL_VALUE_COUNTS, counts)
    }

    /// Sets the number of NaNs in each floating-point column.
    #[must_use]
    #[inline(always)]
    pub fn with_nan_value_counts(self, counts: impl IntoIterator<Item = (i32, i64)>) -> Self {
        self.with_counts(NAN_VALUE_COUNTS, counts)
    }

    /// Sets each column's lower bound, encoded as by [`Value::to_bytes`].
    #[must_use]
    #[inline(always)]
    pub fn with_lower_bounds(
        self,
        bounds: impl IntoIterator<Item = (i32, impl AsRef<[u8]>)>,
    ) -> Self {
        self.with_bounds(LOWER_BOUNDS, bounds)
    }

    /// Sets each column's upper bound, encoded as by [`Value::to_bytes`]. A truncated upper bound
    /// must have been rounded up.
    #[must_use]
    #[inline(always)]
    pub fn with_upper_bounds(
        self,
        bounds: impl IntoIterator<Item = (i32, impl AsRef<[u8]>)>,
    ) -> Self {
        self.with_bounds(UPPER_BOUNDS, bounds)
    }

    /// Sets the metadata of the file's encryption key.
    #[must_use]
    #[inline(always)]
    pub fn with_key_metadata(self, key_metadata: impl Into<Cow<'a, [u8]>>) -> Self {
        let encoded = self
            .encoded
            .with(KEY_METADATA, [key_metadata.into()], 0, |key, out| out.extend_from_slice(&key));
        Self { encoded, ..self }
    }

    /// Sets the offsets at which the file can be split, in ascending order.
    #[must_use]
    #[inline(always)]
    pub fn with_split_offsets(self, offsets: impl IntoIterator<Item = i64>) -> Self {
        self.with_list(SPLIT_OFFSETS, offsets)
    }

    /// Sets the columns that an equality delete file compares.
    #[must_use]
    #[inline(always)]
    pub fn with_equality_ids(self, column_ids: impl IntoIterator<Item = i32>) -> Self {
        self.with_list(EQUALITY_IDS, column_ids)
    }

    /// Sets the id of the sort order that the rows are in.
    #[must_use]
    #[inline(always)]
    pub fn with_sort_order_id(mut self, sort_order_id: i32) -> Self {
        self.scalars.sort_order_id = Some(sort_order_id);
        self
    }

    /// Sets the row id of the first row. Leave it unset for a new file, which inherits one from the
    /// manifest list.
    #[must_use]
    #[inline(always)]
    pub fn with_first_row_id(mut self, first_row_id: i64) -> Self {
        self.scalars.first_row_id = Some(first_row_id);
        self
    }

    /// Sets the one data file that these position deletes apply to.
    #[must_use]
    #[inline(always)]
    pub fn with_referenced_data_file(mut self, file_path: impl Into<Cow<'a, str>>) -> Self {
        self.referenced_data_file = Some(file_path.into());
        self
    }

    /// Sets where a deletion vector lies in its Puffin file.
    #[must_use]
    #[inline(always)]
    pub fn with_content_range(mut self, offset: i64, size_in_bytes: i64) -> Self {
        self.scalars.content_offset = Some(offset);
        self.scalars.content_size_in_bytes = Some(size_in_bytes);
        self
    }

    #[inline(always)]
    fn with_list<T: Item<'static>>(self, id: i32, items: impl IntoIterator<Item = T>) -> Self {
        let encoded = self.encoded.with(id, items, 0, |item, out| item.put(out));
        Self { encoded, ..self }
    }

    #[inline(always)]
    fn with_counts(self, id: i32, counts: impl IntoIterator<Item = (i32, i64)>) -> Self {
        let encoded = self.encoded.with(id, counts, COLUMN_BYTES, |pair, out| pair.put(out));
        Self { encoded, ..self }
    }

    #[inline(always)]
    fn with_bounds(
        self,
        id: i32,
        bounds: impl IntoIterator<Item = (i32, impl AsRef<[u8]>)>,
    ) -> Self {
        let encoded = self
            .encoded
            .with(id, bounds, COLUMN_BYTES, |(id, bound), out| (id, bound.as_ref()).put(out));
        Self { encoded, ..self }
    }
}

/// For the index, which stores the fields of a file as they are encoded here.
impl<'a> DataFile<'a> {
    #[inline(always)]
    pub(crate) fn with_stored_fields(
        self,
        encoded: EncodedFields<'a>,
        referenced_data_file: Option<&'a str>,
        lacks_partition_field: bool,
    ) -> Self {
        let scalars = Scalars { lacks_partition_field, ..self.scalars };
        Self { encoded, referenced_data_file: referenced_data_file.map(Cow::from), scalars, ..self }
    }

    #[inline(always)]
    pub(crate) fn with_optional_numbers(
        self,
        sort_order_id: Option<i32>,
        [first_row_id, content_offset, content_size_in_bytes]: [Option<i64>; 3],
    ) -> Self {
        let scalars = Scalars {
            sort_order_id,
            first_row_id,
            content_offset,
            content_size_in_bytes,
            ..self.scalars
        };
        Self { scalars, ..self }
    }
}
