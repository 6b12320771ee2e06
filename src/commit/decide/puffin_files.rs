//! Finding the Puffin files that a commit leaves without a live vector.
//!
//! When Java expires a snapshot, it deletes the file of each of its deleted entries, even a Puffin
//! file that still has live vectors. So a vector gets such an entry only if all the others in its
//! file go with it.

use std::collections::{BTreeMap, HashSet};

use crate::error::Result;
use crate::manifest::DataFile;
use crate::puffin::MAGIC;
use crate::storage::{Storage, on_threads};

/// The Puffin files in which the `removed` vectors cover everything between the magic bytes at the
/// start and those of the footer, so that there can be no other vector.
pub(super) fn unused_puffin_files<'a>(
    storage: &dyn Storage,
    removed: impl Iterator<Item = &'a DataFile<'static>>,
) -> Result<HashSet<&'a str>> {
    let mut ranges = BTreeMap::<&str, Vec<_>>::new();
    for vector in removed.filter(|file| file.is_deletion_vector()) {
        let range = vector.content_offset().zip(vector.content_size_in_bytes());
        ranges.entry(vector.file_path()).or_default().extend(range);
    }
    // Where a file's removed vectors end, if they follow each other from its start without a gap.
    let end = |(path, mut ranges): (&'a str, Vec<(i64, i64)>)| {
        ranges.sort_unstable();
        let follow = |end: i64, (start, size)| (start == end).then(|| end.checked_add(size))?;
        Some((path, u64::try_from(ranges.into_iter().try_fold(MAGIC.len() as i64, follow)?).ok()?))
    };
    let ends = Vec::from_iter(ranges.into_iter().filter_map(end));
    // A file that cannot be read counts as in use. At worst it is left behind as an orphan.
    let paths = on_threads(storage.concurrency(), &ends, |&(path, end)| {
        let next = storage.read_range(path, end, MAGIC.len() as u64);
        Ok(next.is_ok_and(|bytes| bytes == MAGIC).then_some(path))
    })?;
    Ok(paths.into_iter().flatten().collect())
}
