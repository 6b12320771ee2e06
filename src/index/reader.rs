//! Reading an index without doing I/O.
//!
//! The caller requests what it needs, makes the [reads](IndexReader::take_reads) that this comes to,
//! gives their [responses](IndexReader::receive) back, and then takes what it asked for. Anything
//! that could not be read is simply not there, and leaves a warning.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use super::columnar::Columnar;
use super::header::FileTotals;
use super::location::Index;
use super::page::{Page, PageRef};
use super::root::{ROOT_NAME, Root};
use super::rows::ROWS_PER_PAGE;
use super::segment::{Directory, ManifestRecord};
use super::summary::Summary;
use crate::error::{Error, Result, err, quoted};
use crate::manifest::{ManifestContent, ManifestFile};
use crate::storage::{Storage, on_threads};
use crate::table::TableMetadata;

/// Pages that are at most this far apart are fetched by one read, which grows to at most this size.
const MAX_GAP_BYTES: u64 = 16 << 10;
const MAX_READ_BYTES: u64 = 1 << 20;

/// One read from a file of the index.
#[derive(Clone)]
pub(crate) struct IndexRead {
    pub(crate) index: Arc<Index>,
    pub(crate) location: Arc<str>,
    /// The segment's number and the pages wanted from it, in order. `None` for the root.
    pages: Option<(usize, Vec<PageRef>)>,
}

/// What an [`IndexRead`] brought.
pub(crate) struct IndexResponse(Response);

enum Response {
    /// The outer error is from reading the file, and the inner from parsing it.
    Root(Result<Result<Root>>),
    Pages(usize, Vec<(PageRef, Page)>, Option<Error>),
}

impl IndexRead {
    /// The bytes to read, or `None` for the whole file.
    pub(crate) fn range(&self) -> Option<Range<u64>> {
        let (_, pages) = self.pages.as_ref()?;
        Some(pages.first()?.offset..pages.iter().map(PageRef::end).max()?)
    }

    pub(crate) fn fetch(&self, table_storage: &dyn Storage) -> Result<Vec<u8>> {
        let storage = self.index.storage(table_storage);
        Ok(match self.range() {
            Some(range) => storage.read_range(&self.location, range.start, range.end - range.start),
            None => storage.read(&self.location),
        }?)
    }

    /// Checks the `bytes` of the [range](Self::range), and takes them apart into pages.
    pub(crate) fn respond(&self, bytes: Result<Page>) -> IndexResponse {
        let Some(((segment, wanted), range)) = self.pages.as_ref().zip(self.range()) else {
            return IndexResponse(Response::Root(bytes.map(|bytes| Root::parse(&bytes))));
        };
        let (mut pages, mut failure) = (Vec::with_capacity(wanted.len()), None);
        match bytes {
            Ok(bytes) => wanted.iter().for_each(|page| match page.extract(&bytes, range.start) {
                Ok(found) => pages.push((*page, found)),
                Err(error) => failure = Some(error),
            }),
            Err(error) => failure = Some(error),
        }
        IndexResponse(Response::Pages(*segment, pages, failure))
    }
}

/// A manifest in the index: the number of its segment, and its own number there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot(usize, usize);

pub(crate) struct IndexReader {
    index: Arc<Index>,
    table_uuid: String,
    root: Root,
    /// The reads to hand out next, and the pages that the ones after those are to fetch.
    reads: Vec<IndexRead>,
    requested: Vec<(usize, PageRef)>,
    /// The pages that have arrived and have not been taken, by their segment.
    received: Vec<HashMap<PageRef, Page>>,
    /// Empty until the lists of manifests are requested.
    segments: Vec<Segment>,
    slots: HashMap<String, Slot>,
    /// The columns whose directories were requested, and those of them that are not yet parsed.
    columns: BTreeSet<i32>,
    unparsed_columns: Option<Vec<i32>>,
    warnings: Vec<String>,
}

