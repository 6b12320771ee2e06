//! Filters in the JSON form of the REST catalog spec.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use super::bind::BindOptions;
use super::column::Column;
use super::lex::is_number;
use super::literal::{Literal, Position, position};
use super::resolve::resolve;
use super::unbound::{Expr, Node, Operator, Predicate, too_deep};
use crate::error::{Error, Result, ensure, err, quoted};
use crate::types::{Schema, Transform, Type, Value};

/// Java's JSON library has the same limit. Each level of objects is scanned once more.
const MAX_NESTING: usize = 1000;

/// Each operator's name, and that of its negation if it has one.
const OPERATORS: [(Operator, &str, Option<&str>); 9] = [
    (Operator::IsNull, "is-null", Some("not-null")),
    (Operator::IsNan, "is-nan", Some("not-nan")),
    (Operator::Lt, "lt", None),
    (Operator::LtEq, "lt-eq", None),
    (Operator::Gt, "gt", None),
    (Operator::GtEq, "gt-eq", None),
    (Operator::Eq, "eq", Some("not-eq")),
    (Operator::In, "in", Some("not-in")),
    (Operator::StartsWith, "starts-with", Some("not-starts-with")),
];

impl Expr {
    /// The filter as a REST catalog takes it, in the form with `term` that every version reads.
    ///
    /// The schema is needed because each type has its own JSON form. The filter is
    /// [normalized](Self::normalize) first, with the default options.
    ///
    /// ```
    /// use iceberg_manifest::*;
    ///
    /// let schema = Schema::new(0, [Field::optional(1, "day", Type::Date)])?;
    /// let json = Column::new("day").lt("2024-01-31").to_json(&schema)?;
    /// assert_eq!(json, r#"{"type":"lt","term":"day","value":"2024-01-31"}"#);
    /// assert_eq!(Expr::from_json(&json, &schema)?.to_string(), "day < '2024-01-31'");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the filter does not suit the schema, or has an [opaque](Self::opaque) condition or a `LIKE`
    /// pattern with `_` or `\`, which the JSON form lacks. Also if a column's name has dots, and
    /// would be read as the path of another column.
    pub fn to_json(&self, schema: &Schema) -> Result<String> {
        let mut out = String::new();
        write(&self.normalize(schema, BindOptions::new())?, schema, &mut out)?;
        Ok(out)
    }

    /// Reads a filter in either of the REST spec's forms: with `term` and `value`, or with `child`,
    /// `left` and `right`. The schema tells what its values mean.
    ///
    /// In that spec a comparison with null is false, so `not` around `x < 5` matches null, unlike
    /// SQL's `NOT`. It is read as `NOT (x < 5 AND x IS NOT NULL)`.
    ///
    /// A predicate that calls a function other than a partition transform, or compares two columns,
    /// becomes an [opaque](Self::opaque) condition whose label is its JSON.
    ///
    /// # Errors
    /// If the JSON is not a predicate, names an unknown column, or is nested over 1,000 deep.
    pub fn from_json(text: &str, schema: &Schema) -> Result<Self> {
        let expr = read(parse(text)?, schema, false, 0)?;
        if expr.node == Node::TooDeep { Err(too_deep()) } else { Ok(expr) }
    }
}

/// Writes a normalized filter.
fn write(expr: &Expr, schema: &Schema, out: &mut String) -> Result<()> {
    let (positive, negated) = match &expr.node {
        Node::Not(inner) => (&**inner, true),
        _ => (expr, false),
    };
    let unsupported = || err!(Unsupported, "filter: {} has no JSON form", quoted(expr.to_string()));
    match &positive.node {
        Node::Constant(matches) => *out += &matches.to_string(),
        Node::Join { is_and, operands } => {
            write_join(*is_and, &Vec::from_iter(operands), schema, out)?
        }
        Node::Predicate(predicate) => {
            let name = name_of(predicate.operator, negated).ok_or_else(unsupported)?;
            write_predicate(name, predicate, schema, out)?
        }
        Node::TooDeep => return Err(too_deep()),
        Node::Opaque(_) | Node::Not(_) => return Err(unsupported()),
    }
    Ok(())
}

