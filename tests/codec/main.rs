//! The codec, through the public API.

#[allow(unreachable_pub)]
mod support;

mod avro_schema;
mod copies;
mod damaged;
mod dialects;
mod entries;
mod fixed;
mod header;
mod hostile;
mod inheritance;
mod io_failure;
mod java;
mod limits;
mod list_writer;
mod refusals;
mod rolling;
mod round_trip;
mod salvage;
mod schemas;
#[cfg(feature = "serde")]
mod serialization;
mod summaries;
mod values;
mod zero_copy;
