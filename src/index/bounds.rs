//! The lower or the upper bounds of one column, as fixed-width keys that keep their order.
//!
//! A key gives back the exact bytes of its bound, so bounds are stored only once. Numbers are their
//! own keys. Other bounds go into a sorted dictionary, and the key is the position in it.

use super::packed::{Packed, to_signed, to_unsigned};
use super::page::{put_u32, read_u8, read_u32};
use crate::avro::{Cursor, put_bytes};
use crate::error::{Result, err};
use crate::types::Type;

/// How the bounds of a type are ordered. No type promotion changes this, so keys that were made for
/// a column stay in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    /// The type has no bounds that filters use, or is not known.
    None = 0,
    Integer = 1,
    Float = 2,
    Decimal = 3,
    Bytes = 4,
}

impl Order {
    pub(super) fn of(field_type: &Type) -> Self {
        use Type::*;
        match field_type {
            Int | Long | Date | Time | Timestamp | Timestamptz | TimestampNs | TimestamptzNs => {
                Self::Integer
            }
            Float | Double => Self::Float,
            Decimal { .. } => Self::Decimal,
            Boolean | String | Uuid | Fixed(_) | Binary => Self::Bytes,
            _ => Self::None,
        }
    }
}

/// How a bound is made from its key. The numbers are those of the stored format.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Encoding {
    Int = 0,
    #[default]
    Long = 1,
    Float = 2,
    Double = 3,
    /// An unscaled value of up to eight bytes, in the fewest bytes that hold it.
    Decimal = 4,
    SortedDictionary = 5,
    /// For numbers that no other encoding takes, such as NaN or bounds of mixed widths.
    UnsortedDictionary = 6,
}

impl Encoding {
    const ALL: [Self; 7] = [
        Self::Int,
        Self::Long,
        Self::Float,
        Self::Double,
        Self::Decimal,
        Self::SortedDictionary,
        Self::UnsortedDictionary,
    ];

    /// The key of a number, if this encoding can hold its bytes exactly.
    #[inline]
    fn key(self, bound: &[u8]) -> Option<u64> {
        match self {
            Self::Int => Some(to_unsigned(i32::from_le_bytes(bound.try_into().ok()?).into())),
            Self::Long => Some(to_unsigned(i64::from_le_bytes(bound.try_into().ok()?))),
            Self::Float => {
                let value = f32::from_le_bytes(bound.try_into().ok()?);
                let bits = i64::from(value.to_bits() as i32);
                (!value.is_nan()).then(|| to_unsigned(flip_negative(bits, i32::MAX.into())))
            }
            Self::Double => {
                let value = f64::from_le_bytes(bound.try_into().ok()?);
                let bits = value.to_bits() as i64;
                (!value.is_nan()).then(|| to_unsigned(flip_negative(bits, i64::MAX)))
            }
            Self::Decimal => {
                let (&first, rest) = bound.split_first().filter(|_| bound.len() <= 8)?;
                let value = rest.iter().fold(i64::from(first as i8), |n, &b| n << 8 | i64::from(b));
                (decimal_length(value) == bound.len()).then(|| to_unsigned(value))
            }
            Self::SortedDictionary | Self::UnsortedDictionary => None,
        }
    }
}

/// The bits of negative floats are in reverse order. Flipping all but the sign corrects that, and
/// flipping them again undoes it.
#[inline]
fn flip_negative(bits: i64, magnitude: i64) -> i64 {
    if bits < 0 { bits ^ magnitude } else { bits }
}

#[inline]
fn decimal_length(value: i64) -> usize {
    (64 - (value ^ (value >> 63)).leading_zeros() as usize) / 8 + 1
}

/// One bound for each row of a manifest. The key of a row that has none means nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct BoundKeys<'a> {
    encoding: Encoding,
    pub(super) keys: Packed<'a>,
    dictionary: Dictionary<'a>,
}

impl<'a> BoundKeys<'a> {
    pub(super) fn write(out: &mut Vec<u8>, bounds: &[Option<&[u8]>], order: Order) {
        let first_length = bounds.iter().flatten().next().map_or(8, |bound| bound.len());
        let numeric = match (order, first_length) {
            (Order::Integer, 4) => Some(Encoding::Int),
            (Order::Integer, _) => Some(Encoding::Long),
            (Order::Float, 4) => Some(Encoding::Float),
            (Order::Float, _) => Some(Encoding::Double),
            (Order::Decimal, _) => Some(Encoding::Decimal),
            (Order::Bytes | Order::None, _) => None,
        };
        let with_keys = |encoding: Encoding| {
            let key =
                |bound: &Option<&[u8]>| bound.map_or(Some(None), |it| encoding.key(it).map(Some));
            Some((encoding, bounds.iter().map(key).collect::<Option<Vec<_>>>()?))
        };
        if let Some((encoding, keys)) = numeric.and_then(with_keys) {
            out.push(encoding as u8);
            Packed::write(out, keys.into_iter());
        } else {
            let is_sorted = order == Order::Bytes;
            out.push(if is_sorted {
                Encoding::SortedDictionary
            } else {
                Encoding::UnsortedDictionary
            } as u8);
            let keys = Dictionary::write(out, bounds);
            Packed::write(out, keys.into_iter());
        }
    }

