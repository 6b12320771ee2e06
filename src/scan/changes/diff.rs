//! The changes of one snapshot, found by comparing its manifests with its parent's.
//!
//! Entries' statuses are not used. Writers differ in whether they record a removal, and a merge
//! turns an addition into an existing entry, but the two lists always tell. Only the manifests that
//! differ are read whole, and then those others that the changed files and deletes concern.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::change::{Change, ChangeKind};
use super::relevant::{Specs, path_of};
use crate::error::Result;
use crate::index::PathHashes;
use crate::manifest::{FileContent, ManifestContent, ManifestEntry};
use crate::scan::context::{Pass, sorted_ids};
use crate::scan::deletes::{ChangedDeletes, FoundDeletes};
use crate::scan::fold::{Chosen, Found};
use crate::scan::report::Decision;
use crate::scan::rounds::Rounds;
use crate::scan::task::FileScanTask;
use crate::table::{ListedManifest, ManifestList};
use crate::walk::{DeleteIndex, DeleteRun, DeleteRuns, deletion_vector};

/// What the diffs of one scan share.
pub(super) struct Settings {
    pub(super) specs: Specs,
    /// The sorted ids of the columns whose metrics tasks keep.
    pub(super) statistics: Vec<i32>,
    /// The columns that equality deletes most likely compare.
    pub(super) identifier_ids: Vec<i32>,
}

/// What is being read. Each step needs the results of those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Nothing,
    OldDeletes,
    NewDeletes,
    OldData,
    NewData,
    /// The files in unchanged manifests that the changed deletes apply to.
    KeptData,
    /// The unchanged deletes of all the files that changed.
    KeptDeletes,
}

/// Things that only the parent has, only the snapshot, or both.
struct Sides<T> {
    old: Vec<T>,
    new: Vec<T>,
    kept: Vec<T>,
}

impl<T> Sides<T> {
    const EMPTY: Self = Self { old: Vec::new(), new: Vec::new(), kept: Vec::new() };

    /// Moves to `kept` what is in both `old` and `new`. A file that is listed twice counts twice.
    fn pair_up(&mut self, entry: impl Fn(&T) -> &ManifestEntry<'static>) {
        let identity = |item| {
            let (entry, file) = (entry(item), entry(item).data_file());
            let numbers = (file.record_count(), file.file_size_in_bytes(), file.content_offset());
            (file.file_path(), entry.sequence_number(), numbers)
        };
        let mut unpaired = HashMap::<_, Vec<usize>>::new();
        self.old
            .iter()
            .enumerate()
            .for_each(|(at, it)| unpaired.entry(identity(it)).or_default().push(at));
        let mut is_old_kept = vec![false; self.old.len()];
        let is_new_kept = Vec::from_iter(self.new.iter().map(|item| {
            let partner = unpaired.get_mut(&identity(item)).and_then(Vec::pop);
            partner.inspect(|&at| is_old_kept[at] = true).is_some()
        }));
        let (mut is_old_kept, mut is_new_kept) = (is_old_kept.into_iter(), is_new_kept.into_iter());
        self.old.retain(|_| is_old_kept.next() == Some(false));
        self.kept.extend(self.new.extract_if(.., |_| is_new_kept.next() == Some(true)));
    }
}

pub(super) struct Diff {
    snapshot_id: i64,
    ordinal: usize,
    before: Arc<ManifestList>,
    after: Arc<ManifestList>,
    /// Indexes into `before` for the old manifests, and into `after` for the others.
    manifests: Sides<usize>,
    step: Step,
    /// What this step has found so far.
    found: Found,
    deletes: Sides<ManifestEntry<'static>>,
    files: Sides<FileScanTask>,
    /// The columns whose metrics the files keep until their deletes are known.
    metrics: Vec<i32>,
    changed_deletes: Option<Arc<ChangedDeletes>>,
    /// If each changed delete names its data file, those of them that have not turned up yet.
    missing_paths: Option<HashSet<Vec<u8>>>,
}

