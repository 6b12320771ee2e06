//! Partition tuples in Avro.

use super::MAX_PARTITION_FIELDS;
use super::union::Union;
use crate::avro::{self, Cursor, Kind, put_bytes, put_long};
use crate::error::{Error, Result, ensure, err, quoted};
use crate::types::{FIRST_PARTITION_FIELD_ID, Field, Partition, Type, Value};

/// How a manifest stores partition values of type `fixed[N]`. Uuids and decimals are not affected.
///
/// No encoding suits every reader: Java fails on the spec's encoding, and the other engines fail on
/// Java's. This crate reads both.
///
/// ```
/// # use iceberg_manifest::*;
/// let schema = Schema::new(0, [Field::required(1, "key", Type::Fixed(4))])?;
/// let spec = PartitionSpec::new(0, [PartitionField::new(1, 1000, "key", Transform::Identity)])?;
/// let metadata = ManifestMetadata::new(FormatVersion::V2, ManifestContent::Data, &schema, &spec)?;
///
/// let mut bytes = Vec::new();
/// write_manifest(&mut bytes, &metadata.with_fixed_encoding(FixedEncoding::Java), &[])?;
/// assert_eq!(ManifestReader::new(&bytes)?.fixed_encoding(), Some(FixedEncoding::Java));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FixedEncoding {
    /// The bytes alone, as Avro specifies.
    #[default]
    Spec,
    /// A length and then the bytes, as Java Iceberg writes and expects.
    Java,
}

/// How to decode the partition tuples of one file.
#[derive(Debug, Default)]
pub(super) struct PartitionPlan {
    pub(super) fields: Vec<Field>,
    /// Whether every field has a `field-id` in the Avro schema.
    pub(super) has_ids: bool,
    storage: Vec<(Union, Storage)>,
}

/// How one partition value is encoded in Avro.
#[derive(Clone, Copy, Debug)]
enum Storage {
    Null,
    Int,
    Date,
    Long,
    /// A timestamp in milliseconds, which is converted to microseconds.
    Millis,
    Boolean,
    /// This many bytes, in the spec's binary single-value serialization.
    Fixed(usize),
    /// A length, then that many bytes in the spec's binary single-value serialization.
    LengthPrefixed,
    /// A uuid stored as a string.
    UuidText,
}

impl PartitionPlan {
    pub(super) fn compile(schema: &avro::Schema, fields: &[avro::Field]) -> Result<Self> {
        let within = fields.len() <= MAX_PARTITION_FIELDS;
        ensure!(within, Limit, "over the limit of {MAX_PARTITION_FIELDS} fields");
        let mut plan = Self { has_ids: true, ..Self::default() };
        for (field, default_id) in fields.iter().zip(FIRST_PARTITION_FIELD_ID..) {
            let name = field.attributes.text("iceberg-field-name").unwrap_or(&field.name);
            let at = |error: Error| error.at(quoted(name));
            let (union, node) = Union::of(schema, field.node).map_err(at)?;
            let (field_type, storage) = resolve(&schema[node]).map_err(at)?;
            let id = field.attributes.integer("field-id").and_then(|id| id.try_into().ok());
            plan.has_ids &= id.is_some();
            plan.fields.push(Field::optional(id.unwrap_or(default_id), name, field_type));
            plan.storage.push((union, storage));
        }
        Ok(plan)
    }

    /// Appends a tuple to `out` in its packed form, and returns the cursor after it.
    #[inline]
    pub(super) fn decode<'a>(
        &self,
        mut cursor: Cursor<'a>,
        fixed: FixedEncoding,
        out: &mut Vec<u8>,
    ) -> Result<Cursor<'a>> {
        for (field, &(union, storage)) in self.fields.iter().zip(&self.storage) {
            decode_value(&mut cursor, field.field_type(), union, storage, fixed, out)
                .map_err(|error| error.at(quoted(field.name())))?;
        }
        Ok(cursor)
    }
}

