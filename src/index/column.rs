//! Column pages: all the metrics of one column, for each live file of a manifest.

use super::bounds::{BoundKeys, Order};
use super::packed::{Packed, to_signed, to_unsigned};
use super::summary::{NANS, NULLS, Summary, VALUES, flags_of, range_of};
use crate::avro::{Cursor, put_bytes};
use crate::error::Result;
use crate::expr::{ColumnMetrics, Range};
use crate::types::Type;

/// A row's flags are those of its [range](super::summary), and these. This one says that the row
/// has both bounds and that filters can use them.
pub(super) const HAS_USABLE_BOUNDS: u64 = 1 << 3;
/// One bit for each of the four counts, and then for the two bounds, that the row has.
const FIRST_HAS_COUNT: u32 = 4;
const FIRST_HAS_BOUND: u32 = 8;

/// The index of the value count among the counts. It is stored as its distance from the record
/// count, which it nearly always equals.
const VALUE_COUNT: usize = 1;

/// The metrics of one column as they are gathered from entries, each with the number of its row.
#[derive(Default)]
pub(super) struct ColumnBuilder {
    /// Column sizes, value counts, null counts and NaN counts.
    counts: [Vec<(u32, i64)>; 4],
    /// Lower and upper bounds. Each ends at the given position in its `bound_bytes`.
    bounds: [Vec<(u32, usize)>; 2],
    bound_bytes: [Vec<u8>; 2],
    expected_rows: usize,
}

/// Whether `metrics` has none for this row yet. The first row makes room for all that are expected.
#[inline(always)]
fn is_first_for_row<T>(metrics: &mut Vec<(u32, T)>, row: u32, expected_rows: usize) -> bool {
    let Some(last) = metrics.last() else {
        metrics.reserve(if row == 0 { expected_rows } else { 0 });
        return true;
    };
    last.0 != row
}

impl ColumnBuilder {
    pub(super) fn new(expected_rows: usize) -> Self {
        Self { expected_rows, ..Self::default() }
    }

    /// If an entry repeats a column id, the first value counts, as it does for filters.
    #[inline]
    pub(super) fn add_count(&mut self, kind: usize, row: u32, count: i64) {
        let counts = &mut self.counts[kind];
        if is_first_for_row(counts, row, self.expected_rows) {
            counts.push((row, count));
        }
    }

    #[inline]
    pub(super) fn add_bound(&mut self, kind: usize, row: u32, bound: &[u8]) {
        if is_first_for_row(&mut self.bounds[kind], row, self.expected_rows) {
            self.bound_bytes[kind].extend_from_slice(bound);
            self.bounds[kind].push((row, self.bound_bytes[kind].len()));
        }
    }

    /// How many metrics it holds.
    pub(super) fn len(&self) -> usize {
        self.counts.iter().map(Vec::len).chain(self.bounds.iter().map(Vec::len)).sum()
    }

    /// The page, which is empty if no file has a metric for the column.
    pub(super) fn finish(&self, field_type: &Type, record_counts: &[i64]) -> Vec<u8> {
        if self.len() == 0 {
            return Vec::new();
        }
        let rows = record_counts.len();
        let counts = self.counts.each_ref().map(|counts| {
            let mut by_row = vec![None; rows];
            counts.iter().for_each(|&(row, count)| by_row[row as usize] = Some(count));
            by_row
        });
        let bounds = [0, 1].map(|kind| {
            let (mut by_row, mut start) = (vec![None; rows], 0);
            for &(row, end) in &self.bounds[kind] {
                by_row[row as usize] = Some(&self.bound_bytes[kind][start..end]);
                start = end;
            }
            by_row
        });

        let (order, mut summary) = (Order::of(field_type), Range::EMPTY);
        let mut all_nulls = Some(0_i64);
        let flags = Vec::from_iter(record_counts.iter().enumerate().map(|(row, &record_count)| {
            let (counts, bounds) =
                (counts.each_ref().map(|it| it[row]), bounds.each_ref().map(|it| it[row]));
            let ([_, value_count, null_count, nan_count], [lower, upper]) = (counts, bounds);
            let metrics =
                ColumnMetrics { record_count, lower, upper, value_count, null_count, nan_count };
            // A later schema may put the column in an optional struct, so assume that it is.
            let range =
                if order == Order::None { Range::UNKNOWN } else { metrics.range(field_type, true) };
            summary.widen(&range);
            all_nulls = all_nulls.and_then(|sum| sum.checked_add(metrics.null_rows(true)?));
            // An upper bound that was cut inside a character is longer in the range than in its key.
            let is_unchanged = || {
                range
                    .upper
                    .as_ref()
                    .is_some_and(|it| it.with_bytes(<[u8]>::len) == upper.map_or(0, <[u8]>::len))
            };
            let is_usable = range.lower.is_some()
                && range.upper.is_some()
                && (*field_type != Type::String || is_unchanged());
            let has =
                counts.map(|it| it.is_some()).into_iter().chain(bounds.map(|it| it.is_some()));
            let has = has.zip(FIRST_HAS_COUNT..).map(|(has, bit)| u64::from(has) << bit);
            Some(flags_of(&range) | (u64::from(is_usable) * HAS_USABLE_BOUNDS) | has.sum::<u64>())
        }));

        let mut page = Vec::new();
        put_bytes(&mut page, &Summary::encode(&summary, all_nulls, order));
        Packed::write(&mut page, flags.into_iter());
        bounds.iter().for_each(|bounds| BoundKeys::write(&mut page, bounds, order));
        for (kind, counts) in counts.iter().enumerate() {
            let stored = counts.iter().zip(record_counts).map(|(&count, &records)| {
                Some(to_unsigned(count?.wrapping_sub(if kind == VALUE_COUNT {
                    records
                } else {
                    0
                })))
            });
            Packed::write(&mut page, stored);
        }
        page
    }
}

