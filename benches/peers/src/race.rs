//! Timing several ways to do one job.

use std::time::{Duration, Instant};

use crate::library::Library;
use crate::process::{Cost, Process};
use crate::protocol::Task;
use crate::results::{Measure, Row};
use crate::workload::Result;

/// A job ends once it has had any of these numbers of rounds, and they have taken that long in all.
const ENOUGH: [(usize, Duration); 3] =
    [(15, Duration::ZERO), (5, Duration::from_secs(6)), (3, Duration::from_secs(30))];
/// A peer plays every round unless it is this many times slower than the second-fastest library,
/// and has had this much CPU time.
const OUTRUN: (f64, Duration) = (1.2, Duration::from_secs(1));
/// A JVM is warm once compiling takes under this share of a stretch of this much CPU time.
const WARM: (f64, Duration) = (0.05, Duration::from_secs(1));
const MAX_WARM_UP: Duration = Duration::from_secs(30);

/// Plays a round, and judges the answer.
type Referee<'a> = dyn FnMut(&mut Process) -> Result<Cost> + 'a;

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
            cpu: Vec::new(),
            wall: Vec::new(),
            idle_bytes: process.resident_bytes()?,
            peak_bytes: 0,
            size: None,
            note: String::new(),
        };
        Ok(Self { row, process })
    }

    pub(crate) fn labelled(mut self, setting: &str, note: &str) -> Self {
        (self.row.setting, self.row.note) = (setting.into(), note.into());
        self
    }

    /// Uses the process outside the race, and puts its name on any error.
    pub(crate) fn ask<T>(&mut self, ask: impl FnOnce(&mut Process) -> Result<T>) -> Result<T> {
        ask(&mut self.process).map_err(|error| format!("{}: {error}", self.row.name()).into())
    }

    pub(crate) fn judged_by<'a>(
        self,
        referee: impl FnMut(&mut Process) -> Result<Cost> + 'a,
    ) -> Contender<'a> {
        Contender { entrant: self, referee: Box::new(referee) }
    }
}

pub(crate) struct Contender<'a> {
    entrant: Entrant,
    referee: Box<Referee<'a>>,
}

impl Contender<'_> {
    fn play(&mut self) -> Result<Cost> {
        self.entrant.ask(&mut self.referee)
    }

    fn play_scored(&mut self) -> Result<()> {
        let Cost { cpu, wall } = self.play()?;
        self.entrant.row.cpu.push(cpu.as_micros() as u64);
        self.entrant.row.wall.push(wall.as_micros() as u64);
        Ok(())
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

/// Times the contenders. They take turns, so that a slow spell of the machine falls on all of them.
pub(crate) fn run(mut contenders: Vec<Contender<'_>>, measure: Measure) -> Result<Vec<Row>> {
    for contender in &mut contenders {
        if contender.entrant.row.library == Library::Java {
            contender.warm_up()?;
        }
    }
    let start = Instant::now();
    for round in 0.. {
        if ENOUGH.iter().any(|&(rounds, time)| round >= rounds && start.elapsed() >= time) {
            break;
        }
        let is_playing = |row: &Row| row.rounds() == round;
        let rows = contenders.iter().map(|it| &it.entrant.row).filter(|row| is_playing(row));
        let limit = second_fastest_peer(rows, measure).map(|time| time * OUTRUN.0);
        for contender in contenders.iter_mut().filter(|it| is_playing(&it.entrant.row)) {
            let row = &contender.entrant.row;
            let is_outrun = row.library.is_peer()
                && Duration::from_micros(row.cpu.iter().sum()) >= OUTRUN.1
                && limit.is_some_and(|limit| row.median(measure) > limit);
            if !is_outrun {
                contender.play_scored()?;
            }
        }
    }
    let finish = |Entrant { row, process }| Ok(Row { peak_bytes: process.peak_bytes()?, ..row });
    contenders.into_iter().map(|contender| finish(contender.entrant)).collect()
}

/// The median time so far of the second-fastest peer, with each library at its best setting.
fn second_fastest_peer<'a>(rows: impl Iterator<Item = &'a Row>, measure: Measure) -> Option<f64> {
    let mut peers = Vec::from_iter(rows.filter(|row| row.library.is_peer() && row.rounds() > 0));
    peers.sort_by(|a, b| a.median(measure).total_cmp(&b.median(measure)));
    let second = peers.iter().find(|row| row.library != peers[0].library)?;
    Some(second.median(measure))
}
