//! Parsing a filter, without recursion.

use std::ops::RangeInclusive;
use std::str::FromStr;

use super::cast::{SqlType, type_named};
use super::column::Column;
use super::display::LIKE_SPECIALS;
use super::lex::{Lexer, Token};
use super::literal::Literal;
use super::unbound::{Expr, Node, Operator, too_deep};
use crate::error::{Error, Result, ensure, err, quoted};
use crate::types::{Transform, Value};

/// Engines print a long OR with a pair of parentheses for each term, so allow many.
const MAX_NESTING: usize = 10_000;

/// What has been read inside one pair of parentheses.
struct Group {
    /// The finished operands of the OR.
    or: Expr,
    /// The AND that is being read.
    and: Expr,
    /// The `NOT`s in front of the next operand.
    nots: usize,
}

impl Group {
    fn new() -> Self {
        Self { or: false.into(), and: true.into(), nots: 0 }
    }

    fn push(&mut self, operand: Expr) {
        let operand = operand.negated_if(std::mem::take(&mut self.nots) % 2 == 1);
        self.and = std::mem::take(&mut self.and).and(operand);
    }

    fn close(self) -> Expr {
        self.or.or(self.and)
    }
}

impl FromStr for Expr {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lexer = &mut Lexer::new(text)?;
        let (mut group, mut outer) = (Group::new(), Vec::new());
        loop {
            ensure!(
                outer.len() + group.nots <= MAX_NESTING,
                Limit,
                "filter: nested too deeply: the limit is {MAX_NESTING} parentheses or NOTs"
            );
            if lexer.accept("NOT")? {
                group.nots += 1;
                continue;
            }
            if lexer.accept("(")? {
                outer.push(std::mem::replace(&mut group, Group::new()));
                continue;
            }
            group.push(condition(lexer)?);
            while let Some(enclosing) = outer.pop_if(|_| lexer.token == Token::Symbol(")")) {
                lexer.advance()?;
                let inner = std::mem::replace(&mut group, enclosing);
                group.push(inner.close());
            }
            if lexer.accept("OR")? {
                group = Group { or: group.close(), ..Group::new() };
            } else if !lexer.accept("AND")? {
                break;
            }
        }
        lexer.accept(";")?;
        match (&lexer.token, outer.is_empty(), group.close()) {
            (Token::End, true, expr) if expr.node == Node::TooDeep => Err(too_deep()),
            (Token::End, true, expr) => Ok(expr),
            (_, true, _) => Err(lexer.error("expected AND or OR")),
            (_, false, _) => Err(lexer.error("expected AND, OR or `)`")),
        }
    }
}

