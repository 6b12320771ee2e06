//! The pieces of work that a planner hands out.

use std::ops::Range;
use std::sync::{Arc, PoisonError};
use std::{fmt, io};

use super::context::{Pass, ScanContext};
use super::fold::{Chosen, PartOutput, Selection};
use crate::error::{Error, Result, err, quoted};
use crate::index::{
    Columnar, IndexRead, IndexResponse, ListKey, Page, SharedRead, TableTypes, build,
};
use crate::manifest::{ManifestContent, ManifestFile, ManifestPart};
use crate::storage::{Storage, in_file};
use crate::table::{ManifestList, Snapshot, TableMetadata};

/// At this size, a part takes a millisecond or two to run, and its tasks take about a megabyte.
pub(super) const ENTRIES_PER_PART: usize = 1500;

/// A file that a [`Planner`](super::Planner) needs read and decoded. Jobs may run on any thread, in
/// any order.
///
/// There is an example at [`Planner`](crate::Planner). A scan with a cache or an index is faster
/// if you read only the range that each job needs:
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let index = index::Index::of(table.metadata());
/// table.update_index(&index, &index::IndexOptions::new())?;
///
/// let (storage, mut tasks) = (table.storage(), Vec::new());
/// let mut planner = table.metadata().scan().index(&index).planner()?;
/// while let Some(job) = planner.next_job() {
///     let read = match job.range() {
///         Some(range) if range.is_empty() => Ok(Vec::new()),
///         Some(range) => storage.read_range(job.location(), range.start, range.end - range.start),
///         None => storage.read(job.location()),
///     };
///     tasks.extend(planner.complete(job.run_range(read))?);
/// }
/// assert_eq!((tasks.len(), planner.report().data.manifests_opened), (2, 0));
/// # Ok::<(), Error>(())
/// ```
#[must_use = "the plan is not complete until every job's output is given back"]
pub struct Job {
    pub(super) context: Arc<ScanContext>,
    pub(super) pass: Arc<Pass>,
    pub(super) input: Input,
}

/// A snapshot whose manifest list is needed.
pub(super) struct ListSource {
    pub(super) snapshot: Snapshot,
    pub(super) key: ListKey,
}

impl ListSource {
    pub(super) fn new(metadata: &TableMetadata, snapshot: &Snapshot) -> Arc<Self> {
        Arc::new(Self { snapshot: snapshot.clone(), key: ListKey::new(metadata, snapshot) })
    }
}

/// What a job is to read.
pub(super) enum Input {
    /// The number tells the lists of one scan apart.
    List(usize, Arc<ListSource>),
    Index(IndexRead),
    Manifest(Chosen),
    /// Rows that are in memory already, from one or more manifests of the same content.
    Selected(Vec<Selection>),
}

/// What running a [`Job`] or [`JobPart`] found, or how it failed.
///
/// There is an example at [`Planner`](crate::Planner).
#[must_use = "the plan is not complete until every job's output is given back"]
pub struct JobOutput {
    pub(super) context: Arc<ScanContext>,
    pub(super) bytes_read: u64,
    pub(super) contents: Result<Contents>,
}

/// What a job's file held.
pub(super) enum Contents {
    List(usize, Arc<ListSource>, Arc<ManifestList>),
    Index(IndexResponse),
    /// The part at `index` among the `parts` of a manifest.
    Part {
        chosen: Chosen,
        index: usize,
        parts: usize,
        output: Box<PartOutput>,
    },
    Selected(ManifestContent, Box<PartOutput>),
    Skipped,
}

/// What the blocking driver has for a job once it has done the I/O.
pub(super) struct Fetched {
    /// The bytes of the job's range. They are not read if the manifest is `cached`.
    bytes: Result<Page>,
    cached: Option<Arc<Columnar>>,
    /// Held until the manifest is in the cache, so that other scans find either this or that.
    shared: Option<Arc<SharedRead>>,
}

/// The entries that one part of a job takes.
enum Share {
    All,
    Blocks(ManifestPart),
    Rows(Selection),
}

