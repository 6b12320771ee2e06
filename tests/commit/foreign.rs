//! Commits to tables that other writers left in an unusual but readable state.

use crate::support::*;
use crate::tables::{TableBuilder, manifest_location, paths, scan};

fn fixture(builder: &TableBuilder) -> Fixture {
    builder.table();
    let store = Store::default();
    for location in builder.storage.locations() {
        store.put(&location, builder.storage.get(&location));
    }
    Fixture::on(store)
}

/// The files `a` and `b`, in a manifest that the list counts as having only `deleted` entries.
fn miscounted(version: FormatVersion, deleted: i32) -> Fixture {
    let mut builder = TableBuilder::new(version, "id long");
    builder.add([file("a"), file("b")]);
    builder.relist(|m| m.with_counts(Status::Added, 0, 0).with_counts(Status::Deleted, deleted, 0));
    fixture(builder.commit())
}

#[test]
fn a_commit_keeps_and_finds_the_files_that_the_counts_deny() {
    for (version, deleted) in [(V1, 0), (V2, 0), (V2, 2)] {
        for (tx, state) in [(adding([file("c")]), "a b c"), (removing("a"), "b")] {
            let table = miscounted(version, deleted);
            table.commit(tx);
            assert_eq!(table.state(), state);
        }
    }
}

#[test]
fn files_that_the_counts_deny_get_row_ids_of_their_own_after_an_upgrade() {
    let table = miscounted(V2, 0);
    table.upgrade(V3);
    table.commit(adding([file("c")]));
    table.commit(adding([file("d")]));
    let tasks = plan(table.table().scan());
    let mut ids = Vec::from_iter(tasks.iter().flat_map(|task| task.data_file().first_row_id()));
    ids.sort_unstable();
    assert_eq!(ids, [0, 10, 20, 30]);
}

#[test]
fn a_manifest_counted_as_empty_stays_if_it_cannot_be_read() {
    let table = miscounted(V2, 2);
    table.store.put(&manifest_location(0), "damaged");
    let snapshot = table.try_commit(adding([file("c")])).unwrap();
    assert_eq!(table.manifests(&snapshot)[1].manifest_path(), manifest_location(0));
}

/// Files whose tuples have `p`, under a spec that has `p` and `id`.
fn short_tuples() -> TableBuilder {
    let mut builder = TableBuilder::new(V2, "id long; p int");
    builder.partition_by("identity p");
    builder.add([partitioned("a", 1), partitioned("b", 2)]).add([partitioned("c", 2)]).commit();
    let field = json!({"source-id": 1, "field-id": 1001, "name": "id", "transform": "identity"});
    builder.json["partition-specs"][1]["fields"].as_array_mut().unwrap().push(field);
    builder
}

#[test]
fn rewriting_and_merging_invent_no_value_for_a_field_that_the_tuples_lack() {
    let table = fixture(&short_tuples());
    table.set("commit.manifest.min-count-to-merge", 2);
    let snapshot = table.try_commit(removing("a")).unwrap();
    for manifest in table.manifests(&snapshot) {
        let entries = table.entries(&manifest);
        assert!(entries.iter().all(|entry| entry.data_file().partition().len() == 1));
    }
    assert_eq!(paths(scan(&table.table(), "p = 2 AND id = 5")), ["b", "c"]);
}

#[test]
fn a_filter_on_a_field_that_the_tuples_lack_drops_none_of_their_deletes() {
    let table = fixture(&short_tuples());
    let deletes = position_deletes(file("d")).with_partition([Some(1.into()), None]);
    table.try_commit(adding([deletes])).unwrap();
    table.upgrade(V3);
    table.try_commit(marking("b", [3])).unwrap();
    let tasks = plan(scan(&table.table(), "id = 5"));
    assert_eq!(Vec::from_iter(tasks.iter().map(|task| task.deletes().count())), [1, 1, 0]);
}

#[test]
fn a_void_field_needs_nothing_of_its_dropped_source() {
    for version in [V1, V2, V3] {
        let mut builder = TableBuilder::new(version, "id long; p string");
        builder.partition_by("void p").evolve("id long");
        builder.json["schemas"].as_array_mut().unwrap().remove(0);
        let table = fixture(&builder);
        table.commit(adding([file("a").with_partition([None])]));
        assert_eq!(table.state(), "a");
    }
}

#[test]
fn a_main_branch_at_minus_one_is_an_empty_table() {
    let table = Fixture::new(V2);
    table.edit(|json| json["refs"] = json!({"main": {"snapshot-id": -1, "type": "branch"}}));
    assert_eq!(table.state(), "");
    assert_eq!(table.commit(adding([file("a")])).parent_snapshot_id(), None);
    assert_eq!(table.state(), "a");
}

#[test]
fn a_header_that_readers_would_refuse_is_never_written() {
    let table = Fixture::new(V2);
    table.edit(|json| json["schemas"][0]["fields"][0]["doc"] = "x".repeat(4 << 20).into());
    table.refuses(adding([file("a")]), ErrorKind::Limit, "the header would take");
}

#[test]
fn a_manifest_that_scans_would_refuse_is_never_written() {
    let table = Fixture::create(
        TableDefinition::new(V2, schema("b binary"))
            .property("write.manifest.compression-codec", "zstd")
            .property("commit.manifest.min-count-to-merge", "2"),
    );
    let padded = |n: i32| file(n).with_lower_bounds([(1, vec![0; 2 << 20])]);
    table.refuses(adding((0..9).map(padded)), ErrorKind::Limit, "512 times");

    // Each of these manifests is within the limit, and they stay apart.
    (0..9).for_each(|n| _ = table.commit(adding([padded(n)])));
    assert_eq!(table.state(), "0 1 2 3 4 5 6 7 8");
}

#[test]
fn property_values_that_java_takes_are_taken() {
    let (codec, level) = ("write.manifest.compression-codec", "write.manifest.compression-level");
    for properties in [
        [(codec, "gzip"), (level, "-1")],
        [(codec, "zstd"), (level, "0")],
        [(codec, "ZSTD"), (level, "-3")],
        [(codec, "snappy"), (level, "5")],
        [("write.metadata.previous-versions-max", "-1"), ("commit.retry.num-retries", "-1")],
        [("commit.manifest-merge.enabled", "no"), ("commit.manifest.min-count-to-merge", "many")],
    ] {
        let (table, _) = Fixture::with_two_files(V2);
        properties.into_iter().for_each(|(key, value)| table.set(key, value));
        table.commit(adding([file("c")]).remove_file("a"));
        assert_eq!(table.state(), "b c", "{properties:?}");
    }
}
