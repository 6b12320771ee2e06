//! The planner: a state machine that its caller feeds with files.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use super::choice::{Choice, listed_totals};
use super::context::Pass;
use super::deletes::FoundDeletes;
use super::fold::Chosen;
use super::job::{Job, JobOutput, ListSource};
use super::report::{Decision, ManifestDecision, ScanReport};
use super::rounds::Rounds;
use super::sums::Aggregates;
use super::task::{FileScanTask, LiveRows};
use crate::error::{Result, ensure};
use crate::expr::{BindOptions, BoundFilter, Expr, Pruners};
use crate::manifest::ManifestContent;
use crate::table::{ListedManifest, ManifestList};
use crate::types::Schema;

/// Plans a scan without any I/O of its own: it hands out [`Job`]s and takes their outputs back.
///
/// First comes the manifest list, then all the delete manifests, then the data manifests. Within a
/// round, jobs may be fetched and run at the same time. Drop the planner to stop early.
///
/// With a cache or an index, a job may need only a [range](Job::range) of its file, or none of it.
/// Giving it the whole file always works, but wastes the read.
///
/// Locations are as the table records them, so for a copied table, replace
/// [`location`](crate::TableMetadata::location) with the copy's. If a read fails, try it again or drop the planner.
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
    rounds: Rounds,
    stage: Stage,
    request: Request,
    /// The lists so far, by their index among the request's sources.
    lists: BTreeMap<usize, Arc<ManifestList>>,
    deletes: FoundDeletes,
    /// The answer so far, if the pass has a question.
    pub(super) aggregates: Aggregates,
    /// The manifests that were chosen, if the request [stops there](Request::only_chooses).
    pub(super) chosen: Vec<ListedManifest>,
    /// How many data manifests have been handed out to be read.
    manifests_started: u64,
}

/// What a planner is to do.
pub(super) struct Request {
    /// The snapshots whose lists are read.
    pub(super) sources: Vec<Arc<ListSource>>,
    /// What is wanted from the data manifests. The deletes are added once they are known.
    pub(super) pass: Pass,
    /// The filter as it has been narrowed so far, and how to bind it.
    pub(super) filter: (Expr, Schema, BindOptions),
    /// How many more matching rows are enough.
    pub(super) limit: Option<u64>,
    /// Whether the caller asked for residuals. A limit needs them too.
    pub(super) residuals: bool,
    pub(super) explain: bool,
    pub(super) only_chooses: bool,
}

enum Stage {
    Lists,
    /// Delete manifests are being read. The data manifests wait, since a task needs all deletes.
    Deletes(Vec<Chosen>),
    Data,
}

impl Planner {
    /// The lists that `rounds` has already are used besides those of the request's sources.
    pub(super) fn new(rounds: Rounds, request: Request) -> Result<Self> {
        let mut planner = Self {
            rounds,
            stage: Stage::Lists,
            request,
            lists: BTreeMap::new(),
            deletes: FoundDeletes::default(),
            aggregates: Aggregates::default(),
            chosen: Vec::new(),
            manifests_started: 0,
        };
        planner.rounds.report.stopped_at_limit = planner.request.limit == Some(0);
        for (number, source) in planner.request.sources.iter().enumerate() {
            planner.rounds.read_list(number, source)?;
        }
        planner.advance()?;
        Ok(planner)
    }

    /// A job that can run now. `None` means that the plan is [done](Self::is_done), has failed, or
    /// is waiting for the output of a job that it has handed out.
    pub fn next_job(&mut self) -> Option<Job> {
        let report = &self.rounds.report;
        let is_manifest = matches!(self.stage, Stage::Data) && self.rounds.is_manifest_next();
        // Under a limit, each manifest that was not enough lets one more be read at the same time.
        let is_ahead = self.request.limit.is_some()
            && self.manifests_started > 2 * (report.data.manifests_opened + report.jobs_skipped);
        if report.stopped_at_limit || (is_manifest && is_ahead) {
            return None;
        }
        self.manifests_started += u64::from(is_manifest);
        let job = self.rounds.next_job();
        self.rounds.drop_ruled_out();
        job
    }

