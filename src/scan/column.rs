//! What a file's metadata says of one column, for callers that want the values themselves.

use crate::error::{Result, ensure, quoted};
use crate::expr::{Column, ColumnMetrics, Range, find_column};
use crate::manifest::DataFile;
use crate::types::{PartitionSpec, Schema, Type, Value};

/// A primitive column whose statistics were asked for.
#[derive(Clone, Debug)]
pub(super) struct ChosenColumn {
    pub(super) id: i32,
    pub(super) name: String,
    pub(super) field_type: Type,
    is_in_optional_struct: bool,
    is_never_null: bool,
}

/// One column over the rows of a file or a manifest, before deletes.
pub(super) struct ColumnFacts<'a> {
    pub(super) range: Range<'a>,
    /// In how many rows it is null, if that is known.
    pub(super) nulls: Option<u64>,
    /// Whether some row has the value of each bound.
    pub(super) is_tight: bool,
}

impl ChosenColumn {
    pub(super) fn new(schema: &Schema, column: &Column, ignore_case: bool) -> Result<Self> {
        let found = find_column(schema, column, ignore_case)?;
        let (field, field_type) = (found.field, found.field.field_type());
        ensure!(
            field_type.has_values(),
            InvalidInput,
            "{} is of type {}, which has no minimum or maximum",
            quoted(&found.name),
            field_type.escaped()
        );
        Ok(Self {
            id: field.id(),
            name: found.name,
            field_type: field_type.clone(),
            is_in_optional_struct: found.is_in_optional_struct,
            is_never_null: field.is_required() && !found.is_in_optional_struct,
        })
    }

    /// From the file's partition if that holds the column itself, and otherwise from its metrics.
    #[inline]
    pub(super) fn facts<'a>(
        &self,
        file: &'a DataFile<'_>,
        spec: &PartitionSpec,
    ) -> ColumnFacts<'a> {
        let Self { id, field_type, is_in_optional_struct, .. } = self;
        if let Some(value) = file.identity_value(spec, *id, field_type) {
            let nulls = if value.is_some() { Some(0) } else { file.record_count().try_into().ok() };
            return ColumnFacts {
                range: Range::of_value(value, field_type),
                nulls,
                is_tight: true,
            };
        }
        let metrics = ColumnMetrics::read(file, *id, field_type, *is_in_optional_struct, true);
        let nulls = metrics.null_rows(*is_in_optional_struct).map(i64::unsigned_abs);
        self.facts_of_metrics(metrics.range(field_type, *is_in_optional_struct), nulls)
    }

    #[inline]
    pub(super) fn facts_of_metrics<'a>(
        &self,
        mut range: Range<'a>,
        nulls: Option<u64>,
    ) -> ColumnFacts<'a> {
        // Java merges the uuid bounds of row groups in another order, which can leave values out.
        if matches!(self.field_type, Type::Uuid) {
            (range.lower, range.upper) = (None, None);
        }
        let nulls = if self.is_never_null { Some(0) } else { nulls };
        ColumnFacts { range, nulls, is_tight: !self.may_be_truncated() }
    }

    /// Whether a partition value of the column can say more than its metrics.
    pub(super) fn has_weak_metrics(&self) -> bool {
        self.may_be_truncated()
            || matches!(self.field_type, Type::Uuid | Type::Float | Type::Double)
    }

    /// A file does not say how its metrics were cut, so even a short bound may be.
    fn may_be_truncated(&self) -> bool {
        matches!(self.field_type, Type::String | Type::Binary | Type::Fixed(_))
    }

    /// A bound of a [`Range`] as a value of the column's type, unless it was cut inside a character.
    #[inline]
    pub(super) fn typed<'v>(&self, bound: &'v Value<'_>) -> Option<Value<'v>> {
        match (bound, &self.field_type) {
            (Value::Binary(bytes), Type::String) => str::from_utf8(bytes).ok().map(Value::from),
            _ => Some(bound.borrowed()),
        }
    }
}
