//! A seeded simulation of writers and readers that share a directory catalog.
//!
//! Each process is a thread, but only one runs at a time, and the seed decides which. A process can
//! be paused at every call about a metadata file or the hint, and in the middle of a listing. Old
//! versions are deleted after each commit, and some deletions fail.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::{io, thread};

use fastrand::Rng;

use crate::support::*;

const WRITERS: usize = 5;
const READERS: usize = 2;
const ROUNDS: usize = 5;

#[derive(Debug)]
struct World {
    rng: Rng,
    /// Each file's bytes, and the step at which it was created.
    files: BTreeMap<String, (Vec<u8>, u64)>,
    ever_created: BTreeSet<String>,
    /// The processes that have created a deleted version again, and have not listed since.
    has_recreated: BTreeSet<Option<usize>>,
    step: u64,
    /// The step until which each unfinished process is paused.
    paused_until: BTreeMap<usize, u64>,
    running: Option<usize>,
    acknowledged: BTreeSet<String>,
    recreated_versions: usize,
    listings_without_head: usize,
}

impl World {
    /// Picks one of the processes that are not paused, or else the one whose pause ends first.
    fn schedule(&mut self) {
        let first_end = self.paused_until.values().min().copied().unwrap_or(0);
        self.step = first_end.max(self.step + 1);
        let ready = self.paused_until.iter().filter(|(_, until)| **until <= self.step);
        let ready = Vec::from_iter(ready.map(|(process, _)| *process));
        self.running = self.rng.choice(ready);
    }

    fn head(&self) -> u64 {
        self.files.keys().filter_map(|location| version(location)).max().unwrap_or(0)
    }
}

fn version(location: &str) -> Option<u64> {
    location.rsplit_once("/v")?.1.strip_suffix(".metadata.json")?.parse().ok()
}

#[derive(Debug)]
struct Simulation {
    world: Mutex<World>,
    turns: [Condvar; WRITERS + READERS],
}

/// One process's view of the files. Without a number, it is never paused.
#[derive(Clone, Debug)]
struct Process(Arc<Simulation>, Option<usize>);

impl Process {
    fn world(&self) -> MutexGuard<'_, World> {
        self.0.world.lock().unwrap()
    }

    fn catalog(&self) -> DirectoryCatalog {
        DirectoryCatalog::new(Arc::new(self.clone()), "s3://bucket")
    }

    fn hand_over(&self, world: &mut World) {
        world.schedule();
        world.running.inspect(|next| self.0.turns[*next].notify_one());
    }

    fn wait_for_turn<'a>(&self, world: MutexGuard<'a, World>) -> MutexGuard<'a, World> {
        let turn = &self.0.turns[self.1.unwrap()];
        turn.wait_while(world, |world| world.running != self.1).unwrap()
    }

    /// Lets others run. With a chance of `percent`, the pause lasts for several of their commits.
    fn pause(&self, percent: u32) -> MutexGuard<'_, World> {
        let mut world = self.world();
        let Some(number) = self.1 else { return world };
        if world.rng.u32(..100) < percent {
            let until = world.step + world.rng.u64(20..250);
            world.paused_until.insert(number, until);
        }
        self.hand_over(&mut world);
        self.wait_for_turn(world)
    }

    /// Manifests have unique names, so the order of calls about them does not matter.
    fn pause_at(&self, location: &str, percent: u32) -> MutexGuard<'_, World> {
        if location.ends_with(".avro") { self.world() } else { self.pause(percent) }
    }

    /// Runs the process to its end. The others go on even if it panics.
    fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        drop(self.wait_for_turn(self.world()));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        let mut world = self.world();
        world.paused_until.remove(&self.1.unwrap());
        self.hand_over(&mut world);
        drop(world);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Storage for Process {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        let world = self.pause_at(location, 2);
        Ok(world.files.get(location).ok_or(io::ErrorKind::NotFound)?.0.clone())
    }

    /// Like a real listing, this is sure to name only the files that exist from its start to its end.
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let created = |world: &World| {
            let files = world.files.iter().filter(|(location, _)| !location.ends_with(".avro"));
            BTreeSet::from_iter(files.map(|(location, (_, step))| (location.clone(), *step)))
        };
        let (before, head) = {
            let world = self.pause(2);
            (created(&world), world.head())
        };
        // The listing that follows a version's second creation is the one that must not mislead.
        let follows_recreation = self.world().has_recreated.remove(&self.1);
        let mut world = self.pause(if follows_recreation { 80 } else { 15 });
        let after = created(&world);
        let seen = before.union(&after).filter(|file| {
            match (before.contains(*file), after.contains(*file)) {
                (true, true) => true,
                (true, false) => world.rng.bool(),
                _ => world.rng.u8(..5) == 0,
            }
        });
        let seen = BTreeSet::from_iter(seen.map(|(location, _)| location));
        world.listings_without_head += usize::from(seen.iter().all(|it| version(it) < Some(head)));
        let mut names: Vec<String> =
            seen.iter().filter_map(|it| Some(it.strip_prefix(folder)?[1..].into())).collect();
        world.rng.shuffle(&mut names);
        Ok(names)
    }

    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        let mut world = self.pause_at(location, 30);
        if world.files.contains_key(location) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let step = world.step;
        world.files.insert(location.into(), (bytes.into(), step));
        if !world.ever_created.insert(location.into()) {
            world.recreated_versions += 1;
            world.has_recreated.insert(self.1);
        }
        drop(world);
        drop(self.pause_at(location, 15));
        Ok(())
    }

    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        self.pause(15).files.insert(location.into(), (bytes.into(), 0));
        Ok(())
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        let mut world = self.pause_at(location, 5);
        if version(location).is_some() && world.rng.u8(..20) == 0 {
            return Err(io::ErrorKind::TimedOut.into());
        }
        world.files.remove(location).map(drop).ok_or(io::ErrorKind::NotFound.into())
    }
}

