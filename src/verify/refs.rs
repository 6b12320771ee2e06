//! Looking in the manifest lists of other branches and tags for row ids that are in use.

use std::collections::BTreeSet;

use super::findings::{Check, Report};
use crate::error::quoted;
use crate::table::{ListedManifest, Snapshot, Table};

/// A snapshot may leave out or understate the row ids that it assigned, but its list shows them.
/// The ids of the `verified` snapshot are checked file by file instead.
pub(super) fn check_row_ids_of_refs<'a>(
    report: &mut Report<'a>,
    table: &'a Table,
    verified: &Snapshot,
) {
    let metadata = table.metadata();
    // If the metadata alone shows that `next-row-id` is too low, that has been reported.
    let is_plausible = |&next: &i64| metadata.assigned_row_ids_end() <= Some(next);
    let Some(next) = metadata.next_row_id().filter(is_plausible) else { return };

    let mut seen = BTreeSet::from([verified.snapshot_id()]);
    for (name, reference) in metadata.refs() {
        let id = reference.snapshot_id();
        let Some(snapshot) = metadata.snapshot(id).filter(|_| seen.insert(id)) else { continue };
        report.location = snapshot.manifest_list().unwrap_or(table.metadata_location());
        let name = quoted(name);
        match table
            .manifests(snapshot)
            .map(|list| list.iter().filter_map(ListedManifest::row_ids_end).max())
        {
            Ok(Some(end)) if end > next => {
                let message = format!(
                    "the row ids of {name} reach {}, but the table's `next-row-id` is {next}",
                    end - 1
                );
                report.error(Check::ROW_IDS, message);
            }
            Ok(_) => {}
            Err(error) => {
                let message = format!("the row ids of {name} cannot be checked: {error}");
                report.warning(Check::MANIFESTS, message);
            }
        }
    }
}
