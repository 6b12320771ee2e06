//! Entries for the readers that use serde.
//!
//! Paths, bounds and maps are digested as they are visited, so these types allocate nothing. That
//! does better than borrowing, which neither reader can do from a compressed block.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::workload::digest::{Digest, Scalars, Sum, Tag};

// `apache-avro` wants structs named as the records are.
#[derive(Deserialize)]
#[serde(rename = "manifest_entry", bound = "D: Digest")]
pub(super) struct Entry<D> {
    status: i32,
    snapshot_id: Option<i64>,
    data_file: DataFile<D>,
}

#[derive(Deserialize)]
#[serde(rename = "r2", bound = "D: Digest")]
struct DataFile<D> {
    file_path: Bytes<D, true>,
    partition: Partition,
    record_count: i64,
    file_size_in_bytes: i64,
    column_sizes: Option<Map<D, i64, { Tag::ColumnSize as usize }>>,
    value_counts: Option<Map<D, i64, { Tag::ValueCount as usize }>>,
    null_value_counts: Option<Map<D, i64, { Tag::NullCount as usize }>>,
    nan_value_counts: Option<Map<D, i64, { Tag::NanCount as usize }>>,
    lower_bounds: Option<Map<D, Bytes<D, false>, { Tag::Lower as usize }>>,
    upper_bounds: Option<Map<D, Bytes<D, false>, { Tag::Upper as usize }>>,
    split_offsets: Option<Splits<D>>,
    sort_order_id: Option<i32>,
}

#[derive(Deserialize)]
#[serde(rename = "r102")]
struct Partition {
    ts_day: Option<i32>,
    id_bucket: Option<i32>,
}

impl<D: Digest> Entry<D> {
    pub(super) fn digest(self) -> Sum {
        let file = self.data_file;
        let terms = [
            file.column_sizes.map(|map| map.0),
            file.value_counts.map(|map| map.0),
            file.null_value_counts.map(|map| map.0),
            file.nan_value_counts.map(|map| map.0),
            file.lower_bounds.map(|map| map.0),
            file.upper_bounds.map(|map| map.0),
            file.split_offsets.map(|splits| splits.0),
        ];
        let scalars = Scalars {
            status: self.status,
            snapshot_id: self.snapshot_id,
            path: file.file_path.into(),
            day: file.partition.ts_day,
            bucket: file.partition.id_bucket,
            record_count: file.record_count,
            size_in_bytes: file.file_size_in_bytes,
            sort_order_id: file.sort_order_id,
        };
        D::entry(scalars, terms.into_iter().flatten().sum())
    }
}

/// The visitor that makes a `T`.
struct Make<T>(PhantomData<T>);

/// The digest of a string, if `TEXT`, or of bytes.
struct Bytes<D, const TEXT: bool>(i64, PhantomData<D>);

impl<D, const TEXT: bool> From<Bytes<D, TEXT>> for i64 {
    fn from(bytes: Bytes<D, TEXT>) -> Self {
        bytes.0
    }
}

impl<'de, D: Digest, const TEXT: bool> Deserialize<'de> for Bytes<D, TEXT> {
    fn deserialize<I: Deserializer<'de>>(input: I) -> Result<Self, I::Error> {
        let visitor = Make::<Self>(PhantomData);
        if TEXT { input.deserialize_str(visitor) } else { input.deserialize_bytes(visitor) }
    }
}

impl<D: Digest, const TEXT: bool> Visitor<'_> for Make<Bytes<D, TEXT>> {
    type Value = Bytes<D, TEXT>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or bytes")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(Bytes(D::bytes(bytes), PhantomData))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        self.visit_bytes(text.as_bytes())
    }
}

/// A key and its value, taken by position so that no field names are compared.
struct Pair<V>(i32, V);

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Pair<V> {
    fn deserialize<I: Deserializer<'de>>(input: I) -> Result<Self, I::Error> {
        input.deserialize_tuple(2, Make::<Self>(PhantomData))
    }
}

/// `apache-avro` gives such a record as a sequence, and `serde_avro_fast` as a map.
impl<'de, V: Deserialize<'de>> Visitor<'de> for Make<Pair<V>> {
    type Value = Pair<V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key and a value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Pair<V>, A::Error> {
        match (fields.next_element()?, fields.next_element()?) {
            (Some(key), Some(value)) => Ok(Pair(key, value)),
            _ => Err(Error::missing_field("value")),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Pair<V>, A::Error> {
        match (fields.next_entry()?, fields.next_entry()?) {
            (Some((IgnoredAny, key)), Some((IgnoredAny, value))) => Ok(Pair(key, value)),
            _ => Err(Error::missing_field("value")),
        }
    }
}

/// The digest of the metric map `MAPS[TAG]`.
struct Map<D, V, const TAG: usize>(Sum, PhantomData<(D, V)>);

/// In the enum's order, since a const parameter cannot be one.
const MAPS: [Tag; 6] =
    [Tag::ColumnSize, Tag::ValueCount, Tag::NullCount, Tag::NanCount, Tag::Lower, Tag::Upper];

impl<'de, D: Digest, V: Deserialize<'de> + Into<i64>, const TAG: usize> Deserialize<'de>
    for Map<D, V, TAG>
{
    fn deserialize<I: Deserializer<'de>>(input: I) -> Result<Self, I::Error> {
        input.deserialize_seq(Make::<Self>(PhantomData))
    }
}

impl<'de, D: Digest, V: Deserialize<'de> + Into<i64>, const TAG: usize> Visitor<'de>
    for Make<Map<D, V, TAG>>
{
    type Value = Map<D, V, TAG>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of pairs")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pairs: A) -> Result<Self::Value, A::Error> {
        let mut sum = Sum::default();
        while let Some(Pair::<V>(id, value)) = pairs.next_element()? {
            sum += D::term(MAPS[TAG], id, value.into());
        }
        Ok(Map(sum, PhantomData))
    }
}

/// The digest of split offsets.
struct Splits<D>(Sum, PhantomData<D>);

impl<'de, D: Digest> Deserialize<'de> for Splits<D> {
    fn deserialize<I: Deserializer<'de>>(input: I) -> Result<Self, I::Error> {
        input.deserialize_seq(Make::<Self>(PhantomData))
    }
}

impl<'de, D: Digest> Visitor<'de> for Make<Splits<D>> {
    type Value = Splits<D>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of offsets")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut offsets: A) -> Result<Self::Value, A::Error> {
        let (mut sum, mut position) = (Sum::default(), 0);
        while let Some(offset) = offsets.next_element()? {
            sum += D::term(Tag::Split, position, offset);
            position += 1;
        }
        Ok(Splits(sum, PhantomData))
    }
}
