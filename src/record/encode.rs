//! Encoding a record from its table of columns.

use super::columns::{Column, ColumnType, Presence};
use super::field_id::KEY_METADATA;
use super::{Array, sections};
use crate::avro::{put_array, put_bytes, put_long};
use crate::compress::Hint;
use crate::error::{Error, Result, err};
use crate::types::FormatVersion;

/// The value of one field.
#[derive(Clone, Copy)]
pub(crate) enum Datum<'a> {
    Null,
    Boolean(bool),
    Long(i64),
    Bytes(&'a [u8]),
    /// An item count, and the items already encoded.
    Array(usize, &'a [u8]),
    /// A value that is already encoded.
    Encoded(&'a [u8]),
}

impl<'a> Datum<'a> {
    #[inline(always)]
    pub(crate) fn long(value: Option<impl Into<i64>>) -> Self {
        value.map_or(Self::Null, |value| Self::Long(value.into()))
    }

    /// A number that format version 1 does not store, because there it is always 0. In that version
    /// 0 becomes null, and any other value is kept so that [`encode`] refuses it.
    #[inline(always)]
    pub(crate) fn zero_in_v1(value: Option<i64>, version: FormatVersion) -> Self {
        Self::long(value.filter(|&value| value != 0 || version > FormatVersion::V1))
    }

    #[inline(always)]
    pub(crate) fn bytes(value: Option<&'a [u8]>) -> Self {
        value.map_or(Self::Null, Self::Bytes)
    }

    #[inline(always)]
    pub(crate) fn array(value: Option<Array<'a>>) -> Self {
        value.map_or(Self::Null, |array| Self::Array(array.count, array.bytes))
    }
}

/// Appends a record, calling `datum` with each field id to get that field's value, and appends
/// the record's hints for the compressor. After an error, `out` and `hints` may hold part of it.
#[inline]
pub(crate) fn encode<'a>(
    columns: &[Column],
    version: FormatVersion,
    datum: &impl Fn(i32) -> Datum<'a>,
    out: &mut Vec<u8>,
    hints: &mut Vec<Hint>,
) -> Result<()> {
    for column in columns {
        if let ColumnType::Record(columns) = column.column_type {
            encode(columns, version, datum, out, hints)?;
            continue;
        }
        let datum = datum(column.id);
        // A null is one byte, which is best matched together with the section before it.
        if !matches!(datum, Datum::Null) || column.id == KEY_METADATA {
            hints.extend(sections::hint(column.id, out.len()));
        }
        match (column.presence(version), datum) {
            (Presence::OtherPosition, _) | (Presence::Absent, Datum::Null | Datum::Array(0, _)) => {
                continue;
            }
            (Presence::Absent, _) | (Presence::Required, Datum::Null) => {
                return Err(version_mismatch(column, version));
            }
            // An optional field is a union of null and its type. These bytes are the branch indexes
            // 0 and 1 in zigzag encoding.
            (Presence::Optional, Datum::Null) => out.push(0),
            (Presence::Optional, _) => out.push(2),
            (Presence::Required, _) => {}
        }
        match datum {
            Datum::Null => {}
            Datum::Boolean(flag) => out.push(flag.into()),
            Datum::Long(long) => put_long(out, long),
            Datum::Bytes(bytes) => put_bytes(out, bytes),
            Datum::Array(count, items) => put_array(out, count, items),
            Datum::Encoded(bytes) => out.extend_from_slice(bytes),
        }
    }
    Ok(())
}

/// The error for a value that the format version cannot store, or requires and did not get.
#[cold]
fn version_mismatch(column: &Column, version: FormatVersion) -> Error {
    let verb =
        if column.presence(version) == Presence::Absent { "cannot hold" } else { "requires" };
    err!(InvalidInput, "format version {version} {verb} `{}`", column.name)
}
