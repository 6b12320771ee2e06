//! Inclusive projection: from a predicate on a column to one on a partition field, which the
//! partition of every matching row passes.
//!
//! Writers have not always stored the partition value that the spec defines, so a projection also
//! accepts the values that they are known to have stored instead.

use super::predicate::{BoundPredicate, Test, value_set};
use super::range::overflows;
use super::tree::Tree;
use crate::types::{Transform, Type, Value};

/// Adds `by` to a value that is stored as an integer. Any other value is returned as it is.
pub(super) fn step<'a>(value: &Value<'a>, by: i32) -> Value<'a> {
    use Value::*;
    let mut value = value.clone();
    match &mut value {
        Int(n) | Date(n) => *n = n.saturating_add(by),
        Long(n) | Timestamp(n) | Timestamptz(n) | TimestampNs(n) | TimestamptzNs(n) => {
            *n = n.saturating_add(by.into())
        }
        Decimal { unscaled, .. } => *unscaled = unscaled.saturating_add(by.into()),
        _ => {}
    }
    value
}

/// Whether Java puts a row with this value one partition too low. It does so before 1970, at the
/// last tick of a partition's first second.
pub(super) fn java_stores_one_less(transform: &Transform, value: &Value<'_>) -> bool {
    let Some((ticks @ ..0, per_day @ 86_400..)) = value.ticks() else { return false };
    let per_second = per_day / 86_400;
    ticks.rem_euclid(per_second) == per_second - 1
        && transform.ordinal(&step(value, -per_second as i32)) < transform.ordinal(value)
}

/// A partition field's transform, and the type of its source column.
pub(super) struct Projection<'a> {
    pub(super) transform: &'a Transform,
    pub(super) source: &'a Type,
}

