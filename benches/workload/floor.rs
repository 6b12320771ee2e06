//! The floor: what the codec alone costs on a manifest's blocks, with no Avro at all.

use std::hint::black_box;

use iceberg_manifest::{Codec, FileHeader};
use libdeflater::{CompressionLvl, Compressor, Decompressor};

use super::Result;

pub(super) const SYNC_BYTES: usize = 16;

pub(crate) struct Block<'a> {
    codec: Codec,
    pub(super) entries: u64,
    pub(crate) stored: &'a [u8],
    raw_bytes: usize,
}

/// The blocks of all these files.
pub(crate) fn blocks(files: &[impl AsRef<[u8]>]) -> Result<Vec<Block<'_>>> {
    let mut blocks = Vec::new();
    for file in files.iter().map(AsRef::as_ref) {
        let header = FileHeader::new(file)?;
        let infos = header.blocks().collect::<iceberg_manifest::Result<Vec<_>>>()?;
        for (index, info) in infos.iter().enumerate() {
            // A block starts with numbers of varying length, so count from its end.
            let end = infos.get(index + 1).map_or(file.len(), |next| next.offset as usize);
            let stored = &file[end - SYNC_BYTES - info.stored_bytes as usize..end - SYNC_BYTES];
            let raw_bytes = info.uncompressed_bytes as usize;
            blocks.push(Block { codec: header.codec(), entries: info.entries, stored, raw_bytes });
        }
    }
    Ok(blocks)
}

/// The size of these files without their headers and framing.
pub(crate) fn stored_bytes(files: &[Vec<u8>]) -> Result<usize> {
    Ok(blocks(files)?.iter().map(|block| block.stored.len()).sum())
}

/// libdeflate, or memcpy for uncompressed blocks, with all set-up done ahead.
pub(crate) struct Floor {
    decompressor: Decompressor,
    compressor: Compressor,
    raw: Vec<u8>,
    deflated: Vec<u8>,
}

impl Floor {
    pub(crate) fn new(blocks: &[Block<'_>]) -> Self {
        // The fastest level that compresses.
        let mut compressor = Compressor::new(CompressionLvl::new(1).expect("a valid level"));
        let largest = blocks.iter().map(|block| block.raw_bytes).max().unwrap_or(0);
        // libdeflate leaves its fast loop near the end of the buffer, so give it room.
        let raw = vec![0; largest + 1024];
        let deflated = vec![0; compressor.deflate_compress_bound(largest)];
        Self { decompressor: Decompressor::new(), compressor, raw, deflated }
    }

    /// Inflates or copies each block.
    pub(crate) fn read(&mut self, blocks: &[Block<'_>]) -> Result<()> {
        blocks.iter().try_for_each(|block| self.load(block))
    }

    /// Deflates each block, after inflating it if need be. Returns the size of the output.
    pub(crate) fn deflate(&mut self, blocks: &[Block<'_>]) -> Result<usize> {
        let mut total = 0;
        for block in blocks {
            let raw = if block.codec == Codec::Null {
                block.stored
            } else {
                self.load(block)?;
                &self.raw[..block.raw_bytes]
            };
            total += self.compressor.deflate_compress(raw, &mut self.deflated)?;
        }
        Ok(total)
    }

    fn load(&mut self, block: &Block<'_>) -> Result<()> {
        if block.codec == Codec::Null {
            self.raw[..block.raw_bytes].copy_from_slice(block.stored);
        } else {
            self.decompressor.deflate_decompress(block.stored, &mut self.raw)?;
        }
        black_box(&self.raw);
        Ok(())
    }
}
