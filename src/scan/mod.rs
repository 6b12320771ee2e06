//! Planning scans: from a snapshot and a filter to the files to read, with their deletes.

mod cache;
mod deletes;
mod driver;
mod equality;
mod job;
mod options;
mod planner;
mod pool;
mod reads;
mod report;
mod sift;
mod task;

pub use cache::ManifestCache;
pub use driver::Tasks;
pub use job::{Job, JobOutput, JobPart};
pub use options::Scan;
pub use planner::Planner;
pub use report::{Decision, ManifestDecision, PruningCounts, ScanReport};
pub use task::FileScanTask;

pub(crate) use deletes::{DeleteIndex, referenced_file};
pub(crate) use equality::KeyColumns;
pub(crate) use task::{Runs, oldest, vector};
