//! Keeping the columnar form of manifests in memory.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use lru::LruCache;
use smallvec::SmallVec;

use super::column::ColumnPage;
use super::columnar::Columnar;
use super::header::{FileTotals, Header};
use super::page::Page;
use super::summary::Summary;
use crate::manifest::{FieldSummary, ManifestFile};
use crate::table::{ListedManifest, ManifestList, Snapshot, TableMetadata};

/// Keeps manifests and manifest lists in memory, so that later scans neither read nor inflate them.
/// Tasks are the same with and without a cache.
///
/// For each manifest it holds what tasks need, about 110 bytes for each file, and the metrics of
/// only the columns that scans have used, 5 to 50 bytes for each file and column. When it is full,
/// it drops the manifests that were used least recently. It keeps their ranges for as long as it
/// can, since a few hundred bytes of those can rule a whole manifest out.
///
/// Manifests never change, so keep one cache for all scans, snapshots and tables. Clones share it.
/// If several blocking scans miss the same manifest at once, one reads it for all.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let cache = ManifestCache::new(256 << 20);
/// for opened in [1, 0] {
///     let mut tasks = table.scan().filter("id = 50".parse()?).cache(&cache).plan()?;
///     assert_eq!(tasks.by_ref().count(), 1);
///     assert_eq!(tasks.report().data.manifests_opened, opened);
/// }
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct ManifestCache(Arc<Mutex<Inner>>);

struct Inner {
    contents: Tier<Contents>,
    summaries: Tier<Summaries>,
    max_bytes: usize,
    /// The manifests that some scan is reading now, by their location, length and snapshot id.
    reads: HashMap<ReadKey, Weak<SharedRead>>,
}

type ReadKey = (String, i64, i64);

enum Contents {
    Manifest(Arc<Columnar>),
    List(ListKey, Arc<ManifestList>),
}

/// The summaries of a manifest's columns, in the order of their ids.
struct Summaries(Header, Box<[(i32, Box<[u8]>)]>);

/// What tells a manifest list from that of a recreated table at the same location.
#[derive(Clone, PartialEq)]
pub(crate) struct ListKey {
    table_uuid: Option<String>,
    snapshot_id: i64,
    timestamp_ms: i64,
}

impl ListKey {
    pub(crate) fn new(table: &TableMetadata, snapshot: &Snapshot) -> Self {
        let (snapshot_id, timestamp_ms) = (snapshot.snapshot_id(), snapshot.timestamp_ms());
        Self { table_uuid: table.table_uuid().map(Into::into), snapshot_id, timestamp_ms }
    }
}

/// A manifest that scans are reading at the same time. Whichever comes first does each step while
/// the others wait. No lock is held between the steps, so a scan that pauses holds up no other.
pub(crate) struct SharedRead {
    pub(crate) bytes: Mutex<Option<Page>>,
    pub(crate) building: Mutex<()>,
    cache: ManifestCache,
    key: ReadKey,
}

impl Drop for SharedRead {
    fn drop(&mut self) {
        let reads = &mut self.cache.lock().reads;
        // A new read may have taken this one's key already.
        if reads.get(&self.key).is_some_and(|read| read.strong_count() == 0) {
            reads.remove(&self.key);
        }
        if reads.is_empty() {
            reads.shrink_to_fit();
        }
    }
}

/// What an allocator adds to each allocation.
const ALLOCATION_BYTES: usize = 24;

/// A bucket has two pointers and a tag, and the hash table may be under a quarter full.
const SLOT_BYTES: usize = 5 * size_of::<[usize; 2]>();

/// Values by location, with the memory that each takes.
struct Tier<T> {
    values: LruCache<Box<str>, (T, usize)>,
    value_bytes: usize,
    /// The most values that it has held since it was last empty. Its hash table never shrinks.
    slots: usize,
}

impl<T> Tier<T> {
    fn new() -> Self {
        Self { values: LruCache::unbounded(), value_bytes: 0, slots: 0 }
    }

    fn bytes(&self) -> usize {
        self.value_bytes + self.slots * SLOT_BYTES
    }

