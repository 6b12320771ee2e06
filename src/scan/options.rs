//! Describing a scan.

use std::sync::Arc;

use super::context::ScanContext;
use super::{Planner, Tasks};
use crate::error::{Result, err, quoted};
use crate::expr::{BindOptions, BoundFilter, Expr, Pruners};
use crate::index::Index;
use crate::index::cache::ManifestCache;
use crate::storage::cores;
use crate::table::{Columns, Snapshot, Table, TableMetadata};
use crate::types::Schema;
use crate::walk::KeyColumns;

/// A scan to be planned: a snapshot, a filter and some options.
///
/// Start one with [`Table::scan`] and [`plan`](Self::plan) it, or start one with
/// [`TableMetadata::scan`] and drive its [`planner`](Self::planner) with your own I/O.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let tasks = table.scan().filter("id > 150".parse()?).plan()?.collect::<Result<Vec<_>>>()?;
/// assert_eq!(tasks.len(), 1);
/// assert_eq!(tasks[0].data_file().file_path(), "b.parquet");
/// assert_eq!(tasks[0].load_deletion_vector(table.storage())?, Some(DeletionVector::from_iter([7])));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Scan<'a, T = Table> {
    table: &'a T,
    metadata: &'a TableMetadata,
    target: Target,
    filter: Expr,
    bind_options: BindOptions,
    residuals: bool,
    statistics: Vec<i32>,
    cache: Option<ManifestCache>,
    index: Option<Index>,
    explain: bool,
    threads: Option<usize>,
}

#[derive(Clone, Debug)]
enum Target {
    Current,
    Snapshot(i64),
    Reference(String),
}

impl Table {
    /// Starts a scan of every row in the current snapshot.
    pub fn scan(&self) -> Scan<'_> {
        Scan::new(self, self.metadata())
    }
}

impl TableMetadata {
    /// Starts a scan of every row in the current snapshot, for a caller who does the I/O.
    pub fn scan(&self) -> Scan<'_, Self> {
        Scan::new(self, self)
    }
}

impl<'a, T> Scan<'a, T> {
    fn new(table: &'a T, metadata: &'a TableMetadata) -> Self {
        let (target, filter, statistics) = (Target::Current, Expr::default(), Vec::new());
        Self {
            table,
            metadata,
            target,
            filter,
            bind_options: BindOptions::new(),
            residuals: false,
            statistics,
            cache: None,
            index: None,
            explain: false,
            threads: None,
        }
    }

    /// Leaves out files that cannot hold a matching row. The remaining files may hold other rows
    /// too, so apply the filter to the rows as well. Several filters must all match.
    pub fn filter(self, filter: Expr) -> Self {
        Self { filter: self.filter.and(filter), ..self }
    }

    /// Sets how the filter treats names and NaN.
    pub fn bind_options(self, bind_options: BindOptions) -> Self {
        Self { bind_options, ..self }
    }

    /// Gives each task its [residual](super::FileScanTask::residual): the part of the filter that
    /// the file's partition and metrics leave undecided, as [`Pruner::residual`](crate::Pruner::residual)
    /// finds it. A reader needs to apply only that to the file's rows, and nothing if it is `true`.
    ///
    /// ```
    #[doc = include_str!("../example_table.txt")]
    /// let scan = table.scan().filter("id > 150 AND opaque('is_prime(id)')".parse()?);
    /// for task in scan.residuals(true).plan()? {
    ///     assert!(task?.residual().unwrap().to_string().ends_with("opaque('is_prime(id)')"));
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn residuals(self, residuals: bool) -> Self {
        Self { residuals, ..self }
    }

    /// Scans this snapshot, with the schema that the table had then.
    pub fn snapshot(self, snapshot_id: i64) -> Self {
        Self { target: Target::Snapshot(snapshot_id), ..self }
    }

    /// Scans the head of a branch with the current schema, or a tag with its snapshot's.
    pub fn reference(self, name: impl Into<String>) -> Self {
        Self { target: Target::Reference(name.into()), ..self }
    }

