//! The format version, content, partition type and header keys of a manifest to be written.

use std::sync::Arc;

use super::properties::{Properties, set, set_schema};
use super::{FileHeader, ManifestContent, fixed};
use crate::error::{Result, ensure};
use crate::record::{FixedEncoding, entry_schema};
use crate::types::{Field, FormatVersion, PartitionSpec, Schema, Type};

/// Describes the manifests to be written: format version, content, schema and partition spec.
///
/// Make one and use it for many manifests; clones are cheap. To write a manifest like one that you
/// are reading, take [`ManifestReader::metadata`](super::ManifestReader::metadata).
///
/// There is an example at [`ManifestWriter`](crate::ManifestWriter).
#[derive(Clone, Debug)]
pub struct ManifestMetadata(Arc<Inner>);

#[derive(Clone, Debug)]
struct Inner {
    format_version: FormatVersion,
    content: ManifestContent,
    spec_id: Option<i32>,
    partition_type: Vec<Field>,
    fixed_encoding: FixedEncoding,
    properties: Properties,
}

impl ManifestMetadata {
    /// Metadata for manifests of a table with `schema`, whose files are partitioned by `spec`.
    ///
    /// # Errors
    /// If the spec does not suit the schema, or the format version cannot hold the content or a
    /// partition type.
    pub fn new(
        format_version: FormatVersion,
        content: ManifestContent,
        schema: &Schema,
        spec: &PartitionSpec,
    ) -> Result<Self> {
        Self::with_partition_type(
            format_version,
            content,
            schema,
            spec,
            spec.partition_type(schema)?,
        )
    }

    /// Like [`new`](Self::new), with an explicit partition type. `schema` alone may not determine
    /// it, for example when a source column was dropped.
    pub(crate) fn with_partition_type(
        format_version: FormatVersion,
        content: ManifestContent,
        schema: &Schema,
        spec: &PartitionSpec,
        partition_type: Vec<Field>,
    ) -> Result<Self> {
        let mut properties = Properties::new();
        set(&mut properties, "schema", schema.to_json());
        set(&mut properties, "schema-id", schema.id());
        set(&mut properties, "partition-spec", spec.fields_json());
        let (spec_id, fixed_encoding) = (Some(spec.id()), FixedEncoding::Spec);
        Self::complete(Inner {
            format_version,
            content,
            spec_id,
            partition_type,
            fixed_encoding,
            properties,
        })
    }

    /// The metadata for a copy of the manifest that has this header. `content` and `spec_id`, if
    /// given, override the header's values.
    pub(super) fn from_header(
        header: &FileHeader<'_>,
        content: Option<ManifestContent>,
        spec_id: Option<i32>,
        fixed_encoding: FixedEncoding,
    ) -> Result<Self> {
        // Values that do not parse are carried over as they are.
        let (schema, spec) =
            (header.schema().ok().flatten(), header.partition_spec().ok().flatten());
        let mut properties = header.carried_properties();
        let mut partition_type = header.plan.partition_type().to_vec();
        if let Some(schema) = schema.as_ref().filter(|_| header.get("schema-id").is_none()) {
            set(&mut properties, "schema-id", schema.id());
        }
        if let Some(spec) = &spec {
            // Some headers have the whole spec object, or fields without ids.
            set(&mut properties, "partition-spec", spec.fields_json());
            refine_partition_type(
                &mut partition_type,
                header.plan.has_partition_ids(),
                spec,
                schema.as_ref(),
            )?;
        }
        let stated = match header.get("content") {
            Some(b"deletes") => ManifestContent::Deletes,
            _ => ManifestContent::Data,
        };
        Self::complete(Inner {
            format_version: header.format_version(),
            content: content.unwrap_or(stated),
            spec_id: spec_id.or(spec.map(|spec| spec.id())).or(header.spec_id()?),
            partition_type,
            fixed_encoding,
            properties,
        })
    }

