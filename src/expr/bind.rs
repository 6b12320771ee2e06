//! Resolving a filter's columns in a schema, and pushing its `NOT`s down to the tests.

use std::collections::HashMap;

use super::filter::{Filter, Test, sorted};
use super::literal::{Place, place};
use super::parse::too_deep;
use super::range::Range;
use super::tree::{Column, Expr, Literal, Node, Op};
use crate::error::{Error, Result, ensure, err, quoted};
use crate::manifest::{DataFile, FileContent};
use crate::types::{Field, Schema, Type, Value};

/// A column that a filter tests.
#[derive(Clone, Debug)]
pub(crate) struct BoundColumn {
    pub(crate) id: i32,
    pub(crate) field_type: Type,
    name: String,
    needs_counts: bool,
}

impl BoundColumn {
    /// What a file's metrics say of this column.
    #[inline]
    pub(crate) fn range<'a>(&self, file: &'a DataFile<'_>, with_counts: bool) -> Range<'a> {
        // An equality delete also removes rows whose other columns differ from its own.
        let is_key = || file.equality_ids().is_some_and(|mut ids| ids.any(|id| id == self.id));
        if file.content() == FileContent::EqualityDeletes && !is_key() {
            return Range::UNKNOWN;
        }
        Range::of_metrics(file, self.id, &self.field_type, with_counts || self.needs_counts)
    }
}

/// A filter on the columns of one schema.
#[derive(Debug)]
pub(crate) struct BoundFilter {
    /// By slot.
    pub(crate) columns: Vec<BoundColumn>,
    filter: Filter,
    /// The filter before its sets were merged, which projects more exactly onto a spec with two
    /// fields of one source. A long one is not worth that.
    unmerged: Option<Filter>,
    /// Whether the caller gave no filter at all.
    pub(super) is_absent: bool,
}

impl BoundFilter {
    pub(crate) fn new(expr: &Expr, schema: &Schema) -> Result<Self> {
        const LONG: usize = 200;
        let mut binder = Binder { schema, columns: Vec::new(), resolved: HashMap::new(), tests: 0 };
        let filter = binder.bind(expr, false)?;
        let unmerged = (binder.tests <= LONG).then(|| filter.clone());
        let is_absent = *expr == Expr::default();
        Ok(Self { columns: binder.columns, filter: filter.merged(), unmerged, is_absent })
    }

    pub(super) fn for_projection(&self) -> &Filter {
        self.unmerged.as_ref().unwrap_or(&self.filter)
    }

    /// Whether a row could match, given the range of the column in each slot.
    #[inline]
    pub(crate) fn may_match<'a>(&self, range_of: impl Fn(usize) -> Range<'a>) -> bool {
        self.filter.may_match(range_of)
    }

    pub(crate) fn explain<'a>(&self, range_of: impl Fn(usize) -> Range<'a>) -> Option<String> {
        self.filter
            .explain(range_of, |slot| (&self.columns[slot].name, &self.columns[slot].field_type))
    }
}

struct Binder<'a> {
    schema: &'a Schema,
    columns: Vec<BoundColumn>,
    resolved: HashMap<&'a [String], Resolved<'a>>,
    tests: usize,
}

#[derive(Clone, Copy)]
struct Resolved<'a> {
    /// `None` for a path into a variant, of which nothing is known.
    field: Option<&'a Field>,
    /// Whether the field and all the structs around it are required.
    required: bool,
    slot: Option<usize>,
}

impl<'a> Binder<'a> {
    fn bind(&mut self, expr: &'a Expr, negated: bool) -> Result<Filter> {
        match &expr.node {
            Node::Constant(matches) => Ok(Filter::constant(*matches != negated)),
            Node::Not(inner) => self.bind(inner, !negated),
            Node::Join { all, parts } => {
                let mut bound = Vec::with_capacity(parts.len());
                for part in parts {
                    bound.push(self.bind(part, negated)?);
                }
                Ok(Filter::join(*all != negated, bound))
            }
            Node::Predicate(column, op, literals) => self.predicate(column, *op, literals, negated),
            Node::TooDeep => Err(too_deep()),
        }
    }

    fn predicate(
        &mut self,
        column: &'a Column,
        op: Op,
        literals: &[Literal],
        negated: bool,
    ) -> Result<Filter> {
        let resolved = match self.resolved.get(&column.0[..]) {
            Some(resolved) => *resolved,
            None => resolve(self.schema, column)?,
        };
        let Some(field) = resolved.field else { return Ok(Filter::constant(true)) };
        let slot = resolved.slot.unwrap_or_else(|| {
            let (id, field_type) = (field.id(), field.field_type().clone());
            self.columns.push(BoundColumn {
                id,
                field_type,
                name: column.to_string(),
                needs_counts: false,
            });
            self.columns.len() - 1
        });
        self.resolved.insert(&column.0, Resolved { slot: Some(slot), ..resolved });

        let filter = bind_test(slot, field.field_type(), resolved.required, op, literals, negated);
        let filter = filter.map_err(|error| {
            error.at(format_args!("filter: column {}", quoted(column.0.join("."))))
        })?;
        Ok(filter.map(&mut |slot, test| {
            self.tests += 1;
            self.columns[slot].needs_counts |= test.needs_counts();
            Filter::Test(slot, test.clone())
        }))
    }
}

