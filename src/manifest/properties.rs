//! The header keys of a file to be written.

use std::collections::BTreeMap;

use crate::record::RecordSchema;
use crate::types::FormatVersion;

/// The keys and values for a new file's header, apart from the codec.
pub(super) type Properties = BTreeMap<String, Vec<u8>>;

pub(super) fn set(properties: &mut Properties, key: &str, value: impl ToString) {
    properties.insert(key.into(), value.to_string().into_bytes());
}

/// Sets the header keys for the format version and the record schema.
pub(super) fn set_schema(
    properties: &mut Properties,
    version: FormatVersion,
    schema: &RecordSchema,
) {
    set(properties, "format-version", version);
    set(properties, "avro.schema", &schema.avro);
    set(properties, "iceberg.schema", &schema.iceberg);
}

pub(super) fn avro_schema(properties: &Properties) -> &str {
    properties.get("avro.schema").and_then(|text| str::from_utf8(text).ok()).unwrap_or_default()
}
