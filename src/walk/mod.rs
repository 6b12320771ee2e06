//! Walking the entries of a table's manifests, and matching delete files to data files.
//!
//! A scan, a commit's search, a rewrite and `verify` are each a [`Fold`] over the one [`Walk`].

mod delete_index;
mod delete_runs;
mod equality;
mod fold;
mod range_tree;

pub(crate) use delete_index::{DeleteIndex, referenced_file};
pub(crate) use delete_runs::{DeleteRun, DeleteRuns, deletion_vector, oldest_of_each_run};
pub(crate) use equality::KeyColumns;
pub(crate) use fold::{Fold, Live, Walk, WalkEnd};
