//! The planner: a state machine that its caller feeds with files.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use super::choice::{Choice, Chooser};
use super::context::{DataContext, ScanContext};
use super::fold::{PartOutput, Selection};
use super::job::{Contents, ENTRIES_PER_PART, Input};
use super::parts::PartialManifest;
use super::sources::{Chosen, Source, Sources};
use super::{Decision, FileScanTask, Job, JobOutput, ManifestDecision, ScanReport};
use crate::error::{Result, ensure};
use crate::index::{Columnar, DeletesByPath, Index, IndexReader, ListKey};
use crate::manifest::{ManifestContent, ManifestEntry, ManifestFile};
use crate::storage::in_file;
use crate::table::{ManifestList, Snapshot, TableMetadata};
use crate::walk::DeleteIndex;

/// Plans a scan without any I/O of its own: it hands out [`Job`]s and takes their outputs back.
///
/// First comes the manifest list, then all the delete manifests, then the data manifests. Within a
/// round, jobs may be fetched and run at the same time. Drop the planner to stop early.
///
/// With a cache or an index, a job may need only a [range](Job::range) of its file, or none of it.
/// Giving it the whole file always works, but wastes the read.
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
    index: Option<IndexReader>,
    explain: bool,
    report: ScanReport,
    stage: Stage,
    /// The jobs of this round that have not been handed out yet.
    ready: VecDeque<Input>,
    /// How many jobs of this round are not complete, whether handed out or not.
    unfinished: usize,
    /// The manifests of this stage that have no job yet, and what their jobs are to share.
    sources: Sources,
    data: Arc<DataContext>,
    /// The delete files found so far, and the manifests that have more of them.
    deletes: Vec<ManifestEntry<'static>>,
    undecoded_deletes: Vec<(ManifestFile, Arc<Columnar>)>,
    /// The manifests of which some parts are complete, by their index in the list.
    partial: HashMap<usize, PartialManifest>,
    failed: bool,
}

enum Stage {
    /// The list, once it is read, from which manifests are to be chosen.
    List(Option<Arc<ManifestList>>),
    /// Delete manifests are being read. The data manifests wait, since a task needs all deletes.
    Deletes(Vec<Chosen>),
    Data,
}

impl Planner {
    pub(super) fn new(
        context: ScanContext,
        metadata: &TableMetadata,
        snapshot: Option<&Snapshot>,
        index: Option<&Index>,
        explain: bool,
    ) -> Result<Self> {
        let snapshot_id = snapshot.map(Snapshot::snapshot_id);
        let mut planner = Self {
            context: Arc::new(context),
            index: index.filter(|_| snapshot.is_some()).map(|it| IndexReader::new(it, metadata)),
            explain,
            report: ScanReport { snapshot_id, ..ScanReport::default() },
            stage: Stage::List(None),
            ready: VecDeque::new(),
            unfinished: 0,
            sources: Sources::default(),
            data: Arc::default(),
            deletes: Vec::new(),
            undecoded_deletes: Vec::new(),
            partial: HashMap::new(),
            failed: false,
        };
        let Some(snapshot) = snapshot else { return Ok(planner) };
        if let Some(location) = snapshot.manifest_list() {
            let key = ListKey::new(metadata, snapshot);
            match planner.context.cache.as_ref().and_then(|cache| cache.list(location, &key)) {
                Some(list) => planner.take_list(location, list),
                None => planner.push(Input::List(Arc::new((snapshot.clone(), key)))),
            }
        } else {
            let list =
                ManifestList { manifests: snapshot.unlisted_manifests()?, warnings: Vec::new() };
            planner.stage = Stage::List(Some(Arc::new(list)));
        }
        planner.push_index_reads();
        planner.advance()?;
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
            Contents::List(location, list) => self.take_list(&location, list),
            Contents::Index(response) => {
                if let Some(index) = &mut self.index {
                    index.receive(response);
                }
            }
            Contents::Selected(content, part) => self.take_part(content, *part, &mut tasks),
            Contents::Part { chosen: (number, manifest), index, parts, output } => {
                let (file, mut partial) =
                    (&manifest.file, self.partial.remove(&number).unwrap_or_default());
                partial.insert(index, output);
                while let Some(part) = partial.take_next().map_err(in_file(file.manifest_path()))? {
                    self.take_part(file.content(), *part, &mut tasks);
                }
                if partial.parts_taken < parts {
                    self.partial.insert(number, partial);
                    // The job is not complete until its other parts are.
                    self.unfinished += 1;
                } else {
                    self.report.counts_of(file.content()).manifests_opened += 1;
                    if let Some(warning) = partial.warning(file) {
                        self.report.warn(file.manifest_path(), warning);
                    }
                }
            }
        }
        self.unfinished -= 1;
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

    fn push(&mut self, job: Input) {
        self.ready.push_back(job);
        self.unfinished += 1;
    }

    fn push_index_reads(&mut self) {
        let Some(index) = &mut self.index else { return };
        self.report.warnings.append(&mut index.take_warnings());
        index.take_reads().into_iter().for_each(|read| self.push(Input::Index(read)));
    }

