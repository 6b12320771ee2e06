//! Avro's binary encoding, schemas and container files. This module is independent of Iceberg.

mod container;
mod cursor;
mod expansion;
mod put;
mod schema;
mod skip;
mod writer;

pub(crate) use container::{Block, BlockRun, Blocks, Header};
pub(crate) use cursor::Cursor;
pub(crate) use expansion::ExpansionBudget;
pub(crate) use put::{
    put_array, put_bytes, put_int_and_bytes, put_int_and_long, put_long, put_small_long,
};
pub(crate) use schema::{Field, Kind, Node, NodeId, Schema};
pub(crate) use skip::skip;
pub(crate) use writer::Writer;

/// The bytes that every container starts with.
const MAGIC: &[u8; 4] = b"Obj\x01";

/// The high bit of each byte in a word. In a varint, it is set on every byte but the last.
const CONTINUATION_BITS: u64 = 0x8080_8080_8080_8080;

/// The random marker that follows a container's header and each of its blocks.
type SyncMarker = [u8; 16];