fn name_of(operator: Operator, negated: bool) -> Option<&'static str> {
    let &(_, name, negation) = OPERATORS.iter().find(|(known, ..)| *known == operator)?;
    if negated { negation } else { Some(name) }
}

/// JSON joins take two operands. Halving the list keeps a long chain shallow.
fn write_join(is_and: bool, operands: &[&Expr], schema: &Schema, out: &mut String) -> Result<()> {
    if let [only] = operands {
        return write(only, schema, out);
    }
    let (left, right) = operands.split_at(operands.len().div_ceil(2));
    *out += if is_and { r#"{"type":"and","left":"# } else { r#"{"type":"or","left":"# };
    write_join(is_and, left, schema, out)?;
    *out += r#","right":"#;
    write_join(is_and, right, schema, out)?;
    out.push('}');
    Ok(())
}

fn write_predicate(
    name: &str,
    predicate: &Predicate,
    schema: &Schema,
    out: &mut String,
) -> Result<()> {
    let Predicate { column, operator, literals } = predicate;
    let path = column.path().unwrap_or_default();
    let dotted = path.join(".");
    ensure!(
        resolve(schema, &Column::new(&dotted).reference, false).is_ok_and(|it| it.path() == path),
        Unsupported,
        "filter: {} has no JSON form, since that name would mean another column",
        quoted(&dotted)
    );
    let mut term = json!(dotted);
    if column.transform != Transform::Identity {
        term =
            json!({"type": "transform", "transform": column.transform.to_string(), "term": term});
    }
    *out += &format!(r#"{{"type":"{name}","term":{term}"#);
    let values = Vec::from_iter(literals.iter().map(value_json)).join(",");
    match operator {
        Operator::IsNull | Operator::IsNan => {}
        Operator::In => *out += &format!(r#","values":[{values}]"#),
        _ => *out += &format!(r#","value":{values}"#),
    }
    out.push('}');
    Ok(())
}

/// The spec's JSON single-value serialization.
fn value_json(literal: &Literal) -> String {
    match literal {
        Literal::Value(value @ (Value::Boolean(_) | Value::Int(_) | Value::Long(_))) => {
            value.to_string()
        }
        Literal::Value(value @ (Value::Float(_) | Value::Double(_))) => match &*value.to_string() {
            "inf" => r#""Infinity""#.into(),
            "-inf" => r#""-Infinity""#.into(),
            number => number.into(),
        },
        Literal::Value(value) => json!(value.to_string()).to_string(),
        Literal::Number(digits) => digits.clone(),
    }
}

/// An object whose values are still text, so that numbers keep every digit.
struct Object<'a>(HashMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    fn of(json: &'a RawValue) -> Result<Option<Self>> {
        json.get().starts_with('{').then(|| parse(json.get()).map(Self)).transpose()
    }

    fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.get(key).copied()
    }

    fn require(&self, key: &str) -> Result<&'a RawValue> {
        self.get(key).ok_or_else(|| err!(InvalidInput, "filter: a JSON object has no `{key}`"))
    }

    fn parse<T: Deserialize<'a>>(&self, key: &str) -> Result<T> {
        parse(self.require(key)?.get())
    }

    fn kind(&self) -> Result<String> {
        self.parse("type").map(|name: String| name.to_ascii_lowercase())
    }
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| err!(InvalidInput, "filter: bad JSON: {}", quoted(error.to_string())))
}

fn unexpected(wanted: &str, json: &RawValue) -> Error {
    err!(InvalidInput, "filter: expected {wanted} in the JSON, not {:.80}", quoted(json.get()))
}

