//! The catalog trait.

use super::TableId;
use super::retry::{Rejection, commit_with_retries, retry, update_with_retries};
use crate::commit::{MetadataCommit, MetadataUpdate, SnapshotTransaction, TableCommit};
use crate::error::{Result, err};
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
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is no such table.
    fn load_table(&self, id: &TableId) -> Result<Table>;

    /// Makes a staged commit part of the table, in one step and only if its requirements hold.
    ///
    /// # Errors
    /// [`LostRace`](crate::ErrorKind::LostRace) if they do not, and
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) or [`Unsupported`](crate::ErrorKind::Unsupported) if the
    /// commit is refused. Give those only if nothing has changed, since its files are then deleted.
    /// Any other kind is taken to leave the outcome unknown.
    fn commit(&self, id: &TableId, commit: &TableCommit) -> Result<()>;

    /// Commits a transaction, and returns its snapshot. A lost race is tried again after a wait,
    /// as the table's `commit.retry.*` properties say.
    ///
    /// # Errors
    /// As for [`PendingCommit::stage`](crate::PendingCommit::stage), or [`LostRace`](crate::ErrorKind::LostRace) once the retries are
    /// used up. The table is then unchanged, and the commit's files are deleted. The exception is
    /// [`CommitStateUnknown`](crate::ErrorKind::CommitStateUnknown), after which nothing is deleted.
    fn commit_transaction(
        &self,
        id: &TableId,
        transaction: SnapshotTransaction,
    ) -> Result<Snapshot> {
        let load = || Ok((self.load_table(id)?, ()));
        commit_with_retries(transaction, load()?, load, |_, commit| {
            self.commit(id, commit).map_err(Rejection::of)
        })
    }

    /// Like [`commit`](Self::commit), for a commit that adds no snapshot. Implement it in the same
    /// way. Changing refs and properties, and expiring snapshots, need it.
    ///
    /// # Errors
    /// As for [`commit`](Self::commit). Unless it is implemented, always
    /// [`Unsupported`](crate::ErrorKind::Unsupported).
    fn commit_metadata(&self, id: &TableId, commit: &MetadataCommit) -> Result<()> {
        _ = (id, commit);
        Err(err!(Unsupported, "this catalog does not implement `commit_metadata`"))
    }

    /// Commits changes to refs and properties, trying again after a lost race. If the table is
    /// already as the update would leave it, nothing is committed.
    ///
    /// # Errors
    /// As for [`MetadataUpdate::stage`], and otherwise as for
    /// [`commit_transaction`](Self::commit_transaction).
    fn update_metadata(&self, id: &TableId, update: &MetadataUpdate) -> Result<()> {
        update_with_retries(
            update,
            || Ok((self.load_table(id)?, ())),
            |_, commit| self.commit_metadata(id, commit).map_err(Rejection::of),
        )
    }
}

/// Commits what `stage` makes of the table, through any catalog. Returns the commit, and the table
/// that it was staged on.
pub(crate) fn commit_staged(
    catalog: &(impl Catalog + ?Sized),
    id: &TableId,
    stage: impl FnMut(&Table) -> Result<MetadataCommit>,
) -> Result<(Table, MetadataCommit)> {
    let load = || Ok((catalog.load_table(id)?, ()));
    retry(stage, load()?, load, |_, commit| {
        catalog.commit_metadata(id, commit).map_err(Rejection::of)
    })
}
