//! Random histories with branches, tags, vectors, expiry, races and kills. After every step, each
//! snapshot that remains must plan as it first did, and all its files must exist.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use crate::support::*;

/// The deleted rows of each data file.
type Rows = BTreeMap<String, BTreeSet<u64>>;

#[derive(Default)]
struct Model {
    /// What each snapshot was to hold, by the number of the change that made it.
    changes: Vec<Change>,
    snapshots: BTreeMap<i64, Rows>,
    /// How often each kind of step had an effect.
    seen: BTreeMap<&'static str, usize>,
}

#[derive(Clone, Debug)]
enum Change {
    Add(String),
    Remove(String),
    Mark(String, u64),
    RemovePartition(i32),
}

#[derive(Clone)]
struct World {
    table: Fixture,
    model: Arc<Mutex<Model>>,
}

fn partition_of(path: &str) -> i32 {
    path.rsplit('-').next().unwrap().parse().unwrap()
}

impl World {
    fn note(&self, what: &'static str, happened: bool) {
        *self.model.lock().unwrap().seen.entry(what).or_default() += usize::from(happened);
    }

    /// Does one thing. A refusal is fine, since the checks go by the table alone.
    fn step(&self, rng: &mut Rng, is_alone: bool) -> Result<()> {
        let Fixture { catalog, id, .. } = &self.table;
        let (table, update) = (catalog.load_table(id)?, MetadataUpdate::new());
        let target = rng.choice(table.metadata().snapshots()).map_or(0, Snapshot::snapshot_id);
        let (branch, tag) = (pick(rng, &["main", "main", "side"]), pick(rng, &["x", "y"]));
        let expiry = all_old().retain_last(rng.u32(1..4));
        match rng.u8(..20) {
            0 => self.table.update(update.create_tag(tag, target)),
            1 => self.table.update(update.drop_ref(pick(rng, &["x", "y", "side"]))),
            2 => self.table.update(update.move_ref(branch, target)),
            3 => self.table.update(update.roll_back(target)).map(|()| self.note("rollback", true)),
            4..=6 => expire_snapshots(catalog, id, &expiry)
                .map(|it| self.note("expired data", !it.content_files.is_empty())),
            7 | 8 => rewrite_manifests(catalog, id, &RewriteManifestsOptions::new().branch(branch))
                .map(|it| self.note("rewrite", it.is_some())),
            // Every file counts as old here, so this would take those of a commit that is under way.
            9 if is_alone => delete_orphans(catalog, id, &OrphanOptions::new())
                .map(|it| self.note("orphans", !it.files.is_empty())),
            _ => {
                let mut tx = self.change(rng, &table, branch);
                catalog
                    .commit_transaction(
                        id,
                        tx.update_metadata(if rng.u8(..4) == 0 {
                            update.expire(expiry)
                        } else {
                            update
                        })
                        .clone(),
                    )
                    .map(drop)
            }
        }
    }

    fn change(&self, rng: &mut Rng, table: &Table, branch: &str) -> Tx {
        let mut model = self.model.lock().unwrap();
        let head = table
            .metadata()
            .refs()
            .get(branch)
            .and_then(|it| model.snapshots.get(&it.snapshot_id()));
        let (victims, number) = (
            rng.choose_multiple(head.into_iter().flat_map(Rows::keys).cloned(), 2),
            model.changes.len(),
        );
        let mut tx = table.transaction();
        let changes = match (rng.u8(..8), &victims[..]) {
            (0 | 1, [path, ..]) => vec![Change::Remove(path.clone())],
            (2, [path, ..]) => vec![Change::RemovePartition(partition_of(path))],
            (3 | 4, [_, ..]) if table.metadata().format_version() == V3 => {
                victims.into_iter().map(|it| Change::Mark(it, rng.u64(..9))).collect()
            }
            _ => (0..2)
                .map(|n| Change::Add(data_file(&format!("{number}-{n}-{}", rng.i32(0..3)))))
                .collect(),
        };
        for change in &changes {
            match change {
                Change::Add(path) => tx.add_file(partitioned(path, partition_of(path))),
                Change::Remove(path) => tx.remove_file(path),
                Change::Mark(path, row) => tx.add_dv(path, rows([*row])),
                Change::RemovePartition(p) => tx.remove_where(Column::new("p").eq(*p)),
            };
            if let Change::Add(path) = change {
                self.table.store.put(path, "rows");
            }
        }
        tx.set_branch(branch).set_prop("changes", format!("{number} {}", changes.len()));
        model.changes.extend(changes);
        tx
    }

