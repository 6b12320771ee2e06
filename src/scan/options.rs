//! Describing a scan.

use std::collections::HashSet;
use std::sync::Arc;

use super::context::{Pass, ScanContext, sorted_ids};
use super::driver::{Driver, Resources, Tasks};
use super::job::ListSource;
use super::planner::{Planner, Request};
use super::range::Start;
use super::rounds::Rounds;
use crate::error::{Result, ensure, err, quoted};
use crate::expr::{BindOptions, BoundFilter, Expr, Pruners};
use crate::index::cache::ManifestCache;
use crate::index::{Index, IndexReader};
use crate::storage::{Storage, cores};
use crate::table::{Columns, ManifestList, Snapshot, Table, TableMetadata};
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
    pub(super) table: &'a T,
    pub(super) metadata: &'a TableMetadata,
    pub(super) target: Target,
    pub(super) appends: Option<Start>,
    pub(super) options: Options,
    pub(super) cache: Option<ManifestCache>,
    pub(super) is_shard: bool,
    explain: bool,
    threads: Option<usize>,
}

/// The settings that a shard takes along.
#[derive(Clone, Debug, Default)]
pub(super) struct Options {
    pub(super) filter: Expr,
    pub(super) bind_options: BindOptions,
    pub(super) residuals: bool,
    pub(super) statistics: Vec<i32>,
    pub(super) limit: Option<u64>,
    pub(super) index: Option<Index>,
}

#[derive(Clone, Debug)]
pub(super) enum Target {
    Current,
    Snapshot(i64),
    Reference(String),
    AsOf(i64),
    Manifests(Arc<SomeManifests>),
}

/// Manifests that stand in for a snapshot's list, as those of a shard do.
#[derive(Clone, Debug)]
pub(super) struct SomeManifests {
    pub(super) list: Arc<ManifestList>,
    pub(super) snapshot_id: Option<i64>,
    pub(super) schema_id: i32,
    pub(super) appended_by: Option<Arc<HashSet<i64>>>,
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
    pub(super) fn new(table: &'a T, metadata: &'a TableMetadata) -> Self {
        let (target, options) = (Target::Current, Options::default());
        Self {
            table,
            metadata,
            target,
            appends: None,
            options,
            cache: None,
            is_shard: false,
            explain: false,
            threads: None,
        }
    }

    /// Leaves out files that cannot hold a matching row. The remaining files may hold other rows
    /// too, so apply the filter to the rows as well. Several filters must all match.
    pub fn filter(mut self, filter: Expr) -> Self {
        self.options.filter = self.options.filter.and(filter);
        self
    }

    /// Sets how the filter treats names and NaN.
    pub fn bind_options(mut self, bind_options: BindOptions) -> Self {
        self.options.bind_options = bind_options;
        self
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
    pub fn residuals(mut self, residuals: bool) -> Self {
        self.options.residuals = residuals;
        self
    }

    /// Scans this snapshot, with the schema that the table had then.
    pub fn snapshot(self, snapshot_id: i64) -> Self {
        Self { target: Target::Snapshot(snapshot_id), ..self }
    }

    /// Scans the head of a branch with the current schema, or a tag with its snapshot's.
    pub fn reference(self, name: impl Into<String>) -> Self {
        Self { target: Target::Reference(name.into()), ..self }
    }

    /// Scans the snapshot that was [current](TableMetadata::snapshot_as_of) at this time, in
    /// milliseconds since 1970, with the schema that the table had then.
    pub fn as_of(self, timestamp_ms: i64) -> Self {
        Self { target: Target::AsOf(timestamp_ms), ..self }
    }

    /// Scans only the files that were appended from `start` up to the scan's snapshot, oldest first.
    ///
    /// As in Java, snapshots with any other operation are passed over, even if they add rows, and
    /// tasks have no deletes. A file that was removed again is still among them. For every change,
    /// see [`changes`](crate::changes).
    ///
    /// ```
    #[doc = include_str!("../example_table.txt")]
    /// let seen = table.metadata().current_snapshot().unwrap().snapshot_id();
    /// let mut tx = table.transaction();
    /// tx.add_file(DataFile::new("c.parquet", FileFormat::Parquet, 100, 4096));
    /// catalog.commit_transaction(&id, tx)?;
    ///
    /// let table = catalog.load_table(&id)?;
    /// let mut tasks = table.scan().appends(changes::Start::After(seen)).plan()?;
    /// assert_eq!(tasks.next().unwrap()?.data_file().file_path(), "c.parquet");
    /// assert!(tasks.next().is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn appends(self, start: Start) -> Self {
        Self { appends: Some(start), ..self }
    }

