//! Handing a plan to Python: in lists of objects, or as an Arrow stream.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use iceberg_manifest::arrow::RecordBatches;
use iceberg_manifest::{Result, ScanReport};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::blocking::{self, Interest};
use crate::error::warn;

/// A list ends at this many items, or with the first item after this long.
const LIST: (usize, Duration) = (4096, Duration::from_millis(100));

type NextList = dyn Fn(Python<'_>) -> PyResult<Py<PyAny>> + Send + Sync;

/// The items of a plan, a list at a time.
#[pyclass(frozen)]
pub(crate) struct Batches {
    next: Box<NextList>,
    _interest: Interest,
}

impl Batches {
    pub(crate) fn new<I, T, P>(
        items: I,
        report: fn(&I) -> &ScanReport,
        wrap: impl Fn(T) -> P + Send + Sync + 'static,
        interest: Interest,
    ) -> Self
    where
        I: Iterator<Item = Result<T>> + Send + 'static,
        T: Send + 'static,
        P: for<'py> IntoPyObject<'py>,
    {
        let items = Arc::new(Mutex::new(items));
        let next = move |py: Python<'_>| {
            let items = Arc::clone(&items);
            let (list, warnings) = blocking::run(py, move || {
                let (mut items, mut list, start) = (
                    items.lock().unwrap_or_else(PoisonError::into_inner),
                    Vec::new(),
                    Instant::now(),
                );
                while list.is_empty() || (list.len() < LIST.0 && start.elapsed() < LIST.1) {
                    let Some(item) = items.next() else { break };
                    list.push(item?);
                }
                let warnings = if list.is_empty() { &report(&items).warnings[..] } else { &[] };
                Ok((list, Vec::from_iter(warnings.iter().map(ToString::to_string))))
            })?;
            warn(py, &warnings)?;
            Vec::from_iter(list.into_iter().map(&wrap)).into_py_any(py)
        };
        Self { next: Box::new(next), _interest: interest }
    }
}

#[pymethods]
impl Batches {
    /// The list is empty at the end. After an exception, the plan must not be continued.
    fn next(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        (self.next)(py)
    }
}

/// The capsule of Arrow's PyCapsule interface.
pub(crate) fn arrow_stream(
    py: Python<'_>,
    batches: RecordBatches,
    interest: Interest,
) -> PyResult<Bound<'_, PyCapsule>> {
    let reader = Reader {
        schema: batches.schema(),
        batches: Some(batches),
        caller: thread::current().id(),
        _interest: interest,
    };
    PyCapsule::new_with_value(
        py,
        FFI_ArrowArrayStream::new(Box::new(reader)),
        c"arrow_array_stream",
    )
}

struct Reader {
    schema: SchemaRef,
    /// It is `None` after an interrupt.
    batches: Option<RecordBatches>,
    /// Only this thread may take the GIL: it may hold that while it waits for the consumer's others.
    caller: ThreadId,
    _interest: Interest,
}

impl Reader {
    /// An exception cannot pass through the consumer, so Ctrl-C is raised again once that returns.
    fn check_signals(&self) -> Result<(), ()> {
        let check = |py: Python<'_>| {
            py.check_signals().map_err(|_| {
                _ = py.import("_thread").and_then(|it| it.call_method0("interrupt_main"))
            })
        };
        if thread::current().id() == self.caller { Python::attach(check) } else { Ok(()) }
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let interrupted =
            || Some(Err(ArrowError::ExternalError("the plan was interrupted".into())));
        let Some(mut batches) = self.batches.take().filter(|_| self.check_signals().is_ok()) else {
            return interrupted();
        };
        match blocking::wait_for(move || Ok((batches.next(), batches)), || self.check_signals()) {
            Ok(Ok((batch, rest))) => {
                self.batches = Some(rest);
                batch
            }
            _ => interrupted(),
        }
    }
}

impl RecordBatchReader for Reader {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }
}
