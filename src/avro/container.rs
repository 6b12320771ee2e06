//! Splitting an Avro object container file into its header and blocks.

use std::fmt;

use super::{Cursor, MAGIC, SyncMarker};
use crate::compress::Codec;
use crate::error::{Result, ensure, err};

/// The parsed header of a container file. Keys and values borrow from the file.
#[derive(Clone)]
pub(crate) struct Header<'a> {
    pub(crate) metadata: Vec<(&'a [u8], &'a [u8])>,
    pub(crate) codec: Codec,
    /// An iterator over the file's blocks, positioned at the first one.
    pub(crate) blocks: Blocks<'a>,
}

impl<'a> Header<'a> {
    /// Parses the header at the start of `file`, reading at most `max_bytes`.
    pub(crate) fn parse(file: &'a [u8], max_bytes: usize) -> Result<Self> {
        ensure!(!file.is_empty(), Corrupt, "the file is empty");
        // A file that ends inside the magic bytes is reported below as truncated.
        let is_avro = file.starts_with(MAGIC) || MAGIC.starts_with(file);
        ensure!(is_avro, Corrupt, "not an Avro container (wrong magic bytes)");
        let allowed = &file[..file.len().min(max_bytes)];
        let mut cursor = Cursor::new(allowed);
        let mut metadata = Vec::with_capacity(12);
        let sync = read_header(&mut cursor, &mut metadata).map_err(|error| {
            if allowed.len() < file.len() {
                err!(Limit, "the header is damaged or over the limit of {max_bytes} bytes")
            } else {
                error.at("truncated or damaged in the header")
            }
        })?;
        let offset = allowed.len() - cursor.rest().len();
        let blocks =
            Blocks { file, sync, header_bytes: offset, offset, end: file.len(), number: 0 };
        let mut header = Self { metadata, codec: Codec::Null, blocks };
        if let Some(name) = header.get("avro.codec") {
            header.codec = String::from_utf8_lossy(name).parse()?;
        }
        Ok(header)
    }

    /// The value of a key. As in any Avro map, the last value wins if a key is repeated.
    pub(crate) fn get(&self, key: &str) -> Option<&'a [u8]> {
        self.metadata.iter().rfind(|(name, _)| *name == key.as_bytes()).map(|&(_, value)| value)
    }
}

/// Reads the header's key-value pairs into `metadata`, and returns the sync marker.
fn read_header<'a>(
    cursor: &mut Cursor<'a>,
    metadata: &mut Vec<(&'a [u8], &'a [u8])>,
) -> Result<SyncMarker> {
    cursor.fixed(MAGIC.len())?;
    while let count @ 1.. = cursor.item_count()? {
        for _ in 0..count {
            metadata.push((cursor.bytes()?, cursor.bytes()?));
        }
    }
    cursor.array()
}

/// One block of a container file, still compressed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Block<'a> {
    /// The block's ordinal in the file, counting from 1.
    pub(crate) number: usize,
    /// The byte offset of the block in the file.
    pub(crate) offset: usize,
    /// The number of records in the block.
    pub(crate) count: u64,
    pub(crate) data: &'a [u8],
}

impl fmt::Display for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {} (at byte {})", self.number, self.offset)
    }
}

/// An iterator over the blocks of a file. After an error, it continues from the next block that it
/// can find.
#[derive(Clone)]
pub(crate) struct Blocks<'a> {
    file: &'a [u8],
    sync: SyncMarker,
    header_bytes: usize,
    /// The byte range that is still to be read is `offset..end`.
    offset: usize,
    end: usize,
    /// The number of blocks before `offset`.
    number: usize,
}

/// A block as delimited by its own record count and byte size, which may be damaged.
struct Frame<'a> {
    count: u64,
    data: &'a [u8],
    /// Whether the file's sync marker follows the data.
    is_synced: bool,
    /// The file offset just after the block's sync marker.
    end: usize,
}

/// A range of consecutive blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockRun {
    /// The number of blocks in the file before this run.
    number: usize,
    offset: usize,
    end: usize,
    /// The number of records in the run.
    pub(crate) count: u64,
}

impl<'a> Blocks<'a> {
    /// Groups the blocks into runs. Each run ends with the block that brings it to at least `count`
    /// records, so only the last run can have fewer.
    pub(crate) fn runs(mut self, count: u64) -> Result<Vec<BlockRun>> {
        let mut runs: Vec<BlockRun> = Vec::new();
        while let Some(block) = self.next().transpose()? {
            match runs.last_mut().filter(|run| run.count < count) {
                Some(run) => {
                    (run.end, run.count) = (self.offset, run.count.saturating_add(block.count))
                }
                None => runs.push(BlockRun {
                    number: block.number - 1,
                    offset: block.offset,
                    end: self.offset,
                    count: block.count,
                }),
            }
        }
        Ok(runs)
    }

    /// Restricts iteration to one of this file's [runs](Self::runs).
    pub(crate) fn restrict_to(&mut self, run: BlockRun) {
        (self.number, self.offset, self.end) = (run.number, run.offset, run.end);
    }

    /// The file offset of the next block.
    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    /// The header's size, or if other blocks were [left out](Self::keep), these blocks' part of it.
    pub(crate) fn share_of_header(&self) -> usize {
        let (ours, all) = (self.end - self.offset, self.file.len() - self.header_bytes);
        (self.header_bytes as u128 * ours as u128 / all.max(1) as u128) as usize
    }

    pub(crate) fn file_length(&self) -> usize {
        self.file.len()
    }

    /// Reads the record count, data and sync marker of the block at `offset`.
    fn frame(&self, offset: usize) -> Result<Frame<'a>> {
        let mut cursor = Cursor::new(&self.file[offset..]);
        let count = cursor.long().map_err(|error| error.at("record count"))?;
        let count = count.try_into().map_err(|_| err!(Corrupt, "negative record count {count}"))?;
        let data = cursor.bytes().map_err(|error| error.at("truncated, or a wrong block size"))?;
        let sync: SyncMarker =
            cursor.array().map_err(|_| err!(Corrupt, "truncated: the sync marker is missing"))?;
        Ok(Frame {
            count,
            data,
            is_synced: sync == self.sync,
            end: self.file.len() - cursor.rest().len(),
        })
    }

    /// The offset at which to continue after a damaged block.
    ///
    /// This is normally just after the next sync marker. But if only the block's own marker is
    /// damaged, the next marker belongs to the following block, which would then be lost. So if a
    /// valid block starts where the damaged one claims to end, and ends at that marker, reading
    /// continues with that block.
    #[cold]
    fn recovery_offset(&self) -> usize {
        let marker = memchr::memmem::find(&self.file[self.offset..], &self.sync);
        let past = marker.map_or(self.file.len(), |start| self.offset + start + self.sync.len());
        let ends_there =
            |start: &usize| self.frame(*start).is_ok_and(|next| next.is_synced && next.end == past);
        self.frame(self.offset).ok().map(|frame| frame.end).filter(ends_there).unwrap_or(past)
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Result<Block<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.offset >= self.end {
            return None;
        }
        self.number += 1;
        let unread = Block { number: self.number, offset: self.offset, ..Block::default() };
        let error = match self.frame(self.offset) {
            Ok(Frame { count, data, is_synced: true, end }) => {
                self.offset = end;
                return Some(Ok(Block { count, data, ..unread }));
            }
            Ok(_) => err!(Corrupt, "sync marker mismatch"),
            Err(error) => error,
        };
        self.offset = self.recovery_offset();
        Some(Err(error.at(unread)))
    }
}
