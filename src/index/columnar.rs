//! The columnar form of a manifest, which the cache and the index both hold.

use super::column::ColumnPage;
use super::header::Header;
use super::page::Page;
use super::rows::{METRICS, ROWS_PER_PAGE, RowReader};
use super::select::select;
use crate::error::{Result, err};
use crate::expr::BoundFilter;
use crate::manifest::{Inheritance, ManifestContent, ManifestEntry, ManifestFile};
use crate::record::{FieldBuffer, Item};

/// The hash of a data file's path. It is never 0, which marks a delete file that is not for one
/// data file alone.
pub(super) fn path_hash(path: &[u8]) -> u32 {
    crc32fast::hash(path).max(1)
}

/// The hashes in a page of them.
pub(super) fn hashes(page: &[u8]) -> impl Iterator<Item = u32> {
    page.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes))
}

/// The hashes of some paths.
pub(crate) struct PathHashes(Vec<u32>);

impl PathHashes {
    pub(crate) fn new<'a>(paths: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut hashes = Vec::from_iter(paths.map(path_hash));
        hashes.sort_unstable();
        Self(hashes)
    }

    #[inline]
    pub(super) fn contains(&self, hash: u32) -> bool {
        self.0.binary_search(&hash).is_ok()
    }
}

/// The pages of one manifest, or as many of them as a scan needs.
#[derive(Clone)]
pub(crate) struct Columnar {
    pub(super) header: Header,
    /// Column pages in the order of their ids. A manifest of deletes has none.
    pub(super) columns: Vec<(i32, Page)>,
    /// A page that was not loaded is empty.
    pub(super) row_pages: Vec<Page>,
    /// For each row, the [`path_hash`] of its data file: its own path, or the one that it is for.
    pub(super) hashes: Page,
}

impl Columnar {
    /// How many entries the manifest has, and how many of them are live.
    pub(crate) fn counts(&self) -> (u32, u32) {
        (self.header.entries, self.header.rows)
    }

    pub(super) fn column(&self, id: i32) -> Option<&Page> {
        Some(&self.columns[self.columns.binary_search_by_key(&id, |it| it.0).ok()?].1)
    }

    /// Whether it has all that a scan needs which uses the metrics of these columns.
    pub(super) fn has_columns(&self, ids: &[i32]) -> bool {
        self.header.content == ManifestContent::Deletes
            || ids.iter().all(|&id| self.column(id).is_some())
    }

    /// The bytes of all its pages.
    pub(super) fn page_bytes(&self) -> usize {
        let pages =
            self.columns.iter().map(|it| &it.1).chain(&self.row_pages).chain([&self.hashes]);
        pages.map(|page| page.len()).sum()
    }

    /// The rows that a scan must look at. Of data files, those are the ones that may match. Of
    /// delete files, they are those that cannot be looked up by the path of a data file.
    pub(crate) fn select(&self, filter: &BoundFilter) -> Result<Vec<u32>> {
        if self.header.content == ManifestContent::Deletes {
            return Ok((0..)
                .zip(hashes(&self.hashes))
                .filter(|it| it.1 == 0)
                .map(|it| it.0)
                .collect());
        }
        let columns = self.column_pages(filter.columns.iter().map(|column| column.id))?;
        Ok(select(filter, &columns, self.header.rows))
    }

    /// The rows that may be of a data file at one of `paths`.
    pub(crate) fn select_paths(&self, paths: &PathHashes) -> Vec<u32> {
        let rows = (0..).zip(hashes(&self.hashes));
        rows.filter(|(_, hash)| paths.contains(*hash)).map(|(row, _)| row).collect()
    }

    fn column_pages(&self, ids: impl Iterator<Item = i32>) -> Result<Vec<ColumnPage<'_>>> {
        let page = |id| self.column(id).ok_or_else(|| err!(Corrupt, "the column {id} is missing"));
        ids.map(|id| ColumnPage::read(page(id)?, self.header.rows)).collect()
    }

    /// Passes the entries of `rows`, which ascend, to `take`. They are as a walk over the manifest
    /// gives them, but data files have only the metrics of those of `columns` that were loaded.
    #[inline]
    pub(crate) fn for_each_entry(
        &self,
        listed: &ManifestFile,
        rows: &[u32],
        columns: &[i32],
        mut take: impl FnMut(&ManifestEntry<'_>) -> Result<()>,
    ) -> Result<()> {
        let loaded = columns.iter().copied().filter(|&id| self.column(id).is_some());
        let columns = &Vec::from_iter(loaded)[..];
        let pages = self.column_pages(columns.iter().copied())?;
        let inheritance =
            if self.header.is_v1 { Inheritance::v1() } else { Inheritance::default() };
        let mut inheritance = inheritance.with(listed);
        let (mut reader, mut fields) = (RowReader::new(), FieldBuffer::default());
        for rows in rows.chunk_by(|a, b| a / ROWS_PER_PAGE == b / ROWS_PER_PAGE) {
            let page = rows[0] / ROWS_PER_PAGE;
            reader.start(self.row_pages.get(page as usize).map_or(&[], |page| page))?;
            let mut next = page * ROWS_PER_PAGE;
            for &row in rows {
                for _ in next..=row {
                    reader.advance()?;
                }
                next = row + 1;
                reader.fill(&mut fields)?;
                if !columns.is_empty() {
                    add_metrics(&mut fields, &reader, row as usize, columns, &pages);
                }
                let mut entry = reader.entry(reader.paths()?, &fields);
                inheritance.skip_row_ids_to(reader.inherited_row_ids())?;
                inheritance.apply(&mut entry)?;
                take(&entry)?;
            }
        }
        Ok(())
    }
}

/// Makes the metric maps of the reader's row from the pages of the columns `ids`.
fn add_metrics(
    fields: &mut FieldBuffer,
    reader: &RowReader<'_>,
    row: usize,
    ids: &[i32],
    pages: &[ColumnPage<'_>],
) {
    for (index, field) in METRICS.into_iter().enumerate().filter(|it| reader.has_metric(it.0)) {
        fields.push_with(field, |out| {
            let put = |(&id, page): (&i32, &ColumnPage<'_>)| match index.checked_sub(4) {
                None => page.count(index, row, reader.record_count()).map(|it| (id, it).put(out)),
                Some(kind) => page.bound(kind, row, &mut [0; 8]).map(|it| (id, it).put(out)),
            };
            ids.iter().zip(pages).filter_map(put).count()
        });
    }
}
