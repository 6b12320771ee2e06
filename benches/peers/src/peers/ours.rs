//! This crate, with its default options.

use std::path::PathBuf;

use iceberg_manifest::{Column, ManifestCache, Table, Value, WriteOptions};

use super::{Peer, Planner, Writer};
use crate::protocol::Answer;
use crate::workload::digest::{self, Digest, Sum};
use crate::workload::{Result, Sample};

const CACHE_BYTES: usize = 16_000_000;

pub(crate) struct Ours;

impl Peer for Ours {
    const PACKAGE: &str = "iceberg-manifest";

    fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum> {
        digest::decode::<D>(bytes)
    }

    fn writer(sample: &Sample, _: Option<u8>) -> Result<Writer<'_>> {
        Ok(Box::new(|manifest, out| {
            manifest.write(out, &sample.metadata, &WriteOptions::new()).map(drop)
        }))
    }

    fn planner(metadata: PathBuf, threads: usize, cache: bool) -> Result<Planner> {
        let cache = cache.then(|| ManifestCache::new(CACHE_BYTES));
        Ok(Box::new(move |round| {
            let table = Table::open(&metadata)?;
            let mut scan = table.scan().threads(threads);
            if let Some(order_id) = round.order_id {
                scan = scan.filter(Column::new("order_id").eq(order_id));
            }
            if let Some([start, end]) = round.ts.map(|ends| ends.map(Value::Timestamptz)) {
                scan = scan.filter(Column::new("ts").gt_eq(start).and(Column::new("ts").lt(end)));
            }
            if let Some(cache) = &cache {
                scan = scan.cache(cache);
            }
            Answer::tally(scan.plan()?.map(|task| Ok(task?.data_file().record_count())))
        }))
    }
}
