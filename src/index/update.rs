//! Creating an index, and bringing it up to date.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;

use super::build::{TableTypes, build};
use super::location::Index;
use super::page::Page;
use super::root::{ROOT_NAME, Root, SegmentRef, is_root, segment_name, segment_time_ms};
use super::segment::{IndexedManifest, ManifestRecord, read_segment, write_segment};
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::expr::{Column, column_id};
use crate::storage::{Storage, cores, for_each_in_order, in_file, on_threads};
use crate::table::{ListedManifest, Table, now_ms};
use crate::walk::KeyColumns;

/// A segment is put together in memory, so it is closed at about this size.
const SEGMENT_BYTES: u64 = 48 << 20;

/// An update checks every page of a segment up to this size, and only the end of a larger one.
const MAX_CHECKED_BYTES: u64 = 4 << 20;

/// More would only take memory, since each thread holds a manifest.
const MAX_THREADS: usize = 16;

/// A segment that no root names may belong to an update that is still running, until it is this old.
const MIN_ORPHAN_AGE_MS: i64 = 3_600_000;

/// An update starts again if another has replaced the root meanwhile, or it finds damage late.
const MAX_ATTEMPTS: usize = 8;

/// How an index is built. By default it has the metrics of every column.
///
/// ```
/// use iceberg_manifest::{Column, index::IndexOptions};
///
/// let options = IndexOptions::new().columns([Column::new("order_id")]);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct IndexOptions {
    columns: Option<Vec<Column>>,
    rebuilds: bool,
    threads: Option<usize>,
    /// Whether this is the update after a commit, which must be quick and change no setting.
    follows_commit: bool,
}

impl IndexOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Indexes only these columns of the current schema. A scan that needs the metrics of another
    /// reads the manifests. If the index has other columns than these, it is built anew.
    pub fn columns(self, columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: Some(columns.into_iter().collect()), ..self }
    }

    /// Builds the index anew, whatever is there. This repairs any damage that a scan has warned of.
    pub fn rebuild(self, rebuilds: bool) -> Self {
        Self { rebuilds, ..self }
    }

    /// How many threads read manifests: by default one for each core, or more on slow storage.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    pub(crate) fn after_commit() -> Self {
        Self { follows_commit: true, ..Self::default() }
    }
}

/// What an update of an index did, and what the index holds now.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let (index, options) = (index::Index::of(table.metadata()), index::IndexOptions::new());
/// assert_eq!(table.update_index(&index, &options)?.manifests_added, 2);
/// assert_eq!(table.update_index(&index, &options)?.manifests_added, 0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexReport {
    /// The manifests in the index.
    pub manifests: u64,
    /// The manifests that were read and added.
    pub manifests_added: u64,
    /// The manifests that were dropped, because no snapshot has them any more.
    pub manifests_dropped: u64,
    /// The manifests that were read but left out, because their length or counts are not what the
    /// manifest list says. Scans read those as they would without an index.
    pub manifests_left_out: u64,
    /// The files of the index, apart from its root.
    pub segments: u64,
    /// The size of all its files.
    pub bytes: u64,
    /// The damage that was found in the index and repaired.
    pub warnings: Vec<String>,
}

impl Table {
    /// Creates or updates an index, so that it has the manifests of every branch and tag. It reads
    /// only the manifests that are new, and drops those that no snapshot has any more.
    ///
    /// It is safe to stop this at any point, and to run it beside scans, commits and other updates.
    /// The storage must be able to [overwrite](crate::Storage::overwrite) a file. There is an
    /// example in the [module](crate::index).
    ///
    /// # Errors
    /// If a column is unknown, a manifest is damaged, a file cannot be read or written, or the
    /// folder has the index of another table or of a later release. The index is then as it was.
    pub fn update_index(&self, index: &Index, options: &IndexOptions) -> Result<IndexReport> {
        let storage = index.storage(self.storage());
        let mut update = Update {
            table: self,
            index,
            storage,
            options,
            report: IndexReport::default(),
            written: Vec::new(),
            unreadable: Vec::new(),
        };
        let (old, new) = update.prepare().inspect_err(|_| update.delete(&update.written))?;
        let (root, location) = (new.to_bytes(), index.file(ROOT_NAME));
        if old.as_ref() != Some(&new) {
            // After an error the new root may be there all the same, so its segments must stay.
            storage.overwrite(&location, &root).map_err(in_file(&location))?;
        }
        update.delete_unused(old.unwrap_or_default(), &new);
        let bytes = new.segments.iter().map(|it| it.length).sum::<u64>() + root.len() as u64;
        Ok(IndexReport { segments: new.segments.len() as u64, bytes, ..update.report })
    }
}

