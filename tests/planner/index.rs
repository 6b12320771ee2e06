//! Building an index, and planning from it. That it changes no result is also a property in `rows`,
//! `deletes` and `java`.

use fastrand::Rng;
use iceberg_manifest::index::{Index, IndexOptions, IndexReport};
use iceberg_manifest::*;

use crate::support::*;

/// Manifest `n` has 100 files, one for each id from `100 * n`.
fn add_manifest(builder: &mut TableBuilder, n: i32) -> &mut TableBuilder {
    builder.add((100 * n..100 * (n + 1)).map(|id| bounded(id, id, id)))
}

fn builder(manifests: i32) -> TableBuilder {
    let mut builder = TableBuilder::new(V3, "id int; other int");
    (0..manifests).for_each(|n| _ = add_manifest(&mut builder, n));
    builder.commit();
    builder
}

#[track_caller]
fn update(builder: &TableBuilder, index: &Index) -> IndexReport {
    builder.table().update_index(index, &IndexOptions::new()).unwrap()
}

/// How many data manifests the index skipped and served, and how many were opened.
fn sources(scan: Scan<'_>) -> [u64; 3] {
    let ScanReport { data, warnings, .. } = report(scan);
    assert_eq!(warnings, [""; 0]);
    [data.manifests_skipped_by_index, data.manifests_served_by_index, data.manifests_opened]
}

#[test]
fn a_selective_plan_reads_no_manifest_and_a_small_part_of_the_index() {
    let builder = builder(40);
    let table = builder.table();
    let index = Index::of(table.metadata());
    let size = update(&builder, &index).bytes;
    assert_eq!(index.folder(), format!("{LOCATION}/metadata/_index"));
    builder.storage.take_reads();

    let scan = scan(&table, "id = 1234").index(&index).explain(true);
    let report = report(scan.clone());
    let reads = builder.storage.take_reads();
    assert!(reads.len() <= 6 && !reads.iter().any(|it| it.contains("/m1")), "{reads:?}");
    let list_size = builder.storage.get(&list_location(1)).len() as u64;
    assert!(report.bytes_read - list_size < size / 3, "{} of {size}", report.bytes_read);
    let explained = |n: usize| (report.manifests[n].decision, &*report.manifests[n].reason);
    assert_eq!(explained(0), (Decision::SkippedByIndex, "id = 1234 cannot hold in [0, 99]"));
    assert_eq!(explained(12).0, Decision::ServedByIndex);
    assert_eq!((sources(scan.clone()), paths(scan)), ([39, 1, 0], vec!["1234".into()]));
}

#[test]
fn only_an_index_that_was_named_is_missed() {
    let table = builder(1).table();
    assert_eq!(sources(table.scan().index(&Index::of(table.metadata()))), [0, 0, 1]);
    let warnings = report(table.scan().index(&new_index().0)).warnings;
    assert!(warnings.len() == 1 && warnings[0].contains("memory://index/root"), "{warnings:?}");
}

#[test]
fn a_stale_index_serves_what_it_has_and_an_update_reads_only_the_rest() {
    let (mut builder, (index, _)) = (builder(3), new_index());
    update(&builder, &index);
    let table = add_manifest(&mut builder, 3).commit().table();
    assert_eq!(sources(scan(&table, "id > 150").index(&index)), [1, 2, 1]);
    builder.storage.take_reads();
    let updated = table.update_index(&index, &IndexOptions::new()).unwrap();
    assert_eq!(builder.storage.take_reads(), [list_location(2), manifest_location(3)]);
    assert_eq!((updated.manifests, updated.manifests_added), (4, 1));
    assert_eq!(sources(scan(&table, "id > 150").index(&index)), [1, 3, 0]);
}

#[test]
fn an_update_drops_a_manifest_once_no_snapshot_has_it() {
    let (mut builder, (index, storage)) = (builder(3), new_index());
    let before = update(&builder, &index);
    builder.commit().manifests.remove(0);
    builder.commit();
    // The second snapshot still has the manifest that the first added.
    for dropped in [0, 0, 1] {
        let report = update(&builder, &index);
        assert_eq!((report.manifests, report.manifests_dropped), (3 - dropped, dropped));
        assert_eq!(report.bytes < before.bytes, dropped > 0);
        let stored: usize = storage.locations().iter().map(|it| storage.get(it).len()).sum();
        assert_eq!(stored as u64, report.bytes);
        builder.json["snapshots"].as_array_mut().unwrap().remove(0);
    }
}

