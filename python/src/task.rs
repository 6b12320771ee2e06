//! Tasks and changes as Python objects, whose attributes are converted when they are read.

use std::sync::Arc;

use iceberg_manifest::{
    DeletionVector, FileScanTask, ManifestEntry, Result, Storage, Table, changes,
};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::{blocking, values};

/// A data file that may hold matching rows, and the deletes to apply to it.
#[pyclass(frozen, module = "iceberg_manifest")]
pub(crate) struct Task(
    pub(crate) FileScanTask,
    pub(crate) Arc<Table>,
    /// The snapshot that was read.
    pub(crate) Option<i64>,
);

#[pymethods]
impl Task {
    #[getter]
    fn file_path(&self) -> &str {
        self.0.data_file().file_path()
    }

    #[getter]
    fn file_format(&self) -> String {
        self.0.data_file().file_format().to_string()
    }

    /// The rows before deletes.
    #[getter]
    fn record_count(&self) -> i64 {
        self.0.data_file().record_count()
    }

    #[getter]
    fn file_size_in_bytes(&self) -> i64 {
        self.0.data_file().file_size_in_bytes()
    }

    #[getter]
    fn spec_id(&self) -> Option<i32> {
        self.0.data_file().spec_id()
    }

    /// The value of each partition field. A timestamp in nanoseconds is an int.
    #[getter]
    fn partition<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (spec, named) =
            (self.spec_id().and_then(|id| self.1.metadata().spec(id)), PyDict::new(py));
        for (field, value) in
            spec.iter().flat_map(|it| it.fields()).zip(self.0.data_file().partition().iter())
        {
            named.set_item(field.name(), values::typed(py, value)?)?;
        }
        Ok(named)
    }

    #[getter]
    fn sequence_number(&self) -> Option<i64> {
        self.0.entry().sequence_number()
    }

    #[getter]
    fn first_row_id(&self) -> Option<i64> {
        self.0.data_file().first_row_id()
    }

    #[getter]
    fn split_offsets(&self) -> Option<Vec<i64>> {
        self.0.data_file().split_offsets().map(Vec::from_iter)
    }

    /// What is left of the filter for this file, if the plan asked for residuals.
    #[getter]
    fn residual(&self) -> Option<String> {
        self.0.residual().map(ToString::to_string)
    }

    #[getter]
    fn deletes(&self) -> Vec<DeleteFile> {
        self.0.deletes().map(DeleteFile::of).collect()
    }

    /// The positions that the file's deletion vector marks, or None if it has no vector.
    fn load_deletion_vector(&self, py: Python<'_>) -> PyResult<Option<Vec<u64>>> {
        let task = self.0.clone();
        load_positions(py, &self.1, move |storage| task.load_deletion_vector(storage))
    }

    fn __repr__(&self) -> String {
        format!(
            "Task({:?}, record_count={}, deletes={})",
            self.file_path(),
            self.record_count(),
            self.0.deletes().count()
        )
    }
}

fn load_positions(
    py: Python<'_>,
    table: &Table,
    load: impl FnOnce(&dyn Storage) -> Result<Option<DeletionVector>> + Send + 'static,
) -> PyResult<Option<Vec<u64>>> {
    let storage = table.shared_storage();
    blocking::run(py, move || Ok(load(&*storage)?.map(|vector| vector.iter().collect())))
}

/// A deletion vector, or a file of position or equality deletes.
#[pyclass(frozen, get_all, module = "iceberg_manifest")]
#[derive(Debug)]
pub(crate) struct DeleteFile {
    file_path: String,
    file_format: String,
    content: String,
    record_count: i64,
    file_size_in_bytes: i64,
    sequence_number: Option<i64>,
    content_offset: Option<i64>,
    content_size_in_bytes: Option<i64>,
    equality_ids: Option<Vec<i32>>,
}

impl DeleteFile {
    fn of(entry: &ManifestEntry<'_>) -> Self {
        let file = entry.data_file();
        Self {
            file_path: file.file_path().into(),
            file_format: file.file_format().to_string(),
            content: file.content().to_string(),
            record_count: file.record_count(),
            file_size_in_bytes: file.file_size_in_bytes(),
            sequence_number: entry.sequence_number(),
            content_offset: file.content_offset(),
            content_size_in_bytes: file.content_size_in_bytes(),
            equality_ids: file.equality_ids().map(Vec::from_iter),
        }
    }
}

#[pymethods]
impl DeleteFile {
    fn __repr__(&self) -> String {
        format!(
            "DeleteFile({:?}, content={:?}, record_count={})",
            self.file_path, self.content, self.record_count
        )
    }
}

/// What one snapshot did to one data file.
#[pyclass(frozen, module = "iceberg_manifest")]
pub(crate) struct Change(pub(crate) changes::Change, pub(crate) Arc<Table>);

#[pymethods]
impl Change {
    /// `added`, `removed` or `rows_deleted`.
    #[getter]
    fn kind(&self) -> String {
        self.0.kind().to_string()
    }

    #[getter]
    fn snapshot_id(&self) -> i64 {
        self.0.snapshot_id()
    }

    /// The file as it was before a removal, and otherwise as it is afterwards.
    #[getter]
    fn task(&self) -> Task {
        Task(self.0.task().clone(), Arc::clone(&self.1), Some(self.0.snapshot_id()))
    }

    /// If rows were deleted, the deletes that the file had before.
    #[getter]
    fn old_deletes(&self) -> Vec<DeleteFile> {
        self.0.old_deletes().map(DeleteFile::of).collect()
    }

    /// If rows were deleted, how many, unless delete files hide that.
    #[getter]
    fn deleted_rows(&self) -> Option<u64> {
        self.0.deleted_rows()
    }

    /// The positions of the newly deleted rows, whenever `deleted_rows` is known.
    fn load_deleted_positions(&self, py: Python<'_>) -> PyResult<Option<Vec<u64>>> {
        let change = self.0.clone();
        load_positions(py, &self.1, move |storage| change.load_deleted_positions(storage))
    }

    fn __repr__(&self) -> String {
        format!(
            "Change({:?}, {:?}, snapshot_id={})",
            self.kind(),
            self.0.task().data_file().file_path(),
            self.snapshot_id()
        )
    }
}
