//! Random filters, and what they say of a row.

use std::cmp::Ordering;

use fastrand::Rng;
use iceberg_manifest::expr::{Literal, Operator, View};
use iceberg_manifest::{Column, Expr, Transform, Type, Value};

use super::cell::Cell;
use super::naive::{apply, head};
use super::writer::{NAMES, Source};
use crate::support::{parse, pick};

#[derive(Clone, Debug)]
pub(super) enum Condition {
    Test(Term, Test),
    Not(Box<Self>),
    And(Vec<Self>),
    Or(Vec<Self>),
}

/// Where engines differ.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Engine {
    pub(super) sorts_nan_highest: bool,
    /// Whether null fails `!=`, `NOT IN` and `NOT LIKE`.
    pub(super) has_sql_nulls: bool,
}

/// A transform of a column.
#[derive(Clone, Debug)]
pub(super) struct Term {
    column: usize,
    transform: Transform,
    source: Type,
}

impl Term {
    fn result_type(&self) -> Type {
        self.transform.result_type(&self.source).unwrap()
    }

    fn apply(&self, cell: &Cell) -> Cell {
        let result = apply(&self.transform, cell, &self.source).value(&self.result_type());
        result.as_ref().map_or(Cell::Null, Cell::of)
    }
}

/// The predicates of a filter, and what each stands for.
pub(super) type Leaves = Vec<(Expr, Condition)>;

#[derive(Clone, Debug)]
pub(super) enum Test {
    IsNull,
    IsNan,
    Compare(&'static str, Cell),
    In(Vec<Cell>),
    StartsWith(String),
}

impl Condition {
    pub(super) fn random(rng: &mut Rng, sources: &[Source], depth: u32) -> Self {
        let pair = |rng: &mut Rng| [(); 2].map(|()| Self::random(rng, sources, depth - 1)).into();
        match rng.u8(..if depth == 0 { 4 } else { 8 }) {
            0 => Self::Not(Box::new(Self::random(rng, sources, depth))),
            4 | 5 => Self::And(pair(rng)),
            6 | 7 => Self::Or(pair(rng)),
            _ => {
                let column = rng.usize(..sources.len());
                let source = &sources[column];
                let term = Term {
                    column,
                    transform: pick(rng, &source.terms),
                    source: source.now.clone(),
                };
                let test = Test::random(rng, source, &term);
                Self::Test(term, test)
            }
        }
    }

    /// Reads a filter back. `leaf` gives the meaning of a predicate.
    pub(super) fn of(expr: &Expr, leaf: &impl Fn(&Expr) -> Self) -> Self {
        let all = |operands: Vec<&Expr>| operands.iter().map(|it| Self::of(it, leaf)).collect();
        match expr.view() {
            View::Constant(true) => Self::And(Vec::new()),
            View::Constant(false) => Self::Or(Vec::new()),
            View::Not(inner) => Self::Not(Box::new(Self::of(inner, leaf))),
            View::And(operands) => Self::And(all(operands)),
            View::Or(operands) => Self::Or(all(operands)),
            _ => leaf(expr),
        }
    }

    /// The meaning of a predicate whose literals have the type of its term.
    pub(super) fn of_normalized(expr: &Expr, sources: &[Source]) -> Self {
        let View::Predicate(predicate) = expr.view() else { panic!("{expr} is no predicate") };
        let name = &predicate.column().path().unwrap()[0];
        let column = NAMES.iter().position(|it| it == name).unwrap();
        let transform = predicate.column().transform().clone();
        let term = Term { column, transform, source: sources[column].now.clone() };
        let cells = Vec::from_iter(predicate.literals().iter().map(|literal| {
            let Literal::Value(value) = literal else { panic!("{literal} has no type") };
            assert_eq!(Cell::of(value).value(&term.result_type()).as_ref(), Some(value));
            Cell::of(value)
        }));
        let test = match (predicate.operator(), &cells[..]) {
            (Operator::IsNull, []) => Test::IsNull,
            (Operator::IsNan, []) => Test::IsNan,
            (Operator::Lt, [cell]) => Test::Compare("<", cell.clone()),
            (Operator::LtEq, [cell]) => Test::Compare("<=", cell.clone()),
            (Operator::Gt, [cell]) => Test::Compare(">", cell.clone()),
            (Operator::GtEq, [cell]) => Test::Compare(">=", cell.clone()),
            (Operator::Eq | Operator::In, _) => Test::In(cells),
            (Operator::StartsWith, [Cell::Bytes(prefix)]) => {
                Test::StartsWith(String::from_utf8(prefix.clone()).unwrap())
            }
            _ => panic!("{expr} is malformed"),
        };
        Self::Test(term, test)
    }

