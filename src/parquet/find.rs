//! Finding the Parquet files in folders.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use walkdir::WalkDir;

use crate::error::{Result, ensure, err};
use crate::storage::{Location, Storage, in_file, in_parallel};

/// What [`find_files`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FoundFiles {
    /// The Parquet files, each once. Those of a folder are in order.
    pub locations: Vec<String>,
    /// Says which files were left out because they are not named like Parquet.
    pub warning: Option<String>,
}

/// Replaces each folder among `locations` by the Parquet files in it, at any depth.
///
/// Those are the files with a suffix like `.parquet`, or with none, as Hive and Trino write them.
/// Names that start with `_` or `.` are passed over, and so is a `metadata` folder at the top.
/// Links on the local disk are followed.
///
/// # Errors
/// If a folder cannot be listed or holds no Parquet file, or two locations lead to one file, whose
/// rows a table would then have twice.
pub fn find_files(
    storage: &dyn Storage,
    locations: &[impl AsRef<str> + Sync],
) -> Result<FoundFiles> {
    let found = in_parallel(storage, locations, |location| {
        files_at(storage, location.as_ref()).map_err(in_file(location.as_ref()))
    })?;
    let (files, others): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let (mut locations, mut seen, mut by_target) = (files.concat(), HashSet::new(), HashMap::new());
    locations.retain(|location| seen.insert(location.clone()));
    for location in &locations {
        let target = storage.canonical_location(location);
        if let Some(other) = target.and_then(|target| by_target.insert(target, location)) {
            return Err(err!(InvalidInput, "{location:?} and {other:?} are one file"));
        }
    }
    let warning = match &others.concat()[..] {
        [] => None,
        [only] => Some(format!("left out {only:?}, which is not named like Parquet")),
        all @ [first, ..] => Some(format!(
            "left out {} files that are not named like Parquet, such as {first:?}",
            all.len()
        )),
    };
    Ok(FoundFiles { locations, warning })
}

/// The Parquet files at a location, and the other files there that are not hidden.
fn files_at(storage: &dyn Storage, location: &str) -> Result<(Vec<String>, Vec<String>)> {
    let folder = location.trim_end_matches('/');
    let listed = match Location::new(location).local_path() {
        Some(path) => path.is_dir().then(|| list_local(path)).transpose()?,
        None => list_remote(storage, folder)?,
    };
    let Some(mut paths) = listed else { return Ok((vec![folder.into()], Vec::new())) };
    paths.sort_unstable();
    let (files, others): (Vec<_>, _) =
        paths.iter().map(|path| format!("{folder}/{path}")).partition(|it| is_parquet(it));
    ensure!(!files.is_empty(), InvalidInput, "it holds no Parquet file");
    Ok((files, others))
}

/// The paths of the files in `folder` that are not hidden, relative to it.
fn list_local(folder: &Path) -> Result<Vec<String>> {
    let inside = |path: &Path| {
        let path = path.strip_prefix(folder).unwrap_or(path);
        path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    };
    let (mut paths, walk) = (Vec::new(), WalkDir::new(folder).follow_links(true).into_iter());
    for entry in walk.filter_entry(|entry| !is_hidden(&inside(entry.path()))) {
        let entry = match entry {
            // A broken link fails before its name is looked at.
            Err(error) if error.path().is_some_and(|path| is_hidden(&inside(path))) => continue,
            entry => entry.map_err(io::Error::from)?,
        };
        let path = entry.path();
        // An empty file with no suffix is a marker, such as `DONE`.
        if entry.file_type().is_dir() || (path.extension().is_none() && path.metadata()?.len() == 0)
        {
            continue;
        }
        ensure!(path.to_str().is_some(), InvalidInput, "{path:?} is not UTF-8");
        paths.push(inside(path));
    }
    Ok(paths)
}

/// The same in an object store, or `None` if it is no folder. Spark names its folders like files.
fn list_remote(storage: &dyn Storage, folder: &str) -> Result<Option<Vec<String>>> {
    if has_parquet_suffix(folder) && storage.size(folder).is_ok() {
        return Ok(None);
    }
    let listed = storage.list_all(folder)?;
    // An empty object marks a folder.
    let files = listed.iter().filter(|it| it.size > 0);
    let paths = files.filter_map(|it| it.location.strip_prefix(folder)?.strip_prefix('/'));
    Ok((!listed.is_empty()).then(|| paths.filter(|it| !is_hidden(it)).map(String::from).collect()))
}

/// Writers keep markers, checksums and unfinished output under such names.
fn is_hidden(path: &str) -> bool {
    path.split('/').next() == Some("metadata")
        || path.split('/').any(|name| name.starts_with(['_', '.']) && !name.contains('='))
}

fn is_parquet(location: &str) -> bool {
    let is_text = location.ends_with("/README") || location.ends_with("/LICENSE");
    has_parquet_suffix(location) || (Path::new(location).extension().is_none() && !is_text)
}

/// Some writers name the codec last. Any other suffix marks a backup, a checksum or unfinished output.
fn has_parquet_suffix(location: &str) -> bool {
    const CODECS: [&str; 8] = ["br", "brotli", "gz", "gzip", "lz4", "snappy", "zst", "zstd"];
    let name = location.rsplit('/').next().unwrap_or(location).to_ascii_lowercase();
    let mut suffixes = name.split_once('.').map_or("", |it| it.1).rsplit('.');
    matches!(suffixes.find(|it| !CODECS.contains(it)), Some("parquet" | "parq" | "pq"))
}
