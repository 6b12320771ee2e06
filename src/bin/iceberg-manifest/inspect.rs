//! The commands that describe a table: `info`, `snapshots`, `refs` and `partitions`.

use std::collections::HashMap;

use clap::Args;
use iceberg_manifest::stats::{Estimate, StatisticsOptions};
use iceberg_manifest::{Field, Snapshot, TableMetadata, Transform};
use indicatif::{HumanBytes, HumanCount};
use serde_json::{Value as Json, json};

use crate::failure::Outcome;
use crate::location::TableFlags;
use crate::records::SnapshotJson;
use crate::report::{self, or_dash};
use crate::scan::{self, ScanFlags, SnapshotChoice};
use crate::values::{age_text, time_text};
use crate::{stats, terminal};

#[derive(Args)]
pub(crate) struct Inspect {
    /// Print JSON, one object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: TableFlags,
}

impl Inspect {
    pub(crate) fn info(&self) -> Outcome {
        let table = self.table.open()?;
        let metadata = table.metadata();
        let (current, schema) = (metadata.current_snapshot(), metadata.current_schema());
        if self.json {
            let parsed = |text: String| text.parse::<Json>().unwrap_or_default();
            return report::json_lines([json!({
                "location": metadata.location(),
                "metadata_location": table.metadata_location(),
                "table_uuid": metadata.table_uuid(),
                "format_version": metadata.format_version().number(),
                "last_updated_ms": metadata.last_updated_ms(),
                "current_snapshot_id": current.map(Snapshot::snapshot_id),
                "summary": current.map(Snapshot::summary),
                "snapshots": metadata.snapshots().len(),
                "refs": Vec::from_iter(metadata.refs().keys()),
                "schema": parsed(schema.to_json()),
                "partition_spec": parsed(metadata.default_spec().to_json()),
                "properties": metadata.properties(),
            })]);
        }
        let summary = current.map(Snapshot::summary).unwrap_or_default();
        let total = |key: &str| summary.get(key).and_then(|text| text.parse().ok());
        let spec = metadata
            .default_spec()
            .fields()
            .iter()
            .map(|it| term(metadata, it.source_id(), it.transform()));
        let order =
            metadata.default_sort_order().unwrap_or_default().fields.into_iter().map(|it| {
                let term =
                    term(metadata, it.source_ids.first().copied().unwrap_or(0), &it.transform);
                if it.is_descending { term + " descending" } else { term }
            });
        let listed = |terms: Vec<String>| or_dash((!terms.is_empty()).then(|| terms.join(", ")));
        let facts = [
            ("location", metadata.location().into()),
            ("metadata file", table.metadata_location().into()),
            ("uuid", or_dash(metadata.table_uuid())),
            ("format version", metadata.format_version().to_string()),
            ("last changed", time_text(metadata.last_updated_ms())),
            ("current snapshot", or_dash(current.map(Snapshot::snapshot_id))),
            ("snapshots", metadata.snapshots().len().to_string()),
            ("branches and tags", metadata.refs().len().to_string()),
            ("data files", or_dash(total("total-data-files").map(HumanCount))),
            ("delete files", or_dash(total("total-delete-files").map(HumanCount))),
            ("rows before deletes", or_dash(total("total-records").map(HumanCount))),
            ("size", or_dash(total("total-files-size").map(HumanBytes))),
            ("partitioned by", listed(spec.collect())),
            ("sorted by", listed(order.collect())),
        ];
        facts
            .iter()
            .try_for_each(|(name, value)| report::line(format_args!("{name:21}{value}")))?;

        let mut columns = Vec::new();
        schema.fields().iter().for_each(|field| add_column(field, 0, &mut columns));
        report::line("")?;
        report::table([">ID", "COLUMN", "TYPE", "REQUIRED"], columns.into_iter())?;
        if metadata.properties().is_empty() {
            return Ok(());
        }
        report::line("")?;
        report::table(
            ["PROPERTY", "VALUE"],
            metadata.properties().iter().map(|(key, value)| [key.clone(), value.clone()]),
        )
    }

