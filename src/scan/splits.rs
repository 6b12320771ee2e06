//! Cutting tasks into splits, and packing those into groups of even weight, as Java does.
//!
//! Both stream and do no I/O. Give each [`Group`] to one worker.
//!
//! ```
#![doc = include_str!("../example_table.txt")]
//! use iceberg_manifest::splits::SplitOptions;
//!
//! // Each file has 4,096 bytes.
//! let options = SplitOptions::of(table.metadata())?.target_size(3000).open_file_cost(0);
//! let mut lengths = Vec::new();
//! for group in options.groups(table.scan().plan()?) {
//!     lengths.push(Vec::from_iter(group?.splits().iter().map(|split| split.length())));
//! }
//! assert_eq!(lengths, [vec![3000], vec![1096, 1096], vec![3000]]);
//! # Ok::<(), Error>(())
//! ```

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use super::task::FileScanTask;
use crate::error::Result;
use crate::manifest::ManifestEntry;
use crate::table::{Properties, TableMetadata};

/// How tasks are split and grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct SplitOptions {
    target_size: u64,
    open_file_cost: u64,
    lookback: u64,
}

impl Default for SplitOptions {
    fn default() -> Self {
        Self { target_size: 128 << 20, open_file_cost: 4 << 20, lookback: 10 }
    }
}

impl SplitOptions {
    /// Java's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the table's `read.split.*` properties say, and otherwise the defaults.
    ///
    /// # Errors
    /// If one of them is not a number, or the size or the lookback is not positive.
    pub fn of(metadata: &TableMetadata) -> Result<Self> {
        let (properties, default) = (Properties::of(metadata), Self::new());
        Ok(Self {
            target_size: properties.positive("read.split.target-size", default.target_size)?,
            open_file_cost: properties
                .count("read.split.open-file-cost", default.open_file_cost)?,
            lookback: properties.positive("read.split.planning-lookback", default.lookback)?,
        })
    }

    /// The weight that a group may reach, and the length of the splits of a file that has no split
    /// offsets. The default is 128 MiB, and 0 counts as 1.
    pub fn target_size(self, bytes: u64) -> Self {
        Self { target_size: bytes.max(1), ..self }
    }

    /// The least that a split weighs for each file that it must open. The default is 4 MiB.
    pub fn open_file_cost(self, bytes: u64) -> Self {
        Self { open_file_cost: bytes, ..self }
    }

    /// How many groups stay open for further splits. The default is 10, and 0 counts as 1.
    pub fn lookback(self, groups: u64) -> Self {
        Self { lookback: groups.max(1), ..self }
    }

    /// Cuts a task into splits, which cover each row of its file once.
    ///
    /// A file with sound split offsets gets one split for each, whatever the target size, and the
    /// first starts at its offset, after the file's header. Any other file is cut by size from 0.
    pub fn split(&self, task: FileScanTask) -> Splits {
        let file = task.data_file();
        let size = u64::try_from(file.file_size_in_bytes()).unwrap_or(0);
        let offsets = file.split_offsets().into_iter().flatten().map(|it| u64::try_from(it).ok());
        let offsets = offsets.collect::<Option<Vec<_>>>().filter(|offsets| {
            offsets.is_sorted_by(|a, b| a < b) && offsets.last().is_some_and(|&last| last < size)
        });
        let mut offsets = offsets.map(Vec::into_iter);
        let start = Some(offsets.as_mut().and_then(Iterator::next).unwrap_or(0));
        let shared = Arc::new(Shared::new(task));
        Splits { shared, start, offsets, size, target_size: self.target_size }
    }

    /// Splits tasks and packs the splits. After an error, no more groups come.
    pub fn groups<I>(&self, tasks: I) -> Groups<I::IntoIter>
    where
        I: IntoIterator<Item = Result<FileScanTask>>,
    {
        Groups { tasks: Some(tasks.into_iter()), splits: None, packer: Packer::new(*self) }
    }
}

/// What the splits of one task share.
#[derive(Debug)]
struct Shared {
    task: FileScanTask,
    delete_files: u64,
    delete_bytes: u64,
}

impl Shared {
    fn new(task: FileScanTask) -> Self {
        let (mut delete_files, mut delete_bytes) = (0, 0_u64);
        for file in task.deletes().map(ManifestEntry::data_file) {
            let blob = file.content_size_in_bytes().filter(|_| file.is_deletion_vector());
            let bytes = blob.unwrap_or(file.file_size_in_bytes());
            delete_bytes = delete_bytes.saturating_add_signed(bytes.max(0));
            delete_files += 1;
        }
        Self { task, delete_files, delete_bytes }
    }
}

/// A range of the bytes of a task's file. All the task's deletes apply to it.
///
/// As in Java's readers, it has the row groups, stripes or blocks that start in the range, or for
/// Parquet whose middle lies in it. Positions in deletes still count from the start of the file.
#[derive(Clone, Debug)]
pub struct Split {
    shared: Arc<Shared>,
    start: u64,
    length: u64,
}

impl Split {
    /// The task, which the splits of one file share.
    pub fn task(&self) -> &FileScanTask {
        &self.shared.task
    }

    /// The offset of its first byte.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// How many bytes it has.
    pub fn length(&self) -> u64 {
        self.length
    }

