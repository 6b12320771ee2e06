//! Residuals: what is left of a filter for one file, given its partition and its metrics.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::bound::{BoundFilter, BoundLeaf};
use super::partition::PartitionFields;
use super::predicate::{BoundPredicate, Ranges};
use super::range::Range;
use super::tree::{Outcome, Tree};
use super::unbound::Expr;
use crate::manifest::DataFile;
use crate::types::Type;

/// Up to this many leaves, every residual is shared.
const MAX_SHARED_LEAVES: usize = 5;

/// A filter whose leaves are each prepared to be judged alone, for the files of one spec.
#[derive(Debug)]
pub(super) struct ResidualEvaluator {
    leaves: Vec<ProjectedLeaf>,
    /// Its leaves are indexes into `leaves`.
    tree: Tree<usize>,
    /// The residuals that tasks share: for a short filter, one for each combination of its leaves'
    /// outcomes. For a long one: `false`, the whole filter, and `true`.
    shared: Box<[OnceLock<Arc<Expr>>]>,
}

#[derive(Debug)]
struct ProjectedLeaf {
    leaf: BoundLeaf,
    /// The partitions in which a row may pass the leaf.
    may_pass: Tree<BoundPredicate>,
    /// Those in which a row may fail it. All others are what Java calls its strict projection.
    may_fail: Tree<BoundPredicate>,
}

/// The outcome of each leaf for one file.
type Outcomes = SmallVec<[Outcome; 16]>;

impl ResidualEvaluator {
    pub(super) fn new(filter: &BoundFilter, partition: &PartitionFields) -> Self {
        let mut leaves = Vec::new();
        let tree = filter.as_written().map(&mut |leaf| {
            let [may_pass, may_fail] = match &leaf.predicate {
                Some(predicate) => {
                    [predicate, &predicate.complement()].map(|it| partition.project(it))
                }
                None => [true, true].map(Tree::constant),
            };
            leaves.push(ProjectedLeaf { leaf: leaf.clone(), may_pass, may_fail });
            Tree::Leaf(leaves.len() - 1)
        });
        let count =
            if leaves.len() <= MAX_SHARED_LEAVES { 3_usize.pow(leaves.len() as u32) } else { 3 };
        Self { leaves, tree, shared: vec![OnceLock::new(); count].into() }
    }

    /// Judges every leaf: by the file's partition and, where that does not decide, its metrics.
    pub(super) fn judge_leaves(
        &self,
        filter: &BoundFilter,
        partition: &PartitionFields,
        file: &DataFile<'_>,
    ) -> Outcomes {
        let field = |slot| partition.file_range(file, slot, true);
        self.judge_ranges(filter, field, |slot| filter.columns[slot].range(file, true))
    }

    /// The same for any set of rows, given the range of each partition field and each column.
    #[inline]
    pub(super) fn judge_ranges<'a>(
        &self,
        filter: &BoundFilter,
        field: impl Fn(usize) -> Range<'a>,
        column: impl Fn(usize) -> Range<'a>,
    ) -> Outcomes {
        let mut fields = Ranges::new(field);
        let mut is_possible = |projected: &Tree<BoundPredicate>| {
            projected.evaluate(Outcome::Maybe, &mut |it| fields.evaluate(it, Outcome::Maybe))
                != Outcome::Never
        };
        let mut columns = Ranges::new(|slot: usize| {
            let mut range = column(slot);
            // Java merges the uuid bounds of row groups in another order, which can leave values out.
            if matches!(filter.columns[slot].field_type, Type::Uuid) {
                (range.lower, range.upper) = (None, None);
            }
            range
        });
        let mut outcomes = Outcomes::new();
        for projected in &self.leaves {
            outcomes.push(if !is_possible(&projected.may_pass) {
                Outcome::Never
            } else if !is_possible(&projected.may_fail) {
                Outcome::Always
            } else {
                columns.evaluate(&projected.leaf, Outcome::Always)
            });
        }
        outcomes
    }

    /// The outcome of the whole filter.
    pub(super) fn outcome(&self, outcomes: &[Outcome]) -> Outcome {
        self.tree.evaluate(Outcome::Always, &mut |&index| outcomes[index])
    }

    /// The filter without the leaves that are decided.
    pub(super) fn residual(&self, outcomes: &[Outcome]) -> Arc<Expr> {
        let build = || {
            let undecided = self.tree.map(&mut |&index| match outcomes[index] {
                Outcome::Maybe => Tree::Leaf(self.leaves[index].leaf.source.clone()),
                decided => Tree::constant(decided == Outcome::Always),
            });
            Arc::new(undecided.into_expr())
        };
        let index = if outcomes.len() <= MAX_SHARED_LEAVES {
            outcomes.iter().fold(0, |index, &outcome| 3 * index + outcome as usize)
        } else {
            match self.outcome(outcomes) {
                Outcome::Maybe if outcomes.iter().any(|&it| it != Outcome::Maybe) => {
                    return build();
                }
                outcome => outcome as usize,
            }
        };
        Arc::clone(self.shared[index].get_or_init(build))
    }
}
