//! Committing one change, from reading the table's metadata file to writing the next.

use std::path::Path;

use iceberg_manifest::WriteOptions;

use super::{Entry, Table, save};
use crate::library::Library::{self, Iceberg, Java, Ours, PyIceberg};
use crate::protocol::{Answer, Remove, Round, Task};
use crate::race::Entrant;
use crate::workload::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    RemoveFile,
    RemovePath,
    RemovePathByIndex,
    Append,
    AppendAndMerge,
}

impl Change {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::RemoveFile => "remove-file",
            Self::RemovePath | Self::RemovePathByIndex => "remove-path",
            Self::Append => "append",
            Self::AppendAndMerge => "append-and-merge",
        }
    }

    fn caption(self) -> &'static str {
        match self {
            Self::RemoveFile => {
                "Remove one file, given the file as a scan returned it. The other peers remove files only by a filter."
            }
            Self::RemovePath | Self::RemovePathByIndex => "Remove one file, given only its path.",
            Self::Append => "Fast-append one file.",
            Self::AppendAndMerge => {
                "Append one file with default properties. No peer races, since Java merges every \
                manifest and the others none."
            }
        }
    }

    fn peers(self) -> &'static [Library] {
        match self {
            Self::Append => &[Java, Iceberg, PyIceberg],
            Self::AppendAndMerge => &[],
            _ => &[Java],
        }
    }
}

pub(super) fn enter(table: &Table, change: Change) -> Result<Entry<'_>> {
    let (mut task, expected) = match change {
        Change::Append | Change::AppendAndMerge => append(table)?,
        _ => remove(table, change)?,
    };
    let note = if change == Change::RemovePathByIndex { &table.index()?.note } else { "" };
    let peers = change.peers().iter().map(|&peer| (peer, "", ""));
    let committers = [(Ours, "flushed", note), (Ours, "unflushed", note)].into_iter().chain(peers);
    let contenders = committers.map(|(library, setting, note)| {
        if let Task::Append { flush, .. } | Task::Remove(Remove { flush, .. }) = &mut task {
            *flush = setting == "flushed";
        }
        let next_round = move || -> Result<_> {
            let folder = table.fresh_copy("table", library, change == Change::AppendAndMerge)?;
            Ok((Round { folder: Some(folder.clone()), ..Round::default() }, folder))
        };
        let mut entrant =
            Entrant::start(library, &task, table.workload.files)?.labelled(setting, note);
        // Answers come from the new snapshot's summary, so once see what its manifests hold.
        entrant.ask(|process| {
            let (round, folder) = next_round()?;
            process.play(&round)?;
            live_files(&folder)?.must_be(&expected)
        })?;
        let expected = expected.clone();
        Ok(entrant.judged_by(move |process| {
            let (answer, cost) = process.play(&next_round()?.0)?;
            answer.must_be(&expected).map(|()| cost)
        }))
    });
    Ok((contenders.collect::<Result<_>>()?, change.caption().into()))
}

/// Adding a file from another seed, and what the table then holds.
fn append(table: &Table) -> Result<(Task, Answer)> {
    let (manifest, mut bytes) = (table.another_manifest()?, Vec::new());
    drop(manifest.write(&mut bytes, &table.workload.metadata()?, &WriteOptions::new())?);
    let added = manifest.files.iter().map(|file| file.record_count);
    let counts = table.files().map(|file| file.record_count).chain(added);
    Ok((Task::Append { manifests: save(&[bytes])?, flush: false }, Answer::tally(counts.map(Ok))?))
}

/// Removing a file from the middle of the middle manifest, and what the table then holds.
fn remove(table: &Table, change: Change) -> Result<(Task, Answer)> {
    let middle = table.manifests.len() / 2;
    let number = middle * table.manifests[0].1.len() + table.manifests[middle].1.len() / 2;
    let mut files = table.workload.manifests().flat_map(|manifest| manifest.files);
    let path = files.nth(number).ok_or("no file")?.path;
    let others = table.files().enumerate().filter(|(each, _)| *each != number);
    let expected = Answer::tally(others.map(|(_, file)| Ok(file.record_count)))?;
    let index = (change == Change::RemovePathByIndex).then(|| table.index()).transpose()?;
    let remove = Remove {
        metadata: table.metadata.clone(),
        path,
        by_path: change != Change::RemoveFile,
        flush: false,
        index: index.map(|index| index.folder.clone()),
    };
    Ok((Task::Remove(remove), expected))
}

fn live_files(folder: &Path) -> Result<Answer> {
    let tasks = iceberg_manifest::Table::open(folder)?.scan().plan()?;
    Answer::tally(tasks.map(|task| Ok(task?.data_file().record_count())))
}
