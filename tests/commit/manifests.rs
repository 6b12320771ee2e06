//! Which manifests a commit reads, rewrites and merges.

use std::collections::BTreeMap;

use crate::support::*;
use crate::tables::TableBuilder;

/// Manifest `n` has the files `a{n}` and `b{n}`, in the partition `n`.
fn five_manifests() -> (Fixture, Vec<String>) {
    let table = Fixture::partitioned(V3, "int");
    let add = |n: i32| {
        let tx = adding(["a", "b"].map(|name| partitioned(format!("{name}{n}"), n)));
        table.manifests(&table.commit(tx))[0].manifest_path().to_owned()
    };
    let manifests = (0..5).map(add).collect();
    (table, manifests)
}

/// The numbers of the manifests that a commit reads, and of those that it does not carry over.
fn touched(tx: &Tx) -> (Vec<usize>, Vec<usize>) {
    let (table, manifests) = five_manifests();
    table.store.take_calls();
    let kept = table.manifests(&table.try_commit(tx).unwrap());
    let calls = table.store.take_calls();
    let read = (0..5).filter(|&n| calls.contains(&("read", manifests[n].clone())));
    let gone = (0..5).filter(|&n| kept.iter().all(|it| it.manifest_path() != manifests[n]));
    (read.collect(), gone.collect())
}

#[test]
fn an_append_reads_no_manifest() {
    assert_eq!(touched(&adding([partitioned("c", 1)])), (vec![], vec![]));
}

#[test]
fn only_the_manifests_hit_are_rewritten() {
    assert_eq!(touched(removing("a1").remove_file("b3")), (vec![0, 1, 2, 3, 4], vec![1, 3]));
    assert_eq!(touched(&marking("a1", [1])), (vec![0, 1, 2, 3, 4], vec![]));
}

#[test]
fn a_partition_spares_reading_the_other_manifests_and_a_wrong_one_does_no_harm() {
    let mut tx = removing(&partitioned("a1", 1));
    tx.add_dv(FileRef::new("b3", 0, [Some(3.into())]), rows([1]));
    assert_eq!(touched(&tx), (vec![1, 3], vec![1]));
    let wrong =
        [partitioned("a1", 2), partitioned("a1", "x"), file("a1"), file("a1").with_spec_id(9)];
    for file in wrong {
        assert_eq!(touched(&removing(&file)).1, [1]);
    }
}

#[test]
fn a_removal_is_recorded_once_and_an_emptied_manifest_goes_in_the_next_commit() {
    let table = Fixture::new(V2);
    table.commit(adding([file("a"), file("b")]));
    let statuses = |tx: Tx| {
        let entries =
            table.manifests(&table.commit(tx)).into_iter().flat_map(|it| table.entries(&it));
        Vec::from_iter(entries.map(|entry| (entry.status(), entry.sequence_number().unwrap())))
    };
    assert_eq!(statuses(removing("a")), [(Status::Deleted, 1), (Status::Existing, 1)]);
    assert_eq!(statuses(removing("b")), [(Status::Deleted, 1)]);
    assert_eq!(statuses(Tx::new()), []);
}

/// Each file's snapshot id, sequence numbers and row id.
fn lineage(table: &Fixture) -> BTreeMap<String, [Option<i64>; 4]> {
    let of = |task: &FileScanTask| {
        let (it, file) = (task.entry(), task.data_file());
        let numbers = [
            it.snapshot_id(),
            it.sequence_number(),
            it.file_sequence_number(),
            file.first_row_id(),
        ];
        (file.file_path().to_owned(), numbers)
    };
    plan(table.table().scan().threads(1)).iter().map(of).collect()
}

