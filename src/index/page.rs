//! Pages: the pieces of an index that are read, checked and cached as a whole.

use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::avro::Cursor;
use crate::error::{Result, ensure, err};

/// The bytes of a page. Pages that were read or built together share one buffer.
#[derive(Clone, Default)]
pub(crate) struct Page {
    buffer: Option<Arc<Vec<u8>>>,
    range: Range<usize>,
}

impl Page {
    pub(crate) fn new(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len(), buffer: Some(Arc::new(bytes)) }
    }

    /// A page that may be kept for long, and so holds no spare capacity.
    pub(super) fn built(mut bytes: Vec<u8>) -> Self {
        bytes.shrink_to_fit();
        Self::new(bytes)
    }

    /// A part of this page, unless it ends before the part does.
    pub(super) fn slice(&self, offset: u64, length: u64) -> Option<Self> {
        let start = self.range.start.checked_add(offset.try_into().ok()?)?;
        let end =
            start.checked_add(length.try_into().ok()?).filter(|&end| end <= self.range.end)?;
        Some(Self { buffer: self.buffer.clone(), range: start..end })
    }
}

impl Deref for Page {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.buffer.as_ref().map_or(&[], |buffer| &buffer[self.range.clone()])
    }
}

/// Where a page lies in its segment, and its checksum. A checksum is stored in the page that refers
/// to it, so a sound page in the wrong position fails the check too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PageRef {
    pub(super) offset: u64,
    pub(super) length: u32,
    pub(super) checksum: u32,
}

impl PageRef {
    /// Appends `page` to a segment.
    pub(super) fn append(segment: &mut Vec<u8>, page: &[u8]) -> Result<Self> {
        let length = page.len().try_into().map_err(|_| err!(Limit, "a page is over 4 GiB"))?;
        let offset = segment.len() as u64;
        segment.extend_from_slice(page);
        Ok(Self { offset, length, checksum: crc32fast::hash(page) })
    }

    pub(super) fn end(&self) -> u64 {
        self.offset.saturating_add(self.length.into())
    }

    /// Takes this page out of `bytes`, which start at the offset `start` of its segment.
    pub(super) fn extract(&self, bytes: &Page, start: u64) -> Result<Page> {
        let offset = self.offset;
        let page = offset.checked_sub(start).and_then(|at| bytes.slice(at, self.length.into()));
        let page = page.ok_or_else(|| err!(Corrupt, "it ends before the page at byte {offset}"))?;
        let is_sound = has_checksum(&page, self.checksum);
        ensure!(is_sound, Corrupt, "the page at byte {offset} fails its checksum");
        Ok(page)
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        put_u64(out, self.offset);
        put_u32(out, self.length);
        put_u32(out, self.checksum);
    }

    pub(super) fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        Ok(Self {
            offset: read_u64(cursor)?,
            length: read_u32(cursor)?,
            checksum: read_u32(cursor)?,
        })
    }
}

/// A fuzzer cannot compute checksums, and must reach the code behind them.
pub(super) fn has_checksum(bytes: &[u8], checksum: u32) -> bool {
    cfg!(fuzzing) || crc32fast::hash(bytes) == checksum
}

pub(super) fn put_u32(out: &mut Vec<u8>, value: u32) {
    out.extend_from_slice(&value.to_le_bytes());
}

pub(super) fn put_u64(out: &mut Vec<u8>, value: u64) {
    out.extend_from_slice(&value.to_le_bytes());
}

#[inline]
pub(super) fn read_u8(cursor: &mut Cursor<'_>) -> Result<u8> {
    cursor.array().map(u8::from_le_bytes)
}

#[inline]
pub(super) fn read_u32(cursor: &mut Cursor<'_>) -> Result<u32> {
    cursor.array().map(u32::from_le_bytes)
}

#[inline]
pub(super) fn read_u64(cursor: &mut Cursor<'_>) -> Result<u64> {
    cursor.array().map(u64::from_le_bytes)
}

pub(super) fn read_text<'a>(cursor: &mut Cursor<'a>) -> Result<&'a str> {
    str::from_utf8(cursor.bytes()?).map_err(|_| err!(Corrupt, "a text is not UTF-8"))
}

/// Reads a count, and then that many items.
pub(super) fn read_list<'a, T>(
    cursor: &mut Cursor<'a>,
    mut read: impl FnMut(&mut Cursor<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    (0..read_u32(cursor)?).map(|_| read(cursor)).collect()
}

impl AsRef<[u8]> for Page {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
