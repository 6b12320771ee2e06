//! Timing several ways to do one job.

use std::time::Duration;

use cpu_time::ProcessTime;

use crate::workload::Result;

const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS: usize = 15;
/// Past `MIN_ROUNDS`, a contender that has used this much sits out.
const BUDGET: Duration = Duration::from_millis(750);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Ours,
    /// A peer, and the one that most users would come from.
    Iceberg,
    Peer,
    Floor,
}

/// A line of the report.
pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) role: Role,
    /// How many entries a pass handles.
    pub(crate) entries: usize,
    pub(crate) best: Duration,
    /// The size of its output, as a multiple of Java's.
    pub(crate) size: Option<f64>,
    /// What it cannot do of the job.
    pub(crate) note: &'static str,
}

pub(crate) struct Contender<'a> {
    pub(crate) row: Row,
    pass: Box<dyn FnMut() -> Result<()> + 'a>,
    spent: Duration,
}

impl<'a> Contender<'a> {
    pub(crate) fn new(
        name: impl Into<String>,
        role: Role,
        entries: usize,
        pass: impl FnMut() -> Result<()> + 'a,
    ) -> Self {
        let row =
            Row { name: name.into(), role, entries, best: Duration::MAX, size: None, note: "" };
        Self { row, pass: Box::new(pass), spent: Duration::ZERO }
    }
}

/// Finds each contender's best CPU time. They take turns, so that a slow spell of the machine
/// falls on all of them.
pub(crate) fn run(mut contenders: Vec<Contender<'_>>) -> Result<Vec<Row>> {
    for round in 0..MAX_ROUNDS {
        for Contender { row, pass, spent } in &mut contenders {
            if round < MIN_ROUNDS || *spent < BUDGET {
                let start = ProcessTime::now();
                pass().map_err(|error| format!("{}: {error}", row.name))?;
                let time = start.elapsed();
                row.best = row.best.min(time);
                *spent += time;
            }
        }
    }
    Ok(contenders.into_iter().map(|contender| contender.row).collect())
}
