//! Running a scan's filter over the entries of a manifest.

use std::collections::HashMap;
use std::sync::Arc;

use super::deletes::DeleteIndex;
use super::{FileScanTask, PruningCounts};
use crate::error::{Result, ensure, quoted};
use crate::expr::{BoundFilter, Pruner, Range, Verdict};
use crate::manifest::{ManifestContent, ManifestEntry, ManifestReader};
use crate::table::ListedManifest;
use crate::types::PartitionSpec;

/// What all the jobs of a scan share.
pub(super) struct Sieve {
    pub(super) filter: Arc<BoundFilter>,
    pub(super) specs: Box<[PartitionSpec]>,
    /// One for each spec, by its id.
    pub(super) pruners: HashMap<i32, Pruner>,
    /// The sorted ids of the columns whose metrics tasks keep.
    pub(super) statistics: Vec<i32>,
}

/// A manifest that is to be read.
pub(super) struct Assignment {
    /// Tells the manifests of a scan apart.
    pub(super) number: usize,
    pub(super) manifest: ListedManifest,
    /// Whether the cache wants the ranges of the filter's columns.
    pub(super) learn: bool,
}

/// What a run of a manifest's blocks held.
#[derive(Default)]
pub(super) struct Sifted {
    pub(super) tasks: Vec<FileScanTask>,
    pub(super) deletes: Vec<ManifestEntry<'static>>,
    pub(super) counts: PruningCounts,
    /// How many entries the whole manifest has, deleted ones included.
    pub(super) manifest_entries: i64,
    /// Row ids were counted as if these blocks came first. These are the tasks that took theirs
    /// from the count, and how far it went.
    pub(super) numbered_tasks: Vec<usize>,
    pub(super) numbered_rows: i64,
    /// For each of the filter's columns, if the cache wants them.
    pub(super) ranges: Vec<Range<'static>>,
}

impl Sieve {
    pub(super) fn sift(
        &self,
        reader: ManifestReader<'_>,
        job: &Assignment,
        index: &DeleteIndex,
    ) -> Result<Sifted> {
        let (mut reader, spec) = job.manifest.adopt(reader, &self.specs)?;
        let (pruner, content) = (&self.pruners[&spec.id()], job.manifest.file.content());
        let (mut sifted, mut key) = (Sifted::default(), Vec::new());
        if job.learn {
            sifted.ranges = vec![Range::EMPTY; self.filter.columns.len()];
        }
        while let Some(entry) = reader.next_entry()? {
            if !entry.is_alive() {
                continue;
            }
            let file = entry.data_file();
            let listed = file.content().manifest_content() == content;
            ensure!(
                listed,
                Corrupt,
                "a manifest of {content} lists {}, a file of {}",
                quoted(file.file_path()),
                file.content()
            );
            for (range, column) in sifted.ranges.iter_mut().zip(&self.filter.columns) {
                range.widen(&column.range(file, true));
            }
            sifted.counts.files += 1;
            match (pruner.judge(file), content) {
                (Verdict::WrongPartition, _) => sifted.counts.files_skipped_by_partition += 1,
                (Verdict::WrongMetrics, _) => sifted.counts.files_skipped_by_metrics += 1,
                (Verdict::Keep, ManifestContent::Deletes) => {
                    sifted.deletes.push(entry.into_owned())
                }
                (Verdict::Keep, ManifestContent::Data) => {
                    let deletes = index.deletes_for(&entry, &mut key)?;
                    sifted
                        .tasks
                        .push(FileScanTask { entry: entry.trimmed(&self.statistics), deletes });
                    drop(entry);
                    sifted
                        .numbered_tasks
                        .extend(reader.numbered_last().then_some(sifted.tasks.len() - 1));
                }
            }
        }
        sifted.counts.files_kept = (sifted.tasks.len() + sifted.deletes.len()) as u64;
        sifted.numbered_rows = reader.numbered_rows();
        sifted.manifest_entries = reader.entries_read();
        Ok(sifted)
    }
}
