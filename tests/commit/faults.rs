//! A failure at each call that a commit makes, before and after the call takes effect.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::support::*;

const OLD: &str = "a[1] b c d";
const NEW: &str = "a[1, 2] c d e[3]";

/// A table on which [`change`] reads a vector, and rewrites and merges manifests.
fn start() -> Fixture {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", [1]).add_file(file("c")));
    table.commit(adding([file("d")]));
    table.set("commit.manifest.min-count-to-merge", 2);
    table
}

fn change() -> Tx {
    marking("a", [2]).remove_file("b").add_file(file("e")).add_dv("e", rows([3])).clone()
}

/// Checks the table against what the caller was told, and names the case.
#[track_caller]
fn judge(table: &Fixture, outcome: Result<Snapshot>, calls: &[Call]) -> &'static str {
    let state = table.state();
    match outcome.map_err(|error| error.kind()) {
        Ok(_) => {
            assert_eq!(state, NEW);
            "committed"
        }
        Err(CommitStateUnknown) => {
            let is_staged = |location: &str| !location.ends_with(".json");
            assert!(!calls.iter().any(|(method, it)| *method == "delete" && is_staged(it)));
            assert!(state == OLD || state == NEW, "{state}");
            if state == OLD { "unknown, old" } else { "unknown, new" }
        }
        Err(_) => {
            assert_eq!((&*state, table.orphans()), (OLD, BTreeSet::new()));
            table.commit(change());
            assert_eq!(table.state(), NEW);
            "failed"
        }
    }
}

const CASES: [&str; 4] = ["committed", "failed", "unknown, new", "unknown, old"];

/// Fails each storage call in turn. With `loses`, the first attempt loses a race.
fn fail_each_storage_call(start: &Fixture, loses: bool) {
    let mut cases = BTreeSet::new();
    for kind in [io::ErrorKind::TimedOut, io::ErrorKind::NotFound] {
        for fault in 0.. {
            let table = Fixture::on(start.store.copy());
            let (moments, publishes) = (Arc::new(AtomicUsize::new(0)), AtomicUsize::new(0));
            let counter = moments.clone();
            table.store.hook(move |_, call| {
                if counter.fetch_add(1, Relaxed) == fault {
                    return Err(kind.into());
                }
                match loses && is_publishing(call) && publishes.fetch_add(1, Relaxed) == 0 {
                    true => Err(io::ErrorKind::AlreadyExists.into()),
                    false => Ok(()),
                }
            });
            let outcome = table.try_commit(change());
            table.store.unhook();
            println!("{kind} at moment {fault}: {:?}", outcome.as_ref().err());
            cases.insert(judge(&table, outcome, &table.store.take_calls()));
            if moments.load(Relaxed) <= fault {
                break;
            }
        }
    }
    assert_eq!(cases, CASES.into());
}

#[test]
fn a_failed_storage_call_leaves_the_table_wholly_old_or_wholly_new() {
    fail_each_storage_call(&start(), false);
}

#[test]
fn so_does_one_in_a_retry_or_while_old_versions_are_deleted() {
    let table = start();
    table.set("write.metadata.delete-after-commit.enabled", true);
    table.set("write.metadata.previous-versions-max", 4);
    fail_each_storage_call(&table, true);
}

#[test]
fn storage_that_stays_down_leaves_the_table_wholly_old_or_wholly_new() {
    let start = start();
    for fault in 0.. {
        let (table, moments) = (Fixture::on(start.store.copy()), AtomicUsize::new(0));
        table.store.hook(move |_, _| match moments.fetch_add(1, Relaxed) >= fault {
            true => Err(io::ErrorKind::TimedOut.into()),
            false => Ok(()),
        });
        let outcome = table.try_commit(change()).map_err(|error| error.kind());
        table.store.unhook();
        match (outcome, &*table.state()) {
            (Ok(_), NEW) => return assert!(fault > 20),
            (Err(CommitStateUnknown), NEW) | (Err(_), OLD) => {}
            other => panic!("{other:?} at moment {fault}"),
        }
    }
}

/// A catalog that loses its first race, and fails once.
struct Flaky {
    inner: DirectoryCatalog,
    fault: (usize, Moment, ErrorKind),
    calls: AtomicUsize,
}

