//! Planning through the Python package.

use super::plan::{contender, plain};
use super::{Entry, Filter, Table};
use crate::library::Library::{Ours, Polars, PyIceberg};
use crate::protocol::{PythonWay, Task};
use crate::race::{Contender, Entrant};
use crate::workload::Result;

pub(super) fn pyiceberg(table: &Table, filter: Filter) -> Result<Entry<'_>> {
    let ours = package(table, PythonWay::PyIceberg, (1, None), "under PyIceberg", filter)?;
    Ok((vec![ours, contender(PyIceberg, "", table, plain(table), filter)?], filter.caption(table)?))
}

pub(super) fn arrow(table: &Table) -> Result<Entry<'_>> {
    let ours = package(table, PythonWay::Arrow, (1, None), "to a PyArrow table", Filter::None)?;
    Ok((
        vec![ours, contender(Polars, "", table, plain(table), Filter::None)?],
        Filter::None.caption(table)?,
    ))
}

pub(super) fn dask(table: &Table) -> Result<Entry<'_>> {
    let clusters = [
        ((2, Some(10)), "two workers, 10 shards"),
        ((1, Some(10)), "one worker, 10 shards"),
        ((1, Some(200)), "one worker, 200 shards"),
    ];
    let contenders = clusters
        .map(|(workers, setting)| package(table, PythonWay::Dask, workers, setting, Filter::None));
    let caption = "Plan every file, and add up the rows on the workers. Only the client's CPU time and memory are seen.";
    Ok((contenders.into_iter().collect::<Result<_>>()?, caption.into()))
}

fn package(
    table: &Table,
    way: PythonWay,
    (workers, shards): (usize, Option<usize>),
    setting: &str,
    filter: Filter,
) -> Result<Contender<'static>> {
    let (round, task) = (
        filter.round(table),
        Task::Python { way, metadata: table.metadata.clone(), workers, shards },
    );
    let (expected, entrant) =
        (table.plan(&round)?, Entrant::start(Ours, &task, table.workload.files)?);
    Ok(entrant.labelled(setting, "").judged_by(move |process| {
        let (answer, cost) = process.play(&round)?;
        answer.must_be(&expected).map(|()| cost)
    }))
}
