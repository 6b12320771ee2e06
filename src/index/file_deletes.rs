//! Looking up the deletes of one data file in columnar manifests, without decoding all the others.

use std::sync::Arc;

use super::columnar::{Columnar, hashes, path_hash};
use crate::error::Result;
use crate::manifest::{ManifestEntry, ManifestFile};
use crate::storage::in_file;
use crate::walk::referenced_file;

/// The vectors and position delete files that are each for one data file, by the hash of its path.
#[derive(Default)]
pub(crate) struct DeletesByPath {
    manifests: Vec<(ManifestFile, Arc<Columnar>)>,
    /// The hash, the manifest and the row of each delete, in the order of their buckets.
    rows: Vec<(u32, u32, u32)>,
    /// Where each bucket starts in `rows`, and where the last ends.
    bucket_starts: Vec<usize>,
}

impl DeletesByPath {
    /// The manifests must have all their row pages.
    pub(crate) fn new(manifests: Vec<(ManifestFile, Arc<Columnar>)>) -> Self {
        let all = || {
            manifests.iter().zip(0..).flat_map(|((_, columnar), manifest)| {
                let rows = hashes(&columnar.hashes).zip(0..).filter(|&(hash, _)| hash != 0);
                rows.map(move |(hash, row)| (hash, manifest, row))
            })
        };
        // A counting sort into about one bucket for each row. It is several times as fast as
        // filling a hash map, and this is most of the work of a selective plan.
        let count = all().count();
        let mut bucket_starts = vec![0; count + 1];
        all().for_each(|(hash, ..)| bucket_starts[bucket(hash, count)] += 1);
        let mut end = 0;
        for start in &mut bucket_starts {
            end += *start;
            *start = end;
        }
        let mut rows = vec![(0, 0, 0); count];
        for row in all() {
            let start = &mut bucket_starts[bucket(row.0, count)];
            *start -= 1;
            rows[*start] = row;
        }
        Self { manifests, rows, bucket_starts }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Passes each delete that is for the data file at `path` to `take`.
    pub(crate) fn for_each(
        &self,
        path: &str,
        mut take: impl FnMut(&ManifestEntry<'_>),
    ) -> Result<()> {
        let hash = path_hash(path.as_bytes());
        let bucket = bucket(hash, self.rows.len());
        let Some(&[start, end]) = self.bucket_starts.get(bucket..bucket + 2) else { return Ok(()) };
        for &(_, manifest, row) in self.rows[start..end].iter().filter(|row| row.0 == hash) {
            let (listed, columnar) = &self.manifests[manifest as usize];
            let found = columnar.for_each_entry(listed, &[row], &[], |entry| {
                // Two paths can have one hash.
                if referenced_file(entry.data_file()) == Some(path.as_bytes()) {
                    take(entry);
                }
                Ok(())
            });
            found.map_err(in_file(listed.manifest_path()))?;
        }
        Ok(())
    }
}

/// Scales a hash to a number below `buckets`.
#[inline]
fn bucket(hash: u32, buckets: usize) -> usize {
    ((u128::from(hash) * buckets as u128) >> 32) as usize
}
