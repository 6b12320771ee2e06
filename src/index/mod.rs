//! A columnar index of a table's manifests, from which a scan plans without inflating them.
//!
//! [`Table::update_index`](crate::Table::update_index) writes an [`Index`], and
//! [`Scan::index`](crate::Scan::index) plans from it. It can be stale, missing or damaged, and is
//! never wrong: whatever it lacks is read from the manifests. Other engines do not see it.
//!
//! ```
#![doc = include_str!("../example_table.txt")]
//! use iceberg_manifest::index::{Index, IndexOptions};
//!
//! let index = Index::of(table.metadata());
//! table.update_index(&index, &IndexOptions::new())?;
//!
//! let mut tasks = table.scan().filter("id > 150".parse()?).index(&index).plan()?;
//! assert_eq!(tasks.by_ref().collect::<Result<Vec<_>>>()?.len(), 1);
//! let counts = tasks.report().data;
//! assert_eq!((counts.manifests_served_by_index, counts.manifests_opened), (1, 0));
//! # Ok::<(), Error>(())
//! ```

// The columnar form of one manifest is a set of pages. `ManifestCache` keeps those in memory, and
// an index stores them in segment files, which its root names. `docs/index.md` has the format.
//
// Each file imports only those above it.

mod page;

mod packed;

mod bounds;

mod summary;

mod column;

mod select;

mod rows;

mod header;

mod columnar;

mod build;

mod file_deletes;

pub(crate) mod cache;

mod location;

mod root;

mod segment;

mod reader;

mod paths;

mod update;

pub use location::Index;
pub use update::{IndexOptions, IndexReport};

pub(crate) use build::{TableTypes, build};
pub(crate) use cache::{ListKey, SharedRead};
pub(crate) use columnar::{Columnar, PathHashes};
pub(crate) use file_deletes::DeletesByPath;
pub(crate) use header::FileTotals;
pub(crate) use page::Page;
pub(crate) use paths::manifests_without;
pub(crate) use reader::{IndexRead, IndexReader, IndexResponse, RowPages, Slot};
pub(crate) use root::is_index_file;
pub(crate) use summary::Summary;
