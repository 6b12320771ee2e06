//! A filter that matches some given partitions.

use std::collections::HashMap;

use super::predicate::{BoundPredicate, Test, value_set};
use super::range::Range;
use super::tree::{Outcome, Tree};
use crate::manifest::ManifestFile;
use crate::types::{Type, Value};

type Tuple = Vec<Option<Value<'static>>>;

/// Tells which manifests may list the files of some partitions.
///
/// Each field is tested apart, so a manifest costs one binary search for each field, however many
/// partitions there are.
pub(crate) struct PartitionSet {
    /// For each spec id, the types of its fields and a filter on them.
    specs: HashMap<i32, (Vec<Type>, Tree<BoundPredicate>)>,
}

impl PartitionSet {
    /// Takes each partition's spec id and tuple, and a way to get the types of a spec's fields.
    pub(crate) fn new(
        partitions: impl Iterator<Item = (i32, Tuple)>,
        field_types: impl Fn(i32) -> Vec<Type>,
    ) -> Self {
        let mut tuples = HashMap::<i32, Vec<Tuple>>::new();
        partitions.for_each(|(spec_id, tuple)| tuples.entry(spec_id).or_default().push(tuple));
        let specs = tuples.into_iter().map(|(spec_id, tuples)| {
            let types = field_types(spec_id);
            let fields =
                types.iter().enumerate().filter_map(|(slot, it)| any_of(&tuples, slot, it));
            let filter = Tree::join(true, fields.map(Tree::Leaf));
            (spec_id, (types, filter))
        });
        Self { specs: specs.collect() }
    }

    pub(crate) fn spec_ids(&self) -> impl Iterator<Item = i32> {
        self.specs.keys().copied()
    }

    pub(crate) fn has_spec(&self, spec_id: i32) -> bool {
        self.specs.contains_key(&spec_id)
    }

    /// Whether the manifest's spec and summaries allow a file in one of the partitions.
    pub(crate) fn may_match(&self, manifest: &ManifestFile) -> bool {
        let Some((types, filter)) = self.specs.get(&manifest.partition_spec_id()) else {
            return false;
        };
        let summaries = manifest.partitions().filter(|all| all.len() == types.len());
        summaries
            .is_none_or(|all| filter.may_match(|slot| Range::of_summary(&all[slot], &types[slot])))
    }
}

/// A predicate that one field of every tuple passes, unless summaries cannot rule out some value.
fn any_of(tuples: &[Tuple], slot: usize, field_type: &Type) -> Option<BoundPredicate> {
    let (mut values, mut null) = (Vec::new(), Outcome::Never);
    for tuple in tuples {
        match tuple.get(slot).filter(|_| field_type.has_values())? {
            Some(value) => values.push(value.clone().cast(field_type).filter(|it| !it.is_nan())?),
            None => null = Outcome::Always,
        }
    }
    Some(BoundPredicate { null, ..BoundPredicate::new(slot, Test::In(value_set(values))) })
}
