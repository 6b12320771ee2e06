//! Reading a whole Puffin file.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;

use super::footer::{CARDINALITY, Footer, VECTOR_TYPE};
use super::{BlobMetadata, DeletionVector, MAGIC};
use crate::compress::{Codec, Decompressor};
use crate::error::{Result, ensure, err, quoted};

/// The largest size that a footer or blob may decompress to. The footer for a million deletion
/// vectors takes 300 MB.
const MAX_DECOMPRESSED_BYTES: usize = 512 << 20;

/// Reads the blobs of a Puffin file through its footer.
///
/// A scan needs no footer: see [`FileScanTask::load_deletion_vector`](crate::FileScanTask::load_deletion_vector).
/// There is an example at [`PuffinWriter`](super::PuffinWriter).
pub struct PuffinReader<'a> {
    /// The file, up to its footer.
    bytes: &'a [u8],
    blobs: Vec<BlobMetadata>,
    properties: BTreeMap<String, String>,
}

impl<'a> PuffinReader<'a> {
    /// Reads the footer of the file in `bytes`.
    ///
    /// # Errors
    /// If the file is not Puffin, or its footer is damaged, has unknown flags or decompresses to
    /// over 512 MiB.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        ensure!(bytes.starts_with(MAGIC), Corrupt, "not a Puffin file (wrong magic bytes)");
        let (bytes, payload, flags) = split_footer(bytes)
            .ok_or_else(|| err!(Corrupt, "truncated, or the Puffin footer is damaged"))?;
        // The only defined flag is bit 0, which means that the payload is compressed with LZ4.
        ensure!(flags <= 1, Unsupported, "the Puffin footer has the unknown flags {flags:#x}");
        let payload = decompress(payload, (flags == 1).then_some("lz4"))
            .map_err(|error| error.at("the Puffin footer"))?;
        let footer: Footer = serde_json::from_slice(&payload).map_err(|error| {
            err!(Corrupt, "the Puffin footer is not valid: {}", error.to_string().escape_debug())
        })?;
        let blobs = footer.blobs.into_iter().map(BlobMetadata).collect();
        Ok(Self { bytes, blobs, properties: footer.properties.unwrap_or_default() })
    }

    /// The blobs that the footer lists.
    pub fn blobs(&self) -> &[BlobMetadata] {
        &self.blobs
    }

    /// The file's properties, such as `created-by`.
    pub fn properties(&self) -> &BTreeMap<String, String> {
        &self.properties
    }

    /// The contents of a blob, decompressed.
    ///
    /// # Errors
    /// If the blob lies outside the file, has an unknown codec, is damaged, or decompresses to over
    /// 512 MiB.
    pub fn read(&self, blob: &BlobMetadata) -> Result<Cow<'a, [u8]>> {
        let stored = || {
            let (start, length) = (blob.offset().try_into().ok()?, blob.length().try_into().ok()?);
            self.bytes.get::<std::ops::RangeFrom<usize>>(start..)?.split_at_checked(length)
        };
        stored()
            .ok_or_else(|| err!(Corrupt, "it ends outside the file"))
            .and_then(|(stored, _)| decompress(stored, blob.0.compression_codec.as_deref()))
            .map_err(|error| error.at(format_args!("the blob at byte {}", blob.offset())))
    }

    /// The deletion vector in a blob.
    ///
    /// # Errors
    /// If the blob has another type, is damaged, or does not have the cardinality that it states.
    pub fn read_vector(&self, blob: &BlobMetadata) -> Result<DeletionVector> {
        let context = format!("the blob at byte {}", blob.offset());
        let blob_type = blob.blob_type();
        ensure!(blob_type == VECTOR_TYPE, InvalidInput, "{context} is a {}", quoted(blob_type));
        let stated = blob.property(CARDINALITY).and_then(|text| text.parse().ok());
        let stated = stated.ok_or_else(|| err!(Corrupt, "{context} states no cardinality"))?;
        DeletionVector::from_bytes(&self.read(blob)?)
            .and_then(|vector| vector.expect_cardinality(stated))
            .map_err(|error| error.at(context))
    }
}

/// Splits a file into the bytes before the footer, the footer's payload, and its flags. The footer
/// is laid out as magic, payload, payload size, flags, magic.
fn split_footer(file: &[u8]) -> Option<(&[u8], &[u8], u32)> {
    let (rest, flags) = file.strip_suffix(MAGIC)?.split_last_chunk()?;
    let (rest, size) = rest.split_last_chunk()?;
    let size = usize::try_from(i32::from_le_bytes(*size)).ok()?;
    let (rest, payload) = rest.split_at(rest.len().checked_sub(size)?);
    Some((rest.strip_suffix(MAGIC)?, payload, u32::from_le_bytes(*flags)))
}

fn decompress<'a>(stored: &'a [u8], codec: Option<&str>) -> Result<Cow<'a, [u8]>> {
    let mut bytes = Vec::new();
    match codec {
        None => return Ok(stored.into()),
        Some(_) if stored.is_empty() => return Err(err!(Corrupt, "it has no compressed frame")),
        Some("zstd") => {
            let mut decompressor = Decompressor::new(Codec::Zstandard, MAX_DECOMPRESSED_BYTES);
            decompressor.load(stored)?;
            bytes.extend_from_slice(decompressor.decompressed(stored));
        }
        Some("lz4") => {
            let limit = MAX_DECOMPRESSED_BYTES;
            // The decoder treats the end of its input as the end of the frame, which would hide
            // truncation. So append a spare byte: a complete frame leaves exactly that byte unread.
            let mut input = stored.chain(&[0xff][..]);
            let mut frame = lz4_flex::frame::FrameDecoder::new(&mut input).take(limit as u64 + 1);
            frame.read_to_end(&mut bytes).map_err(|error| err!(Corrupt, "bad lz4: {error}"))?;
            ensure!(bytes.len() <= limit, Limit, "it is over the limit of {limit} bytes");
            let is_whole = matches!(input.into_inner(), ([], [_]));
            ensure!(is_whole, Corrupt, "bad lz4: it is not one whole frame");
        }
        Some(other) => return Err(err!(Unsupported, "unknown codec {}", quoted(other))),
    }
    Ok(bytes.into())
}

impl fmt::Debug for PuffinReader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PuffinReader").field("blobs", &self.blobs).finish_non_exhaustive()
    }
}
