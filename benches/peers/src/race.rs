//! Timing several ways to do one job.

use std::time::Duration;

use crate::library::Library;
use crate::process::{Cost, Process};
use crate::protocol::Task;
use crate::workload::Result;

const MAX_ROUNDS: usize = 15;
/// A contender sits out once it has had this many rounds and used this much CPU time.
const ENOUGH: [(usize, Duration); 2] =
    [(3, Duration::from_millis(750)), (1, Duration::from_secs(5))];

/// A line of the report.
pub(crate) struct Row {
    pub(crate) library: Library,
    pub(crate) version: String,
    /// What tells it from other rows of the same library.
    pub(crate) setting: String,
    /// How many entries a round is given.
    pub(crate) entries: usize,
    pub(crate) rounds: usize,
    pub(crate) best: Cost,
    /// Resident memory after set-up, and at its highest.
    pub(crate) idle_bytes: u64,
    pub(crate) peak_bytes: u64,
    /// The size of its output, as a multiple of Java's.
    pub(crate) size: Option<f64>,
    /// What it cannot do of the job.
    pub(crate) note: &'static str,
}

impl Row {
    pub(crate) fn name(&self) -> String {
        match self.setting.as_str() {
            "" => self.library.name().into(),
            setting => format!("{} ({setting})", self.library.name()),
        }
    }
}

/// Plays the round of that number, and judges the answer.
type Referee<'a> = dyn FnMut(&mut Process, usize) -> Result<Cost> + 'a;

/// A process that is set up for a job.
pub(crate) struct Entrant {
    pub(crate) row: Row,
    process: Process,
}

impl Entrant {
    pub(crate) fn start(library: Library, task: &Task, entries: usize) -> Result<Self> {
        let (process, ready) = Process::start(library, task)
            .map_err(|error| format!("starting {}: {error}", library.name()))?;
        let row = Row {
            library,
            version: ready.version,
            setting: String::new(),
            entries,
            rounds: 0,
            best: Cost { cpu: Duration::MAX, wall: Duration::MAX },
            idle_bytes: process.resident_bytes()?,
            peak_bytes: 0,
            size: None,
            note: "",
        };
        Ok(Self { row, process })
    }

    /// Uses the process outside the race, and puts its name on any error.
    pub(crate) fn ask<T>(&mut self, ask: impl FnOnce(&mut Process) -> Result<T>) -> Result<T> {
        ask(&mut self.process).map_err(|error| format!("{}: {error}", self.row.name()).into())
    }

    pub(crate) fn judged_by<'a>(
        self,
        referee: impl FnMut(&mut Process, usize) -> Result<Cost> + 'a,
    ) -> Contender<'a> {
        Contender { entrant: self, referee: Box::new(referee), played: 0, spent: Duration::ZERO }
    }
}

pub(crate) struct Contender<'a> {
    entrant: Entrant,
    referee: Box<Referee<'a>>,
    played: usize,
    spent: Duration,
}

impl Contender<'_> {
    fn play(&mut self) -> Result<Cost> {
        self.played += 1;
        self.entrant.ask(|process| (self.referee)(process, self.played))
    }
}

/// Finds each contender's best times. They take turns, so that a slow spell of the machine falls
/// on all of them.
pub(crate) fn run(mut contenders: Vec<Contender<'_>>) -> Result<Vec<Row>> {
    for contender in &mut contenders {
        let mut left = contender.entrant.row.library.warm_up();
        while !left.is_zero() {
            left = left.saturating_sub(contender.play()?.cpu);
        }
    }
    for round in 0..MAX_ROUNDS {
        for contender in &mut contenders {
            if ENOUGH.iter().any(|&(rounds, time)| round >= rounds && contender.spent >= time) {
                continue;
            }
            let Cost { cpu, wall } = contender.play()?;
            contender.spent += cpu;
            let row = &mut contender.entrant.row;
            row.best = Cost { cpu: cpu.min(row.best.cpu), wall: wall.min(row.best.wall) };
            row.rounds += 1;
        }
    }
    let finish = |Entrant { row, process }| Ok(Row { peak_bytes: process.peak_bytes()?, ..row });
    contenders.into_iter().map(|contender| finish(contender.entrant)).collect()
}
