//! What the driver and a contender's process say to each other: JSON, one value to a line.
//!
//! 1. The driver sends a [`Task`]. The contender sets itself up, and replies with [`Ready`].
//! 2. The driver sends a [`Round`]. The contender does the job once, and replies with an
//!    [`Answer`]. This repeats until its input closes.
//!
//! The driver does all the measuring and judging, so a contender only needs to do the job.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::workload::Result;

/// The name of a round's metadata file for the peers whose catalogs take no `v1.metadata.json`.
pub(crate) const UNIQUE_METADATA: &str =
    "metadata/00001-00000000-0000-4000-8000-000000000000.metadata.json";

#[derive(Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub(crate) enum Task {
    /// Decode these manifests from memory. A check answers with their portable `digest`. Other
    /// rounds answer with the number of `files`, or with the `light` digest.
    Decode { manifests: Vec<PathBuf> },
    /// Write the entries of these uncompressed manifests to memory, and answer with the `bytes`
    /// written. A check also saves them in the round's folder, as `0.avro` and so on. The Rust
    /// contenders generate the same entries from `shape` and `scale`.
    Write { manifests: Vec<PathBuf>, level: Option<u8>, shape: String, scale: f64 },
    /// Open the table, plan the round's filter, and answer with the `files` and `rows` kept.
    Plan(Plan),
    /// Open the table, and answer with its exact `rows` and greatest `ts`.
    Maximum { metadata: PathBuf, index: Option<PathBuf> },
    /// Open the table, and answer with the `files` and `rows` that its last commit changed.
    Changes { metadata: PathBuf },
    /// Open the table in the round's folder, update the `index`, and answer with the `manifests`
    /// added.
    Index { index: PathBuf, rebuild: bool },
    /// Open the table in the round's folder, commit a fast append of the files in this one manifest,
    /// and answer with the table's `files` and `rows`. Only this crate can `flush` to the disk.
    Append { manifests: Vec<PathBuf>, flush: bool },
    /// The same for removing a file.
    Remove(Remove),
    /// Open the table in the round's folder, expire all but this many snapshots, delete their files,
    /// and answer with the number `expired`.
    Expire { retain_last: u32 },
    /// The same table: rewrite its manifests by partition, and answer with its `files` and `rows`.
    Rewrite,
    /// The same table: make this many commits that each add a file and expire old snapshots, and
    /// answer with its `files`.
    Stream { commits: u64 },
    /// Plan as for [`Task::Plan`], through this crate's Python package.
    Python { way: PythonWay, metadata: PathBuf, workers: usize, shards: Option<usize> },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PythonWay {
    PyIceberg,
    Arrow,
    Dask,
}

/// The last three settings are only for this crate.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) metadata: PathBuf,
    pub(crate) threads: usize,
    /// Only with this may a round use what an earlier one read.
    pub(crate) cache: bool,
    pub(crate) index: Option<PathBuf>,
    pub(crate) residuals: bool,
    /// Whether each read waits as it would for an object store.
    pub(crate) is_distant: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Remove {
    pub(crate) metadata: PathBuf,
    pub(crate) path: String,
    /// Without this, look the file up in `metadata` during set-up.
    pub(crate) by_path: bool,
    pub(crate) flush: bool,
    pub(crate) index: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ready {
    /// The library's release.
    pub(crate) version: String,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Round {
    /// Asks for proof of the work, which would cost too much in a timed round.
    pub(crate) check: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) folder: Option<PathBuf>,
    /// Keep the rows with this `order_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) order_id: Option<i64>,
    /// Keep the rows with any of these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) order_ids: Option<Vec<i64>>,
    /// Keep the rows with a `customer_id` below this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) customers_below: Option<i64>,
    /// Keep the rows with a `ts` from the first of these microseconds until before the second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ts: Option<[i64; 2]>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Answer(BTreeMap<String, u64>);

impl Answer {
    pub(crate) fn of(name: &str, value: u64) -> Self {
        Self([(name.into(), value)].into())
    }

    pub(crate) fn and(mut self, name: &str, value: u64) -> Self {
        self.0.insert(name.into(), value);
        self
    }

    /// The `files` and `rows` of files with these record counts.
    pub(crate) fn tally(record_counts: impl Iterator<Item = Result<i64>>) -> Result<Self> {
        let (mut files, mut rows) = (0, 0);
        for count in record_counts {
            files += 1;
            rows += u64::try_from(count?)?;
        }
        Ok(Self([("files".into(), files), ("rows".into(), rows)].into()))
    }

    /// The `files` and `rows` that a snapshot's summary gives.
    pub(crate) fn totals<'a>(summary: impl Fn(&str) -> Option<&'a String>) -> Result<Self> {
        let total = |key| -> Result<u64> { Ok(summary(key).ok_or("no total")?.parse()?) };
        let (files, rows) = (total("total-data-files")?, total("total-records")?);
        Ok(Self([("files".into(), files), ("rows".into(), rows)].into()))
    }

    pub(crate) fn get(&self, name: &str) -> Result<u64> {
        Ok(*self.0.get(name).ok_or_else(|| format!("the answer has no `{name}`"))?)
    }

    pub(crate) fn must_be(&self, expected: &Self) -> Result<()> {
        if self != expected {
            return Err(format!("the answer is {:?}, not {:?}", self.0, expected.0).into());
        }
        Ok(())
    }
}
