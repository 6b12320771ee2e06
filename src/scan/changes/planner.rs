//! Going through a range of snapshots, and comparing each with its parent.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use super::change::Change;
use super::diff::{Diff, Settings};
use super::relevant::Specs;
use crate::error::{Result, ensure};
use crate::scan::driver::{Driver, Planning};
use crate::scan::job::{Job, JobOutput, ListSource};
use crate::scan::options::{Scan, Target};
use crate::scan::range::Start;
use crate::scan::report::ScanReport;
use crate::scan::rounds::Rounds;
use crate::storage::Storage;
use crate::table::ManifestList;

/// The lists of this many snapshots are read at once.
const SNAPSHOTS_PER_ROUND: usize = 16;

/// Finds changes without any I/O of its own. It is driven as a [`Planner`](crate::Planner) is, and
/// returns the changes of a snapshot all together.
///
/// ```
#[doc = include_str!("../../example_table.txt")]
/// let mut planner = table.metadata().scan().change_planner(changes::Start::Oldest)?;
/// let mut changes = Vec::new();
/// while let Some(job) = planner.next_job() {
///     let bytes = std::fs::read(job.location())?;
///     changes.extend(planner.complete(job.run(&bytes))?);
/// }
/// assert!(planner.is_done() && changes.len() == 2);
/// # Ok::<(), Error>(())
/// ```
pub struct ChangePlanner {
    rounds: Rounds,
    settings: Settings,
    /// The state before the range, which is `None` for no files, and then each of its snapshots.
    chain: Vec<Option<Arc<ListSource>>>,
    /// The snapshots that are still to be compared: each one's ordinal, id and index in `chain`.
    commits: VecDeque<(usize, i64, usize)>,
    /// The lists that have been read and are still needed, by their index in `chain`.
    lists: BTreeMap<usize, Arc<ManifestList>>,
    diff: Option<Diff>,
}

/// The changes in a range of snapshots, oldest snapshot first. Within one they are in the order of
/// their [kinds](super::ChangeKind) and paths. An error is the last item.
///
/// There is an example in the [module](super).
#[must_use = "nothing is read until changes are taken"]
pub struct Changes(Driver<ChangePlanner>);

impl<T> Scan<'_, T> {
    /// A planner for the changes from `start` up to this scan's snapshot, in the files that may hold
    /// a row that matches its filter. A limit is ignored.
    ///
    /// A `replace` snapshot, as from a compaction, changes no row and is passed over. With
    /// [`Start::Oldest`], all the files of the oldest snapshot are added.
    ///
    /// # Errors
    /// As for [`planner`](Self::planner), or if the start is no ancestor of that snapshot, or the
    /// snapshot before the first change has expired.
    pub fn change_planner(mut self, start: Start) -> Result<ChangePlanner> {
        let is_whole = self.appends.is_none() && !matches!(self.target, Target::Manifests(_));
        ensure!(is_whole, InvalidInput, "a shard or a scan of appends has no changes");
        let (metadata, (end, schema)) = (self.metadata, self.resolve()?);
        let range = start.snapshots(metadata, end)?;
        let parent_id = range.first().and_then(|first| first.parent_snapshot_id());
        let parent =
            parent_id.filter(|_| start != Start::Oldest).map(|id| (id, metadata.snapshot(id)));
        if let Some((id, snapshot)) = parent {
            let why = "so there is nothing to compare its child with";
            ensure!(snapshot.is_some(), NotFound, "the snapshot {id} has expired, {why}");
        }
        let states =
            std::iter::once(parent.and_then(|it| it.1)).chain(range.iter().copied().map(Some));
        let chain = Vec::from_iter(states.map(|it| it.map(|it| ListSource::new(metadata, it))));
        let commits = (1..).zip(&range).filter(|&(index, snapshot)| {
            chain[index - 1].is_none() || snapshot.operation().as_deref() != Some("replace")
        });
        let commits =
            commits.enumerate().map(|(ordinal, (index, it))| (ordinal, it.snapshot_id(), index));
        let commits = VecDeque::from_iter(commits);

        self.options.limit = None;
        let rounds = self.rounds(!commits.is_empty())?;
        let settings = Settings {
            specs: Specs::of(metadata),
            statistics: self.options.statistics,
            identifier_ids: schema.identifier_field_ids().into(),
        };
        let mut planner =
            ChangePlanner { rounds, settings, chain, commits, lists: BTreeMap::new(), diff: None };
        // Each change takes a job, if only one that needs no read, so there is none yet.
        planner.advance()?;
        Ok(planner)
    }

    /// Like [`changes`](Scan::changes), for a scan that has no table to take the storage from.
    ///
    /// # Errors
    /// As for [`change_planner`](Self::change_planner).
    pub fn changes_with(self, storage: Arc<dyn Storage>, start: Start) -> Result<Changes> {
        let resources = self.resources(storage);
        Ok(Changes(Driver::new(self.change_planner(start)?, resources)))
    }
}

