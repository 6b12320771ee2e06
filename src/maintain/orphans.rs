//! Finding the files in a table's folder that nothing reaches.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use percent_encoding::percent_decode_str;

use crate::catalog::garbage::{delete_all, for_each_live_path, manifests_of, statistics_files};
use crate::catalog::{Catalog, TableId, search_current};
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::storage::{Location, StoredFile, in_file, in_parallel};
use crate::table::{HINT, NameKind, Properties, Table, TableMetadata, now_ms, version_of};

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
pub struct OrphanReport {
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
) -> Result<OrphanReport> {
    let (table, files) = find(catalog, id, options)?;
    let version = |location: &str| version_of(location.rsplit('/').next()?);
    let locations = files.iter().map(|file| &file.location);
    let (mut versions, others): (Vec<_>, Vec<_>) = locations.partition(|it| version(it).is_some());
    let mut failures = delete_all(table.storage(), &others);

    // A directory catalog's commits rely on versions going in ascending order.
    versions.sort_by_key(|location| version(location));
    failures.extend(versions.chunks(1).find_map(|one| delete_all(table.storage(), one).pop()));
    Ok(OrphanReport { files, failures })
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
                elsewhere: HashSet::new(),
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
    /// The locations that it reaches and the listing lacks.
    elsewhere: HashSet<String>,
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
            None => self.elsewhere.insert(location.into()),
        };
    }

    /// A file with the name of one that the table reaches elsewhere is an orphan only if the storage
    /// can tell that the two differ.
    fn orphans(&self, table: &Table, cutoff: i64) -> Result<Vec<StoredFile>> {
        let is_unreached =
            |(path, _): &(&String, _)| !self.reached.contains(&***path) && !is_exempt(path);
        let unreached = Vec::from_iter(self.listed.iter().filter(is_unreached).map(|it| it.1));
        check_owner(table, &unreached)?;
        let old = Vec::from_iter(unreached.into_iter().filter(|file| file.modified_ms < cutoff));

        // A link may lead to a file of any name.
        let (storage, mut linked, mut unresolved) =
            (table.storage(), HashSet::new(), HashMap::new());
        for location in self.elsewhere.iter().take_while(|_| !old.is_empty()) {
            match storage.canonical_location(location) {
                Some(canonical) => _ = linked.insert(canonical),
                None => _ = unresolved.insert(loose_name(location), location),
            }
        }
        let mut orphans = Vec::new();
        for file in old {
            if let Some(other) = unresolved.get(&loose_name(&file.location)) {
                let (file, other) = (quoted(&file.location), quoted(other));
                return Err(err!(
                    InvalidInput,
                    "cannot tell whether {file} is the file that the table spells {other}"
                ));
            }
            if linked.is_empty()
                || storage
                    .canonical_location(&file.location)
                    .is_some_and(|it| !linked.contains(&it))
            {
                orphans.push(file.clone());
            }
        }
        Ok(orphans)
    }
}

/// A catalog may give a new table the folder of one that was renamed, and is still in use.
fn check_owner(table: &Table, files: &[&StoredFile]) -> Result<()> {
    let is_metadata =
        |it: &&&StoredFile| it.location.rsplit('/').next().and_then(NameKind::of).is_some();
    let check = |file: &&&StoredFile| {
        let other = match table.read(&file.location) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => TableMetadata::from_json(&read?).ok(),
        };
        let uuids =
            other.as_ref().and_then(TableMetadata::table_uuid).zip(table.metadata().table_uuid());
        let (name, advice) = (
            quoted(&file.location),
            "if that is no longer in use, delete its metadata files first",
        );
        ensure!(
            uuids.is_none_or(|it| it.0 == it.1),
            InvalidInput,
            "{name} belongs to another table: {advice}"
        );
        Ok(())
    };
    in_parallel(table.storage(), &Vec::from_iter(files.iter().filter(is_metadata)), check).map(drop)
}
