//! Planning scans: from a snapshot and a filter to the files to read, with their deletes.

mod choice;
mod context;
mod driver;
mod fold;
mod job;
mod options;
mod parts;
mod planner;
mod reads;
mod report;
mod sources;
mod task;

pub use driver::Tasks;
pub use job::{Job, JobOutput, JobPart};
pub use options::Scan;
pub use planner::Planner;
pub use report::{Decision, ManifestDecision, PruningCounts, ScanReport};
pub use task::FileScanTask;
