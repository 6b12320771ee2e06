//! Damaged files get an error that names the cause and the place.

use iceberg_manifest::*;

use crate::support::avro::Container;
use crate::support::*;

/// Each stored file, the place that its error must name, and the cause.
const STORED: &[(&str, &str, &str)] = &[
    ("array-count-absurd", "record 3", "`split_offsets`: item count 1099511627776"),
    ("block-count-too-large", "record 5", "ends before its last record"),
    ("block-count-too-small", "record 3", "left after the block's last record"),
    ("block-size-absurd", "block 1", "block size"),
    ("codec-unknown", "", "codec \"lzo\" is not supported"),
    ("deflate-stream-cut", "block 1", "incomplete deflate data"),
    ("empty", "", "empty"),
    ("list-records-wider-than-schema", "record 2", "bad union index"),
    ("parquet-file", "", "not an Avro container"),
    ("path-invalid-utf8", "record 3", "`file_path` is not UTF-8"),
    ("required-field-absent", "`avro.schema`", "missing field `file_path`"),
    ("required-field-null", "record 2", "`file_path`: is null"),
    ("schema-not-json", "`avro.schema`", "not valid JSON"),
    ("snappy-checksum-wrong", "block 1", "snappy checksum mismatch"),
    ("status-7", "record 3", "invalid `status` 7"),
    ("string-length-absurd", "record 3", "`file_path`: length 1125899906842624"),
    ("string-length-negative", "record 3", "`file_path`: negative length -5"),
    ("sync-marker-wrong", "block 1", "sync marker mismatch"),
    ("truncated-before-last-sync", "block 2", "sync marker is missing"),
    ("truncated-in-header", "header", "truncated"),
    ("truncated-mid-block", "block 2", "truncated"),
    ("union-index-out-of-range", "record 3", "`snapshot_id`: bad union index 4"),
    ("unrelated-avro", "", "neither a manifest nor a manifest list"),
    ("varint-too-long", "record 3", "`record_count`: overlong integer"),
];

#[test]
fn each_stored_file_is_refused_for_its_cause() {
    assert!(STORED.iter().map(|(name, ..)| name).eq(&data_names("damaged")));
    for &(name, place, cause) in STORED {
        let foreign = matches!(name, "codec-unknown" | "parquet-file");
        let kind = if foreign { ErrorKind::Unsupported } else { ErrorKind::Corrupt };
        let bytes = data(&format!("damaged/{name}.avro"));
        let block = if place.starts_with("record") { "block 1 (at byte " } else { "" };
        for words in [block, place, cause] {
            assert_error(read_raw(&bytes), kind, words);
        }
    }
}

#[test]
fn a_reader_gives_the_sound_entries_and_then_fails_for_good() {
    let bytes = data("damaged/status-7.avro");
    let mut reader = ManifestReader::new(&bytes).unwrap();
    for _ in 0..2 {
        assert!(reader.next_entry().unwrap().is_some());
    }
    for _ in 0..3 {
        assert_error(reader.next_entry(), ErrorKind::Corrupt, "invalid `status` 7");
    }
}

#[test]
fn iterators_end_after_their_error() {
    let manifest = data("damaged/status-7.avro");
    let entries = ManifestReader::new(&manifest).unwrap().into_entries();
    assert_eq!(Vec::from_iter(entries.take(9).map(|entry| entry.is_ok())), [true, true, false]);
    let list = data("damaged/list-records-wider-than-schema.avro");
    let manifests = ManifestListReader::new(&list).unwrap();
    assert_eq!(Vec::from_iter(manifests.take(9).map(|manifest| manifest.is_ok())), [true, false]);
}

#[test]
fn no_truncation_ends_cleanly_given_the_list_entry() {
    for codec in CODECS {
        let (bytes, counted) = block_per_entry(codec, 3);
        let uncounted =
            ManifestFile::new("m.avro", bytes.len() as i64, 0, ManifestContent::Data, SNAPSHOT);
        for manifest in [counted, uncounted] {
            assert_eq!(read_inheriting(&bytes, &manifest).unwrap().len(), 3);
            for length in 0..bytes.len() {
                assert_error(read_inheriting(&bytes[..length], &manifest), ErrorKind::Corrupt, "");
            }
        }
    }
}

#[test]
fn a_cut_between_blocks_shows_only_against_the_list_entry() {
    let (bytes, manifest) = block_per_entry(Codec::Deflate, 3);
    let cut = &bytes[..block_offsets(&bytes)[2]];
    assert_eq!(read(cut).unwrap(), entries(2));

    let mut reader = ManifestReader::new(cut).unwrap().inherit_from(&manifest);
    for _ in 0..2 {
        assert!(reader.next_entry().unwrap().is_some());
    }
    for _ in 0..2 {
        assert_error(reader.next_entry(), ErrorKind::Corrupt, "has 2 entries, but its list says 3");
    }
}

