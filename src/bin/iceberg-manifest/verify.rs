//! The `verify` command.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use iceberg_manifest::{Severity, Snapshot, Verification};

use crate::failure::{InFile, Outcome};
use crate::location::{self, Store};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Verify {
    /// A table's folder, or one of its metadata files
    #[arg(value_parser = location::parser())]
    table: PathBuf,
    /// The snapshot to check [default: the current one]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    snapshot: Option<i64>,
    #[command(flatten)]
    store: Store,
}

impl Verify {
    pub(crate) fn run(&self) -> Outcome {
        let table = self.store.table(&self.table)?;
        let Some(id) =
            self.snapshot.or(table.metadata().current_snapshot().map(Snapshot::snapshot_id))
        else {
            return Ok(writeln!(io::stdout(), "the table has no current snapshot")?);
        };
        let progress = terminal::spinner("reading manifests");
        let Verification { manifests, data_files, delete_files, findings, .. } =
            table.verify(id)?;
        drop(progress);
        for finding in &findings {
            terminal::say(
                if finding.severity == Severity::Warning { "warning" } else { "error" },
                finding,
            );
        }
        let warnings =
            findings.iter().filter(|finding| finding.severity == Severity::Warning).count();
        let errors = findings.len() - warnings;
        let seen = format!(
            "manifests: {manifests}, data files: {data_files}, delete files: {delete_files}, warnings: {warnings}"
        );
        if errors > 0 {
            return Err(format!("snapshot {id} is not sound (errors: {errors}, {seen})"))
                .in_file(&self.table);
        }
        Ok(writeln!(io::stdout(), "snapshot {id} is sound ({seen})")?)
    }
}