    /// Works out what the snapshots in a metadata file must hold, from their parents and their changes.
    fn learn(&self, json: &[u8]) {
        let mut model = self.model.lock().unwrap();
        for snapshot in TableMetadata::from_json(json).unwrap().snapshots() {
            if model.snapshots.contains_key(&snapshot.snapshot_id()) {
                continue;
            }
            let mut rows = snapshot
                .parent_snapshot_id()
                .map_or(Rows::new(), |id| model.snapshots[&id].clone());
            let numbers = snapshot.summary().remove("changes").unwrap_or("0 0".into());
            let (first, count) = numbers.split_once(' ').unwrap();
            for change in &model.changes[first.parse().unwrap()..][..count.parse().unwrap()] {
                match change {
                    Change::Add(path) => _ = rows.insert(path.clone(), BTreeSet::new()),
                    Change::Remove(path) => _ = rows.remove(path).unwrap(),
                    Change::Mark(path, row) => _ = rows.get_mut(path).unwrap().insert(*row),
                    Change::RemovePartition(p) => rows.retain(|path, _| partition_of(path) != *p),
                }
            }
            model.snapshots.insert(snapshot.snapshot_id(), rows);
        }
    }

    fn check(&self) {
        let (table, files) =
            (self.table.table(), BTreeSet::from_iter(self.table.store.locations()));
        for snapshot in table.metadata().snapshots() {
            let rows = plan(table.scan().snapshot(snapshot.snapshot_id()).threads(1))
                .into_iter()
                .map(|task| {
                    let (path, vector) = (
                        task.data_file().file_path(),
                        task.load_deletion_vector(table.storage()).unwrap(),
                    );
                    assert!(files.contains(path), "{path} is gone");
                    (path.to_owned(), vector.unwrap_or_default().iter().collect())
                });
            assert_eq!(
                Rows::from_iter(rows),
                self.model.lock().unwrap().snapshots[&snapshot.snapshot_id()]
            );
        }
    }

    /// Takes a step. At one of its storage calls, another process takes two or this one is killed.
    fn disturbed_step(&self, rng: &mut Rng) -> bool {
        let (world, calls, rival) =
            (self.clone(), AtomicUsize::new(0), Mutex::new(Some(rng.fork())));
        let (moment, fate) = (rng.usize(..50), rng.u8(..4));
        let is_disturbed = Arc::new(AtomicUsize::new(0));
        let disturbed = is_disturbed.clone();
        self.table.store.hook(move |when, call| {
            if when == Moment::After && is_publishing(call) {
                world.learn(&world.table.store.get(&call.1));
            }
            if fate > 1 || calls.fetch_add(1, SeqCst) < moment {
                return Ok(());
            }
            disturbed.store(1, SeqCst);
            if fate == 0 {
                return Err(io::Error::other("killed"));
            }
            let rival = rival.lock().unwrap().take();
            rival
                .into_iter()
                .for_each(|mut rng| (0..2).for_each(|_| _ = world.step(&mut rng, false)));
            Ok(())
        });
        let outcome = self.step(rng, fate != 1);
        self.table.store.unhook();
        let is_disturbed = is_disturbed.load(SeqCst) > 0;
        self.note(if fate == 0 { "kill" } else { "race" }, is_disturbed);
        if let Err(error) = outcome {
            let is_refusal = matches!(error.kind(), InvalidInput | ErrorKind::NotFound)
                && error.io_error().is_none();
            assert!(is_refusal || is_disturbed, "{error:?}");
        }
        is_disturbed
    }
}

#[test]
fn no_history_harms_a_snapshot_that_remains() {
    let mut seen = BTreeMap::<_, usize>::new();
    for_seeds(24, |rng| {
        let world = World {
            table: Fixture::partitioned(pick(rng, &[V1, V2, V3, V3]), "int"),
            model: Arc::default(),
        };
        world.table.set("commit.manifest.min-count-to-merge", pick(rng, &[3, 100]));
        let mut is_tidy = true;
        for _ in 0..60 {
            is_tidy &= !world.disturbed_step(rng);
            world.check();
            // Only a disturbed step may leave files behind, bar the data of a commit that was refused.
            assert!(
                !is_tidy
                    || world
                        .table
                        .orphans()
                        .iter()
                        .all(|it| !it.ends_with(".avro") && !it.ends_with(".puffin"))
            );
        }
        delete_orphans(&world.table.catalog, &world.table.id, &OrphanOptions::new()).unwrap();
        world.check();
        assert_eq!(world.table.orphans(), BTreeSet::new());
        world
            .model
            .lock()
            .unwrap()
            .seen
            .iter()
            .for_each(|(what, count)| *seen.entry(*what).or_default() += count);
    });
    assert!(seen.len() == 6 && seen.values().all(|&count| count >= 5), "{seen:?}");
}
