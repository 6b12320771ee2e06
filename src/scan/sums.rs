//! Adding up what metadata says of files, and keeping track of what is exact.

use std::collections::HashMap;

use super::column::{ChosenColumn, ColumnFacts};
use super::task::LiveRows;
use crate::expr::{Range, order};
use crate::index::{FileTotals, Summary};
use crate::manifest::DataFile;
use crate::types::{PartitionSpec, Value};
use crate::walk::DeleteRuns;

/// What is to be added up.
#[derive(Debug)]
pub(super) struct Question {
    pub(super) columns: Vec<ChosenColumn>,
    pub(super) needs_bytes: bool,
    pub(super) by_partition: bool,
}

/// The sums over some data files. The default is that of none.
#[derive(Clone, Debug, Default)]
pub(super) struct Sums {
    pub(super) files: u64,
    pub(super) bytes: u64,
    /// The most matching rows that the files with a record count can have left.
    pub(super) rows: u64,
    pub(super) lacks_bytes: bool,
    pub(super) lacks_rows: bool,
    /// Whether some file may have rows that do not match.
    pub(super) has_partial_files: bool,
    pub(super) has_inexact_rows: bool,
    /// Empty until a file has a row.
    pub(super) columns: Vec<ColumnSums>,
}

#[derive(Clone, Debug)]
pub(super) struct ColumnSums {
    /// Holds the values of all matching rows.
    pub(super) possible: Range<'static>,
    /// Its bounds are values of rows that are known to match, and not to be deleted.
    pub(super) attained: Range<'static>,
    /// The most nulls that there can be, unless some file has no counts at all.
    pub(super) nulls: Option<u64>,
    pub(super) has_inexact_nulls: bool,
}

impl ColumnSums {
    pub(super) const EMPTY: Self = Self {
        possible: Range::EMPTY,
        attained: Range::EMPTY,
        nulls: Some(0),
        has_inexact_nulls: false,
    };

    fn add_nulls(&mut self, most: Option<u64>, is_exact: bool) {
        self.nulls = self.nulls.zip(most).and_then(|(sum, most)| sum.checked_add(most));
        self.has_inexact_nulls |= !is_exact;
    }
}

/// One file, or all those of a manifest.
struct Files {
    count: u64,
    bytes: Option<u64>,
    /// The rows before deletes, and after.
    stored_rows: Option<u64>,
    live_rows: LiveRows,
    all_rows_match: bool,
}

impl Sums {
    fn add<'a>(&mut self, files: &Files, facts: impl ExactSizeIterator<Item = ColumnFacts<'a>>) {
        let (most_rows, exact_rows) = match files.live_rows {
            LiveRows::Exactly(0) | LiveRows::AtMost(0) => (Some(0), Some(0)),
            LiveRows::Exactly(rows) => (Some(rows), files.all_rows_match.then_some(rows)),
            LiveRows::AtMost(rows) => (Some(rows), None),
            LiveRows::Unknown => (None, None),
        };
        self.add_counts(files.count, files.bytes, most_rows);
        self.has_partial_files |= !files.all_rows_match;
        self.has_inexact_rows |= exact_rows.is_none();
        if most_rows == Some(0) {
            return;
        }
        let keeps_all_rows = exact_rows.is_some() && exact_rows == files.stored_rows;
        self.columns.resize(facts.len(), ColumnSums::EMPTY);
        for (sums, ColumnFacts { range, nulls, is_tight }) in self.columns.iter_mut().zip(facts) {
            sums.possible.widen(&range);
            if let (Some(lower), Some(upper), true) = (&range.lower, &range.upper, is_tight) {
                // Whichever rows are left of a column with one value, they have it.
                let is_constant = || nulls == Some(0) && !range.nans && order(lower, upper).is_eq();
                if keeps_all_rows || (exact_rows.is_some() && is_constant()) {
                    sums.attained.widen(&range);
                }
            }
            match nulls {
                Some(nulls) if nulls == 0 || keeps_all_rows => sums.add_nulls(Some(nulls), true),
                all if all.is_none() || all == files.stored_rows => {
                    sums.add_nulls(most_rows, all.is_some() && exact_rows.is_some());
                }
                some => sums.add_nulls(some.min(most_rows), false),
            }
        }
    }

    /// A count that is missing or overflows makes its sum unknown.
    fn add_counts(&mut self, files: u64, bytes: Option<u64>, rows: Option<u64>) {
        self.files += files;
        for (sum, is_lacking, more) in [
            (&mut self.bytes, &mut self.lacks_bytes, bytes),
            (&mut self.rows, &mut self.lacks_rows, rows),
        ] {
            match more.and_then(|more| sum.checked_add(more)) {
                Some(total) => *sum = total,
                None => *is_lacking = true,
            }
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        let (bytes, rows) = (Some(other.bytes), Some(other.rows));
        self.add_counts(
            other.files,
            bytes.filter(|_| !other.lacks_bytes),
            rows.filter(|_| !other.lacks_rows),
        );
        self.has_partial_files |= other.has_partial_files;
        self.has_inexact_rows |= other.has_inexact_rows;
        self.columns.resize(self.columns.len().max(other.columns.len()), ColumnSums::EMPTY);
        for (ours, theirs) in self.columns.iter_mut().zip(&other.columns) {
            ours.possible.widen(&theirs.possible);
            ours.attained.widen(&theirs.attained);
            ours.add_nulls(theirs.nulls, !theirs.has_inexact_nulls);
        }
    }
}