/// Reads a column or a transform of one as a filter has it, such as `"a.b".c` or `bucket(16, id)`.
impl FromStr for Column {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let whole = Lexer::new(text)
            .ok()
            .and_then(|mut lexer| term(&mut lexer).ok().filter(|_| lexer.token == Token::End));
        whole.map(|term| term.column).ok_or_else(|| {
            let text = quoted(text.trim());
            err!(
                InvalidInput,
                "{text} is no column, and no transform like day(ts) or bucket(16, id)"
            )
        })
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Expr {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Anything but `AND`, `OR`, `NOT` and parentheses.
fn condition(lexer: &mut Lexer<'_>) -> Result<Expr> {
    if lexer.accept_call("opaque")? {
        let label = lexer.text()?;
        return lexer.expect(")").map(|()| Expr::opaque(&label));
    }
    if lexer.accept_call("starts_with")? {
        let column = term(lexer)?.column;
        lexer.expect(",")?;
        let prefix = lexer.text()?;
        return lexer.expect(")").map(|()| column.starts_with(&prefix));
    }
    if is_at_literal(lexer) {
        return value_first(lexer);
    }
    let term = term(lexer)?;
    if let Some((operator, negated)) = comparison(lexer)? {
        return Ok(term.test(operator, vec![literal(lexer)?])?.negated_if(negated));
    }
    let (is, negated) = (lexer.accept("IS")?, lexer.accept("NOT")?);
    let positive = if is && lexer.accept("NULL")? {
        term.column.is_null()
    } else if is && lexer.accept("NAN")? {
        term.column.is_nan()
    } else if is {
        return Err(lexer.error("expected NULL or NAN"));
    } else if lexer.accept("IN")? {
        term.test(Operator::In, list(lexer)?)?
    } else if lexer.accept("BETWEEN")? {
        let low = term.test(Operator::GtEq, vec![literal(lexer)?])?;
        lexer.expect("AND")?;
        low.and(term.test(Operator::LtEq, vec![literal(lexer)?])?)
    } else if lexer.accept("LIKE")? {
        like(lexer, term.column)?
    } else if lexer.token == Token::Symbol("::") {
        return Err(lexer.error("only a value can be cast, not a column,"));
    } else {
        return Err(lexer.error("expected a comparison, IN, BETWEEN, IS or LIKE"));
    };
    Ok(positive.negated_if(negated))
}

/// A comparison's operator, and whether it is negated.
fn comparison(lexer: &mut Lexer<'_>) -> Result<Option<(Operator, bool)>> {
    let found = match lexer.token {
        Token::Symbol("<") => (Operator::Lt, false),
        Token::Symbol("<=") => (Operator::LtEq, false),
        Token::Symbol(">") => (Operator::Gt, false),
        Token::Symbol(">=") => (Operator::GtEq, false),
        Token::Symbol("=" | "==") => (Operator::Eq, false),
        Token::Symbol("!=" | "<>") => (Operator::Eq, true),
        _ => return Ok(None),
    };
    lexer.advance().map(|_| Some(found))
}

/// `true`, `false`, `5 < id`, or the `1 = 1` that generated queries start with.
fn value_first(lexer: &mut Lexer<'_>) -> Result<Expr> {
    let value = literal(lexer)?;
    let Some((operator, negated)) = comparison(lexer)? else {
        return match value {
            Literal::Value(Value::Boolean(constant)) => Ok(constant.into()),
            _ => Err(lexer.error("expected a comparison with a column")),
        };
    };
    if let (Some(left), Operator::Eq, Token::Number(_)) = (value.as_long(), operator, &lexer.token)
    {
        return Ok(((left == lexer.integer::<i64>()?) != negated).into());
    }
    Ok(term(lexer)?.test(operator.mirrored(), vec![value])?.negated_if(negated))
}

/// A column, perhaps inside a transform.
struct Term {
    column: Column,
    /// For `year`, `month` and `hour`, the results that SQL's function of that name gives.
    sql_results: Option<RangeInclusive<i64>>,
}

impl Term {
    /// Refuses `year(ts) = 2024`, which would silently mean the year 3994.
    fn test(&self, operator: Operator, literals: Vec<Literal>) -> Result<Expr> {
        if let Some(sql_results) = &self.sql_results {
            let name = self.column.transform();
            ensure!(
                !literals.iter().filter_map(Literal::as_long).any(|it| sql_results.contains(&it)),
                InvalidInput,
                "filter: `{name}` counts {name}s since 1970 here, unlike in SQL: \
                 compare the column with dates, or write `{name}s` if you mean that"
            );
        }
        Ok(Expr::predicate(self.column.clone(), operator, literals))
    }
}

fn term(lexer: &mut Lexer<'_>) -> Result<Term> {
    let Some(function) = lexer.function().filter(|name| name != "field_id") else {
        return Ok(Term { column: column(lexer)?, sql_results: None });
    };
    let unknown = lexer.clone();
    lexer.accept_call(&function)?;
    let (transform, sql_results) = match &*function {
        "bucket" => (Transform::Bucket(lexer.integer()?), None),
        "truncate" => (Transform::Truncate(lexer.integer()?), None),
        "transform" => {
            let name = lexer.text()?;
            (name.parse().unwrap_or(Transform::Unknown(name)), None)
        }
        "identity" => (Transform::Identity, None),
        "year" => (Transform::Year, Some(1000..=9999)),
        "month" => (Transform::Month, Some(1..=12)),
        "hour" => (Transform::Hour, Some(0..=24)),
        "years" => (Transform::Year, None),
        "months" => (Transform::Month, None),
        "day" | "days" => (Transform::Day, None),
        "hours" => (Transform::Hour, None),
        _ => return Err(unknown.error("expected a column, or a partition transform of one,")),
    };
    if matches!(&*function, "bucket" | "truncate" | "transform") {
        lexer.expect(",")?;
    }
    let column = column(lexer)?.with_transform(transform);
    lexer.expect(")").map(|()| Term { column, sql_results })
}

fn column(lexer: &mut Lexer<'_>) -> Result<Column> {
    if lexer.accept_call("field_id")? {
        let id = lexer.integer()?;
        return lexer.expect(")").map(|()| Column::by_id(id));
    }
    let mut names = Vec::new();
    while names.is_empty() || lexer.accept(".")? {
        names.push(match &lexer.token {
            Token::Word(name) => (*name).to_owned(),
            Token::Name(name) => name.clone(),
            _ => return Err(lexer.error("expected a column's name")),
        });
        lexer.advance()?;
    }
    Ok(Column::nested(names))
}

/// Whether a value starts here. Columns may have the names of types, so the next token decides.
fn is_at_literal(lexer: &Lexer<'_>) -> bool {
    match lexer.token {
        Token::Number(_) | Token::Text(_) | Token::Binary(_) => true,
        Token::Word(word) if type_named(word).is_some() => lexer.peek().is_some_and(|next| {
            matches!(next, Token::Text(_))
                || ["WITH", "WITHOUT", "PRECISION"].iter().any(|word| next.is(word))
        }),
        ref word => word.is("TRUE") || word.is("FALSE") || lexer.is_call("CAST"),
    }
}

/// A value with any casts around it and after it.
fn literal(lexer: &mut Lexer<'_>) -> Result<Literal> {
    let mut open_casts = 0_usize;
    while lexer.accept_call("CAST")? {
        open_casts += 1;
    }
    if open_casts > 0 && !is_at_literal(lexer) {
        return Err(lexer.error("only a value can be cast, not a column,"));
    }
    let mut literal = simple_literal(lexer)?;
    // Each cast reads the value again, so a long chain on a long value must not be allowed.
    for _ in 0..8 {
        if lexer.accept("::")? {
            literal = SqlType::parse(lexer)?.cast(literal)?;
        } else if open_casts > 0 {
            lexer.expect("AS")?;
            literal = SqlType::parse(lexer)?.cast(literal)?;
            lexer.expect(")")?;
            open_casts -= 1;
        } else {
            return Ok(literal);
        }
    }
    Err(lexer.error("too many casts"))
}

fn simple_literal(lexer: &mut Lexer<'_>) -> Result<Literal> {
    let literal = match &lexer.token {
        Token::Number(digits) => Literal::Number((*digits).into()),
        Token::Text(text) => Literal::Value(text.clone().into()),
        Token::Binary(bytes) => Literal::Value(bytes.clone().into()),
        word if word.is("TRUE") || word.is("FALSE") => Literal::Value(word.is("TRUE").into()),
        word if word.is("NULL") || word.is("NAN") => {
            return Err(lexer.error("expected a value (test for these with IS NULL and IS NAN)"));
        }
        Token::Word(word) if type_named(word).is_some() => {
            let sql_type = SqlType::parse(lexer)?;
            return sql_type.cast(Literal::Value(lexer.text()?.into()));
        }
        _ => return Err(lexer.error("expected a value (text goes in single quotes)")),
    };
    lexer.advance()?;
    Ok(literal)
}

fn list(lexer: &mut Lexer<'_>) -> Result<Vec<Literal>> {
    lexer.expect("(")?;
    let mut literals = Vec::new();
    if !lexer.accept("EMPTY")? {
        while literals.is_empty() || lexer.accept(",")? {
            let is_nan = lexer.accept("NAN")?;
            literals.push(if is_nan { Literal::Value(f64::NAN.into()) } else { literal(lexer)? });
        }
    }
    lexer.expect(")").map(|()| literals)
}

fn like(lexer: &mut Lexer<'_>, column: Column) -> Result<Expr> {
    let pattern = if let Token::Text(pattern) = &lexer.token { pattern.as_str() } else { "" };
    let expr = match pattern.strip_suffix('%').filter(|prefix| !prefix.contains('%')) {
        Some(prefix) if !prefix.contains(LIKE_SPECIALS) => column.starts_with(prefix),
        Some(_) => {
            Expr::predicate(column, Operator::Like, vec![Literal::Value(pattern.to_owned().into())])
        }
        None => return Err(lexer.error("expected a pattern of the form 'prefix%'")),
    };
    lexer.advance().map(|_| expr)
}
