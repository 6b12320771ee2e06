//! Catalogs, which know each table's current metadata and decide which commit comes next.

#[allow(clippy::module_inception)]
mod catalog;
mod definition;
mod directory;
pub(crate) mod garbage;
mod id;
mod publish;
mod retry;

pub use catalog::Catalog;
pub use definition::TableDefinition;
pub use directory::DirectoryCatalog;
pub use id::TableId;

pub(crate) use catalog::commit_staged;
#[cfg(feature = "rest")]
pub(crate) use retry::backoff;
pub(crate) use retry::search_current;
