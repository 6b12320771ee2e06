//! Manifests made from a fuzzer's bytes. Most entries are valid, or few would get past the writer.

use arbitrary::{Arbitrary, Result, Unstructured};
use iceberg_manifest::{
    DataFile, Field, FileContent, FileFormat, FixedEncoding, FormatVersion, ManifestContent,
    ManifestEntry, ManifestListMetadata, ManifestMetadata, PartitionField, PartitionSpec, Schema,
    Status, Transform, Type, Value, WriteOptions,
};

use crate::{CODECS, TYPES, VERSIONS};

/// All that it takes to write a manifest and its list, for the snapshot 7.
#[derive(Debug)]
pub struct Sample<'a> {
    pub options: WriteOptions,
    pub metadata: ManifestMetadata,
    pub list: ManifestListMetadata,
    pub entries: Vec<ManifestEntry<'a>>,
}

impl<'a> Arbitrary<'a> for Sample<'a> {
    fn arbitrary(u: &mut Unstructured<'a>) -> Result<Self> {
        let options = WriteOptions::new().codec(*u.choose(&CODECS)?);
        let options = options.block_bytes(u.int_in_range(0..=2000)?);
        let metadata = metadata(u)?;
        let list = ManifestListMetadata::v3(7, u.arbitrary()?, number(u)?, number(u)?);
        let list = list.with_format_version(metadata.format_version());
        let mut entries = Vec::new();
        while !u.is_empty() && entries.len() < 8 {
            entries.push(entry(u, &metadata)?);
        }
        Ok(Self { options, metadata, list, entries })
    }
}

fn metadata(u: &mut Unstructured<'_>) -> Result<ManifestMetadata> {
    let version = *u.choose(&VERSIONS)?;
    let content = *u.choose(&[ManifestContent::Data, ManifestContent::Deletes])?;
    let (mut columns, mut fields) = (Vec::new(), Vec::new());
    for id in 1..=u.int_in_range(0..=5)? {
        let transform = if rarely(u)? { transform(u)? } else { Transform::Identity };
        let name = if rarely(u)? { text(u)?.into() } else { format!("p{id}") };
        columns.push(Field::optional(id, format!("c{id}"), field_type(u)?));
        fields.push(PartitionField::new(id, 999 + id, name, transform));
    }
    let schema = Schema::new(u.arbitrary()?, columns).unwrap();
    let spec = PartitionSpec::new(u.arbitrary()?, fields).unwrap();
    let metadata = ManifestMetadata::new(version, content, &schema, &spec);
    let fixed = *u.choose(&[FixedEncoding::Spec, FixedEncoding::Java])?;
    Ok(metadata.map_err(|_| arbitrary::Error::IncorrectFormat)?.with_fixed_encoding(fixed))
}

fn transform(u: &mut Unstructured<'_>) -> Result<Transform> {
    use Transform::*;
    let n = u.arbitrary()?;
    u.choose_iter([Bucket(n), Truncate(n), Year, Month, Day, Hour, Void])
}

fn field_type(u: &mut Unstructured<'_>) -> Result<Type> {
    Ok(match u.choose(TYPES)? {
        _ if rarely(u)? => Type::Unknown,
        Type::Fixed(_) => Type::Fixed(u.int_in_range(0..=70)?),
        Type::Decimal { .. } => {
            Type::Decimal { precision: u.int_in_range(0..=39)?, scale: u.int_in_range(0..=39)? }
        }
        other => other.clone(),
    })
}

fn value<'a>(u: &mut Unstructured<'a>, field_type: &Type) -> Result<Option<Value<'a>>> {
    let field_type = if rarely(u)? { u.choose(TYPES)? } else { field_type };
    let length = match *field_type {
        _ if rarely(u)? => return Ok(None),
        Type::String => return Ok(Some(Value::String(text(u)?.into()))),
        Type::Boolean => 1,
        Type::Int | Type::Float | Type::Date => 4,
        Type::Uuid => 16,
        Type::Fixed(length) => length.into(),
        Type::Binary => u.int_in_range(0..=20)?,
        // Up to a byte more than the precision always allows.
        Type::Decimal { precision, .. } => u.int_in_range(1..=u64::from(precision) * 2 / 5 + 1)?,
        _ => 8,
    };
    Ok(Value::from_bytes(field_type, bytes(u, length as usize)?).ok())
}

