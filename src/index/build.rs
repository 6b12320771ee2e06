//! Making the columnar form of a manifest from its bytes.

use std::collections::BTreeMap;

use super::column::ColumnBuilder;
use super::columnar::{Columnar, path_hash};
use super::header::{FileTotals, Header};
use super::page::{Page, put_u32};
use super::rows::RowWriter;
use crate::error::Result;
use crate::manifest::{DataFile, FileContent, ManifestContent, ManifestEntry};
use crate::table::ListedManifest;
use crate::types::{PartitionSpec, Type};
use crate::walk::{Fold, KeyColumns, Walk, referenced_file};

/// Column pages have a slot for every row. If far fewer metrics fill them, because each file has
/// columns of its own, the pages would take quadratic space.
const MAX_SLOTS_PER_METRIC: usize = 64;

/// What a table's manifests are interpreted with.
#[derive(Clone, Copy)]
pub(crate) struct TableTypes<'a> {
    pub(crate) specs: &'a [PartitionSpec],
    pub(crate) columns: &'a KeyColumns,
}

/// Builds the pages of these `columns`, which are sorted, or with `None` of all that have metrics.
///
/// `None` means that the manifest must always be read itself. That is so for one that disagrees
/// with its entry in the list, since these bytes may then not be the manifest's.
pub(crate) fn build(
    manifest: &ListedManifest,
    bytes: &[u8],
    table: TableTypes<'_>,
    columns: Option<&[i32]>,
) -> Result<Option<Columnar>> {
    let listed = &manifest.file;
    if manifest.is_inline || listed.manifest_length() != bytes.len() as i64 {
        return Ok(None);
    }
    let mut walk = Walk::new(manifest, bytes, table.specs)?;
    let is_v1 = walk.reader.implies_sequence_number();
    // A later list may give the manifest other numbers to inherit, as an upgrade gives it row ids.
    walk.reader = walk.reader.without_inheritance();
    let content = listed.content();
    let chosen = if content == ManifestContent::Data { columns } else { Some(&[][..]) };
    // The list's count is not checked yet, so it may not ask for much memory.
    let expected_rows = listed.live_files_count().unwrap_or(0).clamp(0, 1024) as usize;
    let mut fold = BuildFold {
        content,
        takes_all_columns: chosen.is_none(),
        columns: Columns::new(chosen.unwrap_or_default(), expected_rows),
        rows: RowWriter::default(),
        record_counts: Vec::new(),
        hashes: Vec::new(),
        totals: Some(FileTotals::default()),
        is_possible: true,
    };
    let entries = walk.fold(&mut fold)?.manifest_entries;
    let BuildFold { rows, columns: Columns { builders, .. }, record_counts, hashes, .. } = fold;

    let header = Header {
        length: listed.manifest_length(),
        added_snapshot_id: listed.added_snapshot_id(),
        spec_id: listed.partition_spec_id(),
        content,
        entries: entries as u32,
        rows: rows.rows,
        is_v1,
        totals: fold.totals.filter(|totals| totals.rows > 0),
    };
    let metrics: usize = builders.iter().map(|(_, builder)| builder.len()).sum();
    let slots = builders.iter().filter(|it| it.1.len() > 0).count() * record_counts.len();
    let is_dense = slots <= (metrics + record_counts.len()) * MAX_SLOTS_PER_METRIC;
    if !fold.is_possible
        || !is_dense
        || i64::from(header.entries) != entries
        || !header.describes(listed)
    {
        return Ok(None);
    }

    let page = |(id, builder): (i32, ColumnBuilder)| {
        let field_type = table.columns.field_type(id).unwrap_or(&Type::Unknown);
        (id, Page::built(builder.finish(field_type, &record_counts)))
    };
    let mut columns = Vec::from_iter(builders.into_iter().map(page));
    columns.sort_unstable_by_key(|column| column.0);
    let (starts, all_rows) = (rows.page_starts, Page::built(rows.bytes));
    let ends = starts.iter().skip(1).copied().chain([all_rows.len()]);
    let row_page = |(&start, end): (&usize, usize)| {
        all_rows.slice(start as u64, (end - start) as u64).unwrap_or_default()
    };
    let row_pages = starts.iter().zip(ends).map(row_page).collect();
    Ok(Some(Columnar { header, columns, row_pages, hashes: Page::built(hashes) }))
}

