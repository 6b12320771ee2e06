//! Converting a [`DataFile`] from a decoded row, and to values for the encoder.

use std::borrow::Cow;

use super::{DataFile, Scalars};
use crate::error::Result;
use crate::manifest::tuple_order::TupleOrder;
use crate::manifest::{FileContent, FileFormat};
use crate::record::field_id::*;
use crate::record::{Datum, EncodedFields, Row};
use crate::types::{FormatVersion, Partition};

/// The value written for `block_size_in_bytes`, which is deprecated but required in format version
/// 1.
const V1_BLOCK_SIZE: i64 = 64 << 20;

impl<'a> DataFile<'a> {
    /// Builds a file from a decoded row. The decoder has already refused rows that lack a field
    /// that every version requires, so the defaults for those fields are never used.
    #[inline(always)]
    pub(in crate::manifest) fn from_row(row: Row<'a>) -> Result<Self> {
        let content = FileContent::from_id(row.long(CONTENT).unwrap_or(0))?;
        let file_format = FileFormat::from_name(row.bytes(FILE_FORMAT).unwrap_or_default())?;
        let file_path = row.text(FILE_PATH, "file_path")?.unwrap_or_default();
        let referenced_data_file = row.text(REFERENCED_DATA_FILE, "referenced_data_file")?;
        Ok(Self {
            scalars: Scalars {
                content,
                file_format,
                record_count: row.long(RECORD_COUNT).unwrap_or(0),
                file_size_in_bytes: row.long(FILE_SIZE_IN_BYTES).unwrap_or(0),
                sort_order_id: row.int(SORT_ORDER_ID),
                content_offset: row.long(CONTENT_OFFSET),
                content_size_in_bytes: row.long(CONTENT_SIZE_IN_BYTES),
                first_row_id: row.long(FIRST_ROW_ID),
                spec_id: None,
                is_trimmed: false,
                lacks_partition_field: false,
            },
            file_path: file_path.into(),
            referenced_data_file: referenced_data_file.map(Cow::from),
            encoded: EncodedFields::InRow(row),
        })
    }

    /// Rearranges the partition tuple into the order of its spec. The file must have just been
    /// built from `row`.
    #[inline(always)]
    pub(in crate::manifest) fn reorder_partition(&mut self, row: Row<'a>, order: &TupleOrder) {
        #[cold]
        fn reordered<'a>(row: Row<'a>, order: &[Option<usize>]) -> EncodedFields<'a> {
            let stored = Partition::from_packed(row.bytes(PARTITION).unwrap_or_default());
            let stored = Vec::from_iter(stored.iter());
            let values = order.iter().map(|index| stored.get((*index)?)?.as_ref());
            EncodedFields::InRow(row).with(PARTITION, values, 0, Partition::pack)
        }
        self.encoded = reordered(row, &order.stored_indexes);
        self.scalars.lacks_partition_field = !order.missing.is_empty();
    }

    /// The value to encode for the field `id`. The writer supplies the partition itself, because
    /// its encoding depends on the manifest.
    #[inline(always)]
    pub(in crate::manifest) fn datum(&self, id: i32, version: FormatVersion) -> Datum<'_> {
        match id {
            CONTENT => Datum::zero_in_v1(Some(self.content() as i64), version),
            FILE_PATH => Datum::Bytes(self.file_path.as_bytes()),
            FILE_FORMAT => Datum::Bytes(self.file_format().stored_name().as_bytes()),
            RECORD_COUNT => Datum::Long(self.record_count()),
            FILE_SIZE_IN_BYTES => Datum::Long(self.file_size_in_bytes()),
            BLOCK_SIZE_IN_BYTES if version == FormatVersion::V1 => Datum::Long(V1_BLOCK_SIZE),
            COLUMN_SIZES | VALUE_COUNTS | NULL_VALUE_COUNTS | NAN_VALUE_COUNTS | LOWER_BOUNDS
            | UPPER_BOUNDS | SPLIT_OFFSETS | EQUALITY_IDS => Datum::array(self.encoded.get(id)),
            KEY_METADATA => Datum::bytes(self.key_metadata()),
            SORT_ORDER_ID => Datum::long(self.sort_order_id()),
            FIRST_ROW_ID => Datum::long(self.first_row_id()),
            REFERENCED_DATA_FILE => Datum::bytes(self.referenced_data_file().map(str::as_bytes)),
            CONTENT_OFFSET => Datum::long(self.content_offset()),
            CONTENT_SIZE_IN_BYTES => Datum::long(self.content_size_in_bytes()),
            _ => Datum::Null,
        }
    }
}