#[test]
fn a_truncated_list_is_refused_unless_it_ends_with_a_block() {
    let bytes = data("dialects/list-v3.avro");
    let sound = (0..bytes.len()).filter(|&length| read_list(&bytes[..length]).is_ok());
    assert_eq!(Vec::from_iter(sound), block_offsets(&bytes));
}

/// The file with each byte from `start` on changed in turn, by each mask.
fn corruptions<'a>(
    bytes: &'a [u8],
    start: usize,
    masks: &'a [u8],
) -> impl Iterator<Item = Vec<u8>> {
    (start..bytes.len()).flat_map(move |at| {
        masks.iter().map(move |mask| {
            let mut bytes = bytes.to_vec();
            bytes[at] ^= mask;
            bytes
        })
    })
}

#[test]
fn lazy_and_eager_reading_agree_on_any_corrupted_record() {
    let source = Container::parse(&data("dialects/v2.avro")).with("avro.codec", "null").to_bytes();
    for bytes in corruptions(&source, block_offsets(&source)[0], &[0x01, 0x02, 0x80, 0xff]) {
        let mut lazy = ManifestReader::new(&bytes).unwrap();
        let mut eager = ManifestReader::new(&bytes).unwrap();
        let mut more = true;
        while more {
            let mut visited = 0;
            let entry = lazy.next_entry().ok();
            assert_eq!(entry, eager.next_entry_with(|_, _| visited += 1).ok());
            more = entry.flatten().inspect(|e| assert_eq!(metric_count(e), visited)).is_some();
        }
    }
}

/// Counts by decoding, which stops early at a pair that the reader should have refused.
fn metric_count(entry: &ManifestEntry<'_>) -> usize {
    let f = entry.data_file();
    let counts = [f.column_sizes(), f.value_counts(), f.null_value_counts(), f.nan_value_counts()];
    let bounds = [f.lower_bounds(), f.upper_bounds()];
    counts.iter().flat_map(|m| m.iter()).count() + bounds.iter().flat_map(|m| m.iter()).count()
}

#[test]
fn a_corrupted_block_never_changes_the_number_of_entries() {
    for codec in CODECS {
        let (source, _) = block_per_entry(codec, 2);
        for bytes in corruptions(&source, block_offsets(&source)[0], &[0x01, 0x10, 0xff]) {
            let Ok(read) = read(&bytes) else { continue };
            assert_eq!(read.len(), 2);
            // Only snappy blocks have a checksum.
            assert!(codec != Codec::Snappy || read == entries(2));
        }
    }
}

#[test]
fn a_corrupted_block_is_not_taken_for_a_large_one() {
    let options = ReadOptions::new().max_block_bytes(1 << 20);
    for codec in CODECS {
        let (source, _) = block_per_entry(codec, 2);
        for bytes in corruptions(&source, block_offsets(&source)[0], &[0x01, 0x10, 0xff]) {
            if let Err(error) = read_with(&bytes, &options) {
                assert_ne!(error.kind(), ErrorKind::Limit, "{codec}: {error}");
            }
        }
    }
}

#[test]
fn any_corrupted_byte_of_a_list_gives_a_printable_error_or_all_its_entries() {
    let source = data("dialects/list-v3.avro");
    let count = read_list(&source).unwrap().len();
    for bytes in corruptions(&source, 0, &[0x01, 0x79]) {
        match read_list(&bytes) {
            Ok(manifests) => assert_eq!(manifests.len(), count),
            Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
}

#[test]
fn any_corrupted_byte_of_a_manifests_header_gives_an_error_or_all_its_entries() {
    let source = data("dialects/inherited-fields-absent.avro");
    let count = read(&source).unwrap().len();
    for bytes in corruptions(&source, 0, &[0x01]) {
        assert!(read(&bytes).ok().is_none_or(|entries| entries.len() == count));
    }
}

#[test]
fn a_block_without_records_must_be_without_bytes() {
    let mut file = Container::parse(&block_per_entry(Codec::Null, 2).0);
    file.blocks[0].0 = 0;
    assert_error(read(&file.to_bytes()), ErrorKind::Corrupt, "bytes are left");
    file.blocks[0].0 = -1;
    assert_error(read(&file.to_bytes()), ErrorKind::Corrupt, "negative record count");
}

#[test]
fn a_schema_that_contradicts_the_spec_is_refused_by_field() {
    let file = Container::parse(&block_per_entry(Codec::Null, 1).0);
    for (from, to, words) in [
        (r#""field-id":104"#, r#""field-id":103"#, "two fields are `record_count`"),
        (r#""type":"string""#, r#""type":"double""#, "`file_path`: its Avro type"),
        (r#""type":"string""#, r#""type":"text""#, "\"text\" is not defined"),
    ] {
        assert_error(read(&file.clone().replacing(from, to).to_bytes()), ErrorKind::Corrupt, words);
    }
}
