//! The root of an index: the one file that is replaced, and that names the segments.

use super::page::{
    PageRef, has_checksum, put_u32, put_u64, read_list, read_text, read_u32, read_u64,
};
use crate::avro::{Cursor, put_bytes};
use crate::error::{Result, ensure, err};

pub(super) const ROOT_NAME: &str = "root";
const SEGMENT_SUFFIX: &str = ".segment";

/// What both kinds of file start with, before the version of the format.
const MAGIC: &[u8; 8] = b"ICEMFIDX";
const VERSION: u32 = 1;

pub(super) fn file_start() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

/// Whether these bytes start as those of a root do.
pub(super) fn is_root(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Root {
    /// Empty for a table of format version 1 that has none.
    pub(super) table_uuid: String,
    /// The sorted ids of the columns indexed. `None` means all, so that a column with no directory
    /// is one for which no file has metrics.
    pub(super) columns: Option<Vec<i32>>,
    /// Oldest first.
    pub(super) segments: Vec<SegmentRef>,
}

/// What the root says of a segment.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SegmentRef {
    pub(super) name: String,
    pub(super) length: u64,
    /// The page that lists its manifests.
    pub(super) manifests: PageRef,
    /// The directory page of each column, in the order of their ids.
    pub(super) directories: Vec<(i32, PageRef)>,
}

impl Root {
    pub(super) fn has_column(&self, id: i32) -> bool {
        self.columns.as_ref().is_none_or(|ids| ids.binary_search(&id).is_ok())
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut out = file_start();
        put_bytes(&mut out, self.table_uuid.as_bytes());
        out.push(self.columns.is_some().into());
        if let Some(ids) = &self.columns {
            put_u32(&mut out, ids.len() as u32);
            ids.iter().for_each(|&id| put_u32(&mut out, id as u32));
        }
        put_u32(&mut out, self.segments.len() as u32);
        for segment in &self.segments {
            put_bytes(&mut out, segment.name.as_bytes());
            put_u64(&mut out, segment.length);
            segment.manifests.write(&mut out);
            put_u32(&mut out, segment.directories.len() as u32);
            for (id, directory) in &segment.directories {
                put_u32(&mut out, *id as u32);
                directory.write(&mut out);
            }
        }
        let checksum = crc32fast::hash(&out);
        put_u32(&mut out, checksum);
        out
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let parts = bytes.split_last_chunk().filter(|(checked, _)| checked.starts_with(MAGIC));
        let (checked, checksum) = parts.ok_or_else(|| err!(Corrupt, "not the root of an index"))?;
        let cursor = &mut Cursor::new(&checked[MAGIC.len()..]);
        // A later version may have another checksum, so look at the version first.
        let version = read_u32(cursor)?;
        ensure!(
            version == VERSION,
            Unsupported,
            "the index has version {version}, and this release knows only version {VERSION}"
        );
        let is_sound = has_checksum(checked, u32::from_le_bytes(*checksum));
        ensure!(is_sound, Corrupt, "it fails its checksum");

        let read_id = |cursor: &mut Cursor<'_>| read_u32(cursor).map(|id| id as i32);
        let table_uuid = read_text(cursor)?.into();
        let columns = cursor.boolean()?.then(|| read_list(cursor, read_id)).transpose()?;
        let segments = read_list(cursor, |cursor| {
            let name = read_text(cursor)?;
            ensure!(is_segment_name(name), Corrupt, "it names a file that is no segment");
            let (length, manifests) = (read_u64(cursor)?, PageRef::read(cursor)?);
            let directories = read_list(cursor, |it| Ok((read_id(it)?, PageRef::read(it)?)))?;
            Ok(SegmentRef { name: name.into(), length, manifests, directories })
        })?;
        Ok(Self { table_uuid, columns, segments })
    }
}

impl SegmentRef {
    pub(super) fn directory(&self, id: i32) -> Option<PageRef> {
        Some(self.directories[self.directories.binary_search_by_key(&id, |it| it.0).ok()?].1)
    }
}

/// A name for a segment that is written at `time_ms`.
pub(super) fn segment_name(time_ms: i64) -> String {
    format!("{time_ms}-{}{SEGMENT_SUFFIX}", uuid::Uuid::new_v4().simple())
}

/// When the segment of this name was written, or `None` if the name is not a segment's. Only files
/// with such a name are ever read or deleted.
pub(super) fn segment_time_ms(name: &str) -> Option<i64> {
    let (time, id) = name.strip_suffix(SEGMENT_SUFFIX)?.split_once('-')?;
    time.parse().ok().filter(|_| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_segment_name(name: &str) -> bool {
    segment_time_ms(name).is_some()
}

/// Whether a file of this name may belong to an index, wherever that was put.
pub(crate) fn is_index_file(name: &str) -> bool {
    name == ROOT_NAME || is_segment_name(name)
}
