//! Handing out the jobs that read lists and manifests, and taking their outputs back.
//!
//! Every kind of planner decides what to read, and leaves the rest to this.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::choice::Chooser;
use super::context::{Pass, ScanContext};
use super::fold::{Chosen, Found, PartOutput, Selection};
use super::job::{Contents, ENTRIES_PER_PART, Input, Job, JobOutput, ListSource};
use super::parts::PartialManifest;
use super::report::{Decision, ScanReport};
use super::sources::{Source, Sources, ruled_out};
use crate::error::{Result, ensure};
use crate::index::IndexReader;
use crate::manifest::ManifestContent;
use crate::storage::in_file;
use crate::table::ManifestList;

pub(super) struct Rounds {
    pub(super) context: Arc<ScanContext>,
    pub(super) report: ScanReport,
    /// What is wanted from the manifests that are being read.
    pub(super) pass: Arc<Pass>,
    /// The manifest lists that have arrived and have not been taken, with their numbers.
    pub(super) lists: Vec<(usize, Arc<ManifestList>)>,
    index: Option<IndexReader>,
    /// The jobs of this round that have not been handed out yet.
    ready: VecDeque<Input>,
    /// How many jobs of this round are not complete, whether handed out or not.
    unfinished: usize,
    /// The manifests of this pass that have no job yet.
    sources: Sources,
    /// The manifests of which some parts are complete, by their index in the list.
    partial: HashMap<usize, PartialManifest>,
    /// Set while an output is being taken in, so that an error or a panic leaves it set.
    pub(super) has_failed: bool,
}

impl Rounds {
    pub(super) fn new(
        context: ScanContext,
        index: Option<IndexReader>,
        snapshot_id: Option<i64>,
    ) -> Self {
        Self {
            context: Arc::new(context),
            report: ScanReport { snapshot_id, ..ScanReport::default() },
            pass: Arc::default(),
            lists: Vec::new(),
            index,
            ready: VecDeque::new(),
            unfinished: 0,
            sources: Sources::default(),
            partial: HashMap::new(),
            has_failed: false,
        }
    }

    /// Has a snapshot's list put into `lists`: at once if it needs no read.
    pub(super) fn read_list(&mut self, number: usize, source: &Arc<ListSource>) -> Result<()> {
        let known = match source.snapshot.manifest_list() {
            Some(location) => {
                self.context.cache.as_ref().and_then(|it| it.list(location, &source.key))
            }
            None => Some(Arc::new(ManifestList::of(source.snapshot.unlisted_manifests()?))),
        };
        match known {
            Some(list) => self.lists.push((number, list)),
            None => self.push(Input::List(number, Arc::clone(source))),
        }
        Ok(())
    }

    /// Starts a pass. The last one must be over.
    pub(super) fn read_manifests(&mut self, manifests: Vec<Chosen>, pass: Pass) {
        (self.sources, self.pass) = (Sources::new(manifests), Arc::new(pass));
    }

    /// Changes what is wanted from the manifests that have not been handed out.
    pub(super) fn change_pass(&mut self, pass: Pass) {
        // What a cache or an index was asked for lacks any new column. Starting again only then
        // means that no number of changes can keep the plan from going on.
        if pass.columns != self.pass.columns {
            self.sources = Sources::new(self.take_back());
        }
        self.pass = Arc::new(pass);
    }

    /// Gives up on the manifests of which nothing has been handed out, and returns them in order.
    pub(super) fn take_back(&mut self) -> Vec<Chosen> {
        let mut manifests = Vec::new();
        self.unfinished -= self.ready.len();
        self.ready.retain_mut(|input| match input {
            Input::Manifest(chosen) => {
                manifests.push(chosen.clone());
                false
            }
            Input::Selected(selections) => {
                selections.retain(|it| {
                    manifests
                        .extend(it.served.map(|(number, _)| (number, Arc::clone(&it.manifest))));
                    !manifests.last().is_some_and(|last| Arc::ptr_eq(&last.1, &it.manifest))
                });
                !selections.is_empty()
            }
            Input::List(..) | Input::Index(_) => true,
        });
        self.unfinished += self.ready.len();
        manifests.extend(self.sources.take_all());
        manifests
    }

    /// Whether the index, if there is one, can tell the ranges of these columns. If not, that takes
    /// another round.
    pub(super) fn has_summaries(&mut self, columns: &[i32]) -> bool {
        self.index.as_mut().is_none_or(|index| index.load_directories(columns))
    }

