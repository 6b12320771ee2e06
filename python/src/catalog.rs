//! Directory and REST catalogs, behind one class.

use std::sync::Arc;
use std::time::Duration;

use iceberg_manifest::maintain::{self, ExpireOptions};
use iceberg_manifest::parquet::{ParquetFile, find_files, infer_table};
use iceberg_manifest::rest::{RestCatalog, RestOptions};
use iceberg_manifest::{DirectoryCatalog, Location, Result, SnapshotTransaction, TableId};
use pyo3::prelude::*;

use crate::blocking;
use crate::error::{OrRaise, invalid, warn};
use crate::table::{Options, SnapshotFields, Table, snapshot_fields, storage_of};
use crate::transaction::Transaction;

#[derive(Clone)]
enum Kind {
    Directory(DirectoryCatalog),
    Rest(RestCatalog),
}

impl Kind {
    fn any(&self) -> &dyn iceberg_manifest::Catalog {
        match self {
            Self::Directory(catalog) => catalog,
            Self::Rest(catalog) => catalog,
        }
    }

    fn rest(&self) -> Result<&RestCatalog> {
        match self {
            Self::Rest(catalog) => Ok(catalog),
            Self::Directory(_) => Err(invalid("only a REST catalog can do that")),
        }
    }
}

#[pyclass(frozen)]
pub(crate) struct Catalog(Kind);

fn levels(names: &[String]) -> impl Iterator<Item = &str> {
    names.iter().map(String::as_str)
}

fn table_id(names: &[String]) -> Result<TableId> {
    let (name, namespace) = names.split_last().ok_or_else(|| invalid("a table needs a name"))?;
    Ok(TableId::new(levels(namespace), name))
}

impl Catalog {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Kind) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let kind = self.0.clone();
        blocking::run(py, move || work(&kind))
    }
}

#[pymethods]
impl Catalog {
    #[staticmethod]
    fn directory(py: Python<'_>, warehouse: &str, options: Options) -> PyResult<Self> {
        let catalog = py.detach(|| match Location::new(warehouse).local_path() {
            Some(path) => DirectoryCatalog::open(path),
            None => Ok(DirectoryCatalog::new(storage_of(warehouse, options)?, warehouse)),
        });
        Ok(Self(Kind::Directory(catalog.or_raise(py)?)))
    }

    #[staticmethod]
    fn rest(
        py: Python<'_>,
        uri: String,
        properties: Options,
        storage_options: Options,
        timeout: f64,
    ) -> PyResult<Self> {
        let timeout = Duration::try_from_secs_f64(timeout).map_err(invalid).or_raise(py)?;
        let options = properties
            .into_iter()
            .fold(RestOptions::new(uri).timeout(timeout), |it, (key, value)| {
                it.property(key, value)
            });
        let options = storage_options
            .into_iter()
            .fold(options, |it, (key, value)| it.storage_option(key, value));
        Ok(Self(Kind::Rest(blocking::run(py, move || RestCatalog::connect(options))?)))
    }

    fn list_namespaces(&self, py: Python<'_>, parent: Vec<String>) -> PyResult<Vec<Vec<String>>> {
        self.run(py, move |it| it.rest()?.list_namespaces(levels(&parent)))
    }

    fn list_tables(&self, py: Python<'_>, namespace: Vec<String>) -> PyResult<Vec<String>> {
        self.run(py, move |it| {
            Ok(it
                .rest()?
                .list_tables(levels(&namespace))?
                .iter()
                .map(|id| id.name().into())
                .collect())
        })
    }

    fn load_table(&self, py: Python<'_>, name: Vec<String>) -> PyResult<Table> {
        self.run(py, move |it| Ok(Table(Arc::new(it.any().load_table(&table_id(&name)?)?))))
    }

    /// Creates an empty table that the Parquet files fit. Returns it, and the files that were found.
    #[pyo3(signature = (name, files, options, partition_by, format_version))]
    fn create_table(
        &self,
        py: Python<'_>,
        name: Vec<String>,
        files: Vec<String>,
        options: Options,
        partition_by: Vec<String>,
        format_version: Option<u32>,
    ) -> PyResult<(Table, Vec<String>)> {
        let (table, found) = self.run(py, move |kind| {
            let storage = storage_of(files.first().map_or("", |it| it), options)?;
            let found = find_files(&*storage, &files)?;
            let files = ParquetFile::read_all(&*storage, &found.locations)?;
            let mut definition = infer_table(
                &files,
                &levels(&partition_by).map(str::parse).collect::<Result<Vec<_>>>()?,
            )?;
            if let Some(version) = format_version {
                definition = definition.format_version(version.try_into()?);
            }
            // A file that does not fit must not leave an empty table behind.
            SnapshotTransaction::new().add_parquet(&definition.to_metadata("trial")?, &files)?;
            let table = match kind {
                Kind::Directory(catalog) => catalog.create_table(&table_id(&name)?, &definition),
                Kind::Rest(catalog) => {
                    // The catalog may have given the columns other ids than the files have.
                    let table = catalog.create_table(&table_id(&name)?, &definition)?;
                    match SnapshotTransaction::new().add_parquet(table.metadata(), &files) {
                        Ok(_) => Ok(table),
                        Err(error) => catalog.drop_table(&table_id(&name)?).and(Err(error)),
                    }
                }
            };
            Ok((Table(Arc::new(table?)), found))
        })?;
        warn(py, found.warning.as_slice())?;
        Ok((table, found.locations))
    }

    fn commit(
        &self,
        py: Python<'_>,
        name: Vec<String>,
        transaction: &Transaction,
    ) -> PyResult<SnapshotFields> {
        let transaction = transaction.with(py, |it| it.clone());
        self.run(py, move |it| {
            Ok(snapshot_fields(&it.any().commit_transaction(&table_id(&name)?, transaction)?))
        })
    }

    #[pyo3(signature = (name, older_than_ms, retain_last))]
    fn expire_snapshots(
        &self,
        py: Python<'_>,
        name: Vec<String>,
        older_than_ms: Option<i64>,
        retain_last: Option<u32>,
    ) -> PyResult<Vec<i64>> {
        let options =
            older_than_ms.into_iter().fold(ExpireOptions::new(), ExpireOptions::older_than);
        let options = retain_last.into_iter().fold(options, ExpireOptions::retain_last);
        let expiry = self
            .run(py, move |it| maintain::expire_snapshots(it.any(), &table_id(&name)?, &options))?;
        warn(py, &expiry.failures)?;
        Ok(expiry.snapshots)
    }
}
