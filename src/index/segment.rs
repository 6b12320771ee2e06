//! Segments: immutable files that each hold the pages of many manifests.
//!
//! Pages of one column lie together, so a filter reads each of its columns in a few long ranges.

use std::collections::BTreeSet;

use super::column::ColumnPage;
use super::columnar::Columnar;
use super::header::Header;
use super::page::{Page, PageRef, put_u32, put_u64, read_list, read_u32, read_u64};
use super::root::{SegmentRef, file_start};
use super::summary::Summary;
use crate::avro::{Cursor, put_bytes};
use crate::error::{Result, ensure};

/// A manifest in its columnar form, and its location.
pub(super) type IndexedManifest = (String, Columnar);

/// What a segment's list of manifests says of one.
pub(super) struct ManifestRecord {
    pub(super) location: String,
    pub(super) header: Header,
    pub(super) hashes: PageRef,
    /// The page with the length and checksum of each row page.
    pub(super) row_directory: PageRef,
    /// Where the first row page starts. The others follow it.
    first_row_offset: u64,
}

impl ManifestRecord {
    pub(super) fn parse_all(page: &[u8]) -> Result<Vec<Self>> {
        read_list(&mut Cursor::new(page), |cursor| {
            let (location, header) = Header::read(cursor)?;
            let (hashes, row_directory) = (PageRef::read(cursor)?, PageRef::read(cursor)?);
            // These lengths are checked against the file, so the number of rows is a real one.
            let is_consistent = u64::from(hashes.length) == 4 * u64::from(header.rows)
                && row_directory.length as usize == 8 * header.row_pages();
            ensure!(is_consistent, Corrupt, "a manifest's pages do not suit its number of rows");
            let first_row_offset = read_u64(cursor)?;
            Ok(Self { location: location.into(), header, hashes, row_directory, first_row_offset })
        })
    }

    /// Where each row page is, given the row directory.
    pub(super) fn row_pages(&self, row_directory: &[u8]) -> Result<Vec<PageRef>> {
        let (mut cursor, mut offset) = (Cursor::new(row_directory), self.first_row_offset);
        let next = |_| {
            let (length, checksum) = (read_u32(&mut cursor)?, read_u32(&mut cursor)?);
            let page = PageRef { offset, length, checksum };
            offset = page.end();
            Ok(page)
        };
        (0..self.header.row_pages()).map(next).collect()
    }
}

/// A column's directory: for each manifest of a segment, the column's summary and its page.
pub(super) struct Directory {
    page: Page,
    /// Where each summary is in the directory's own page, and the column page.
    entries: Vec<(std::ops::Range<usize>, PageRef)>,
}

impl Directory {
    pub(super) fn parse(page: Page, manifests: usize) -> Result<Self> {
        let mut cursor = Cursor::new(&page);
        let next = |_| {
            let length = cursor.bytes()?.len();
            let end = page.len() - cursor.rest().len();
            Ok((end - length..end, PageRef::read(&mut cursor)?))
        };
        let entries = (0..manifests).map(next).collect::<Result<_>>()?;
        Ok(Self { page, entries })
    }

    pub(super) fn summary(&self, manifest: usize) -> Summary<'_> {
        Summary(&self.page[self.entries[manifest].0.clone()])
    }

    pub(super) fn column_page(&self, manifest: usize) -> PageRef {
        self.entries[manifest].1
    }
}

/// The bytes of a segment of these manifests, and what the root is to say of it.
pub(super) fn write_segment(
    name: String,
    manifests: &[IndexedManifest],
) -> Result<(Vec<u8>, SegmentRef)> {
    let mut out = file_start();
    let size: usize = manifests.iter().map(|(_, it)| it.page_bytes()).sum();
    out.reserve(size + size / 16);
    let columnars = || manifests.iter().map(|(_, columnar)| columnar);

    let ids = BTreeSet::from_iter(columnars().flat_map(|it| &it.columns).map(|column| column.0));
    let mut directories = Vec::new();
    for id in ids {
        let mut directory = Vec::new();
        for columnar in columnars() {
            let page = columnar.column(id).map_or(&[][..], |page| page);
            put_bytes(&mut directory, ColumnPage::summary_of(page).0);
            PageRef::append(&mut out, page)?.write(&mut directory);
        }
        directories.push((id, directory));
    }

    let hashes = columnars().map(|columnar| PageRef::append(&mut out, &columnar.hashes));
    let hashes: Vec<_> = hashes.collect::<Result<_>>()?;
    let mut rows = Vec::new();
    for columnar in columnars() {
        let (first_offset, mut directory) = (out.len() as u64, Vec::new());
        for page in &columnar.row_pages {
            let PageRef { length, checksum, .. } = PageRef::append(&mut out, page)?;
            put_u32(&mut directory, length);
            put_u32(&mut directory, checksum);
        }
        rows.push((first_offset, directory));
    }

    let mut list = Vec::new();
    put_u32(&mut list, manifests.len() as u32);
    for (((location, columnar), hashes), (first_offset, directory)) in
        manifests.iter().zip(hashes).zip(rows)
    {
        columnar.header.write(location, &mut list);
        hashes.write(&mut list);
        PageRef::append(&mut out, &directory)?.write(&mut list);
        put_u64(&mut list, first_offset);
    }
    let append = |(id, directory): (i32, Vec<u8>)| Ok((id, PageRef::append(&mut out, &directory)?));
    let directories = directories.into_iter().map(append).collect::<Result<_>>()?;
    // This comes last, so that reading it also shows that the file is whole.
    let manifests = PageRef::append(&mut out, &list)?;
    let length = out.len() as u64;
    Ok((out, SegmentRef { name, length, manifests, directories }))
}

/// Takes a whole segment apart again, checking every page.
pub(super) fn read_segment(bytes: &Page, segment: &SegmentRef) -> Result<Vec<IndexedManifest>> {
    let page = |page: PageRef| page.extract(bytes, 0);
    let records = ManifestRecord::parse_all(&page(segment.manifests)?)?;
    let directory =
        |&(id, at): &(i32, PageRef)| Ok((id, Directory::parse(page(at)?, records.len())?));
    let directories: Vec<_> = segment.directories.iter().map(directory).collect::<Result<_>>()?;
    let manifest = |(index, record): (usize, ManifestRecord)| {
        let column =
            |(id, directory): &(i32, Directory)| Ok((*id, page(directory.column_page(index))?));
        let row_pages = record.row_pages(&page(record.row_directory)?)?.into_iter().map(page);
        let columnar = Columnar {
            header: record.header,
            columns: directories.iter().map(column).collect::<Result<_>>()?,
            row_pages: row_pages.collect::<Result<_>>()?,
            hashes: page(record.hashes)?,
        };
        Ok((record.location, columnar))
    };
    records.into_iter().enumerate().map(manifest).collect()
}
