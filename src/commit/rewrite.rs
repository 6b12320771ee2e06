//! Carrying the parent's manifests into a new snapshot.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::manifests::Output;
use super::merge::bins;
use super::parallel::{in_parallel, on_threads};
use super::survey::{ManifestKey, key_of};
use crate::error::{ErrorKind, Result, ensure};
use crate::manifest::{ManifestFile, ManifestReader, ManifestWriter, Status};
use crate::table::{ListedManifest, in_file};
use crate::types::{Field, FormatVersion, PartitionSpec, Type};

/// A manifest, and the places of the entries that are removed from it.
type Source<'a> = (&'a ListedManifest, &'a BTreeSet<u64>);

/// What earlier attempts made of each set of sources.
pub(super) type Rewritten = HashMap<Vec<(ManifestKey, BTreeSet<u64>)>, Vec<ManifestFile>>;

impl Output<'_> {
    /// The manifests that take the place of `manifests`: merged, rewritten without the entries in
    /// `drops`, or as they are.
    pub(super) fn carry(
        &self,
        manifests: &[ListedManifest],
        drops: &BTreeMap<usize, BTreeSet<u64>>,
        rewritten: &mut Rewritten,
    ) -> Result<Vec<ManifestFile>> {
        static NONE: BTreeSet<u64> = BTreeSet::new();
        let source = |&place: &usize| (&manifests[place], drops.get(&place).unwrap_or(&NONE));
        let bins: Vec<Vec<Source<'_>>> = bins(manifests, self.settings)
            .iter()
            .map(|bin| bin.iter().map(source).collect())
            .collect();
        let key = |bin: &[Source<'_>]| {
            Vec::from_iter(bin.iter().map(|&(manifest, drops)| (key_of(manifest), drops.clone())))
        };
        let stays = |bin: &[Source<'_>]| matches!(bin, [only] if self.stays(only));

        let todo = bins.iter().filter(|bin| !stays(bin) && !rewritten.contains_key(&key(bin)));
        let done = in_parallel(&**self.table.storage(), &Vec::from_iter(todo), |bin| {
            Ok((key(bin), self.rewrite_bin(bin)?))
        })?;
        rewritten.extend(done);
        let mut carried = Vec::with_capacity(bins.len());
        for bin in &bins {
            match stays(bin) {
                true => carried.push(bin[0].0.file.clone()),
                false => carried.extend_from_slice(&rewritten[&key(bin)]),
            }
        }
        Ok(carried)
    }

    /// Version 1 may lack the counts that later lists need, and only reading a manifest tells them.
    fn stays(&self, (manifest, drops): &Source<'_>) -> bool {
        let file = &manifest.file;
        let is_counted = |status| file.files_count(status).and(file.rows_count(status)).is_some();
        let may_lack_counts = self.table.metadata().format_version() == FormatVersion::V1;
        drops.is_empty()
            && !manifest.is_inline
            && (may_lack_counts || Status::ALL.into_iter().all(is_counted))
    }

    /// An entry that cannot be written again, as one without its sequence number, must not stop
    /// the commits that do not touch it.
    fn rewrite_bin(&self, bin: &[Source<'_>]) -> Result<Vec<ManifestFile>> {
        match self.rewrite(bin) {
            Err(error) if error.kind() == ErrorKind::InvalidInput && bin.len() > 1 => {
                let alone = |source: &Source<'_>| match self.stays(source) {
                    true => Ok(source.0.file.clone()),
                    false => self.rewrite(&[*source]),
                };
                bin.iter().map(alone).collect()
            }
            merged => Ok(vec![merged?]),
        }
    }

    /// Writes the live entries of `sources`, which are not none, into one manifest.
    fn rewrite(&self, sources: &[Source<'_>]) -> Result<ManifestFile> {
        let table = self.table;
        let stored = on_threads(table.storage().concurrency(), sources, |(manifest, _)| {
            table.read(manifest.file.manifest_path())
        })?;
        let open = |place: usize| {
            let manifest = sources[place].0;
            let opened = manifest.open(&stored[place], table.metadata().specs());
            opened.map_err(in_file(manifest.file.manifest_path()))
        };
        let (first, spec) = open(0)?;
        let content = sources[0].0.file.content();
        let metadata = self.metadata(content, spec, self.partition_type(spec, &first))?;
        let form = self.fixed_encoding.or(first.fixed_encoding()).unwrap_or_default();

        let (metadata, mut bytes) = (metadata.with_fixed_encoding(form), Vec::new());
        let mut writer =
            ManifestWriter::with_options(&mut bytes, &metadata, &self.settings.write_options)?;
        for (place, (manifest, drops)) in sources.iter().enumerate() {
            self.copy(open(place)?.0, drops, &mut writer)
                .map_err(in_file(manifest.file.manifest_path()))?;
        }
        let written = writer.finish()?;
        self.store(&bytes, &written)
    }

    fn copy(
        &self,
        mut reader: ManifestReader<'_>,
        drops: &BTreeSet<u64>,
        writer: &mut ManifestWriter<&mut Vec<u8>>,
    ) -> Result<()> {
        let (mut drops, mut place) = (drops.iter().peekable(), 0);
        while let Some(entry) = reader.next_entry()? {
            if drops.next_if_eq(&&place).is_some() {
                writer.write(&entry.as_deleted(self.snapshot_id))?;
            } else if entry.is_alive() {
                writer.write(&entry.as_existing())?;
            }
            place += 1;
        }
        ensure!(drops.next().is_none(), Corrupt, "it has changed since it was searched");
        Ok(())
    }

    /// Where the table no longer tells a field's type, the manifest does.
    fn partition_type(&self, spec: &PartitionSpec, from: &ManifestReader<'_>) -> Vec<Field> {
        let (mut fields, stored) =
            (self.table.metadata().partition_type(spec), from.partition_type());
        for (place, field) in fields.iter_mut().enumerate() {
            if *field.field_type() == Type::Unknown {
                let same = stored.iter().find(|it| it.id() == field.id()).or(stored.get(place));
                let known = same.map(Field::field_type).filter(|it| **it != Type::Unknown);
                // With no values to go by, any type will do that every version has.
                let field_type = known.cloned().unwrap_or(Type::Int);
                *field = Field::optional(field.id(), field.name(), field_type);
            }
        }
        fields
    }
}
