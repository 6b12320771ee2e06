//! The fields of a `data_file` that stay encoded until they are used.

use std::borrow::Cow;

use super::field_id::*;
use super::{Array, Row};

/// The ids of all the fields that [`EncodedFields`] can hold.
const IDS: [i32; 10] = [
    PARTITION,
    COLUMN_SIZES,
    VALUE_COUNTS,
    NULL_VALUE_COUNTS,
    NAN_VALUE_COUNTS,
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    KEY_METADATA,
    SPLIT_OFFSETS,
    EQUALITY_IDS,
];

const WORD: usize = size_of::<usize>();

/// The size of the header before each packed field: its id in one byte, then its item count and its
/// length in bytes.
const HEADER_BYTES: usize = 1 + 2 * WORD;

/// The encoded fields of one file, looked up by field id.
///
/// Keeping them together makes an entry small, which matters because entries are moved often. It
/// also lets an owned entry use one allocation for all of them.
#[derive(Clone)]
pub(crate) enum EncodedFields<'a> {
    /// The fields are still in the row that the decoder produced.
    InRow(Row<'a>),
    /// The fields are concatenated, each after a header of [`HEADER_BYTES`]. The `u64` is a mask
    /// with the [`bit`] of each field that is present.
    Packed(u64, Cow<'a, [u8]>),
}

impl Default for EncodedFields<'_> {
    #[inline]
    fn default() -> Self {
        Self::Packed(0, Cow::Borrowed(&[]))
    }
}

impl EncodedFields<'_> {
    #[inline(always)]
    pub(crate) fn get(&self, id: i32) -> Option<Array<'_>> {
        match self {
            Self::InRow(row) => row.array(id),
            Self::Packed(present, _) if present & bit(id) == 0 => None,
            Self::Packed(_, packed) => find(packed, id),
        }
    }

    /// The bytes of a field that is not an array.
    #[inline(always)]
    pub(crate) fn bytes(&self, id: i32) -> Option<&[u8]> {
        self.get(id).map(|field| field.bytes)
    }

    /// Sets the field `id` to `items`, each encoded by `put`.
    ///
    /// `item_bytes` is a capacity hint. If the whole buffer has no more than that many bytes for
    /// each item, it first grows by that amount.
    #[inline(always)]
    pub(crate) fn with<T>(
        mut self,
        id: i32,
        items: impl IntoIterator<Item = T>,
        item_bytes: usize,
        put: impl Fn(T, &mut Vec<u8>),
    ) -> Self {
        let items = items.into_iter();
        let (least, most) = items.size_hint();
        let packed = self.clear(id);
        let room = least.max(most.unwrap_or(0).min(256)) * item_bytes;
        if packed.capacity() <= room {
            // The extra space is enough for a partition tuple and a few split offsets, which is all
            // that a file without metrics has.
            packed.reserve_exact(room + 6 * HEADER_BYTES);
        }
        // The header is filled in afterwards, once the count and length are known.
        let (start, mut count) = (packed.len() + HEADER_BYTES, 0);
        packed.extend_from_slice(&[0; HEADER_BYTES]);
        for item in items {
            put(item, packed);
            count += 1;
        }
        let header = header(id, count, packed.len() - start);
        packed[start - HEADER_BYTES..start].copy_from_slice(&header);
        self
    }

    /// Removes the old value of the field `id`, marks the field as present, and returns the packed
    /// buffer. The caller must then append the new value.
    #[inline]
    fn clear(&mut self, id: i32) -> &mut Vec<u8> {
        if matches!(self, Self::InRow(_)) || self.get(id).is_some() {
            *self = self.without(id);
        }
        let Self::Packed(present, packed) = self else { unreachable!("it was just packed") };
        *present |= bit(id);
        packed.to_mut()
    }

    #[inline(never)]
    fn without(&self, id: i32) -> EncodedFields<'static> {
        self.select(IDS.into_iter().filter(|&other| other != id))
    }

    /// An owned copy of the fields in `ids`, allocated at its exact size.
    #[inline]
    pub(crate) fn select(&self, ids: impl Iterator<Item = i32> + Clone) -> EncodedFields<'static> {
        if let Self::Packed(present, packed) = self
            && present & !ids.clone().map(bit).sum::<u64>() == 0
        {
            return EncodedFields::Packed(*present, packed.to_vec().into());
        }
        let fields = ids.filter_map(|id| Some((id, self.get(id)?)));
        let size = fields.clone().map(|(_, field)| HEADER_BYTES + field.bytes.len()).sum();
        let (mut present, mut packed) = (0, Vec::with_capacity(size));
        for (id, Array { count, bytes }) in fields {
            present |= bit(id);
            packed.extend_from_slice(&header(id, count, bytes.len()));
            packed.extend_from_slice(bytes);
        }
        EncodedFields::Packed(present, packed.into())
    }

    pub(crate) fn into_owned(self) -> EncodedFields<'static> {
        match self {
            Self::InRow(_) => self.select(IDS.into_iter()),
            Self::Packed(present, packed) => {
                EncodedFields::Packed(present, packed.into_owned().into())
            }
        }
    }

    #[inline]
    pub(crate) fn borrowed(&self) -> EncodedFields<'_> {
        match self {
            Self::InRow(row) => EncodedFields::InRow(*row),
            Self::Packed(present, packed) => EncodedFields::Packed(*present, Cow::Borrowed(packed)),
        }
    }
}

