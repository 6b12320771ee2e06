//! The header of a manifest or manifest list.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::ReadOptions;
use super::properties::Properties;
use crate::avro;
use crate::compress::{Codec, Decompressor};
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::record::{FileKind, Plan, Records, Row, plan_for};
use crate::types::{FormatVersion, PartitionSpec, Schema};

/// The header of a manifest or manifest list: its metadata keys, codec and record schema.
///
/// Decoding entries needs only the record schema. Many writers omit the other keys, so those are
/// parsed only on request.
///
/// ```
/// # use iceberg_manifest::*;
/// # let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
/// # let spec = PartitionSpec::default();
/// # let metadata = ManifestMetadata::new(FormatVersion::V2, ManifestContent::Data, &schema, &spec)?;
/// # let file = DataFile::new("a.parquet", FileFormat::Parquet, 10, 900);
/// # let mut bytes = Vec::new();
/// # write_manifest(&mut bytes, &metadata, &[ManifestEntry::added(7, file)])?;
/// let header = FileHeader::new(&bytes)?;
/// assert_eq!((header.kind(), header.codec()), (FileKind::Manifest, Codec::Deflate));
/// let blocks: Vec<BlockInfo> = header.blocks().collect::<Result<_>>()?;
/// assert_eq!(blocks[0].entries, 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct FileHeader<'a> {
    pub(super) avro: avro::Header<'a>,
    pub(super) plan: Arc<Plan>,
    format_version: FormatVersion,
    pub(super) options: ReadOptions,
}

/// The size of one block of a file.
///
/// There is an example at [`FileHeader`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockInfo {
    /// Where the block starts in the file.
    pub offset: u64,
    /// The number of entries in the block.
    pub entries: u64,
    /// The size of the entries in the file, in bytes.
    pub stored_bytes: u64,
    /// The size of the entries after decompression, in bytes.
    pub uncompressed_bytes: u64,
}

