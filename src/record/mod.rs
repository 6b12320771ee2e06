//! The `manifest_entry` and `manifest_file` records in Avro.
//!
//! One table of [`columns`] for each record drives its schema, its decoder and its encoder.

mod avro_json;
mod cache;
pub(crate) mod columns;
mod decode;
mod encode;
mod encoded;
pub mod field_id;
mod items;
mod partition;
mod plan;
mod row;
mod sections;
mod stream;
mod union;

pub use decode::Metric;
pub use partition::FixedEncoding;
pub use plan::FileKind;

pub(crate) use avro_json::RecordSchema;
pub(crate) use cache::{entry_schema, plan_for};
pub(crate) use decode::{SkipMetrics, Visitor};
pub(crate) use encode::{Datum, encode};
pub(crate) use encoded::{EncodedFields, FieldBuffer};
pub(crate) use items::{Array, Item, Items};
pub(crate) use partition::encode_partition_value;
pub(crate) use plan::Plan;
pub(crate) use row::Row;
pub(crate) use stream::Records;

/// The limit on partition fields, far above any real spec. It is needed because each field takes
/// time to decode in every entry, even a field that takes no bytes.
const MAX_PARTITION_FIELDS: usize = 1024;
