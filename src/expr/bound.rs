//! A filter that is bound to a schema.

use std::sync::Arc;

use super::column::Column;
use super::predicate::{BoundPredicate, Leaf, Test, value_set};
use super::range::{ColumnMetrics, Range};
use super::tree::Tree;
use super::unbound::Expr;
use crate::manifest::{DataFile, FileContent};
use crate::types::Type;

/// A filter whose columns are resolved, whose literals have their columns' types, and whose NOTs
/// are pushed into its leaves. It matches the same rows as the filter that it was bound from.
#[derive(Debug)]
pub(crate) struct BoundFilter {
    /// The columns that it tests, by slot.
    pub(crate) columns: Vec<BoundColumn>,
    /// The form that is fastest to evaluate. See [`merge`].
    pub(crate) tree: Tree<BoundLeaf>,
    /// The form that was written, if the filter is short.
    pub(super) unmerged: Option<Tree<BoundLeaf>>,
    /// A measure of its memory: one for each value in a list, and a few for each leaf.
    pub(super) size: usize,
    /// Whether the caller gave no filter at all.
    pub(crate) is_absent: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct BoundLeaf {
    /// `None` for an opaque leaf: a condition that metadata cannot judge.
    pub(crate) predicate: Option<BoundPredicate>,
    /// The same condition as the caller wrote it, which is what a residual shows.
    pub(super) source: Expr,
}

#[derive(Clone, Debug)]
pub(crate) struct BoundColumn {
    pub(crate) id: i32,
    pub(crate) field_type: Type,
    pub(super) name: Column,
    pub(crate) is_in_optional_struct: bool,
    /// Whether pruning needs its null and NaN counts even when it has bounds.
    pub(super) needs_counts: bool,
}

impl BoundColumn {
    /// What a file's metrics say of this column. Without `with_counts`, the range is only as narrow
    /// as pruning needs it to be.
    #[inline]
    pub(crate) fn range<'a>(&self, file: &'a DataFile<'_>, with_counts: bool) -> Range<'a> {
        // An equality delete also removes rows whose other columns differ from its own.
        let is_key = || file.equality_ids().is_some_and(|mut ids| ids.any(|id| id == self.id));
        if file.content() == FileContent::EqualityDeletes && !is_key() {
            return Range::UNKNOWN;
        }
        let with_counts = with_counts || self.needs_counts;
        let metrics = ColumnMetrics::read(
            file,
            self.id,
            &self.field_type,
            self.is_in_optional_struct,
            with_counts,
        );
        metrics.range(&self.field_type, self.is_in_optional_struct)
    }
}

impl BoundFilter {
    /// The tree in the caller's order, unless it is too long for that to be worth the time. It also
    /// projects more exactly onto a spec that has two fields of one source.
    pub(super) fn as_written(&self) -> &Tree<BoundLeaf> {
        self.unmerged.as_ref().unwrap_or(&self.tree)
    }

    /// Whether a row could match, given the range of the column in each slot.
    #[inline]
    pub(crate) fn may_match<'a>(&self, range_of: impl Fn(usize) -> Range<'a>) -> bool {
        self.tree.may_match(range_of)
    }

    /// The predicates and ranges that decide [`may_match`](Self::may_match), if any do.
    pub(crate) fn explain<'a>(&self, range_of: impl Fn(usize) -> Range<'a>) -> Option<String> {
        let column =
            |slot: usize| (self.columns[slot].name.clone(), &self.columns[slot].field_type);
        self.tree.explain(range_of, column)
    }
}

impl Leaf for BoundLeaf {
    #[inline]
    fn predicate(&self) -> Option<&BoundPredicate> {
        self.predicate.as_ref()
    }
}

/// A leaf that [`merge`] can work on.
pub(super) trait Mergeable: Leaf + Sized {
    fn predicate_mut(&mut self) -> Option<&mut BoundPredicate>;

    /// Called after the values of `other` were added to this leaf's list.
    fn absorbed(&mut self, _other: &Self) {}
}

impl Mergeable for BoundPredicate {
    fn predicate_mut(&mut self) -> Option<&mut BoundPredicate> {
        Some(self)
    }
}

impl Mergeable for BoundLeaf {
    fn predicate_mut(&mut self) -> Option<&mut BoundPredicate> {
        self.predicate.as_mut()
    }

    fn absorbed(&mut self, other: &Self) {
        self.source.extend_list(&other.source);
    }
}

/// Makes a tree faster to evaluate: each join has its predicates grouped by column, and those of
/// `x = 1 OR x = 2` or `x != 1 AND x != 2` become one list.
pub(super) fn merge<L: Mergeable>(tree: Tree<L>) -> Tree<L> {
    let Tree::Join { is_and, mut operands } = tree else { return tree };
    let is_list =
        |test: &Test| matches!((test, is_and), (Test::In(_), false) | (Test::NotIn(_), true));
    operands.sort_by_key(|operand| {
        let predicate = if let Tree::Leaf(leaf) = operand { leaf.predicate() } else { None };
        predicate.map_or((usize::MAX, false, false), |it| {
            (it.slot, it.transform.is_some(), is_list(&it.test))
        })
    });
    let mut merged: Vec<Tree<L>> = Vec::new();
    for operand in operands {
        if let (Some(Tree::Leaf(kept)), Tree::Leaf(next)) = (merged.last_mut(), &operand)
            && let (Some(ours), Some(theirs)) = (kept.predicate_mut(), next.predicate())
            && add_list(ours, theirs, is_and)
        {
            kept.absorbed(next);
        } else {
            merged.push(merge(operand));
        }
    }
    for operand in &mut merged {
        // A list that is still shared was not added to, and so is still in order.
        if let Tree::Leaf(leaf) = operand
            && let Some(Test::In(set) | Test::NotIn(set)) =
                leaf.predicate_mut().map(|it| &mut it.test)
            && let Some(values) = Arc::get_mut(set)
        {
            *set = value_set(std::mem::take(values));
        }
    }
    Tree::join(is_and, merged)
}

/// Appends the list of `next` to that of `kept`, if the one predicate then means the same as both.
fn add_list(kept: &mut BoundPredicate, next: &BoundPredicate, is_and: bool) -> bool {
    let is_same_term = kept.slot == next.slot && kept.transform == next.transform;
    match (&mut kept.test, &next.test, is_and) {
        (Test::In(set), Test::In(more), false) if is_same_term => {
            Arc::make_mut(set).extend_from_slice(more);
            kept.null = kept.null.max(next.null);
            kept.matches_nan |= next.matches_nan;
        }
        (Test::NotIn(set), Test::NotIn(more), true) if is_same_term => {
            Arc::make_mut(set).extend_from_slice(more);
            kept.null = kept.null.min(next.null);
            kept.matches_nan &= next.matches_nan;
        }
        _ => return false,
    }
    true
}