impl Job {
    /// The file to read.
    pub fn location(&self) -> &str {
        match &self.input {
            Input::List(_, source) => source.snapshot.manifest_list().unwrap_or_default(),
            Input::Index(read) => &read.location,
            Input::Manifest((_, manifest)) => manifest.file.manifest_path(),
            Input::Selected(selections) => selections[0].manifest.file.manifest_path(),
        }
    }

    /// The bytes of the file that the job needs, or `None` for all of them. The range is empty if
    /// the job needs no read. Only a scan with a cache or an index has jobs with a range.
    pub fn range(&self) -> Option<Range<u64>> {
        match &self.input {
            Input::Index(read) => read.range(),
            Input::Selected(..) => Some(0..0),
            Input::List(..) | Input::Manifest(..) => None,
        }
    }

    /// The size of the job's range or file, for budgeting reads. That of a manifest is as its list
    /// states it, and may be wrong.
    pub fn length(&self) -> Option<u64> {
        let Input::Manifest((_, manifest)) = &self.input else {
            return self.range().map(|range| range.end - range.start);
        };
        manifest.file.manifest_length().try_into().ok().filter(|_| !manifest.is_inline)
    }

    /// The data manifests that the job would make tasks from, if it may be [skipped](Self::skip).
    /// Otherwise there are none. With a cache or an index, a job may cover several manifests, and
    /// only a part of each.
    pub fn skippable_manifests(&self) -> Vec<&ManifestFile> {
        match &self.input {
            _ if !self.pass.is_skippable => Vec::new(),
            Input::Manifest((_, manifest)) => vec![&manifest.file],
            Input::Selected(all) => all.iter().map(|selection| &selection.manifest.file).collect(),
            Input::List(..) | Input::Index(_) => Vec::new(),
        }
    }

    /// Leaves the job's tasks out of the plan, without a read. Give the output back as usual.
    ///
    /// Other tasks depend on a job that has no [skippable manifests](Self::skippable_manifests), so
    /// skipping one of those fails the plan.
    pub fn skip(self) -> JobOutput {
        let contents = match self.skippable_manifests().is_empty() {
            true => {
                Err(err!(InvalidInput, "the plan cannot do without {}", quoted(self.location())))
            }
            false => Ok(Contents::Skipped),
        };
        self.output(0, contents)
    }

    /// Decodes and filters the file, given all of its bytes. This is the work that takes the CPU.
    pub fn run(self, bytes: &[u8]) -> JobOutput {
        let rows = self.fill_cache(bytes).and_then(|it| self.select(&it, usize::MAX)?.pop());
        self.run_share(bytes, rows.unwrap_or(Share::All), 0, 1)
    }

    /// Runs the job on the outcome of reading its [range](Self::range). If that read failed, the
    /// plan fails too, unless the file is one of the index: the planner then does without it.
    pub fn run_range(self, read: io::Result<Vec<u8>>) -> JobOutput {
        match (&self.input, read) {
            (Input::Index(index), read) => {
                self.respond(index, read.map(Page::new).map_err(Error::from))
            }
            (_, Ok(bytes)) => self.run(&bytes),
            (_, Err(error)) => self.output(0, Err(in_file(self.location())(error))),
        }
    }

