//! Checking that a compaction adds no rows.

use std::collections::HashMap;

use super::changes::Changes;
use crate::error::{Result, ensure};
use crate::manifest::{DataFile, FileContent};

/// If a compaction does not name the snapshot that it read, only this check stops it from undoing
/// a delete that landed meanwhile.
pub(super) fn check_compaction(changes: &Changes<'_>) -> Result<()> {
    let removed = changes.removed.iter().map(|entry| entry.file());
    let stored_vectors = removed.clone().filter_map(|file| {
        let data_file = file.referenced_data_file().filter(|_| file.is_deletion_vector())?;
        Some((data_file, file.record_count().try_into().ok()?))
    });
    let new_vectors =
        changes.vectors.iter().map(|it| (it.data_file.file_path(), it.positions.cardinality()));
    let (input, live_input) = count_rows(removed, stored_vectors.collect());
    let (output, live_output) = count_rows(changes.added.iter().copied(), new_vectors.collect());

    ensure!(output <= input, InvalidInput, "a compaction cannot turn {input} rows into {output}");
    ensure!(
        live_output <= live_input,
        InvalidInput,
        "a compaction cannot turn {live_input} live rows into {live_output}: rows that deletion \
         vectors mark would come back"
    );
    Ok(())
}

/// The rows of the data files among `files`: all of them, and those that are not `deleted`.
fn count_rows<'a>(
    files: impl Iterator<Item = &'a DataFile<'static>>,
    deleted: HashMap<&str, u64>,
) -> (i128, i128) {
    files.filter(|file| file.content() == FileContent::Data).fold((0, 0), |(all, live), file| {
        let rows = i128::from(file.record_count());
        (all + rows, live + rows - i128::from(*deleted.get(file.file_path()).unwrap_or(&0)))
    })
}
