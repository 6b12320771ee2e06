//! Commits that land between a transaction's staging and its publishing.

use std::collections::BTreeSet;

use crate::support::*;

#[test]
fn a_lost_race_is_retried_on_the_winner_and_unions_with_its_vector() {
    let (table, _) = Fixture::with_two_files(V3);
    table.interrupt(|table| _ = table.commit(marking("a", [1]).add_file(file("c"))));
    let snapshot = table.commit(marking("a", [2]).add_file(file("d")));
    assert_eq!(table.state(), "a[1, 2] b c d");
    assert_eq!((snapshot.sequence_number(), snapshot.first_row_id()), (3, Some(30)));
    assert_eq!(snapshot.summary()["total-position-deletes"], "2");
    assert_eq!(table.orphans(), BTreeSet::new());
}

#[test]
fn a_retry_reads_only_what_is_new_and_writes_only_a_list() {
    let (table, _) = Fixture::with_two_files(V3);
    let tx = removing("a").add_dv("b", rows([1])).add_file(file("c")).clone();
    let mut pending = PendingCommit::new(tx);
    let lost = pending.stage(&table.table()).unwrap();
    let winner = table.commit(adding([file("d")]));
    assert_error(table.catalog.commit(&table.id, &lost), LostRace, "moved \"main\"");

    let newer = table.table();
    table.store.take_calls();
    let commit = pending.stage(&newer).unwrap();
    let mut calls = table.store.take_calls();
    calls.retain(|(_, location)| !location.contains("/snap-"));
    assert_eq!(calls, [("read", table.manifests(&winner)[0].manifest_path().into())]);
    assert_eq!(commit.snapshot().snapshot_id(), lost.snapshot().snapshot_id());

    table.catalog.commit(&table.id, &commit).unwrap();
    pending.finish(commit.snapshot());
    assert_eq!((&*table.state(), table.orphans()), ("b[1] c d", BTreeSet::new()));
}

#[test]
fn the_snapshot_read_is_the_one_current_at_the_first_staging() {
    let (table, _) = Fixture::with_two_files(V3);
    table.interrupt(|table| _ = table.commit(marking("a", [1])));
    assert_error(table.try_commit(removing("a").add_file(file("c"))), Conflict, "have changed");
    assert_eq!((&*table.state(), table.orphans()), ("a[1] b", BTreeSet::new()));
}

#[test]
fn a_commit_to_another_branch_takes_the_sequence_number_and_row_ids() {
    let (table, _) = Fixture::with_two_files(V3);
    table.interrupt(|table| _ = table.commit(adding([file("c")]).set_branch("side")));
    let snapshot = table.commit(adding([file("d")]));
    assert_eq!((snapshot.sequence_number(), snapshot.first_row_id()), (3, Some(30)));
    assert_eq!((&*table.state(), &*state(&table.table(), "side")), ("a b d", "a b c"));
}

#[test]
fn a_retry_follows_an_upgrade() {
    let (table, _) = Fixture::with_two_files(V1);
    table.interrupt(|table| table.upgrade(V3));
    let snapshot = table.commit(removing("a").add_file(file("c")));
    for manifest in table.manifests(&snapshot) {
        let bytes = table.store.get(manifest.manifest_path());
        assert_eq!(ManifestReader::new(&bytes).unwrap().format_version(), V3);
    }
    assert_eq!((snapshot.added_rows(), table.orphans()), (Some(20), BTreeSet::new()));
}

#[test]
fn a_table_that_was_replaced_meanwhile_gets_nothing() {
    let table = Fixture::new(V2);
    table.interrupt(|table| table.edit(|json| json["table-uuid"] = "another".into()));
    assert_error(table.try_commit(adding([file("a")])), Conflict, "replaced by another");
    assert_eq!((&*table.state(), table.orphans()), ("", BTreeSet::new()));
}

#[test]
fn used_up_retries_leave_nothing() {
    let table = Fixture::new(V2);
    table.set("commit.retry.num-retries", 2);
    table.store.hook(|_, call| match is_publishing(call) {
        true => Err(std::io::ErrorKind::AlreadyExists.into()),
        false => Ok(()),
    });
    table.refuses(adding([file("a")]), LostRace, "gave up after 2 retries");
    // The first made the table.
    assert_eq!(table.store.take_calls().into_iter().filter(is_publishing).count(), 1 + 3);
}

#[test]
fn losing_the_race_to_ones_own_request_is_a_commit() {
    let table = Fixture::new(V2);
    table.set("commit.retry.num-retries", 0);
    table.store.hook(|moment, call| match moment == Moment::After && is_publishing(call) {
        true => Err(std::io::ErrorKind::AlreadyExists.into()),
        false => Ok(()),
    });
    table.commit(adding([file("a")]));
    assert_eq!((&*table.state(), table.orphans()), ("a", BTreeSet::new()));
}

#[test]
fn a_commit_found_in_the_table_is_neither_staged_again_nor_aborted() {
    let table = Fixture::new(V2);
    let mut pending = PendingCommit::new(adding([file("a")]));
    let commit = pending.stage(&table.table()).unwrap();
    table.catalog.commit(&table.id, &commit).unwrap();
    assert_error(table.catalog.commit(&table.id, &commit), LostRace, "moved");
    assert_error(pending.stage(&table.table()), InvalidInput, "committed already");
    pending.abort();
    assert_eq!(table.state(), "a");
}

/// A table at version 3 that keeps only one earlier version.
fn deleting(version: FormatVersion) -> Fixture {
    let table = Fixture::new(version);
    table.set("write.metadata.delete-after-commit.enabled", true);
    table.set("write.metadata.previous-versions-max", 1);
    table
}