/// The field's bit in the presence mask. The ids in [`IDS`] are less than 64 above `FILE_PATH`.
#[inline(always)]
fn bit(id: i32) -> u64 {
    1 << (id - FILE_PATH)
}

#[inline(always)]
fn header(id: i32, count: usize, length: usize) -> [u8; HEADER_BYTES] {
    let mut header = [id as u8; HEADER_BYTES];
    header[1..][..WORD].copy_from_slice(&count.to_ne_bytes());
    header[1 + WORD..].copy_from_slice(&length.to_ne_bytes());
    header
}

/// Finds a field in a packed buffer by walking the headers.
#[inline]
fn find(mut packed: &[u8], id: i32) -> Option<Array<'_>> {
    loop {
        let ([found, words @ ..], rest) = packed.split_first_chunk::<HEADER_BYTES>()?;
        let (bytes, rest) = rest.split_at_checked(usize::from_ne_bytes(*words.last_chunk()?))?;
        if *found == id as u8 {
            return Some(Array { count: usize::from_ne_bytes(*words.first_chunk()?), bytes });
        }
        packed = rest;
    }
}

/// A buffer for putting encoded fields together, which can be reused from one file to the next.
#[derive(Default)]
pub(crate) struct FieldBuffer {
    present: u64,
    packed: Vec<u8>,
}

impl FieldBuffer {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { present: 0, packed: Vec::with_capacity(bytes) }
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.present = 0;
        self.packed.clear();
    }

    /// Adds the field `id`, which the buffer must not have yet.
    #[inline(always)]
    pub(crate) fn push(&mut self, id: i32, field: Array<'_>) {
        self.present |= bit(id);
        self.packed.extend_from_slice(&header(id, field.count, field.bytes.len()));
        self.packed.extend_from_slice(field.bytes);
    }

    /// Like [`push`](Self::push), where `put` appends the items and returns how many they are.
    #[inline(always)]
    pub(crate) fn push_with(&mut self, id: i32, put: impl FnOnce(&mut Vec<u8>) -> usize) {
        self.present |= bit(id);
        self.packed.extend_from_slice(&[0; HEADER_BYTES]);
        let start = self.packed.len();
        let count = put(&mut self.packed);
        let header = header(id, count, self.packed.len() - start);
        self.packed[start - HEADER_BYTES..start].copy_from_slice(&header);
    }

    #[inline(always)]
    pub(crate) fn fields(&self) -> EncodedFields<'_> {
        EncodedFields::Packed(self.present, Cow::Borrowed(&self.packed))
    }

    /// The fields, in no more memory than they need.
    pub(crate) fn into_fields(mut self) -> EncodedFields<'static> {
        self.packed.shrink_to_fit();
        EncodedFields::Packed(self.present, self.packed.into())
    }
}
