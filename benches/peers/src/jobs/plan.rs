//! Planning a scan, from the table's metadata file to the last task.

use super::{Entry, Filter, Table, decode};
use crate::library::Library::{self, Iceberg, Java, Ours, Polars, PyIceberg};
use crate::protocol::{Plan, Task};
use crate::race::{Contender, Entrant};
use crate::workload::{Layout, Result};

/// Slow peers sit out a plan that reads more entries than this.
const SLOW_LIMIT: usize = 100_000;

/// On one thread, with nothing kept from round to round.
pub(super) fn cold(table: &Table, filter: Filter) -> Result<Entry<'_>> {
    let (opened, mut caption) = (table.opened(&filter.round(table)), filter.caption(table)?);
    let is_large = table.workload.files / table.manifests.len() * opened.len() > SLOW_LIMIT;
    let mut contenders = Vec::new();
    for library in [Ours, Polars, Java, Iceberg, PyIceberg] {
        if is_large && library.is_slow() {
            caption += &format!(" {} is skipped as too slow.", library.name());
        } else {
            contenders.push(contender(library, "", table, plain(table), filter)?);
        }
    }
    contenders.push(decode::floor(opened, table.workload.files, Layout::Deflate)?);
    Ok((contenders, caption))
}

pub(super) fn threads(table: &Table) -> Result<Entry<'_>> {
    let contenders = [(Ours, 1), (Ours, 2), (Polars, 2)].map(|(library, threads)| {
        let setting = if threads == 1 { "one thread" } else { "two threads" };
        contender(library, setting, table, Plan { threads, ..plain(table) }, Filter::Column)
    });
    let caption = Filter::Column.caption(table)? + " Of the peers, only Polars races.";
    Ok((contenders.into_iter().collect::<Result<_>>()?, caption))
}

pub(super) fn residuals(table: &Table, filter: Filter) -> Result<Entry<'_>> {
    let contenders = [("without", false), ("with", true)].map(|(setting, residuals)| {
        contender(Ours, setting, table, Plan { residuals, ..plain(table) }, filter)
    });
    Ok((contenders.into_iter().collect::<Result<_>>()?, filter.caption(table)?))
}

/// One thread, no cache and no index.
pub(super) fn plain(table: &Table) -> Plan {
    let metadata = table.metadata.clone();
    Plan { metadata, threads: 1, cache: false, index: None, residuals: false, is_distant: false }
}

/// One process that plans again in each round. If it has a cache, a first plan has filled that.
pub(super) fn contender(
    library: Library,
    setting: &str,
    table: &Table,
    plan: Plan,
    filter: Filter,
) -> Result<Contender<'static>> {
    let (round, has_cache) = (filter.round(table), plan.cache);
    let expected = table.plan(&round)?;
    let entrant = Entrant::start(library, &Task::Plan(plan), table.workload.files)?;
    let mut entrant = entrant.labelled(setting, "");
    if has_cache {
        entrant.ask(|process| process.play(&round))?;
    }
    Ok(entrant.judged_by(move |process| {
        let (answer, cost) = process.play(&round)?;
        answer.must_be(&expected).map(|()| cost)
    }))
}