/// A table whose next writer stalls until the version that it is to make has come and gone.
fn stalling(version: FormatVersion) -> Fixture {
    let table = deleting(version);
    table.interrupt(|table| {
        ["a", "b", "c"].iter().for_each(|p| _ = table.commit(adding([file(p)])))
    });
    table
}

fn hint(table: &Fixture) -> String {
    String::from_utf8(table.store.get(&metadata_file("version-hint.text"))).unwrap()
}

#[test]
fn making_a_deleted_version_again_is_a_lost_race() {
    for version in [V1, V2] {
        let table = stalling(version);
        table.commit(adding([file("d")]));
        assert_eq!((&*table.state(), table.orphans()), ("a b c d", BTreeSet::new()));
        assert_eq!(hint(&table), "7");
    }
}

#[test]
fn so_it_is_if_deleting_was_turned_on_during_the_pause() {
    let table = Fixture::new(V2);
    table.interrupt(|table| {
        table.set("write.metadata.previous-versions-max", 1);
        table.set("write.metadata.delete-after-commit.enabled", true);
        table.commit(adding([file("a")]));
    });
    table.commit(adding([file("b")]));
    assert_eq!(table.state(), "a b");
}

#[test]
fn so_it_is_if_another_engine_deleted_it_before_the_version_below() {
    let table = deleting(V2);
    table.commit(adding([file("a")]));
    table.interrupt(|table| {
        (0..3).for_each(|n| table.set("step", n));
        table.store.delete(&metadata_file("v5.metadata.json")).unwrap();
    });
    // Those versions have no snapshot, so nothing shows whose version 5 they follow.
    assert_error(table.try_commit(adding([file("b")])), CommitStateUnknown, "does not have it");
    assert_eq!((&*table.state(), &*hint(&table)), ("a", "7"));
}

/// Lets `rival` act just after the next commit has created its version.
fn overtake(table: &Fixture, rival: impl FnOnce(&Fixture) + Send + 'static) {
    table.step_in(|moment, call| moment == Moment::After && is_publishing(call), rival);
}

/// Drops every snapshot from a version in place, so that only the files show what was committed.
fn drop_snapshots(table: &Fixture) {
    let mut json = table.json();
    for key in ["snapshots", "refs", "current-snapshot-id"] {
        json.as_object_mut().unwrap().remove(key);
    }
    table.store.put(table.table().metadata_location(), json.to_string());
}

#[test]
fn a_commit_that_was_overtaken_is_proven_by_the_metadata_log_without_its_snapshot() {
    for version in [V1, V2] {
        let table = deleting(version);
        overtake(&table, |table| {
            table.commit(adding([file("b")]));
            drop_snapshots(table);
        });
        table.try_commit(adding([file("a")])).unwrap();
        assert_eq!((table.table().metadata().snapshots().len(), &*hint(&table)), (0, "5"));
    }
}

#[test]
fn with_no_evidence_left_the_outcome_is_unknown_and_nothing_is_deleted() {
    for version in [V1, V2] {
        let table = deleting(version);
        overtake(&table, |table| {
            ["b", "c"].iter().for_each(|path| _ = table.commit(adding([file(path)])));
            drop_snapshots(table);
            table.store.take_calls();
        });
        assert_error(table.try_commit(adding([file("a")])), CommitStateUnknown, "does not have it");
        assert!(table.store.take_calls().iter().all(|(method, _)| *method != "delete"));
    }
}

#[test]
fn a_version_that_another_engine_renamed_over_ours_is_kept() {
    let table = Fixture::new(V2);
    overtake(&table, |table| {
        table.store.delete(&metadata_file("v2.metadata.json")).unwrap();
        table.commit(adding([file("a")]));
    });
    table.commit(adding([file("b")]));
    assert_eq!((&*table.state(), table.orphans()), ("a b", BTreeSet::new()));
}

#[test]
fn a_writer_that_sets_the_hint_back_to_a_deleted_version_mends_it() {
    let table = deleting(V2);
    table.step_in(
        |_, (method, _)| *method == "overwrite",
        |table| ["b", "c", "d"].iter().for_each(|path| _ = table.commit(adding([file(path)]))),
    );
    table.commit(adding([file("a")]));
    assert_eq!((&*table.state(), &*hint(&table)), ("a b c d", "7"));
}

#[test]
fn creating_a_table_whose_first_version_came_and_went_is_refused() {
    let table = Fixture::on(Store::default());
    let definition = || {
        TableDefinition::new(V2, schema("id long"))
            .property("write.metadata.delete-after-commit.enabled", "true")
            .property("write.metadata.previous-versions-max", "1")
    };
    table.interrupt(move |table| {
        table.catalog.create_table(&table.id, &definition()).unwrap();
        ["a", "b"].iter().for_each(|path| _ = table.commit(adding([file(path)])));
    });
    assert_error(table.catalog.create_table(&table.id, &definition()), InvalidInput, "exists");
    assert!(!table.store.locations().contains(&metadata_file("v1.metadata.json")));
}

#[test]
fn a_table_that_was_dropped_and_created_again_during_staging_gets_nothing() {
    let table = Fixture::new(V2);
    table.step_in(
        |_, (method, _)| *method == "create",
        |table| {
            table.store.locations().iter().for_each(|it| table.store.delete(it).unwrap());
            let definition = TableDefinition::new(V2, schema("other int"));
            table.catalog.create_table(&table.id, &definition).unwrap();
        },
    );
    assert_error(table.try_commit(adding([file("a")])), Conflict, "replaced by another");
    assert_eq!((&*table.state(), table.orphans()), ("", BTreeSet::new()));
}
