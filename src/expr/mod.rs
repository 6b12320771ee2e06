//! Row filters, and pruning with them.
//!
//! An [`Expr`] is bound to a schema as a [`Filter`](filter::Filter), which is projected onto each
//! partition spec. Summaries, partition values and metrics each become a [`Range`] for a column,
//! and the filter is judged against ranges alone.

mod bind;
mod filter;
mod lex;
mod literal;
mod parse;
mod project;
mod pruner;
mod range;
mod tree;

pub use pruner::Pruner;
pub use tree::{Column, Expr};

pub(crate) use bind::BoundFilter;
pub(crate) use pruner::Verdict;
pub(crate) use range::{Range, order};
