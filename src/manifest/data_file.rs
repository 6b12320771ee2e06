//! The `data_file` record.

use std::borrow::Cow;
use std::fmt;

use super::{Bounds, Counts, FileContent, FileFormat};
use crate::error::Result;
use crate::record::field_id::*;
use crate::record::{Array, Datum, Item, Row};
use crate::types::{FormatVersion, Partition, Value};

/// A data file, delete file or deletion vector, with its statistics.
///
/// One that was read borrows from its reader until [`into_owned`](Self::into_owned). To make one,
/// start with [`new`](Self::new) and add to it. Equality is by value: it does not depend on how a
/// file encoded things, or on the order of metrics.
///
/// ```
/// use iceberg_manifest::{DataFile, FileFormat, Type, Value};
///
/// let file = DataFile::new("s3://bucket/table/data/a.parquet", FileFormat::Parquet, 1000, 65_536)
///     .with_partition([Some(Value::Date(19_723))])
///     .with_null_value_counts([(1, 0), (2, 17)])
///     .with_lower_bounds([(1, Value::Long(5).to_bytes())]);
///
/// assert_eq!(file.null_value_counts().get(2), Some(17));
/// assert_eq!(file.lower_bounds().value(1, &Type::Long)?, Some(Value::Long(5)));
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "DataFileBuilder", alias = "DeleteFile")]
pub struct DataFile<'a> {
    pub(super) numbers: Numbers,
    file_path: Cow<'a, str>,
    referenced_data_file: Option<Cow<'a, str>>,
    partition: Cow<'a, [u8]>,
    key_metadata: Option<Cow<'a, [u8]>>,
    arrays: [Option<Array<'a>>; 8],
}

/// The fields that borrow nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Numbers {
    content: FileContent,
    file_format: FileFormat,
    record_count: i64,
    file_size_in_bytes: i64,
    sort_order_id: Option<i32>,
    pub(super) content_offset: Option<i64>,
    pub(super) content_size_in_bytes: Option<i64>,
    pub(super) first_row_id: Option<i64>,
    pub(super) spec_id: Option<i32>,
    /// Whether a scan dropped metrics, which a new manifest would then lose for good.
    pub(super) is_trimmed: bool,
}

/// Places in `DataFile::arrays`.
const SIZES: usize = 0;
const VALUES: usize = 1;
const NULLS: usize = 2;
const NANS: usize = 3;
const LOWER: usize = 4;
const UPPER: usize = 5;
const SPLITS: usize = 6;
const EQUALITY: usize = 7;

/// What version 1 must store in the deprecated `block_size_in_bytes`.
const V1_BLOCK_SIZE: i64 = 64 << 20;

/// Making and changing a file.
impl<'a> DataFile<'a> {
    /// An unpartitioned data file with no statistics.
    #[inline]
    pub fn new(
        file_path: impl Into<Cow<'a, str>>,
        file_format: FileFormat,
        record_count: i64,
        file_size_in_bytes: i64,
    ) -> Self {
        Self {
            numbers: Numbers {
                content: FileContent::Data,
                file_format,
                record_count,
                file_size_in_bytes,
                sort_order_id: None,
                content_offset: None,
                content_size_in_bytes: None,
                first_row_id: None,
                spec_id: None,
                is_trimmed: false,
            },
            file_path: file_path.into(),
            referenced_data_file: None,
            partition: Cow::Borrowed(&[]),
            key_metadata: None,
            arrays: [const { None }; 8],
        }
    }

    /// Sets what the file holds.
    #[must_use]
    #[inline(always)]
    pub fn with_content(mut self, content: FileContent) -> Self {
        self.numbers.content = content;
        self
    }

    /// Sets the file's location.
    #[must_use]
    #[inline(always)]
    pub fn with_file_path(mut self, file_path: impl Into<Cow<'a, str>>) -> Self {
        self.file_path = file_path.into();
        self
    }

