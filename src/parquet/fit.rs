//! Matching the columns of a Parquet file to those of a table, as a reader will.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::column::{Column, Kind};
use super::footer::ParquetFile;
use super::leaf::{Leaf, Stored, is_readable_as};
use super::{hive, mapping};
use crate::error::{Result, ensure, err, quoted};
use crate::table::TableMetadata;
use crate::table::details::MappedField;
use crate::types::{Field, Type};

/// `_row_id` and `_last_updated_sequence_number`, which a data file of format version 3 may store.
const LINEAGE_IDS: [i32; 2] = [i32::MAX - 107, i32::MAX - 108];

/// What a table's columns can be found by.
pub(super) struct Names<'a> {
    table: &'a TableMetadata,
    /// The table's own, or else the one that it will be given.
    pub(super) mapping: Vec<MappedField>,
    /// Every name that each column has had.
    history: HashMap<i32, HashSet<String>>,
}

/// A primitive column of the file, and the table's field for it.
pub(super) struct Match<'a> {
    pub(super) field_type: &'a Type,
    pub(super) leaf: &'a Leaf,
    pub(super) is_in_collection: bool,
    /// Whether the file's schema rules out nulls, in the column and in all around it.
    pub(super) is_required: bool,
}

/// Where a column is, and whether it has ids.
#[derive(Clone, Copy)]
struct Place {
    has_ids: bool,
    is_in_collection: bool,
    is_required: bool,
}

impl<'a> Names<'a> {
    pub(super) fn of(table: &'a TableMetadata) -> Result<Self> {
        fn note(mapping: &[MappedField], history: &mut HashMap<i32, HashSet<String>>) {
            for MappedField { field_id, names, fields } in mapping {
                if let Some(id) = field_id {
                    history.entry(*id).or_default().extend(names.iter().cloned());
                }
                note(fields, history);
            }
        }
        let of_schema = |schema: &crate::types::Schema| mapping::of(&mut schema.fields().iter());
        let mapping = table.name_mapping()?.unwrap_or_else(|| of_schema(table.current_schema()));
        let mut history = HashMap::new();
        note(&mapping, &mut history);
        table.schemas().iter().for_each(|schema| note(&of_schema(schema), &mut history));
        Ok(Self { table, mapping, history })
    }