/// The sums of one partition.
pub(super) struct PartitionSums {
    pub(super) spec_id: i32,
    pub(super) tuple: Vec<Option<Value<'static>>>,
    pub(super) sums: Sums,
}

/// The answer to a [`Question`] so far. Each file is in `total` or in one of the `partitions`.
#[derive(Default)]
pub(super) struct Aggregates {
    pub(super) total: Sums,
    pub(super) partitions: HashMap<Vec<u8>, PartitionSums>,
}

impl Aggregates {
    /// `key` is scratch space.
    pub(super) fn add_file(
        &mut self,
        question: &Question,
        (file, spec): (&DataFile<'_>, &PartitionSpec),
        deletes: &DeleteRuns,
        all_rows_match: bool,
        key: &mut Vec<u8>,
    ) {
        let files = Files {
            count: 1,
            bytes: file.file_size_in_bytes().try_into().ok(),
            stored_rows: file.record_count().try_into().ok(),
            live_rows: LiveRows::of(file, deletes),
            all_rows_match,
        };
        let facts = question.columns.iter().map(|column| column.facts(file, spec));
        if !question.by_partition {
            return self.total.add(&files, facts);
        }
        key.clear();
        file.partition_key(key);
        if let Some(partition) = self.partitions.get_mut(key) {
            return partition.sums.add(&files, facts);
        }
        let tuple = file.partition().iter().map(|value| value.map(Value::into_owned)).collect();
        let mut sums = Sums::default();
        sums.add(&files, facts);
        self.partitions.insert(key.clone(), PartitionSums { spec_id: spec.id(), tuple, sums });
    }

    /// Adds a manifest whose rows all match and have no deletes, from its totals and the summaries
    /// of the question's columns. `None` means that only its entries would give the same sums.
    pub(super) fn add_manifest(
        &mut self,
        question: &Question,
        spec: &PartitionSpec,
        (totals, has_bytes): (FileTotals, bool),
        summaries: &[Summary<'_>],
    ) -> Option<()> {
        let facts = question.columns.iter().zip(summaries).map(|(column, summary)| {
            let (range, nulls) = summary.decode(&column.field_type)?;
            // If one file lacks a bound, the summary does, though other files may attain theirs.
            let is_whole = nulls.is_some()
                && (!range.values || (range.lower.is_some() && range.upper.is_some()));
            // A file's identity partition is its exact value, while its bounds may be wider.
            let needs_partitions = spec.identity_position(column.id).is_some()
                && (column.has_weak_metrics() || range.lower != range.upper);
            (is_whole && !needs_partitions).then(|| column.facts_of_metrics(range, nulls))
        });
        let facts = facts.collect::<Option<Vec<_>>>()?;
        let files = Files {
            count: totals.files,
            bytes: has_bytes.then_some(totals.bytes),
            stored_rows: Some(totals.rows),
            live_rows: LiveRows::Exactly(totals.rows),
            all_rows_match: true,
        };
        self.total.add(&files, facts.into_iter());
        Some(())
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.total.merge(&other.total);
        for (key, theirs) in other.partitions {
            let merge = |ours: &mut PartitionSums| ours.sums.merge(&theirs.sums);
            self.partitions.entry(key).and_modify(merge).or_insert(theirs);
        }
    }
}