    /// Keeps the metrics of these columns in the tasks. By default tasks have none. Planning fails
    /// if the table never had a column with one of the ids.
    pub fn keep_statistics(mut self, column_ids: impl IntoIterator<Item = i32>) -> Self {
        self.statistics.extend(column_ids);
        self.statistics.sort_unstable();
        self
    }

    /// Takes manifests and the manifest list from `cache` where it has them, and adds those read.
    pub fn cache(self, cache: &ManifestCache) -> Self {
        Self { cache: Some(cache.clone()), ..self }
    }

    /// Takes manifests from an [index](crate::index) where it has them. A cache is tried first, and
    /// gains only the manifests that are read from their own files.
    pub fn index(self, index: &Index) -> Self {
        Self { index: Some(index.clone()), ..self }
    }

    /// Records in the [report](super::ScanReport::manifests) why each manifest was opened or not.
    pub fn explain(self, explain: bool) -> Self {
        Self { explain, ..self }
    }

    /// The schema that the filter is bound to, and that rows are to be read with.
    ///
    /// # Errors
    /// If the table has no such snapshot, branch or tag.
    pub fn schema(&self) -> Result<&'a Schema> {
        self.resolve().map(|(_, schema)| schema)
    }

    /// A planner for this scan, which does no I/O and starts no thread.
    ///
    /// # Errors
    /// If the table has no such snapshot, branch or tag, the filter does not suit the schema, or
    /// the statistics of an unknown column are to be kept.
    pub fn planner(self) -> Result<Planner> {
        let (metadata, (snapshot, schema)) = (self.metadata, self.resolve()?);
        let filter = Arc::new(BoundFilter::new(&self.filter, schema, self.bind_options)?);
        if !self.statistics.is_empty() {
            let columns = Columns::new(metadata, None);
            if let Some(id) = self.statistics.iter().find(|&&id| columns.never_had(id)) {
                let why = "the table never had a column with that id";
                return Err(err!(InvalidInput, "cannot keep the statistics of field {id}: {why}"));
            }
        }
        let context = ScanContext {
            pruners: Pruners::new(Arc::clone(&filter), metadata.specs()),
            key_columns: KeyColumns::of(metadata),
            cache: self.cache,
            residuals: self.residuals,
            specs: metadata.specs().into(),
            filter,
            statistics: self.statistics,
        };
        Planner::new(context, metadata, snapshot, self.index.as_ref(), self.explain)
    }

    fn resolve(&self) -> Result<(Option<&'a Snapshot>, &'a Schema)> {
        let metadata = self.metadata;
        let (id, is_branch) = match &self.target {
            Target::Current => return Ok((metadata.current_snapshot(), metadata.current_schema())),
            Target::Snapshot(id) => (*id, false),
            Target::Reference(name) => match metadata.refs().get(name) {
                Some(reference) => (reference.snapshot_id(), reference.is_branch()),
                None if name == crate::table::MAIN => return Ok((None, metadata.current_schema())),
                None => {
                    return Err(err!(
                        NotFound,
                        "the table has no branch or tag named {}",
                        quoted(name)
                    ));
                }
            },
        };
        let snapshot = metadata
            .snapshot(id)
            .ok_or_else(|| err!(NotFound, "the table has no snapshot {id}"))?;
        let own = snapshot.schema_id().filter(|_| !is_branch).and_then(|id| metadata.schema(id));
        Ok((Some(snapshot), own.unwrap_or(metadata.current_schema())))
    }
}

impl Scan<'_> {
    /// How many threads read and decode manifests: by default one for each core. With one (or
    /// zero), all is done on the thread that takes the tasks. Storage with some
    /// [`concurrency`](crate::Storage::concurrency) is read on threads besides these.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Starts planning. Files are read as the tasks are taken.
    ///
    /// # Errors
    /// As for [`planner`](Self::planner).
    pub fn plan(self) -> Result<Tasks> {
        let threads = self.threads.unwrap_or_else(cores);
        let storage = self.table.shared_storage();
        let of_index =
            self.index.as_ref().map_or(1, |index| index.storage(&*storage).concurrency());
        let reads = storage.concurrency().max(of_index);
        Ok(Tasks::new(self.planner()?, storage, threads, reads))
    }
}