fn id() -> TableId {
    TableId::new([], "table")
}

/// The names of a table's commits, from the oldest.
fn history(table: &Table) -> Vec<String> {
    table.metadata().snapshots().iter().map(|it| it.summary()["name"].to_owned()).collect()
}

/// Commits a few times, and returns the commits that were not acknowledged.
fn write(process: &Process) -> Vec<(String, Error)> {
    let commit = |round| {
        let name = format!("{}.{round}", process.1.unwrap());
        let tx = adding([file(&name)]).set_prop("name", &name).clone();
        let error = process.catalog().commit_transaction(&id(), tx).err();
        if error.is_none() {
            process.world().acknowledged.insert(name.clone());
        }
        Some((name, error?))
    };
    (0..ROUNDS).filter_map(commit).collect()
}

/// Loads the table a few times. Returns what was acknowledged before each load, and its result.
fn read(process: &Process) -> Vec<(BTreeSet<String>, Result<Table>)> {
    let load = |_| {
        let acknowledged = process.pause(50).acknowledged.clone();
        (acknowledged, Table::load(Arc::new(process.clone()), LOCATION))
    };
    (0..2 * ROUNDS).map(load).collect()
}

/// Runs one history and checks it. Returns the order of its commits, how many deleted versions
/// were created again, and how many listings missed the newest version.
fn simulate(rng: &mut Rng, format: FormatVersion) -> (Vec<String>, usize, usize) {
    let world = World {
        rng: rng.fork(),
        files: BTreeMap::new(),
        ever_created: BTreeSet::new(),
        has_recreated: BTreeSet::new(),
        step: 0,
        paused_until: (0..WRITERS + READERS).map(|process| (process, 0)).collect(),
        running: Some(0),
        acknowledged: BTreeSet::new(),
        recreated_versions: 0,
        listings_without_head: 0,
    };
    let simulation = Arc::new(Simulation { world: world.into(), turns: Default::default() });
    let observer = Process(simulation.clone(), None);
    let definition = TableDefinition::new(format, schema("id long"))
        .property("commit.retry.num-retries", "1000")
        .property("commit.retry.min-wait-ms", "0")
        .property("write.manifest.compression-codec", "uncompressed")
        .property("write.metadata.previous-versions-max", pick(rng, &["1", "1", "1", "2"]))
        .property("write.metadata.delete-after-commit.enabled", "true");
    observer.catalog().create_table(&id(), &definition).unwrap();

    let (failures, loads) = thread::scope(|scope| {
        let mut processes = (0..).map(|number| Process(simulation.clone(), Some(number)));
        let writers = processes.by_ref().take(WRITERS);
        let writers = Vec::from_iter(writers.map(|it| scope.spawn(move || it.run(|| write(&it)))));
        let readers = processes.take(READERS);
        let readers = Vec::from_iter(readers.map(|it| scope.spawn(move || it.run(|| read(&it)))));
        let failures = Vec::from_iter(writers.into_iter().flat_map(|it| it.join().unwrap()));
        (failures, Vec::from_iter(readers.into_iter().flat_map(|it| it.join().unwrap())))
    });

    let table = observer.catalog().load_table(&id()).unwrap();
    let (commits, acknowledged) = (history(&table), observer.world().acknowledged.clone());
    let lost = Vec::from_iter(acknowledged.iter().filter(|name| !commits.contains(name)));
    assert!(lost.is_empty(), "acknowledged and lost: {lost:?}");
    assert!(failures.is_empty(), "commits failed: {failures:?}");
    assert_eq!(state(&table, "main"), Vec::from_iter(acknowledged).join(" "));
    for (acknowledged, loaded) in loads {
        let seen = history(&loaded.expect("a reader failed"));
        assert!(commits.starts_with(&seen), "a reader saw a version that never was current");
        assert!(acknowledged.iter().all(|name| seen.contains(name)), "a reader missed a commit");
    }
    let hint = observer.read(&format!("{LOCATION}/metadata/version-hint.text")).unwrap();
    let world = observer.world();
    assert_eq!(String::from_utf8(hint).unwrap(), world.head().to_string(), "the hint is stale");
    (commits, world.recreated_versions, world.listings_without_head)
}

fn no_commit_is_lost(format: FormatVersion) {
    let (mut recreated, mut missed) = (0, 0);
    for_seeds(40, |rng| {
        let (_, versions, listings) = simulate(rng, format);
        (recreated, missed) = (recreated + versions, missed + listings);
    });
    println!("{recreated} versions were created again, and {missed} listings missed the newest");
    assert!(recreated > 0 && missed > 0, "the simulation does not reach the dangerous cases");
}

#[test]
fn no_commit_is_lost_and_no_reader_is_misled_in_version_1() {
    no_commit_is_lost(V1);
}

#[test]
fn no_commit_is_lost_and_no_reader_is_misled_in_version_2() {
    no_commit_is_lost(V2);
}

#[test]
fn a_seed_always_gives_the_same_history() {
    assert_eq!(simulate(&mut Rng::with_seed(7), V3), simulate(&mut Rng::with_seed(7), V3));
}
