//! Commits that use and update an index, and updates that are stopped or race.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use iceberg_manifest::index::{Index, IndexOptions, IndexReport};

use crate::support::*;
use crate::tables::report;

fn update(table: &Fixture) -> Result<IndexReport> {
    let table = table.table();
    table.update_index(&Index::of(table.metadata()), &IndexOptions::new().threads(1))
}

/// Manifest `n` has the files `a{n}` and `b{n}`, and another one has a vector for `a{n}`.
fn indexed(commits: usize) -> Fixture {
    let table = Fixture::new(V3);
    for n in 0..commits {
        let mut tx = adding(["a", "b"].map(|name| file(format!("{name}{n}"))));
        table.try_commit(tx.add_dv(format!("a{n}"), rows([1]))).unwrap();
    }
    update(&table).unwrap();
    table
}

/// How many manifests a commit reads.
fn manifests_read(table: &Fixture, tx: &Tx) -> usize {
    table.store.take_calls();
    table.try_commit(tx).unwrap();
    let is_manifest = |it: &str| it.ends_with(".avro") && !it.contains("/snap-");
    let calls = table.store.take_calls().into_iter();
    let read = calls.filter(|(method, location)| *method == "read" && is_manifest(location));
    std::collections::BTreeSet::from_iter(read).len()
}

/// Checks that the index gives the right plan, and returns how many manifests that opens.
#[track_caller]
fn manifests_opened(table: &Fixture) -> u64 {
    let table = table.table();
    let scan = table.scan().threads(1).index(&Index::of(table.metadata()));
    assert_eq!(plan(scan.clone()), plan(table.scan().threads(1)));
    let report = report(scan);
    report.data.manifests_opened + report.deletes.manifests_opened
}

#[test]
fn a_commit_reads_only_the_manifests_that_may_have_its_paths() {
    let (table, plain) = (indexed(12), indexed(12));
    let mut checked = adding([file("c")]);
    checked.check_adds();
    for (mut tx, reads) in [(checked, 0), (removing("a3"), 3), (marking("a5", [2]), 5)] {
        assert_eq!(manifests_read(&table, &tx), reads);
        assert!(manifests_read(&plain, tx.set_index(None)) >= 24);
        assert_eq!(table.state(), plain.state());
    }
    assert!(table.state().contains("a2[1] a4[1] a5[1, 2] "));
    table.refuses(adding([file("b7")]).check_adds(), InvalidInput, "b7");
}

#[test]
fn the_index_hides_no_delete_file_from_a_commit() {
    let table = Fixture::new(V2);
    for n in 0..10 {
        table.commit(adding([file(n)]));
        table.commit(adding([deletes_for(&format!("d{n}"), &n.to_string())]));
    }
    update(&table).unwrap();
    table.commit(removing("d4").remove_file("5"));
    assert!(table.state().contains("3+d3 4 6+d6"), "{}", table.state());
}

#[test]
fn a_commit_can_keep_the_index_current_and_stands_if_that_fails() {
    let table = indexed(2);
    table.commit(adding([file("c")]).update_index());
    table.commit(removing("a0").update_index());
    assert_eq!(manifests_opened(&table), 0);
    table.store.hook(|_, (method, location)| {
        match *method == "create" && location.contains("_index") {
            true => Err(io::ErrorKind::PermissionDenied.into()),
            false => Ok(()),
        }
    });
    table.commit(adding([file("d")]).update_index());
    assert_eq!(manifests_opened(&table), 1);
}

/// A table whose next update adds a segment, merges it with the old one, and deletes that.
fn stale() -> Fixture {
    let table = indexed(1);
    table.commit(adding([file("c")]).add_dv("b0", rows([3])));
    table
}

#[test]
fn an_update_that_is_killed_at_any_point_leaves_the_old_index_or_the_new() {
    let (base, mut outcomes) = (stale(), Vec::new());
    for last in 0.. {
        let (table, moments) = (Fixture::on(base.store.copy()), Arc::new(AtomicUsize::new(0)));
        let (loaded, counted) = (table.table(), moments.clone());
        // From that moment no call has any effect, as if the process were gone.
        table.store.hook(move |_, _| match counted.fetch_add(1, Ordering::Relaxed) < last {
            true => Ok(()),
            false => Err(io::Error::other("killed")),
        });
        _ = loaded.update_index(&Index::of(loaded.metadata()), &IndexOptions::new().threads(1));
        table.store.unhook();
        outcomes.push(manifests_opened(&table));
        assert_eq!(update(&table).unwrap().warnings, [""; 0]);
        assert_eq!(manifests_opened(&table), 0);
        if moments.load(Ordering::Relaxed) <= last {
            break;
        }
    }
    outcomes.dedup();
    assert_eq!(outcomes, [2, 0]);
}

#[test]
fn damage_that_only_a_merge_reveals_is_repaired_too() {
    let table = stale();
    let segment = table.store.locations().into_iter().find(|it| it.ends_with(".segment")).unwrap();
    let mut bytes = table.store.get(&segment);
    bytes[20] ^= 1;
    table.store.put(&segment, bytes);
    table.commit(adding([file("d")]).update_index());
    assert_eq!(manifests_opened(&table), 0);
}

#[test]
fn two_updates_may_race_at_any_point() {
    let base = stale();
    for turn in 0.. {
        let table = Fixture::on(base.store.copy());
        let (moments, rival) = (AtomicUsize::new(0), Arc::new(Mutex::new(Some(table.clone()))));
        let (loaded, waiting) = (table.table(), rival.clone());
        table.store.hook(move |_, _| {
            if moments.fetch_add(1, Ordering::Relaxed) == turn {
                let rival = waiting.lock().unwrap().take().unwrap();
                rival.commit(adding([file("d")]));
                update(&rival).unwrap();
            }
            Ok(())
        });
        let index = Index::of(loaded.metadata());
        loaded.update_index(&index, &IndexOptions::new().threads(1)).unwrap();
        table.store.unhook();
        manifests_opened(&table);
        update(&table).unwrap();
        assert_eq!(manifests_opened(&table), 0);
        if rival.lock().unwrap().take().is_some() {
            assert!(turn > 10);
            break;
        }
    }
}

#[test]
fn an_update_deletes_old_segments_that_no_root_names_and_nothing_else() {
    let table = indexed(1);
    let id = "0".repeat(32);
    let names = [format!("1-{id}.segment"), format!("{}-{id}.segment", i64::MAX), "notes".into()];
    let locations = names.map(|name| metadata_file(&format!("_index/{name}")));
    locations.iter().for_each(|location| table.store.put(location, "x"));
    update(&table).unwrap();
    assert_eq!(locations.map(|it| table.store.locations().contains(&it)), [false, true, true]);
}
