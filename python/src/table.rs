//! One version of a table, and the ways to scan it.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::ffi::FFI_ArrowSchema;
use iceberg_manifest::changes::{Changes, Start};
use iceberg_manifest::index::{Index, IndexOptions};
use iceberg_manifest::shards::Shard;
use iceberg_manifest::stats::{Estimate, StatisticsOptions};
use iceberg_manifest::{
    Column, LocalStorage, Location, ObjectStorage, Result, Scan, Snapshot, Storage, Tasks,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::blocking::{self, Interest};
use crate::error::{OrRaise, invalid, warn};
use crate::request::Request;
use crate::streams::{Batches, arrow_stream};
use crate::task::{Change, Task};
use crate::values;

pub(crate) type Options = BTreeMap<String, String>;
/// The fields of Python's `Snapshot`.
pub(crate) type SnapshotFields = (i64, Option<i64>, i64, i64, Options);

pub(crate) fn snapshot_fields(it: &Snapshot) -> SnapshotFields {
    (
        it.snapshot_id(),
        it.parent_snapshot_id(),
        it.sequence_number(),
        it.timestamp_ms(),
        it.summary(),
    )
}

pub(crate) fn storage_of(location: &str, options: Options) -> Result<Arc<dyn Storage>> {
    Ok(match Location::new(location).local_path() {
        Some(_) => Arc::new(LocalStorage::new()),
        None => Arc::new(ObjectStorage::new(location, options)?),
    })
}

#[pyclass(frozen)]
pub(crate) struct Table(pub(crate) Arc<iceberg_manifest::Table>);

#[pymethods]
impl Table {
    #[staticmethod]
    fn open(py: Python<'_>, location: String, options: Options) -> PyResult<Self> {
        let open = move || match Location::new(&location).local_path() {
            Some(path) => iceberg_manifest::Table::open(path),
            None => iceberg_manifest::Table::load(storage_of(&location, options)?, &location),
        };
        Ok(Self(blocking::run(py, open)?.into()))
    }

    #[getter]
    fn location(&self) -> &str {
        self.0.metadata().location()
    }

    #[getter]
    fn metadata_location(&self) -> &str {
        self.0.metadata_location()
    }

    #[getter]
    fn schema_json(&self) -> String {
        self.0.metadata().current_schema().to_json()
    }

    #[getter]
    fn format_version(&self) -> u32 {
        self.0.metadata().format_version().number()
    }

    #[getter]
    fn properties(&self) -> &Options {
        self.0.metadata().properties()
    }

    #[getter]
    fn refs(&self) -> BTreeMap<&String, i64> {
        self.0.metadata().refs().iter().map(|(name, head)| (name, head.snapshot_id())).collect()
    }

    #[getter]
    fn snapshots(&self) -> Vec<SnapshotFields> {
        self.0.metadata().snapshots().iter().map(snapshot_fields).collect()
    }

    fn tasks(&self, py: Python<'_>, request: Request) -> PyResult<Batches> {
        let ((interest, storage), table) = (self.storage(), Arc::clone(&self.0));
        let tasks = py.detach(|| request.scan(&self.0)?.plan_with(storage)).or_raise(py)?;
        let snapshot_id = tasks.report().snapshot_id;
        Ok(Batches::new(
            tasks,
            Tasks::report,
            move |task| Task(task, Arc::clone(&table), snapshot_id),
            interest,
        ))
    }

    #[pyo3(signature = (request, after))]
    fn changes(&self, py: Python<'_>, request: Request, after: Option<i64>) -> PyResult<Batches> {
        let ((interest, storage), table) = (self.storage(), Arc::clone(&self.0));
        let start = after.map_or(Start::Oldest, Start::After);
        let changes =
            py.detach(|| request.scan(&self.0)?.changes_with(storage, start)).or_raise(py)?;
        Ok(Batches::new(
            changes,
            Changes::report,
            move |change| Change(change, Arc::clone(&table)),
            interest,
        ))
    }

    /// It reads nothing, so it also serves to check a request.
    fn arrow_schema<'py>(
        &self,
        py: Python<'py>,
        request: Request,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let (_, converter) =
            py.detach(|| request.scan(&self.0)?.arrow_planner(request.columns())).or_raise(py)?;
        let schema =
            FFI_ArrowSchema::try_from(&*converter.schema()).map_err(invalid).or_raise(py)?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    /// The tasks of the request, or of one of its shards.
    #[pyo3(signature = (request, shard))]
    fn arrow_stream<'py>(
        &self,
        py: Python<'py>,
        request: Request,
        shard: Option<&[u8]>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let (interest, storage) = self.storage();
        let batches = py.detach(|| match shard {
            None => request.scan(&self.0)?.record_batches_with(storage, request.columns()),
            Some(shard) => {
                let shard: Shard = serde_json::from_slice(shard).map_err(invalid)?;
                request
                    .threads
                    .into_iter()
                    .fold(shard.scan(), Scan::threads)
                    .record_batches_with(storage, request.columns())
            }
        });
        arrow_stream(py, batches.or_raise(py)?, interest)
    }

    /// The shards that have work to do, each with the size of its manifests.
    fn shards(
        &self,
        py: Python<'_>,
        request: Request,
        count: usize,
    ) -> PyResult<Vec<(Vec<u8>, u64)>> {
        let table = Arc::clone(&self.0);
        blocking::run(py, move || {
            let shards =
                request.scan(&table)?.shards(count)?.into_iter().filter(|shard| shard.bytes() > 0);
            shards
                .map(|shard| Ok((serde_json::to_vec(&shard).map_err(invalid)?, shard.bytes())))
                .collect()
        })
    }

    /// The files, rows and bytes, and for each column its name, minimum, maximum, nulls and whether it
    /// may have NaN. Each estimate is a value and whether that is exact.
    fn statistics<'py>(
        &self,
        py: Python<'py>,
        request: Request,
        bytes: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let ((_interest, storage), table) = (self.storage(), Arc::clone(&self.0));
        let options = StatisticsOptions::new().columns(request.columns()).bytes(bytes);
        let answer =
            blocking::run(py, move || request.scan(&table)?.statistics_with(storage, &options))?;
        warn(py, &answer.report.warnings)?;
        let count = |it: &Estimate<u64>| (it.value().copied(), it.is_exact());
        let value = |it: &Estimate<Option<_>>| {
            values::typed(py, it.value().cloned().flatten()).map(|value| (value, it.is_exact()))
        };
        let (total, mut columns) = (&answer.total, Vec::new());
        for it in &total.columns {
            columns.push((
                &it.name,
                value(&it.min)?,
                value(&it.max)?,
                count(&it.null_count),
                it.may_have_nan,
            ));
        }
        (count(&total.files), count(&total.rows), count(&total.bytes), columns)
            .into_bound_py_any(py)
    }

    /// Returns the index's folder, manifests, manifests added and bytes.
    #[pyo3(signature = (columns, rebuild))]
    fn update_index(
        &self,
        py: Python<'_>,
        columns: Option<Vec<String>>,
        rebuild: bool,
    ) -> PyResult<(String, u64, u64, u64)> {
        let (_interest, storage) = self.storage();
        let table = iceberg_manifest::Table::new(
            storage,
            self.0.metadata_location(),
            self.0.metadata().clone(),
        );
        let options = IndexOptions::new().rebuild(rebuild);
        let options = columns
            .iter()
            .fold(options, |it, names| it.columns(names.iter().map(|name| Column::new(name))));
        let index = Index::of(table.metadata());
        let folder = index.folder().into();
        let report = blocking::run(py, move || table.update_index(&index, &options))?;
        warn(py, &report.warnings)?;
        Ok((folder, report.manifests, report.manifests_added, report.bytes))
    }
}

impl Table {
    pub(crate) fn storage(&self) -> (Interest, Arc<dyn Storage>) {
        Interest::in_storage(self.0.shared_storage())
    }
}
