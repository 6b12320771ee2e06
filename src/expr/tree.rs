//! Filters as callers write them, before they meet a schema.

use std::collections::VecDeque;
use std::{fmt, ops};

use crate::types::Value;

/// How often AND, OR and NOT may alternate on the way to a predicate. A chain of one operator is
/// one level, whatever its length.
pub(super) const MAX_DEPTH: usize = 256;

/// A filter on rows, built from [`Column`]s or parsed from SQL-like text.
///
/// ```
/// use iceberg_manifest::{Column, Expr};
///
/// let built = Column::new("ts").gt_eq("2024-01-11").and(Column::new("place.city").is_in(["Oslo", "Rome"]));
/// let parsed: Expr = "ts >= '2024-01-11' AND place.city IN ('Oslo', 'Rome')".parse()?;
/// assert_eq!(built, parsed);
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
///
/// # Syntax
/// `=` `!=` `<>` `<` `<=` `>` `>=`, `[NOT] IN (..)`, `[NOT] BETWEEN .. AND ..`, `IS [NOT] NULL`,
/// `IS [NOT] NAN`, `[NOT] LIKE 'prefix%'`, then `NOT`, `AND` and `OR`, which bind in that order,
/// and parentheses. Keywords take any case. Nested columns have dotted names, and odd names go in
/// `"double quotes"`. Numbers and `true` and `false` are bare, binary is `X'hex'`, and strings,
/// uuids, dates, times and timestamps are `'text'`. A quote inside quotes is doubled.
///
/// # Null and NaN
/// Neither satisfies `=`, `IN`, `LIKE` or a comparison, and both satisfy `!=`, `NOT IN` and
/// `NOT LIKE`. `NOT x < 5` does not match null, as in SQL, but does match NaN. `-0.0` equals `0.0`.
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
    Predicate(Column, Op, Vec<Literal>),
    Not(Box<Expr>),
    /// An AND if `all`, else an OR.
    Join {
        all: bool,
        parts: VecDeque<Expr>,
    },
    /// What was too deep to keep: even dropping it would risk the stack.
    TooDeep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    IsNull,
    IsNan,
    Lt,
    LtEq,
    Gt,
    GtEq,
    In,
    StartsWith,
    /// SQL's `LIKE` with a final `%`, in whose prefix `_` may stand for any character.
    Like,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Literal {
    /// Digits as they were typed, so that each type can read them exactly.
    Number(String),
    Value(Value<'static>),
}

impl Expr {
    pub(super) fn leaf(node: Node) -> Self {
        Self { node, depth: 0 }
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

    fn join(self, all: bool, other: Self) -> Self {
        match (&self.node, &other.node) {
            (&Node::Constant(neutral), _) if neutral == all => return other,
            (_, &Node::Constant(neutral)) if neutral == all => return self,
            _ => {}
        }
        let flatten = |expr: Self| match expr.node {
            Node::Join { all: same, parts } if same == all => (expr.depth, parts),
            _ => (expr.depth + 1, VecDeque::from([expr])),
        };
        let ((left_depth, mut left), (right_depth, mut right)) = (flatten(self), flatten(other));
        // Move the shorter side, so that a chain is cheap to build from either end.
        if left.len() < right.len() {
            left.into_iter().rev().for_each(|part| right.push_front(part));
            left = right;
        } else {
            left.append(&mut right);
        }
        Self::nested(Node::Join { all, parts: left }, left_depth.max(right_depth))
    }

    pub(super) fn is_too_deep(&self) -> bool {
        self.depth > MAX_DEPTH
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
        Self::leaf(Node::Constant(matches))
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

/// A column in a filter, by name.
///
/// Values are converted to the column's type when the filter is used: any number suits any numeric
/// column, and text suits a date, time, timestamp or uuid.
///
/// There is an example at [`Expr`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Column(pub(super) Vec<String>);

impl Column {
    /// The column with this name, in which dots lead into structs. Case matters.
    pub fn new(name: &str) -> Self {
        Self::nested(name.split('.'))
    }

    /// The column reached through these fields, whose names may hold any character.
    pub fn nested(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }

    fn test<'v>(self, op: Op, values: impl IntoIterator<Item = impl Into<Value<'v>>>) -> Expr {
        let literals = values.into_iter().map(|value| Literal::Value(value.into().into_owned()));
        Expr::leaf(Node::Predicate(self, op, literals.collect()))
    }

    /// `column = value`
    pub fn eq<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.is_in([value])
    }

    /// `column != value`
    pub fn not_eq<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        !self.is_in([value])
    }

    /// `column < value`
    pub fn lt<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.test(Op::Lt, [value])
    }

    /// `column <= value`
    pub fn lt_eq<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.test(Op::LtEq, [value])
    }

    /// `column > value`
    pub fn gt<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.test(Op::Gt, [value])
    }

    /// `column >= value`
    pub fn gt_eq<'v>(self, value: impl Into<Value<'v>>) -> Expr {
        self.test(Op::GtEq, [value])
    }

    /// `column IN (values)`
    pub fn is_in<'v>(self, values: impl IntoIterator<Item = impl Into<Value<'v>>>) -> Expr {
        self.test(Op::In, values)
    }

    /// `column IS NULL`
    pub fn is_null(self) -> Expr {
        self.test(Op::IsNull, None::<Value<'_>>)
    }

    /// `column IS NAN`
    pub fn is_nan(self) -> Expr {
        self.test(Op::IsNan, None::<Value<'_>>)
    }

    /// The string column starts with `prefix`, in which no character is special.
    pub fn starts_with(self, prefix: &str) -> Expr {
        self.test(Op::StartsWith, [prefix])
    }
}

/// Prints as a filter would name it.
impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, name) in self.0.iter().enumerate() {
            let dot = if index > 0 { "." } else { "" };
            match super::lex::is_plain_name(name) {
                true => write!(f, "{dot}{name}")?,
                false => write!(f, "{dot}\"{}\"", name.replace('"', "\"\""))?,
            }
        }
        Ok(())
    }
}
