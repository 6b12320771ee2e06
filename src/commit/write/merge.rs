//! Choosing the small manifests to merge.

use std::collections::HashMap;

use smallvec::{SmallVec, smallvec};

use crate::error::Result;
use crate::table::{ListedManifest, Properties};

/// The indexes in a manifest list of the manifests that become one. Nearly always there is one.
pub(super) type Bin = SmallVec<[usize; 1]>;

/// One commit merges at most this many target sizes, however many small manifests have gathered.
const MAX_TARGET_SIZES_MERGED: u64 = 2;

/// Divides the manifests into bins. The bins, and the indexes in each, are in the order of the
/// list, which starts with the newest manifest.
///
/// Manifests of one spec and content are packed up to the target size, from the oldest on, once
/// there are enough of them. The newest bin is merged only when it has enough by itself, because
/// otherwise every commit would rewrite it. This commit's own manifest counts towards that number,
/// but is left for a later commit to merge, so that a retry can reuse it.
pub(super) fn bins(manifests: &[ListedManifest], properties: Properties<'_>) -> Result<Vec<Bin>> {
    let min_count = properties.min_count_to_merge()?;
    let target_bytes = properties.manifest_target_bytes()?;
    let mut groups = HashMap::<_, Vec<usize>>::new();
    for (index, ListedManifest { file, is_inline }) in manifests.iter().enumerate().rev() {
        // Nothing is known of an inline manifest, and one without live files is about to go.
        let is_alone = *is_inline || file.live_files_count() == Some(0);
        let key = (file.content(), file.partition_spec_id(), is_alone.then_some(index));
        groups.entry(key).or_default().push(index);
    }
    let is_enough =
        |indexes: &[usize]| min_count.is_some_and(|least| indexes.len() as u64 + 1 >= least);
    let mut bins = Vec::new();
    for group in groups.into_values() {
        let (mut newest, mut size) = (Bin::new(), 0_u64);
        for &index in &group {
            let length = manifests[index].file.manifest_length().max(0) as u64;
            let fits = size.saturating_add(length) <= target_bytes && is_enough(&group);
            if !fits && !newest.is_empty() {
                bins.push(std::mem::take(&mut newest));
                size = 0;
            }
            newest.push(index);
            size = size.saturating_add(length);
        }
        if is_enough(&newest) {
            bins.push(newest);
        } else {
            bins.extend(newest.into_iter().map(|index| smallvec![index]));
        }
    }
    let mut bins = limit_merging(bins, manifests, target_bytes);
    bins.iter_mut().for_each(|bin| bin.reverse());
    bins.sort_unstable();
    Ok(bins)
}

/// Takes apart the bins that are over one commit's budget, which leaves them to later commits. The
/// bins of the smallest manifests are merged first, since they shorten the list most for their cost.
fn limit_merging(bins: Vec<Bin>, manifests: &[ListedManifest], target_bytes: u64) -> Vec<Bin> {
    let size = |bin: &Bin| {
        let lengths = bin.iter().map(|&index| manifests[index].file.manifest_length().max(0));
        lengths.fold(0_u64, |sum, length| sum.saturating_add(length as u64))
    };
    let (mut merges, mut limited): (Vec<_>, Vec<_>) = bins.into_iter().partition(|it| it.len() > 1);
    merges.sort_by_cached_key(|bin| (size(bin) / bin.len() as u64, bin[0]));
    let mut budget = target_bytes.saturating_mul(MAX_TARGET_SIZES_MERGED);
    for bin in merges {
        match budget.checked_sub(size(&bin)) {
            Some(left) => {
                budget = left;
                limited.push(bin);
            }
            None => limited.extend(bin.into_iter().map(|index| smallvec![index])),
        }
    }
    limited
}
