//! Which manifests may list the files of some partitions.

use std::collections::HashMap;

use super::file_ref::Place;
use crate::expr::{Range, order};
use crate::manifest::FieldSummary;
use crate::table::{ListedManifest, TableMetadata};
use crate::types::{Type, Value};

/// The values of each partition field, by spec. Fields are judged apart, so that a manifest costs
/// one binary search for each, however many partitions there are.
pub(super) struct Scope(HashMap<i32, Vec<Values>>);

struct Values {
    field_type: Type,
    /// In order, without null and NaN.
    sorted: Vec<Value<'static>>,
    /// Whether there is a null, and whether there is a value that summaries do not rule out.
    has_null: bool,
    has_other: bool,
}

impl Scope {
    pub(super) fn new(metadata: &TableMetadata, places: impl Iterator<Item = Place>) -> Self {
        let mut specs = HashMap::new();
        for Place { spec_id, partition } in places {
            let id = spec_id.unwrap_or(metadata.default_spec().id());
            let fields: &mut Vec<Values> = specs.entry(id).or_insert_with(|| {
                let fields = metadata.spec(id).map(|spec| metadata.partition_type(spec));
                fields.iter().flatten().map(|field| Values::new(field.field_type())).collect()
            });
            fields.iter_mut().zip(partition).for_each(|(values, value)| values.add(value));
        }
        specs.values_mut().flatten().for_each(|values| values.sorted.sort_unstable_by(order));
        Self(specs)
    }

    pub(super) fn may_hold(&self, manifest: &ListedManifest) -> bool {
        let Some(fields) = self.0.get(&manifest.file.partition_spec_id()) else {
            return manifest.is_inline;
        };
        let summaries = manifest.file.partitions().filter(|all| all.len() == fields.len());
        summaries.is_none_or(|all| fields.iter().zip(all).all(|(values, one)| values.meets(one)))
    }

    /// Deletes of another spec may be global, or name a file by its path whatever its partition.
    pub(super) fn may_have_deletes(&self, manifest: &ListedManifest) -> bool {
        self.0.keys().any(|&id| id != manifest.file.partition_spec_id()) || self.may_hold(manifest)
    }
}

impl Values {
    fn new(field_type: &Type) -> Self {
        let has_other = !field_type.has_values();
        Self { field_type: field_type.clone(), sorted: Vec::new(), has_null: false, has_other }
    }

    fn add(&mut self, value: Option<Value<'static>>) {
        match value.map(|value| value.cast(&self.field_type).filter(|value| !value.is_nan())) {
            None => self.has_null = true,
            Some(None) => self.has_other = true,
            Some(Some(value)) => self.sorted.push(value),
        }
    }

    fn meets(&self, summary: &FieldSummary) -> bool {
        let Range { lower, upper, nulls, values, .. } =
            Range::of_summary(summary, &self.field_type);
        let below = |value: &Value<'_>| lower.as_ref().is_some_and(|low| order(value, low).is_lt());
        let within = |value: &Value<'_>| upper.as_ref().is_none_or(|up| order(value, up).is_le());
        self.has_other
            || (self.has_null && nulls)
            || (values && self.sorted.get(self.sorted.partition_point(below)).is_some_and(within))
    }
}
