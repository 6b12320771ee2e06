//! Random transactions on evolving tables, against a model that knows only rows.

mod reader;
mod state;
mod writer;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::support::*;
use reader::{Contents, check_row_ids, check_totals, live_files};
use state::{Change, State};
use writer::Writer;

struct World {
    table: Fixture,
    version: FormatVersion,
    writer: Writer,
    contents: Contents,
    /// The state in each snapshot, and before the first.
    states: BTreeMap<Option<i64>, State>,
    /// Each branch's snapshots, oldest first.
    histories: BTreeMap<&'static str, Vec<Option<i64>>>,
    /// The last sequence number, and the next row id.
    counters: (i64, i64),
    schema_changes: usize,
    outcomes: BTreeSet<String>,
}

/// A change on its way, and the snapshot that it was made from.
struct Planned {
    change: Change,
    branch: &'static str,
    read: Option<i64>,
    pending: PendingCommit,
}

impl World {
    fn new(version: FormatVersion, rng: &mut Rng) -> Self {
        let table = Fixture::partitioned(version, "int");
        table.set("commit.manifest.min-count-to-merge", pick(rng, &[2, 4, 100]));
        table.set("commit.manifest.target-size-bytes", pick(rng, &[1, 20_000, 8 << 20]));
        table.set("write.manifest.compression-codec", pick(rng, &["gzip", "uncompressed"]));
        Self {
            table,
            version,
            writer: Writer { rng: rng.fork(), serial: 0, last_spec: 0 },
            contents: Contents::default(),
            states: [(None, State::default())].into(),
            histories: [("main", vec![None])].into(),
            counters: (0, 0),
            schema_changes: 0,
            outcomes: BTreeSet::new(),
        }
    }

    fn history(&self, branch: &str) -> &Vec<Option<i64>> {
        self.histories.get(branch).unwrap_or(&self.histories["main"])
    }

    /// Makes a change from one of the last snapshots of a branch.
    fn plan(&mut self) -> Planned {
        let branch = pick(&mut self.writer.rng, &["main", "main", "main", "side"]);
        let age = pick(&mut self.writer.rng, &[0, 0, 1, 2, 4]);
        let read = self.history(branch).iter().rev().nth(age).copied().flatten();
        let change = self.writer.change(self.version, &self.states[&read]);
        let mut tx = self.writer.transaction(&change, &self.states[&read]);
        tx.set_branch(branch).set_read_snapshot(read);
        self.contents.data.extend(change.adds.clone());
        self.contents.deletes.extend(change.deletes.clone());
        Planned { change, branch, read, pending: PendingCommit::new(tx) }
    }

    /// Stages the change on the table as it is, with the outcome that the model predicts.
    fn stage(&mut self, planned: &mut Planned) -> Option<TableCommit> {
        let Planned { change, branch, read, pending } = planned;
        let head = self.history(branch).last().unwrap();
        let faults = change.faults(self.version, &self.states[read], &self.states[head]);
        println!("{branch} at {head:?}, from {read:?}: {change:?}");
        let staged = pending.stage(&self.table.table());
        match &staged {
            Ok(_) => assert_eq!(faults, []),
            Err(error) => {
                assert!(faults.contains(&error.kind()), "{error:?} for {faults:?}");
                self.outcomes.insert(format!("{:?}", error.kind()));
            }
        }
        staged.ok()
    }

    fn commit(&mut self, mut planned: Planned) {
        let Some(commit) = self.stage(&mut planned) else { return planned.pending.abort() };
        let Planned { change, branch, read, pending } = planned;
        self.table.catalog.commit(&self.table.id, &commit).unwrap();
        let (snapshot, mut history) = (commit.snapshot(), self.history(branch).clone());
        pending.finish(snapshot);

        let (id, head) = (snapshot.snapshot_id(), *history.last().unwrap());
        self.counters.0 += i64::from(self.version > V1);
        assert_eq!(
            (snapshot.parent_snapshot_id(), snapshot.sequence_number()),
            (head, self.counters.0)
        );
        assert_eq!(snapshot.first_row_id(), (self.version == V3).then_some(self.counters.1));
        self.counters.1 += snapshot.added_rows().unwrap_or(0);
        self.outcomes.insert(snapshot.summary()["operation"].clone());

        let state = change.apply(&self.states[&read], &self.states[&head], self.counters.0);
        self.contents.check_rows(&self.table.table(), id, &state);
        self.states.insert(Some(id), state);
        history.push(Some(id));
        self.histories.insert(branch, history);
    }