    /// Takes a job's output, and returns the tasks that are now known.
    ///
    /// # Errors
    /// If the job's file was damaged, which the message names, or the snapshot's deletes
    /// contradict each other. The plan is then never done, and the tasks so far are incomplete.
    pub fn complete(&mut self, output: JobOutput) -> Result<Vec<FileScanTask>> {
        if self.rounds.report.stopped_at_limit {
            return Ok(Vec::new());
        }
        let mut found = self.rounds.complete(output)?;
        self.deletes.append(found.deletes);
        self.aggregates.merge(found.aggregates);
        self.apply_narrowing(&mut found.tasks);
        self.apply_limit(&mut found.tasks);
        self.advance()?;
        self.rounds.has_failed = false;
        Ok(found.tasks)
    }

    /// Leaves out of the rest of the plan the files that cannot hold a row that matches `filter`, as
    /// when a join has found which keys it needs. Manifests that it rules out are not read.
    ///
    /// The tasks that remain are unchanged, with the deletes and residuals of the scan's own filter,
    /// so applying `filter` to rows is up to you. Calls add up.
    ///
    /// # Errors
    /// If the filter does not suit the scan's schema, or the scan has a [limit](super::Scan::limit),
    /// which may have counted rows that are not wanted now. The plan then goes on as before. Also as
    /// for [`complete`](Self::complete).
    pub fn narrow(&mut self, filter: Expr) -> Result<()> {
        ensure!(
            self.request.limit.is_none(),
            InvalidInput,
            "a scan with a limit cannot be narrowed"
        );
        let (so_far, schema, options) = &mut self.request.filter;
        let narrowed = so_far.clone().and(filter);
        let bound = Arc::new(BoundFilter::new(&narrowed, schema, *options)?);
        *so_far = narrowed;
        self.request.pass.narrowed =
            Some(Arc::new(Pruners::new(bound, &self.rounds.context.specs)));
        if matches!(self.stage, Stage::Data) && !self.rounds.has_failed {
            self.rounds.change_pass(self.data_pass());
            self.advance()?;
        }
        Ok(())
    }

    /// Whether the tasks returned are the whole plan: every job is complete, or the
    /// [limit](super::Scan::limit) is reached and the other jobs can be dropped.
    pub fn is_done(&self) -> bool {
        self.rounds.is_done() || self.rounds.report.stopped_at_limit
    }

    /// What has been seen and skipped so far.
    pub fn report(&self) -> &ScanReport {
        &self.rounds.report
    }

    /// Drops what the narrowed filter rules out from tasks that were made without it. They have
    /// their partitions, and whatever metrics they keep.
    pub(super) fn apply_narrowing(&mut self, tasks: &mut Vec<FileScanTask>) {
        let Some(pruners) = &self.request.pass.narrowed else { return };
        let before = tasks.len();
        tasks.retain(|task| {
            let pruner = task.data_file().spec_id().and_then(|id| pruners.get(id));
            pruner.is_none_or(|pruner| pruner.may_match_file(task.data_file()))
        });
        let (counts, dropped) = (&mut self.rounds.report.data, (before - tasks.len()) as u64);
        counts.files_kept -= dropped;
        counts.files_skipped_by_metrics += dropped;
    }

    /// Counts the rows that surely match, and ends the plan with the task that makes them enough.
    fn apply_limit(&mut self, tasks: &mut Vec<FileScanTask>) {
        if let Some(needed) = &mut self.request.limit {
            let is_enough = |task: &FileScanTask| {
                let all_rows_match = task.residual() == Some(&Expr::default());
                if let (true, LiveRows::Exactly(rows)) = (all_rows_match, task.live_rows()) {
                    *needed = needed.saturating_sub(rows);
                }
                *needed == 0
            };
            if let Some(last) = tasks.iter().position(is_enough) {
                self.rounds.report.data.files_kept -= tasks.drain(last + 1..).len() as u64;
                self.rounds.report.stopped_at_limit = true;
            }
        }
        if self.rounds.context.residuals && !self.request.residuals {
            tasks.iter_mut().for_each(|task| task.residual = None);
        }
    }

    /// Once a stage is complete, starts the next one, unless the plan is done.
    fn advance(&mut self) -> Result<()> {
        self.take_lists();
        loop {
            self.rounds.drop_ruled_out();
            if !self.rounds.is_idle() {
                return Ok(());
            }
            match &mut self.stage {
                Stage::Lists if self.lists.is_empty() => self.stage = Stage::Data,
                Stage::Lists => {
                    if self.rounds.has_summaries(&self.data_pass().columns) {
                        self.choose();
                    }
                }
                Stage::Deletes(manifests) => {
                    let (manifests, found) =
                        (std::mem::take(manifests), std::mem::take(&mut self.deletes));
                    let pass = &mut self.request.pass;
                    pass.deletes =
                        Arc::new(self.rounds.context.index_deletes(found, &pass.statistics)?);
                    self.rounds.read_manifests(manifests, self.data_pass());
                    self.stage = Stage::Data;
                }
                Stage::Data => return Ok(()),
            }
        }
    }

