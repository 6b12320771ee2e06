//! The loop that stages a commit again after a lost race.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::garbage::{Garbage, Search};
use crate::commit::{
    MetadataCommit, MetadataUpdate, PendingCommit, SnapshotTransaction, TableCommit, random,
};
use crate::error::{Error, ErrorKind, Result};
use crate::index::IndexOptions;
use crate::table::{CommitRequest, Properties, RetryPolicy, Snapshot, Table};

/// How often a search of the table's files starts again because others deleted some meanwhile.
const MAX_SEARCHES: usize = 5;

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

impl Rejection {
    /// What an error from [`Catalog::commit`](super::Catalog::commit) means.
    pub(super) fn of(error: Error) -> Self {
        match error.kind() {
            ErrorKind::LostRace => Self::LostOrRepeated(error),
            ErrorKind::InvalidInput | ErrorKind::Unsupported => Self::Failed(error),
            _ => Self::Unknown(error),
        }
    }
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

/// Either kind of staged commit.
pub(super) trait Staged {
    fn request(&self) -> &CommitRequest;
}

impl Staged for TableCommit {
    fn request(&self) -> &CommitRequest {
        &self.request
    }
}

impl Staged for MetadataCommit {
    fn request(&self) -> &CommitRequest {
        &self.request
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
    let deletes_files = transaction.metadata_update.deletes_files();
    let mut pending = PendingCommit::new(transaction);
    let (before, commit) = match retry(|table| pending.stage(table), base, &load, publish) {
        Ok(committed) => committed,
        Err(error) => {
            if error.kind() != ErrorKind::CommitStateUnknown {
                pending.abort();
            }
            return Err(error);
        }
    };
    pending.finish(commit.snapshot());

    // The commit stands whatever happens here. Orphans only take space, and a stale index time.
    let load = || Ok(load()?.0);
    if deletes_files {
        _ = delete_expired(&before, &commit.request, load);
    }
    if let Some(index) = index {
        _ = load().and_then(|table| table.update_index(&index, &IndexOptions::after_commit()));
    }
    Ok(commit.snapshot().clone())
}

/// The same for a metadata update.
pub(super) fn update_with_retries<V>(
    update: &MetadataUpdate,
    load: impl Fn() -> Result<(Table, V)>,
    publish: impl Fn(&(Table, V), &MetadataCommit) -> Result<(), Rejection>,
) -> Result<()> {
    let base = load()?;
    let first = base.0.shared_metadata();
    let (before, commit) =
        retry(|it| update.stage_since(&first, it.metadata()), base, &load, publish)?;
    if update.deletes_files() {
        _ = delete_expired(&before, &commit.request, || Ok(load()?.0));
    }
    Ok(())
}

fn delete_expired(
    before: &Table,
    request: &CommitRequest,
    load: impl Fn() -> Result<Table>,
) -> Result<()> {
    let expired = BTreeSet::from_iter(request.expired());
    if expired.is_empty() {
        return Ok(());
    }
    search_current(load, |after| {
        let gone = expired.iter().copied().filter(|&id| after.metadata().snapshot(id).is_none());
        Garbage::find(before, &gone.collect(), after, Search::Quick)?.delete(after.storage());
        Ok(())
    })
}

/// Runs `search` on the table as it is now. If a file is missing and the table has changed, another
/// expiry may have deleted it, so the search starts again.
pub(crate) fn search_current<T>(
    load: impl Fn() -> Result<Table>,
    mut search: impl FnMut(&Table) -> Result<T>,
) -> Result<T> {
    let mut table = load()?;
    for _ in 1..MAX_SEARCHES {
        match search(&table) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let searched = std::mem::replace(&mut table, load()?);
                if !has_expired_since(&searched, &table) {
                    return Err(error);
                }
            }
            result => return result,
        }
    }
    search(&table)
}

fn has_expired_since(before: &Table, after: &Table) -> bool {
    before
        .metadata()
        .snapshots()
        .iter()
        .any(|it| after.metadata().snapshot(it.snapshot_id()).is_none())
}

/// Stages and publishes until a commit stands. Returns it, and the table that it was staged on.
pub(super) fn retry<V, C: Staged>(
    mut stage: impl FnMut(&Table) -> Result<C>,
    mut base: (Table, V),
    load: impl Fn() -> Result<(Table, V)>,
    publish: impl Fn(&(Table, V), &C) -> Result<(), Rejection>,
) -> Result<(Table, C)> {
    let (start, mut retries) = (Instant::now(), 0);
    loop {
        // A bad setting must not stop the commit that corrects it.
        let policy = Properties::of(base.0.metadata()).retry_policy();
        let may_retry = |policy: &&RetryPolicy| {
            retries < policy.retries && start.elapsed() < policy.total_timeout
        };
        let commit = match stage(&base.0) {
            // Another writer's expiry may have deleted the files of the snapshot that this builds on.
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && policy.iter().any(|it| may_retry(&it)) =>
            {
                match load() {
                    Ok(later) if has_expired_since(&base.0, &later.0) => {
                        (base, retries) = (later, retries + 1)
                    }
                    _ => return Err(error),
                }
                continue;
            }
            staged => staged?,
        };
        let request = commit.request();
        let policy = match policy {
            Err(error) if request.new_snapshot().is_some() => return Err(error),
            policy => policy.ok(),
        };
        let (lost, may_be_published) = match request.updates.is_empty() {
            true => return Ok((base.0, commit)),
            false => match publish(&base, &commit) {
                Ok(()) => return Ok((base.0, commit)),
                Err(Rejection::Failed(error)) => return Err(error),
                Err(Rejection::Unknown(error)) => return Err(unknown(request, error)),
                Err(Rejection::Lost(error)) => (error, false),
                Err(Rejection::LostOrRepeated(error)) => (error, true),
            },
        };

        let wait = policy.as_ref().filter(may_retry).map(|policy| backoff(policy, retries));
        wait.into_iter().for_each(std::thread::sleep);
        if wait.is_some() || may_be_published {
            let later =
                load().map_err(|it| if may_be_published { unknown(request, it) } else { it })?;
            let (staged_on, now) = (base.0.metadata(), later.0.metadata());
            match request.is_in_history(staged_on, now) {
                Some(true) => return Ok((base.0, commit)),
                None if may_be_published
                    && request.new_snapshot().is_some()
                    && now.has_gap_since(staged_on) =>
                {
                    return Err(unknown(request, lost.at("snapshots have expired meanwhile")));
                }
                _ => base = later,
            }
        }
        if wait.is_none() {
            return Err(lost.at(format_args!("gave up after {retries} retries")));
        }
        retries += 1;
    }
}

fn unknown(request: &CommitRequest, error: Error) -> Error {
    let id = request.new_snapshot().map(Snapshot::snapshot_id);
    let what = id.map_or("the change".into(), |id| format!("the snapshot {id}"));
    error
        .with_kind(ErrorKind::CommitStateUnknown)
        .at(format_args!("{what} may or may not have been committed"))
}

/// Doubles each time, with a random part so that writers who lost together do not retry together.
pub(crate) fn backoff(policy: &RetryPolicy, retries: u32) -> Duration {
    let least = policy.min_wait.saturating_mul(2_u32.saturating_pow(retries));
    least.saturating_add(least / 256 * (random() % 256) as u32).min(policy.max_wait)
}
