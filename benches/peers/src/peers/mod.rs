//! The libraries, each used in the fastest way that its API allows.

mod apache_avro;
mod arrow_avro;
mod arrow_batch;
mod iceberg;
mod ours;
mod serde_avro_fast;
mod serde_read;
mod serde_write;

use std::path::{Path, PathBuf};

use iceberg_manifest::{FileHeader, write_manifest};

pub(crate) use self::apache_avro::ApacheAvro;
pub(crate) use self::arrow_avro::ArrowAvro;
pub(crate) use self::iceberg::Iceberg;
pub(crate) use self::ours::{Ours, filter_of, index_at, keeping};
pub(crate) use self::serde_avro_fast::SerdeAvroFast;
use crate::protocol::{Answer, Plan, Remove, Round};
use crate::workload::digest::{Digest, Sum};
use crate::workload::{Manifest, Result, Sample};

pub(crate) trait Peer {
    /// Its name on crates.io.
    const PACKAGE: &str;

    /// Decodes a manifest with all its statistics.
    fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum>;

    /// A writer at that deflate level, or at its default. What it can reuse from file to file is
    /// set up here, and not timed.
    fn writer(sample: &Sample, level: Option<u8>) -> Result<Writer<'_>>;

    fn planner(_plan: Plan) -> Result<Planner> {
        Err("it cannot plan".into())
    }

    fn appender(_manifest: Vec<u8>, _flush: bool) -> Result<Committer> {
        Err("it cannot append".into())
    }

    fn indexer(_index: PathBuf, _rebuild: bool) -> Result<Committer> {
        Err("it has no index".into())
    }

    fn remover(_remove: Remove) -> Result<Committer> {
        Err("it cannot remove a file".into())
    }
}

/// Writes a manifest to an empty buffer.
type Writer<'a> = Box<dyn FnMut(&Manifest, &mut Vec<u8>) -> Result<()> + 'a>;

/// Opens the table, and plans the round's filter.
type Planner = Box<dyn FnMut(&Round) -> Result<Answer>>;

/// Commits to the table in a folder, and answers with the totals of the new snapshot's summary.
type Committer = Box<dyn FnMut(&Path) -> Result<Answer>>;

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
