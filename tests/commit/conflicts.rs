//! Transactions that were worked out from an older snapshot.

use crate::support::*;

/// A table in which `rival` has landed since the snapshot returned.
fn overtaken(version: FormatVersion, rival: &Tx) -> (Fixture, Option<i64>) {
    let (table, read) = Fixture::with_two_files(version);
    table.commit(rival);
    (table, Some(read))
}

/// Replaces `a` by `c`.
fn replacing(read: Option<i64>) -> Tx {
    removing("a").add_file(file("c")).set_read_snapshot(read).clone()
}

/// Moves a row of `a` into `c`.
fn updating(row: u64, read: Option<i64>) -> Tx {
    marking("a", [row]).add_file(file("c")).set_read_snapshot(read).clone()
}

#[test]
fn a_file_that_is_gone_cannot_be_removed_or_marked() {
    for rival in [removing("a"), marking("a", 0..10)] {
        let (table, read) = overtaken(V3, &rival);
        for mut tx in [removing("a"), marking("a", [1]), replacing(read).mark_compaction().clone()]
        {
            table.refuses(tx.set_read_snapshot(read), Conflict, "has removed \"a\"");
        }
    }
}

#[test]
fn a_file_that_is_gone_gets_no_position_delete_file() {
    let (table, read) = overtaken(V2, &removing("a"));
    for deletes in [deletes_for("d", "a"), position_deletes(file("d"))] {
        table.refuses(adding([deletes]).set_read_snapshot(read), Conflict, "has removed \"a\"");
    }
    table.commit(adding([deletes_for("d", "b")]).set_read_snapshot(read));
    assert_eq!(table.state(), "b+d");
}

#[test]
fn a_path_that_was_removed_and_added_again_is_another_file() {
    let (table, read) = overtaken(V3, &removing("a"));
    table.commit(adding([file("a")]));
    table.refuses(marking("a", [1]).set_read_snapshot(read), Conflict, "has removed");
}

#[test]
fn replacing_a_file_that_gained_deletes_conflicts_but_removing_it_does_not() {
    for (version, rival) in [
        (V3, marking("a", [1])),
        (V2, adding([deletes_for("d", "a")])),
        (V2, adding([position_deletes(file("d"))])),
        (V3, adding([equality_deletes(file("d"))])),
    ] {
        let (table, read) = overtaken(version, &rival);
        table.refuses(replacing(read), Conflict, "deletes of \"a\" have changed");
        table.refuses(replacing(read).mark_compaction(), Conflict, "have changed");
        table.commit(removing("a").set_read_snapshot(read));
        assert!(table.state().starts_with('b'));
    }
}

#[test]
fn deletes_of_other_files_and_old_deletes_do_not_conflict() {
    let (table, _) = Fixture::with_two_files(V3);
    let read = table.commit(marking("a", [1]).add_dv("b", rows([1]))).snapshot_id();
    table.commit(marking("b", [2]));
    table.commit(replacing(Some(read)));
    assert_eq!(table.state(), "b[1, 2] c");
}

#[test]
fn replacing_a_file_whose_deletes_were_undone_conflicts() {
    let (table, first) = Fixture::with_two_files(V3);
    let read = table.commit(marking("a", [1])).snapshot_id();
    table.edit(|json| {
        json["current-snapshot-id"] = first.into();
        json["refs"]["main"]["snapshot-id"] = first.into();
    });
    table.refuses(replacing(Some(read)), Conflict, "have changed");
}

#[test]
fn two_updates_of_one_row_conflict() {
    let (table, read) = overtaken(V3, &marking("a", [1, 2]));
    table.refuses(updating(2, read), Conflict, "has deleted row 2 of \"a\"");
    table.commit(updating(3, read));
    table.commit(marking("a", [2, 4]).set_read_snapshot(read));
    assert_eq!(table.state(), "a[1, 2, 3, 4] b c");
}