struct BuildFold {
    content: ManifestContent,
    takes_all_columns: bool,
    columns: Columns,
    rows: RowWriter,
    record_counts: Vec<i64>,
    hashes: Vec<u8>,
    totals: Option<FileTotals>,
    /// False once an entry has turned up that a walk must report or that pages cannot hold.
    is_possible: bool,
}

impl Fold for BuildFold {
    #[inline]
    fn entry(&mut self, _: u64, entry: &ManifestEntry<'_>) -> Result<()> {
        if !entry.is_alive() || !self.is_possible {
            return Ok(());
        }
        let (file, row) = (entry.data_file(), self.rows.rows);
        self.is_possible =
            file.content().manifest_content() == self.content && self.rows.write(entry).is_some();
        self.record_counts.push(file.record_count());
        self.totals = self.totals.and_then(|totals| totals.with(file));
        let data_file = match file.content() {
            FileContent::Data => Some(file.file_path().as_bytes()),
            // A vector that names no data file is damaged, which looking at it always reveals.
            _ if file.is_deletion_vector() => file.referenced_data_file().map(str::as_bytes),
            FileContent::PositionDeletes => referenced_file(file),
            FileContent::EqualityDeletes => None,
        };
        put_u32(&mut self.hashes, data_file.map_or(0, path_hash));
        match self.takes_all_columns {
            true => self.columns.add_all(file, row),
            false => self.columns.add_chosen(file, row),
        }
        Ok(())
    }
}

/// A builder for each column id.
struct Columns {
    builders: Vec<(i32, ColumnBuilder)>,
    indexes: BTreeMap<i32, usize>,
    /// Where the next id is expected. Writers list columns in the same order in every map.
    next: usize,
    expected_rows: usize,
}

impl Columns {
    fn new(ids: &[i32], expected_rows: usize) -> Self {
        let builders = ids.iter().map(|&id| (id, ColumnBuilder::new(expected_rows))).collect();
        Self { builders, indexes: ids.iter().copied().zip(0..).collect(), next: 0, expected_rows }
    }

    fn add_chosen(&mut self, file: &DataFile<'_>, row: u32) {
        if self.builders.is_empty() {
            return;
        }
        let (counts, bounds) = (file.all_counts(), [file.lower_bounds(), file.upper_bounds()]);
        for (id, builder) in &mut self.builders {
            for (kind, counts) in counts.iter().enumerate() {
                counts.get(*id).into_iter().for_each(|count| builder.add_count(kind, row, count));
            }
            for (kind, bounds) in bounds.iter().enumerate() {
                bounds.get(*id).into_iter().for_each(|bound| builder.add_bound(kind, row, bound));
            }
        }
    }

    fn add_all(&mut self, file: &DataFile<'_>, row: u32) {
        for (kind, counts) in file.all_counts().into_iter().enumerate() {
            self.next = 0;
            counts.iter().for_each(|(id, count)| self.get(id).add_count(kind, row, count));
        }
        for (kind, bounds) in [file.lower_bounds(), file.upper_bounds()].into_iter().enumerate() {
            self.next = 0;
            bounds.iter().for_each(|(id, bound)| self.get(id).add_bound(kind, row, bound));
        }
    }

    #[inline(always)]
    fn get(&mut self, id: i32) -> &mut ColumnBuilder {
        let is_next = self.builders.get(self.next).is_some_and(|next| next.0 == id);
        let index = if is_next { self.next } else { self.find(id) };
        self.next = index + 1;
        &mut self.builders[index].1
    }

    #[inline(never)]
    fn find(&mut self, id: i32) -> usize {
        *self.indexes.entry(id).or_insert_with(|| {
            // Reserving for every column would multiply a wrong count.
            let expected_rows = if self.builders.len() < 256 { self.expected_rows } else { 0 };
            self.builders.push((id, ColumnBuilder::new(expected_rows)));
            self.builders.len() - 1
        })
    }
}
