//! Questions that an engine would otherwise answer from a whole plan.

use iceberg_manifest::{Catalog, DirectoryCatalog, SnapshotTransaction, TableId};

use super::plan::{contender, plain};
use super::{Entry, Filter, Table};
use crate::library::Library::Ours;
use crate::protocol::{Answer, Round, Task};
use crate::race::{Contender, Entrant};
use crate::workload::Result;

pub(super) fn maximum(table: &Table) -> Result<Entry<'_>> {
    let rows = table.plan(&Round::default())?.get("rows")?;
    let expected = Answer::of("rows", rows).and("ts", table.last_ts().try_into()?);
    let (index, metadata) = (table.index()?, table.metadata.clone());
    let task = |index| Task::Maximum { metadata: metadata.clone(), index };
    let contenders = vec![
        contender(Ours, "a plain plan", table, plain(table), Filter::None)?,
        new_process(table, task(None), ("from the manifests", ""), expected.clone())?,
        new_process(table, task(Some(index.folder.clone())), ("index", &index.note), expected)?,
    ];
    Ok((contenders, "Find the exact row count and `max(ts)`, in a new process.".into()))
}

pub(super) fn changes(table: &Table) -> Result<Entry<'_>> {
    let (folder, added) = (table.fresh_copy("changed", Ours, false)?, table.another_file()?);
    let mut tx = SnapshotTransaction::new();
    tx.add_file(added.to_data_file().into_owned());
    let catalog = DirectoryCatalog::open(folder.parent().ok_or("no warehouse")?)?;
    catalog.commit_transaction(&TableId::new([], "changed"), tx)?;

    let task = Task::Changes { metadata: folder.join("metadata/v2.metadata.json") };
    let expected = Answer::tally([Ok(added.record_count)].into_iter())?;
    let contenders = vec![
        contender(Ours, "a plain plan", table, plain(table), Filter::None)?,
        new_process(table, task, ("changes", ""), expected)?,
    ];
    Ok((
        contenders,
        "List the changes of a one-file commit, in a new process with no index.".into(),
    ))
}

fn new_process(
    table: &Table,
    task: Task,
    (setting, note): (&str, &str),
    expected: Answer,
) -> Result<Contender<'static>> {
    let entrant = Entrant::start(Ours, &task, table.workload.files)?;
    Ok(entrant.labelled(setting, note).judged_by(move |process| {
        let (answer, cost) = process.play_anew(Ours, &task, &Round::default())?;
        answer.must_be(&expected).map(|()| cost)
    }))
}
