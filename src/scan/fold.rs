//! A scan's fold over a manifest: it runs the filter on each entry, and makes tasks.
//!
//! Entries from a cache or an index go through the same fold, which is why they give the same tasks.

use std::borrow::Cow;
use std::sync::Arc;

use super::context::{Pass, ScanContext};
use super::deletes::FoundDeletes;
use super::report::{Decision, PruningCounts};
use super::sums::Aggregates;
use super::task::FileScanTask;
use crate::error::{Result, ensure, err, quoted};
use crate::expr::{Pruner, Pruners, Verdict};
use crate::index::Columnar;
use crate::manifest::{ManifestContent, ManifestEntry, ManifestPart, ManifestReader, Status};
use crate::storage::in_file;
use crate::table::ListedManifest;
use crate::types::PartitionSpec;
use crate::walk::{DeleteRuns, Fold, Walk, WalkEnd};

/// A manifest that the scan needs, and its index in the manifest list.
pub(super) type Chosen = (usize, Arc<ListedManifest>);

/// What some entries hold for the scan.
#[derive(Default)]
pub(super) struct Found {
    pub(super) tasks: Vec<FileScanTask>,
    pub(super) deletes: FoundDeletes,
    pub(super) aggregates: Aggregates,
}

impl Found {
    pub(super) fn append(&mut self, mut other: Self) {
        // Usually there is one part, whose tasks then need not be copied.
        if self.tasks.is_empty() {
            self.tasks = other.tasks;
        } else {
            self.tasks.append(&mut other.tasks);
        }
        self.deletes.append(other.deletes);
        self.aggregates.merge(other.aggregates);
    }
}

/// What a manifest, or a part of one, holds for the scan.
#[derive(Default)]
pub(super) struct PartOutput {
    pub(super) found: Found,
    pub(super) counts: PruningCounts,
    /// The indexes of the tasks whose row ids were inherited. Those ids were counted as if this part
    /// came first, so the planner adds what the earlier parts used.
    pub(super) tasks_with_inherited_row_ids: Vec<usize>,
    pub(super) end: WalkEnd,
}

/// Some rows of a columnar manifest, among those that [`Pass::select`] chose.
pub(super) struct Selection {
    pub(super) manifest: Arc<ListedManifest>,
    pub(super) columnar: Arc<Columnar>,
    pub(super) rows: Vec<u32>,
    /// In the first selection from a manifest, how many of its rows were not chosen.
    pub(super) other_rows: Option<u64>,
    /// In the first selection from a manifest whose file is not read, its index in the list and
    /// what served it.
    pub(super) served: Option<(usize, Decision)>,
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
            served: None,
        })
    }
}

impl ScanContext {
    pub(super) fn read_part(
        &self,
        manifest: &ListedManifest,
        bytes: &[u8],
        part: Option<ManifestPart>,
        pass: &Pass,
    ) -> Result<PartOutput> {
        let walk = Walk::of_part(manifest, bytes, part, &self.specs)?;
        let mut output = PartOutput::default();
        let mut fold = self.fold(walk.spec.id(), manifest.file.content(), pass, &mut output)?;
        output.end = walk.fold(&mut fold)?;
        Ok(output)
    }

    /// What the selected rows hold. Their row ids are final.
    pub(super) fn read_selections(
        &self,
        selections: &[Selection],
        pass: &Pass,
    ) -> Result<PartOutput> {
        let mut output = PartOutput::default();
        let is_data = |it: &&Selection| it.manifest.file.content() == ManifestContent::Data;
        if pass.question.is_none() && pass.hit_by.is_none() {
            let rows = selections.iter().filter(is_data).map(|it| it.rows.len());
            output.found.tasks.reserve(rows.sum());
        }
        for selection in selections {
            let location = selection.manifest.file.manifest_path();
            self.read_selection(selection, pass, &mut output).map_err(in_file(location))?;
        }
        Ok(output)
    }

