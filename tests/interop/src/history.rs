//! Splits, appends, time travel and the rest of the metadata, as this crate sees them.

use iceberg_manifest::changes::Start;
use iceberg_manifest::splits::{Split, SplitOptions};
use iceberg_manifest::*;
use serde_json::{Map, Value as Json, json};

pub fn groups(table: &Table) -> Result<Json> {
    let split = |it: &Split| json!([it.task().data_file().file_path(), it.start(), it.length()]);
    let groups = SplitOptions::of(table.metadata())?.groups(table.scan().plan()?);
    groups.map(|group| Ok(Json::from_iter(group?.splits().iter().map(split)))).collect()
}

pub fn appends(table: &Table, start: Start, end: i64) -> Result<Json> {
    let tasks = table.scan().snapshot(end).appends(start).plan()?;
    let paths = tasks.map(|task| Ok(task?.data_file().file_path().to_owned()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths.into())
}

pub fn as_of(metadata: &TableMetadata, time: i64) -> Result<Json> {
    let id = metadata.snapshot_as_of(time)?.snapshot_id();
    Ok(metadata.ancestors(id).map(Snapshot::snapshot_id).collect())
}

pub fn details(metadata: &TableMetadata) -> crate::Result<Json> {
    let key = metadata.default_sort_order()?.fields.remove(0);
    let column = metadata.current_schema().fields().last().ok_or("no column")?;
    let defaults = [column.initial_default()?, column.write_default()?];
    let mapping = metadata.name_mapping()?.ok_or("no mapping")?;
    let statistics = metadata.statistics_files()?.remove(0);
    Ok(json!({
        "sort": [key.source_ids, key.transform.to_string(), key.is_descending, key.nulls_first],
        "defaults": defaults.map(|value| format!("{value:?}")),
        "mapping": Json::from_iter(mapping.iter().map(|it| json!([it.field_id, it.names]))),
        "statistics": [statistics.statistics_path, statistics.blob_metadata[0].properties],
    }))
}

pub fn constants(table: &Table) -> Result<Json> {
    let (metadata, mut countries) = (table.metadata(), Map::new());
    for task in table.scan().plan()? {
        let task = task?;
        let (_, country) = task.identity_constants(metadata, metadata.current_schema())?.remove(0);
        countries
            .insert(task.data_file().file_path().into(), json!(country.map(|it| it.to_string())));
    }
    Ok(countries.into())
}
