//! The catalog trait.

use super::TableId;
use super::retry::{Rejection, commit_with_retries};
use crate::commit::{SnapshotTransaction, TableCommit};
use crate::error::{ErrorKind, Result};
use crate::table::{Snapshot, Table};

/// Blocking access to tables by name. Implement it to commit through your own catalog, or use the
/// [`DirectoryCatalog`](super::DirectoryCatalog).
///
/// A catalog that keeps a pointer to the table's metadata file, here for one table and in memory:
///
/// ```
/// # use iceberg_manifest::*;
/// use std::sync::{Arc, Mutex};
///
/// struct Pointer(Arc<dyn Storage>, Mutex<String>);
///
/// impl Catalog for Pointer {
///     fn load_table(&self, _: &TableId) -> Result<Table> {
///         Table::load(self.0.clone(), &self.1.lock().unwrap())
///     }
///
///     fn commit(&self, id: &TableId, commit: &TableCommit) -> Result<()> {
///         let table = self.load_table(id)?;
///         let json = commit.apply(table.metadata(), table.metadata_location())?;
///         let (folder, name) = (table.metadata().location(), uuid::Uuid::new_v4());
///         let location = format!("{folder}/metadata/{name}.metadata.json");
///         self.0.create(&location, json.as_bytes())?;
///
///         // Swap the pointer only if it is still at the version that the commit was applied to.
///         let mut pointer = self.1.lock().unwrap();
///         if *pointer != table.metadata_location() {
///             _ = self.0.delete(&location);
///             return Err(Error::new(ErrorKind::LostRace, "the pointer has moved"));
///         }
///         *pointer = location;
///         Ok(())
///     }
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path().to_str().unwrap();
/// let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
/// let metadata = TableDefinition::new(FormatVersion::V3, schema).to_metadata(folder)?;
/// let (storage, first) = (LocalStorage::new(), format!("{folder}/metadata/first.metadata.json"));
/// storage.create(&first, metadata.as_json().as_bytes())?;
///
/// let (catalog, id) = (Pointer(Arc::new(storage), first.into()), TableId::new(["shop"], "orders"));
/// let mut tx = catalog.load_table(&id)?.transaction();
/// tx.add_file(DataFile::new("a.parquet", FileFormat::Parquet, 10, 900));
/// let snapshot = catalog.commit_transaction(&id, tx)?;
/// assert!(catalog.load_table(&id)?.metadata().snapshot(snapshot.snapshot_id()).is_some());
/// # Ok::<(), Error>(())
/// ```
pub trait Catalog {
    /// The table as it is now.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if there is no such table.
    fn load_table(&self, id: &TableId) -> Result<Table>;

    /// Makes a staged commit part of the table, in one step and only if its requirements hold.
    ///
    /// # Errors
    /// [`LostRace`](ErrorKind::LostRace) if they do not, and
    /// [`InvalidInput`](ErrorKind::InvalidInput) or [`Unsupported`](ErrorKind::Unsupported) if the
    /// commit is refused. Give those only if nothing has changed, since its files are then deleted.
    /// Any other kind is taken to leave the outcome unknown.
    fn commit(&self, id: &TableId, commit: &TableCommit) -> Result<()>;

    /// Commits a transaction, and returns its snapshot. A lost race is tried again after a wait,
    /// as the table's `commit.retry.*` properties say.
    ///
    /// # Errors
    /// As for [`PendingCommit::stage`](crate::PendingCommit::stage), or [`LostRace`](ErrorKind::LostRace) once the retries are
    /// used up. The table is then unchanged, and the commit's files are deleted. The exception is
    /// [`CommitStateUnknown`](ErrorKind::CommitStateUnknown), after which nothing is deleted.
    fn commit_transaction(
        &self,
        id: &TableId,
        transaction: SnapshotTransaction,
    ) -> Result<Snapshot> {
        let load = || Ok((self.load_table(id)?, ()));
        commit_with_retries(transaction, load()?, load, |_, commit| {
            self.commit(id, commit).map_err(|error| match error.kind() {
                ErrorKind::LostRace => Rejection::LostOrRepeated(error),
                ErrorKind::InvalidInput | ErrorKind::Unsupported => Rejection::Failed(error),
                _ => Rejection::Unknown(error),
            })
        })
    }
}
