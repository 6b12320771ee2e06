//! What a transaction holds, and what its snapshot says.

use std::collections::BTreeMap;

use crate::support::*;

/// The summary without its totals and counts of manifests, as in `added-records=10 operation=append`.
fn deltas(snapshot: &Snapshot) -> String {
    let is_delta = |key: &str| !key.starts_with("total-") && !key.starts_with("manifests-");
    let pairs = snapshot.summary().into_iter().filter(|(key, _)| is_delta(key));
    Vec::from_iter(pairs.map(|(key, value)| format!("{key}={value}"))).join(" ")
}

#[test]
fn a_transaction_shows_what_it_was_given() {
    let mut tx = Tx::default();
    assert!(tx.set_prop("k", "old").set_prop("k", "new").is_empty());
    assert!(
        [adding([file("a")]), removing("a"), marking("a", [1])].iter().all(|tx| !tx.is_empty())
    );
    tx.add_file(file("d")).add_file(file("c")).remove_file("b").remove_file("a").remove_file("b");
    tx.add_dv("e", rows([1, 2])).add_dv(&file("e"), rows([2, 3]));
    assert_eq!((tx.num_adds(), tx.num_removes()), (2, 2));
    assert_eq!(tx.adds(), [file("d"), file("c")]);
    assert_eq!(Vec::from_iter(tx.removes()), ["a", "b"]);
    assert_eq!(*tx.dvs(), BTreeMap::from([("e".into(), rows([1, 2, 3]))]));
    assert_eq!(*tx.props(), BTreeMap::from([("k".into(), "new".into())]));
}

#[test]
fn the_operation_follows_from_what_changes() {
    for (tx, operation) in [
        (&Tx::new(), "append"),
        (&adding([file("c")]), "append"),
        (&removing("a"), "delete"),
        (&marking("a", [1]), "delete"),
        (&adding([equality_deletes(file("d"))]), "delete"),
        (&adding([equality_deletes(file("d")), file("c")]), "overwrite"),
        (removing("a").add_file(file("c")), "overwrite"),
        (marking("c", [1]).add_file(file("c")), "overwrite"),
        (removing("a").add_file(file("c")).mark_compaction(), "replace"),
    ] {
        let snapshot = Fixture::with_two_files(V3).0.commit(tx);
        assert_eq!(snapshot.summary()["operation"], operation, "{tx:?}");
    }
}

#[test]
fn summaries_count_under_javas_keys_and_omit_zeros() {
    let table = Fixture::partitioned(V2, "int");
    let deletes = position_deletes(partitioned("d", 1));
    let files = [partitioned("a", 1), partitioned("b", 2), deletes];
    assert_eq!(
        deltas(&table.commit(adding(files).set_prop("job", "7"))),
        "added-data-files=2 added-delete-files=1 added-files-size=2700 \
         added-position-delete-files=1 added-position-deletes=10 added-records=20 \
         changed-partition-count=2 job=7 operation=overwrite"
    );
    table.upgrade(V3);
    table.commit(marking("b", [1]));
    assert_eq!(
        deltas(&table.commit(marking("b", [5]))),
        "added-delete-files=1 added-dvs=1 added-files-size=44 added-position-deletes=2 \
         changed-partition-count=1 operation=delete removed-delete-files=1 removed-dvs=1 \
         removed-files-size=42 removed-position-deletes=1"
    );
    assert_eq!(
        deltas(&table.commit(removing("a"))),
        "changed-partition-count=1 deleted-data-files=1 deleted-records=10 operation=delete \
         removed-files-size=900"
    );
}

#[test]
fn a_total_that_the_parent_lacks_is_omitted() {
    let (table, _) = Fixture::with_two_files(V2);
    table.edit(|json| json["snapshots"][0]["summary"] = json!({"total-records": "20"}));
    let summary = table.commit(adding([file("c")])).summary();
    let totals = summary.iter().filter(|(key, _)| key.starts_with("total-"));
    assert_eq!(Vec::from_iter(totals), [(&"total-records".into(), &"30".into())]);
}

