//! A scan's fold over a manifest: it runs the filter on each entry, and makes tasks.
//!
//! Entries from a cache or an index go through the same fold, which is why they give the same tasks.

use std::borrow::Cow;
use std::sync::Arc;

use super::context::{DataContext, ScanContext};
use super::{FileScanTask, PruningCounts};
use crate::error::{Result, ensure, err, quoted};
use crate::expr::{Pruner, Verdict};
use crate::index::Columnar;
use crate::manifest::{ManifestContent, ManifestEntry, ManifestFile, ManifestPart, ManifestReader};
use crate::storage::in_file;
use crate::table::ListedManifest;
use crate::walk::{DeleteRuns, Fold, Walk, WalkEnd};

/// What a manifest, or a part of one, holds for the scan.
#[derive(Default)]
pub(super) struct PartOutput {
    pub(super) tasks: Vec<FileScanTask>,
    pub(super) deletes: Vec<ManifestEntry<'static>>,
    pub(super) counts: PruningCounts,
    /// The indexes of the tasks whose row ids were inherited. Those ids were counted as if this part
    /// came first, so the planner adds what the earlier parts used.
    pub(super) tasks_with_inherited_row_ids: Vec<usize>,
    pub(super) end: WalkEnd,
    /// Manifests of deletes whose other rows are to be looked up by path.
    pub(super) undecoded: Vec<(ManifestFile, Arc<Columnar>)>,
}

/// Some rows of a columnar manifest, among those that [`Columnar::select`] chose.
pub(super) struct Selection {
    pub(super) manifest: Arc<ListedManifest>,
    pub(super) columnar: Arc<Columnar>,
    pub(super) rows: Vec<u32>,
    /// In the first selection from a manifest, how many of its rows were not chosen.
    pub(super) other_rows: Option<u64>,
}

impl Selection {
    /// Divides the chosen `rows` into selections of at most `size`. There is always at least one.
    pub(super) fn divide(
        manifest: &Arc<ListedManifest>,
        columnar: &Arc<Columnar>,
        rows: &[u32],
        size: usize,
    ) -> impl Iterator<Item = Self> {
        let other_rows = u64::from(columnar.counts().1) - rows.len() as u64;
        let chunks = rows.chunks(size).chain(rows.is_empty().then_some(rows));
        chunks.enumerate().map(move |(index, rows)| Self {
            manifest: Arc::clone(manifest),
            columnar: Arc::clone(columnar),
            rows: rows.to_vec(),
            other_rows: (index == 0).then_some(other_rows),
        })
    }
}

impl ScanContext {
    pub(super) fn read_part(
        &self,
        manifest: &ListedManifest,
        bytes: &[u8],
        part: Option<ManifestPart>,
        data: &DataContext,
    ) -> Result<PartOutput> {
        let walk = Walk::of_part(manifest, bytes, part, &self.specs)?;
        let mut output = PartOutput::default();
        let mut fold = self.fold(walk.spec.id(), manifest.file.content(), data, &mut output)?;
        output.end = walk.fold(&mut fold)?;
        Ok(output)
    }

    /// What the selected rows hold. Their row ids are final.
    pub(super) fn read_selections(
        &self,
        selections: &[Selection],
        data: &DataContext,
    ) -> Result<PartOutput> {
        let mut output = PartOutput::default();
        let is_data = |it: &&Selection| it.manifest.file.content() == ManifestContent::Data;
        output.tasks.reserve(selections.iter().filter(is_data).map(|it| it.rows.len()).sum());
        for selection in selections {
            let location = selection.manifest.file.manifest_path();
            self.read_selection(selection, data, &mut output).map_err(in_file(location))?;
        }
        Ok(output)
    }

