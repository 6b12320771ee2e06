//! A commit as data: the next metadata file, and the request to a REST catalog.

use crate::support::*;

fn stage(table: &Fixture, tx: &Tx) -> TableCommit {
    PendingCommit::new(tx.clone()).stage(&table.table()).unwrap()
}

#[test]
fn the_head_the_logs_and_the_counters_move_together() {
    let (table, _) = Fixture::with_two_files(V3);
    let (mut expected, previous) = (table.json(), table.table());
    let snapshot = table.commit(adding([file("c")]));
    let (id, time, found) = (snapshot.snapshot_id(), snapshot.timestamp_ms(), table.json());
    let mut push = |key: &str, item| expected[key].as_array_mut().unwrap().push(item);
    push("snapshots", found["snapshots"][1].clone());
    push("snapshot-log", json!({"snapshot-id": id, "timestamp-ms": time}));
    let (file, updated) = (previous.metadata_location(), previous.metadata().last_updated_ms());
    push("metadata-log", json!({"metadata-file": file, "timestamp-ms": updated}));
    expected["refs"]["main"]["snapshot-id"] = id.into();
    expected["current-snapshot-id"] = id.into();
    expected["last-updated-ms"] = time.into();
    expected["last-sequence-number"] = 2.into();
    expected["next-row-id"] = 30.into();
    assert_eq!(found, expected);
}

#[test]
fn unknown_keys_keep_their_text() {
    let (table, _) = Fixture::with_two_files(V2);
    table.edit(|json| {
        json["x"] = "?".into();
        json["snapshots"][0]["x"] = "?".into();
        json["refs"]["main"]["x"] = "?".into();
    });
    let odd = r#"{"z": [1.50, 123456789012345678901234567890, "\u00e9"], "a": null}"#;
    let text = serde_json::to_string_pretty(&table.json()).unwrap().replace("\"?\"", odd);
    table.store.put(table.table().metadata_location(), text);
    table.commit(adding([file("c")]));
    assert_eq!(table.table().metadata().as_json().matches(odd).count(), 3);
}

#[test]
fn missing_and_null_lists_start_empty() {
    for is_null in [false, true] {
        let table = Fixture::new(V1);
        table.edit(|json| {
            for key in ["snapshots", "snapshot-log", "metadata-log", "refs", "table-uuid"] {
                json[key] = Json::Null;
            }
            json.as_object_mut().unwrap().retain(|_, value| is_null || !value.is_null());
        });
        table.commit(adding([file("a")]));
        assert_eq!(table.state(), "a");
        assert_eq!(table.json().get("last-sequence-number"), None);
    }
}

#[test]
fn a_first_branch_names_main_too_in_metadata_that_had_no_refs() {
    let (table, main) = Fixture::with_two_files(V2);
    table.edit(|json| _ = json.as_object_mut().unwrap().remove("refs"));
    table.commit(Tx::new().set_branch("side"));
    assert_eq!(table.json()["refs"]["main"], json!({"type": "branch", "snapshot-id": main}));
}

#[test]
fn times_on_a_branch_strictly_increase_after_a_writer_with_a_fast_clock() {
    let (table, _) = Fixture::with_two_files(V2);
    let later = table.table().metadata().last_updated_ms() + 3_600_000;
    table.edit(|json| json["snapshots"][0]["timestamp-ms"] = later.into());
    assert_eq!(table.commit(Tx::new()).timestamp_ms(), later + 1);
    assert_eq!(table.commit(Tx::new()).timestamp_ms(), later + 2);
    // A rollback is logged at its own time, not at that of its snapshot.
    table.edit(|json| json["snapshot-log"][2]["timestamp-ms"] = (later + 50).into());
    assert_eq!(table.commit(Tx::new().set_branch("side")).timestamp_ms(), later + 3);
    assert_eq!(table.commit(Tx::new()).timestamp_ms(), later + 51);
    assert_eq!(table.json()["snapshot-log"][3]["timestamp-ms"], later + 51);
}

#[test]
fn a_fast_clock_on_a_side_branch_does_not_spread_to_main() {
    let (table, _) = Fixture::with_two_files(V2);
    let later = table.commit(Tx::new().set_branch("side")).timestamp_ms() + 86_400_000;
    table.edit(|json| {
        json["snapshots"][1]["timestamp-ms"] = later.into();
        json["last-updated-ms"] = later.into();
    });
    let time = table.commit(Tx::new()).timestamp_ms();
    assert!(time < later);
    assert_eq!(table.json()["snapshot-log"][1]["timestamp-ms"], time);
    assert_eq!(table.table().metadata().last_updated_ms(), later);
}

#[test]
fn a_request_holds_on_to_a_spec_and_schema_that_no_snapshot_uses_yet() {
    let request: Json =
        stage(&Fixture::new(V2), &adding([file("a")])).to_rest_request().parse().unwrap();
    assert_eq!(
        request["requirements"].as_array().unwrap()[2..],
        [
            json!({"type": "assert-default-spec-id", "default-spec-id": 0}),
            json!({"type": "assert-current-schema-id", "current-schema-id": 0}),
        ]
    );
}

#[test]
fn a_commit_applies_over_a_change_that_does_not_matter_to_it() {
    let table = Fixture::new(V2);
    let commit = stage(&table, &adding([file("a")]));
    table.set("owner", "me");
    table.catalog.commit(&table.id, &commit).unwrap();
    assert_eq!(table.state(), "a");
    assert_eq!(table.json()["properties"]["owner"], "me");
}

#[test]
fn a_branch_keeps_its_retention_in_the_metadata_and_in_the_request() {
    let (table, head) = Fixture::with_two_files(V3);
    let mut branch = json!({
        "type": "branch", "snapshot-id": head,
        "min-snapshots-to-keep": 3, "max-snapshot-age-ms": 4, "max-ref-age-ms": 5,
    });
    table.edit(|json| json["refs"]["side"] = branch.clone());
    let commit = stage(&table, adding([file("c")]).set_branch("side"));
    let current = table.table();
    let next: Json = commit.apply(current.metadata(), "previous").unwrap().parse().unwrap();
    branch["snapshot-id"] = commit.snapshot().snapshot_id().into();
    assert_eq!(next["refs"]["side"], branch);

    branch["action"] = "set-snapshot-ref".into();
    branch["ref-name"] = "side".into();
    let request = json!({
        "requirements": [
            {"type": "assert-table-uuid", "uuid": next["table-uuid"]},
            {"type": "assert-ref-snapshot-id", "ref": "side", "snapshot-id": head},
        ],
        "updates": [{"action": "add-snapshot", "snapshot": next["snapshots"][1]}, branch],
    });
    assert_eq!(commit.to_rest_request().parse::<Json>().unwrap(), request);
}

#[test]
fn the_request_for_a_new_branch_demands_that_there_is_none() {
    let (table, _) = Fixture::with_two_files(V2);
    let request: Json =
        stage(&table, Tx::new().set_branch("side")).to_rest_request().parse().unwrap();
    let absent = json!({"type": "assert-ref-snapshot-id", "ref": "side", "snapshot-id": null});
    assert_eq!(request["requirements"][1], absent);
}
