//! Finding the files in a table's folder that nothing reaches.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use percent_encoding::percent_decode_str;

use crate::catalog::garbage::{delete_all, for_each_live_path, manifests_of, statistics_files};
use crate::catalog::{Catalog, TableId, search_current};
use crate::error::{Error, Result, ensure, err, quoted};
use crate::storage::{Location, StoredFile, in_file};
use crate::table::{HINT, NameKind, Properties, Table, now_ms, version_of};

const DEFAULT_AGE_MS: i64 = 3 * 86_400_000;

/// Which files count as orphans.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OrphanOptions {
    older_than_ms: Option<i64>,
}

impl OrphanOptions {
    /// Those that were last written over three days ago.
    pub fn new() -> Self {
        Self::default()
    }

    /// Those last written before this time, in milliseconds since 1970. The files of a commit that
    /// is under way look like orphans, so it must be earlier than the start of every such commit.
    pub fn older_than(self, timestamp_ms: i64) -> Self {
        Self { older_than_ms: Some(timestamp_ms) }
    }
}

/// The outcome of [`delete_orphans`].
#[derive(Debug)]
#[non_exhaustive]
pub struct DeletedOrphans {
    /// The orphans that were found.
    pub files: Vec<StoredFile>,
    /// Why some of them are still there.
    pub failures: Vec<Error>,
}

/// The files under the table's location that nothing reaches, in order. Nothing is changed.
///
/// Metadata files that have left the metadata log are among them. The version hint, any
/// [index](crate::index), and names that start with `_` or `.` are not. The storage must be able to
/// [list all files](crate::Storage::list_all). There is an example in the [module](super).
///
/// # Errors
/// If `gc.enabled` is false, a list or manifest cannot be read, the folder holds another table, or
/// an orphan may be a file that the table spells in another way.
pub fn find_orphans(
    catalog: &(impl Catalog + ?Sized),
    id: &TableId,
    options: &OrphanOptions,
) -> Result<Vec<StoredFile>> {
    find(catalog, id, options).map(|(_, files)| files)
}

/// Finds orphans as [`find_orphans`] does, and deletes them.
///
/// # Errors
/// As for that, and nothing is then deleted.
pub fn delete_orphans(
    catalog: &(impl Catalog + ?Sized),
    id: &TableId,
    options: &OrphanOptions,
) -> Result<DeletedOrphans> {
    let (table, files) = find(catalog, id, options)?;
    let version = |location: &str| version_of(location.rsplit('/').next()?);
    let locations = files.iter().map(|file| &file.location);
    let (mut versions, others): (Vec<_>, Vec<_>) = locations.partition(|it| version(it).is_some());
    let mut failures = delete_all(table.storage(), &others);

    // A directory catalog's commits rely on versions going in ascending order.
    versions.sort_by_key(|location| version(location));
    failures.extend(versions.chunks(1).find_map(|one| delete_all(table.storage(), one).pop()));
    Ok(DeletedOrphans { files, failures })
}

fn find(
    catalog: &(impl Catalog + ?Sized),
    id: &TableId,
    options: &OrphanOptions,
) -> Result<(Table, Vec<StoredFile>)> {
    let cutoff = options.older_than_ms.unwrap_or(now_ms() - DEFAULT_AGE_MS);
    let first = catalog.load_table(id)?;
    Properties::of(first.metadata()).check_gc_enabled()?;
    let folder = first.metadata().location().trim_end_matches('/');
    let listed = list(&first, folder).map_err(in_file(folder))?;

    // Loading again means that whatever was committed during the listing counts as reached.
    search_current(
        || catalog.load_table(id),
        |table| {
            let is_same = table.metadata().table_uuid() == first.metadata().table_uuid();
            ensure!(is_same, Conflict, "the table has been replaced by another");
            let mut search = Search {
                folder: Location::new(folder),
                listed: &listed,
                reached: HashSet::new(),
                elsewhere: HashMap::new(),
            };
            search.walk(table)?;
            let orphans = search.orphans(table, cutoff)?;
            Ok((table.clone(), orphans))
        },
    )
}

