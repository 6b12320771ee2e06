//! Finding a table's current metadata file in its folder, for readers and committers alike.
//!
//! The folder is listed, because the hint may lag and says nothing of files with other names. But a
//! listing is not atomic. Where old versions are deleted, it can miss the newest version, and show
//! an old one that a paused writer has created again.
//!
//! A *witness* detects that: a version that is read before the listing and again after it. A commit
//! deletes old versions in ascending order, from a listing that it starts after publishing. So a
//! commit that deletes the newest version during our listing deletes the witness first. If the
//! witness is unchanged, the listing has missed nothing that was committed before it began.

use std::io;

use super::metadata_folder::{Hint, MetadataFile, MetadataFolder};
use super::metadata_name::{NameKind, is_standard, pointer_version_of, version_of};
use super::{Properties, Snapshot, TableMetadata};
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::storage::{Storage, in_file};

/// An attempt is repeated only after other commits, so this many mean that they never pause.
const MAX_ATTEMPTS: usize = 200;

/// After this many attempts that see the same files, one that is missing is not due to a race.
const MAX_EQUAL_ATTEMPTS: usize = 4;

const SAME_VERSION: &str = "have the same version";

/// A table's current metadata file, and what was seen while looking for it.
pub(crate) struct Current {
    pub(crate) file: MetadataFile,
    pub(crate) seen: Seen,
    /// Whether the file was current when the listing began, provided that it still exists: it is
    /// its own witness, or another has vouched for it.
    pub(crate) has_witness: bool,
}

/// The hint and the files that one attempt saw.
#[derive(Default, PartialEq)]
pub(crate) struct Seen {
    pub(crate) hint: Hint,
    /// Sorted, and without manifests.
    pub(crate) names: Vec<String>,
    /// False if listing was denied, so that the names were found by probing.
    pub(crate) is_listed: bool,
    has_manifests: bool,
}

/// Reads the current metadata file. Gives `None` if the folder holds no table.
///
/// The witness is checked if the table deletes old versions, or if `always_checks`.
pub(crate) fn find_current(
    folder: &MetadataFolder<'_>,
    always_checks: bool,
) -> Result<Option<(Current, TableMetadata)>> {
    let version = |file: &Option<MetadataFile>| version_of(&file.as_ref()?.name);
    let (mut witness, mut previous, mut equal_attempts) = (None, Seen::default(), 0);
    for _ in 0..MAX_ATTEMPTS {
        let hint = folder.read_hint();
        if let Ok(hint) = &hint
            && (witness.is_none() || version(&witness) < hint.version())
        {
            witness = folder.read_hinted(hint).or(witness);
        }
        let seen = look(folder, hint, witness.as_ref())?;
        equal_attempts = if seen == previous { equal_attempts + 1 } else { 1 };
        let may_retry = equal_attempts < MAX_EQUAL_ATTEMPTS;
        witness = match choose(folder, &seen, witness.as_ref()) {
            // A file that was listed has been deleted since, or the listing has missed them all.
            Err(error) if error.kind() == ErrorKind::NotFound && may_retry => None,
            Ok(None) if may_retry && (seen.has_manifests || !seen.hint.is_empty()) => None,
            Err(error) => return Err(error),
            Ok(None) => return Ok(None),
            Ok(Some((file, metadata))) => {
                let is_in_doubt = version_of(&file.name).is_some_and(|version| {
                    always_checks
                        || Properties::of(&metadata).deletes_old_metadata()
                        || seen.hint.version() > Some(version)
                });
                let is_witness = witness.as_ref().is_some_and(|it| it.name == file.name);
                let is_vouched_for = match &witness {
                    Some(witness) if is_in_doubt => folder.still_has(witness)?,
                    _ => false,
                };
                if is_vouched_for || !is_in_doubt {
                    let has_witness = is_vouched_for || is_witness;
                    return Ok(Some((Current { file, seen, has_witness }, metadata)));
                }
                (!is_witness).then_some(file)
            }
        };
        previous = seen;
    }
    Err(err!(
        Io,
        "{}: its metadata files are deleted faster than they can be read",
        quoted(&folder.location)
    ))
}

/// Lists the folder, or probes it if listing is not allowed.
fn look(
    folder: &MetadataFolder<'_>,
    hint: Result<Hint>,
    witness: Option<&MetadataFile>,
) -> Result<Seen> {
    use io::ErrorKind::{PermissionDenied, Unsupported};
    let (mut names, is_listed) = match (folder.list(), &hint) {
        (Ok(names), _) => (names, true),
        (Err(denied), Ok(hint)) if matches!(denied.kind(), PermissionDenied | Unsupported) => {
            let highest = folder.probe(witness.and_then(|it| version_of(&it.name)), hint)?;
            if highest.is_none() && witness.is_none() {
                let error =
                    Error::from(denied).at("no version hint leads to a file, and listing failed");
                return Err(error.at(quoted(&folder.location)));
            }
            (Vec::from_iter(highest), false)
        }
        (Err(error), _) => return Err(in_file(&folder.location)(error)),
    };
    let has_manifests = names.iter().any(|name| name.ends_with(".avro"));
    names.retain(|name| !name.ends_with(".avro"));
    names.extend(witness.map(|file| file.name.clone()));
    names.sort_unstable();
    names.dedup();
    // A hint that cannot be read matters only if it might name a file that has no version.
    let needs_hint = names.iter().any(|name| is_unversioned(name));
    let hint = if needs_hint { hint? } else { hint.unwrap_or_default() };
    Ok(Seen { hint, names, is_listed, has_manifests })
}

