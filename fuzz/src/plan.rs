//! Any bytes as a table to plan and verify.
//!
//! The input is a filter, the metadata, the manifest list and the manifests, with [`SEPARATOR`]
//! between them. An Avro file is a byte that counts its records, and the records: its header is
//! fixed, so that changes reach the planner.

use std::sync::{Arc, LazyLock};

use iceberg_manifest::*;

use crate::avro;
use crate::tables::*;

const SEPARATOR: u8 = 0xf7;

fn empty_table() -> TableBuilder {
    let mut builder = TableBuilder::new(V3, "i long; d double; s string; ts timestamp");
    builder.partition_by("truncate[10] i, identity d, day ts");
    builder
}

/// The Avro schemas of a list and of a manifest.
static SCHEMAS: LazyLock<[String; 2]> = LazyLock::new(|| {
    let TableBuilder { schema, spec, .. } = empty_table();
    let manifest = ManifestMetadata::new(V3, ManifestContent::Data, &schema, &spec).unwrap();
    [ManifestListMetadata::v3(1, None, 1, 0).avro_schema().into(), manifest.avro_schema().into()]
});

fn container(schema: &str, count: u64, records: &[u8]) -> Vec<u8> {
    avro::container(&[(&b"avro.schema"[..], schema.as_bytes())], count, records)
}

/// Inputs with every kind of delete. `records` takes an Avro file apart.
pub fn seeds(records: impl Fn(&[u8]) -> (u64, Vec<u8>)) -> impl Iterator<Item = Vec<u8>> {
    let file = |path: &str, low: i64| {
        let bounds = |n: i64| [(1, n.to_le_bytes().to_vec()), (2, vec![0; 4]), (3, b"ab".to_vec())];
        let tuple = [Value::Long(0), Value::Double(0.0), Value::Date(-1)].map(Some);
        let file = bounded(path, 0, 0).with_partition(tuple);
        file.with_lower_bounds(bounds(low)).with_upper_bounds(bounds(low + 2))
    };
    let mut builder = empty_table();
    builder.add([file("a", 0), file("b", 5)]).commit();
    builder.add([file("e", 1), file("f", 6), file("g", 3)].map(equality_deletes));
    let vector = vector("v", 4, "a").with_partition(file("a", 0).partition().iter());
    builder.add([position_deletes(file("p", 0)), vector]);
    // A cache or an index takes only a manifest of the length that its list states.
    for manifest in &mut builder.manifests {
        let (count, records) = records(&builder.storage.get(manifest.manifest_path()));
        let length = container(&SCHEMAS[1], count, &records).len();
        *manifest = manifest.clone().with_manifest_length(length as i64);
    }
    builder.commit();
    builder.json["snapshots"].as_array_mut().unwrap().remove(0);

    let mut parts = vec![builder.json.to_string().into_bytes()];
    for location in [list_location(2)].into_iter().chain((0..3).map(manifest_location)) {
        let (count, records) = records(&builder.storage.get(&location));
        parts.push([&[count as u8], &records[..]].concat());
    }
    let filters =
        ["true", "i < 3 OR s LIKE 'b%'", "NOT d < 0 AND ts < '1970-01-01'", "i != 1 AND s IS NULL"];
    let table = parts.join(&SEPARATOR);
    filters.into_iter().map(move |filter| [filter.as_bytes(), &table].join(&SEPARATOR))
}

/// Returns the number of tasks.
pub fn check(input: &[u8]) -> usize {
    let mut parts = input.split(|&byte| byte == SEPARATOR);
    let filter = parts.next().and_then(|text| str::from_utf8(text).ok()?.parse().ok());
    let Some(Ok(metadata)) = parts.next().map(TableMetadata::from_json) else { return 0 };
    let storage = MemoryStorage::default();
    for (number, part) in parts.take(8).enumerate() {
        let (&count, records) = part.split_first().unwrap_or((&0, &[]));
        let location = number.checked_sub(1).map_or(list_location(2), manifest_location);
        storage.put(&location, container(&SCHEMAS[number.min(1)], count.into(), records));
    }
    check_table(&Table::new(Arc::new(storage), LOCATION, metadata), filter.unwrap_or_default())
}

fn check_table(table: &Table, filter: Expr) -> usize {
    let scan = table.scan().threads(1).explain(true).keep_statistics([1]);
    let all = try_plan(scan.clone());
    let verified = table.metadata().current_snapshot().map(|head| table.verify(head.snapshot_id()));
    if verified.is_some_and(|found| found.is_ok_and(|found| found.findings.is_empty())) {
        assert!(all.is_ok(), "verify finds nothing, but the plan fails with {all:?}");
    }

    let (scan, cache) = (scan.filter(filter), ManifestCache::new(1 << 20));
    let Ok(kept) = try_plan(scan.clone()) else { return 0 };
    for _ in 0..2 {
        assert_eq!(plan(scan.clone().cache(&cache)), kept, "the cache changes the plan");
    }
    let (index, _) = new_index();
    if table.update_index(&index, &index::IndexOptions::new().threads(1)).is_ok() {
        assert_eq!(plan(scan.index(&index)), kept, "the index changes the plan");
    }
    if let Ok(all) = all {
        let mut all = all.iter();
        for task in &kept {
            assert!(all.any(|other| other.entry() == task.entry()), "the filter changes {task:?}");
        }
    }
    kept.len()
}
