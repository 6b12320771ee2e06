//! The flags by which commands describe a scan.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use iceberg_manifest::expr::BindOptions;
use iceberg_manifest::{Expr, Scan, ScanReport, Table};

use crate::failure::{InFile, Outcome};
use crate::index::IndexChoice;
use crate::location::{self, Store};
use crate::values::time_ms;
use crate::{terminal, text};

/// A table, a filter, and how to read the manifests.
#[derive(Args)]
pub(crate) struct ScanFlags {
    /// A table's folder or one of its metadata files, or with --catalog its name
    #[arg(value_parser = location::parser())]
    table: PathBuf,
    /// Such as "ts >= '2024-01-11' AND country IN ('NO', 'SE')"
    #[arg(long, allow_hyphen_values = true)]
    filter: Option<String>,
    /// A file that holds the filter, for one that is too long for a command line
    #[arg(long, value_name = "FILE", conflicts_with = "filter")]
    filter_file: Option<PathBuf>,
    /// Let names match columns that differ in case
    #[arg(long)]
    ignore_case: bool,
    /// Sort NaN above all numbers, as Spark, DuckDB and Postgres do
    #[arg(long)]
    nan_highest: bool,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    index: IndexChoice,
    #[command(flatten)]
    store: Store,
}

impl ScanFlags {
    /// Parses the filter first, so that a mistake in it costs no read.
    pub(crate) fn open(&self) -> Outcome<(Table, Expr)> {
        let filter = match (&self.filter_file, &self.filter) {
            (Some(path), _) => text::read(path)?.parse().in_file(path)?,
            (None, Some(text)) => text.parse()?,
            (None, None) => Expr::default(),
        };
        Ok((self.store.table(&self.table)?, filter))
    }

    pub(crate) fn scan<'a>(&self, table: &'a Table, filter: Expr) -> Outcome<Scan<'a>> {
        let options =
            BindOptions::new().ignore_case(self.ignore_case).nan_highest(self.nan_highest);
        self.reading(table, table.scan().filter(filter).bind_options(options))
    }

    /// Sets the threads and the index.
    pub(crate) fn reading<'a, T>(
        &self,
        table: &Table,
        mut scan: Scan<'a, T>,
    ) -> Outcome<Scan<'a, T>> {
        if let Some(threads) = self.threads {
            scan = scan.threads(threads.get());
        }
        Ok(match self.index.open(&self.store, table)? {
            Some(index) => scan.index(&index),
            None => scan,
        })
    }
}

/// Which snapshot to scan.
#[derive(Args)]
#[group(multiple = false)]
pub(crate) struct SnapshotChoice {
    /// The snapshot to scan [default: the current one]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    snapshot: Option<i64>,
    /// The branch or tag to scan
    #[arg(long = "ref", value_name = "NAME")]
    reference: Option<String>,
    /// Scan the snapshot that was current then, such as "2024-01-31 13:45" (in UTC unless it has an offset)
    #[arg(long, value_name = "TIME", value_parser = time_ms)]
    as_of: Option<i64>,
}

impl SnapshotChoice {
    pub(crate) fn apply<'a>(&self, scan: Scan<'a>) -> Scan<'a> {
        match (self.snapshot, &self.reference, self.as_of) {
            (Some(id), ..) => scan.snapshot(id),
            (_, Some(name), _) => scan.reference(name),
            (.., Some(time)) => scan.as_of(time),
            _ => scan,
        }
    }
}

pub(crate) fn warn(report: &ScanReport) {
    report.warnings.iter().for_each(|warning| terminal::say("warning", warning));
}
