//! Catalogs: what knows each table's current metadata, and decides which commit comes next.

#[allow(clippy::module_inception)]
mod catalog;
mod definition;
mod directory;
mod id;

pub use catalog::Catalog;
pub use definition::TableDefinition;
pub use directory::DirectoryCatalog;
pub use id::TableId;
