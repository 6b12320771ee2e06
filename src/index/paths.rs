//! Finding out from an index which manifests cannot have some paths.

use super::columnar::{PathHashes, hashes};
use super::location::Index;
use super::reader::IndexReader;
use crate::error::Result;
use crate::table::{ListedManifest, Table};

/// For each manifest, whether the index shows that it has no live data file at any of `paths`, and
/// no delete file that may apply to one.
pub(crate) fn manifests_without<'a>(
    table: &Table,
    index: &Index,
    manifests: &[&ListedManifest],
    paths: impl Iterator<Item = &'a [u8]>,
) -> Result<Vec<bool>> {
    let wanted = PathHashes::new(paths);
    let mut reader = IndexReader::new(index, table.metadata());
    reader.read_blocking(table.storage())?;
    while !reader.load_directories(&[]) {
        reader.read_blocking(table.storage())?;
    }
    let slots = Vec::from_iter(manifests.iter().map(|manifest| reader.find(&manifest.file)));
    slots.iter().flatten().for_each(|&slot| reader.request_hashes(slot));
    reader.read_blocking(table.storage())?;
    let lacks_all = |slot| {
        let page = reader.take_hashes(slot?)?;
        // A delete file with the hash 0 may apply to any data file.
        Some(!hashes(&page).any(|hash| hash == 0 || wanted.contains(hash)))
    };
    Ok(slots.into_iter().map(lacks_all).map(|lacks| lacks.unwrap_or(false)).collect())
}
