//! A filter whose columns are resolved and whose `NOT`s are gone, and its one evaluator.

use std::fmt;

use super::range::{Range, order};
use crate::types::{Type, Value};

/// A test of one column. Its values have the column's type, and sets are sorted.
#[derive(Clone, Debug)]
pub(super) enum Test {
    IsNull,
    NotNull,
    IsNan,
    NotNan,
    Lt(Value<'static>),
    LtEq(Value<'static>),
    Gt(Value<'static>),
    GtEq(Value<'static>),
    In(Vec<Value<'static>>),
    NotIn(Vec<Value<'static>>),
    StartsWith(String),
    NotStartsWith(String),
}

impl Test {
    /// Whether a row within `range` could pass.
    #[inline]
    fn may_match(&self, range: &Range<'_>) -> bool {
        let Range { nulls, nans, values, .. } = *range;
        let (lower, upper) = (range.lower.as_ref(), range.upper.as_ref());
        match self {
            Self::IsNull => nulls,
            Self::NotNull => nans || values,
            Self::IsNan => nans,
            Self::NotNan => nulls || values,
            Self::Lt(v) => values && lower.is_none_or(|lower| order(lower, v).is_lt()),
            Self::LtEq(v) => values && lower.is_none_or(|lower| order(lower, v).is_le()),
            Self::Gt(v) => values && upper.is_none_or(|upper| order(upper, v).is_gt()),
            Self::GtEq(v) => values && upper.is_none_or(|upper| order(upper, v).is_ge()),
            Self::In(set) => {
                let first =
                    lower.map_or(0, |lower| set.partition_point(|v| order(v, lower).is_lt()));
                values
                    && set
                        .get(first)
                        .is_some_and(|v| upper.is_none_or(|upper| order(v, upper).is_le()))
            }
            Self::NotIn(set) => {
                let only = lower.zip(upper).filter(|(lower, upper)| order(lower, upper).is_eq());
                let listed =
                    only.is_some_and(|(only, _)| set.binary_search_by(|v| order(v, only)).is_ok());
                nulls || nans || (values && !listed)
            }
            Self::StartsWith(prefix) => {
                let head = |bound: &Value<'_>| {
                    bound.with_bytes(|b| b[..b.len().min(prefix.len())].cmp(prefix.as_bytes()))
                };
                values
                    && lower.is_none_or(|lower| head(lower).is_le())
                    && upper.is_none_or(|upper| head(upper).is_ge())
            }
            Self::NotStartsWith(prefix) => {
                let has_prefix = |bound: &Value<'_>| {
                    bound.with_bytes(|bytes| bytes.starts_with(prefix.as_bytes()))
                };
                nulls
                    || (values && !(lower.is_some_and(has_prefix) && upper.is_some_and(has_prefix)))
            }
        }
    }

    /// Whether the outcome can hang on null and NaN counts when both bounds are known.
    pub(super) fn needs_counts(&self) -> bool {
        matches!(self, Self::IsNull | Self::IsNan | Self::NotIn(_) | Self::NotStartsWith(_))
    }
}

pub(super) fn sorted(mut set: Vec<Value<'static>>) -> Vec<Value<'static>> {
    set.sort_unstable_by(order);
    set.dedup_by(|a, b| order(a, b).is_eq());
    set
}

#[derive(Clone, Debug)]
pub(super) enum Filter {
    /// A test of the column in this slot. Slots are the binder's, or places in a partition tuple.
    Test(usize, Test),
    /// An AND if `all`, else an OR. With no parts, these are the constants true and false.
    Join { all: bool, parts: Vec<Filter> },
}

impl Filter {
    pub(super) fn constant(matches: bool) -> Self {
        Self::Join { all: matches, parts: Vec::new() }
    }

    /// Joins filters, folding constants.
    pub(super) fn join(all: bool, filters: impl IntoIterator<Item = Self>) -> Self {
        let mut joined = Vec::new();
        for filter in filters {
            match filter {
                Self::Join { all: same, mut parts } if same == all => joined.append(&mut parts),
                Self::Join { parts, .. } if parts.is_empty() => return Self::constant(!all),
                filter => joined.push(filter),
            }
        }
        match <[Self; 1]>::try_from(joined) {
            Ok([only]) => only,
            Err(parts) => Self::Join { all, parts },
        }
    }

    /// Replaces each test.
    pub(super) fn map(&self, replace: &mut impl FnMut(usize, &Test) -> Self) -> Self {
        match self {
            Self::Test(slot, test) => replace(*slot, test),
            Self::Join { all, parts } => {
                let mut replaced = Vec::with_capacity(parts.len());
                for part in parts {
                    replaced.push(part.map(replace));
                }
                Self::join(*all, replaced)
            }
        }
    }

    /// The same filter, faster to evaluate: each join has its tests grouped by column, and those
    /// of `x = 1 OR x = 2` or `x != 1 AND x != 2` merged into one set.
    pub(super) fn merged(self) -> Self {
        let Self::Join { all, mut parts } = self else { return self };
        let is_set =
            |test: &Test| matches!((test, all), (Test::In(_), false) | (Test::NotIn(_), true));
        parts.sort_by_key(|part| match part {
            Self::Test(slot, test) => (*slot, is_set(test)),
            Self::Join { .. } => (usize::MAX, false),
        });
        parts.dedup_by(|next, kept| match (next, kept, all) {
            (Self::Test(a, Test::In(more)), Self::Test(b, Test::In(set)), false)
            | (Self::Test(a, Test::NotIn(more)), Self::Test(b, Test::NotIn(set)), true)
                if a == b =>
            {
                set.append(more);
                true
            }
            _ => false,
        });
        for part in &mut parts {
            match part {
                Self::Test(_, Test::In(set) | Test::NotIn(set)) => {
                    *set = sorted(std::mem::take(set))
                }
                _ => *part = std::mem::replace(part, Self::constant(all)).merged(),
            }
        }
        Self::join(all, parts)
    }

    /// Whether some row could match, given each slot's range. Ranges are asked for only as needed.
    #[inline]
    pub(super) fn may_match<'a>(&self, range_of: impl Fn(usize) -> Range<'a>) -> bool {
        match self {
            Self::Test(slot, test) => test.may_match(&range_of(*slot)),
            Self::Join { all, parts } if parts.is_empty() => *all,
            _ => self.evaluate(&range_of, &mut None),
        }
    }

    /// `last` keeps the latest range, since neighbouring tests tend to share a column.
    fn evaluate<'a>(
        &self,
        range_of: &impl Fn(usize) -> Range<'a>,
        last: &mut Option<(usize, Range<'a>)>,
    ) -> bool {
        match self {
            Self::Test(slot, test) => {
                last.take_if(|(known, _)| known != slot);
                test.may_match(&last.get_or_insert_with(|| (*slot, range_of(*slot))).1)
            }
            Self::Join { all, parts } => {
                for part in parts {
                    if part.evaluate(range_of, last) != *all {
                        return !all;
                    }
                }
                *all
            }
        }
    }

    /// Says which tests decided [`may_match`](Self::may_match), and on what ranges. Gives `None`
    /// for a constant.
    pub(super) fn explain<'a, 'n>(
        &self,
        range_of: impl Fn(usize) -> Range<'a>,
        column_of: impl Fn(usize) -> (&'n str, &'n Type),
    ) -> Option<String> {
        const MOST: usize = 4;
        let outcome = self.may_match(&range_of);
        let (mut reasons, mut open) = (Vec::new(), vec![self]);
        while let Some(filter) = open.pop() {
            match filter {
                Self::Test(..) if reasons.len() == MOST => {
                    reasons.push("and more".into());
                    break;
                }
                Self::Test(slot, test) => {
                    let (name, field_type) = column_of(*slot);
                    let verb = if outcome { "may hold" } else { "cannot hold" };
                    reasons.push(format!(
                        "{name} {test} {verb} in {}",
                        range_of(*slot).describe(field_type)
                    ));
                }
                // It took every part to decide this, or else one was enough.
                Self::Join { all, parts } if *all == outcome => open.extend(parts.iter().rev()),
                Self::Join { parts, .. } => {
                    open.extend(parts.iter().find(|p| p.may_match(&range_of) == outcome))
                }
            }
        }
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }
}

/// A value as a filter spells it.
pub(super) struct Spelled<'a>(pub(super) &'a Value<'a>);

impl fmt::Display for Spelled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Value::*;
        match self.0 {
            bare @ (Boolean(_) | Int(_) | Long(_) | Float(_) | Double(_) | Decimal { .. }) => {
                write!(f, "{bare}")
            }
            bytes @ Binary(_) => write!(f, "X'{bytes}'"),
            text => write!(f, "'{}'", text.to_string().replace('\'', "''")),
        }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut set = |single: &str, several: &str, set: &[Value<'_>]| match set {
            [only] => write!(f, "{single} {}", Spelled(only)),
            [first, second] => write!(f, "{several} ({}, {})", Spelled(first), Spelled(second)),
            [first, .., last] => write!(
                f,
                "{several} ({} values, {} to {})",
                set.len(),
                Spelled(first),
                Spelled(last)
            ),
            [] => write!(f, "{several} ()"),
        };
        match self {
            Self::IsNull => f.write_str("IS NULL"),
            Self::NotNull => f.write_str("IS NOT NULL"),
            Self::IsNan => f.write_str("IS NAN"),
            Self::NotNan => f.write_str("IS NOT NAN"),
            Self::Lt(v) => write!(f, "< {}", Spelled(v)),
            Self::LtEq(v) => write!(f, "<= {}", Spelled(v)),
            Self::Gt(v) => write!(f, "> {}", Spelled(v)),
            Self::GtEq(v) => write!(f, ">= {}", Spelled(v)),
            Self::In(values) => set("=", "IN", values),
            Self::NotIn(values) => set("!=", "NOT IN", values),
            Self::StartsWith(prefix) => write!(f, "LIKE {}", Spelled(&format!("{prefix}%").into())),
            Self::NotStartsWith(prefix) => {
                write!(f, "NOT LIKE {}", Spelled(&format!("{prefix}%").into()))
            }
        }
    }
}
