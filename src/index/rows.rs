//! Row pages: everything that a task needs of a few live entries, as their manifest stores them.
//!
//! The metrics of data files are in column pages instead. Delete files keep theirs here, since
//! matching them to data files needs columns that no filter names.

use super::page::{put_u64, read_u64};
use crate::avro::{Cursor, put_bytes, put_long};
use crate::error::{Result, ensure, err};
use crate::manifest::{DataFile, FileContent, FileFormat, ManifestEntry, Status};
use crate::record::field_id::*;
use crate::record::{Array, FieldBuffer};

/// Few enough that scattered matches decode little else, and enough to share most of each path.
pub(super) const ROWS_PER_PAGE: u32 = 32;

/// The maps of a `data_file`: first the four counts, then the two bounds.
pub(super) const METRICS: [i32; 6] =
    [COLUMN_SIZES, VALUE_COUNTS, NULL_VALUE_COUNTS, NAN_VALUE_COUNTS, LOWER_BOUNDS, UPPER_BOUNDS];
const OTHER_ARRAYS: [i32; 3] = [KEY_METADATA, SPLIT_OFFSETS, EQUALITY_IDS];

const CONTENTS: [FileContent; 3] =
    [FileContent::Data, FileContent::PositionDeletes, FileContent::EqualityDeletes];
const FORMATS: [FileFormat; 4] =
    [FileFormat::Avro, FileFormat::Orc, FileFormat::Parquet, FileFormat::Puffin];

/// The bits of a row's flags. Each of the last three groups has a bit for each field that is set.
const IS_ADDED: u32 = 1;
const FIRST_CONTENT: u32 = 1;
const FIRST_FORMAT: u32 = 3;
const HAS_REFERENCED_FILE: u32 = 1 << 5;
const LACKS_PARTITION_FIELD: u32 = 1 << 6;
const FIRST_NUMBER: u32 = 7;
const FIRST_ARRAY: u32 = 14;
const FIRST_METRIC: u32 = 17;

/// The optional numbers of an entry, in their stored order.
fn numbers(entry: &ManifestEntry<'_>) -> [Option<i64>; 7] {
    let file = entry.data_file();
    [
        entry.snapshot_id(),
        entry.sequence_number(),
        entry.file_sequence_number(),
        file.sort_order_id().map(i64::from),
        file.first_row_id(),
        file.content_offset(),
        file.content_size_in_bytes(),
    ]
}

/// A row is stored as its differences from the one before it in its page, whose values these are.
#[derive(Default)]
struct Previous {
    flags: u32,
    numbers: [i64; 7],
    path: Vec<u8>,
    partition: Vec<u8>,
    referenced_file: Vec<u8>,
}

impl Previous {
    fn clear(&mut self) {
        (self.flags, self.numbers) = Default::default();
        self.path.clear();
        self.partition.clear();
        self.referenced_file.clear();
    }
}

/// Writes row pages one after another into one buffer.
#[derive(Default)]
pub(super) struct RowWriter {
    pub(super) bytes: Vec<u8>,
    /// Where each page starts.
    pub(super) page_starts: Vec<usize>,
    pub(super) rows: u32,
    /// How many row ids the entries so far would inherit.
    inherited_row_ids: i64,
    previous: Previous,
}

