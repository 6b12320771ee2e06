//! Parsing a filter, without recursion.

use std::str::FromStr;

use super::lex::{Lexer, Token};
use super::tree::{Column, Expr, Literal, MAX_DEPTH, Node, Op};
use crate::error::{Error, Result, ensure, err};
use crate::types::Value;

/// Engines print a long OR with a pair of parentheses for each term, so allow many.
const MAX_NESTING: usize = 10_000;

/// What has been read inside one pair of parentheses.
struct Group {
    /// The finished terms of the OR, and the AND that is under way.
    any: Expr,
    all: Expr,
    /// The `NOT`s in front of the next operand.
    nots: usize,
}

impl Group {
    fn new() -> Self {
        Self { any: false.into(), all: true.into(), nots: 0 }
    }

    fn push(&mut self, operand: Expr) {
        let operand = if std::mem::take(&mut self.nots) % 2 == 1 { !operand } else { operand };
        self.all = std::mem::take(&mut self.all).and(operand);
    }

    fn close(self) -> Expr {
        self.any.or(self.all)
    }
}

impl FromStr for Expr {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lexer = &mut Lexer::new(text)?;
        let (mut group, mut outer) = (Group::new(), Vec::new());
        loop {
            let within = outer.len() + group.nots <= MAX_NESTING;
            ensure!(
                within,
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
            group.push(predicate(lexer)?);
            while let Some(enclosing) = outer.pop_if(|_| lexer.token == Token::Symbol(")")) {
                lexer.advance()?;
                let inner = std::mem::replace(&mut group, enclosing);
                group.push(inner.close());
            }
            if lexer.accept("OR")? {
                group = Group { any: group.close(), ..Group::new() };
            } else if !lexer.accept("AND")? {
                break;
            }
        }
        match (&lexer.token, outer.is_empty(), group.close()) {
            (Token::End, true, expr) if expr.is_too_deep() => Err(too_deep()),
            (Token::End, true, expr) => Ok(expr),
            (_, true, _) => Err(lexer.error("expected AND or OR")),
            (_, false, _) => Err(lexer.error("expected AND, OR or `)`")),
        }
    }
}

pub(super) fn too_deep() -> Error {
    err!(Limit, "filter: nested too deeply: AND, OR and NOT may alternate {MAX_DEPTH} times")
}

fn predicate(lexer: &mut Lexer<'_>) -> Result<Expr> {
    if let Some(constant) = boolean(lexer)? {
        return Ok(constant.into());
    }
    let column = column(lexer)?;
    let test = |op, literals| Expr::leaf(Node::Predicate(column.clone(), op, literals));
    let comparisons = [
        ("<", Op::Lt),
        ("<=", Op::LtEq),
        (">", Op::Gt),
        (">=", Op::GtEq),
        ("=", Op::In),
        ("==", Op::In),
    ];
    for (symbol, op) in comparisons {
        if lexer.accept(symbol)? {
            return Ok(test(op, vec![literal(lexer)?]));
        }
    }
    if lexer.accept("!=")? || lexer.accept("<>")? {
        return Ok(!test(Op::In, vec![literal(lexer)?]));
    }
    let (is, negated) = (lexer.accept("IS")?, lexer.accept("NOT")?);
    let positive = if is && lexer.accept("NULL")? {
        test(Op::IsNull, Vec::new())
    } else if is && lexer.accept("NAN")? {
        test(Op::IsNan, Vec::new())
    } else if is {
        return Err(lexer.error("expected NULL or NAN"));
    } else if lexer.accept("IN")? {
        test(Op::In, list(lexer)?)
    } else if lexer.accept("BETWEEN")? {
        let low = test(Op::GtEq, vec![literal(lexer)?]);
        lexer.expect("AND")?;
        low.and(test(Op::LtEq, vec![literal(lexer)?]))
    } else if lexer.accept("LIKE")? {
        test(Op::Like, vec![like_prefix(lexer)?])
    } else {
        return Err(lexer.error("expected a comparison, IN, BETWEEN, IS or LIKE"));
    };
    Ok(if negated { !positive } else { positive })
}

fn boolean(lexer: &mut Lexer<'_>) -> Result<Option<bool>> {
    Ok(if lexer.accept("TRUE")? { Some(true) } else { lexer.accept("FALSE")?.then_some(false) })
}

fn column(lexer: &mut Lexer<'_>) -> Result<Column> {
    let mut names = Vec::new();
    while names.is_empty() || lexer.accept(".")? {
        names.push(match &lexer.token {
            Token::Word(name) => (*name).to_owned(),
            Token::Name(name) => name.clone(),
            _ => return Err(lexer.error("expected a column's name")),
        });
        lexer.advance()?;
    }
    Ok(Column(names))
}

fn literal(lexer: &mut Lexer<'_>) -> Result<Literal> {
    if let Some(flag) = boolean(lexer)? {
        return Ok(Literal::Value(flag.into()));
    }
    let literal = match &lexer.token {
        Token::Number(digits) => Literal::Number((*digits).into()),
        Token::Text(text) => Literal::Value(text.clone().into()),
        Token::Binary(bytes) => Literal::Value(bytes.clone().into()),
        Token::Word(word)
            if word.eq_ignore_ascii_case("NULL") || word.eq_ignore_ascii_case("NAN") =>
        {
            return Err(lexer.error("expected a value (test for these with IS NULL and IS NAN)"));
        }
        _ => return Err(lexer.error("expected a value (text goes in single quotes)")),
    };
    lexer.advance()?;
    Ok(literal)
}

fn list(lexer: &mut Lexer<'_>) -> Result<Vec<Literal>> {
    lexer.expect("(")?;
    let mut literals = vec![literal(lexer)?];
    while lexer.accept(",")? {
        literals.push(literal(lexer)?);
    }
    lexer.expect(")").map(|()| literals)
}

fn like_prefix(lexer: &mut Lexer<'_>) -> Result<Literal> {
    let pattern = if let Token::Text(pattern) = &lexer.token { pattern.as_str() } else { "" };
    let prefix =
        pattern.strip_suffix('%').filter(|prefix| !prefix.contains('%')).map(str::to_owned);
    let prefix = prefix.ok_or_else(|| lexer.error("expected a pattern of the form 'prefix%'"))?;
    lexer.advance()?;
    Ok(Literal::Value(Value::String(prefix.into())))
}