impl Diff {
    pub(super) fn new(
        snapshot_id: i64,
        ordinal: usize,
        before: Arc<ManifestList>,
        after: Arc<ManifestList>,
    ) -> Self {
        fn paths(list: &ManifestList) -> impl Iterator<Item = (usize, &str)> {
            list.manifests.iter().map(|manifest| manifest.file.manifest_path()).enumerate()
        }
        let [old_paths, new_paths] =
            [&before, &after].map(|it| HashSet::<_>::from_iter(paths(it).map(|it| it.1)));
        let mut manifests = Sides::EMPTY;
        manifests.old.extend(paths(&before).filter(|it| !new_paths.contains(it.1)).map(|it| it.0));
        for (index, path) in paths(&after) {
            let side =
                if old_paths.contains(path) { &mut manifests.kept } else { &mut manifests.new };
            side.push(index);
        }
        Self {
            snapshot_id,
            ordinal,
            before,
            after,
            manifests,
            step: Step::Nothing,
            found: Found::default(),
            deletes: Sides::EMPTY,
            files: Sides::EMPTY,
            metrics: Vec::new(),
            changed_deletes: None,
            missing_paths: None,
        }
    }

    /// Takes what a job has found.
    pub(super) fn take(&mut self, found: Found, rounds: &mut Rounds) {
        if let (Step::KeptData, Some(missing)) = (self.step, &mut self.missing_paths) {
            found
                .tasks
                .iter()
                .for_each(|it| _ = missing.remove(it.data_file().file_path().as_bytes()));
            if missing.is_empty() {
                rounds.take_back();
            }
        }
        self.found.append(found);
    }

    /// Once a step's manifests are read, starts the next step. After the last, returns the changes.
    pub(super) fn advance(
        &mut self,
        settings: &Settings,
        rounds: &mut Rounds,
    ) -> Result<Option<Vec<Change>>> {
        use ManifestContent::{Data, Deletes};
        let Found { tasks, deletes, .. } = std::mem::take(&mut self.found);
        let all_deletes = Pass { decodes_all_deletes: true, ..Pass::default() };
        let (step, manifests, pass) = match self.step {
            Step::Nothing => {
                (Step::OldDeletes, listed(&self.before, &self.manifests.old, Deletes), all_deletes)
            }
            Step::OldDeletes => {
                self.deletes.old = deletes.entries;
                (Step::NewDeletes, listed(&self.after, &self.manifests.new, Deletes), all_deletes)
            }
            Step::NewDeletes => {
                self.deletes.new = deletes.entries;
                self.deletes.pair_up(|entry| entry);
                self.choose_metrics(settings);
                (
                    Step::OldData,
                    listed(&self.before, &self.manifests.old, Data),
                    self.data_pass(rounds),
                )
            }
            Step::OldData => {
                self.files.old = tasks;
                (
                    Step::NewData,
                    listed(&self.after, &self.manifests.new, Data),
                    self.data_pass(rounds),
                )
            }
            Step::NewData => {
                self.files.new = tasks;
                self.files.pair_up(FileScanTask::entry);
                let manifests = self.match_changed_deletes(settings, rounds)?;
                let manifests = listed(&self.after, &manifests, Data);
                (
                    Step::KeptData,
                    manifests,
                    Pass { hit_by: self.changed_deletes.clone(), ..self.data_pass(rounds) },
                )
            }
            Step::KeptData => {
                self.files.kept.extend(tasks);
                let Sides { old, new, kept } = &self.files;
                let files =
                    Vec::from_iter(old.iter().chain(new).chain(kept).map(FileScanTask::entry));
                let mut manifests = listed(&self.after, &self.manifests.kept, Deletes);
                if !manifests.is_empty() {
                    let is_relevant = settings.specs.deletes_for(&files);
                    manifests.retain(|(_, manifest)| is_relevant(&manifest.file));
                }
                (Step::KeptDeletes, manifests, Pass::default())
            }
            Step::KeptDeletes => return self.changes(deletes, settings, rounds).map(Some),
        };
        let chooser = rounds.chooser(false);
        let needed =
            manifests.into_iter().filter(|(_, it)| chooser.choose(it).decision == Decision::Opened);
        let needed: Vec<Chosen> =
            needed.map(|(number, it)| (number, Arc::new(it.clone()))).collect();
        rounds.read_manifests(needed, pass);
        self.step = step;
        Ok(None)
    }

