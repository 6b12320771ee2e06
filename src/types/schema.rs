//! Table schemas, and their conversion to and from JSON.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::data_type::{ANNOTATIONS, Field, Type};
use super::json::{self, int, ints, optional, required};
use crate::error::{Result, ensure, err, quoted};

/// The columns of a table.
///
/// ```
/// use iceberg_manifest::{Field, Schema, Type};
///
/// let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
/// assert_eq!(Schema::from_json(&schema.to_json())?, schema);
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Schema {
    id: i32,
    fields: Vec<Field>,
    identifier_field_ids: Vec<i32>,
}

impl Schema {
    /// Creates a schema with the given top-level fields.
    ///
    /// # Errors
    /// If two fields share an id, or two fields of one struct share a name.
    pub fn new(id: i32, fields: impl IntoIterator<Item = Field>) -> Result<Self> {
        let fields: Vec<Field> = fields.into_iter().collect();
        check_unique(&mut fields.iter(), &mut HashSet::new())?;
        Ok(Self { id, fields, identifier_field_ids: Vec::new() })
    }

    /// Parses a schema from the spec's JSON serialization. Docs, defaults and identifier fields are
    /// kept for [`to_json`](Self::to_json).
    ///
    /// # Errors
    /// If the text is not a schema, or nests more than 128 JSON levels deep.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_json_value(&json::parse(text)?)
    }

    pub(crate) fn from_json_value(object: &Json) -> Result<Self> {
        let id = optional(object, "schema-id", int)?.unwrap_or(0);
        let identifier_field_ids = optional(object, "identifier-field-ids", ints)?;
        let schema = Self::new(id, parse_fields(object)?)?;
        Ok(Self { identifier_field_ids: identifier_field_ids.unwrap_or_default(), ..schema })
    }

    /// The schema in the spec's JSON serialization.
    pub fn to_json(&self) -> String {
        let mut object = struct_json(&self.fields);
        object["schema-id"] = self.id.into();
        if !self.identifier_field_ids.is_empty() {
            object["identifier-field-ids"] = json!(self.identifier_field_ids);
        }
        object.to_string()
    }

    /// The schema's id within its table.
    pub fn id(&self) -> i32 {
        self.id
    }

    /// The top-level fields.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The ids of the columns that together identify a row, if the table names any.
    pub fn identifier_field_ids(&self) -> &[i32] {
        &self.identifier_field_ids
    }

    /// The field with this id, at any depth.
    pub fn field(&self, id: i32) -> Option<&Field> {
        fn find(field: &Field, id: i32) -> Option<&Field> {
            if field.id == id {
                return Some(field);
            }
            field.field_type.children().find_map(|child| find(child, id))
        }
        self.fields.iter().find_map(|field| find(field, id))
    }

    /// Whether the column `id` can be an identifier field or an equality delete column. It must be
    /// a primitive other than a float or double, and not be inside a list or map. Unless
    /// `may_be_null` is set, the column and every struct around it must also be required.
    pub(crate) fn is_key_column(&self, id: i32, may_be_null: bool) -> bool {
        fn find(fields: &[Field], id: i32, may_be_null: bool) -> bool {
            use Type::*;
            fields.iter().filter(|it| it.required || may_be_null).any(|it| match &it.field_type {
                Struct(inner) => find(inner, id, may_be_null),
                Float | Double | Variant | List(_) | Map(..) => false,
                _ => it.id == id,
            })
        }
        find(&self.fields, id, may_be_null)
    }
}

/// Checks that ids are unique in the whole schema, and that names are unique within each struct.
fn check_unique(fields: &mut dyn Iterator<Item = &Field>, ids: &mut HashSet<i32>) -> Result<()> {
    let mut names = HashSet::new();
    for Field { id, name, field_type, .. } in fields {
        ensure!(ids.insert(*id), InvalidInput, "two fields have the id {id}");
        ensure!(names.insert(name), InvalidInput, "two fields are named {}", quoted(name));
        check_unique(&mut field_type.children(), ids)?;
    }
    Ok(())
}

fn parse_fields(object: &Json) -> Result<Vec<Field>> {
    required(object, "fields", Json::as_array)?.iter().map(parse_field).collect()
}

fn parse_field(object: &Json) -> Result<Field> {
    let name = required(object, "name", Json::as_str)?;
    let parse = || -> Result<Field> {
        Ok(Field {
            id: required(object, "id", int)?,
            name: name.into(),
            required: required(object, "required", Json::as_bool)?,
            field_type: parse_type(required(object, "type", Some)?)?,
            annotations: ANNOTATIONS
                .into_iter()
                .filter_map(|key| Some((key, object.get(key)?.clone())))
                .collect(),
        })
    };
    parse().map_err(|error| error.at(format_args!("field {}", quoted(name))))
}

fn parse_type(node: &Json) -> Result<Type> {
    if let Some(name) = node.as_str() {
        return name.parse();
    }
    // Parses a list's element, or a map's key or value. Map keys are always required.
    let part = |name: &str| -> Result<Box<Field>> {
        let id = required(node, &format!("{name}-id"), int)?;
        let is_required =
            name == "key" || required(node, &format!("{name}-required"), Json::as_bool)?;
        Ok(Box::new(Field::new(id, name, is_required, parse_type(required(node, name, Some)?)?)))
    };
    match required(node, "type", Json::as_str)? {
        "struct" => Ok(Type::Struct(parse_fields(node)?)),
        "list" => Ok(Type::List(part("element")?)),
        "map" => Ok(Type::Map(part("key")?, part("value")?)),
        other => Err(err!(InvalidInput, "{} is not a nested type", quoted(other))),
    }
}

fn struct_json(fields: &[Field]) -> Json {
    let fields = fields.iter().map(|field| {
        let mut object = json!({"id": field.id, "name": field.name, "required": field.required});
        object["type"] = type_json(&field.field_type);
        for (key, value) in &field.annotations {
            object[key] = value.clone();
        }
        object
    });
    json!({"type": "struct", "fields": fields.collect::<Json>()})
}

fn type_json(field_type: &Type) -> Json {
    match field_type {
        Type::Struct(fields) => struct_json(fields),
        Type::List(element) => json!({
            "type": "list",
            "element-id": element.id,
            "element": type_json(&element.field_type),
            "element-required": element.required,
        }),
        Type::Map(key, value) => json!({
            "type": "map",
            "key-id": key.id,
            "key": type_json(&key.field_type),
            "value-id": value.id,
            "value": type_json(&value.field_type),
            "value-required": value.required,
        }),
        other => other.to_string().into(),
    }
}