struct Segment {
    location: Arc<str>,
    /// `None` until its list of manifests has been parsed.
    manifests: Option<Vec<ManifestRecord>>,
    directories: HashMap<i32, Directory>,
    has_warned: bool,
}

impl IndexReader {
    /// Its first read is that of the root.
    pub(crate) fn new(index: &Index, table: &TableMetadata) -> Self {
        let (location, index) = (index.file(ROOT_NAME).into(), Arc::new(index.clone()));
        Self {
            reads: vec![IndexRead { index: Arc::clone(&index), location, pages: None }],
            index,
            table_uuid: table.table_uuid().unwrap_or_default().into(),
            root: Root::default(),
            requested: Vec::new(),
            received: Vec::new(),
            segments: Vec::new(),
            slots: HashMap::new(),
            columns: BTreeSet::new(),
            unparsed_columns: None,
            warnings: Vec::new(),
        }
    }

    /// The reads for all that has been requested, with pages that lie close together joined.
    pub(crate) fn take_reads(&mut self) -> Vec<IndexRead> {
        let mut requested = std::mem::take(&mut self.requested);
        requested.sort_unstable();
        requested.dedup();
        let mut rest = &requested[..];
        while let Some(&(segment, first)) = rest.first() {
            let joins = |pair: &&[(usize, PageRef)]| {
                let ((_, previous), (next_segment, next)) = (pair[0], pair[1]);
                next_segment == segment
                    && next.offset.saturating_sub(previous.end()) <= MAX_GAP_BYTES
                    && next.end() - first.offset <= MAX_READ_BYTES
            };
            let joined;
            (joined, rest) = rest.split_at(1 + rest.windows(2).take_while(joins).count());
            self.reads.push(IndexRead {
                index: Arc::clone(&self.index),
                location: Arc::clone(&self.segments[segment].location),
                pages: Some((segment, joined.iter().map(|(_, page)| *page).collect())),
            });
        }
        std::mem::take(&mut self.reads)
    }

    pub(crate) fn receive(&mut self, IndexResponse(response): IndexResponse) {
        let failure = match response {
            Response::Pages(segment, pages, failure) => {
                self.received[segment].extend(pages);
                return failure.into_iter().for_each(|error| self.warn(segment, &error));
            }
            Response::Root(Ok(Ok(root))) if root.table_uuid == self.table_uuid => {
                return self.root = root;
            }
            Response::Root(Ok(Ok(_))) => err!(InvalidInput, "it is the index of another table"),
            Response::Root(Ok(Err(error))) => error,
            Response::Root(Err(error)) if self.index.is_expected => error,
            // Stores differ in how they say that a file is missing, so any failure counts as that.
            Response::Root(Err(_)) => return,
        };
        self.push_warning(&self.index.file(ROOT_NAME), &failure);
    }

    /// Makes all the reads that are due, several at once.
    pub(crate) fn read_blocking(&mut self, table_storage: &dyn Storage) -> Result<()> {
        let (reads, threads) = (self.take_reads(), self.index.storage(table_storage).concurrency());
        let respond = |read: &IndexRead| Ok(read.respond(read.fetch(table_storage).map(Page::new)));
        on_threads(threads, &reads, respond)?.into_iter().for_each(|it| self.receive(it));
        Ok(())
    }

    pub(crate) fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Whether the lists of manifests and the directories of these columns are ready. If they are
    /// not, this requests them: call it again after the reads. The root must have been read.
    pub(crate) fn load_directories(&mut self, ids: &[i32]) -> bool {
        if let Some(ids) = self.unparsed_columns.take() {
            (0..self.segments.len()).for_each(|segment| self.parse_directories(segment, &ids));
        }
        let new_ids = Vec::from_iter(ids.iter().copied().filter(|&id| self.columns.insert(id)));
        let is_first = self.segments.len() < self.root.segments.len();
        for (number, segment) in self.root.segments.iter().enumerate() {
            if is_first {
                let (location, directories) =
                    (self.index.file(&segment.name).into(), HashMap::new());
                self.segments.push(Segment {
                    location,
                    manifests: None,
                    directories,
                    has_warned: false,
                });
                self.received.push(HashMap::new());
                self.requested.push((number, segment.manifests));
            }
            let directories = new_ids.iter().filter_map(|&id| segment.directory(id));
            self.requested.extend(directories.map(|page| (number, page)));
        }
        let is_ready = !is_first && (new_ids.is_empty() || self.segments.is_empty());
        self.unparsed_columns = (!is_ready).then_some(new_ids);
        is_ready
    }

