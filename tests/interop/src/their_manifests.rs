//! A single manifest, as iceberg-rust reads it.

use std::collections::HashMap;

use iceberg::spec::{Datum, Literal, Manifest, ManifestEntryRef, PrimitiveLiteral};
use serde_json::{Value as Json, json};

use crate::Result;

/// The entries as they are stored, in the form of the rows of cases.py.
pub fn read(path: &str) -> Result<Json> {
    let manifest = Manifest::parse_avro(&std::fs::read(path)?)?;
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    let bounds = |bounds: &HashMap<i32, Datum>| -> Result<Json> {
        bounds.iter().map(|(id, it)| Ok((id.to_string(), hex(&it.to_bytes()?)))).collect()
    };
    let row = |entry: &ManifestEntryRef| -> Result<Json> {
        let file = entry.data_file();
        let partition = file.partition().iter().map(|value| {
            let Some(Literal::Primitive(value)) = value else { return Json::Null };
            match value {
                PrimitiveLiteral::Boolean(it) => json!(it),
                PrimitiveLiteral::Int(it) => json!(it),
                PrimitiveLiteral::Long(it) => json!(it),
                PrimitiveLiteral::Int128(it) => json!(it.to_string()),
                PrimitiveLiteral::Float(it) => json!(hex(&it.to_le_bytes())),
                PrimitiveLiteral::Double(it) => json!(hex(&it.to_le_bytes())),
                PrimitiveLiteral::String(it) => json!(hex(it.as_bytes())),
                PrimitiveLiteral::UInt128(it) => json!(hex(&it.to_be_bytes())),
                PrimitiveLiteral::Binary(it) => json!(hex(it)),
                other => json!(format!("{other:?}")),
            }
        });
        Ok(json!({
            "status": entry.status() as i32,
            "snapshot_id": entry.snapshot_id,
            "sequence_number": entry.sequence_number,
            "file_sequence_number": entry.file_sequence_number,
            "content": file.content_type() as i32,
            "file_path": file.file_path(),
            "file_format": file.file_format().to_string().to_uppercase(),
            "partition": Vec::from_iter(partition),
            "record_count": file.record_count(),
            "file_size_in_bytes": file.file_size_in_bytes(),
            "column_sizes": file.column_sizes(),
            "value_counts": file.value_counts(),
            "null_value_counts": file.null_value_counts(),
            "nan_value_counts": file.nan_value_counts(),
            "lower_bounds": bounds(file.lower_bounds())?,
            "upper_bounds": bounds(file.upper_bounds())?,
            "key_metadata": file.key_metadata().map(hex),
            "split_offsets": file.split_offsets(),
            "equality_ids": file.equality_ids(),
            "sort_order_id": file.sort_order_id(),
            "first_row_id": file.first_row_id(),
            "referenced_data_file": file.referenced_data_file(),
            "content_offset": file.content_offset(),
            "content_size_in_bytes": file.content_size_in_bytes(),
        }))
    };
    manifest.entries().iter().map(row).collect()
}
