//! Opening what the command line names: a local path, a location in an object store, or a table in
//! a REST catalog.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use iceberg_manifest::index::Index;
use iceberg_manifest::rest::{RestCatalog, RestOptions};
use iceberg_manifest::{
    Catalog, DirectoryCatalog, LocalStorage, Location, ObjectStorage, Storage, Table, TableId,
};

use crate::failure::{Failure, InFile, Outcome};
use crate::values::{SecretOption, dotted_name};

/// The flags of every command that takes a location.
#[derive(Args)]
#[command(next_help_heading = "Storage and catalog")]
pub(crate) struct Store {
    /// An option for an s3://, gs:// or abfss:// location, such as aws_region=eu-north-1; variables
    /// such as AWS_REGION work too
    #[arg(long = "storage-option", value_name = "KEY=VALUE", value_parser = SecretOption)]
    options: Vec<(String, String)>,
    /// A REST catalog, in which TABLE is namespace.name. ICEBERG_REST_TOKEN gives a bearer token, and
    /// ICEBERG_REST_CREDENTIAL gives OAuth2 credentials as id:secret
    #[arg(long, value_name = "URL")]
    catalog: Option<String>,
    /// The warehouse to ask the catalog for
    #[arg(long, value_name = "NAME", requires = "catalog")]
    warehouse: Option<String>,
    /// A property of the catalog, such as scope=PRINCIPAL_ROLE:ALL or oauth2-server-uri=URL
    #[arg(long = "catalog-option", value_name = "KEY=VALUE", value_parser = SecretOption, requires = "catalog")]
    properties: Vec<(String, String)>,
    #[arg(skip)]
    connected: OnceCell<RestCatalog>,
}

/// A table, and where to find it.
#[derive(Args)]
pub(crate) struct TableFlags {
    /// A table's folder or one of its metadata files, or with --catalog its name
    #[arg(value_parser = parser())]
    pub(crate) table: PathBuf,
    #[command(flatten)]
    pub(crate) store: Store,
}

/// A table as it was read, and the catalog to commit to it through.
pub(crate) struct Target {
    pub(crate) table: Table,
    pub(crate) catalog: Box<dyn Catalog>,
    pub(crate) id: TableId,
}

impl TableFlags {
    pub(crate) fn open(&self) -> Outcome<Table> {
        self.store.table(&self.table)
    }

    pub(crate) fn target(&self) -> Outcome<Target> {
        self.store.target(&self.table)
    }
}

/// Parses an argument that names a file or table. Metadata spells local ones `file:/x` or `file:///x`.
pub(crate) fn parser() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path| {
        let local = path.to_str().and_then(|text| Location::new(text).local_path());
        local.map(Path::to_owned).unwrap_or(path)
    })
}

/// The text of a location that is not on the local disk.
pub(crate) fn remote(location: &Path) -> Option<&str> {
    location.to_str().filter(|text| Location::new(text).local_path().is_none())
}

pub(crate) fn text_of(path: &Path) -> Outcome<&str> {
    path.to_str().ok_or("the path is not UTF-8").in_file(path)
}

pub(crate) fn table_id(name: &Path) -> Outcome<TableId> {
    match dotted_name(text_of(name)?).map_err(Failure::Usage)?.split_last() {
        Some((name, namespace @ [_, ..])) => {
            Ok(TableId::new(namespace.iter().map(String::as_str), name))
        }
        _ => Err(Failure::Usage("with --catalog, TABLE is namespace.name".into())),
    }
}

impl Store {
    /// The REST catalog, if one was named.
    pub(crate) fn rest(&self) -> Outcome<Option<&RestCatalog>> {
        let Some(url) = self.catalog.as_ref().filter(|_| self.connected.get().is_none()) else {
            return Ok(self.connected.get());
        };
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let given = [
            ("token", variable("ICEBERG_REST_TOKEN")),
            ("credential", variable("ICEBERG_REST_CREDENTIAL")),
            ("warehouse", self.warehouse.clone()),
        ];
        let given = given.into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
        let options = given
            .chain(self.properties.clone())
            .fold(RestOptions::new(url), |it, (key, value)| it.property(key, value));
        let options =
            self.options.iter().fold(options, |it, (key, value)| it.storage_option(key, value));
        let catalog = RestCatalog::connect(options)?;
        Ok(Some(self.connected.get_or_init(|| catalog)))
    }

