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
/// A JVM is warm once compiling takes under this share of a stretch of this much CPU time.
const WARM: (f64, Duration) = (0.05, Duration::from_secs(1));
const MAX_WARM_UP: Duration = Duration::from_secs(30);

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

    /// No fixed time would do: parsing many headers takes far longer to compile than decoding.
    fn warm_up(&mut self) -> Result<()> {
        let (mut total, (share, stretch)) = (Duration::ZERO, WARM);
        while total < MAX_WARM_UP {
            let (before, mut spent) = (self.entrant.process.compiler_time()?, Duration::ZERO);
            while spent < stretch {
                spent += self.play()?.cpu;
            }
            if self.entrant.process.compiler_time()?.saturating_sub(before) < spent.mul_f64(share) {
                break;
            }
            total += spent;
        }
        Ok(())
    }
}

/// Finds each contender's best times. They take turns, so that a slow spell of the machine falls
/// on all of them.
pub(crate) fn run(mut contenders: Vec<Contender<'_>>) -> Result<Vec<Row>> {
    for contender in &mut contenders {
        if contender.entrant.row.library == Library::Java {
            contender.warm_up()?;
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
