//! The checks of a transaction that need only the table's metadata, and no manifest.

use std::collections::HashSet;

use crate::commit::{SnapshotTransaction, summary};
use crate::error::{Result, ensure, err, quoted};
use crate::manifest::{DataFile, FileContent, FileFormat};
use crate::puffin::DeletionVector;
use crate::storage::{cores, on_threads};
use crate::table::{Columns, StatisticsChecker, TableMetadata};
use crate::types::{FormatVersion, PartitionSpec, Transform};

/// How many files' statistics a thread checks at a time. A smaller commit starts no thread.
const FILES_PER_BATCH: usize = 4096;

/// Checks the transaction, and returns the paths that it adds.
pub(in crate::commit) fn validate<'a>(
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
    check_statistics(&tx.adds, metadata)?;
    Ok(paths)
}

/// Refuses the first file whose statistics cannot be true, since readers would prune by them.
fn check_statistics(files: &[DataFile<'_>], metadata: &TableMetadata) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let columns = Columns::new(metadata, None);
    let batches = Vec::from_iter(files.chunks(FILES_PER_BATCH));
    let threads = if batches.len() > 1 { cores() } else { 1 };
    on_threads(threads, &batches, |batch| {
        let mut checker = StatisticsChecker::new(&columns);
        for file in *batch {
            // A spec that the table lacks is refused when the manifests are written.
            let Some(spec) = spec_of(file, metadata) else { continue };
            if let Some(first) = checker.check(file, spec).first() {
                return Err(err!(InvalidInput, "{}: {}", quoted(file.file_path()), first.message));
            }
        }
        Ok(())
    })?;
    Ok(())
}

fn spec_of<'a>(file: &DataFile<'_>, metadata: &'a TableMetadata) -> Option<&'a PartitionSpec> {
    file.spec_id().map_or(Some(metadata.default_spec()), |id| metadata.spec(id))
}

fn check_add(tx: &SnapshotTransaction, file: &DataFile<'_>, table: &TableMetadata) -> Result<()> {
    let (path, version) = (file.file_path(), table.format_version());
    ensure!(!path.is_empty(), InvalidInput, "an added file has no path");
    ensure!(!tx.removes.contains(path), InvalidInput, "it is both added and removed");
    let sizes = file.record_count() >= 0 && file.file_size_in_bytes() >= 0;
    ensure!(sizes, InvalidInput, "its record count or size is negative");
    let is_puffin = file.file_format() == FileFormat::Puffin;
    ensure!(!is_puffin, InvalidInput, "Puffin files are not added: give their positions instead");
    for field in spec_of(file, table).iter().flat_map(|it| it.fields()) {
        if let Transform::Unknown(name) = field.transform() {
            return Err(err!(
                InvalidInput,
                "it cannot be added, because the partition field {} has the unknown transform {}",
                quoted(field.name()),
                quoted(name)
            ));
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
            let is_key =
                |id| table.schemas().iter().rev().any(|schema| schema.is_key_column(id, true));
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

/// Whether a vector that passed [`check_positions`] deletes every row of the file.
pub(super) fn covers(vector: &DeletionVector, file: &DataFile<'_>) -> bool {
    !vector.is_empty() && u64::try_from(file.record_count()) == Ok(vector.cardinality())
}