impl<'a> FileHeader<'a> {
    /// Reads the header at the start of `bytes`.
    ///
    /// # Errors
    /// If the bytes are neither a manifest nor a manifest list, are damaged, exceed a limit, or
    /// have an unsupported codec or format version.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        Self::with_options(bytes, &ReadOptions::new())
    }

    /// Reads the header within the limits of `options`.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_options(bytes: &'a [u8], options: &ReadOptions) -> Result<Self> {
        ensure!(
            !bytes.starts_with(b"PAR1"),
            Unsupported,
            "not an Avro container but Parquet: a data file, or a manifest of format version 4, \
             which is not supported"
        );
        let avro = avro::Header::parse(bytes, options.max_header_bytes)?;
        // The schema of a later format version may not compile, so check the version first to give
        // the more useful error.
        let stated =
            parse(&avro, "format-version")?.map(<_ as TryFrom<u32>>::try_from).transpose()?;
        let schema = avro.get("avro.schema");
        let schema = schema.ok_or_else(|| err!(Corrupt, "the header has no `avro.schema`"))?;
        let plan = plan_for(schema, options.max_nesting)?;
        let format_version = stated.map_or_else(|| plan.implied_version.try_into(), Ok)?;
        Ok(Self { avro, plan, format_version, options: options.clone() })
    }

    /// Whether the file is a manifest or a manifest list.
    pub fn kind(&self) -> FileKind {
        self.plan.kind
    }

    /// The format version that the header states. If it states none, this is the first version that
    /// has all of the file's fields.
    pub fn format_version(&self) -> FormatVersion {
        self.format_version
    }

    /// How the blocks are compressed.
    pub fn codec(&self) -> Codec {
        self.avro.codec
    }

    /// The value of a header key.
    pub fn get(&self, key: &str) -> Option<&'a [u8]> {
        self.avro.get(key)
    }

    /// Every key and its value, in the file's order.
    pub fn properties(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + '_ {
        self.avro.metadata.iter().copied()
    }

    /// The table's schema when a manifest was written, if the header has it.
    ///
    /// # Errors
    /// If the header's `schema` is not a valid schema.
    pub fn schema(&self) -> Result<Option<Schema>> {
        self.json("schema", Schema::from_json)
    }

    /// A manifest's partition spec, if the header has it.
    ///
    /// # Errors
    /// If the header's `partition-spec` or its id is not valid.
    pub fn partition_spec(&self) -> Result<Option<PartitionSpec>> {
        let (spec, id) = (self.json("partition-spec", PartitionSpec::from_json)?, self.spec_id()?);
        Ok(spec.map(|spec| match id {
            Some(id) => spec.with_id(id),
            None => spec,
        }))
    }

    /// Iterates over the blocks, decompressing each to find its size. A damaged block yields an
    /// error, and iteration continues with the block after it.
    pub fn blocks(&self) -> impl Iterator<Item = Result<BlockInfo>> + use<'a> {
        let mut decompressor = Decompressor::new(self.codec(), self.options.max_block_bytes);
        self.avro.blocks.clone().map(move |block| {
            let block = block?;
            decompressor.load(block.data).map_err(|error| error.at(block))?;
            Ok(BlockInfo {
                offset: block.offset as u64,
                entries: block.count,
                stored_bytes: block.data.len() as u64,
                uncompressed_bytes: decompressor.decompressed(block.data).len() as u64,
            })
        })
    }

    /// Fails unless the file is of the given kind.
    pub(super) fn expect(self, kind: FileKind) -> Result<Self> {
        let name = |kind| if kind == FileKind::Manifest { "manifest" } else { "manifest list" };
        ensure!(
            self.kind() == kind,
            Corrupt,
            "the file is a {}, not a {}",
            name(self.kind()),
            name(kind)
        );
        Ok(self)
    }

    /// A stream of the file's records from the start. When salvaging, `check` validates each row.
    pub(super) fn records(&self, check: fn(Row<'_>) -> Result<()>) -> Records<'a> {
        let salvage = self.options.salvage.then_some(check);
        let (plan, max_block_bytes) = (Arc::clone(&self.plan), self.options.max_block_bytes);
        let mut records = Records::new(&self.avro, plan, max_block_bytes, salvage);
        if self.options.limits_memory {
            records.limit_memory();
        }
        records
    }

    pub(super) fn file_length(&self) -> usize {
        self.avro.blocks.file_length()
    }

    /// The partition spec id in the header. ClickHouse spells the key with underscores.
    pub(crate) fn spec_id(&self) -> Result<Option<i32>> {
        Ok(self.number("partition-spec-id")?.or(self.number("partition_spec_id")?))
    }

    pub(super) fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        parse(&self.avro, key)
    }

    /// The header keys to carry over to a copy of this file. The `avro.*` keys are left out,
    /// because they describe only this file's encoding.
    pub(super) fn carried_properties(&self) -> Properties {
        let named =
            self.properties().filter_map(|(key, value)| Some((str::from_utf8(key).ok()?, value)));
        named
            .filter(|(key, _)| !key.starts_with("avro."))
            .map(|(k, v)| (k.into(), v.into()))
            .collect()
    }

    /// Parses the JSON value of a header key, and reports invalid JSON as a corrupt file.
    fn json<T>(&self, key: &str, parse: fn(&str) -> Result<T>) -> Result<Option<T>> {
        let parsed = self.get(key).map(|text| parse(&String::from_utf8_lossy(text))).transpose();
        parsed.map_err(|e: Error| {
            e.with_kind(ErrorKind::Corrupt).at(format_args!("the header's `{key}`"))
        })
    }
}

/// Parses a number in the header. An empty value or `null`, which writers use for "none", gives
/// `None`.
fn parse<T: FromStr>(header: &avro::Header<'_>, key: &str) -> Result<Option<T>> {
    let text =
        header.get(key).map(<[u8]>::trim_ascii).filter(|text| !matches!(*text, b"" | b"null"));
    let number = |text: &[u8]| {
        let number = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
        number
            .ok_or_else(|| err!(Corrupt, "the header's `{key}` is {}, not a number", quoted(text)))
    };
    text.map(number).transpose()
}

impl fmt::Debug for FileHeader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileHeader")
            .field("kind", &self.kind())
            .field("format_version", &self.format_version)
            .field("codec", &self.codec())
            .finish_non_exhaustive()
    }
}
