//! `iceberg`, the Apache project's own crate. It inflates with miniz_oxide, and has no other choice.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use futures::executor::block_on;
use iceberg::expr::Reference;
use iceberg::io::{FileIO, LocalFsStorageFactory};
use iceberg::memory::{MEMORY_CATALOG_WAREHOUSE, MemoryCatalogBuilder};
use iceberg::spec::{
    DataContentType, DataFile, DataFileBuilder, DataFileFormat, Datum, Literal, Manifest,
    ManifestEntry, ManifestWriterBuilder, PartitionSpec, PrimitiveLiteral, Schema, SchemaRef,
};
use iceberg::table::StaticTable;
use iceberg::transaction::{ApplyTransactionAction, Transaction};
use iceberg::{Catalog, CatalogBuilder, TableIdent};

use super::{Committer, Peer, Planner, Writer};
use crate::protocol::{Answer, Plan, UNIQUE_METADATA};
use crate::workload::digest::{Digest, Scalars, Sum, Tag};
use crate::workload::{File, Result, Sample};

const PATH: &str = "memory:///manifest.avro";
/// Leaves an entry's sequence number to be inherited.
const UNASSIGNED: i64 = -1;

pub(crate) struct Iceberg;

impl Peer for Iceberg {
    const PACKAGE: &str = "iceberg";

    fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum> {
        Manifest::parse_avro(bytes)?.entries().iter().map(|entry| digest::<D>(entry)).sum()
    }

    fn writer(sample: &Sample, _: Option<u8>) -> Result<Writer<'_>> {
        let schema = SchemaRef::new(serde_json::from_str(&sample.workload.schema.to_json())?);
        let spec: PartitionSpec = serde_json::from_str(&sample.workload.spec.to_json())?;
        let io = FileIO::new_with_memory();
        Ok(Box::new(move |manifest, out| {
            let (output, snapshot_id) = (io.new_output(PATH)?, Some(manifest.snapshot_id));
            let mut writer =
                ManifestWriterBuilder::new(output, snapshot_id, schema.clone(), spec.clone())
                    .build_v2_data();
            for file in &manifest.files {
                writer.add_file(data_file(file, &schema)?, UNASSIGNED)?;
            }
            block_on(writer.write_manifest_file())?;
            out.extend_from_slice(&block_on(io.new_input(PATH)?.read())?);
            Ok(())
        }))
    }

    fn planner(plan: Plan) -> Result<Planner> {
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let location = plan.metadata.display().to_string();
        Ok(Box::new(move |round| {
            let (name, io) = (TableIdent::from_strs(["db", "table"])?, FileIO::new_with_fs());
            let table = runtime.block_on(StaticTable::from_metadata_file(&location, name, io))?;
            let mut scan = table.scan();
            if let Some(order_id) = round.order_id {
                scan = scan.with_filter(Reference::new("order_id").equal_to(Datum::long(order_id)));
            }
            if let Some([start, end]) = round.ts.map(|ends| ends.map(Datum::timestamptz_micros)) {
                let from = Reference::new("ts").greater_than_or_equal_to(start);
                scan = scan.with_filter(from.and(Reference::new("ts").less_than(end)));
            }
            let mut tasks = runtime.block_on(scan.build()?.plan_files())?;
            let tasks = std::iter::from_fn(|| runtime.block_on(tasks.next()));
            Answer::tally(tasks.map(|task| Ok(task?.record_count().ok_or("no count")? as i64)))
        }))
    }

    fn appender(manifest: Vec<u8>, _: bool) -> Result<Committer> {
        let manifest = Manifest::parse_avro(&manifest)?;
        let files =
            Vec::from_iter(manifest.entries().iter().map(|entry| entry.data_file().clone()));
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let id = TableIdent::from_strs(["db", "table"])?;
        let builder =
            MemoryCatalogBuilder::default().with_storage_factory(Arc::new(LocalFsStorageFactory));
        let warehouse = [(MEMORY_CATALOG_WAREHOUSE.into(), "/".into())].into();
        let catalog = runtime.block_on(builder.load("catalog", warehouse))?;
        runtime.block_on(catalog.create_namespace(id.namespace(), HashMap::new()))?;
        let mut commits = 0;
        Ok(Box::new(move |folder| {
            commits += 1;
            let id = TableIdent::new(id.namespace().clone(), commits.to_string());
            let location = folder.join(UNIQUE_METADATA).display().to_string();
            let tx = Transaction::new(&runtime.block_on(catalog.register_table(&id, location))?);
            // The check would read every manifest, which no other contender does.
            let append = tx.fast_append().with_check_duplicate(false).add_data_files(files.clone());
            let table = runtime.block_on(append.apply(tx)?.commit(&catalog))?;
            let summary = table.metadata().current_snapshot().ok_or("no snapshot")?.summary();
            Answer::totals(|key| summary.additional_properties.get(key))
        }))
    }
}

