//! Skipping damaged blocks on request.

use iceberg_manifest::*;

use crate::support::avro::Container;
use crate::support::*;

fn salvaging(bytes: &[u8]) -> ManifestReader<'_> {
    ManifestReader::with_options(bytes, &ReadOptions::new().salvage(true)).unwrap()
}

/// The entries that are left, and what the reader says of the others.
fn drain(mut reader: ManifestReader<'_>) -> (Vec<Entry>, String) {
    let mut entries = Vec::new();
    while let Some(entry) = reader.next_entry().unwrap() {
        entries.push(entry.into_owned());
    }
    (entries, Vec::from_iter(reader.skipped().iter().map(Error::to_string)).join("\n"))
}

/// Three entries, with the middle one's block claiming a negative count.
fn with_middle_lost(codec: Codec) -> (Vec<u8>, ManifestFile) {
    let (mut bytes, manifest) = block_per_entry(codec, 3);
    let middle = block_offsets(&bytes)[1];
    bytes[middle] = 1;
    (bytes, manifest)
}

#[test]
fn a_damaged_block_is_skipped_only_on_request_and_then_reported() {
    for codec in CODECS {
        let (bytes, _) = with_middle_lost(codec);
        assert_error(read(&bytes), ErrorKind::Corrupt, "block 2");
        let (entries, report) = drain(salvaging(&bytes));
        assert_eq!(entries, [added(file(0)), added(file(2))]);
        assert!(report.starts_with("skipped ") && report.contains("block 2"), "{report}");
    }
}

#[test]
fn a_damaged_sync_marker_loses_only_its_own_block() {
    for codec in CODECS {
        let (mut bytes, _) = block_per_entry(codec, 4);
        let third = block_offsets(&bytes)[2];
        bytes[third - 1] ^= 1;
        assert_error(read(&bytes), ErrorKind::Corrupt, "sync marker mismatch");
        let (entries, report) = drain(salvaging(&bytes));
        assert_eq!(entries, [0, 2, 3].map(|number| added(file(number))));
        assert!(report.contains("block 2") && report.lines().count() == 1, "{report}");
    }
}

#[test]
fn a_wrong_block_size_loses_only_its_own_block() {
    let (sound, _) = block_per_entry(Codec::Null, 4);
    let size = block_offsets(&sound)[1] + 1;
    for byte in (0..=255).filter(|&byte| byte != sound[size]) {
        let mut bytes = sound.clone();
        bytes[size] = byte;
        assert_eq!(drain(salvaging(&bytes)).0, [0, 2, 3].map(|number| added(file(number))));
    }
}

#[test]
fn a_sound_file_loses_nothing() {
    assert_eq!(
        drain(salvaging(&block_per_entry(Codec::Deflate, 3).0)),
        (entries(3), String::new())
    );
}

#[test]
fn no_entry_of_a_damaged_block_is_trusted() {
    let (entries, report) = drain(salvaging(&data("damaged/status-7.avro")));
    assert_eq!(entries, []);
    assert!(report.contains("invalid `status` 7"), "{report}");
}

#[test]
fn any_truncation_keeps_the_whole_blocks_before_it() {
    let (bytes, manifest) = block_per_entry(Codec::Deflate, 3);
    let offsets = block_offsets(&bytes);
    for length in offsets[0]..bytes.len() {
        let (entries, report) = drain(salvaging(&bytes[..length]).inherit_from(&manifest));
        assert_eq!(entries.len(), offsets[1..].iter().filter(|&&end| end <= length).count());
        assert!(report.contains("its list says 3"), "{report}");
    }
}

#[test]
fn no_row_id_is_guessed_after_a_lost_block() {
    let (bytes, manifest) = with_middle_lost(Codec::Null);
    let (entries, _) = drain(salvaging(&bytes).inherit_from(&manifest.with_first_row_id(100)));
    assert_eq!(
        Vec::from_iter(entries.iter().map(|e| e.data_file().first_row_id())),
        [Some(100), None]
    );
}

#[test]
fn a_list_is_salvaged_too() {
    let sound = data("dialects/list-v3.avro");
    let mut file = Container::parse(&sound);
    file.blocks.insert(0, (1, vec![0xff; 20]));
    let bytes = file.to_bytes();
    let mut reader =
        ManifestListReader::with_options(&bytes, &ReadOptions::new().salvage(true)).unwrap();
    assert_eq!(Vec::from_iter(reader.by_ref().map(Result::unwrap)), read_list(&sound).unwrap());
    assert_eq!(reader.skipped().len(), 1);
}
