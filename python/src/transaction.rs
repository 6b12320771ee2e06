//! A transaction while Python describes it.

use std::sync::Arc;

use iceberg_manifest::maintain::MetadataUpdate;
use iceberg_manifest::parquet::ParquetFile;
use iceberg_manifest::{DeletionVector, Isolation, SnapshotTransaction};
use pyo3::prelude::*;

use crate::blocking::{self, Interest};
use crate::error::OrRaise;
use crate::table::{Options, Table};

#[pyclass]
pub(crate) struct Transaction {
    pub(crate) inner: SnapshotTransaction,
    table: Arc<iceberg_manifest::Table>,
}

#[pymethods]
impl Transaction {
    #[new]
    fn new(
        table: &Table,
        branch: String,
        summary: Options,
        is_serializable: bool,
        check_adds: bool,
        update_index: bool,
    ) -> Self {
        let mut inner = table.0.transaction();
        inner.set_branch(branch).set_isolation(if is_serializable {
            Isolation::Serializable
        } else {
            Isolation::Snapshot
        });
        summary.into_iter().for_each(|(key, value)| _ = inner.set_prop(key, value));
        if check_adds {
            inner.check_adds();
        }
        if update_index {
            inner.update_index();
        }
        Self { inner, table: Arc::clone(&table.0) }
    }

    fn add_parquet(&mut self, py: Python<'_>, locations: Vec<String>) -> PyResult<()> {
        let (_interest, storage) = Interest::in_storage(self.table.shared_storage());
        let files = blocking::run(py, move || ParquetFile::read_all(&*storage, &locations))?;
        py.detach(|| self.inner.add_parquet(self.table.metadata(), &files).map(drop)).or_raise(py)
    }

    /// A task knows its partition, which spares a search of every manifest.
    fn remove_file(&mut self, file: FileChoice) {
        self.inner.remove_file(file);
    }

    fn delete_rows(&mut self, file: FileChoice, positions: Vec<u64>) {
        self.inner.add_dv(file, DeletionVector::from_iter(positions));
    }

    fn remove_where(&mut self, py: Python<'_>, filter: &str) -> PyResult<()> {
        self.inner.remove_where(filter.parse().or_raise(py)?);
        Ok(())
    }

    fn replace_partitions(&mut self) {
        self.inner.replace_partitions();
    }

    fn upgrade(&mut self, py: Python<'_>, format_version: u32) -> PyResult<()> {
        self.inner.update_metadata(
            MetadataUpdate::new().upgrade(format_version.try_into().or_raise(py)?),
        );
        Ok(())
    }
}

#[derive(FromPyObject)]
enum FileChoice {
    #[pyo3(annotation = "str")]
    Path(String),
    Task(Py<crate::task::Task>),
}

impl From<FileChoice> for iceberg_manifest::FileRef {
    fn from(choice: FileChoice) -> Self {
        match choice {
            FileChoice::Path(path) => path.into(),
            FileChoice::Task(task) => task.get().0.data_file().into(),
        }
    }
}
