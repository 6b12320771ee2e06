//! Splitting a container file into its header and blocks.

use std::fmt;

use super::{Cursor, MAGIC, SyncMarker};
use crate::compress::Codec;
use crate::error::{Result, ensure, err};

/// A container's metadata, borrowed from the file.
#[derive(Clone)]
pub(crate) struct Header<'a> {
    pub(crate) metadata: Vec<(&'a [u8], &'a [u8])>,
    pub(crate) codec: Codec,
    /// The blocks, from the first.
    pub(crate) blocks: Blocks<'a>,
}

impl<'a> Header<'a> {
    pub(crate) fn parse(file: &'a [u8], max_bytes: usize) -> Result<Self> {
        ensure!(!file.is_empty(), Corrupt, "the file is empty");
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
        let blocks = Blocks { file, sync, offset, end: file.len(), number: 0 };
        let mut header = Self { metadata, codec: Codec::Null, blocks };
        if let Some(name) = header.get("avro.codec") {
            header.codec = String::from_utf8_lossy(name).parse()?;
        }
        Ok(header)
    }

    /// The value of a key. As in any Avro map, the last one counts.
    pub(crate) fn get(&self, key: &str) -> Option<&'a [u8]> {
        self.metadata.iter().rfind(|(name, _)| *name == key.as_bytes()).map(|&(_, value)| value)
    }
}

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

/// A run of records, still compressed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Block<'a> {
    /// Its position in the file, counting from 1.
    pub(crate) number: usize,
    pub(crate) offset: usize,
    pub(crate) count: u64,
    pub(crate) data: &'a [u8],
}

impl fmt::Display for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {} (at byte {})", self.number, self.offset)
    }
}

/// The blocks of a file. After an error, they go on from the next one that can be found.
#[derive(Clone)]
pub(crate) struct Blocks<'a> {
    file: &'a [u8],
    sync: SyncMarker,
    offset: usize,
    end: usize,
    number: usize,
}

/// A block as its own numbers describe it.
struct Frame<'a> {
    count: u64,
    data: &'a [u8],
    /// Whether the file's sync marker follows the data.
    is_synced: bool,
    end: usize,
}

/// Neighbouring blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockRun {
    /// How many blocks come before.
    number: usize,
    offset: usize,
    end: usize,
    pub(crate) count: u64,
}

impl<'a> Blocks<'a> {
    /// Groups the blocks into runs of `count` records or a block more.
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

    /// Leaves out all but one of this file's [runs](Self::runs).
    pub(crate) fn keep(&mut self, run: BlockRun) {
        (self.number, self.offset, self.end) = (run.number, run.offset, run.end);
    }

    /// Where the next block starts.
    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    /// How much of the file these blocks are: 1, unless others were [left out](Self::keep).
    pub(crate) fn share_of_file(&self) -> f64 {
        // The first run counts the header as its own.
        let start = if self.number == 0 { 0 } else { self.offset };
        (self.end - start) as f64 / self.file.len() as f64
    }

    pub(crate) fn file_length(&self) -> usize {
        self.file.len()
    }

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

    /// Where to go on after a damaged block. That is past the next sync marker, unless the block
    /// lost only its own: then a sound block follows it, and ends at the next marker.
    #[cold]
    fn resume(&self) -> usize {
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
        self.offset = self.resume();
        Some(Err(error.at(unread)))
    }
}
