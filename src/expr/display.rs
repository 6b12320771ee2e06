//! Printing filters as text that parses back.

use std::fmt;

use super::column::{Column, Reference};
use super::lex::is_plain_name;
use super::literal::Literal;
use super::unbound::{Expr, Node, Operator, Predicate};
use crate::types::{Transform, Value};

/// The characters that have a meaning in a `LIKE` pattern.
pub(super) const LIKE_SPECIALS: [char; 3] = ['%', '_', '\\'];

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.node {
            Node::Constant(matches) => write!(f, "{matches}"),
            Node::Predicate(predicate) => write_predicate(f, predicate, false),
            Node::Opaque(label) => write!(f, "opaque({})", Quoted(label)),
            Node::Not(inner) => match &inner.node {
                Node::Predicate(predicate) => write_predicate(f, predicate, true),
                _ => f.write_str("NOT ").and_then(|()| write_operand(f, inner)),
            },
            Node::Join { is_and, operands } => {
                for (index, operand) in operands.iter().enumerate() {
                    if index > 0 {
                        f.write_str(if *is_and { " AND " } else { " OR " })?;
                    }
                    write_operand(f, operand)?;
                }
                Ok(())
            }
            // This must not parse, or an unusable filter would turn into a usable one.
            Node::TooDeep => f.write_str("<nested too deeply>"),
        }
    }
}

fn write_operand(f: &mut fmt::Formatter<'_>, operand: &Expr) -> fmt::Result {
    match operand.node {
        Node::Join { .. } => write!(f, "({operand})"),
        _ => write!(f, "{operand}"),
    }
}

fn write_predicate(
    f: &mut fmt::Formatter<'_>,
    predicate: &Predicate,
    negated: bool,
) -> fmt::Result {
    let Predicate { column, operator, literals } = predicate;
    let not = if negated { "NOT " } else { "" };
    match (operator, &literals[..]) {
        (Operator::IsNull, _) => write!(f, "{column} IS {not}NULL"),
        (Operator::IsNan, _) => write!(f, "{column} IS {not}NAN"),
        (Operator::Lt, [value]) => write!(f, "{not}{column} < {value}"),
        (Operator::LtEq, [value]) => write!(f, "{not}{column} <= {value}"),
        (Operator::Gt, [value]) => write!(f, "{not}{column} > {value}"),
        (Operator::GtEq, [value]) => write!(f, "{not}{column} >= {value}"),
        (Operator::Eq, [value]) => {
            write!(f, "{column} {}= {value}", if negated { "!" } else { "" })
        }
        (Operator::StartsWith, [Literal::Value(Value::String(prefix))])
            if !prefix.contains(LIKE_SPECIALS) =>
        {
            write!(f, "{column} {not}LIKE {}", Quoted(&format!("{prefix}%")))
        }
        (Operator::StartsWith, [prefix]) => write!(f, "{not}starts_with({column}, {prefix})"),
        (Operator::Like, [pattern]) => write!(f, "{column} {not}LIKE {pattern}"),
        (_, []) => write!(f, "{column} {not}IN (EMPTY)"),
        (_, [first, rest @ ..]) => {
            write!(f, "{column} {not}IN ({first}")?;
            rest.iter().try_for_each(|value| write!(f, ", {value}"))?;
            f.write_str(")")
        }
    }
}

/// Prints as a filter would name it.
impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reference = &self.reference;
        match &self.transform {
            Transform::Identity => write!(f, "{reference}"),
            Transform::Bucket(count) => write!(f, "bucket({count}, {reference})"),
            Transform::Truncate(width) => write!(f, "truncate({width}, {reference})"),
            // In SQL the singular names mean parts of a date, such as the hour of the day.
            time @ (Transform::Year | Transform::Month | Transform::Day | Transform::Hour) => {
                write!(f, "{time}s({reference})")
            }
            other => write!(f, "transform({}, {reference})", Quoted(&other.to_string())),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = match self {
            Self::Path(path) => path,
            Self::FieldId(id) => return write!(f, "field_id({id})"),
        };
        for (index, name) in path.iter().enumerate() {
            let dot = if index > 0 { "." } else { "" };
            match is_plain_name(name) {
                true => write!(f, "{dot}{name}")?,
                false => write!(f, "{dot}\"{}\"", name.replace('"', "\"\""))?,
            }
        }
        Ok(())
    }
}

/// Prints as in a filter, with its type unless it is an exact number, a boolean, text or bytes.
impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = match self {
            Self::Number(digits) => return f.write_str(digits),
            Self::Value(value) => value,
        };
        let type_name = match value {
            Value::Float(_) => "FLOAT",
            Value::Double(_) => "DOUBLE",
            Value::Date(_) => "DATE",
            Value::Time(_) => "TIME",
            Value::Timestamp(_) => "TIMESTAMP",
            Value::Timestamptz(_) => "TIMESTAMPTZ",
            Value::TimestampNs(_) => "TIMESTAMP_NS",
            Value::TimestamptzNs(_) => "TIMESTAMPTZ_NS",
            Value::Uuid(_) => "UUID",
            _ => return Untyped(value).fmt(f),
        };
        write!(f, "{type_name} '{value}'")
    }
}

/// Prints a value as a literal that relies on its column for its type.
pub(super) struct Untyped<'a>(pub(super) &'a Value<'a>);

impl fmt::Display for Untyped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Value::*;
        match self.0 {
            bare @ (Boolean(_) | Int(_) | Long(_) | Float(_) | Double(_) | Decimal { .. }) => {
                write!(f, "{bare}")
            }
            bytes @ Binary(_) => write!(f, "X'{bytes}'"),
            text => Quoted(&text.to_string()).fmt(f),
        }
    }
}

/// Prints text in single quotes.
pub(super) struct Quoted<'a>(pub(super) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}'", self.0.replace('\'', "''"))
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Expr {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.node {
            Node::TooDeep => Err(serde::ser::Error::custom(super::unbound::too_deep())),
            _ => serializer.serialize_str(&self.to_string()),
        }
    }
}