    /// Sets the header keys that are derived from the other fields.
    fn complete(mut inner: Inner) -> Result<Self> {
        let Inner { format_version: version, content, .. } = inner;
        let properties = &mut inner.properties;
        set_schema(properties, version, &*entry_schema(version, &inner.partition_type)?);
        if version == FormatVersion::V1 {
            ensure!(
                content == ManifestContent::Data,
                InvalidInput,
                "format version 1 cannot hold deletes"
            );
            properties.remove("content");
        } else {
            set(properties, "content", content);
        }
        if let Some(spec_id) = inner.spec_id {
            set(properties, "partition-spec-id", spec_id);
        }
        if fixed::has_fixed(&inner.partition_type) {
            set(properties, fixed::HEADER_KEY, fixed::header_value(inner.fixed_encoding));
        }
        Ok(Self(Arc::new(inner)))
    }

    /// The same metadata for another format version.
    ///
    /// # Errors
    /// If that version cannot hold the content or a partition type.
    pub fn with_format_version(self, format_version: FormatVersion) -> Result<Self> {
        Self::complete(Inner { format_version, ..Arc::unwrap_or_clone(self.0) })
    }

    /// Chooses how `fixed[N]` partition values are written. Java reads only
    /// [`FixedEncoding::Java`], and other engines only the default.
    #[must_use]
    pub fn with_fixed_encoding(mut self, encoding: FixedEncoding) -> Self {
        let inner = Arc::make_mut(&mut self.0);
        inner.fixed_encoding = encoding;
        if let Some(value) = inner.properties.get_mut(fixed::HEADER_KEY) {
            *value = fixed::header_value(encoding).into();
        }
        self
    }

    /// The format version.
    pub fn format_version(&self) -> FormatVersion {
        self.0.format_version
    }

    /// Whether the manifests list data files or delete files.
    pub fn content(&self) -> ManifestContent {
        self.0.content
    }

    /// The fields of a partition tuple.
    pub fn partition_type(&self) -> &[Field] {
        &self.0.partition_type
    }

    /// The Avro schema of `manifest_entry` for this version and partition type, as JSON.
    pub fn avro_schema(&self) -> &str {
        super::properties::avro_schema(&self.0.properties)
    }

    pub(super) fn spec_id(&self) -> Option<i32> {
        self.0.spec_id
    }

    pub(super) fn fixed_encoding(&self) -> FixedEncoding {
        self.0.fixed_encoding
    }

    pub(super) fn properties(&self) -> &Properties {
        &self.0.properties
    }
}

/// Completes the stored partition fields with the ids, names and logical types that the Avro schema
/// omitted but the header's spec and table schema provide.
fn refine_partition_type(
    stored: &mut [Field],
    has_ids: bool,
    spec: &PartitionSpec,
    schema: Option<&Schema>,
) -> Result<()> {
    if stored.len() != spec.fields().len() {
        return Ok(());
    }
    for (stored, field) in stored.iter_mut().zip(spec.fields()) {
        if has_ids && stored.id() != field.field_id() {
            // Summaries are listed in the spec's order, so tuples in a different order would get
            // the wrong summaries.
            let moved = spec.fields().iter().any(|other| other.field_id() == stored.id());
            ensure!(
                !moved,
                Unsupported,
                "the partition fields are not in the order of the header's spec"
            );
            continue;
        }
        let declared = schema.and_then(|schema| field.result_type(schema).ok());
        let field_type = declared.filter(|declared| adds_annotation(declared, stored.field_type()));
        let field_type = field_type.unwrap_or_else(|| stored.field_type().clone());
        *stored = Field::optional(field.field_id(), field.name(), field_type);
    }
    Ok(())
}

/// Whether `stored` is what `declared` reads as when its Avro type lacks an annotation.
fn adds_annotation(declared: &Type, stored: &Type) -> bool {
    use Type::*;
    matches!(
        (stored, declared),
        (Int, Date)
            | (Long, Time | Timestamp | Timestamptz | TimestampNs | TimestamptzNs)
            | (Timestamp, Timestamptz)
            | (TimestampNs, TimestamptzNs)
            | (Fixed(16), Uuid)
    )
}