    pub(crate) fn snapshots(&self) -> Outcome {
        let table = self.table.open()?;
        let mut snapshots = Vec::from_iter(table.metadata().snapshots());
        snapshots.sort_by_key(|it| (it.sequence_number(), it.timestamp_ms()));
        if self.json {
            return report::json_lines(snapshots.into_iter().map(SnapshotJson));
        }
        let mut refs = HashMap::<_, Vec<_>>::new();
        table
            .metadata()
            .refs()
            .iter()
            .for_each(|(name, head)| refs.entry(head.snapshot_id()).or_default().push(&**name));
        let rows = snapshots.into_iter().map(|snapshot| {
            let (id, summary) = (snapshot.snapshot_id(), snapshot.summary());
            [
                id.to_string(),
                or_dash(snapshot.parent_snapshot_id()),
                time_text(snapshot.timestamp_ms()),
                or_dash(summary.get("operation")),
                or_dash(summary.get("added-data-files")),
                or_dash(summary.get("deleted-data-files")),
                or_dash(summary.get("total-records")),
                refs.get(&id).map(|names| names.join(", ")).unwrap_or_default(),
            ]
        });
        report::table(
            [
                ">SNAPSHOT",
                ">PARENT",
                "TIME",
                "OPERATION",
                ">FILES ADDED",
                ">REMOVED",
                ">TOTAL ROWS",
                "REFS",
            ],
            rows,
        )
    }

    pub(crate) fn refs(&self) -> Outcome {
        let table = self.table.open()?;
        let refs = table.metadata().refs().iter().map(|(name, head)| {
            (
                name,
                if head.is_branch() { "branch" } else { "tag" },
                head.snapshot_id(),
                head.retention(),
            )
        });
        if self.json {
            return report::json_lines(refs.map(|(name, kind, id, retention)| {
                json!({
                    "name": name,
                    "type": kind,
                    "snapshot_id": id,
                    "min_snapshots_to_keep": retention.min_snapshots_to_keep,
                    "max_snapshot_age_ms": retention.max_snapshot_age_ms,
                    "max_ref_age_ms": retention.max_ref_age_ms,
                })
            }));
        }
        let rows = refs.map(|(name, kind, id, retention)| {
            [
                name.clone(),
                kind.into(),
                id.to_string(),
                or_dash(table.metadata().snapshot(id).map(|it| time_text(it.timestamp_ms()))),
                or_dash(retention.min_snapshots_to_keep),
                or_dash(retention.max_snapshot_age_ms.map(age_text)),
                or_dash(retention.max_ref_age_ms.map(age_text)),
            ]
        });
        report::table(
            [
                "NAME",
                "TYPE",
                ">SNAPSHOT",
                "TIME",
                ">MIN SNAPSHOTS",
                ">MAX SNAPSHOT AGE",
                ">MAX REF AGE",
            ],
            rows,
        )
    }
}

/// A transform of a column, as a filter spells it.
fn term(metadata: &TableMetadata, source_id: i32, transform: &Transform) -> String {
    let name = metadata
        .current_schema()
        .field(source_id)
        .map_or(format!("#{source_id}"), |it| it.name().into());
    match transform {
        Transform::Identity => name,
        Transform::Bucket(count) => format!("bucket({count}, {name})"),
        Transform::Truncate(width) => format!("truncate({width}, {name})"),
        other => format!("{other}({name})"),
    }
}

fn add_column(field: &Field, depth: usize, rows: &mut Vec<[String; 4]>) {
    let name = "  ".repeat(depth) + field.name();
    rows.push([
        field.id().to_string(),
        name,
        field.field_type().to_string(),
        if field.is_required() { "yes" } else { "" }.into(),
    ]);
    field.field_type().children().for_each(|child| add_column(child, depth + 1, rows));
}

#[derive(Args)]
pub(crate) struct Partitions {
    /// Print JSON, one object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    snapshot: SnapshotChoice,
    #[command(flatten)]
    flags: ScanFlags,
}

impl Partitions {
    pub(crate) fn run(&self) -> Outcome {
        let (table, filter) = self.flags.open()?;
        let (scan, spinner) =
            (self.snapshot.apply(self.flags.scan(&table, filter)?), terminal::spinner("adding up"));
        let answer = scan.statistics(&StatisticsOptions::new().bytes(true).by_partition(true))?;
        drop(spinner);
        scan::warn(&answer.report);
        if self.json {
            return stats::print_partitions(&answer, table.metadata());
        }
        let cell = |estimate: &Estimate<u64>, text: fn(u64) -> String| {
            let bound = if estimate.is_exact() { "" } else { "<= " };
            or_dash(estimate.value().map(|&value| format!("{bound}{}", text(value))))
        };
        let rows = answer.partitions.iter().map(|it| {
            [
                terminal::partition(
                    table.metadata(),
                    Some(it.spec_id),
                    it.partition.iter().cloned(),
                ),
                it.spec_id.to_string(),
                cell(&it.statistics.files, |count| HumanCount(count).to_string()),
                cell(&it.statistics.rows, |count| HumanCount(count).to_string()),
                cell(&it.statistics.bytes, |bytes| HumanBytes(bytes).to_string()),
            ]
        });
        report::table(["PARTITION", ">SPEC", ">FILES", ">ROWS", ">SIZE"], rows)
    }
}
