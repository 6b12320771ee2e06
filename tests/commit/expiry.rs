//! Expiring snapshots, and deleting the files that only they reached.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::support::*;

const DAY_MS: i64 = 86_400_000;

fn expire(table: &Fixture, options: ExpireOptions) -> ExpiryReport {
    let expiry = expire_snapshots(&table.catalog, &table.id, &options).unwrap();
    assert!(expiry.failures.is_empty(), "{:?}", expiry.failures);
    expiry
}

/// A table whose snapshots on `main` were made this many days ago.
fn aged<const N: usize>(days: [i64; N]) -> (Fixture, [i64; N]) {
    let table = Fixture::new(V2);
    let ids = days.map(|day| table.commit(adding([table.stored(&day.to_string())])).snapshot_id());
    table.edit(|json| {
        for (snapshot, days) in json["snapshots"].as_array_mut().unwrap().iter_mut().zip(days) {
            snapshot["timestamp-ms"] =
                (snapshot["timestamp-ms"].as_i64().unwrap() - days * DAY_MS).into();
        }
    });
    (table, ids)
}

/// Adds `a` and `b`, and replaces `a` by `c`.
fn replaced(version: FormatVersion) -> Fixture {
    let table = Fixture::new(version);
    table.commit(adding([table.stored("a"), table.stored("b")]));
    table.commit(removing(data_file("a")).add_file(table.stored("c")));
    table
}

#[test]
fn a_branch_keeps_what_is_young_or_among_its_last() {
    let default = ExpireOptions::new;
    for (options, kept) in [
        (default(), 2),
        (default().retain_last(3), 3),
        (default().max_age(Duration::from_secs(7 * 86_400)), 3),
        (all_old(), 1),
    ] {
        let (table, ids) = aged([9, 8, 6, 4, 1]);
        assert_eq!(expire(&table, options).snapshots, ids[..5 - kept]);
        assert_eq!(table.snapshot_ids(), ids[5 - kept..]);
        assert_eq!(table.table().metadata().snapshot_log().unwrap().len(), kept);
        assert_eq!(table.orphans(), BTreeSet::new());
    }
}

#[test]
fn refs_have_their_own_retention() {
    let (table, ids) = aged([9, 8, 7, 6, 1]);
    let (mut two, mut week) = (Retention::default(), Retention::default());
    (two.min_snapshots_to_keep, week.max_ref_age_ms) = (Some(2), Some(7 * DAY_MS));
    let update = MetadataUpdate::new()
        .create_tag("stale", ids[0])
        .create_tag("kept", ids[1])
        .create_branch("side", ids[3]);
    table.update(update.set_retention("stale", week).set_retention("side", two)).unwrap();
    let expiry = expire(&table, all_old());
    assert_eq!((expiry.refs, expiry.snapshots), (vec!["stale".into()], vec![ids[0]]));
    assert_error(
        preview_expiry(&table.table(), &all_old().snapshot(ids[1])),
        InvalidInput,
        "\"kept\" still points",
    );
}

#[test]
fn a_dry_run_names_exactly_what_a_real_one_deletes() {
    for version in [V1, V2, V3] {
        let table = replaced(version);
        let before = BTreeSet::from_iter(table.store.locations());
        let preview = preview_expiry(&table.table(), &all_old()).unwrap();
        assert_eq!(BTreeSet::from_iter(table.store.locations()), before);
        assert_eq!(preview.content_files, [data_file("a")]);

        expire(&table, all_old());
        let named = [preview.content_files, preview.manifests, preview.manifest_lists].concat();
        assert_eq!(
            &before - &BTreeSet::from_iter(table.store.locations()),
            BTreeSet::from_iter(named)
        );
        assert_eq!(table.orphans(), BTreeSet::new());
    }
}

#[test]
fn a_path_that_was_added_again_stays_however_it_is_spelled() {
    for spelling in [data_file("a"), data_file("a").replace("s3:", "s3a:"), data_file("/a")] {
        let table = replaced(V2);
        table.commit(adding([file(&spelling)]));
        assert_eq!(expire(&table, all_old()).content_files, [""; 0]);
        assert!(table.has(&data_file("a")));
    }
}

