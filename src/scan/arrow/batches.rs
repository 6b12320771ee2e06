//! Planning a scan into record batches.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use super::converter::{Converter, size};
use crate::error::Result;
use crate::expr::Column;
use crate::scan::column::ChosenColumn;
use crate::scan::driver::{Driver, Tasks};
use crate::scan::options::Scan;
use crate::scan::planner::Planner;
use crate::scan::report::ScanReport;
use crate::storage::Storage;

/// A batch ends at this many tasks, or sooner if their deletes make it this large.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 16 << 20;

/// The tasks of a scan in batches of up to 8,192, in their usual order.
///
/// An error is the last item. It is an `ArrowError::ExternalError` around this crate's
/// [`Error`](crate::Error). There is an example in the [module](super).
#[derive(Debug)]
#[must_use = "nothing is read until batches are taken"]
pub struct RecordBatches {
    tasks: Tasks,
    converter: Converter,
    has_failed: bool,
}

impl<T> Scan<'_, T> {
    /// A planner whose tasks have the statistics of `columns`, and what makes batches of them.
    ///
    /// # Errors
    /// As for [`planner`](Self::planner), or if a column is unknown, repeated or not of a primitive type.
    pub fn arrow_planner(
        self,
        columns: impl IntoIterator<Item = Column>,
    ) -> Result<(Planner, Converter)> {
        let (schema, ignore_case) = (self.schema()?, self.options.bind_options.ignore_case);
        let columns = columns.into_iter().map(|it| ChosenColumn::new(schema, &it, ignore_case));
        let columns: Vec<_> = columns.collect::<Result<_>>()?;
        let scan = self.keep_statistics(columns.iter().map(|column| column.id));
        let converter = Converter::new(scan.metadata, columns, scan.options.residuals)?;
        Ok((scan.planner()?, converter))
    }

    /// Like [`record_batches`](Scan::record_batches), for a scan that has no table to take the
    /// storage from.
    ///
    /// # Errors
    /// As for [`arrow_planner`](Self::arrow_planner).
    pub fn record_batches_with(
        self,
        storage: Arc<dyn Storage>,
        columns: impl IntoIterator<Item = Column>,
    ) -> Result<RecordBatches> {
        let resources = self.resources(storage);
        let (planner, converter) = self.arrow_planner(columns)?;
        Ok(RecordBatches {
            tasks: Tasks(Driver::new(planner, resources)),
            converter,
            has_failed: false,
        })
    }
}

impl Scan<'_> {
    /// Starts planning into [record batches](crate::arrow), with the statistics of `columns`.
    ///
    /// # Errors
    /// As for [`arrow_planner`](Self::arrow_planner).
    pub fn record_batches(
        self,
        columns: impl IntoIterator<Item = Column>,
    ) -> Result<RecordBatches> {
        let storage = self.table.shared_storage();
        self.record_batches_with(storage, columns)
    }
}

impl RecordBatches {
    /// As [`Tasks::report`].
    pub fn report(&self) -> &ScanReport {
        self.tasks.report()
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (mut tasks, mut bytes) = (Vec::with_capacity(BATCH_ROWS), 0);
        while tasks.len() < BATCH_ROWS
            && bytes < BATCH_BYTES
            && let Some(task) = self.tasks.next().transpose()?
        {
            bytes += size(&task);
            tasks.push(task);
        }
        (!tasks.is_empty()).then(|| self.converter.convert_sized(&tasks, bytes)).transpose()
    }
}

impl Iterator for RecordBatches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let batch = self.next_batch();
        self.has_failed = batch.is_err();
        batch.map_err(|error| ArrowError::ExternalError(Box::new(error))).transpose()
    }
}

impl RecordBatchReader for RecordBatches {
    fn schema(&self) -> SchemaRef {
        self.converter.schema()
    }
}