    /// Sets the partition tuple: a value or `None` for each field of the spec.
    #[must_use]
    #[inline(always)]
    pub fn with_partition<'v>(
        mut self,
        values: impl IntoIterator<Item = Option<Value<'v>>>,
    ) -> Self {
        self.partition =
            Array::collect(values, 12, |value, out| Partition::pack(value.as_ref(), out)).bytes;
        self
    }

    /// Sets the id of the spec that the partition tuple belongs to.
    #[must_use]
    #[inline(always)]
    pub fn with_spec_id(mut self, spec_id: i32) -> Self {
        self.numbers.spec_id = Some(spec_id);
        self
    }

    /// Sets the bytes that each column takes, by column id.
    #[must_use]
    #[inline(always)]
    pub fn with_column_sizes(self, sizes: impl IntoIterator<Item = (i32, i64)>) -> Self {
        self.with_items(SIZES, sizes)
    }

    /// Sets the number of values in each column, null and NaN included.
    #[must_use]
    #[inline(always)]
    pub fn with_value_counts(self, counts: impl IntoIterator<Item = (i32, i64)>) -> Self {
        self.with_items(VALUES, counts)
    }

    /// Sets the number of nulls in each column.
    #[must_use]
    #[inline(always)]
    pub fn with_null_value_counts(self, counts: impl IntoIterator<Item = (i32, i64)>) -> Self {
        self.with_items(NULLS, counts)
    }

    /// Sets the number of NaNs in each floating-point column.
    #[must_use]
    #[inline(always)]
    pub fn with_nan_value_counts(self, counts: impl IntoIterator<Item = (i32, i64)>) -> Self {
        self.with_items(NANS, counts)
    }

    /// Sets each column's lower bound, in the form of [`Value::to_bytes`].
    #[must_use]
    #[inline(always)]
    pub fn with_lower_bounds(
        self,
        bounds: impl IntoIterator<Item = (i32, impl AsRef<[u8]>)>,
    ) -> Self {
        self.with_bounds(LOWER, bounds)
    }

    /// Sets each column's upper bound, in the form of [`Value::to_bytes`]. One that was cut short
    /// must have been rounded up.
    #[must_use]
    #[inline(always)]
    pub fn with_upper_bounds(
        self,
        bounds: impl IntoIterator<Item = (i32, impl AsRef<[u8]>)>,
    ) -> Self {
        self.with_bounds(UPPER, bounds)
    }

    /// Sets the metadata of the file's encryption key.
    #[must_use]
    #[inline(always)]
    pub fn with_key_metadata(mut self, key_metadata: impl Into<Cow<'a, [u8]>>) -> Self {
        self.key_metadata = Some(key_metadata.into());
        self
    }

    /// Sets the offsets at which the file can be split, in ascending order.
    #[must_use]
    #[inline(always)]
    pub fn with_split_offsets(self, offsets: impl IntoIterator<Item = i64>) -> Self {
        self.with_items(SPLITS, offsets)
    }

    /// Sets the columns that an equality delete file compares.
    #[must_use]
    #[inline(always)]
    pub fn with_equality_ids(self, column_ids: impl IntoIterator<Item = i32>) -> Self {
        self.with_items(EQUALITY, column_ids)
    }

    /// Sets the id of the sort order that the rows are in.
    #[must_use]
    #[inline(always)]
    pub fn with_sort_order_id(mut self, sort_order_id: i32) -> Self {
        self.numbers.sort_order_id = Some(sort_order_id);
        self
    }

    /// Sets the id of the first row. A new file has none: it gets one from the manifest list.
    #[must_use]
    #[inline(always)]
    pub fn with_first_row_id(mut self, first_row_id: i64) -> Self {
        self.numbers.first_row_id = Some(first_row_id);
        self
    }

    /// Sets the one data file that these position deletes apply to.
    #[must_use]
    #[inline(always)]
    pub fn with_referenced_data_file(mut self, file_path: impl Into<Cow<'a, str>>) -> Self {
        self.referenced_data_file = Some(file_path.into());
        self
    }

    /// Sets where a deletion vector lies in its Puffin file.
    #[must_use]
    #[inline(always)]
    pub fn with_content_range(mut self, offset: i64, size_in_bytes: i64) -> Self {
        self.numbers.content_offset = Some(offset);
        self.numbers.content_size_in_bytes = Some(size_in_bytes);
        self
    }

    #[inline(always)]
    fn with_items<T: Item<'static>>(
        mut self,
        place: usize,
        items: impl IntoIterator<Item = T>,
    ) -> Self {
        self.arrays[place] = Some(Array::collect(items, 7, |item, out| item.put(out)));
        self
    }

    #[inline(always)]
    fn with_bounds(
        mut self,
        place: usize,
        bounds: impl IntoIterator<Item = (i32, impl AsRef<[u8]>)>,
    ) -> Self {
        self.arrays[place] =
            Some(Array::collect(bounds, 14, |(id, bound), out| (id, bound.as_ref()).put(out)));
        self
    }

    /// The same file, holding a copy of its own bytes and nothing else of the manifest.
    pub fn into_owned(self) -> DataFile<'static> {
        DataFile {
            numbers: self.numbers,
            file_path: self.file_path.into_owned().into(),
            referenced_data_file: self.referenced_data_file.map(|path| path.into_owned().into()),
            partition: self.partition.into_owned().into(),
            key_metadata: self.key_metadata.map(|bytes| bytes.into_owned().into()),
            arrays: self.arrays.map(|array| array.map(Array::into_owned)),
        }
    }

    /// An owned copy with the metrics of only the columns in `keep`, which is sorted.
    #[inline]
    pub(crate) fn trimmed(&self, keep: &[i32]) -> DataFile<'static> {
        fn kept<'a, V: Item<'a>>(array: &'a Array<'_>, keep: &[i32]) -> Array<'static> {
            let pairs = array.items::<(i32, V)>().filter(|(id, _)| keep.binary_search(id).is_ok());
            Array::collect(pairs.take(keep.len()), 8, |pair, out| pair.put(out))
        }
        let array = |place: usize| {
            let array = self.arrays[place].as_ref()?;
            match place {
                SPLITS | EQUALITY => Some(array.borrowed().into_owned()),
                _ if keep.is_empty() => None,
                LOWER | UPPER => Some(kept::<&[u8]>(array, keep)),
                _ => Some(kept::<i64>(array, keep)),
            }
        };
        DataFile {
            numbers: Numbers { is_trimmed: true, ..self.numbers },
            file_path: self.file_path().to_owned().into(),
            referenced_data_file: self.referenced_data_file().map(|path| path.to_owned().into()),
            partition: self.partition.to_vec().into(),
            key_metadata: self.key_metadata().map(|bytes| bytes.to_vec().into()),
            arrays: std::array::from_fn(array),
        }
    }

    #[cold]
    pub(super) fn reorder_partition(&mut self, order: &[Option<usize>]) {
        let stored: Vec<_> = self.partition().iter().collect();
        let mut packed = Vec::new();
        for place in order {
            Partition::pack(place.and_then(|place| stored.get(place)?.as_ref()), &mut packed);
        }
        self.partition = packed.into();
    }

    /// Appends bytes that are the same exactly for the files of one spec and partition.
    #[inline]
    pub(crate) fn partition_key(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.spec_id().unwrap_or(0).to_le_bytes());
        self.partition().key(out);
    }

    /// The same file, borrowing from this one.
    #[inline]
    pub(crate) fn borrowed(&self) -> DataFile<'_> {
        DataFile {
            numbers: self.numbers,
            file_path: self.file_path().into(),
            referenced_data_file: self.referenced_data_file().map(Cow::from),
            partition: Cow::Borrowed(&self.partition),
            key_metadata: self.key_metadata().map(Cow::from),
            arrays: std::array::from_fn(|place| self.arrays[place].as_ref().map(Array::borrowed)),
        }
    }
}

