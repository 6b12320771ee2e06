//! Working out where each manifest of a scan comes from: the cache, the index or its own file.
//!
//! The index takes two rounds of reads for a manifest, first its columns and then the rows that may
//! match. So manifests move through four queues, always in the order of the list, and in batches
//! that bound the memory.

use std::collections::VecDeque;
use std::sync::Arc;

use super::choice::Chooser;
use super::context::{Pass, ScanContext};
use super::fold::Chosen;
use super::report::Decision;
use crate::index::{Columnar, IndexReader, RowPages, Slot};

/// How many bytes of column pages, and of row pages, are requested at a time.
const BATCH_BYTES: u64 = 8 << 20;

/// Where a manifest's entries come from. The numbers are the rows to look at.
pub(super) enum Source {
    File,
    /// Nowhere, since the filter has been narrowed and now rules it out.
    Skipped(Decision),
    Cache(Arc<Columnar>, Vec<u32>),
    Index(Columnar, Vec<u32>),
}

enum Requested {
    Known(Source),
    Columns(Slot),
}

#[derive(Default)]
pub(super) struct Sources {
    waiting: VecDeque<Chosen>,
    columns_requested: Vec<(Chosen, Requested)>,
    selected: VecDeque<(Chosen, Source, Option<RowPages>)>,
    rows_requested: Vec<(Chosen, Source, Option<RowPages>)>,
}

impl Sources {
    pub(super) fn new(manifests: Vec<Chosen>) -> Self {
        Self { waiting: manifests.into(), ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
            && self.columns_requested.is_empty()
            && self.selected.is_empty()
            && self.rows_requested.is_empty()
    }

    /// Gives up on all the manifests, and returns them in order.
    pub(super) fn take_all(&mut self) -> impl Iterator<Item = Chosen> + use<> {
        let Self { waiting, columns_requested, selected, rows_requested } = std::mem::take(self);
        let furthest = rows_requested.into_iter().chain(selected).map(|it| it.0);
        furthest.chain(columns_requested.into_iter().map(|it| it.0)).chain(waiting)
    }

    /// Moves each manifest on by one queue, and returns those that are ready. All the reads that
    /// the last call requested from `index` must be complete.
    pub(super) fn advance(
        &mut self,
        context: &ScanContext,
        pass: &Pass,
        index: Option<&mut IndexReader>,
    ) -> Vec<(Chosen, Source)> {
        let Some(index) = index else {
            let with_source = |chosen| {
                let source = known_source(&chosen, context, pass, None).unwrap_or(Source::File);
                (chosen, source)
            };
            return self.waiting.drain(..).map(with_source).collect();
        };

        let ready = self.take_rows(index);
        self.select(context, pass, index);
        self.request_rows(index);
        // The directories of equality deletes' key columns are not known at the start.
        if self.selected.is_empty()
            && !self.waiting.is_empty()
            && index.load_directories(&pass.columns)
        {
            self.request_columns(context, pass, index);
        }
        ready
    }

    fn request_columns(&mut self, context: &ScanContext, pass: &Pass, index: &mut IndexReader) {
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some(chosen) = self.waiting.pop_front()
        {
            let known = known_source(&chosen, context, pass, Some(index));
            let requested = known.map(Requested::Known).or_else(|| {
                let slot = index.find(&chosen.1.file)?;
                bytes += index.request_columns(slot, &pass.columns, pass.paths().is_some())?;
                Some(Requested::Columns(slot))
            });
            self.columns_requested
                .push((chosen, requested.unwrap_or(Requested::Known(Source::File))));
        }
    }

    fn select(&mut self, context: &ScanContext, pass: &Pass, index: &mut IndexReader) {
        for (chosen, requested) in self.columns_requested.drain(..) {
            let mut select = |slot| {
                let (columnar, pages) =
                    index.take_columns(slot, &pass.columns, pass.paths().is_some())?;
                let rows = pass.select(context, chosen.1.file.content(), &columnar);
                Some((Source::Index(columnar, index.check_in(slot, rows)?), Some(pages)))
            };
            let (source, pages) = match requested {
                Requested::Known(source) => (source, None),
                Requested::Columns(slot) => select(slot).unwrap_or((Source::File, None)),
            };
            self.selected.push_back((chosen, source, pages));
        }
    }

    fn request_rows(&mut self, index: &mut IndexReader) {
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some(next) = self.selected.pop_front()
        {
            if let (_, Source::Index(_, rows), Some(pages)) = &next {
                bytes += index.request_rows(pages, rows);
            }
            self.rows_requested.push(next);
        }
    }

    fn take_rows(&mut self, index: &mut IndexReader) -> Vec<(Chosen, Source)> {
        let take = |(chosen, mut source, pages): (Chosen, Source, Option<RowPages>)| {
            if let (Source::Index(columnar, rows), Some(pages)) = (&mut source, &pages)
                && index.take_rows(pages, rows, columnar).is_none()
            {
                source = Source::File;
            }
            (chosen, source)
        };
        self.rows_requested.drain(..).map(take).collect()
    }
}

/// The source of a manifest that needs no read.
fn known_source(
    chosen: &Chosen,
    context: &ScanContext,
    pass: &Pass,
    index: Option<&IndexReader>,
) -> Option<Source> {
    ruled_out(chosen, context, pass, index).map(Source::Skipped).or_else(|| {
        let file = &chosen.1.file;
        let columnar = context.cache.as_ref()?.manifest(file, &pass.columns)?;
        let rows = pass.select(context, file.content(), &columnar).ok()?;
        Some(Source::Cache(columnar, rows))
    })
}

/// Why a manifest that was chosen is not needed after all, if the filter has been narrowed since.
pub(super) fn ruled_out(
    (_, manifest): &Chosen,
    context: &ScanContext,
    pass: &Pass,
    index: Option<&IndexReader>,
) -> Option<Decision> {
    let chooser = Chooser { context, pruners: pass.narrowed.as_deref()?, index, explain: false };
    Some(chooser.choose(manifest).decision).filter(|&decision| decision != Decision::Opened)
}
