//! Tasks with one table of all their delete files.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::manifest::ManifestEntry;
use crate::scan::task::FileScanTask;
use crate::walk::DeleteRun;

/// Tasks to be sent to another process.
///
/// One delete file may apply to thousands of tasks. Serialized one by one, each would repeat it, and
/// have a copy of its own afterwards. A batch writes it once, and its tasks share it again when they
/// are read. So do the tasks in [the REST catalog's JSON](Self::to_rest_json).
///
/// ```
#[doc = include_str!("../../example_table.txt")]
/// use iceberg_manifest::shards::{BoundsForm, TaskBatch};
///
/// let (metadata, schema) = (table.metadata(), table.scan().schema()?);
/// let batch: TaskBatch = table.scan().plan()?.collect::<Result<_>>()?;
/// let json = batch.to_rest_json(metadata, schema, BoundsForm::Spec)?;
///
/// let tasks = TaskBatch::from_rest_json(&json, metadata, schema)?.into_tasks();
/// assert!(tasks[1].load_deletion_vector(table.storage())?.is_some_and(|rows| rows.contains(7)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaskBatch(pub(super) Vec<FileScanTask>);

impl TaskBatch {
    /// The tasks.
    pub fn tasks(&self) -> &[FileScanTask] {
        &self.0
    }

    /// Consumes the batch and returns its tasks.
    pub fn into_tasks(self) -> Vec<FileScanTask> {
        self.0
    }
}

impl From<Vec<FileScanTask>> for TaskBatch {
    fn from(tasks: Vec<FileScanTask>) -> Self {
        Self(tasks)
    }
}

impl FromIterator<FileScanTask> for TaskBatch {
    fn from_iter<I: IntoIterator<Item = FileScanTask>>(tasks: I) -> Self {
        Self(Vec::from_iter(tasks))
    }
}

/// The delete files of some tasks, each once, in an order that keeps every run in one piece.
pub(super) struct DeleteTable<'a> {
    pub(super) entries: Vec<&'a ManifestEntry<'static>>,
    /// Where in `entries` each run starts, by its list's address and its start there.
    starts: HashMap<(*const (), usize), usize>,
}

impl<'a> DeleteTable<'a> {
    pub(super) fn new(tasks: &'a [FileScanTask]) -> Self {
        // Lists are numbered as they are met, so that the order does not depend on addresses.
        let mut numbers = HashMap::new();
        let mut runs = Vec::from_iter(tasks.iter().flat_map(|task| &task.deletes).map(|run| {
            let next = numbers.len();
            (*numbers.entry(address(run)).or_insert(next), run)
        }));
        runs.sort_by_key(|(list, run)| (*list, run.range.start));

        let mut table = Self { entries: Vec::new(), starts: HashMap::new() };
        for runs in runs.chunk_by(|a, b| a.0 == b.0) {
            // How far into the list the table has come. What no run covers is passed over.
            let mut end = 0;
            for (_, run @ DeleteRun { list, range }) in runs {
                end = range.start.max(end);
                table
                    .starts
                    .insert((address(run), range.start), table.entries.len() - (end - range.start));
                table.entries.extend(&list[end..range.end.max(end)]);
                end = range.end.max(end);
            }
        }
        table
    }

    /// Where the deletes of one of the tasks are in `entries`.
    pub(super) fn ranges(&self, task: &FileScanTask) -> impl Iterator<Item = Range<usize>> {
        task.deletes.iter().map(|run| {
            let start = self.starts[&(address(run), run.range.start)];
            start..start + run.range.len()
        })
    }
}

fn address(run: &DeleteRun) -> *const () {
    Arc::as_ptr(&run.list).cast()
}