    pub(crate) fn read(&self, location: &Path) -> Outcome<Vec<u8>> {
        match remote(location) {
            Some(url) => self.storage(location)?.read(url),
            // This may be a pipe.
            None => std::fs::read(location),
        }
        .in_file(location)
    }

    pub(crate) fn table(&self, location: &Path) -> Outcome<Table> {
        Ok(match (self.rest()?, remote(location)) {
            (Some(catalog), _) => catalog.load_table(&table_id(location)?)?,
            (None, Some(url)) => Table::load(self.storage(location)?, url)?,
            (None, None) => Table::open(location)?,
        })
    }

    pub(crate) fn target(&self, location: &Path) -> Outcome<Target> {
        let table = self.table(location)?;
        let (catalog, id): (Box<dyn Catalog>, _) = match self.rest()? {
            Some(catalog) => (Box::new(catalog.clone()), table_id(location)?),
            None => {
                let (catalog, id) = self.catalog_above(&folder_of(&table)?)?;
                (Box::new(catalog), id)
            }
        };
        Ok(Target { table, catalog, id })
    }

    /// The index in `folder`, or else the table's own.
    pub(crate) fn index(&self, folder: Option<&Path>, table: &Table) -> Outcome<Index> {
        let Some(folder) = folder else { return Ok(Index::of(table.metadata())) };
        Ok(Index::at(text_of(folder)?).with_storage(self.storage(folder)?))
    }

    /// The storage that holds `location`.
    pub(crate) fn storage(&self, location: &Path) -> Outcome<Arc<dyn Storage>> {
        match remote(location) {
            Some(url) => Ok(Arc::new(ObjectStorage::new(url, self.options.clone())?)),
            None => Ok(Arc::new(LocalStorage::new())),
        }
    }

    /// Whether `location` is a table's folder in an object store, and no metadata file or folder.
    pub(crate) fn is_remote_folder(&self, location: &Path) -> bool {
        let name = remote(location).and_then(|url| Location::new(url).split_last());
        self.catalog.is_none()
            && name.is_some_and(|(_, name)| name != "metadata" && !name.contains(".json"))
    }

    /// A table's folder, as a table in the catalog of the folder above.
    pub(crate) fn catalog_above(&self, folder: &Path) -> Outcome<(DirectoryCatalog, TableId)> {
        const NO_PARENT: &str = "a table must be in a folder of its own";
        if let Some(url) = remote(folder) {
            let (warehouse, name) =
                Location::new(url).split_last().ok_or(NO_PARENT).in_file(folder)?;
            return Ok((
                DirectoryCatalog::new(self.storage(folder)?, warehouse.as_str()),
                TableId::new([], name),
            ));
        }
        let folder =
            folder.canonicalize().or_else(|_| std::path::absolute(folder)).in_file(folder)?;
        let named = folder.parent().zip(folder.file_name().and_then(|name| name.to_str()));
        let (warehouse, name) = named.ok_or(NO_PARENT).in_file(&folder)?;
        Ok((DirectoryCatalog::open(warehouse)?, TableId::new([], name)))
    }
}

/// The folder that a table was read from.
pub(crate) fn folder_of(table: &Table) -> Outcome<PathBuf> {
    let given = Path::new(table.metadata_location());
    let file = if remote(given).is_some() {
        given.into()
    } else {
        std::path::absolute(given).in_file(given)?
    };
    let folder = file.parent().filter(|it| it.ends_with("metadata")).and_then(Path::parent);
    folder
        .map(Path::to_owned)
        .ok_or("it is not in the `metadata` folder of a table's folder")
        .in_file(&file)
}
