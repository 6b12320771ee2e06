//! The planner: a state machine that its caller feeds with files.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use super::choice::{Choice, Chooser};
use super::fold::{ChosenManifest, PartOutput, ScanContext};
use super::job::{Contents, Input};
use super::{
    Decision, FileScanTask, Job, JobOutput, ManifestCache, ManifestDecision, PruningCounts,
    ScanReport,
};
use crate::error::{Result, ensure, err, quoted};
use crate::expr::Range;
use crate::manifest::{ManifestContent, ManifestEntry};
use crate::table::{ListedManifest, Snapshot, TableMetadata};
use crate::walk::{DeleteIndex, KeyColumns};

/// Plans a scan without any I/O of its own: it hands out [`Job`]s and takes their outputs back.
///
/// First comes the manifest list, then all the delete manifests, then the data manifests. Within a
/// round, jobs may be fetched and run at the same time. Drop the planner to stop early.
///
/// Locations are as the table records them, so for a copied table, replace
/// [`TableMetadata::location`] with the copy's. If a read fails, try it again or drop the planner.
/// The crate's `examples/async_scan.rs` drives one from tokio.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// # let metadata_location = table.metadata_location();
/// let fetch = |location: &str| std::fs::read(location);
/// let metadata = TableMetadata::from_json(&fetch(metadata_location)?)?;
/// let mut planner = metadata.scan().filter("id > 150".parse()?).planner()?;
/// let mut tasks = Vec::new();
/// while let Some(job) = planner.next_job() {
///     let bytes = fetch(job.location())?;
///     tasks.extend(planner.complete(job.run(&bytes))?);
/// }
/// assert!(planner.is_done());
///
/// // A deletion vector is a range of its file.
/// let vector = tasks[0].deletion_vector_file().unwrap();
/// let (offset, size) = vector.content_offset().zip(vector.content_size_in_bytes()).unwrap();
/// let blob = &fetch(vector.file_path())?[offset as usize..][..size as usize];
/// assert!(DeletionVector::from_entry(vector, blob)?.contains(7));
/// # Ok::<(), Error>(())
/// ```
pub struct Planner {
    context: Arc<ScanContext>,
    cache: Option<ManifestCache>,
    explain: bool,
    report: ScanReport,
    /// The jobs of this round that have not been handed out yet.
    ready: VecDeque<Input>,
    /// How many jobs of this round are not complete, whether handed out or not.
    unfinished: usize,
    /// The data manifests. They are read last, since a task needs all the deletes to be known.
    next_round: Vec<ChosenManifest>,
    /// The delete files found so far.
    deletes: Vec<ManifestEntry<'static>>,
    key_columns: KeyColumns,
    /// The manifests of which some parts are complete, by their index in the list.
    partial: HashMap<usize, PartialManifest>,
    failed: bool,
}

/// A manifest of which some parts are complete. Parts are taken in order, because row ids run on
/// from one to the next.
#[derive(Default)]
struct PartialManifest {
    next_part: usize,
    /// The parts that were completed before their turn.
    early: BTreeMap<usize, Box<PartOutput>>,
    inherited_row_ids: i64,
    entries: i64,
    live_entries: i64,
    ranges: Vec<Range<'static>>,
}

impl Planner {
    pub(super) fn new(
        context: ScanContext,
        metadata: &TableMetadata,
        snapshot: Option<&Snapshot>,
        cache: Option<ManifestCache>,
        explain: bool,
    ) -> Result<Self> {
        let mut planner = Self {
            context: Arc::new(context),
            cache,
            explain,
            report: ScanReport {
                snapshot_id: snapshot.map(Snapshot::snapshot_id),
                ..ScanReport::default()
            },
            ready: VecDeque::new(),
            unfinished: 0,
            next_round: Vec::new(),
            deletes: Vec::new(),
            key_columns: KeyColumns::of(metadata),
            partial: HashMap::new(),
            failed: false,
        };
        match snapshot {
            Some(snapshot) if snapshot.manifest_list().is_some() => {
                planner.start_round([Input::List(Arc::new(snapshot.clone()))]);
            }
            Some(snapshot) => {
                planner.choose(snapshot.unlisted_manifests()?);
                planner.advance()?;
            }
            None => {}
        }
        Ok(planner)
    }

