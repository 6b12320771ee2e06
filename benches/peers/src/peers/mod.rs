//! The libraries, each used in the fastest way that its API allows.

mod apache_avro;
mod arrow_avro;
mod arrow_batch;
mod iceberg;
mod ours;
mod serde_avro_fast;
mod serde_read;
mod serde_write;

use iceberg_manifest::{FileHeader, write_manifest};

pub(crate) use self::apache_avro::ApacheAvro;
pub(crate) use self::arrow_avro::ArrowAvro;
pub(crate) use self::iceberg::Iceberg;
pub(crate) use self::ours::Ours;
pub(crate) use self::serde_avro_fast::SerdeAvroFast;
use crate::race::Role;
use crate::workload::digest::{Digest, Sum};
use crate::workload::{Manifest, Result, Sample};

pub(crate) trait Peer {
    const NAME: &str;
    const ROLE: Role = Role::Peer;
    /// What its writers leave undone.
    const WRITE_NOTE: &str = "";

    /// Decodes a manifest with all its statistics.
    fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum>;

    /// A writer at the default level, then at any others from the fastest on. What they can reuse
    /// from file to file is set up here, and not timed.
    fn writers(sample: &Sample) -> Result<Vec<Writer<'_>>>;
}

/// Writes a manifest to an empty buffer.
type Write<'a> = dyn FnMut(&Manifest, &mut Vec<u8>) -> Result<()> + 'a;

pub(crate) struct Writer<'a> {
    pub(crate) level: String,
    pub(crate) write: Box<Write<'a>>,
}

impl<'a> Writer<'a> {
    fn new(
        level: impl Into<String>,
        write: impl FnMut(&Manifest, &mut Vec<u8>) -> Result<()> + 'a,
    ) -> Self {
        Self { level: level.into(), write: Box::new(write) }
    }
}

/// A manifest that is all header.
fn empty_manifest(sample: &Sample) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    drop(write_manifest(&mut bytes, &sample.metadata, &[])?);
    Ok(bytes)
}

/// The header keys that Iceberg adds to Avro's own.
fn iceberg_keys(sample: &Sample) -> Result<Vec<(String, Vec<u8>)>> {
    let bytes = empty_manifest(sample)?;
    FileHeader::new(&bytes)?
        .properties()
        .filter(|(key, _)| !key.starts_with(b"avro."))
        .map(|(key, value)| Ok((str::from_utf8(key)?.into(), value.into())))
        .collect()
}
