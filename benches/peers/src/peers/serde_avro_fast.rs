//! `serde_avro_fast`, with flate2 on zlib-rs.

use std::collections::BTreeMap;

use serde_avro_fast::Schema;
use serde_avro_fast::object_container_file_encoding::{
    Compression, CompressionLevel, Reader, WriterBuilder,
};
use serde_avro_fast::ser::SerializerConfig;
use serde_bytes::ByteBuf;

use super::{Peer, Writer, iceberg_keys, serde_read, serde_write};
use crate::workload::digest::{Digest, Sum};
use crate::workload::{BLOCK_BYTES, Result, Sample};

pub(crate) struct SerdeAvroFast;

impl Peer for SerdeAvroFast {
    const PACKAGE: &str = "serde_avro_fast";

    fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum> {
        let mut reader = Reader::from_slice(bytes)?;
        reader.deserialize::<serde_read::Entry<D>>().map(|entry| Ok(entry?.digest())).sum()
    }

    fn writer(sample: &Sample, level: Option<u8>) -> Result<Writer<'_>> {
        // Leaked, so that a configuration that borrows it can keep its buffers from file to file.
        let schema = &*Box::leak(Box::new(sample.metadata.avro_schema().parse::<Schema>()?));
        let level = level.map_or_else(CompressionLevel::default, CompressionLevel::new);
        let keys = iceberg_keys(sample)?.into_iter();
        let keys: BTreeMap<_, _> = keys.map(|(key, value)| (key, ByteBuf::from(value))).collect();
        let mut config = SerializerConfig::new(schema);
        Ok(Box::new(move |manifest, out| {
            let mut writer = WriterBuilder::new(&mut config)
                .compression(Compression::Deflate { level })
                .approx_block_size(BLOCK_BYTES as u32)
                .build_with_user_metadata(out, &keys)?;
            writer.serialize_all(serde_write::entries(manifest))?;
            writer.into_inner()?;
            Ok(())
        }))
    }
}
