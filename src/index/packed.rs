//! Arrays of integers that are stored as offsets from their least value, in as few bytes as the
//! largest offset needs. An array of one repeated value therefore takes no space.

use std::ops::RangeInclusive;

use super::page::{put_u64, read_u64};
use crate::avro::Cursor;
use crate::error::Result;

#[derive(Clone, Copy, Default)]
pub(super) struct Packed<'a> {
    least: u64,
    largest_offset: u64,
    /// The offsets, each in [`width`] little-endian bytes.
    bytes: &'a [u8],
}

fn width(largest_offset: u64) -> usize {
    8 - largest_offset.leading_zeros() as usize / 8
}

/// Calls `$function::<WIDTH>`, so that each width has a loop of its own that can be vectorized.
macro_rules! by_width {
    ($width:expr, $function:ident($($argument:expr),*), $empty:expr) => {
        match $width {
            0 => $empty,
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            3 => $function::<3>($($argument),*),
            4 => $function::<4>($($argument),*),
            5 => $function::<5>($($argument),*),
            6 => $function::<6>($($argument),*),
            7 => $function::<7>($($argument),*),
            _ => $function::<8>($($argument),*),
        }
    };
}

impl<'a> Packed<'a> {
    /// Appends an array. A missing value is stored as the least one, which costs no width.
    pub(super) fn write(out: &mut Vec<u8>, values: impl Iterator<Item = Option<u64>> + Clone) {
        let extend = |(least, most): (u64, u64), value: u64| (least.min(value), most.max(value));
        let (least, most) = values.clone().flatten().fold((u64::MAX, 0), extend);
        let least = least.min(most);
        put_u64(out, least);
        put_u64(out, most - least);
        let width = width(most - least);
        if width > 0 {
            for value in values {
                // Writing all eight bytes and dropping some is faster than a copy of any length.
                put_u64(out, value.map_or(0, |value| value - least));
                out.truncate(out.len() - (8 - width));
            }
        }
    }

    pub(super) fn read(cursor: &mut Cursor<'a>, count: u32) -> Result<Self> {
        let (least, largest_offset) = (read_u64(cursor)?, read_u64(cursor)?);
        let bytes = cursor.fixed(width(largest_offset).saturating_mul(count as usize))?;
        Ok(Self { least, largest_offset, bytes })
    }

    /// The least and the greatest value.
    pub(super) fn span(&self) -> RangeInclusive<u64> {
        self.least..=self.least.saturating_add(self.largest_offset)
    }

    /// The value at `index`, which must be below the count that the array was read with.
    #[inline]
    pub(super) fn get(&self, index: usize) -> u64 {
        let offset = by_width!(width(self.largest_offset), offset_at(self.bytes, index), 0);
        self.least.wrapping_add(offset)
    }

    /// Clears the element of `mask` for each value outside `wanted`, which lies within the span.
    pub(super) fn keep_within(&self, wanted: &RangeInclusive<u64>, mask: &mut [bool]) {
        if *wanted != self.span() {
            let (start, length) = (wanted.start() - self.least, wanted.end() - wanted.start());
            by_width!(width(self.largest_offset), keep_within(self.bytes, start, length, mask), ());
        }
    }
}

#[inline(always)]
fn widen<const WIDTH: usize>(bytes: &[u8; WIDTH]) -> u64 {
    let mut word = [0; 8];
    word[..WIDTH].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

/// Arrays of bytes have no alignment and no byte order, so this cast suits any page and machine.
#[inline(always)]
fn offsets<const WIDTH: usize>(bytes: &[u8]) -> &[[u8; WIDTH]] {
    bytemuck::cast_slice(bytes)
}

#[inline(always)]
fn offset_at<const WIDTH: usize>(bytes: &[u8], index: usize) -> u64 {
    widen(&offsets::<WIDTH>(bytes)[index])
}

fn keep_within<const WIDTH: usize>(bytes: &[u8], start: u64, length: u64, mask: &mut [bool]) {
    for (offset, keep) in offsets::<WIDTH>(bytes).iter().zip(mask) {
        // One unsigned comparison tests both ends. Narrow lanes let more go into each instruction.
        *keep &= match WIDTH {
            ..=2 => (widen(offset) as u16).wrapping_sub(start as u16) <= length as u16,
            3..=4 => (widen(offset) as u32).wrapping_sub(start as u32) <= length as u32,
            _ => widen(offset).wrapping_sub(start) <= length,
        };
    }
}

/// Maps a signed number to an unsigned one of the same order.
#[inline]
pub(super) fn to_unsigned(value: i64) -> u64 {
    value as u64 ^ (1 << 63)
}

#[inline]
pub(super) fn to_signed(value: u64) -> i64 {
    (value ^ (1 << 63)) as i64
}
