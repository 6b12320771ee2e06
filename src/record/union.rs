//! Optional values, which Avro stores as a union with null.

use crate::avro::{self, Cursor, Kind, NodeId};
use crate::error::{Error, Result, err};

/// Whether a field is a union and, if so, the encoded branch indexes that select its value and
/// null. In zigzag encoding, the first branch is the byte 0 and the second is 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Union {
    No,
    Yes { value: u8, null: Option<u8> },
}

impl Union {
    /// Unwraps a union of null and one other type, in either order, and returns the other type. A
    /// type that is not a union is returned as it is.
    pub(super) fn of(schema: &avro::Schema, node: NodeId) -> Result<(Self, NodeId)> {
        let Kind::Union(branches) = &schema[node].kind else { return Ok((Self::No, node)) };
        let is_null = |node: NodeId| matches!(schema[node].kind, Kind::Null);
        match branches[..] {
            [only] if is_null(only) => Ok((Self::Yes { value: 0, null: Some(0) }, only)),
            [only] => Ok((Self::Yes { value: 0, null: None }, only)),
            [first, second] if is_null(first) => {
                Ok((Self::Yes { value: 2, null: Some(0) }, second))
            }
            [first, second] if is_null(second) => {
                Ok((Self::Yes { value: 0, null: Some(2) }, first))
            }
            _ => Err(err!(Unsupported, "a union must be of null and one other type")),
        }
    }

    /// Reads the branch index, if there is one, and returns whether a value follows.
    #[inline(always)]
    pub(super) fn has_value(self, cursor: &mut Cursor<'_>) -> Result<bool> {
        #[cold]
        fn bad_index(mut cursor: Cursor<'_>) -> Error {
            cursor
                .long()
                .map_or_else(|error| error, |index| err!(Corrupt, "bad union index {index}"))
        }
        let Self::Yes { value, null } = self else { return Ok(true) };
        let before = *cursor;
        match cursor.array()? {
            [byte] if Some(byte) == null => Ok(false),
            [byte] if byte == value => Ok(true),
            _ => Err(bad_index(before)),
        }
    }
}
