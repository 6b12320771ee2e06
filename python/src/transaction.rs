//! A transaction while Python describes it.

use std::sync::{Arc, Mutex, PoisonError};

use iceberg_manifest::maintain::MetadataUpdate;
use iceberg_manifest::parquet::{ParquetFile, find_files};
use iceberg_manifest::{DeletionVector, FileRef, Isolation, SnapshotTransaction};
use pyo3::prelude::*;

use crate::blocking::{self, Interest};
use crate::error::{OrRaise, warn};
use crate::table::{Options, Table};

#[pyclass(frozen)]
pub(crate) struct Transaction {
    /// With it, the oldest snapshot that any of its tasks came from.
    state: Mutex<(SnapshotTransaction, Option<i64>)>,
    table: Arc<iceberg_manifest::Table>,
}

impl Transaction {
    /// The lock is taken without the GIL, so that neither is held while waiting for the other.
    pub(crate) fn with<T: Send>(
        &self,
        py: Python<'_>,
        change: impl FnOnce(&mut SnapshotTransaction) -> T + Send,
    ) -> T {
        py.detach(|| change(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner).0))
    }

    /// A task may be from an older version of the table, and conflicts are then judged from there.
    fn file(&self, py: Python<'_>, file: FileChoice) -> FileRef {
        let task = match &file {
            FileChoice::Path(path) => return path.into(),
            FileChoice::Task(task) => task.get(),
        };
        let age = |id: &i64| {
            self.table.metadata().snapshot(*id).map(|it| (it.sequence_number(), it.timestamp_ms()))
        };
        py.detach(|| {
            let (transaction, oldest) =
                &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
            *oldest = oldest.iter().copied().chain(task.2).min_by_key(age);
            transaction.set_read_snapshot(*oldest);
        });
        // Its partition spares a search of every manifest.
        task.0.data_file().into()
    }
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
        Self { state: Mutex::new((inner, None)), table: Arc::clone(&table.0) }
    }

    fn add_parquet(&self, py: Python<'_>, locations: Vec<String>) -> PyResult<()> {
        let (_interest, storage) = Interest::in_storage(self.table.shared_storage());
        let (files, warning) = blocking::run(py, move || {
            let found = find_files(&*storage, &locations)?;
            Ok((ParquetFile::read_all(&*storage, &found.locations)?, found.warning))
        })?;
        warn(py, warning.as_slice())?;
        self.with(py, |it| it.add_parquet(self.table.metadata(), &files).map(drop)).or_raise(py)
    }

    fn remove_file(&self, py: Python<'_>, file: FileChoice) {
        let file = self.file(py, file);
        self.with(py, |it| _ = it.remove_file(file));
    }

    fn delete_rows(&self, py: Python<'_>, file: FileChoice, positions: Vec<u64>) {
        let file = self.file(py, file);
        self.with(py, |it| _ = it.add_dv(file, DeletionVector::from_iter(positions)));
    }

    fn remove_where(&self, py: Python<'_>, filter: &str) -> PyResult<()> {
        self.with(py, |it| filter.parse().map(|filter| _ = it.remove_where(filter))).or_raise(py)
    }

    fn replace_partitions(&self, py: Python<'_>) {
        self.with(py, |it| _ = it.replace_partitions());
    }

    fn upgrade_format_version(&self, py: Python<'_>, format_version: u32) -> PyResult<()> {
        let update =
            MetadataUpdate::new().upgrade_format_version(format_version.try_into().or_raise(py)?);
        self.with(py, |it| _ = it.update_metadata(update));
        Ok(())
    }
}

#[derive(FromPyObject)]
enum FileChoice {
    #[pyo3(annotation = "str")]
    Path(String),
    Task(Py<crate::task::Task>),
}
