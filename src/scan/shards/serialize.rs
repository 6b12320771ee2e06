//! The serde forms of shards and batches. Their fields' names and order are a stable format.

use std::collections::HashMap;
use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::batch::{DeleteTable, TaskBatch};
use super::shard::Shard;
use crate::expr::{BindOptions, Expr};
use crate::index::Index;
use crate::manifest::{ManifestEntry, ManifestFile};
use crate::scan::options::{Options, SomeManifests};
use crate::scan::task::FileScanTask;
use crate::table::{ListedManifest, ManifestList, TableMetadata};
use crate::walk::DeleteRun;

/// A shard of a later version may have an option that changes its tasks, so it must be refused.
const SHARD_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Shard")]
struct ShardFields {
    version: u32,
    /// The JSON of the table's metadata.
    metadata: String,
    snapshot_id: Option<i64>,
    schema_id: i32,
    /// Each with whether its snapshot names it without a list.
    manifests: Vec<(ManifestFile, bool)>,
    appended_by: Option<Vec<i64>>,
    filter: Expr,
    ignore_case: bool,
    nan_highest: bool,
    residuals: bool,
    statistics: Vec<i32>,
    limit: Option<u64>,
    /// The folder, and whether to warn if there is no index in it.
    index: Option<(String, bool)>,
    warnings: Vec<String>,
}

impl Serialize for Shard {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let SomeManifests { list, snapshot_id, schema_id, appended_by } = &*self.manifests;
        let Options { filter, bind_options, residuals, statistics, limit, index } =
            Options::clone(&self.options);
        let mut appended_by = appended_by.as_ref().map(|ids| Vec::from_iter(ids.iter().copied()));
        appended_by.iter_mut().for_each(|ids| ids.sort_unstable());
        let fields = ShardFields {
            version: SHARD_VERSION,
            metadata: self.metadata.as_json().into(),
            snapshot_id: *snapshot_id,
            schema_id: *schema_id,
            manifests: list.manifests.iter().map(|it| (it.file.clone(), it.is_inline)).collect(),
            appended_by,
            filter,
            ignore_case: bind_options.ignore_case,
            nan_highest: bind_options.nan_highest,
            residuals,
            statistics,
            limit,
            index: index.map(|index| (index.folder().into(), index.is_expected)),
            warnings: list.warnings.clone(),
        };
        fields.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Shard {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = ShardFields::deserialize(deserializer)?;
        if fields.version != SHARD_VERSION {
            let version = fields.version;
            return Err(D::Error::custom(format_args!(
                "a shard of version {version} needs a later release"
            )));
        }
        let metadata =
            TableMetadata::from_json(fields.metadata.as_bytes()).map_err(D::Error::custom)?;
        if metadata.schema(fields.schema_id).is_none() {
            return Err(D::Error::custom("the shard lacks its schema"));
        }
        let manifests = fields
            .manifests
            .into_iter()
            .map(|(file, is_inline)| ListedManifest { file, is_inline });
        let manifests = SomeManifests {
            list: Arc::new(ManifestList {
                manifests: manifests.collect(),
                warnings: fields.warnings,
            }),
            snapshot_id: fields.snapshot_id,
            schema_id: fields.schema_id,
            appended_by: fields.appended_by.map(|ids| Arc::new(ids.into_iter().collect())),
        };
        fields.statistics.sort_unstable();
        let options = Options {
            filter: fields.filter,
            bind_options: BindOptions {
                ignore_case: fields.ignore_case,
                nan_highest: fields.nan_highest,
            },
            residuals: fields.residuals,
            statistics: fields.statistics,
            limit: fields.limit,
            index: fields.index.map(|(folder, is_expected)| {
                let mut index = Index::at(folder);
                index.is_expected = is_expected;
                index
            }),
        };
        Ok(Self {
            metadata: Arc::new(metadata),
            manifests: Arc::new(manifests),
            options: Arc::new(options),
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "TaskBatch")]
struct BatchFields<E, R> {
    delete_files: Vec<E>,
    residuals: Vec<R>,
    tasks: Vec<TaskFields<E>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Task")]
struct TaskFields<E> {
    entry: E,
    /// The start and the end of each run in `delete_files`.
    deletes: Vec<(usize, usize)>,
    /// An index into `residuals`.
    residual: Option<usize>,
}

impl Serialize for TaskBatch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let table = DeleteTable::new(&self.0);
        let (mut residuals, mut indexes) = (Vec::new(), HashMap::new());
        let tasks = Vec::from_iter(self.0.iter().map(|task| TaskFields {
            entry: &task.entry,
            deletes: table.ranges(task).map(|range| (range.start, range.end)).collect(),
            residual: task.residual.as_ref().map(|residual| {
                *indexes.entry(Arc::as_ptr(residual)).or_insert_with(|| {
                    residuals.push(&**residual);
                    residuals.len() - 1
                })
            }),
        }));
        BatchFields { delete_files: table.entries, residuals, tasks }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for TaskBatch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = BatchFields::<ManifestEntry<'static>, Expr>::deserialize(deserializer)?;
        let list: Arc<[_]> = fields.delete_files.into();
        let residuals = Vec::from_iter(fields.residuals.into_iter().map(Arc::new));
        let task = |TaskFields { entry, deletes, residual }| {
            let run = |(start, end)| {
                list.get(start..end)
                    .map(|_| DeleteRun { list: Arc::clone(&list), range: start..end })
            };
            let residual = match residual {
                Some(index) => Some(Arc::clone(residuals.get(index)?)),
                None => None,
            };
            Some(FileScanTask {
                entry,
                deletes: deletes.into_iter().map(run).collect::<Option<_>>()?,
                residual,
            })
        };
        let tasks = fields.tasks.into_iter().map(task).collect::<Option<_>>();
        tasks.ok_or_else(|| D::Error::custom("a task refers to something that its batch lacks"))
    }
}
