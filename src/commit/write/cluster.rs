//! Rewriting a snapshot's manifests to the target size, with their entries in order of partition.

use std::collections::{BTreeMap, HashSet};

use super::manifests::CommitWriter;
use super::rewrite::stored_type;
use super::sort::Sorter;
use crate::commit::decide::{ManifestKey, manifest_key};
use crate::error::Result;
use crate::expr::{Range, order};
use crate::manifest::{ManifestContent, ManifestEntry, ManifestFile, RollingManifestWriter};
use crate::storage::{for_each_in_order, in_file};
use crate::table::{ListedManifest, Properties, TableMetadata};
use crate::walk::{Live, Walk};

/// How many manifests are read ahead on storage where each read is mostly a wait.
const MAX_READS_AHEAD: usize = 16;

/// The manifests that were written in place of some others of one spec and content.
pub(super) struct Clustered {
    sources: HashSet<ManifestKey>,
    written: Vec<ManifestFile>,
}

/// The manifests of each spec and content, where rewriting them would gain something.
pub(crate) fn groups_to_rewrite<'m>(
    table: &TableMetadata,
    manifests: &'m [ListedManifest],
) -> Result<Vec<Vec<&'m ListedManifest>>> {
    let target_bytes = Properties::of(table).manifest_target_bytes()?.max(1);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for manifest in manifests.iter().filter(|it| !it.is_inline) {
        let is_data = manifest.file.content() == ManifestContent::Data;
        groups.entry((!is_data, manifest.file.partition_spec_id())).or_default().push(manifest);
    }
    let is_in_shape = |group: &Vec<&ListedManifest>| {
        let sizes = group.iter().map(|it| it.file.manifest_length().max(0).unsigned_abs());
        let is_too_large = |it: &&ListedManifest| {
            it.file.manifest_length().unsigned_abs() / 2 > target_bytes
                && it.file.live_files_count() > Some(1)
        };
        sizes.filter(|&size| size < target_bytes / 4 * 3).count() <= 1
            && !group.iter().any(is_too_large)
            && is_in_order(table, group)
    };
    Ok(groups.into_values().filter(|group| !is_in_shape(group)).collect())
}

/// Whether the manifests' ranges of the first partition field meet at most at their ends.
fn is_in_order(table: &TableMetadata, group: &[&ListedManifest]) -> bool {
    let spec = table.spec(group[0].file.partition_spec_id());
    let Some(field) = spec.and_then(|spec| table.partition_type(spec).into_iter().next()) else {
        return true;
    };
    let ranges = group.iter().filter_map(|manifest| {
        let range = Range::of_summary(manifest.file.partitions()?.first()?, field.field_type());
        range.lower.zip(range.upper)
    });
    let mut ranges = Vec::from_iter(ranges);
    ranges.sort_by(|a, b| order(&a.0, &b.0).then_with(|| order(&a.1, &b.1)));
    ranges.is_sorted_by(|a, b| order(&a.1, &b.0).is_le())
}

impl CommitWriter<'_> {
    /// Returns the manifests that are left alone, and those that replace the others.
    ///
    /// What an earlier attempt has `done` holds as long as all its sources are still there. So a
    /// retry leaves the manifests that others have added since.
    pub(super) fn cluster<'c>(
        &self,
        manifests: &[ListedManifest],
        memory_bytes: usize,
        done: &'c mut Vec<Clustered>,
    ) -> Result<(Vec<ListedManifest>, Vec<&'c ManifestFile>)> {
        let listed = HashSet::from_iter(manifests.iter().map(manifest_key));
        done.retain(|clustered| clustered.sources.is_subset(&listed));
        let is_replaced = |done: &[Clustered], manifest: &ListedManifest| {
            let key = manifest_key(manifest);
            done.iter().any(|clustered| clustered.sources.contains(&key))
        };
        for group in groups_to_rewrite(self.table.metadata(), manifests)? {
            if !group.iter().any(|manifest| is_replaced(done, manifest)) {
                done.push(self.cluster_group(&group, memory_bytes)?);
            }
        }
        let others = manifests.iter().filter(|it| !is_replaced(done, it)).cloned().collect();
        Ok((others, done.iter().flat_map(|clustered| &clustered.written).collect()))
    }

    fn cluster_group(&self, group: &[&ListedManifest], memory_bytes: usize) -> Result<Clustered> {
        let (table, mut sources, mut sorter) = (self.table, HashSet::new(), None);
        let mut take = |manifest: &ListedManifest, bytes: &[u8]| -> Result<()> {
            let walk = Walk::new(manifest, bytes, table.metadata().specs())?;
            // A null in place of a field that was never stored would let filters skip its files.
            if !walk.reader.missing_partition_fields().is_empty() {
                return Ok(());
            }
            let sorter = match &mut sorter {
                Some(sorter) => sorter,
                none => {
                    let fields =
                        self.partition_type(walk.spec, |at, id| stored_type(&walk.reader, at, id));
                    let encoding = self.fixed_encoding.or(walk.reader.fixed_encoding());
                    let metadata =
                        self.metadata(manifest.file.content(), walk.spec, fields.clone())?;
                    let metadata = metadata.with_fixed_encoding(encoding.unwrap_or_default());
                    none.insert(Sorter::new(metadata, fields, memory_bytes))
                }
            };
            sources.insert(manifest_key(manifest));
            walk.fold(&mut Live(|entry: &ManifestEntry<'_>| sorter.push(entry.as_existing())))
                .map(drop)
        };
        let reads = table.storage().concurrency().min(MAX_READS_AHEAD);
        let read = |manifest: &&ListedManifest| table.read(manifest.file.manifest_path());
        for_each_in_order(reads, reads, group, read, |manifest, bytes| {
            take(manifest, &bytes?).map_err(in_file(manifest.file.manifest_path()))
        })?;

        let Some(sorter) = sorter else { return Ok(Clustered { sources, written: Vec::new() }) };
        let target_bytes = self.properties().manifest_target_bytes()?;
        let store = |bytes: Vec<u8>, written| self.store(&bytes, &written);
        let mut writer =
            RollingManifestWriter::new(&sorter.metadata, self.options, target_bytes, store);
        sorter.finish(|entry| writer.write(entry))?;
        Ok(Clustered { sources, written: writer.finish()? })
    }
}
