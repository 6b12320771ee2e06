//! Saying in words why a filter did or did not rule something out.

use super::column::Column;
use super::display::{Quoted, Untyped};
use super::predicate::{BoundPredicate, Leaf, Test};
use super::range::{Range, is_floating};
use super::tree::{Outcome, Tree};
use crate::types::{Type, Value};

const MAX_REASONS: usize = 4;

impl<L: Leaf> Tree<L> {
    /// Names the predicates that decided [`may_match`](Self::may_match), with their ranges. Gives
    /// `None` if there are none, as for a constant.
    pub(super) fn explain<'a, 'n>(
        &self,
        range_of: impl Fn(usize) -> Range<'a>,
        column_of: impl Fn(usize) -> (Column, &'n Type),
    ) -> Option<String> {
        let may_match = self.may_match(&range_of);
        let (mut reasons, mut pending) = (Vec::new(), vec![self]);
        while let Some(tree) = pending.pop() {
            match tree {
                Self::Leaf(_) if reasons.len() == MAX_REASONS => {
                    reasons.push("and more".into());
                    break;
                }
                Self::Leaf(leaf) => reasons.extend(leaf.predicate().map(|predicate| {
                    let (column, field_type) = column_of(predicate.slot);
                    format!(
                        "{} {} hold in {}",
                        describe_predicate(predicate, column, field_type),
                        if may_match { "may" } else { "cannot" },
                        range_of(predicate.slot).describe(field_type)
                    )
                })),
                // An AND that may match, or an OR that cannot, needed all of its operands.
                Self::Join { is_and, operands } if *is_and == may_match => {
                    pending.extend(operands.iter().rev())
                }
                Self::Join { operands, .. } => {
                    pending.extend(operands.iter().find(|it| it.may_match(&range_of) == may_match))
                }
            }
        }
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }
}

fn describe_predicate(predicate: &BoundPredicate, mut column: Column, field_type: &Type) -> String {
    if let Some(transform) = &predicate.transform {
        column = column.with_transform(transform.0.clone());
    }
    let set = |single: &str, several: &str, set: &[Value<'_>]| match set {
        [] => format!("{several} ()"),
        [only] => format!("{single} {}", Untyped(only)),
        [first, second] => format!("{several} ({}, {})", Untyped(first), Untyped(second)),
        [first, .., last] => {
            format!("{several} ({} values, {} to {})", set.len(), Untyped(first), Untyped(last))
        }
    };
    let test = match &predicate.test {
        Test::NoValue if predicate.null == Outcome::Always => return format!("{column} IS NULL"),
        Test::NoValue => return format!("{column} IS NAN"),
        Test::AnyValue if predicate.null == Outcome::Always => "IS NOT NAN".into(),
        Test::AnyValue => return format!("{column} IS NOT NULL"),
        Test::Lt(value) => format!("< {}", Untyped(value)),
        Test::LtEq(value) => format!("<= {}", Untyped(value)),
        Test::Gt(value) => format!("> {}", Untyped(value)),
        Test::GtEq(value) => format!(">= {}", Untyped(value)),
        Test::In(values) => set("=", "IN", values),
        Test::NotIn(values) => return format!("{column} {}", set("!=", "NOT IN", values)),
        Test::StartsWith(prefix) => format!("LIKE {}", Quoted(&format!("{prefix}%"))),
        Test::NotStartsWith(prefix) => format!("NOT LIKE {}", Quoted(&format!("{prefix}%"))),
    };
    let or_nan = if predicate.matches_nan && is_floating(field_type) { " or NaN" } else { "" };
    format!("{column} {test}{or_nan}")
}

impl Range<'_> {
    pub(crate) fn describe(&self, field_type: &Type) -> String {
        let bound = |bound: &Option<Value<'_>>| match bound {
            Some(Value::Binary(bytes)) if *field_type == Type::String => {
                Quoted(&String::from_utf8_lossy(bytes)).to_string()
            }
            Some(value) => Untyped(value).to_string(),
            None => "unknown".into(),
        };
        let parts = [
            self.values.then(|| format!("[{}, {}]", bound(&self.lower), bound(&self.upper))),
            self.nulls.then(|| "null".into()),
            (self.nans && is_floating(field_type)).then(|| "NaN".into()),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() { "no rows".into() } else { parts.join(" or ") }
    }
}
