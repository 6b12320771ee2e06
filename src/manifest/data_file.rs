//! The `data_file` record.

mod access;
mod build;
mod record;

use std::borrow::Cow;
use std::fmt;

use super::{Bounds, Counts, FileContent, FileFormat};
use crate::error::{Error, ErrorKind, Result};
use crate::record::field_id::*;
use crate::record::{Array, EncodedFields, FieldBuffer};
use crate::types::{PartitionSpec, Type, Value};

/// A data file, delete file or deletion vector, with its statistics.
///
/// A file that was read from a manifest borrows from the reader until you call
/// [`into_owned`](Self::into_owned). To build one, start with [`new`](Self::new) and use the
/// `with_*` methods. Equality is by value: it does not depend on how a manifest encoded the fields,
/// or on the order of metrics.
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
    pub(super) scalars: Scalars,
    file_path: Cow<'a, str>,
    referenced_data_file: Option<Cow<'a, str>>,
    /// The partition, key metadata, metrics and lists.
    encoded: EncodedFields<'a>,
}

/// The fields of a [`DataFile`] that have a fixed size and borrow nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Scalars {
    content: FileContent,
    file_format: FileFormat,
    record_count: i64,
    file_size_in_bytes: i64,
    sort_order_id: Option<i32>,
    pub(super) content_offset: Option<i64>,
    pub(super) content_size_in_bytes: Option<i64>,
    pub(super) first_row_id: Option<i64>,
    pub(super) spec_id: Option<i32>,
    /// Whether a scan dropped the file's metrics. Writers refuse such a file, because the new
    /// manifest would lose the metrics permanently.
    pub(super) is_trimmed: bool,
    /// Whether the manifest did not store some field of the partition spec. That field reads as
    /// null.
    lacks_partition_field: bool,
}

const COUNTS: [i32; 4] = [COLUMN_SIZES, VALUE_COUNTS, NULL_VALUE_COUNTS, NAN_VALUE_COUNTS];
const BOUNDS: [i32; 2] = [LOWER_BOUNDS, UPPER_BOUNDS];
const NOT_METRICS: [i32; 4] = [PARTITION, KEY_METADATA, SPLIT_OFFSETS, EQUALITY_IDS];

impl DataFile<'_> {
    /// The partition, key metadata, a metric map or a list, by its field id.
    #[inline]
    pub(crate) fn encoded_field(&self, id: i32) -> Option<Array<'_>> {
        self.encoded.get(id)
    }

    /// The column sizes, value counts, null counts and NaN counts.
    #[inline]
    pub(crate) fn all_counts(&self) -> [Counts<'_>; 4] {
        COUNTS.map(|id| Counts::new(self.encoded.get(id)))
    }

    /// False if the manifest did not store every field of the spec. A null in the partition tuple
    /// may then stand for any value.
    #[inline]
    pub(crate) fn has_whole_partition(&self) -> bool {
        !self.scalars.lacks_partition_field
    }

    /// Checks that a deletion vector or equality delete file has the fields that readers need to
    /// apply it. A failure has the given error kind.
    #[inline]
    pub(crate) fn check_deletes(&self, kind: ErrorKind) -> Result<()> {
        let range = self.content_offset().and(self.content_size_in_bytes());
        let is_keyed = || self.equality_ids().is_some_and(|ids| ids.len() > 0);
        let flaw = if self.is_deletion_vector() && range.and(self.referenced_data_file()).is_none()
        {
            "a deletion vector needs its referenced data file, offset and size"
        } else if self.content() == FileContent::EqualityDeletes && !is_keyed() {
            "equality deletes need at least one equality id"
        } else {
            return Ok(());
        };
        Err(Error::new(kind, flaw))
    }
}

