//! The `delete` command, and the flags by which other commands replace files.

use clap::{Args, ValueEnum};
use iceberg_manifest::{Expr, Isolation, SnapshotTransaction};

use crate::failure::Outcome;
use crate::location::TableFlags;
use crate::{report, terminal};

#[derive(Args)]
pub(crate) struct Delete {
    /// The rows to delete. If only some of a file's rows may match, nothing is changed
    #[arg(long, allow_hyphen_values = true)]
    filter: String,
    /// The branch to commit to
    #[arg(long, value_name = "NAME", default_value = "main")]
    branch: String,
    /// Whether matching files that others add meanwhile are a conflict, or are removed too
    #[arg(long, value_name = "LEVEL", default_value = "serializable")]
    isolation: Level,
    /// Print the new snapshot as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: TableFlags,
}

impl Delete {
    pub(crate) fn run(&self) -> Outcome {
        let filter: Expr = self.filter.parse()?;
        let (target, spinner) = (self.table.target()?, terminal::spinner("deleting"));
        // Deleting on a misspelt branch would create it, and leave the rows where they are.
        let mut tasks = target
            .table
            .scan()
            .reference(&self.branch)
            .filter(filter.clone())
            .residuals(true)
            .plan()?;
        let none = Expr::from(false);
        if tasks.all(|task| task.is_ok_and(|task| task.residual() == Some(&none))) {
            drop(spinner);
            return report::unchanged("no file matches", self.json);
        }
        let mut tx = target.table.transaction();
        tx.set_branch(&self.branch).remove_where(filter).set_isolation(self.isolation.into());
        let snapshot = target.catalog.commit_transaction(&target.id, tx)?;
        drop(spinner);
        report::committed(&snapshot, self.json);
        Ok(())
    }
}

/// What a commit removes besides the files that it names.
#[derive(Args)]
pub(crate) struct Replacing {
    /// Also remove the files whose rows all match this filter
    #[arg(long, value_name = "FILTER", allow_hyphen_values = true)]
    overwrite: Option<String>,
    /// Also remove the files of the partitions that the new ones are in, or all if there are no partitions
    #[arg(long, conflicts_with = "overwrite")]
    replace_partitions: bool,
    /// Whether files that others add there meanwhile are a conflict, or are removed too
    #[arg(long, value_name = "LEVEL", default_value = "serializable")]
    isolation: Level,
}

impl Replacing {
    pub(crate) fn apply(&self, tx: &mut SnapshotTransaction) -> Outcome {
        if let Some(filter) = &self.overwrite {
            tx.remove_where(filter.parse()?);
        }
        if self.replace_partitions {
            tx.replace_partitions();
        }
        tx.set_isolation(self.isolation.into());
        Ok(())
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    Serializable,
    Snapshot,
}

impl From<Level> for Isolation {
    fn from(level: Level) -> Self {
        match level {
            Level::Serializable => Self::Serializable,
            Level::Snapshot => Self::Snapshot,
        }
    }
}
