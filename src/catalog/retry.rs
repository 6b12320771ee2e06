//! The loop that stages a transaction again after a lost race.

use std::time::{Duration, Instant};

use crate::commit::{PendingCommit, SnapshotTransaction, TableCommit, random};
use crate::error::{Error, ErrorKind, Result};
use crate::index::IndexOptions;
use crate::table::{Properties, RetryPolicy, Snapshot, Table};

/// Why a catalog did not acknowledge a commit.
pub(super) enum Rejection {
    /// Nothing was published, and another attempt would fail too.
    Failed(Error),
    /// Another commit came first, and nothing was published.
    Lost(Error),
    /// A commit came first, but it may be this one: a client that sends a request twice can lose
    /// the race to itself.
    LostOrRepeated(Error),
    /// It may have been published.
    Unknown(Error),
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        use Rejection::*;
        match rejection {
            Failed(error) | Lost(error) | LostOrRepeated(error) => error,
            Unknown(error) => error.with_kind(ErrorKind::CommitStateUnknown),
        }
    }
}

/// Commits `transaction` on top of `base`, and deletes the files that are not needed in the end.
///
/// A base is a table, and whatever else `publish` needs to know about its version.
pub(super) fn commit_with_retries<V>(
    transaction: SnapshotTransaction,
    base: (Table, V),
    load: impl Fn() -> Result<(Table, V)>,
    publish: impl Fn(&(Table, V), &TableCommit) -> Result<(), Rejection>,
) -> Result<Snapshot> {
    let index = transaction.index_to_update(base.0.metadata());
    let mut pending = PendingCommit::new(transaction);
    let outcome = retry(&mut pending, base, &load, publish);
    match &outcome {
        Ok(snapshot) => pending.finish(snapshot),
        Err(error) if error.kind() == ErrorKind::CommitStateUnknown => {}
        Err(_) => pending.abort(),
    }
    if let Some(index) = index.filter(|_| outcome.is_ok()) {
        // The commit stands whatever happens here, and a stale index only costs time.
        _ = load().and_then(|(table, _)| table.update_index(&index, &IndexOptions::after_commit()));
    }
    outcome
}

fn retry<V>(
    pending: &mut PendingCommit,
    mut base: (Table, V),
    load: impl Fn() -> Result<(Table, V)>,
    publish: impl Fn(&(Table, V), &TableCommit) -> Result<(), Rejection>,
) -> Result<Snapshot> {
    let (start, snapshot_id) = (Instant::now(), pending.snapshot_id());
    let unknown = |error: Error| {
        let context = format!("the snapshot {snapshot_id} may or may not have been committed");
        error.with_kind(ErrorKind::CommitStateUnknown).at(context)
    };
    let (policy, mut retries) = (Properties::of(base.0.metadata()).retry_policy()?, 0);
    loop {
        let commit = pending.stage(&base.0)?;
        let (lost, may_be_published) = match publish(&base, &commit) {
            Ok(()) => return Ok(commit.snapshot().clone()),
            Err(Rejection::Failed(error)) => return Err(error),
            Err(Rejection::Unknown(error)) => return Err(unknown(error)),
            Err(Rejection::Lost(error)) => (error, false),
            Err(Rejection::LostOrRepeated(error)) => (error, true),
        };
        let goes_on = retries < policy.retries && start.elapsed() < policy.total_timeout;
        if goes_on {
            std::thread::sleep(backoff(&policy, retries));
        }
        if goes_on || may_be_published {
            base = load().map_err(|error| if may_be_published { unknown(error) } else { error })?;
        }
        if let Some(snapshot) = base.0.metadata().snapshot(snapshot_id) {
            return Ok(snapshot.clone());
        }
        if !goes_on {
            return Err(lost.at(format_args!("gave up after {retries} retries")));
        }
        retries += 1;
    }
}

/// Doubles each time, with a random part so that writers who lost together do not retry together.
fn backoff(policy: &RetryPolicy, retries: u32) -> Duration {
    let least = policy.min_wait.saturating_mul(2_u32.saturating_pow(retries));
    least.saturating_add(least / 256 * (random() % 256) as u32).min(policy.max_wait)
}
