//! Binding: resolving a filter's columns, converting its literals and pushing its NOTs down.

use std::collections::HashMap;
use std::sync::Arc;

use super::bound::{BoundColumn, BoundFilter, BoundLeaf, merge};
use super::column::{Column, Reference};
use super::display::LIKE_SPECIALS;
use super::literal::{Literal, Position, position};
use super::predicate::{BoundPredicate, Test, value_set};
use super::range::is_floating;
use super::resolve::resolve;
use super::tree::{Outcome, Tree};
use super::unbound::{Expr, Node, Operator, Predicate, too_deep};
use crate::error::{Result, ensure, err, quoted};
use crate::types::{Schema, Transform, Type, Value};

/// How a filter is understood when it is bound to a schema.
///
/// ```
/// use iceberg_manifest::{expr::BindOptions, *};
///
/// let schema = Schema::new(0, [Field::optional(1, "price", Type::Double)])?;
/// let options = BindOptions::new().ignore_case(true).nan_highest(true);
/// let filter = "PRICE > 5".parse::<Expr>()?.normalize(&schema, options)?;
/// assert_eq!(filter.to_string(), "price > DOUBLE '5.0' OR price IS NAN");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct BindOptions {
    pub(crate) ignore_case: bool,
    pub(crate) nan_highest: bool,
}

impl BindOptions {
    /// Names match exactly, and NaN satisfies no comparison, as the Iceberg spec says.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets a name match a column that differs in case, if none matches exactly.
    pub fn ignore_case(self, ignore_case: bool) -> Self {
        Self { ignore_case, ..self }
    }

    /// Sorts NaN above every number, as Spark, DuckDB and Postgres do, so that it satisfies `x > 5`.
    /// Without this, such an engine can miss rows that hold NaN.
    pub fn nan_highest(self, nan_highest: bool) -> Self {
        Self { nan_highest, ..self }
    }
}

impl BoundFilter {
    pub(crate) fn new(expr: &Expr, schema: &Schema, options: BindOptions) -> Result<Self> {
        const MAX_UNMERGED_LEAVES: usize = 200;
        let mut binder = Binder {
            schema,
            options,
            columns: Vec::new(),
            slots: HashMap::new(),
            targets: HashMap::new(),
            leaves: 0,
            literals: 0,
        };
        let tree = binder.bind(expr, false)?;
        Ok(Self {
            columns: binder.columns,
            unmerged: (binder.leaves <= MAX_UNMERGED_LEAVES).then(|| tree.clone()),
            tree: merge(tree),
            size: 4 * binder.leaves + binder.literals,
            is_absent: *expr == Expr::default(),
        })
    }
}

struct Binder<'a> {
    schema: &'a Schema,
    options: BindOptions,
    columns: Vec<BoundColumn>,
    /// By field id.
    slots: HashMap<i32, usize>,
    /// `None` for a path into a variant.
    targets: HashMap<&'a Reference, Option<Target>>,
    leaves: usize,
    literals: usize,
}

/// The column that a reference leads to.
#[derive(Clone, Copy)]
struct Target {
    slot: usize,
    is_never_null: bool,
}

/// What one predicate, or its negation, comes to.
enum Binding {
    Constant(bool),
    Exact(BoundPredicate),
    Opaque,
}

impl<'a> Binder<'a> {
    fn bind(&mut self, expr: &'a Expr, negated: bool) -> Result<Tree<BoundLeaf>> {
        match &expr.node {
            Node::Constant(matches) => Ok(Tree::constant(*matches != negated)),
            Node::Not(inner) => self.bind(inner, !negated),
            Node::Join { is_and, operands } => {
                let mut bound = Vec::with_capacity(operands.len());
                for operand in operands {
                    bound.push(self.bind(operand, negated)?);
                }
                Ok(Tree::join(*is_and != negated, bound))
            }
            Node::Predicate(predicate) => self.bind_predicate(expr, predicate, negated),
            Node::Opaque(_) => Ok(self.leaf(Binding::Opaque, expr, negated)),
            Node::TooDeep => Err(too_deep()),
        }
    }

    fn bind_predicate(
        &mut self,
        expr: &Expr,
        predicate: &'a Predicate,
        negated: bool,
    ) -> Result<Tree<BoundLeaf>> {
        let Some(target) = self.target(&predicate.column.reference)? else {
            return Ok(self.leaf(Binding::Opaque, expr, negated));
        };
        self.literals += predicate.literals.len();
        let mut bind = |expr: &Expr, predicate: &Predicate| -> Result<Tree<BoundLeaf>> {
            let column = &self.columns[target.slot];
            let binding = bind_term(predicate, negated, target, &column.field_type, self.options);
            let name = || quoted(column.name.path().unwrap_or_default().join("."));
            let binding = binding.map_err(|it| it.at(format_args!("filter: column {}", name())))?;
            Ok(self.leaf(binding, expr, negated))
        };
        let leaf = bind(expr, predicate)?;
        // Engines differ on `_` and `\` in a pattern, but all require the text before them.
        if let (Operator::Like, false, [Literal::Value(Value::String(pattern))]) =
            (predicate.operator, negated, &predicate.literals[..])
            && let Some(plain) = pattern.split(LIKE_SPECIALS).next()
            && let prefix = predicate.column.clone().starts_with(plain)
            && let Node::Predicate(prefix_predicate) = &prefix.node
        {
            return Ok(Tree::join(true, [bind(&prefix, prefix_predicate)?, leaf]));
        }
        Ok(leaf)
    }

