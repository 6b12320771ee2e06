//! Any bytes as a series of transactions, on a table whose metadata the input may also replace.
//!
//! The input is the choices that make the transactions, and optionally [`SEPARATOR`] and the JSON of
//! the table's third version.

use std::collections::BTreeMap;

use arbitrary::Unstructured;
use iceberg_manifest::*;

use crate::VERSIONS;
use crate::support::{
    Fixture, Tx, adding, deletes_for, equality_deletes, file, metadata_file, partitioned, rows,
};
use crate::tables::try_plan;

const SEPARATOR: &[u8] = b"\xf7json";

const PROPERTIES: [&str; 7] = [
    "commit.manifest.min-count-to-merge",
    "commit.manifest.target-size-bytes",
    "commit.manifest-merge.enabled",
    "write.manifest.compression-level",
    "write.metadata.previous-versions-max",
    "write.metadata.delete-after-commit.enabled",
    "write.metadata.compression-codec",
];

/// The rows that vectors have deleted from each live data file.
type Contents = BTreeMap<String, Vec<u64>>;

fn start(version: FormatVersion) -> Fixture {
    let table = Fixture::partitioned(version, "int");
    table.commit(adding([partitioned("0", 0), partitioned("1", 1)]));
    table
}

/// Random choices, alone and with the metadata of each format version.
pub fn seeds(random: &mut fastrand::Rng) -> Vec<Vec<u8>> {
    let seed = |index: u8| {
        let mut input = vec![0; 100];
        random.fill(&mut input);
        input[0] = index % 3;
        if index < 3 {
            let json = start(VERSIONS[usize::from(index)]).json().to_string();
            input.extend([SEPARATOR, json.as_bytes()].concat());
        }
        input
    };
    (0..30).map(seed).collect()
}

/// Returns the number of commits that were accepted.
pub fn check(input: &[u8]) -> usize {
    let split = input.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
    let mut choices = Unstructured::new(&input[..split.unwrap_or(input.len())]);
    let table = start(pick(&mut choices, &VERSIONS));
    let Some(split) = split else { return run(&table, &mut choices, true) };
    table.store.put(&metadata_file("v3.metadata.json"), &input[split + SEPARATOR.len()..]);
    run(&table, &mut choices, false)
}

fn run(table: &Fixture, choices: &mut Unstructured<'_>, is_sound: bool) -> usize {
    let (mut accepted, mut history) = (0, vec![None]);
    for step in 0..8 {
        if choices.is_empty() {
            break;
        }
        if is_sound && pick(choices, &[false, false, false, true]) {
            let value = pick(choices, &["1", "2", "0", "-1", "true", "gzip", "x"]);
            table.set(pick(choices, &PROPERTIES), value);
        }
        let tx = transaction(choices, step, &history);
        let (files, before) = (table.store.locations(), contents(table));
        match table.try_commit(&tx) {
            // Nothing else writes, so there is no race and no doubt about the outcome.
            Err(error) => {
                assert_ne!(error.kind(), ErrorKind::CommitStateUnknown, "{error}");
                assert_eq!(table.store.locations(), files, "files are left after {error:?}");
            }
            Ok(snapshot) => {
                let (id, after) = (snapshot.snapshot_id(), table.table());
                assert_eq!(
                    after.metadata().current_snapshot().map(Snapshot::snapshot_id),
                    Some(id)
                );
                if is_sound {
                    let findings = after.verify(id).unwrap().findings;
                    assert!(
                        findings.iter().all(|it| it.severity != Severity::Error),
                        "{findings:?}"
                    );
                    assert_eq!(contents(table).unwrap(), expected(before.unwrap(), &tx));
                }
                history.push(Some(id));
                accepted += 1;
            }
        }
    }
    accepted
}

pub(crate) fn pick<T: Copy>(choices: &mut Unstructured<'_>, options: &[T]) -> T {
    *choices.choose(options).unwrap_or(&options[0])
}

/// A file's partition follows from its name, so that most changes to it are valid.
fn transaction(choices: &mut Unstructured<'_>, step: i32, history: &[Option<i64>]) -> Tx {
    let mut tx = Tx::new();
    for part in 0..pick(choices, &[1, 1, 2, 3, 0]) {
        let number = pick(choices, &[0, 1, 2, 3, 4, 5]);
        let (path, tuple) = (number.to_string(), [Some(Value::Int(number % 2))]);
        let delete_path = format!("delete-{step}-{part}");
        match pick(choices, &[0, 0, 0, 1, 2, 2, 3, 4, 5, 6, 7]) {
            0 => tx.add_file(file(path).with_partition(tuple)),
            1 => tx.remove_file(&*path),
            2 => tx.add_dv(&*path, rows(pick(choices, &[0, 3, 9])..pick(choices, &[1, 4, 10, 11]))),
            3 => tx.add_file(equality_deletes(file(delete_path)).with_partition(tuple)),
            4 => tx.add_file(deletes_for(&delete_path, &path).with_partition(tuple)),
            5 => tx.set_read_snapshot(pick(choices, history)).includes_position_deletes(path),
            6 => tx.mark_compaction(),
            _ => {
                let (column, count) = (pick(choices, &[1, 2, 9]), pick(choices, &[10, 0, -1, 11]));
                let [lower, upper] = [(); 2].map(|()| {
                    let width = pick(choices, &[8, 4, 3]);
                    [(column, choices.bytes(width).unwrap_or_default().to_vec())]
                });
                let file =
                    file(path).with_partition(tuple).with_null_value_counts([(column, count)]);
                tx.add_file(file.with_lower_bounds(lower).with_upper_bounds(upper))
            }
        };
    }
    // A path that is added twice has no single set of deleted rows to compare.
    tx.check_adds();
    tx
}

fn contents(table: &Fixture) -> Result<Contents> {
    let table = table.catalog.load_table(&table.id)?;
    let describe = |task: &FileScanTask| {
        let vector = task.load_deletion_vector(table.storage())?.unwrap_or_default();
        Ok((task.data_file().file_path().to_owned(), vector.iter().take(100).collect()))
    };
    try_plan(table.scan().threads(1))?.iter().map(describe).collect()
}

fn expected(mut contents: Contents, tx: &Tx) -> Contents {
    for added in tx.adds().iter().filter(|file| file.content() == FileContent::Data) {
        contents.insert(added.file_path().into(), Vec::new());
    }
    for (path, vector) in tx.dvs() {
        let Some(deleted) = contents.get_mut(path) else { continue };
        *deleted = rows(deleted.iter().copied().chain(vector.iter())).iter().collect();
    }
    // Every file has ten rows, and goes with the last of them.
    contents.retain(|path, deleted| deleted.len() < 10 && tx.removes().all(|it| it != path));
    contents
}