impl Flaky {
    fn call<T>(&self, act: impl FnOnce(usize) -> Result<T>) -> Result<T> {
        let (number, (fault, moment, kind)) = (self.calls.fetch_add(1, Relaxed), self.fault);
        if number != fault {
            return act(number);
        }
        _ = (moment == Moment::After).then(|| act(number));
        Err(Error::new(kind, "injected"))
    }
}

impl Catalog for Flaky {
    fn load_table(&self, id: &TableId) -> Result<Table> {
        self.call(|_| self.inner.load_table(id))
    }

    fn commit(&self, id: &TableId, commit: &TableCommit) -> Result<()> {
        self.call(|number| match number {
            1 => Err(Error::new(LostRace, "too late")),
            _ => self.inner.commit(id, commit),
        })
    }
}

#[test]
fn a_failed_catalog_call_leaves_the_table_wholly_old_or_wholly_new() {
    let (start, mut cases) = (start(), BTreeSet::new());
    let anytime = [ErrorKind::Io, ErrorKind::NotFound, Corrupt, CommitStateUnknown, LostRace];
    let faults = anytime.into_iter().flat_map(|it| [(Moment::Before, it), (Moment::After, it)]);
    let refusals = [InvalidInput, ErrorKind::Unsupported].map(|kind| (Moment::Before, kind));
    for (moment, kind) in faults.chain(refusals) {
        for call in 0..4 {
            let table = Fixture::on(start.store.copy());
            let (inner, fault) = (table.catalog.clone(), (call, moment, kind));
            let outcome =
                Flaky { inner, fault, calls: 0.into() }.commit_transaction(&table.id, change());
            println!("{fault:?}: {:?}", outcome.as_ref().err());
            cases.insert(judge(&table, outcome, &table.store.take_calls()));
        }
    }
    assert_eq!(cases, CASES.into());
}

#[test]
fn an_unknown_outcome_names_the_snapshot_to_look_for() {
    let table = start();
    let (inner, fault) = (table.catalog.clone(), (3, Moment::After, ErrorKind::Io));
    let outcome = Flaky { inner, fault, calls: 0.into() }.commit_transaction(&table.id, change());
    let id = table.table().metadata().current_snapshot().unwrap().snapshot_id();
    assert_error(outcome, CommitStateUnknown, &format!("snapshot {id} may or may not"));
}

#[test]
fn the_outcome_is_unknown_only_once_the_new_version_may_have_been_sent() {
    let start = start();
    for fault in 0.. {
        let (table, moments) = (Fixture::on(start.store.copy()), AtomicUsize::new(0));
        table.store.hook(move |_, _| match moments.fetch_add(1, Relaxed) >= fault {
            true => Err(io::ErrorKind::TimedOut.into()),
            false => Ok(()),
        });
        let Err(error) = table.try_commit(change()) else { return };
        let was_sent = table.store.take_calls().iter().any(is_publishing);
        assert_eq!(error.kind() == CommitStateUnknown, was_sent, "{error:?}");
    }
}

#[test]
fn a_new_version_that_storage_refuses_is_a_plain_failure() {
    use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, StorageFull};
    for kind in [PermissionDenied, ReadOnlyFilesystem, StorageFull] {
        for (at, case) in [(Moment::Before, "failed"), (Moment::After, "unknown, new")] {
            let table = start();
            table.store.hook(move |moment, call| match moment == at && is_publishing(call) {
                true => Err(kind.into()),
                false => Ok(()),
            });
            table.store.take_calls();
            let outcome = table.try_commit(change());
            table.store.unhook();
            assert_eq!(judge(&table, outcome, &table.store.take_calls()), case);
        }
    }
}

#[test]
fn a_failed_load_after_a_race_that_was_surely_lost_is_a_plain_failure() {
    let table = Fixture::new(V2);
    table.interrupt(|table| {
        table.commit(adding([file("a")]));
        table.store.hook(|_, (method, _)| match *method {
            "list" => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(()),
        });
    });
    assert_error(table.try_commit(adding([file("b")])), ErrorKind::Io, "timed out");
    table.store.unhook();
    assert_eq!((&*table.state(), table.orphans()), ("a", BTreeSet::new()));
}