/// `negated` tells whether there is an odd number of `not`s around this predicate.
fn read(json: &RawValue, schema: &Schema, negated: bool, depth: usize) -> Result<Expr> {
    ensure!(depth < MAX_NESTING, Limit, "filter: the JSON is nested over {MAX_NESTING} deep");
    // All else happens in `read_one`, to keep this recursive function's stack frame small.
    Ok(match read_one(json, schema, negated)? {
        Step::Done(expr) => expr,
        Step::Not(child) => !read(child, schema, !negated, depth + 1)?,
        Step::Join(is_and, [left, right]) => read(left, schema, negated, depth + 1)?
            .join(is_and, read(right, schema, negated, depth + 1)?),
    })
}

/// One level of a predicate.
enum Step<'a> {
    Done(Expr),
    Not(&'a RawValue),
    Join(bool, [&'a RawValue; 2]),
}

#[inline(never)]
fn read_one<'a>(json: &'a RawValue, schema: &Schema, negated: bool) -> Result<Step<'a>> {
    let Some(object) = Object::of(json)? else {
        let constant: bool = json.get().parse().map_err(|_| unexpected("a predicate", json))?;
        return Ok(Step::Done(constant.into()));
    };
    Ok(match &*object.kind()? {
        kind @ ("true" | "false") => Step::Done((kind == "true").into()),
        "literal" => Step::Done(object.parse::<bool>("value")?.into()),
        "not" => Step::Not(object.require("child")?),
        kind @ ("and" | "or") => {
            Step::Join(kind == "and", [object.require("left")?, object.require("right")?])
        }
        kind => {
            let known = OPERATORS.iter().find(|it| it.1 == kind || it.2 == Some(kind));
            let &(operator, name, _) = known.ok_or_else(|| unexpected("a predicate", json))?;
            Step::Done(match read_predicate(&object, operator, schema)? {
                Some(positive) if negated && is_comparison(operator) => false_for_null(positive),
                Some(positive) => positive.negated_if(kind != name),
                None => Expr::opaque(json.get()),
            })
        }
    })
}

fn is_comparison(operator: Operator) -> bool {
    matches!(operator, Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq)
}

/// Makes a comparison false for null, where an [`Expr`] would be neither true nor false.
fn false_for_null(comparison: Expr) -> Expr {
    let Node::Predicate(predicate) = &comparison.node else { return comparison };
    let is_null = predicate.column.clone().is_null();
    comparison.and(!is_null)
}

/// Gives `None` unless the predicate compares one column, or a transform of one, with literals.
fn read_predicate(
    object: &Object<'_>,
    mut operator: Operator,
    schema: &Schema,
) -> Result<Option<Expr>> {
    let is_unary = matches!(operator, Operator::IsNull | Operator::IsNan);
    let (term, mut value) = match object.get("term") {
        Some(term) => (term, object.get("value")),
        None if is_unary || operator == Operator::In => (object.require("child")?, None),
        None => (object.require("left")?, Some(object.require("right")?)),
    };
    // A bare string is a column's name under `term`, and a literal anywhere else.
    let mut column = read_term(term, object.get("term").is_some(), true)?;
    if let (None, Some(right), false) = (&column, value, operator == Operator::StartsWith) {
        (column, value, operator) =
            (read_term(right, false, true)?, Some(term), operator.mirrored());
    }
    let Some(column) = column else { return Ok(None) };
    let field = resolve(schema, &column.reference, true)?.field();
    let term_type = field.and_then(|field| column.transform.result_type(field.field_type()));
    let mut data_type = None;
    let values = match operator {
        _ if is_unary => Vec::new(),
        Operator::In => match Object::of(object.require("values")?)? {
            Some(typed) => {
                data_type = Some(typed.parse::<String>("data-type")?.parse()?);
                typed.parse("values")?
            }
            None => object.parse("values")?,
        },
        _ => vec![value.map_or_else(|| object.require("value"), Ok)?],
    };
    let literals =
        values.into_iter().map(|it| read_literal(it, data_type.clone(), term_type.as_ref()));
    let literals: Option<Vec<Literal>> = literals.collect::<Result<_>>()?;
    Ok(literals.map(|literals| Expr::predicate(column, operator, literals)))
}

