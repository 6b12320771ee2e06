//! Reading a manifest.

use std::fmt;
use std::mem::ManuallyDrop;

use super::inherit::Inheritance;
use super::tuple_order::TupleOrder;
use super::{FileHeader, ManifestEntry, ManifestFile, ManifestMetadata, ReadOptions, fixed};
use crate::avro::BlockRun;
use crate::error::{Error, Result};
use crate::record::field_id::SEQUENCE_NUMBER;
use crate::record::{FileKind, FixedEncoding, Metric, Records, Row, SkipMetrics, Visitor};
use crate::types::{Field, FormatVersion, PartitionSpec};

/// Streams the entries of a manifest.
///
/// Each entry borrows from the file's bytes if they are not compressed, and otherwise from the
/// reader's block buffer, so reading an entry does not allocate.
///
/// ```
/// # use iceberg_manifest::*;
/// # let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
/// # let metadata = ManifestMetadata::new(FormatVersion::V2, ManifestContent::Data, &schema, &PartitionSpec::default())?;
/// # let file = DataFile::new("a.parquet", FileFormat::Parquet, 10, 900).with_lower_bounds([(1, 5i64.to_le_bytes())]);
/// # let mut bytes = Vec::new();
/// # let manifest_file = write_manifest(&mut bytes, &metadata, &[ManifestEntry::added(7, file)])?
/// #     .to_manifest_file("m.avro", 7).with_sequence_numbers(3, 3);
/// let mut reader = ManifestReader::new(&bytes)?.inherit_from(&manifest_file);
/// while let Some(entry) = reader.next_entry()? {
///     let file = entry.data_file();
///     assert_eq!(entry.sequence_number(), Some(3));
///     assert_eq!(file.lower_bounds().value(1, &Type::Long)?, Some(Value::Long(5)));
/// }
/// # Ok::<(), Error>(())
/// ```
pub struct ManifestReader<'a> {
    header: FileHeader<'a>,
    pub(super) records: Records<'a>,
    fixed_encoding: Option<FixedEncoding>,
    inheritance: Inheritance,
    /// The number of entries read. A reader of one part starts at the number of entries in the
    /// other parts, so that the check for truncation sees the whole manifest's count.
    entries_read: i64,
    tuple_order: Option<TupleOrder>,
}

/// A run of a manifest's blocks that can be read on its own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ManifestPart {
    blocks: BlockRun,
    /// The number of entries in the manifest's other parts.
    other_entries: i64,
    fixed_encoding: Option<FixedEncoding>,
}

