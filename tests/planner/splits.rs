//! Cutting tasks into splits, and packing them into groups.

use iceberg_manifest::splits::{Split, SplitOptions};
use iceberg_manifest::*;
use serde_json::json;

use crate::support::*;

fn sized(path: impl ToString, size: i64) -> File {
    DataFile::new(path.to_string(), FileFormat::Parquet, 10, size)
}

fn tasks_of(files: impl IntoIterator<Item = File>) -> Vec<FileScanTask> {
    plan(TableBuilder::new(V2, "id int").add(files).commit().table().scan())
}

fn range(split: &Split) -> (u64, u64) {
    (split.start(), split.length())
}

/// The splits of a file of 250 bytes, at a target of 100.
fn ranges(offsets: &[i64]) -> Vec<(u64, u64)> {
    let task = tasks_of([sized("a", 250).with_split_offsets(offsets.to_vec())]).remove(0);
    SplitOptions::new().target_size(100).split(task).map(|split| range(&split)).collect()
}

/// Each group as the paths and lengths of its splits.
fn groups(options: SplitOptions, tasks: Vec<FileScanTask>) -> Vec<String> {
    let name = |it: &Split| format!("{}{}", it.task().data_file().file_path(), it.length());
    let groups = options.groups(tasks.into_iter().map(Ok)).map(Result::unwrap);
    groups.map(|group| Vec::from_iter(group.splits().iter().map(name)).join(" ")).collect()
}

#[test]
fn sound_offsets_give_one_split_each_whatever_the_target() {
    assert_eq!(ranges(&[4, 10, 200]), [(4, 6), (10, 190), (200, 50)]);
    assert_eq!(ranges(&[4]), [(4, 246)]);
}

#[test]
fn unsound_offsets_are_ignored() {
    for offsets in [&[][..], &[4, 4], &[10, 4], &[4, 250], &[-1, 4]] {
        assert_eq!(ranges(offsets), [(0, 100), (100, 100), (200, 50)], "{offsets:?}");
    }
}

#[test]
fn a_file_of_no_stated_size_still_has_a_split() {
    assert_eq!(groups(SplitOptions::new(), tasks_of([sized("a", 0)])), ["a0"]);
}

#[test]
fn the_heaviest_group_leaves_first_and_the_rest_by_age() {
    let files = [sized("a", 60), sized("b", 90), sized("c", 70), sized("d", 30), sized("e", 50)];
    let options = SplitOptions::new().target_size(100).open_file_cost(0).lookback(2);
    assert_eq!(groups(options, tasks_of(files)), ["b90", "a60 d30", "c70", "e50"]);
}

#[test]
fn neighbours_in_a_file_and_a_group_are_joined() {
    let file = sized("a", 150).with_split_offsets([0, 40, 80, 140]);
    let options = SplitOptions::new().target_size(100).open_file_cost(0);
    assert_eq!(groups(options, tasks_of([file])), ["a80 a10", "a60"]);
}

#[test]
fn a_split_weighs_its_deletes_or_the_cost_of_opening_them() {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.add([sized("a", 100)]).commit();
    let table = builder.add([vector("v", 4, "a"), equality_deletes(file("e"))]).commit().table();
    let weight = |cost| {
        let mut groups =
            SplitOptions::new().open_file_cost(cost).groups(table.scan().plan().unwrap());
        groups.next().unwrap().unwrap().weight()
    };
    // The vector's blob has 40 bytes, and the equality deletes 900.
    assert_eq!((weight(0), weight(1000)), (1040, 3000));
}

#[test]
fn options_come_from_the_table() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.json["properties"] =
        json!({"read.split.target-size": "7", "read.split.open-file-cost": "0"});
    let options = SplitOptions::of(builder.table().metadata());
    assert_eq!(options.unwrap(), SplitOptions::new().target_size(7).open_file_cost(0));

    builder.json["properties"]["read.split.planning-lookback"] = "0".into();
    let error = SplitOptions::of(builder.table().metadata()).unwrap_err();
    assert!(error.to_string().contains("planning-lookback"), "{error}");
}

#[test]
fn an_error_ends_the_groups() {
    let tasks = tasks_of([sized("a", 5)]).into_iter().map(Ok);
    let mut groups = SplitOptions::new().groups(tasks.chain([Err(Error::new(ErrorKind::Io, "x"))]));
    assert!(groups.next().unwrap().is_err() && groups.next().is_none());
}

#[test]
fn groups_cover_every_file_once_within_the_target() {
    for_seeds(100, |rng| {
        let files = Vec::from_iter((0..rng.usize(1..30)).map(|number| {
            let size = rng.i64(1..500);
            let offsets = Vec::from_iter((0..size).filter(|&at| at == 0 || rng.u8(..60) == 0));
            if rng.bool() {
                sized(number, size).with_split_offsets(offsets)
            } else {
                sized(number, size)
            }
        }));
        let target = rng.u64(1..400);
        let options = SplitOptions::new().target_size(target).open_file_cost(rng.u64(..50));
        let mut times_read =
            Vec::from_iter(files.iter().map(|it| vec![0; it.file_size_in_bytes() as usize]));
        for group in options.lookback(rng.u64(1..5)).groups(tasks_of(files).into_iter().map(Ok)) {
            let group = group.unwrap();
            assert!(group.weight() <= target || group.splits().len() == 1);
            for split in group.splits() {
                let number: usize = split.task().data_file().file_path().parse().unwrap();
                let bytes = &mut times_read[number][split.start() as usize..];
                bytes[..split.length() as usize].iter_mut().for_each(|times| *times += 1);
            }
        }
        assert!(times_read.iter().flatten().all(|&times| times == 1));
    });
}
