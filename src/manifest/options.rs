//! Options for reading and writing.

use std::io::Write;

use crate::avro;
use crate::compress::Codec;
use crate::error::{Result, ensure};
use crate::record::FixedEncoding;

/// The default limit on a header's size when reading. Writers refuse to exceed it, so that their
/// files can be read with the default options.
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
    /// Whether the expansion limit and the memory budget shared between threads apply.
    pub(super) limits_memory: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            max_block_bytes: 512 << 20,
            max_header_bytes: MAX_HEADER_BYTES,
            max_nesting: 128,
            salvage: false,
            fixed_encoding: None,
            limits_memory: false,
        }
    }
}

impl ReadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The options for scans, commits and `verify`. These retain entries and read on many threads,
    /// so the limit on one block is not enough to bound their memory.
    pub(crate) fn for_tables() -> Self {
        Self { limits_memory: true, ..Self::default() }
    }

    /// Sets the largest size that one block may decompress to, which bounds a reader's buffer. The
    /// default is 512 MiB; most writers close a block at 64 KB.
    pub fn max_block_bytes(self, max_block_bytes: usize) -> Self {
        Self { max_block_bytes, ..self }
    }

    /// Sets the largest size that a file's header may have. The default is 4 MiB; a table of 2,000
    /// columns needs about 150 KB.
    pub fn max_header_bytes(self, max_header_bytes: usize) -> Self {
        Self { max_header_bytes, ..self }
    }

    /// Sets how many levels the JSON of a file's record schema, and the values of its unknown
    /// fields, may nest. The default is 128; Java's schema has 12. To protect the stack, anything
    /// above 256 counts as 256.
    pub fn max_nesting(self, levels: usize) -> Self {
        Self { max_nesting: levels.min(256), ..self }
    }

    /// Skips damaged blocks instead of failing, and reports them through the reader's `skipped`.
    /// This loses files, so it is for repairs and never for queries. Off by default.
    pub fn salvage(self, salvage: bool) -> Self {
        Self { salvage, ..self }
    }

    /// Sets how `fixed[N]` partition values are stored. By default the reader detects this.
    pub fn fixed_encoding(self, encoding: FixedEncoding) -> Self {
        Self { fixed_encoding: Some(encoding), ..self }
    }
}

/// How a new file is compressed. The default is deflate, in blocks of 64,000 bytes.
///
/// Unless a [level](Self::level) is set, manifests are deflated by the crate's own encoder, which
/// knows where the fields of an entry are. It is faster than any level, and its output is about as
/// small as that of level 1.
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
    limits_expansion: bool,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self { codec: Codec::Deflate, level: None, block_bytes: 64_000, limits_expansion: false }
    }
}

impl WriteOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The options for commits, whose files must be readable under [`ReadOptions::for_tables`].
    pub(crate) fn for_tables() -> Self {
        Self { limits_expansion: true, ..Self::default() }
    }

    /// Sets the codec.
    pub fn codec(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    /// Sets the compression level: 0 to 12 for deflate, and 1 to 22 for zstandard. The other codecs
    /// have no levels. Without the C libraries, deflate levels above 9 act as 9, and zstandard has
    /// only one level.
    ///
    /// With a level set, a general deflate library takes the place of the crate's own encoder.
    pub fn level(self, level: u32) -> Self {
        Self { level: Some(level), ..self }
    }

    /// Sets the uncompressed size at which a block is closed.
    pub fn block_bytes(self, block_bytes: usize) -> Self {
        Self { block_bytes, ..self }
    }

    /// Starts an Avro container with these options and the given header keys.
    pub(super) fn open<W: Write>(
        &self,
        out: W,
        header: &super::properties::Properties,
    ) -> Result<avro::Writer<W>> {
        let metadata = header.iter().map(|(key, value)| (key.as_str(), &value[..]));
        let mut writer =
            avro::Writer::new(out, metadata, self.codec, self.level, self.block_bytes)?;
        if self.limits_expansion {
            writer.limit_expansion();
        }
        let size = writer.closed_bytes();
        ensure!(
            size <= MAX_HEADER_BYTES as u64,
            Limit,
            "the header would take {size} bytes, and readers accept {MAX_HEADER_BYTES} by default"
        );
        Ok(writer)
    }
}
