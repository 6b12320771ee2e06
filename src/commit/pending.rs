//! A transaction while it is being committed, across its attempts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use super::attempt::{Reusable, attempt, parent};
use super::metadata_commit::check_same_table;
use super::write::WrittenFiles;
use super::{SnapshotTransaction, TableCommit, random};
use crate::error::{Result, ensure, err};
use crate::manifest::DataFile;
use crate::table::{Snapshot, Table};
use crate::types::PartitionSpec;

/// A transaction, and the files that staging it has written: for a caller who talks to the catalog
/// itself. [`Catalog::commit_transaction`](crate::Catalog::commit_transaction) is a loop over this.
///
/// Dropping it deletes nothing, which is right when the outcome of a commit is unknown.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// # let post = |_: String| 403;
/// let mut tx = table.transaction();
/// tx.remove_file("a.parquet");
/// let mut pending = PendingCommit::new(tx);
/// let commit = pending.stage(&table)?;
/// match post(commit.to_rest_request()) {
///     200 => pending.finish(commit.snapshot()),
///     400 | 401 | 403 | 404 => pending.abort(),
///     409 => println!("load the table, look for the snapshot, and if it is not there stage again"),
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
    /// The specs of the added files, as they were when each was first seen.
    specs: HashMap<i32, PartitionSpec>,
    files: WrittenFiles,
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
            specs: HashMap::new(),
            files: WrittenFiles::new(),
            reusable: Reusable::default(),
            attempts: HashMap::new(),
        }
    }

    /// The id of the new snapshot, which is the same in every attempt. If the table has a snapshot
    /// with this id, the commit has succeeded.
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
    /// - a compaction that adds live rows, or of a file that the snapshot read does not have;
    /// - a table that has this snapshot already.
    ///
    /// Other kinds if a file cannot be read or written. The files that this call wrote are deleted.
    pub fn stage(&mut self, table: &Table) -> Result<TableCommit> {
        self.prepare(table)?;
        let written = self.files.count();
        match attempt(&self.tx, table, self.snapshot_id, &self.files, &mut self.reusable) {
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

    /// Fills in the defaults from the version of the table that the transaction is based on, and
    /// checks that `table` can still take what was written for that version.
    fn prepare(&mut self, table: &Table) -> Result<()> {
        let (metadata, id, tx) = (table.metadata(), self.snapshot_id, &mut self.tx);
        if metadata.snapshot(id).is_some() {
            // Forget the files, which the table now needs, in case the caller goes on to `abort`.
            self.files = WrittenFiles::new();
            self.reusable = Reusable::default();
            return Err(err!(InvalidInput, "the snapshot {id} is committed already"));
        }
        let base = Arc::clone(tx.base.get_or_insert_with(|| table.shared_metadata()));
        check_same_table(&base, metadata)?;

        let head = parent(&base, tx.branch())?;
        tx.read_snapshot.get_or_insert(head.map(Snapshot::snapshot_id));
        let default_id = base.default_spec().id();
        let with_spec = |file: DataFile<'static>| match file.spec_id() {
            Some(_) => file,
            None => file.with_spec_id(default_id),
        };
        tx.adds = std::mem::take(&mut tx.adds).into_iter().map(with_spec).collect();

        // The id of a spec that was removed can be given to another, so compare the fields too.
        for id in BTreeSet::from_iter(tx.adds.iter().filter_map(DataFile::spec_id)) {
            if let Some(spec) = base.spec(id).or(metadata.spec(id)) {
                self.specs.entry(id).or_insert_with(|| spec.clone());
            }
            let is_kept = metadata.spec(id) == self.specs.get(&id);
            ensure!(is_kept, Conflict, "another commit has removed the partition spec {id}");
        }
        Ok(())
    }

    /// Call this once the catalog has accepted `committed`. It deletes the files that only earlier,
    /// unsuccessful attempts needed.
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
