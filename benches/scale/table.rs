//! A table in a temporary folder, whose files follow from their numbers.

use std::ops::Range;
use std::sync::Arc;

use iceberg_manifest::{
    Catalog, Column, DataFile, DirectoryCatalog, Field, FileFormat, FormatVersion, PartitionField,
    PartitionSpec, ScanReport, Schema, Snapshot, SnapshotTransaction, TableDefinition, TableId,
    Transform, Type, Value,
};
use tempfile::TempDir;

use crate::workload::Result;
use crate::workload::storage::Unflushed;

pub(crate) const NO_MERGING: (&str, &str) = ("commit.manifest-merge.enabled", "false");

/// Its columns are longs. File `n` has the value `n` in each, but for the first, which is its
/// partition: one for every 1,000 files.
pub(crate) struct Scratch {
    pub(crate) catalog: DirectoryCatalog,
    pub(crate) id: TableId,
    columns: i32,
    _folder: TempDir,
}

impl Scratch {
    pub(crate) fn new(columns: i32, properties: &[(&str, &str)]) -> Result<Self> {
        let fields = (1..=columns).map(|id| Field::required(id, format!("c{id}"), Type::Long));
        let spec =
            PartitionSpec::new(0, [PartitionField::new(1, 1000, "c1", Transform::Identity)])?;
        let plain = TableDefinition::new(FormatVersion::V3, Schema::new(0, fields)?);
        let definition =
            properties.iter().fold(plain, |it, (key, value)| it.property(*key, *value));
        let (folder, id) = (tempfile::tempdir()?, TableId::new([], "table"));
        let warehouse = folder.path().to_string_lossy();
        let catalog = DirectoryCatalog::new(Arc::new(Unflushed::default()), &warehouse);
        catalog.create_table(&id, &definition.partitioned_by(spec))?;
        Ok(Self { catalog, id, columns, _folder: folder })
    }

    pub(crate) fn path(number: i64) -> String {
        format!("/warehouse/table/data/{number:012}.parquet")
    }

    pub(crate) fn adding(&self, numbers: Range<i64>) -> SnapshotTransaction {
        let mut tx = SnapshotTransaction::new();
        for number in numbers {
            let bounds = (2..=self.columns).map(|id| (id, number.to_le_bytes()));
            let file = DataFile::new(Self::path(number), FileFormat::Parquet, 100, 1 << 20)
                .with_partition([Some(Value::Long(number / 1000))])
                .with_lower_bounds(bounds.clone())
                .with_upper_bounds(bounds);
            tx.add_file(file);
        }
        tx
    }

    pub(crate) fn commit(&self, tx: SnapshotTransaction) -> Result<Snapshot> {
        Ok(self.catalog.commit_transaction(&self.id, tx)?)
    }

    /// Opens the table, and checks that a filter on the last column finds `files` files.
    pub(crate) fn plan(&self, files: i64) -> Result<ScanReport> {
        let (table, last) = (self.catalog.load_table(&self.id)?, format!("c{}", self.columns));
        let mut tasks = table.scan().filter(Column::new(&last).lt(files)).threads(1).plan()?;
        assert_eq!(tasks.try_fold(0, |count, task| task.map(|_| count + 1))?, files);
        Ok(tasks.report().clone())
    }
}
