//! The directory catalog's commit protocol.
//!
//! A commit creates the next version's file by a step that fails if the file exists. That step
//! alone is not proof. While a writer is paused, others can publish that version and delete it
//! again, and the writer then creates a file that nobody will read. So every commit checks
//! afterwards that its file was the first of its version.

use std::io::{self, Write};

use super::retry::Rejection;
use crate::error::{Error, ErrorKind, Result, err, quoted};
use crate::storage::in_file;
use crate::table::{
    Current, HINT, MetadataFile, MetadataFolder, Properties, TableMetadata, find_current,
    is_standard, not_a_table, version_of,
};

/// Hadoop's local file system refuses to read a hint that does not match this checksum.
const HINT_CHECKSUM: &str = ".version-hint.text.crc";

/// A writer that is overtaken this often leaves the hint to those who overtake it.
const MAX_HINT_WRITES: usize = 16;

/// One attempt to publish a version of a table.
pub(super) struct NewVersion<'a> {
    folder: MetadataFolder<'a>,
    /// The version that it follows, or `None` for a new table.
    base: Option<&'a Current>,
    version: u64,
    file: MetadataFile,
    /// How many earlier versions to keep, if older ones are deleted.
    kept: Option<u64>,
}

impl<'a> NewVersion<'a> {
    /// Prepares the file for `json`. The table's `properties` decide its name and what is deleted.
    pub(super) fn new(
        folder: MetadataFolder<'a>,
        base: Option<&'a Current>,
        properties: Properties<'_>,
        json: String,
    ) -> Result<Self> {
        let version = base.and_then(|base| version_of(&base.file.name)).unwrap_or(0).checked_add(1);
        let version = version.ok_or_else(|| err!(Limit, "the table has run out of versions"))?;
        // The name must be the one that Java would choose, or both could publish this version.
        let file = match properties.gzips_metadata()? {
            true => {
                MetadataFile { name: format!("v{version}.gz.metadata.json"), bytes: gzip(&json)? }
            }
            false => MetadataFile { name: format!("v{version}.metadata.json"), bytes: json.into() },
        };
        let deletes = properties.deletes_old_metadata();
        let kept = deletes.then(|| properties.previous_versions_max()).transpose()?;
        Ok(Self { folder, base, version, file, kept })
    }

    pub(super) fn location(&self) -> String {
        self.folder.location_of(&self.file.name)
    }

    /// Makes this the table's next version.
    ///
    /// `has_change` says whether a much later version has the change, if that can be told. It is
    /// asked only when the files that would prove it have been deleted.
    pub(super) fn publish(
        &self,
        has_change: impl Fn(&TableMetadata) -> Option<bool>,
    ) -> Result<(), Rejection> {
        // This is not needed for safety, but it spares most late writers a useless file.
        if self.base.is_some() && !self.base_is_unchanged().map_err(Rejection::Failed)? {
            return Err(Rejection::Lost(self.lost_race()));
        }
        self.create()?;

        // Versions are deleted in ascending order. While the base exists, no file of this version
        // has been deleted, so ours is the first.
        let is_proven = self.base.is_some_and(|base| base.has_witness)
            && self.base_is_unchanged().unwrap_or(false);
        let (newest, mut outcome) =
            if is_proven { (self.version, Ok(())) } else { self.confirm(&has_change)? };
        let Some(kept) = self.kept else {
            self.write_hint(newest);
            return outcome;
        };
        let versions = self.advance_hint(newest);
        // Other engines delete in any order, so the base proves nothing once they may have deleted
        // this version.
        if is_proven
            && versions.last().is_some_and(|(last, _)| last.saturating_sub(kept) > self.version)
        {
            outcome = self.confirm(&has_change)?.1;
        }
        if outcome.is_ok() {
            self.delete_before(self.version.saturating_sub(kept), &versions);
        }
        outcome
    }

    fn lost_race(&self) -> Error {
        err!(LostRace, "another commit has made version {}", self.version)
    }

    /// Whether the base's file is still there, and the hint has not moved past it.
    fn base_is_unchanged(&self) -> Result<bool> {
        let Some(base) = self.base else { return Ok(false) };
        let has_moved = self
            .folder
            .read_hint()
            .is_ok_and(|hint| hint != base.seen.hint && hint.version() >= Some(self.version));
        Ok(!has_moved && self.folder.still_has(&base.file)?)
    }