/// Reading a file's fields.
impl DataFile<'_> {
    /// What the file holds.
    #[inline]
    pub fn content(&self) -> FileContent {
        self.numbers.content
    }

    /// The file's location.
    #[inline]
    pub fn file_path(&self) -> &str {
        &self.file_path
    }

    /// The file's format.
    #[inline]
    pub fn file_format(&self) -> FileFormat {
        self.numbers.file_format
    }

    /// The partition that all of its rows are in.
    #[inline]
    pub fn partition(&self) -> Partition<'_> {
        Partition::from_packed(&self.partition)
    }

    /// The id of the spec that the partition belongs to. Entries do not store it: it is
    /// [inherited](super::ManifestReader::inherit_from).
    #[inline]
    pub fn spec_id(&self) -> Option<i32> {
        self.numbers.spec_id
    }

    /// The number of rows, or of positions in a deletion vector.
    #[inline]
    pub fn record_count(&self) -> i64 {
        self.numbers.record_count
    }

    /// The size of the whole file.
    #[inline]
    pub fn file_size_in_bytes(&self) -> i64 {
        self.numbers.file_size_in_bytes
    }

    /// The bytes that each column takes.
    #[inline]
    pub fn column_sizes(&self) -> Counts<'_> {
        Counts::new(&self.arrays[SIZES])
    }

    /// The number of values in each column, null and NaN included.
    #[inline]
    pub fn value_counts(&self) -> Counts<'_> {
        Counts::new(&self.arrays[VALUES])
    }

    /// The number of nulls in each column.
    #[inline]
    pub fn null_value_counts(&self) -> Counts<'_> {
        Counts::new(&self.arrays[NULLS])
    }

    /// The number of NaNs in each floating-point column.
    #[inline]
    pub fn nan_value_counts(&self) -> Counts<'_> {
        Counts::new(&self.arrays[NANS])
    }

    /// For each column, a value that none is below, null and NaN aside.
    #[inline]
    pub fn lower_bounds(&self) -> Bounds<'_> {
        Bounds::new(&self.arrays[LOWER])
    }

    /// For each column, a value that none is above, null and NaN aside.
    #[inline]
    pub fn upper_bounds(&self) -> Bounds<'_> {
        Bounds::new(&self.arrays[UPPER])
    }

    /// The metadata of the file's encryption key.
    #[inline]
    pub fn key_metadata(&self) -> Option<&[u8]> {
        self.key_metadata.as_deref()
    }

    /// The offsets at which the file can be split.
    #[inline]
    pub fn split_offsets(&self) -> Option<impl ExactSizeIterator<Item = i64> + Clone + '_> {
        self.arrays[SPLITS].as_ref().map(Array::items::<i64>)
    }

    /// The columns that an equality delete file compares.
    #[inline]
    pub fn equality_ids(&self) -> Option<impl ExactSizeIterator<Item = i32> + Clone + '_> {
        self.arrays[EQUALITY].as_ref().map(Array::items::<i32>)
    }

    /// The id of the sort order that the rows are in.
    #[inline]
    pub fn sort_order_id(&self) -> Option<i32> {
        self.numbers.sort_order_id
    }

    /// The row id of the first row, from format version 3.
    #[inline]
    pub fn first_row_id(&self) -> Option<i64> {
        self.numbers.first_row_id
    }

    /// The one data file that these position deletes apply to.
    #[inline]
    pub fn referenced_data_file(&self) -> Option<&str> {
        self.referenced_data_file.as_deref()
    }

    /// Where a deletion vector starts in its Puffin file.
    #[inline]
    pub fn content_offset(&self) -> Option<i64> {
        self.numbers.content_offset
    }

    /// The size of a deletion vector in its Puffin file.
    #[inline]
    pub fn content_size_in_bytes(&self) -> Option<i64> {
        self.numbers.content_size_in_bytes
    }

    /// Whether this is a deletion vector: position deletes in a Puffin file.
    #[inline]
    pub fn is_deletion_vector(&self) -> bool {
        self.content() == FileContent::PositionDeletes && self.file_format() == FileFormat::Puffin
    }
}

