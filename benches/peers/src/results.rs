//! What a run has measured. Every table and the chart are made from this.

use serde::{Deserialize, Serialize};

use crate::library::Library;

#[derive(Serialize, Deserialize)]
pub(crate) struct Results {
    /// The day, the processor and the compiler.
    pub(crate) conditions: String,
    pub(crate) jobs: Vec<JobResult>,
}

/// How a job's rows are shown and compared.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Measure {
    CpuPerEntry,
    Cpu,
    Wall,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct JobResult {
    pub(crate) name: String,
    /// What the job was, and who sat it out.
    pub(crate) caption: String,
    pub(crate) measure: Measure,
    /// The first is this crate with its defaults.
    pub(crate) rows: Vec<Row>,
}

/// One contender in one job.
#[derive(Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) library: Library,
    pub(crate) version: String,
    /// What tells it from other rows of the same library.
    pub(crate) setting: String,
    /// How many entries a round is given.
    pub(crate) entries: usize,
    /// The microseconds of each round.
    pub(crate) cpu: Vec<u64>,
    pub(crate) wall: Vec<u64>,
    /// Resident memory after set-up, and at its highest.
    pub(crate) idle_bytes: u64,
    pub(crate) peak_bytes: u64,
    /// The size of its output, as a multiple of Java's.
    pub(crate) size: Option<f64>,
    /// What a reader must know beside its figures, such as what it cannot do of the job.
    pub(crate) note: String,
}

impl Row {
    pub(crate) fn name(&self) -> String {
        match self.setting.as_str() {
            "" => self.library.name().into(),
            setting => format!("{} ({setting})", self.library.name()),
        }
    }

    pub(crate) fn rounds(&self) -> usize {
        self.cpu.len()
    }

    /// The median time, in the measure's unit.
    pub(crate) fn median(&self, measure: Measure) -> f64 {
        self.quantile(measure, 0.5)
    }

    /// The distance between the quartiles, as a share of the median.
    pub(crate) fn spread(&self, measure: Measure) -> f64 {
        (self.quantile(measure, 0.75) - self.quantile(measure, 0.25)) / self.median(measure)
    }

    fn quantile(&self, measure: Measure, share: f64) -> f64 {
        let mut times = if measure == Measure::Wall { &self.wall } else { &self.cpu }.clone();
        times.sort_unstable();
        let position = share * (times.len() - 1) as f64;
        let [low, high] = [position.floor(), position.ceil()].map(|at| times[at as usize] as f64);
        let micros = low + (high - low) * position.fract();
        match measure {
            Measure::CpuPerEntry => micros * 1e3 / self.entries as f64,
            Measure::Cpu | Measure::Wall => micros / 1e3,
        }
    }
}

impl Measure {
    pub(crate) fn unit(self) -> &'static str {
        if self == Self::CpuPerEntry { "ns/entry" } else { "ms" }
    }
}

impl JobResult {
    pub(crate) fn ours(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.library == Library::Ours)
    }

    pub(crate) fn floor(&self) -> Option<&Row> {
        self.rows.iter().find(|row| row.library == Library::Floor)
    }

    /// The fastest of the peers that played every round.
    pub(crate) fn fastest_peer(&self) -> Option<&Row> {
        let peers = self.rows.iter().filter(|row| row.library.is_peer());
        let peers = peers.filter(|row| row.rounds() == self.rows[0].rounds());
        peers.min_by(|a, b| a.median(self.measure).total_cmp(&b.median(self.measure)))
    }

    /// How many times as long `slow` takes as `fast`.
    pub(crate) fn ratio(&self, slow: &Row, fast: &Row) -> f64 {
        slow.median(self.measure) / fast.median(self.measure)
    }
}

impl Results {
    /// Each library and its release.
    pub(crate) fn releases(&self) -> Vec<String> {
        let mut releases = Vec::new();
        for row in self.jobs.iter().flat_map(|job| &job.rows) {
            let name =
                if row.library == Library::Floor { "libdeflater" } else { row.library.name() };
            let release = format!("{name} {}", row.version);
            if !releases.contains(&release) {
                releases.push(release);
            }
        }
        releases
    }
}
