//! Equality delete files that share a scope and key columns.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::delete_runs::{DeleteRun, DeleteRuns};
use super::range_tree::{KeyRanges, RangeTree, Search, by_lower_bound};
use crate::expr::{ColumnMetrics, Range};
use crate::manifest::{DataFile, ManifestEntry};
use crate::table::TableMetadata;
use crate::types::{Field, Type};

/// Enough for a few paths from the root of any tree to its leaves.
const MAX_VISITS_BY_AGE: usize = 128;

/// Every column that the table has or had, by id.
#[derive(Default)]
pub(crate) struct KeyColumns(HashMap<i32, Key>);

#[derive(Clone)]
struct Key {
    id: i32,
    field_type: Type,
    /// Whether it and the structs around it are required, in every schema.
    required: bool,
    is_in_optional_struct: bool,
}

impl KeyColumns {
    pub(crate) fn of(metadata: &TableMetadata) -> Self {
        let mut schemas = Vec::from_iter(metadata.schemas());
        // The latest type comes last, and is the widest.
        schemas.sort_by_key(|schema| (schema.id() == metadata.current_schema().id(), schema.id()));
        let mut columns = Self::default();
        schemas.into_iter().for_each(|schema| columns.add(schema.fields(), true));
        columns
    }

    /// The latest type of a column, if it has one that filters can compare.
    pub(crate) fn field_type(&self, id: i32) -> Option<&Type> {
        self.0.get(&id).map(|key| &key.field_type)
    }

    fn add(&mut self, fields: &[Field], outer_required: bool) {
        for field in fields {
            let (id, required) = (field.id(), outer_required && field.is_required());
            match field.field_type() {
                Type::Struct(inner) => self.add(inner, required),
                leaf if leaf.has_values() => {
                    let required =
                        required && self.0.get(&id).is_none_or(|earlier| earlier.required);
                    self.0.insert(
                        id,
                        Key {
                            id,
                            field_type: leaf.clone(),
                            required,
                            is_in_optional_struct: !outer_required,
                        },
                    );
                }
                _ => {}
            }
        }
    }
}

impl Key {
    fn range<'a>(&self, file: &'a DataFile<'_>) -> Range<'a> {
        let metrics =
            ColumnMetrics::read(file, self.id, &self.field_type, self.is_in_optional_struct, true);
        let range = metrics.range(&self.field_type, self.is_in_optional_struct);
        Range { nulls: range.nulls && !self.required, ..range }
    }
}

/// Two trees serve two kinds of table. Where most deletes overlap a data file, the answer is a few
/// long runs in order of age, and the tree in that order finds them at once. Where keys are
/// scattered over time, that tree rules little out, and the tree by keys takes over.
pub(super) struct EqualityDeletes {
    /// The key columns that can be compared.
    keys: Vec<Key>,
    /// Oldest first.
    entries: Arc<[ManifestEntry<'static>]>,
    by_age: RangeTree,
    by_keys: OnceLock<RangeTree>,
}

impl EqualityDeletes {
    pub(super) fn new(
        ids: &[i32],
        entries: Vec<ManifestEntry<'static>>,
        columns: &KeyColumns,
        statistics: &[i32],
    ) -> Self {
        let keys: Vec<Key> = ids.iter().filter_map(|id| columns.0.get(id).cloned()).collect();
        let with_ranges = |entry: ManifestEntry<'static>| {
            let ranges = keys.iter().map(|key| key.range(entry.data_file()).into_owned());
            (entry.trimmed(statistics), KeyRanges::from_iter(ranges))
        };
        let mut deletes = Vec::from_iter(entries.into_iter().map(with_ranges));
        // Within a commit, put neighbouring keys together, which makes for longer runs.
        deletes.sort_by(|(a, a_ranges), (b, b_ranges)| {
            let by_key = a_ranges.first().zip(b_ranges.first()).map(|(a, b)| by_lower_bound(a, b));
            a.sequence_number().cmp(&b.sequence_number()).then(by_key.unwrap_or(Ordering::Equal))
        });
        let (entries, ranges): (Vec<_>, Vec<_>) = deletes.into_iter().unzip();
        let by_age = RangeTree::in_order(&ranges);
        Self { keys, entries: entries.into(), by_age, by_keys: OnceLock::new() }
    }

    pub(super) fn key_ids(&self) -> impl Iterator<Item = i32> {
        self.keys.iter().map(|key| key.id)
    }

    /// Adds the deletes that are newer than the data file and may share a key with it.
    pub(super) fn find(&self, file: &DataFile<'_>, sequence_number: i64, runs: &mut DeleteRuns) {
        let is_older =
            |delete: &ManifestEntry<'_>| delete.sequence_number() <= Some(sequence_number);
        let first_index = self.entries.partition_point(is_older);
        if first_index == self.entries.len() {
            return;
        }
        let ranges: SmallVec<[_; 2]> = self.keys.iter().map(|key| key.range(file)).collect();
        let (ranges, runs_before) = (&ranges[..], runs.len());
        // In this tree, the indexes of a subtree are consecutive.
        let accept = |indexes: &[usize]| {
            self.add_run(runs, indexes[0].max(first_index)..indexes[0] + indexes.len());
        };
        if self.by_age.search(&mut Search {
            ranges,
            first_index,
            visits: MAX_VISITS_BY_AGE,
            accept,
        }) {
            return;
        }
        runs.truncate(runs_before);

        let by_keys = self.by_keys.get_or_init(|| RangeTree::by_keys(&self.by_age.leaf_ranges()));
        let mut found = Vec::new();
        let accept =
            |indexes: &[usize]| found.extend(indexes.iter().filter(|&&i| i >= first_index));
        by_keys.search(&mut Search { ranges, first_index, visits: usize::MAX, accept });
        found.sort_unstable();
        found.into_iter().for_each(|index: usize| self.add_run(runs, index..index + 1));
    }

    fn add_run(&self, runs: &mut DeleteRuns, range: ops::Range<usize>) {
        match runs.last_mut() {
            Some(last)
                if Arc::ptr_eq(&last.list, &self.entries) && last.range.end == range.start =>
            {
                last.range.end = range.end;
            }
            _ => runs.push(DeleteRun { list: Arc::clone(&self.entries), range }),
        }
    }
}
