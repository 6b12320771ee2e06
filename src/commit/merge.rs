//! Choosing the small manifests to merge.

use std::collections::HashMap;

use smallvec::{SmallVec, smallvec};

use crate::error::Result;
use crate::table::{ListedManifest, Properties};

/// Places in a manifest list: nearly always one.
pub(super) type Bin = SmallVec<[usize; 1]>;

/// Divides the manifests into bins, each of which becomes one manifest. Bins,
/// and the places in them, are in the order of the list, which starts with the newest.
///
/// Neighbours of one spec and content are packed from the oldest on, once there are enough of them.
/// The newest bin waits until it has enough by itself, or every commit would rewrite it. This
/// commit's own manifest counts, but is merged by a later one, so that a retry can keep it.
pub(super) fn bins(manifests: &[ListedManifest], properties: Properties<'_>) -> Result<Vec<Bin>> {
    let min_count = properties.min_count_to_merge()?;
    let target_bytes = properties.manifest_target_bytes()?;
    let mut groups = HashMap::<_, Vec<usize>>::new();
    for (place, ListedManifest { file, is_inline }) in manifests.iter().enumerate().rev() {
        // Nothing is known of an inline manifest, and one without live files is about to go.
        let is_alone = *is_inline || file.live_files_count() == Some(0);
        let key = (file.content(), file.partition_spec_id(), is_alone.then_some(place));
        groups.entry(key).or_default().push(place);
    }
    let is_enough =
        |places: &[usize]| min_count.is_some_and(|least| places.len() as u64 + 1 >= least);
    let mut bins = Vec::new();
    for group in groups.into_values() {
        let (mut newest, mut size) = (Bin::new(), 0_u64);
        for &place in &group {
            let length = manifests[place].file.manifest_length().max(0) as u64;
            let fits = size.saturating_add(length) <= target_bytes && is_enough(&group);
            if !fits && !newest.is_empty() {
                bins.push(std::mem::take(&mut newest));
                size = 0;
            }
            newest.push(place);
            size = size.saturating_add(length);
        }
        if is_enough(&newest) {
            bins.push(newest);
        } else {
            bins.extend(newest.into_iter().map(|place| smallvec![place]));
        }
    }
    bins.iter_mut().for_each(|bin| bin.reverse());
    bins.sort_unstable();
    Ok(bins)
}
