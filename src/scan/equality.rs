//! Equality delete files that share a scope and key columns.
//!
//! They are kept in order of age under a binary tree. Each node knows the key ranges that some
//! delete below it has and that all have, so a data file rejects or takes whole runs at once.

use std::collections::HashMap;
use std::ops;
use std::sync::Arc;

use smallvec::SmallVec;

use super::task::{Run, Runs};
use crate::expr::{Range, order};
use crate::manifest::{DataFile, ManifestEntry};
use crate::table::TableMetadata;
use crate::types::{Field, Type};

/// Every column that the table has or had, by id.
#[derive(Default)]
pub(crate) struct KeyColumns(HashMap<i32, Key>);

#[derive(Clone)]
struct Key {
    id: i32,
    field_type: Type,
    /// Whether it and the structs around it are required, in every schema.
    required: bool,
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

    fn add(&mut self, fields: &[Field], outer_required: bool) {
        for field in fields {
            let (id, required) = (field.id(), outer_required && field.is_required());
            match field.field_type() {
                Type::Struct(inner) => self.add(inner, required),
                leaf if leaf.has_values() => {
                    let required =
                        required && self.0.get(&id).is_none_or(|earlier| earlier.required);
                    self.0.insert(id, Key { id, field_type: leaf.clone(), required });
                }
                _ => {}
            }
        }
    }
}

impl Key {
    fn range<'a>(&self, file: &'a DataFile<'_>) -> Range<'a> {
        let range = Range::of_metrics(file, self.id, &self.field_type, true);
        Range { nulls: range.nulls && !self.required, ..range }
    }
}

pub(super) struct EqualityDeletes {
    /// The key columns that can be compared.
    keys: Vec<Key>,
    entries: Arc<[ManifestEntry<'static>]>,
    /// In pre-order: a node's first child follows it.
    nodes: Vec<Node>,
}

/// For each key column, the union and the intersection of the ranges of some deletes.
#[derive(Clone, Default)]
struct Node(Vec<(Range<'static>, Range<'static>)>);

impl EqualityDeletes {
    pub(super) fn new(
        ids: &[i32],
        entries: Vec<ManifestEntry<'static>>,
        columns: &KeyColumns,
        statistics: &[i32],
    ) -> Self {
        let keys: Vec<Key> = ids.iter().filter_map(|id| columns.0.get(id).cloned()).collect();
        let leaf = |entry: ManifestEntry<'static>| {
            let ranges = keys.iter().map(|key| key.range(entry.data_file()).into_owned());
            (entry.trimmed(statistics), Node(ranges.map(|range| (range.clone(), range)).collect()))
        };
        let mut leaves: Vec<_> = entries.into_iter().map(leaf).collect();
        // Within a commit, put neighbouring keys together.
        leaves.sort_by(|(a, ours), (b, theirs)| {
            let by_key = match (ours.first_lower(), theirs.first_lower()) {
                (Some(ours), Some(theirs)) => order(ours, theirs),
                (ours, theirs) => ours.is_some().cmp(&theirs.is_some()),
            };
            a.sequence_number().cmp(&b.sequence_number()).then(by_key)
        });
        let (entries, mut leaves): (Vec<_>, Vec<_>) = leaves.into_iter().unzip();
        let mut nodes = Vec::with_capacity(2 * leaves.len());
        build(&mut leaves, &mut nodes);
        Self { keys, entries: entries.into(), nodes }
    }

    /// Adds the deletes that are newer than the data file and may share a key with it.
    pub(super) fn find(&self, file: &DataFile<'_>, sequence_number: i64, runs: &mut Runs) {
        let first = self
            .entries
            .partition_point(|delete| delete.sequence_number() <= Some(sequence_number));
        if first < self.entries.len() {
            let ranges: SmallVec<[Range<'_>; 2]> =
                self.keys.iter().map(|key| key.range(file)).collect();
            self.search(0, 0..self.entries.len(), first, &ranges, runs);
        }
    }

    fn search(
        &self,
        node: usize,
        span: ops::Range<usize>,
        first: usize,
        file: &[Range<'_>],
        runs: &mut Runs,
    ) {
        let mut pairs = self.nodes[node].0.iter().zip(file);
        if span.end <= first || !pairs.clone().all(|((some, _), file)| file.may_meet(some)) {
            return;
        }
        if pairs.all(|((_, every), file)| file.may_meet(every)) {
            let range = span.start.max(first)..span.end;
            match runs.last_mut() {
                Some(last)
                    if Arc::ptr_eq(&last.list, &self.entries) && last.range.end == range.start =>
                {
                    last.range.end = range.end;
                }
                _ => runs.push(Run { list: Arc::clone(&self.entries), range }),
            }
            return;
        }
        // A leaf's two ranges are the same, so this is not one.
        let half = span.len() / 2;
        self.search(node + 1, span.start..span.start + half, first, file, runs);
        self.search(node + 2 * half, span.start + half..span.end, first, file, runs);
    }
}

impl Node {
    fn first_lower(&self) -> Option<&crate::types::Value<'static>> {
        self.0.first()?.0.lower.as_ref()
    }
}

/// Appends the tree over `leaves`, and returns the place of its root.
fn build(leaves: &mut [Node], nodes: &mut Vec<Node>) -> usize {
    let root = nodes.len();
    nodes.push(Node::default());
    nodes[root] = match leaves {
        [] => Node::default(),
        [leaf] => std::mem::take(leaf),
        _ => {
            let (left, right) = leaves.split_at_mut(leaves.len() / 2);
            let (left, right) = (build(left, nodes), build(right, nodes));
            let mut joined = nodes[left].clone();
            for ((some, every), (other_some, other_every)) in
                joined.0.iter_mut().zip(&nodes[right].0)
            {
                some.widen(other_some);
                every.narrow(other_every);
            }
            joined
        }
    };
    root
}
