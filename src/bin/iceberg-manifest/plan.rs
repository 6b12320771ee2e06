//! The `plan` command.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use iceberg_manifest::expr::BindOptions;
use iceberg_manifest::{
    Decision, Expr, FileScanTask, PruningCounts, ScanReport, TableMetadata, Tasks,
};
use indicatif::{HumanBytes, HumanCount, ProgressBar};

use crate::failure::{InFile, Outcome};
use crate::index::IndexChoice;
use crate::json::Lines;
use crate::location::{self, Store};
use crate::records::TaskJson;
use crate::terminal::{self, escaped};
use crate::text;

#[derive(Args)]
pub(crate) struct Plan {
    /// A table's folder, or one of its metadata files
    #[arg(value_parser = location::parser())]
    table: PathBuf,
    /// Such as "ts >= '2024-01-11' AND country IN ('NO', 'SE')"
    #[arg(long, allow_hyphen_values = true)]
    filter: Option<String>,
    /// A file that holds the filter, for one that is too long for a command line
    #[arg(long, value_name = "FILE", conflicts_with = "filter")]
    filter_file: Option<PathBuf>,
    /// Let the filter's names match columns that differ in case
    #[arg(long)]
    ignore_case: bool,
    /// Sort NaN above all numbers, as Spark, DuckDB and Postgres do
    #[arg(long)]
    nan_highest: bool,
    /// Print what is left of the filter for each file, or `true` if all its rows match
    #[arg(long)]
    residuals: bool,
    /// The snapshot to scan [default: the current one]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    snapshot: Option<i64>,
    /// The branch or tag to scan
    #[arg(long = "ref", value_name = "NAME", conflicts_with = "snapshot")]
    reference: Option<String>,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Print each task as a line of JSON
    #[arg(long, group = "form")]
    json: bool,
    /// Print only the number of tasks
    #[arg(long, group = "form")]
    count: bool,
    /// Print why each manifest was skipped, opened or served by the index
    #[arg(long, group = "form")]
    explain: bool,
    #[command(flatten)]
    index: IndexChoice,
    #[command(flatten)]
    store: Store,
}

impl Plan {
    pub(crate) fn run(&self) -> Outcome {
        let filter = match (&self.filter_file, &self.filter) {
            (Some(path), _) => text::read(path)?.parse().in_file(path)?,
            (None, Some(text)) => text.parse()?,
            (None, None) => Expr::default(),
        };
        let table = self.store.table(&self.table)?;
        let options =
            BindOptions::new().ignore_case(self.ignore_case).nan_highest(self.nan_highest);
        let mut scan = table.scan().filter(filter).bind_options(options);
        scan = scan.residuals(self.residuals).explain(self.explain);
        if let Some(id) = self.snapshot {
            scan = scan.snapshot(id);
        }
        if let Some(name) = &self.reference {
            scan = scan.reference(name);
        }
        if let Some(threads) = self.threads {
            scan = scan.threads(threads.get());
        }
        if let Some(index) = self.index.open(&self.store, &table)? {
            scan = scan.index(&index);
        }
        let mut tasks = scan.plan()?;

        if self.json {
            let mut lines = Lines::new();
            each(&mut tasks, terminal::progress_beside_output("tasks"), |task| {
                lines.print(&TaskJson(task))
            })?;
            return Ok(lines.finish()?);
        }
        let mut out = BufWriter::new(io::stdout().lock());
        if self.count || self.explain {
            each(&mut tasks, terminal::progress("tasks"), |_| Ok(()))?;
        }
        match tasks.report() {
            report if self.count => writeln!(out, "{}", report.data.files_kept)?,
            report if self.explain => explain(&mut out, report)?,
            _ => print_table(&mut out, &mut tasks, table.metadata())?,
        }
        Ok(out.flush()?)
    }
}

fn each(
    tasks: &mut Tasks,
    progress: ProgressBar,
    mut print: impl FnMut(&FileScanTask) -> io::Result<()>,
) -> Outcome {
    for (task, number) in tasks.by_ref().zip(1..) {
        print(&task?)?;
        // Updating the bar reads the clock, which would show beside so little work.
        if number % 1024 == 0 {
            progress.set_position(number);
        }
    }
    drop(progress);
    for warning in &tasks.report().warnings {
        terminal::say("warning", warning);
    }
    Ok(())
}

