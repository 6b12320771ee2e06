//! What a scan skipped, and why.

use std::fmt::Display;

use crate::error::quoted;
use crate::manifest::ManifestContent;

/// What planning has seen and skipped so far.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let mut tasks = table.scan().filter("id < 50".parse()?).explain(true).plan()?;
/// tasks.try_for_each(|task| task.map(drop))?;
/// let ScanReport { data, manifests, .. } = tasks.report();
/// assert_eq!((data.files_kept, data.files_skipped_by_metrics), (1, 1));
/// assert_eq!(manifests[0].decision, Decision::Opened);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScanReport {
    /// The snapshot scanned, unless the table has none.
    pub snapshot_id: Option<i64>,
    /// The bytes read: of the manifest list, the manifests opened and the index.
    pub bytes_read: u64,
    /// Data manifests and their files.
    pub data: PruningCounts,
    /// Delete manifests and their files.
    pub deletes: PruningCounts,
    /// Each manifest in the list's order, if the scan was to [explain](super::Scan::explain).
    pub manifests: Vec<ManifestDecision>,
    /// Where the list's counts or the snapshot's totals disagree with what was read. The plan has
    /// every file that was found, but the table may have lost some, so show these to the user.
    /// Damage in the index is reported here too, though it cannot change the plan.
    /// Each names a file. Like error messages, they are safe to print and their wording may change.
    pub warnings: Vec<String>,
    /// How many jobs the caller [skipped](super::Job::skip).
    pub jobs_skipped: u64,
    /// Whether the plan ended early, at its [limit](super::Scan::limit).
    pub stopped_at_limit: bool,
}

impl ScanReport {
    pub(super) fn counts_of(&mut self, content: ManifestContent) -> &mut PruningCounts {
        if content == ManifestContent::Data { &mut self.data } else { &mut self.deletes }
    }

    /// Records what became of a manifest that was chosen, and has this index in the list.
    pub(super) fn decide(&mut self, number: usize, content: ManifestContent, decision: Decision) {
        self.counts_of(content).add_decision(decision);
        if let Some(explained) = self.manifests.get_mut(number) {
            explained.decision = decision;
        }
    }

    pub(super) fn warn(&mut self, location: &str, warning: impl Display) {
        self.warnings.push(format!("{}: {warning}", quoted(location)));
    }
}

/// How many manifests and files each level of pruning skipped.
///
/// There is an example at [`ScanReport`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PruningCounts {
    /// The snapshot's manifests.
    pub manifests: u64,
    /// The manifests whose counts show only deleted entries.
    pub manifests_skipped_by_counts: u64,
    /// The manifests that their partition summaries rule out.
    pub manifests_skipped_by_summaries: u64,
    /// The manifests that the cache rules out.
    pub manifests_skipped_by_cache: u64,
    /// The delete manifests that were not needed, because no data manifest was left.
    pub manifests_skipped_without_data: u64,
    /// The manifests that the index rules out.
    pub manifests_skipped_by_index: u64,
    /// The manifests read so far from their own files.
    pub manifests_opened: u64,
    /// The manifests whose entries came from the cache.
    pub manifests_served_by_cache: u64,
    /// The manifests whose entries came from the index.
    pub manifests_served_by_index: u64,
    /// The manifests that were not needed for [statistics](crate::stats), since the list, the cache
    /// or the index had their totals.
    pub manifests_answered: u64,
    /// The live files in the manifests that were opened or served.
    pub files: u64,
    /// The files that their partition values rule out.
    pub files_skipped_by_partition: u64,
    /// The files that their metrics rule out. With a cache or an index, metrics are tried first.
    pub files_skipped_by_metrics: u64,
    /// The files that were not ruled out.
    pub files_kept: u64,
}

impl PruningCounts {
    /// Counts a manifest that was skipped or served. One that is opened is counted when it is read.
    pub(super) fn add_decision(&mut self, decision: Decision) {
        *match decision {
            Decision::Opened => return,
            Decision::SkippedByCounts => &mut self.manifests_skipped_by_counts,
            Decision::SkippedBySummaries => &mut self.manifests_skipped_by_summaries,
            Decision::SkippedByCache => &mut self.manifests_skipped_by_cache,
            Decision::SkippedByIndex => &mut self.manifests_skipped_by_index,
            Decision::SkippedWithoutData => &mut self.manifests_skipped_without_data,
            Decision::ServedByCache => &mut self.manifests_served_by_cache,
            Decision::ServedByIndex => &mut self.manifests_served_by_index,
            Decision::Answered => &mut self.manifests_answered,
        } += 1;
    }

    pub(super) fn add_files(&mut self, other: &Self) {
        self.files += other.files;
        self.files_skipped_by_partition += other.files_skipped_by_partition;
        self.files_skipped_by_metrics += other.files_skipped_by_metrics;
        self.files_kept += other.files_kept;
    }
}

/// Whether a manifest had to be read.
///
/// There is an example at [`ScanReport`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Decision {
    /// Nothing ruled it out.
    Opened,
    /// Its counts show only deleted entries.
    SkippedByCounts,
    /// Its partition summaries rule it out.
    SkippedBySummaries,
    /// The bounds that the cache remembers rule it out.
    SkippedByCache,
    /// It lists deletes, and every data manifest was ruled out.
    SkippedWithoutData,
    /// The bounds in the index rule it out.
    SkippedByIndex,
    /// Nothing ruled it out, and its entries came from the cache.
    ServedByCache,
    /// Nothing ruled it out, and its entries came from the index.
    ServedByIndex,
    /// All its rows match, and their [statistics](crate::stats) were known without its entries.
    Answered,
}

/// Why one manifest was opened or skipped.
///
/// There is an example at [`ScanReport`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ManifestDecision {
    /// The manifest's location.
    pub location: String,
    /// What was decided.
    pub decision: Decision,
    /// The predicates and bounds that decided it, for people to read. It quotes values as they are.
    pub reason: String,
}
