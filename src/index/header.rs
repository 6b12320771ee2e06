//! What identifies the manifest that a columnar form was made from.

use super::page::{put_u32, put_u64, read_text, read_u32, read_u64};
use super::rows::ROWS_PER_PAGE;
use crate::avro::{Cursor, put_bytes};
use crate::error::{Result, ensure};
use crate::manifest::{DataFile, ManifestContent, ManifestFile};

/// A manifest never changes, but a table that is recreated may use its location again. So a
/// columnar form serves a list entry only if all of this agrees with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Header {
    pub(super) length: i64,
    pub(super) added_snapshot_id: i64,
    pub(super) spec_id: i32,
    pub(super) content: ManifestContent,
    /// How many entries the manifest has, and how many of them are live. Only those are rows.
    pub(super) entries: u32,
    pub(super) rows: u32,
    /// Whether the manifest has format version 1, which implies the sequence number 0.
    pub(super) is_v1: bool,
    /// `None` if a file is empty or has a negative count, and so must be looked at by itself.
    pub(super) totals: Option<FileTotals>,
}

/// Sums over the live files of a manifest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FileTotals {
    pub(crate) files: u64,
    pub(crate) rows: u64,
    pub(crate) bytes: u64,
}

impl FileTotals {
    pub(super) fn with(self, file: &DataFile<'_>) -> Option<Self> {
        let rows = u64::try_from(file.record_count()).ok().filter(|&rows| rows > 0)?;
        Some(Self {
            files: self.files + 1,
            rows: self.rows.checked_add(rows)?,
            bytes: self.bytes.checked_add(file.file_size_in_bytes().try_into().ok()?)?,
        })
    }
}

impl Header {
    /// Whether this is of the manifest that `listed` describes, given that the locations are equal.
    /// If the list's counts are wrong, the manifest is read, so that the scan can warn of them.
    pub(super) fn describes(&self, listed: &ManifestFile) -> bool {
        self.length == listed.manifest_length()
            && self.added_snapshot_id == listed.added_snapshot_id()
            && self.spec_id == listed.partition_spec_id()
            && self.content == listed.content()
            && listed.entries_count().is_none_or(|count| count == i64::from(self.entries))
            && listed.live_files_count().is_none_or(|count| count == i64::from(self.rows))
    }

    pub(super) fn row_pages(&self) -> usize {
        self.rows.div_ceil(ROWS_PER_PAGE) as usize
    }

    pub(super) fn write(&self, location: &str, out: &mut Vec<u8>) {
        put_bytes(out, location.as_bytes());
        put_u64(out, self.length as u64);
        put_u64(out, self.added_snapshot_id as u64);
        put_u32(out, self.spec_id as u32);
        put_u32(out, self.entries);
        put_u32(out, self.rows);
        out.extend([self.content as u8, self.is_v1.into()]);
        let FileTotals { rows, bytes, .. } = self.totals.unwrap_or_default();
        put_u64(out, rows);
        put_u64(out, bytes);
    }

    pub(super) fn read<'a>(cursor: &mut Cursor<'a>) -> Result<(&'a str, Self)> {
        let location = read_text(cursor)?;
        let (length, added_snapshot_id) = (read_u64(cursor)? as i64, read_u64(cursor)? as i64);
        let (spec_id, entries, rows) =
            (read_u32(cursor)? as i32, read_u32(cursor)?, read_u32(cursor)?);
        let [content, is_v1] = cursor.array()?;
        ensure!(content <= 1 && is_v1 <= 1, Corrupt, "a manifest's record has unknown flags");
        let content = if content == 0 { ManifestContent::Data } else { ManifestContent::Deletes };
        let is_v1 = is_v1 == 1;
        let totals =
            FileTotals { files: rows.into(), rows: read_u64(cursor)?, bytes: read_u64(cursor)? };
        let totals = Some(totals).filter(|totals| totals.rows > 0);
        Ok((
            location,
            Self { length, added_snapshot_id, spec_id, content, entries, rows, is_v1, totals },
        ))
    }
}
