//! The `plan` command.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroU64;

use clap::Args;
use iceberg_manifest::changes::Start;
use iceberg_manifest::shards::{BoundsForm, TaskBatch};
use iceberg_manifest::splits::SplitOptions;
use iceberg_manifest::{
    Decision, FileScanTask, PruningCounts, Scan, ScanReport, Table, TableMetadata, Tasks,
};
use indicatif::{HumanBytes, HumanCount, ProgressBar};

use crate::failure::Outcome;
use crate::json::Lines;
use crate::records::{Piece, TaskJson};
use crate::scan::{self, ScanFlags, SnapshotChoice};
use crate::terminal::{self, escaped};

#[derive(Args)]
pub(crate) struct Plan {
    #[command(flatten)]
    snapshot: SnapshotChoice,
    /// Plan only the files that were appended after this snapshot, without deletes
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    appended_after: Option<i64>,
    /// Print what is left of the filter for each file, or `true` if all its rows match
    #[arg(long)]
    residuals: bool,
    /// Stop once the tasks are sure to hold this many matching rows
    #[arg(long, value_name = "ROWS")]
    limit: Option<u64>,
    /// Print a task for each split. Files are cut at their split offsets, or else to this size
    #[arg(long, value_name = "BYTES")]
    split_size: Option<NonZeroU64>,
    /// Also pack the splits into groups, by the table's `read.split.*` properties or --split-size
    #[arg(long)]
    groups: bool,
    /// Plan only shard K of N, counted from 0. Give each the same --snapshot
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Print each task as a line of JSON
    #[arg(long, group = "form")]
    json: bool,
    /// Print the whole plan as the JSON of a REST catalog
    #[arg(long, group = "form", conflicts_with_all = ["split_size", "groups"])]
    rest_json: bool,
    /// Print only the number of tasks
    #[arg(long, group = "form")]
    count: bool,
    /// Print why each manifest was skipped, opened or served by the index
    #[arg(long, group = "form")]
    explain: bool,
    #[command(flatten)]
    flags: ScanFlags,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers =
        text.split_once('/').and_then(|(k, n)| k.trim().parse().ok().zip(n.trim().parse().ok()));
    numbers
        .filter(|(k, n)| k < n)
        .ok_or("write it like 0/4, with the first number below the second")
}

impl Plan {
    pub(crate) fn run(&self) -> Outcome {
        let (table, filter) = self.flags.open()?;
        let mut scan =
            self.snapshot.apply(self.flags.scan(&table, filter)?).residuals(self.residuals);
        if let Some(id) = self.appended_after {
            scan = scan.appends(Start::After(id));
        }
        if let Some(rows) = self.limit {
            scan = scan.limit(rows);
        }
        match self.shard {
            Some((index, count)) => {
                self.print(&table, self.flags.reading(&table, scan.shards(count)?[index].scan())?)
            }
            None => self.print(&table, scan),
        }
    }

    fn print<T>(&self, table: &Table, scan: Scan<'_, T>) -> Outcome {
        let (metadata, schema) = (table.metadata(), scan.schema()?);
        let mut tasks = scan.explain(self.explain).plan_with(table.shared_storage())?;
        if self.rest_json {
            let batch: TaskBatch = tasks.by_ref().collect::<Result<_, _>>()?;
            scan::warn(tasks.report());
            let mut lines = Lines::new();
            lines.print_text(&batch.to_rest_json(metadata, schema, BoundsForm::Spec)?)?;
            return Ok(lines.finish()?);
        }
        if self.json {
            let (mut lines, progress) = (Lines::new(), terminal::progress_beside_output("tasks"));
            self.each(&mut tasks, metadata, progress, |task, piece| {
                lines.print(&TaskJson(task, piece))
            })?;
            return Ok(lines.finish()?);
        }
        let mut out = BufWriter::new(io::stdout().lock());
        if self.count || self.explain {
            let count =
                self.each(&mut tasks, metadata, terminal::progress("tasks"), |_, _| Ok(()))?;
            if self.count { writeln!(out, "{count}") } else { explain(&mut out, tasks.report()) }?;
        } else {
            self.print_table(&mut out, &mut tasks, metadata)?;
        }
        Ok(out.flush()?)
    }

