//! This crate as an engine.

use std::path::Path;

use iceberg_manifest::changes::Start;
use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::history;
use crate::request::{Change, File, Verb};

const ID: i32 = 1;
const DELETE_FILE_PATH: i32 = 2_147_483_546;

pub fn answer(path: &str, verb: Verb) -> crate::Result<Json> {
    let (warehouse, name) = path.rsplit_once('/').ok_or("the path is not absolute")?;
    let (catalog, id) = (DirectoryCatalog::open(warehouse)?, TableId::new([], name));
    Ok(match verb {
        Verb::Manifests => crate::manifests::write(Path::new(path))?,
        Verb::Create { version, schema, spec, properties } => {
            let schema = Schema::from_json(&schema.to_string())?;
            let table = TableDefinition::new(version.try_into()?, schema)
                .partitioned_by(PartitionSpec::from_json(&spec.to_string())?);
            let table = properties.iter().fold(table, |it, (key, value)| it.property(key, value));
            catalog.create_table(&id, &table)?.metadata_location().into()
        }
        Verb::Commit(change) => {
            catalog.commit_transaction(&id, transaction(change))?.snapshot_id().into()
        }
        Verb::Stage { change, onto } => {
            let commit = PendingCommit::new(transaction(change)).stage(&Table::open(path)?)?;
            let applied = commit.apply(Table::open(&onto)?.metadata(), &onto);
            json!({
                "body": commit.to_rest_request(),
                "applied": applied.unwrap_or_else(|error| format!("{:?}", error.kind())),
            })
        }
        Verb::Plan { snapshot, at_least } => {
            let filter = match at_least {
                Some((column, Json::String(least))) => format!("{column} >= '{least}'").parse()?,
                Some((column, least)) => format!("{column} >= {least}").parse()?,
                None => Expr::default(),
            };
            let table = Table::open(path)?;
            let tasks = table.scan().snapshot(snapshot).filter(filter).plan()?;
            tasks.map(|task| describe(&table, &task?)).collect::<Result<_>>()?
        }
        Verb::Verify { snapshot } => {
            let findings = Table::open(path)?.verify(snapshot)?.findings;
            findings.iter().map(|it| format!("{:?}: {it}", it.severity)).collect()
        }
        Verb::Groups => history::groups(&Table::open(path)?)?,
        Verb::Appends { start, inclusive, end } => {
            let start = if inclusive { Start::At(start) } else { Start::After(start) };
            history::appends(&Table::open(path)?, start, end)?
        }
        Verb::AsOf { time } => history::as_of(Table::open(path)?.metadata(), time)?,
        Verb::Details => history::details(Table::open(path)?.metadata())?,
        Verb::Constants => history::constants(&Table::open(path)?)?,
        Verb::Residuals(request) => crate::residuals::residuals(&request)?,
        Verb::Normalize { schema, filters } => crate::residuals::normalize(&schema, &filters)?,
        Verb::Rows { .. } => return Err("the crate reads no rows".into()),
    })
}

fn transaction(change: Change) -> SnapshotTransaction {
    let mut tx = SnapshotTransaction::new();
    for file in change.adds.iter().chain(&change.deletes) {
        tx.add_file(data_file(file));
    }
    for path in change.removes {
        tx.remove_file(path);
    }
    for (path, positions) in change.vectors {
        if change.includes_position_deletes {
            tx.includes_position_deletes(&path);
        }
        tx.add_dv(path, DeletionVector::from_iter(positions));
    }
    if change.compaction {
        tx.mark_compaction();
    }
    tx.set_branch(change.branch);
    tx
}

fn data_file(file: &File) -> DataFile<'_> {
    let built = DataFile::new(&file.path, FileFormat::Parquet, file.ids.len() as i64, file.size)
        .with_partition([file.country.as_deref().map(Value::from), Some(Value::Date(file.day))]);
    let bound = |id: Option<&i64>| id.map(|id| (ID, id.to_le_bytes()));
    match (file.content, &file.referenced) {
        (0, _) => built
            .with_split_offsets(file.split_offsets.iter().copied())
            .with_lower_bounds(bound(file.ids.first()))
            .with_upper_bounds(bound(file.ids.last())),
        (1, None) => built.with_content(FileContent::PositionDeletes),
        (1, Some(path)) => built
            .with_content(FileContent::PositionDeletes)
            .with_referenced_data_file(path)
            .with_lower_bounds([(DELETE_FILE_PATH, path)])
            .with_upper_bounds([(DELETE_FILE_PATH, path)]),
        _ => built.with_content(FileContent::EqualityDeletes).with_equality_ids([ID]),
    }
}

fn describe(table: &Table, task: &FileScanTask) -> Result<Json> {
    let file = task.data_file();
    let deletes = task.deletes().map(ManifestEntry::data_file);
    let deletes = deletes.filter(|it| !it.is_deletion_vector()).map(DataFile::file_path);
    let vector = task.load_deletion_vector(table.storage())?.unwrap_or_default();
    let partition = Vec::from_iter(file.partition().iter().map(|value| match value {
        Some(Value::String(country)) => json!(country),
        Some(Value::Date(day)) => json!(day),
        other => json!(other.map(|value| format!("{value:?}"))),
    }));
    Ok(json!({
        "path": file.file_path(),
        "records": file.record_count(),
        "country": partition[0],
        "day": partition[1],
        "sequence_number": task.entry().sequence_number(),
        "first_row_id": file.first_row_id(),
        "deletes": Vec::from_iter(deletes),
        "vector": Vec::from_iter(vector.iter()),
    }))
}