    fn leaf(&mut self, binding: Binding, expr: &Expr, negated: bool) -> Tree<BoundLeaf> {
        let predicate = match binding {
            Binding::Constant(matches) => return Tree::constant(matches),
            Binding::Opaque => None,
            Binding::Exact(predicate) => {
                self.columns[predicate.slot].needs_counts |= predicate.needs_counts();
                Some(predicate)
            }
        };
        self.leaves += 1;
        Tree::Leaf(BoundLeaf { predicate, source: expr.clone().negated_if(negated) })
    }

    fn target(&mut self, reference: &'a Reference) -> Result<Option<Target>> {
        if let Some(target) = self.targets.get(reference) {
            return Ok(*target);
        }
        let resolved = resolve(self.schema, reference, self.options.ignore_case)?;
        let is_in_optional_struct = resolved.is_in_optional_struct();
        let target = resolved.field().map(|field| {
            let slot = *self.slots.entry(field.id()).or_insert_with(|| {
                self.columns.push(BoundColumn {
                    id: field.id(),
                    field_type: field.field_type().clone(),
                    name: Column::nested(resolved.path()),
                    is_in_optional_struct,
                    needs_counts: false,
                });
                self.columns.len() - 1
            });
            Target { slot, is_never_null: field.is_required() && !is_in_optional_struct }
        });
        self.targets.insert(reference, target);
        Ok(target)
    }
}

/// Binds a predicate on a column of type `source`, or on a transform of it.
fn bind_term(
    predicate: &Predicate,
    negated: bool,
    target: Target,
    source: &Type,
    options: BindOptions,
) -> Result<Binding> {
    let Predicate { column, operator, literals } = predicate;
    let term_type = match &column.transform {
        Transform::Identity => source.clone(),
        Transform::Void | Transform::Unknown(_) => return Ok(Binding::Opaque),
        other => other.result_type(source).ok_or_else(|| {
            err!(InvalidInput, "the transform {other} does not take a {}", source.escaped())
        })?,
    };
    // A transform gives null for null and for nothing else, so a null test can leave it out.
    if *operator == Operator::IsNull {
        let is_null = BoundPredicate {
            null: Outcome::Always,
            ..BoundPredicate::new(target.slot, Test::NoValue)
        };
        return Ok(match source {
            _ if target.is_never_null => Binding::Constant(negated),
            Type::Unknown => Binding::Constant(!negated),
            _ if negated => Binding::Exact(is_null.complement()),
            _ => Binding::Exact(is_null),
        });
    }
    let is_nested = matches!(source, Type::Struct(_) | Type::List(_) | Type::Map(..));
    ensure!(!is_nested, InvalidInput, "a {source} can only be tested for null");
    if !source.has_values() {
        return Ok(Binding::Opaque);
    }
    let Some((test, matches_nan)) = bind_test(*operator, literals, &term_type, options)? else {
        return Ok(Binding::Opaque);
    };
    let test = if negated { test.opposite() } else { test };
    let matches_nan = is_floating(&term_type) && matches_nan != negated;
    let null = match (operator, &test) {
        (Operator::IsNan, _) if negated => Outcome::Always,
        (_, Test::NotIn(_) | Test::NotStartsWith(_)) => Outcome::Maybe,
        // Java turns a comparison with a value beyond the type's range into `true`.
        (_, Test::AnyValue) => Outcome::Maybe,
        _ => Outcome::Never,
    };
    let transform = (column.transform != Transform::Identity)
        .then(|| Arc::new((column.transform.clone(), source.clone())));
    Ok(match &test {
        Test::NoValue if !matches_nan => Binding::Constant(false),
        Test::In(set) if set.is_empty() && !matches_nan => Binding::Constant(false),
        _ => {
            Binding::Exact(BoundPredicate { slot: target.slot, transform, test, null, matches_nan })
        }
    })
}

/// The test of ordinary values and whether NaN matches, or `None` if engines disagree on the test.
fn bind_test(
    operator: Operator,
    literals: &[Literal],
    to: &Type,
    options: BindOptions,
) -> Result<Option<(Test, bool)>> {
    use Operator::*;
    Ok(Some(match (operator, literals) {
        (IsNan, _) => {
            ensure!(
                is_floating(to),
                InvalidInput,
                "only a float or double can be NaN, not a value of type {to}"
            );
            (Test::NoValue, true)
        }
        (Eq | In, _) => {
            let (mut values, mut has_nan) = (Vec::with_capacity(literals.len()), false);
            for literal in literals {
                if operator == In && is_floating(to) && literal.is_nan() {
                    has_nan = true;
                } else if let Position::At(value) = position(literal, to)? {
                    values.push(value);
                }
            }
            (Test::In(value_set(values)), has_nan)
        }
        (Lt | LtEq | Gt | GtEq, [literal]) => {
            let below = match position(literal, to)? {
                Position::BelowAll => Test::NoValue,
                Position::AboveAll => Test::AnyValue,
                Position::At(value) if matches!(operator, Lt | GtEq) => Test::Lt(value),
                Position::At(value) | Position::After(value) => Test::LtEq(value),
            };
            match operator {
                Lt | LtEq => (below, false),
                _ => (below.opposite(), options.nan_highest),
            }
        }
        (StartsWith, [Literal::Value(Value::String(prefix))]) if *to == Type::String => {
            (Test::StartsWith(prefix.to_string()), false)
        }
        (Like, _) if *to == Type::String => return Ok(None),
        _ => {
            return Err(err!(InvalidInput, "only a string has a prefix, not a value of type {to}"));
        }
    }))
}
