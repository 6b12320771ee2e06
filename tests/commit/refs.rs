//! Changing refs, properties and the format version.

use crate::support::*;

/// A table with three appends, and their ids.
fn history(version: FormatVersion) -> (Fixture, [i64; 3]) {
    let table = Fixture::new(version);
    let ids = ["a", "b", "c"].map(|path| table.commit(adding([file(path)])).snapshot_id());
    (table, ids)
}

fn update() -> MetadataUpdate {
    MetadataUpdate::new()
}

#[test]
fn a_moved_ref_keeps_its_retention() {
    let (table, [first, _, last]) = history(V2);
    let mut retention = Retention::default();
    retention.min_snapshots_to_keep = Some(4);
    table
        .update(
            update()
                .create_branch("side", first)
                .set_retention("side", retention)
                .create_tag("v1", "side"),
        )
        .unwrap();
    table.update(update().fast_forward("side", "main")).unwrap();
    assert_eq!(
        table.json()["refs"]["side"],
        json!({"snapshot-id": last, "type": "branch", "min-snapshots-to-keep": 4})
    );
    assert_eq!(table.json()["refs"]["v1"], json!({"snapshot-id": first, "type": "tag"}));

    table.update(update().move_ref("side", first).drop_ref("v1")).unwrap();
    assert_eq!(table.table().metadata().refs()["side"].retention(), retention);
    assert_eq!((table.head("side"), table.head("v1")), (Some(first), None));
}

#[test]
fn changes_that_other_engines_forbid_are_refused() {
    let (table, [first, second, _]) = history(V2);
    let side = table.commit(adding([file("d")]).set_branch("side")).snapshot_id();
    table.update(update().create_tag("v1", first)).unwrap();
    let mut count = Retention::default();
    count.min_snapshots_to_keep = Some(2);
    let before = table.store.locations();
    for (update, kind, words) in [
        (update().create_tag("v1", second), InvalidInput, "exists already"),
        (update().create_tag("", second), InvalidInput, "needs a name"),
        (update().create_tag("v2", 7), ErrorKind::NotFound, "no snapshot 7"),
        (update().drop_ref("main"), InvalidInput, "cannot be dropped"),
        (update().drop_ref("none"), ErrorKind::NotFound, "no branch or tag"),
        (update().fast_forward("side", second), InvalidInput, "does not follow"),
        (update().fast_forward("v1", second), InvalidInput, "is a tag"),
        (update().roll_back(side), InvalidInput, "no ancestor"),
        (update().set_retention("v1", count), InvalidInput, "a tag has only"),
        (update().upgrade_format_version(V1), InvalidInput, "cannot go back"),
        (update().set_property("format-version", "3"), InvalidInput, "not a table property"),
        (update().set_property("commit.retry.num-retries", "many"), InvalidInput, "many"),
        (update().set_property("write.metadata.path", "/x"), InvalidInput, "cannot obey"),
    ] {
        assert_error(table.update(update), kind, words);
    }
    assert_eq!(table.store.locations(), before);
}

#[test]
fn a_rollback_is_logged_and_counters_never_go_back() {
    let (table, [first, ..]) = history(V3);
    table.update(update().roll_back(first)).unwrap();
    assert_eq!(table.state(), "a");
    let log = table.table().metadata().snapshot_log().unwrap();
    assert_eq!((log.len(), log[3].snapshot_id), (4, first));
    assert!(log[3].timestamp_ms > log[2].timestamp_ms);
    let next = table.commit(adding([file("d")]));
    assert_eq!((next.sequence_number(), next.first_row_id()), (4, Some(30)));
}

#[test]
fn a_lost_race_is_tried_again_unless_it_would_undo_the_winner() {
    let (table, [first, ..]) = history(V2);
    table.interrupt(|table| _ = table.commit(adding([file("d")])));
    table.update(update().create_tag("v1", "main").set_property("owner", "shop")).unwrap();
    assert_eq!(table.head("v1"), table.head("main"));

    table.interrupt(|table| _ = table.commit(adding([file("e")])));
    assert_error(table.update(update().roll_back(first)), Conflict, "has moved");
    assert_eq!(table.state(), "a b c d e");
}

#[test]
fn an_update_goes_in_one_version_with_a_snapshot() {
    let (table, _) = history(V1);
    let versions = table.table().metadata().metadata_log().unwrap().len();
    let all = update()
        .upgrade_format_version(V3)
        .set_property("owner", "shop")
        .create_tag("done", "main");
    let snapshot = table.commit(marking("a", [1]).update_metadata(all));
    let now = table.table();
    assert_eq!(now.metadata().metadata_log().unwrap().len(), versions + 1);
    assert_eq!(
        (now.metadata().format_version(), &*now.metadata().properties()["owner"]),
        (V3, "shop")
    );
    assert_eq!(
        (table.head("done"), table.state()),
        (Some(snapshot.snapshot_id()), "a[1] b c".into())
    );
}

#[test]
fn an_update_that_changes_nothing_commits_nothing() {
    let (table, _) = history(V2);
    let before = table.store.locations();
    table
        .update(
            update()
                .remove_property("none")
                .upgrade_format_version(V2)
                .set_property("commit.retry.min-wait-ms", "0"),
        )
        .unwrap();
    assert_eq!(table.store.locations(), before);
}

#[test]
fn a_bad_retry_setting_can_be_corrected() {
    let (table, _) = history(V2);
    table.set("commit.retry.num-retries", "many");
    table.update(update().remove_property("commit.retry.num-retries")).unwrap();
    table.commit(adding([file("d")]));
}
