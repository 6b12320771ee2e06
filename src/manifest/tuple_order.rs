//! Matching the partition fields that a manifest stores to those of its spec.

use crate::record::Plan;
use crate::types::{Field, PartitionField, PartitionSpec, Transform};

/// How to turn a stored partition tuple into one with the spec's fields, in the spec's order.
pub(super) struct TupleOrder {
    /// For each field of the spec, its index in the stored tuple.
    pub(super) stored_indexes: Vec<Option<usize>>,
    /// The indexes in the spec of the fields that are not stored. Void fields are not among them,
    /// because their value is known to be null.
    pub(super) missing: Vec<usize>,
}

impl TupleOrder {
    /// Returns `None` if the stored tuples can be used as they are.
    pub(super) fn new(plan: &Plan, spec: &PartitionSpec) -> Option<Self> {
        let (stored, fields) = (plan.partition_type(), spec.fields());
        if stored.iter().map(Field::id).eq(fields.iter().map(PartitionField::field_id)) {
            return None;
        }
        let find = |field: &PartitionField| {
            stored.iter().position(|it| plan.has_partition_ids() && it.id() == field.field_id())
        };
        let stored_indexes = Vec::from_iter(fields.iter().map(find));
        // Some writers leave the ids out or make up their own. Fields then match by position.
        if stored.len() == fields.len() && stored_indexes.contains(&None) {
            return None;
        }
        let is_missing = |&index: &usize| {
            stored_indexes[index].is_none() && *fields[index].transform() != Transform::Void
        };
        let missing = (0..fields.len()).filter(is_missing).collect();
        Some(Self { stored_indexes, missing })
    }
}
