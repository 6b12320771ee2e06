//! Writing a manifest.

use std::fmt;
use std::io::Write;

use super::stats::ManifestStats;
use super::{ManifestEntry, ManifestFile, ManifestMetadata, Status, WriteOptions};
use crate::avro;
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::record::columns::MANIFEST_ENTRY;
use crate::record::field_id::PARTITION;
use crate::record::{Datum, encode, encode_partition_value};
use crate::types::{Field, FormatVersion, Partition, Value};

/// Writes a manifest, holding one block of entries at a time, and computes its list entry in the
/// same pass.
///
/// The file is complete only after [`finish`](Self::finish).
///
/// ```
/// use iceberg_manifest::*;
///
/// let schema = Schema::new(0, [Field::required(1, "ts", Type::Timestamptz)])?;
/// let spec = PartitionSpec::new(0, [PartitionField::new(1, 1000, "ts_day", Transform::Day)])?;
/// let metadata = ManifestMetadata::new(FormatVersion::V2, ManifestContent::Data, &schema, &spec)?;
///
/// let mut bytes = Vec::new();
/// let mut writer = ManifestWriter::new(&mut bytes, &metadata)?;
/// let file = DataFile::new("s3://bucket/table/data/a.parquet", FileFormat::Parquet, 10, 900);
/// writer.write(&ManifestEntry::added(7, file.with_partition([Some(Value::Date(19_723))])))?;
///
/// let manifest = writer.finish()?.to_manifest_file("s3://bucket/table/metadata/m0.avro", 7);
/// assert_eq!(manifest.rows_count(Status::Added), Some(10));
/// assert_eq!(manifest.manifest_length(), bytes.len() as i64);
/// # Ok::<(), Error>(())
/// ```
pub struct ManifestWriter<W> {
    pub(super) container: avro::Writer<W>,
    metadata: ManifestMetadata,
    /// A reused buffer for the current entry's encoded partition tuple.
    partition: Vec<u8>,
    stats: ManifestStats,
}

impl<W: Write> ManifestWriter<W> {
    /// Starts a manifest in `out`, which needs no buffering.
    ///
    /// # Errors
    /// If the compressor cannot be set up.
    pub fn new(out: W, metadata: &ManifestMetadata) -> Result<Self> {
        Self::with_options(out, metadata, &WriteOptions::new())
    }

    /// Starts a manifest with another codec, level or block size.
    ///
    /// # Errors
    /// If the codec has no such level.
    pub fn with_options(
        out: W,
        metadata: &ManifestMetadata,
        options: &WriteOptions,
    ) -> Result<Self> {
        Ok(Self {
            container: options.open(out, metadata.properties())?,
            metadata: metadata.clone(),
            partition: Vec::new(),
            stats: ManifestStats::new(metadata.partition_type().len()),
        })
    }

    /// Adds an entry. Its metric maps are copied without being decoded.
    ///
    /// A partition value may have a type that promotes to its field's type, or the underlying type
    /// that some files store it as: an int for a date, a long for a time or timestamp, or a
    /// timestamp for a timestamp with a zone.
    ///
    /// # Errors
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for an entry that would corrupt the table.
    /// The entry is not written, and the writer remains usable. This applies to an entry with:
    /// - partition values of the wrong type or number, or of another spec;
    /// - deletes in a data manifest, or data in a delete manifest;
    /// - a deletion vector that lacks its data file or range, or equality deletes without columns;
    /// - the status existing and no data sequence number, from format version 2;
    /// - a file from a [`FileScanTask`](crate::FileScanTask), which lacks its statistics;
    /// - a partition tuple that [lacked a field](crate::ManifestReader::partitioned_by) when read;
    /// - any value that the format version cannot hold.
    ///
    /// After an I/O error the manifest cannot be completed, and every later call fails.
    pub fn write(&mut self, entry: &ManifestEntry<'_>) -> Result<()> {
        let version = self.metadata.format_version();
        let file = entry.data_file();
        let written = check(entry, &self.metadata)
            .and_then(|()| encode_partition(file.partition(), &self.metadata, &mut self.partition))
            .and_then(|()| {
                let datum = |id| match id {
                    PARTITION => Datum::Encoded(&self.partition),
                    _ => entry.datum(id, version),
                };
                self.container
                    .append(|out, hints| encode(MANIFEST_ENTRY, version, &datum, out, hints))
            });
        written
            .map_err(|error| error.at(format_args!("the entry of {}", quoted(file.file_path()))))?;
        self.stats.add(entry, self.metadata.partition_type());
        Ok(())
    }

    /// Writes the last block and flushes the output.
    ///
    /// # Errors
    /// If writing fails, or failed before.
    pub fn finish(self) -> Result<WrittenManifest> {
        self.into_parts().map(|(_, written)| written)
    }