impl RowWriter {
    /// Adds a live entry. `None` if there are too many rows or row ids to count.
    pub(super) fn write(&mut self, entry: &ManifestEntry<'_>) -> Option<()> {
        let (file, out, previous) = (entry.data_file(), &mut self.bytes, &mut self.previous);
        if self.rows.is_multiple_of(ROWS_PER_PAGE) {
            self.page_starts.push(out.len());
            put_u64(out, self.inherited_row_ids as u64);
            previous.clear();
        }
        self.rows = self.rows.checked_add(1)?;
        if file.content() == FileContent::Data && file.first_row_id().is_none() {
            self.inherited_row_ids = self.inherited_row_ids.checked_add(file.record_count())?;
        }

        let numbers = numbers(entry);
        let arrays = OTHER_ARRAYS.map(|id| file.encoded_field(id));
        let metrics = METRICS.map(|id| file.encoded_field(id));
        let is_set = numbers.iter().map(Option::is_some);
        let is_set = is_set.chain(arrays.iter().chain(&metrics).map(Option::is_some));
        let format = FORMATS.iter().position(|&format| format == file.file_format())? as u32;
        let flags = u32::from(entry.status() == Status::Added) * IS_ADDED
            + ((file.content() as u32) << FIRST_CONTENT)
            + (format << FIRST_FORMAT)
            + u32::from(file.referenced_data_file().is_some()) * HAS_REFERENCED_FILE
            + u32::from(!file.has_whole_partition()) * LACKS_PARTITION_FIELD
            + is_set.zip(FIRST_NUMBER..).map(|(set, bit)| u32::from(set) << bit).sum::<u32>();
        put_long(out, (flags ^ previous.flags).into());
        previous.flags = flags;

        for (number, previous) in numbers.into_iter().zip(&mut previous.numbers) {
            if let Some(number) = number {
                put_long(out, number.wrapping_sub(*previous));
                *previous = number;
            }
        }
        put_long(out, file.record_count());
        put_long(out, file.file_size_in_bytes());
        put_change(out, &mut previous.path, file.file_path().as_bytes());
        let partition = file.encoded_field(PARTITION).map_or(&[][..], |field| field.bytes);
        put_change(out, &mut previous.partition, partition);
        if let Some(path) = file.referenced_data_file() {
            put_change(out, &mut previous.referenced_file, path.as_bytes());
        }
        let own_metrics = metrics.into_iter().filter(|_| file.content() != FileContent::Data);
        for array in arrays.into_iter().chain(own_metrics).flatten() {
            put_long(out, array.count as i64);
            put_bytes(out, array.bytes);
        }
        Some(())
    }
}

/// Stores `value` as how much of its start and of its end is as in `previous`, and what is between.
fn put_change(out: &mut Vec<u8>, previous: &mut Vec<u8>, value: &[u8]) {
    let is_same = |(a, b): &(&u8, &u8)| a == b;
    let start = previous.iter().zip(value).take_while(is_same).count();
    let ends = previous[start..].iter().rev().zip(value[start..].iter().rev());
    let end = ends.take_while(is_same).count();
    put_long(out, start as i64);
    put_long(out, end as i64);
    put_bytes(out, &value[start..value.len() - end]);
    previous.clear();
    previous.extend_from_slice(value);
}

#[inline(always)]
fn read_change(cursor: &mut Cursor<'_>, value: &mut Vec<u8>) -> Result<()> {
    let (start, end) = (cursor.small_long()? as usize, cursor.small_long()? as usize);
    let (middle, length) = (cursor.bytes()?, value.len());
    ensure!(start <= length && end <= length - start, Corrupt, "a row shares too much");
    let new_length = start + middle.len() + end;
    if new_length != length {
        value.resize(new_length.max(length), 0);
        value.copy_within(length - end..length, new_length - end);
        value.truncate(new_length);
    }
    value[start..][..middle.len()].copy_from_slice(middle);
    Ok(())
}

/// Reads the rows of a page in order.
pub(super) struct RowReader<'a> {
    cursor: Cursor<'a>,
    row: Previous,
    record_count: i64,
    file_size: i64,
    /// The arrays of the current row, still to be decoded.
    arrays: Cursor<'a>,
    /// How many row ids the rows before the current one inherit, and how many with it.
    inherited_row_ids: [i64; 2],
}

impl<'a> RowReader<'a> {
    pub(super) fn new() -> Self {
        let (cursor, row) = (Cursor::new(&[]), Previous::default());
        Self {
            cursor,
            row,
            record_count: 0,
            file_size: 0,
            arrays: cursor,
            inherited_row_ids: [0; 2],
        }
    }

    /// Moves to before the first row of `page`.
    pub(super) fn start(&mut self, page: &'a [u8]) -> Result<()> {
        self.cursor = Cursor::new(page);
        self.inherited_row_ids = [read_u64(&mut self.cursor)? as i64; 2];
        self.row.clear();
        Ok(())
    }

