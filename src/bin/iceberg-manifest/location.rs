//! Opening what the command line names: a local path, or a location in an object store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use iceberg_manifest::index::Index;
use iceberg_manifest::{DirectoryCatalog, LocalStorage, Location, Storage, Table, TableId};

use crate::failure::{InFile, Outcome};

/// The flags of every command that takes a location.
#[derive(Args)]
pub(crate) struct Store {
    /// An option for an s3://, gs:// or abfss:// location, such as aws_region=eu-north-1; variables
    /// such as AWS_REGION work too
    #[arg(long = "storage-option", value_name = "KEY=VALUE", value_parser = key_and_value)]
    options: Vec<(String, String)>,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((key.into(), value.into()))
}

/// Parses an argument that names a file or table. Metadata spells local ones `file:/x` or `file:///x`.
pub(crate) fn parser() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path| {
        let local = path.to_str().and_then(|text| Location::new(text).local_path());
        local.map(Path::to_owned).unwrap_or(path)
    })
}

/// The text of a location that is not on the local disk.
fn remote(location: &Path) -> Option<&str> {
    location.to_str().filter(|text| Location::new(text).local_path().is_none())
}

impl Store {
    pub(crate) fn read(&self, location: &Path) -> Outcome<Vec<u8>> {
        match remote(location) {
            Some(url) => self.connect(url).in_file(location)?.read(url),
            // This may be a pipe.
            None => std::fs::read(location),
        }
        .in_file(location)
    }

    pub(crate) fn table(&self, location: &Path) -> Outcome<Table> {
        Ok(match remote(location) {
            Some(url) => Table::load(self.connect(url).in_file(location)?, url)?,
            None => Table::open(location)?,
        })
    }

    /// The index in `folder`, or else the table's own.
    pub(crate) fn index(&self, folder: Option<&Path>, table: &Table) -> Outcome<Index> {
        let Some(folder) = folder else { return Ok(Index::of(table.metadata())) };
        let storage = match remote(folder) {
            Some(url) => self.connect(url).in_file(folder)?,
            None => Arc::new(LocalStorage::new()),
        };
        let text = folder.to_str().ok_or("the path is not UTF-8").in_file(folder)?;
        Ok(Index::at(text).with_storage(storage))
    }

    #[cfg(feature = "object-store")]
    fn connect(&self, url: &str) -> iceberg_manifest::Result<Arc<dyn Storage>> {
        Ok(Arc::new(iceberg_manifest::ObjectStorage::new(url, self.options.clone())?))
    }

    #[cfg(not(feature = "object-store"))]
    fn connect(&self, _: &str) -> Result<Arc<dyn Storage>, &'static str> {
        Err("this program was built without the feature `object-store`")
    }

    /// The catalog and name of the table in an object store whose folder is `location`. Gives `None`
    /// for a local path, and for what may be a metadata file or folder.
    pub(crate) fn catalog_at(
        &self,
        location: &Path,
    ) -> Outcome<Option<(DirectoryCatalog, TableId)>> {
        let Some(url) = remote(location) else { return Ok(None) };
        let is_table = |name: &str| name != "metadata" && !name.contains(".json");
        let Some((warehouse, name)) = Location::new(url).split_last().filter(|it| is_table(it.1))
        else {
            return Ok(None);
        };
        let catalog =
            DirectoryCatalog::new(self.connect(url).in_file(location)?, warehouse.as_str());
        Ok(Some((catalog, TableId::new([], name))))
    }

    /// The table's folder, as a table in the catalog of the folder above.
    pub(crate) fn catalog_of(&self, table: &Table) -> Outcome<(DirectoryCatalog, TableId)> {
        const MISPLACED: &str = "it is not in the `metadata` folder of a table's folder";
        let location = table.metadata_location();
        if let Some(url) = remote(location.as_ref()) {
            let named = Location::new(url)
                .split_last()
                .and_then(|(folder, _)| folder.split_last())
                .filter(|(_, name)| *name == "metadata")
                .and_then(|(table, _)| table.split_last());
            let (warehouse, name) = named.ok_or(MISPLACED).in_file(url.as_ref())?;
            let catalog =
                DirectoryCatalog::new(self.connect(url).in_file(url.as_ref())?, warehouse.as_str());
            return Ok((catalog, TableId::new([], name)));
        }
        let file = std::path::absolute(location).in_file(location.as_ref())?;
        let folder = file.parent().filter(|it| it.ends_with("metadata")).and_then(Path::parent);
        let folder = folder.ok_or(MISPLACED).in_file(&file)?;
        let folder = folder.canonicalize().in_file(folder)?;
        let named = folder.parent().zip(folder.file_name().and_then(|name| name.to_str()));
        let (warehouse, name) = named.ok_or(MISPLACED).in_file(&file)?;
        Ok((DirectoryCatalog::open(warehouse)?, TableId::new([], name)))
    }
}