#[test]
fn a_new_delete_file_counts_for_every_row_of_an_update() {
    let (table, read) = overtaken(V3, &adding([equality_deletes(file("d"))]));
    table.refuses(updating(2, read), Conflict, "new delete files");

    let (table, read) = overtaken(V2, &adding([deletes_for("d", "a")]));
    for deletes in [deletes_for("e", "a"), position_deletes(file("e"))] {
        let mut update = adding([deletes, file("c")]);
        table.refuses(update.set_read_snapshot(read), Conflict, "\"a\" has new deletes");
    }
}

#[test]
fn a_vector_cannot_include_position_deletes_that_came_later() {
    let (table, read) = overtaken(V2, &adding([deletes_for("d", "a")]));
    table.upgrade(V3);
    let mut tx = marking("a", [1]);
    tx.includes_position_deletes("a").set_read_snapshot(read);
    table.refuses(tx, Conflict, "new delete files");
}

#[test]
fn a_compaction_may_leave_new_equality_deletes_to_apply_to_its_output() {
    let (table, read) = overtaken(V2, &adding([equality_deletes(file("d"))]));
    table.refuses(replacing(read).allow_new_equality_deletes(), Conflict, "have changed");
    table.commit(replacing(read).mark_compaction().allow_new_equality_deletes());
    assert_eq!(table.state(), "b+d c+d");
}

#[test]
fn equality_deletes_too_old_for_a_compactions_output_conflict() {
    let (table, _) = Fixture::with_two_files(V2);
    table.commit(adding([equality_deletes(file("d"))]).set_branch("side"));
    let mut tx = replacing(Some(table.commit(Tx::new()).snapshot_id()));
    tx.mark_compaction().allow_new_equality_deletes().set_branch("side");
    table.refuses(tx, Conflict, "have changed");
}

#[test]
fn a_compaction_cannot_date_rows_back_to_before_they_were_added() {
    let (table, read) = overtaken(V2, &adding([equality_deletes(file("d")), file("upserted")]));
    let mut tx = removing("upserted");
    tx.add_file(file("c")).mark_compaction().set_read_snapshot(read);
    table.refuses(tx, InvalidInput, "not in the snapshot that was read");
}

#[test]
fn once_the_snapshot_read_has_expired_every_delete_counts_as_new() {
    let (table, _) = Fixture::with_two_files(V3);
    let expired = table.commit(marking("a", [1])).snapshot_id();
    table.commit(Tx::new());
    table.expire(expired);
    let read = Some(expired);
    table.refuses(replacing(read), Conflict, "have changed");
    table.refuses(removing("b").mark_compaction().set_read_snapshot(read), Conflict, "expired");
    table.commit(updating(2, read));
    assert_eq!(table.state(), "a[1, 2] b c");
}

#[test]
fn a_required_parent_makes_a_repeated_transaction_commit_once() {
    let (table, mut parent) = (Fixture::new(V2), None);
    for path in ["a", "b"] {
        let mut tx = adding([file(path)]);
        parent = Some(table.commit(&*tx.require_parent(parent)).snapshot_id());
        table.refuses(tx, Conflict, "as required");
    }
    assert_eq!(table.state(), "a b");
}

#[test]
fn a_checked_add_conflicts_with_a_newer_file_of_its_path() {
    let (table, read) = overtaken(V2, &adding([file("c")]));
    let checked = |path| adding([file(path)]).check_adds().set_read_snapshot(read).clone();
    table.refuses(checked("c"), Conflict, "has added \"c\"");
    table.refuses(checked("a"), InvalidInput, "in the table already");
    table.commit(checked("d"));
}

#[test]
fn a_delete_file_that_comes_or_goes_beside_old_ones_conflicts() {
    for kind in [position_deletes, equality_deletes] {
        for rival in [adding([kind(file("f"))]), removing("d")] {
            let (table, _) = Fixture::with_two_files(V2);
            let read = Some(table.commit(adding([kind(file("d")), kind(file("e"))])).snapshot_id());
            table.commit(rival);
            table.refuses(replacing(read), Conflict, "have changed");
            let read = Some(table.commit(Tx::new()).snapshot_id());
            table.commit(adding([file("g")]));
            table.commit(replacing(read));
        }
    }
}