    /// A job that can run now. `None` means that the plan is [done](Self::is_done), has failed, or
    /// is waiting for the output of a job that it has handed out.
    pub fn next_job(&mut self) -> Option<Job> {
        let input = self.ready.pop_front().filter(|_| !self.failed)?;
        Some(Job { context: Arc::clone(&self.context), input })
    }

    /// Takes a job's output, and returns the tasks that are now known.
    ///
    /// # Errors
    /// If the job's file was damaged, which the message names, or the snapshot's deletes
    /// contradict each other. The plan is then never done, and the tasks so far are incomplete.
    pub fn complete(&mut self, output: JobOutput) -> Result<Vec<FileScanTask>> {
        ensure!(
            Arc::ptr_eq(&output.context, &self.context),
            InvalidInput,
            "the output is of another planner's job"
        );
        ensure!(!self.failed, InvalidInput, "the plan has already failed");
        // Any early return, or a panic, leaves the plan marked as failed.
        self.failed = true;
        self.report.bytes_read += output.bytes_read;
        let mut tasks = Vec::new();
        match output.contents? {
            Contents::List(snapshot, list) => {
                self.unfinished -= 1;
                for warning in list.warnings {
                    self.report.warn(snapshot.manifest_list().unwrap_or_default(), warning);
                }
                self.choose(list.manifests);
            }
            Contents::Part { chosen, index, parts, output } => {
                let mut partial = self.partial.remove(&chosen.index).unwrap_or_default();
                partial.early.insert(index, output);
                while let Some(output) = partial.early.remove(&partial.next_part) {
                    self.take_part(&chosen, &mut partial, *output, &mut tasks)?;
                }
                if partial.next_part < parts {
                    self.partial.insert(chosen.index, partial);
                } else {
                    self.finish_manifest(&chosen, partial);
                }
            }
        }
        self.advance()?;
        self.failed = false;
        Ok(tasks)
    }

    /// Whether every job is complete, so that the tasks returned are the whole plan.
    pub fn is_done(&self) -> bool {
        self.unfinished == 0 && !self.failed
    }

    /// What has been seen and skipped so far.
    pub fn report(&self) -> &ScanReport {
        &self.report
    }

    fn start_round(&mut self, jobs: impl IntoIterator<Item = Input>) {
        self.ready.extend(jobs);
        self.unfinished = self.ready.len();
    }

    /// Starts the round of the data manifests, once all the delete manifests are complete.
    fn advance(&mut self) -> Result<()> {
        if self.unfinished == 0 && !self.next_round.is_empty() {
            let (context, deletes) = (&self.context, std::mem::take(&mut self.deletes));
            let delete_index = Arc::new(DeleteIndex::new(
                deletes,
                &context.specs,
                &self.key_columns,
                &context.statistics,
            )?);
            let jobs = std::mem::take(&mut self.next_round);
            self.start_round(
                jobs.into_iter()
                    .map(|job| Input::Manifest(Arc::new(job), Arc::clone(&delete_index))),
            );
        }
        Ok(())
    }

