//! Manifests from the public writer, on the benchmarks' tables.

use iceberg_manifest::*;

use crate::inflate::assert_inflates_to;
use crate::workload::{self, Layout, Sample, floor};

/// The stored bytes of each block of the files that `write` writes with `options`.
fn blocks(options: WriteOptions, write: impl Fn(&WriteOptions) -> Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    floor::blocks(&write(&options)).unwrap().iter().map(|block| block.stored.to_vec()).collect()
}

/// Checks the blocks that the default options give, and returns their total size.
fn checked_size(write: impl Fn(&WriteOptions) -> Vec<Vec<u8>>) -> usize {
    let raw = blocks(WriteOptions::new().codec(Codec::Null), &write);
    let deflated = blocks(WriteOptions::new(), &write);
    assert_eq!(deflated.len(), raw.len());
    deflated.iter().zip(raw).for_each(|(data, block)| assert_inflates_to(data, &block));
    deflated.iter().map(Vec::len).sum()
}

/// No library's fastest level is this small on `wide` or `tiny`.
#[test]
fn the_default_is_within_five_percent_of_javas_size() {
    for (shape, scale) in
        [(workload::TYPICAL, 0.02), (workload::WIDE, 0.02), (workload::TINY, 0.02)]
    {
        let sample = Sample::new(shape, scale).unwrap();
        let size = checked_size(|options| {
            let mut files = vec![Vec::new(); sample.manifests.len()];
            for (out, manifest) in files.iter_mut().zip(&sample.manifests) {
                _ = manifest.write(out, &sample.metadata, options).unwrap();
            }
            files
        });
        let java = floor::stored_bytes(&sample.encode(Layout::Deflate).unwrap()).unwrap();
        assert!(size * 100 <= java * 105, "{}: {size} bytes against {java}", shape.name);
    }
}

/// Blocks that the encoder declines go to the library, in the same file as those that it takes.
#[test]
fn huge_and_incompressible_entries_are_written_among_others() {
    let schema = Schema::new(0, [Field::required(1, "id", Type::Long)]).unwrap();
    let (version, spec) = (FormatVersion::V2, PartitionSpec::default());
    let metadata = ManifestMetadata::new(version, ManifestContent::Data, &schema, &spec).unwrap();
    let mut noise = vec![0; 70_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let keys = [vec![1; 70_000], noise, vec![2; 200_000], vec![3; 40_000], vec![4; 40_000], vec![]];
    let size = checked_size(|options| {
        let mut out = Vec::new();
        let mut writer = ManifestWriter::with_options(&mut out, &metadata, options).unwrap();
        for key in &keys {
            let file = DataFile::new("a.parquet", FileFormat::Parquet, 1, 1).with_key_metadata(key);
            // A refused entry leaves nothing behind, though it fails only at one of its last fields.
            assert!(
                writer.write(&ManifestEntry::added(7, file.clone().with_first_row_id(1))).is_err()
            );
            writer.write(&ManifestEntry::added(7, file)).unwrap();
        }
        _ = writer.finish().unwrap();
        vec![out]
    });
    assert!(size < 72_000, "{size}");
}