#[test]
fn the_commit_assigns_row_ids_whatever_a_file_came_with() {
    let (table, _) = Fixture::with_two_files(V3);
    let snapshot = table.commit(adding([file("c").with_first_row_id(5)]));
    let added = table.entries(&table.manifests(&snapshot)[0]);
    assert_eq!(added[0].data_file().first_row_id(), Some(20));
    assert_eq!(table.table().metadata().next_row_id(), Some(30));
}

#[test]
fn a_new_branch_starts_from_main_and_leaves_it_alone() {
    let (table, main) = Fixture::with_two_files(V2);
    let first = table.commit(removing("a").set_branch("side"));
    let second = table.commit(adding([file("c")]).set_branch("side"));
    assert_eq!(first.parent_snapshot_id(), Some(main));
    assert_eq!(second.parent_snapshot_id(), Some(first.snapshot_id()));
    assert_eq!((&*table.state(), &*state(&table.table(), "side")), ("a b", "b c"));
    assert_eq!(table.json()["snapshot-log"].as_array().unwrap().len(), 1);

    let next = table.commit(Tx::new());
    assert_eq!((next.parent_snapshot_id(), next.sequence_number()), (Some(main), 4));
}

#[test]
fn odd_text_stays_text() {
    for text in ["\"},\"x\":{\"", "a\\b\n\0\u{1b}[2J", "../é 𝄞%20#?", "null", "]"] {
        let table = Fixture::new(V3);
        table.set(text, text);
        let mut tx = adding([file(text)]);
        table.commit(&*tx.set_branch(text).set_prop(text, text));
        let snapshot = table.commit(marking(text, [1]).set_branch(text));
        assert_eq!(state(&table.table(), text), format!("{text}[1]"));

        let json = table.json();
        assert_eq!(
            json["refs"],
            json!({text: {"type": "branch", "snapshot-id": snapshot.snapshot_id()}})
        );
        assert_eq!([&json["properties"][text], &json["snapshots"][0]["summary"][text]], [text; 2]);
        let request = PendingCommit::new(tx).stage(&table.table()).unwrap().to_rest_request();
        assert_eq!(request.parse::<Json>().unwrap()["updates"][1]["ref-name"], text);

        let puffin = table.store.get(&table.store.locations()[0]);
        assert_eq!(
            PuffinReader::new(&puffin).unwrap().blobs()[0].referenced_data_file(),
            Some(text)
        );
    }
}

#[test]
fn file_totals_that_were_too_high_do_not_make_the_next_list_look_cut() {
    let (table, _) = Fixture::with_two_files(V2);
    table.edit(|json| json["snapshots"][0]["summary"]["total-data-files"] = "3".into());
    table.try_commit(removing("a").remove_file("b")).unwrap();
    let empty = table.try_commit(Tx::new()).unwrap();
    assert_eq!((&*table.state(), &*empty.summary()["total-data-files"]), ("", "0"));
}

#[test]
fn summaries_count_the_manifests_whatever_the_properties_say() {
    let table = Fixture::new(V2);
    let counts = |tx: &Tx| {
        let summary = table.commit(tx).summary();
        ["created", "kept", "replaced"].map(|name| summary[&format!("manifests-{name}")].clone())
    };
    assert_eq!(counts(&adding([file("a")])), ["1", "0", "0"]);
    assert_eq!(counts(adding([file("b")]).set_prop("manifests-kept", "9")), ["1", "1", "0"]);
    assert_eq!(counts(adding([file("c")]).remove_file("a")), ["2", "1", "1"]);
    assert_eq!(counts(&Tx::new()), ["0", "2", "0"]);
}

#[test]
fn row_ids_are_not_given_twice_though_next_row_id_is_too_low() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(adding([file("c")]).set_branch("side"));
    table.edit(|json| json["next-row-id"] = 5.into());
    assert_eq!(table.commit(adding([file("d")])).first_row_id(), Some(30));

    // Only the parent's manifest list shows these ids.
    let (table, _) = Fixture::with_two_files(V3);
    table.edit(|json| {
        json["next-row-id"] = 5.into();
        json["snapshots"][0]["added-rows"] = 5.into();
    });
    assert_eq!(table.commit(adding([file("c")])).first_row_id(), Some(20));
}
