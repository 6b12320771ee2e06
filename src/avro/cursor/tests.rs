//! The fast routines for varints against plain ones.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Cursor;
use crate::avro::{put_bytes, put_int_and_bytes, put_int_and_long, put_long, put_small_long};
use crate::error::Result;

/// A varint's value and length, as Java reads it.
fn naive_long(bytes: &[u8]) -> Option<(i64, usize)> {
    let length = bytes.iter().take(10).position(|&byte| byte < 128)? + 1;
    let groups = bytes[..length].iter().rev();
    let zigzag = groups.fold(0, |sum, &byte| sum * 128 + i128::from(byte % 128)) % (1 << 64);
    Some(((if zigzag % 2 == 0 { zigzag / 2 } else { -(zigzag + 1) / 2 }) as i64, length))
}

/// What `read` gives, and how far it moves.
fn outcome<'a, T>(
    bytes: &'a [u8],
    read: impl FnOnce(&mut Cursor<'a>) -> Result<T>,
) -> Option<(T, usize)> {
    let mut cursor = Cursor::new(bytes);
    read(&mut cursor).ok().map(|value| (value, bytes.len() - cursor.rest().len()))
}

/// Any varint of so many bytes, padded ones included.
fn varint(lengths: std::ops::RangeInclusive<usize>) -> impl Strategy<Value = Vec<u8>> {
    let continuation = vec(prop_oneof![Just(0x80), 0x80_u8..], lengths.start() - 1..*lengths.end());
    (continuation, prop_oneof![0_u8..2, 0_u8..0x80])
        .prop_map(|(head, last)| [head, vec![last]].concat())
}

/// A varint that may be too long, with anything after it, cut anywhere.
fn input() -> impl Strategy<Value = Vec<u8>> {
    (prop_oneof![varint(1..=2), varint(1..=12)], vec(any::<u8>(), 0..90), 0..90_usize)
        .prop_map(|(varint, rest, length)| varint.into_iter().chain(rest).take(length).collect())
}

/// Mostly ids of one or two bytes.
fn key() -> impl Strategy<Value = i32> {
    prop_oneof![4 => -70..70, 2 => -8300..8300, 1 => any::<i32>()]
}

fn bound() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![vec(any::<u8>(), 8), vec(any::<u8>(), 0..17), vec(any::<u8>(), 60..68)]
}

fn assert_put_reads_back(value: i64) {
    let mut out = vec![0xff];
    put_long(&mut out, value);
    assert_eq!((out[0], naive_long(&out[1..])), (0xff, Some((value, out.len() - 1))));
    assert!(out.len() == 2 || out.last() != Some(&0), "{value} is padded");
    let mut small = vec![0xff];
    put_small_long(&mut small, value);
    assert_eq!(small, out);
}

#[test]
fn longs_at_every_change_of_length_are_put_in_the_fewest_bytes() {
    for power in (0..64).map(|bits| 1_i64 << bits) {
        for value in [power, power.wrapping_sub(1), power.wrapping_neg(), !power] {
            assert_put_reads_back(value);
        }
    }
}

#[test]
fn varints_of_up_to_four_bytes_are_skipped_away_from_the_end() {
    for varint in [&[1][..], &[0x80, 1], &[0x80, 0x80, 1], &[0xff, 0xff, 0xff, 0x7f]] {
        for count in 0..200 {
            let bytes = [varint.repeat(count), vec![0xff; 64]].concat();
            let mut cursor = Cursor::new(&bytes);
            assert!(cursor.skip_short_varints(count));
            assert_eq!(cursor.rest().len(), 64);
        }
    }
}

#[test]
fn pairs_with_short_keys_and_lengths_are_all_skipped() {
    let mut bytes = Vec::new();
    for (key, length) in [(1, 8), (63, 0), (64, 8), (8191, 63)] {
        put_int_and_bytes(&mut bytes, key, &vec![0xff; length]);
    }
    assert_eq!(Cursor::new(&bytes).skip_short_pairs(4, None), 0);
    assert_eq!(Cursor::new(&bytes).skip_short_pairs(4, Some(64)), 2);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_long_is_put_in_the_fewest_bytes(value: i64, shift in 0..64) {
        assert_put_reads_back(value >> shift);
    }

    #[test]
    fn a_pair_is_put_as_its_two_parts(key in key(), long: i64, shift in 0..64, bound in bound()) {
        let (mut pairs, mut parts) = (Vec::new(), Vec::new());
        put_int_and_long(&mut pairs, key, long >> shift);
        put_int_and_bytes(&mut pairs, key, &bound);
        [key.into(), long >> shift, key.into()].into_iter().for_each(|n| put_long(&mut parts, n));
        put_bytes(&mut parts, &bound);
        prop_assert_eq!(pairs, parts);
    }

    #[test]
    fn skipping_pairs_passes_only_valid_ones_with_other_keys(
        pairs in vec((key(), bound()), 1..8),
        after in input(),
        cut in 0..12_usize,
        count in 0..10_usize,
        until in proptest::option::of(0..8_usize),
    ) {
        let mut bytes = Vec::new();
        pairs.iter().for_each(|(key, bound)| put_int_and_bytes(&mut bytes, *key, bound));
        bytes.extend(after);
        bytes.truncate(bytes.len().saturating_sub(cut));
        let until = until.map(|index| pairs[index % pairs.len()].0);
        let (mut fast, mut plain) = (Cursor::new(&bytes), Cursor::new(&bytes));
        for _ in fast.skip_short_pairs(count, until)..count {
            prop_assert_ne!(Some(plain.int().unwrap()), until);
            plain.bytes().unwrap();
        }
        prop_assert_eq!(fast.rest(), plain.rest());
    }

    #[test]
    fn longs_and_ints_read_as_by_the_naive_routine(bytes in input()) {
        let long = naive_long(&bytes);
        prop_assert_eq!(outcome(&bytes, Cursor::long), long);
        prop_assert_eq!(outcome(&bytes, Cursor::small_long), long);
        let int = long.and_then(|(value, length)| Some((value.try_into().ok()?, length)));
        prop_assert_eq!(outcome(&bytes, Cursor::int), int);
        prop_assert_eq!(outcome(&bytes, Cursor::small_int), int);
    }

    #[test]
    fn bytes_read_as_by_the_naive_routine(bytes in input()) {
        let expected = naive_long(&bytes).and_then(|(size, start)| {
            let value = bytes[start..].get(..size.try_into().ok()?)?;
            Some((value, start + value.len()))
        });
        prop_assert_eq!(outcome(&bytes, Cursor::bytes), expected);
    }

    #[test]
    fn skipping_passes_exactly_so_many_valid_ints_or_does_not_move(
        before in vec(varint(1..=4), 0..60),
        odd in varint(1..=70),
        after in vec(0_u8..0x80, 0..130),
        count in 0..80_usize,
    ) {
        let bytes = [before.concat(), odd, after].concat();
        let naive = (0..count).try_fold(&bytes[..], |rest, _| {
            let (value, length) = naive_long(rest)?;
            i32::try_from(value).is_ok().then(|| &rest[length..])
        });
        let mut cursor = Cursor::new(&bytes);
        let expected = if cursor.skip_short_varints(count) { naive } else { Some(&bytes[..]) };
        prop_assert_eq!(Some(cursor.rest()), expected);
    }
}