#[test]
fn merging_bounds_the_manifests_and_keeps_sequence_numbers_and_row_ids() {
    let (table, mut first_seen) = (Fixture::new(V3), BTreeMap::new());
    table.set("commit.manifest.min-count-to-merge", 5);
    for n in 0..30 {
        let snapshot = table.commit(adding([file(n)]).add_dv(n.to_string(), rows([1])));
        assert!(table.manifests(&snapshot).len() <= 2 * 4);
        let now = lineage(&table);
        first_seen.insert(n.to_string(), now[&n.to_string()]);
        assert_eq!(now, first_seen);
    }
    assert_eq!(table.state().matches("[1]").count(), 30);
}

#[test]
fn merging_can_be_turned_off_and_stops_at_the_target_size() {
    for (key, value) in
        [("commit.manifest-merge.enabled", "False"), ("commit.manifest.target-size-bytes", "100")]
    {
        let table = Fixture::new(V2);
        table.set("commit.manifest.min-count-to-merge", 2);
        table.set(key, value);
        for n in 1..6 {
            assert_eq!(table.manifests(&table.commit(adding([file(n)]))).len(), n);
        }
    }
}

#[test]
fn one_commit_merges_only_two_target_sizes_of_neighbours() {
    let table = Fixture::new(V2);
    table.set("commit.manifest-merge.enabled", false);
    let snapshots = Vec::from_iter((10..50).map(|n| table.try_commit(adding([file(n)])).unwrap()));
    let lengths = table.manifests(&snapshots[39]).into_iter().map(|it| it.manifest_length());
    table.set("commit.manifest.target-size-bytes", 4 * lengths.max().unwrap());
    table.set("commit.manifest-merge.enabled", true);
    table.set("commit.manifest.min-count-to-merge", 2);
    let manifests = table.manifests(&table.commit(adding([file(50)])));
    assert_eq!(manifests.len(), 41 - 8 + 2);
    let entries = manifests.iter().flat_map(|it| table.entries(it));
    let paths = entries.map(|entry| entry.data_file().file_path().to_owned());
    assert!(paths.eq((10..=50).rev().map(|n| n.to_string())));
}

#[test]
fn many_adds_roll_over_at_the_target_size() {
    let table = Fixture::new(V3);
    table.set("commit.manifest.target-size-bytes", 50_000);
    table.set("write.manifest.compression-codec", "uncompressed");
    let snapshot = table.commit(adding((0..1000).map(|n| file(format!("{n:0200}")))));
    assert!((3..8).contains(&table.manifests(&snapshot).len()));
    assert_eq!((lineage(&table).len(), snapshot.added_rows()), (1000, Some(10_000)));
}

fn in_fixed_partition(path: &str) -> Tx {
    adding([partitioned(path, Value::Binary(b"abc".into()))])
}

fn fixed_encodings(table: &Fixture, snapshot: &Snapshot) -> Vec<FixedEncoding> {
    let of = |manifest: &ManifestFile| {
        let bytes = table.store.get(manifest.manifest_path());
        ManifestReader::new(&bytes).unwrap().fixed_encoding().unwrap()
    };
    table.manifests(snapshot).iter().map(of).collect()
}

#[test]
fn the_fixed_form_is_chosen_once_and_then_followed() {
    use FixedEncoding::{Java, Spec};
    for (form, other) in [(Java, Spec), (Spec, Java)] {
        let table = Fixture::partitioned(V3, "fixed[3]");
        table.refuses(in_fixed_partition("a"), InvalidInput, "fixed encoding must be chosen");
        table.commit(in_fixed_partition("a").set_fixed_encoding(form));
        table.commit(in_fixed_partition("b").add_dv("b", rows([1])));
        let last = table.commit(in_fixed_partition("c").remove_file("a").set_fixed_encoding(other));
        assert_eq!(fixed_encodings(&table, &last), [form; 4]);
    }
}

#[test]
fn a_retry_follows_the_fixed_form_of_the_winner() {
    let table = Fixture::partitioned(V2, "fixed[3]");
    table.interrupt(|table| {
        table.commit(in_fixed_partition("a").set_fixed_encoding(FixedEncoding::Java));
    });
    let last = table.commit(in_fixed_partition("b").set_fixed_encoding(FixedEncoding::Spec));
    assert_eq!(fixed_encodings(&table, &last), [FixedEncoding::Java; 2]);
}

