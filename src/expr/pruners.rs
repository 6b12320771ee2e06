//! The pruners of one filter for all the specs of a table.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::bound::BoundFilter;
use super::partition::PartitionFields;
use super::pruner::{ProjectedFilter, Pruner};
use crate::types::{PartitionSpec, Transform};

/// How much the kept projections may hold together, in the units of [`BoundFilter::size`].
const MAX_KEPT_SIZE: usize = 1 << 19;

/// So many projections are kept however large the filter is.
const MIN_KEPT: usize = 4;

/// The source slot and transform of each field, which is all that a projection depends on.
type Signature = Vec<(usize, Transform)>;

/// Makes each spec's pruner when it is first needed.
///
/// A projection is as large as the filter, so one for each spec could take gigabytes. Specs that
/// partition the filter's columns alike share one, and beyond a budget a projection is made anew
/// for each use.
pub(crate) struct Pruners {
    pub(crate) filter: Arc<BoundFilter>,
    specs: HashMap<i32, (PartitionSpec, OnceLock<Pruner>)>,
    kept: Mutex<HashMap<Signature, Arc<ProjectedFilter>>>,
}

impl Pruners {
    pub(crate) fn new(filter: Arc<BoundFilter>, specs: &[PartitionSpec]) -> Self {
        let specs = specs.iter().map(|spec| (spec.id(), (spec.clone(), OnceLock::new())));
        Self { filter, specs: specs.collect(), kept: Mutex::default() }
    }

    /// The pruner for a spec, if the table has that spec.
    pub(crate) fn get(&self, spec_id: i32) -> Option<Cow<'_, Pruner>> {
        let (spec, cell) = self.specs.get(&spec_id)?;
        if let Some(pruner) = cell.get() {
            return Some(Cow::Borrowed(pruner));
        }
        let partition = PartitionFields::new(&self.filter, spec);
        let signature: Signature =
            partition.fields.iter().map(|it| (it.source_slot, it.transform.clone())).collect();
        let project = || Arc::new(ProjectedFilter::new(&self.filter, &partition));
        let kept = {
            let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
            let has_room = kept.len() < MIN_KEPT.max(MAX_KEPT_SIZE / self.filter.size.max(1));
            (has_room || kept.contains_key(&signature))
                .then(|| Arc::clone(kept.entry(signature).or_insert_with(project)))
        };
        let is_kept = kept.is_some();
        let projected = kept.unwrap_or_else(project);
        let pruner = Pruner::from_parts(Arc::clone(&self.filter), partition, projected);
        Some(if is_kept { Cow::Borrowed(cell.get_or_init(|| pruner)) } else { Cow::Owned(pruner) })
    }
}