#[test]
fn position_deletes_that_a_rollback_brings_out_from_under_a_vector_are_new() {
    let (table, _) = Fixture::with_two_files(V2);
    let first = table.commit(adding([position_deletes(file("d"))])).snapshot_id();
    table.upgrade(V3);
    let read = table.commit(marking("a", [1]).includes_position_deletes("a")).snapshot_id();
    table.edit(|json| {
        json["current-snapshot-id"] = first.into();
        json["refs"]["main"]["snapshot-id"] = first.into();
    });
    let mut tx = marking("a", [2]);
    tx.includes_position_deletes("a").set_read_snapshot(Some(read));
    table.refuses(tx, Conflict, "new delete files");
}

#[test]
fn a_spec_that_was_removed_or_replaced_meanwhile_takes_no_file() {
    let other = json!([{"source-id": 1, "field-id": 1001, "name": "id", "transform": "bucket[4]"}]);
    for (id, is_default) in [(0, true), (0, false), (1, true), (1, false)] {
        let table = Fixture::partitioned(V2, "int");
        table.edit(|json| {
            let unpartitioned = json!({"spec-id": 7, "fields": []});
            json["partition-specs"].as_array_mut().unwrap().push(unpartitioned);
            json["default-spec-id"] = if is_default { 0 } else { 7 }.into();
        });
        let replacement = json!({"spec-id": id, "fields": other});
        table.interrupt(move |table| {
            table.edit(|json| {
                json["partition-specs"][0] = replacement;
                json["default-spec-id"] = id.into();
            });
        });
        let tx = adding([partitioned("a", 9).with_spec_id(0)]);
        assert_error(table.try_commit(tx), Conflict, "removed the partition spec 0");
        assert_eq!((table.state(), table.orphans().len()), (String::new(), 0));
    }
}

#[test]
fn a_transaction_from_the_table_read_conflicts_with_what_landed_on_its_branch_since() {
    for branch in ["main", "side"] {
        let (table, _) = Fixture::with_two_files(V3);
        table.commit(marking("a", [0]).set_branch(branch));
        let replacing = |read: Table| {
            read.transaction().add_file(file("c")).remove_file("a").set_branch(branch).clone()
        };
        let stale = replacing(table.table());
        table.commit(marking("a", [1]).set_branch(branch));
        table.refuses(stale, Conflict, "have changed since it was read");
        table.commit(replacing(table.table()));
    }
}

#[test]
fn a_transaction_from_the_table_read_keeps_its_default_spec_and_its_identity() {
    let table = Fixture::partitioned(V2, "int");
    let tx = table.table().transaction().add_file(partitioned("a", 9)).clone();
    table.edit(|json| {
        json["partition-specs"].as_array_mut().unwrap().push(json!({"spec-id": 1, "fields": []}));
        json["default-spec-id"] = 1.into();
    });
    assert_eq!(table.manifests(&table.commit(&tx))[0].partition_spec_id(), 0);
    Fixture::partitioned(V2, "int").refuses(tx, Conflict, "replaced by another");
}

#[test]
fn a_compaction_cannot_bring_back_rows_that_a_vector_marks() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", [1, 2]).add_dv("b", rows([3])));
    let compaction = |rows| {
        let output = DataFile::new("c", FileFormat::Parquet, rows, 900);
        adding([output]).remove_file("a").mark_compaction().clone()
    };
    table.refuses(compaction(9), InvalidInput, "8 live rows into 9");
    table.refuses(compaction(9).add_dv("b", rows([4])), InvalidInput, "8 live rows into 9");
    table.commit(compaction(9).add_dv("c", rows([0])));
    assert_eq!(table.state(), "b[3] c[0]");
}
