//! This crate, with its default options.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use iceberg_manifest::changes::Start;
use iceberg_manifest::index::{Index, IndexOptions};
use iceberg_manifest::maintain::{self, ExpireOptions, MetadataUpdate};
use iceberg_manifest::stats::{Estimate, StatisticsOptions};
use iceberg_manifest::{
    Catalog, Column, DirectoryCatalog, Expr, LocalStorage, ManifestCache, ManifestReader,
    SnapshotTransaction, Storage, Table, TableId, Value, WriteOptions,
};

use super::{Committer, Peer, Planner, Writer};
use crate::protocol::{Answer, Plan, Remove, Round};
use crate::workload::digest::{self, Digest, Sum};
use crate::workload::storage::{Distant, Unflushed};
use crate::workload::{File, Result, Sample, TINY, Workload};

const CACHE_BYTES: usize = 300_000_000;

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

    fn planner(plan: Plan) -> Result<Planner> {
        let cache = plan.cache.then(|| ManifestCache::new(CACHE_BYTES));
        let index = plan.index.as_deref().map(index_at);
        Ok(Box::new(move |round| {
            let table = match plan.is_distant {
                true => Table::load(Arc::new(Distant::new(64)), &plan.metadata.to_string_lossy())?,
                false => Table::open(&plan.metadata)?,
            };
            let scan = table.scan().filter(filter_of(round));
            let mut scan = scan.threads(plan.threads).residuals(plan.residuals);
            if let Some(cache) = &cache {
                scan = scan.cache(cache);
            }
            if let Some(index) = &index {
                scan = scan.index(index);
            }
            Answer::tally(scan.plan()?.map(|task| Ok(task?.data_file().record_count())))
        }))
    }

    fn indexer(index: PathBuf, rebuild: bool) -> Result<Committer> {
        let options = IndexOptions::new().rebuild(rebuild).threads(1);
        Ok(Box::new(move |folder| {
            let report = Table::open(folder)?.update_index(&index_at(&index), &options)?;
            Ok(Answer::of("manifests", report.manifests_added))
        }))
    }

    fn appender(manifest: Vec<u8>, flush: bool) -> Result<Committer> {
        let mut tx = SnapshotTransaction::new();
        for entry in ManifestReader::new(&manifest)?.into_entries() {
            tx.add_file(entry?.into_data_file());
        }
        Ok(committer(tx, flush))
    }

    fn remover(Remove { metadata, path, by_path, flush, index }: Remove) -> Result<Committer> {
        let mut tx = SnapshotTransaction::new();
        if let Some(index) = index {
            tx.set_index(Some(&index_at(&index)));
        }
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

/// The jobs that no other Rust library has.
impl Ours {
    pub(crate) fn maximum(metadata: &Path, index: Option<&Path>) -> Result<Answer> {
        let table = Table::open(metadata)?;
        let scan = index.into_iter().fold(table.scan(), |scan, index| scan.index(&index_at(index)));
        let options = StatisticsOptions::new().columns([Column::new("ts")]);
        let total = scan.threads(1).statistics(&options)?.total;
        match (total.rows, &total.columns[0].max) {
            (Estimate::Exact(rows), Estimate::Exact(Some(Value::Timestamptz(ts)))) => {
                Ok(Answer::of("rows", rows).and("ts", u64::try_from(*ts)?))
            }
            _ => Err(format!("not exact: {total:?}").into()),
        }
    }

    pub(crate) fn expire(folder: &Path, retain_last: u32) -> Result<Answer> {
        let ((catalog, id), options) = (catalog_of(folder, false)?, keeping(retain_last));
        let expiry = maintain::expire_snapshots(&catalog, &id, &options)?;
        Ok(Answer::of("expired", expiry.snapshots.len() as u64))
    }

    pub(crate) fn rewrite(folder: &Path) -> Result<Answer> {
        let (catalog, id) = catalog_of(folder, false)?;
        let summary = maintain::rewrite_manifests(&catalog, &id, &Default::default())?
            .ok_or("no snapshot")?
            .summary();
        Answer::totals(|key| summary.get(key))
    }

    pub(crate) fn streamer(commits: u64) -> Result<Committer> {
        let files = Vec::from_iter(
            Workload::new(TINY, 1.0)?.manifests().flat_map(|it| it.files).take(commits as usize),
        );
        Ok(Box::new(move |folder| {
            let expiry = MetadataUpdate::new().expire(keeping(100));
            Ok(Answer::of("files", Self::append_each(folder, &files, &expiry)?))
        }))
    }

    /// Commits each file by itself, under a new path, and returns how many the table then has.
    pub(crate) fn append_each(
        folder: &Path,
        files: &[File],
        update: &MetadataUpdate,
    ) -> Result<u64> {
        let ((catalog, id), mut total) = (catalog_of(folder, false)?, 0);
        for file in files {
            let mut tx = SnapshotTransaction::new();
            let path = format!("{}-{:x}", file.path, fastrand::u64(..));
            tx.add_file(file.to_data_file().with_file_path(path)).update_metadata(update.clone());
            total = catalog.commit_transaction(&id, tx)?.summary()["total-data-files"].parse()?;
        }
        Ok(total)
    }

    pub(crate) fn changes(metadata: &Path) -> Result<Answer> {
        let table = Table::open(metadata)?;
        let last = table.metadata().current_snapshot().ok_or("no snapshot")?.snapshot_id();
        let changes = table.scan().threads(1).changes(Start::At(last))?;
        Answer::tally(changes.map(|change| Ok(change?.task().data_file().record_count())))
    }
}

pub(crate) fn index_at(folder: &Path) -> Index {
    Index::at(folder.to_string_lossy())
}

pub(crate) fn filter_of(round: &Round) -> Expr {
    let [order_id, customer_id, ts] = ["order_id", "customer_id", "ts"].map(Column::new);
    let day = round.ts.map(|ends| ends.map(Value::Timestamptz));
    let terms = [
        round.order_id.map(|id| order_id.clone().eq(id)),
        round.order_ids.clone().map(|ids| order_id.is_in(ids)),
        round.customers_below.map(|id| customer_id.lt(id)),
        day.map(|[start, end]| ts.clone().gt_eq(start).and(ts.lt(end))),
    ];
    terms.into_iter().flatten().fold(Expr::default(), Expr::and)
}

fn committer(tx: SnapshotTransaction, flush: bool) -> Committer {
    Box::new(move |folder| {
        let (catalog, id) = catalog_of(folder, flush)?;
        let summary = catalog.commit_transaction(&id, tx.clone())?.summary();
        Answer::totals(|key| summary.get(key))
    })
}

fn catalog_of(folder: &Path, flush: bool) -> Result<(DirectoryCatalog, TableId)> {
    let storage: Arc<dyn Storage> =
        if flush { Arc::new(LocalStorage::new()) } else { Arc::new(Unflushed::default()) };
    let (warehouse, name) = folder.to_str().and_then(|it| it.rsplit_once('/')).ok_or("no name")?;
    Ok((DirectoryCatalog::new(storage, warehouse), TableId::new([], name)))
}

pub(crate) fn keeping(snapshots: u32) -> ExpireOptions {
    ExpireOptions::new().max_age(Duration::ZERO).retain_last(snapshots)
}