struct Update<'a> {
    table: &'a Table,
    index: &'a Index,
    storage: &'a dyn Storage,
    options: &'a IndexOptions,
    report: IndexReport,
    /// The names of the segments written so far.
    written: Vec<String>,
    /// The segments that passed the quick check but could not be read whole, and why.
    unreadable: Vec<(String, String)>,
}

/// A segment, and what it lists.
type Listed = (SegmentRef, Vec<ManifestRecord>);

impl Update<'_> {
    /// Returns the root that is there, if it can be read, and the one that is to replace it.
    fn prepare(&mut self) -> Result<(Option<Root>, Root)> {
        let (mut attempts, mut stored) = (0, self.read_root()?);
        loop {
            (attempts, self.report) = (attempts + 1, IndexReport::default());
            let (old, unreadable) = (self.parse_root(stored.as_deref())?, self.unreadable.len());
            let new = self.write_segments(old.as_ref());
            // Another update deletes the segments that it has merged, so the new root must not be
            // made from the root before. The window that remains can only cost a warning.
            let before = std::mem::replace(&mut stored, self.read_root()?);
            if attempts == MAX_ATTEMPTS || (before == stored && self.unreadable.len() == unreadable)
            {
                return Ok((old, new?));
            }
        }
    }

    fn write_segments(&mut self, old: Option<&Root>) -> Result<Root> {
        let metadata = self.table.metadata();
        let ids = |columns: &Vec<Column>| {
            let ids = columns.iter().map(|column| column_id(metadata.current_schema(), column));
            ids.collect::<Result<BTreeSet<_>>>().map(Vec::from_iter)
        };
        let mut columns = self.options.columns.as_ref().map(ids).transpose()?;
        let table_uuid = metadata.table_uuid().unwrap_or_default().into();
        let ours = old.filter(|old| old.table_uuid == table_uuid);
        if let Some(old) = ours.filter(|_| self.options.follows_commit) {
            columns.clone_from(&old.columns);
        }
        let reusable = ours.filter(|old| old.columns == columns && !self.options.rebuilds);
        let listed = self.check_segments(reusable.map_or(&[], |old| &old.segments))?;

        let mut wanted = self.manifests_of_refs()?;
        let needed = self.needed(&listed, &wanted)?;
        let indexed: HashMap<_, _> = listed
            .iter()
            .flat_map(|it| &it.1)
            .map(|it| (it.location.as_str(), it.header))
            .collect();
        let is_indexed = |it: &ListedManifest| {
            indexed.get(it.file.manifest_path()).is_some_and(|header| header.describes(&it.file))
        };
        wanted.retain(|manifest| !is_indexed(manifest));

        let mut segments = Vec::new();
        for (segment, records) in &listed {
            let kept = records.iter().filter(|it| needed.contains(&it.location)).count();
            self.report.manifests += kept as u64;
            self.report.manifests_dropped += (records.len() - kept) as u64;
            if kept == records.len() {
                segments.push(segment.clone());
            } else if kept > 0 {
                let mut manifests = self.read_to_copy(segment)?;
                manifests.retain(|(location, _)| needed.contains(location));
                segments.push(self.write(&manifests)?);
            }
        }
        self.add(&wanted, columns.as_deref(), &mut segments)?;
        self.merge_newest(&mut segments)?;
        Ok(Root { table_uuid, columns, segments })
    }

    fn read_root(&self) -> Result<Option<Vec<u8>>> {
        let location = self.index.file(ROOT_NAME);
        match self.storage.read(&location) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(in_file(&location)),
        }
    }

    fn parse_root(&mut self, bytes: Option<&[u8]>) -> Result<Option<Root>> {
        let Some(bytes) = bytes else { return Ok(None) };
        // A folder that the caller named may hold any file of that name.
        let names = || self.storage.list(self.index.folder()).unwrap_or_default();
        let has_segments = || names().iter().any(|name| segment_time_ms(name).is_some());
        ensure!(
            is_root(bytes) || self.options.rebuilds || !self.index.is_expected || has_segments(),
            InvalidInput,
            "{} is not the root of an index, and only a rebuild replaces it",
            quoted(self.index.file(ROOT_NAME))
        );
        let root = match Root::parse(bytes).map_err(in_file(&self.index.file(ROOT_NAME))) {
            Err(error) if error.kind() == ErrorKind::Unsupported && !self.options.rebuilds => {
                return Err(error);
            }
            parsed => self.unless_damaged(parsed),
        };
        let table_uuid = self.table.metadata().table_uuid().unwrap_or_default();
        let is_ours = root.as_ref().is_none_or(|root| root.table_uuid == table_uuid);
        // In the table's own folder, such an index is left from a table that was dropped.
        ensure!(
            is_ours || self.options.rebuilds || !self.index.is_expected,
            InvalidInput,
            "{} has the index of another table, which only a rebuild replaces",
            quoted(self.index.folder())
        );
        Ok(root)
    }

    /// The segments that are sound, as far as a quick check shows.
    fn check_segments(&mut self, segments: &[SegmentRef]) -> Result<Vec<Listed>> {
        let check = |segment: &SegmentRef| {
            if let Some((_, error)) = self.unreadable.iter().find(|it| it.0 == segment.name) {
                return Err(err!(Corrupt, "{error}"));
            }
            if segment.length <= MAX_CHECKED_BYTES && !self.options.follows_commit {
                self.read_whole(segment)?;
            }
            let (location, page) = (self.index.file(&segment.name), segment.manifests);
            let bytes = self.storage.read_range(&location, page.offset, page.length.into());
            let page =
                bytes.map_err(Error::from).and_then(|it| page.extract(&Page::new(it), page.offset));
            page.and_then(|page| ManifestRecord::parse_all(&page)).map_err(in_file(&location))
        };
        let checked = on_threads(self.storage.concurrency(), segments, |it| Ok(check(it)))?;
        let mut listed = Vec::new();
        for (segment, records) in segments.iter().zip(checked) {
            match records {
                // Storage that is down for a moment is no reason to build everything again.
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                records => {
                    listed.extend(self.unless_damaged(records).map(|it| (segment.clone(), it)))
                }
            }
        }
        Ok(listed)
    }

    /// The manifests of every branch and tag, each once.
    fn manifests_of_refs(&self) -> Result<Vec<ListedManifest>> {
        let metadata = self.table.metadata();
        let (mut snapshots, mut locations, mut all) = (HashSet::new(), HashSet::new(), Vec::new());
        let heads = metadata.refs().values().filter_map(|it| metadata.snapshot(it.snapshot_id()));
        for head in metadata.current_snapshot().into_iter().chain(heads) {
            if snapshots.insert(head.snapshot_id()) {
                let mut manifests = self.table.manifests(head)?;
                manifests.retain(|it| {
                    !it.is_inline && locations.insert(it.file.manifest_path().to_owned())
                });
                all.append(&mut manifests);
            }
        }
        Ok(all)
    }

    /// The locations of the indexed manifests that some snapshot has, given those of the refs.
    fn needed(&self, listed: &[Listed], of_refs: &[ListedManifest]) -> Result<HashSet<String>> {
        let metadata = self.table.metadata();
        let of_refs: HashMap<_, _> =
            of_refs.iter().map(|it| (it.file.manifest_path(), &it.file)).collect();
        let (mut needed, mut doubtful) = (HashSet::new(), HashSet::new());
        for ManifestRecord { location, header, .. } in listed.iter().flat_map(|it| &it.1) {
            match of_refs.get(location.as_str()) {
                Some(file) => needed.extend(header.describes(file).then(|| location.clone())),
                // The snapshot that added a manifest has it, so most need no list to be read.
                None if self.options.follows_commit
                    || metadata.snapshot(header.added_snapshot_id).is_some() =>
                {
                    needed.insert(location.clone());
                }
                None => _ = doubtful.insert(location.clone()),
            }
        }
        for snapshot in metadata.snapshots() {
            if doubtful.is_empty() {
                break;
            }
            // A snapshot whose list is gone cannot be scanned, and so needs nothing.
            let manifests = match self.table.manifests(snapshot) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                manifests => manifests?,
            };
            needed.extend(manifests.iter().filter_map(|it| doubtful.take(it.file.manifest_path())));
        }
        Ok(needed)
    }

    /// Reads `manifests`, and writes them into new segments.
    fn add(
        &mut self,
        manifests: &[ListedManifest],
        columns: Option<&[i32]>,
        segments: &mut Vec<SegmentRef>,
    ) -> Result<()> {
        let (table, key_columns) = (self.table, KeyColumns::of(self.table.metadata()));
        let types = TableTypes { specs: table.metadata().specs(), columns: &key_columns };
        let read = |manifest: &ListedManifest| {
            let location = manifest.file.manifest_path();
            build(manifest, &table.read(location)?, types, columns).map_err(in_file(location))
        };
        let default_threads = || cores().max(table.storage().concurrency()).min(MAX_THREADS);
        let threads = self.options.threads.unwrap_or_else(default_threads);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for_each_in_order(
            threads,
            threads.saturating_mul(2),
            manifests,
            read,
            |manifest, built| {
                let Some(columnar) = built? else {
                    self.report.manifests_left_out += 1;
                    return Ok(());
                };
                self.report.manifests += 1;
                self.report.manifests_added += 1;
                bytes += columnar.page_bytes() as u64;
                batch.push((manifest.file.manifest_path().to_owned(), columnar));
                if bytes >= SEGMENT_BYTES {
                    segments.push(self.write(&std::mem::take(&mut batch))?);
                    bytes = 0;
                }
                Ok(())
            },
        )?;
        if !batch.is_empty() {
            segments.push(self.write(&batch)?);
        }
        Ok(())
    }

    /// Merges the newest segments while each is at most twice the size of those after it. Sizes
    /// then halve from one small segment to the next, so there are few of them, and a page is
    /// copied only a logarithmic number of times.
    fn merge_newest(&mut self, segments: &mut Vec<SegmentRef>) -> Result<()> {
        let mut total = 0;
        let joins = |segment: &&SegmentRef| {
            let fits = total == 0
                || (segment.length <= 2 * total && segment.length + total <= SEGMENT_BYTES);
            total += segment.length;
            fits
        };
        let count = segments.iter().rev().take_while(joins).count();
        if count > 1 {
            let mut manifests = Vec::new();
            for segment in segments.drain(segments.len() - count..).rev() {
                manifests.append(&mut self.read_to_copy(&segment)?);
            }
            segments.push(self.write(&manifests)?);
        }
        Ok(())
    }

    /// If the segment turns out to be damaged, the next attempt does without it.
    fn read_to_copy(&mut self, segment: &SegmentRef) -> Result<Vec<IndexedManifest>> {
        let read = self.read_whole(segment);
        if let Some(error) = read.as_ref().err().filter(|error| error.kind() != ErrorKind::Io) {
            self.unreadable.push((segment.name.clone(), error.to_string()));
        }
        read
    }

    fn read_whole(&self, segment: &SegmentRef) -> Result<Vec<IndexedManifest>> {
        let location = self.index.file(&segment.name);
        let bytes = self.storage.read(&location).map_err(in_file(&location))?;
        read_segment(&Page::new(bytes), segment).map_err(in_file(&location))
    }

    fn write(&mut self, manifests: &[IndexedManifest]) -> Result<SegmentRef> {
        let (bytes, segment) = write_segment(segment_name(now_ms()), manifests)?;
        let location = self.index.file(&segment.name);
        self.written.push(segment.name.clone());
        self.storage.create(&location, &bytes).map_err(in_file(&location))?;
        Ok(segment)
    }

    /// Deletes the segments that the new root does not name, unless another update may need them.
    fn delete_unused(&self, old: Root, new: &Root) {
        let mut names = Vec::from_iter(old.segments.into_iter().map(|segment| segment.name));
        names.extend_from_slice(&self.written);
        if !self.options.follows_commit {
            let limit = now_ms() - MIN_ORPHAN_AGE_MS;
            let all = self.storage.list(self.index.folder()).unwrap_or_default().into_iter();
            names.extend(all.filter(|name| segment_time_ms(name).is_some_and(|time| time < limit)));
        }
        names.sort_unstable();
        names.dedup();
        names.retain(|name| new.segments.iter().all(|segment| segment.name != *name));
        self.delete(&names);
    }

    /// A segment that stays is deleted by a later update.
    fn delete(&self, names: &[String]) {
        names.iter().for_each(|name| _ = self.storage.delete(&self.index.file(name)));
    }

    fn unless_damaged<T>(&mut self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.report.warnings.push(error.to_string())).ok()
    }
}
