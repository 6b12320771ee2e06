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
    assert_error(table.catalog.commit(&table.id, &lost), LostRace, "moved the branch");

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

/// A table whose next writer stalls until the version that it is to make has come and gone.
fn stalling(version: FormatVersion) -> Fixture {
    let table = Fixture::new(version);
    table.set("write.metadata.delete-after-commit.enabled", true);
    table.set("write.metadata.previous-versions-max", 1);
    table.interrupt(|table| {
        ["a", "b", "c"].iter().for_each(|p| _ = table.commit(adding([file(p)])))
    });
    table
}

#[test]
fn making_a_deleted_version_again_is_a_lost_race() {
    let table = stalling(V2);
    table.commit(adding([file("d")]));
    assert_eq!((&*table.state(), table.orphans()), ("a b c d", BTreeSet::new()));
}

#[test]
fn the_hint_never_names_a_version_that_was_made_again() {
    let table = stalling(V1);
    assert_error(table.try_commit(adding([file("d")])), CommitStateUnknown, "does not have it");
    assert_eq!(table.state(), "a b c");
    assert_eq!(table.store.get(&format!("{LOCATION}/metadata/version-hint.text")), b"6");
}
