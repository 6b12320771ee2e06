//! The checks of table metadata, which need no manifest.

use std::collections::BTreeMap;

use super::findings::{Check, Report};
use crate::table::TableMetadata;

pub(super) fn check_metadata(report: &mut Report<'_>, metadata: &TableMetadata) {
    let mut counts = BTreeMap::new();
    for snapshot in metadata.snapshots() {
        *counts.entry(snapshot.snapshot_id()).or_insert(0_usize) += 1;
    }
    for (id, count) in counts.into_iter().filter(|&(_, count)| count > 1) {
        report.error(Check::SNAPSHOT_IDS, format!("{count} snapshots have the id {id}"));
    }
    if let (Some(next), Some(end)) = (metadata.next_row_id(), metadata.assigned_row_ids_end())
        && next < end
    {
        let message = format!(
            "snapshots have assigned row ids up to {}, but the table's `next-row-id` is {next}",
            end - 1
        );
        report.error(Check::ROW_IDS, message);
    }
}