    fn get(&mut self, location: &str) -> Option<&T> {
        self.values.get(location).map(|(value, _)| value)
    }

    /// Adds a value that has `heap_bytes` outside itself, unless it alone is over `max_bytes`.
    fn put(&mut self, location: &str, value: T, heap_bytes: usize, max_bytes: usize) {
        // Each node of the LRU list also has two links.
        let node = size_of::<(Box<str>, (T, usize), [usize; 2])>();
        let bytes = node + location.len() + 2 * ALLOCATION_BYTES + heap_bytes;
        if bytes + SLOT_BYTES <= max_bytes {
            let old = self.values.put(location.into(), (value, bytes));
            self.value_bytes = self.value_bytes + bytes - old.map_or(0, |(_, bytes)| bytes);
            self.slots = self.slots.max(self.values.len());
        }
    }

    /// Drops the value that was used least recently. False if there is none.
    fn evict(&mut self) -> bool {
        let Some((_, (_, bytes))) = self.values.pop_lru() else { return false };
        self.value_bytes -= bytes;
        if self.values.is_empty() {
            *self = Self::new();
        }
        true
    }
}

impl Inner {
    fn bytes(&self) -> usize {
        self.contents.bytes() + self.summaries.bytes()
    }

    fn shrink(&mut self) {
        while self.bytes() > self.max_bytes && (self.contents.evict() || self.summaries.evict()) {}
    }

    fn manifest(&mut self, listed: &ManifestFile) -> Option<&Arc<Columnar>> {
        match self.contents.get(listed.manifest_path())? {
            Contents::Manifest(columnar) if columnar.header.describes(listed) => Some(columnar),
            _ => None,
        }
    }

    fn summaries(&mut self, listed: &ManifestFile) -> &[(i32, Box<[u8]>)] {
        let found = self.summaries.get(listed.manifest_path());
        found.filter(|it| it.0.describes(listed)).map_or(&[], |it| &it.1)
    }
}

impl ManifestCache {
    /// An empty cache that holds at most `max_bytes` of memory.
    pub fn new(max_bytes: usize) -> Self {
        let (contents, summaries, reads) = (Tier::new(), Tier::new(), HashMap::new());
        Self(Arc::new(Mutex::new(Inner { contents, summaries, max_bytes, reads })))
    }

