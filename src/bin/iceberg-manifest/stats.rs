//! The `stats` command.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use clap::Args;
use iceberg_manifest::stats::{Estimate, ScanStatistics, Statistics, StatisticsOptions};
use iceberg_manifest::{Column, TableMetadata, Value};
use indicatif::{HumanBytes, HumanCount};

use crate::failure::Outcome;
use crate::json::Typed;
use crate::records::StatisticsJson;
use crate::report;
use crate::scan::{self, ScanFlags, SnapshotChoice};
use crate::terminal::{self, escaped};

#[derive(Args)]
pub(crate) struct Stats {
    /// The columns whose minimum, maximum and nulls to give, with dots for nested ones
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// Give the size of the files, even if the manifest list tells all the rest
    #[arg(long)]
    bytes: bool,
    /// Give the statistics of each partition
    #[arg(long)]
    by_partition: bool,
    /// Print one object, or one line for each partition
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    snapshot: SnapshotChoice,
    #[command(flatten)]
    flags: ScanFlags,
}

impl Stats {
    pub(crate) fn run(&self) -> Outcome {
        let (table, filter) = self.flags.open()?;
        let mut names = Vec::new();
        for name in self.columns.iter().map(|name| name.trim()).filter(|name| !name.is_empty()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let options = StatisticsOptions::new().columns(names.into_iter().map(Column::new));
        let options = options.bytes(self.bytes).by_partition(self.by_partition);
        let spinner = terminal::spinner("adding up");
        let answer = self.snapshot.apply(self.flags.scan(&table, filter)?).statistics(&options)?;
        drop(spinner);
        scan::warn(&answer.report);
        if self.json {
            return match self.by_partition {
                true => print_partitions(&answer, table.metadata()),
                false => report::json_lines([StatisticsJson(&answer.total, None)]),
            };
        }
        let mut out = BufWriter::new(io::stdout().lock());
        for partition in &answer.partitions {
            let values = partition.partition.iter().cloned();
            writeln!(
                out,
                "{}",
                terminal::partition(table.metadata(), Some(partition.spec_id), values)
            )?;
            print(&mut out, &partition.statistics, "  ")?;
        }
        if self.by_partition {
            writeln!(out, "\nall partitions")?;
        }
        print(&mut out, &answer.total, if self.by_partition { "  " } else { "" })?;
        Ok(out.flush()?)
    }
}

/// Prints a line of JSON for each partition.
pub(crate) fn print_partitions(answer: &ScanStatistics, metadata: &TableMetadata) -> Outcome {
    report::json_lines(answer.partitions.iter().map(|partition| {
        let fields = metadata.spec(partition.spec_id).into_iter().flat_map(|spec| spec.fields());
        let values = partition.partition.iter().map(|value| value.clone().map(Typed));
        let named = fields.map(|field| field.name()).zip(values).collect();
        StatisticsJson(&partition.statistics, Some((partition.spec_id, named)))
    }))
}

fn print(out: &mut impl Write, statistics: &Statistics, indent: &str) -> io::Result<()> {
    let count = |count: &Estimate<u64>| described(count, "at most", |&count| HumanCount(count));
    let bytes = match &statistics.bytes {
        Estimate::Unknown => String::new(),
        bytes => format!(", size: {}", described(bytes, "at most", |&bytes| HumanBytes(bytes))),
    };
    writeln!(
        out,
        "{indent}files: {}, rows: {}{bytes}",
        count(&statistics.files),
        count(&statistics.rows)
    )?;
    let value = |value: &Option<Value<'_>>| match value {
        Some(Value::String(text)) => escaped(format_args!("'{}'", text.replace('\'', "''"))),
        Some(value) => value.to_string(),
        None => "null".into(),
    };
    for column in &statistics.columns {
        let (min, max) =
            (described(&column.min, "at least", value), described(&column.max, "at most", value));
        let (name, nulls) = (escaped(&column.name), count(&column.null_count));
        let nan = if column.may_have_nan { ", may have NaN" } else { "" };
        writeln!(out, "{indent}{name}: min: {min}, max: {max}, nulls: {nulls}{nan}")?;
    }
    Ok(())
}

fn described<T, D: Display>(
    estimate: &Estimate<T>,
    if_bound: &str,
    show: impl Fn(&T) -> D,
) -> String {
    match estimate.value().map(show) {
        Some(value) if estimate.is_exact() => value.to_string(),
        Some(value) => format!("{if_bound} {value}"),
        None => "unknown".into(),
    }
}
