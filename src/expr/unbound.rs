//! Filters as callers write them, before they are bound to a schema.

use std::collections::VecDeque;
use std::ops;
use std::sync::Arc;

use super::column::Column;
use super::literal::Literal;
use crate::error::{Error, err};
use crate::types::Value;

/// How often AND, OR and NOT may alternate on the way to a predicate. A chain of one operator is
/// one level, whatever its length.
const MAX_DEPTH: usize = 256;

pub(super) fn too_deep() -> Error {
    err!(Limit, "filter: nested too deeply: AND, OR and NOT may alternate {MAX_DEPTH} times")
}

/// A filter on rows, built from [`Column`]s or parsed from SQL-like text.
///
/// It prints as text that parses back to an equal filter, and that text is its serde form too.
///
/// ```
/// use iceberg_manifest::{Column, Expr};
///
/// let built = Column::new("ts").gt_eq("2024-01-11").and(Column::new("place.city").is_in(["Oslo", "Rome"]));
/// let parsed: Expr = "ts >= '2024-01-11' AND place.city IN ('Oslo', 'Rome')".parse()?;
/// assert_eq!(built, parsed);
/// assert_eq!(built.to_string().parse::<Expr>()?, built);
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
///
/// # Syntax
/// `=` `!=` `<>` `<` `<=` `>` `>=`, `[NOT] IN (..)`, `[NOT] BETWEEN .. AND ..`, `IS [NOT] NULL`,
/// `IS [NOT] NAN`, `[NOT] LIKE 'prefix%'`, then `NOT`, `AND` and `OR`, which bind in that order,
/// and parentheses. Keywords take any case. Nested columns have dotted names, and odd names go in
/// `"double quotes"` or backticks. Numbers and `true` and `false` are bare, binary is `X'hex'`, and
/// strings, uuids, dates, times and timestamps are `'text'`, with a type or a cast if you like. A
/// quote inside quotes is doubled. `docs/filters.md` has the details.
///
/// # Null and NaN
/// Neither satisfies `=`, `IN`, `LIKE` or a comparison, and both satisfy `!=`, `NOT IN` and
/// `NOT LIKE`, except that a NaN in an `IN` list stands for NaN. `NOT x < 5` does not match null,
/// as in SQL, but does match NaN. `-0.0` equals `0.0`. For engines that sort NaN above all numbers,
/// see [`BindOptions::nan_highest`](super::BindOptions::nan_highest).
///
/// # Limits
/// Text may nest parentheses and `NOT` 10,000 deep, and operators may alternate 256 deep. A deeper
/// filter fails when it is parsed or, if it was built, when it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Expr {
    pub(super) node: Node,
    depth: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Node {
    Constant(bool),
    /// Shared, so that a residual does not copy a long list.
    Predicate(Arc<Predicate>),
    Opaque(Arc<str>),
    Not(Box<Expr>),
    Join {
        is_and: bool,
        operands: VecDeque<Expr>,
    },
    /// Stands for a filter that was too deep to keep: even dropping it would risk the stack.
    TooDeep,
}

