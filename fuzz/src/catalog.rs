//! Any bytes as the file names, the hint, the faults and the races of a directory catalog.
//!
//! The input is lines: the choices, the hint, and the names of further metadata files.

use std::io;
use std::sync::{Arc, Mutex};

use arbitrary::Unstructured;
use iceberg_manifest::*;

use crate::VERSIONS;
use crate::commit::pick;
use crate::support::{Fixture, LOCATION, Moment, adding, file, metadata_file};

/// The name of each commit, and how it ended.
type Outcomes = Arc<Mutex<Vec<(String, Result<(), ErrorKind>)>>>;

/// Each kind of name and hint, and random faults and races on a plain table.
pub fn seeds(random: &mut fastrand::Rng) -> Vec<Vec<u8>> {
    let uuid = "3f0c9a52-7d41-4b6e-9c1a-52e8d07b64f3";
    let folders = [
        "1\nv2.gzip.metadata.json".to_owned(),
        "99\nv2.gz.metadata.json\nv3.metadata.json.gz\n.version-hint.text.crc".to_owned(),
        format!("1\nv00002-{uuid}.metadata.json\n00002-{uuid}.metadata.json"),
        format!("{uuid}\n{uuid}.metadata.json\nlatest.metadata.json"),
    ];
    let seed = |folder: &str| {
        let choices = std::iter::repeat_with(|| random.u8(b'\n' + 1..)).take(150);
        choices.chain(format!("\n{folder}").bytes()).collect()
    };
    folders.iter().map(String::as_str).chain(["1"; 20]).map(seed).collect()
}

/// Returns the number of commits that were acknowledged.
pub fn check(input: &[u8]) -> usize {
    let mut lines = input.split(|&byte| byte == b'\n');
    let mut choices = Unstructured::new(lines.next().unwrap_or_default());
    let definition =
        TableDefinition::new(pick(&mut choices, &VERSIONS), crate::tables::schema("id long"))
            .property("write.manifest.compression-codec", "uncompressed")
            .property("write.metadata.previous-versions-max", pick(&mut choices, &["1", "2"]))
            .property(
                "write.metadata.delete-after-commit.enabled",
                pick(&mut choices, &["true", "false"]),
            );
    let table = Fixture::create(definition);
    let first = table.store.get(&metadata_file("v1.metadata.json"));
    lines.next().inspect(|hint| table.store.put(&metadata_file("version-hint.text"), *hint));
    for name in lines.take(6).filter_map(|name| str::from_utf8(name).ok()) {
        if !name.contains('/') {
            table.store.put(&metadata_file(name), &*first);
        }
    }

    let outcomes = Outcomes::default();
    disturb(&table, choices.take_rest().to_vec(), &outcomes);
    (0..3).for_each(|_| commit(&table, &outcomes));
    table.store.unhook();

    let outcomes = outcomes.lock().unwrap();
    let acknowledged = outcomes.iter().filter(|(_, outcome)| outcome.is_ok()).count();
    let loaded = match Table::load(table.store.clone(), LOCATION) {
        Ok(loaded) => loaded,
        Err(error) => {
            assert_eq!(acknowledged, 0, "a table that took a commit fails with {error:?}");
            return 0;
        }
    };
    let state = crate::support::state(&loaded, "main");
    for (name, outcome) in outcomes.iter() {
        let copies = state.split(' ').filter(|path| path == name).count();
        match outcome {
            Ok(()) => assert_eq!(copies, 1, "{name} was acknowledged"),
            Err(ErrorKind::CommitStateUnknown) => assert!(copies <= 1, "{name} is there twice"),
            Err(kind) => assert_eq!(copies, 0, "{name} failed with {kind:?}"),
        }
    }
    acknowledged
}

fn commit(table: &Fixture, outcomes: &Outcomes) {
    let (place, name) = {
        let mut outcomes = outcomes.lock().unwrap();
        let (place, name) = (outcomes.len(), format!("f{}", outcomes.len()));
        outcomes.push((name.clone(), Ok(())));
        (place, name)
    };
    let outcome = table.try_commit(adding([file(name)]));
    outcomes.lock().unwrap()[place].1 = outcome.map(drop).map_err(|error| error.kind());
}

/// Takes a byte of `script` before and after each storage call that is not about a manifest. The
/// byte may fail the call, or run other commits at that point, which are disturbed in turn.
fn disturb(table: &Fixture, script: Vec<u8>, outcomes: &Outcomes) {
    let script = Mutex::new(script.into_iter());
    let (rival, outcomes) = (table.clone(), outcomes.clone());
    table.store.hook(move |moment, (_, location)| {
        let byte = if location.ends_with(".avro") { None } else { script.lock().unwrap().next() };
        match byte.map(|byte| byte % 64) {
            Some(0) => return Err(io::ErrorKind::TimedOut.into()),
            Some(1) if moment == Moment::Before => return Err(io::ErrorKind::StorageFull.into()),
            Some(count @ 2..=4) if outcomes.lock().unwrap().len() < 12 => {
                (1..count).for_each(|_| commit(&rival, &outcomes));
            }
            _ => {}
        }
        Ok(())
    });
}