    pub(super) fn chooser(&self, explain: bool) -> Chooser<'_> {
        let (context, index) = (&*self.context, self.index.as_ref());
        Chooser { context, pruners: &context.pruners, index, explain }
    }

    /// Whether all that was asked for has been read. If only a round is over, this starts the next.
    pub(super) fn is_idle(&mut self) -> bool {
        loop {
            if let Some(index) = &mut self.index {
                self.report.warnings.append(&mut index.take_warnings());
                index.take_reads().into_iter().for_each(|read| self.push(Input::Index(read)));
            }
            if self.unfinished > 0 || self.sources.is_empty() {
                return self.unfinished == 0;
            }
            self.push_manifests();
        }
    }

    /// Whether no job is left, given that [`is_idle`](Self::is_idle) has been asked.
    pub(super) fn is_done(&self) -> bool {
        self.unfinished == 0 && !self.has_failed
    }

    pub(super) fn is_manifest_next(&self) -> bool {
        matches!(self.ready.front(), Some(Input::Manifest(_)))
    }

    /// Drops the jobs at the front that a narrowed filter rules out.
    pub(super) fn drop_ruled_out(&mut self) {
        while let Some(Input::Manifest(chosen)) = self.ready.front()
            && let Some(decision) =
                ruled_out(chosen, &self.context, &self.pass, self.index.as_ref())
        {
            self.report.decide(chosen.0, ManifestContent::Data, decision);
            self.ready.pop_front();
            self.unfinished -= 1;
        }
    }

    pub(super) fn next_job(&mut self) -> Option<Job> {
        let input = self.ready.pop_front().filter(|_| !self.has_failed)?;
        if let Input::Selected(selections) = &input {
            for Selection { manifest, served, .. } in selections {
                if let Some((number, decision)) = *served {
                    self.report.decide(number, manifest.file.content(), decision);
                }
            }
        }
        Some(Job { context: Arc::clone(&self.context), pass: Arc::clone(&self.pass), input })
    }

    /// Takes a job's output, and returns what is now known of its entries. This leaves `has_failed`
    /// set, for the caller to clear once it has taken that in.
    pub(super) fn complete(&mut self, output: JobOutput) -> Result<Found> {
        ensure!(
            Arc::ptr_eq(&output.context, &self.context),
            InvalidInput,
            "the output is of another planner's job"
        );
        ensure!(!self.has_failed, InvalidInput, "the plan has already failed");
        self.has_failed = true;
        self.report.bytes_read += output.bytes_read;
        let mut found = Found::default();
        match output.contents? {
            Contents::List(number, source, list) => {
                let location = source.snapshot.manifest_list().unwrap_or_default();
                list.warnings.iter().for_each(|warning| self.report.warn(location, warning));
                self.lists.push((number, list));
            }
            Contents::Index(response) => {
                if let Some(index) = &mut self.index {
                    index.receive(response);
                }
            }
            Contents::Skipped => self.report.jobs_skipped += 1,
            Contents::Selected(content, part) => self.take_part(content, *part, &mut found),
            Contents::Part { chosen: (number, manifest), index, parts, output } => {
                let (file, mut partial) =
                    (&manifest.file, self.partial.remove(&number).unwrap_or_default());
                partial.insert(index, output);
                while let Some(part) = partial.take_next().map_err(in_file(file.manifest_path()))? {
                    self.take_part(file.content(), *part, &mut found);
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
        Ok(found)
    }

    fn take_part(&mut self, content: ManifestContent, part: PartOutput, found: &mut Found) {
        self.report.counts_of(content).add_files(&part.counts);
        found.append(part.found);
    }

    fn push(&mut self, job: Input) {
        self.ready.push_back(job);
        self.unfinished += 1;
    }

    /// Makes the jobs for the manifests whose sources are known now. Rows that need no read are
    /// gathered into jobs of a useful size, whatever manifests they are from.
    fn push_manifests(&mut self) {
        let ready = self.sources.advance(&self.context, &self.pass, self.index.as_mut());
        let (mut selections, mut rows_gathered) = (Vec::new(), 0);
        for ((number, manifest), source) in ready {
            let (decision, columnar, rows) = match source {
                Source::Cache(columnar, rows) => (Decision::ServedByCache, columnar, rows),
                Source::Index(columnar, rows) => {
                    (Decision::ServedByIndex, Arc::new(columnar), rows)
                }
                Source::Skipped(decision) => {
                    self.report.decide(number, manifest.file.content(), decision);
                    continue;
                }
                Source::File => {
                    self.push_selections(&mut selections);
                    self.push(Input::Manifest((number, manifest)));
                    continue;
                }
            };
            let mut served = Some((number, decision));
            for selection in Selection::divide(&manifest, &columnar, &rows, ENTRIES_PER_PART) {
                if rows_gathered + selection.rows.len() > ENTRIES_PER_PART {
                    self.push_selections(&mut selections);
                    rows_gathered = 0;
                }
                rows_gathered += selection.rows.len();
                selections.push(Selection { served: served.take(), ..selection });
            }
        }
        self.push_selections(&mut selections);
    }

    fn push_selections(&mut self, selections: &mut Vec<Selection>) {
        if !selections.is_empty() {
            self.push(Input::Selected(std::mem::take(selections)));
        }
    }
}