    /// Divides the work into parts that can run side by side, instead of [`run`](Self::run). Most
    /// files make one part. Give each part's output back to the planner.
    ///
    /// If the scan has a cache, this decodes the manifest for it, and so takes as long as `run`.
    pub fn split<B: AsRef<[u8]> + Send + Sync + 'static>(self, bytes: B) -> Vec<JobPart> {
        let columnar = self.fill_cache(bytes.as_ref());
        self.into_parts(Arc::new(bytes), columnar)
    }

    /// Reads the job's range. Scans with one cache share the read of a manifest that it lacks.
    pub(super) fn fetch(&self, storage: &dyn Storage) -> Fetched {
        let read = || Ok(Page::new(storage.read(self.location())?));
        let alone = |bytes| Fetched { bytes, cached: None, shared: None };
        match (&self.input, &self.context.cache) {
            (Input::Index(index), _) => alone(index.fetch(storage).map(Page::new)),
            (Input::Selected(..), _) => alone(Ok(Page::default())),
            (Input::Manifest((_, manifest)), Some(cache)) => {
                let shared = cache.shared_read(&manifest.file);
                let mut held = shared.bytes.lock().unwrap_or_else(PoisonError::into_inner);
                let cached = self.cached();
                let bytes = match (&cached, &*held) {
                    (Some(_), _) => Ok(Page::default()),
                    (None, Some(bytes)) => Ok(bytes.clone()),
                    (None, None) => read().inspect(|bytes| *held = Some(bytes.clone())),
                };
                drop(held);
                Fetched { bytes, cached, shared: Some(shared) }
            }
            _ => alone(read()),
        }
    }

    /// Runs the job if it is small. Otherwise returns its parts, so that other threads can help.
    pub(super) fn run_or_split(self, fetched: Fetched) -> Result<JobOutput, Vec<JobPart>> {
        let bytes = match (&self.input, fetched.bytes) {
            (Input::Index(index), bytes) => return Ok(self.respond(index, bytes)),
            (_, Err(error)) => return Ok(self.output(0, Err(in_file(self.location())(error)))),
            (_, Ok(bytes)) => bytes,
        };
        let columnar = fetched.cached.or_else(|| {
            let _turn = fetched.shared.as_ref()?.building.lock();
            self.cached().or_else(|| self.fill_cache(&bytes))
        });
        let parts = self.into_parts(Arc::new(bytes), columnar);
        <[JobPart; 1]>::try_from(parts).map(|[whole]| whole.run())
    }

    fn cached(&self) -> Option<Arc<Columnar>> {
        let Input::Manifest((_, manifest)) = &self.input else { return None };
        self.context.cache.as_ref()?.manifest(&manifest.file, &self.pass.columns)
    }

    /// Puts the manifest into the cache, if there is one and the manifest passes every check. For
    /// any other manifest, the walk that follows reports what is wrong.
    fn fill_cache(&self, bytes: &[u8]) -> Option<Arc<Columnar>> {
        let Input::Manifest((_, manifest)) = &self.input else { return None };
        let ScanContext { cache, specs, key_columns, .. } = &*self.context;
        let (cache, types) = (cache.as_ref()?, TableTypes { specs, columns: key_columns });
        let columnar = build(manifest, bytes, types, Some(&self.pass.columns)).ok()??;
        Some(cache.insert(&manifest.file, columnar))
    }

    /// The rows to look at in the job's manifest, in shares of at most `size`.
    fn select(&self, columnar: &Arc<Columnar>, size: usize) -> Option<Vec<Share>> {
        let Input::Manifest((_, manifest)) = &self.input else { return None };
        let rows = self.pass.select(&self.context, manifest.file.content(), columnar).ok()?;
        Some(Selection::divide(manifest, columnar, &rows, size).map(Share::Rows).collect())
    }

    /// Runs of the manifest's blocks, if it has several. A damaged file stays whole, and running it
    /// reports the damage.
    fn blocks(&self, bytes: &[u8]) -> Option<Vec<Share>> {
        let Input::Manifest((_, manifest)) = &self.input else { return None };
        if manifest.file.entries_count().is_some_and(|count| count <= ENTRIES_PER_PART as i64) {
            return None;
        }
        let parts = manifest.reader(bytes).ok()?.parts(ENTRIES_PER_PART as u64).ok()?;
        (!parts.is_empty()).then(|| parts.into_iter().map(Share::Blocks).collect())
    }

    fn into_parts(self, bytes: SharedBytes, columnar: Option<Arc<Columnar>>) -> Vec<JobPart> {
        let shares = columnar.and_then(|columnar| self.select(&columnar, ENTRIES_PER_PART));
        let shares = shares.or_else(|| self.blocks((*bytes).as_ref()));
        let (shares, job) = (shares.unwrap_or_else(|| vec![Share::All]), Arc::new(self));
        let parts = shares.len();
        let part = |(index, share)| JobPart {
            job: Arc::clone(&job),
            bytes: Arc::clone(&bytes),
            share,
            index,
            parts,
        };
        shares.into_iter().enumerate().map(part).collect()
    }

    /// Runs the part at `index` among `parts`, given the whole file.
    fn run_share(&self, bytes: &[u8], share: Share, index: usize, parts: usize) -> JobOutput {
        let (context, pass) = (&*self.context, &*self.pass);
        let contents = match &self.input {
            Input::Index(read) => {
                let clamp = |offset: u64| offset.min(bytes.len() as u64) as usize;
                let range =
                    read.range().map_or(0..bytes.len(), |it| clamp(it.start)..clamp(it.end));
                return self.respond(read, Ok(Page::new(bytes[range].to_vec())));
            }
            Input::List(number, source) => {
                let list = self.read_list(bytes, source).map_err(in_file(self.location()));
                list.map(|list| Contents::List(*number, Arc::clone(source), list))
            }
            Input::Selected(selections) => {
                let content = selections[0].manifest.file.content();
                let output = context.read_selections(selections, pass);
                return self.output(0, output.map(|it| Contents::Selected(content, Box::new(it))));
            }
            Input::Manifest(chosen) => {
                let walk = |part| {
                    context
                        .read_part(&chosen.1, bytes, part, pass)
                        .map_err(in_file(self.location()))
                };
                let output = match share {
                    Share::All => walk(None),
                    Share::Blocks(part) => walk(Some(part)),
                    Share::Rows(selection) => context.read_selections(&[selection], pass),
                };
                output.map(|it| Contents::Part {
                    chosen: chosen.clone(),
                    index,
                    parts,
                    output: Box::new(it),
                })
            }
        };
        self.output(if index == 0 { bytes.len() } else { 0 }, contents)
    }

    fn read_list(&self, bytes: &[u8], source: &ListSource) -> Result<Arc<ManifestList>> {
        let list = Arc::new(ManifestList::read(bytes, &source.snapshot)?);
        // A list that disagrees with its snapshot may have been cut on its way here.
        if let Some(cache) = self.context.cache.as_ref().filter(|_| list.warnings.is_empty()) {
            cache.insert_list(self.location(), source.key.clone(), Arc::clone(&list));
        }
        Ok(list)
    }

    fn respond(&self, read: &IndexRead, bytes: Result<Page>) -> JobOutput {
        let bytes_read = bytes.as_ref().map_or(0, |bytes| bytes.len());
        self.output(bytes_read, Ok(Contents::Index(read.respond(bytes))))
    }

    fn output(&self, bytes_read: usize, contents: Result<Contents>) -> JobOutput {
        JobOutput { context: Arc::clone(&self.context), bytes_read: bytes_read as u64, contents }
    }
}

type SharedBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// One of the parts that [`Job::split`] makes. The parts of a job share the file's bytes.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let (mut planner, mut tasks) = (table.scan().planner()?, Vec::new());
/// while let Some(job) = planner.next_job() {
///     let bytes = std::fs::read(job.location())?;
///     let parts = job.split(bytes).into_iter();
///     for thread in Vec::from_iter(parts.map(|part| std::thread::spawn(|| part.run()))) {
///         tasks.extend(planner.complete(thread.join().unwrap())?);
///     }
/// }
/// assert_eq!(tasks.len(), 2);
/// # Ok::<(), Error>(())
/// ```
#[must_use = "the plan is not complete until every part's output is given back"]
pub struct JobPart {
    job: Arc<Job>,
    bytes: SharedBytes,
    share: Share,
    index: usize,
    parts: usize,
}

impl JobPart {
    /// Decodes and filters this part.
    pub fn run(self) -> JobOutput {
        self.job.run_share((*self.bytes).as_ref(), self.share, self.index, self.parts)
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Job").field(&self.location()).finish()
    }
}

impl fmt::Debug for JobPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JobPart").field(&self.job.location()).field(&self.index).finish()
    }
}

impl fmt::Debug for JobOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobOutput")
            .field("error", &self.contents.as_ref().err())
            .finish_non_exhaustive()
    }
}
