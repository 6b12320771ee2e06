//! A snapshot's manifests.

use super::{Snapshot, Table};
use crate::error::{Result, ensure, err};
use crate::manifest::{
    ManifestContent, ManifestFile, ManifestListReader, ManifestReader, ReadOptions, Status,
};
use crate::storage::in_file;

/// A manifest of a snapshot.
#[derive(Clone, Debug)]
pub(crate) struct ListedManifest {
    pub(crate) file: ManifestFile,
    /// Whether the snapshot names the manifest itself, as early ones of format version 1 do. Only
    /// its location is known then.
    pub(crate) is_inline: bool,
}

impl ListedManifest {
    /// The row id after those of the manifest's added rows. Its existing rows may have kept earlier
    /// ids, so they prove nothing.
    pub(crate) fn row_ids_end(&self) -> Option<i64> {
        let rows = self.file.rows_count(Status::Added).filter(|&rows| rows > 0)?;
        Some(self.file.first_row_id()?.saturating_add(rows))
    }

    /// Opens the manifest under the limits for tables, without inheritance.
    pub(crate) fn reader<'a>(&self, bytes: &'a [u8]) -> Result<ManifestReader<'a>> {
        let encrypted = self.file.key_metadata().is_some() && !bytes.starts_with(b"Obj");
        ensure!(!encrypted, Unsupported, "encrypted manifests are not supported");
        ManifestReader::with_options(bytes, &ReadOptions::for_tables())
    }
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

/// A snapshot's manifest list.
#[derive(Clone, Debug)]
pub(crate) struct ManifestList {
    pub(crate) manifests: Vec<ListedManifest>,
    /// Where the snapshot's totals disagree with the list.
    pub(crate) warnings: Vec<String>,
}

impl ManifestList {
    /// Manifests that were not read from one list.
    pub(crate) fn of(manifests: Vec<ListedManifest>) -> Self {
        Self { manifests, warnings: Vec::new() }
    }

    /// Reads the list of `snapshot`.
    ///
    /// A list that was cut between two blocks is still valid Avro, so only the snapshot's summary
    /// can reveal the loss. Its counts of manifests are exact wherever Java writes them. Its totals
    /// are carried from commit to commit and are often wrong in sound tables, so they prove a cut
    /// only when the list has no block at all.
    pub(crate) fn read(bytes: &[u8], snapshot: &Snapshot) -> Result<Self> {
        Self::read_wanted(bytes, snapshot, |_| true)
    }

    /// The same, with only the manifests whose locations are `wanted`. If some are left out, the
    /// totals cannot be compared, and there are no warnings.
    fn read_wanted(
        bytes: &[u8],
        snapshot: &Snapshot,
        wanted: impl FnMut(&str) -> bool,
    ) -> Result<Self> {
        let encrypted = snapshot.is_encrypted() && !bytes.starts_with(b"Obj");
        ensure!(!encrypted, Unsupported, "encrypted manifest lists are not supported");
        let mut reader = ManifestListReader::with_options(bytes, &ReadOptions::for_tables())?;
        let (files, found) = reader.read_wanted(wanted)?;

        let summary = snapshot.summary();
        let stated = |key: &str| summary.get(key)?.parse::<u32>().ok().map(i64::from);
        let expected =
            stated("manifests-created").unwrap_or(0) + stated("manifests-kept").unwrap_or(0);
        ensure!(
            found as i64 >= expected,
            Corrupt,
            "truncated: the list has {found} manifests, but its snapshot says {expected}"
        );

        let mut warnings = Vec::new();
        for (key, content) in [
            ("total-data-files", ManifestContent::Data),
            ("total-delete-files", ManifestContent::Deletes),
        ] {
            let Some(total) = stated(key) else { continue };
            ensure!(
                total == 0 || found > 0 || reader.header().blocks().next().is_some(),
                Corrupt,
                "truncated: the list has no block, but its snapshot's `{key}` is {total}"
            );
            let counts = files.iter().filter(|file| file.content() == content);
            let listed: Option<i64> = counts.map(ManifestFile::live_files_count).sum();
            warnings.extend(listed.filter(|&listed| files.len() == found && listed != total).map(
                |listed| format!("the snapshot's `{key}` is {total}, but its list counts {listed}"),
            ));
        }
        let manifests = files.into_iter().map(|file| ListedManifest { file, is_inline: false });
        Ok(Self { manifests: manifests.collect(), warnings })
    }
}

impl Table {
    pub(crate) fn manifests(&self, snapshot: &Snapshot) -> Result<Vec<ListedManifest>> {
        self.wanted_manifests(snapshot, |_| true)
    }

    /// Those of the snapshot's manifests whose locations are `wanted`.
    pub(crate) fn wanted_manifests(
        &self,
        snapshot: &Snapshot,
        mut wanted: impl FnMut(&str) -> bool,
    ) -> Result<Vec<ListedManifest>> {
        match snapshot.manifest_list() {
            Some(location) => {
                let list = ManifestList::read_wanted(&self.read(location)?, snapshot, wanted);
                Ok(list.map_err(in_file(location))?.manifests)
            }
            None => {
                let mut manifests = snapshot.unlisted_manifests()?;
                manifests.retain(|it| wanted(it.file.manifest_path()));
                Ok(manifests)
            }
        }
    }
}
