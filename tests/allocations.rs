//! What readers and writers ask of the heap, measured by a counting allocator.

#[path = "planner/counting.rs"]
mod counting;
#[allow(dead_code, unreachable_pub)]
#[path = "codec/support/mod.rs"]
mod support;

use std::hint::black_box;
use std::io;

use counting::measure;
use fastrand::Rng;
use iceberg_manifest::*;
use support::dialect::Dialect;
use support::sample::{Sample, partition_types};
use support::*;

/// The pure-Rust zstandard library allocates for each block.
fn is_frugal(codec: Codec) -> bool {
    codec != Codec::Zstandard || cfg!(feature = "zstd")
}

/// The entries of a round. After one round, every buffer has reached its size.
const ROUND: usize = 6;

/// Four equal rounds of entries with 14 partition fields.
fn rounds(rng: &mut Rng) -> Sample {
    let mut types = partition_types(V3);
    rng.shuffle(&mut types);
    let sample = Sample::new(rng, V3, types[..14].into(), ROUND);
    Sample { rows: sample.rows.iter().cycle().take(4 * ROUND).cloned().collect(), ..sample }
}

/// Decodes all that an entry keeps encoded.
fn use_all(entry: &ManifestEntry<'_>) {
    let file = entry.data_file();
    file.partition().iter().for_each(|value| _ = black_box(value));
    black_box((file.value_counts().iter().last(), file.upper_bounds().iter().last()));
    black_box(file.lower_bounds().value(1, &Type::Binary).unwrap());
    black_box((file.split_offsets().map(Iterator::last), entry.as_existing()));
}

#[test]
fn reading_allocates_nothing_per_entry_or_block_in_any_dialect() {
    for_seeds(40, |rng| {
        let mut dialect = Dialect::random(rng);
        dialect.codec = dialect.codec.filter(|&codec| is_frugal(codec));
        let bytes = dialect.manifest(&rounds(rng)).to_bytes();
        let manifest =
            ManifestFile::new("m.avro", 0, 0, ManifestContent::Data, 7).with_first_row_id(0);
        let mut reader = ManifestReader::new(&bytes).unwrap().inherit_from(&manifest);
        let mut two_rounds = || {
            for _ in 0..ROUND {
                use_all(&reader.next_entry().unwrap().unwrap());
            }
            for _ in 0..ROUND {
                use_all(&reader.next_entry_with(|_, m| _ = black_box(m)).unwrap().unwrap());
            }
        };
        two_rounds();
        assert_eq!(measure(two_rounds).1.allocations, 0);
    });
}

#[test]
fn copying_allocates_nothing_per_entry() {
    for_seeds(10, |rng| {
        let sample = rounds(rng);
        let bytes = Dialect::default().manifest(&sample).to_bytes();
        let mut reader = ManifestReader::new(&bytes).unwrap();
        let options = uncompressed().block_bytes(1);
        let mut writer =
            ManifestWriter::with_options(io::sink(), &sample.metadata(), &options).unwrap();
        let mut copy = |count| {
            for _ in 0..count {
                writer.write(&reader.next_entry().unwrap().unwrap()).unwrap();
            }
        };
        copy(ROUND);
        assert_eq!(measure(|| copy(3 * ROUND)).1.allocations, 0);
    });
}

#[test]
fn a_writer_holds_about_one_block() {
    let (metadata, entry) = (metadata(V2, &[]), added(file(0).with_key_metadata(vec![7; 1000])));
    // A thread sets up the deflate encoder's tables once, and keeps them for its later writers.
    let (_, first) =
        measure(|| write_manifest(io::sink(), &metadata, std::slice::from_ref(&entry)).unwrap());
    assert!(first.peak < 1 << 20, "{first:?}");
    for codec in CODECS.into_iter().filter(|&codec| is_frugal(codec)) {
        let options = WriteOptions::new().codec(codec);
        let mut writer = ManifestWriter::with_options(io::sink(), &metadata, &options).unwrap();
        let ((), usage) = measure(|| (0..3000).for_each(|_| writer.write(&entry).unwrap()));
        // Records, their compressed form and the output, in buffers that grow by doubling.
        assert!(usage.peak < 6 * 64_000 && usage.allocations < 50, "{codec}: {usage:?}");
    }
}

#[test]
fn an_owned_entry_holds_only_its_own_bytes() {
    let (bytes, _) = write_with(&metadata(V2, &[]), &WriteOptions::new(), &entries(500));
    let record = avro::Container::parse(&bytes).record_bytes().len() / 500;
    let mut reader = ManifestReader::new(&bytes).unwrap();
    let (borrowed, opening) = measure(|| reader.next_entry().unwrap().unwrap());
    let (owned, owning) = measure(|| borrowed.into_owned());
    // Its path, and one buffer in which each of at most ten other fields has a head of 17 bytes.
    assert!((1..=record as isize + 170).contains(&owning.held), "{owning:?}");
    assert_eq!(owning.allocations, 2);
    // The block's buffer goes with the reader.
    assert!(measure(|| drop(reader)).1.held <= -opening.held);
    assert_eq!(owned, added(file(0)));
}

#[test]
fn a_block_that_inflates_without_end_takes_no_more_than_the_limit() {
    let (bytes, limit) = (zstandard_bomb(), 4 << 20);
    let (outcome, usage) =
        measure(|| read_with(&bytes, &ReadOptions::new().max_block_bytes(limit)));
    assert_error(outcome, ErrorKind::Limit, "size limit");
    assert!(usage.peak < 2 * limit as isize, "{usage:?}");
}

#[test]
fn no_damaged_file_makes_a_large_allocation() {
    for name in data_names("damaged") {
        let bytes = data(&format!("damaged/{name}.avro"));
        let (outcome, usage) = measure(|| read_raw(&bytes));
        assert!(outcome.is_err() && usage.peak < 1 << 20, "{name}: {usage:?}");
    }
}