#[test]
fn many_updates_leave_few_files() {
    let (mut builder, (index, storage)) = (builder(0), new_index());
    for n in 0..40 {
        let report = update(add_manifest(&mut builder, n).commit(), &index);
        assert!(report.segments <= 5 && storage.locations().len() as u64 == report.segments + 1);
    }
    assert_eq!(sources(builder.table().scan().index(&index)), [0, 40, 0]);
}

#[test]
fn a_column_that_the_index_lacks_is_read_from_the_manifests() {
    let (table, (index, _)) = (builder(3).table(), new_index());
    let with =
        |name: &str| table.update_index(&index, &IndexOptions::new().columns([Column::new(name)]));
    with("other").unwrap();
    assert_eq!(sources(scan(&table, "id = 7").index(&index)), [0, 0, 3]);
    assert_eq!(sources(table.scan().keep_statistics([1]).index(&index)), [0, 0, 3]);
    assert_eq!(sources(scan(&table, "other = 7").index(&index)), [0, 3, 0]);
    assert_eq!(with("id").unwrap().manifests_added, 3);
    assert_eq!(sources(scan(&table, "id = 7").index(&index)), [2, 1, 0]);
    assert_error(with("ids"), ErrorKind::InvalidInput, "ids");
}

#[test]
fn manifests_that_were_indexed_before_an_upgrade_get_row_ids() {
    let (mut builder, (index, _)) = (TableBuilder::new(V1, "id int"), new_index());
    update(add_manifest(&mut builder, 0).commit(), &index);
    update(add_manifest(builder.upgrade(V2), 1).commit(), &index);
    let table = builder.upgrade(V3).commit().table();
    let scan = scan(&table, "id IN (70, 170)");
    let tasks = plan(scan.clone().index(&index));
    let numbers = |it: &FileScanTask| (it.entry().sequence_number(), it.data_file().first_row_id());
    assert_eq!(
        Vec::from_iter(tasks.iter().map(numbers)),
        [(Some(0), Some(700)), (Some(2), Some(1700))]
    );
    assert_eq!((tasks, sources(scan.clone().index(&index))), (plan(scan), [0, 2, 0]));
}

#[test]
fn a_manifest_that_differs_from_its_list_entry_is_always_read() {
    let (mut builder, (index, _)) = (builder(2), new_index());
    update(&builder, &index);
    // Another manifest comes to be at the location of the first.
    let other = builder.add([file("other")]).manifests.pop().unwrap();
    builder.storage.put(&manifest_location(0), builder.storage.get(other.manifest_path()));
    builder.manifests[0] = other.with_manifest_path(manifest_location(0));
    let table = builder.commit().table();
    assert_eq!(paths(scan(&table, "id = 100").index(&index)), ["other", "100"]);
    assert_eq!(update(&builder, &index).manifests_added, 1);
    assert_eq!(sources(table.scan().index(&index)), [0, 2, 0]);

    builder.add([file("short")]).relist(|it| {
        let length = it.manifest_length();
        it.with_manifest_length(length - 1)
    });
    assert_eq!(update(builder.commit(), &index).manifests_left_out, 1);
    assert_eq!(report(builder.table().scan().index(&index)).data.manifests_opened, 1);
}

#[test]
fn the_index_of_another_table_is_neither_used_nor_replaced_unasked() {
    let (mut builder, (index, _)) = (builder(1), new_index());
    update(&builder, &index);
    builder.json["table-uuid"] = "00000000-0000-4000-8000-000000000000".into();
    let table = builder.table();
    let report = report(table.scan().index(&index));
    assert!(report.data.manifests_opened == 1 && report.warnings[0].contains("another table"));
    let update = |rebuilds| table.update_index(&index, &IndexOptions::new().rebuild(rebuilds));
    assert_error(update(false), ErrorKind::InvalidInput, "another table");
    assert_eq!(update(true).unwrap().manifests_added, 1);
}

#[test]
fn vectors_that_contradict_each_other_fail_a_plan_from_the_index_too() {
    let mut builder = TableBuilder::new(V3, "id long");
    builder.add([file("a")]).add([vector("v", 4, "a"), vector("v", 44, "a")]).commit();
    let table = builder.table();
    let planned = try_plan(table.scan().index(&index_of(&table)));
    assert_error(planned, ErrorKind::Corrupt, "two deletion vectors");
}

