//! The JSON form of a transaction.

use std::collections::HashSet;
use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;

use iceberg_manifest::{
    DataFile, DeletionVector, Field, FileContent, SnapshotTransaction, Table, TableMetadata,
    Transform, Type, Value,
};
use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::typed::{self, Names};

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a transaction: an object of adds, removes, dvs and props"
)]
struct TransactionJson {
    adds: Option<Vec<FileJson>>,
    removes: Option<Vec<String>>,
    dvs: Option<Pairs<String, Vec<u64>>>,
    props: Option<Pairs<String, String>>,
}

/// The data-file keys of the raw form. Columns may also be named, and their values are then typed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a file to add: an object with a `file_path`")]
struct FileJson {
    content: Option<Content>,
    file_path: String,
    file_format: String,
    spec_id: Option<i32>,
    partition: Option<Box<RawValue>>,
    record_count: i64,
    file_size_in_bytes: i64,
    column_sizes: Option<Pairs<String, i64>>,
    value_counts: Option<Pairs<String, i64>>,
    null_value_counts: Option<Pairs<String, i64>>,
    nan_value_counts: Option<Pairs<String, i64>>,
    lower_bounds: Option<Pairs<String, Box<RawValue>>>,
    upper_bounds: Option<Pairs<String, Box<RawValue>>>,
    key_metadata: Option<Hex>,
    split_offsets: Option<Vec<i64>>,
    equality_ids: Option<Vec<i32>>,
    sort_order_id: Option<i32>,
    first_row_id: Option<i64>,
    referenced_data_file: Option<String>,
    content_offset: Option<i64>,
    content_size_in_bytes: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    Data,
    PositionDeletes,
    EqualityDeletes,
}

/// Reads a transaction that was made from this version of the table.
pub(crate) fn parse(text: &str, table: &Table) -> Result<SnapshotTransaction> {
    // Serde would take an array for the keys in order.
    if !text.trim_start().starts_with('{') {
        return Err("a transaction is a JSON object of adds, removes, dvs and props".into());
    }
    let TransactionJson { adds, removes, dvs, props } = serde_json::from_str(text)?;
    let (mut tx, names) = (table.transaction(), Names::of(table.metadata()));
    for file in adds.into_iter().flatten() {
        let path = file.file_path.clone();
        let file = file.into_data_file(table.metadata(), &names);
        tx.add_file(file.map_err(|error| format!("{path:?}: {error}"))?);
    }
    for path in removes.into_iter().flatten() {
        tx.remove_file(path);
    }
    for (path, positions) in dvs.into_iter().flat_map(|pairs| pairs.0) {
        tx.add_dv(path, DeletionVector::from_iter(positions));
    }
    for (key, value) in props.into_iter().flat_map(|pairs| pairs.0) {
        tx.set_prop(key, value);
    }
    Ok(tx)
}

impl FileJson {
    fn into_data_file(self, table: &TableMetadata, names: &Names) -> Result<DataFile<'static>> {
        let spec_id = self.spec_id.unwrap_or(table.default_spec().id());
        let spec =
            table.spec(spec_id).ok_or(format!("the table has no partition spec {spec_id}"))?;
        // Without the transform, the type of the partition value is not known either.
        for field in spec.fields() {
            if let Transform::Unknown(transform) = field.transform() {
                let name = field.name();
                return Err(format!(
                    "it cannot be added, because the partition field {name:?} has the unknown \
                     transform {transform:?}"
                )
                .into());
            }
        }
        let fields = table.partition_type(spec);
        let partition = match self.partition.as_deref().map_or("[]", RawValue::get) {
            json if json.starts_with('{') => {
                names.partition(&serde_json::from_str::<Pairs<_, _>>(json)?.0, spec, &fields)?
            }
            json => raw_partition(json, &fields)?,
        };

