//! Skipping a value of any Avro type.

use super::{Cursor, Kind, NodeId, Schema};
use crate::error::{Result, err};

/// Returns the cursor after a value of the type `id`.
pub(crate) fn skip<'a>(schema: &Schema, id: NodeId, mut cursor: Cursor<'a>) -> Result<Cursor<'a>> {
    skip_within(schema, id, &mut cursor, schema.max_nesting)?;
    Ok(cursor)
}

/// Skips a value that may nest at most `levels` deep.
fn skip_within(schema: &Schema, id: NodeId, cursor: &mut Cursor<'_>, levels: usize) -> Result<()> {
    let too_deep = || err!(Limit, "nested too deeply: the limit is {} levels", schema.max_nesting);
    let levels = levels.checked_sub(1).ok_or_else(too_deep)?;
    match &schema[id].kind {
        Kind::Null => {}
        Kind::Boolean => _ = cursor.boolean()?,
        Kind::Int | Kind::Long | Kind::Enum => _ = cursor.long()?,
        Kind::Float => _ = cursor.fixed(4)?,
        Kind::Double => _ = cursor.fixed(8)?,
        Kind::Bytes | Kind::String => _ = cursor.bytes()?,
        &Kind::Fixed(size) => _ = cursor.fixed(size)?,
        // An array can legally declare any number of zero-byte items, so looping over them could
        // take practically forever.
        &Kind::Array(item) if schema[item].is_empty => while cursor.any_item_count()? > 0 {},
        kind @ &(Kind::Array(item) | Kind::Map(item)) => {
            while let count @ 1.. = cursor.item_count()? {
                for _ in 0..count {
                    if matches!(kind, Kind::Map(_)) {
                        cursor.bytes()?;
                    }
                    skip_within(schema, item, cursor, levels)?;
                }
            }
        }
        Kind::Union(branches) => {
            let index = cursor.long()?;
            let branch = usize::try_from(index).ok().and_then(|index| branches.get(index));
            let branch = branch.ok_or_else(|| err!(Corrupt, "bad union index {index}"))?;
            skip_within(schema, *branch, cursor, levels)?;
        }
        Kind::Record { stored, .. } => {
            for &field in stored {
                skip_within(schema, field, cursor, levels)?;
            }
        }
    }
    Ok(())
}