    /// The file's primitive columns by field id, if it fits the table.
    pub(super) fn fit(&self, file: &'a ParquetFile) -> Result<BTreeMap<i32, Match<'a>>> {
        let place =
            Place { has_ids: file.has_field_ids(), is_in_collection: false, is_required: true };
        let fields = Vec::from_iter(self.table.current_schema().fields());
        let mut matches = BTreeMap::new();
        self.fit_all(&file.columns, &fields, &self.mapping, place, &mut matches)?;
        // Readers would give null where the folder has a value.
        let is_lost = |it: &&Field| {
            let is_filled = matches.contains_key(&it.id())
                || self.table.default_spec().identity_position(it.id()).is_some();
            !is_filled
                && it.field_type().has_values()
                && hive::find(&file.location, it.name()).is_some()
        };
        match fields.into_iter().find(is_lost).map(|field| quoted(field.name())) {
            Some(name) => Err(err!(
                InvalidInput,
                "only its folder gives {name}, and the table is not partitioned by that"
            )),
            None => Ok(matches),
        }
    }

    fn fit_all(
        &self,
        columns: &'a [Column],
        fields: &[&'a Field],
        mapping: &[MappedField],
        place: Place,
        matches: &mut BTreeMap<i32, Match<'a>>,
    ) -> Result<()> {
        let mut unmatched =
            HashMap::<_, _>::from_iter(fields.iter().map(|&field| (field.id(), field)));
        let by_name = mapping.iter().flat_map(|it| it.names.iter().map(move |name| (name, it)));
        let by_name = HashMap::<_, _>::from_iter(by_name);
        for column in columns {
            let mapped = by_name.get(&column.name);
            let mut fit = || {
                let id = match (place.has_ids, column.id) {
                    (true, None) => {
                        return Err(err!(InvalidInput, "it has no field id, though others have"));
                    }
                    (true, Some(id)) => id,
                    (false, _) => mapped.and_then(|it| it.field_id).ok_or_else(|| match fields
                        .iter()
                        .find(|field| field.name().eq_ignore_ascii_case(&column.name))
                    {
                        Some(field) if field.name() == column.name => {
                            err!(InvalidInput, "the table's name mapping lacks it")
                        }
                        Some(field) => {
                            err!(InvalidInput, "the table spells it {}", quoted(field.name()))
                        }
                        None => err!(InvalidInput, "the table has no such column"),
                    })?,
                };
                let Some(field) = unmatched.remove(&id) else {
                    let is_dropped = self.history.contains_key(&id)
                        && self.table.current_schema().field(id).is_none();
                    ensure!(
                        is_dropped || LINEAGE_IDS.contains(&id),
                        InvalidInput,
                        "the table has no column for it, with the id {id}"
                    );
                    return Ok(());
                };
                self.check_name(column, field)?;
                self.fit_one(column, field, mapped.map_or(&[], |it| &it.fields), place, matches)
            };
            fit().map_err(|error| error.at(format_args!("column {}", quoted(&column.name))))?;
        }
        // Readers take an identity partition's value, or the default, for a column that a file lacks.
        let is_filled = |field: &Field| {
            field.has_initial_default()
                || self.table.default_spec().identity_position(field.id()).is_some()
        };
        match fields
            .iter()
            .find(|it| unmatched.contains_key(&it.id()) && it.is_required() && !is_filled(it))
        {
            Some(field) => {
                Err(err!(InvalidInput, "it lacks the required column {}", quoted(field.name())))
            }
            None => Ok(()),
        }
    }

    /// Readers go by id, so a file of another table would give its values to the wrong columns.
    fn check_name(&self, column: &Column, field: &Field) -> Result<()> {
        let spellings = |name: &String| {
            [
                name.clone(),
                avro_name(name, char::is_alphanumeric),
                avro_name(name, |c| c.is_ascii_alphanumeric()),
            ]
        };
        let mut known = self.history.get(&field.id()).into_iter().flatten().flat_map(spellings);
        let is_known = known.any(|name| name.to_lowercase() == column.name.to_lowercase());
        ensure!(
            is_known,
            InvalidInput,
            "its field id {} is that of the table's {}",
            field.id(),
            quoted(field.name())
        );
        Ok(())
    }

    fn fit_one(
        &self,
        column: &'a Column,
        field: &'a Field,
        mapping: &[MappedField],
        place: Place,
        matches: &mut BTreeMap<i32, Match<'a>>,
    ) -> Result<()> {
        // A null at any level shows in the count of each leaf below it.
        let has_no_nulls =
            |it: &Column| matches!(&it.kind, Kind::Leaf(leaf) if leaf.nulls == Some(0));
        let is_filled = column.is_required || column.any(&has_no_nulls);
        ensure!(
            is_filled || !field.is_required(),
            InvalidInput,
            "it may have nulls, and the table requires it"
        );

        let (field_type, is_required) =
            (field.field_type(), place.is_required && column.is_required);
        let is_in_collection = match (&column.kind, field_type) {
            (Kind::Leaf(leaf), _) => {
                let has_any_zone =
                    leaf.storage == Stored::AsInt96 && *field_type == Type::Timestamp;
                let fits = has_any_zone || is_readable_as(&leaf.file_type, field_type);
                ensure!(
                    fits,
                    InvalidInput,
                    "it is {}, and the table has {}",
                    leaf.file_type,
                    field_type.escaped()
                );
                let is_in_collection = place.is_in_collection;
                matches
                    .insert(field.id(), Match { field_type, leaf, is_in_collection, is_required });
                return Ok(());
            }
            (Kind::Variant, Type::Variant) => return Ok(()),
            (Kind::Struct, Type::Struct(_)) => place.is_in_collection,
            (Kind::List, Type::List(_)) | (Kind::Map, Type::Map(..)) => true,
            _ => {
                return Err(err!(
                    InvalidInput,
                    "it is nested, unlike the table's {}",
                    field_type.escaped()
                ));
            }
        };
        let (fields, place) = (
            Vec::from_iter(field_type.children()),
            Place { is_in_collection, is_required, ..place },
        );
        self.fit_all(&column.children, &fields, mapping, place, matches)
    }
}

/// Java and PyIceberg respell a column's name as Avro needs. They differ on what a letter is.
fn avro_name(name: &str, is_kept: fn(char) -> bool) -> String {
    let respell = |(index, c): (usize, char)| match c {
        '0'..='9' if index == 0 => format!("_{c}"),
        _ if c == '_' || is_kept(c) => c.into(),
        _ => format!("_x{:X}", u32::from(c)),
    };
    name.char_indices().map(respell).collect()
}
