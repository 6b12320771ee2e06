//! The `verify` command.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use iceberg_manifest::{Finding, Severity, Snapshot, Verification, VerifyOptions};

use crate::failure::{InFile, Outcome};
use crate::location::{self, Store};
use crate::terminal;

/// How many errors, and how many warnings, of one check are printed without `--all`.
const FINDINGS_PER_CHECK: usize = 10;

#[derive(Args)]
pub(crate) struct Verify {
    /// A table's folder or one of its metadata files, or with --catalog its name
    #[arg(value_parser = location::parser())]
    table: PathBuf,
    /// The snapshot to check [default: the current one]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    snapshot: Option<i64>,
    /// Also check that each data file and delete file exists and has its stated size
    #[arg(long)]
    check_files: bool,
    /// Print every finding, instead of the first ten of each check
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    store: Store,
}

impl Verify {
    pub(crate) fn run(&self) -> Outcome {
        let table = self.store.table(&self.table)?;
        let current = table.metadata().current_snapshot().map(Snapshot::snapshot_id);
        let Some(id) = self.snapshot.or(current) else {
            let verification = table.verify_metadata();
            self.print(&verification.findings);
            if !verification.is_sound() {
                return Err("the table's metadata is not sound").in_file(&self.table);
            }
            return Ok(writeln!(io::stdout(), "the table has no current snapshot")?);
        };
        let progress = terminal::spinner("reading manifests");
        let options = VerifyOptions::new().check_files(self.check_files);
        let Verification { manifests, data_files, delete_files, findings, .. } =
            table.verify_with(id, &options)?;
        drop(progress);
        self.print(&findings);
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

    /// Prints the first findings of each check, and how many more there are.
    fn print(&self, findings: &[Finding]) {
        let limit = if self.all { usize::MAX } else { FINDINGS_PER_CHECK };
        let label = |severity| if severity == Severity::Warning { "warning" } else { "error" };
        let mut counts = BTreeMap::new();
        for finding in findings {
            let count = counts.entry((finding.severity, finding.check)).or_insert(0);
            *count += 1;
            if *count <= limit {
                terminal::say(label(finding.severity), finding);
            }
        }
        for ((severity, check), count) in counts.into_iter().filter(|&(_, count)| count > limit) {
            let hidden = count - limit;
            let message = format!("the check `{check}` found {hidden} more, which --all shows");
            terminal::say(label(severity), &message);
        }
    }
}
