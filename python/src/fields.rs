//! The list of fields inside PyIceberg's `DataFile`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use iceberg_manifest::{DataFile, FileScanTask};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyList, PyType};

const FIELD_COUNT: usize = 16;
/// The fields before this one are immutable and quick to make, so they are not kept.
const FIRST_KEPT: usize = 6;

/// The objects that files with the same content, format and partition share.
pub(crate) struct SharedFields {
    pub(crate) content: Py<PyAny>,
    pub(crate) format: Py<PyAny>,
    pub(crate) partition: Py<PyAny>,
}

impl SharedFields {
    /// All the fields of `file`.
    pub(crate) fn list<'py>(
        &self,
        py: Python<'py>,
        file: &DataFile<'_>,
    ) -> PyResult<Bound<'py, PyList>> {
        list_of(py, |position| self.field(py, file, position))
    }

    fn field(&self, py: Python<'_>, file: &DataFile<'_>, position: usize) -> PyResult<Py<PyAny>> {
        match position {
            0 => Ok(self.content.clone_ref(py)),
            1 => file.file_path().into_py_any(py),
            2 => Ok(self.format.clone_ref(py)),
            3 => Ok(self.partition.clone_ref(py)),
            4 => file.record_count().into_py_any(py),
            5 => file.file_size_in_bytes().into_py_any(py),
            6 => file.column_sizes().iter().into_py_dict(py)?.into_py_any(py),
            7 => file.value_counts().iter().into_py_dict(py)?.into_py_any(py),
            8 => file.null_value_counts().iter().into_py_dict(py)?.into_py_any(py),
            9 => file.nan_value_counts().iter().into_py_dict(py)?.into_py_any(py),
            10 => file.lower_bounds().iter().into_py_dict(py)?.into_py_any(py),
            11 => file.upper_bounds().iter().into_py_dict(py)?.into_py_any(py),
            12 => file.key_metadata().into_py_any(py),
            13 => file.split_offsets().map(Vec::from_iter).into_py_any(py),
            14 => file.equality_ids().map(Vec::from_iter).into_py_any(py),
            15 => file.sort_order_id().into_py_any(py),
            _ => Err(no_such_field()),
        }
    }
}

fn no_such_field() -> PyErr {
    PyIndexError::new_err("a data file has no such field")
}

fn list_of(
    py: Python<'_>,
    field: impl Fn(usize) -> PyResult<Py<PyAny>>,
) -> PyResult<Bound<'_, PyList>> {
    PyList::new(py, (0..FIELD_COUNT).map(field).collect::<PyResult<Vec<_>>>()?)
}

/// Stands in for the list of a task's data file. It makes each field on first use, and is pickled
/// as a list.
#[pyclass(frozen, sequence)]
pub(crate) struct LazyFields {
    task: Arc<FileScanTask>,
    shared: Arc<SharedFields>,
    /// The fields that were made or assigned, by position.
    kept: Mutex<Vec<(usize, Py<PyAny>)>>,
}

impl LazyFields {
    pub(crate) fn new(task: Arc<FileScanTask>, shared: Arc<SharedFields>) -> Self {
        Self { task, shared, kept: Mutex::default() }
    }

    /// No Python code may run while this is held, since it could wait for the lock with the GIL.
    fn kept(&self) -> MutexGuard<'_, Vec<(usize, Py<PyAny>)>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, py: Python<'_>, position: usize) -> PyResult<Py<PyAny>> {
        if let Some((_, value)) = self.kept().iter().find(|it| it.0 == position) {
            return Ok(value.clone_ref(py));
        }
        let value = self.shared.field(py, self.task.data_file(), position)?;
        if position >= FIRST_KEPT {
            self.kept().push((position, value.clone_ref(py)));
        }
        Ok(value)
    }

    fn list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        list_of(py, |position| self.get(py, position))
    }
}

/// As in a list, a negative index counts from the end.
fn position(index: isize) -> PyResult<usize> {
    let position = usize::try_from(index).ok().or_else(|| FIELD_COUNT.checked_add_signed(index));
    position.filter(|&it| it < FIELD_COUNT).ok_or_else(no_such_field)
}

#[pymethods]
impl LazyFields {
    fn __len__(&self) -> usize {
        FIELD_COUNT
    }

    fn __getitem__(&self, py: Python<'_>, index: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        match index.extract() {
            Ok(index) => self.get(py, position(index)?),
            Err(_) => Ok(self.list(py)?.as_any().get_item(index)?.unbind()),
        }
    }

    fn __setitem__(&self, index: isize, value: Py<PyAny>) -> PyResult<()> {
        let (position, mut kept) = (position(index)?, self.kept());
        let old = Vec::from_iter(kept.extract_if(.., |it| it.0 == position));
        kept.push((position, value));
        drop((kept, old));
        Ok(())
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.list(other.py())?.eq(other)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.list(py)?.to_string())
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyList>,))> {
        Ok((py.get_type::<PyList>(), (self.list(py)?,)))
    }
}
