//! The record schemas that go in the header of a new file, as Java would write them.

use std::collections::HashSet;

use serde_json::{Value as Json, json};
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use super::MAX_PARTITION_FIELDS;
use super::columns::{Column, ColumnType, MANIFEST_ENTRY, MANIFEST_FILE, Presence};
use super::partition::decimal_width;
use crate::error::{Result, ensure, err, quoted};
use crate::types::{Field, FormatVersion, Schema, Type};

/// A record's schema as Avro JSON and as Iceberg JSON, for the header keys `avro.schema` and
/// `iceberg.schema`.
#[derive(Clone, Debug)]
pub(crate) struct RecordSchema {
    pub(crate) avro: String,
    pub(crate) iceberg: String,
}

impl RecordSchema {
    pub(crate) fn manifest_entry(version: FormatVersion, partition: &[Field]) -> Result<Self> {
        let within = partition.len() <= MAX_PARTITION_FIELDS;
        ensure!(within, Limit, "over the limit of {MAX_PARTITION_FIELDS} partition fields");
        for field in partition {
            let (name, field_type) = (quoted(field.name()), field.field_type());
            let known = field_type.min_format_version() <= version;
            ensure!(
                known,
                InvalidInput,
                "partition field {name}: format version {version} has no {field_type}"
            );
        }
        Self::new("manifest_entry", fields(MANIFEST_ENTRY, version, partition))
    }

    pub(crate) fn manifest_file(version: FormatVersion) -> Result<Self> {
        Self::new("manifest_file", fields(MANIFEST_FILE, version, &[]))
    }

    fn new(name: &str, fields: Vec<Field>) -> Result<Self> {
        let avro = Converter::default().record(name, &fields)?.to_string();
        Ok(Self { avro, iceberg: Schema::new(0, fields)?.to_json() })
    }
}

/// The columns that `version` has, as Iceberg fields.
fn fields(columns: &[Column], version: FormatVersion, partition: &[Field]) -> Vec<Field> {
    let stored =
        |c: &&Column| matches!(c.presence(version), Presence::Required | Presence::Optional);
    columns.iter().filter(stored).map(|column| field(column, version, partition)).collect()
}

fn field(column: &Column, version: FormatVersion, partition: &[Field]) -> Field {
    let part = |column| Box::new(field(column, version, partition));
    let field_type = match column.column_type {
        ColumnType::Boolean => Type::Boolean,
        ColumnType::Int => Type::Int,
        ColumnType::Long => Type::Long,
        ColumnType::Text => Type::String,
        ColumnType::Binary => Type::Binary,
        ColumnType::Partition => Type::Struct(partition.to_vec()),
        ColumnType::Record(columns) => Type::Struct(fields(columns, version, partition)),
        ColumnType::List(element) => Type::List(part(element)),
        ColumnType::Map([key, value]) => Type::Map(part(key), part(value)),
    };
    Field::new(column.id, column.name, column.presence(version) == Presence::Required, field_type)
}

/// Converts Iceberg types to Avro types.
#[derive(Default)]
struct Converter {
    /// The named types emitted so far. Avro allows only one definition of each name.
    defined: HashSet<String>,
}

impl Converter {
    fn record<'f>(
        &mut self,
        name: &str,
        fields: impl IntoIterator<Item = &'f Field>,
    ) -> Result<Json> {
        let (mut names, mut converted) = (HashSet::new(), Vec::new());
        for field in fields {
            let name = avro_name(field.name());
            ensure!(!name.is_empty(), InvalidInput, "a partition field has no name");
            let unique = names.insert(name.clone());
            ensure!(
                unique,
                InvalidInput,
                "two partition fields have the Avro name {}",
                quoted(name)
            );
            let mut node = json!({"name": name, "field-id": field.id()});
            node["type"] = self.convert(field)?;
            if !field.is_required() {
                node["default"] = Json::Null;
                if node["type"] != "null" {
                    node["type"] = Json::Array(vec!["null".into(), node["type"].take()]);
                }
            }
            if name != field.name() {
                node["iceberg-field-name"] = field.name().into();
            }
            converted.push(node);
        }
        Ok(json!({"type": "record", "name": name, "fields": converted}))
    }

    fn convert(&mut self, field: &Field) -> Result<Json> {
        let timestamp = |unit: &str, utc: bool| json!({"type": "long", "logicalType": unit, "adjust-to-utc": utc});
        Ok(match field.field_type() {
            Type::Unknown => "null".into(),
            Type::Binary => "bytes".into(),
            same @ (Type::Boolean | Type::Int | Type::Long | Type::Float | Type::Double | Type::String) => {
                same.to_string().into()
            }
            Type::Date => json!({"type": "int", "logicalType": "date"}),
            Type::Time => json!({"type": "long", "logicalType": "time-micros"}),
            Type::Timestamp => timestamp("timestamp-micros", false),
            Type::Timestamptz => timestamp("timestamp-micros", true),
            Type::TimestampNs => timestamp("timestamp-nanos", false),
            Type::TimestamptzNs => timestamp("timestamp-nanos", true),
            Type::Uuid => self.fixed("uuid_fixed".into(), json!({"size": 16, "logicalType": "uuid"})),
            Type::Fixed(size) => self.fixed(format!("fixed_{size}"), json!({"size": size})),
            &Type::Decimal { precision: p @ 1..=38, scale: s } if s <= p => self.fixed(
                format!("decimal_{p}_{s}"),
                json!({"size": decimal_width(p), "logicalType": "decimal", "precision": p, "scale": s}),
            ),
            Type::Struct(fields) => self.record(&format!("r{}", field.id()), fields)?,
            Type::List(element) => {
                json!({"type": "array", "items": self.convert(element)?, "element-id": element.id()})
            }
            Type::Map(key, value) => {
                let pair = self.record(&format!("k{}_v{}", key.id(), value.id()), [&**key, value])?;
                json!({"type": "array", "items": pair, "logicalType": "map"})
            }
            other => {
                let name = quoted(field.name());
                return Err(err!(InvalidInput, "partition field {name}: Avro cannot hold a {other}"));
            }
        })
    }

    /// Defines a `fixed` type on its first use, and refers to it by name afterwards.
    fn fixed(&mut self, name: String, mut node: Json) -> Json {
        if !self.defined.insert(name.clone()) {
            return name.into();
        }
        node["type"] = "fixed".into();
        node["name"] = name.into();
        node
    }
}

/// Makes a valid Avro name as Java does. Letters and digits of every script are kept, a leading
/// digit gets an underscore before it, and any other UTF-16 unit except `_` becomes `_x` and its
/// hex code.
fn avro_name(name: &str) -> String {
    let mut escaped = String::with_capacity(name.len());
    for (index, unit) in name.encode_utf16().enumerate() {
        match char::from_u32(unit.into()) {
            Some(c) if c == '_' || c.general_category_group() == GeneralCategoryGroup::Letter => {
                escaped.push(c);
            }
            Some(c) if c.general_category() == GeneralCategory::DecimalNumber => {
                escaped.extend((index == 0).then_some('_'));
                escaped.push(c);
            }
            _ => escaped += &format!("_x{unit:X}"),
        }
    }
    escaped
}