    /// Upgrades the table, gives it another spec, or promotes or drops the column `p`.
    fn evolve(&mut self, goal: FormatVersion) {
        let push =
            |json: &mut Json, list: &str, item| json[list].as_array_mut().unwrap().push(item);
        match self.writer.rng.u8(..3) {
            // Version 1 could not drop a partition field.
            0 if self.version > V1 && self.writer.last_spec < 2 => {
                self.writer.last_spec += 1;
                let id = self.writer.last_spec;
                let field = json!({"source-id": 2, "field-id": 1001, "name": "q", "transform": "truncate[1]"});
                let spec =
                    json!({"spec-id": id, "fields": Vec::from_iter((id == 2).then_some(field))});
                self.table.edit(|json| {
                    push(json, "partition-specs", spec);
                    json["default-spec-id"] = 1.into();
                });
            }
            1 if self.schema_changes < 1 + usize::from(self.writer.last_spec == 2) => {
                let columns = ["id long; p long", "id long"][self.schema_changes];
                self.schema_changes += 1;
                let schema =
                    Schema::new(self.schema_changes as i32, schema(columns).fields().to_vec());
                self.table.edit(|json| {
                    push(json, "schemas", schema.unwrap().to_json().parse().unwrap());
                    json["current-schema-id"] = self.schema_changes.into();
                });
            }
            _ if self.version < goal => {
                self.version = if self.version == V1 { V2 } else { V3 };
                self.table.upgrade(self.version);
            }
            _ => {}
        }
    }

    /// No later commit, retry or clean-up has harmed an earlier snapshot.
    fn check_every_snapshot(&self) {
        let (table, mut files) = (self.table.table(), BTreeMap::from([(None, Vec::new())]));
        assert_eq!(table.metadata().snapshots().len() + 1, self.states.len());
        for snapshot in table.metadata().snapshots() {
            let (id, live) = (snapshot.snapshot_id(), live_files(&self.table, snapshot));
            self.contents.check_rows(&table, id, &self.states[&Some(id)]);
            assert_eq!(table.verify(id).unwrap().findings, []);
            check_totals(snapshot, &live);
            check_row_ids(snapshot, &live, &files[&snapshot.parent_snapshot_id()]);
            files.insert(Some(id), live);
        }
        for (branch, history) in &self.histories {
            let head = table.metadata().refs().get(*branch).map(SnapshotRef::snapshot_id);
            assert_eq!(Some(&head), history.last());
        }
        assert_eq!(self.table.orphans(), BTreeSet::new());
    }
}

/// Runs tables that start in one version and are upgraded as far as another.
fn run(start: FormatVersion, goal: FormatVersion) {
    let mut outcomes = BTreeSet::new();
    for_seeds(4, |rng| {
        let (mut world, mut overtaken) = (World::new(start, rng), Vec::new());
        for _ in 0..50 {
            match rng.u8(..10) {
                0 | 1 => world.evolve(goal),
                // Staged now, and again after whatever comes between.
                2..5 => {
                    let mut planned = world.plan();
                    match world.stage(&mut planned) {
                        Some(_) => overtaken.push(planned),
                        None => planned.pending.abort(),
                    }
                }
                _ => {
                    let planned = world.plan();
                    world.commit(planned);
                    overtaken.pop().into_iter().for_each(|planned| world.commit(planned));
                }
            }
        }
        overtaken.into_iter().for_each(|planned| planned.pending.abort());
        world.check_every_snapshot();
        outcomes.append(&mut world.outcomes);
    });
    let all = ["Conflict", "InvalidInput", "append", "delete", "overwrite", "replace"];
    assert_eq!(Vec::from_iter(outcomes), all);
}

#[test]
fn version_1_has_the_rows_of_the_model() {
    run(V1, V1);
}

#[test]
fn version_2_has_the_rows_of_the_model() {
    run(V2, V2);
}

#[test]
fn version_3_has_the_rows_of_the_model() {
    run(V3, V3);
}

#[test]
fn upgraded_tables_have_the_rows_of_the_model() {
    run(V1, V3);
    run(V2, V3);
}
