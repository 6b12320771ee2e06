//! Tasks as the `ScanTasks` object of the REST catalog spec.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::batch::{DeleteTable, TaskBatch};
use super::file_json::{BoundsForm, FileJson, Types};
use crate::error::{ErrorKind, Result, ensure, err, quoted};
use crate::expr::Expr;
use crate::manifest::{DataFile, FileContent, ManifestEntry, Status};
use crate::scan::task::FileScanTask;
use crate::table::TableMetadata;
use crate::types::Schema;
use crate::walk::{DeleteRun, DeleteRuns};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ScanTasksJson<R> {
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan_tasks: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delete_files: Option<Vec<FileJson>>,
    file_scan_tasks: Option<Vec<TaskJson<R>>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct TaskJson<R> {
    data_file: FileJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    delete_file_references: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    residual_filter: Option<R>,
}

impl TaskBatch {
    /// The tasks as a REST catalog sends them: an object with `file-scan-tasks` and `delete-files`.
    ///
    /// `schema` is the [scan's](crate::Scan::schema). That form has no sequence numbers or snapshot
    /// ids. A residual that has no [JSON form](Expr::to_json) is left out, which tells the reader to
    /// apply the whole filter.
    ///
    /// # Errors
    /// If `metadata` lacks the partition spec of a file.
    pub fn to_rest_json(
        &self,
        metadata: &TableMetadata,
        schema: &Schema,
        bounds: BoundsForm,
    ) -> Result<String> {
        let (types, table) = (Types::new(metadata, schema), DeleteTable::new(&self.0));
        let file = |entry: &ManifestEntry<'_>| FileJson::new(entry.data_file(), &types, bounds);
        let mut residuals = HashMap::new();
        for residual in self.0.iter().filter_map(|task| task.residual.as_ref()) {
            let json = || RawValue::from_string(residual.to_json(schema).ok()?).ok();
            residuals.entry(Arc::as_ptr(residual)).or_insert_with(json);
        }
        let task = |task: &FileScanTask| {
            let references = Vec::from_iter(table.ranges(task).flatten());
            Ok(TaskJson {
                data_file: file(&task.entry)?,
                delete_file_references: Some(references).filter(|it| !it.is_empty()),
                residual_filter: task
                    .residual
                    .as_ref()
                    .and_then(|it| residuals[&Arc::as_ptr(it)].as_deref()),
            })
        };
        let delete_files: Vec<_> =
            table.entries.iter().map(|it| file(it)).collect::<Result<_>>()?;
        let json = ScanTasksJson {
            status: None,
            plan_tasks: None,
            delete_files: Some(delete_files).filter(|it| !it.is_empty()),
            file_scan_tasks: Some(self.0.iter().map(task).collect::<Result<_>>()?),
        };
        serde_json::to_string(&json)
            .map_err(|error| err!(InvalidInput, "cannot write the tasks: {error}"))
    }

    /// Reads the tasks of a REST catalog's answer to planning a scan, as the spec or any release of
    /// Java writes them. Their entries have no sequence numbers or snapshot ids.
    ///
    /// If the answer has `plan-tasks`, these tasks are not the whole plan: post each of those to the
    /// catalog, and read its answer too.
    ///
    /// # Errors
    /// If the text is not such an answer, has a `status` other than `completed`, or does not suit
    /// the table.
    pub fn from_rest_json(text: &str, metadata: &TableMetadata, schema: &Schema) -> Result<Self> {
        let json: ScanTasksJson<&RawValue> = serde_json::from_str(text).map_err(|error| {
            err!(InvalidInput, "not the JSON of scan tasks: {}", error.to_string().escape_debug())
        })?;
        // Without these checks, an error or an unfinished plan would read as an empty one.
        let status = json.status.as_deref().unwrap_or("completed");
        ensure!(
            status.eq_ignore_ascii_case("completed"),
            InvalidInput,
            "the plan's status is {}",
            quoted(status)
        );
        let is_plan =
            json.status.is_some() || json.plan_tasks.is_some() || json.file_scan_tasks.is_some();
        ensure!(is_plan, InvalidInput, "not the JSON of scan tasks: it has no `file-scan-tasks`");

        let (types, tasks) =
            (Types::new(metadata, schema), json.file_scan_tasks.unwrap_or_default());
        let mut delete_files = json.delete_files.unwrap_or_default();
        // The spec, unlike Java, leaves out which data file a vector is for.
        let mut owners = HashMap::new();
        for task in &tasks {
            let references = task.delete_file_references.iter().flatten();
            owners.extend(references.map(|&index| (index, &task.data_file.file_path)));
        }
        for (index, file) in delete_files.iter_mut().enumerate().filter(|(_, it)| it.is_puffin()) {
            file.referenced_data_file =
                file.referenced_data_file.take().or(owners.get(&index).map(|&it| it.clone()));
        }
        let entry =
            |file: FileJson| Ok(ManifestEntry::new(Status::Existing, file.into_file(&types)?));
        let list: Arc<[_]> = delete_files.into_iter().map(entry).collect::<Result<_>>()?;

        let mut residuals = HashMap::new();
        let task = |json: TaskJson<&RawValue>| {
            let entry = entry(json.data_file)?;
            let deletes = delete_runs(
                entry.data_file(),
                json.delete_file_references.unwrap_or_default(),
                &list,
            )
            .map_err(|error| error.at(quoted(entry.data_file().file_path())))?;
            let Some(text) = json.residual_filter.map(RawValue::get) else {
                return Ok(FileScanTask { entry, deletes, residual: None });
            };
            if !residuals.contains_key(text) {
                residuals.insert(text.to_owned(), Arc::new(Expr::from_json(text, schema)?));
            }
            Ok(FileScanTask { entry, deletes, residual: residuals.get(text).cloned() })
        };
        tasks.into_iter().map(task).collect()
    }
}

/// The deletes at `references` in `list`, with the vector last.
fn delete_runs(
    file: &DataFile<'_>,
    mut references: Vec<usize>,
    list: &Arc<[ManifestEntry<'static>]>,
) -> Result<DeleteRuns> {
    ensure!(file.content() == FileContent::Data, InvalidInput, "a task's file is no data file");
    for &index in &references {
        let delete = list
            .get(index)
            .ok_or_else(|| err!(InvalidInput, "there is no delete file {index}"))?
            .data_file();
        ensure!(
            delete.content() != FileContent::Data,
            InvalidInput,
            "its delete file {index} is a data file"
        );
        delete.check_deletes(ErrorKind::InvalidInput)?;
        let is_own =
            !delete.is_deletion_vector() || delete.referenced_data_file() == Some(file.file_path());
        ensure!(is_own, InvalidInput, "its deletion vector is another file's");
    }
    let is_vector = |index: &usize| list[*index].data_file().is_deletion_vector();
    references.sort_by_key(is_vector);
    references.dedup();
    ensure!(
        references.iter().filter(|it| is_vector(it)).count() <= 1,
        InvalidInput,
        "it has two deletion vectors"
    );
    let runs = references.chunk_by(|a, b| a + 1 == *b);
    Ok(runs
        .map(|run| DeleteRun { list: Arc::clone(list), range: run[0]..run[0] + run.len() })
        .collect())
}