    /// Ends the plan, and reads no further manifest, once its tasks are sure to hold this many
    /// matching rows. They may hold more, so apply the limit to the rows too.
    ///
    /// A file counts only if metadata proves that all its rows match, and it has no deletes but a
    /// vector. So that little is read in vain, planning starts with one manifest at a time.
    pub fn limit(mut self, rows: u64) -> Self {
        self.options.limit = Some(rows);
        self
    }

    /// Keeps the metrics of these columns in the tasks. By default tasks have none. Planning fails
    /// if the table never had a column with one of the ids.
    pub fn keep_statistics(mut self, column_ids: impl IntoIterator<Item = i32>) -> Self {
        self.options.statistics = sorted_ids(self.options.statistics.into_iter().chain(column_ids));
        self
    }

    /// Takes manifests and the manifest list from `cache` where it has them, and adds those read.
    pub fn cache(self, cache: &ManifestCache) -> Self {
        Self { cache: Some(cache.clone()), ..self }
    }

    /// Takes manifests from an [index](crate::index) where it has them. A cache is tried first, and
    /// gains only the manifests that are read from their own files.
    pub fn index(mut self, index: &Index) -> Self {
        self.options.index = Some(index.clone());
        self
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

    /// How many threads read and decode manifests: by default one for each core. With one (or
    /// zero), all is done on the thread that takes the tasks. Storage with some
    /// [`concurrency`](crate::Storage::concurrency) is read on threads besides these.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// A planner for this scan, which does no I/O and starts no thread.
    ///
    /// # Errors
    /// If the table has no such snapshot, branch or tag, the start of its
    /// [appends](Self::appends) is no ancestor, the filter does not suit the schema, or the
    /// statistics of an unknown column are to be kept.
    pub fn planner(self) -> Result<Planner> {
        let (rounds, request) = self.prepare()?;
        Planner::new(rounds, request)
    }

    /// Like [`plan`](Scan::plan), for a scan that has no table to take the storage from.
    ///
    /// # Errors
    /// As for [`planner`](Self::planner).
    pub fn plan_with(self, storage: Arc<dyn Storage>) -> Result<Tasks> {
        let resources = self.resources(storage);
        Ok(Tasks(Driver::new(self.planner()?, resources)))
    }

    pub(super) fn resources(&self, storage: Arc<dyn Storage>) -> Resources {
        let of_index = self.options.index.as_ref().map(|it| it.storage(&*storage).concurrency());
        let reads = storage.concurrency().max(of_index.unwrap_or(1));
        Resources { storage, threads: self.threads.unwrap_or_else(cores), reads }
    }

    /// What a planner is made of.
    pub(super) fn prepare(self) -> Result<(Rounds, Request)> {
        let (metadata, (snapshot, schema)) = (self.metadata, self.resolve()?);
        let is_as_cut = matches!(self.target, Target::Manifests(_)) && self.appends.is_none();
        ensure!(
            is_as_cut || !self.is_shard,
            InvalidInput,
            "a shard's snapshots were chosen when it was cut"
        );
        let (mut snapshots, mut appended_by) = (Vec::from_iter(snapshot), None);
        if let Some(start) = self.appends {
            snapshots = appends_among(start.snapshots(metadata, snapshot)?)?;
            appended_by = Some(Arc::new(snapshots.iter().map(|it| it.snapshot_id()).collect()));
        }
        let has_lists = !snapshots.is_empty() || matches!(self.target, Target::Manifests(_));
        let mut rounds = self.rounds(has_lists)?;
        if let Target::Manifests(given) = &self.target {
            rounds.lists.push((0, Arc::clone(&given.list)));
            rounds.report.snapshot_id = given.snapshot_id;
            rounds.report.warnings.clone_from(&given.list.warnings);
            appended_by.clone_from(&given.appended_by);
        }
        let Options { filter, bind_options, residuals, statistics, limit, .. } = self.options;
        let request = Request {
            sources: snapshots.into_iter().map(|it| ListSource::new(metadata, it)).collect(),
            pass: Pass { statistics, appended_by, is_skippable: true, ..Pass::default() },
            filter: (filter, schema.clone(), bind_options),
            limit,
            residuals,
            explain: self.explain,
            only_chooses: false,
        };
        Ok((rounds, request))
    }

    /// Checks the filter and the statistics to keep. The index is opened only if `has_lists`.
    pub(super) fn rounds(&self, has_lists: bool) -> Result<Rounds> {
        let (metadata, options, (snapshot, schema)) =
            (self.metadata, &self.options, self.resolve()?);
        let filter = Arc::new(BoundFilter::new(&options.filter, schema, options.bind_options)?);
        if !options.statistics.is_empty() {
            let columns = Columns::new(metadata, None);
            if let Some(id) = options.statistics.iter().find(|&&id| columns.never_had(id)) {
                let why = "the table never had a column with that id";
                return Err(err!(InvalidInput, "cannot keep the statistics of field {id}: {why}"));
            }
        }
        let context = ScanContext {
            pruners: Pruners::new(filter, metadata.specs()),
            key_columns: KeyColumns::of(metadata),
            cache: self.cache.clone(),
            residuals: options.residuals || options.limit.is_some(),
            specs: metadata.specs().into(),
        };
        let index = options.index.as_ref().filter(|_| has_lists);
        let index = index.map(|index| IndexReader::new(index, metadata));
        Ok(Rounds::new(context, index, snapshot.map(Snapshot::snapshot_id)))
    }

    pub(super) fn resolve(&self) -> Result<(Option<&'a Snapshot>, &'a Schema)> {
        let metadata = self.metadata;
        let schema_or_current = |id: Option<i32>| {
            id.and_then(|id| metadata.schema(id)).unwrap_or(metadata.current_schema())
        };
        let (id, is_branch) = match &self.target {
            Target::Current => return Ok((metadata.current_snapshot(), metadata.current_schema())),
            Target::Manifests(given) => {
                return Ok((None, schema_or_current(Some(given.schema_id))));
            }
            Target::Snapshot(id) => (*id, false),
            Target::AsOf(time) => (metadata.snapshot_as_of(*time)?.snapshot_id(), false),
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
        Ok((Some(snapshot), schema_or_current(snapshot.schema_id().filter(|_| !is_branch))))
    }
}

fn appends_among(snapshots: Vec<&Snapshot>) -> Result<Vec<&Snapshot>> {
    let mut appends = Vec::new();
    for snapshot in snapshots {
        let id = snapshot.snapshot_id();
        let unknown =
            || err!(Unsupported, "the snapshot {id} does not say whether it is an append");
        if snapshot.operation().ok_or_else(unknown)? == "append" {
            appends.push(snapshot);
        }
    }
    Ok(appends)
}

impl Scan<'_> {
    /// Starts planning. Files are read as the tasks are taken.
    ///
    /// # Errors
    /// As for [`planner`](Self::planner).
    pub fn plan(self) -> Result<Tasks> {
        let storage = self.table.shared_storage();
        self.plan_with(storage)
    }
}
