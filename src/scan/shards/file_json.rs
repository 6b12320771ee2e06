//! Data and delete files in the JSON of the REST catalog spec.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::error::{ErrorKind, Result, ensure, err, quoted};
use crate::manifest::{Bounds, Counts, DataFile, FileContent};
use crate::record::field_id::{DELETE_FILE_PATH, DELETE_POS};
use crate::table::TableMetadata;
use crate::types::{Field, Schema, Type, Value};

/// How bounds are written in the REST catalog's JSON. The spec and Java disagree, and neither reads
/// the other's. It matters only for tasks that [keep statistics](crate::Scan::keep_statistics).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BoundsForm {
    /// As values of their columns' types, such as `5` or `"2024-01-31"`.
    Spec,
    /// As the bytes that a manifest holds, in hex.
    Java,
}

const CONTENTS: [(FileContent, &str); 3] = [
    (FileContent::Data, "data"),
    (FileContent::PositionDeletes, "position-deletes"),
    (FileContent::EqualityDeletes, "equality-deletes"),
];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct FileJson {
    spec_id: i32,
    content: String,
    pub(super) file_path: String,
    file_format: String,
    /// An array. Until 1.10, Java wrote an object by field id, without the nulls.
    #[serde(default)]
    partition: Json,
    file_size_in_bytes: i64,
    record_count: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    column_sizes: Option<MapJson<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value_counts: Option<MapJson<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    null_value_counts: Option<MapJson<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nan_value_counts: Option<MapJson<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lower_bounds: Option<MapJson<Json>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper_bounds: Option<MapJson<Json>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key_metadata: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    split_offsets: Option<Vec<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    equality_ids: Option<Vec<i32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sort_order_id: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_row_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) referenced_data_file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_offset: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_size_in_bytes: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct MapJson<V> {
    #[serde(default)]
    keys: Vec<i32>,
    #[serde(default = "Vec::new")]
    values: Vec<V>,
}

impl<V> MapJson<V> {
    fn new(pairs: impl Iterator<Item = (i32, V)>) -> Self {
        let (keys, values) = pairs.unzip();
        Self { keys, values }
    }

    fn into_pairs(self) -> Result<Vec<(i32, V)>> {
        ensure!(
            self.keys.len() == self.values.len(),
            InvalidInput,
            "a map has not as many values as keys"
        );
        Ok(self.keys.into_iter().zip(self.values).collect())
    }
}

/// The types that give the JSON of a table's files its meaning.
pub(super) struct Types {
    partitions: HashMap<i32, Vec<Field>>,
    columns: HashMap<i32, Type>,
}

impl Types {
    pub(super) fn new(metadata: &TableMetadata, schema: &Schema) -> Self {
        let partitions = metadata.specs().iter().map(|it| (it.id(), metadata.partition_type(it)));
        let mut columns =
            HashMap::from([(DELETE_FILE_PATH, Type::String), (DELETE_POS, Type::Long)]);
        // Later schemas have the wider types, which older bounds fit too.
        for schema in metadata.schemas().iter().chain([schema, metadata.current_schema()]) {
            let mut fields = Vec::from_iter(schema.fields());
            while let Some(field) = fields.pop() {
                fields.extend(field.field_type().children());
                if field.field_type().has_values() {
                    columns.insert(field.id(), field.field_type().clone());
                }
            }
        }
        Self { partitions: partitions.collect(), columns }
    }

    fn partition(&self, spec_id: Option<i32>) -> Result<&[Field]> {
        let fields = spec_id.and_then(|id| self.partitions.get(&id));
        fields
            .map(Vec::as_slice)
            .ok_or_else(|| err!(InvalidInput, "the table lacks its partition spec"))
    }
}

