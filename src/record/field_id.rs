//! The ids that the spec gives to the fields of manifests and manifest lists.
//!
//! ```
//! # use iceberg_manifest::*;
//! // Bounds on the path column tell which data files a position delete file may be for.
//! let deletes = DataFile::new("deletes.parquet", FileFormat::Parquet, 3, 700)
//!     .with_content(FileContent::PositionDeletes)
//!     .with_lower_bounds([(field_id::DELETE_FILE_PATH, "a.parquet")]);
//! assert_eq!(deletes.lower_bounds().get(field_id::DELETE_FILE_PATH), Some(&b"a.parquet"[..]));
//! ```

/// `manifest_entry.status`
pub const STATUS: i32 = 0;
/// `manifest_entry.snapshot_id`
pub const SNAPSHOT_ID: i32 = 1;
/// `manifest_entry.data_file`
pub const DATA_FILE: i32 = 2;
/// `manifest_entry.sequence_number`
pub const SEQUENCE_NUMBER: i32 = 3;
/// `manifest_entry.file_sequence_number`
pub const FILE_SEQUENCE_NUMBER: i32 = 4;

/// `data_file.file_path`
pub const FILE_PATH: i32 = 100;
/// `data_file.file_format`
pub const FILE_FORMAT: i32 = 101;
/// `data_file.partition`
pub const PARTITION: i32 = 102;
/// `data_file.record_count`
pub const RECORD_COUNT: i32 = 103;
/// `data_file.file_size_in_bytes`
pub const FILE_SIZE_IN_BYTES: i32 = 104;
/// `data_file.block_size_in_bytes`
pub const BLOCK_SIZE_IN_BYTES: i32 = 105;
/// `data_file.column_sizes`
pub const COLUMN_SIZES: i32 = 108;
/// `data_file.value_counts`
pub const VALUE_COUNTS: i32 = 109;
/// `data_file.null_value_counts`
pub const NULL_VALUE_COUNTS: i32 = 110;
/// `data_file.lower_bounds`
pub const LOWER_BOUNDS: i32 = 125;
/// `data_file.upper_bounds`
pub const UPPER_BOUNDS: i32 = 128;
/// `data_file.key_metadata`
pub const KEY_METADATA: i32 = 131;
/// `data_file.split_offsets`
pub const SPLIT_OFFSETS: i32 = 132;
/// `data_file.content`
pub const CONTENT: i32 = 134;
/// `data_file.equality_ids`
pub const EQUALITY_IDS: i32 = 135;
/// `data_file.nan_value_counts`
pub const NAN_VALUE_COUNTS: i32 = 137;
/// `data_file.sort_order_id`
pub const SORT_ORDER_ID: i32 = 140;
/// `data_file.first_row_id`
pub const FIRST_ROW_ID: i32 = 142;
/// `data_file.referenced_data_file`
pub const REFERENCED_DATA_FILE: i32 = 143;
/// `data_file.content_offset`
pub const CONTENT_OFFSET: i32 = 144;
/// `data_file.content_size_in_bytes`
pub const CONTENT_SIZE_IN_BYTES: i32 = 145;

/// `manifest_file.manifest_path`
pub const MANIFEST_PATH: i32 = 500;
/// `manifest_file.manifest_length`
pub const MANIFEST_LENGTH: i32 = 501;
/// `manifest_file.partition_spec_id`
pub const PARTITION_SPEC_ID: i32 = 502;
/// `manifest_file.added_snapshot_id`
pub const ADDED_SNAPSHOT_ID: i32 = 503;
/// `manifest_file.added_files_count`
pub const ADDED_FILES_COUNT: i32 = 504;
/// `manifest_file.existing_files_count`
pub const EXISTING_FILES_COUNT: i32 = 505;
/// `manifest_file.deleted_files_count`
pub const DELETED_FILES_COUNT: i32 = 506;
/// `manifest_file.partitions`
pub const PARTITIONS: i32 = 507;
/// `manifest_file.added_rows_count`
pub const ADDED_ROWS_COUNT: i32 = 512;
/// `manifest_file.existing_rows_count`
pub const EXISTING_ROWS_COUNT: i32 = 513;
/// `manifest_file.deleted_rows_count`
pub const DELETED_ROWS_COUNT: i32 = 514;
/// `manifest_file.sequence_number`
pub const MANIFEST_SEQUENCE_NUMBER: i32 = 515;
/// `manifest_file.min_sequence_number`
pub const MIN_SEQUENCE_NUMBER: i32 = 516;
/// `manifest_file.content`
pub const MANIFEST_CONTENT: i32 = 517;
/// `manifest_file.key_metadata`
pub const MANIFEST_KEY_METADATA: i32 = 519;
/// `manifest_file.first_row_id`
pub const MANIFEST_FIRST_ROW_ID: i32 = 520;

/// `field_summary.contains_null`
pub const CONTAINS_NULL: i32 = 509;
/// `field_summary.lower_bound`
pub const LOWER_BOUND: i32 = 510;
/// `field_summary.upper_bound`
pub const UPPER_BOUND: i32 = 511;
/// `field_summary.contains_nan`
pub const CONTAINS_NAN: i32 = 518;

/// The `file_path` column of a position delete file, as a key of its metrics.
pub const DELETE_FILE_PATH: i32 = 2_147_483_546;
/// The `pos` column of a position delete file, as a key of its metrics.
pub const DELETE_POS: i32 = 2_147_483_545;
