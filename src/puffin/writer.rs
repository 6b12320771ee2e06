//! Writing deletion vectors into a Puffin file.

use super::footer::Footer;
use super::{BlobMetadata, DeletionVector, MAGIC};
use crate::error::{Result, err};

const CREATED_BY: &str = concat!("iceberg-manifest ", env!("CARGO_PKG_VERSION"));

/// Builds a Puffin file of deletion vectors in memory. A
/// [`SnapshotTransaction`](crate::SnapshotTransaction) writes its own, so it needs no writer from
/// you.
///
/// ```
/// use iceberg_manifest::{DeletionVector, PuffinReader, PuffinWriter};
///
/// let vector = DeletionVector::from_iter([4, 7]);
/// let mut writer = PuffinWriter::new();
/// writer.write_vector("s3://bucket/table/data/a.parquet", &vector)?;
/// let bytes = writer.finish()?;
///
/// let reader = PuffinReader::new(&bytes)?;
/// assert_eq!(reader.read_vector(&reader.blobs()[0])?, vector);
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
#[derive(Debug)]
pub struct PuffinWriter {
    bytes: Vec<u8>,
    footer: Footer,
}

impl Default for PuffinWriter {
    fn default() -> Self {
        let properties = Some([("created-by".into(), CREATED_BY.into())].into());
        Self { bytes: MAGIC.to_vec(), footer: Footer { blobs: Vec::new(), properties } }
    }
}

impl PuffinWriter {
    /// Starts a file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the deletion vector for the data file at the location `data_file`. The returned
    /// metadata has the offset and length that the vector's manifest entry needs.
    ///
    /// # Errors
    /// As for [`DeletionVector::to_bytes`]. Nothing is added, and the writer remains usable.
    pub fn write_vector(
        &mut self,
        data_file: &str,
        vector: &DeletionVector,
    ) -> Result<BlobMetadata> {
        let blob = vector.to_bytes()?;
        let (offset, length) = (self.bytes.len() as u64, blob.len() as u64);
        let metadata = BlobMetadata::of_vector(data_file, vector.cardinality(), offset, length);
        self.bytes.extend(blob);
        self.footer.blobs.push(metadata.0.clone());
        Ok(metadata)
    }

    /// Adds the footer, and returns the whole file.
    ///
    /// # Errors
    /// If the footer would be 2 GiB or more.
    pub fn finish(self) -> Result<Vec<u8>> {
        let Self { mut bytes, footer } = self;
        bytes.extend(MAGIC);
        let start = bytes.len();
        serde_json::to_writer(&mut bytes, &footer).map_err(std::io::Error::from)?;
        let size = i32::try_from(bytes.len() - start);
        let size = size.map_err(|_| err!(Limit, "a Puffin footer must be under 2 GiB"))?;
        bytes.extend([size.to_le_bytes(), [0; 4], *MAGIC].as_flattened());
        Ok(bytes)
    }
}