impl<'a> ManifestReader<'a> {
    /// Opens the manifest in `bytes`.
    ///
    /// # Errors
    /// If its header is damaged, over a limit or not a manifest's, or it has an unsupported codec
    /// or format version.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        Self::with_options(bytes, &ReadOptions::new())
    }

    /// Opens the manifest with other limits, or for salvage.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_options(bytes: &'a [u8], options: &ReadOptions) -> Result<Self> {
        let header = FileHeader::with_options(bytes, options)?.expect(FileKind::Manifest)?;
        let fixed_encoding = fixed::detect(&header);
        Ok(Self::open(header, fixed_encoding))
    }

    fn open(header: FileHeader<'a>, fixed_encoding: Option<FixedEncoding>) -> Self {
        let mut records = header.records(|row| ManifestEntry::from_row(row).map(drop));
        records.fixed = fixed_encoding.unwrap_or_default();
        let is_v1 = implies_sequence_number(&header);
        let inheritance = if is_v1 { Inheritance::v1() } else { Inheritance::default() };
        Self { header, records, fixed_encoding, inheritance, entries_read: 0, tuple_order: None }
    }

    /// Makes entries inherit from `manifest`, this file's entry in the manifest list: snapshot ids,
    /// sequence numbers, row ids and the spec id. Call it before reading any entry.
    ///
    /// The reader then also fails at the end of a truncated file: one that is shorter than
    /// `manifest` says, unless it has exactly the entries that `manifest` counts.
    #[must_use]
    pub fn inherit_from(mut self, manifest: &ManifestFile) -> Self {
        self.inheritance = self.inheritance.with(manifest);
        self
    }

    /// Returns entries exactly as stored, even without the sequence number 0 that format version 1
    /// implies.
    #[must_use]
    pub fn without_inheritance(mut self) -> Self {
        self.inheritance = Inheritance::default();
        self
    }

    /// The next entry, or `None` at the end. Its statistics stay encoded until they are used.
    ///
    /// # Errors
    /// If the file is damaged or a block is over the limit. Every later call fails too.
    #[inline]
    pub fn next_entry(&mut self) -> Result<Option<ManifestEntry<'_>>> {
        self.next(&mut SkipMetrics)
    }

    /// The next entry, after calling `visit` with the column id and value of each of its
    /// statistics. For a caller who wants them all, this is faster than going through the entry.
    ///
    /// `visit` is called for [deleted](crate::Status::Deleted) entries too, before their status is
    /// known to you. Discard what it gathered unless the entry [is alive](ManifestEntry::is_alive).
    ///
    /// # Errors
    /// As for [`next_entry`](Self::next_entry). `visit` may have seen part of the damaged entry.
    #[inline]
    pub fn next_entry_with<'r>(
        &'r mut self,
        mut visit: impl FnMut(i32, Metric<'r>),
    ) -> Result<Option<ManifestEntry<'r>>> {
        self.next(&mut visit)
    }

    #[inline(always)]
    fn next<'r>(&'r mut self, visitor: &mut impl Visitor<'r>) -> Result<Option<ManifestEntry<'r>>> {
        if !self.records.has_next()? {
            let end = self.inheritance.check_end(self.entries_read, self.header.file_length());
            return end.or_else(|error| self.records.report(error)).map(|()| None);
        }
        if !self.records.skipped.is_empty() {
            self.inheritance.stop_counting_rows();
        }
        self.entries_read += 1;
        self.records.next(visitor, |row: Row<'r>| {
            // The entry owns no memory yet, so skipping its drop leaks nothing. With no drop to run
            // on an error or a panic, the compiler builds the entry directly in the return value
            // instead of copying it four times.
            let mut entry = ManuallyDrop::new(ManifestEntry::from_row(row)?);
            self.inheritance.apply(&mut entry)?;
            if let Some(order) = &self.tuple_order {
                entry.data_file.reorder_partition(row, order);
            }
            Ok(Some(ManuallyDrop::into_inner(entry)))
        })
    }

    /// The remaining entries in their owned form. The iterator ends after an error.
    pub fn into_entries(self) -> impl Iterator<Item = Result<ManifestEntry<'static>>> + use<'a> {
        let mut reader = Some(self);
        std::iter::from_fn(move || {
            let next =
                reader.as_mut()?.next_entry().map(|entry| entry.map(ManifestEntry::into_owned));
            next.inspect_err(|_| reader = None).transpose()
        })
    }

    /// The file's header.
    pub fn header(&self) -> &FileHeader<'a> {
        &self.header
    }

    /// The file's format version.
    pub fn format_version(&self) -> FormatVersion {
        self.header.format_version()
    }

    /// The fields of the partition tuples, as the file stores them.
    pub fn partition_type(&self) -> &[Field] {
        self.header.plan.partition_type()
    }

    /// How the file stores `fixed[N]` partition values, or `None` if it has no such field.
    pub fn fixed_encoding(&self) -> Option<FixedEncoding> {
        self.fixed_encoding
    }

    /// What [salvage](ReadOptions::salvage) has skipped so far, and why.
    pub fn skipped(&self) -> &[Error] {
        &self.records.skipped
    }

    /// The metadata for writing another manifest like this one: its version, content, partition
    /// type, fixed encoding and header keys. A table schema or spec that this header lacks stays
    /// missing. If no spec id is in the header or inherited, the new manifest's list entry gets the
    /// spec id 0.
    ///
    /// # Errors
    /// If the first entry is damaged, or the partition fields contradict the header's spec.
    pub fn metadata(&self) -> Result<ManifestMetadata> {
        // Headers may lack `content`, so take it from the first entry.
        let mut from_start = Self::open(self.header.clone(), self.fixed_encoding);
        let content =
            from_start.next_entry()?.map(|entry| entry.data_file().content().manifest_content());
        let fixed = self.fixed_encoding.unwrap_or_default();
        ManifestMetadata::from_header(&self.header, content, self.inheritance.spec_id, fixed)
    }
}

