//! Puffin files and deletion vectors. A changed byte would fail a length or checksum and never
//! reach a decoder, so the input leaves those out and they are filled in here.

use std::io::Write;

use iceberg_manifest::{DeletionVector, PuffinReader};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

/// Decodes the input as a 64-bit Roaring bitmap, and returns whether it is one. What is accepted
/// must behave as a set.
pub fn check_bitmap(bitmap: &[u8]) -> bool {
    _ = DeletionVector::from_bytes(bitmap);
    DeletionVector::from_bytes(&blob(bitmap)).map(|vector| check_set(&vector)).is_ok()
}

fn check_set(vector: &DeletionVector) {
    // A few bytes of runs may stand for billions of positions.
    const SAMPLE: usize = 5000;
    let first = Vec::from_iter(vector.iter().take(SAMPLE));
    assert!(first.is_sorted_by(|a, b| a < b));
    assert!(vector.iter().rev().take(SAMPLE).is_sorted_by(|a, b| a > b));
    assert!(first.iter().all(|&position| vector.contains(position)));
    assert_eq!(first.len() as u64, vector.cardinality().min(SAMPLE as u64));
    assert_eq!(vector.is_empty(), first.is_empty());

    let mut union = DeletionVector::from_iter(first.into_iter().step_by(3));
    union.union_with(vector);
    let again = DeletionVector::from_bytes(&union.to_bytes().unwrap()).unwrap();
    assert_eq!(again.cardinality(), vector.cardinality());
    assert!(again.iter().take(SAMPLE).eq(vector.iter().take(SAMPLE)));
}

/// Reads the input as a whole file, and as a flag byte, a footer, [`SEPARATOR`] and a bitmap, whose
/// blob is then followed by the bitmap's own bytes. Returns how many vectors the latter has.
pub fn check_file(input: &[u8]) -> usize {
    read(input);
    let Some((&flags, rest)) = input.split_first() else { return 0 };
    let end = rest.windows(SEPARATOR.len()).position(|it| it == SEPARATOR).unwrap_or(rest.len());
    let (footer, stored) = (&rest[..end], rest.get(end + SEPARATOR.len()..).unwrap_or_default());
    let (blob, size) = (blob(stored), (footer.len() as u32).to_le_bytes());
    read(&[b"PFA1", &blob[..], stored, b"PFA1", footer, &size, &[flags, 0, 0, 0], b"PFA1"].concat())
}

const SEPARATOR: &[u8] = b"\n--\n";

fn read(file: &[u8]) -> usize {
    let Ok(reader) = PuffinReader::new(file) else { return 0 };
    let blobs = reader.blobs().iter().take(8).filter(|blob| reader.read(blob).is_ok());
    blobs.filter_map(|blob| reader.read_vector(blob).ok()).inspect(check_set).count()
}

fn blob(bitmap: &[u8]) -> Vec<u8> {
    let body = [&[0xd1, 0xd3, 0x39, 0x64], bitmap].concat();
    [&(body.len() as u32).to_be_bytes(), &body[..], &crc32fast::hash(&body).to_be_bytes()].concat()
}

/// No container, an array, runs, a bitset, several containers and several keys.
fn vectors() -> impl Iterator<Item = DeletionVector> {
    let positions: [Vec<u64>; 6] = [
        vec![],
        vec![1, 300],
        (5..90).chain(200..70_000).collect(),
        (0..10_000).step_by(2).collect(),
        (0..6).map(|n| n << 16).chain(9..40).collect(),
        vec![7, 1 << 32, i64::MAX as u64],
    ];
    positions.into_iter().map(DeletionVector::from_iter)
}

fn bitmap(blob: &[u8]) -> &[u8] {
    &blob[8..blob.len() - 4]
}

/// Inputs for [`check_bitmap`].
pub fn bitmaps() -> impl Iterator<Item = Vec<u8>> {
    vectors().map(|vector| bitmap(&vector.to_bytes().unwrap()).to_vec())
}

/// Inputs for [`check_file`], with each codec.
pub fn files() -> impl Iterator<Item = Vec<u8>> {
    vectors().flat_map(|vector| {
        let (blob, count) = (vector.to_bytes().unwrap(), vector.cardinality());
        let footer = |codec: &str, offset: usize, length: usize| {
            format!(
                r#"{{"blobs":[{{"type":"deletion-vector-v1","fields":[1],"snapshot-id":-1,
                "sequence-number":-1,"offset":{offset},"length":{length},"compression-codec":{codec},
                "properties":{{"cardinality":"{count}"}}}}],"properties":{{"k":"v"}}}}"#
            )
        };
        let plain = footer("null", 4, blob.len());
        let packed = |codec, stored: Vec<u8>| {
            let footer = footer(codec, 4 + 12 + stored.len(), stored.len());
            [&[0], footer.as_bytes(), SEPARATOR, &stored].concat()
        };
        [
            [&[0], plain.as_bytes(), SEPARATOR, bitmap(&blob)].concat(),
            [&[1], &lz4(plain.as_bytes())[..], SEPARATOR, bitmap(&blob)].concat(),
            packed("\"lz4\"", lz4(&blob)),
            packed("\"zstd\"", compress_to_vec(&blob[..], CompressionLevel::Fastest)),
        ]
    })
}

fn lz4(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
