//! A binary tree over the key ranges of equality delete files, for finding those that may share a
//! key with a data file.

use std::cmp::Ordering;
use std::ops;

use crate::expr::{Range, order};

/// One range for each key column.
pub(super) type KeyRanges = Vec<Range<'static>>;

/// Each node knows the key ranges that some delete below it has and those that all have, so a
/// search rejects or accepts whole subtrees at once.
pub(super) struct RangeTree {
    /// The indexes of the deletes, in the order of the leaves.
    leaves: Vec<usize>,
    /// In pre-order: a node's first child follows it.
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    unions: KeyRanges,
    intersections: KeyRanges,
    highest_index: usize,
}

/// One search of a tree.
pub(super) struct Search<'a, F> {
    /// The data file's key ranges.
    pub(super) ranges: &'a [Range<'a>],
    /// Subtrees whose deletes all have a lower index are left out.
    pub(super) first_index: usize,
    /// How many more nodes it may visit.
    pub(super) visits: usize,
    /// Takes the indexes of each subtree in which all deletes match. Some may be below the first.
    pub(super) accept: F,
}

impl RangeTree {
    /// A tree whose leaves are the deletes in the order given.
    pub(super) fn in_order(deletes: &[KeyRanges]) -> Self {
        Self::new(deletes, (0..deletes.len()).collect())
    }

    /// A k-d tree: each level divides the deletes by the next key column that tells them apart.
    pub(super) fn by_keys(deletes: &[KeyRanges]) -> Self {
        let mut leaves = Vec::from_iter(0..deletes.len());
        arrange(deletes, &mut leaves, 0);
        Self::new(deletes, leaves)
    }

    fn new(deletes: &[KeyRanges], leaves: Vec<usize>) -> Self {
        let mut nodes = Vec::with_capacity(2 * leaves.len());
        build(deletes, &leaves, &mut nodes);
        Self { leaves, nodes }
    }

    /// The key ranges of each delete, in the order of the leaves.
    pub(super) fn leaf_ranges(&self) -> Vec<KeyRanges> {
        let ranges = |leaf: usize| {
            let (mut node, mut span) = (0, 0..self.leaves.len());
            while span.len() > 1 {
                let [left, right] = children(node, span);
                (node, span) = if left.1.contains(&leaf) { left } else { right };
            }
            self.nodes[node].unions.clone()
        };
        (0..self.leaves.len()).map(ranges).collect()
    }

    /// Returns false if the search ran out of visits before its end.
    pub(super) fn search(&self, search: &mut Search<'_, impl FnMut(&[usize])>) -> bool {
        self.visit(0, 0..self.leaves.len(), search)
    }

    fn visit(
        &self,
        node: usize,
        span: ops::Range<usize>,
        search: &mut Search<'_, impl FnMut(&[usize])>,
    ) -> bool {
        let Some(visits) = search.visits.checked_sub(1) else { return false };
        search.visits = visits;
        let Node { unions, intersections, highest_index } = &self.nodes[node];
        let meets = |ranges: &KeyRanges| {
            ranges.iter().zip(search.ranges).all(|(deletes, file)| file.may_meet(deletes))
        };
        if *highest_index < search.first_index || !meets(unions) {
            return true;
        }
        if meets(intersections) {
            (search.accept)(&self.leaves[span]);
            return true;
        }
        // A leaf's union and intersection are the same, so this node has children.
        children(node, span).into_iter().all(|(child, span)| self.visit(child, span, search))
    }
}

/// The two children of the node over the leaves in `span`, each with its own span.
fn children(node: usize, span: ops::Range<usize>) -> [(usize, ops::Range<usize>); 2] {
    let half = span.len() / 2;
    let middle = span.start + half;
    [(node + 1, span.start..middle), (node + 2 * half, middle..span.end)]
}

