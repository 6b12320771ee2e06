//! Catalogs, which know each table's current metadata and decide which commit comes next.

#[allow(clippy::module_inception)]
mod catalog;
mod definition;
mod directory;
mod id;
mod publish;
mod retry;

pub use catalog::Catalog;
pub use definition::TableDefinition;
pub use directory::DirectoryCatalog;
pub use id::TableId;
