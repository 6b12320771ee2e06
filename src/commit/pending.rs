//! A transaction on its way into a table.

use std::collections::{HashMap, HashSet};
use std::fmt;

use super::attempt::{Attempt, Reusable};
use super::files::Files;
use super::{SnapshotTransaction, TableCommit, random};
use crate::error::{Result, ensure, err};
use crate::table::{Snapshot, Table};

/// A transaction, and the files that staging it has written: for a caller who talks to the catalog
/// itself. [`Catalog::commit_transaction`](crate::Catalog::commit_transaction) is a loop over this.
///
/// Dropping it deletes nothing, which is right when the outcome of a commit is unknown.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// # let post = |_: String| 409;
/// let mut tx = SnapshotTransaction::new();
/// tx.remove_file("a.parquet");
/// let mut pending = PendingCommit::new(tx);
/// let commit = pending.stage(&table)?;
/// match post(commit.to_rest_request()) {
///     200 => pending.finish(commit.snapshot()),
///     400..500 => pending.abort(), // or, after 409, load the table and stage again
///     _ => println!("snapshot {} may have been committed", pending.snapshot_id()),
/// }
/// # assert!(!std::fs::exists(commit.snapshot().manifest_list().unwrap())?);
/// # Ok::<(), Error>(())
/// ```
///
/// If your HTTP client may send a request twice, a 409 can be the answer to a commit that stands.
/// So load the table and look for [`snapshot_id`](Self::snapshot_id) before you abort.
pub struct PendingCommit {
    tx: SnapshotTransaction,
    snapshot_id: i64,
    /// The identity of the table that it was first staged on.
    table_uuid: Option<String>,
    files: Files,
    reusable: Reusable,
    /// The new files that each attempt needs, by its manifest list.
    attempts: HashMap<String, HashSet<String>>,
}

impl PendingCommit {
    /// Starts to commit `transaction`. Nothing is read or written yet.
    pub fn new(transaction: SnapshotTransaction) -> Self {
        Self {
            tx: transaction,
            snapshot_id: (random() >> 1).max(1) as i64,
            table_uuid: None,
            files: Files::new(),
            reusable: Reusable::default(),
            attempts: HashMap::new(),
        }
    }

    /// The id of the new snapshot, which is the same in every attempt. A table that has it has
    /// taken the commit.
    pub fn snapshot_id(&self) -> i64 {
        self.snapshot_id
    }

    /// Checks the transaction against `table`, and writes its manifests, vectors and manifest list.
    /// After a lost race, call it again with the newer table: it reuses what still fits.
    ///
    /// # Errors
    /// [`Conflict`](crate::ErrorKind::Conflict) as [described](SnapshotTransaction#conflicts), or
    /// if the parent is not the one required. [`InvalidInput`](crate::ErrorKind::InvalidInput) for:
    /// - a path to remove or mark that is not live, or one that is added twice or also removed;
    /// - a position past its file's rows;
    /// - a kind of delete that the table's format version does not take;
    /// - a first vector that would [hide](SnapshotTransaction::includes_position_deletes) position
    ///   delete files;
    /// - a file that a [writer](crate::ManifestWriter::write) refuses;
    /// - a computed summary key, or a tag for a branch;
    /// - a compaction that adds rows, or of a file that the snapshot read does not have;
    /// - a table that has this snapshot already.
    ///
    /// Other kinds if a file cannot be read or written. The files that this call wrote are deleted.
    pub fn stage(&mut self, table: &Table) -> Result<TableCommit> {
        self.pin(table)?;
        let written = self.files.count();
        let attempt = Attempt::new(&self.tx, table, self.snapshot_id, &self.files);
        match attempt.and_then(|attempt| attempt.run(&mut self.reusable)) {
            Ok((commit, needed)) => {
                let list = commit.snapshot().manifest_list().unwrap_or_default();
                self.attempts.insert(list.into(), needed);
                Ok(commit)
            }
            Err(error) => {
                self.reusable = Reusable::default();
                self.files.delete_after(written);
                Err(error)
            }
        }
    }

    /// Settles the defaults that go by the table as it is at the first attempt.
    fn pin(&mut self, table: &Table) -> Result<()> {
        let (metadata, id, tx) = (table.metadata(), self.snapshot_id, &mut self.tx);
        if metadata.snapshot(id).is_some() {
            // The table needs them now, even if the caller answers this error with `abort`.
            self.files = Files::new();
            self.reusable = Reusable::default();
            return Err(err!(InvalidInput, "the snapshot {id} is committed already"));
        }
        let uuid = metadata.table_uuid();
        let is_same = self.table_uuid.is_none() || self.table_uuid.as_deref() == uuid;
        ensure!(is_same, Conflict, "the table has been replaced by another");
        self.table_uuid = uuid.map(Into::into);

        let parent = super::attempt::parent(metadata, tx.branch())?;
        tx.read_snapshot.get_or_insert(parent.map(Snapshot::snapshot_id));
        let spec_id = metadata.default_spec().id();
        let adds = std::mem::take(&mut tx.adds).into_iter();
        tx.adds = adds
            .map(|file| if file.spec_id().is_some() { file } else { file.with_spec_id(spec_id) })
            .collect();
        Ok(())
    }

    /// Deletes what the attempts that lost have left, now that the catalog has taken `committed`.
    pub fn finish(self, committed: &Snapshot) {
        if let Some(needed) = committed.manifest_list().and_then(|list| self.attempts.get(list)) {
            self.files.delete_except(needed);
        }
    }

    /// Deletes every file that staging wrote. Call it only if no attempt can have been committed.
    pub fn abort(self) {
        self.files.delete_after(0);
    }
}

impl fmt::Debug for PendingCommit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingCommit")
            .field("snapshot_id", &self.snapshot_id)
            .finish_non_exhaustive()
    }
}