#[test]
fn a_puffin_file_stays_while_any_vector_in_it_lives() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", [1]).add_dv("b", rows([2])));
    table.commit(marking("a", [3]));
    assert_eq!(expire(&table, all_old()).content_files, [""; 0]);
    table.commit(marking("b", [4]));
    assert_eq!(expire(&table, all_old()).content_files.len(), 1);
    assert_eq!((table.state(), table.orphans()), ("a[1, 3] b[2, 4]".into(), BTreeSet::new()));
}

#[test]
fn statistics_go_with_their_snapshot_unless_another_names_them() {
    let (table, ids) = aged([9, 8, 1]);
    let entry = |id, name: &str| {
        table.store.put(&metadata_file(name), "statistics");
        json!({"snapshot-id": id, "statistics-path": metadata_file(name), "file-size-in-bytes": 10})
    };
    table.edit(|json| {
        json["partition-statistics"] =
            json!([entry(ids[0], "own"), entry(ids[1], "shared"), entry(ids[2], "shared")])
    });
    assert_eq!(expire(&table, all_old()).statistics_files, [metadata_file("own")]);
    assert_eq!(table.json()["partition-statistics"].as_array().unwrap().len(), 1);
}

#[test]
fn any_unreadable_manifest_stops_it_all() {
    let sound = replaced(V2);
    for victim in sound.store.locations().iter().filter(|it| it.ends_with(".avro")) {
        let table = Fixture::on(sound.store.copy());
        table.store.put(victim, "damaged");
        let before = table.store.locations();
        assert_error(expire_snapshots(&table.catalog, &table.id, &all_old()), Corrupt, victim);
        assert_eq!(table.store.locations(), before);
    }
}

#[test]
fn a_table_that_shares_its_files_is_left_alone() {
    let table = replaced(V2);
    table.set("gc.enabled", false);
    assert_error(
        expire_snapshots(&table.catalog, &table.id, &all_old()),
        InvalidInput,
        "gc.enabled",
    );
    assert_error(
        find_orphans(&table.catalog, &table.id, &OrphanOptions::new()),
        InvalidInput,
        "gc.enabled",
    );
}

#[test]
fn what_another_commit_reaches_meanwhile_stays() {
    let rivals: [fn(&Fixture); 2] = [
        |table| {
            table.update(MetadataUpdate::new().create_tag("late", table.snapshot_ids()[0])).unwrap()
        },
        |table| _ = table.commit(adding([file(data_file("a"))])),
    ];
    for rival in rivals {
        let table = replaced(V2);
        table.interrupt(rival);
        expire(&table, all_old());
        assert!(table.has(&data_file("a")));
        assert_eq!(table.orphans(), BTreeSet::new());
    }
}

/// Counts the bytes that are stored and the calls that are made, which the time follows.
#[test]
fn a_streaming_writer_that_expires_as_it_commits_stays_bounded() {
    let table = Fixture::new(V2);
    let settings =
        MetadataUpdate::new().set_property("write.metadata.delete-after-commit.enabled", "true");
    table
        .update(
            settings
                .set_property("write.metadata.previous-versions-max", "3")
                .set_property("commit.manifest.min-count-to-merge", "10"),
        )
        .unwrap();
    let costs = Vec::from_iter((0..6).map(|round| {
        table.store.take_calls();
        for number in 0..45 {
            let mut tx = adding([file(format!("{round}-{number}"))]);
            table
                .try_commit(
                    tx.update_metadata(MetadataUpdate::new().expire(all_old().retain_last(5))),
                )
                .unwrap();
        }
        [
            table.store.take_calls().len(),
            table.store.locations().len(),
            table.table().metadata().as_json().len(),
        ]
    }));
    assert!(
        costs[5].iter().zip(costs[1]).all(|(&late, early)| late * 10 <= early * 12),
        "{costs:?}"
    );
    assert_eq!((table.snapshot_ids().len(), table.orphans()), (5, BTreeSet::new()));
    assert_eq!(table.state().split(' ').count(), 270);
}

#[test]
fn a_new_branch_cannot_start_from_a_snapshot_that_has_expired_meanwhile() {
    let table = replaced(V2);
    let mut pending = PendingCommit::new(adding([file("d")]).set_branch("side").clone());
    let staged = pending.stage(&table.table()).unwrap();
    table
        .update(MetadataUpdate::new().roll_back(table.snapshot_ids()[0]).expire(all_old()))
        .unwrap();
    assert_error(table.catalog.commit(&table.id, &staged), LostRace, "moved \"main\"");
}
