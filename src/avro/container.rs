//! Splitting a container file into its header and blocks.

use std::fmt;

use super::{Codec, Cursor, MAGIC, SyncMarker};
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
    /// Its place in the file, counting from 1.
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

/// The blocks of a file. After an error, they go on from the next sync marker.
#[derive(Clone)]
pub(crate) struct Blocks<'a> {
    file: &'a [u8],
    sync: SyncMarker,
    offset: usize,
    end: usize,
    number: usize,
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

    pub(crate) fn file_length(&self) -> usize {
        self.file.len()
    }

    fn frame(&mut self) -> Result<(u64, &'a [u8])> {
        let mut cursor = Cursor::new(&self.file[self.offset..]);
        let count = cursor.long().map_err(|error| error.at("record count"))?;
        let count = count.try_into().map_err(|_| err!(Corrupt, "negative record count {count}"))?;
        let data = cursor.bytes().map_err(|error| error.at("truncated, or a wrong block size"))?;
        let sync: SyncMarker =
            cursor.array().map_err(|_| err!(Corrupt, "truncated: the sync marker is missing"))?;
        ensure!(sync == self.sync, Corrupt, "sync marker mismatch");
        self.offset = self.file.len() - cursor.rest().len();
        Ok((count, data))
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Result<Block<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.offset >= self.end {
            return None;
        }
        self.number += 1;
        let place = Block { number: self.number, offset: self.offset, ..Block::default() };
        Some(match self.frame() {
            Ok((count, data)) => Ok(Block { count, data, ..place }),
            Err(error) => {
                let rest = &self.file[self.offset..];
                let marker = memchr::memmem::find(rest, &self.sync);
                self.offset += marker.map_or(rest.len(), |start| start + self.sync.len());
                Err(error.at(place))
            }
        })
    }
}
