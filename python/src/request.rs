//! The description of a scan, as Python's `_Request` holds it.

use iceberg_manifest::index::Index;
use iceberg_manifest::{Column, Result, Scan, Table};
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub(crate) struct Request {
    filter: Option<String>,
    snapshot_id: Option<i64>,
    reference: Option<String>,
    as_of_ms: Option<i64>,
    columns: Vec<String>,
    residuals: bool,
    limit: Option<u64>,
    pub(crate) threads: Option<usize>,
    use_index: bool,
}

impl Request {
    pub(crate) fn scan<'a>(&self, table: &'a Table) -> Result<Scan<'a>> {
        let filter = self.filter.as_deref().map(str::parse).transpose()?;
        let scan = table.scan().filter(filter.unwrap_or_default()).residuals(self.residuals);
        let scan = self.snapshot_id.into_iter().fold(scan, Scan::snapshot);
        let scan = self.reference.iter().fold(scan, Scan::reference);
        let scan = self.as_of_ms.into_iter().fold(scan, Scan::as_of);
        let scan = self.limit.into_iter().fold(scan, Scan::limit);
        let scan = self.threads.into_iter().fold(scan, Scan::threads);
        Ok(if self.use_index { scan.index(&Index::of(table.metadata())) } else { scan })
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = Column> {
        self.columns.iter().map(|name| Column::new(name))
    }
}