    /// Moves to the next row.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<()> {
        // A local copy stays in registers.
        let (cursor, row) = (&mut { self.cursor }, &mut self.row);
        row.flags ^= cursor.small_long()? as u32;
        for index in set_bits(row.flags >> FIRST_NUMBER & 0b111_1111) {
            row.numbers[index] = row.numbers[index].wrapping_add(cursor.small_long()?);
        }
        (self.record_count, self.file_size) = (cursor.long()?, cursor.long()?);
        read_change(cursor, &mut row.path)?;
        read_change(cursor, &mut row.partition)?;
        if row.flags & HAS_REFERENCED_FILE != 0 {
            read_change(cursor, &mut row.referenced_file)?;
        }
        self.arrays = *cursor;
        let is_data = row.flags >> FIRST_CONTENT & 3 == 0;
        for _ in stored_arrays(row.flags) {
            read_array(cursor)?;
        }
        self.cursor = *cursor;
        let [_, before] = self.inherited_row_ids;
        let inherits = is_data && self.number(4).is_none();
        let rows = if inherits { self.record_count } else { 0 };
        self.inherited_row_ids = [before, before.wrapping_add(rows)];
        Ok(())
    }

    /// How many row ids the rows before the current one inherit.
    #[inline]
    pub(super) fn inherited_row_ids(&self) -> i64 {
        self.inherited_row_ids[0]
    }

    #[inline]
    pub(super) fn record_count(&self) -> i64 {
        self.record_count
    }

    /// Whether the current row has the map at this index of [`METRICS`].
    #[inline]
    pub(super) fn has_metric(&self, index: usize) -> bool {
        self.row.flags >> (FIRST_METRIC + index as u32) & 1 != 0
    }

    /// Puts the current row's partition and stored arrays into `fields`, in place of what it had.
    #[inline]
    pub(super) fn fill(&self, fields: &mut FieldBuffer) -> Result<()> {
        fields.clear();
        fields.push(PARTITION, Array { count: 0, bytes: &self.row.partition });
        let mut cursor = self.arrays;
        for index in stored_arrays(self.row.flags) {
            let id =
                OTHER_ARRAYS.get(index).unwrap_or_else(|| &METRICS[index - OTHER_ARRAYS.len()]);
            fields.push(*id, read_array(&mut cursor)?);
        }
        Ok(())
    }

    /// The current row's path, and that of the data file which it refers to.
    #[inline(always)]
    pub(super) fn paths(&self) -> Result<(&str, Option<&str>)> {
        let text = |bytes| str::from_utf8(bytes).map_err(|_| err!(Corrupt, "a path is not UTF-8"));
        let has_referenced_file = self.row.flags & HAS_REFERENCED_FILE != 0;
        Ok((
            text(&self.row.path)?,
            has_referenced_file.then(|| text(&self.row.referenced_file)).transpose()?,
        ))
    }

    /// The current row, with its paths and these encoded fields. It has inherited nothing. This
    /// cannot fail, which lets the compiler build the entry where the caller wants it.
    #[inline(always)]
    pub(super) fn entry<'e>(
        &self,
        (path, referenced_file): (&'e str, Option<&'e str>),
        fields: &'e FieldBuffer,
    ) -> ManifestEntry<'e> {
        let flags = self.row.flags;
        let format = FORMATS[(flags >> FIRST_FORMAT & 3) as usize];
        let file = DataFile::new(path, format, self.record_count, self.file_size)
            .with_content(CONTENTS[(flags >> FIRST_CONTENT & 3).min(2) as usize])
            .with_stored_fields(
                fields.fields(),
                referenced_file,
                flags & LACKS_PARTITION_FIELD != 0,
            )
            .with_optional_numbers(
                self.number(3).map(|id| id as i32),
                [self.number(4), self.number(5), self.number(6)],
            );
        let status = if flags & IS_ADDED != 0 { Status::Added } else { Status::Existing };
        ManifestEntry::new(status, file).with_optional_numbers([
            self.number(0),
            self.number(1),
            self.number(2),
        ])
    }

    /// The current row's value at this index of [`numbers`].
    #[inline(always)]
    fn number(&self, index: usize) -> Option<i64> {
        (self.row.flags >> (FIRST_NUMBER + index as u32) & 1 != 0).then(|| self.row.numbers[index])
    }
}

#[inline(always)]
fn read_array<'a>(cursor: &mut Cursor<'a>) -> Result<Array<'a>> {
    let (count, bytes) = (cursor.small_long()? as usize, cursor.bytes()?);
    // Each item takes a byte. Key metadata is one item, which may be empty.
    ensure!(count <= bytes.len().max(1), Corrupt, "an array has more items than bytes");
    Ok(Array { count, bytes })
}

/// The arrays that a row stores, as indexes into [`OTHER_ARRAYS`] followed by [`METRICS`].
#[inline(always)]
fn stored_arrays(flags: u32) -> impl Iterator<Item = usize> {
    let is_data = flags >> FIRST_CONTENT & 3 == 0;
    set_bits(flags >> FIRST_ARRAY & if is_data { 0b111 } else { 0b1_1111_1111 })
}

/// The indexes of the bits that are set, from the lowest.
#[inline(always)]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        index
    })
}