/// To and from a record.
impl<'a> DataFile<'a> {
    /// The decoder has refused rows that lack an essential field, so no default is ever used for one.
    #[inline(always)]
    pub(super) fn from_row(row: Row<'a>) -> Result<Self> {
        let content = FileContent::from_id(row.long(CONTENT).unwrap_or(0))?;
        let file_format = FileFormat::from_name(row.bytes(FILE_FORMAT).unwrap_or_default())?;
        let file_path = row.text(FILE_PATH, "file_path")?.unwrap_or_default();
        let referenced_data_file = row.text(REFERENCED_DATA_FILE, "referenced_data_file")?;
        Ok(Self {
            numbers: Numbers {
                content,
                file_format,
                record_count: row.long(RECORD_COUNT).unwrap_or(0),
                file_size_in_bytes: row.long(FILE_SIZE_IN_BYTES).unwrap_or(0),
                sort_order_id: row.int(SORT_ORDER_ID),
                content_offset: row.long(CONTENT_OFFSET),
                content_size_in_bytes: row.long(CONTENT_SIZE_IN_BYTES),
                first_row_id: row.long(FIRST_ROW_ID),
                spec_id: None,
                is_trimmed: false,
            },
            file_path: file_path.into(),
            referenced_data_file: referenced_data_file.map(Cow::from),
            partition: row.bytes(PARTITION).unwrap_or_default().into(),
            key_metadata: row.bytes(KEY_METADATA).map(Cow::from),
            arrays: [
                row.array(COLUMN_SIZES),
                row.array(VALUE_COUNTS),
                row.array(NULL_VALUE_COUNTS),
                row.array(NAN_VALUE_COUNTS),
                row.array(LOWER_BOUNDS),
                row.array(UPPER_BOUNDS),
                row.array(SPLIT_OFFSETS),
                row.array(EQUALITY_IDS),
            ],
        })
    }

