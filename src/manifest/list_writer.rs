//! Writing a manifest list.

use std::fmt;
use std::io::Write;

use super::{ManifestContent, ManifestFile, ManifestListMetadata, Status, WriteOptions};
use crate::avro;
use crate::error::{Result, err, quoted};
use crate::record::columns::{FIELD_SUMMARY, MANIFEST_FILE};
use crate::record::field_id::{
    MANIFEST_FIRST_ROW_ID, MANIFEST_SEQUENCE_NUMBER, MIN_SEQUENCE_NUMBER, PARTITIONS,
};
use crate::record::{Datum, encode};
use crate::types::FormatVersion;

/// Writes a snapshot's manifest list, giving new manifests their sequence numbers and, in format
/// version 3, giving row ids to every data manifest that has none.
///
/// The file is complete only after [`finish`](Self::finish).
///
/// ```
/// # use iceberg_manifest::*;
/// # let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
/// # let metadata = ManifestMetadata::new(FormatVersion::V3, ManifestContent::Data, &schema, &PartitionSpec::default())?;
/// # let entry = ManifestEntry::added(7, DataFile::new("a.parquet", FileFormat::Parquet, 10, 900));
/// # let written = write_manifest(Vec::new(), &metadata, &[entry])?;
/// let (snapshot_id, sequence_number, next_row_id) = (7, 3, 500);
/// let metadata = ManifestListMetadata::v3(snapshot_id, None, sequence_number, next_row_id);
///
/// let mut bytes = Vec::new();
/// let mut writer = ManifestListWriter::new(&mut bytes, &metadata)?;
/// writer.write(&written.to_manifest_file("s3://bucket/table/metadata/m0.avro", snapshot_id))?;
/// assert_eq!(writer.finish()?.next_row_id(), Some(510));
/// # Ok::<(), Error>(())
/// ```
pub struct ManifestListWriter<W> {
    container: avro::Writer<W>,
    version: FormatVersion,
    /// The id and sequence number of the snapshot being committed.
    commit: Option<(i64, i64)>,
    next_row_id: Option<i64>,
    /// A reused buffer for the current manifest's encoded partition summaries.
    summaries: Vec<u8>,
}

impl<W: Write> ManifestListWriter<W> {
    /// Starts a manifest list in `out`, which needs no buffering.
    ///
    /// # Errors
    /// If the compressor cannot be set up.
    pub fn new(out: W, metadata: &ManifestListMetadata) -> Result<Self> {
        Self::with_options(out, metadata, &WriteOptions::new())
    }

    /// Starts a manifest list with another codec, level or block size.
    ///
    /// # Errors
    /// If the codec has no such level.
    pub fn with_options(
        out: W,
        metadata: &ManifestListMetadata,
        options: &WriteOptions,
    ) -> Result<Self> {
        Ok(Self {
            container: options.open(out, &metadata.properties)?,
            version: metadata.format_version(),
            commit: metadata.commit,
            next_row_id: metadata.first_row_id,
            summaries: Vec::new(),
        })
    }

    /// Adds a manifest.
    ///
    /// # Errors
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the manifest has no sequence number even
    /// though another snapshot added it, lacks a count that the format version requires, or has a
    /// value that the version cannot hold. The manifest is not written, and the writer remains
    /// usable.
    ///
    /// After an I/O error the list cannot be completed, and every later call fails.
    pub fn write(&mut self, manifest: &ManifestFile) -> Result<()> {
        let path = manifest.manifest_path();
        self.append(manifest)
            .map_err(|error| error.at(format_args!("the manifest {}", quoted(path))))
    }