    fn weight(&self, open_file_cost: u64) -> u64 {
        let opening = (1 + self.shared.delete_files).saturating_mul(open_file_cost);
        self.length.saturating_add(self.shared.delete_bytes).max(opening)
    }
}

/// The splits of one task, in order. There is always at least one.
#[derive(Debug)]
pub struct Splits {
    shared: Arc<Shared>,
    /// Where the next split starts, if there is one.
    start: Option<u64>,
    /// The starts after that, unless the file is cut by size.
    offsets: Option<std::vec::IntoIter<u64>>,
    size: u64,
    target_size: u64,
}

impl Iterator for Splits {
    type Item = Split;

    fn next(&mut self) -> Option<Split> {
        let start = self.start?;
        self.start = match &mut self.offsets {
            Some(offsets) => offsets.next(),
            None => start.checked_add(self.target_size).filter(|&next| next < self.size),
        };
        let length = self.start.unwrap_or(self.size) - start;
        Some(Split { shared: Arc::clone(&self.shared), start, length })
    }
}

/// Splits for one worker to read.
#[derive(Clone, Debug, Default)]
pub struct Group {
    splits: Vec<Split>,
    weight: u64,
}

impl Group {
    /// The splits. Those that follow one another in a file have been joined.
    pub fn splits(&self) -> &[Split] {
        &self.splits
    }

    /// Consumes the group and returns its splits.
    pub fn into_splits(self) -> Vec<Split> {
        self.splits
    }

    /// The sum of what its splits weighed before they were joined. Each weighs its bytes and those
    /// of its deletes, or the cost of opening all those files if that is more.
    pub fn weight(&self) -> u64 {
        self.weight
    }

    fn add(&mut self, split: Split, weight: u64) {
        self.weight += weight;
        match self.splits.last_mut() {
            Some(last)
                if Arc::ptr_eq(&last.shared, &split.shared)
                    && last.start + last.length == split.start =>
            {
                last.length += split.length;
            }
            _ => self.splits.push(split),
        }
    }
}

/// Packs splits into groups as they come, for a caller who drives a [`Planner`](crate::Planner).
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let options = splits::SplitOptions::of(table.metadata())?;
/// let (mut packer, mut groups) = (splits::Packer::new(options), Vec::new());
/// let mut planner = table.metadata().scan().planner()?;
/// while let Some(job) = planner.next_job() {
///     let bytes = std::fs::read(job.location())?;
///     for task in planner.complete(job.run(&bytes))? {
///         groups.extend(options.split(task).filter_map(|split| packer.push(split)));
///     }
/// }
/// groups.extend(packer.finish());
/// assert_eq!(groups[0].splits().len(), 2);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Packer {
    options: SplitOptions,
    /// The groups that can take more, oldest first.
    open: VecDeque<Group>,
}

impl Packer {
    /// A packer with no splits yet.
    pub fn new(options: SplitOptions) -> Self {
        Self { options, open: VecDeque::new() }
    }

    /// Puts a split into the first group that has room, or into a new one. If that makes more groups
    /// than the lookback, returns the heaviest.
    #[must_use = "the group's splits are not returned again"]
    pub fn push(&mut self, split: Split) -> Option<Group> {
        let SplitOptions { target_size, open_file_cost, lookback } = self.options;
        let weight = split.weight(open_file_cost);
        let has_room =
            |group: &Group| group.weight.checked_add(weight).is_some_and(|it| it <= target_size);
        let index = self.open.iter().position(has_room).unwrap_or_else(|| {
            self.open.push_back(Group::default());
            self.open.len() - 1
        });
        self.open[index].add(split, weight);
        if self.open.len() as u64 <= lookback {
            return None;
        }
        // Of equal weights `max_by_key` takes the last, and Java the first.
        let heaviest = (0..self.open.len()).rev().max_by_key(|&index| self.open[index].weight)?;
        self.open.remove(heaviest)
    }

    /// The groups that are still open, oldest first.
    pub fn finish(self) -> impl Iterator<Item = Group> {
        self.open.into_iter()
    }
}

/// The groups of some tasks. See [`SplitOptions::groups`].
#[must_use = "no task is taken until groups are"]
pub struct Groups<I> {
    /// `None` once they have ended.
    tasks: Option<I>,
    splits: Option<Splits>,
    packer: Packer,
}

impl<I> Groups<I> {
    /// The tasks that have not been taken yet, as for [narrowing](crate::Tasks::narrow) them.
    pub fn tasks_mut(&mut self) -> Option<&mut I> {
        self.tasks.as_mut()
    }
}

impl<I: Iterator<Item = Result<FileScanTask>>> Iterator for Groups<I> {
    type Item = Result<Group>;

    fn next(&mut self) -> Option<Self::Item> {
        while let Some(tasks) = &mut self.tasks {
            let full = self.splits.iter_mut().flatten().find_map(|split| self.packer.push(split));
            if let Some(group) = full {
                return Some(Ok(group));
            }
            match tasks.next() {
                Some(Ok(task)) => self.splits = Some(self.packer.options.split(task)),
                Some(Err(error)) => {
                    self.tasks = None;
                    self.packer.open.clear();
                    return Some(Err(error));
                }
                None => self.tasks = None,
            }
        }
        self.packer.open.pop_front().map(Ok)
    }
}

impl<I> fmt::Debug for Groups<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Groups").field("packer", &self.packer).finish_non_exhaustive()
    }
}
