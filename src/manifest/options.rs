//! Options for reading and writing.

use std::io::Write;

use crate::avro;
use crate::compress::Codec;
use crate::error::{Result, ensure};
use crate::record::FixedEncoding;

/// The default limit of readers, and so the most that a writer may write.
const MAX_HEADER_BYTES: usize = 4 << 20;

/// Limits and choices for reading. The default limits are well above real use.
///
/// ```
/// let strict = iceberg_manifest::ReadOptions::new().max_block_bytes(16 << 20);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ReadOptions {
    pub(super) max_block_bytes: usize,
    pub(super) max_header_bytes: usize,
    pub(super) max_nesting: usize,
    pub(super) salvage: bool,
    pub(super) fixed_encoding: Option<FixedEncoding>,
    pub(super) bounds_memory: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            max_block_bytes: 512 << 20,
            max_header_bytes: MAX_HEADER_BYTES,
            max_nesting: 128,
            salvage: false,
            fixed_encoding: None,
            bounds_memory: false,
        }
    }
}

impl ReadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The options of scans, commits and `verify`. These keep entries, and read on many threads, so
    /// a limit on one block does not bound their memory.
    pub(crate) fn for_tables() -> Self {
        Self { bounds_memory: true, ..Self::default() }
    }

    /// The most that one block may decompress to, which bounds a reader's buffer. 512 MiB by
    /// default; most writers close a block at 64 KB.
    pub fn max_block_bytes(self, max_block_bytes: usize) -> Self {
        Self { max_block_bytes, ..self }
    }

    /// The most that a file's header may take. 4 MiB by default; a table of 2,000 columns needs
    /// about 150 KB.
    pub fn max_header_bytes(self, max_header_bytes: usize) -> Self {
        Self { max_header_bytes, ..self }
    }

    /// How many levels the JSON of a file's record schema, and the values of its unknown fields,
    /// may nest. 128 by default; Java's schema has 12. To protect the stack, anything above 256
    /// counts as 256.
    pub fn max_nesting(self, levels: usize) -> Self {
        Self { max_nesting: levels.min(256), ..self }
    }

    /// Skips damaged blocks instead of failing, and reports them through the reader's `skipped`.
    /// This loses files, so it is for repairs and never for queries. Off by default.
    pub fn salvage(self, salvage: bool) -> Self {
        Self { salvage, ..self }
    }

    /// Says how `fixed[N]` partition values are stored. By default the reader finds out.
    pub fn fixed_encoding(self, encoding: FixedEncoding) -> Self {
        Self { fixed_encoding: Some(encoding), ..self }
    }
}

/// How a new file is compressed. The default is deflate at a fast level, in blocks of 64,000 bytes.
///
/// ```
/// use iceberg_manifest::{Codec, WriteOptions};
///
/// let small = WriteOptions::new().codec(Codec::Zstandard).level(9);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct WriteOptions {
    codec: Codec,
    level: Option<u32>,
    block_bytes: usize,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self { codec: Codec::Deflate, level: None, block_bytes: 64_000 }
    }
}

impl WriteOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The codec.
    pub fn codec(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    /// The codec's level: 0 to 12 for deflate, 1 to 22 for zstandard, and none for the others.
    /// Without the C libraries, deflate stops at 9 and zstandard has one level.
    pub fn level(self, level: u32) -> Self {
        Self { level: Some(level), ..self }
    }

    /// The size before compression at which a block is closed.
    pub fn block_bytes(self, block_bytes: usize) -> Self {
        Self { block_bytes, ..self }
    }

    pub(super) fn open<W: Write>(
        &self,
        out: W,
        header: &super::header::Properties,
    ) -> Result<avro::Writer<W>> {
        let metadata = header.iter().map(|(key, value)| (key.as_str(), &value[..]));
        let writer = avro::Writer::new(out, metadata, self.codec, self.level, self.block_bytes)?;
        let size = writer.closed_bytes();
        ensure!(
            size <= MAX_HEADER_BYTES as u64,
            Limit,
            "the header would take {size} bytes, and readers accept {MAX_HEADER_BYTES} by default"
        );
        Ok(writer)
    }
}
