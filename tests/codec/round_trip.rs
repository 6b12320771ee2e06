//! What the writers make, judged by the naive Avro code and by the readers.

use iceberg_manifest::*;

use crate::support::avro::Container;
use crate::support::dialect::Dialect;
use crate::support::sample::{self, Sample, partition_types, pick};
use crate::support::*;

fn assert_written_as_specified(sample: &Sample, options: &WriteOptions) {
    let entries = sample.entries();
    let (bytes, manifest) = write_with(&sample.metadata(), options, &entries);
    let (ours, naive) = (Container::parse(&bytes), Dialect::default().manifest(sample));
    assert_eq!(ours.record_bytes(), naive.record_bytes());
    assert_eq!(ours.records(), naive.records());
    assert!(ours.blocks.iter().all(|(count, _)| *count > 0), "a block is empty");
    assert_eq!(read(&bytes).unwrap(), entries);
    assert_eq!(manifest.manifest_length(), bytes.len() as i64);
    assert_eq!(manifest.content(), sample.content);
}

#[test]
fn manifests_round_trip_with_any_codec_and_block_size() {
    for_seeds(100, |rng| {
        let options = WriteOptions::new().codec(pick(rng, &CODECS));
        let options = options.block_bytes(pick(rng, &[0, 2000, 64_000]));
        assert_written_as_specified(&Sample::random(rng), &options);
    });
}

#[test]
fn every_partition_type_round_trips_in_every_version() {
    for_seeds(2, |rng| {
        for version in VERSIONS {
            // Each type twice, so that named ones are used again.
            let types = [partition_types(version), partition_types(version)].concat();
            assert_written_as_specified(&Sample::new(rng, version, types, 10), &uncompressed());
        }
    });
}

#[test]
fn decimals_of_every_precision_round_trip_at_their_extremes() {
    for precision in 1..=38 {
        let largest = 10_i128.pow(precision.into()) - 1;
        let entries = [largest, -largest, 0, -1].map(|unscaled| {
            added(file(0).with_partition([Some(Value::Decimal { unscaled, scale: 1 })]))
        });
        let (bytes, _) = write(&metadata(V2, &[Type::Decimal { precision, scale: 1 }]), &entries);
        assert_eq!(read(&bytes).unwrap(), entries);
    }
}

#[test]
fn lists_are_copied_record_for_record() {
    for_seeds(100, |rng| {
        let version = pick(rng, &VERSIONS);
        let rows = sample::manifests(rng, version);
        let source = Dialect::random(rng).list(version, &rows).to_bytes();
        let metadata = ManifestListReader::new(&source).unwrap().metadata();
        let ours = Container::parse(&write_list(&metadata, &read_list(&source).unwrap()));
        let naive = Dialect::default().list(version, &rows);
        assert_eq!(ours.record_bytes(), naive.record_bytes());
        assert_eq!(ours.records(), naive.records());
    });
}

#[test]
fn the_one_call_writer_uses_deflate_and_blocks_of_64000_bytes() {
    let (entries, mut bytes) = (entries(2000), Vec::new());
    let written = write_manifest(&mut bytes, &metadata(V2, &[]), &entries).unwrap();
    let file = Container::parse(&bytes);
    assert_eq!(file.header["avro.codec"], "deflate");
    assert!((64_000..64_100).contains(&file.blocks[0].1.len()));
    assert_eq!(written.to_manifest_file("m.avro", 7).files_count(Status::Added), Some(2000));
    assert_eq!(read(&bytes).unwrap(), entries);
}

#[test]
fn every_level_of_a_codec_round_trips_and_others_are_refused() {
    let metadata = metadata(V2, &[]);
    for (codec, levels) in [(Codec::Deflate, [0, 1, 9, 12]), (Codec::Zstandard, [1, 3, 9, 22])] {
        for level in levels {
            let options = WriteOptions::new().codec(codec).level(level);
            assert_eq!(read(&write_with(&metadata, &options, &entries(9)).0).unwrap(), entries(9));
        }
    }
    for (codec, level) in CODECS.into_iter().zip([1, 13, 23, 1]) {
        let options = WriteOptions::new().codec(codec).level(level);
        let writer = ManifestWriter::with_options(Vec::new(), &metadata, &options);
        assert_error(writer, ErrorKind::InvalidInput, "levels");
    }
}
