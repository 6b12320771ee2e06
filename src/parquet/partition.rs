//! Finding the one partition that all the rows of a Parquet file are in.

use std::collections::BTreeMap;

use super::fit::Match;
use super::footer::ParquetFile;
use super::hive;
use super::leaf::convert;
use crate::error::{Result, ensure, err, quoted};
use crate::table::TableMetadata;
use crate::types::{PartitionField, Transform, Type, Value};

type MaybeNull = Option<Value<'static>>;

/// The file's tuple in the table's default spec.
pub(super) fn of(
    file: &ParquetFile,
    matches: &BTreeMap<i32, Match<'_>>,
    table: &TableMetadata,
) -> Result<Vec<MaybeNull>> {
    let value = |field: &PartitionField| {
        let value = value(file, field, matches.get(&field.source_id()), table);
        value.map_err(|error| error.at(format_args!("partition field {}", quoted(field.name()))))
    };
    table.default_spec().fields().iter().map(value).collect()
}

fn value(
    file: &ParquetFile,
    field: &PartitionField,
    column: Option<&Match<'_>>,
    table: &TableMetadata,
) -> Result<MaybeNull> {
    let transform = field.transform();
    if *transform == Transform::Void || file.record_count == 0 {
        return Ok(None);
    }
    let source = table.current_schema().field(field.source_id());
    let source = source.ok_or_else(|| err!(Corrupt, "the table's schema lacks its column"))?;
    let name = quoted(source.name());
    if let Some(column) = column {
        let unproven = || {
            err!(
                InvalidInput,
                "the statistics of {name} do not show which partition the file is in"
            )
        };
        return from_statistics(column, transform)?.ok_or_else(unproven);
    }
    let folder =
        [field.name(), source.name()].into_iter().find_map(|key| hive::find(&file.location, key));
    let missing =
        || err!(InvalidInput, "the file has no column {name}, and no folder gives its value");
    let text = folder.filter(|_| *transform == Transform::Identity).ok_or_else(missing)?;
    let value = hive::value(source.field_type(), &text)?;
    ensure!(
        value.is_some() || !source.is_required(),
        InvalidInput,
        "it is null, and the table requires {name}"
    );
    Ok(value)
}

/// Gives `None` if the statistics do not tell.
fn from_statistics(column: &Match<'_>, transform: &Transform) -> Result<Option<MaybeNull>> {
    const SPANS: &str = "the file spans partitions";
    let Match { field_type, leaf, is_required, .. } = *column;
    match leaf.nulls.or(is_required.then_some(0)) {
        _ if leaf.file_type == Type::Unknown => return Ok(Some(None)),
        None => return Ok(None),
        Some(0) => {}
        nulls if nulls == leaf.values => return Ok(Some(None)),
        Some(_) => {
            return Err(err!(InvalidInput, "{SPANS}: some rows are null and others are not"));
        }
    }
    let bounds = leaf
        .bounds
        .as_ref()
        .and_then(|it| convert(&it.0, field_type).zip(convert(&it.1, field_type)));
    let Some((lower, upper)) = bounds else { return Ok(None) };
    // Bounds leave NaN out.
    if matches!(field_type, Type::Float | Type::Double) && leaf.nans != Some(0) {
        return Ok(None);
    }
    let (first, last) = (transform.apply(&lower)?, transform.apply(&upper)?);
    let range = || {
        format!("its values go from {} to {}", quoted(lower.to_string()), quoted(upper.to_string()))
    };
    ensure!(first == last, InvalidInput, "{SPANS}: {}", range());
    // All other transforms keep order, so what lies between the bounds has the same result.
    let is_proven = lower == upper || !matches!(transform, Transform::Bucket(_));
    ensure!(is_proven, InvalidInput, "the file may span buckets: {}", range());
    Ok(Some(first.map(Value::into_owned)))
}