    fn read_selection(
        &self,
        selection: &Selection,
        pass: &Pass,
        output: &mut PartOutput,
    ) -> Result<()> {
        let Selection { manifest, columnar, rows, other_rows, .. } = selection;
        let listed = &manifest.file;
        let mut fold = self.fold(listed.partition_spec_id(), listed.content(), pass, output)?;
        columnar.for_each_entry(listed, rows, &pass.columns, |entry| fold.entry(0, entry))?;

        output.end.manifest_entries = columnar.counts().0.into();
        let Some(other_rows) = *other_rows else { return Ok(()) };
        output.counts.files += other_rows;
        if listed.content() == ManifestContent::Data {
            output.counts.files_skipped_by_metrics += other_rows;
        } else if other_rows > 0 {
            output.counts.files_kept += other_rows;
            output.found.deletes.undecoded.push((listed.clone(), Arc::clone(columnar)));
        }
        Ok(())
    }

    fn fold<'a>(
        &'a self,
        spec_id: i32,
        content: ManifestContent,
        pass: &'a Pass,
        output: &'a mut PartOutput,
    ) -> Result<ScanFold<'a>> {
        let unknown =
            || err!(Corrupt, "its partition spec, {spec_id}, is not in the table's metadata");
        let pruner_of = |pruners: &'a Pruners| pruners.get(spec_id).ok_or_else(unknown);
        Ok(ScanFold {
            context: self,
            spec: self.specs.iter().find(|spec| spec.id() == spec_id).ok_or_else(unknown)?,
            pruner: pruner_of(pass.pruners(self))?,
            residuals: self.residuals.then(|| pruner_of(&self.pruners)).transpose()?,
            content,
            pass,
            has_deletes: !pass.deletes.is_empty(),
            takes_all: pass.appended_by.is_none()
                && pass.hit_by.is_none()
                && pass.question.is_none(),
            partition_key: Vec::new(),
            has_new_task: false,
            output,
        })
    }
}

struct ScanFold<'a> {
    context: &'a ScanContext,
    spec: &'a PartitionSpec,
    pruner: Cow<'a, Pruner>,
    /// If tasks carry residuals, the pruner of the scan's own filter, whether it was narrowed or not.
    residuals: Option<Cow<'a, Pruner>>,
    content: ManifestContent,
    pass: &'a Pass,
    has_deletes: bool,
    /// Whether every data file that passes the filter becomes a task.
    takes_all: bool,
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
                self.output.found.deletes.entries.push(entry.clone().into_owned());
            }
            Verdict::Keep => {
                if !self.takes_all && !self.becomes_task(entry)? {
                    return Ok(());
                }
                self.output.counts.files_kept += 1;
                let deletes = self.deletes_for(entry)?;
                let residual = self.residuals.as_ref().map(|pruner| pruner.shared_residual(file));
                let entry = entry.trimmed(&self.pass.statistics);
                self.output.found.tasks.push(FileScanTask { entry, deletes, residual });
                self.has_new_task = true;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn between_entries(&mut self, reader: &mut ManifestReader<'_>) -> Result<()> {
        if std::mem::take(&mut self.has_new_task) && reader.last_inherited_row_id() {
            self.output.tasks_with_inherited_row_ids.push(self.output.found.tasks.len() - 1);
        }
        Ok(())
    }
}

impl ScanFold<'_> {
    #[inline(always)]
    fn deletes_for(&mut self, entry: &ManifestEntry<'_>) -> Result<DeleteRuns> {
        if !self.has_deletes {
            return Ok(DeleteRuns::new());
        }
        self.pass.deletes.of(entry, &self.context.pruners, &mut self.partition_key)
    }

    /// False for a data file that the pass does not want, or that it only adds to its aggregates.
    #[inline(never)]
    fn becomes_task(&mut self, entry: &ManifestEntry<'_>) -> Result<bool> {
        let (pass, file) = (self.pass, entry.data_file());
        if let Some(snapshots) = &pass.appended_by {
            let added_by = entry.snapshot_id().filter(|_| entry.status() == Status::Added);
            if !added_by.is_some_and(|id| snapshots.contains(&id)) {
                return Ok(false);
            }
        }
        if let Some(deletes) = &pass.hit_by {
            return deletes.hit(entry, &mut self.partition_key);
        }
        let Some(question) = &pass.question else { return Ok(true) };
        let deletes = self.deletes_for(entry)?;
        let is_whole = self.context.pruners.filter.is_absent || self.pruner.must_match_file(file);
        let (output, key) = (&mut *self.output, &mut self.partition_key);
        output.counts.files_kept += 1;
        output.found.aggregates.add_file(question, (file, self.spec), &deletes, is_whole, key);
        Ok(false)
    }
}
