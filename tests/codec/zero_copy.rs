//! Where the bytes of a borrowed entry are.

use iceberg_manifest::*;

use crate::support::dialect::{Dialect, Naming};
use crate::support::sample::Sample;
use crate::support::*;

/// Every slice that a file hands out, partition values aside.
fn slices<'a>(file: &'a DataFile<'_>) -> impl Iterator<Item = &'a [u8]> {
    let bounds = file.lower_bounds().iter().chain(file.upper_bounds().iter());
    let paths = [file.file_path()].into_iter().chain(file.referenced_data_file());
    paths.map(str::as_bytes).chain(file.key_metadata()).chain(bounds.map(|(_, bound)| bound))
}

fn addresses(entry: &ManifestEntry<'_>) -> Vec<*const u8> {
    slices(entry.data_file()).map(<[u8]>::as_ptr).collect()
}

#[test]
fn uncompressed_entries_lie_in_the_callers_bytes() {
    let unusual = Dialect {
        naming: Naming::NoIds,
        null_second: true,
        sized_arrays: true,
        rows_per_block: Some(2),
        ..Dialect::default()
    };
    for_seeds(20, |rng| {
        for dialect in [Dialect::default(), unusual] {
            let bytes = dialect.manifest(&Sample::new(rng, V3, vec![], 4)).to_bytes();
            let inside = |slice: &[u8]| bytes.as_ptr_range().contains(&slice.as_ptr());
            let visit = |_, metric: Metric<'_>| {
                if let Metric::LowerBound(bound) | Metric::UpperBound(bound) = metric {
                    assert!(inside(bound));
                }
            };
            let mut reader = ManifestReader::new(&bytes).unwrap();
            for _ in 0..2 {
                assert!(slices(reader.next_entry().unwrap().unwrap().data_file()).all(inside));
                assert!(
                    slices(reader.next_entry_with(visit).unwrap().unwrap().data_file()).all(inside)
                );
            }
        }
    });
}

#[test]
fn compressed_blocks_take_turns_in_one_buffer() {
    for codec in [Codec::Deflate, Codec::Zstandard, Codec::Snappy] {
        let entries = vec![added(file(0)); 6];
        let record = avro::Container::parse(&block_per_entry(codec, 1).0).record_bytes().len();
        let options = WriteOptions::new().codec(codec).block_bytes(2 * record);
        let (bytes, _) = write_with(&metadata(V2, &[]), &options, &entries);
        assert_eq!(block_offsets(&bytes).len(), 3);

        let mut reader = ManifestReader::new(&bytes).unwrap();
        let first = addresses(&reader.next_entry().unwrap().unwrap());
        for index in 1..6 {
            // A block's second record lies right after its first.
            let expected = first.iter().map(|address| address.wrapping_add(index % 2 * record));
            assert_eq!(addresses(&reader.next_entry().unwrap().unwrap()), Vec::from_iter(expected));
        }
    }
}

#[test]
fn a_change_of_status_copies_nothing() {
    let entry = added(file(0).with_key_metadata(vec![1]).with_referenced_data_file("other"));
    for changed in [entry.as_added(8), entry.as_existing(), entry.as_deleted(8)] {
        assert_eq!(addresses(&changed), addresses(&entry));
    }
}
