//! `apache-avro`, through serde, which is faster than its `Value`s. Its only deflate is miniz_oxide.

use apache_avro::{Codec, DeflateSettings, Reader, Schema};
use miniz_oxide::deflate::CompressionLevel;

use super::{Peer, Writer, iceberg_keys, serde_read, serde_write};
use crate::workload::digest::{Digest, Sum};
use crate::workload::{BLOCK_BYTES, Result, Sample};

pub(crate) struct ApacheAvro;

impl Peer for ApacheAvro {
    const PACKAGE: &str = "apache-avro";

    fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum> {
        let entries = Reader::new(bytes)?.into_deser_iter::<serde_read::Entry<D>>();
        entries.map(|entry| Ok(entry?.digest())).sum()
    }

    fn writer(sample: &Sample, level: Option<u8>) -> Result<Writer<'_>> {
        // Leaked, so that writers that borrow it can be kept from file to file.
        let schema = &*Box::leak(Box::new(Schema::parse_str(sample.metadata.avro_schema())?));
        let settings = match level {
            None => DeflateSettings::default(),
            Some(1) => DeflateSettings::new(CompressionLevel::BestSpeed),
            Some(6) => DeflateSettings::new(CompressionLevel::DefaultLevel),
            Some(level) => return Err(format!("it has no level {level}").into()),
        };
        let keys = iceberg_keys(sample)?;
        let mut writer = apache_avro::Writer::builder()
            .schema(schema)
            .writer(Vec::new())
            .codec(Codec::Deflate(settings))
            .block_size(BLOCK_BYTES)
            .build()?;
        Ok(Box::new(move |manifest, out| {
            writer.reset();
            for (key, value) in &keys {
                writer.add_user_metadata(key.clone(), value)?;
            }
            for entry in serde_write::entries(manifest) {
                writer.append_ser(entry)?;
            }
            writer.flush()?;
            std::mem::swap(out, writer.get_mut());
            Ok(())
        }))
    }
}
