//! A cache of the column bounds of whole manifests.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lru::LruCache;

use crate::expr::{BoundFilter, Range};
use crate::manifest::ManifestFile;
use crate::types::Type;

/// Remembers, for each manifest that a scan opened, the combined bounds and counts of the columns
/// that it filtered on. A later scan can then skip the manifest unopened, though the manifest list
/// has no summary of those columns. Tasks are the same with and without a cache.
///
/// Manifests never change, so keep one cache for all scans, snapshots and tables. Clones share it.
/// It takes about 400 bytes for a manifest and 130 for each further column.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let cache = ManifestCache::new(16 << 20);
/// for skipped in [0, 1] {
///     let mut tasks = table.scan().filter("id = 500".parse()?).cache(&cache).plan()?;
///     assert!(tasks.next().is_none());
///     assert_eq!(tasks.report().data.manifests_skipped_by_cache, skipped);
/// }
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct ManifestCache(Arc<Mutex<Inner>>);

struct Inner {
    manifests: LruCache<Box<str>, CachedManifest>,
    cached_bytes: usize,
    /// The most manifests that the cache has ever held, since its hash table never shrinks.
    slots: usize,
    max_bytes: usize,
}

impl Inner {
    /// The cache's memory, with a hash table that has room for this many manifests.
    fn bytes(&self, manifests: usize) -> usize {
        self.cached_bytes + self.slots.max(manifests) * SLOT_BYTES
    }
}

struct CachedManifest {
    /// The manifest's length and snapshot id, because a table that is recreated may reuse a location.
    identity: (i64, i64),
    columns: Box<[CachedColumn]>,
}

/// A column's range over a manifest. It holds only for this type, since bounds decode differently
/// after a promotion.
#[derive(Clone)]
struct CachedColumn {
    id: i32,
    field_type: Type,
    range: Range<'static>,
}

/// What an allocator adds to each allocation.
const ALLOCATION_BYTES: usize = 24;

/// A bucket has two pointers and a tag, and the hash table may be under a quarter full.
const SLOT_BYTES: usize = 5 * size_of::<[usize; 2]>();

fn identity(manifest: &ManifestFile) -> (i64, i64) {
    (manifest.manifest_length(), manifest.added_snapshot_id())
}

impl CachedManifest {
    fn bytes(&self, location: &str) -> usize {
        // Each node of the LRU list also has two links.
        let node = size_of::<(Box<str>, Self, [usize; 2])>();
        let column = |column: &CachedColumn| match column.range.heap_bytes() {
            0 => size_of::<CachedColumn>(),
            heap => size_of::<CachedColumn>() + heap + 2 * ALLOCATION_BYTES,
        };
        node + location.len()
            + 3 * ALLOCATION_BYTES
            + self.columns.iter().map(column).sum::<usize>()
    }
}

impl ManifestCache {
    /// An empty cache that holds at most `max_bytes` of memory, and forgets the manifests that were
    /// used least recently.
    pub fn new(max_bytes: usize) -> Self {
        let manifests = LruCache::unbounded();
        Self(Arc::new(Mutex::new(Inner { manifests, cached_bytes: 0, slots: 0, max_bytes })))
    }

    /// How many bytes of memory the cache holds now.
    pub fn bytes(&self) -> usize {
        self.lock().bytes(0)
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Passes to `take` the range of each of the filter's columns over the manifest, if it is known.
    pub(super) fn with_ranges<T>(
        &self,
        manifest: &ManifestFile,
        filter: &BoundFilter,
        take: impl FnOnce(&[Option<&Range<'static>>]) -> T,
    ) -> T {
        let mut inner = self.lock();
        let cached = inner
            .manifests
            .get(manifest.manifest_path())
            .filter(|it| it.identity == identity(manifest));
        let columns = cached.map_or(&[][..], |cached| &cached.columns);
        let ranges = filter.columns.iter().map(|column| {
            let cached = &columns[columns.binary_search_by_key(&column.id, |it| it.id).ok()?];
            (cached.field_type == column.field_type).then_some(&cached.range)
        });
        take(&ranges.collect::<smallvec::SmallVec<[_; 8]>>())
    }

    /// Adds the range of each of the filter's columns over all the live files of the manifest.
    pub(super) fn insert(
        &self,
        manifest: &ManifestFile,
        filter: &BoundFilter,
        ranges: Vec<Range<'static>>,
    ) {
        let (location, identity) = (manifest.manifest_path(), identity(manifest));
        let new = filter.columns.iter().zip(ranges).map(|(column, range)| CachedColumn {
            id: column.id,
            field_type: column.field_type.clone(),
            // Copy the bounds, so that they have no spare capacity that would go uncounted.
            range: range.borrowed().into_owned(),
        });
        let mut columns: Vec<CachedColumn> = new.collect();
        let inner = &mut *self.lock();
        if let Some(old) = inner.manifests.pop(location) {
            inner.cached_bytes -= old.bytes(location);
            columns.extend(old.columns.into_iter().filter(|_| old.identity == identity));
        }
        columns.sort_by_key(|it| it.id);
        columns.dedup_by_key(|it| it.id);
        let cached = CachedManifest { identity, columns: columns.into() };
        let bytes = cached.bytes(location);
        if bytes + inner.slots.max(1) * SLOT_BYTES > inner.max_bytes {
            return;
        }
        while inner.bytes(inner.manifests.len() + 1) + bytes > inner.max_bytes
            && let Some((location, oldest)) = inner.manifests.pop_lru()
        {
            inner.cached_bytes -= oldest.bytes(&location);
        }
        inner.cached_bytes += bytes;
        inner.manifests.put(location.into(), cached);
        inner.slots = inner.slots.max(inner.manifests.len());
    }
}

impl fmt::Debug for ManifestCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inner = self.lock();
        f.debug_struct("ManifestCache")
            .field("bytes", &inner.bytes(0))
            .field("max_bytes", &inner.max_bytes)
            .finish()
    }
}
