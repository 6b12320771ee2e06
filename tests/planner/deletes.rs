//! Which delete files a task gets.

use fastrand::Rng;
use iceberg_manifest::*;

use crate::support::*;

/// A file of any content, and all that decides what it applies to.
#[derive(Clone, Debug)]
struct Model {
    path: String,
    kind: Kind,
    sequence_number: i64,
    spec: usize,
    partition: Option<f32>,
    /// What each of the two key columns holds, if the file has metrics.
    keys: Option<[Vec<Option<f64>>; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Data,
    Positions(Option<String>),
    Vector(String),
    Equality(Vec<i32>),
}

/// The first and last partition nothing. Those between look alike, but are different specs.
const SPECS: [&str; 4] = ["", "identity p", "identity p", "void p"];

impl Model {
    fn random(
        rng: &mut Rng,
        earlier: &[Self],
        sequence_number: i64,
        spec: usize,
        vectors: bool,
    ) -> Self {
        let key = |rng: &mut Rng| {
            let near = f64::from(rng.i8(-3..4));
            let value = |rng: &mut Rng| {
                let further = near + f64::from(rng.u8(..3));
                pick(
                    rng,
                    &[None, Some(f64::NAN), Some(-near), Some(near), Some(near), Some(further)],
                )
            };
            (0..rng.usize(1..3)).map(|_| value(rng)).collect()
        };
        let partition = pick(rng, &[None, Some(0.0), Some(-0.0), Some(f32::NAN), Some(-f32::NAN)]);
        let partition = partition.filter(|_| SPECS[spec] == "identity p");
        let keys = (rng.u8(..6) > 0).then(|| [key(rng), key(rng)]);
        let mut model = Self {
            path: earlier.len().to_string(),
            kind: Kind::Data,
            sequence_number,
            spec,
            partition,
            keys,
        };
        let target = rng.choice(Vec::from_iter(
            earlier.iter().filter(|m| m.kind == Kind::Data && m.spec == spec),
        ));
        model.kind = match (rng.u8(..8), target) {
            (0, _) if !vectors => Kind::Positions(None),
            (1, Some(data)) => {
                model.partition = data.partition;
                let vector = Kind::Vector(data.path.clone());
                match vectors {
                    false => Kind::Positions(Some(data.path.clone())),
                    true if earlier.iter().any(|other| other.kind == vector) => Kind::Data,
                    true => vector,
                }
            }
            (2..5, _) => Kind::Equality(pick(rng, &[&[1][..], &[1], &[2], &[2, 1]]).into()),
            _ => Kind::Data,
        };
        // Compaction writes files with the number that it read at.
        if model.kind == Kind::Data && rng.u8(..4) == 0 {
            model.sequence_number = rng.i64(1..=sequence_number);
        }
        model
    }

    fn entry(&self, rng: &mut Rng, snapshot_id: i64) -> ManifestEntry<'static> {
        const FILE_PATH: i32 = 2_147_483_546;
        let columns = || self.keys.iter().flatten().zip(1..);
        let counts = |counted: fn(&Option<f64>) -> bool| {
            columns().map(move |(key, id)| (id, key.iter().filter(|x| counted(x)).count() as i64))
        };
        let bounds = |end: usize| {
            columns().filter_map(move |(key, id)| Some((id, span(key)?[end].to_le_bytes())))
        };
        let keyed = file(&self.path)
            .with_value_counts(counts(|_| true))
            .with_null_value_counts(counts(Option::is_none))
            .with_nan_value_counts(counts(|x| x.is_some_and(f64::is_nan)))
            .with_lower_bounds(bounds(0))
            .with_upper_bounds(bounds(1));
        let positions = position_deletes(file(&self.path));
        let between = |lower: &str, upper: &str| {
            positions
                .clone()
                .with_lower_bounds([(FILE_PATH, lower)])
                .with_upper_bounds([(FILE_PATH, upper)])
        };
        let file = match &self.kind {
            Kind::Data => keyed,
            Kind::Equality(ids) => equality_deletes(keyed).with_equality_ids(ids.clone()),
            Kind::Positions(None) => between("0", "99"),
            Kind::Positions(Some(data)) if rng.bool() => between(data, data),
            Kind::Positions(Some(data)) => positions.with_referenced_data_file(data.clone()),
            Kind::Vector(data) => vector(&self.path, 4, data),
        };
        let file = file.with_partition((self.spec > 0).then_some(self.partition.map(Value::Float)));
        ManifestEntry::added(snapshot_id, file).with_sequence_number(self.sequence_number)
    }

