//! Small files that expand a lot, under a cap on the memory of the process.

use iceberg_manifest::*;
use libdeflater::{CompressionLvl, Compressor};

use crate::shell::Shell;
use crate::support::avro::Container;
use crate::tables::*;

/// Replaces the one record of a file by `blocks` blocks that each repeat it `count` times.
fn repeat_record(builder: &TableBuilder, location: &str, blocks: usize, count: usize) {
    let container = Container::parse(&builder.storage.get(location));
    let records = container.record_bytes().repeat(count);
    let mut compressor = Compressor::new(CompressionLvl::default());
    let mut data = vec![0; compressor.deflate_compress_bound(records.len())];
    let size = compressor.deflate_compress(&records, &mut data).unwrap();
    let blocks = vec![(count as i64, data[..size].to_vec()); blocks];
    builder
        .storage
        .put(location, container.with("avro.codec", "deflate").with_stored_blocks(blocks));
}

#[test]
fn a_manifest_or_list_that_repeats_one_entry_millions_of_times_is_refused() {
    for location in [manifest_location(0), manifest_location(1), list_location(1)] {
        for (blocks, count) in [(1, 500_000), (400, 10_000)] {
            let mut builder = TableBuilder::new(V2, "id long");
            builder.add([file("a")]);
            if location != list_location(1) {
                builder.add([position_deletes(file("d"))]);
            }
            repeat_record(builder.commit(), &location, blocks, count);
            let shell = Shell::with_table(&builder);
            std::fs::write(shell.path("tx.json"), r#"{"removes": ["a"]}"#).unwrap();
            for command in ["plan t --count", "commit t tx.json"] {
                shell.run_capped(256, command).says(1, &[&location, "over the limit of 512 times"]);
            }
        }
    }
}

#[test]
fn many_small_manifests_get_no_more_room_than_one_large_one() {
    let mut builder = TableBuilder::new(V2, "id long");
    builder.add([file("a")]).add([position_deletes(file("d"))]);
    repeat_record(&builder, &manifest_location(1), 1, 40_000);
    builder.manifests.extend(vec![builder.manifests[1].clone(); 500]);
    let shell = Shell::with_table(builder.commit());
    shell.run_capped(256, "plan t --count").says(1, &["over the limit of 512 times"]);
}

#[test]
fn files_that_differ_only_by_a_counter_are_within_the_limit() {
    let mut builder = TableBuilder::new(V2, "id long");
    builder.options = WriteOptions::new().codec(Codec::Zstandard).level(9);
    builder.add((0..300_000).map(|n| file(format!("{LOCATION}/data/{n:09}.parquet")))).commit();
    assert_eq!(Shell::with_table(&builder).run_capped(512, "plan t --count").succeeds(), [300_000]);
}

#[test]
fn threads_take_turns_with_huge_blocks() {
    // The noise keeps the manifest within the limit on expansion.
    let mut bound = vec![0; 100 << 20];
    fastrand::Rng::with_seed(1).fill(&mut bound[..400_000]);
    let mut builder = TableBuilder::new(V2, "id binary");
    builder.options = WriteOptions::new();
    let manifest = builder.add([file("a").with_lower_bounds([(1, bound)])]).manifests.remove(0);
    builder.manifests = vec![manifest; 8];
    let shell = Shell::with_table(builder.commit());
    assert_eq!(shell.run_capped(800, "plan t --count --threads 8").succeeds(), [8]);
}
