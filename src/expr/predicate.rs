//! Predicates that are bound to a column, and their evaluation over ranges.

use std::cmp::Ordering;
use std::sync::Arc;

use super::range::{Range, order};
use super::tree::{Outcome, Tree};
use crate::types::{Transform, Type, Value};

/// A test of one column, which says separately what null, NaN and all other values do.
#[derive(Clone, Debug)]
pub(crate) struct BoundPredicate {
    /// The index of the column among the filter's columns, or of the field among partition fields.
    pub(crate) slot: usize,
    /// A transform to apply first, with the type of its input.
    pub(crate) transform: Option<Arc<(Transform, Type)>>,
    pub(crate) test: Test,
    /// `Maybe` where engines disagree. For example, null satisfies `x != 5` in Iceberg but not in
    /// SQL, so a file of nulls is neither skipped nor said to match.
    pub(crate) null: Outcome,
    pub(crate) matches_nan: bool,
}

/// A test of a value that is neither null nor NaN. Its literals have the type of that value.
#[derive(Clone, Debug)]
pub(crate) enum Test {
    NoValue,
    AnyValue,
    Lt(Value<'static>),
    LtEq(Value<'static>),
    Gt(Value<'static>),
    GtEq(Value<'static>),
    In(ValueSet),
    NotIn(ValueSet),
    StartsWith(String),
    NotStartsWith(String),
}

/// Values in order, without repeats. Projections share them where they can.
pub(crate) type ValueSet = Arc<Vec<Value<'static>>>;

pub(super) fn value_set(mut values: Vec<Value<'static>>) -> ValueSet {
    values.sort_unstable_by(order);
    values.dedup_by(|a, b| order(a, b).is_eq());
    values.shrink_to_fit();
    Arc::new(values)
}

impl Test {
    /// The test that passes exactly the values that fail this one.
    pub(super) fn opposite(self) -> Self {
        match self {
            Self::NoValue => Self::AnyValue,
            Self::AnyValue => Self::NoValue,
            Self::Lt(value) => Self::GtEq(value),
            Self::LtEq(value) => Self::Gt(value),
            Self::Gt(value) => Self::LtEq(value),
            Self::GtEq(value) => Self::Lt(value),
            Self::In(set) => Self::NotIn(set),
            Self::NotIn(set) => Self::In(set),
            Self::StartsWith(prefix) => Self::NotStartsWith(prefix),
            Self::NotStartsWith(prefix) => Self::StartsWith(prefix),
        }
    }

    /// Whether every value between two that pass passes too.
    pub(crate) fn is_interval(&self) -> bool {
        match self {
            Self::In(set) => set.len() <= 1,
            Self::NotIn(_) | Self::NotStartsWith(_) => false,
            _ => true,
        }
    }

    /// Whether the test can give `result` for some value between the bounds.
    #[inline(always)]
    fn may_give(&self, result: bool, lower: Option<&Value<'_>>, upper: Option<&Value<'_>>) -> bool {
        match (self, result) {
            (Self::NoValue, true) | (Self::AnyValue, false) => false,
            (Self::AnyValue, true) | (Self::NoValue, false) => true,
            (Self::Lt(v), true) | (Self::GtEq(v), false) => {
                lower.is_none_or(|lower| order(lower, v).is_lt())
            }
            (Self::LtEq(v), true) | (Self::Gt(v), false) => {
                lower.is_none_or(|lower| order(lower, v).is_le())
            }
            (Self::Gt(v), true) | (Self::LtEq(v), false) => {
                upper.is_none_or(|upper| order(upper, v).is_gt())
            }
            (Self::GtEq(v), true) | (Self::Lt(v), false) => {
                upper.is_none_or(|upper| order(upper, v).is_ge())
            }
            (Self::In(set), true) | (Self::NotIn(set), false) => {
                let first =
                    lower.map_or(0, |lower| set.partition_point(|v| order(v, lower).is_lt()));
                set.get(first).is_some_and(|v| upper.is_none_or(|upper| order(v, upper).is_le()))
            }
            (Self::NotIn(set), true) | (Self::In(set), false) => {
                let only = lower.zip(upper).filter(|(lower, upper)| order(lower, upper).is_eq());
                only.is_none_or(|(only, _)| set.binary_search_by(|v| order(v, only)).is_err())
            }
            (Self::StartsWith(prefix), true) | (Self::NotStartsWith(prefix), false) => {
                lower.is_none_or(|lower| compare_start(lower, prefix).is_le())
                    && upper.is_none_or(|upper| compare_start(upper, prefix).is_ge())
            }
            (Self::NotStartsWith(prefix), true) | (Self::StartsWith(prefix), false) => {
                let has_prefix = |bound| compare_start(bound, prefix).is_eq();
                !(lower.is_some_and(has_prefix) && upper.is_some_and(has_prefix))
            }
        }
    }
}

/// Compares the start of a string bound with a prefix.
fn compare_start(bound: &Value<'_>, prefix: &str) -> Ordering {
    bound.with_bytes(|bytes| bytes[..bytes.len().min(prefix.len())].cmp(prefix.as_bytes()))
}

impl BoundPredicate {
    /// A predicate that neither null nor NaN satisfies.
    pub(super) fn new(slot: usize, test: Test) -> Self {
        Self { slot, transform: None, test, null: Outcome::Never, matches_nan: false }
    }

    /// Which of the rows within `range` match. The result is at most `ceiling`.
    #[inline(always)]
    pub(crate) fn evaluate(&self, range: &Range<'_>, ceiling: Outcome) -> Outcome {
        let transformed;
        let range = match &self.transform {
            None => range,
            Some(transform) => {
                transformed = range.transformed(&transform.0, &transform.1);
                &transformed
            }
        };
        let (lower, upper) = (range.lower.as_ref(), range.upper.as_ref());
        let may_pass = (range.nulls && self.null != Outcome::Never)
            || (range.nans && self.matches_nan)
            || (range.values && self.test.may_give(true, lower, upper));
        if !may_pass {
            return Outcome::Never;
        }
        let may_fail = ceiling != Outcome::Always
            || (range.nulls && self.null != Outcome::Always)
            || (range.nans && !self.matches_nan)
            || (range.values && self.test.may_give(false, lower, upper));
        if may_fail { Outcome::Maybe } else { Outcome::Always }
    }

    /// The predicate that matches the rows which may fail this one. Unlike SQL's NOT, it turns the
    /// outcome for null around too.
    pub(super) fn complement(&self) -> Self {
        let null = match self.null {
            Outcome::Never => Outcome::Always,
            Outcome::Maybe => Outcome::Maybe,
            Outcome::Always => Outcome::Never,
        };
        let Self { slot, transform, test, matches_nan, .. } = self.clone();
        Self { slot, transform, test: test.opposite(), null, matches_nan: !matches_nan }
    }

    /// Whether null and NaN counts can rule out a file that has bounds.
    pub(super) fn needs_counts(&self) -> bool {
        (self.null != Outcome::Never || self.matches_nan) && !matches!(self.test, Test::AnyValue)
    }
}

/// A leaf of a tree that can be evaluated over ranges.
pub(crate) trait Leaf {
    /// `None` for an opaque leaf, whose outcome is always `Maybe`.
    fn predicate(&self) -> Option<&BoundPredicate>;
}

impl Leaf for BoundPredicate {
    #[inline]
    fn predicate(&self) -> Option<&BoundPredicate> {
        Some(self)
    }
}

impl<L: Leaf> Tree<L> {
    /// Whether some row could match, given the range of each slot.
    #[inline]
    pub(crate) fn may_match<'a>(&self, range_of: impl Fn(usize) -> Range<'a>) -> bool {
        // The commonest trees need no memory of ranges.
        match self {
            Self::Join { is_and, operands } if operands.is_empty() => return *is_and,
            Self::Leaf(only) => {
                let outcome = |it: &BoundPredicate| it.evaluate(&range_of(it.slot), Outcome::Maybe);
                return only.predicate().map(outcome) != Some(Outcome::Never);
            }
            Self::Join { .. } => {}
        }
        let mut ranges = Ranges::new(range_of);
        self.evaluate(Outcome::Maybe, &mut |leaf| ranges.evaluate(leaf, Outcome::Maybe))
            != Outcome::Never
    }
}

/// Gets ranges as leaves need them. It keeps the latest, since neighbours tend to share a column.
pub(super) struct Ranges<'a, F> {
    range_of: F,
    latest: Option<(usize, Range<'a>)>,
}

impl<'a, F: Fn(usize) -> Range<'a>> Ranges<'a, F> {
    #[inline]
    pub(super) fn new(range_of: F) -> Self {
        Self { range_of, latest: None }
    }

    #[inline(always)]
    pub(super) fn evaluate(&mut self, leaf: &impl Leaf, ceiling: Outcome) -> Outcome {
        let Some(predicate) = leaf.predicate() else { return Outcome::Maybe };
        let slot = predicate.slot;
        let (_, range) = match &mut self.latest {
            Some(latest) if latest.0 == slot => latest,
            other => other.insert((slot, (self.range_of)(slot))),
        };
        predicate.evaluate(range, ceiling)
    }
}
