//! Whole Puffin files.

use std::io::Write;

use super::flips;
use crate::support::*;

fn puffin(blobs: &[u8], footer: &[u8], flags: u32) -> Vec<u8> {
    let size = (footer.len() as u32).to_le_bytes();
    [b"PFA1", blobs, b"PFA1", footer, &size, &flags.to_le_bytes(), b"PFA1"].concat()
}

/// A file of one blob, with these keys in its metadata changed.
fn with_blob(stored: &[u8], changes: Json) -> Vec<u8> {
    let mut blob = json!({
        "type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1,
        "offset": 4, "length": stored.len(), "properties": {"cardinality": "2"},
    });
    blob.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    puffin(stored, json!({"blobs": [blob]}).to_string().as_bytes(), 0)
}

fn read_vectors(file: &[u8]) -> Result<Vec<DeletionVector>> {
    let reader = PuffinReader::new(file)?;
    reader.blobs().iter().map(|blob| reader.read_vector(blob)).collect()
}

fn lz4(bytes: &[u8]) -> Vec<u8> {
    let frame = lz4_flex::frame::FrameInfo::new().content_size(Some(bytes.len() as u64));
    let mut encoder = lz4_flex::frame::FrameEncoder::with_frame_info(frame, Vec::new());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
}

fn two_vectors() -> Vec<u8> {
    let mut writer = PuffinWriter::new();
    writer.write_vector("a", &rows([1, 5])).unwrap();
    assert_error(writer.write_vector("bad", &rows([u64::MAX])), InvalidInput, "too large");
    writer.write_vector("b", &rows([])).unwrap();
    writer.finish().unwrap()
}

#[test]
fn a_written_file_has_the_layout_of_the_spec() {
    let blob = |path: &str, count: &str, offset: u64, length: u64| {
        json!({
            "type": "deletion-vector-v1", "fields": [2_147_483_645], "snapshot-id": -1,
            "sequence-number": -1, "offset": offset, "length": length,
            "properties": {"referenced-data-file": path, "cardinality": count},
        })
    };
    let (file, blobs) = (two_vectors(), [rows([1, 5]), rows([])].map(|it| it.to_bytes().unwrap()));
    let footer = &file[4 + 44 + 20 + 4..file.len() - 12];
    assert_eq!(file, puffin(&blobs.concat(), footer, 0));
    let footer: Json = serde_json::from_slice(footer).unwrap();
    assert_eq!(footer["blobs"], json!([blob("a", "2", 4, 44), blob("b", "0", 48, 20)]));
    assert!(
        PuffinReader::new(&file).unwrap().properties()["created-by"]
            .starts_with("iceberg-manifest")
    );
}

#[test]
fn no_truncation_or_bit_flip_gives_other_positions() {
    let file = two_vectors();
    for end in 0..file.len() {
        assert_error(read_vectors(&file[..end]), Corrupt, "");
    }
    for vectors in flips(&file).filter_map(|file| read_vectors(&file).ok()) {
        assert_eq!(vectors, [rows([1, 5]), rows([])]);
    }
}

#[test]
fn compressed_blobs_are_read_whole_or_refused() {
    let contents = b"some statistics ".repeat(9);
    for (codec, stored) in [("lz4", lz4(&contents)), ("zstd", zstd(&contents))] {
        let read = |stored: &[u8]| {
            let file = with_blob(stored, json!({"type": "sketch", "compression-codec": codec}));
            let reader = PuffinReader::new(&file).unwrap();
            reader.read(&reader.blobs()[0]).map(Vec::from)
        };
        assert_eq!(read(&stored).unwrap(), contents);
        for end in 0..stored.len() {
            assert!(read(&stored[..end]).is_err(), "{codec} cut at {end} of {}", stored.len());
        }
    }
}

#[test]
fn a_footer_may_be_compressed_and_have_unknown_keys_but_no_unknown_flags() {
    let footer = br#"{"blobs": [], "properties": {"k": "v"}, "later": [1]}"#;
    for file in [puffin(b"", footer, 0), puffin(b"", &lz4(footer), 1)] {
        assert_eq!(PuffinReader::new(&file).unwrap().properties()["k"], "v");
    }
    assert_error(PuffinReader::new(&puffin(b"", footer, 1)), Corrupt, "lz4");
    assert_error(PuffinReader::new(&puffin(b"", footer, 2)), ErrorKind::Unsupported, "flags");
}

#[test]
fn a_blob_must_be_what_its_metadata_says() {
    let blob = rows([1, 5]).to_bytes().unwrap();
    assert_eq!(read_vectors(&with_blob(&blob, json!({}))).unwrap(), [rows([1, 5])]);
    for (changes, kind, words) in [
        (json!({"properties": {"cardinality": "3"}}), Corrupt, "stated cardinality is 3"),
        (json!({"properties": null}), Corrupt, "states no cardinality"),
        (json!({"offset": 5}), Corrupt, "outside the file"),
        (json!({"offset": u64::MAX}), Corrupt, "outside the file"),
        (json!({"length": u64::MAX}), Corrupt, "outside the file"),
        (json!({"length": -1}), Corrupt, "footer is not valid"),
        (json!({"type": "sketch"}), InvalidInput, "is a \"sketch\""),
        (json!({"compression-codec": "xz"}), ErrorKind::Unsupported, "\"xz\""),
    ] {
        assert_error(read_vectors(&with_blob(&blob, changes)), kind, words);
    }
}
