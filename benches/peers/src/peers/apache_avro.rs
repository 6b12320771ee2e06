//! `apache-avro`, through serde, which is faster than its `Value`s. Its only deflate is miniz_oxide.

use apache_avro::{Codec, DeflateSettings, Reader, Schema};
use miniz_oxide::deflate::CompressionLevel;

use super::{Peer, Writer, iceberg_keys, serde_read, serde_write};
use crate::workload::digest::{Digest, Sum};
use crate::workload::{BLOCK_BYTES, Result, Sample};

pub(crate) struct ApacheAvro;

impl Peer for ApacheAvro {
    const NAME: &str = "apache-avro";
    const WRITE_NOTE: &str = "no summaries";

    fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum> {
        let entries = Reader::new(bytes)?.into_deser_iter::<serde_read::Entry<D>>();
        entries.map(|entry| Ok(entry?.digest())).sum()
    }

    fn writers(sample: &Sample) -> Result<Vec<Writer<'_>>> {
        // Leaked, so that writers that borrow it can be kept from file to file.
        let schema = &*Box::leak(Box::new(Schema::parse_str(sample.metadata.avro_schema())?));
        let writer = |level, settings| {
            let keys = iceberg_keys(sample)?;
            let mut writer = apache_avro::Writer::builder()
                .schema(schema)
                .writer(Vec::new())
                .codec(Codec::Deflate(settings))
                .block_size(BLOCK_BYTES)
                .build()?;
            Ok(Writer::new(level, move |manifest, out| {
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
        };
        // It has no levels between these two.
        let others =
            [("level 1", CompressionLevel::BestSpeed), ("level 6", CompressionLevel::DefaultLevel)];
        let others = others.map(|(name, level)| writer(name, DeflateSettings::new(level)));
        [writer("default", DeflateSettings::default())].into_iter().chain(others).collect()
    }
}
