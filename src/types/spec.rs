//! Partition specs, and their conversion to and from JSON.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::json::{self, int, ints, optional, required};
use super::{Field, Schema, Transform, Type};
use crate::error::{Result, ensure, err, quoted};

/// The id of the first partition field. In format version 1, fields without ids are numbered from
/// this one in order.
pub(crate) const FIRST_PARTITION_FIELD_ID: i32 = 1000;

/// One field of a partition tuple: a transform of a column.
///
/// There is an example at [`PartitionSpec`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PartitionField {
    /// Never empty. Only unknown transforms take more than one column.
    source_ids: Vec<i32>,
    field_id: i32,
    name: String,
    transform: Transform,
}

impl PartitionField {
    /// A field that applies `transform` to the column `source_id`. Field ids start at 1000 by
    /// convention.
    pub fn new(
        source_id: i32,
        field_id: i32,
        name: impl Into<String>,
        transform: Transform,
    ) -> Self {
        Self { source_ids: vec![source_id], field_id, name: name.into(), transform }
    }

    /// The id of the column that the values derive from (the first, if there are several).
    pub fn source_id(&self) -> i32 {
        self.source_ids[0]
    }

    /// The id of this field in the partition tuple.
    pub fn field_id(&self) -> i32 {
        self.field_id
    }

    /// The field's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The transform that computes the field's values from the source column.
    pub fn transform(&self) -> &Transform {
        &self.transform
    }

    /// The type of this field's values in a table with `schema`.
    pub(crate) fn result_type(&self, schema: &Schema) -> Result<Type> {
        let (id, transform) = (self.source_id(), &self.transform);
        let result = match schema.field(id).map(Field::field_type) {
            Some(source) => transform.result_type(source).ok_or_else(|| {
                let (transform, source) = (quoted(transform.to_string()), source.escaped());
                err!(InvalidInput, "the transform {transform} does not apply to {source}")
            }),
            // A void field can outlive its source column. Its values are all null, so any type
            // does.
            None if *transform == Transform::Void => Ok(Type::Int),
            None => Err(err!(InvalidInput, "the schema has no column with the id {id}")),
        };
        result.map_err(|error| error.at(format_args!("partition field {}", quoted(&self.name))))
    }

    fn from_json(object: &Json, default_id: i32) -> Result<Self> {
        let source_ids = match optional(object, "source-ids", ints)? {
            Some(ids) if !ids.is_empty() => ids,
            _ => vec![required(object, "source-id", int)?],
        };
        // A known transform name with invalid arguments, or with several source columns, is treated
        // as an unknown transform: it may come from a later version of the spec.
        let transform = required(object, "transform", Json::as_str)?;
        let known = transform.parse().ok().filter(|_| source_ids.len() == 1);
        Ok(Self {
            source_ids,
            field_id: optional(object, "field-id", int)?.unwrap_or(default_id),
            name: required(object, "name", Json::as_str)?.into(),
            transform: known.unwrap_or_else(|| Transform::Unknown(transform.into())),
        })
    }

    fn to_json(&self) -> Json {
        let transform = self.transform.to_string();
        let mut object =
            json!({"name": self.name, "transform": transform, "field-id": self.field_id});
        match self.source_ids[..] {
            [id] => object["source-id"] = id.into(),
            _ => object["source-ids"] = json!(self.source_ids),
        }
        object
    }
}

/// How a table's files are partitioned. The default is spec 0, with no fields.
///
/// ```
/// use iceberg_manifest::{PartitionField, PartitionSpec, Transform};
///
/// let spec = PartitionSpec::new(0, [PartitionField::new(2, 1000, "ts_day", Transform::Day)])?;
/// assert_eq!(PartitionSpec::from_json(&spec.to_json())?, spec);
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PartitionSpec {
    id: i32,
    fields: Vec<PartitionField>,
}

impl PartitionSpec {
    /// Creates a spec with the given fields, in the order of the partition tuple.
    ///
    /// # Errors
    /// If two fields share an id.
    pub fn new(id: i32, fields: impl IntoIterator<Item = PartitionField>) -> Result<Self> {
        let fields: Vec<PartitionField> = fields.into_iter().collect();
        let mut ids = HashSet::new();
        for PartitionField { field_id, .. } in &fields {
            ensure!(
                ids.insert(field_id),
                InvalidInput,
                "two partition fields have the id {field_id}"
            );
        }
        Ok(Self { id, fields })
    }

    /// Parses a partition spec from JSON: either an object, or a bare array of fields, which gets
    /// the spec id 0.
    ///
    /// # Errors
    /// If the text is not a partition spec.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_json_value(&json::parse(text)?)
    }

    pub(crate) fn from_json_value(node: &Json) -> Result<Self> {
        let fields =
            node.as_array().map_or_else(|| required(node, "fields", Json::as_array), Ok)?;
        let numbered = fields.iter().zip(FIRST_PARTITION_FIELD_ID..);
        let fields = numbered.map(|(field, id)| PartitionField::from_json(field, id));
        Self::new(optional(node, "spec-id", int)?.unwrap_or(0), fields.collect::<Result<Vec<_>>>()?)
    }

    /// The partition spec as a JSON object.
    pub fn to_json(&self) -> String {
        json!({"spec-id": self.id, "fields": self.fields_json()}).to_string()
    }

    /// The fields alone as a JSON array, which is how a manifest's header stores a spec.
    pub(crate) fn fields_json(&self) -> Json {
        self.fields.iter().map(PartitionField::to_json).collect()
    }

    pub(crate) fn with_id(self, id: i32) -> Self {
        Self { id, ..self }
    }

    /// The spec's id within its table.
    pub fn id(&self) -> i32 {
        self.id
    }

    /// The fields, in tuple order.
    pub fn fields(&self) -> &[PartitionField] {
        &self.fields
    }

    /// The position of the field that holds the values of the column `id` unchanged.
    #[inline]
    pub(crate) fn identity_position(&self, id: i32) -> Option<usize> {
        let is_it =
            |it: &PartitionField| it.source_id() == id && it.transform == Transform::Identity;
        self.fields.iter().position(is_it)
    }

    /// Whether all files are in one partition: there are no fields, or only void ones.
    pub fn is_unpartitioned(&self) -> bool {
        self.fields.iter().all(|field| field.transform == Transform::Void)
    }

    /// The names and types of a partition tuple's values.
    ///
    /// # Errors
    /// If a source column is not in `schema`, or its transform is unknown or does not take it.
    pub fn partition_type(&self, schema: &Schema) -> Result<Vec<Field>> {
        let typed =
            |f: &PartitionField| Ok(Field::optional(f.field_id, &f.name, f.result_type(schema)?));
        self.fields.iter().map(typed).collect()
    }
}
