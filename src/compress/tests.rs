//! Tests each back end against the other back end of the same codec.

use fastrand::Rng;

use super::backend::{Decode, Encode};
use super::{libdeflate, libzstd, ruzstd, snappy, zlib_rs};

/// Blocks that are empty, tiny, incompressible and repetitive.
fn blocks() -> Vec<Vec<u8>> {
    let mut rng = Rng::with_seed(1);
    let noise = Vec::from_iter(std::iter::repeat_with(|| rng.u8(..)).take(5000));
    let paths = (0..3000).flat_map(|_| format!("data/{:06}.parquet", rng.u16(..)).into_bytes());
    vec![Vec::new(), vec![7], noise, paths.collect(), vec![0; 200_000]]
}

fn encoded<E: Encode>(block: &[u8], level: Option<u32>) -> Vec<u8> {
    let mut data = Vec::new();
    let size = E::new(level).unwrap().encode(block, &mut data).unwrap();
    data[..size].to_vec()
}

fn assert_round_trips<E: Encode, D: Decode>(levels: &[Option<u32>]) {
    let mut decoder = D::new();
    for block in blocks() {
        for &level in levels {
            let (data, mut out) = (encoded::<E>(&block, level), vec![0; block.len() + 1]);
            assert_eq!(decoder.decode(&data, &mut out).unwrap(), Some(block.len()));
            assert_eq!(out[..block.len()], block);
            if block.len() > 1 {
                assert_eq!(decoder.decode(&data, &mut out[..block.len() / 2]).unwrap(), None);
                assert!(decoder.decode(&data[..data.len() / 2], &mut out).ok().flatten().is_none());
            }
        }
    }
}

#[test]
fn each_back_end_reads_what_each_writes() {
    let levels = [None, Some(0), Some(6), Some(12)];
    assert_round_trips::<libdeflate::Encoder, libdeflate::Decoder>(&levels);
    assert_round_trips::<libdeflate::Encoder, zlib_rs::Decoder>(&levels);
    assert_round_trips::<zlib_rs::Encoder, libdeflate::Decoder>(&levels);
    assert_round_trips::<zlib_rs::Encoder, zlib_rs::Decoder>(&levels);
    let levels = [None, Some(9)];
    assert_round_trips::<libzstd::Encoder, libzstd::Decoder>(&levels);
    assert_round_trips::<libzstd::Encoder, ruzstd::Decoder>(&levels);
    assert_round_trips::<ruzstd::Encoder, libzstd::Decoder>(&[None]);
    assert_round_trips::<ruzstd::Encoder, ruzstd::Decoder>(&[None]);
    assert_round_trips::<snappy::Encoder, snappy::Decoder>(&[None]);
}

/// fastavro leaves part of a zlib checksum after the deflate stream.
#[test]
fn deflate_ignores_bytes_after_the_end_of_the_stream() {
    let data = [encoded::<libdeflate::Encoder>(b"records", None), vec![1, 2, 3]].concat();
    assert_eq!(libdeflate::Decoder::new().decode(&data, &mut [0; 9]).unwrap(), Some(7));
    assert_eq!(zlib_rs::Decoder::new().decode(&data, &mut [0; 9]).unwrap(), Some(7));
}

fn assert_notices_damage<E: Encode, D: Decode>() {
    let block = &blocks()[3][..2000];
    let (data, mut out, mut rng) = (encoded::<E>(block, None), [0; 4000], Rng::with_seed(2));
    for _ in 0..500 {
        let mut damaged = data.clone();
        damaged[rng.usize(..data.len())] ^= 1 << rng.u8(..8);
        if let Ok(Some(filled)) = D::new().decode(&damaged, &mut out) {
            assert_eq!(&out[..filled], block);
        }
    }
}

#[test]
fn a_flipped_bit_never_changes_a_zstandard_or_snappy_block_unnoticed() {
    assert_notices_damage::<libzstd::Encoder, libzstd::Decoder>();
    assert_notices_damage::<libzstd::Encoder, ruzstd::Decoder>();
    assert_notices_damage::<ruzstd::Encoder, libzstd::Decoder>();
    assert_notices_damage::<snappy::Encoder, snappy::Decoder>();
}