fn print_table(out: &mut impl Write, tasks: &mut Tasks, metadata: &TableMetadata) -> Outcome {
    writeln!(out, "{:>12} {:>12} {:>7}  {:<36} PATH", "ROWS", "BYTES", "DELETES", "PARTITION")?;
    let (mut rows, mut bytes) = (0_u64, 0_u64);
    each(tasks, terminal::progress_beside_output("tasks"), |task| {
        let file = task.data_file();
        let (file_rows, file_bytes) = (file.record_count(), file.file_size_in_bytes());
        rows = rows.saturating_add_signed(file_rows.max(0));
        bytes = bytes.saturating_add_signed(file_bytes.max(0));
        let fields =
            file.spec_id().and_then(|id| metadata.spec(id)).map_or(&[][..], |spec| spec.fields());
        let values = fields.iter().zip(file.partition().iter()).map(|(field, value)| match value {
            Some(value) => format!("{}={value}", field.name()),
            None => format!("{}=null", field.name()),
        });
        let partition =
            if fields.is_empty() { "-".into() } else { escaped(Vec::from_iter(values).join("/")) };
        let (deletes, path) = (task.deletes().count(), escaped(file.file_path()));
        writeln!(out, "{file_rows:>12} {file_bytes:>12} {deletes:>7}  {partition:<36} {path}")?;
        match task.residual() {
            Some(residual) => writeln!(out, "{:35}residual: {}", "", escaped(residual.to_string())),
            None => Ok(()),
        }
    })?;
    let ScanReport { data, deletes, .. } = tasks.report();
    let (opened, all) =
        (data.manifests_opened + deletes.manifests_opened, data.manifests + deletes.manifests);
    let (files, rows, bytes) = (HumanCount(data.files_kept), HumanCount(rows), HumanBytes(bytes));
    let served = match data.manifests_served_by_index + deletes.manifests_served_by_index {
        0 => String::new(),
        served => format!(", served by the index: {served}"),
    };
    Ok(writeln!(
        out,
        "\ntasks: {files}, rows before deletes: {rows}, size: {bytes}, manifests opened: {opened} of {all}{served}"
    )?)
}

fn explain(out: &mut impl Write, report: &ScanReport) -> io::Result<()> {
    for manifest in &report.manifests {
        let (decision, source) = match manifest.decision {
            Decision::Opened => ("opened", ""),
            Decision::ServedByIndex => ("served", "from the index: "),
            Decision::SkippedByIndex => ("skipped", "by the index: "),
            _ => ("skipped", ""),
        };
        writeln!(
            out,
            "{decision:<7} {}\n        {source}{}",
            escaped(&manifest.location),
            escaped(&manifest.reason)
        )?;
    }
    type Count = fn(&PruningCounts) -> u64;
    let levels: [(&str, Count); 11] = [
        ("manifests", |counts| counts.manifests),
        ("  skipped by counts", |counts| counts.manifests_skipped_by_counts),
        ("  skipped by summaries", |counts| counts.manifests_skipped_by_summaries),
        ("  skipped without data", |counts| counts.manifests_skipped_without_data),
        ("  skipped by the index", |counts| counts.manifests_skipped_by_index),
        ("  served by the index", |counts| counts.manifests_served_by_index),
        ("  opened", |counts| counts.manifests_opened),
        ("live files in those", |counts| counts.files),
        ("  skipped by partition", |counts| counts.files_skipped_by_partition),
        ("  skipped by metrics", |counts| counts.files_skipped_by_metrics),
        ("  kept", |counts| counts.files_kept),
    ];
    writeln!(out, "\n{:<24}{:>12}{:>12}", "", "data", "deletes")?;
    for (name, count) in levels {
        if name.ends_with("index") && count(&report.data) + count(&report.deletes) == 0 {
            continue;
        }
        writeln!(out, "{name:<24}{:>12}{:>12}", count(&report.data), count(&report.deletes))?;
    }
    writeln!(out, "{:<24}{:>12}", "bytes read", report.bytes_read)
}