impl FileJson {
    pub(super) fn new(file: &DataFile<'_>, types: &Types, form: BoundsForm) -> Result<Self> {
        let fields =
            types.partition(file.spec_id()).map_err(|error| error.at(quoted(file.file_path())))?;
        let partition = file.partition().iter().zip(fields).map(|(value, field)| {
            value.map_or(Json::Null, |value| {
                value.clone().cast(field.field_type()).unwrap_or(value).to_json()
            })
        });
        let counts = |counts: Counts<'_>| (!counts.is_empty()).then(|| MapJson::new(counts.iter()));
        // A bound that is no value of its column's type is left out, which only loses precision.
        let bound = |(id, bytes): (i32, &[u8])| match form {
            BoundsForm::Spec => {
                Some((id, Value::decode(types.columns.get(&id)?, bytes)?.to_json()))
            }
            BoundsForm::Java => Some((id, hex::encode_upper(bytes).into())),
        };
        let bounds = |bounds: Bounds<'_>| {
            (!bounds.is_empty()).then(|| MapJson::new(bounds.iter().filter_map(bound)))
        };
        Ok(Self {
            spec_id: file.spec_id().unwrap_or(0),
            content: CONTENTS[file.content() as usize].1.into(),
            file_path: file.file_path().into(),
            file_format: file.file_format().to_string().to_ascii_lowercase(),
            partition: partition.collect(),
            file_size_in_bytes: file.file_size_in_bytes(),
            record_count: file.record_count(),
            column_sizes: counts(file.column_sizes()),
            value_counts: counts(file.value_counts()),
            null_value_counts: counts(file.null_value_counts()),
            nan_value_counts: counts(file.nan_value_counts()),
            lower_bounds: bounds(file.lower_bounds()),
            upper_bounds: bounds(file.upper_bounds()),
            key_metadata: file.key_metadata().map(hex::encode_upper),
            split_offsets: file.split_offsets().map(Vec::from_iter),
            equality_ids: file.equality_ids().map(Vec::from_iter),
            sort_order_id: file.sort_order_id(),
            first_row_id: file.first_row_id(),
            referenced_data_file: file.referenced_data_file().map(Into::into),
            content_offset: file.content_offset(),
            content_size_in_bytes: file.content_size_in_bytes(),
        })
    }

    pub(super) fn is_puffin(&self) -> bool {
        self.file_format.eq_ignore_ascii_case("puffin")
    }

    /// The file, which writers refuse, since it may lack metrics.
    pub(super) fn into_file(self, types: &Types) -> Result<DataFile<'static>> {
        let path = quoted(&self.file_path);
        self.convert(types).map_err(|error| error.at(path).with_kind(ErrorKind::InvalidInput))
    }

    fn convert(self, types: &Types) -> Result<DataFile<'static>> {
        let name = self.content.to_ascii_lowercase().replace('_', "-");
        let content = CONTENTS.iter().find(|(_, known)| *known == name);
        let content = content
            .ok_or_else(|| err!(InvalidInput, "the content {} is unknown", quoted(&name)))?
            .0;
        let partition = read_partition(&self.partition, types.partition(Some(self.spec_id))?)?;
        let mut file = DataFile::new(
            self.file_path,
            self.file_format.parse()?,
            self.record_count,
            self.file_size_in_bytes,
        )
        .with_content(content)
        .with_spec_id(self.spec_id)
        .with_partition(partition)
        .with_optional_numbers(
            self.sort_order_id,
            [self.first_row_id, self.content_offset, self.content_size_in_bytes],
        );
        let [lower, upper] = read_bounds([self.lower_bounds, self.upper_bounds], types)?;
        let key_metadata = self.key_metadata.map(hex::decode).transpose();
        macro_rules! set {
            ($($value:expr => $setter:ident,)*) => {
                $(if let Some(value) = $value {
                    file = file.$setter(value);
                })*
            };
        }
        set! {
            self.column_sizes.map(MapJson::into_pairs).transpose()? => with_column_sizes,
            self.value_counts.map(MapJson::into_pairs).transpose()? => with_value_counts,
            self.null_value_counts.map(MapJson::into_pairs).transpose()? => with_null_value_counts,
            self.nan_value_counts.map(MapJson::into_pairs).transpose()? => with_nan_value_counts,
            lower => with_lower_bounds,
            upper => with_upper_bounds,
            key_metadata.map_err(|_| err!(InvalidInput, "its key metadata is not hex"))? => with_key_metadata,
            self.split_offsets => with_split_offsets,
            self.equality_ids => with_equality_ids,
            self.referenced_data_file => with_referenced_data_file,
        }
        Ok(file.marked_as_trimmed())
    }
}

fn read_partition(json: &Json, fields: &[Field]) -> Result<Vec<Option<Value<'static>>>> {
    let fits = match json {
        Json::Array(values) => values.len() == fields.len(),
        Json::Object(values) => {
            values.keys().all(|key| fields.iter().any(|it| it.id().to_string() == *key))
        }
        other => other.is_null() && fields.is_empty(),
    };
    ensure!(
        fits,
        InvalidInput,
        "its partition does not suit the {} fields of its spec",
        fields.len()
    );
    let value = |(position, field): (usize, &Field)| {
        let value = json.get(position).or_else(|| json.get(field.id().to_string()));
        // Without the type, the value can only be taken as it is written.
        match (field.field_type(), value.unwrap_or(&Json::Null)) {
            (Type::Unknown, Json::String(text)) => Ok(Some(text.clone().into())),
            (Type::Unknown, number) => Value::from_json(&Type::Long, number),
            (field_type, value) => Value::from_json(field_type, value),
        }
    };
    fields.iter().enumerate().map(value).collect()
}

type BoundPairs = Option<Vec<(i32, Vec<u8>)>>;

/// Reads a file's lower and upper bounds in either [form](BoundsForm).
///
/// A string such as `"CAFE"` could be either. The file's other bounds nearly always tell which form
/// it has. If they do not, such a bound is left out, since a wrong one could hide rows.
fn read_bounds(maps: [Option<MapJson<Json>>; 2], types: &Types) -> Result<[BoundPairs; 2]> {
    let [lower, upper] = maps.map(|map| map.map(MapJson::into_pairs).transpose());
    let maps = [lower?, upper?];
    let as_hex = |json: &Json| hex::decode(json.as_str()?).ok();
    let all = || maps.iter().flatten().flatten();
    let may_be_hex_text = |id| {
        let field_type = types.columns.get(id);
        field_type.is_none_or(|it| {
            matches!(it, Type::String | Type::Decimal { .. } | Type::Binary | Type::Fixed(_))
        })
    };
    let form = match all().all(|(_, json)| as_hex(json).is_some()) {
        true => all().any(|(id, _)| !may_be_hex_text(id)).then_some(BoundsForm::Java),
        false => Some(BoundsForm::Spec),
    };
    let read = |(id, json): &(i32, Json)| {
        let bytes = match (form, types.columns.get(id)) {
            (Some(BoundsForm::Java), _) | (_, Some(Type::Binary | Type::Fixed(_))) => as_hex(json)?,
            (Some(BoundsForm::Spec), Some(field_type)) => {
                Value::from_json(field_type, json).ok()??.to_bytes()
            }
            _ => return None,
        };
        Some((*id, bytes))
    };
    Ok(maps.each_ref().map(|map| Some(map.as_ref()?.iter().filter_map(read).collect())))
}