    /// An equality delete is ruled out for a file only by the metrics of its keys.
    fn choose_metrics(&mut self, settings: &Settings) {
        let Sides { old, new, kept } = &self.deletes;
        let keys = old.iter().chain(new).chain(kept).filter_map(|it| it.data_file().equality_ids());
        let has_deletes =
            self.after.manifests.iter().any(|it| it.file.content() != ManifestContent::Data);
        let likely_keys = settings.identifier_ids.iter().filter(|_| has_deletes);
        self.metrics =
            sorted_ids(keys.flatten().chain(likely_keys.chain(&settings.statistics).copied()));
    }

    fn data_pass(&self, rounds: &Rounds) -> Pass {
        Pass { statistics: self.metrics.clone(), ..Pass::default() }.with_columns(&rounds.context)
    }

    /// Of the files that were only moved to a new manifest, keeps those that a changed delete applies
    /// to. Returns the unchanged data manifests that may have more, the likeliest first.
    fn match_changed_deletes(
        &mut self,
        settings: &Settings,
        rounds: &Rounds,
    ) -> Result<Vec<usize>> {
        let (Sides { old, new, kept }, deletes) = (&self.files, &self.deletes);
        if deletes.old.is_empty() && deletes.new.is_empty() {
            self.files.kept.clear();
            return Ok(Vec::new());
        }
        let seen =
            old.iter().chain(new).chain(kept).map(|it| it.data_file().file_path().as_bytes());
        let seen = HashSet::<_>::from_iter(seen);
        let is_open = |it: &&ManifestEntry<'_>| {
            path_of(it.data_file()).is_none_or(|path| !seen.contains(path))
        };
        let open = Vec::from_iter(deletes.old.iter().chain(&deletes.new).filter(is_open));
        self.missing_paths = open.iter().map(|it| path_of(it.data_file()).map(Vec::from)).collect();

        let context = &rounds.context;
        let index = |entries: &[ManifestEntry<'static>]| {
            DeleteIndex::new(
                entries.to_vec(),
                &context.specs,
                &context.key_columns,
                &settings.statistics,
            )
        };
        let changed = ChangedDeletes {
            dropped: index(&deletes.old)?,
            added: index(&deletes.new)?,
            paths: self
                .missing_paths
                .as_ref()
                .map(|it| PathHashes::new(it.iter().map(Vec::as_slice))),
        };
        let mut key = Vec::new();
        for task in std::mem::take(&mut self.files.kept) {
            self.files.kept.extend(changed.hit(task.entry(), &mut key)?.then_some(task));
        }
        self.changed_deletes = Some(Arc::new(changed));

