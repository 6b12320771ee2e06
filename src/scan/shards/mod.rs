//! Planning in several processes, and sending tasks between them.
//!
//! [`Scan::shards`](crate::Scan::shards) reads only the manifest list, and deals its manifests out
//! to [`Shard`]s. Another process plans a shard with nothing but a [`Storage`](crate::Storage), and
//! can send its tasks back in a [`TaskBatch`]. With the feature `serde`, both can be serialized.
//!
//! ```
#![doc = include_str!("../../example_table.txt")]
//! let mut tasks = Vec::new();
//! for shard in table.scan().filter("id > 150".parse()?).shards(4)? {
//!     for task in shard.plan(table.shared_storage())? {
//!         tasks.push(task?);
//!     }
//! }
//! assert_eq!(tasks.len(), 1);
//! # Ok::<(), Error>(())
//! ```

// Each file imports only those above it.
mod batch;

mod file_json;

mod rest_json;

mod shard;

#[cfg(feature = "serde")]
mod serialize;

pub use batch::TaskBatch;
pub use file_json::BoundsForm;
pub use shard::{Shard, ShardPlanner};