    pub(super) fn read(cursor: &mut Cursor<'a>, rows: u32) -> Result<Self> {
        let encoding = Encoding::ALL.get(usize::from(read_u8(cursor)?));
        let encoding = *encoding.ok_or_else(|| err!(Corrupt, "unknown encoding of bounds"))?;
        let dictionary = match encoding {
            Encoding::SortedDictionary | Encoding::UnsortedDictionary => Dictionary::read(cursor)?,
            _ => Dictionary::default(),
        };
        Ok(Self { encoding, keys: Packed::read(cursor, rows)?, dictionary })
    }

    /// Whether a greater key always means a bound that is not less.
    pub(super) fn is_ordered(&self) -> bool {
        self.encoding != Encoding::UnsortedDictionary
    }

    /// The bound of a row. A number is written into `buffer`.
    #[inline]
    pub(super) fn get<'b>(&'b self, row: usize, buffer: &'b mut [u8; 8]) -> &'b [u8] {
        self.bound(self.keys.get(row), buffer)
    }

    /// The bound that has this key. Every key within the span of the stored keys has one.
    #[inline]
    pub(super) fn bound<'b>(&'b self, key: u64, buffer: &'b mut [u8; 8]) -> &'b [u8] {
        let value = to_signed(key);
        let (bytes, range) = match self.encoding {
            Encoding::Int => (value.to_le_bytes(), 0..4),
            Encoding::Long => (value.to_le_bytes(), 0..8),
            Encoding::Float => (flip_negative(value, i32::MAX.into()).to_le_bytes(), 0..4),
            Encoding::Double => (flip_negative(value, i64::MAX).to_le_bytes(), 0..8),
            Encoding::Decimal => (value.to_be_bytes(), 8 - decimal_length(value)..8),
            Encoding::SortedDictionary | Encoding::UnsortedDictionary => {
                return self.dictionary.get(key).unwrap_or_default();
            }
        };
        *buffer = bytes;
        &buffer[range]
    }
}

/// Distinct byte strings, sorted by their bytes.
#[derive(Clone, Copy, Default)]
struct Dictionary<'a> {
    count: u32,
    shortest: u32,
    /// Where each string ends, less `shortest` for it and each one before. Strings of one length,
    /// as truncated bounds are, thus need no offsets.
    ends: Packed<'a>,
    bytes: &'a [u8],
}

impl<'a> Dictionary<'a> {
    /// Appends the dictionary of `values`, and returns the position of each.
    fn write(out: &mut Vec<u8>, values: &[Option<&[u8]>]) -> Vec<Option<u64>> {
        // Comparing the first bytes as a number settles most of the order without a call.
        let start = |value: &[u8]| {
            let mut bytes = [0; 16];
            bytes[..value.len().min(16)].copy_from_slice(&value[..value.len().min(16)]);
            u128::from_be_bytes(bytes)
        };
        let rows = values.iter().enumerate();
        let mut sorted =
            Vec::from_iter(rows.filter_map(|(row, it)| Some((start((*it)?), (*it)?, row))));
        sorted.sort_unstable_by(|a, b| {
            let is_short = a.1.len().max(b.1.len()) <= 16;
            a.0.cmp(&b.0)
                .then_with(|| if is_short { a.1.len().cmp(&b.1.len()) } else { a.1.cmp(b.1) })
        });

        let (mut positions, mut distinct) = (vec![None; values.len()], Vec::<&[u8]>::new());
        for (_, value, row) in sorted {
            if distinct.last() != Some(&value) {
                distinct.push(value);
            }
            positions[row] = Some(distinct.len() as u64 - 1);
        }
        let shortest = distinct.iter().map(|value| value.len()).min().unwrap_or(0);
        put_u32(out, distinct.len() as u32);
        put_u32(out, shortest as u32);
        let ends = distinct.iter().scan(0, |end, value| {
            *end += (value.len() - shortest) as u64;
            Some(Some(*end))
        });
        Packed::write(out, ends);
        put_bytes(out, &distinct.concat());
        positions
    }

    fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        let (count, shortest) = (read_u32(cursor)?, read_u32(cursor)?);
        Ok(Self { count, shortest, ends: Packed::read(cursor, count)?, bytes: cursor.bytes()? })
    }

    #[inline]
    fn get(&self, position: u64) -> Option<&'a [u8]> {
        let position = u32::try_from(position).ok().filter(|&position| position < self.count)?;
        let end = |position: u32| {
            let fixed = (u64::from(position) + 1) * u64::from(self.shortest);
            usize::try_from(self.ends.get(position as usize).checked_add(fixed)?).ok()
        };
        self.bytes.get(position.checked_sub(1).map_or(Some(0), end)?..end(position)?)
    }
}
