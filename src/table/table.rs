//! A table at one version, with the storage of its files.

use std::path::Path;
use std::sync::Arc;

use super::locate::{read_metadata, read_newest};
use super::{Properties, Snapshot, TableMetadata};
use crate::error::{Result, err};
use crate::storage::{LocalStorage, Storage, in_file, table_folder};

/// One version of a table, and the storage that holds its files. Clones are cheap.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let table = Table::open(warehouse.path().join("shop/orders"))?;
/// assert_eq!(table.scan().plan()?.collect::<Result<Vec<_>>>()?.len(), 2);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table {
    storage: Arc<dyn Storage>,
    metadata_location: Arc<str>,
    metadata: Arc<TableMetadata>,
}

impl Table {
    /// Opens a table on the local disk, from its folder or one of its metadata files.
    ///
    /// A table that was copied from elsewhere is read from the copy: locations under the one that
    /// it records are looked for in its folder. So are files that it records under an earlier
    /// location.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let location =
            path.to_str().ok_or_else(|| err!(InvalidInput, "the path {path:?} is not UTF-8"))?;
        let storage = LocalStorage::new();
        let (location, metadata) = if path.is_file() {
            read_metadata(&storage, location.into())
        } else if path.is_dir() {
            read_newest(&storage, location)
        } else {
            find(&storage, location)
        }?;
        let storage = match table_folder(&location) {
            Some(folder) => {
                let lists = metadata.snapshots().iter().filter_map(Snapshot::manifest_list);
                LocalStorage::for_table(&recorded_folder(&metadata), folder, lists)
            }
            None => storage,
        };
        Ok(Self::new(Arc::new(storage), location, metadata))
    }

    /// Loads a table from the location of a metadata file, which ends in `.json` or `.json.gz`, or
    /// of the table's folder.
    ///
    /// In a folder, the metadata file with the highest version counts, whether it is named like
    /// `v3.metadata.json` or `00003-<uuid>.metadata.json`. The version hint decides only between
    /// files that versions cannot order, or if the folder may not be listed. If a catalog governs
    /// the table, ask it for the file instead: the highest may be from a commit that failed.
    ///
    /// # Errors
    /// If there is no metadata file, it is not clear which is the newest, or it cannot be read or
    /// [parsed](TableMetadata::from_json).
    pub fn load(storage: Arc<dyn Storage>, location: &str) -> Result<Self> {
        let (location, metadata) = find(&*storage, location)?;
        Ok(Self::new(storage, location, metadata))
    }

    /// A table whose metadata you have already, as from a REST catalog.
    pub fn new(
        storage: Arc<dyn Storage>,
        metadata_location: impl Into<String>,
        metadata: TableMetadata,
    ) -> Self {
        Self {
            storage,
            metadata_location: metadata_location.into().into(),
            metadata: Arc::new(metadata),
        }
    }

    /// The table's schemas, specs and snapshots.
    pub fn metadata(&self) -> &TableMetadata {
        &self.metadata
    }

    /// Where that metadata was read from.
    pub fn metadata_location(&self) -> &str {
        &self.metadata_location
    }

    /// The storage of the table's files.
    pub fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    pub(crate) fn shared_metadata(&self) -> Arc<TableMetadata> {
        Arc::clone(&self.metadata)
    }

    /// The same storage, to keep or to pass to [`Scan::plan_with`](crate::Scan::plan_with).
    pub fn shared_storage(&self) -> Arc<dyn Storage> {
        Arc::clone(&self.storage)
    }

    pub(crate) fn read(&self, location: &str) -> Result<Vec<u8>> {
        self.storage.read(location).map_err(in_file(location))
    }
}

/// The recorded location of the folder that holds the table's `metadata` folder.
fn recorded_folder(metadata: &TableMetadata) -> String {
    let metadata_folder = Properties::of(metadata).metadata_folder();
    metadata_folder.strip_suffix("/metadata").unwrap_or(metadata.location()).to_owned()
}

fn find(storage: &dyn Storage, location: &str) -> Result<(String, TableMetadata)> {
    match location.ends_with(".json") || location.ends_with(".json.gz") {
        true => read_metadata(storage, location.into()),
        false => read_newest(storage, location),
    }
}