    /// Decides which manifests to open, and starts the round of the delete manifests.
    fn choose(&mut self, manifests: Vec<ListedManifest>) {
        let (context, cache, explain) = (&*self.context, self.cache.as_ref(), self.explain);
        let choices = Chooser { context, cache, explain }.choose_all(&manifests);
        let mut deletes = Vec::new();
        for (index, (manifest, choice)) in manifests.into_iter().zip(choices).enumerate() {
            let Choice { decision, fills_cache, reason } = choice;
            let (content, location) = (manifest.file.content(), manifest.file.manifest_path());
            self.report.manifests.extend(reason.map(|reason| ManifestDecision {
                location: location.into(),
                decision,
                reason,
            }));
            let counts = counts_of(&mut self.report, content);
            counts.manifests += 1;
            match (decision, content) {
                (Decision::SkippedByCounts, _) => counts.manifests_skipped_by_counts += 1,
                (Decision::SkippedBySummaries, _) => counts.manifests_skipped_by_summaries += 1,
                (Decision::SkippedByCache, _) => counts.manifests_skipped_by_cache += 1,
                (Decision::SkippedWithoutData, _) => counts.manifests_skipped_without_data += 1,
                (Decision::Opened, ManifestContent::Data) => {
                    self.next_round.push(ChosenManifest { index, manifest, fills_cache })
                }
                (Decision::Opened, ManifestContent::Deletes) => {
                    deletes.push(ChosenManifest { index, manifest, fills_cache })
                }
            }
        }
        let no_deletes = Arc::new(DeleteIndex::default());
        self.start_round(
            deletes.into_iter().map(|job| Input::Manifest(Arc::new(job), Arc::clone(&no_deletes))),
        );
    }

    /// Adds the next part of a manifest to the plan, and its tasks to `tasks`.
    fn take_part(
        &mut self,
        chosen: &ChosenManifest,
        partial: &mut PartialManifest,
        mut part: PartOutput,
        tasks: &mut Vec<FileScanTask>,
    ) -> Result<()> {
        let overflow =
            || err!(Corrupt, "{}: row ids overflow", quoted(chosen.manifest.file.manifest_path()));
        for &task in &part.tasks_with_inherited_row_ids {
            part.tasks[task].entry.shift_row_id(partial.inherited_row_ids).ok_or_else(overflow)?;
        }
        partial.inherited_row_ids = partial
            .inherited_row_ids
            .checked_add(part.end.inherited_row_ids)
            .ok_or_else(overflow)?;
        partial.ranges.resize(part.ranges.len(), Range::EMPTY);
        partial.ranges.iter_mut().zip(&part.ranges).for_each(|(all, part)| all.widen(part));
        partial.next_part += 1;
        partial.entries = part.end.manifest_entries;
        partial.live_entries += part.counts.files as i64;
        counts_of(&mut self.report, chosen.manifest.file.content()).add_files(&part.counts);
        self.deletes.append(&mut part.deletes);
        // Usually there is one part, whose tasks then need not be copied.
        if tasks.is_empty() {
            *tasks = part.tasks;
        } else {
            tasks.append(&mut part.tasks);
        }
        Ok(())
    }

    /// Compares a complete manifest with its counts in the list, and caches its ranges.
    fn finish_manifest(&mut self, chosen: &ChosenManifest, partial: PartialManifest) {
        self.unfinished -= 1;
        counts_of(&mut self.report, chosen.manifest.file.content()).manifests_opened += 1;
        let (file, PartialManifest { entries, live_entries, .. }) =
            (&chosen.manifest.file, &partial);
        if let Some((listed, listed_live)) = file.entries_count().zip(file.live_files_count())
            && (listed, listed_live) != (*entries, *live_entries)
        {
            let warning = format_args!(
                "it has {entries} entries, {live_entries} of them live, but its list counts \
                 {listed} and {listed_live}"
            );
            self.report.warn(file.manifest_path(), warning);
        }
        if let Some(cache) = self.cache.as_ref().filter(|_| chosen.fills_cache) {
            cache.insert(&chosen.manifest.file, &self.context.filter, partial.ranges);
        }
    }
}

fn counts_of(report: &mut ScanReport, content: ManifestContent) -> &mut PruningCounts {
    if content == ManifestContent::Data { &mut report.data } else { &mut report.deletes }
}

impl fmt::Debug for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner").field("unfinished", &self.unfinished).finish_non_exhaustive()
    }
}