impl Scan<'_> {
    /// The changes from `start` up to this scan's snapshot. Files are read as the changes are taken.
    ///
    /// There is an example in [`changes`](crate::changes), and more at
    /// [`change_planner`](Self::change_planner).
    ///
    /// # Errors
    /// As for that.
    pub fn changes(self, start: Start) -> Result<Changes> {
        let storage = self.table.shared_storage();
        self.changes_with(storage, start)
    }
}

impl ChangePlanner {
    /// As [`Planner::next_job`](crate::Planner::next_job).
    pub fn next_job(&mut self) -> Option<Job> {
        self.rounds.next_job()
    }

    /// Takes a job's output, and returns the changes that are now known.
    ///
    /// # Errors
    /// As for [`Planner::complete`](crate::Planner::complete).
    pub fn complete(&mut self, output: JobOutput) -> Result<Vec<Change>> {
        let found = self.rounds.complete(output)?;
        if let Some(diff) = &mut self.diff {
            diff.take(found, &mut self.rounds);
        }
        let changes = self.advance()?;
        self.rounds.has_failed = false;
        Ok(changes)
    }

    /// Whether every job is complete, so that all the changes have been returned.
    pub fn is_done(&self) -> bool {
        self.rounds.is_done()
    }

    /// What has been read so far, and any warnings. It does not count the manifests passed over.
    pub fn report(&self) -> &ScanReport {
        &self.rounds.report
    }

    fn advance(&mut self) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        while self.rounds.is_idle() {
            self.lists.extend(self.rounds.lists.drain(..));
            if let Some(diff) = &mut self.diff {
                if let Some(mut found) = diff.advance(&self.settings, &mut self.rounds)? {
                    changes.append(&mut found);
                    self.diff = None;
                }
                continue;
            }
            let Some(&(ordinal, snapshot_id, index)) = self.commits.front() else { break };
            self.lists = self.lists.split_off(&(index - 1));
            match (self.lists.get(&(index - 1)), self.lists.get(&index)) {
                (Some(before), Some(after)) => {
                    self.diff = Some(Diff::new(
                        snapshot_id,
                        ordinal,
                        Arc::clone(before),
                        Arc::clone(after),
                    ));
                    self.commits.pop_front();
                }
                _ => self.read_lists()?,
            }
        }
        Ok(changes)
    }

    /// Asks for the lists that the next few commits need.
    fn read_lists(&mut self) -> Result<()> {
        let commits = self.commits.iter().take(SNAPSHOTS_PER_ROUND);
        let mut indexes = Vec::from_iter(commits.flat_map(|&(.., index)| [index - 1, index]));
        indexes.dedup();
        for index in indexes.into_iter().filter(|index| !self.lists.contains_key(index)) {
            match &self.chain[index] {
                Some(source) => self.rounds.read_list(index, source)?,
                None => self.rounds.lists.push((index, Arc::new(ManifestList::of(Vec::new())))),
            }
        }
        Ok(())
    }
}

impl Planning for ChangePlanner {
    type Item = Change;

    fn next_job(&mut self) -> Option<Job> {
        self.next_job()
    }

    fn complete(&mut self, output: JobOutput) -> Result<Vec<Change>> {
        self.complete(output)
    }

    fn is_done(&self) -> bool {
        self.is_done()
    }
}

impl Changes {
    /// As [`ChangePlanner::report`].
    pub fn report(&self) -> &ScanReport {
        self.0.planner.report()
    }
}

impl Iterator for Changes {
    type Item = Result<Change>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

impl fmt::Debug for ChangePlanner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChangePlanner")
            .field("commits_left", &self.commits.len())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Changes").field("planner", &self.0.planner).finish_non_exhaustive()
    }
}
