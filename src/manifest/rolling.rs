//! Writing entries into as many manifests as they need.

use std::fmt;

use super::{ManifestEntry, ManifestMetadata, ManifestWriter, WriteOptions, WrittenManifest};
use crate::error::{Result, ensure};

/// Writes entries into manifests of about a target size, and passes each finished manifest to a
/// callback.
///
/// It holds one manifest in memory at a time, so each can be uploaded to an object store in a
/// single request.
///
/// ```
/// # use iceberg_manifest::*;
/// # let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
/// # let metadata = ManifestMetadata::new(FormatVersion::V2, ManifestContent::Data, &schema, &PartitionSpec::default())?;
/// let mut stored = Vec::new();
/// let store = |bytes: Vec<u8>, written: WrittenManifest| {
///     let location = format!("s3://bucket/table/metadata/m{}.avro", stored.len());
///     stored.push(bytes);
///     Ok(written.to_manifest_file(location, 7))
/// };
/// let mut writer = RollingManifestWriter::new(&metadata, &WriteOptions::new(), 8 << 20, store);
/// let file = DataFile::new("s3://bucket/table/data/a.parquet", FileFormat::Parquet, 10, 900);
/// writer.write(&ManifestEntry::added(7, file))?;
/// let manifests: Vec<ManifestFile> = writer.finish()?;
/// assert_eq!(manifests.len(), 1);
/// # Ok::<(), Error>(())
/// ```
pub struct RollingManifestWriter<F, T> {
    metadata: ManifestMetadata,
    options: WriteOptions,
    target_bytes: u64,
    store: F,
    /// The manifest being written. It is created with its first entry, so no manifest is empty.
    current: Option<ManifestWriter<Vec<u8>>>,
    stored: Vec<T>,
    failed: bool,
}

impl<F: FnMut(Vec<u8>, WrittenManifest) -> Result<T>, T> RollingManifestWriter<F, T> {
    /// Creates a writer that calls `store` with each manifest once it reaches `target_bytes`. A
    /// manifest exceeds the target by less than one block.
    pub fn new(
        metadata: &ManifestMetadata,
        options: &WriteOptions,
        target_bytes: u64,
        store: F,
    ) -> Self {
        let (metadata, options) = (metadata.clone(), options.clone());
        Self {
            metadata,
            options,
            target_bytes,
            store,
            current: None,
            stored: Vec::new(),
            failed: false,
        }
    }

    /// Adds an entry.
    ///
    /// # Errors
    /// As for [`ManifestWriter::write`]. If `store` fails, every later call fails too.
    pub fn write(&mut self, entry: &ManifestEntry<'_>) -> Result<()> {
        self.check()?;
        let writer = match &mut self.current {
            Some(writer) => writer.write(entry).map(|()| writer)?,
            empty => {
                let mut writer =
                    ManifestWriter::with_options(Vec::new(), &self.metadata, &self.options)?;
                writer.write(entry)?;
                empty.insert(writer)
            }
        };
        // The open block's size in the file is known only once it is compressed. Close it early if
        // it would fill the manifest even at a quarter of its size. Closing it sooner than that
        // would produce many tiny blocks.
        let missing = self.target_bytes.saturating_sub(writer.container.closed_bytes());
        if writer.container.open_bytes() / 4 >= missing {
            writer.container.close_block()?;
        }
        if writer.container.closed_bytes() >= self.target_bytes { self.roll() } else { Ok(()) }
    }

    /// Stores the last manifest, and returns what `store` returned for each manifest. If no entry
    /// was written, there are none.
    ///
    /// # Errors
    /// If `store` fails, or failed before.
    pub fn finish(mut self) -> Result<Vec<T>> {
        self.check()?;
        self.roll()?;
        Ok(self.stored)
    }

    /// Finishes and stores the current manifest, if there is one.
    fn roll(&mut self) -> Result<()> {
        if let Some(writer) = self.current.take() {
            self.failed = true;
            let (bytes, written) = writer.into_parts()?;
            self.stored.push((self.store)(bytes, written)?);
            self.failed = false;
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        ensure!(
            !self.failed,
            Io,
            "an earlier manifest could not be stored, so entries are missing"
        );
        Ok(())
    }
}

impl<F, T> fmt::Debug for RollingManifestWriter<F, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RollingManifestWriter")
            .field("current", &self.current)
            .finish_non_exhaustive()
    }
}