/// Copying a file.
impl DataFile<'_> {
    /// Converts the file into one that owns its data. Only this file's bytes are copied, and no
    /// part of the manifest is kept alive.
    pub fn into_owned(self) -> DataFile<'static> {
        DataFile {
            scalars: self.scalars,
            file_path: self.file_path.into_owned().into(),
            referenced_data_file: self.referenced_data_file.map(|path| path.into_owned().into()),
            encoded: self.encoded.into_owned(),
        }
    }

    /// How many bytes the file holds on the heap, if it is owned.
    pub(crate) fn owned_bytes(&self) -> usize {
        let encoded = match &self.encoded {
            EncodedFields::Packed(_, bytes) => bytes.len(),
            EncodedFields::InRow(_) => 0,
        };
        self.file_path().len() + self.referenced_data_file().map_or(0, str::len) + encoded
    }

    /// An owned copy with the metrics of only the columns in `keep`, which must be sorted.
    #[inline(always)]
    pub(crate) fn trimmed(&self, keep: &[i32]) -> DataFile<'static> {
        let encoded = match keep {
            [] => self.encoded.select(NOT_METRICS.into_iter()),
            _ => self.with_metrics_of(keep),
        };
        DataFile {
            scalars: Scalars { is_trimmed: true, ..self.scalars },
            file_path: self.file_path().to_owned().into(),
            referenced_data_file: self.referenced_data_file().map(|path| path.to_owned().into()),
            encoded,
        }
    }

    /// The same file, which writers will refuse because it may lack metrics.
    pub(crate) fn marked_as_trimmed(mut self) -> Self {
        self.scalars.is_trimmed = true;
        self
    }

    /// The value that every row has in the column `id`, if `spec` partitions by the column itself.
    /// The inner `None` is null.
    #[inline]
    pub(crate) fn identity_value(
        &self,
        spec: &PartitionSpec,
        id: i32,
        field_type: &Type,
    ) -> Option<Option<Value<'_>>> {
        match self.partition().iter().nth(spec.identity_position(id)?)? {
            Some(value) => value.cast(field_type).map(Some),
            None => self.has_whole_partition().then_some(None),
        }
    }

    /// The encoded fields, with the metrics of only the columns in `keep`.
    #[inline(never)]
    fn with_metrics_of(&self, keep: &[i32]) -> EncodedFields<'static> {
        // About what one column's metrics take, so that the buffer seldom grows.
        let mut fields = FieldBuffer::with_capacity(200 + 48 * keep.len().min(1024));
        for id in NOT_METRICS {
            self.encoded.get(id).into_iter().for_each(|field| fields.push(id, field));
        }
        let maps =
            |ids: &'static [i32]| ids.iter().filter_map(|&id| Some((id, self.encoded.get(id)?)));
        for (id, map) in maps(&COUNTS) {
            fields.push_with(id, |out| map.copy_pairs::<i64>(keep, out));
        }
        for (id, map) in maps(&BOUNDS) {
            fields.push_with(id, |out| map.copy_pairs::<&[u8]>(keep, out));
        }
        fields.into_fields()
    }

    /// Appends a lookup key that is equal for two files exactly when they have the same spec id and
    /// partition.
    #[inline]
    pub(crate) fn partition_key(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.spec_id().unwrap_or(0).to_le_bytes());
        self.partition().key(out);
    }

    /// The same file without its first row id, so that a commit assigns a new one.
    #[inline]
    pub(crate) fn without_row_id(&self) -> DataFile<'_> {
        DataFile { scalars: Scalars { first_row_id: None, ..self.scalars }, ..self.borrowed() }
    }

    /// The same file, borrowing from this one.
    #[inline]
    pub(crate) fn borrowed(&self) -> DataFile<'_> {
        DataFile {
            scalars: self.scalars,
            file_path: self.file_path().into(),
            referenced_data_file: self.referenced_data_file().map(Cow::from),
            encoded: self.encoded.borrowed(),
        }
    }
}

impl<'b> PartialEq<DataFile<'b>> for DataFile<'_> {
    fn eq(&self, other: &DataFile<'b>) -> bool {
        let both = |id| (self.encoded.get(id), other.encoded.get(id));
        let same_list =
            |(ours, theirs): (Option<Array<'_>>, Option<Array<'_>>)| match (ours, theirs) {
                (Some(ours), Some(theirs)) => ours.items::<i64>().eq(theirs.items::<i64>()),
                (ours, theirs) => ours.is_none() && theirs.is_none(),
            };
        self.scalars == other.scalars
            && self.file_path() == other.file_path()
            && self.referenced_data_file() == other.referenced_data_file()
            && self.partition() == other.partition()
            && self.key_metadata() == other.key_metadata()
            && COUNTS.into_iter().map(both).all(|(a, b)| Counts::new(a) == Counts::new(b))
            && BOUNDS.into_iter().map(both).all(|(a, b)| Bounds::new(a) == Bounds::new(b))
            && [SPLIT_OFFSETS, EQUALITY_IDS].into_iter().map(both).all(same_list)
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