    fn read_selection(
        &self,
        selection: &Selection,
        data: &DataContext,
        output: &mut PartOutput,
    ) -> Result<()> {
        let Selection { manifest, columnar, rows, other_rows } = selection;
        let listed = &manifest.file;
        let mut fold = self.fold(listed.partition_spec_id(), listed.content(), data, output)?;
        columnar.for_each_entry(listed, rows, &data.columns, |entry| fold.entry(0, entry))?;

        output.end.manifest_entries = columnar.counts().0.into();
        let Some(other_rows) = *other_rows else { return Ok(()) };
        output.counts.files += other_rows;
        if listed.content() == ManifestContent::Data {
            output.counts.files_skipped_by_metrics += other_rows;
        } else if other_rows > 0 {
            output.counts.files_kept += other_rows;
            output.undecoded.push((listed.clone(), Arc::clone(columnar)));
        }
        Ok(())
    }

    fn fold<'a>(
        &'a self,
        spec_id: i32,
        content: ManifestContent,
        data: &'a DataContext,
        output: &'a mut PartOutput,
    ) -> Result<ScanFold<'a>> {
        let (pruner, partition_key) = (self.pruner(spec_id)?, Vec::new());
        Ok(ScanFold {
            context: self,
            pruner,
            content,
            data,
            has_deletes: !data.deletes.is_empty() || !data.deletes_by_path.is_empty(),
            partition_key,
            has_new_task: false,
            output,
        })
    }

    fn pruner(&self, id: i32) -> Result<Cow<'_, Pruner>> {
        let unknown = || err!(Corrupt, "its partition spec, {id}, is not in the table's metadata");
        self.pruners.get(id).ok_or_else(unknown)
    }
}

struct ScanFold<'a> {
    context: &'a ScanContext,
    pruner: Cow<'a, Pruner>,
    content: ManifestContent,
    data: &'a DataContext,
    has_deletes: bool,
    /// Scratch space for looking up deletes.
    partition_key: Vec<u8>,
    /// Whether the last entry became a task.
    has_new_task: bool,
    output: &'a mut PartOutput,
}

impl Fold for ScanFold<'_> {
    #[inline(always)]
    fn entry(&mut self, _: u64, entry: &ManifestEntry<'_>) -> Result<()> {
        if !entry.is_alive() {
            return Ok(());
        }
        let (file, content) = (entry.data_file(), self.content);
        ensure!(
            file.content().manifest_content() == content,
            Corrupt,
            "a manifest of {content} lists {}, a file of {}",
            quoted(file.file_path()),
            file.content()
        );
        let counts = &mut self.output.counts;
        counts.files += 1;
        match self.pruner.judge(file) {
            Verdict::WrongPartition => counts.files_skipped_by_partition += 1,
            Verdict::WrongMetrics => counts.files_skipped_by_metrics += 1,
            Verdict::Keep if content == ManifestContent::Deletes => {
                counts.files_kept += 1;
                self.output.deletes.push(entry.clone().into_owned());
            }
            Verdict::Keep => {
                counts.files_kept += 1;
                let deletes =
                    if self.has_deletes { self.deletes_for(entry)? } else { DeleteRuns::new() };
                let residual = self.context.residuals.then(|| self.pruner.shared_residual(file));
                let entry = entry.trimmed(&self.context.statistics);
                self.output.tasks.push(FileScanTask { entry, deletes, residual });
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

impl ScanFold<'_> {
    /// The deletes of a data file, including those that are decoded only now. Those must pass the
    /// filter too, as they would have if their manifest had been read.
    fn deletes_for(&mut self, entry: &ManifestEntry<'_>) -> Result<DeleteRuns> {
        if self.data.deletes_by_path.is_empty() {
            return self.data.deletes.deletes_for(entry, &mut self.partition_key);
        }
        let (context, mut found) = (self.context, Vec::new());
        self.data.deletes_by_path.for_each(entry.data_file().file_path(), |delete| {
            let file = delete.data_file();
            let pruner = file.spec_id().and_then(|id| context.pruners.get(id));
            if pruner.is_none_or(|pruner| pruner.may_match_file(file)) {
                found.push(delete.trimmed(&context.statistics));
            }
        })?;
        match found.is_empty() {
            true => self.data.deletes.deletes_for(entry, &mut self.partition_key),
            false => self.data.deletes.deletes_with(entry, &mut self.partition_key, found),
        }
    }
}