    fn take_list(&mut self, location: &str, list: Arc<ManifestList>) {
        list.warnings.iter().for_each(|warning| self.report.warn(location, warning));
        self.stage = Stage::List(Some(list));
    }

    /// Adds what some entries held to the plan, and their tasks to `tasks`.
    fn take_part(
        &mut self,
        content: ManifestContent,
        mut part: PartOutput,
        tasks: &mut Vec<FileScanTask>,
    ) {
        self.report.counts_of(content).add_files(&part.counts);
        self.deletes.append(&mut part.deletes);
        self.undecoded_deletes.append(&mut part.undecoded);
        // Usually there is one part, whose tasks then need not be copied.
        if tasks.is_empty() {
            *tasks = part.tasks;
        } else {
            tasks.append(&mut part.tasks);
        }
    }

    /// Once a round is complete, starts the next one, unless the plan is done.
    fn advance(&mut self) -> Result<()> {
        let mut is_done = false;
        while self.unfinished == 0 && !is_done {
            match &mut self.stage {
                _ if !self.sources.is_empty() => self.push_manifests(),
                Stage::List(list @ Some(_)) => {
                    let columns = self.context.columns(&self.data.deletes);
                    let is_ready =
                        self.index.as_mut().is_none_or(|it| it.load_directories(&columns));
                    if let Some(list) = list.take_if(|_| is_ready) {
                        self.choose(Arc::unwrap_or_clone(list));
                    }
                }
                Stage::Deletes(manifests) if !manifests.is_empty() => {
                    self.sources = Sources::new(std::mem::take(manifests));
                    self.data = Arc::new(self.data_context()?);
                    self.stage = Stage::Data;
                }
                _ => is_done = true,
            }
            self.push_index_reads();
        }
        Ok(())
    }

    /// Decides which manifests are needed, and starts on the delete manifests.
    fn choose(&mut self, list: ManifestList) {
        let (context, index, explain) = (&*self.context, self.index.as_ref(), self.explain);
        let choices = Chooser { context, index, explain }.choose_all(&list.manifests);
        let (mut data, mut deletes) = (Vec::new(), Vec::new());
        for (number, (manifest, choice)) in list.manifests.into_iter().zip(choices).enumerate() {
            let Choice { decision, reason } = choice;
            let (content, location) = (manifest.file.content(), manifest.file.manifest_path());
            let explained =
                |reason| ManifestDecision { location: location.into(), decision, reason };
            self.report.manifests.extend(reason.map(explained));
            let counts = self.report.counts_of(content);
            counts.manifests += 1;
            counts.add_decision(decision);
            if decision == Decision::Opened {
                let chosen =
                    if content == ManifestContent::Data { &mut data } else { &mut deletes };
                chosen.push((number, Arc::new(manifest)));
            }
        }
        (self.sources, self.stage) = (Sources::new(deletes), Stage::Deletes(data));
    }

    fn data_context(&mut self) -> Result<DataContext> {
        let ScanContext { specs, key_columns, statistics, .. } = &*self.context;
        let deletes =
            DeleteIndex::new(std::mem::take(&mut self.deletes), specs, key_columns, statistics)?;
        let deletes_by_path = DeletesByPath::new(std::mem::take(&mut self.undecoded_deletes));
        Ok(DataContext { columns: self.context.columns(&deletes), deletes, deletes_by_path })
    }

    /// Makes the jobs for the manifests whose sources are known now. Rows that need no read are
    /// gathered into jobs of a useful size, whatever manifests they are from.
    fn push_manifests(&mut self) {
        let ready = self.sources.advance(&self.context, &self.data.columns, self.index.as_mut());
        let (mut selections, mut rows_gathered) = (Vec::new(), 0);
        for (chosen, source) in ready {
            let (decision, columnar, rows) = match source {
                Source::Cache(columnar, rows) => (Decision::ServedByCache, columnar, rows),
                Source::Index(columnar, rows) => {
                    (Decision::ServedByIndex, Arc::new(columnar), rows)
                }
                Source::File => {
                    self.push_selections(&mut selections);
                    self.push(Input::Manifest(chosen, Arc::clone(&self.data)));
                    continue;
                }
            };
            let (number, manifest) = chosen;
            self.report.counts_of(manifest.file.content()).add_decision(decision);
            if let Some(explained) = self.report.manifests.get_mut(number) {
                explained.decision = decision;
            }
            for selection in Selection::divide(&manifest, &columnar, &rows, ENTRIES_PER_PART) {
                if rows_gathered + selection.rows.len() > ENTRIES_PER_PART {
                    self.push_selections(&mut selections);
                    rows_gathered = 0;
                }
                rows_gathered += selection.rows.len();
                selections.push(selection);
            }
        }
        self.push_selections(&mut selections);
    }

    fn push_selections(&mut self, selections: &mut Vec<Selection>) {
        if !selections.is_empty() {
            self.push(Input::Selected(std::mem::take(selections), Arc::clone(&self.data)));
        }
    }
}

impl fmt::Debug for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner").field("unfinished", &self.unfinished).finish_non_exhaustive()
    }
}
