//! This crate, with its default options.

use std::path::PathBuf;
use std::sync::Arc;

use iceberg_manifest::{
    Catalog, Column, DirectoryCatalog, LocalStorage, ManifestCache, ManifestReader,
    SnapshotTransaction, Storage, Table, TableId, Value, WriteOptions,
};

use super::{Committer, Peer, Planner, Writer};
use crate::protocol::Answer;
use crate::workload::digest::{self, Digest, Sum};
use crate::workload::storage::Unflushed;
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

    fn appender(manifest: Vec<u8>, flush: bool) -> Result<Committer> {
        let mut tx = SnapshotTransaction::new();
        for entry in ManifestReader::new(&manifest)?.into_entries() {
            tx.add_file(entry?.into_data_file());
        }
        Ok(committer(tx, flush))
    }

    fn remover(metadata: PathBuf, path: String, by_path: bool, flush: bool) -> Result<Committer> {
        let mut tx = SnapshotTransaction::new();
        if by_path {
            tx.remove_file(path);
        } else {
            let mut tasks = Table::open(metadata)?.scan().threads(1).plan()?.flatten();
            let task = tasks.find(|task| task.data_file().file_path() == path);
            tx.remove_file(task.ok_or("no such file")?.data_file());
        }
        Ok(committer(tx, flush))
    }
}

fn committer(tx: SnapshotTransaction, flush: bool) -> Committer {
    let storage: Arc<dyn Storage> =
        if flush { Arc::new(LocalStorage::new()) } else { Arc::new(Unflushed::default()) };
    Box::new(move |folder| {
        let (warehouse, name) =
            folder.to_str().and_then(|it| it.rsplit_once('/')).ok_or("no name")?;
        let catalog = DirectoryCatalog::new(Arc::clone(&storage), warehouse);
        let summary = catalog.commit_transaction(&TableId::new([], name), tx.clone())?.summary();
        Answer::totals(|key| summary.get(key))
    })
}
