//! The limits on block size, header size and nesting.

use flate2::{Compress, Compression, FlushCompress};
use iceberg_manifest::*;

use crate::support::avro::Container;
use crate::support::*;

#[test]
fn a_block_reads_at_the_limit_and_not_a_byte_over() {
    for codec in CODECS {
        let options = WriteOptions::new().codec(codec);
        let (bytes, _) = write_with(&metadata(V2, &[]), &options, &entries(300));
        let size = Container::parse(&bytes).record_bytes().len();
        let within = |limit| read_with(&bytes, &ReadOptions::new().max_block_bytes(limit));
        assert_eq!(within(size).unwrap(), entries(300));
        for limit in [size - 1, 0] {
            assert_error(within(limit), ErrorKind::Limit, &format!("limit of {limit} bytes"));
        }
    }
}

#[test]
fn a_block_that_inflates_past_the_limit_is_refused() {
    let outcome = read_with(&zstandard_bomb(), &ReadOptions::new().max_block_bytes(1 << 20));
    assert_error(outcome, ErrorKind::Limit, "block 1");
}

#[test]
fn a_block_of_100_megabytes_reads_by_default() {
    let entry = added(file(0).with_key_metadata(vec![7; 1 << 20]));
    let file = Container::parse(&write(&metadata(V2, &[]), std::slice::from_ref(&entry)).0);
    // After a full flush, a piece of a deflate stream can be repeated. Two bytes end the stream.
    let mut piece = Vec::with_capacity(1 << 20);
    let mut deflate = Compress::new(Compression::fast(), false);
    deflate.compress_vec(&file.blocks[0].1, &mut piece, FlushCompress::Full).unwrap();
    let stream = [piece.repeat(100), vec![3, 0]].concat();
    let bytes = file.with("avro.codec", "deflate").with_stored_blocks([(100, stream)]);

    let mut reader = ManifestReader::new(&bytes).unwrap();
    for _ in 0..100 {
        assert!(reader.next_entry().unwrap().unwrap() == entry);
    }
    assert!(reader.next_entry().unwrap().is_none());
}

#[test]
fn a_header_reads_at_the_limit_and_not_a_byte_over() {
    let (bytes, _) = block_per_entry(Codec::Null, 1);
    let size = block_offsets(&bytes)[0];
    let within = |limit| read_with(&bytes, &ReadOptions::new().max_header_bytes(limit));
    assert_eq!(within(size).unwrap(), entries(1));
    assert_error(within(size - 1), ErrorKind::Limit, "header");
}

#[test]
fn the_default_header_limit_is_4_mebibytes() {
    let file = Container::parse(&block_per_entry(Codec::Null, 1).0);
    let padded = |size: usize| read(&file.clone().with("padding", "x".repeat(size)).to_bytes());
    assert_eq!(padded(3 << 20).unwrap(), entries(1));
    assert_error(padded(4 << 20), ErrorKind::Limit, "4194304 bytes");
}

#[test]
fn nesting_is_limited_and_the_limit_has_a_ceiling() {
    let nested = |depth: usize| {
        let arrays = r#"{"type":"array","items":"#.repeat(depth);
        with_unknown_field(&format!("{arrays}\"int\"{}", "}".repeat(depth)), &[0])
    };
    let unlimited = ReadOptions::new().max_nesting(usize::MAX);
    assert_eq!(read(&nested(120)).unwrap(), entries(1));
    assert_error(read(&nested(250)), ErrorKind::Limit, "nested too deeply: the limit is 128");
    assert_eq!(read_with(&nested(250), &unlimited).unwrap(), entries(1));
    assert_error(read_with(&nested(10_000), &unlimited), ErrorKind::Limit, "the limit is 256");
}

#[test]
fn brackets_in_strings_are_not_nesting() {
    let doc = format!(r#"{{"type": "null", "doc": "\"{}\\"}}"#, "[{".repeat(500));
    assert_eq!(read(&with_unknown_field(&doc, &[])).unwrap(), entries(1));
}
