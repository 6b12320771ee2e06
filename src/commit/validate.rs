//! The checks that need no manifest.

use std::collections::HashSet;

use super::{SnapshotTransaction, summary};
use crate::error::{Result, ensure, err, quoted};
use crate::manifest::{DataFile, FileContent, FileFormat};
use crate::puffin::DeletionVector;
use crate::table::TableMetadata;
use crate::types::{FormatVersion, Transform};

/// Returns the paths that the transaction adds.
pub(super) fn validate<'a>(
    tx: &'a SnapshotTransaction,
    metadata: &TableMetadata,
) -> Result<HashSet<&'a str>> {
    let version = metadata.format_version();
    let encrypted = metadata.properties().contains_key("encryption.key-id");
    ensure!(!encrypted, Unsupported, "commits to an encrypted table are not supported");
    ensure!(!tx.branch().is_empty(), InvalidInput, "the branch has no name");
    if let Some(key) = tx.props.keys().find(|key| summary::is_computed(key)) {
        return Err(err!(
            InvalidInput,
            "the summary key {} is computed by the commit",
            quoted(key)
        ));
    }
    if let Some(path) = tx.dvs.keys().next().filter(|_| version < FormatVersion::V3) {
        return Err(err!(
            InvalidInput,
            "{}: a deletion vector needs format version 3, and the table has {version}",
            quoted(path)
        ));
    }
    let mut paths = HashSet::with_capacity(tx.adds.len());
    for file in &tx.adds {
        let path = file.file_path();
        ensure!(paths.insert(path), InvalidInput, "{} is added twice", quoted(path));
        check_add(tx, file, metadata).map_err(|error| error.at(quoted(path)))?;
    }
    Ok(paths)
}

fn check_add(tx: &SnapshotTransaction, file: &DataFile<'_>, table: &TableMetadata) -> Result<()> {
    let (path, version) = (file.file_path(), table.format_version());
    ensure!(!path.is_empty(), InvalidInput, "an added file has no path");
    ensure!(!tx.removes.contains(path), InvalidInput, "it is both added and removed");
    let sizes = file.record_count() >= 0 && file.file_size_in_bytes() >= 0;
    ensure!(sizes, InvalidInput, "its record count or size is negative");
    let is_puffin = file.file_format() == FileFormat::Puffin;
    ensure!(!is_puffin, InvalidInput, "Puffin files are not added: give their positions instead");
    for field in file.spec_id().and_then(|id| table.spec(id)).iter().flat_map(|it| it.fields()) {
        if let Transform::Unknown(name) = field.transform() {
            return Err(err!(InvalidInput, "its spec has the unknown transform {}", quoted(name)));
        }
    }
    if let Some(vector) = tx.dvs.get(path) {
        check_positions(file, vector)?;
    }
    match file.content() {
        FileContent::Data => {}
        _ if version == FormatVersion::V1 => {
            return Err(err!(InvalidInput, "format version 1 has no delete files"));
        }
        FileContent::PositionDeletes => ensure!(
            version == FormatVersion::V2,
            InvalidInput,
            "format version {version} takes deletion vectors, not position delete files"
        ),
        FileContent::EqualityDeletes => {
            ensure!(!tx.is_compaction, InvalidInput, "a compaction cannot add equality deletes");
            let mut ids = file.equality_ids().into_iter().flatten();
            let is_key = |id| table.schemas().iter().rev().any(|schema| schema.has_key(id, true));
            if let Some(id) = ids.find(|&id| !is_key(id)) {
                return Err(err!(
                    InvalidInput,
                    "its equality id {id} is no column that can be a key"
                ));
            }
        }
    }
    Ok(())
}

pub(super) fn check_positions(file: &DataFile<'_>, vector: &DeletionVector) -> Result<()> {
    let is_data = file.content() == FileContent::Data;
    ensure!(is_data, InvalidInput, "only a data file can have a deletion vector");
    // Some old writers give -1 for an unknown count.
    let rows = u64::try_from(file.record_count()).unwrap_or(1 << 63);
    match vector.last().filter(|&last| last >= rows) {
        Some(last) => Err(err!(InvalidInput, "position {last} is past its {rows} rows")),
        None => Ok(()),
    }
}

/// Whether a vector that passed [`check_positions`] leaves no row.
pub(super) fn covers(vector: &DeletionVector, file: &DataFile<'_>) -> bool {
    !vector.is_empty() && u64::try_from(file.record_count()) == Ok(vector.cardinality())
}
