//! Rewriting a branch's manifests.

use crate::catalog::{Catalog, TableId};
use crate::commit::groups_to_rewrite;
use crate::error::{Result, err, quoted};
use crate::table::{MAIN, Snapshot};

/// How manifests are rewritten.
#[derive(Clone, Debug)]
#[must_use]
pub struct RewriteManifestsOptions {
    branch: String,
    memory_bytes: usize,
}

impl Default for RewriteManifestsOptions {
    fn default() -> Self {
        Self { branch: MAIN.into(), memory_bytes: 192 << 20 }
    }
}

impl RewriteManifestsOptions {
    /// Those of `main`, in 192 MiB.
    pub fn new() -> Self {
        Self::default()
    }

    /// Rewrites the manifests of this branch.
    pub fn branch(self, branch: impl Into<String>) -> Self {
        Self { branch: branch.into(), ..self }
    }

    /// How many bytes of entries to hold at once. More are sorted through a temporary file, which
    /// takes as much space as the manifests would uncompressed.
    pub fn memory_bytes(self, memory_bytes: usize) -> Self {
        Self { memory_bytes, ..self }
    }
}

/// Rewrites manifests to the table's `commit.manifest.target-size-bytes`, in order of partition, so
/// that scans open fewer. Returns the new `replace` snapshot, or `None` if they are in shape already.
///
/// Every file keeps its sequence numbers and row ids. Manifests that others add meanwhile stay as
/// they are, and if others replace one, its spec is done again. There is an example in the
/// [module](super).
///
/// # Errors
/// If the branch does not exist, and as for [`Catalog::commit_transaction`].
pub fn rewrite_manifests(
    catalog: &(impl Catalog + ?Sized),
    id: &TableId,
    options: &RewriteManifestsOptions,
) -> Result<Option<Snapshot>> {
    let (table, branch) = (catalog.load_table(id)?, &options.branch);
    let head = table.metadata().refs().get(branch);
    let snapshot = match head.and_then(|head| table.metadata().snapshot(head.snapshot_id())) {
        Some(snapshot) => snapshot,
        None if branch == MAIN => return Ok(None),
        None => return Err(err!(NotFound, "the table has no branch named {}", quoted(branch))),
    };
    if groups_to_rewrite(table.metadata(), &table.manifests(snapshot)?)?.is_empty() {
        return Ok(None);
    }
    let mut tx = table.transaction();
    tx.set_branch(branch).rewrites_manifests = Some(options.memory_bytes);
    catalog.commit_transaction(id, tx).map(Some)
}
