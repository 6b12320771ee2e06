//! The fields of each record, in the order that Java writes them.

use super::field_id::*;
use crate::types::FormatVersion;
use ColumnType::{Binary, Boolean, Int, List, Long, Map, Partition, Record, Text};
use Presence::{Absent, Optional, OtherPosition, Required};

/// Whether and how a format version stores a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Required,
    Optional,
    /// The version has no such field.
    Absent,
    /// The version has the field at another position in the record, which has its own [`Column`].
    OtherPosition,
}

/// The type of a field of a manifest or manifest list.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ColumnType {
    Boolean,
    Int,
    Long,
    Text,
    Binary,
    /// A record whose fields depend on the partition spec.
    Partition,
    Record(&'static [Column]),
    List(&'static Column),
    /// A key and a value.
    Map(&'static [Column; 2]),
}

/// One field of a record that the spec defines. This is not a column of the user's table.
#[derive(Debug)]
pub(crate) struct Column {
    pub(crate) id: i32,
    pub(crate) name: &'static str,
    pub(crate) column_type: ColumnType,
    /// The field's presence in format versions 1, 2 and 3.
    presence: [Presence; 3],
}

impl Column {
    #[inline(always)]
    pub(crate) fn presence(&self, version: FormatVersion) -> Presence {
        self.presence[version as usize - 1]
    }

    /// Whether the field must be present and not null in every format version. `partition` is
    /// exempt, because BigQuery writes null for an empty partition tuple.
    pub(crate) fn is_always_required(&self) -> bool {
        self.presence == REQUIRED && self.id != PARTITION
    }

    /// Whether `name` is this field's current or former name, for matching fields without ids. The
    /// file counts of a manifest list used to have names like `added_data_files_count`.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        name == self.name || name.replacen("_data_files_", "_files_", 1) == self.name
    }
}

const REQUIRED: [Presence; 3] = [Required; 3];
const OPTIONAL: [Presence; 3] = [Optional; 3];
const REQUIRED_FROM_V2: [Presence; 3] = [Absent, Required, Required];
const OPTIONAL_FROM_V2: [Presence; 3] = [Absent, Optional, Optional];
const OPTIONAL_FROM_V3: [Presence; 3] = [Absent, Absent, Optional];
const OPTIONAL_IN_V1: [Presence; 3] = [Optional, Required, Required];

const fn column(
    id: i32,
    name: &'static str,
    column_type: ColumnType,
    presence: [Presence; 3],
) -> Column {
    Column { id, name, column_type, presence }
}

/// The key and value of a metric map. The spec gives the value the id after the key's.
const fn pair(key_id: i32, value: ColumnType) -> [Column; 2] {
    [column(key_id, "key", Int, REQUIRED), column(key_id + 1, "value", value, REQUIRED)]
}

const fn element(id: i32, column_type: ColumnType) -> Column {
    column(id, "element", column_type, REQUIRED)
}

pub(crate) const MANIFEST_ENTRY: &[Column] = &[
    column(STATUS, "status", Int, REQUIRED),
    // The spec requires it in version 1, but Java's schema does not.
    column(SNAPSHOT_ID, "snapshot_id", Long, OPTIONAL),
    column(SEQUENCE_NUMBER, "sequence_number", Long, OPTIONAL_FROM_V2),
    column(FILE_SEQUENCE_NUMBER, "file_sequence_number", Long, OPTIONAL_FROM_V2),
    column(DATA_FILE, "data_file", Record(FILE), REQUIRED),
];

const FILE: &[Column] = &[
    column(CONTENT, "content", Int, REQUIRED_FROM_V2),
    column(FILE_PATH, "file_path", Text, REQUIRED),
    column(FILE_FORMAT, "file_format", Text, REQUIRED),
    column(PARTITION, "partition", Partition, REQUIRED),
    column(RECORD_COUNT, "record_count", Long, REQUIRED),
    column(FILE_SIZE_IN_BYTES, "file_size_in_bytes", Long, REQUIRED),
    column(BLOCK_SIZE_IN_BYTES, "block_size_in_bytes", Long, [Required, Absent, Absent]),
    column(COLUMN_SIZES, "column_sizes", Map(&pair(117, Long)), OPTIONAL),
    column(VALUE_COUNTS, "value_counts", Map(&pair(119, Long)), OPTIONAL),
    column(NULL_VALUE_COUNTS, "null_value_counts", Map(&pair(121, Long)), OPTIONAL),
    column(NAN_VALUE_COUNTS, "nan_value_counts", Map(&pair(138, Long)), OPTIONAL),
    column(LOWER_BOUNDS, "lower_bounds", Map(&pair(126, Binary)), OPTIONAL),
    column(UPPER_BOUNDS, "upper_bounds", Map(&pair(129, Binary)), OPTIONAL),
    column(KEY_METADATA, "key_metadata", Binary, OPTIONAL),
    column(SPLIT_OFFSETS, "split_offsets", List(&element(133, Long)), OPTIONAL),
    column(EQUALITY_IDS, "equality_ids", List(&element(136, Int)), OPTIONAL_FROM_V2),
    column(SORT_ORDER_ID, "sort_order_id", Int, OPTIONAL),
    column(FIRST_ROW_ID, "first_row_id", Long, OPTIONAL_FROM_V3),
    column(REFERENCED_DATA_FILE, "referenced_data_file", Text, OPTIONAL_FROM_V2),
    column(CONTENT_OFFSET, "content_offset", Long, OPTIONAL_FROM_V3),
    column(CONTENT_SIZE_IN_BYTES, "content_size_in_bytes", Long, OPTIONAL_FROM_V3),
];

pub(crate) const MANIFEST_FILE: &[Column] = &[
    column(MANIFEST_PATH, "manifest_path", Text, REQUIRED),
    column(MANIFEST_LENGTH, "manifest_length", Long, REQUIRED),
    column(PARTITION_SPEC_ID, "partition_spec_id", Int, REQUIRED),
    column(MANIFEST_CONTENT, "content", Int, REQUIRED_FROM_V2),
    column(MANIFEST_SEQUENCE_NUMBER, "sequence_number", Long, REQUIRED_FROM_V2),
    column(MIN_SEQUENCE_NUMBER, "min_sequence_number", Long, REQUIRED_FROM_V2),
    column(ADDED_SNAPSHOT_ID, "added_snapshot_id", Long, REQUIRED),
    column(ADDED_FILES_COUNT, "added_files_count", Int, OPTIONAL_IN_V1),
    column(EXISTING_FILES_COUNT, "existing_files_count", Int, OPTIONAL_IN_V1),
    column(DELETED_FILES_COUNT, "deleted_files_count", Int, OPTIONAL_IN_V1),
    column(PARTITIONS, "partitions", SUMMARIES, [Optional, OtherPosition, OtherPosition]),
    column(ADDED_ROWS_COUNT, "added_rows_count", Long, OPTIONAL_IN_V1),
    column(EXISTING_ROWS_COUNT, "existing_rows_count", Long, OPTIONAL_IN_V1),
    column(DELETED_ROWS_COUNT, "deleted_rows_count", Long, OPTIONAL_IN_V1),
    column(PARTITIONS, "partitions", SUMMARIES, [OtherPosition, Optional, Optional]),
    column(MANIFEST_KEY_METADATA, "key_metadata", Binary, OPTIONAL),
    column(MANIFEST_FIRST_ROW_ID, "first_row_id", Long, OPTIONAL_FROM_V3),
];

const SUMMARIES: ColumnType = List(&element(508, Record(FIELD_SUMMARY)));

pub(crate) const FIELD_SUMMARY: &[Column] = &[
    column(CONTAINS_NULL, "contains_null", Boolean, REQUIRED),
    column(CONTAINS_NAN, "contains_nan", Boolean, OPTIONAL),
    column(LOWER_BOUND, "lower_bound", Binary, OPTIONAL),
    column(UPPER_BOUND, "upper_bound", Binary, OPTIONAL),
];
