//! Columns by name and values by type, in the JSON of a transaction.

use std::collections::{HashMap, HashSet};

use iceberg_manifest::{Field, PartitionSpec, TableMetadata, Transform, Type, Value};
use serde_json::value::RawValue;

use crate::records::Columns;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;
pub(crate) type Pairs<V> = Vec<(String, V)>;

/// A table's primitive columns, by the names that `cat` prints.
pub(crate) struct Names(HashMap<String, (i32, Type)>);

impl Names {
    pub(crate) fn of(table: &TableMetadata) -> Self {
        Self(Columns::by_name(table.current_schema().fields()))
    }

    /// Gives the values of a metric by column id. `convert` is given the type if a key is a name.
    pub(crate) fn by_id<V, T>(
        &self,
        pairs: Pairs<V>,
        convert: impl Fn(V, Option<&Type>) -> Result<T>,
    ) -> Result<Vec<(i32, T)>> {
        let mut ids = HashSet::new();
        let pair = |(key, value): (String, V)| {
            let (id, field_type) = match (key.parse(), self.0.get(&key)) {
                (Ok(id), _) => (id, None),
                (_, Some((id, field_type))) => (*id, Some(field_type)),
                _ => return Err(format!("the table has no primitive column {key:?}").into()),
            };
            if !ids.insert(id) {
                return Err(format!("the column {key:?} is given twice").into());
            }
            Ok((
                id,
                convert(value, field_type).map_err(|error| format!("column {key:?}: {error}"))?,
            ))
        };
        pairs.into_iter().map(pair).collect()
    }

    /// A partition from an object. Each field takes the value under its own name, or else applies its
    /// transform to the value under the name of its column.
    pub(crate) fn partition(
        &self,
        given: &Pairs<Box<RawValue>>,
        spec: &PartitionSpec,
        fields: &[Field],
    ) -> Result<Vec<Option<Value<'static>>>> {
        let column = |key: &String, id| self.0.get(key).filter(|it| it.0 == id).map(|it| &it.1);
        let is_known = |key: &String| {
            spec.fields().iter().any(|it| it.name() == key || column(key, it.source_id()).is_some())
        };
        if let Some((key, _)) = given.iter().find(|it| !is_known(&it.0)) {
            let names = Vec::from_iter(spec.fields().iter().map(|it| it.name()));
            return Err(format!("{key:?} is not among the partition fields, {names:?}").into());
        }
        let values = spec.fields().iter().zip(fields).map(|(field, typed)| {
            let (name, transform) = (field.name(), field.transform());
            let source =
                given.iter().find_map(|(key, json)| Some((column(key, field.source_id())?, json)));
            let value = match (given.iter().find(|it| it.0 == name), source) {
                (Some((_, json)), _) => partition_value(json, transform, typed.field_type()),
                (None, Some((source_type, json))) => {
                    value(json, source_type).and_then(|it| apply(transform, it))
                }
                (None, None) if *transform == Transform::Void => Ok(None),
                (None, None) => Err("it has no value".into()),
            };
            Ok(value.map_err(|error| format!("partition field {name:?}: {error}"))?)
        });
        values.collect()
    }
}

fn apply(transform: &Transform, value: Option<Value<'_>>) -> Result<Option<Value<'static>>> {
    let Some(value) = value else { return Ok(None) };
    Ok(transform.apply(&value)?.map(Value::into_owned))
}

/// A year, month or hour is a number counted from 1970, or text as in the names of Java's folders.
fn partition_value(
    json: &RawValue,
    transform: &Transform,
    field_type: &Type,
) -> Result<Option<Value<'static>>> {
    let time = match (transform, serde_json::from_str::<String>(json.get())) {
        (Transform::Year, Ok(year)) => format!("{year}-01-01"),
        (Transform::Month, Ok(month)) => format!("{month}-01"),
        (Transform::Hour, Ok(hour)) => {
            hour.rsplit_once('-').map(|(day, hour)| format!("{day} {hour}:00")).unwrap_or_default()
        }
        (Transform::Year, _) if json.get().parse::<i32>().is_ok_and(|years| years >= 1000) => {
            return Err(format!(
                "a number counts years from 1970, so write the year as \"{json}\""
            )
            .into());
        }
        _ => return value(json, field_type),
    };
    let time = Value::from_text(&Type::Timestamp, &time);
    apply(
        transform,
        Some(time.map_err(
            |_| "write a year, month or hour like \"2026\", \"2026-01\" or \"2026-01-31-13\"",
        )?),
    )
}

/// Reads a value as `cat` prints it. A number goes through its text, so it loses no digit.
pub(crate) fn value(json: &RawValue, field_type: &Type) -> Result<Option<Value<'static>>> {
    let text = match serde_json::from_str::<Option<String>>(json.get()) {
        Ok(text) => text,
        Err(_) if matches!(field_type, Type::String | Type::Binary | Type::Fixed(_)) => {
            return Err(format!("a value of type {field_type} goes in quotes").into());
        }
        Err(_) => Some(json.get().into()),
    };
    Ok(text.map(|text| Value::from_text(field_type, &text)).transpose()?)
}