        let likelihood = settings.specs.data_for(&open);
        let kept = self.manifests.kept.iter().filter(|_| !open.is_empty());
        let mut manifests = Vec::from_iter(
            kept.filter_map(|&at| Some((!likelihood(&self.after.manifests[at].file)?, at))),
        );
        manifests.sort_unstable();
        Ok(manifests.into_iter().map(|(_, at)| at).collect())
    }

    /// Gives each file its deletes before and after, given those of the unchanged manifests.
    fn changes(
        &mut self,
        mut kept: FoundDeletes,
        settings: &Settings,
        rounds: &Rounds,
    ) -> Result<Vec<Change>> {
        let (context, deletes) =
            (&rounds.context, std::mem::replace(&mut self.deletes, Sides::EMPTY));
        kept.entries.extend(deletes.kept);
        let with = |mut found: FoundDeletes, entries: Vec<_>| {
            found.entries.extend(entries);
            context.index_deletes(found, &settings.statistics)
        };
        let (before, after) = (with(kept.clone(), deletes.old)?, with(kept, deletes.new)?);

        let (mut changes, key) = (Vec::new(), &mut Vec::new());
        let mut push =
            |kind, mut task: FileScanTask, [deletes, old_deletes, new_deletes]: [DeleteRuns; 3]| {
                if self.metrics != settings.statistics {
                    task.entry = task.entry.trimmed(&settings.statistics);
                }
                let (snapshot_id, ordinal, task) =
                    (self.snapshot_id, self.ordinal, FileScanTask { deletes, ..task });
                changes.push(Change { kind, snapshot_id, ordinal, task, old_deletes, new_deletes });
            };
        let only = |deletes| [deletes, DeleteRuns::new(), DeleteRuns::new()];
        let files = std::mem::replace(&mut self.files, Sides::EMPTY);
        for (kind, tasks, deletes) in
            [(ChangeKind::Removed, files.old, &before), (ChangeKind::Added, files.new, &after)]
        {
            for task in tasks {
                let deletes = deletes.of(task.entry(), &context.pruners, key)?;
                push(kind, task, only(deletes));
            }
        }
        for task in files.kept {
            let (entry, Some(changed)) = (task.entry(), &self.changed_deletes) else { break };
            let (old, new) =
                (before.of(entry, &context.pruners, key)?, after.of(entry, &context.pruners, key)?);
            let dropped = effective(changed.dropped.deletes_for(entry, key)?, &old);
            let added = effective(changed.added.deletes_for(entry, key)?, &new);
            if !dropped.iter().all(|run| is_superseded(run, &added)) {
                push(ChangeKind::Removed, task.clone(), only(old));
                push(ChangeKind::Added, task, only(new));
            } else if !added.is_empty() && !is_same_vector(&dropped, &added) {
                push(ChangeKind::RowsDeleted, task, [new, old, added]);
            }
        }
        // The order of the jobs' outputs must not show.
        changes.sort_by(|a, b| sort_key(a).cmp(&sort_key(b)));
        Ok(changes)
    }
}

fn sort_key(change: &Change) -> (ChangeKind, &str, Option<i64>) {
    (change.kind, change.task.data_file().file_path(), change.task.entry().sequence_number())
}

/// The manifests of one content among those at `indexes`.
fn listed<'a>(
    list: &'a ManifestList,
    indexes: &[usize],
    content: ManifestContent,
) -> Vec<(usize, &'a ListedManifest)> {
    let all = indexes.iter().map(|&index| (index, &list.manifests[index]));
    all.filter(|(_, manifest)| manifest.file.content() == content).collect()
}

/// Leaves out of `some` the position delete files that a vector among `all` the deletes overrides.
fn effective(mut some: DeleteRuns, all: &DeleteRuns) -> DeleteRuns {
    if deletion_vector(all).is_some() {
        some.retain(|run| !run.entries().iter().any(is_position_file));
    }
    some
}

fn is_position_file(entry: &ManifestEntry<'_>) -> bool {
    let file = entry.data_file();
    file.content() == FileContent::PositionDeletes && !file.is_deletion_vector()
}

/// Whether the `added` deletes must include the positions of some that were dropped. The spec asks
/// that only of a vector.
fn is_superseded(dropped: &DeleteRun, added: &DeleteRuns) -> bool {
    dropped.entries().iter().all(|entry| match (entry.data_file(), deletion_vector(added)) {
        (old, Some(new)) if old.is_deletion_vector() => old.record_count() <= new.record_count(),
        (_, Some(_)) => is_position_file(entry),
        (_, None) => false,
    })
}

/// Whether a vector was only copied to another file.
fn is_same_vector(dropped: &DeleteRuns, added: &DeleteRuns) -> bool {
    let cardinality = |runs| deletion_vector(runs).map(|vector| vector.record_count());
    added.len() == 1 && cardinality(added).is_some() && cardinality(added) == cardinality(dropped)
}
