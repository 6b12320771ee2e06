//! The writer that starts a new manifest at a target size.

use iceberg_manifest::*;

use crate::support::*;

type Stored = (Vec<u8>, ManifestFile);

fn keep(bytes: Vec<u8>, written: WrittenManifest) -> Result<Stored> {
    Ok((bytes, written.to_manifest_file("m.avro", SNAPSHOT)))
}

fn roll(options: &WriteOptions, target: u64, entries: &[Entry]) -> Vec<Stored> {
    let mut writer = RollingManifestWriter::new(&metadata(V2, &[]), options, target, keep);
    entries.iter().for_each(|entry| writer.write(entry).unwrap());
    writer.finish().unwrap()
}

#[test]
fn manifests_reach_the_target_and_hold_every_entry_once() {
    let (entries, target) = (entries(1500), 9000);
    for codec in CODECS {
        let stored = roll(&WriteOptions::new().codec(codec).block_bytes(4000), target, &entries);
        assert!(stored.len() > 1, "{codec}");
        let mut all = Vec::new();
        for (index, (bytes, manifest)) in stored.iter().enumerate() {
            let (size, read) = (bytes.len() as u64, read(bytes).unwrap());
            assert!(size < target + 4000 && (size >= target || index == stored.len() - 1));
            assert_eq!(manifest.manifest_length(), size as i64);
            assert_eq!(manifest.files_count(Status::Added), Some(read.len() as i32));
            all.extend(read);
        }
        assert!(all == entries);
    }
}

#[test]
fn no_manifest_is_empty_however_small_the_target() {
    assert_eq!(roll(&uncompressed(), 0, &entries(3)).len(), 3);
    assert_eq!(roll(&uncompressed(), 0, &[]), []);
}

#[test]
fn a_refused_entry_starts_no_manifest() {
    let mut writer = RollingManifestWriter::new(&metadata(V2, &[]), &uncompressed(), 0, keep);
    writer.write(&added(file(0))).unwrap();
    let refused = writer.write(&added(file(1).with_partition([None])));
    assert_error(refused, ErrorKind::InvalidInput, "partition values");
    assert_eq!(writer.finish().unwrap().len(), 1);
}

#[test]
fn a_manifest_that_was_not_stored_fails_all_that_follows() {
    let mut failure = Some(std::io::Error::other("no room"));
    let store = |_, _| failure.take().map_or(Ok(()), |error| Err(error.into()));
    let mut writer = RollingManifestWriter::new(&metadata(V2, &[]), &uncompressed(), 0, store);
    assert_error(writer.write(&added(file(0))), ErrorKind::Io, "no room");
    assert_error(writer.write(&added(file(1))), ErrorKind::Io, "entries are missing");
    assert_error(writer.finish(), ErrorKind::Io, "entries are missing");
}
