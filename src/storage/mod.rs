//! Where a table's files are kept: locations, the storage trait, and local and object stores.

#[cfg(feature = "object-store")]
mod background;
mod copied;
mod executor;
mod local;
mod location;
#[cfg(feature = "object-store")]
mod object;
mod parallel;
#[allow(clippy::module_inception)]
mod storage;

pub use local::LocalStorage;
pub use location::Location;
#[cfg(feature = "object-store")]
pub use object::ObjectStorage;
pub use storage::{Storage, StoredFile};

#[cfg(feature = "object-store")]
pub(crate) use background::Background;
pub(crate) use executor::{Executor, Step, Work};
pub(crate) use local::table_folder;
#[cfg(feature = "rest")]
pub(crate) use object::is_storage_property;
pub(crate) use parallel::{cores, for_each_in_order, in_parallel, on_threads};
pub(crate) use storage::{in_file, load_vector};