    fn parse_directories(&mut self, number: usize, ids: &[i32]) {
        if self.segments[number].manifests.is_none() {
            let page = self.take(number, self.root.segments[number].manifests);
            let records =
                page.and_then(|page| self.check(number, ManifestRecord::parse_all(&page)));
            let mut records = records.unwrap_or_default();
            for (index, record) in records.iter_mut().enumerate() {
                self.slots.insert(std::mem::take(&mut record.location), Slot(number, index));
            }
            self.segments[number].manifests = Some(records);
        }
        let manifests = self.segments[number].manifests.as_ref().map_or(0, Vec::len);
        for &id in ids {
            let page =
                self.root.segments[number].directory(id).and_then(|at| self.take(number, at));
            let directory =
                page.and_then(|page| self.check(number, Directory::parse(page, manifests)));
            self.segments[number].directories.extend(directory.map(|directory| (id, directory)));
        }
    }

    pub(crate) fn find(&self, manifest: &ManifestFile) -> Option<Slot> {
        let slot = *self.slots.get(manifest.manifest_path())?;
        self.record(slot).header.describes(manifest).then_some(slot)
    }

    pub(crate) fn summary(&self, Slot(segment, index): Slot, id: i32) -> Summary<'_> {
        let directory = self.segments[segment].directories.get(&id);
        directory.map(|directory| directory.summary(index)).unwrap_or_default()
    }

    pub(crate) fn totals(&self, slot: Slot) -> Option<FileTotals> {
        self.record(slot).header.totals
    }

    /// Requests a manifest's pages of these columns, and all else that it takes to select rows, also
    /// `by_path`. Returns their size, or `None` if the index lacks one of the columns.
    pub(crate) fn request_columns(
        &mut self,
        slot: Slot,
        ids: &[i32],
        by_path: bool,
    ) -> Option<u64> {
        let (columns, hashes) = self.column_pages(slot, ids, by_path)?;
        let pages = columns.into_iter().map(|(_, page)| page);
        Some(self.request(slot, pages.chain([hashes, self.record(slot).row_directory])))
    }

    /// The manifest with those pages and no row page, and where its row pages are.
    pub(crate) fn take_columns(
        &mut self,
        slot: Slot,
        ids: &[i32],
        by_path: bool,
    ) -> Option<(Columnar, RowPages)> {
        let (columns, hashes) = self.column_pages(slot, ids, by_path)?;
        let columns = columns.into_iter().map(|(id, page)| Some((id, self.take(slot.0, page)?)));
        let (columns, hashes) = (columns.collect::<Vec<_>>(), self.take(slot.0, hashes));
        let row_directory = self.take(slot.0, self.record(slot).row_directory)?;
        let row_pages = self.check(slot.0, self.record(slot).row_pages(&row_directory))?;
        let columnar = Columnar {
            header: self.record(slot).header,
            columns: columns.into_iter().collect::<Option<_>>()?,
            row_pages: Vec::new(),
            hashes: hashes?,
        };
        Some((columnar, RowPages(slot, row_pages)))
    }

    /// Requests the pages that hold `rows`, and returns their size. All the pages of a manifest of
    /// deletes are needed, since its other rows are looked up later.
    pub(crate) fn request_rows(&mut self, pages: &RowPages, rows: &[u32]) -> u64 {
        let wanted = self.wanted_pages(pages, rows);
        self.request(pages.0, wanted.into_iter().map(|page| pages.1[page]))
    }

    /// Puts those pages into `columnar`. `None` if one of them could not be read.
    pub(crate) fn take_rows(
        &mut self,
        pages: &RowPages,
        rows: &[u32],
        columnar: &mut Columnar,
    ) -> Option<()> {
        columnar.row_pages.resize(pages.1.len(), Page::default());
        // Go on after a missing page, so that the others do not stay in memory.
        let mut is_whole = true;
        for index in self.wanted_pages(pages, rows) {
            match self.take(pages.0.0, pages.1[index]) {
                Some(page) => columnar.row_pages[index] = page,
                None => is_whole = false,
            }
        }
        is_whole.then_some(())
    }

    pub(super) fn request_hashes(&mut self, slot: Slot) {
        self.request(slot, [self.record(slot).hashes]);
    }

    pub(super) fn take_hashes(&mut self, slot: Slot) -> Option<Page> {
        self.take(slot.0, self.record(slot).hashes)
    }

    fn wanted_pages(&self, RowPages(slot, pages): &RowPages, rows: &[u32]) -> Vec<usize> {
        if self.record(*slot).header.content == ManifestContent::Deletes {
            return (0..pages.len()).collect();
        }
        let by_page = rows.chunk_by(|a, b| a / ROWS_PER_PAGE == b / ROWS_PER_PAGE);
        by_page.map(|rows| (rows[0] / ROWS_PER_PAGE) as usize).collect()
    }

    /// The column pages and the page of hashes that a scan needs. An empty page needs no read.
    fn column_pages(
        &self,
        slot: Slot,
        ids: &[i32],
        by_path: bool,
    ) -> Option<(Vec<(i32, PageRef)>, PageRef)> {
        let (record, Slot(segment, index)) = (self.record(slot), slot);
        if record.header.content == ManifestContent::Deletes {
            return Some((Vec::new(), record.hashes));
        }
        let page = |&id: &i32| match self.root.segments[segment].directory(id) {
            Some(_) => Some((id, self.segments[segment].directories.get(&id)?.column_page(index))),
            None => self.root.has_column(id).then_some((id, PageRef::default())),
        };
        let hashes = if by_path { record.hashes } else { PageRef::default() };
        Some((ids.iter().map(page).collect::<Option<_>>()?, hashes))
    }

    fn record(&self, Slot(segment, index): Slot) -> &ManifestRecord {
        &self.segments[segment].manifests.as_deref().unwrap_or_default()[index]
    }

    fn request(&mut self, Slot(segment, _): Slot, pages: impl IntoIterator<Item = PageRef>) -> u64 {
        let mut bytes = 0;
        for page in pages.into_iter().filter(|page| page.length > 0) {
            self.requested.push((segment, page));
            bytes += u64::from(page.length);
        }
        bytes
    }

    fn take(&mut self, segment: usize, page: PageRef) -> Option<Page> {
        if page.length == 0 { Some(Page::default()) } else { self.received[segment].remove(&page) }
    }

    /// Turns damage in a segment into a warning.
    pub(crate) fn check_in<T>(&mut self, Slot(segment, _): Slot, result: Result<T>) -> Option<T> {
        self.check(segment, result)
    }

    fn check<T>(&mut self, segment: usize, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.warn(segment, error)).ok()
    }

    /// One warning for each segment is enough.
    fn warn(&mut self, segment: usize, error: &Error) {
        if !std::mem::replace(&mut self.segments[segment].has_warned, true) {
            self.push_warning(&self.segments[segment].location.clone(), error);
        }
    }

    fn push_warning(&mut self, location: &str, error: &Error) {
        let location = quoted(location);
        self.warnings.push(format!("{location}: {error}; manifests are read instead of the index"));
    }
}

/// Where the row pages of one manifest are.
pub(crate) struct RowPages(Slot, Vec<PageRef>);
