//! Decoding one record by running the steps of a [`Plan`].

use super::field_id::{COLUMN_SIZES, LOWER_BOUNDS, NULL_VALUE_COUNTS, VALUE_COUNTS};
use super::plan::{ArrayPlan, Op, Plan, Step};
use super::row::{FieldValue, FieldValues, SUMMARY_IDS};
use super::{FixedEncoding, Item, MAX_PARTITION_FIELDS};
use crate::avro::{self, Cursor};
use crate::error::{Result, ensure, err, quoted};

/// One statistic of one column, as passed to the callback of
/// [`next_entry_with`](crate::ManifestReader::next_entry_with).
///
/// ```
/// # use iceberg_manifest::*;
/// # let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
/// # let spec = PartitionSpec::default();
/// # let metadata = ManifestMetadata::new(FormatVersion::V2, ManifestContent::Data, &schema, &spec)?;
/// # let file = DataFile::new("a.parquet", FileFormat::Parquet, 10, 900)
/// #     .with_column_sizes([(1, 640)]);
/// # let mut bytes = Vec::new();
/// # write_manifest(&mut bytes, &metadata, &[ManifestEntry::added(7, file)])?;
/// let (mut reader, mut sizes) = (ManifestReader::new(&bytes)?, Vec::new());
/// reader.next_entry_with(|column_id, metric| {
///     if let Metric::ColumnSize(size) = metric {
///         sizes.push((column_id, size));
///     }
/// })?;
/// assert_eq!(sizes, [(1, 640)]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric<'a> {
    /// The number of bytes that the column takes in the file.
    ColumnSize(i64),
    /// The number of values in the column, including nulls and NaNs.
    ValueCount(i64),
    /// The number of nulls in the column.
    NullValueCount(i64),
    /// The number of NaNs in the column.
    NanValueCount(i64),
    /// The column's lower bound. [`Value::from_bytes`](crate::Value::from_bytes) decodes it.
    LowerBound(&'a [u8]),
    /// The column's upper bound, encoded like the lower bound.
    UpperBound(&'a [u8]),
}

/// Receives each column metric as the decoder reads it.
pub(crate) trait Visitor<'a> {
    /// If false, the decoder skips metrics without decoding them, and never calls `visit`.
    const WANTS_METRICS: bool = true;

    fn visit(&mut self, column_id: i32, metric: Metric<'a>);
}

impl<'a, F: FnMut(i32, Metric<'a>)> Visitor<'a> for F {
    #[inline(always)]
    fn visit(&mut self, column_id: i32, metric: Metric<'a>) {
        self(column_id, metric);
    }
}

/// A visitor that leaves metrics encoded, to be decoded later if they are used.
pub(crate) struct SkipMetrics;

impl Visitor<'_> for SkipMetrics {
    const WANTS_METRICS: bool = false;

    #[inline(always)]
    fn visit(&mut self, _: i32, _: Metric<'_>) {}
}

/// Decodes records of the decompressed `block` into `values`.
pub(super) struct Decoder<'a, 'd> {
    pub(super) plan: &'d Plan,
    pub(super) fixed: FixedEncoding,
    pub(super) block: &'a [u8],
    pub(super) values: &'d mut FieldValues,
}

