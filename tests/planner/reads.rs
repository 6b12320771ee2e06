//! Reading ahead from storage that asks for it.

use std::io;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use iceberg_manifest::*;

use crate::support::*;

const LIMIT: usize = 6;
const MANIFESTS: usize = 40;

/// Holds manifest reads back until `LIMIT` are in flight at once.
#[derive(Debug)]
struct Gate {
    inner: Table,
    counts: Mutex<Counts>,
    changed: Condvar,
    missing: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    started: usize,
    in_flight: usize,
    most: usize,
}

impl Storage for Gate {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        if location != list_location(1) {
            let mut counts = self.counts.lock().unwrap();
            (counts.started, counts.in_flight) = (counts.started + 1, counts.in_flight + 1);
            counts.most = counts.most.max(counts.in_flight);
            self.changed.notify_all();
            let patience = Duration::from_secs(30);
            let (mut counts, wait) =
                self.changed.wait_timeout_while(counts, patience, |it| it.most < LIMIT).unwrap();
            assert!(!wait.timed_out(), "reads do not overlap");
            counts.in_flight -= 1;
        }
        match self.missing.as_deref() == Some(location) {
            true => Err(io::ErrorKind::NotFound.into()),
            false => self.inner.storage().read(location),
        }
    }

    fn concurrency(&self) -> usize {
        LIMIT
    }
}

/// A table, and the same one behind a gate.
fn tables(missing: Option<String>) -> (Table, Table, Arc<Gate>) {
    let mut builder = TableBuilder::new(V3, "id long");
    (0..MANIFESTS).for_each(|number| _ = builder.add([file(number.to_string())]));
    let plain = builder.commit().table();
    let (counts, changed) = Default::default();
    let gate = Arc::new(Gate { inner: plain.clone(), counts, changed, missing });
    let gated = Table::new(gate.clone(), plain.metadata_location(), plain.metadata().clone());
    (plain, gated, gate)
}

#[test]
fn the_reads_in_flight_reach_the_limit_whatever_the_threads() {
    for threads in [1, 2, 16] {
        let (plain, gated, gate) = tables(None);
        assert_eq!(plan(gated.scan().threads(threads)), plan(plain.scan()));
        let Counts { started, most, .. } = *gate.counts.lock().unwrap();
        assert_eq!((started, most), (MANIFESTS, LIMIT));
    }
}

#[test]
fn stopping_early_starts_no_more_reads() {
    let (_, gated, gate) = tables(None);
    gated.scan().threads(1).plan().unwrap().next().unwrap().unwrap();
    // The threads hold the storage until they end.
    drop(gated);
    while Arc::strong_count(&gate) > 1 {
        std::thread::yield_now();
    }
    assert_eq!(gate.counts.lock().unwrap().started, LIMIT);
}

#[test]
fn a_read_that_fails_ends_the_plan_and_names_the_file() {
    let (_, gated, _) = tables(Some(manifest_location(20)));
    let error = gated.scan().plan().unwrap().last().unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains(&manifest_location(20)));
}

#[test]
fn verifying_overlaps_its_reads_too() {
    let (plain, gated, gate) = tables(None);
    assert_eq!(gated.verify(1).unwrap(), plain.verify(1).unwrap());
    assert_eq!(gate.counts.lock().unwrap().most, LIMIT);
}
