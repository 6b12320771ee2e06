//! A decoded record, whose values are looked up by field id regardless of their order in the file.

use super::Array;
use super::field_id::{CONTAINS_NAN, CONTAINS_NULL, LOWER_BOUND, PARTITIONS, UPPER_BOUND};
use crate::error::{Result, err};

/// The decoded value of one field. It holds offsets instead of slices, so that it has no lifetime
/// and a reader can reuse the storage for every record.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum FieldValue {
    #[default]
    Null,
    /// An int, long or boolean.
    Long(i64),
    /// A byte range of the block. For an array, `count` is the number of items.
    Block { start: usize, end: usize, count: usize },
    /// A byte range of the scratch buffer, for a partition tuple or a re-encoded array.
    Scratch { start: usize, end: usize, count: usize },
}

/// The fields of a `field_summary`, in the order that [`Row::summaries`] gives them.
pub(super) const SUMMARY_IDS: [i32; 4] = [CONTAINS_NULL, CONTAINS_NAN, LOWER_BOUND, UPPER_BOUND];

/// The values of the current record, in storage that a reader reuses for every record. Fields that
/// the file lacks stay null.
pub(super) struct FieldValues {
    slots: [FieldValue; 64],
    pub(super) scratch: Vec<u8>,
    pub(super) summaries: Vec<[FieldValue; 4]>,
}

impl FieldValues {
    pub(super) fn new() -> Self {
        Self { slots: [FieldValue::Null; 64], scratch: Vec::new(), summaries: Vec::new() }
    }

    /// Maps a field id to an index in `slots`. Ids are 0 to 4 and 100 to 145 in a manifest, and 500
    /// to 520 in a manifest list. No two ids of the same kind of file get the same index.
    #[inline(always)]
    const fn slot(id: i32) -> usize {
        (if id < 100 { id + 10 } else { id - 20 }) as usize % 64
    }

    #[inline(always)]
    pub(super) fn get(&self, id: i32) -> FieldValue {
        self.slots[Self::slot(id)]
    }

    #[inline(always)]
    pub(super) fn set(&mut self, id: i32, value: FieldValue) {
        self.slots[Self::slot(id)] = value;
    }
}

/// The record that was just decoded. Fields that are null or missing give `None`.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub(super) block: &'a [u8],
    pub(super) values: &'a FieldValues,
}

/// `contains_null`, `contains_nan`, and the lower and upper bound.
type Summary<'a> = (Option<bool>, Option<bool>, Option<&'a [u8]>, Option<&'a [u8]>);

impl<'a> Row<'a> {
    #[inline(always)]
    pub(crate) fn long(self, id: i32) -> Option<i64> {
        long(self.values.get(id))
    }

    /// The value of an int column, whose range the decoder has checked.
    #[inline(always)]
    pub(crate) fn int(self, id: i32) -> Option<i32> {
        self.long(id).map(|long| long as i32)
    }

    #[inline(always)]
    pub(crate) fn bytes(self, id: i32) -> Option<&'a [u8]> {
        self.span(self.values.get(id)).map(|(_, bytes)| bytes)
    }

    #[inline(always)]
    pub(crate) fn text(self, id: i32, name: &'static str) -> Result<Option<&'a str>> {
        let text = self.bytes(id).map(str::from_utf8).transpose();
        text.map_err(move |_| err!(Corrupt, "`{name}` is not UTF-8"))
    }

    #[inline(always)]
    pub(crate) fn array(self, id: i32) -> Option<Array<'a>> {
        self.span(self.values.get(id)).map(|(count, bytes)| Array { count, bytes })
    }

    /// The partition summaries of a manifest list entry, or `None` if they are null or missing.
    pub(crate) fn summaries(self) -> Option<impl Iterator<Item = Summary<'a>>> {
        self.long(PARTITIONS)?;
        let flag = |value| long(value).map(|flag| flag != 0);
        let bound = move |value| self.span(value).map(|(_, bytes)| bytes);
        let summaries = self.values.summaries.iter();
        Some(
            summaries.map(move |&[null, nan, low, high]| {
                (flag(null), flag(nan), bound(low), bound(high))
            }),
        )
    }

    /// The item count and bytes of a value that is a byte range.
    #[inline(always)]
    fn span(self, value: FieldValue) -> Option<(usize, &'a [u8])> {
        match value {
            FieldValue::Block { start, end, count } => Some((count, &self.block[start..end])),
            FieldValue::Scratch { start, end, count } => {
                Some((count, &self.values.scratch[start..end]))
            }
            FieldValue::Null | FieldValue::Long(_) => None,
        }
    }
}

#[inline(always)]
fn long(value: FieldValue) -> Option<i64> {
    if let FieldValue::Long(long) = value { Some(long) } else { None }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_fields_of_a_file_share_a_slot() {
        let manifest: Vec<i32> = (0..=4).chain(100..=145).collect();
        for ids in [manifest, (500..=520).collect()] {
            let slots: HashSet<usize> = ids.iter().map(|&id| FieldValues::slot(id)).collect();
            assert_eq!(slots.len(), ids.len());
        }
    }
}
