//! A vector as a set, and as a blob.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{flips, framed};
use crate::support::*;

/// Sparse, dense and unbroken stretches, near the edges of containers and bitmaps.
fn random(rng: &mut Rng) -> (DeletionVector, BTreeSet<u64>) {
    let (mut vector, mut set) = (DeletionVector::new(), BTreeSet::new());
    for _ in 0..rng.u8(..5) {
        let start =
            pick(rng, &[0, 65_530, (1 << 32) - 9, 5 << 32, (1 << 63) - 20_000]) + rng.u64(..9);
        let range = start..start + pick(rng, &[0, 1, 20, 10_000]);
        match rng.u8(..3) {
            0 => {
                vector.insert_range(range.clone());
                set.extend(range);
            }
            1 => {
                vector.extend(range.clone().step_by(2));
                set.extend(range.step_by(2));
            }
            _ => {
                range.rev().step_by(7).for_each(|it| assert_eq!(vector.insert(it), set.insert(it)))
            }
        }
    }
    (vector, set)
}

#[test]
fn a_vector_is_a_set_and_survives_its_blob() {
    for_seeds(60, |rng| {
        let ((mut vector, mut set), (other, mut others)) = (random(rng), random(rng));
        assert!(others.iter().all(|it| vector.contains(*it) == set.contains(it)));
        assert_eq!(vector == other, set == others);
        vector.union_with(&other);
        set.append(&mut others);
        for vector in [DeletionVector::from_bytes(&vector.to_bytes().unwrap()).unwrap(), vector] {
            assert!(vector.iter().eq(set.iter().copied()));
            assert!(vector.iter().rev().eq(set.iter().rev().copied()));
            assert_eq!(
                (vector.cardinality(), vector.is_empty()),
                (set.len() as u64, set.is_empty())
            );
            assert_eq!(vector, rows(set.iter().copied()));
        }
    });
}

/// A 64-bit bitmap whose keys each have one array of positions, or none.
fn bitmap(parts: &[(u32, &[u16])]) -> Vec<u8> {
    let mut bytes = (parts.len() as u64).to_le_bytes().to_vec();
    for &(key, positions) in parts {
        let count = positions.len() as u32;
        let header = if count == 0 { vec![0] } else { vec![1, (count - 1) << 16, 16] };
        bytes.extend([key, 12346].into_iter().chain(header).flat_map(u32::to_le_bytes));
        bytes.extend(positions.iter().flat_map(|it| it.to_le_bytes()));
    }
    bytes
}

#[test]
fn the_blob_has_the_layout_of_the_spec() {
    let expected = framed(&bitmap(&[(0, &[1, 300]), (2, &[7])]));
    assert_eq!(rows([1, 300, (2 << 32) + 7]).to_bytes().unwrap(), expected);
    assert_eq!(rows([]).to_bytes().unwrap(), framed(&[0; 8]));
    assert!(rows(0..100_000).to_bytes().unwrap().len() < 60);
}

#[test]
fn javas_empty_bitmaps_for_gaps_hold_nothing() {
    let read = |parts| DeletionVector::from_bytes(&framed(&bitmap(parts))).unwrap();
    assert_eq!(read(&[(0, &[]), (1, &[]), (2, &[7])]), rows([(2 << 32) + 7]));
    assert_eq!(read(&[(0, &[])]), DeletionVector::new());
}

#[test]
fn a_wrong_bitmap_is_refused_despite_its_checksum() {
    for (bitmap, words) in [
        (bitmap(&[(1, &[1]), (1, &[2])]), "out of order"),
        (bitmap(&[(1, &[1]), (0, &[2])]), "out of order"),
        (bitmap(&[(1 << 31, &[1])]), "out of order"),
        (bitmap(&[(0, &[2, 1])]), "bitmap"),
        (bitmap(&[(0, &[2, 2])]), "bitmap"),
        ([bitmap(&[(0, &[1])]), vec![0]].concat(), "left after it"),
        (vec![0xff; 8], "truncated"),
    ] {
        assert_error(DeletionVector::from_bytes(&framed(&bitmap)), Corrupt, words);
    }
}

#[test]
fn every_truncation_and_bit_flip_of_a_blob_is_refused() {
    let blob = rows((70_000..70_100).chain([1, 9, 1 << 17, 1 << 33])).to_bytes().unwrap();
    let bitmap = &blob[8..blob.len() - 4];
    let cuts = (0..blob.len()).map(|end| blob[..end].to_vec());
    let inner_cuts = (0..bitmap.len()).map(|end| framed(&bitmap[..end]));
    for damaged in cuts.chain(inner_cuts).chain(flips(&blob)) {
        assert_error(DeletionVector::from_bytes(&damaged), Corrupt, "");
    }
    // Under a matching checksum a flip may be another vector, but that must be a sound set.
    for vector in flips(bitmap).filter_map(|it| DeletionVector::from_bytes(&framed(&it)).ok()) {
        assert!(vector.iter().is_sorted_by(|a, b| a < b));
        assert_eq!(vector.iter().count() as u64, vector.cardinality());
    }
}

#[test]
fn a_vector_must_have_the_cardinality_of_its_entry() {
    let blob = rows([1, 2]).to_bytes().unwrap();
    let read = |count| {
        DeletionVector::from_entry(&DataFile::new("p", FileFormat::Puffin, count, 9), &blob)
    };
    assert_eq!(read(2).unwrap(), rows([1, 2]));
    [1, 3, -2].into_iter().for_each(|count| assert_error(read(count), Corrupt, "cardinality"));
}

#[test]
fn a_position_must_fit_a_signed_long() {
    assert_error(rows([1 << 63]).to_bytes(), InvalidInput, "too large");
}
