//! Opening what the command line names: a local path, or a place in an object store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use iceberg_manifest::{DirectoryCatalog, Storage, Table, TableId};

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
    let prefixes = ["file://localhost/", "file:///", "file:/"];
    PathBufValueParser::new().map(move |path| {
        let rest = prefixes.iter().find_map(|prefix| path.to_str()?.strip_prefix(prefix));
        rest.map(|rest| format!("/{rest}").into()).unwrap_or(path)
    })
}

/// The text of a location that is a URL.
fn remote(location: &Path) -> Option<&str> {
    let is_scheme = |text: &str| text.len() > 1 && text.chars().all(|c| c.is_ascii_alphanumeric());
    location.to_str().filter(|text| text.split_once("://").is_some_and(|(it, _)| is_scheme(it)))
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

    #[cfg(feature = "object-store")]
    fn connect(&self, url: &str) -> iceberg_manifest::Result<Arc<dyn Storage>> {
        Ok(Arc::new(iceberg_manifest::ObjectStorage::new(url, self.options.clone())?))
    }

    #[cfg(not(feature = "object-store"))]
    fn connect(&self, _: &str) -> Result<Arc<dyn Storage>, &'static str> {
        Err("this program was built without the feature `object-store`")
    }

    /// The table's folder, as a table in the catalog of the folder above.
    pub(crate) fn catalog_of(&self, table: &Table) -> Outcome<(DirectoryCatalog, TableId)> {
        const MISPLACED: &str = "it is not in the `metadata` folder of a table's folder";
        let location = table.metadata_location();
        if let Some(url) = remote(location.as_ref()) {
            let folder =
                url.rsplit_once('/').and_then(|(folder, _)| folder.strip_suffix("/metadata"));
            let named =
                folder.and_then(|it| it.rsplit_once('/')).filter(|(it, _)| it.contains("://"));
            let (warehouse, name) = named.ok_or(MISPLACED).in_file(url.as_ref())?;
            let catalog =
                DirectoryCatalog::new(self.connect(url).in_file(url.as_ref())?, warehouse);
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
