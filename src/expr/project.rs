//! Inclusive projection: from a test of a column to one that its rows' partitions all pass.
//!
//! Writers have not always stored the partition value that the spec defines, so a projection also
//! accepts the values that they are known to have stored instead.

use super::filter::{Filter, Test, sorted};
use crate::types::{Transform, Type, Value};

/// Projects a test of a column of type `source` onto the partition field in `slot`.
pub(super) fn project(test: &Test, transform: &Transform, source: &Type, slot: usize) -> Filter {
    let projection = Projection { transform, source };
    let any_of = match (transform, test) {
        (Transform::Identity, _) | (_, Test::IsNull | Test::NotNull) => Some(vec![test.clone()]),
        // Java overflows on ints with such a width, and a long may have been an int.
        (Transform::Truncate(0x4000_0001..), _) if matches!(source, Type::Int | Type::Long) => None,
        (_, Test::In(set)) => {
            let stored: Option<Vec<_>> =
                set.iter().map(|value| projection.stored_values(value)).collect();
            stored.map(|stored| vec![Test::In(sorted(stored.concat()))])
        }
        (Transform::Bucket(_), _) => None,
        (_, Test::Lt(value)) => projection.at_most(&step(value, -1)),
        (_, Test::LtEq(value)) => projection.at_most(value),
        (_, Test::Gt(value)) => projection.at_least(&step(value, 1)),
        (_, Test::GtEq(value)) => projection.at_least(value),
        (&Transform::Truncate(width), Test::StartsWith(prefix)) => {
            Some(vec![Test::StartsWith(prefix.chars().take(width as usize).collect())])
        }
        (&Transform::Truncate(width), Test::NotStartsWith(prefix)) => {
            (prefix.chars().count() <= width as usize).then(|| vec![test.clone()])
        }
        _ => None,
    };
    let tests = |tests: Vec<Test>| {
        Filter::join(false, tests.into_iter().map(|test| Filter::Test(slot, test)))
    };
    any_of.map_or(Filter::constant(true), tests)
}

/// The neighbour of a value of a type that counts in integers, or else the value itself.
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

struct Projection<'a> {
    transform: &'a Transform,
    source: &'a Type,
}

impl Projection<'_> {
    fn apply(&self, value: &Value<'_>) -> Option<Value<'static>> {
        self.transform.apply(value).ok().flatten().map(Value::into_owned)
    }

    /// The least partition value that a row with `value` may have.
    fn least(&self, value: &Value<'_>) -> Option<Value<'static>> {
        Some(step(&self.apply(value)?, -i32::from(java_stores_one_less(self.transform, value))))
    }

    /// The greatest. Before 1970, old writers rounded times toward zero.
    fn greatest(&self, value: &Value<'_>) -> Option<Value<'static>> {
        let exact = (self.transform, self.source) == (&Transform::Day, &Type::Date);
        let rounded_up = !exact && self.transform.ordinal(value).is_some_and(|ordinal| ordinal < 0);
        Some(step(&self.apply(value)?, rounded_up.into()))
    }

    /// Every partition value that a row with `value` may have.
    fn stored_values(&self, value: &Value<'_>) -> Option<Vec<Value<'static>>> {
        let mut stored = vec![self.least(value)?, self.apply(value)?, self.greatest(value)?];
        if let (&Value::Long(n), Transform::Truncate(_)) = (value, self.transform) {
            // The column may have been an int then, which wraps sooner.
            stored.extend(
                i32::try_from(n).ok().and_then(|n| self.apply(&n.into())?.cast(self.source)),
            );
        }
        Some(stored)
    }

    /// Whether the result overflowed, and so is out of order.
    fn wraps(&self, value: &Value<'_>) -> bool {
        match self.transform {
            Transform::Truncate(_) => self.apply(value).is_some_and(|result| result > *value),
            time => time.ordinal(value).is_some_and(|ordinal| i32::try_from(ordinal).is_err()),
        }
    }

    /// What the partition value of a row with `value` wrapped around to, if it did.
    fn wrapped(&self, value: Option<Value<'_>>) -> Option<Value<'static>> {
        self.apply(&value.filter(|value| self.wraps(value))?)
    }

    fn at_most(&self, value: &Value<'_>) -> Option<Vec<Test>> {
        let mut tests = vec![Test::LtEq(self.greatest(value).filter(|_| !self.wraps(value))?)];
        let least_long = self.wrapped(Value::from_long(self.source, i64::MIN));
        if let Transform::Truncate(_) = self.transform {
            let least_int =
                matches!(self.source, Type::Int | Type::Long).then_some(i32::MIN.into());
            let least_int = self.wrapped(least_int).and_then(|wrapped| wrapped.cast(self.source));
            tests.extend(
                least_long.into_iter().chain(least_int).map(|wrapped| Test::In(vec![wrapped])),
            );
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
