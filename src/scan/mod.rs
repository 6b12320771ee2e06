//! Planning scans: from a snapshot and a filter to the files to read, with their deletes.
//!
//! Each file imports only those above it. The public modules at the end are other things to make
//! of the same jobs.

mod task;

mod report;

mod column;

mod sums;

mod deletes;

mod context;

mod fold;

mod parts;

mod choice;

mod sources;

mod job;

mod rounds;

mod range;

mod planner;

mod reads;

mod driver;

mod options;

pub mod splits;

pub mod stats;

pub mod changes;

pub mod shards;

#[cfg(feature = "arrow")]
pub mod arrow;

pub use driver::Tasks;
pub use job::{Job, JobOutput, JobPart};
pub use options::Scan;
pub use planner::Planner;
pub use report::{Decision, ManifestDecision, PruningCounts, ScanReport};
pub use task::FileScanTask;
