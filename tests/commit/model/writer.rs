//! Making up changes, and saying them as transactions.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::state::{Change, Data, Deletes, Place, Row, State, UNPARTITIONED};
use crate::support::*;

pub(super) struct Writer {
    pub(super) rng: Rng,
    /// The last number used for a row or path.
    pub(super) serial: u32,
    /// Specs up to this id exist.
    pub(super) last_spec: i32,
}

impl Writer {
    /// A change that is mostly sound, as a writer who saw `read` might make.
    pub(super) fn change(&mut self, version: FormatVersion, read: &State) -> Change {
        let mut change = Change::default();
        let victim = self.rng.choice(&read.files).map(|(path, data)| (path.clone(), data));
        let Some((path, data)) = victim.filter(|_| self.rng.u8(..5) > 0) else {
            (0..self.rng.u8(..4)).for_each(|_| self.add_somewhere(&mut change));
            let added = change.adds.iter().next().filter(|_| version == V3 && self.rng.bool());
            change.marks.extend(added.map(|(path, data)| (path.clone(), self.positions(data))));
            return change;
        };
        let as_if = if self.rng.u8(..20) == 0 { pick(&mut self.rng, &[V2, V3]) } else { version };
        let is_update = self.rng.bool();
        match (self.rng.u8(..8), as_if) {
            (0, _) | (3 | 4, V1) => {
                change.removes.insert(if self.rng.u8(..6) == 0 { self.path() } else { path });
            }
            (1 | 2, _) | (_, V1) => return self.compaction(read, data.place),
            (3, _) => {
                let key = pick(&mut self.rng, &data.rows).key;
                let is_global = self.last_spec >= UNPARTITIONED && self.rng.bool();
                let place = if is_global { (UNPARTITIONED, None) } else { data.place };
                change.deletes = Some((self.path(), Deletes::Keys(place, key)));
                let upserted = Row { key, serial: self.next() };
                self.add(&mut change, data.place, Vec::from_iter(is_update.then_some(upserted)));
                return change;
            }
            (_, V2) => {
                let (positions, is_named) = (self.positions(data), self.rng.u8(..4) > 0);
                let deletes =
                    Deletes::Positions { data_file: path, place: data.place, positions, is_named };
                change.deletes = Some((self.path(), deletes));
            }
            _ => {
                change.includes_position_deletes = self.rng.u8(..4) > 0;
                // Writers that race should often meet at one file.
                let hot = read.files.iter().max_by_key(|(_, data)| data.rows.len()).unwrap();
                for (path, data) in [(&path, data), hot] {
                    let mut marks = self.positions(data);
                    marks.extend(data.listed.iter().filter(|_| change.includes_position_deletes));
                    marks.extend((self.rng.u8(..40) == 0).then_some(data.rows.len() as u64));
                    change.marks.insert(path.clone(), marks);
                }
            }
        }
        if is_update {
            self.add_somewhere(&mut change);
        }
        change
    }

    /// Rewrites some files of one partition, now and then into another spec.
    fn compaction(&mut self, read: &State, from: Place) -> Change {
        let allows_equality_deletes = self.rng.bool();
        let mut change =
            Change { is_compaction: true, allows_equality_deletes, ..Change::default() };
        let inputs = read.files.iter().filter(|(_, data)| data.place == from).take(3);
        change.removes.extend(inputs.clone().map(|(path, _)| path.clone()));
        let mut rows = Vec::from_iter(inputs.flat_map(|(_, data)| data.live()).map(|it| it.1));
        let to = Some(self.place()).filter(|to| to.0 != from.0).unwrap_or(from);
        // Equality deletes are only sound if a key stays within its spec.
        rows.iter_mut().filter(|_| to != from).for_each(|row| row.key = self.next());
        let second = rows.split_off(self.rng.usize(..=rows.len()));
        [rows, second].into_iter().for_each(|rows| self.add(&mut change, to, rows));
        change
    }

    fn add_somewhere(&mut self, change: &mut Change) {
        let serials = (0..self.rng.u8(1..7)).map(|_| self.next());
        let rows = serials.map(|serial| Row { key: serial, serial }).collect();
        let place = self.place();
        self.add(change, place, rows);
    }

    fn add(&mut self, change: &mut Change, place: Place, rows: Vec<Row>) {
        if !rows.is_empty() {
            change.adds.insert(self.path(), Data { place, rows, ..Data::default() });
        }
    }

    fn place(&mut self) -> Place {
        match self.rng.i32(0..=self.last_spec) {
            UNPARTITIONED => (UNPARTITIONED, None),
            spec_id => (spec_id, pick(&mut self.rng, &[None, Some(-1), Some(300)])),
        }
    }

    fn positions(&mut self, data: &Data) -> BTreeSet<u64> {
        (0..self.rng.u8(1..3)).map(|_| self.rng.u64(..data.rows.len() as u64)).collect()
    }

    fn path(&mut self) -> String {
        format!("file-{}", self.next())
    }

    fn next(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    pub(super) fn transaction(&mut self, change: &Change, read: &State) -> Tx {
        let mut tx = adding(change.adds.iter().map(|(path, it)| at(path, it.rows.len(), it.place)));
        tx = match &change.deletes {
            Some((path, Deletes::Keys(place, _))) => {
                tx.add_file(equality_deletes(at(path, 1, *place)))
            }
            Some((path, Deletes::Positions { data_file, place, positions, is_named })) => {
                let file = position_deletes(at(path, positions.len(), *place));
                tx.add_file(match is_named {
                    true => file.with_referenced_data_file(data_file.clone()),
                    false => file,
                })
            }
            None => &mut tx,
        }
        .clone();
        change.removes.iter().for_each(|path| _ = tx.remove_file(self.name(path, read)));
        for (path, marks) in &change.marks {
            marks.iter().for_each(|&mark| _ = tx.add_dv(self.name(path, read), rows([mark])));
            if change.includes_position_deletes {
                tx.includes_position_deletes(path);
            }
        }
        if change.is_compaction {
            tx.mark_compaction();
        }
        if change.allows_equality_deletes {
            tx.allow_new_equality_deletes();
        }
        tx
    }

    /// Names a file by its path alone, with its partition, or with any partition.
    fn name(&mut self, path: &str, read: &State) -> FileRef {
        match (self.rng.u8(..4), read.files.get(path)) {
            (0, _) | (_, None) => path.into(),
            (1, _) => (&at(path, 0, self.place())).into(),
            (_, Some(data)) => (&at(path, 0, data.place)).into(),
        }
    }
}

fn at(path: &str, rows: usize, (spec_id, value): Place) -> File {
    let partition = (spec_id != UNPARTITIONED).then_some(value.map(Value::from));
    DataFile::new(path.to_owned(), FileFormat::Parquet, rows as i64, 100 + rows as i64)
        .with_spec_id(spec_id)
        .with_partition(partition)
}
