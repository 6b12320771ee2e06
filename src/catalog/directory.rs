//! A catalog that is nothing but folders.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::{Catalog, TableDefinition, TableId};
use crate::commit::TableCommit;
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::storage::{LocalStorage, Location, Storage, in_file};
use crate::table::{Newest, Properties, Snapshot, Table, TableMetadata, Version, read_metadata};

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

    /// The catalog under a location such as `s3://bucket/warehouse`. The storage must also
    /// [list](Storage::list) folders.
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
        if self.list(&folder)?.iter().any(|name| Version::of(name).is_some()) {
            return Err(exists());
        }
        let gzips = Properties::of(&metadata).gzips_metadata()?;
        let location = self.publish(&folder, 1, metadata.as_json(), gzips)?;
        let location = location.ok_or_else(exists)?;
        self.hint(&folder, 1);
        Ok(Table::new(Arc::clone(&self.storage), location, metadata))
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

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let folder = format!("{folder}/metadata");
        match self.storage.list(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            names => names.map_err(in_file(&folder)),
        }
    }

    /// The table's newest version, and its number.
    fn current(&self, folder: &str) -> Result<(u64, Table)> {
        let mut missed = None;
        loop {
            let (version, name) = newest(&self.list(folder)?).map_err(in_file(folder))?;
            match read_metadata(&*self.storage, format!("{folder}/metadata/{name}")) {
                // Later commits may have deleted it since the folder was listed.
                Err(error) if error.kind() == ErrorKind::NotFound && missed < Some(version) => {
                    missed = Some(version);
                }
                read => {
                    let table = self.table(folder, &name, read?.1).map_err(in_file(folder))?;
                    return Ok((version, table));
                }
            }
        }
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

    /// The new file's location, or `None` if that version exists.
    fn publish(
        &self,
        folder: &str,
        version: u64,
        json: &str,
        gzips: bool,
    ) -> Result<Option<String>> {
        // The name must be the one that Java would choose, or both could make this version.
        let (ending, zipped) = if gzips { (".gz", Some(gzip(json)?)) } else { ("", None) };
        let location = format!("{folder}/metadata/v{version}{ending}.metadata.json");
        match self.storage.create(&location, zipped.as_deref().unwrap_or(json.as_bytes())) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
            created => created.map_err(in_file(&location)).map(|()| Some(location)),
        }
    }

    /// A commit stands without the hint: readers look on from whatever it says.
    fn hint(&self, folder: &str, version: u64) {
        let hint = format!("{folder}/metadata/version-hint.text");
        _ = self.storage.overwrite(&hint, version.to_string().as_bytes());
    }

    /// Where old versions are deleted, a writer that stalls can create one a second time, behind
    /// the table's back. So look before calling it a commit, and before a hint leads Java to it.
    fn delete_old(&self, folder: &str, made: u64, commit: &TableCommit, kept: u64) -> Result<()> {
        let names = self.list(folder).map_err(unknown)?;
        if newest(&names).map_err(unknown)?.0 == made {
            self.hint(folder, made);
        } else {
            self.confirm(folder, made, commit.snapshot())?;
        }
        let oldest = made.saturating_sub(kept);
        let is_old =
            |name: &&String| matches!(Version::of(name), Some(Version::Numbered(n)) if n < oldest);
        for name in names.iter().filter(is_old) {
            _ = self.storage.delete(&format!("{folder}/metadata/{name}"));
        }
        Ok(())
    }

    /// Makes sure that the versions after the one `made` follow from it.
    fn confirm(&self, folder: &str, made: u64, ours: &Snapshot) -> Result<()> {
        let (version, table) = self.current(folder).map_err(unknown)?;
        if table.metadata().snapshot(ours.snapshot_id()).is_some() {
            return Ok(());
        }
        // It may have been committed and have expired, unless another has its number.
        let number = ours.sequence_number();
        let is_taken = table.metadata().snapshots().iter().any(|it| it.sequence_number() == number);
        ensure!(number == 0 || !is_taken, LostRace, "another commit has made version {made}");
        Err(err!(CommitStateUnknown, "version {version} of the table does not have it"))
    }
}

impl Catalog for DirectoryCatalog {
    fn load_table(&self, id: &TableId) -> Result<Table> {
        self.current(&self.folder(id)?).map(|(_, table)| table)
    }

    fn commit(&self, id: &TableId, commit: &TableCommit) -> Result<()> {
        let folder = self.folder(id)?;
        let (version, table) = self.current(&folder)?;
        let json = commit.apply(table.metadata(), table.metadata_location())?;
        let (properties, version) = (Properties::of(table.metadata()), version.saturating_add(1));
        let (gzips, kept) = (properties.gzips_metadata()?, properties.previous_versions_max()?);
        let location = self.publish(&folder, version, &json, gzips).map_err(unknown)?;
        ensure!(location.is_some(), LostRace, "another commit has made version {version}");
        if properties.deletes_old_metadata() {
            return self.delete_old(&folder, version, commit, kept);
        }
        self.hint(&folder, version);
        Ok(())
    }
}

fn unknown(error: Error) -> Error {
    error.with_kind(ErrorKind::CommitStateUnknown)
}

const GOVERNED: &str = "so another catalog governs the table, and would not see a commit made here";

fn newest(names: &[String]) -> Result<(u64, String)> {
    let Newest { numbered: (version, numbered), unique } = Newest::among(names);
    match (&numbered[..], unique.1.first()) {
        (_, Some(name)) => Err(err!(InvalidInput, "it has {}, {GOVERNED}", quoted(name))),
        ([], _) => Err(err!(NotFound, "not a table: it has no metadata file")),
        ([name], _) => Ok((version, name.clone())),
        _ => Err(err!(Corrupt, "it has several metadata files of version {version}")),
    }
}

fn check_properties(metadata: &TableMetadata) -> Result<()> {
    let is_moved = metadata.properties().contains_key("write.metadata.path");
    ensure!(!is_moved, InvalidInput, "`write.metadata.path` is set, {GOVERNED}");
    Ok(())
}

fn gzip(text: &str) -> io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}