    /// Like [`finish`](Self::finish), but also returns the output.
    pub(super) fn into_parts(self) -> Result<(W, WrittenManifest)> {
        let (out, length) = self.container.finish()?;
        let (spec_id, content) = (self.metadata.spec_id().unwrap_or(0), self.metadata.content());
        // `WrittenManifest::to_manifest_file` fills in the path and the snapshot id.
        let mut manifest = ManifestFile::new("", length as i64, spec_id, content, 0);
        self.stats.fill(&mut manifest, self.metadata.format_version());
        Ok((out, WrittenManifest(manifest)))
    }
}

impl<W> fmt::Debug for ManifestWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManifestWriter").field("stats", &self.stats).finish_non_exhaustive()
    }
}

/// Writes a whole manifest with the default options.
///
/// There is an example in the [tutorial](crate#read-and-write-manifests).
///
/// # Errors
/// As for [`ManifestWriter::write`]. `out` may then hold the start of a manifest.
pub fn write_manifest(
    out: impl Write,
    metadata: &ManifestMetadata,
    entries: &[ManifestEntry<'_>],
) -> Result<WrittenManifest> {
    let mut writer = ManifestWriter::new(out, metadata)?;
    entries.iter().try_for_each(|entry| writer.write(entry))?;
    writer.finish()
}

/// A finished manifest: its length, counts and partition summaries.
///
/// There is an example at [`ManifestWriter`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "a manifest is part of no table until a manifest list names it"]
pub struct WrittenManifest(ManifestFile);

impl WrittenManifest {
    /// The list entry for this manifest, stored at `location` and added by the snapshot
    /// `snapshot_id`. The list writer gives it its sequence number and row id.
    ///
    /// The list entry has no summaries if the bounds of a uuid partition field differ between
    /// Java's signed order and the spec's order, since either pair would make some engine lose
    /// rows.
    pub fn to_manifest_file(&self, location: impl Into<String>, snapshot_id: i64) -> ManifestFile {
        let mut manifest = self.0.clone().with_manifest_path(location);
        manifest.added_snapshot_id = snapshot_id;
        manifest
    }

    pub(crate) fn is_empty(&self) -> bool {
        !Status::ALL.into_iter().any(|status| self.0.has_files(status))
    }
}

/// Checks the rules for an entry that the encoder's table of columns cannot express.
#[inline]
fn check(entry: &ManifestEntry<'_>, metadata: &ManifestMetadata) -> Result<()> {
    let (file, version, content) =
        (entry.data_file(), metadata.format_version(), metadata.content());
    let listed = file.content().manifest_content() == content;
    ensure!(
        listed,
        InvalidInput,
        "a manifest of {content} cannot list a file of {}",
        file.content()
    );
    if let (Some(theirs), Some(ours)) = (file.spec_id(), metadata.spec_id()) {
        ensure!(
            theirs == ours,
            InvalidInput,
            "it has partition spec {theirs}, but the manifest has {ours}"
        );
    }
    ensure!(
        version == FormatVersion::V1
            || entry.status() != Status::Existing
            || entry.sequence_number().is_some(),
        InvalidInput,
        "an existing entry needs its data sequence number (was it read with `inherit_from`?)"
    );
    ensure!(
        !file.scalars.is_trimmed,
        InvalidInput,
        "it comes from a scan, which dropped its statistics"
    );
    ensure!(
        file.has_whole_partition(),
        InvalidInput,
        "its manifest did not store every partition field, so set its partition first"
    );
    ensure!(
        version >= FormatVersion::V3 || !file.is_deletion_vector(),
        InvalidInput,
        "format version {version} cannot hold a deletion vector"
    );
    file.check_deletes(ErrorKind::InvalidInput)
}

/// Replaces the contents of `out` with the tuple in Avro, casting each value to its field's type.
#[inline]
fn encode_partition(
    partition: Partition<'_>,
    metadata: &ManifestMetadata,
    out: &mut Vec<u8>,
) -> Result<()> {
    let fields = metadata.partition_type();
    let wrong_count = || {
        err!(
            InvalidInput,
            "it has {} partition values, but the spec has {}",
            partition.len(),
            fields.len()
        )
    };
    out.clear();
    let mut values = partition.iter();
    for (index, field) in fields.iter().enumerate() {
        let value = values.next().ok_or_else(wrong_count)?;
        let cast = |value: Value<'_>| {
            value.cast(field.field_type()).map(|value| {
                encode_partition_value(
                    Some(&value),
                    field.field_type(),
                    metadata.fixed_encoding(),
                    out,
                );
            })
        };
        match value.map(cast) {
            Some(cast) => cast.ok_or_else(|| wrong_type(field, partition.get(index)))?,
            None => {
                encode_partition_value(None, field.field_type(), metadata.fixed_encoding(), out)
            }
        }
    }
    values.next().map_or(Ok(()), |_| Err(wrong_count()))
}

#[cold]
fn wrong_type(field: &Field, value: Option<Value<'_>>) -> Error {
    let (name, field_type) = (quoted(field.name()), field.field_type());
    let value = value.map(|value| format!("{value:?}")).unwrap_or_default();
    err!(InvalidInput, "partition field {name} is a {field_type}, which cannot hold {value:.200}")
}
