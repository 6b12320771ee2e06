//! Finding a table's newest metadata file in its folder.
//!
//! The folder is listed. The version hint would be cheaper, but it may lag, and it says nothing of
//! a catalog that has since taken the table over.

use super::TableMetadata;
use crate::error::{Result, err, quoted};
use crate::storage::{Storage, in_file};

/// The names of the metadata files that have the highest version, under each naming scheme.
#[derive(Debug, Default)]
pub(crate) struct Newest {
    /// Like `v3.metadata.json`.
    pub(crate) numbered: (u64, Vec<String>),
    /// Like `00003-<uuid>.metadata.json`, which only a catalog with its own pointer writes.
    pub(crate) unique: (u64, Vec<String>),
}

impl Newest {
    pub(crate) fn among(names: &[String]) -> Self {
        let mut newest = Self::default();
        for name in names {
            let (found, version) = match Version::of(name) {
                Some(Version::Numbered(version)) => (&mut newest.numbered, version),
                Some(Version::Unique(version)) => (&mut newest.unique, version),
                None => continue,
            };
            if version > found.0 {
                *found = (version, Vec::new());
            }
            found.1.extend((version == found.0).then(|| name.clone()));
        }
        newest
    }
}

/// The version in a metadata file's name.
pub(crate) enum Version {
    Numbered(u64),
    Unique(u64),
}

impl Version {
    pub(crate) fn of(name: &str) -> Option<Self> {
        // Java names a file by a bare uuid until it is committed, and that may start with digits.
        let stem = stem(name).filter(|stem| uuid::Uuid::try_parse(stem).is_err())?;
        match stem.strip_prefix('v') {
            Some(digits) => digits.parse().ok().map(Self::Numbered),
            None => stem.split('-').next()?.parse().ok().map(Self::Unique),
        }
    }
}

/// A metadata file's name without its endings.
fn stem(name: &str) -> Option<&str> {
    let stem = name.strip_suffix(".metadata.json").or(name.strip_suffix(".metadata.json.gz"))?;
    Some(stem.strip_suffix(".gz").unwrap_or(stem))
}

pub(crate) fn read_metadata(
    storage: &dyn Storage,
    location: String,
) -> Result<(String, TableMetadata)> {
    let bytes = storage.read(&location).map_err(in_file(&location))?;
    let metadata = TableMetadata::from_json(&bytes).map_err(in_file(&location))?;
    Ok((location, metadata))
}

/// Reads the newest metadata of the table in `folder`, which may also be its metadata folder.
pub(super) fn read_newest(storage: &dyn Storage, folder: &str) -> Result<(String, TableMetadata)> {
    let table = folder.trim_end_matches('/');
    let inner = format!("{table}/metadata");
    let (folder, names) = match storage.list(&inner) {
        Ok(names) if !names.is_empty() => (&*inner, names),
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            return Err(in_file(&inner)(error));
        }
        _ => (table, storage.list(table).map_err(in_file(table))?),
    };
    let Newest { numbered, unique } = Newest::among(&names);
    let mut newest: Option<(String, TableMetadata)> = None;
    for names in [numbered.1, unique.1].into_iter().filter(|names| !names.is_empty()) {
        let found =
            read_metadata(storage, format!("{folder}/{}", choose(storage, folder, names)?))?;
        // The schemes count separately, so only time can compare them.
        if newest
            .as_ref()
            .is_none_or(|(_, other)| other.last_updated_ms() <= found.1.last_updated_ms())
        {
            newest = Some(found);
        }
    }
    newest.ok_or_else(|| err!(NotFound, "{}: not a table: it has no metadata file", quoted(table)))
}

/// Of two files with one version, one is left from a commit that failed. Only a hint can tell.
fn choose(storage: &dyn Storage, folder: &str, mut names: Vec<String>) -> Result<String> {
    if names.len() == 1 {
        return Ok(names.remove(0));
    }
    let hint = storage.read(&format!("{folder}/version-hint.text")).unwrap_or_default();
    let hint = String::from_utf8_lossy(&hint);
    let hint = hint.trim_start_matches('\u{feff}').trim();
    names.sort_unstable();
    let hinted = names.iter().find(|name| *name == hint || stem(name) == Some(hint));
    hinted.cloned().ok_or_else(|| {
        let (folder, first, second) = (quoted(folder), quoted(&names[0]), quoted(&names[1]));
        err!(
            InvalidInput,
            "{folder}: {first} and {second} have the same version, so name the file to open"
        )
    })
}
