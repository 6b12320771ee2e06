//! Expiring snapshots, rewriting manifests, and a streaming writer that expires as it commits.

use std::fs;
use std::path::{Path, PathBuf};

use iceberg_manifest::maintain::MetadataUpdate;
use iceberg_manifest::{DirectoryCatalog, FormatVersion, TableDefinition, TableId};

use super::{Entry, Table, scratch};
use crate::library::Library::{self, Java, Ours};
use crate::peers::{self, keeping};
use crate::protocol::{Answer, Round, Task};
use crate::race::{Contender, Entrant};
use crate::workload::{Result, TINY, Workload};

/// A table that was made by one-file commits, and links to its files from which it is restored.
struct History {
    folder: PathBuf,
    saved: PathBuf,
}

impl History {
    fn new(commits: usize, update: &MetadataUpdate) -> Result<Self> {
        let (workload, name) = (Workload::new(TINY, 1.0)?, format!("history-{commits}"));
        let (folder, saved) = (scratch(&name)?, scratch(&format!("{name}-saved"))?);
        let definition = TableDefinition::new(FormatVersion::V2, workload.schema.clone())
            .partitioned_by(workload.spec.clone())
            .property("write.metadata.delete-after-commit.enabled", "true")
            .property("write.metadata.previous-versions-max", "10");
        DirectoryCatalog::open(folder.parent().ok_or("no warehouse")?)?
            .create_table(&TableId::new([], &name), &definition)?;
        let files = Vec::from_iter(workload.manifests().flat_map(|it| it.files));
        for start in (0..commits).step_by(files.len()) {
            peers::Ours::append_each(&folder, &files[..files.len().min(commits - start)], update)?;
        }
        // Contenders start from a first version.
        for file in fs::read_dir(folder.join("metadata"))? {
            let name = file?.file_name().to_string_lossy().into_owned();
            let is_newest = name == format!("v{}.metadata.json", commits + 1);
            if is_newest || name.ends_with(".avro") {
                fs::rename(
                    folder.join("metadata").join(&name),
                    saved.join(if is_newest { "v1.metadata.json" } else { &name }),
                )?;
            }
        }
        Ok(Self { folder, saved })
    }

    fn restore(&self) -> Result<PathBuf> {
        let metadata = self.folder.join("metadata");
        fs::remove_dir_all(&metadata).and_then(|()| fs::create_dir(&metadata))?;
        for file in fs::read_dir(&self.saved)? {
            let file = file?;
            fs::hard_link(file.path(), metadata.join(file.file_name()))?;
        }
        Ok(self.folder.clone())
    }
}

fn manifest_lists(folder: &Path) -> Result<usize> {
    let names = fs::read_dir(folder.join("metadata"))?.flatten().map(|file| file.file_name());
    Ok(names.filter(|name| name.as_encoded_bytes().starts_with(b"snap-")).count())
}

/// Each round is given a new table, and must leave this many manifest lists in it.
fn contender<'a>(
    entrant: Entrant,
    new_table: impl Fn() -> Result<PathBuf> + 'a,
    expected: Answer,
    lists: usize,
) -> Contender<'a> {
    entrant.judged_by(move |process| {
        let folder = new_table()?;
        let (answer, cost) =
            process.play(&Round { folder: Some(folder.clone()), ..Round::default() })?;
        match manifest_lists(&folder)? {
            left if left == lists => answer.must_be(&expected).map(|()| cost),
            left => Err(format!("it left {left} manifest lists, not {lists}").into()),
        }
    })
}

pub(super) fn expire(_: &()) -> Result<Entry<'_>> {
    let history = std::rc::Rc::new(History::new(2000, &MetadataUpdate::new())?);
    let enter = |library: Library| -> Result<_> {
        let (entrant, history) =
            (Entrant::start(library, &Task::Expire { retain_last: 1000 }, 2000)?, history.clone());
        Ok(contender(entrant, move || history.restore(), Answer::of("expired", 1000), 1000))
    };
    Ok((
        vec![enter(Ours)?, enter(Java)?],
        "Expire 1,000 of 2,000 one-file snapshots, and delete their files.".into(),
    ))
}

pub(super) fn rewrite(table: &Table) -> Result<Entry<'_>> {
    let mut contenders = Vec::new();
    for library in [Ours, Java] {
        let entrant = Entrant::start(library, &Task::Rewrite, table.workload.files)?;
        contenders.push(contender(
            entrant,
            move || table.fresh_copy("table", library, false),
            table.plan(&Round::default())?,
            1,
        ));
    }
    Ok((contenders, "Rewrite every manifest. This crate sorts by the whole partition, and Java clusters by day.".into()))
}

pub(super) fn stream(_: &()) -> Result<Entry<'_>> {
    let mut contenders = Vec::new();
    for (commits, setting) in [(100, "after 100 commits"), (10_000, "after 10,000 commits")] {
        let history = History::new(commits, &MetadataUpdate::new().expire(keeping(100)))?;
        let bytes = fs::read_dir(&history.saved)?
            .map(|file| Ok(file?.metadata()?.len()))
            .sum::<Result<u64>>()?;
        let note = format!("{} MB of metadata", crate::report::megabytes(bytes));
        let entrant =
            Entrant::start(Ours, &Task::Stream { commits: 100 }, 100)?.labelled(setting, &note);
        contenders.push(contender(
            entrant,
            move || history.restore(),
            Answer::of("files", commits as u64 + 100),
            100,
        ));
    }
    Ok((
        contenders,
        "Make 100 one-file commits that each expire all but 100 snapshots. That spans one merge."
            .into(),
    ))
}
