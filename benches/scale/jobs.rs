//! The jobs. Each builds a table of the size that it is given, and measures one thing on it.

use std::ops::Range;

use iceberg_manifest::{
    Catalog, DataFile, DeletionVector, FileContent, FileFormat, SnapshotTransaction,
};
use serde_json::{Value as Json, json};

use crate::table::{NO_MERGING, Scratch};
use crate::workload::Result;
use crate::{Cost, measure};

type Job = fn(i64) -> Result<Cost>;

pub(crate) const ALL: [(&str, i64, Job); 10] = [
    ("plan: files", 10_000_000, |files| plan(&filled(2, files, 10_000)?, files)),
    ("plan: manifests of one file", 20_000, plan_manifests),
    ("plan: columns, in 2,000 files", 2_000, |columns| {
        plan(&filled(columns as i32, 2_000, 200)?, 1)
    }),
    ("plan: snapshots", 50_000, |snapshots| plan(&aged(snapshots)?, 1)),
    ("commit: snapshots", 50_000, |snapshots| append(&aged(snapshots)?, 1)),
    ("commit: adds", 1_000_000, |files| append(&filled(2, 1, 1)?, files)),
    ("commit: removes, by path, of one file in ten", 100_000, remove),
    ("commit: vectors, by path, onto stored ones", 100_000, mark),
    ("commit: a late compaction, under as many equality deletes", 100_000, compact),
    ("stream: plan after so many commits of one file", 10_000, stream),
];

fn filled(columns: i32, files: i64, step: i64) -> Result<Scratch> {
    let table = Scratch::new(columns, &[NO_MERGING])?;
    for first in (0..files).step_by(step as usize) {
        table.commit(table.adding(first..files.min(first + step)))?;
    }
    Ok(table)
}

/// A table of one file, with copies of its snapshot under other ids.
fn aged(snapshots: i64) -> Result<Scratch> {
    let scratch = filled(2, 1, 1)?;
    let table = scratch.catalog.load_table(&scratch.id)?;
    let mut metadata: Json = table.metadata().as_json().parse()?;
    for key in ["snapshots", "snapshot-log"] {
        let real = metadata[key][0].clone();
        let copies = (1..snapshots).map(|id| {
            let mut copy = real.clone();
            copy["snapshot-id"] = json!(id);
            copy
        });
        metadata[key] = copies.chain([real.clone()]).collect();
    }
    std::fs::write(table.metadata_location(), metadata.to_string())?;
    Ok(scratch)
}

fn plan(table: &Scratch, files: i64) -> Result<Cost> {
    measure(|| table.plan(files).map(drop))
}

fn plan_manifests(manifests: i64) -> Result<Cost> {
    let table = Scratch::new(2, &[("commit.manifest.target-size-bytes", "1")])?;
    table.commit(table.adding(0..manifests))?;
    assert_eq!(table.plan(1)?.data.manifests_opened, manifests as u64);
    plan(&table, manifests)
}

/// Measures a commit, and checks one count of its summary.
fn commit(table: &Scratch, tx: SnapshotTransaction, key: &str, count: i64) -> Result<Cost> {
    measure(|| {
        assert_eq!(table.commit(tx)?.summary()[key], count.to_string());
        Ok(())
    })
}

fn append(table: &Scratch, files: i64) -> Result<Cost> {
    commit(table, table.adding(1..1 + files), "total-data-files", 1 + files)
}

fn remove(files: i64) -> Result<Cost> {
    let mut tx = SnapshotTransaction::new();
    (0..files).for_each(|number| _ = tx.remove_file(Scratch::path(10 * number)));
    commit(&filled(2, 10 * files, 10_000)?, tx, "total-data-files", 9 * files)
}

fn mark(files: i64) -> Result<Cost> {
    let marking = |row| {
        let mut tx = SnapshotTransaction::new();
        for number in 0..files {
            tx.add_dv(Scratch::path(number), DeletionVector::from_iter([row]));
        }
        tx
    };
    let table = filled(2, files, 10_000)?;
    table.commit(marking(1))?;
    commit(&table, marking(2), "total-position-deletes", 2 * files)
}

/// Every delete file applies to every data file, and one more lands first.
fn compact(files: i64) -> Result<Cost> {
    let table = Scratch::new(2, &[NO_MERGING])?;
    let adding = |numbers: Range<i64>, content| {
        let mut tx = SnapshotTransaction::new();
        for number in numbers {
            let file = DataFile::new(Scratch::path(number), FileFormat::Parquet, 1, 900);
            let file = file.with_partition([None]).with_content(content);
            tx.add_file(if content == FileContent::Data {
                file
            } else {
                file.with_equality_ids([2])
            });
        }
        tx
    };
    table.commit(adding(0..files, FileContent::Data))?;
    let read = table.commit(adding(files..2 * files, FileContent::EqualityDeletes))?;
    table.commit(adding(-1..0, FileContent::EqualityDeletes))?;

    let mut tx = adding(-2..-1, FileContent::Data);
    (0..files).for_each(|number| _ = tx.remove_file(Scratch::path(number)));
    tx.mark_compaction().allow_new_equality_deletes().set_read_snapshot(Some(read.snapshot_id()));
    commit(&table, tx, "total-data-files", 1)
}

fn stream(commits: i64) -> Result<Cost> {
    let table = Scratch::new(2, &[("write.metadata.delete-after-commit.enabled", "true")])?;
    for number in 0..commits {
        table.commit(table.adding(number..number + 1))?;
    }
    assert!(table.plan(1)?.data.manifests <= 100);
    plan(&table, commits)
}
