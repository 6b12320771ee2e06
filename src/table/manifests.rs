//! A snapshot's manifests, and opening them as the table describes them.

use super::{Snapshot, Table};
use crate::error::{Result, ensure, err};
use crate::manifest::{
    FileHeader, ManifestContent, ManifestFile, ManifestListReader, ManifestReader,
};
use crate::storage::in_file;
use crate::types::PartitionSpec;

/// A manifest of a snapshot.
#[derive(Clone, Debug)]
pub(crate) struct ListedManifest {
    pub(crate) file: ManifestFile,
    /// Whether the snapshot names it with no list between, so that only its location is known.
    pub(crate) is_inline: bool,
}

impl ListedManifest {
    /// Opens the manifest, with inheritance and with tuples in the order of its spec, which is
    /// returned too.
    pub(crate) fn open<'a, 's>(
        &self,
        bytes: &'a [u8],
        specs: &'s [PartitionSpec],
    ) -> Result<(ManifestReader<'a>, &'s PartitionSpec)> {
        self.adopt(self.reader(bytes)?, specs)
    }

    pub(crate) fn reader<'a>(&self, bytes: &'a [u8]) -> Result<ManifestReader<'a>> {
        let encrypted = self.file.key_metadata().is_some() && !bytes.starts_with(b"Obj");
        ensure!(!encrypted, Unsupported, "encrypted manifests are not supported");
        ManifestReader::new(bytes)
    }

    pub(crate) fn adopt<'a, 's>(
        &self,
        reader: ManifestReader<'a>,
        specs: &'s [PartitionSpec],
    ) -> Result<(ManifestReader<'a>, &'s PartitionSpec)> {
        let id = if self.is_inline {
            own_spec_id(reader.header(), specs)?
        } else {
            self.file.partition_spec_id()
        };
        let spec = specs.iter().find(|spec| spec.id() == id);
        let spec = spec.ok_or_else(|| {
            err!(Corrupt, "its partition spec, {id}, is not in the table's metadata")
        })?;
        Ok((reader.inherit_from(&self.file).partitioned_by(spec)?, spec))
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

impl Snapshot {
    /// The manifests of a snapshot that has no list.
    pub(crate) fn unlisted_manifests(&self) -> Result<Vec<ListedManifest>> {
        let id = self.snapshot_id();
        let paths = self
            .inline_manifests()
            .ok_or_else(|| err!(Corrupt, "the snapshot {id} has no manifest list"))?;
        let file = |path| {
            ManifestFile::new(path, 0, 0, ManifestContent::Data, id).with_sequence_numbers(0, 0)
        };
        Ok(paths.iter().map(|path| ListedManifest { file: file(path), is_inline: true }).collect())
    }
}

/// Reads the manifest list of `snapshot`.
pub(crate) fn read_list(bytes: &[u8], snapshot: &Snapshot) -> Result<Vec<ListedManifest>> {
    let encrypted = snapshot.is_encrypted() && !bytes.starts_with(b"Obj");
    ensure!(!encrypted, Unsupported, "encrypted manifest lists are not supported");
    let mut reader = ManifestListReader::new(bytes)?;
    let files: Vec<ManifestFile> = reader.by_ref().collect::<Result<_>>()?;

    // A list cut between blocks is valid Avro, and only the snapshot's totals show the loss. But
    // some writers get those wrong, so believe them only of a list that ends like a cut one.
    let summary = snapshot.summary();
    let stated: i64 = ["total-data-files", "total-delete-files"]
        .iter()
        .filter_map(|key| summary.get(*key)?.parse::<u32>().ok().map(i64::from))
        .sum();
    if let Some(listed) = files
        .iter()
        .map(ManifestFile::live_files_count)
        .sum::<Option<i64>>()
        .filter(|&listed| listed < stated)
    {
        let last_block = reader.header().blocks().last().transpose()?;
        let ends_short = last_block.is_some_and(|block| block.uncompressed_bytes < 64_000);
        ensure!(
            ends_short,
            Corrupt,
            "truncated: the list has {listed} live files, but its snapshot says {stated}"
        );
    }
    Ok(files.into_iter().map(|file| ListedManifest { file, is_inline: false }).collect())
}

impl Table {
    pub(crate) fn manifests(&self, snapshot: &Snapshot) -> Result<Vec<ListedManifest>> {
        match snapshot.manifest_list() {
            Some(location) => read_list(&self.read(location)?, snapshot).map_err(in_file(location)),
            None => snapshot.unlisted_manifests(),
        }
    }
}