    /// Creates the file. After an error, it looks for evidence that nothing was published.
    fn create(&self) -> Result<(), Rejection> {
        use io::ErrorKind::*;
        let location = self.location();
        let Err(error) = self.folder.storage.create(&location, &self.file.bytes) else {
            return Ok(());
        };
        let found = self.folder.read(&self.file.name).map_err(|error| error.kind());
        // Otherwise our file may have been published and deleted before that read.
        let is_conclusive =
            || self.base.is_none_or(|base| self.folder.still_has(&base.file).unwrap_or(false));
        match (error.kind(), found) {
            // The storage sent its request twice.
            (AlreadyExists, Ok(file)) if file == self.file => Ok(()),
            (_, Ok(file)) if file != self.file && is_conclusive() => {
                Err(Rejection::Lost(self.lost_race()))
            }
            (AlreadyExists, _) => Err(Rejection::LostOrRepeated(self.lost_race())),
            // These are refusals. After a timeout, by contrast, the request may still arrive.
            (
                PermissionDenied | ReadOnlyFilesystem | StorageFull | QuotaExceeded | FileTooLarge
                | InvalidInput | Unsupported,
                Err(ErrorKind::NotFound),
            ) if is_conclusive() => Err(Rejection::Failed(in_file(&location)(error))),
            _ => Err(Rejection::Unknown(in_file(&location)(error))),
        }
    }

    /// Finds the table's current version, and tells from it whether our file was published.
    /// Returns that version's number and the verdict.
    fn confirm(
        &self,
        has_change: impl Fn(&TableMetadata) -> Option<bool>,
    ) -> Result<(u64, Result<(), Rejection>), Rejection> {
        let found = find_current(&self.folder, true)
            .and_then(|found| found.ok_or_else(|| not_a_table(&self.folder.location)));
        let (current, metadata) = found.map_err(Rejection::Unknown)?;
        let unknown = || {
            let name = quoted(&current.file.name);
            Rejection::Unknown(err!(
                CommitStateUnknown,
                "the table has moved on to {name}, which does not have it"
            ))
        };
        let newest = version_of(&current.file.name).ok_or_else(unknown)?;
        // Java's rename can replace our file, and its own must not be taken for ours.
        let is_ours = || self.folder.still_has(&self.file).unwrap_or(false);
        // A version is deleted only after it has left the metadata log. If it has never been
        // deleted, ours is its first file.
        let is_first = match newest.checked_sub(self.version) {
            None => false,
            Some(0) => current.file == self.file,
            Some(later) => {
                logged_name(&metadata, later).as_ref() == Some(&self.file.name) && is_ours()
            }
        };
        let verdict = match if is_first { Some(true) } else { has_change(&metadata) } {
            Some(true) => Ok(()),
            Some(false) => {
                if is_ours() {
                    _ = self.folder.storage.delete(&self.location());
                }
                Err(Rejection::Lost(self.lost_race()))
            }
            None => Err(unknown()),
        };
        Ok((newest, verdict))
    }

    /// A commit stands without the hint, so errors are ignored.
    fn write_hint(&self, version: u64) {
        let (storage, seen) = (self.folder.storage, self.base.map(|base| &base.seen));
        if seen
            .is_none_or(|seen| !seen.is_listed || seen.names.iter().any(|it| it == HINT_CHECKSUM))
        {
            _ = storage.delete(&self.folder.location_of(HINT_CHECKSUM));
        }
        _ = storage.overwrite(&self.folder.location_of(HINT), version.to_string().as_bytes());
    }

    /// Writes the hint until a listing shows no later version, and returns that listing.
    ///
    /// A writer that was paused can set the hint back to a version that has been deleted since, and
    /// Java cannot open such a table. So each writer looks again after its write.
    fn advance_hint(&self, mut newest: u64) -> Vec<(u64, String)> {
        let mut versions = Vec::new();
        for _ in 0..MAX_HINT_WRITES {
            self.write_hint(newest);
            versions = self.folder.list_versions().unwrap_or_default();
            match versions.last() {
                Some((last, _)) if *last > newest => newest = *last,
                _ => break,
            }
        }
        versions
    }

    /// Deletes in ascending order and stops at the first failure, which readers and writers rely on.
    /// Files with other names than the catalog's own, such as `v3.backup`, are left alone.
    fn delete_before(&self, oldest_kept: u64, versions: &[(u64, String)]) {
        let old = versions.iter().take_while(|(version, _)| *version < oldest_kept);
        for (_, name) in old.filter(|(_, name)| is_standard(name)) {
            let deleted = self.folder.storage.delete(&self.folder.location_of(name));
            if deleted.is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
                return;
            }
        }
    }
}

/// The name of the file that the metadata log gives for the version `steps` before this one.
fn logged_name(metadata: &TableMetadata, steps: u64) -> Option<String> {
    let log = metadata.metadata_log().ok()?;
    let entry = log.get(log.len().checked_sub(steps.try_into().ok()?)?)?;
    entry.metadata_file.rsplit('/').next().map(Into::into)
}

fn gzip(text: &str) -> io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}
