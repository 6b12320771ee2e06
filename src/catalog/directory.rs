//! A catalog that keeps everything in folders.

use std::path::Path;
use std::sync::Arc;

use super::publish::NewVersion;
use super::retry::{Rejection, Staged, commit_with_retries, update_with_retries};
use super::{Catalog, TableDefinition, TableId};
use crate::commit::{MetadataCommit, MetadataUpdate, SnapshotTransaction, TableCommit};
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::storage::{LocalStorage, Location, Storage, in_file};
use crate::table::{
    Current, MetadataFolder, NameKind, Properties, Snapshot, Table, TableMetadata, Update,
    find_current, not_a_table, now_ms, pointer_version_of,
};

/// Tables in folders under a warehouse, laid out as Java's `HadoopCatalog` has them.
///
/// A commit creates `metadata/vN.metadata.json` by [a step](Storage::create) that fails if the file
/// exists, so any number of threads and processes may commit at once. It refuses a table that
/// another catalog governs, since that catalog would never see the commit.
///
/// ```
/// use iceberg_manifest::*;
///
/// # let warehouse = tempfile::tempdir()?;
/// let (catalog, id) = (DirectoryCatalog::open(&warehouse)?, TableId::new(["shop"], "orders"));
/// let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
/// let table = catalog.create_table(&id, &TableDefinition::new(FormatVersion::V3, schema))?;
///
/// let mut tx = table.transaction();
/// tx.add_file(DataFile::new("s3://bucket/a.parquet", FileFormat::Parquet, 10, 900));
/// let snapshot = catalog.commit_transaction(&id, tx)?;
/// assert_eq!(snapshot.summary()["total-records"], "10");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DirectoryCatalog {
    storage: Arc<dyn Storage>,
    warehouse: String,
    /// On the local disk, a table that was copied from elsewhere is mounted where it is.
    is_local: bool,
}

impl DirectoryCatalog {
    /// The catalog in a folder on the local disk, which need not exist yet. As with
    /// [`Table::open`], a table that was copied there is read from the copy, and written to it.
    ///
    /// # Errors
    /// If the path is empty or not UTF-8.
    pub fn open(warehouse: impl AsRef<Path>) -> Result<Self> {
        let path = warehouse.as_ref();
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let location =
            path.to_str().ok_or_else(|| err!(InvalidInput, "the path {path:?} is not UTF-8"))?;
        Ok(Self { is_local: true, ..Self::new(Arc::new(LocalStorage::new()), location) })
    }

    /// The catalog under a location such as `s3://bucket/warehouse`. The storage must be able to
    /// [list](Storage::list) folders to create a table, or to commit to one that deletes its old
    /// metadata files.
    pub fn new(storage: Arc<dyn Storage>, warehouse: &str) -> Self {
        Self { storage, warehouse: warehouse.trim_end_matches('/').into(), is_local: false }
    }

    /// Creates an empty table.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if it exists, its name is not fit for a
    /// folder, or the definition is [not valid](TableDefinition::to_metadata).
    pub fn create_table(&self, id: &TableId, definition: &TableDefinition) -> Result<Table> {
        let folder = self.folder(id)?;
        let metadata = definition.to_metadata(&folder)?;
        check_properties(&metadata)?;
        let exists = || err!(InvalidInput, "{}: the table exists already", quoted(&folder));
        match find_current(&self.metadata_folder(&folder), false) {
            Ok(None) => {}
            Err(error) if error.kind() == ErrorKind::Io => return Err(error),
            // Metadata files that cannot be used are a table too.
            _ => return Err(exists()),
        }
        let (properties, json) = (Properties::of(&metadata), metadata.as_json().into());
        let first = NewVersion::new(self.metadata_folder(&folder), None, properties, json)?;
        match first.publish(|later| Some(later.table_uuid() == metadata.table_uuid())) {
            Ok(()) => Ok(Table::new(Arc::clone(&self.storage), first.location(), metadata)),
            Err(Rejection::Lost(_) | Rejection::LostOrRepeated(_)) => Err(exists()),
            Err(rejection) => Err(rejection.into()),
        }
    }

    /// Loads a table, and commits the transaction that `prepare` makes from it. This saves the
    /// second load that [`load_table`](Catalog::load_table) followed by
    /// [`commit_transaction`](Catalog::commit_transaction) would need.
    ///
    /// ```
    #[doc = include_str!("../example_table.txt")]
    /// # let (catalog, id) = (DirectoryCatalog::open(&warehouse)?, TableId::new(["shop"], "orders"));
    /// let snapshot = catalog.load_and_commit(&id, |table| {
    ///     let mut tx = table.transaction();
    ///     for task in table.scan().plan()? {
    ///         tx.remove_file(task?.data_file());
    ///     }
    ///     Ok::<_, Error>(tx)
    /// })?;
    /// assert_eq!(snapshot.summary()["total-records"], "0");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `prepare`, which is called once, and as for
    /// [`commit_transaction`](Catalog::commit_transaction).
    pub fn load_and_commit<E: From<Error>>(
        &self,
        id: &TableId,
        prepare: impl FnOnce(&Table) -> Result<SnapshotTransaction, E>,
    ) -> Result<Snapshot, E> {
        let folder = self.folder(id)?;
        let base = self.load(&folder)?;
        let transaction = prepare(&base.0)?;
        let publish = |base: &_, commit: &TableCommit| self.publish(&folder, base, commit);
        Ok(commit_with_retries(transaction, base, || self.load(&folder), publish)?)
    }

