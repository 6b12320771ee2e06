//! Adding a snapshot of deletes to a table.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::workload::{Result, Workload};

const SNAPSHOT_ID: i64 = 7;
const DELETES_PER_MANIFEST: usize = 5_000;

#[derive(Clone, Copy)]
pub(crate) enum Deletes {
    /// One for each data file.
    Vectors,
    /// One file for every ten data files, position and equality deletes by turns.
    ByPartition,
}

impl Deletes {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Vectors => "vectors",
            Self::ByPartition => "by-partition",
        }
    }

    /// A table in `folder` with the data manifests of `base`, and the deletes. They are checked to
    /// reach the right tasks.
    pub(crate) fn add(self, workload: &Workload, base: &Table, folder: &Path) -> Result<Table> {
        let mut files = Vec::new();
        for (number, task) in base.scan().plan()?.enumerate() {
            files.extend(self.file_for(task?.data_file(), number));
        }
        let mut counts = HashMap::new();
        for file in &files {
            *counts.entry(self.scope(file)).or_insert(0) += 1;
        }

        let table = write_snapshot(workload, base, files, folder)?;
        let mut tasks = 0;
        for task in table.scan().plan()? {
            let task = task?;
            let scope = self.scope(task.data_file());
            assert!(task.deletes().all(|delete| self.scope(delete.data_file()) == scope));
            assert_eq!(task.deletes().count(), counts.get(&scope).copied().unwrap_or(0));
            tasks += 1;
        }
        assert_eq!(tasks, workload.files);
        Ok(table)
    }

    /// The same for a data file and the deletes that apply to it.
    fn scope(self, file: &DataFile<'_>) -> String {
        match self {
            Self::Vectors => file.referenced_data_file().unwrap_or(file.file_path()).into(),
            Self::ByPartition => format!("{:?}", file.partition()),
        }
    }

    fn file_for(self, data: &DataFile<'_>, number: usize) -> Option<DataFile<'static>> {
        let new = |format, suffix| {
            let path = data.file_path().replace(".parquet", suffix);
            DataFile::new(path, format, 1 + data.record_count() % 999, 4_000)
                .with_partition(data.partition().iter())
                .with_content(FileContent::PositionDeletes)
        };
        Some(match (self, number % 20) {
            (Self::Vectors, _) => new(FileFormat::Puffin, "-deletes.puffin")
                .with_referenced_data_file(data.file_path().to_owned())
                .with_content_range(4, 2_000),
            (Self::ByPartition, 0) => new(FileFormat::Parquet, "-positions.parquet"),
            (Self::ByPartition, 11) => new(FileFormat::Parquet, "-keys.parquet")
                .with_content(FileContent::EqualityDeletes)
                .with_equality_ids([1])
                .with_null_value_counts([(1, 0)])
                .with_lower_bounds([(1, 0_i64.to_le_bytes())])
                .with_upper_bounds([(1, i64::MAX.to_le_bytes())]),
            _ => return None,
        })
    }
}

/// Upgrades the table to version 3, for the vectors.
fn write_snapshot(
    workload: &Workload,
    base: &Table,
    deletes: Vec<DataFile<'_>>,
    folder: &Path,
) -> Result<Table> {
    let mut table: Json = serde_json::from_slice(&fs::read(base.metadata_location())?)?;
    let sequence = table["last-sequence-number"].as_i64().ok_or("no sequence number")? + 1;
    let old_list = fs::read(table["snapshots"][0]["manifest-list"].as_str().ok_or("no list")?)?;
    let location = |name: &str| folder.join(name).display().to_string();

    let header = ManifestListMetadata::v3(SNAPSHOT_ID, None, sequence, 0);
    let mut list = ManifestListWriter::new(fs::File::create(location("list.avro"))?, &header)?;
    let (schema, spec) = (&workload.schema, &workload.spec);
    let metadata =
        ManifestMetadata::new(FormatVersion::V3, ManifestContent::Deletes, schema, spec)?;
    let added = |file| ManifestEntry::added(SNAPSHOT_ID, file);
    let entries = Vec::from_iter(deletes.into_iter().map(added));
    for (number, entries) in entries.chunks(DELETES_PER_MANIFEST).enumerate() {
        let location = location(&format!("deletes-{number}.avro"));
        let written = write_manifest(fs::File::create(&location)?, &metadata, entries)?;
        list.write(&written.to_manifest_file(location, SNAPSHOT_ID))?;
    }
    ManifestListReader::new(&old_list)?.try_for_each(|manifest| list.write(&manifest?))?;
    list.finish()?;

    table["format-version"] = json!(3);
    table["next-row-id"] = json!(i64::MAX);
    table["last-sequence-number"] = json!(sequence);
    table["current-snapshot-id"] = json!(SNAPSHOT_ID);
    table["refs"]["main"]["snapshot-id"] = json!(SNAPSHOT_ID);
    table["snapshot-log"] = json!([]);
    table["snapshots"] = json!([{
        "sequence-number": sequence,
        "snapshot-id": SNAPSHOT_ID,
        "timestamp-ms": table["last-updated-ms"],
        "summary": {"operation": "delete"},
        "manifest-list": location("list.avro"),
        "first-row-id": 0,
    }]);
    fs::write(location("v2.metadata.json"), table.to_string())?;
    Ok(Table::open(location("v2.metadata.json"))?)
}
