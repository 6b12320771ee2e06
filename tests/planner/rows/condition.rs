//! Random filters, and what they say of a row.

use std::cmp::Ordering;

use fastrand::Rng;
use iceberg_manifest::{Column, Expr, Type, Value};

use super::cell::Cell;
use super::naive::head;
use super::writer::{NAMES, Source};
use crate::support::{parse, pick};

#[derive(Debug)]
pub(super) enum Condition {
    Test(usize, Test),
    Not(Box<Self>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
}

#[derive(Debug)]
pub(super) enum Test {
    IsNull,
    IsNan,
    Compare(&'static str, Cell),
    In(Vec<Cell>),
    StartsWith(String),
}

impl Condition {
    pub(super) fn random(rng: &mut Rng, sources: &[Source], depth: u32) -> Self {
        let pair =
            |rng: &mut Rng| Box::new([(); 2].map(|()| Self::random(rng, sources, depth - 1)));
        match rng.u8(..if depth == 0 { 4 } else { 8 }) {
            0 => Self::Not(Box::new(Self::random(rng, sources, depth))),
            4 | 5 => Self::And(pair(rng)),
            6 | 7 => Self::Or(pair(rng)),
            _ => {
                let column = rng.usize(..sources.len());
                Self::Test(column, Test::random(rng, &sources[column]))
            }
        }
    }

    /// Whether the row matches this or, if `negated`, its negation. Null can fail both.
    pub(super) fn matches(&self, row: &[Cell], negated: bool) -> bool {
        match (self, negated) {
            (Self::Test(column, Test::Compare(..)), _) if row[*column] == Cell::Null => false,
            (Self::Test(column, test), _) => test.passes(&row[*column]) != negated,
            (Self::Not(inner), _) => inner.matches(row, !negated),
            (Self::And(parts), false) | (Self::Or(parts), true) => {
                parts.iter().all(|part| part.matches(row, negated))
            }
            (Self::And(parts) | Self::Or(parts), _) => {
                parts.iter().any(|part| part.matches(row, negated))
            }
        }
    }

    /// The same filter for the crate, with each test either built or parsed.
    pub(super) fn expr(&self, rng: &mut Rng, sources: &[Source]) -> Expr {
        match self {
            Self::Test(column, test) => {
                let (name, of) = (NAMES[*column], &sources[*column].now);
                match test.text(of).filter(|_| rng.bool()) {
                    Some(text) => parse(&format!("{name} {text}")),
                    None => test.build(Column::new(name), of),
                }
            }
            Self::Not(inner) => !inner.expr(rng, sources),
            Self::And(parts) => parts[0].expr(rng, sources).and(parts[1].expr(rng, sources)),
            Self::Or(parts) => parts[0].expr(rng, sources).or(parts[1].expr(rng, sources)),
        }
    }
}

impl Test {
    fn random(rng: &mut Rng, source: &Source) -> Self {
        match (rng.u8(..10), &source.now, source.literal(rng)) {
            (0, ..) => Self::IsNull,
            (1, Type::Float | Type::Double, _) => Self::IsNan,
            (1..4, Type::String, Cell::Bytes(text)) => Self::StartsWith(
                String::from_utf8(head(&text, rng.u32(..5), &Type::String)).unwrap(),
            ),
            (4 | 5, _, cell) => Self::In(vec![cell]),
            (6, ..) => Self::In((0..rng.usize(2..5)).map(|_| source.literal(rng)).collect()),
            (.., cell) => Self::Compare(pick(rng, &["<", "<=", ">", ">="]), cell),
        }
    }

    fn passes(&self, cell: &Cell) -> bool {
        match self {
            Self::IsNull => *cell == Cell::Null,
            Self::IsNan => cell.is_nan(),
            Self::Compare(operator, literal) => match cell.partial_cmp(literal) {
                Some(Ordering::Less) => operator.contains('<'),
                Some(Ordering::Equal) => operator.contains('='),
                Some(Ordering::Greater) => operator.contains('>'),
                None => false,
            },
            Self::In(set) => set.contains(cell),
            Self::StartsWith(prefix) => {
                matches!(cell, Cell::Bytes(text) if text.starts_with(prefix.as_bytes()))
            }
        }
    }

    fn build(&self, column: Column, of: &Type) -> Expr {
        let value = |cell: &Cell| cell.value(of).unwrap();
        match self {
            Self::IsNull => column.is_null(),
            Self::IsNan => column.is_nan(),
            Self::Compare("<", cell) => column.lt(value(cell)),
            Self::Compare("<=", cell) => column.lt_eq(value(cell)),
            Self::Compare(">", cell) => column.gt(value(cell)),
            Self::Compare(_, cell) => column.gt_eq(value(cell)),
            Self::In(set) => column.is_in(set.iter().map(value)),
            Self::StartsWith(prefix) => column.starts_with(prefix),
        }
    }

    fn text(&self, of: &Type) -> Option<String> {
        let spell = |cell| spelled(cell, of);
        Some(match self {
            Self::IsNull => "IS NULL".into(),
            Self::IsNan => "IS NAN".into(),
            Self::Compare(operator, cell) => format!("{operator} {}", spell(cell)?),
            Self::In(set) => {
                format!("IN ({})", set.iter().map(spell).collect::<Option<Vec<_>>>()?.join(", "))
            }
            Self::StartsWith(prefix) => format!("LIKE '{}%'", prefix.replace('\'', "''")),
        })
    }
}

/// A literal, unless its year has no four digits.
fn spelled(cell: &Cell, of: &Type) -> Option<String> {
    use Value::*;
    let value = cell.value(of)?;
    let text = value.to_string();
    match value {
        Float(_) | Double(_) if text.ends_with("inf") => Some(format!("'{text}'")),
        Boolean(_) | Int(_) | Long(_) | Float(_) | Double(_) | Decimal { .. } => Some(text),
        Binary(_) => Some(format!("X'{text}'")),
        String(_) => Some(format!("'{}'", text.replace('\'', "''"))),
        _ => (!text.starts_with(['+', '-'])).then(|| format!("'{text}'")),
    }
}