    fn folder(&self, id: &TableId) -> Result<String> {
        let mut folder = self.warehouse.clone();
        for name in id.namespace().iter().map(String::as_str).chain([id.name()]) {
            let is_special = |c: char| c.is_control() || matches!(c, '/' | '\\');
            let is_plain = !matches!(name, "" | "." | "..") && !name.contains(is_special);
            ensure!(is_plain, InvalidInput, "{} cannot be the name of a folder", quoted(name));
            folder.extend(["/", name]);
        }
        Ok(folder)
    }

    fn metadata_folder(&self, folder: &str) -> MetadataFolder<'_> {
        MetadataFolder { storage: &*self.storage, location: format!("{folder}/metadata") }
    }

    fn load(&self, folder: &str) -> Result<(Table, Current)> {
        let found = find_current(&self.metadata_folder(folder), false)?;
        let (current, metadata) = found.ok_or_else(|| not_a_table(folder))?;
        check_names(&current).map_err(in_file(folder))?;
        let table = self.table(folder, &current.file.name, metadata).map_err(in_file(folder))?;
        Ok((table, current))
    }

    fn table(&self, folder: &str, name: &str, metadata: TableMetadata) -> Result<Table> {
        check_properties(&metadata)?;
        let recorded = metadata.location().trim_end_matches('/');
        let storage = if self.is_local {
            let lists = metadata.snapshots().iter().filter_map(|it| it.manifest_list());
            Arc::new(LocalStorage::for_table(recorded, folder, lists))
        } else {
            let is_here = Location::new(recorded).is_same(Location::new(folder));
            ensure!(is_here, InvalidInput, "it is a copy of the table at {}", quoted(recorded));
            Arc::clone(&self.storage)
        };
        Ok(Table::new(storage, format!("{recorded}/metadata/{name}"), metadata))
    }

    fn publish(
        &self,
        folder: &str,
        (table, current): &(Table, Current),
        commit: &impl Staged,
    ) -> Result<(), Rejection> {
        let request = commit.request();
        let (base, properties) = (table.metadata(), Properties::of(table.metadata()));
        let prepare = || {
            // Probing cannot tell the newest version from an old one that was created again.
            ensure!(
                current.seen.is_listed || !properties.deletes_old_metadata(),
                Unsupported,
                "{}: the table deletes old metadata files, so a commit must be allowed to list them",
                quoted(folder)
            );
            for update in &request.updates {
                if let Update::SetProperties(new) = update {
                    let is_moved = new.contains_key("write.metadata.path");
                    ensure!(
                        !is_moved,
                        InvalidInput,
                        "a directory catalog cannot obey `write.metadata.path`"
                    );
                }
            }
            let json = request.apply(base, table.metadata_location(), now_ms())?;
            NewVersion::new(self.metadata_folder(folder), Some(current), properties, json)
        };
        let next = prepare().map_err(|error| match error.kind() {
            ErrorKind::LostRace => Rejection::Lost(error),
            _ => Rejection::Failed(error),
        })?;
        next.publish(|later| request.is_in_history(base, later))
    }
}

impl Catalog for DirectoryCatalog {
    fn load_table(&self, id: &TableId) -> Result<Table> {
        self.load(&self.folder(id)?).map(|(table, _)| table)
    }

    fn commit(&self, id: &TableId, commit: &TableCommit) -> Result<()> {
        let folder = self.folder(id)?;
        Ok(self.publish(&folder, &self.load(&folder)?, commit)?)
    }

    fn commit_transaction(
        &self,
        id: &TableId,
        transaction: SnapshotTransaction,
    ) -> Result<Snapshot> {
        self.load_and_commit(id, |_| Ok(transaction))
    }

    fn commit_metadata(&self, id: &TableId, commit: &MetadataCommit) -> Result<()> {
        let folder = self.folder(id)?;
        Ok(self.publish(&folder, &self.load(&folder)?, commit)?)
    }

    fn update_metadata(&self, id: &TableId, update: &MetadataUpdate) -> Result<()> {
        let folder = self.folder(id)?;
        update_with_retries(
            update,
            || self.load(&folder),
            |base, it| self.publish(&folder, base, it),
        )
    }
}

const GOVERNED: &str = "so another catalog governs the table, and would not see a commit made here";

/// Two writers exclude each other only if they choose the same name for the next version.
fn check_names(Current { file, seen, .. }: &Current) -> Result<()> {
    let is_foreign = |name: &&String| match NameKind::of(name) {
        Some(NameKind::Directory(_)) | None => false,
        _ => **name == file.name || pointer_version_of(name).is_some() || seen.hint.names(name),
    };
    match seen.names.iter().rfind(is_foreign) {
        Some(name) => Err(err!(InvalidInput, "it has {}, {GOVERNED}", quoted(name))),
        None => Ok(()),
    }
}

fn check_properties(metadata: &TableMetadata) -> Result<()> {
    let is_moved = metadata.properties().contains_key("write.metadata.path");
    ensure!(!is_moved, InvalidInput, "`write.metadata.path` is set, {GOVERNED}");
    Ok(())
}