    /// Every field but the partition, whose encoding depends on the manifest.
    #[inline(always)]
    pub(super) fn datum(&self, id: i32, version: FormatVersion) -> Datum<'_> {
        match id {
            CONTENT => Datum::zero_in_v1(Some(self.content() as i64), version),
            FILE_PATH => Datum::Bytes(self.file_path.as_bytes()),
            FILE_FORMAT => Datum::Bytes(self.file_format().stored_name().as_bytes()),
            RECORD_COUNT => Datum::Long(self.record_count()),
            FILE_SIZE_IN_BYTES => Datum::Long(self.file_size_in_bytes()),
            BLOCK_SIZE_IN_BYTES if version == FormatVersion::V1 => Datum::Long(V1_BLOCK_SIZE),
            COLUMN_SIZES => Datum::array(&self.arrays[SIZES]),
            VALUE_COUNTS => Datum::array(&self.arrays[VALUES]),
            NULL_VALUE_COUNTS => Datum::array(&self.arrays[NULLS]),
            NAN_VALUE_COUNTS => Datum::array(&self.arrays[NANS]),
            LOWER_BOUNDS => Datum::array(&self.arrays[LOWER]),
            UPPER_BOUNDS => Datum::array(&self.arrays[UPPER]),
            KEY_METADATA => Datum::bytes(self.key_metadata()),
            SPLIT_OFFSETS => Datum::array(&self.arrays[SPLITS]),
            EQUALITY_IDS => Datum::array(&self.arrays[EQUALITY]),
            SORT_ORDER_ID => Datum::long(self.sort_order_id()),
            FIRST_ROW_ID => Datum::long(self.first_row_id()),
            REFERENCED_DATA_FILE => Datum::bytes(self.referenced_data_file().map(str::as_bytes)),
            CONTENT_OFFSET => Datum::long(self.content_offset()),
            CONTENT_SIZE_IN_BYTES => Datum::long(self.content_size_in_bytes()),
            _ => Datum::Null,
        }
    }
}

impl<'b> PartialEq<DataFile<'b>> for DataFile<'_> {
    fn eq(&self, other: &DataFile<'b>) -> bool {
        let (ours, theirs) = (&self.arrays, &other.arrays);
        let same_list = |place: usize| match (&ours[place], &theirs[place]) {
            (Some(ours), Some(theirs)) => ours.items::<i64>().eq(theirs.items::<i64>()),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        self.numbers == other.numbers
            && self.file_path() == other.file_path()
            && self.referenced_data_file() == other.referenced_data_file()
            && self.partition() == other.partition()
            && self.key_metadata() == other.key_metadata()
            && (SIZES..=NANS).all(|place| Counts::new(&ours[place]) == Counts::new(&theirs[place]))
            && (LOWER..=UPPER).all(|place| Bounds::new(&ours[place]) == Bounds::new(&theirs[place]))
            && (SPLITS..=EQUALITY).all(same_list)
    }
}

impl Eq for DataFile<'_> {}

impl fmt::Debug for DataFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DataFile")
            .field("content", &self.content())
            .field("file_path", &self.file_path())
            .field("file_format", &self.file_format())
            .field("spec_id", &self.spec_id())
            .field("partition", &self.partition())
            .field("record_count", &self.record_count())
            .field("file_size_in_bytes", &self.file_size_in_bytes())
            .field("column_sizes", &self.column_sizes())
            .field("value_counts", &self.value_counts())
            .field("null_value_counts", &self.null_value_counts())
            .field("nan_value_counts", &self.nan_value_counts())
            .field("lower_bounds", &self.lower_bounds())
            .field("upper_bounds", &self.upper_bounds())
            .field("key_metadata", &self.key_metadata().map(|_| format_args!("<redacted>")))
            .field("split_offsets", &self.split_offsets().map(Vec::from_iter))
            .field("equality_ids", &self.equality_ids().map(Vec::from_iter))
            .field("sort_order_id", &self.sort_order_id())
            .field("first_row_id", &self.first_row_id())
            .field("referenced_data_file", &self.referenced_data_file())
            .field("content_offset", &self.content_offset())
            .field("content_size_in_bytes", &self.content_size_in_bytes())
            .finish()
    }
}