/// Reading a manifest as part of a table.
impl<'a> ManifestReader<'a> {
    /// Sets the table's partition spec for this manifest. Entries then have its id, and their
    /// partition tuples are in the order of its fields. If the file stores the fields in another
    /// order, they are matched by field id.
    ///
    /// A field that the file does not store reads as null, as in Java. A [`Pruner`](crate::Pruner)
    /// treats that value as unknown, and a writer refuses the entry.
    ///
    /// # Errors
    /// None at present.
    pub fn partitioned_by(mut self, spec: &PartitionSpec) -> Result<Self> {
        self.inheritance.spec_id = Some(spec.id());
        self.tuple_order = TupleOrder::new(&self.header.plan, spec);
        Ok(self)
    }

    /// The indexes in the spec of the fields that the stored tuples lack.
    pub(crate) fn missing_partition_fields(&self) -> &[usize] {
        self.tuple_order.as_ref().map_or(&[], |order| &order.missing)
    }

    /// Returns partition tuples as they are stored, without reordering them to match the spec.
    pub(crate) fn with_stored_tuples(self) -> Self {
        Self { tuple_order: None, ..self }
    }

    /// Whether the manifest has format version 1, where every sequence number is 0.
    pub(crate) fn implies_sequence_number(&self) -> bool {
        implies_sequence_number(&self.header)
    }

    /// How many entries the whole manifest has, once this reader has reached its end.
    pub(crate) fn entries_read(&self) -> i64 {
        self.entries_read
    }

    /// Divides the manifest into parts of about `entries` entries each. Returns an empty list if
    /// there would be only one part.
    pub(crate) fn parts(&self, entries: u64) -> Result<Vec<ManifestPart>> {
        let runs = self.header.avro.blocks.clone().runs(entries)?;
        let total = runs.iter().fold(0, |total: u64, run| total.saturating_add(run.count));
        let part = |blocks: BlockRun| ManifestPart {
            blocks,
            // The counts come from the file, so cap them to keep `entries_read` from overflowing.
            other_entries: (total - blocks.count).min(i64::MAX as u64 / 2) as i64,
            fixed_encoding: self.fixed_encoding,
        };
        Ok(if runs.len() > 1 { runs.into_iter().map(part).collect() } else { Vec::new() })
    }

    /// Opens one of the [parts](Self::parts) of the manifest in `bytes`. Row ids are inherited as
    /// if the part came first, so the caller must shift them by the rows of the earlier parts.
    pub(crate) fn of_part(bytes: &'a [u8], part: ManifestPart) -> Result<Self> {
        let mut header = FileHeader::with_options(bytes, &ReadOptions::for_tables())?;
        header.avro.blocks.restrict_to(part.blocks);
        Ok(Self { entries_read: part.other_entries, ..Self::open(header, part.fixed_encoding) })
    }

    /// How many row ids entries have inherited so far.
    pub(crate) fn inherited_row_ids(&self) -> i64 {
        self.inheritance.inherited_row_ids
    }

    /// Whether the last entry inherited its row id.
    pub(crate) fn last_inherited_row_id(&self) -> bool {
        self.inheritance.last_inherited_row_id
    }
}

fn implies_sequence_number(header: &FileHeader<'_>) -> bool {
    header.format_version() == FormatVersion::V1 && !header.plan.has_column(SEQUENCE_NUMBER)
}

impl fmt::Debug for ManifestReader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManifestReader").field("header", &self.header).finish_non_exhaustive()
    }
}
