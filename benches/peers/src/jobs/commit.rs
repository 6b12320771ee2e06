//! Committing one change, from reading the table's metadata file to writing the next.

use std::fs;
use std::path::{Path, PathBuf};

use iceberg_manifest::WriteOptions;
use serde_json::Value as Json;

use super::{Outcome, Table, save, scratch};
use crate::library::Library::{self, Iceberg, Java, Ours, PyIceberg};
use crate::protocol::{Answer, Round, Task, UNIQUE_METADATA};
use crate::race::{self, Entrant};
use crate::workload::{Result, Workload};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    RemoveFile,
    RemovePath,
    Append,
}

impl Change {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::RemoveFile => "remove-file",
            Self::RemovePath => "remove-path",
            Self::Append => "append",
        }
    }

    fn caption(self) -> &'static str {
        match self {
            Self::RemoveFile => {
                "Remove one file, given the file as a scan returned it. The other peers remove files only by a filter."
            }
            Self::RemovePath => "Remove one file, given only its path.",
            Self::Append => "Fast-append one file.",
        }
    }
}

pub(super) fn run(table: &Table, change: Change) -> Result<Outcome> {
    let (mut task, expected) = match change {
        Change::Append => append(table)?,
        _ => remove(table, change == Change::RemovePath)?,
    };
    let expected = &expected;
    let peers: &[Library] =
        if change == Change::Append { &[Java, Iceberg, PyIceberg] } else { &[Java] };
    let committers =
        [(Ours, true), (Ours, false)].into_iter().chain(peers.iter().map(|&it| (it, false)));
    let contenders = committers.map(|(library, flushes)| {
        if let Task::Append { flush, .. } | Task::Remove { flush, .. } = &mut task {
            *flush = flushes;
        }
        let mut entrant = Entrant::start(library, &task, table.workload.files)?;
        if library == Ours && !flushes {
            entrant.row.setting = "unflushed, like the peers".into();
        }
        // Answers come from the new snapshot's summary, so once see what its manifests hold.
        entrant.ask(|process| {
            let folder = fresh_copy(table, library)?;
            process.play(&Round { folder: Some(folder.clone()), ..Round::default() })?;
            live_files(&folder)?.must_be(expected)
        })?;
        Ok(entrant.judged_by(move |process, _| {
            let round = Round { folder: Some(fresh_copy(table, library)?), ..Round::default() };
            let (answer, cost) = process.play(&round)?;
            answer.must_be(expected).map(|()| cost)
        }))
    });
    let rows = race::run(contenders.collect::<Result<_>>()?)?;
    Ok(Outcome { rows, caption: change.caption().into() })
}

/// Adding a file from another seed, and what the table then holds.
fn append(table: &Table) -> Result<(Task, Answer)> {
    let mut other = Workload::new(table.workload.shape, 0.0)?;
    other.seed = table.workload.seed + 1;
    other.data_location.clone_from(&table.workload.data_location);
    let (manifest, mut bytes) = (other.manifests().next().ok_or("no manifest")?, Vec::new());
    drop(manifest.write(&mut bytes, &other.metadata()?, &WriteOptions::new())?);
    let added = manifest.files.iter().map(|file| file.record_count);
    let counts = table.files().map(|file| file.record_count).chain(added);
    Ok((Task::Append { manifests: save(&[bytes])?, flush: false }, Answer::tally(counts.map(Ok))?))
}

/// Removing a file from the middle of the middle manifest, and what the table then holds.
fn remove(table: &Table, by_path: bool) -> Result<(Task, Answer)> {
    let middle = table.manifests.len() / 2;
    let number = middle * table.manifests[0].1.len() + table.manifests[middle].1.len() / 2;
    let mut files = table.workload.manifests().flat_map(|manifest| manifest.files);
    let path = files.nth(number).ok_or("no file")?.path;
    let others = table.files().enumerate().filter(|(each, _)| *each != number);
    let expected = Answer::tally(others.map(|(_, file)| Ok(file.record_count)))?;
    Ok((Task::Remove { metadata: table.metadata.clone(), path, by_path, flush: false }, expected))
}

/// A table with a metadata file and a location of its own. It shares the manifests and their list,
/// which no commit changes.
fn fresh_copy(table: &Table, library: Library) -> Result<PathBuf> {
    let folder = scratch("table")?;
    let mut metadata: Json = serde_json::from_slice(&fs::read(&table.metadata)?)?;
    metadata["location"] = serde_json::to_value(&folder)?;
    // Merging manifests is a job of its own.
    metadata["properties"]["commit.manifest-merge.enabled"] = "false".into();
    fs::create_dir(folder.join("metadata"))?;
    let name =
        if matches!(library, Ours | Java) { "metadata/v1.metadata.json" } else { UNIQUE_METADATA };
    fs::write(folder.join(name), metadata.to_string())?;
    Ok(folder)
}

fn live_files(folder: &Path) -> Result<Answer> {
    let tasks = iceberg_manifest::Table::open(folder)?.scan().plan()?;
    Answer::tally(tasks.map(|task| Ok(task?.data_file().record_count())))
}
