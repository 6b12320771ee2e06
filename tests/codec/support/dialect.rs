//! Writes raw rows in any combination of the ways in which writers differ.

mod node;
mod records;

use fastrand::Rng;
use iceberg_manifest::{Codec, FormatVersion};
use serde_json::Value as Json;

use super::CODECS;
use super::avro::Container;
use super::sample::{Sample, pick};
use node::{Builder, Node};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Naming {
    #[default]
    NamesAndIds,
    QuotedIds,
    NoIds,
    OpaqueNames,
}

/// The default is the spec's layout, in Java's order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    pub naming: Naming,
    /// The seed for the order of fields and the choice of unknown ones.
    pub seed: u64,
    pub shuffled: bool,
    pub null_second: bool,
    pub all_nullable: bool,
    pub wrapped_primitives: bool,
    pub longs_for_ints: bool,
    pub unknown_fields: bool,
    pub sized_arrays: bool,
    pub split_arrays: bool,
    pub avro_maps: bool,
    pub decimals_as_bytes: bool,
    pub empty_blocks: bool,
    pub rows_per_block: Option<usize>,
    pub codec: Option<Codec>,
    pub no_version_key: bool,
}

impl Dialect {
    pub fn random(rng: &mut Rng) -> Self {
        use Naming::*;
        let odds = rng.u8(2..6);
        let mut flag = || rng.u8(..odds) == 0;
        let dialect = Self {
            shuffled: flag(),
            null_second: flag(),
            all_nullable: flag(),
            wrapped_primitives: flag(),
            longs_for_ints: flag(),
            unknown_fields: flag(),
            sized_arrays: flag(),
            split_arrays: flag(),
            avro_maps: flag(),
            decimals_as_bytes: flag(),
            empty_blocks: flag(),
            no_version_key: flag(),
            naming: pick(rng, &[NamesAndIds, QuotedIds, NoIds, OpaqueNames]),
            seed: rng.u64(..),
            rows_per_block: pick(rng, &[None, Some(1), Some(3)]),
            codec: CODECS.get(rng.usize(..=CODECS.len())).copied(),
        };
        println!("{dialect:?}");
        dialect
    }

    pub fn manifest(self, sample: &Sample) -> Container {
        let record = Builder::new(self).manifest_entry(sample.version, &sample.partition);
        self.container(&record, sample.version, &sample.rows)
    }

    pub fn list(self, version: FormatVersion, rows: &[Json]) -> Container {
        self.container(&Builder::new(self).manifest_file(version), version, rows)
    }

    fn container(self, record: &Node, version: FormatVersion, rows: &[Json]) -> Container {
        let mut file = Container::default().with("avro.schema", &record.schema);
        file.header.extend(self.codec.map(|codec| ("avro.codec".into(), codec.to_string())));
        if !self.no_version_key {
            file = file.with("format-version", version);
        }
        let empty = self.empty_blocks.then(|| (0, Vec::new()));
        file.blocks.extend(empty.clone());
        for rows in rows.chunks(self.rows_per_block.unwrap_or(usize::MAX)) {
            let records: Vec<_> = rows.iter().map(|row| record.encode(row)).collect();
            file.blocks.push((rows.len() as i64, records.concat()));
            file.blocks.extend(empty.clone());
        }
        file
    }
}