/// A table of version 1 with `a` and `b` in one manifest and `c` in another, and no counts.
fn old_table(is_inline: bool) -> Fixture {
    let mut builder = TableBuilder::new(V1, "id long");
    let uncounted = |it: ManifestFile| {
        ManifestFile::new(it.manifest_path(), it.manifest_length(), 0, it.content(), 1)
    };
    builder
        .add([file("a"), file("b")])
        .relist(uncounted)
        .add([file("c")])
        .relist(uncounted)
        .commit();
    if is_inline {
        let snapshot = builder.json["snapshots"][0].as_object_mut().unwrap();
        snapshot.remove("manifest-list");
        snapshot.insert(
            "manifests".into(),
            builder.manifests.iter().map(|it| it.manifest_path()).collect(),
        );
    }
    builder.table();
    let store = Store::default();
    builder.storage.locations().iter().for_each(|it| store.put(it, builder.storage.get(it)));
    Fixture::on(store)
}

#[test]
fn inline_manifests_and_null_counts_are_carried_into_every_version() {
    for (is_inline, version) in
        [false, true].into_iter().flat_map(|it| [V1, V2, V3].map(|v| (it, v)))
    {
        let table = old_table(is_inline);
        table.upgrade(version);
        table.commit(removing("a").add_file(file("d")));
        let mut row_ids = [0, 10, 20].into_iter().map(|id| (version == V3).then_some(id));
        let found = lineage(&table);
        assert_eq!(found["d"][3], row_ids.next().unwrap());
        for (path, row_id) in ["b", "c"].into_iter().zip(row_ids) {
            assert_eq!(found[path], [Some(1), Some(0), Some(0), row_id]);
        }
        assert_eq!(found.len(), 3);
    }
}

#[test]
fn rows_can_be_deleted_once_the_table_has_forgotten_a_source_column() {
    for (p_type, value) in [
        ("string", Some("x".into())),
        ("long", Some(Value::Long(7))),
        ("date", Some(Value::Date(7))),
        ("timestamptz", Some(Value::Timestamptz(7))),
        ("decimal(9,2)", Some(Value::Decimal { unscaled: -7, scale: 2 })),
        ("fixed[3]", Some(Value::Binary(b"abc".into()))),
        ("uuid", None),
    ] {
        let table = Fixture::partitioned(V3, p_type);
        let files = ["a", "b", "c"].map(|path| file(path).with_partition([value.clone()]));
        table.commit(adding(files).set_fixed_encoding(FixedEncoding::Java));
        table.edit(|json| {
            json["schemas"][0]["fields"].as_array_mut().unwrap().pop();
            let specs = json["partition-specs"].as_array_mut().unwrap();
            specs.push(json!({"spec-id": 1, "fields": []}));
            json["default-spec-id"] = 1.into();
        });
        table.commit(removing("a"));
        table.commit(marking("b", [1]));
        table.commit(marking("b", [2]).remove_file("c"));
        let task = plan(table.table().scan()).remove(0);
        for file in [task.data_file(), task.deletion_vector_file().unwrap()] {
            assert_eq!(file.partition().get(0), value);
        }
        assert_eq!(table.state(), "b[1, 2]");
    }
}

#[test]
fn files_that_are_written_on_several_threads_keep_their_order_and_row_ids() {
    let table = Fixture::new(V3);
    table.commit(adding((0..20_001).map(file)));
    let tasks = plan(table.table().scan());
    let files = tasks.iter().map(FileScanTask::data_file);
    let found = files.map(|file| (file.file_path().parse().unwrap(), file.first_row_id()));
    assert!(found.eq((0..20_001).map(|number: i64| (number, Some(10 * number)))));
}