/// A view of a column page.
#[derive(Clone, Copy, Default)]
pub(super) struct ColumnPage<'a> {
    pub(super) summary: Summary<'a>,
    pub(super) flags: Packed<'a>,
    pub(super) bounds: [BoundKeys<'a>; 2],
    counts: [Packed<'a>; 4],
}

impl<'a> ColumnPage<'a> {
    pub(super) fn read(page: &'a [u8], rows: u32) -> Result<Self> {
        if page.is_empty() {
            return Ok(Self::default());
        }
        let cursor = &mut Cursor::new(page);
        let (summary, flags) = (Summary(cursor.bytes()?), Packed::read(cursor, rows)?);
        let bounds = [BoundKeys::read(cursor, rows)?, BoundKeys::read(cursor, rows)?];
        let mut counts = [Packed::default(); 4];
        for counts in &mut counts {
            *counts = Packed::read(cursor, rows)?;
        }
        Ok(Self { summary, flags, bounds, counts })
    }

    /// The summary at the start of a page.
    pub(super) fn summary_of(page: &'a [u8]) -> Summary<'a> {
        Summary(Cursor::new(page).bytes().unwrap_or_default())
    }

    /// A row's column size, value count, null count or NaN count, for a `kind` from 0 to 3.
    #[inline]
    pub(super) fn count(&self, kind: usize, row: usize, record_count: i64) -> Option<i64> {
        let base = if kind == VALUE_COUNT { record_count } else { 0 };
        self.has(row, FIRST_HAS_COUNT + kind as u32)
            .then(|| to_signed(self.counts[kind].get(row)).wrapping_add(base))
    }

    /// A row's lower or upper bound, for a `kind` of 0 or 1.
    #[inline]
    pub(super) fn bound<'b>(
        &'b self,
        kind: usize,
        row: usize,
        buffer: &'b mut [u8; 8],
    ) -> Option<&'b [u8]> {
        self.has(row, FIRST_HAS_BOUND + kind as u32).then(|| self.bounds[kind].get(row, buffer))
    }

    /// A range that holds the one which the row's own metrics give. The summary must
    /// [suit](Summary::suits) the type.
    #[inline]
    pub(super) fn range<'b>(
        &'b self,
        row: usize,
        field_type: &Type,
        buffers: &'b mut [[u8; 8]; 2],
    ) -> Range<'b> {
        let (flags, [lower, upper]) = (self.flags.get(row), buffers);
        let is_usable = flags & HAS_USABLE_BOUNDS != 0;
        let lower = is_usable.then(|| self.bounds[0].get(row, lower));
        let upper = is_usable.then(|| self.bounds[1].get(row, upper));
        range_of(lower, upper, flags & (NULLS | NANS | VALUES), field_type)
    }

    #[inline]
    fn has(&self, row: usize, bit: u32) -> bool {
        self.flags.get(row) >> bit & 1 != 0
    }
}
