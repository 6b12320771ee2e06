//! The `changes` command.

use std::io::{self, BufWriter, Write};

use clap::Args;
use iceberg_manifest::Table;
use iceberg_manifest::changes::{Change, ChangeKind, Changes, Start};
use indicatif::HumanCount;

use crate::failure::Outcome;
use crate::json::Lines;
use crate::records::ChangeJson;
use crate::scan::{self, ScanFlags};
use crate::terminal::{self, escaped};

#[derive(Args)]
pub(crate) struct ChangesCommand {
    /// The last snapshot that you have seen [default: none, so the oldest adds all its files]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    from: Option<i64>,
    /// The last snapshot to include [default: the current one]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    to: Option<i64>,
    /// Go up to the head of this branch, or to this tag
    #[arg(long = "ref", value_name = "NAME", conflicts_with = "to")]
    reference: Option<String>,
    /// Print each change as a line of JSON
    #[arg(long)]
    json: bool,
    /// Load the vectors, and give the positions of the newly deleted rows
    #[arg(long, requires = "json")]
    positions: bool,
    #[command(flatten)]
    flags: ScanFlags,
}

impl ChangesCommand {
    pub(crate) fn run(&self) -> Outcome {
        let (table, filter) = self.flags.open()?;
        let scan = self.flags.scan(&table, filter)?;
        let scan = match (self.to, &self.reference) {
            (Some(id), _) => scan.snapshot(id),
            (_, Some(name)) => scan.reference(name),
            _ => scan,
        };
        let mut changes = scan.changes(self.from.map_or(Start::Oldest, Start::After))?;
        if self.json { self.print_json(&mut changes, &table) } else { print_table(&mut changes) }
    }

    fn print_json(&self, changes: &mut Changes, table: &Table) -> Outcome {
        let mut lines = Lines::new();
        each(changes, |change| {
            let load = || change.load_deleted_positions(table.storage());
            let positions = self.positions.then(load).transpose()?;
            let positions = positions.map(|loaded| loaded.map(|vector| vector.iter().collect()));
            Ok(lines.print(&ChangeJson(change, positions))?)
        })?;
        Ok(lines.finish()?)
    }
}

fn each(changes: &mut Changes, mut print: impl FnMut(&Change) -> Outcome) -> Outcome {
    let progress = terminal::progress_beside_output("changes");
    for change in progress.wrap_iter(changes.by_ref()) {
        print(&change?)?;
    }
    drop(progress);
    scan::warn(changes.report());
    Ok(())
}

fn print_table(changes: &mut Changes) -> Outcome {
    let mut out = BufWriter::new(io::stdout().lock());
    writeln!(out, "{:>20}  {:<12} {:>12} {:>7}  PATH", "SNAPSHOT", "CHANGE", "ROWS", "DELETES")?;
    let [mut added, mut removed, mut with_deletes] = [0; 3];
    each(changes, |change| {
        let (kind, task) = (change.kind(), change.task());
        let (count, rows) = match kind {
            ChangeKind::RowsDeleted => (&mut with_deletes, change.deleted_rows()),
            ChangeKind::Added => (&mut added, task.data_file().record_count().try_into().ok()),
            _ => (&mut removed, task.data_file().record_count().try_into().ok()),
        };
        *count += 1;
        let (id, rows) = (change.snapshot_id(), rows.map_or("?".into(), |rows| rows.to_string()));
        let (deletes, path) = (task.deletes().count(), escaped(task.data_file().file_path()));
        Ok(writeln!(out, "{id:>20}  {kind:<12} {rows:>12} {deletes:>7}  {path}")?)
    })?;
    let [added, removed, with_deletes] = [added, removed, with_deletes].map(HumanCount);
    writeln!(out, "\nfiles added: {added}, removed: {removed}, with rows deleted: {with_deletes}")?;
    Ok(out.flush()?)
}
