//! The `commit` command.

use std::path::PathBuf;

use clap::Args;
use iceberg_manifest::{Snapshot, SnapshotTransaction, Table};

use crate::delete::Replacing;
use crate::failure::{Failure, InFile, Outcome};
use crate::flags::FixedForm;
use crate::index::IndexChoice;
use crate::location::{self, Store};
use crate::{report, terminal, text, transaction};

#[derive(Args)]
pub(crate) struct Commit {
    /// A table's folder, or the metadata file of the version that the transaction was made from, or with --catalog its name
    #[arg(value_parser = location::parser())]
    table: PathBuf,
    /// A JSON object of "adds", "removes", "dvs" and "props", or - for standard input
    transaction: PathBuf,
    /// The branch to commit to
    #[arg(long, value_name = "NAME", default_value = "main")]
    branch: String,
    /// The snapshot that the transaction was made from, or none [default: the branch's head in TABLE]
    #[arg(long, value_name = "ID", allow_negative_numbers = true, value_parser = parse_head)]
    read_snapshot: Option<Head>,
    /// Fail unless the branch is at this snapshot, or at none
    #[arg(long, value_name = "ID", allow_negative_numbers = true, value_parser = parse_head)]
    require_parent: Option<Head>,
    /// The transaction only moves rows between files
    #[arg(long)]
    compaction: bool,
    /// Refuse to add a path that the table has already
    #[arg(long)]
    check_adds: bool,
    /// The vectors have the positions of the position delete files that apply to their files
    #[arg(long)]
    includes_position_deletes: bool,
    /// How to write fixed[N] partition values, if the table has no manifest to follow
    #[arg(long, value_name = "FORM")]
    fixed_encoding: Option<FixedForm>,
    /// Add the new manifests to the index afterwards
    #[arg(long, conflicts_with = "no_index")]
    update_index: bool,
    #[command(flatten)]
    replacing: Replacing,
    #[command(flatten)]
    index: IndexChoice,
    #[command(flatten)]
    store: Store,
}

/// A snapshot's id, or `None` for a table that has none.
type Head = Option<i64>;

fn parse_head(text: &str) -> Result<Head, &'static str> {
    (text != "none").then(|| text.parse()).transpose().map_err(|_| "expected a number or `none`")
}

impl Commit {
    pub(crate) fn run(&self) -> Outcome {
        report::committed(&self.commit()?, true);
        Ok(())
    }

    fn commit(&self) -> Outcome<Snapshot> {
        // A listing is costly in an object store, so there the catalog's own load is the only one.
        if self.store.is_remote_folder(&self.table) {
            let ((catalog, id), mut spinner) = (self.store.catalog_above(&self.table)?, None);
            return catalog.load_and_commit(&id, |table| {
                self.transaction(table).inspect(|_| spinner = Some(terminal::spinner("committing")))
            });
        }
        let target = self.store.target(&self.table)?;
        let tx = self.transaction(&target.table)?;
        let _spinner = terminal::spinner("committing");
        Ok(target.catalog.commit_transaction(&target.id, tx)?)
    }

    /// Reads the transaction, as one that was made from `table`.
    fn transaction(&self, table: &Table) -> Outcome<SnapshotTransaction> {
        let (metadata, text) = (table.metadata(), text::read(&self.transaction)?);
        let mut tx = transaction::parse(&text, table).in_file(&self.transaction)?;
        let head = metadata.refs().get(&self.branch).map(|head| head.snapshot_id());
        let head = head.or(metadata.current_snapshot().map(Snapshot::snapshot_id));
        if let Some(id) = self.read_snapshot.flatten().filter(|&id| metadata.snapshot(id).is_none())
        {
            return Err(Failure::Refused(format!("the table has no snapshot {id}")));
        }
        tx.set_branch(&self.branch).set_read_snapshot(self.read_snapshot.unwrap_or(head));
        if let Some(parent) = self.require_parent {
            tx.require_parent(parent);
        }
        if self.compaction {
            tx.mark_compaction();
        }
        tx.set_index(self.index.open(&self.store, table)?.as_ref());
        if self.update_index {
            tx.update_index();
        }
        if self.check_adds {
            tx.check_adds();
        }
        if self.includes_position_deletes {
            for path in Vec::from_iter(tx.dvs().keys().cloned()) {
                tx.includes_position_deletes(path);
            }
        }
        if let Some(form) = self.fixed_encoding {
            tx.set_fixed_encoding(form.into());
        }

        self.replacing.apply(&mut tx)?;
        Ok(tx)
    }
}