impl Projection<'_> {
    /// Projects a predicate on the source column onto the partition field, which is in `slot`.
    pub(super) fn project(&self, predicate: &BoundPredicate, slot: usize) -> Tree<BoundPredicate> {
        let test = &predicate.test;
        let any_of = match (self.transform, predicate.transform.as_deref()) {
            (Transform::Identity, _) => {
                return Tree::Leaf(BoundPredicate { slot, ..predicate.clone() });
            }
            _ if matches!(test, Test::NoValue | Test::AnyValue) => Some(vec![test.clone()]),
            // Java overflows on ints with such a width, and a long may have been an int.
            (Transform::Truncate(0x4000_0001..), _)
                if matches!(self.source, Type::Int | Type::Long) =>
            {
                None
            }
            (_, None) => self.test_of_column(test),
            (ours, Some((theirs, _))) => (ours == theirs).then(|| self.test_of_result(test)),
        };
        // Null stays null under every transform, and only the identity takes floats.
        let leaf = |test| {
            Tree::Leaf(BoundPredicate { null: predicate.null, ..BoundPredicate::new(slot, test) })
        };
        any_of.map_or(Tree::constant(true), |tests| Tree::join(false, tests.into_iter().map(leaf)))
    }

    /// For a test of the source column: tests of which the stored value passes at least one, or
    /// `None` if any value may be stored.
    fn test_of_column(&self, test: &Test) -> Option<Vec<Test>> {
        match (self.transform, test) {
            (_, Test::In(set)) => {
                let mut stored = Vec::with_capacity(set.len());
                set.iter().try_for_each(|value| self.add_stored_values(value, &mut stored))?;
                Some(vec![Test::In(value_set(stored))])
            }
            (Transform::Bucket(_), _) => None,
            (_, Test::Lt(value)) => self.at_most(&step(value, -1)),
            (_, Test::LtEq(value)) => self.at_most(value),
            (_, Test::Gt(value)) => self.at_least(&step(value, 1)),
            (_, Test::GtEq(value)) => self.at_least(value),
            (&Transform::Truncate(width), Test::StartsWith(prefix)) => {
                Some(vec![Test::StartsWith(prefix.chars().take(width as usize).collect())])
            }
            (&Transform::Truncate(width), Test::NotStartsWith(prefix)) => {
                (prefix.chars().count() <= width as usize).then(|| vec![test.clone()])
            }
            _ => None,
        }
    }

    /// The same for a test of this very transform's result, as in `day(ts) = '2024-01-31'`.
    fn test_of_result(&self, test: &Test) -> Vec<Test> {
        let is_negative = |value: &Value<'_>| value.as_long() < Some(0);
        let mut tests = vec![match test {
            _ if !self.may_be_rounded_up() => test.clone(),
            Test::Lt(value) if value.as_long() <= Some(0) => Test::LtEq(value.clone()),
            Test::LtEq(value) if is_negative(value) => Test::LtEq(step(value, 1)),
            Test::In(set) => {
                let next = set.iter().filter(|it| is_negative(it)).map(|value| step(value, 1));
                Test::In(value_set(set.iter().cloned().chain(next).collect()))
            }
            Test::NotIn(set) => {
                let certain = set.iter().filter(|value| value.as_long() > Some(0));
                Test::NotIn(value_set(certain.cloned().collect()))
            }
            _ => test.clone(),
        }];
        match (self.transform, self.source) {
            (Transform::Truncate(_), Type::Long) => tests.extend(self.wrapped_least_int()),
            // Hours wrap around out there, so the rules for times before 1970 cannot be applied.
            (Transform::Hour, Type::Timestamp | Type::Timestamptz) => {
                tests.extend([Test::Gt(Value::Int(1 << 30)), Test::Lt(Value::Int(-1 << 30))])
            }
            _ => {}
        }
        tests
    }

    /// Whether old writers, who rounded toward zero, stored one too much for times before 1970.
    fn may_be_rounded_up(&self) -> bool {
        use Transform::*;
        matches!(self.transform, Year | Month | Day | Hour)
            && (self.transform, self.source) != (&Day, &Type::Date)
    }

    fn apply(&self, value: &Value<'_>) -> Option<Value<'static>> {
        self.transform.apply(value).ok().flatten().map(Value::into_owned)
    }

    /// The least partition value that a row with `value` may have.
    fn least(&self, value: &Value<'_>) -> Option<Value<'static>> {
        Some(step(&self.apply(value)?, -i32::from(java_stores_one_less(self.transform, value))))
    }

    /// The greatest partition value that a row with `value` may have.
    fn greatest(&self, value: &Value<'_>) -> Option<Value<'static>> {
        let is_before_1970 = self.transform.ordinal(value).is_some_and(|ordinal| ordinal < 0);
        Some(step(&self.apply(value)?, (is_before_1970 && self.may_be_rounded_up()).into()))
    }

    /// Adds every partition value that a row with `value` may have.
    fn add_stored_values(&self, value: &Value<'_>, stored: &mut Vec<Value<'static>>) -> Option<()> {
        let exact = self.apply(value)?;
        let others = match (value, self.transform) {
            // The column may have been an int then, which wraps sooner.
            (&Value::Long(n), Transform::Truncate(_)) => {
                [i32::try_from(n).ok().and_then(|n| self.apply(&n.into())?.cast(self.source)), None]
            }
            _ if self.may_be_rounded_up() => [self.least(value), self.greatest(value)],
            _ => [None, None],
        };
        stored.extend(others.into_iter().flatten().filter(|other| *other != exact));
        stored.push(exact);
        Some(())
    }

    fn wraps(&self, value: &Value<'_>) -> bool {
        overflows(self.transform, value)
    }

    /// What the partition value of a row with `value` wrapped around to, if it did.
    fn wrapped(&self, value: Option<Value<'_>>) -> Option<Value<'static>> {
        self.apply(&value.filter(|value| self.wraps(value))?)
    }

    /// A test for the value that truncating the least ints wraps around to, if it does.
    fn wrapped_least_int(&self) -> Option<Test> {
        let least = matches!(self.source, Type::Int | Type::Long).then_some(i32::MIN.into());
        Some(Test::In(vec![self.wrapped(least)?.cast(self.source)?].into()))
    }

    fn at_most(&self, value: &Value<'_>) -> Option<Vec<Test>> {
        let mut tests = vec![Test::LtEq(self.greatest(value).filter(|_| !self.wraps(value))?)];
        let least_long = self.wrapped(Value::from_long(self.source, i64::MIN));
        if let Transform::Truncate(_) = self.transform {
            tests.extend(least_long.map(|wrapped| Test::In(vec![wrapped].into())));
            tests.extend(self.wrapped_least_int());
        } else {
            tests.extend(least_long.map(|wrapped| Test::GtEq(step(&wrapped, -1))));
        }
        Some(tests)
    }

    fn at_least(&self, value: &Value<'_>) -> Option<Vec<Test>> {
        let mut tests = vec![Test::GtEq(self.least(value).filter(|_| !self.wraps(value))?)];
        tests.extend(self.wrapped(Value::from_long(self.source, i64::MAX)).map(Test::LtEq));
        Some(tests)
    }
}