/// Appends the tree over `leaves`, and returns the index of its root.
fn build(deletes: &[KeyRanges], leaves: &[usize], nodes: &mut Vec<Node>) -> usize {
    let root = nodes.len();
    nodes.push(Node::default());
    nodes[root] = match *leaves {
        [] => Node::default(),
        [index] => {
            let ranges = &deletes[index];
            Node { unions: ranges.clone(), intersections: ranges.clone(), highest_index: index }
        }
        _ => {
            let (left, right) = leaves.split_at(leaves.len() / 2);
            let (left, right) = (build(deletes, left, nodes), build(deletes, right, nodes));
            let (mut node, right) = (nodes[left].clone(), &nodes[right]);
            node.unions.iter_mut().zip(&right.unions).for_each(|(a, b)| a.widen(b));
            node.intersections.iter_mut().zip(&right.intersections).for_each(|(a, b)| a.narrow(b));
            node.highest_index = node.highest_index.max(right.highest_index);
            node
        }
    };
    root
}

/// Orders `leaves` for a k-d tree, trying the key columns in turn from `first_column` on.
fn arrange(deletes: &[KeyRanges], leaves: &mut [usize], first_column: usize) {
    let [first, _, ..] = *leaves else { return };
    let (columns, half) = (deletes[first].len(), leaves.len() / 2);
    let mut divides = |column: usize| {
        let range = |index: usize| &deletes[index][column];
        let (below, &mut median, _) =
            leaves.select_nth_unstable_by(half, |&a, &b| by_lower_bound(range(a), range(b)));
        // A column divides the deletes if many of the lower half end before the upper half starts.
        let is_apart = |&&index: &&usize| match (&range(index).upper, &range(median).lower) {
            (Some(upper), Some(lower)) => order(upper, lower).is_lt(),
            _ => false,
        };
        below.iter().filter(is_apart).count() * 4 >= half
    };
    let chosen = (first_column..first_column + columns).find(|column| divides(column % columns));
    let (left, right) = leaves.split_at_mut(half);
    for side in [left, right] {
        arrange(deletes, side, chosen.unwrap_or(first_column) + 1);
    }
}

/// A range without a lower bound comes first.
pub(super) fn by_lower_bound(a: &Range<'_>, b: &Range<'_>) -> Ordering {
    match (&a.lower, &b.lower) {
        (Some(a), Some(b)) => order(a, b),
        (a, b) => a.is_some().cmp(&b.is_some()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Value;

    fn between(lower: i64, upper: i64) -> Range<'static> {
        let (lower, upper) = (Some(Value::Long(lower)), Some(Value::Long(upper)));
        Range { lower, upper, values: true, ..Range::EMPTY }
    }

    #[test]
    fn a_search_by_keys_visits_few_nodes_whichever_column_overlaps() {
        const COUNT: i64 = 4096;
        type Keys = fn(i64) -> KeyRanges;
        let shapes: [(Keys, Keys); 3] = [
            (|n| vec![between(0, 9), between(n, n)], |n| vec![between(3, 4), between(n, n)]),
            (|n| vec![between(n, n), between(-n % 7, 9)], |n| vec![between(n, n), between(0, 0)]),
            // The deletes differ in both columns, but data files span the first.
            (
                |n| vec![between(n * 7 % COUNT, n * 7 % COUNT), between(n, n)],
                |n| vec![between(0, COUNT), between(n, n)],
            ),
        ];
        for (delete, file) in shapes {
            let mut numbers = Vec::from_iter(0..COUNT);
            fastrand::Rng::with_seed(1).shuffle(&mut numbers);
            let tree = RangeTree::by_keys(&Vec::from_iter(numbers.iter().copied().map(delete)));
            for (index, &number) in numbers.iter().enumerate().step_by(97) {
                let mut found = Vec::new();
                let accept = |indexes: &[usize]| found.extend_from_slice(indexes);
                let ranges = &file(number);
                assert!(tree.search(&mut Search { ranges, first_index: 0, visits: 500, accept }));
                assert_eq!(found, [index]);
            }
        }
    }
}
