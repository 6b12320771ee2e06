//! A table as plain rows, and what a change does to them. It has no manifests and no delete files,
//! and never compares sequence numbers.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::*;

/// Equality deletes go by the key, which an upsert uses again. The serial number is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Row {
    pub(super) key: u32,
    pub(super) serial: u32,
}

/// A spec id, and the value of `p` unless the spec is [`UNPARTITIONED`].
pub(super) type Place = (i32, Option<i32>);

pub(super) const UNPARTITIONED: i32 = 1;

#[derive(Clone, Debug, Default)]
pub(super) struct Data {
    pub(super) place: Place,
    pub(super) rows: Vec<Row>,
    /// The positions that are deleted, by any means, by position delete files, and by the vector.
    pub(super) dead: BTreeSet<u64>,
    pub(super) listed: BTreeSet<u64>,
    pub(super) marked: BTreeSet<u64>,
    /// How many delete files of each kind a reader must open for it.
    pub(super) position_files: usize,
    pub(super) equality_files: usize,
    /// The data and file sequence numbers that its entry should have.
    pub(super) numbers: (i64, i64),
}

impl Data {
    pub(super) fn live(&self) -> impl Iterator<Item = (u64, Row)> {
        (0..).zip(self.rows.iter().copied()).filter(|(position, _)| !self.dead.contains(position))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub(super) files: BTreeMap<String, Data>,
    pub(super) sequence_number: i64,
    /// The places of the position delete files that name no one data file, with their commits'
    /// numbers. Output that is dated back to before one must open it.
    pub(super) broad: Vec<(Place, i64)>,
}

#[derive(Clone, Debug)]
pub(super) enum Deletes {
    Keys(Place, u32),
    Positions { data_file: String, place: Place, positions: BTreeSet<u64>, is_named: bool },
}

#[derive(Clone, Debug, Default)]
pub(super) struct Change {
    pub(super) adds: BTreeMap<String, Data>,
    pub(super) removes: BTreeSet<String>,
    pub(super) marks: BTreeMap<String, BTreeSet<u64>>,
    pub(super) deletes: Option<(String, Deletes)>,
    pub(super) includes_position_deletes: bool,
    pub(super) is_compaction: bool,
    pub(super) allows_equality_deletes: bool,
}

impl Change {
    /// The kinds of error that the change deserves on `now`, if it was made from `read`.
    pub(super) fn faults(
        &self,
        version: FormatVersion,
        read: &State,
        now: &State,
    ) -> Vec<ErrorKind> {
        let (mut invalid, mut conflict) = (version < V3 && !self.marks.is_empty(), false);
        let mut listed = Vec::new();
        match &self.deletes {
            Some((_, Deletes::Keys(..))) => invalid |= version == V1,
            Some((_, Deletes::Positions { data_file, place, is_named, .. })) => {
                invalid |= version != V2;
                let may_hit =
                    |path, data: &Data| path == data_file || (!is_named && data.place == *place);
                listed.extend(read.files.iter().filter(|it| may_hit(it.0, it.1)).map(|it| it.0));
            }
            None => {}
        }
        let adds_data = !self.adds.is_empty();
        let marked = self.marks.keys().filter(|path| !self.adds.contains_key(*path));
        for path in self.removes.iter().chain(marked).chain(listed) {
            let (Some(was), Some(is)) = (read.files.get(path), now.files.get(path)) else {
                *(if read.files.contains_key(path) { &mut conflict } else { &mut invalid }) = true;
                continue;
            };
            let has_equality = is.equality_files > was.equality_files;
            let has_positions = is.position_files > was.position_files;
            if let Some(marks) = self.marks.get(path) {
                let size = is.rows.len();
                invalid |= marks.last() >= Some(&(size as u64));
                invalid |=
                    is.position_files > 0 && !self.includes_position_deletes && marks.len() < size;
                conflict |= has_positions && (adds_data || self.includes_position_deletes);
                let is_twice = !(&is.marked - &was.marked).is_disjoint(marks);
                conflict |= adds_data && (has_equality || is_twice);
            } else if adds_data {
                let one_spec = |data: &Data| {
                    self.removes.iter().all(|path| read.files[path].place.0 == data.place.0)
                };
                let is_spared = self.allows_equality_deletes && self.adds.values().all(one_spec);
                conflict |=
                    has_positions || is.marked != was.marked || (has_equality && !is_spared);
            }
        }
        [(invalid, InvalidInput), (conflict, Conflict)]
            .iter()
            .filter(|it| it.0)
            .map(|it| it.1)
            .collect()
    }

    /// The state after a change without faults, which gets this sequence number.
    pub(super) fn apply(&self, read: &State, now: &State, sequence_number: i64) -> State {
        let mut next = State { sequence_number, ..now.clone() };
        next.files.retain(|path, _| !self.removes.contains(path));
        if let Some((_, Deletes::Keys(place, key))) = &self.deletes {
            let reaches = |data: &&mut Data| place.0 == UNPARTITIONED || data.place == *place;
            for data in next.files.values_mut().filter(reaches) {
                data.dead
                    .extend((0..).zip(&data.rows).filter(|it| it.1.key == *key).map(|it| it.0));
                data.equality_files += 1;
            }
        }
        for (path, data) in &self.adds {
            let mut data = Data { numbers: (sequence_number, sequence_number), ..data.clone() };
            if self.is_compaction {
                // Rows only move, so one that has been deleted meanwhile stays deleted.
                let live = self.removes.iter().flat_map(|path| now.files[path].live());
                let live = BTreeSet::from_iter(live.map(|(_, row)| row.serial));
                let gone = (0..).zip(&data.rows).filter(|(_, row)| !live.contains(&row.serial));
                data.dead = gone.map(|(position, _)| position).collect();
                data.numbers.0 = read.sequence_number;
                let is_later = |it: &&(Place, i64)| it.0 == data.place && it.1 >= data.numbers.0;
                data.position_files = now.broad.iter().filter(is_later).count();
            }
            next.files.insert(path.clone(), data);
        }
        if let Some((_, Deletes::Positions { data_file, place, positions, is_named })) =
            &self.deletes
        {
            next.broad.extend((!is_named).then_some((*place, sequence_number)));
            for (path, data) in &mut next.files {
                if path == data_file {
                    data.dead.extend(positions);
                    data.listed.extend(positions);
                }
                let opens = path == data_file || (!is_named && data.place == *place);
                data.position_files += usize::from(opens);
            }
        }
        for (path, marks) in &self.marks {
            let data = next.files.get_mut(path).unwrap();
            data.dead.extend(marks);
            data.marked.extend(marks);
            data.position_files = 0;
            if data.marked.len() == data.rows.len() {
                next.files.remove(path);
            }
        }
        next
    }
}
