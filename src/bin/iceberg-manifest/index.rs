//! The `index` command, and the flags by which other commands choose an index.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use iceberg_manifest::index::{Index, IndexOptions, IndexReport};
use iceberg_manifest::{Column, Table};
use indicatif::{HumanBytes, HumanCount};
use serde_json::json;

use crate::failure::Outcome;
use crate::json::Lines;
use crate::location::{self, Store};
use crate::terminal::{self, escaped};

#[derive(Args)]
pub(crate) struct IndexCommand {
    /// A table's folder or one of its metadata files, or with --catalog its name
    #[arg(value_parser = location::parser())]
    table: PathBuf,
    /// The columns whose metrics to index, with dots for nested ones [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// The folder of the index [default: metadata/_index in the table]
    #[arg(long, value_name = "LOCATION", value_parser = location::parser())]
    index: Option<PathBuf>,
    /// Build it anew, whatever is there
    #[arg(long)]
    rebuild: bool,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    store: Store,
}

impl IndexCommand {
    pub(crate) fn run(&self) -> Outcome {
        let table = self.store.table(&self.table)?;
        let index = self.store.index(self.index.as_deref(), &table)?;
        let mut options = IndexOptions::new().rebuild(self.rebuild);
        if let Some(names) = &self.columns {
            let names = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
            options = options.columns(names.map(Column::new));
        }
        if let Some(threads) = self.threads {
            options = options.threads(threads.get());
        }
        let spinner = terminal::spinner("indexing");
        let report = table.update_index(&index, &options)?;
        drop(spinner);
        for warning in &report.warnings {
            terminal::say("warning", format_args!("{warning}; that part was built again"));
        }
        Ok(self.print(&index, &report)?)
    }

    fn print(&self, index: &Index, report: &IndexReport) -> io::Result<()> {
        if self.json {
            let mut lines = Lines::new();
            lines.print(&json!({
                "location": index.folder(),
                "manifests": report.manifests,
                "manifests_added": report.manifests_added,
                "manifests_dropped": report.manifests_dropped,
                "manifests_left_out": report.manifests_left_out,
                "segments": report.segments,
                "bytes": report.bytes,
            }))?;
            return lines.finish();
        }
        let [all, added, dropped, left_out] = [
            report.manifests,
            report.manifests_added,
            report.manifests_dropped,
            report.manifests_left_out,
        ]
        .map(HumanCount);
        let (folder, size) = (escaped(index.folder()), HumanBytes(report.bytes));
        writeln!(
            io::stdout(),
            "{folder}\nmanifests: {all} ({added} added, {dropped} dropped, {left_out} left out), size: {size}"
        )
    }
}

/// The flags of every command that can use an index.
#[derive(Args)]
pub(crate) struct IndexChoice {
    /// The folder of the index to use [default: metadata/_index in the table, if it is there]
    #[arg(long, value_name = "LOCATION", value_parser = location::parser())]
    index: Option<PathBuf>,
    /// Use no index
    #[arg(long, conflicts_with = "index")]
    no_index: bool,
}

impl IndexChoice {
    pub(crate) fn open(&self, store: &Store, table: &Table) -> Outcome<Option<Index>> {
        (!self.no_index).then(|| store.index(self.index.as_deref(), table)).transpose()
    }
}
