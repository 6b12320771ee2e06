//! The first metadata of a table.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value as Json, json};

use crate::error::{Result, ensure, quoted};
use crate::manifest::{ManifestContent, ManifestMetadata};
use crate::table::now_ms;
use crate::table::{Properties, TableMetadata};
use crate::types::{
    FIRST_PARTITION_FIELD_ID, Field, FormatVersion, PartitionSpec, Schema, Transform, Type,
};

/// Ids above this are reserved for metadata columns.
const MAX_FIELD_ID: i32 = i32::MAX - 200;

/// What a new table is to be. There is an example at [`DirectoryCatalog`](super::DirectoryCatalog).
#[derive(Clone, Debug)]
#[must_use]
pub struct TableDefinition {
    format_version: FormatVersion,
    schema: Schema,
    spec: PartitionSpec,
    properties: BTreeMap<String, String>,
}

impl TableDefinition {
    /// An unpartitioned table with no properties. Deletion vectors need format version 3, which
    /// some engines do not read yet.
    pub fn new(format_version: FormatVersion, schema: Schema) -> Self {
        Self { format_version, schema, spec: PartitionSpec::default(), properties: BTreeMap::new() }
    }

    /// Partitions it.
    pub fn partitioned_by(self, spec: PartitionSpec) -> Self {
        Self { spec, ..self }
    }

    /// Chooses another format version.
    pub fn format_version(self, format_version: FormatVersion) -> Self {
        Self { format_version, ..self }
    }

    /// Sets a table property.
    pub fn property(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.properties.insert(key.into(), value.into());
        self
    }

    /// The metadata of an empty table of this definition, with a new uuid. `location` is the
    /// table's folder. Nothing is written: your own catalog stores its
    /// [JSON](TableMetadata::as_json).
    ///
    /// # Errors
    /// If the spec does not suit the schema, the format version lacks a type, or an id, name or
    /// property is one that other engines refuse.
    pub fn to_metadata(&self, location: &str) -> Result<TableMetadata> {
        let Self { format_version: version, schema, spec, properties } = self;
        let is_stated = properties.contains_key("format-version");
        ensure!(!is_stated, InvalidInput, "`format-version` is not a table property");
        ManifestMetadata::new(*version, ManifestContent::Data, schema, spec)?;
        self.check_spec()?;
        for &id in schema.identifier_field_ids() {
            let is_key = schema.is_key_column(id, false);
            ensure!(
                is_key,
                InvalidInput,
                "the identifier field {id} is no required column that can be a key"
            );
        }
        let partition_ids = spec.fields().iter().map(|field| field.field_id());
        let schema_json: Json = schema.to_json().parse().map_err(std::io::Error::from)?;
        let mut table = json!({
            "format-version": version.number(),
            "table-uuid": uuid::Uuid::new_v4().to_string(),
            "location": location,
            "last-updated-ms": now_ms(),
            "last-column-id": last_column_id(&mut schema.fields().iter(), *version)?,
            "schemas": [&schema_json],
            "current-schema-id": schema.id(),
            "partition-specs": [{"spec-id": spec.id(), "fields": spec.fields_json()}],
            "default-spec-id": spec.id(),
            "last-partition-id": partition_ids.max().unwrap_or(FIRST_PARTITION_FIELD_ID - 1),
            "sort-orders": [{"order-id": 0, "fields": []}],
            "default-sort-order-id": 0,
            "properties": properties,
            "current-snapshot-id": -1,
            "refs": {},
            "snapshots": [],
            "snapshot-log": [],
            "metadata-log": [],
        });
        if *version == FormatVersion::V1 {
            table["schema"] = schema_json;
            table["partition-spec"] = spec.fields_json();
        } else {
            table["last-sequence-number"] = 0.into();
        }
        if *version >= FormatVersion::V3 {
            table["current-snapshot-id"] = Json::Null;
            table["next-row-id"] = 0.into();
        }
        let metadata = TableMetadata::from_json(table.to_string().as_bytes())?;
        Properties::of(&metadata).check_all()?;
        Ok(metadata)
    }

    /// The REST spec's `CreateTableRequest`.
    #[cfg(feature = "rest")]
    pub(crate) fn to_rest_request(&self, name: &str, location: Option<&str>) -> Result<Json> {
        _ = self.to_metadata(location.unwrap_or(name))?;
        let mut body = json!({
            "name": name,
            "schema": self.schema.to_json().parse::<Json>().map_err(std::io::Error::from)?,
            "partition-spec": {"spec-id": self.spec.id(), "fields": self.spec.fields_json()},
            "properties": self.properties,
            "stage-create": false,
        });
        body["properties"]["format-version"] = self.format_version.number().to_string().into();
        if let Some(location) = location {
            body["location"] = location.into();
        }
        Ok(body)
    }

    fn check_spec(&self) -> Result<()> {
        let mut names = HashSet::new();
        for (field, next_id) in self.spec.fields().iter().zip(FIRST_PARTITION_FIELD_ID..) {
            let (name, source) = (field.name(), field.source_id());
            let column = self.schema.fields().iter().find(|column| column.name() == name);
            let is_plain = matches!(field.transform(), Transform::Identity | Transform::Void);
            let is_free = column.is_none_or(|column| column.id() == source && is_plain);
            let fault = if name.is_empty() || !is_free || !names.insert(name) {
                "its name is empty or taken"
            } else if !is_in_structs(self.schema.fields(), source) {
                "its source is missing, or in a list or map"
            } else if self.format_version == FormatVersion::V1 && field.field_id() != next_id {
                "format version 1 numbers them in order from 1000"
            } else {
                ""
            };
            ensure!(fault.is_empty(), InvalidInput, "partition field {}: {fault}", quoted(name));
        }
        Ok(())
    }
}

fn is_in_structs(fields: &[Field], id: i32) -> bool {
    fields.iter().any(|field| match field.field_type() {
        Type::Struct(inner) => is_in_structs(inner, id),
        _ => field.id() == id,
    })
}

/// Also checks each field on the way.
fn last_column_id(fields: &mut dyn Iterator<Item = &Field>, version: FormatVersion) -> Result<i32> {
    let mut last = 0;
    for field in fields {
        let (id, name, since) =
            (field.id(), quoted(field.name()), field.field_type().min_format_version());
        ensure!((0..=MAX_FIELD_ID).contains(&id), InvalidInput, "{name} cannot have the id {id}");
        ensure!(since <= version, InvalidInput, "the type of {name} needs format version {since}");
        let is_early = field.has_initial_default() && version < FormatVersion::V3;
        ensure!(!is_early, InvalidInput, "the initial default of {name} needs format version 3");
        let is_unfillable = field.is_required() && *field.field_type() == Type::Unknown;
        ensure!(!is_unfillable, InvalidInput, "{name} is always null, so it must be optional");
        last = last.max(id).max(last_column_id(&mut field.field_type().children(), version)?);
    }
    Ok(last)
}