    /// How many bytes of memory the cache holds now.
    pub fn bytes(&self) -> usize {
        self.lock().bytes()
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Passes `take` the summary of each of these columns over the manifest.
    pub(crate) fn with_summaries<T>(
        &self,
        listed: &ManifestFile,
        ids: impl Iterator<Item = i32>,
        take: impl FnOnce(&[Summary<'_>]) -> T,
    ) -> T {
        let mut inner = self.lock();
        let summaries = inner.summaries(listed);
        take(&SmallVec::<[_; 8]>::from_iter(ids.map(|id| {
            let index = summaries.binary_search_by_key(&id, |summary| summary.0);
            index.map_or(Summary::default(), |index| Summary(&summaries[index].1))
        })))
    }

    pub(crate) fn totals(&self, listed: &ManifestFile) -> Option<FileTotals> {
        let inner = &mut *self.lock();
        let of_summaries = inner.summaries.get(listed.manifest_path()).map(|it| it.0);
        let header = of_summaries.or_else(|| Some(inner.manifest(listed)?.header))?;
        header.totals.filter(|_| header.describes(listed))
    }

    /// The manifest, if the cache has it with all of these columns.
    pub(crate) fn manifest(&self, listed: &ManifestFile, columns: &[i32]) -> Option<Arc<Columnar>> {
        self.lock().manifest(listed).filter(|it| it.has_columns(columns)).cloned()
    }

    /// Adds a manifest, together with the other columns that the cache has of it.
    pub(crate) fn insert(&self, listed: &ManifestFile, mut columnar: Columnar) -> Arc<Columnar> {
        let (inner, location) = (&mut *self.lock(), listed.manifest_path());
        columnar.columns.extend(inner.manifest(listed).iter().flat_map(|old| old.columns.clone()));
        let summary = |(id, page): &(i32, Page)| (*id, ColumnPage::summary_of(page).0.into());
        let mut summaries = Vec::from_iter(columnar.columns.iter().map(summary));
        summaries.extend_from_slice(inner.summaries(listed));
        keep_first_of_each_id(&mut columnar.columns);
        keep_first_of_each_id(&mut summaries);

        if !summaries.is_empty() {
            let each = size_of::<(i32, Box<[u8]>)>() + ALLOCATION_BYTES;
            let bytes = summaries.iter().map(|it| each + it.1.len()).sum();
            let summaries = Summaries(columnar.header, summaries.into());
            inner.summaries.put(location, summaries, bytes, inner.max_bytes);
        }
        let (bytes, columnar) = (manifest_bytes(&columnar), Arc::new(columnar));
        inner.contents.put(
            location,
            Contents::Manifest(Arc::clone(&columnar)),
            bytes,
            inner.max_bytes,
        );
        inner.shrink();
        columnar
    }

    pub(crate) fn list(&self, location: &str, key: &ListKey) -> Option<Arc<ManifestList>> {
        match self.lock().contents.get(location)? {
            Contents::List(cached, list) if cached == key => Some(Arc::clone(list)),
            _ => None,
        }
    }

    pub(crate) fn insert_list(&self, location: &str, key: ListKey, list: Arc<ManifestList>) {
        let (inner, bytes) = (&mut *self.lock(), list_bytes(&list));
        inner.contents.put(location, Contents::List(key, list), bytes, inner.max_bytes);
        inner.shrink();
    }

    /// Joins the other scans that are reading this manifest.
    pub(crate) fn shared_read(&self, listed: &ManifestFile) -> Arc<SharedRead> {
        let key =
            (listed.manifest_path().into(), listed.manifest_length(), listed.added_snapshot_id());
        let reads = &mut self.lock().reads;
        reads.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (bytes, building) = Default::default();
            let read =
                Arc::new(SharedRead { bytes, building, cache: self.clone(), key: key.clone() });
            reads.insert(key, Arc::downgrade(&read));
            read
        })
    }
}

fn keep_first_of_each_id<T>(items: &mut Vec<(i32, T)>) {
    items.sort_by_key(|item| item.0);
    items.dedup_by_key(|item| item.0);
    items.shrink_to_fit();
}

fn manifest_bytes(columnar: &Columnar) -> usize {
    // Each column, the rows and the hashes have a shared buffer, which takes two allocations.
    let buffer = size_of::<(Vec<u8>, [usize; 2])>() + 2 * ALLOCATION_BYTES;
    columnar.page_bytes()
        + (columnar.columns.len() + 2) * buffer
        + columnar.columns.capacity() * size_of::<(i32, Page)>()
        + columnar.row_pages.capacity() * size_of::<Page>()
        + size_of::<(Columnar, [usize; 2])>()
        + 3 * ALLOCATION_BYTES
}

fn list_bytes(list: &ManifestList) -> usize {
    let allocated = |bytes: Option<&[u8]>| bytes.map_or(0, |it| it.len() + ALLOCATION_BYTES);
    let summary = |it: &FieldSummary| allocated(it.lower_bound()) + allocated(it.upper_bound());
    let manifest = |ListedManifest { file, .. }: &ListedManifest| {
        let summaries = file.partitions().unwrap_or_default();
        // A short vector has room for at least four.
        summaries.len().next_power_of_two().max(4) * size_of::<FieldSummary>()
            + summaries.iter().map(summary).sum::<usize>()
            + file.manifest_path().len()
            + allocated(file.key_metadata())
            + 2 * ALLOCATION_BYTES
    };
    list.manifests.capacity() * size_of::<ListedManifest>()
        + list.manifests.iter().map(manifest).sum::<usize>()
        + list.warnings.iter().map(String::capacity).sum::<usize>()
        + size_of::<(ManifestList, [usize; 2])>()
        + 8 * ALLOCATION_BYTES
}

impl fmt::Debug for ManifestCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inner = self.lock();
        f.debug_struct("ManifestCache")
            .field("bytes", &inner.bytes())
            .field("max_bytes", &inner.max_bytes)
            .finish()
    }
}