/// The files in the folder, by their paths from it.
fn list(table: &Table, folder: &str) -> Result<BTreeMap<String, StoredFile>> {
    let own_metadata = Properties::of(table.metadata()).metadata_folder();
    let files = table.storage().list_all(folder).map_err(|error| match error.kind() {
        io::ErrorKind::Unsupported => err!(Unsupported, "the storage cannot list all files"),
        _ => error.into(),
    })?;
    let mut listed = BTreeMap::new();
    for file in files {
        let location = Location::new(&file.location);
        let outside =
            || err!(Io, "its listing has {}, which is outside it", quoted(&file.location));
        let path = location.strip_prefix(Location::new(folder)).ok_or_else(outside)?;
        if let [_, .., "metadata", name] = path[..]
            && NameKind::of(name).is_some()
            && location.strip_prefix(Location::new(&own_metadata)).is_none_or(|rest| rest.len() > 1)
        {
            let other = quoted(&file.location);
            return Err(err!(InvalidInput, "it holds another table, with the file {other}"));
        }
        listed.insert(path.join("/"), file);
    }
    Ok(listed)
}

/// Hadoop's hidden names, bar those of partitions, and the files of the catalog and of an index.
fn is_exempt(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_hidden = |name: &str| name.starts_with(['_', '.']);
    folders.split('/').any(|folder| is_hidden(folder) && !folder.contains('='))
        || is_hidden(name)
        || name == HINT
        || crate::index::is_index_file(name)
}

/// A file's name, such that spellings which some tool takes for the same are equal.
fn loose_name(location: &str) -> String {
    let name = location.rsplit(['/', '\\']).next().unwrap_or(location);
    percent_decode_str(name).decode_utf8_lossy().replace('+', " ").to_lowercase()
}

struct Search<'a> {
    folder: Location<'a>,
    listed: &'a BTreeMap<String, StoredFile>,
    /// The keys in `listed` of the files that the table reaches.
    reached: HashSet<&'a str>,
    /// The locations that it reaches and the listing lacks, by their loose names.
    elsewhere: HashMap<String, HashSet<String>>,
}

impl Search<'_> {
    fn walk(&mut self, table: &Table) -> Result<()> {
        let metadata = table.metadata();
        self.reach(table.metadata_location());
        metadata.metadata_log()?.iter().for_each(|entry| self.reach(&entry.metadata_file));
        statistics_files(metadata)?.iter().for_each(|(_, location)| self.reach(location));
        metadata
            .snapshots()
            .iter()
            .filter_map(|it| it.manifest_list())
            .for_each(|it| self.reach(it));
        let manifests = manifests_of(table, &Vec::from_iter(metadata.snapshots()), false)?;
        manifests.iter().for_each(|manifest| self.reach(manifest.file.manifest_path()));
        for_each_live_path(table, &manifests, false, |_| true, |path| self.reach(&path))
    }

    fn reach(&mut self, location: &str) {
        let path = Location::new(location).strip_prefix(self.folder).map(|path| path.join("/"));
        match path.and_then(|path| self.listed.get_key_value(&path)) {
            Some((path, _)) => self.reached.insert(path),
            None => self.elsewhere.entry(loose_name(location)).or_default().insert(location.into()),
        };
    }

    /// A file with the name of one that the table reaches elsewhere is an orphan only if the storage
    /// can tell that the two differ.
    fn orphans(&self, table: &Table, cutoff: i64) -> Result<Vec<StoredFile>> {
        let (storage, mut orphans) = (table.storage(), Vec::new());
        let mut resolved = HashMap::new();
        for (path, file) in self.listed {
            if file.modified_ms >= cutoff || self.reached.contains(&**path) || is_exempt(path) {
                continue;
            }
            if let Some((name, others)) = self.elsewhere.get_key_value(&loose_name(path)) {
                let others: &Result<HashSet<_>, _> = resolved.entry(name).or_insert_with(|| {
                    others
                        .iter()
                        .map(|other| storage.canonical_location(other).ok_or(other))
                        .collect()
                });
                let unsafe_with = |other: &String| {
                    let (file, other) = (quoted(&file.location), quoted(other));
                    err!(
                        InvalidInput,
                        "cannot tell whether {file} is the file that the table spells {other}"
                    )
                };
                let others = others.as_ref().map_err(|other| unsafe_with(other))?;
                if storage.canonical_location(&file.location).is_none_or(|it| others.contains(&it))
                {
                    continue;
                }
            }
            orphans.push(file.clone());
        }
        Ok(orphans)
    }
}