impl<'a> Decoder<'a, '_> {
    /// Decodes the record at the offset `start`, and returns the offset of its end.
    #[inline(always)]
    pub(super) fn record<V: Visitor<'a>>(
        &mut self,
        start: usize,
        visitor: &mut V,
    ) -> Result<usize> {
        self.values.scratch.clear();
        let cursor = self.run(&self.plan.steps, Cursor::new(&self.block[start..]), visitor)?;
        Ok(self.offset(cursor))
    }

    #[inline(always)]
    fn offset(&self, cursor: Cursor<'a>) -> usize {
        self.block.len() - cursor.rest().len()
    }

    fn run<V: Visitor<'a>>(
        &mut self,
        steps: &[Step],
        mut cursor: Cursor<'a>,
        visitor: &mut V,
    ) -> Result<Cursor<'a>> {
        for step in steps {
            if let Err(error) = self.step(step, &mut cursor, visitor) {
                return Err(error.at(&step.name));
            }
        }
        Ok(cursor)
    }

    #[inline(always)]
    fn step<V: Visitor<'a>>(
        &mut self,
        step: &Step,
        cursor: &mut Cursor<'a>,
        visitor: &mut V,
    ) -> Result<()> {
        if !step.union.has_value(cursor)? {
            ensure!(!step.always_required, Corrupt, "is null, but a value is required");
            self.values.set(step.id, FieldValue::Null);
            return Ok(());
        }
        let value = match &step.op {
            Op::Boolean => FieldValue::Long(cursor.boolean()?.into()),
            Op::Int => FieldValue::Long(cursor.small_int()?.into()),
            Op::Long => FieldValue::Long(cursor.long()?),
            Op::Bytes => {
                let (length, end) = (cursor.bytes()?.len(), self.offset(*cursor));
                FieldValue::Block { start: end - length, end, count: 0 }
            }
            Op::TextKey => FieldValue::Long(parse_key(cursor.bytes()?)?.into()),
            Op::Record => return Ok(()),
            Op::Partition => {
                let start = self.values.scratch.len();
                *cursor =
                    self.plan.partition.decode(*cursor, self.fixed, &mut self.values.scratch)?;
                FieldValue::Scratch { start, end: self.values.scratch.len(), count: 0 }
            }
            Op::Counts(plan) if !V::WANTS_METRICS => {
                *cursor = self.skip_map::<i64>(step.id, plan, *cursor)?;
                return Ok(());
            }
            Op::Bounds(plan) if !V::WANTS_METRICS => {
                *cursor = self.skip_map::<&[u8]>(step.id, plan, *cursor)?;
                return Ok(());
            }
            // Each map gets its own inlined loop, so that the compiler can remove the visitor's
            // `match` on the kind of metric.
            Op::Counts(plan) => {
                let (id, at) = (step.id, *cursor);
                *cursor = match id {
                    COLUMN_SIZES => self.metrics(id, plan, at, visitor, Metric::ColumnSize),
                    VALUE_COUNTS => self.metrics(id, plan, at, visitor, Metric::ValueCount),
                    NULL_VALUE_COUNTS => {
                        self.metrics(id, plan, at, visitor, Metric::NullValueCount)
                    }
                    _ => self.metrics(id, plan, at, visitor, Metric::NanValueCount),
                }?;
                return Ok(());
            }
            Op::Bounds(plan) => {
                *cursor = match step.id {
                    id @ LOWER_BOUNDS => {
                        self.metrics(id, plan, *cursor, visitor, Metric::LowerBound)
                    }
                    id => self.metrics(id, plan, *cursor, visitor, Metric::UpperBound),
                }?;
                return Ok(());
            }
            Op::Ints(plan) => {
                *cursor = self.array(step.id, plan, *cursor, skip_none, |_: i32| {})?;
                return Ok(());
            }
            Op::Longs(plan) => {
                *cursor = self.array(step.id, plan, *cursor, skip_none, |_: i64| {})?;
                return Ok(());
            }
            Op::Summaries(plan) => {
                *cursor = self.summaries(plan, *cursor)?;
                // The summaries are stored separately. This only marks the field as not null.
                FieldValue::Long(0)
            }
            &Op::Skip(node) => {
                *cursor = avro::skip(&self.plan.schema, node, *cursor)?;
                return Ok(());
            }
        };
        self.values.set(step.id, value);
        Ok(())
    }

    /// Reads a metric map and passes each pair to `visitor`.
    #[inline(always)]
    fn metrics<T: Item<'a>>(
        &mut self,
        id: i32,
        plan: &ArrayPlan,
        cursor: Cursor<'a>,
        visitor: &mut impl Visitor<'a>,
        metric: impl Fn(T) -> Metric<'a>,
    ) -> Result<Cursor<'a>>
    where
        (i32, T): FromFieldValues<'a>,
    {
        self.array(id, plan, cursor, skip_none, |(column_id, value)| {
            visitor.visit(column_id, metric(value))
        })
    }

    /// Validates a metric map and records where it is, decoding as little of it as possible.
    #[inline(always)]
    fn skip_map<T: FromFieldValues<'a>>(
        &mut self,
        id: i32,
        plan: &ArrayPlan,
        cursor: Cursor<'a>,
    ) -> Result<Cursor<'a>> {
        let skip = |cursor: &mut Cursor<'a>, count| T::skip_pairs(cursor, count, None);
        self.array(id, plan, cursor, skip, |_: (i32, T)| {})
    }

    /// Validates the items of an array, and records their byte range as the value of the field
    /// `id`.
    ///
    /// `skip` may skip some leading items, and returns how many remain. Those are decoded and
    /// passed to `each`.
    #[inline(always)]
    fn array<T: FromFieldValues<'a>>(
        &mut self,
        id: i32,
        plan: &ArrayPlan,
        mut cursor: Cursor<'a>,
        skip: impl Fn(&mut Cursor<'a>, usize) -> usize,
        mut each: impl FnMut(T),
    ) -> Result<Cursor<'a>> {
        let mut next = cursor.item_count()?;
        let (start, mut count) = (self.offset(cursor), 0);
        let mut end = start;
        // Fast path: a single Avro block in Java's layout is used without copying.
        if plan.has_java_layout && next > 0 {
            for _ in 0..skip(&mut cursor, next) {
                each(T::read(&mut cursor)?);
            }
            (count, end) = (next, self.offset(cursor));
            next = cursor.item_count()?;
        }
        if next > 0 {
            return self.copy_array(
                id,
                plan,
                cursor,
                (count, &self.block[start..end]),
                next,
                &mut each,
            );
        }
        self.values.set(id, FieldValue::Block { start, end, count });
        Ok(cursor)
    }

    /// Re-encodes an array into the scratch buffer, because it has several Avro blocks or its items
    /// are not in Java's layout.
    ///
    /// `first` holds the `count` items already read, and `next` is the item count of the Avro block
    /// at the cursor. Pairs with a null value are dropped.
    #[inline(never)]
    fn copy_array<T: FromFieldValues<'a>>(
        &mut self,
        id: i32,
        plan: &ArrayPlan,
        mut cursor: Cursor<'a>,
        (mut count, first): (usize, &[u8]),
        mut next: usize,
        each: &mut dyn FnMut(T),
    ) -> Result<Cursor<'a>> {
        let start = self.values.scratch.len();
        self.values.scratch.extend_from_slice(first);
        while next > 0 {
            for _ in 0..next {
                cursor = self.run(&plan.steps, cursor, &mut SkipMetrics)?;
                if let Some(item) = T::from_field_values(self.values, plan.item_id, self.block) {
                    item.put(&mut self.values.scratch);
                    count += 1;
                    each(item);
                }
            }
            next = cursor.item_count()?;
        }
        self.values.set(id, FieldValue::Scratch { start, end: self.values.scratch.len(), count });
        Ok(cursor)
    }

    /// Reads the `partitions` array of a manifest list entry.
    #[inline(never)]
    fn summaries(&mut self, plan: &ArrayPlan, mut cursor: Cursor<'a>) -> Result<Cursor<'a>> {
        self.values.summaries.clear();
        while let count @ 1.. = cursor.item_count()? {
            let within = self.values.summaries.len() + count <= MAX_PARTITION_FIELDS;
            ensure!(within, Limit, "over the limit of {MAX_PARTITION_FIELDS} summaries");
            for _ in 0..count {
                cursor = self.run(&plan.steps, cursor, &mut SkipMetrics)?;
                self.values.summaries.push(SUMMARY_IDS.map(|id| self.values.get(id)));
            }
        }
        Ok(cursor)
    }
}

