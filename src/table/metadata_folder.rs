//! The storage calls that find metadata files: listing, probing, and reading the version hint.

use std::io;

use super::metadata_name::{NameKind, names_for, pointer_version_of, stem, version_of};
use crate::error::Result;
use crate::storage::{Storage, in_file};

pub(crate) const HINT: &str = "version-hint.text";

/// How many versions are probed, from the one in the hint on, if that one has been deleted.
const MAX_PROBED_GAP: u64 = 16;

/// The folder that holds a table's metadata files.
pub(crate) struct MetadataFolder<'a> {
    pub(crate) storage: &'a dyn Storage,
    pub(crate) location: String,
}

/// A file of that folder, as it was read or written.
#[derive(Clone, PartialEq)]
pub(crate) struct MetadataFile {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

/// The text of the version hint: a number, or a file's name with or without its ending. It is empty
/// if there is no hint.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Hint(String);

impl Hint {
    pub(crate) fn version(&self) -> Option<u64> {
        self.0.parse().ok().or_else(|| version_of(self.file_names().first()?))
    }

    /// Whether it gives this file by name.
    pub(crate) fn names(&self, name: &str) -> bool {
        !self.is_empty() && (self.0 == name || stem(name) == Some(&self.0))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The names that the hinted file may have.
    fn file_names(&self) -> Vec<String> {
        let names = match (self.0.parse::<u64>(), stem(&self.0)) {
            _ if self.is_empty() => Vec::new(),
            (Ok(version), _) => names_for(&format!("v{version}")).into(),
            (_, Some(_)) => vec![self.0.clone()],
            _ => names_for(&self.0).into(),
        };
        names.into_iter().filter(|name| NameKind::of(name).is_some()).collect()
    }
}

impl MetadataFolder<'_> {
    pub(crate) fn location_of(&self, name: &str) -> String {
        format!("{}/{name}", self.location)
    }

    pub(crate) fn read(&self, name: &str) -> Result<MetadataFile> {
        let location = self.location_of(name);
        let bytes = self.storage.read(&location).map_err(in_file(&location))?;
        Ok(MetadataFile { name: name.into(), bytes })
    }

    /// Whether the file is still there. The bytes are compared because a version that was deleted
    /// can be created again.
    pub(crate) fn still_has(&self, file: &MetadataFile) -> Result<bool> {
        let location = self.location_of(&file.name);
        let bytes = if_present(self.storage.read(&location)).map_err(in_file(&location))?;
        Ok(bytes.is_some_and(|bytes| bytes == file.bytes))
    }

    pub(crate) fn read_hint(&self) -> Result<Hint> {
        let location = self.location_of(HINT);
        let bytes = if_present(self.storage.read(&location)).map_err(in_file(&location))?;
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        // Some writers give a whole location. Only its last part is used, so the hint cannot lead
        // out of the folder.
        let line = text.trim_start_matches('\u{feff}').trim().lines().next().unwrap_or_default();
        Ok(Hint(line.rsplit(['/', '\\']).next().unwrap_or_default().trim().into()))
    }

    /// The file that the hint leads to, if it can be read.
    pub(super) fn read_hinted(&self, hint: &Hint) -> Option<MetadataFile> {
        hint.file_names().iter().find_map(|name| self.read(name).ok())
    }

    /// Lists the folder once, and skips most of its manifests where the storage lists in pages.
    ///
    /// In sorted order, names like `00003-<uuid>` come first and names like `v3` come last. Between
    /// them lie manifests, which start with a uuid, and manifest lists. That middle part is listed
    /// only if neither end has a metadata file.
    pub(super) fn list(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        let mut rest = self.list_between("", Some("1"), &mut names)?;
        let has_pointer_names = names.iter().any(|name| pointer_version_of(name).is_some());
        if let Some(after) = rest.as_ref().filter(|_| has_pointer_names) {
            // From version 10,000 on, they start with other digits. A colon sorts after all digits.
            rest = self.list_between(&after.clone(), Some(":"), &mut names)?;
        }
        let Some(after) = rest else { return Ok(names) };
        self.list_between(after.as_str().max("v"), None, &mut names)?;
        if !has_pointer_names && !names.iter().any(|name| version_of(name).is_some()) {
            self.list_between(&after, Some("v"), &mut names)?;
        }
        Ok(names)
    }

    /// The files whose names are like `v3.metadata.json`, from the oldest version on.
    pub(crate) fn list_versions(&self) -> io::Result<Vec<(u64, String)>> {
        let mut names = Vec::new();
        self.list_between("v", None, &mut names)?;
        let versions = names.into_iter().filter_map(|name| Some((version_of(&name)?, name)));
        let mut versions = Vec::from_iter(versions);
        versions.sort_unstable();
        Ok(versions)
    }

    /// Adds pages of the names after `after` until one reaches `end`. Returns the name that it
    /// stopped at, or `None` at the end of the folder.
    fn list_between(
        &self,
        after: &str,
        end: Option<&str>,
        names: &mut Vec<String>,
    ) -> io::Result<Option<String>> {
        let mut after = after.to_owned();
        while end.is_none_or(|end| after.as_str() < end) {
            let (page, has_more) = match self.storage.list_page(&self.location, &after) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                page => page?,
            };
            let last = page.iter().max().filter(|last| **last > after).cloned();
            names.extend(page);
            if !has_more {
                return Ok(None);
            }
            after = last.ok_or_else(|| io::Error::other("the listing does not advance"))?;
        }
        Ok(Some(after))
    }

    /// Finds the highest version without a listing, by trying one number after another as Java
    /// does. It starts after a version that is known to exist, or else at the hint.
    pub(super) fn probe(&self, known: Option<u64>, hint: &Hint) -> Result<Option<String>> {
        let (mut next, mut gap) = match (known, hint.version()) {
            (Some(version), _) => (version.checked_add(1), 1),
            (None, Some(version)) => (Some(version), MAX_PROBED_GAP),
            (None, None) => (Some(1), 1),
        };
        let mut highest = None;
        while let Some(version) = next.filter(|_| gap > 0) {
            match self.name_of_version(version)? {
                Some(name) => (highest, gap) = (Some(name), 1),
                None => gap -= 1,
            }
            next = version.checked_add(1);
        }
        Ok(highest)
    }

    fn name_of_version(&self, version: u64) -> Result<Option<String>> {
        for name in names_for(&format!("v{version}")) {
            let location = self.location_of(&name);
            let start = if_present(self.storage.read_range(&location, 0, 1));
            if start.map_err(in_file(&location))?.is_some() {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

/// S3 tells a caller who may not list a bucket that a missing file is forbidden.
fn if_present(read: io::Result<Vec<u8>>) -> io::Result<Option<Vec<u8>>> {
    use io::ErrorKind::{NotFound, PermissionDenied};
    match read {
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(None),
        read => read.map(Some),
    }
}