/// The Iceberg type that an Avro type represents, and how its values are encoded.
fn resolve(node: &avro::Node) -> Result<(Type, Storage)> {
    let attributes = &node.attributes;
    let utc = attributes.get("adjust-to-utc").is_some_and(|flag| flag == true || flag == "true");
    let zoned = |with, without| if utc { with } else { without };
    let decimal = || {
        let (precision, scale) = (attributes.integer("precision"), attributes.integer("scale"));
        let decimal = Type::decimal(precision.unwrap_or(0), scale.unwrap_or(0));
        decimal.ok_or_else(|| err!(Unsupported, "a decimal needs a precision from 1 to 38"))
    };
    Ok(match (&node.kind, attributes.text("logicalType").unwrap_or_default()) {
        (Kind::Null, _) => (Type::Unknown, Storage::Null),
        (Kind::Boolean, _) => (Type::Boolean, Storage::Boolean),
        (Kind::Int, "date") => (Type::Date, Storage::Date),
        (Kind::Int | Kind::Long, unit @ ("time-millis" | "local-timestamp-millis")) => {
            return Err(err!(Unsupported, "{unit} is not an Iceberg type"));
        }
        (Kind::Int, _) => (Type::Int, Storage::Int),
        (Kind::Long, "time-micros") => (Type::Time, Storage::Long),
        (Kind::Long, "timestamp-millis") => {
            (zoned(Type::Timestamptz, Type::Timestamp), Storage::Millis)
        }
        (Kind::Long, "timestamp-micros" | "local-timestamp-micros") => {
            (zoned(Type::Timestamptz, Type::Timestamp), Storage::Long)
        }
        (Kind::Long, "timestamp-nanos" | "local-timestamp-nanos") => {
            (zoned(Type::TimestamptzNs, Type::TimestampNs), Storage::Long)
        }
        (Kind::Long, _) => (Type::Long, Storage::Long),
        (Kind::Float, _) => (Type::Float, Storage::Fixed(4)),
        (Kind::Double, _) => (Type::Double, Storage::Fixed(8)),
        (Kind::String, "uuid") => (Type::Uuid, Storage::UuidText),
        (Kind::String, _) => (Type::String, Storage::LengthPrefixed),
        (Kind::Bytes, "decimal") => (decimal()?, Storage::LengthPrefixed),
        (Kind::Bytes, _) => (Type::Binary, Storage::LengthPrefixed),
        (&Kind::Fixed(size), "decimal") => (decimal()?, Storage::Fixed(size)),
        (Kind::Fixed(16), "uuid") => (Type::Uuid, Storage::Fixed(16)),
        (&Kind::Fixed(size), _) if size <= u32::MAX as usize => {
            (Type::Fixed(size as u32), Storage::Fixed(size))
        }
        _ => return Err(err!(Unsupported, "a partition field must have a primitive type")),
    })
}

#[inline(always)]
fn decode_value(
    cursor: &mut Cursor<'_>,
    field_type: &Type,
    union: Union,
    storage: Storage,
    fixed: FixedEncoding,
    out: &mut Vec<u8>,
) -> Result<()> {
    let storage = if union.has_value(cursor)? { storage } else { Storage::Null };
    let mut pack = |value: Option<&Value<'_>>| {
        Partition::pack(value, out);
        Ok(())
    };
    let value = match storage {
        Storage::Null => return pack(None),
        Storage::Int => return pack(Some(&Value::Int(cursor.int()?))),
        Storage::Date => return pack(Some(&Value::Date(cursor.int()?))),
        Storage::Boolean => Some(Value::Boolean(cursor.boolean()?)),
        Storage::Long => Value::from_long(field_type, cursor.long()?),
        // Iceberg has no millisecond timestamps, but Java reads them.
        Storage::Millis => {
            cursor.long()?.checked_mul(1000).and_then(|n| Value::from_long(field_type, n))
        }
        Storage::Fixed(size)
            if fixed == FixedEncoding::Java && matches!(field_type, Type::Fixed(_)) =>
        {
            Some(cursor.bytes()?)
                .filter(|bytes| bytes.len() == size)
                .map(|b| Value::Binary(b.into()))
        }
        Storage::Fixed(size) => Value::decode(field_type, cursor.fixed(size)?),
        Storage::LengthPrefixed => Value::decode(field_type, cursor.bytes()?),
        Storage::UuidText => {
            uuid::Uuid::try_parse_ascii(cursor.bytes()?).ok().map(|id| Value::Uuid(id.into_bytes()))
        }
    };
    pack(Some(&value.ok_or_else(|| err!(Corrupt, "not a valid {field_type}"))?))
}

/// The fewest bytes that hold every decimal of this precision.
pub(super) fn decimal_width(precision: u8) -> usize {
    let largest = 10_u128.pow(precision.into()) - 1;
    // `ilog2` is one less than the number of bits, and the sign takes one more.
    (largest.ilog2() as usize + 2).div_ceil(8)
}

/// Appends one field of a tuple. The value must have been [cast](Value::cast) to `field_type`.
#[inline]
pub(crate) fn encode_partition_value(
    value: Option<&Value<'_>>,
    field_type: &Type,
    fixed: FixedEncoding,
    out: &mut Vec<u8>,
) {
    // Write the union's branch index. An `unknown` field is a plain Avro null, with no union.
    if !matches!(field_type, Type::Unknown) {
        out.push(if value.is_some() { 2 } else { 0 });
    }
    let Some(value) = value else { return };
    if let Some(long) = value.as_long() {
        return put_long(out, long);
    }
    match (value, field_type) {
        (Value::Decimal { unscaled, .. }, &Type::Decimal { precision, .. }) => {
            out.extend_from_slice(&unscaled.to_be_bytes()[16 - decimal_width(precision)..]);
        }
        (Value::Binary(bytes), Type::Fixed(_)) if fixed == FixedEncoding::Spec => {
            out.extend_from_slice(bytes);
        }
        (Value::Binary(_) | Value::String(_), _) => value.with_bytes(|bytes| put_bytes(out, bytes)),
        _ => value.with_bytes(|bytes| out.extend_from_slice(bytes)),
    }
}
