//! Several processes committing at once, some of which are killed.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

use crate::support::*;

const COMMITS: u64 = 6;
const WRITERS: u64 = 4;
const LIVES: u64 = 3;

/// The work of one process. Commit `n` adds the file `n`, and marks row `n` of a shared file.
#[test]
#[ignore = "other tests run it as a process"]
fn writer() {
    let (Ok(warehouse), Ok(first)) = (env::var("WAREHOUSE"), env::var("FIRST")) else { return };
    let (catalog, first) = (DirectoryCatalog::open(warehouse).unwrap(), first.parse().unwrap());
    for n in first..first + COMMITS {
        let tx = marking("shared", [n]).add_file(file(n)).clone();
        catalog.commit_transaction(&TableId::new([], "t"), tx).unwrap();
        println!("\nacknowledged {n}");
    }
}

/// Runs a writer, and returns the commits that it acknowledged. With `kill_at`, it is killed about
/// that far into its third.
fn run_writer(warehouse: &TempDir, first: u64, kill_at: Option<f64>) -> Vec<u64> {
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["processes::writer", "--exact", "--ignored", "--nocapture"])
        .env("WAREHOUSE", warehouse.path())
        .env("FIRST", first.to_string())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut acknowledged, mut last) = (Vec::new(), Instant::now());
    for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
        let Some(number) = line.strip_prefix("acknowledged ") else { continue };
        acknowledged.push(number.parse().unwrap());
        if let Some(share) = kill_at.filter(|_| acknowledged.len() == 2) {
            thread::sleep(last.elapsed().min(Duration::from_millis(100)).mul_f64(share));
            child.kill().unwrap();
        }
        last = Instant::now();
    }
    let status = child.wait().unwrap();
    assert!(kill_at.is_some() || (status.success() && acknowledged.len() as u64 == COMMITS));
    acknowledged
}

fn race(deletes_old_metadata: bool) {
    let (warehouse, id) = (TempDir::new().unwrap(), TableId::new([], "t"));
    let definition = TableDefinition::new(V3, schema("id long"))
        .property("commit.retry.num-retries", "1000")
        .property("commit.retry.min-wait-ms", "1")
        .property("commit.retry.max-wait-ms", "50")
        .property("commit.manifest.min-count-to-merge", "5")
        .property("write.metadata.previous-versions-max", "1")
        .property("write.metadata.delete-after-commit.enabled", deletes_old_metadata.to_string());
    let catalog = DirectoryCatalog::open(&warehouse).unwrap();
    catalog.create_table(&id, &definition).unwrap();
    let shared = DataFile::new("shared", FileFormat::Parquet, 1000, 9);
    catalog.commit_transaction(&id, adding([shared])).unwrap();

    let lives = |writer: u64| {
        let mut rng = fastrand::Rng::with_seed(writer);
        let kill_at = |life| (life > 0).then(|| rng.f64());
        let runs = (0..LIVES).map(kill_at).zip(writer * LIVES..);
        Vec::from_iter(
            runs.flat_map(|(kill_at, run)| run_writer(&warehouse, run * COMMITS, kill_at)),
        )
    };
    let acknowledged: BTreeSet<u64> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..WRITERS).map(|writer| scope.spawn(move || lives(writer))));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });

    let table = catalog.load_table(&id).unwrap();
    let (mut added, mut marked) = (Vec::<u64>::new(), Vec::new());
    for task in plan(table.scan()) {
        added.extend(task.data_file().file_path().parse::<u64>());
        marked
            .extend(task.load_deletion_vector(table.storage()).unwrap().unwrap_or_default().iter());
    }
    added.sort_unstable();
    assert_eq!(added, marked, "each commit is there wholly and once, or not at all");
    assert!(acknowledged.iter().all(|n| added.contains(n)), "{acknowledged:?} in {added:?}");
    assert_eq!(table.metadata().snapshots().len(), added.len() + 1);
    let mut parent = None;
    for snapshot in table.metadata().snapshots() {
        assert_eq!(snapshot.parent_snapshot_id(), parent.replace(snapshot.snapshot_id()));
        assert_eq!(table.verify(snapshot.snapshot_id()).unwrap().findings, []);
    }
}

#[test]
fn no_acknowledged_commit_is_lost() {
    race(false);
}

#[test]
fn none_is_lost_while_old_versions_are_deleted() {
    race(true);
}
