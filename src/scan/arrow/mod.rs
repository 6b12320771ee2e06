//! Tasks, and the statistics of chosen columns, as Arrow record batches with a row for each task.
//!
//! With an index or a cache, the statistics come from its columns, and no manifest is read.
//!
//! ```
#![doc = include_str!("../../example_table.txt")]
//! use arrow_array::{cast::AsArray, types::Int64Type};
//!
//! let batch = table.scan().record_batches([Column::new("id")])?.next().unwrap().unwrap();
//! assert_eq!(batch["file_path"].as_string::<i32>().value(1), "b.parquet");
//! assert_eq!(batch["id_max"].as_primitive::<Int64Type>().values(), &[99, 199]);
//! # Ok::<(), Error>(())
//! ```
//!
//! | Columns | Hold |
//! | --- | --- |
//! | `file_path`, `file_format`, `file_size_in_bytes`, `spec_id`, `sequence_number`, `first_row_id`, `sort_order_id`, `split_offsets`, `key_metadata` | The spec's fields |
//! | `row_count` | The record count before deletes, or null if the file has none |
//! | `partition` | A struct with the fields of all the table's specs, if they have any. Those of another spec are null |
//! | `deletes` | A list of structs: `file_path`, `file_format`, `content`, `record_count`, `file_size_in_bytes`, `sequence_number`, `content_offset`, `content_size_in_bytes`, `equality_ids`, `key_metadata` |
//! | `residual` | The text of the task's residual, if the scan asked for those |
//! | `NAME_min`, `NAME_max`, `NAME_null_count` | For each chosen column: its bounds in its own type, and its nulls |
//!
//! The statistics have the names and types that DataFusion's `PruningStatistics` takes, and null
//! means unknown. They are safe to prune by: a bound is null if it is doubtful, or if the file may
//! have NaN, which Arrow orders outside all numbers. An identity partition value serves as both
//! bounds. Zoned timestamps are in `UTC`, and `fixed` is `Binary`, since its bounds may be cut.

// Each file imports only those above it.
mod values;

mod converter;

mod batches;

pub use batches::RecordBatches;
pub use converter::Converter;
