//! Working out the table that some Parquet files belong in.

use std::collections::HashMap;
use std::mem::discriminant;

use super::column::{Column, Kind};
use super::footer::ParquetFile;
use super::hive;
use super::leaf::is_readable_as;
use crate::catalog::TableDefinition;
use crate::error::{Result, ensure, err, quoted};
use crate::expr::{self, find_column};
use crate::storage::in_file;
use crate::types::{
    FIRST_PARTITION_FIELD_ID, Field, FormatVersion, PartitionField, PartitionSpec, Schema,
    Transform, Type,
};

/// A table that all these files fit. There is an example in the [module](super).
///
/// It has every column of any file, matched by name, with the widest of their types. If the files
/// have field ids, it keeps them. Folders such as `country=NO` give further columns, and the
/// table is partitioned by those and then by `partition_by`, columns that may have transforms. Its format version is 2, unless a type
/// needs 3.
///
/// # Errors
/// If there is no file, two files disagree on a column's type, only some have a folder for a column,
/// or `partition_by` names no column.
pub fn infer_table(
    files: &[ParquetFile],
    partition_by: &[expr::Column],
) -> Result<TableDefinition> {
    let (first, others) = files
        .split_first()
        .ok_or_else(|| err!(InvalidInput, "a schema needs at least one file"))?;
    let mut columns = first.columns.clone();
    for file in others {
        merge_all(&mut columns, &file.columns).map_err(in_file(&file.location))?;
    }
    let keeps_ids = files.iter().all(ParquetFile::has_field_ids);
    let mut last_id = if keeps_ids { highest_id(&columns) } else { 0 };
    let mut fields = to_fields(&columns, keeps_ids, &mut last_id);

    let mut sources = Vec::new();
    for (name, field_type) in folder_columns(files, &columns, keeps_ids)? {
        last_id += 1;
        sources.push((Transform::Identity, last_id, name.clone()));
        fields.push(Field::optional(last_id, name, field_type));
    }
    let is_new = |it: &Column| match &it.kind {
        Kind::Leaf(leaf) => leaf.file_type.min_format_version() > FormatVersion::V2,
        kind => matches!(kind, Kind::Variant),
    };
    let needs_version_3 =
        files.iter().flat_map(|file| &file.columns).any(|column| column.any(&is_new));
    let version = if needs_version_3 { FormatVersion::V3 } else { FormatVersion::V2 };
    let schema = Schema::new(0, fields)?;
    for term in partition_by {
        let column = term.clone().with_transform(Transform::Identity);
        let (found, transform) = (find_column(&schema, &column, false)?, term.transform());
        if !sources.iter().any(|it| it.0 == *transform && it.1 == found.field.id()) {
            sources.push((transform.clone(), found.field.id(), found.name));
        }
    }
    let spec = sources.into_iter().zip(FIRST_PARTITION_FIELD_ID..).map(
        |((transform, source, name), id)| {
            let name = match transform {
                Transform::Identity => name,
                Transform::Bucket(_) => format!("{name}_bucket"),
                Transform::Truncate(_) => format!("{name}_trunc"),
                _ => format!("{name}_{transform}"),
            };
            PartitionField::new(source, id, name, transform)
        },
    );
    Ok(TableDefinition::new(version, schema).partitioned_by(PartitionSpec::new(0, spec)?))
}

fn merge_all(known: &mut Vec<Column>, columns: &[Column]) -> Result<()> {
    let mut unmatched =
        HashMap::<_, _>::from_iter(columns.iter().map(|column| (&column.name, column)));
    for column in &mut *known {
        match unmatched.remove(&column.name) {
            Some(other) => merge(column, other)
                .map_err(|error| error.at(format_args!("column {}", quoted(&other.name))))?,
            None => column.is_required = false,
        }
    }
    let new = columns.iter().filter(|column| unmatched.contains_key(&column.name));
    known.extend(new.map(|column| Column { is_required: false, ..column.clone() }));
    Ok(())
}