#[test]
fn paths_with_one_hash_keep_their_own_vectors() {
    // These have the same CRC-32.
    let (a, b) = ("plumless", "buckeroo");
    let mut builder = TableBuilder::new(V3, "id long");
    builder.add([file(a), file(b)]).add([vector("for a", 4, a), vector("for b", 4, b)]).commit();
    let table = builder.table();
    let tasks = Sources::of(&table).plan(table.scan());
    assert_eq!(Vec::from_iter(tasks.iter().map(delete_paths)), [["for a"], ["for b"]]);
}

/// Each type, and literals near the bounds that [`odd_bound`] makes.
const TYPES: [(&str, [&str; 3]); 8] = [
    ("int", ["-1", "0", "2"]),
    ("long", ["-1", "2", "4294967296"]),
    ("float", ["-1", "0", "1.5"]),
    ("double", ["-1", "-0.0", "1.5"]),
    ("decimal(30,0)", ["-1", "2", "256"]),
    ("string", ["''", "'a'", "'aé'"]),
    ("binary", ["X''", "X'61'", "X'ff'"]),
    (
        "uuid",
        [
            "'00000000-0000-0000-0000-000000000000'",
            "'61616161-6161-6161-6161-616161616161'",
            "'ffffffff-ffff-ffff-ffff-ffffffffffff'",
        ],
    ),
];

/// A bound of one of several kinds, most of which do not suit any given column.
fn odd_bound(rng: &mut Rng, kind: u8) -> Vec<u8> {
    let real = pick(rng, &[f64::NAN, -f64::INFINITY, -1.0, -0.0, 0.0, 1.5, 7.0]);
    let bytes = [0, 1, 2, b'a', 0xc3, 0xa9, 0xff];
    match kind {
        0 => rng.i32(-3..4).to_le_bytes().into(),
        1 => pick(rng, &[i64::MIN, -1, 0, 2, 1 << 32, i64::MAX]).to_le_bytes().into(),
        2 => (real as f32).to_le_bytes().into(),
        3 => real.to_le_bytes().into(),
        4 => vec![pick(rng, &bytes); 16],
        _ => (0..rng.usize(..4)).map(|_| pick(rng, &bytes)).collect(),
    }
}

#[test]
fn odd_metrics_give_the_same_plan() {
    let mut kept = [0; 2];
    for_seeds(150, |rng| {
        let (name, literals) = pick(rng, &TYPES);
        let mut builder = TableBuilder::new(V2, &format!("x {name}"));
        for _ in 0..2 {
            let (kinds, lacks) = ([rng.u8(..6), rng.u8(..6)], pick(rng, &[0, 0, 2, 5]));
            let kinds = &kinds[..rng.usize(1..3)];
            let odd_file = |n: usize| {
                let mut count =
                    || (rng.u8(..10) >= lacks).then(|| (1, pick(rng, &[0, 0, 0, 3, 10, -1])));
                let file = file(n).with_value_counts(count()).with_null_value_counts(count());
                let file = file.with_nan_value_counts(count());
                let mut bound = || {
                    let kind = pick(rng, kinds);
                    (rng.u8(..10) >= lacks).then(|| (1, odd_bound(rng, kind)))
                };
                file.with_lower_bounds(bound()).with_upper_bounds(bound())
            };
            builder.add(Vec::from_iter((0..60).map(odd_file))).commit();
        }
        let table = builder.table();
        let sources = Sources::of(&table);
        for _ in 0..4 {
            let [a, b] = [(); 2].map(|()| pick(rng, &literals));
            let test = match rng.u8(..8) {
                0 => pick(rng, &["IS NULL", "IS NOT NULL"]).into(),
                1 => format!("{} ({a}, {b})", pick(rng, &["IN", "NOT IN"])),
                _ => format!("{} {a}", pick(rng, &["=", "!=", "<", "<=", ">", ">="])),
            };
            println!("{name} {test}");
            let tasks = sources.plan(scan(&table, &format!("x {test}")).keep_statistics([1]));
            kept = [kept[0] + tasks.len(), kept[1] + 120 - tasks.len()];
        }
    });
    assert!(kept.iter().all(|&count| count > 3000), "{kept:?}");
}
