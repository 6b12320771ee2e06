//! Serde support for [`DataFile`], which is serialized with its fields decoded and named as in the
//! spec.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Bounds, Counts, DataFile, FileContent, FileFormat};
use crate::types::Value;

/// A decoded metric map, or `None` if the map is null.
type Pairs<V> = Option<Vec<(i32, V)>>;

/// The serialized fields of a [`DataFile`]. Their names and order are a stable format.
#[derive(Serialize, Deserialize)]
#[serde(rename = "DataFile")]
struct DataFileFields<'a> {
    content: FileContent,
    file_path: Cow<'a, str>,
    file_format: FileFormat,
    spec_id: Option<i32>,
    partition: Vec<Option<Value<'a>>>,
    record_count: i64,
    file_size_in_bytes: i64,
    column_sizes: Pairs<i64>,
    value_counts: Pairs<i64>,
    null_value_counts: Pairs<i64>,
    nan_value_counts: Pairs<i64>,
    lower_bounds: Pairs<Cow<'a, [u8]>>,
    upper_bounds: Pairs<Cow<'a, [u8]>>,
    key_metadata: Option<Cow<'a, [u8]>>,
    split_offsets: Option<Vec<i64>>,
    equality_ids: Option<Vec<i32>>,
    sort_order_id: Option<i32>,
    first_row_id: Option<i64>,
    referenced_data_file: Option<Cow<'a, str>>,
    content_offset: Option<i64>,
    content_size_in_bytes: Option<i64>,
    #[serde(default)]
    is_trimmed: bool,
}

fn counts(counts: Counts<'_>) -> Pairs<i64> {
    (!counts.is_null()).then(|| counts.iter().collect())
}

fn bounds(bounds: Bounds<'_>) -> Pairs<Cow<'_, [u8]>> {
    (!bounds.is_null()).then(|| bounds.iter().map(|(id, bound)| (id, bound.into())).collect())
}

impl Serialize for DataFile<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = DataFileFields {
            content: self.content(),
            file_path: self.file_path().into(),
            file_format: self.file_format(),
            spec_id: self.spec_id(),
            partition: self.partition().iter().collect(),
            record_count: self.record_count(),
            file_size_in_bytes: self.file_size_in_bytes(),
            column_sizes: counts(self.column_sizes()),
            value_counts: counts(self.value_counts()),
            null_value_counts: counts(self.null_value_counts()),
            nan_value_counts: counts(self.nan_value_counts()),
            lower_bounds: bounds(self.lower_bounds()),
            upper_bounds: bounds(self.upper_bounds()),
            key_metadata: self.key_metadata().map(Cow::from),
            split_offsets: self.split_offsets().map(Vec::from_iter),
            equality_ids: self.equality_ids().map(Vec::from_iter),
            sort_order_id: self.sort_order_id(),
            first_row_id: self.first_row_id(),
            referenced_data_file: self.referenced_data_file().map(Cow::from),
            content_offset: self.content_offset(),
            content_size_in_bytes: self.content_size_in_bytes(),
            // The form cannot say that a partition value is unknown. This keeps writers refusing it.
            is_trimmed: self.scalars.is_trimmed || !self.has_whole_partition(),
        };
        fields.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for DataFile<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = DataFileFields::deserialize(deserializer)?;
        let mut file = Self::new(
            fields.file_path,
            fields.file_format,
            fields.record_count,
            fields.file_size_in_bytes,
        )
        .with_content(fields.content)
        .with_partition(fields.partition);
        macro_rules! set {
            ($($field:ident => $setter:ident,)*) => {
                $(if let Some(value) = fields.$field {
                    file = file.$setter(value);
                })*
            };
        }
        set! {
            spec_id => with_spec_id,
            column_sizes => with_column_sizes,
            value_counts => with_value_counts,
            null_value_counts => with_null_value_counts,
            nan_value_counts => with_nan_value_counts,
            lower_bounds => with_lower_bounds,
            upper_bounds => with_upper_bounds,
            key_metadata => with_key_metadata,
            split_offsets => with_split_offsets,
            equality_ids => with_equality_ids,
            sort_order_id => with_sort_order_id,
            first_row_id => with_first_row_id,
            referenced_data_file => with_referenced_data_file,
        }
        file.scalars.content_offset = fields.content_offset;
        file.scalars.content_size_in_bytes = fields.content_size_in_bytes;
        file.scalars.is_trimmed = fields.is_trimmed;
        Ok(file)
    }
}
