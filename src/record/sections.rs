//! Dividing a `manifest_entry` into sections for the deflate encoder.

use super::field_id::*;
use crate::compress::{Hint, Pattern};

/// The hint for the field `id` at the offset `start` of a block, if a section starts with it.
#[inline(always)]
pub(super) fn hint(id: i32, start: usize) -> Option<Hint> {
    let (section, pattern) = match id {
        STATUS => (0, Pattern::Steady),
        FILE_PATH => (1, Pattern::Path),
        FILE_FORMAT => (2, Pattern::Varying),
        COLUMN_SIZES => (3, Pattern::Varying),
        VALUE_COUNTS => (4, Pattern::EqualValues),
        NULL_VALUE_COUNTS => (5, Pattern::Steady),
        NAN_VALUE_COUNTS => (6, Pattern::Steady),
        LOWER_BOUNDS => (7, Pattern::KeyedBytes),
        UPPER_BOUNDS => (8, Pattern::KeyedBytes),
        KEY_METADATA => (9, Pattern::Steady),
        REFERENCED_DATA_FILE => (10, Pattern::Path),
        CONTENT_OFFSET => (11, Pattern::Steady),
        _ => return None,
    };
    Some(Hint { start: start as u32, section, pattern })
}
