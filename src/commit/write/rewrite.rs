//! Carrying the parent's manifests into a new snapshot.

use std::collections::{BTreeMap, HashMap, btree_map};
use std::io::Write;
use std::iter::Peekable;

use super::manifests::CommitWriter;
use super::merge::{Bin, bins};
use crate::commit::decide::{ManifestKey, Removal, Removals, manifest_key};
use crate::error::{ErrorKind, Result, ensure};
use crate::manifest::{
    ManifestContent, ManifestEntry, ManifestFile, ManifestReader, ManifestWriter, Status,
};
use crate::storage::{in_file, in_parallel, on_threads};
use crate::table::ListedManifest;
use crate::types::{Field, FormatVersion, Type};
use crate::walk::{Fold, Walk};

/// A manifest, and the entries that are removed from it.
type Source<'a> = (&'a ListedManifest, &'a Removals);

/// The manifests that earlier attempts wrote, by the sources that they were made from.
pub(super) type RewrittenManifests = HashMap<Vec<(ManifestKey, Removals)>, Vec<ManifestFile>>;

impl CommitWriter<'_> {
    /// The manifests that replace `manifests`: merged, rewritten without the entries in
    /// `removals`, or as they are.
    pub(super) fn carry<'m>(
        &self,
        manifests: &'m [ListedManifest],
        removals: &BTreeMap<usize, Removals>,
        rewritten: &'m mut RewrittenManifests,
    ) -> Result<Vec<&'m ManifestFile>> {
        static NONE: Removals = Removals::new();
        let source = |index: usize| (&manifests[index], removals.get(&index).unwrap_or(&NONE));
        let key = |bin: &Bin| {
            let sources = bin.iter().copied().map(source);
            Vec::from_iter(
                sources.map(|(manifest, removals)| (manifest_key(manifest), removals.clone())),
            )
        };
        let stays = |bin: &Bin| matches!(bin[..], [only] if self.stays(&source(only)));

        let bins = bins(manifests, self.properties())?;
        let unwritten = bins.iter().filter(|bin| !stays(bin) && !rewritten.contains_key(&key(bin)));
        let (unwritten, storage) = (Vec::from_iter(unwritten), self.table.storage());
        // Divide the storage's concurrent reads among the bins.
        let reads = storage.concurrency() / unwritten.len().max(1);
        let done = in_parallel(storage, &unwritten, |bin| {
            Ok((
                key(bin),
                self.rewrite_bin(&Vec::from_iter(bin.iter().copied().map(source)), reads)?,
            ))
        })?;
        rewritten.extend(done);
        let mut carried = Vec::with_capacity(bins.len());
        for bin in &bins {
            match stays(bin) {
                true => carried.push(&manifests[bin[0]].file),
                false => carried.extend(&rewritten[&key(bin)]),
            }
        }
        Ok(carried)
    }

    /// Whether a manifest goes into the new list unread. One whose counts show no live file is
    /// rewritten, which drops it if the counts are right and corrects them if they are wrong.
    fn stays(&self, source: &Source<'_>) -> bool {
        self.may_stay(source) && source.0.file.live_files_count() != Some(0)
    }

    /// Whether the new list would be valid with this manifest as it is.
    fn may_stay(&self, (manifest, removals): &Source<'_>) -> bool {
        let (file, version) = (&manifest.file, self.table.metadata().format_version());
        // Version 1 may lack the counts that later lists need, and only the entries tell them.
        let is_counted = |status| file.files_count(status).and(file.rows_count(status)).is_some();
        let has_counts = version == FormatVersion::V1 || Status::ALL.into_iter().all(is_counted);
        // The list reserves row ids by the row counts, so zeros that are wrong would reserve none.
        let needs_row_ids = version >= FormatVersion::V3
            && file.content() == ManifestContent::Data
            && file.first_row_id().is_none();
        let may_lose_row_ids = needs_row_ids && file.live_files_count() == Some(0);
        removals.is_empty() && !manifest.is_inline && has_counts && !may_lose_row_ids
    }

    /// An entry that cannot be written again, such as one without its sequence number, must not
    /// stop the commits that do not touch it. Neither must a merge whose result is over a limit.
    fn rewrite_bin(&self, bin: &[Source<'_>], reads: usize) -> Result<Vec<ManifestFile>> {
        match (self.rewrite(bin, reads), bin) {
            (Err(_), [only]) if self.may_stay(only) => Ok(vec![only.0.file.clone()]),
            (Err(error), [_, _, ..])
                if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Limit) =>
            {
                let alone = |source: &Source<'_>| match self.stays(source) {
                    true => Ok(Some(source.0.file.clone())),
                    false => self.rewrite(&[*source], 1),
                };
                bin.iter().map(alone).filter_map(Result::transpose).collect()
            }
            (merged, _) => Ok(Vec::from_iter(merged?)),
        }
    }

    /// Writes the live entries of `sources`, of which there is at least one, into one manifest.
    /// `None` means that no entry is left.
    fn rewrite(&self, sources: &[Source<'_>], reads: usize) -> Result<Option<ManifestFile>> {
        let table = self.table;
        let stored =
            on_threads(reads, sources, |(manifest, _)| table.read(manifest.file.manifest_path()))?;
        let open = |index: usize| {
            let manifest = sources[index].0;
            let walk = Walk::new(manifest, &stored[index], table.metadata().specs());
            walk.map_err(in_file(manifest.file.manifest_path()))
        };
        let (mut first, listed) = (open(0)?, &sources[0].0.file);
        let mut fields =
            self.partition_type(first.spec, |index, id| stored_type(&first.reader, index, id));
        // A null in place of a field that was never stored would let filters skip matching files, so
        // such a manifest keeps its short tuples. It is never merged, since the writer refuses.
        let keeps_tuples =
            sources.len() == 1 && !first.reader.missing_partition_fields().is_empty();
        if keeps_tuples {
            fields = first.reader.partition_type().to_vec();
            first.reader = first.reader.with_stored_tuples();
        }
        // The table may have forgotten that a field is `fixed[N]`, and so have no encoding to follow.
        let encoding = self.fixed_encoding.or(first.reader.fixed_encoding()).unwrap_or_default();
        let metadata = self.metadata(listed.content(), first.spec, fields)?;
        let (metadata, mut bytes) = (metadata.with_fixed_encoding(encoding), Vec::new());
        let mut writer = ManifestWriter::with_options(&mut bytes, &metadata, self.options)?;
        let walks = [Ok(first)].into_iter().chain((1..sources.len()).map(open));
        for (walk, (manifest, removals)) in walks.zip(sources) {
            self.copy(walk?, removals, &mut writer)
                .map_err(in_file(manifest.file.manifest_path()))?;
        }
        let written = writer.finish()?;
        if written.is_empty() {
            return Ok(None);
        }
        let manifest = self.store(&bytes, &written)?;
        Ok(Some(if keeps_tuples { manifest.with_partitions_of(listed) } else { manifest }))
    }

    fn copy(
        &self,
        walk: Walk<'_, '_>,
        removals: &Removals,
        writer: &mut ManifestWriter<impl Write>,
    ) -> Result<()> {
        let (removals, snapshot_id) = (removals.iter().peekable(), self.snapshot_id);
        let mut fold = CopyFold { writer, removals, snapshot_id };
        walk.fold(&mut fold)?;
        ensure!(fold.removals.next().is_none(), Corrupt, "it has changed since it was searched");
        Ok(())
    }
}