fn bind_test(
    slot: usize,
    to: &Type,
    required: bool,
    op: Op,
    literals: &[Literal],
    negated: bool,
) -> Result<Filter> {
    let either = |plain, opposite| Filter::Test(slot, if negated { opposite } else { plain });
    let floating = matches!(to, Type::Float | Type::Double);
    let nested = matches!(to, Type::Struct(_) | Type::List(_) | Type::Map(..));
    Ok(match (op, literals) {
        (Op::IsNull, _) if required => Filter::constant(negated),
        (Op::IsNull, _) if *to == Type::Unknown => Filter::constant(!negated),
        (Op::IsNull, _) if nested => Filter::constant(true),
        (Op::IsNull, _) => either(Test::IsNull, Test::NotNull),
        _ if nested => return Err(err!(InvalidInput, "a {to} can only be tested for null")),
        _ if !to.has_values() => Filter::constant(true),
        (Op::IsNan, _) => {
            ensure!(
                floating,
                InvalidInput,
                "only a float or double can be NaN, not a value of type {to}"
            );
            either(Test::IsNan, Test::NotNan)
        }
        (Op::In, _) => {
            let mut set = Vec::with_capacity(literals.len());
            for literal in literals {
                if let Place::At(value) = place(literal, to)? {
                    set.push(value);
                }
            }
            match (sorted(set), negated) {
                (set, _) if set.is_empty() => Filter::constant(negated),
                (set, true) => Filter::Test(slot, Test::NotIn(set)),
                (set, false) => Filter::Test(slot, Test::In(set)),
            }
        }
        (Op::StartsWith | Op::Like, [Literal::Value(Value::String(prefix))])
            if *to == Type::String =>
        {
            // Engines differ on `_` and `\`, so rely only on what comes before them.
            match prefix.find(['_', '\\']).filter(|_| op == Op::Like) {
                Some(_) if negated => Filter::constant(true),
                Some(special) => Filter::Test(slot, Test::StartsWith(prefix[..special].into())),
                None => either(
                    Test::StartsWith(prefix.to_string()),
                    Test::NotStartsWith(prefix.to_string()),
                ),
            }
        }
        (Op::Lt | Op::LtEq | Op::Gt | Op::GtEq, [literal]) => {
            let below = matches!(op, Op::Lt | Op::LtEq) != negated;
            let strict = matches!(op, Op::Lt | Op::Gt) != negated;
            // NaN fails every comparison, so it passes the negation of one.
            let nan = (negated && floating).then_some(Filter::Test(slot, Test::IsNan));
            Filter::join(
                false,
                nan.into_iter().chain([compare(slot, place(literal, to)?, below, strict)]),
            )
        }
        _ => {
            return Err(err!(InvalidInput, "only a string has a prefix, not a value of type {to}"));
        }
    })
}

fn compare(slot: usize, place: Place, below: bool, strict: bool) -> Filter {
    let test = match (place, below) {
        (Place::BelowAll, _) => return Filter::constant(!below),
        (Place::AboveAll, _) => return Filter::constant(below),
        (Place::At(value), true) if strict => Test::Lt(value),
        (Place::At(value), false) if !strict => Test::GtEq(value),
        (Place::At(value) | Place::After(value), true) => Test::LtEq(value),
        (Place::At(value) | Place::After(value), false) => Test::Gt(value),
    };
    Filter::Test(slot, test)
}

fn resolve<'a>(schema: &'a Schema, column: &Column) -> Result<Resolved<'a>> {
    let (mut fields, mut names, mut required) = (schema.fields(), &column.0[..], true);
    loop {
        let named = |name: &str| fields.iter().find(|field| field.name() == name);
        // A name with a dot in it may come without quotes, if nothing else is meant.
        let first = names.split_first().and_then(|(name, rest)| Some((named(name)?, rest)));
        let (field, rest) = first
            .filter(|(field, _)| !field.field_type().has_values())
            .or_else(|| Some((named(&names.join("."))?, &[][..])))
            .ok_or_else(|| unknown(schema, column))?;
        required &= field.is_required();
        match field.field_type() {
            _ if rest.is_empty() => {
                return Ok(Resolved { field: Some(field), required, slot: None });
            }
            Type::Variant => return Ok(Resolved { field: None, required: false, slot: None }),
            Type::Struct(inner) => (fields, names) = (inner, rest),
            other @ (Type::List(_) | Type::Map(..)) => {
                return Err(err!(
                    InvalidInput,
                    "filter: cannot look inside the {other} {}",
                    quoted(field.name())
                ));
            }
            _ => return Err(unknown(schema, column)),
        }
    }
}

fn unknown(schema: &Schema, column: &Column) -> Error {
    fn collect(fields: &[Field], path: &[String], all: &mut Vec<Column>) {
        for field in fields {
            let path = [path, &[field.name().into()]].concat();
            if let Type::Struct(inner) = field.field_type() {
                collect(inner, &path, all);
            }
            all.push(Column(path));
        }
    }
    let mut all = Vec::new();
    collect(schema.fields(), &[], &mut all);
    let folded =
        |names: &[String]| names.join(".").to_lowercase().chars().take(200).collect::<String>();
    let wanted = folded(&column.0);
    // A forgotten struct in front should not hide the right name.
    let likeness = |c: &Column| {
        (0..c.0.len())
            .map(|from| strsim::jaro_winkler(&wanted, &folded(&c.0[from..])))
            .fold(0.0, f64::max)
    };
    let mut ranked: Vec<(f64, Column)> =
        all.into_iter().map(|column| (likeness(&column), column)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let printable = |(_, column): &(f64, Column)| {
        column.to_string().escape_debug().to_string().replace("\\\"", "\"")
    };
    let nearest: Vec<String> = ranked.iter().take(3).map(printable).collect();
    err!(
        InvalidInput,
        "filter: no column is named {}; the nearest are {}",
        quoted(column.0.join(".")),
        nearest.join(", ")
    )
}