        let has_keys = self.equality_ids.as_ref().is_some_and(|ids| !ids.is_empty());
        let content = match self.content {
            // Taken for data, a file of deletes would add the rows that it is to delete.
            None if has_keys || self.referenced_data_file.is_some() => {
                return Err(
                    "it has the keys of a delete file, so its `content` must be given".into()
                );
            }
            None | Some(Content::Data) => FileContent::Data,
            Some(Content::PositionDeletes) => FileContent::PositionDeletes,
            Some(Content::EqualityDeletes) => FileContent::EqualityDeletes,
        };
        if self.content_offset.or(self.content_size_in_bytes).is_some() {
            return Err("only a deletion vector has a content range, and those go in `dvs`".into());
        }
        let counts = |it: Option<Pairs<_, i64>>| {
            it.map(|it| names.by_id(it.0, |count, _| Ok(count))).transpose()
        };
        let bounds = |it: Option<Pairs<_, _>>| it.map(|it| names.by_id(it.0, bound)).transpose();
        let format = self.file_format.parse()?;
        let file =
            DataFile::new(self.file_path, format, self.record_count, self.file_size_in_bytes)
                .with_content(content)
                .with_spec_id(spec_id)
                .with_partition(partition);
        let file = with(file, counts(self.column_sizes)?, DataFile::with_column_sizes);
        let file = with(file, counts(self.value_counts)?, DataFile::with_value_counts);
        let file = with(file, counts(self.null_value_counts)?, DataFile::with_null_value_counts);
        let file = with(file, counts(self.nan_value_counts)?, DataFile::with_nan_value_counts);
        let file = with(file, bounds(self.lower_bounds)?, DataFile::with_lower_bounds);
        let file = with(file, bounds(self.upper_bounds)?, DataFile::with_upper_bounds);
        let file = with(file, self.key_metadata, |file, it| file.with_key_metadata(it.0));
        let file = with(file, self.split_offsets, DataFile::with_split_offsets);
        let file = with(file, self.equality_ids, DataFile::with_equality_ids);
        let file = with(file, self.sort_order_id, DataFile::with_sort_order_id);
        let file = with(file, self.first_row_id, DataFile::with_first_row_id);
        Ok(with(file, self.referenced_data_file, DataFile::with_referenced_data_file))
    }
}

fn raw_partition(json: &str, fields: &[Field]) -> Result<Vec<Option<Value<'static>>>> {
    let values = serde_json::from_str::<Vec<Option<Hex>>>(json).map_err(|error| {
        format!(
            "its partition is an object of values by name, or an array of bytes in hex: {}",
            without_place(error)
        )
    })?;
    if values.len() != fields.len() {
        let (given, wanted) = (values.len(), fields.len());
        return Err(format!("it has {given} partition values, but the spec has {wanted}").into());
    }
    let partition = fields.iter().zip(&values).map(|(field, bytes)| {
        if bytes.is_some() && *field.field_type() == Type::Unknown {
            let name = field.name();
            return Err(format!("the partition field {name:?} has a value, but no known type"));
        }
        let value = bytes
            .as_ref()
            .map(|bytes| Value::from_bytes(field.field_type(), &bytes.0).map(Value::into_owned));
        value.transpose().map_err(|error| format!("partition field {:?}: {error}", field.name()))
    });
    Ok(partition.collect::<Result<Vec<_>, _>>()?)
}

/// A bound is typed under a column's name, and in hex under its id.
fn bound(json: Box<RawValue>, field_type: Option<&Type>) -> Result<Vec<u8>> {
    match field_type {
        Some(field_type) => {
            Ok(typed::value(&json, field_type)?.ok_or("a bound cannot be null")?.to_bytes())
        }
        None => Ok(serde_json::from_str::<Hex>(json.get()).map_err(without_place)?.0),
    }
}

/// The line and column of an error in a part of the file would mislead.
fn without_place(error: serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |it| it.0).into()
}

fn with<F, T>(file: F, value: Option<T>, set: impl FnOnce(F, T) -> F) -> F {
    match value {
        Some(value) => set(file, value),
        None => file,
    }
}

/// Bytes that deserialize from a string of hex digits.
struct Hex(Vec<u8>);

impl<'de> Deserialize<'de> for Hex {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        let start = || format!("{text:.80}");
        let invalid = |_| D::Error::custom(format!("{:?} is not bytes in hex", start()));
        hex::decode(&text).map(Self).map_err(invalid)
    }
}

/// An object that refuses a repeated key, where a map would keep only the last.
struct Pairs<K, V>(Vec<(K, V)>);

impl<'de, K, V> Deserialize<'de> for Pairs<K, V>
where
    K: Deserialize<'de> + Clone + Eq + Hash + fmt::Debug,
    V: Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(PairsVisitor(PhantomData))
    }
}

struct PairsVisitor<K, V>(PhantomData<(K, V)>);

impl<'de, K, V> Visitor<'de> for PairsVisitor<K, V>
where
    K: Deserialize<'de> + Clone + Eq + Hash + fmt::Debug,
    V: Deserialize<'de>,
{
    type Value = Pairs<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut pairs, mut keys) = (Vec::new(), HashSet::new());
        while let Some((key, value)) = map.next_entry::<K, V>()? {
            if !keys.insert(key.clone()) {
                return Err(A::Error::custom(format!("the key {key:?} is given twice")));
            }
            pairs.push((key, value));
        }
        Ok(Pairs(pairs))
    }
}