fn digest<D: Digest>(entry: &ManifestEntry) -> Result<Sum> {
    let file = entry.data_file();
    let counts = |tag, map: &HashMap<i32, u64>| {
        D::map(tag, map.iter().map(|(id, count)| (*id, *count as i64)))
    };
    // It parses bounds as it reads, so they have to be turned back into bytes.
    let bounds = |tag, map: &HashMap<i32, Datum>| -> Result<Sum> {
        map.iter().map(|(id, bound)| Ok(D::term(tag, *id, D::bytes(&bound.to_bytes()?)))).sum()
    };
    let terms = counts(Tag::ColumnSize, file.column_sizes())
        + counts(Tag::ValueCount, file.value_counts())
        + counts(Tag::NullCount, file.null_value_counts())
        + counts(Tag::NanCount, file.nan_value_counts())
        + bounds(Tag::Lower, file.lower_bounds())?
        + bounds(Tag::Upper, file.upper_bounds())?
        + D::splits(file.split_offsets().unwrap_or_default().iter().copied());
    let mut partition = file.partition().iter().map(|value| match value {
        Some(Literal::Primitive(PrimitiveLiteral::Int(number))) => Some(*number),
        _ => None,
    });
    let scalars = Scalars {
        status: entry.status() as i32,
        snapshot_id: entry.snapshot_id(),
        path: D::bytes(file.file_path().as_bytes()),
        day: partition.next().flatten(),
        bucket: partition.next().flatten(),
        record_count: file.record_count() as i64,
        size_in_bytes: file.file_size_in_bytes() as i64,
        sort_order_id: file.sort_order_id(),
    };
    Ok(D::entry(scalars, terms))
}

fn data_file(file: &File, schema: &Schema) -> Result<DataFile> {
    let counts = |pairs: &[(i32, i64)]| pairs.iter().map(|&(id, n)| (id, n as u64)).collect();
    let bound = |(id, bytes): &(i32, Vec<u8>)| -> Result<_> {
        let column = schema.field_by_id(*id).and_then(|field| field.field_type.as_primitive_type());
        Ok((*id, Datum::try_from_bytes(bytes, column.ok_or("no such column")?.clone())?))
    };
    let partition = [Some(Literal::date(file.day)), Some(Literal::int(file.bucket))];
    Ok(DataFileBuilder::default()
        .content(DataContentType::Data)
        .file_path(file.path.clone())
        .file_format(DataFileFormat::Parquet)
        .partition(partition.into_iter().collect())
        .record_count(file.record_count as u64)
        .file_size_in_bytes(file.size_in_bytes as u64)
        .column_sizes(counts(&file.column_sizes))
        .value_counts(counts(&file.value_counts))
        .null_value_counts(counts(&file.null_value_counts))
        .nan_value_counts(counts(&file.nan_value_counts))
        .lower_bounds(file.lower_bounds.iter().map(bound).collect::<Result<_>>()?)
        .upper_bounds(file.upper_bounds.iter().map(bound).collect::<Result<_>>()?)
        .split_offsets(Some(file.split_offsets.clone()))
        .sort_order_id(0)
        .build()?)
}
