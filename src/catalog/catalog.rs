//! The catalog trait, and the loop that retries commits.

use std::time::{Duration, Instant};

use super::TableId;
use crate::commit::{PendingCommit, SnapshotTransaction, TableCommit, random};
use crate::error::{Error, ErrorKind, Result};
use crate::table::{Properties, RetryPolicy, Snapshot, Table};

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
    /// As for [`PendingCommit::stage`], or [`LostRace`](ErrorKind::LostRace) once the retries are
    /// used up. The table is then unchanged, and the commit's files are deleted. The exception is
    /// [`CommitStateUnknown`](ErrorKind::CommitStateUnknown), after which nothing is deleted.
    fn commit_transaction(
        &self,
        id: &TableId,
        transaction: SnapshotTransaction,
    ) -> Result<Snapshot> {
        let mut pending = PendingCommit::new(transaction);
        let outcome = retry(self, id, &mut pending);
        match &outcome {
            Ok(snapshot) => pending.finish(snapshot),
            Err(error) if error.kind() == ErrorKind::CommitStateUnknown => {}
            Err(_) => pending.abort(),
        }
        outcome
    }
}

fn retry(
    catalog: &(impl Catalog + ?Sized),
    id: &TableId,
    pending: &mut PendingCommit,
) -> Result<Snapshot> {
    let (start, snapshot_id) = (Instant::now(), pending.snapshot_id());
    let unknown = |error: Error| {
        let place = format!("the snapshot {snapshot_id} may or may not have been committed");
        error.with_kind(ErrorKind::CommitStateUnknown).at(place)
    };
    let mut table = catalog.load_table(id)?;
    let (policy, mut retries) = (Properties::of(table.metadata()).retry_policy()?, 0);
    loop {
        let commit = pending.stage(&table)?;
        let lost = match catalog.commit(id, &commit) {
            Ok(()) => return Ok(commit.snapshot().clone()),
            Err(error) => match error.kind() {
                ErrorKind::LostRace => error,
                ErrorKind::InvalidInput | ErrorKind::Unsupported => return Err(error),
                _ => return Err(unknown(error)),
            },
        };
        let goes_on = retries < policy.retries && start.elapsed() < policy.total_timeout;
        if goes_on {
            std::thread::sleep(backoff(&policy, retries));
        }
        // A client that sends a request again can lose the race to its own first try.
        table = catalog.load_table(id).map_err(unknown)?;
        if let Some(snapshot) = table.metadata().snapshot(snapshot_id) {
            return Ok(snapshot.clone());
        }
        if !goes_on {
            return Err(lost.at(format_args!("gave up after {retries} retries")));
        }
        retries += 1;
    }
}

/// Doubles each time, with a random part so that those who lost together do not return together.
fn backoff(policy: &RetryPolicy, retries: u32) -> Duration {
    let least = policy.min_wait.saturating_mul(2_u32.saturating_pow(retries));
    least.saturating_add(least / 256 * (random() % 256) as u32).min(policy.max_wait)
}
