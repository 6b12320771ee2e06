//! Row filters: building them, taking them apart, and judging files by them.
//!
//! An [`Expr`] is a filter as its author wrote it, and [`Expr::view`] shows its parts. A
//! [`Scan`](crate::Scan) or a [`Pruner`] binds it to a schema, under some [`BindOptions`].

// Inside, binding turns an `Expr` into a `BoundFilter`, which is then projected onto each partition
// spec. Summaries, partition values and metrics each become a `Range`, and one evaluator
// (`BoundPredicate::evaluate` for a leaf, `Tree::evaluate` above it) answers never, maybe or always.
//
// Each file imports only those above it.

mod column;

mod datetime;

mod literal;

mod unbound;

mod lex;

mod single_value;

mod display;

mod cast;

mod parse;

mod range;

mod tree;

mod predicate;

mod explain;

mod resolve;

mod bound;

mod bind;

mod normalize;

mod json;

mod project;

mod partition;

mod partition_set;

mod residual;

mod pruner;

mod pruners;

pub use bind::BindOptions;
pub use column::Column;
pub use literal::Literal;
pub use pruner::Pruner;
pub use unbound::{Expr, Operator, Predicate, View};

pub(crate) use bound::{BoundFilter, BoundLeaf};
pub(crate) use partition_set::PartitionSet;
pub(crate) use predicate::BoundPredicate;
pub(crate) use pruner::Verdict;
pub(crate) use pruners::Pruners;
pub(crate) use range::{ColumnMetrics, Range, order};
pub(crate) use resolve::{column_id, find_column};
pub(crate) use tree::{Outcome, Tree};