fn is_unversioned(name: &str) -> bool {
    matches!(NameKind::of(name), Some(NameKind::Uuid | NameKind::Other))
}

/// Reads the newest of the files that were seen.
fn choose(
    folder: &MetadataFolder<'_>,
    seen: &Seen,
    witness: Option<&MetadataFile>,
) -> Result<Option<(MetadataFile, TableMetadata)>> {
    let read = |name: &str| {
        let known = witness.filter(|file| file.name == name);
        let file = known.map_or_else(|| folder.read(name), |file| Ok(file.clone()))?;
        let metadata = TableMetadata::from_json(&file.bytes);
        Ok((file, metadata.map_err(in_file(&folder.location_of(name)))?))
    };
    let candidates = candidates(seen).map_err(in_file(&folder.location))?;
    // Each kind of name counts separately, so only the files' contents can compare them.
    let age =
        |metadata: &TableMetadata| (metadata.last_updated_ms(), metadata.last_sequence_number());
    let files = candidates.iter().map(|name| read(name)).collect::<Result<Vec<_>>>()?;
    let Some((file, metadata)) = files.into_iter().max_by_key(|(_, metadata)| age(metadata)) else {
        return Ok(None);
    };
    // A variant of the file's name, such as `v3.backup`, may be a copy or another writer's commit.
    let state = |metadata: &TableMetadata| {
        (age(metadata), metadata.current_snapshot().map(Snapshot::snapshot_id))
    };
    let version = version_of(&file.name).filter(|_| !seen.hint.names(&file.name));
    let is_rival = |name: &&String| version.is_some() && version_of(name) == version;
    for name in seen.names.iter().filter(|name| **name != file.name).filter(is_rival) {
        if state(&read(name)?.1) != state(&metadata) {
            only(&[name, &file.name], SAME_VERSION).map_err(in_file(&folder.location))?;
        }
    }
    let is_stray = |name: &&String| {
        NameKind::of(name) == Some(NameKind::Other) && !candidates.contains(&name.as_str())
    };
    for name in seen.names.iter().filter(is_stray) {
        let is_newer = match read(name) {
            Err(error) if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::NotFound) => false,
            stray => age(&stray?.1) > age(&metadata),
        };
        ensure!(
            !is_newer,
            InvalidInput,
            "{}: {} is newer than {} but its name has no version, so name the file to open",
            quoted(&folder.location),
            quoted(name),
            quoted(&file.name)
        );
    }
    Ok(Some((file, metadata)))
}

/// The newest file of each kind of name.
fn candidates(seen: &Seen) -> Result<Vec<&str>> {
    let names = || seen.names.iter().map(String::as_str);
    let mut candidates = Vec::new();
    for version in [version_of, pointer_version_of] {
        let Some(highest) = names().filter_map(version).max() else { continue };
        let mut rivals = Vec::from_iter(names().filter(|name| version(name) == Some(highest)));
        // Of two files with one version, one is left from a commit that failed.
        let hinted = rivals.iter().copied().find(|name| seen.hint.names(name));
        // `choose` checks that the variants of a standard name are only copies.
        if rivals.iter().any(|name| is_standard(name)) {
            rivals.retain(|name| is_standard(name));
        }
        candidates.extend(hinted.map_or_else(|| only(&rivals, SAME_VERSION), |it| Ok(Some(it)))?);
    }
    candidates.extend(names().find(|name| is_unversioned(name) && seen.hint.names(name)));
    if candidates.is_empty() {
        // A bare uuid counts only in a table whose hint names files. Elsewhere it is uncommitted.
        let hints_by_name = !seen.hint.is_empty() && seen.hint.version().is_none();
        let counts = |name: &&str| match NameKind::of(name) {
            Some(NameKind::Uuid) => hints_by_name,
            kind => kind.is_some(),
        };
        candidates.extend(only(&Vec::from_iter(names().filter(counts)), "have no version")?);
    }
    Ok(candidates)
}

fn only<'a>(names: &[&'a str], problem: &str) -> Result<Option<&'a str>> {
    let [first, second, ..] = names else { return Ok(names.first().copied()) };
    let (first, second) = (quoted(first), quoted(second));
    Err(err!(InvalidInput, "{first} and {second} {problem}, so name the file to open"))
}

pub(crate) fn not_a_table(location: &str) -> Error {
    err!(NotFound, "{}: not a table: it has no metadata file", quoted(location))
}

pub(super) fn read_metadata(
    storage: &dyn Storage,
    location: String,
) -> Result<(String, TableMetadata)> {
    let bytes = storage.read(&location).map_err(in_file(&location))?;
    let metadata = TableMetadata::from_json(&bytes).map_err(in_file(&location))?;
    Ok((location, metadata))
}

/// Reads the current metadata of the table in `folder`, which may also be its metadata folder.
pub(super) fn read_newest(storage: &dyn Storage, folder: &str) -> Result<(String, TableMetadata)> {
    let table = folder.trim_end_matches('/');
    let mut locations = [format!("{table}/metadata"), table.to_owned()];
    if table.ends_with("/metadata") {
        locations.reverse();
    }
    for location in locations {
        let folder = MetadataFolder { storage, location };
        if let Some((current, metadata)) = find_current(&folder, false)? {
            return Ok((folder.location_of(&current.file.name), metadata));
        }
    }
    Err(not_a_table(table))
}