/// The outermost part of a filter.
///
/// ```
/// use iceberg_manifest::{Expr, expr::View};
///
/// fn columns(filter: &Expr) -> Vec<String> {
///     match filter.view() {
///         View::Predicate(predicate) => vec![predicate.column().to_string()],
///         View::Not(inner) => columns(inner),
///         View::And(operands) | View::Or(operands) => operands.into_iter().flat_map(columns).collect(),
///         _ => Vec::new(),
///     }
/// }
/// assert_eq!(columns(&"a < 1 OR b != 2".parse()?), ["a", "b"]);
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum View<'a> {
    /// Matches every row, or none.
    Constant(bool),
    /// A test of one column.
    Predicate(&'a Predicate),
    /// The label of an [opaque](Expr::opaque) condition.
    Opaque(&'a str),
    /// A negation. `!=`, `NOT IN`, `IS NOT` and `NOT LIKE` are the negations of predicates.
    Not(&'a Expr),
    /// Two or more filters that must all match.
    And(Vec<&'a Expr>),
    /// Two or more filters of which one must match.
    Or(Vec<&'a Expr>),
    /// A filter that was built beyond the limit on depth, and cannot be used.
    TooDeep,
}

/// A test of one column. There is an example at [`View`].
#[derive(Clone, Debug, Eq)]
pub struct Predicate {
    pub(super) column: Column,
    pub(super) operator: Operator,
    pub(super) literals: Vec<Literal>,
}

/// What a [`Predicate`] tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// `IS NULL`, with no literal.
    IsNull,
    /// `IS NAN`, with no literal.
    IsNan,
    /// `<`
    Lt,
    /// `<=`
    LtEq,
    /// `>`
    Gt,
    /// `>=`
    GtEq,
    /// `=`
    Eq,
    /// `IN`, with any number of literals.
    In,
    /// The string starts with the literal, in which no character is special.
    StartsWith,
    /// SQL's `LIKE`, with a pattern that ends in its only `%` and has a `_` or a `\`. Plainer
    /// patterns become [`StartsWith`](Self::StartsWith).
    Like,
}

impl Operator {
    /// The operator that means the same when its two sides change places.
    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::LtEq => Self::GtEq,
            Self::Gt => Self::Lt,
            Self::GtEq => Self::LtEq,
            other => other,
        }
    }
}

impl Predicate {
    /// The column that is tested.
    pub fn column(&self) -> &Column {
        &self.column
    }

    /// The test.
    pub fn operator(&self) -> Operator {
        self.operator
    }

    /// The values that the column is compared with, as they were written. After
    /// [`Expr::normalize`] they have the column's type.
    pub fn literals(&self) -> &[Literal] {
        &self.literals
    }
}

/// `x = 1` equals `x IN (1)`.
impl PartialEq for Predicate {
    fn eq(&self, other: &Self) -> bool {
        let test = |it: &Self| if it.operator == Operator::Eq { Operator::In } else { it.operator };
        self.column == other.column && test(self) == test(other) && self.literals == other.literals
    }
}

impl Expr {
    /// A condition that this crate cannot judge, such as a call of an engine's own function.
    ///
    /// Any row may match it, and any row may match its negation. It stays in residuals under its
    /// label, unless the rest of the filter decides without it.
    pub fn opaque(label: &str) -> Self {
        Self { node: Node::Opaque(label.into()), depth: 0 }
    }

    pub(super) fn predicate(column: Column, operator: Operator, literals: Vec<Literal>) -> Self {
        Self { node: Node::Predicate(Arc::new(Predicate { column, operator, literals })), depth: 0 }
    }

    fn nested(node: Node, depth: usize) -> Self {
        Self { node: if depth > MAX_DEPTH { Node::TooDeep } else { node }, depth }
    }

    /// Matches the rows that both match.
    pub fn and(self, other: Self) -> Self {
        self.join(true, other)
    }

    /// Matches the rows that either matches.
    pub fn or(self, other: Self) -> Self {
        self.join(false, other)
    }

    /// The outermost part of the filter, for taking it apart.
    pub fn view(&self) -> View<'_> {
        match &self.node {
            Node::Constant(matches) => View::Constant(*matches),
            Node::Predicate(predicate) => View::Predicate(predicate),
            Node::Opaque(label) => View::Opaque(label),
            Node::Not(inner) => View::Not(inner),
            Node::Join { is_and: true, operands } => View::And(operands.iter().collect()),
            Node::Join { operands, .. } => View::Or(operands.iter().collect()),
            Node::TooDeep => View::TooDeep,
        }
    }

    pub(super) fn join(self, is_and: bool, other: Self) -> Self {
        match (&self.node, &other.node) {
            (&Node::Constant(neutral), _) if neutral == is_and => return other,
            (_, &Node::Constant(neutral)) if neutral == is_and => return self,
            _ => {}
        }
        let flatten = |expr: Self| match expr.node {
            Node::Join { is_and: same, operands } if same == is_and => (expr.depth, operands),
            _ => (expr.depth + 1, VecDeque::from([expr])),
        };
        let ((left_depth, mut left), (right_depth, mut right)) = (flatten(self), flatten(other));
        // Move the shorter side, so that a chain is cheap to build from either end.
        if left.len() < right.len() {
            left.into_iter().rev().for_each(|operand| right.push_front(operand));
            left = right;
        } else {
            left.append(&mut right);
        }
        Self::nested(Node::Join { is_and, operands: left }, left_depth.max(right_depth))
    }

    pub(super) fn negated_if(self, negated: bool) -> Self {
        if negated { !self } else { self }
    }

    /// Adds the values of `other` to this filter's list. Both are `=` or `IN` on one column, or
    /// both are the negations of such predicates.
    pub(super) fn extend_list(&mut self, other: &Self) {
        match (&mut self.node, &other.node) {
            (Node::Not(ours), Node::Not(theirs)) => ours.extend_list(theirs),
            (Node::Predicate(ours), Node::Predicate(theirs)) => {
                let ours = Arc::make_mut(ours);
                ours.operator = Operator::In;
                ours.literals.extend_from_slice(&theirs.literals);
            }
            _ => unreachable!("only lists are merged"),
        }
    }
}

/// Matches every row.
impl Default for Expr {
    fn default() -> Self {
        true.into()
    }
}

/// Matches every row, or none.
impl From<bool> for Expr {
    fn from(matches: bool) -> Self {
        Self { node: Node::Constant(matches), depth: 0 }
    }
}

impl ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        match self.node {
            Node::Constant(matches) => Self::from(!matches),
            Node::Not(inner) => *inner,
            _ => {
                let depth = self.depth + 1;
                Self::nested(Node::Not(Box::new(self)), depth)
            }
        }
    }
}

impl Column {
    fn test<'v>(
        self,
        operator: Operator,
        values: impl IntoIterator<Item = impl Into<Value<'v>>>,
    ) -> Expr {
        let literals = values.into_iter().map(|value| Literal::Value(value.into().into_owned()));
        Expr::predicate(self, operator, literals.collect())
    }

    /// `column = value`
    pub fn eq<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.test(Operator::Eq, [value])
    }

    /// `column != value`
    pub fn not_eq<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        !self.eq(value)
    }

    /// `column < value`
    pub fn lt<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.test(Operator::Lt, [value])
    }

    /// `column <= value`
    pub fn lt_eq<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.test(Operator::LtEq, [value])
    }

    /// `column > value`
    pub fn gt<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.test(Operator::Gt, [value])
    }

    /// `column >= value`
    pub fn gt_eq<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.test(Operator::GtEq, [value])
    }

    /// `column IN (values)`. A NaN among the values matches NaN.
    pub fn is_in<'v>(self, values: impl IntoIterator<Item = impl Into<Value<'v>>>) -> Expr {
        self.test(Operator::In, values)
    }

    /// `column IS NULL`
    pub fn is_null(self) -> Expr {
        self.test(Operator::IsNull, None::<Value<'_>>)
    }

    /// `column IS NAN`
    pub fn is_nan(self) -> Expr {
        self.test(Operator::IsNan, None::<Value<'_>>)
    }

    /// The string column starts with `prefix`, in which no character is special.
    pub fn starts_with(self, prefix: &str) -> Expr {
        self.test(Operator::StartsWith, [prefix])
    }
}