    fn applies_to(&self, data: &Self, all: &[Self]) -> bool {
        let partition = |model: &Self| (model.spec, format!("{:?}", model.partition));
        let (same_partition, global) =
            (partition(self) == partition(data), SPECS[self.spec] != "identity p");
        let has_vector = all.iter().any(|other| other.kind == Kind::Vector(data.path.clone()));
        let positions = data.sequence_number <= self.sequence_number && !has_vector;
        match &self.kind {
            Kind::Data => false,
            Kind::Vector(path) => *path == data.path,
            Kind::Positions(Some(path)) => positions && *path == data.path,
            Kind::Positions(None) => positions && same_partition,
            Kind::Equality(ids) => {
                let meets = |&id: &i32| match (&self.keys, &data.keys) {
                    (Some(ours), Some(theirs)) => {
                        may_share(&ours[id as usize - 1], &theirs[id as usize - 1])
                    }
                    _ => true,
                };
                data.sequence_number < self.sequence_number
                    && (global || same_partition)
                    && ids.iter().all(meets)
            }
        }
    }
}

fn span(key: &[Option<f64>]) -> Option<[f64; 2]> {
    let numbers = || key.iter().flatten().copied().filter(|x| !x.is_nan());
    Some([numbers().reduce(f64::min)?, numbers().reduce(f64::max)?])
}

/// Whether the metrics of two columns leave room for a value that is in both.
fn may_share(a: &[Option<f64>], b: &[Option<f64>]) -> bool {
    let nans = |key: &[Option<f64>]| key.iter().flatten().any(|x| x.is_nan());
    // Counts show that a column has no number only if it is all null or all NaN.
    let numbers = |key: &[Option<f64>]| {
        span(key)
            .or((key.contains(&None) && nans(key)).then_some([f64::NEG_INFINITY, f64::INFINITY]))
    };
    let overlap = numbers(a).zip(numbers(b)).is_some_and(|(a, b)| a[0] <= b[1] && b[0] <= a[1]);
    (a.contains(&None) && b.contains(&None)) || (nans(a) && nans(b)) || overlap
}

#[test]
fn tasks_get_the_deletes_that_a_naive_matcher_finds() {
    let mut attached = 0;
    for_seeds(20, |rng| {
        let mut builder = TableBuilder::new(V2, "a double; b double; p float");
        let specs = SPECS.map(|fields| builder.partition_by(fields).spec.clone());
        let mut all: Vec<Model> = Vec::new();
        for number in 1..=6 {
            if number == 4 {
                builder.upgrade(V3).evolve("a double; b double; p double");
            }
            for _ in 0..2 {
                let (spec, first) = (rng.usize(..SPECS.len()), all.len());
                (0..8).for_each(|_| all.push(Model::random(rng, &all, number, spec, number >= 4)));
                let entries = all[first..].iter().map(|model| model.entry(rng, number));
                let (data, deletes): (Vec<_>, Vec<_>) =
                    entries.partition(|entry| entry.data_file().content() == FileContent::Data);
                builder.spec = specs[spec].clone();
                builder.add_entries(data).add_entries(deletes);
            }
            builder.commit();
        }
        let table = builder.table();
        let sources = Sources::of(&table);
        for filter in ["a < 2", "p = 1 OR b IS NULL"] {
            sources.plan(scan(&table, filter).keep_statistics([2]));
        }
        let tasks = sources.plan(table.scan().threads(1));
        let data = Vec::from_iter(all.iter().filter(|model| model.kind == Kind::Data));
        assert_eq!(tasks.len(), data.len());
        for (task, data) in tasks.iter().zip(data) {
            let mut expected = Vec::from_iter(
                all.iter().filter(|model| model.applies_to(data, &all)).map(|model| &*model.path),
            );
            expected.sort_unstable();
            assert_eq!(delete_paths(task), expected, "{data:?} among {all:?}");
            attached += expected.len();
        }
    });
    assert!(attached > 1000, "{attached}");
}

#[test]
fn a_filter_drops_an_equality_delete_by_its_keys_but_not_by_its_other_columns() {
    let bounds = || [(1, 5_i32.to_le_bytes()), (2, 5_i32.to_le_bytes())];
    let deletes =
        equality_deletes(file("e")).with_lower_bounds(bounds()).with_upper_bounds(bounds());
    let table = TableBuilder::new(V2, "key int; other int")
        .add([file("a")])
        .commit()
        .add([deletes])
        .commit()
        .table();
    let cache = ManifestCache::new(1 << 20);
    for (filter, deletes) in [("key = 5", 1), ("key = 6", 0), ("other = 5", 1), ("other = 6", 1)] {
        assert_eq!(
            plan(scan(&table, filter).cache(&cache))[0].deletes().count(),
            deletes,
            "{filter}"
        );
    }
}