    /// Passes on each task, or each of its splits, and returns how many there were.
    fn each(
        &self,
        tasks: &mut Tasks,
        metadata: &TableMetadata,
        progress: ProgressBar,
        mut print: impl FnMut(&FileScanTask, Option<Piece>) -> io::Result<()>,
    ) -> Outcome<u64> {
        let mut count = 0;
        let mut take = |task: &FileScanTask, piece| {
            count += 1;
            // Updating the bar reads the clock, which would show beside so little work.
            if count % 1024 == 0 {
                progress.set_position(count);
            }
            print(task, piece)
        };
        let sized = |options: SplitOptions| {
            self.split_size.map_or(options, |it| options.target_size(it.get()))
        };
        if self.groups {
            for (number, group) in (0..).zip(sized(SplitOptions::of(metadata)?).groups(&mut *tasks))
            {
                group?
                    .splits()
                    .iter()
                    .try_for_each(|it| take(it.task(), Some(Piece::of(it, Some(number)))))?;
            }
        } else if self.split_size.is_some() {
            for task in &mut *tasks {
                sized(SplitOptions::new())
                    .split(task?)
                    .try_for_each(|it| take(it.task(), Some(Piece::of(&it, None))))?;
            }
        } else {
            for task in &mut *tasks {
                take(&task?, None)?;
            }
        }
        drop(progress);
        scan::warn(tasks.report());
        Ok(count)
    }

    fn print_table(
        &self,
        out: &mut impl Write,
        tasks: &mut Tasks,
        metadata: &TableMetadata,
    ) -> Outcome {
        let group = if self.groups { "  GROUP " } else { "" };
        let range = if self.groups || self.split_size.is_some() {
            "       START       LENGTH "
        } else {
            ""
        };
        writeln!(
            out,
            "{group}{range}{:>12} {:>12} {:>7}  {:<36} PATH",
            "ROWS", "BYTES", "DELETES", "PARTITION"
        )?;
        let (mut rows, mut bytes) = (0_u64, 0_u64);
        let count = self.each(
            tasks,
            metadata,
            terminal::progress_beside_output("tasks"),
            |task, piece| {
                let file = task.data_file();
                let (file_rows, file_bytes) = (file.record_count(), file.file_size_in_bytes());
                // Each file has one piece that ends where it does.
                if piece.is_none_or(|it| it.start + it.length == file_bytes.max(0).unsigned_abs()) {
                    rows = rows.saturating_add_signed(file_rows.max(0));
                    bytes = bytes.saturating_add_signed(file_bytes.max(0));
                }
                if let Some(Piece { start, length, group }) = piece {
                    group.into_iter().try_for_each(|group| write!(out, "{group:>7} "))?;
                    write!(out, "{start:>12} {length:>12} ")?;
                }
                let partition =
                    terminal::partition(metadata, file.spec_id(), file.partition().iter());
                let (deletes, path) = (task.deletes().count(), escaped(file.file_path()));
                writeln!(
                    out,
                    "{file_rows:>12} {file_bytes:>12} {deletes:>7}  {partition:<36} {path}"
                )?;
                match task.residual() {
                    Some(residual) => {
                        writeln!(out, "{:35}residual: {}", "", escaped(residual.to_string()))
                    }
                    None => Ok(()),
                }
            },
        )?;
        let ScanReport { data, deletes, .. } = tasks.report();
        let (opened, all) =
            (data.manifests_opened + deletes.manifests_opened, data.manifests + deletes.manifests);
        let (count, rows, bytes) = (HumanCount(count), HumanCount(rows), HumanBytes(bytes));
        let served = match data.manifests_served_by_index + deletes.manifests_served_by_index {
            0 => String::new(),
            served => format!(", served by the index: {served}"),
        };
        Ok(writeln!(
            out,
            "\ntasks: {count}, rows before deletes: {rows}, size: {bytes}, manifests opened: {opened} of {all}{served}"
        )?)
    }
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