    fn append(&mut self, manifest: &ManifestFile) -> Result<()> {
        let version = self.version;
        let number = self.sequence_number(manifest)?;
        let min_number = manifest.min_sequence_number().unwrap_or(number);
        let (first_row_id, next_row_id) = self.row_ids(manifest)?;
        self.summaries.clear();
        for summary in manifest.partitions().unwrap_or_default() {
            encode(
                FIELD_SUMMARY,
                version,
                &|id| summary.datum(id),
                &mut self.summaries,
                &mut Vec::new(),
            )?;
        }
        let datum = |id| match id {
            MANIFEST_SEQUENCE_NUMBER => Datum::zero_in_v1(Some(number), version),
            MIN_SEQUENCE_NUMBER => Datum::zero_in_v1(Some(min_number), version),
            MANIFEST_FIRST_ROW_ID => Datum::long(first_row_id),
            PARTITIONS => manifest
                .partitions()
                .map_or(Datum::Null, |all| Datum::Array(all.len(), &self.summaries)),
            _ => manifest.datum(id, version),
        };
        self.container.append(|out, hints| encode(MANIFEST_FILE, version, &datum, out, hints))?;
        // Row ids are consumed only once the record is written, so a refused manifest leaves no
        // gap.
        self.next_row_id = next_row_id;
        Ok(())
    }

    /// The manifest's sequence number. A manifest that this snapshot adds gets the snapshot's.
    fn sequence_number(&self, manifest: &ManifestFile) -> Result<i64> {
        let added_by = manifest.added_snapshot_id();
        match (manifest.sequence_number(), self.commit) {
            (Some(number), _) => Ok(number),
            (None, Some((snapshot_id, number))) if snapshot_id == added_by => Ok(number),
            _ if self.version == FormatVersion::V1 => Ok(0),
            _ => Err(err!(
                InvalidInput,
                "it has no sequence number, and is from another snapshot, {added_by}"
            )),
        }
    }

    /// The manifest's first row id, and the next unassigned row id after this manifest.
    fn row_ids(&self, manifest: &ManifestFile) -> Result<(Option<i64>, Option<i64>)> {
        match (manifest.first_row_id(), self.next_row_id) {
            (None, Some(first)) if manifest.content() == ManifestContent::Data => {
                // Existing files count too: those from before version 3 have no ids yet.
                let rows = |status| manifest.rows_count(status).filter(|&rows| rows >= 0);
                let live = rows(Status::Added).zip(rows(Status::Existing));
                let next = live
                    .and_then(|(added, existing)| first.checked_add(added)?.checked_add(existing));
                let next = next.ok_or_else(|| {
                    err!(InvalidInput, "its row counts are unknown or out of range")
                })?;
                Ok((Some(first), Some(next)))
            }
            unchanged => Ok(unchanged),
        }
    }

    /// Writes the last block and flushes the output.
    ///
    /// # Errors
    /// If writing fails, or failed before.
    pub fn finish(self) -> Result<WrittenManifestList> {
        let (_, length) = self.container.finish()?;
        Ok(WrittenManifestList { length, next_row_id: self.next_row_id })
    }
}

impl<W> fmt::Debug for ManifestListWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManifestListWriter").field("version", &self.version).finish_non_exhaustive()
    }
}

/// Writes a whole manifest list with the default options.
///
/// There is an example in the [tutorial](crate#read-and-write-manifests).
///
/// # Errors
/// As for [`ManifestListWriter::write`]. `out` may then hold the start of a list.
pub fn write_manifest_list(
    out: impl Write,
    metadata: &ManifestListMetadata,
    manifests: &[ManifestFile],
) -> Result<WrittenManifestList> {
    let mut writer = ManifestListWriter::new(out, metadata)?;
    manifests.iter().try_for_each(|manifest| writer.write(manifest))?;
    writer.finish()
}

/// A finished manifest list.
///
/// There is an example at [`ManifestListWriter`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenManifestList {
    length: u64,
    next_row_id: Option<i64>,
}

impl WrittenManifestList {
    /// The file's size in bytes.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The table's `next-row-id` after this snapshot, in format version 3. Subtracting the
    /// snapshot's first row id from it gives the snapshot's `added-rows`.
    pub fn next_row_id(&self) -> Option<i64> {
        self.next_row_id
    }
}
