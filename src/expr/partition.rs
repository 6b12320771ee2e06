//! The partition fields that can tell something about a filter, and the ranges of their values.

use std::collections::HashMap;

use super::bound::BoundFilter;
use super::predicate::BoundPredicate;
use super::project::{Projection, java_stores_one_less, step};
use super::range::Range;
use super::tree::Tree;
use crate::manifest::{DataFile, FileContent, ManifestContent, ManifestFile};
use crate::types::{PartitionSpec, Transform, Type, Value};

/// A predicate is projected once for each field of its column, so only this many are used.
const MAX_FIELDS_PER_COLUMN: usize = 8;

/// The fields of one spec whose source columns a filter tests. A projected predicate's slot is an
/// index into `fields`.
#[derive(Clone, Debug)]
pub(super) struct PartitionFields {
    spec_id: i32,
    /// The number of all the spec's fields.
    tuple_length: usize,
    pub(super) fields: Vec<PartitionField>,
}

#[derive(Clone, Debug)]
pub(super) struct PartitionField {
    pub(super) name: String,
    /// Its index in the partition tuple.
    position: usize,
    pub(super) transform: Transform,
    pub(super) result_type: Type,
    /// The slot of its source among the filter's columns.
    pub(super) source_slot: usize,
    source_id: i32,
    source_type: Type,
}

impl PartitionFields {
    pub(super) fn new(filter: &BoundFilter, spec: &PartitionSpec) -> Self {
        let mut counts = HashMap::<usize, usize>::new();
        let fields = spec.fields().iter().enumerate().filter_map(|(position, field)| {
            let (transform, source_id) = (field.transform(), field.source_id());
            let source_slot = filter.columns.iter().position(|column| column.id == source_id)?;
            let source_type = &filter.columns[source_slot].field_type;
            let result_type = transform.result_type(source_type);
            let result_type =
                result_type.filter(|it| it.has_values() && *transform != Transform::Void)?;
            let count = counts.entry(source_slot).or_default();
            *count += 1;
            (*count <= MAX_FIELDS_PER_COLUMN).then(|| PartitionField {
                name: field.name().into(),
                position,
                transform: transform.clone(),
                result_type,
                source_slot,
                source_id,
                source_type: source_type.clone(),
            })
        });
        Self { spec_id: spec.id(), tuple_length: spec.fields().len(), fields: fields.collect() }
    }

    /// A filter on the fields that the partition of every row which matches `predicate` passes.
    pub(super) fn project(&self, predicate: &BoundPredicate) -> Tree<BoundPredicate> {
        let fields = self.fields.iter().enumerate();
        let projected =
            fields.filter(|(_, it)| it.source_slot == predicate.slot).map(|(slot, it)| {
                Projection { transform: &it.transform, source: &it.source_type }
                    .project(predicate, slot)
            });
        Tree::join(true, projected)
    }

    /// The range of a field over the files of a manifest.
    pub(super) fn summary_range<'a>(&self, manifest: &'a ManifestFile, slot: usize) -> Range<'a> {
        let field = &self.fields[slot];
        let fits = |summaries: &&[_]| {
            summaries.len() == self.tuple_length && manifest.partition_spec_id() == self.spec_id
        };
        let Some(summaries) = manifest.partitions().filter(fits) else { return Range::UNKNOWN };
        let summary = &summaries[field.position];
        // See `file_range` for why a null in a delete file's partition may stand for any value.
        if summary.contains_null() && manifest.content() != ManifestContent::Data {
            return Range::UNKNOWN;
        }
        let mut range = Range::of_summary(summary, &field.result_type);
        if field.may_be_too_low(&range) {
            range.upper = range.upper.map(|upper| step(&upper, 1));
        }
        range
    }

    /// The range of a field for one file.
    ///
    /// A row that Java put one partition too low is a data file's last, so the file's upper bound
    /// gives it away. Without that bound, such a row is assumed only if `is_cautious`.
    #[inline]
    pub(super) fn file_range<'a>(
        &self,
        file: &'a DataFile<'_>,
        slot: usize,
        is_cautious: bool,
    ) -> Range<'a> {
        let field = &self.fields[slot];
        let is_our_spec = file.spec_id().is_none_or(|id| id == self.spec_id);
        let value = match file.partition().iter().nth(field.position).filter(|_| is_our_spec) {
            // A field that the manifest lacks reads as null, whatever the rows hold. Deletes for
            // such a data file are written with that null, and must be kept whenever the file is.
            Some(None) if !file.has_whole_partition() || file.content() != FileContent::Data => {
                return Range::UNKNOWN;
            }
            Some(value) => value,
            None => return Range::UNKNOWN,
        };
        let mut range = Range::of_value(value, &field.result_type);
        let has_misplaced_row =
            || match file.upper_bounds().value(field.source_id, &field.source_type) {
                Ok(Some(last)) => java_stores_one_less(&field.transform, &last),
                _ => is_cautious,
            };
        // Delete files have no such bound, and must be kept with their data files.
        if field.may_be_too_low(&range)
            && (file.content() != FileContent::Data || has_misplaced_row())
        {
            range.upper = range.upper.map(|upper| step(&upper, 1));
        }
        range
    }
}

impl PartitionField {
    /// Whether Java may have put a row of the next partition into the last one of `range`.
    #[inline]
    fn may_be_too_low(&self, range: &Range<'_>) -> bool {
        use Transform::*;
        matches!(range.upper, Some(Value::Int(..0) | Value::Date(..0)))
            && matches!(self.transform, Year | Month | Day | Hour)
            && self.source_type != Type::Date
    }
}
