//! Iceberg's types, values, schemas and partition specs.

mod apply;
mod convert;
mod data_type;
mod display;
mod json;
mod partition;
mod schema;
mod spec;
mod transform;
mod value;
mod version;

pub use data_type::{Field, Type};
pub use partition::Partition;
pub use schema::Schema;
pub use spec::{PartitionField, PartitionSpec};
pub use transform::Transform;
pub use value::Value;
pub use version::FormatVersion;

pub(crate) use spec::FIRST_PARTITION_FIELD_ID;
pub(crate) use value::{MICROS_PER_DAY, NANOS_PER_DAY};