#[test]
fn keys_are_compared_across_a_promotion_and_after_their_column_is_dropped() {
    let mut builder = TableBuilder::new(V2, "key int");
    builder.add([bounded("a", -2, 2)]).commit().evolve("key long");
    builder
        .add([bounded("near", -9_i64, -2), bounded("far", 3_i64, 1 << 40)].map(equality_deletes))
        .commit();
    assert_eq!(delete_paths(&plan(builder.table().scan())[0]), ["near"]);
    builder.evolve("other string").json["schemas"][2]["fields"][0]["id"] = 2.into();
    assert_eq!(delete_paths(&plan(builder.table().scan())[0]), ["near"]);
}

#[test]
fn the_metrics_of_a_file_without_a_row_count_rule_out_no_delete() {
    let imported = DataFile::new("a", FileFormat::Parquet, -1, 9).with_upper_bounds([(1, [0; 4])]);
    let mut builder = TableBuilder::new(V2, "key int");
    builder.add([imported]).commit().add([equality_deletes(bounded("e", 5, 6))]).commit();
    assert_eq!(delete_paths(&plan(builder.table().scan())[0]), ["e"]);
}

#[test]
fn removed_files_are_neither_planned_nor_attached() {
    let mut builder = TableBuilder::new(V3, "id long");
    let removed = |file| {
        ManifestEntry::new(Status::Deleted, file).with_snapshot_id(1).with_sequence_number(1)
    };
    builder.add_entries([removed(file("a")), ManifestEntry::added(1, file("b"))]);
    builder.add_entries([
        removed(vector("old", 4, "b")),
        ManifestEntry::added(1, vector("new", 4, "b")),
    ]);
    let tasks = plan(builder.commit().table().scan());
    assert_eq!((tasks.len(), delete_paths(&tasks[0])), (1, vec!["new"]));
}

#[test]
fn two_vectors_for_a_file_or_one_older_than_it_fail_the_plan() {
    let mut builder = TableBuilder::new(V3, "id long");
    builder.add([file("a")]).add([vector("v", 4, "a"), vector("v", 44, "a")]).commit();
    assert_error(
        try_plan(builder.table().scan()),
        ErrorKind::Corrupt,
        "\"a\" has two deletion vectors",
    );

    let mut builder = TableBuilder::new(V3, "id long");
    builder.add([vector("v", 4, "a")]).commit().add([file("a")]).commit();
    assert_error(try_plan(builder.table().scan()), ErrorKind::Corrupt, "vector of \"a\" is older");
}

#[test]
fn many_deletes_with_scattered_composite_keys_match_as_they_do_one_by_one() {
    type Keys = [[i64; 2]; 2];
    let keyed = |path: usize, keys: Keys| {
        let bounds = |end: usize| [1, 2].map(|id| (id, keys[id as usize - 1][end].to_le_bytes()));
        file(format!("{path:04}")).with_lower_bounds(bounds(0)).with_upper_bounds(bounds(1))
    };
    for_seeds(6, |rng| {
        let widths = [(); 4].map(|()| pick(rng, &[1, 30, 2000]));
        let mut keys = |widths: &[i64]| -> Keys {
            [0, 1]
                .map(|column| (rng.i64(0..1000), rng.i64(0..widths[column])))
                .map(|(start, width)| [start, start + width])
        };
        let mut builder = TableBuilder::new(V2, "a! long; b! long");
        let (mut data, mut deletes) = (Vec::new(), Vec::new());
        for commit in 0..10 {
            let new_data = Vec::from_iter((0..5).map(|n| (5 * commit + n, keys(&widths[..2]))));
            let new = Vec::from_iter((0..60).map(|n| (60 * commit + n, keys(&widths[2..]))));
            let by_keys = |&(n, keys)| equality_deletes(keyed(n, keys)).with_equality_ids([1, 2]);
            builder.add(new_data.iter().map(|&(n, keys)| keyed(n, keys)));
            builder.add(new.iter().map(by_keys)).commit();
            data.extend(new_data);
            deletes.extend(new);
        }
        let tasks = plan(builder.table().scan().threads(1));
        assert_eq!(tasks.len(), data.len());
        for (task, (number, ours)) in tasks.iter().zip(data) {
            let applies = |(delete, theirs): &&(usize, Keys)| {
                delete / 60 > number / 5
                    && ours.iter().zip(theirs).all(|(a, b)| a[0] <= b[1] && b[0] <= a[1])
            };
            let expected = deletes.iter().filter(applies).map(|(n, _)| format!("{n:04}"));
            assert_eq!(delete_paths(task), Vec::from_iter(expected));
            assert!(task.deletes().is_sorted_by_key(ManifestEntry::sequence_number));
        }
    });
}