/// A reference or, if `may_transform`, a transform of one. Gives `None` for any other expression.
fn read_term(json: &RawValue, is_name: bool, may_transform: bool) -> Result<Option<Column>> {
    let Some(object) = Object::of(json)? else {
        return is_name.then(|| Ok(Column::new(&parse::<String>(json.get())?))).transpose();
    };
    let (transform, column) = match &*object.kind()? {
        "reference" if object.get("id").is_some() => {
            return Ok(Some(Column::by_id(object.parse("id")?)));
        }
        "reference" => {
            let key = if object.get("name").is_some() { "name" } else { "term" };
            return Ok(Some(Column::new(&object.parse::<String>(key)?)));
        }
        "transform" if may_transform => {
            (object.parse::<String>("transform")?, read_term(object.require("term")?, true, false)?)
        }
        "apply" if may_transform => {
            let Some(name) = iceberg_function(&object.parse("function")?) else { return Ok(None) };
            match object.parse::<Vec<&RawValue>>("arguments")?[..] {
                [column] => (name, read_term(column, false, false)?),
                [number, column] => match read_literal(number, None, None)?
                    .and_then(|it| it.as_long())
                {
                    Some(number) => (format!("{name}[{number}]"), read_term(column, false, false)?),
                    None => return Ok(None),
                },
                _ => return Ok(None),
            }
        }
        "transform" | "apply" | "literal" => return Ok(None),
        _ => return Err(unexpected("a column or a value", json)),
    };
    Ok(match transform.parse() {
        Ok(Transform::Unknown(_)) | Err(_) => None,
        Ok(transform) => column.map(|column| column.with_transform(transform)),
    })
}

/// A function's name, if it is one of the spec's. In any other catalog, `year` may mean anything.
fn iceberg_function(function: &Json) -> Option<String> {
    match function["identifier"].as_array().map(Vec::as_slice) {
        Some([Json::String(name)]) if function["catalog"] == "iceberg_functions" => {
            Some(name.clone())
        }
        _ => None,
    }
}

/// Gives `None` for an expression that is not a literal.
fn read_literal(
    mut json: &RawValue,
    mut data_type: Option<Type>,
    term_type: Option<&Type>,
) -> Result<Option<Literal>> {
    if let Some(object) = Object::of(json)? {
        if object.kind()? != "literal" {
            return Ok(None);
        }
        if object.get("data-type").is_some() {
            data_type = Some(object.parse::<String>("data-type")?.parse()?);
        }
        json = object.require("value")?;
    }
    let (text, to) = (json.get(), data_type.as_ref().or(term_type));
    let literal = if text.starts_with('"') {
        let text: String = parse(text)?;
        match to {
            Some(Type::Decimal { .. }) if is_number(&text) => Literal::Number(text),
            Some(Type::Binary | Type::Fixed(_)) => Literal::Value(
                hex::decode(&text).map_err(|_| unexpected("hex digits", json))?.into(),
            ),
            _ => Literal::Value(text.into()),
        }
    } else if is_number(text) {
        // Java writes the dates and times of an unbound filter as their numbers.
        let time = to.zip(text.parse::<i64>().ok()).and_then(|(to, number)| match to {
            Type::Date => number.try_into().ok().map(Value::Date),
            Type::Time | Type::Timestamp | Type::Timestamptz => Value::from_long(to, number),
            _ => None,
        });
        time.map_or_else(|| Literal::Number(text.into()), Literal::Value)
    } else {
        Literal::Value(Value::Boolean(text.parse().map_err(|_| unexpected("a value", json))?))
    };
    let Some(data_type) = data_type else { return Ok(Some(literal)) };
    match position(&literal, &data_type).map_err(|error| error.at("filter"))? {
        Position::At(value) => Ok(Some(Literal::Value(value))),
        _ => Err(unexpected("a value of its `data-type`", json)),
    }
}
