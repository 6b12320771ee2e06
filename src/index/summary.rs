//! The range of one column over all the files of a manifest, which can rule the manifest out.

use super::bounds::Order;
use crate::avro::{Cursor, put_bytes, put_long};
use crate::error::Result;
use crate::expr::Range;
use crate::types::Type;

/// Bits that say what a range may hold besides its bounds.
pub(super) const NULLS: u64 = 1;
pub(super) const NANS: u64 = 1 << 1;
pub(super) const VALUES: u64 = 1 << 2;
const HAS_LOWER: u64 = 1 << 3;
const HAS_UPPER: u64 = 1 << 4;
const HAS_NULL_COUNT: u64 = 1 << 5;

pub(super) fn flags_of(range: &Range<'_>) -> u64 {
    u64::from(range.nulls) * NULLS + u64::from(range.nans) * NANS + u64::from(range.values) * VALUES
}

/// The range with these bounds and flags. Bounds that do not suit `field_type` rule nothing out.
#[inline]
pub(super) fn range_of<'a>(
    lower: Option<&'a [u8]>,
    upper: Option<&'a [u8]>,
    flags: u64,
    field_type: &Type,
) -> Range<'a> {
    let (nulls, nans, values) = (flags & NULLS != 0, flags & NANS != 0, flags & VALUES != 0);
    let range = Range::of_bounds(lower, upper, field_type);
    range.map_or(Range::UNKNOWN, |range| Range { nulls, nans, values, ..range })
}

/// An encoded summary. Empty bytes mean that nothing is known.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary<'a>(pub(super) &'a [u8]);

impl<'a> Summary<'a> {
    pub(super) fn encode(range: &Range<'_>, null_count: Option<i64>, order: Order) -> Vec<u8> {
        let has_lower = u64::from(range.lower.is_some()) * HAS_LOWER;
        let has_upper = u64::from(range.upper.is_some()) * HAS_UPPER;
        let has_count = u64::from(null_count.is_some()) * HAS_NULL_COUNT;
        let mut out =
            vec![order as u8, (flags_of(range) | has_lower | has_upper | has_count) as u8];
        for bound in range.lower.iter().chain(&range.upper) {
            bound.with_bytes(|bytes| put_bytes(&mut out, bytes));
        }
        null_count.into_iter().for_each(|count| put_long(&mut out, count));
        out
    }

    /// Whether what was worked out when the column was indexed holds for this type.
    pub(super) fn suits(&self, field_type: &Type) -> bool {
        let order = Order::of(field_type);
        order != Order::None && self.0.first() == Some(&(order as u8))
    }

    /// The range, for a column whose type is now `field_type`.
    pub(crate) fn range(&self, field_type: &Type) -> Range<'a> {
        self.decode(field_type).map_or(Range::UNKNOWN, |(range, _)| range)
    }

    /// The range, and the number of nulls if every file counts them.
    pub(crate) fn decode(&self, field_type: &Type) -> Option<(Range<'a>, Option<u64>)> {
        let decode = || -> Result<_> {
            let mut cursor = Cursor::new(self.0);
            let flags = u64::from(cursor.array::<2>()?[1]);
            let mut bound = |flag| (flags & flag != 0).then(|| cursor.bytes()).transpose();
            let range = range_of(bound(HAS_LOWER)?, bound(HAS_UPPER)?, flags, field_type);
            let null_count = (flags & HAS_NULL_COUNT != 0).then(|| cursor.long()).transpose()?;
            Ok((range, null_count.and_then(|count| count.try_into().ok())))
        };
        decode().ok().filter(|_| self.suits(field_type))
    }
}
