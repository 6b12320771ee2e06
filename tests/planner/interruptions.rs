//! Scans over storage that panics or stalls.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use iceberg_manifest::*;

use crate::support::*;

const MANIFESTS: usize = 12;

/// Calls `before` ahead of the read of one location.
struct Hooked {
    inner: Table,
    concurrency: usize,
    location: String,
    before: Box<dyn Fn() + Send + Sync>,
}

impl Storage for Hooked {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        if location == self.location {
            (self.before)();
        }
        self.inner.storage().read(location)
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }
}

impl std::fmt::Debug for Hooked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Hooked")
    }
}

fn table(concurrency: usize, location: String, before: impl Fn() + Send + Sync + 'static) -> Table {
    let mut builder = TableBuilder::new(V2, "id long");
    (0..MANIFESTS).for_each(|number| _ = builder.add([file(number)]));
    let inner = builder.commit().table();
    let (metadata, before) = (inner.metadata().clone(), Box::new(before));
    Table::new(Arc::new(Hooked { inner, concurrency, location, before }), "metadata", metadata)
}

#[test]
fn after_a_panic_that_is_caught_the_plan_ends_with_an_error() {
    let locations = [0, 5, MANIFESTS - 1].map(manifest_location);
    for location in locations.into_iter().chain([list_location(1)]) {
        for (threads, concurrency) in [(1, 1), (3, 1), (1, 4), (3, 4)] {
            let table = table(concurrency, location.clone(), || panic!("the storage broke"));
            let mut tasks = table.scan().threads(threads).plan().unwrap();
            let panic = catch_unwind(AssertUnwindSafe(|| tasks.by_ref().count())).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&"the storage broke"));
            assert_error(tasks.next().unwrap(), ErrorKind::Io, "not complete");
            assert!(tasks.next().is_none());
        }
    }
}

#[test]
fn dropping_a_scan_does_not_wait_for_a_stalled_read() {
    for (threads, concurrency) in [(2, 1), (1, 4), (2, 4)] {
        // The read meets this thread once when it begins, and again to be let go.
        let barrier = Arc::new(Barrier::new(2));
        let stall = Arc::clone(&barrier);
        let table =
            table(concurrency, manifest_location(1), move || _ = (stall.wait(), stall.wait()));
        let mut tasks = table.scan().threads(threads).plan().unwrap();
        tasks.next().unwrap().unwrap();
        barrier.wait();
        let (dropped, has_dropped) = mpsc::channel();
        std::thread::spawn(move || {
            drop(tasks);
            dropped.send(())
        });
        has_dropped.recv_timeout(Duration::from_secs(60)).expect("the drop hangs");
        barrier.wait();
    }
}