/// The `skip` argument of [`Decoder::array`] that skips no items.
#[inline(always)]
fn skip_none(_: &mut Cursor<'_>, count: usize) -> usize {
    count
}

/// An array item that can be built from the field values that its steps decoded.
trait FromFieldValues<'a>: Item<'a> {
    fn from_field_values(values: &FieldValues, id: i32, block: &'a [u8]) -> Option<Self>;
}

impl FromFieldValues<'_> for i64 {
    fn from_field_values(values: &FieldValues, id: i32, _: &[u8]) -> Option<Self> {
        if let FieldValue::Long(long) = values.get(id) { Some(long) } else { None }
    }
}

impl FromFieldValues<'_> for i32 {
    fn from_field_values(values: &FieldValues, id: i32, block: &[u8]) -> Option<Self> {
        i64::from_field_values(values, id, block)?.try_into().ok()
    }
}

impl<'a> FromFieldValues<'a> for &'a [u8] {
    fn from_field_values(values: &FieldValues, id: i32, block: &'a [u8]) -> Option<Self> {
        if let FieldValue::Block { start, end, .. } = values.get(id) {
            block.get(start..end)
        } else {
            None
        }
    }
}

impl<'a, V: FromFieldValues<'a>> FromFieldValues<'a> for (i32, V) {
    fn from_field_values(values: &FieldValues, id: i32, block: &'a [u8]) -> Option<Self> {
        Some((
            i32::from_field_values(values, id, block)?,
            V::from_field_values(values, id + 1, block)?,
        ))
    }
}

/// Parses a column id from the key of an Avro map, which is always a string.
#[cold]
fn parse_key(text: &[u8]) -> Result<i32> {
    let id = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    id.ok_or_else(|| err!(Corrupt, "{} is not a column id", quoted(text)))
}