fn entry<'a>(u: &mut Unstructured<'a>, metadata: &ManifestMetadata) -> Result<ManifestEntry<'a>> {
    let version = if rarely(u)? { FormatVersion::V3 } else { metadata.format_version() };
    let status = *u.choose(&[Status::Added, Status::Existing, Status::Deleted])?;
    let mut numbers = [None; 2];
    if version >= FormatVersion::V2 {
        numbers = [maybe(u, number)?, maybe(u, number)?];
    }
    let snapshot_id = maybe(u, number)?;
    let mut partition = Vec::new();
    for field in metadata.partition_type() {
        partition.push(value(u, field.field_type())?);
    }
    if rarely(u)? {
        partition.resize(u.int_in_range(0..=6)?, None);
    }
    let file = file(u, version, metadata.content())?.with_partition(partition);
    Ok(entry_of(status, snapshot_id, numbers, file))
}

pub(crate) fn entry_of(
    status: Status,
    snapshot_id: Option<i64>,
    [data_number, file_number]: [Option<i64>; 2],
    file: DataFile<'_>,
) -> ManifestEntry<'_> {
    let entry = set(ManifestEntry::new(status, file), snapshot_id, ManifestEntry::with_snapshot_id);
    let entry = set(entry, data_number, ManifestEntry::with_sequence_number);
    set(entry, file_number, ManifestEntry::with_file_sequence_number)
}

fn file<'a>(
    u: &mut Unstructured<'a>,
    version: FormatVersion,
    content: ManifestContent,
) -> Result<DataFile<'a>> {
    use FileFormat::*;
    let format = *u.choose(&[Parquet, Avro, Orc, Puffin])?;
    let mut file = DataFile::new(text(u)?, format, number(u)?, number(u)?);
    for with in [
        DataFile::with_column_sizes,
        DataFile::with_value_counts,
        DataFile::with_null_value_counts,
        DataFile::with_nan_value_counts,
    ] {
        file = set(file, some(u, |u| Ok((number(u)? as i32, number(u)?)))?, with);
    }
    for with in [DataFile::with_lower_bounds, DataFile::with_upper_bounds] {
        file = set(file, some(u, |u| Ok((number(u)? as i32, short_bytes(u)?)))?, with);
    }
    file = set(file, maybe(u, short_bytes)?, DataFile::with_key_metadata);
    file = set(file, some(u, number)?, DataFile::with_split_offsets);
    file = set(file, u.arbitrary()?, DataFile::with_sort_order_id);
    if (content == ManifestContent::Deletes) != rarely(u)? {
        let content = *u.choose(&[FileContent::PositionDeletes, FileContent::EqualityDeletes])?;
        file =
            set(file.with_content(content), some(u, i32::arbitrary)?, DataFile::with_equality_ids);
        file = set(file, maybe(u, text)?, DataFile::with_referenced_data_file);
    }
    if version >= FormatVersion::V3 {
        file = set(file, maybe(u, number)?, DataFile::with_first_row_id);
        let range = maybe(u, |u| Ok((number(u)?, number(u)?)))?;
        file = set(file, range, |file, (offset, size)| file.with_content_range(offset, size));
    }
    Ok(file)
}

fn set<T, V>(target: T, value: Option<V>, with: impl FnOnce(T, V) -> T) -> T {
    match value {
        Some(value) => with(target, value),
        None => target,
    }
}

/// False once the bytes have run out.
fn rarely(u: &mut Unstructured<'_>) -> Result<bool> {
    Ok(u8::arbitrary(u)? >= 240)
}

fn maybe<'a, T>(
    u: &mut Unstructured<'a>,
    make: impl FnOnce(&mut Unstructured<'a>) -> Result<T>,
) -> Result<Option<T>> {
    u.ratio(3_u8, 4)?.then(|| make(u)).transpose()
}

fn some<'a, T>(
    u: &mut Unstructured<'a>,
    make: impl Fn(&mut Unstructured<'a>) -> Result<T>,
) -> Result<Option<Vec<T>>> {
    // Now and then enough items for a count of two bytes.
    let most = if rarely(u)? { 70 } else { 3 };
    maybe(u, |u| (0..u.int_in_range(0..=most)?).map(|_| make(u)).collect())
}

/// A number whose encoding is as likely to have one length as another.
fn number(u: &mut Unstructured<'_>) -> Result<i64> {
    Ok(i64::arbitrary(u)? >> u.int_in_range(0..=63)?)
}

fn bytes<'a>(u: &mut Unstructured<'a>, length: usize) -> Result<&'a [u8]> {
    u.bytes(length.min(u.len()))
}

fn short_bytes<'a>(u: &mut Unstructured<'a>) -> Result<&'a [u8]> {
    let most = if rarely(u)? { 200 } else { 16 };
    let length = u.int_in_range(0..=most)?;
    bytes(u, length)
}

fn text<'a>(u: &mut Unstructured<'a>) -> Result<&'a str> {
    Ok(short_bytes(u)?.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
}