    fn data_pass(&self) -> Pass {
        self.request.pass.clone().with_columns(&self.rounds.context)
    }

    /// Of the list of an append, keeps only the data manifests that it added. Later lists will not
    /// do, since merging turns its entries into existing ones.
    fn take_lists(&mut self) {
        for (number, mut list) in self.rounds.lists.drain(..) {
            if let (Some(_), Some(source)) =
                (&self.request.pass.appended_by, self.request.sources.get(number))
            {
                let is_added = |ListedManifest { file, .. }: &&ListedManifest| {
                    file.content() == ManifestContent::Data
                        && file.added_snapshot_id() == source.snapshot.snapshot_id()
                };
                list = Arc::new(ManifestList::of(
                    list.manifests.iter().filter(is_added).cloned().collect(),
                ));
            }
            self.lists.insert(number, list);
        }
    }

    /// Decides which manifests are needed, and starts on the delete manifests.
    fn choose(&mut self) {
        let mut lists = std::mem::take(&mut self.lists).into_values().map(Arc::unwrap_or_clone);
        let mut manifests = lists.next().map_or(Vec::new(), |first| first.manifests);
        if self.request.sources.len() > 1 {
            // Snapshots without a list each seem to have added all their manifests.
            let mut seen = HashSet::new();
            manifests.extend(lists.flat_map(|list| list.manifests));
            manifests.retain(|manifest| seen.insert(manifest.file.manifest_path().to_owned()));
        }
        let mut choices = self.rounds.chooser(self.request.explain).choose_all(&manifests);
        self.answer_from_totals(&manifests, &mut choices);

        let (mut data, mut deletes) = (Vec::new(), Vec::new());
        for (number, (manifest, choice)) in manifests.into_iter().zip(choices).enumerate() {
            let (Choice { decision, reason }, report) = (choice, &mut self.rounds.report);
            let (content, location) = (manifest.file.content(), manifest.file.manifest_path());
            let explained =
                |reason| ManifestDecision { location: location.into(), decision, reason };
            report.manifests.extend(reason.map(explained));
            report.counts_of(content).manifests += 1;
            report.counts_of(content).add_decision(decision);
            match content {
                _ if decision != Decision::Opened => {}
                _ if self.request.only_chooses => self.chosen.push(manifest),
                ManifestContent::Data => data.push((number, Arc::new(manifest))),
                _ => deletes.push((number, Arc::new(manifest))),
            }
        }
        self.rounds.read_manifests(deletes, Pass::default());
        self.stage = Stage::Deletes(data);
    }

    /// If there is a question, answers it for the manifests whose entries are not needed for that.
    fn answer_from_totals(&mut self, manifests: &[ListedManifest], choices: &mut [Choice]) {
        let Pass { question: Some(question), appended_by: None, .. } = &self.request.pass else {
            return;
        };
        let mut opened = Vec::from_iter(
            manifests.iter().zip(choices).filter(|it| it.1.decision == Decision::Opened),
        );
        // Only entries tell which files a delete is for.
        let is_data = |manifest: &ListedManifest| manifest.file.content() == ManifestContent::Data;
        if !opened.iter().all(|(manifest, _)| is_data(manifest)) {
            return;
        }
        // Writers have got the counts in the list wrong, so the snapshot's summary must bear them out.
        let listed = manifests.iter().filter(|it| is_data(it)).map(|it| listed_totals(&it.file));
        let listed: Option<u128> = listed.map(|totals| Some(u128::from(totals?.rows))).sum();
        let summary = self.request.sources.first().map(|source| source.snapshot.summary());
        let stated = summary.and_then(|summary| summary.get("total-records")?.parse().ok());
        let is_trusted =
            stated.is_some() && stated == listed && self.rounds.report.warnings.is_empty();

        let chooser = self.rounds.chooser(self.request.explain);
        for (manifest, choice) in &mut opened {
            if let Some(answered) =
                chooser.answer(manifest, is_trusted, question, &mut self.aggregates)
            {
                **choice = answered;
            }
        }
    }
}

impl fmt::Debug for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner").field("is_done", &self.is_done()).finish_non_exhaustive()
    }
}
