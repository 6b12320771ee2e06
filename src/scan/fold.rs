//! A scan's fold over a manifest: it runs the filter on each entry, and makes tasks.

use std::sync::Arc;

use super::{FileScanTask, PruningCounts};
use crate::error::{Result, ensure, quoted};
use crate::expr::{BoundFilter, Pruner, Pruners, Range, Verdict};
use crate::manifest::{ManifestContent, ManifestEntry, ManifestPart, ManifestReader};
use crate::table::ListedManifest;
use crate::types::PartitionSpec;
use crate::walk::{DeleteIndex, Fold, Walk, WalkEnd};

/// What all the jobs of a scan share.
pub(super) struct ScanContext {
    pub(super) filter: Arc<BoundFilter>,
    pub(super) specs: Box<[PartitionSpec]>,
    pub(super) pruners: Pruners,
    /// Whether tasks carry their residuals.
    pub(super) residuals: bool,
    /// The sorted ids of the columns whose metrics tasks keep.
    pub(super) statistics: Vec<i32>,
}

/// A manifest that the scan has chosen to read.
pub(super) struct ChosenManifest {
    /// Its index in the manifest list.
    pub(super) index: usize,
    pub(super) manifest: ListedManifest,
    /// Whether the cache lacks its ranges for some of the filter's columns.
    pub(super) fills_cache: bool,
}

/// What a manifest, or a part of one, holds for the scan.
#[derive(Default)]
pub(super) struct PartOutput {
    pub(super) tasks: Vec<FileScanTask>,
    pub(super) deletes: Vec<ManifestEntry<'static>>,
    pub(super) counts: PruningCounts,
    /// The indexes of the tasks whose row ids were inherited. Those ids were counted as if this part
    /// came first, so the planner adds what the earlier parts used.
    pub(super) tasks_with_inherited_row_ids: Vec<usize>,
    /// For each of the filter's columns, its range over all live files, if the cache lacks it.
    pub(super) ranges: Vec<Range<'static>>,
    pub(super) end: WalkEnd,
}

impl ScanContext {
    pub(super) fn read_part(
        &self,
        chosen: &ChosenManifest,
        bytes: &[u8],
        part: Option<ManifestPart>,
        delete_index: &DeleteIndex,
    ) -> Result<PartOutput> {
        let walk = Walk::of_part(&chosen.manifest, bytes, part, &self.specs)?;
        let cached_columns = if chosen.fills_cache { self.filter.columns.len() } else { 0 };
        let pruner = self.pruners.get(walk.spec.id()).expect("every spec has a pruner");
        let mut fold = ScanFold {
            context: self,
            pruner: &pruner,
            content: chosen.manifest.file.content(),
            delete_index,
            partition_key: Vec::new(),
            has_new_task: false,
            output: PartOutput { ranges: vec![Range::EMPTY; cached_columns], ..Default::default() },
        };
        let end = walk.fold(&mut fold)?;
        let mut output = PartOutput { end, ..fold.output };
        output.counts.files_kept = (output.tasks.len() + output.deletes.len()) as u64;
        Ok(output)
    }
}

struct ScanFold<'a> {
    context: &'a ScanContext,
    pruner: &'a Pruner,
    content: ManifestContent,
    delete_index: &'a DeleteIndex,
    /// Scratch space for looking up deletes.
    partition_key: Vec<u8>,
    /// Whether the last entry became a task.
    has_new_task: bool,
    output: PartOutput,
}

impl Fold for ScanFold<'_> {
    #[inline(always)]
    fn entry(&mut self, _: u64, entry: ManifestEntry<'_>) -> Result<()> {
        if !entry.is_alive() {
            return Ok(());
        }
        let (file, content, output) = (entry.data_file(), self.content, &mut self.output);
        ensure!(
            file.content().manifest_content() == content,
            Corrupt,
            "a manifest of {content} lists {}, a file of {}",
            quoted(file.file_path()),
            file.content()
        );
        for (range, column) in output.ranges.iter_mut().zip(&self.context.filter.columns) {
            range.widen(&column.range(file, true));
        }
        output.counts.files += 1;
        match (self.pruner.judge(file), content) {
            (Verdict::WrongPartition, _) => output.counts.files_skipped_by_partition += 1,
            (Verdict::WrongMetrics, _) => output.counts.files_skipped_by_metrics += 1,
            (Verdict::Keep, ManifestContent::Deletes) => output.deletes.push(entry.into_owned()),
            (Verdict::Keep, ManifestContent::Data) => {
                let deletes = self.delete_index.deletes_for(&entry, &mut self.partition_key)?;
                let residual = self.context.residuals.then(|| self.pruner.shared_residual(file));
                let entry = entry.trimmed(&self.context.statistics);
                output.tasks.push(FileScanTask { entry, deletes, residual });
                self.has_new_task = true;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn between_entries(&mut self, reader: &mut ManifestReader<'_>) -> Result<()> {
        if std::mem::take(&mut self.has_new_task) && reader.last_inherited_row_id() {
            self.output.tasks_with_inherited_row_ids.push(self.output.tasks.len() - 1);
        }
        Ok(())
    }
}
