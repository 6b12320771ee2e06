//! iceberg-rust as an engine.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteArrayType, Int64Type, Utf8Type};
use futures::TryStreamExt;
use iceberg::expr::Reference;
use iceberg::io::{FileIO, LocalFsStorageFactory};
use iceberg::memory::{MEMORY_CATALOG_WAREHOUSE, MemoryCatalogBuilder};
use iceberg::scan::{FileScanTask, TableScan};
use iceberg::spec::*;
use iceberg::table::StaticTable;
use iceberg::transaction::{ApplyTransactionAction, Transaction};
use iceberg::{Catalog, CatalogBuilder, NamespaceIdent, TableCreation, TableIdent};
use serde_json::{Value as Json, json};

use crate::Result;
use crate::request::{File, Verb};

const NAMESPACE: &str = "shop";

/// Each table is named by its folder, and is stored there instead of in the warehouse.
pub async fn catalog() -> Result<impl Catalog> {
    let warehouse = (MEMORY_CATALOG_WAREHOUSE.into(), std::env::temp_dir().display().to_string());
    let builder = MemoryCatalogBuilder::default();
    let builder = builder.with_storage_factory(Arc::new(LocalFsStorageFactory));
    let catalog = builder.load("memory", [warehouse].into()).await?;
    catalog.create_namespace(&NamespaceIdent::new(NAMESPACE.into()), HashMap::new()).await?;
    Ok(catalog)
}

pub async fn answer(catalog: &impl Catalog, path: &str, verb: Verb) -> Result<Json> {
    let name = TableIdent::from_strs([NAMESPACE, path])?;
    Ok(match verb {
        Verb::Manifests => crate::their_manifests::read(path)?,
        Verb::Create { version, schema, spec, properties } => {
            let creation = TableCreation::builder()
                .name(path.into())
                .location(path.into())
                .format_version(serde_json::from_value(version.into())?)
                .schema(serde_json::from_value(schema)?)
                .partition_spec(serde_json::from_value::<PartitionSpec>(spec)?.into_unbound())
                .properties(properties)
                .build();
            catalog.create_table(name.namespace(), creation).await?.metadata_location().into()
        }
        Verb::Commit(change) => {
            let files = change.adds.iter().map(data_file).collect::<Result<Vec<_>>>()?;
            let tx = Transaction::new(&catalog.load_table(&name).await?);
            let table = tx.fast_append().add_data_files(files).apply(tx)?.commit(catalog).await?;
            table.metadata().current_snapshot_id().into()
        }
        Verb::Plan { snapshot, at_least } => {
            let tasks = scan(path, snapshot, at_least).await?.plan_files().await?;
            tasks.map_ok(|task| describe(&task)).try_collect::<Vec<_>>().await?.into()
        }
        Verb::Rows { snapshot, at_least } => {
            let mut batches = scan(path, snapshot, at_least).await?.to_arrow().await?;
            let mut rows = Vec::new();
            while let Some(batch) = batches.try_next().await? {
                let ids = batch["id"].as_primitive::<Int64Type>();
                // An identity partition's column may come run-length encoded.
                let countries = arrow_cast::cast(&batch["country"], &Utf8Type::DATA_TYPE)?;
                rows.extend(ids.iter().zip(countries.as_string::<i32>()).map(|row| json!(row)));
            }
            rows.into()
        }
        _ => return Err("only the crate does that".into()),
    })
}

async fn scan(
    metadata: &str,
    snapshot: i64,
    at_least: Option<(String, Json)>,
) -> Result<TableScan> {
    let name = TableIdent::from_strs([NAMESPACE, metadata])?;
    let table = StaticTable::from_metadata_file(metadata, name, FileIO::new_with_fs()).await?;
    let mut scan = table.scan().snapshot_id(snapshot);
    if let Some((column, least)) = at_least {
        let least = match least {
            Json::String(time) if column == "ts" => Datum::timestamptz_from_str(time)?,
            Json::String(text) => Datum::string(text),
            number => Datum::long(number.as_i64().ok_or("not a long")?),
        };
        scan = scan.with_filter(Reference::new(column).greater_than_or_equal_to(least));
    }
    Ok(scan.build()?)
}

fn data_file(file: &File) -> Result<DataFile> {
    let bound = |id: Option<&i64>| HashMap::from_iter(id.map(|id| (1, Datum::long(*id))));
    let partition = [file.country.as_ref().map(Literal::string), Some(Literal::date(file.day))];
    Ok(DataFileBuilder::default()
        .content(DataContentType::Data)
        .file_path(file.path.clone())
        .file_format(DataFileFormat::Parquet)
        .partition(Struct::from_iter(partition))
        .partition_spec_id(0)
        .record_count(file.ids.len() as u64)
        .file_size_in_bytes(file.size as u64)
        .lower_bounds(bound(file.ids.first()))
        .upper_bounds(bound(file.ids.last()))
        .build()?)
}

/// Its vectors are private, so only their cardinality is given. Reading rows shows the rest.
fn describe(task: &FileScanTask) -> Json {
    let (vectors, deletes): (Vec<_>, Vec<_>) =
        task.deletes().iter().partition(|file| file.file_format == DataFileFormat::Puffin);
    let partition = task.partition().into_iter().flat_map(Struct::iter);
    let partition = Vec::from_iter(partition.map(|value| match value {
        Some(Literal::Primitive(PrimitiveLiteral::String(country))) => json!(country),
        Some(Literal::Primitive(PrimitiveLiteral::Int(day))) => json!(day),
        other => json!(other.map(|value| format!("{value:?}"))),
    }));
    json!({
        "path": task.data_file_path(),
        "records": task.record_count(),
        "country": partition[0],
        "day": partition[1],
        "sequence_number": task.data_sequence_number(),
        "first_row_id": task.first_row_id(),
        "deletes": Vec::from_iter(deletes.iter().map(|file| &file.file_path)),
        "cardinality": vectors.iter().filter_map(|file| file.record_count).sum::<u64>(),
    })
}
