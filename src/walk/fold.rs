//! The walk over one manifest. It does no I/O: its caller brings the bytes.

use crate::error::{Result, err};
use crate::manifest::{FileHeader, ManifestEntry, ManifestPart, ManifestReader};
use crate::storage::in_file;
use crate::table::{ListedManifest, Table};
use crate::types::PartitionSpec;

/// What is made of a manifest's entries.
pub(crate) trait Fold {
    /// Takes each entry, deleted ones too, with its index among the entries walked.
    fn entry(&mut self, index: u64, entry: &ManifestEntry<'_>) -> Result<()>;

    /// Called before the first entry and after each one. An entry borrows from the reader, so this
    /// is the only time that a fold can look at the reader itself.
    #[inline(always)]
    fn between_entries(&mut self, _reader: &mut ManifestReader<'_>) -> Result<()> {
        Ok(())
    }
}

/// A manifest, opened as its table describes it: entries inherit from the manifest list, tuples are
/// in the order of the table's spec, truncation is noticed, and memory is bounded.
pub(crate) struct Walk<'a, 's> {
    pub(crate) reader: ManifestReader<'a>,
    pub(crate) spec: &'s PartitionSpec,
}

/// What is known once a manifest, or a part of one, has been walked.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WalkEnd {
    /// How many entries the whole manifest has, deleted ones included.
    pub(crate) manifest_entries: i64,
    /// How many row ids the entries walked have inherited.
    pub(crate) inherited_row_ids: i64,
}

impl<'a, 's> Walk<'a, 's> {
    /// Opens the whole manifest.
    pub(crate) fn new(
        manifest: &ListedManifest,
        bytes: &'a [u8],
        specs: &'s [PartitionSpec],
    ) -> Result<Self> {
        Self::of_part(manifest, bytes, None, specs)
    }

    /// Opens one part of the manifest. Its row ids are counted as if it came first.
    pub(crate) fn of_part(
        manifest: &ListedManifest,
        bytes: &'a [u8],
        part: Option<ManifestPart>,
        specs: &'s [PartitionSpec],
    ) -> Result<Self> {
        let reader = match part {
            Some(part) => ManifestReader::of_part(bytes, part)?,
            None => manifest.reader(bytes)?,
        };
        let id = match manifest.is_inline {
            true => own_spec_id(reader.header(), specs)?,
            false => manifest.file.partition_spec_id(),
        };
        let spec = specs.iter().find(|spec| spec.id() == id);
        let spec = spec.ok_or_else(|| {
            err!(Corrupt, "its partition spec, {id}, is not in the table's metadata")
        })?;
        Ok(Self { reader: reader.inherit_from(&manifest.file).partitioned_by(spec)?, spec })
    }

    #[inline]
    pub(crate) fn fold(mut self, fold: &mut impl Fold) -> Result<WalkEnd> {
        let reader = &mut self.reader;
        for index in 0.. {
            fold.between_entries(reader)?;
            // An entry is large, so it is looked at where the reader put it, and not moved.
            match reader.next_entry() {
                Ok(Some(ref entry)) => fold.entry(index, entry)?,
                Ok(None) => break,
                Err(error) => return Err(error),
            }
        }
        let (manifest_entries, inherited_row_ids) =
            (reader.entries_read(), reader.inherited_row_ids());
        Ok(WalkEnd { manifest_entries, inherited_row_ids })
    }
}

impl Table {
    /// Reads one of the table's manifests, and passes on its live entries.
    pub(crate) fn for_each_live_entry(
        &self,
        manifest: &ListedManifest,
        take: impl FnMut(&ManifestEntry<'_>) -> Result<()>,
    ) -> Result<()> {
        let location = manifest.file.manifest_path();
        let bytes = self.read(location)?;
        let walk = Walk::new(manifest, &bytes, self.metadata().specs());
        walk.and_then(|walk| walk.fold(&mut Live(take))).map(drop).map_err(in_file(location))
    }
}

/// The fold that passes live entries to a function.
pub(crate) struct Live<F>(pub(crate) F);

impl<F: FnMut(&ManifestEntry<'_>) -> Result<()>> Fold for Live<F> {
    #[inline(always)]
    fn entry(&mut self, _: u64, entry: &ManifestEntry<'_>) -> Result<()> {
        if entry.is_alive() { self.0(entry) } else { Ok(()) }
    }
}

/// The oldest manifests have their spec's fields but not its id, and Java then takes 0.
fn own_spec_id(header: &FileHeader<'_>, specs: &[PartitionSpec]) -> Result<i32> {
    let by_fields = || {
        let own = header.partition_spec().ok()??;
        specs.iter().find(|spec| spec.fields() == own.fields()).map(PartitionSpec::id)
    };
    Ok(header.spec_id()?.or_else(by_fields).unwrap_or(0))
}
