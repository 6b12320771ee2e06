//! This crate, with its default options.

use iceberg_manifest::WriteOptions;

use super::{Peer, Writer};
use crate::race::Role;
use crate::workload::digest::{self, Digest, Sum};
use crate::workload::{Result, Sample};

pub(crate) struct Ours;

impl Peer for Ours {
    const NAME: &str = "iceberg-manifest";
    const ROLE: Role = Role::Ours;

    fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum> {
        digest::decode::<D>(bytes)
    }

    fn writers(sample: &Sample) -> Result<Vec<Writer<'_>>> {
        Ok(vec![Writer::new("default", |manifest, out| {
            manifest.write(out, &sample.metadata, &WriteOptions::new()).map(drop)
        })])
    }
}
