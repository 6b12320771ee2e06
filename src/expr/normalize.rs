//! Turning a bound filter back into one that callers can read.

use super::bind::BindOptions;
use super::bound::{BoundColumn, BoundFilter};
use super::column::Column;
use super::predicate::{BoundPredicate, Test};
use super::range::is_floating;
use super::resolve::resolve;
use super::tree::{Outcome, Tree};
use super::unbound::{Expr, Node};
use crate::error::Result;
use crate::types::{Schema, Value};

impl Expr {
    /// The same filter in the form that is simplest to translate.
    ///
    /// Columns have their names as the schema spells them, and literals have their columns' types.
    /// `NOT` remains only in `!=`, `NOT IN`, `IS NOT` and `NOT LIKE`, and around conditions that
    /// metadata cannot judge, which keep their literals as written. The result does not depend on
    /// `options` any more: where NaN matches a comparison, it says `OR x IS NAN`.
    ///
    /// There is an example at [`BindOptions`].
    ///
    /// # Errors
    /// As for [`Pruner::new`](super::Pruner::new).
    pub fn normalize(&self, schema: &Schema, options: BindOptions) -> Result<Self> {
        let filter = BoundFilter::new(self, schema, options)?;
        let leaves = filter.as_written().map(&mut |leaf| {
            Tree::Leaf(match &leaf.predicate {
                Some(predicate) => unbind(predicate, &filter.columns[predicate.slot]),
                None => with_exact_name(&leaf.source, schema, options),
            })
        });
        Ok(leaves.into_expr())
    }
}

impl Tree<Expr> {
    pub(super) fn into_expr(self) -> Expr {
        match self {
            Self::Leaf(expr) => expr,
            Self::Join { is_and, operands } => {
                let mut joined = Expr::from(is_and);
                for operand in operands {
                    joined = joined.join(is_and, operand.into_expr());
                }
                joined
            }
        }
    }
}

fn unbind(predicate: &BoundPredicate, column: &BoundColumn) -> Expr {
    let term = match &predicate.transform {
        Some(transform) => column.name.clone().with_transform(transform.0.clone()),
        None => column.name.clone(),
    };
    let is_in = |term: Column, set: &[Value<'_>]| match set {
        [only] => term.eq(only.clone()),
        _ => term.is_in(set.iter().cloned()),
    };
    let is_nan = column.name.clone().is_nan();
    // The filter for the test alone, and whether NaN matches that filter.
    let (expr, matches_nan) = match predicate.test.clone() {
        Test::NoValue if predicate.null == Outcome::Always => (term.is_null(), false),
        Test::NoValue => (false.into(), false),
        Test::AnyValue if predicate.null == Outcome::Always => (true.into(), true),
        Test::AnyValue => (!term.is_null(), true),
        Test::Lt(value) => (term.lt(value), false),
        Test::LtEq(value) => (term.lt_eq(value), false),
        Test::Gt(value) => (term.gt(value), false),
        Test::GtEq(value) => (term.gt_eq(value), false),
        Test::In(set) if set.is_empty() => (false.into(), false),
        Test::In(set) => (is_in(term, &set), false),
        Test::NotIn(set) => (!is_in(term, &set), true),
        Test::StartsWith(prefix) => (term.starts_with(&prefix), false),
        Test::NotStartsWith(prefix) => (!term.starts_with(&prefix), true),
    };
    match (matches_nan, predicate.matches_nan) {
        (false, true) if is_floating(&column.field_type) => expr.or(is_nan),
        (true, false) if is_floating(&column.field_type) => expr.and(!is_nan),
        _ => expr,
    }
}

/// An opaque leaf, with its column named as in the schema.
fn with_exact_name(leaf: &Expr, schema: &Schema, options: BindOptions) -> Expr {
    match &leaf.node {
        Node::Not(inner) => !with_exact_name(inner, schema, options),
        Node::Predicate(it) => match resolve(schema, &it.column.reference, options.ignore_case) {
            Ok(resolved) => {
                let column = Column::nested(resolved.path());
                let column = column.with_transform(it.column.transform.clone());
                Expr::predicate(column, it.operator, it.literals.clone())
            }
            Err(_) => leaf.clone(),
        },
        _ => leaf.clone(),
    }
}
