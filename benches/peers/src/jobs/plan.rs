//! Planning a scan, from the table's metadata file to the last task.

use super::{Outcome, Table, decode};
use crate::library::Library::{self, Iceberg, Java, Ours, Polars, PyIceberg};
use crate::process::{Cost, Process};
use crate::protocol::{Round, Task};
use crate::race::{self, Contender, Entrant};
use crate::workload::{Layout, Result};

const ORDER_ID: i64 = 1_051_500_000;
const ORDERS_A_DAY: i64 = 100_000_000;
/// 2024-01-11, in microseconds.
const DAY: [i64; 2] = [1_704_931_200_000_000, 1_705_017_600_000_000];
/// Slow peers sit out a plan that reads more entries than this.
const SLOW_LIMIT: usize = 100_000;

#[derive(Clone, Copy)]
pub(super) enum Filter {
    Column,
    Day,
    None,
}

impl Filter {
    pub(super) const ALL: [Self; 3] = [Self::Column, Self::Day, Self::None];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Column => "column",
            Self::Day => "day",
            Self::None => "all",
        }
    }

    fn round(self) -> Round {
        match self {
            Self::Column => Round { order_id: Some(ORDER_ID), ..Round::default() },
            Self::Day => Round { ts: Some(DAY), ..Round::default() },
            Self::None => Round::default(),
        }
    }

    fn caption(self, table: &Table) -> Result<String> {
        let text = match self {
            Self::Column => format!("`order_id = {ORDER_ID}`"),
            Self::Day => "`ts` in 2024-01-11".into(),
            Self::None => "no filter".into(),
        };
        Ok(format!(
            "Plan with {text}: open {} of {} manifests, and keep {} of {} files.",
            table.opened(&self.round()).len(),
            table.manifests.len(),
            table.plan(&self.round())?.get("files")?,
            table.workload.files,
        ))
    }
}

/// On one thread, with nothing kept from round to round.
pub(super) fn cold(table: &Table, filter: Filter) -> Result<Outcome> {
    let (opened, mut caption) = (table.opened(&filter.round()), filter.caption(table)?);
    let is_large = table.workload.files / table.manifests.len() * opened.len() > SLOW_LIMIT;
    let mut contenders = Vec::new();
    for library in [Ours, Polars, Java, Iceberg, PyIceberg] {
        if is_large && library.is_slow() {
            caption += &format!(" {} is skipped as too slow.", library.name());
        } else {
            contenders.push(repeating(start(library, table, 1, false)?, table, filter));
        }
    }
    contenders.push(decode::floor(opened, table.workload.files, Layout::Deflate)?);
    Ok(Outcome { rows: race::run(contenders)?, caption })
}

pub(super) fn threads(table: &Table) -> Result<Outcome> {
    let contenders = [(Ours, 2), (Ours, 1), (Polars, 2), (Java, 2)].map(|(library, threads)| {
        let mut entrant = start(library, table, threads, false)?;
        entrant.row.setting = if threads == 1 { "one thread" } else { "two threads" }.into();
        Ok(repeating(entrant, table, Filter::Column))
    });
    let rows = race::run(contenders.into_iter().collect::<Result<_>>()?)?;
    let caption = Filter::Column.caption(table)? + " The ratios are of wall time.";
    Ok(Outcome { rows, caption: caption + " The two slow peers are skipped." })
}

/// With a cache that one earlier plan has filled.
pub(super) fn warm(table: &Table) -> Result<Outcome> {
    let another = |process: &mut Process, number: usize| {
        let order_id = Some(ORDER_ID + number as i64 * ORDERS_A_DAY);
        play(process, table, &Round { order_id, ..Round::default() })
    };
    let contenders = [(Ours, true), (Ours, false), (Polars, true)].map(|(library, cache)| {
        let mut entrant = start(library, table, 1, cache)?;
        entrant.row.setting = if cache { "warm cache" } else { "no cache" }.into();
        if cache {
            entrant.ask(|process| another(process, 0))?;
        }
        Ok(entrant.judged_by(another))
    });
    let rows = race::run(contenders.into_iter().collect::<Result<_>>()?)?;
    let caption = "Plan again, with another `order_id` in each round. Java Iceberg, which caches \
        only a manifest's bytes, and the two slow peers are skipped.";
    Ok(Outcome { rows, caption: caption.into() })
}

fn start(library: Library, table: &Table, threads: usize, cache: bool) -> Result<Entrant> {
    let task = Task::Plan { metadata: table.metadata.clone(), threads, cache };
    Entrant::start(library, &task, table.workload.files)
}

fn repeating(entrant: Entrant, table: &Table, filter: Filter) -> Contender<'_> {
    entrant.judged_by(move |process, _| play(process, table, &filter.round()))
}

fn play(process: &mut Process, table: &Table, round: &Round) -> Result<Cost> {
    let (answer, cost) = process.play(round)?;
    answer.must_be(&table.plan(round)?).map(|()| cost)
}
