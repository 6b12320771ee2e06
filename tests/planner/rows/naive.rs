//! The spec's transforms, written plainly and without the crate or its dependencies.

use iceberg_manifest::{Transform, Type};

use super::cell::{Cell, ticks_per_day};

/// A result that its type cannot hold is left for [`Cell::value`] to wrap around, as Java's do.
pub(super) fn apply(transform: &Transform, cell: &Cell, of: &Type) -> Cell {
    match (transform, cell) {
        (Transform::Void, _) | (_, Cell::Null) => Cell::Null,
        (Transform::Identity, _) => cell.clone(),
        (&Transform::Bucket(count), _) => {
            Cell::Whole(((murmur3(&hashed_bytes(cell, of)) & 0x7fff_ffff) % count).into())
        }
        (&Transform::Truncate(width), Cell::Whole(n)) => {
            let width = i128::from(width);
            Cell::Whole(n - (n % width + width) % width)
        }
        (&Transform::Truncate(width), Cell::Bytes(bytes)) => Cell::Bytes(head(bytes, width, of)),
        (_, Cell::Whole(ticks)) => {
            let per_day = ticks_per_day(of).unwrap();
            let days = ticks.div_euclid(per_day);
            Cell::Whole(match transform {
                Transform::Year => months(days).div_euclid(12),
                Transform::Month => months(days),
                Transform::Day => days,
                _ => (ticks * 24).div_euclid(per_day),
            })
        }
        _ => panic!("{transform} does not take {cell:?}"),
    }
}

/// The first code points of a string, or the first bytes of anything else.
pub(super) fn head(bytes: &[u8], width: u32, of: &Type) -> Vec<u8> {
    match of {
        Type::String => {
            String::from_iter(str::from_utf8(bytes).unwrap().chars().take(width as usize)).into()
        }
        _ => bytes.iter().copied().take(width as usize).collect(),
    }
}

/// Whole months since 1970, counted one by one within the calendar's cycle of 400 years.
fn months(days: i128) -> i128 {
    let (mut left, mut month) = (days.rem_euclid(146_097), 0);
    loop {
        let year = 1970 + month / 12;
        let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        left -= [31, 28 + i128::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
            [month as usize % 12];
        if left < 0 {
            return days.div_euclid(146_097) * 4800 + month;
        }
        month += 1;
    }
}

fn hashed_bytes(cell: &Cell, of: &Type) -> Vec<u8> {
    match (cell, of) {
        (Cell::Whole(n), Type::Decimal { .. }) => {
            let length = (1..=16).find(|length| matches!(n >> (8 * length - 1), 0 | -1)).unwrap();
            n.to_be_bytes()[16 - length..].into()
        }
        (Cell::Whole(n), Type::TimestampNs | Type::TimestamptzNs) => {
            n.div_euclid(1000).to_le_bytes()[..8].into()
        }
        (Cell::Whole(n), _) => n.to_le_bytes()[..8].into(),
        (Cell::Bytes(bytes), _) => bytes.clone(),
        _ => panic!("{cell:?} has no hash"),
    }
}

fn murmur3(bytes: &[u8]) -> u32 {
    let mut hash = 0_u32;
    for chunk in bytes.chunks(4) {
        let word = chunk.iter().rev().fold(0_u32, |word, &byte| word << 8 | u32::from(byte));
        hash ^= word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        if chunk.len() == 4 {
            hash = hash.rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64);
        }
    }
    hash ^= bytes.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}