    pub(super) fn matches(&self, row: &[Cell], engine: Engine) -> bool {
        self.gives(true, row, engine)
    }

    /// Whether this has the given truth value for the row. For null, it can have neither.
    fn gives(&self, truth: bool, row: &[Cell], engine: Engine) -> bool {
        match (self, truth) {
            (Self::Test(term, test), _) => match (term.apply(&row[term.column]), test) {
                (Cell::Null, Test::Compare(..)) => false,
                (Cell::Null, Test::In(_) | Test::StartsWith(_)) if engine.has_sql_nulls => false,
                (cell, _) => test.passes(&cell, engine) == truth,
            },
            (Self::Not(inner), _) => inner.gives(!truth, row, engine),
            (Self::And(parts), true) | (Self::Or(parts), false) => {
                parts.iter().all(|part| part.gives(truth, row, engine))
            }
            (Self::And(parts) | Self::Or(parts), _) => {
                parts.iter().any(|part| part.gives(truth, row, engine))
            }
        }
    }

    /// The same filter for the crate, with each test either built or parsed.
    pub(super) fn expr(&self, rng: &mut Rng, leaves: &mut Leaves) -> Expr {
        match self {
            Self::Test(term, test) => {
                let column = pick(
                    rng,
                    &[Column::new(NAMES[term.column]), Column::by_id(term.column as i32 + 1)],
                );
                let (column, of) =
                    (column.with_transform(term.transform.clone()), term.result_type());
                let expr = match test.text(&of).filter(|_| rng.bool()) {
                    Some(text) => parse(&format!("{column} {text}")),
                    None => test.build(column, &of),
                };
                leaves.push((expr.clone(), self.clone()));
                expr
            }
            Self::Not(inner) => !inner.expr(rng, leaves),
            Self::And(parts) => parts[0].expr(rng, leaves).and(parts[1].expr(rng, leaves)),
            Self::Or(parts) => parts[0].expr(rng, leaves).or(parts[1].expr(rng, leaves)),
        }
    }
}

impl Test {
    fn random(rng: &mut Rng, source: &Source, term: &Term) -> Self {
        let literal = |rng: &mut Rng| term.apply(&source.literal(rng));
        match (rng.u8(..10), &term.result_type(), literal(rng)) {
            (0, ..) => Self::IsNull,
            (1, Type::Float | Type::Double, _) => Self::IsNan,
            (2, Type::Float | Type::Double, cell) => Self::In(vec![cell, Cell::Real(f64::NAN)]),
            (1..4, Type::String, Cell::Bytes(text)) => Self::StartsWith(
                String::from_utf8(head(&text, rng.u32(..5), &Type::String)).unwrap(),
            ),
            (4 | 5, _, cell) => Self::In(vec![cell]),
            (6, ..) => Self::In((0..rng.usize(2..5)).map(|_| literal(rng)).collect()),
            (.., cell) => Self::Compare(pick(rng, &["<", "<=", ">", ">="]), cell),
        }
    }

    fn passes(&self, cell: &Cell, engine: Engine) -> bool {
        match self {
            Self::IsNull => *cell == Cell::Null,
            Self::IsNan => cell.is_nan(),
            Self::Compare(operator, literal) => match cell.partial_cmp(literal) {
                Some(Ordering::Less) => operator.contains('<'),
                Some(Ordering::Equal) => operator.contains('='),
                Some(Ordering::Greater) => operator.contains('>'),
                None => engine.sorts_nan_highest && operator.contains('>'),
            },
            Self::In(set) => set.contains(cell) || (cell.is_nan() && set.iter().any(Cell::is_nan)),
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

fn spelled(cell: &Cell, of: &Type) -> Option<String> {
    use Value::*;
    let value = cell.value(of)?;
    let text = value.to_string();
    match value {
        Float(_) | Double(_) if text.ends_with("inf") => Some(format!("'{text}'")),
        Boolean(_) | Int(_) | Long(_) | Float(_) | Double(_) | Decimal { .. } => Some(text),
        Binary(_) => Some(format!("X'{text}'")),
        String(_) => Some(format!("'{}'", text.replace('\'', "''"))),
        _ => Some(format!("'{text}'")),
    }
}
