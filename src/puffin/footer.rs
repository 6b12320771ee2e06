//! The JSON in a Puffin file's footer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The id of the metadata column `_pos`.
const ROW_POSITION: i32 = 2_147_483_645;

pub(super) const VECTOR_TYPE: &str = "deletion-vector-v1";
pub(super) const CARDINALITY: &str = "cardinality";
const REFERENCED_DATA_FILE: &str = "referenced-data-file";

/// The spec's `FileMetadata`, which is the payload of the footer.
#[derive(Debug, Default, Deserialize, Serialize)]
pub(super) struct Footer {
    pub(super) blobs: Vec<BlobJson>,
    pub(super) properties: Option<BTreeMap<String, String>>,
}

/// The spec's `BlobMetadata`. It is a separate type so that the public one need not implement
/// serde's traits.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct BlobJson {
    r#type: String,
    fields: Vec<i32>,
    snapshot_id: i64,
    sequence_number: i64,
    offset: u64,
    length: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) compression_codec: Option<String>,
    properties: Option<BTreeMap<String, String>>,
}

/// The metadata of one blob, from a Puffin file's footer.
///
/// There is an example at [`PuffinWriter`](crate::PuffinWriter).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlobMetadata(pub(super) BlobJson);

impl BlobMetadata {
    pub(super) fn of_vector(data_file: &str, cardinality: u64, offset: u64, length: u64) -> Self {
        let properties =
            [(REFERENCED_DATA_FILE, data_file.into()), (CARDINALITY, cardinality.to_string())];
        Self(BlobJson {
            r#type: VECTOR_TYPE.into(),
            fields: vec![ROW_POSITION],
            // The spec requires -1 for both, since they are not known until the commit.
            snapshot_id: -1,
            sequence_number: -1,
            offset,
            length,
            compression_codec: None,
            properties: Some(properties.map(|(key, value)| (key.into(), value)).into()),
        })
    }

    /// What the blob holds, such as `deletion-vector-v1`.
    pub fn blob_type(&self) -> &str {
        &self.0.r#type
    }

    /// The ids of the columns that the blob was computed from.
    pub fn fields(&self) -> &[i32] {
        &self.0.fields
    }

    /// The id of the snapshot that the blob was computed from, or -1 for a deletion vector.
    pub fn snapshot_id(&self) -> i64 {
        self.0.snapshot_id
    }

    /// The sequence number of the snapshot that the blob was computed from, or -1 for a deletion
    /// vector.
    pub fn sequence_number(&self) -> i64 {
        self.0.sequence_number
    }

    /// The byte offset of the blob in the file.
    pub fn offset(&self) -> u64 {
        self.0.offset
    }

    /// The size of the blob in the file, in bytes.
    pub fn length(&self) -> u64 {
        self.0.length
    }

    /// The value of one of the blob's properties.
    pub fn property(&self, key: &str) -> Option<&str> {
        self.0.properties.as_ref()?.get(key).map(String::as_str)
    }

    /// All the blob's properties, in order of key.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.0.properties.iter().flatten().map(|(key, value)| (&**key, &**value))
    }

    /// The data file that a deletion vector is for.
    pub fn referenced_data_file(&self) -> Option<&str> {
        self.property(REFERENCED_DATA_FILE)
    }
}
