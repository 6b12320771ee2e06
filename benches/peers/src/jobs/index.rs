//! Planning from an index or a warm cache, and building the index.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use iceberg_manifest::index::IndexOptions;
use iceberg_manifest::{Catalog, DirectoryCatalog, SnapshotTransaction, TableId};

use super::plan::{contender, plain};
use super::{Entry, Filter, Table, scratch};
use crate::library::Library::{self, Ours};
use crate::peers::{filter_of, index_at};
use crate::protocol::{Answer, Plan, Round, Task};
use crate::race::{Contender, Entrant};
use crate::report::megabytes;
use crate::workload::Result;
use crate::workload::storage::Distant;

/// This crate without help, from its index and from its cache, beside the peers with their caches.
pub(super) fn plan<'a>(table: &'a Table, filter: Filter, peers: &[Library]) -> Result<Entry<'a>> {
    check_tasks(table, filter)?;
    let caption = filter.caption(table)?;
    let mut contenders = vec![
        contender(Ours, "plain", table, plain(table), filter)?,
        from_index(table, plain(table), filter, &table.index()?.note)?,
    ];
    for library in [Ours].into_iter().chain(peers.iter().copied()) {
        contenders.push(contender(
            library,
            "warm cache",
            table,
            Plan { cache: true, ..plain(table) },
            filter,
        )?);
    }
    Ok((contenders, caption))
}

/// On storage where each read waits.
pub(super) fn distant(table: &Table) -> Result<Entry<'_>> {
    let (filter, index, storage) = (Filter::Column, table.index()?, Arc::new(Distant::new(64)));
    let loaded = iceberg_manifest::Table::load(storage.clone(), &table.metadata.to_string_lossy())?;
    let scan = loaded.scan().filter(filter_of(&filter.round(table)));
    scan.index(&index_at(&index.folder)).plan()?.try_for_each(|task| task.map(drop))?;
    let (reads, bytes) = (storage.sequential_reads.load(Relaxed), storage.bytes_read.load(Relaxed));
    let note = format!("{reads} reads one after another, {} MB; {}", megabytes(bytes), index.note);

    let plan = Plan { is_distant: true, ..plain(table) };
    let contenders = vec![
        contender(Ours, "plain", table, plan.clone(), filter)?,
        from_index(table, plan, filter, &note)?,
    ];
    Ok((contenders, filter.caption(table)? + " Each read waits 20 ms, and 64 may overlap."))
}

/// Building the index of every column, a plain plan, and an update after one append.
pub(super) fn build(table: &Table) -> Result<Entry<'_>> {
    let (folder, added) = (table.fresh_copy("appended", Ours, false)?, table.another_file()?);
    let indexer = |setting: &str, rebuild: bool, note: &str| -> Result<_> {
        let index = scratch(if rebuild { "rebuilt-index" } else { "updated-index" })?;
        if !rebuild {
            let loaded = iceberg_manifest::Table::open(&folder)?;
            loaded.update_index(&index_at(&index), &IndexOptions::new())?;
        }
        let entrant = Entrant::start(Ours, &Task::Index { index, rebuild }, table.workload.files)?;
        Ok(entrant.labelled(setting, note))
    };
    let bytes = table.manifests.iter().map(|(path, _)| Ok(path.metadata()?.len()));
    let bytes = megabytes(bytes.sum::<Result<u64>>()?);
    let note = format!("{} MB, for {bytes} MB of manifests", megabytes(table.index()?.bytes));

    let whole = Round { folder: Some(table.metadata.clone()), ..Round::default() };
    let building = indexer("build", true, &note)?.judged_by(move |process| {
        let (answer, cost) = process.play(&whole)?;
        answer.must_be(&Answer::of("manifests", table.manifests.len() as u64)).map(|()| cost)
    });
    let updating = indexer("update after one append", false, "")?.judged_by(move |process| {
        let mut tx = SnapshotTransaction::new();
        tx.add_file(added.to_data_file().into_owned());
        let catalog = DirectoryCatalog::open(folder.parent().ok_or("no warehouse")?)?;
        catalog.commit_transaction(&TableId::new([], "appended"), tx)?;
        let round = Round { folder: Some(folder.clone()), ..Round::default() };
        let (answer, cost) = process.play(&round)?;
        answer.must_be(&Answer::of("manifests", 1)).map(|()| cost)
    });
    let planning = contender(Ours, "a plain plan", table, plain(table), Filter::None)?;
    Ok((vec![building, planning, updating], "Index every column, on one thread.".into()))
}

/// Each round is a new process, whose start counts too.
fn from_index(table: &Table, plan: Plan, filter: Filter, note: &str) -> Result<Contender<'static>> {
    let task = Task::Plan(Plan { index: Some(table.index()?.folder.clone()), ..plan });
    let round = filter.round(table);
    let (expected, entrant) =
        (table.plan(&round)?, Entrant::start(Ours, &task, table.workload.files)?);
    Ok(entrant.labelled("index, new process", note).judged_by(move |process| {
        let (answer, cost) = process.play_anew(Ours, &task, &round)?;
        answer.must_be(&expected).map(|()| cost)
    }))
}

/// Answers have only totals, so once compare whole tasks, with their deletes.
fn check_tasks(table: &Table, filter: Filter) -> Result<()> {
    let loaded = iceberg_manifest::Table::open(&table.metadata)?;
    let scan = loaded.scan().filter(filter_of(&filter.round(table)));
    let mut indexed = scan.clone().index(&index_at(&table.index()?.folder)).plan()?;
    let is_same = scan.plan()?.map(|task| task.ok()).eq(indexed.by_ref().map(|task| task.ok()));
    let report = indexed.report();
    match is_same && report.data.manifests_opened + report.deletes.manifests_opened == 0 {
        true => Ok(()),
        false => Err("the index does not give the plain plan's tasks by itself".into()),
    }
}
