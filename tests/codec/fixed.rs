//! The spec's and Java's forms of `fixed[N]` partition values.

use FixedEncoding::{Java, Spec};
use iceberg_manifest::*;

use crate::support::avro::Container;
use crate::support::sample::{Sample, pick};
use crate::support::*;

const STATED: &str = "iceberg-manifest.fixed-encoding";

fn entry(value: &[u8], rows: i64) -> Entry {
    let file = DataFile::new("a.parquet", FileFormat::Parquet, rows, 900);
    added(file.with_partition([Some(Value::Binary(value.into()))]))
}

fn written(form: FixedEncoding, entries: &[Entry]) -> Container {
    let size = entries[0].data_file().partition().get(0).unwrap().to_bytes().len();
    let metadata = metadata(V2, &[Type::Fixed(size as u32)]).with_fixed_encoding(form);
    Container::parse(&write_with(&metadata, &uncompressed().block_bytes(1), entries).0)
}

#[track_caller]
fn assert_reads_as(file: &Container, form: FixedEncoding, entries: &[Entry]) {
    let bytes = file.to_bytes();
    assert_eq!(ManifestReader::new(&bytes).unwrap().fixed_encoding(), Some(form));
    assert_eq!(read(&bytes).unwrap(), entries);
}

/// Two entries that are the same bytes, one in each form: Java's length is the spec's value, and
/// Java's value is the first byte of the spec's row count.
fn twins() -> [(FixedEncoding, Entry); 2] {
    [(Spec, entry(&[2], 128)), (Java, entry(&[0x80], 1))]
}

#[test]
fn the_specs_form_is_the_default_and_javas_has_a_length() {
    let entries = [entry(b"abc", 10)];
    let default = Container::parse(&write(&metadata(V2, &[Type::Fixed(3)]), &entries).0);
    let has = |file: &Container, bytes: &[u8]| file.record_bytes().windows(5).any(|w| w == bytes);
    assert!(has(&default, b"\x02abc\x14"));
    assert!(has(&written(Java, &entries), b"\x02\x06abc"));
}

#[test]
fn javas_own_file_reads_and_is_copied_in_its_form() {
    let java = data("java/fixed-v2.avro");
    let reader = ManifestReader::new(&java).unwrap();
    assert_eq!(reader.fixed_encoding(), Some(Java));
    let (copy, _) = write(&reader.metadata().unwrap(), &read(&java).unwrap());
    assert_eq!(Container::parse(&copy).record_bytes(), Container::parse(&java).record_bytes());
}

#[test]
fn either_form_reads_with_the_header_of_its_usual_writers() {
    for_seeds(60, |rng| {
        let types = vec![Type::Uuid, Type::Fixed(pick(rng, &[1, 2, 16, 64]))];
        let (sample, form) = (Sample::new(rng, V2, types, 4), pick(rng, &[Spec, Java]));
        let (bytes, _) = write(&sample.metadata().with_fixed_encoding(form), &sample.entries());
        let file = Container::parse(&bytes).without(STATED);
        let file = if form == Java { file } else { file.without("iceberg.schema") };
        assert_eq!(read(&file.to_bytes()).unwrap(), sample.entries());
    });
}

#[test]
fn the_header_decides_a_file_that_decodes_both_ways() {
    let [spec, java] = twins().map(|(_, entry)| [entry]);
    let file = written(Spec, &spec);
    assert_eq!(file.record_bytes(), written(Java, &java).record_bytes());

    assert_reads_as(&file, Spec, &spec);
    assert_reads_as(&written(Java, &java).without("iceberg.schema"), Java, &java);
    // Only Java and this crate write `iceberg.schema`.
    assert_reads_as(&file.clone().without(STATED), Java, &java);
    assert_reads_as(&file.without(STATED).without("iceberg.schema"), Spec, &spec);
}

#[test]
fn statistics_or_a_later_block_outweigh_a_guess_at_the_writer() {
    for (form, twin) in twins() {
        let file = twin.data_file();
        let value = file.partition().get(0).unwrap().to_bytes();
        for entries in [
            vec![added(file.clone().with_value_counts([(1, file.record_count())]))],
            vec![added(file.clone().with_lower_bounds([(1, value)]))],
            vec![twin.clone(), entry(&[9], 1)],
        ] {
            let file = written(form, &entries).without(STATED);
            assert_reads_as(&file, form, &entries);
            assert_reads_as(&file.without("iceberg.schema"), form, &entries);
        }
    }
}

#[test]
fn the_caller_can_name_the_form() {
    let bytes = written(Spec, &[twins()[0].1.clone()]).to_bytes();
    for (form, entry) in twins() {
        assert_eq!(read_with(&bytes, &ReadOptions::new().fixed_encoding(form)).unwrap(), [entry]);
    }
}

#[test]
fn uuids_and_decimals_have_one_form() {
    let bytes = [data("java/bytes-v2.avro"), data("java/numbers-v1.avro")];
    assert_eq!(bytes.map(|bytes| ManifestReader::new(&bytes).unwrap().fixed_encoding()), [None; 2]);
}
