//! The columns that a file's statistics may describe.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use crate::error::quoted;
use crate::table::TableMetadata;
use crate::types::{Field, FormatVersion, Schema, Type};

/// The spec reserves the ids above this one for metadata columns.
const LAST_UNRESERVED_ID: i32 = i32::MAX - 200;

/// The metadata columns that are stored in files: those of row lineage and of position deletes.
static STORED_METADATA_COLUMNS: [(i32, &str, Type); 4] = [
    (i32::MAX - 108, "_last_updated_sequence_number", Type::Long),
    (i32::MAX - 107, "_row_id", Type::Long),
    (i32::MAX - 102, "pos", Type::Long),
    (i32::MAX - 101, "file_path", Type::String),
];

/// A column at any depth of a schema. It prints as a phrase that names it.
pub(super) struct Column<'a> {
    id: i32,
    name: &'a str,
    pub(super) field_type: &'a Type,
    /// Whether it is a primitive outside lists and maps, and so has at most one value in a row.
    pub(super) is_scalar: bool,
    pub(super) is_top_level: bool,
    /// Whether the table's format version lets a date column become a timestamp.
    pub(super) may_have_been_date: bool,
}

impl fmt::Display for Column<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the column {} (id {})", quoted(self.name), self.id)
    }
}

/// Every column of every schema that a table remembers, built once for many files.
pub(crate) struct Columns<'a> {
    /// In order of id.
    columns: Vec<Column<'a>>,
    last_column_id: i32,
}

impl<'a> Columns<'a> {
    /// Each column has its latest type. `snapshot_schema` is the schema of the snapshot that holds
    /// the files, if they are already in the table.
    pub(crate) fn new(metadata: &'a TableMetadata, snapshot_schema: Option<&'a Schema>) -> Self {
        let may_have_been_date = metadata.format_version() >= FormatVersion::V3;
        let mut newest_first = Vec::from_iter(metadata.schemas());
        newest_first.sort_by_key(|schema| Reverse(schema.id()));
        newest_first.insert(0, metadata.current_schema());

        let mut by_id = BTreeMap::new();
        for schema in newest_first {
            visit_schema(schema, may_have_been_date, &mut |column| {
                by_id.entry(column.id).or_insert(column);
            });
        }
        // Replacing a table can give an id an unrelated type, which older snapshots do not have.
        if let Some(schema) = snapshot_schema {
            visit_schema(schema, may_have_been_date, &mut |column| {
                let latest = by_id.get(&column.id).map(|latest| latest.field_type);
                if !latest.is_some_and(|latest| is_promotion(column.field_type, latest)) {
                    by_id.insert(column.id, column);
                }
            });
        }
        for &(id, name, ref field_type) in &STORED_METADATA_COLUMNS {
            by_id.entry(id).or_insert(Column {
                id,
                name,
                field_type,
                is_scalar: true,
                is_top_level: true,
                may_have_been_date,
            });
        }
        let last_column_id = metadata.last_column_id.unwrap_or(LAST_UNRESERVED_ID);
        Self { columns: by_id.into_values().collect(), last_column_id }
    }

    pub(super) fn len(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> &Column<'a> {
        &self.columns[index]
    }

    #[inline]
    pub(super) fn index_of(&self, id: i32) -> Option<usize> {
        // Ids usually run from 1 without gaps, and then no search is needed.
        let usual = (id as usize).wrapping_sub(1);
        if self.columns.get(usual).is_some_and(|column| column.id == id) {
            return Some(usual);
        }
        self.columns.binary_search_by_key(&id, |column| column.id).ok()
    }

    /// Whether the table provably never had a column with this id.
    pub(crate) fn never_had(&self, id: i32) -> bool {
        self.columns.binary_search_by_key(&id, |it| it.id).is_err() && !self.may_have_existed(id)
    }

    /// Whether an id that is in no schema may be a metadata column's, or that of a dropped column
    /// whose schemas have expired.
    pub(super) fn may_have_existed(&self, id: i32) -> bool {
        (1..=self.last_column_id).contains(&id) || id > LAST_UNRESERVED_ID
    }
}

fn visit_schema<'a>(
    schema: &'a Schema,
    may_have_been_date: bool,
    visit: &mut impl FnMut(Column<'a>),
) {
    // Each field comes with whether it is at the top level, and whether it is in a list or map.
    let mut pending: Vec<(&Field, bool, bool)> =
        schema.fields().iter().map(|field| (field, true, false)).collect();
    while let Some((field, is_top_level, is_repeated)) = pending.pop() {
        let field_type = field.field_type();
        visit(Column {
            id: field.id(),
            name: field.name(),
            field_type,
            is_scalar: !is_repeated && field_type.has_values(),
            is_top_level,
            may_have_been_date,
        });
        let repeats = is_repeated || matches!(field_type, Type::List(_) | Type::Map(..));
        pending.extend(field_type.children().map(|child| (child, false, repeats)));
    }
}

/// Whether a column can change from one type to the other with bounds of another width.
fn is_promotion(from: &Type, to: &Type) -> bool {
    use Type::*;
    matches!((from, to), (Int, Long) | (Float, Double) | (Date, Timestamp | TimestampNs))
}
