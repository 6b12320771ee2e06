//! Finding the Parquet files in folders.

use std::collections::HashSet;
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
/// If a folder cannot be listed or holds no Parquet file.
pub fn find_files(
    storage: &dyn Storage,
    locations: &[impl AsRef<str> + Sync],
) -> Result<FoundFiles> {
    let found = in_parallel(storage, locations, |location| {
        files_at(storage, location.as_ref()).map_err(in_file(location.as_ref()))
    })?;
    let (files, others): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let (others, mut seen) = (others.concat(), HashSet::new());
    let warning = others.first().map(|first| {
        let (count, first) = (others.len(), first.escape_debug());
        format!("left out {count} files that are not named like Parquet, such as {first}")
    });
    let locations = files.into_iter().flatten().filter(|it| seen.insert(it.clone())).collect();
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
    paths.retain(|path| !path.starts_with("metadata/") && !path.split('/').any(is_hidden));
    paths.sort_unstable();
    let (files, others): (Vec<_>, _) =
        paths.iter().map(|path| format!("{folder}/{path}")).partition(|it| is_parquet(it));
    ensure!(!files.is_empty(), InvalidInput, "it holds no Parquet file");
    Ok((files, others))
}

/// The paths of the files in `folder`, relative to it.
fn list_local(folder: &Path) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true) {
        let entry = entry.map_err(io::Error::from)?;
        if !entry.file_type().is_dir() {
            let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            let text = path.to_str().ok_or_else(|| err!(InvalidInput, "{path:?} is not UTF-8"))?;
            paths.push(text.replace(std::path::MAIN_SEPARATOR, "/"));
        }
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
    Ok((!listed.is_empty()).then(|| paths.map(String::from).collect()))
}

/// Writers keep markers, checksums and unfinished output under such names.
fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.']) && !name.contains('=')
}

fn is_parquet(location: &str) -> bool {
    let is_text = location.ends_with("/README") || location.ends_with("/LICENSE");
    has_parquet_suffix(location) || (Path::new(location).extension().is_none() && !is_text)
}

fn has_parquet_suffix(location: &str) -> bool {
    let name = location.rsplit('/').next().unwrap_or(location).to_ascii_lowercase();
    name.split('.').skip(1).any(|suffix| matches!(suffix, "parquet" | "parq" | "pq"))
        && !name.ends_with(".tmp")
        && !name.ends_with(".crc")
}
