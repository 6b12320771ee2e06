//! What changed between two snapshots, file by file.
//!
//! The rows of the start, with each [`Change`] applied in turn, are the rows of the end. The work
//! follows the size of the commits and not of the table. For appended files alone, as plain tasks,
//! see [`Scan::appends`](crate::Scan::appends).
//!
//! ```
#![doc = include_str!("../../example_table.txt")]
//! use iceberg_manifest::changes::{ChangeKind, Start};
//!
//! let seen = table.metadata().current_snapshot().unwrap().snapshot_id();
//! let mut tx = table.transaction();
//! tx.add_dv("b.parquet", DeletionVector::from_iter([9]));
//! catalog.commit_transaction(&id, tx)?;
//!
//! let table = catalog.load_table(&id)?;
//! let changes = table.scan().changes(Start::After(seen))?.collect::<Result<Vec<_>>>()?;
//! let [change] = &changes[..] else { panic!() };
//! assert_eq!((change.kind(), change.deleted_rows()), (ChangeKind::RowsDeleted, Some(1)));
//! assert_eq!(change.load_deleted_positions(table.storage())?, Some(DeletionVector::from_iter([9])));
//! # Ok::<(), Error>(())
//! ```

// Each file imports only those above it.
mod change;

mod relevant;

mod diff;

mod planner;

pub use super::range::Start;
pub use change::{Change, ChangeKind};
pub use planner::{ChangePlanner, Changes};