fn merge(known: &mut Column, other: &Column) -> Result<()> {
    let is_required = known.is_required && other.is_required;
    match (&known.kind, &other.kind) {
        (_, Kind::Leaf(new)) if new.file_type == Type::Unknown => {}
        (Kind::Leaf(old), _) if old.file_type == Type::Unknown => *known = other.clone(),
        (Kind::Leaf(old), Kind::Leaf(new)) => {
            let (old, new) = (&old.file_type, &new.file_type);
            if !is_readable_as(new, old) {
                ensure!(
                    is_readable_as(old, new),
                    InvalidInput,
                    "it is {new}, and earlier files have {old}"
                );
                known.kind = other.kind.clone();
            }
        }
        (old, new) => {
            ensure!(
                discriminant(old) == discriminant(new),
                InvalidInput,
                "earlier files nest it in another way"
            );
            merge_all(&mut known.children, &other.children)?;
        }
    }
    known.is_required = is_required;
    Ok(())
}

fn highest_id(columns: &[Column]) -> i32 {
    columns.iter().map(|it| it.id.unwrap_or(0).max(highest_id(&it.children))).max().unwrap_or(0)
}

/// New ids go to a struct's own fields before their children, as a catalog would assign them.
fn to_fields(columns: &[Column], keeps_ids: bool, last_id: &mut i32) -> Vec<Field> {
    let mut id_of = |column: &Column| {
        column.id.filter(|_| keeps_ids).unwrap_or_else(|| {
            *last_id = last_id.saturating_add(1);
            *last_id
        })
    };
    let ids = Vec::from_iter(columns.iter().map(&mut id_of));
    let fields = columns.iter().zip(ids).map(|(column, id)| {
        let children = to_fields(&column.children, keeps_ids, last_id);
        let field_type = match (&column.kind, &children[..]) {
            // DuckDB cannot open a table that has the type `unknown`.
            (Kind::Leaf(leaf), _) if leaf.file_type == Type::Unknown => Type::String,
            (Kind::Leaf(leaf), _) => leaf.file_type.clone(),
            (Kind::Variant, _) => Type::Variant,
            (Kind::List, [element]) => Type::List(element.clone().into()),
            (Kind::Map, [key, value]) => Type::Map(key.clone().into(), value.clone().into()),
            _ => Type::Struct(children),
        };
        Field::new(id, &column.name, column.is_required, field_type)
    });
    fields.collect()
}

/// The names and types of the columns that only folders give.
fn folder_columns(
    files: &[ParquetFile],
    columns: &[Column],
    have_ids: bool,
) -> Result<Vec<(String, Type)>> {
    // Iceberg's own writers name folders after transforms, as in `ts_day` and `id_bucket_16`.
    let is_transform = |key: &str| {
        let suffixes = ["_year", "_month", "_day", "_hour", "_bucket", "_trunc", "_null", "."];
        let mut rests = columns.iter().filter_map(|column| key.strip_prefix(&column.name));
        have_ids && rests.any(|rest| suffixes.iter().any(|suffix| rest.starts_with(suffix)))
    };
    let mut found: Vec<(String, Type)> = Vec::new();
    for (key, _) in files.iter().flat_map(|file| hive::folders(&file.location)) {
        let mut names = columns.iter().map(|it| &it.name).chain(found.iter().map(|it| &it.0));
        if names.any(|name| name.eq_ignore_ascii_case(&key)) || is_transform(&key) {
            continue;
        }
        let text = files.iter().map(|ParquetFile { location, .. }| {
            let why = || {
                err!(
                    InvalidInput,
                    "unlike others, {} is in no folder for {}",
                    quoted(location),
                    quoted(&*key)
                )
            };
            hive::find(location, &key).ok_or_else(why)
        });
        let texts = text.collect::<Result<Vec<_>>>()?;
        found.push((key.into_owned(), hive::infer_type(&texts)));
    }
    Ok(found)
}
