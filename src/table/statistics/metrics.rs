//! Gathering a file's metrics by column, and checking its counts.

use super::columns::{Column, Columns};
use super::contradiction::Contradiction;
use crate::manifest::DataFile;
use crate::types::Type;

/// What a file says of one column. A negative count is reported, and then left out.
#[derive(Clone, Copy)]
pub(super) struct ColumnMetrics<'a> {
    pub(super) values: Option<i64>,
    pub(super) nulls: Option<i64>,
    pub(super) nans: Option<i64>,
    pub(super) lower: Option<&'a [u8]>,
    pub(super) upper: Option<&'a [u8]>,
}

impl ColumnMetrics<'_> {
    /// `rows` is negative if the writer did not know it.
    #[inline]
    pub(super) fn check_counts(
        &self,
        column: &Column<'_>,
        rows: i64,
        found: &mut Vec<Contradiction>,
    ) {
        let nulls = self.nulls.unwrap_or(0);
        let nans = self.nans.unwrap_or(0);
        let special = nulls.saturating_add(nans);
        let describe = || match (nulls, nans) {
            (_, 0) => format!("{nulls} nulls"),
            (0, _) => format!("{nans} NaNs"),
            _ => format!("{nulls} nulls and {nans} NaNs"),
        };
        let exceeds_rows = |count: i64| column.is_scalar && rows >= 0 && count > rows;
        if let Some(values) = self.values.filter(|&values| special > values) {
            let message = format!("{column} has {} but only {values} values", describe());
            found.push(Contradiction::misleading(message));
        } else if exceeds_rows(special) {
            let message = format!("{column} has {} in only {rows} rows", describe());
            found.push(Contradiction::misleading(message));
        } else if let Some(values) = self.values.filter(|&values| exceeds_rows(values)) {
            let message = format!("{column} has {values} values in only {rows} rows");
            found.push(Contradiction::harmless(message));
        }
        if nans > 0 && column.is_scalar && !matches!(column.field_type, Type::Float | Type::Double)
        {
            let message =
                format!("{column} has {nans} NaNs, but its type is {}", column.field_type);
            found.push(Contradiction::misleading(message));
        }
    }
}

/// One column's metrics in a form that borrows nothing, so that it can serve the next file too.
#[derive(Clone, Copy, Default)]
struct Slot {
    is_used: bool,
    /// The counts of values, nulls and NaNs.
    counts: [Option<i64>; 3],
    /// The start and end of the lower and the upper bound in [`FileMetrics::bound_bytes`].
    bounds: [Option<(usize, usize)>; 2],
}

/// The metrics of one file by column, whatever order its maps have.
pub(super) struct FileMetrics {
    /// One for each of the table's columns.
    slots: Vec<Slot>,
    /// The indexes of the slots in use, so that a narrow file of a wide table costs little.
    used: Vec<usize>,
    bound_bytes: Vec<u8>,
}

impl FileMetrics {
    pub(super) fn new(columns: &Columns<'_>) -> Self {
        Self {
            slots: vec![Slot::default(); columns.len()],
            used: Vec::new(),
            bound_bytes: Vec::new(),
        }
    }

    /// Replaces the metrics with those of `file`, reporting unknown ids and negative counts.
    pub(super) fn load(
        &mut self,
        file: &DataFile<'_>,
        columns: &Columns<'_>,
        found: &mut Vec<Contradiction>,
    ) {
        for index in self.used.drain(..) {
            self.slots[index] = Slot::default();
        }
        self.bound_bytes.clear();

        // Only the first unknown id is reported, since each map would repeat it.
        let mut unknown_id = None;
        let mut index_of = |id| {
            let index = columns.index_of(id);
            if index.is_none() && !columns.may_have_existed(id) {
                unknown_id.get_or_insert(id);
            }
            index
        };
        let negative = |index, name: &str, count: i64| {
            Contradiction::harmless(format!(
                "{} has the negative {name} {count}",
                columns.get(index)
            ))
        };

        for (id, size) in file.column_sizes().iter() {
            if let Some(index) = index_of(id).filter(|_| size < 0) {
                found.push(negative(index, "size", size));
            }
        }
        let counts = [
            ("value count", file.value_counts()),
            ("null count", file.null_value_counts()),
            ("NaN count", file.nan_value_counts()),
        ];
        for (kind, (name, map)) in counts.into_iter().enumerate() {
            for (id, count) in map.iter() {
                match index_of(id) {
                    Some(index) if count < 0 => found.push(negative(index, name, count)),
                    // Of a repeated id the first counts, as it does in a scan.
                    Some(index) => _ = self.slot(index).counts[kind].get_or_insert(count),
                    None => {}
                }
            }
        }
        for (side, map) in [file.lower_bounds(), file.upper_bounds()].into_iter().enumerate() {
            for (id, bytes) in map.iter() {
                let Some(index) = index_of(id) else { continue };
                let start = self.bound_bytes.len();
                self.bound_bytes.extend_from_slice(bytes);
                self.slot(index).bounds[side].get_or_insert((start, start + bytes.len()));
            }
        }
        if let Some(id) = unknown_id {
            // A column that is added later may get this id, and would be pruned by these statistics.
            let message = format!(
                "it has statistics for the column id {id}, which no schema of the table has had"
            );
            found.push(Contradiction::misleading(message));
        }
    }

    #[inline]
    fn slot(&mut self, index: usize) -> &mut Slot {
        let slot = &mut self.slots[index];
        if !slot.is_used {
            slot.is_used = true;
            self.used.push(index);
        }
        slot
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> ColumnMetrics<'_> {
        let Slot { counts: [values, nulls, nans], bounds: [lower, upper], .. } = self.slots[index];
        let bytes = |(start, end)| &self.bound_bytes[start..end];
        ColumnMetrics { values, nulls, nans, lower: lower.map(bytes), upper: upper.map(bytes) }
    }

    /// The index and metrics of each column that has a count or a bound.
    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, ColumnMetrics<'_>)> {
        self.used.iter().map(|&index| (index, self.get(index)))
    }
}