/// Writes a manifest's live entries again, apart from those that the commit removes.
struct CopyFold<'a, W> {
    writer: &'a mut ManifestWriter<W>,
    removals: Peekable<btree_map::Iter<'a, u64, Removal>>,
    snapshot_id: i64,
}

impl<W: Write> Fold for CopyFold<'_, W> {
    #[inline]
    fn entry(&mut self, index: u64, entry: &ManifestEntry<'_>) -> Result<()> {
        match self.removals.next_if(|(removed, _)| **removed == index) {
            Some((_, Removal::MarkDeleted)) => {
                self.writer.write(&entry.as_deleted(self.snapshot_id))
            }
            None if entry.is_alive() => self.writer.write(&entry.as_existing()),
            _ => Ok(()),
        }
    }

    #[inline]
    fn between_entries(&mut self, reader: &mut ManifestReader<'_>) -> Result<()> {
        self.writer.follow_blocks(reader)
    }
}

/// The type that a manifest has for a partition field.
pub(super) fn stored_type(reader: &ManifestReader<'_>, index: usize, id: i32) -> Type {
    let stored = reader.partition_type();
    let same = stored.iter().find(|it| it.id() == id).or(stored.get(index));
    // With no values to go by, any type will do that every version has.
    same.map(Field::field_type).filter(|it| **it != Type::Unknown).cloned().unwrap_or(Type::Int)
}
