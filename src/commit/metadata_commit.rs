//! Staging a metadata update on one version of a table.

use std::collections::{BTreeMap, BTreeSet};

use super::expire::ancestors;
use super::metadata_update::{MetadataUpdate, PropertyChange, RefChange, SnapshotTarget};
use crate::error::{Result, ensure, err, quoted};
use crate::table::{
    CommitRequest, MAIN, Properties, Retention, Snapshot, SnapshotRef, TableMetadata, Update,
    now_ms,
};

/// Java computes these, and never stores them.
const RESERVED_PROPERTIES: [&str; 9] = [
    "format-version",
    "uuid",
    "snapshot-count",
    "current-snapshot-id",
    "current-snapshot-summary",
    "current-snapshot-timestamp-ms",
    "current-schema",
    "default-partition-spec",
    "default-sort-order",
];

/// A staged commit that adds no snapshot. A catalog treats it as it does a
/// [`TableCommit`](crate::TableCommit).
#[derive(Clone, Debug)]
pub struct MetadataCommit {
    pub(crate) request: CommitRequest,
}

impl MetadataCommit {
    /// As [`TableCommit::apply`](crate::TableCommit::apply).
    ///
    /// # Errors
    /// As for that.
    pub fn apply(&self, current: &TableMetadata, current_location: &str) -> Result<String> {
        self.request.apply(current, current_location, now_ms())
    }

    /// As [`TableCommit::to_rest_request`](crate::TableCommit::to_rest_request).
    pub fn to_rest_request(&self) -> String {
        self.request.to_json().to_string()
    }

    /// Whether the table is already as the update would leave it, so that there is nothing to send.
    pub fn is_empty(&self) -> bool {
        self.request.updates.is_empty()
    }
}

impl MetadataUpdate {
    /// The commit that makes this update to `table`, for a caller who talks to the catalog itself.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) for a snapshot or ref that the table lacks, and
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for any other change that cannot be made.
    pub fn stage(&self, table: &TableMetadata) -> Result<MetadataCommit> {
        self.stage_since(table, table)
    }

    /// The same on a later attempt. `base` is the version that the first one saw.
    pub(crate) fn stage_since(
        &self,
        base: &TableMetadata,
        table: &TableMetadata,
    ) -> Result<MetadataCommit> {
        check_same_table(base, table)?;
        let mut request = CommitRequest::new(table);
        self.stage_settings(table, &mut request)?;
        self.stage_refs(base, table, &mut request)?;
        Ok(MetadataCommit { request })
    }

    /// Adds the upgrade and the properties.
    pub(super) fn stage_settings(
        &self,
        table: &TableMetadata,
        request: &mut CommitRequest,
    ) -> Result<()> {
        let current = table.format_version();
        if let Some(version) = self.format_version.filter(|&version| version != current) {
            let why = "and cannot go back to";
            ensure!(
                version > current,
                InvalidInput,
                "the table has format version {current}, {why} {version}"
            );
            request.updates.push(Update::UpgradeFormatVersion(version));
        }

        let (mut set, mut removed) = (BTreeMap::new(), BTreeSet::new());
        for (key, change) in &self.properties {
            match (change, table.properties().get(key)) {
                (PropertyChange::Set(new), old) if old == Some(new) => {}
                (PropertyChange::Set(new), _) | (PropertyChange::SetIfAbsent(new), None) => {
                    let is_reserved = key.is_empty() || RESERVED_PROPERTIES.contains(&&**key);
                    ensure!(!is_reserved, InvalidInput, "{} is not a table property", quoted(key));
                    set.insert(key.clone(), new.clone());
                }
                (PropertyChange::Remove, Some(_)) => _ = removed.insert(key.clone()),
                _ => {}
            }
        }
        if !set.is_empty() {
            Properties::of(table).with(&set).check_all()?;
            request.updates.push(Update::SetProperties(set));
        }
        request.updates.extend((!removed.is_empty()).then_some(Update::RemoveProperties(removed)));
        Ok(())
    }

    /// Adds the changes to refs, and the expiry. They see the snapshot that `request` may add.
    pub(super) fn stage_refs(
        &self,
        base: &TableMetadata,
        table: &TableMetadata,
        request: &mut CommitRequest,
    ) -> Result<()> {
        if self.refs.is_empty() && self.expiry.is_none() {
            return Ok(());
        }
        let (new, mut before) = (request.new_snapshot().cloned(), table.refs().clone());
        for update in &request.updates {
            if let Update::SetSnapshotRef { name, reference } = update {
                before.insert(name.clone(), *reference);
            }
        }
        let mut refs = Refs { table, new: new.as_ref(), all: before.clone() };
        for (name, change) in &self.refs {
            let head = |table: &TableMetadata| table.refs().get(name).map(SnapshotRef::snapshot_id);
            let discards =
                matches!(change, RefChange::Move(_) | RefChange::RollBack(_) | RefChange::Drop);
            let is_unmoved = head(base) == head(table);
            ensure!(!discards || is_unmoved, Conflict, "another commit has moved {}", quoted(name));
            refs.change(name, change)?;
        }

        let (mut after, mut expired) = (refs.all, BTreeSet::new());
        if let Some(expiry) = &self.expiry {
            Properties::of(table).check_gc_enabled()?;
            expired = expiry.choose(table, new.as_ref(), &mut after, now_ms())?;
        }
        for name in BTreeSet::from_iter(before.keys().chain(after.keys())) {
            let is_changed = before.get(name) != after.get(name);
            // A REST catalog would drop a ref that was rolled back to an expired snapshot meanwhile.
            if is_changed || !expired.is_empty() {
                request.require_ref(table, name);
            }
            request.updates.extend(is_changed.then(|| match after.get(name) {
                Some(&reference) => Update::SetSnapshotRef { name: name.clone(), reference },
                None => Update::RemoveSnapshotRef(name.clone()),
            }));
        }
        request.updates.extend((!expired.is_empty()).then_some(Update::RemoveSnapshots(expired)));
        Ok(())
    }
}

pub(super) fn check_same_table(base: &TableMetadata, table: &TableMetadata) -> Result<()> {
    let is_same = base.table_uuid().is_none_or(|uuid| table.table_uuid() == Some(uuid));
    ensure!(is_same, Conflict, "the table has been replaced by another");
    Ok(())
}

/// A table's refs while changes are made to them.
struct Refs<'a> {
    table: &'a TableMetadata,
    new: Option<&'a Snapshot>,
    all: BTreeMap<String, SnapshotRef>,
}

impl Refs<'_> {
    fn change(&mut self, name: &str, change: &RefChange) -> Result<()> {
        let shown = quoted(name);
        let changed = match change {
            RefChange::Create { target, is_branch } => {
                ensure!(!self.all.contains_key(name), InvalidInput, "{shown} exists already");
                SnapshotRef {
                    is_branch: *is_branch,
                    ..SnapshotRef::branch(self.find(target)?, None)
                }
            }
            RefChange::Move(target) => {
                SnapshotRef { snapshot_id: self.find(target)?, ..self.get(name)? }
            }
            RefChange::FastForward(target) => {
                let (old, id) = (self.all.get(name), self.find(target)?);
                ensure!(
                    old.is_none_or(|it| it.is_branch),
                    InvalidInput,
                    "{shown} is a tag, not a branch"
                );
                let follows = old.is_none_or(|old| self.is_ancestor(old.snapshot_id, id));
                ensure!(
                    follows,
                    InvalidInput,
                    "the snapshot {id} does not follow from the head of {shown}"
                );
                SnapshotRef::branch(id, old)
            }
            RefChange::RollBack(target) => {
                let (id, old) = (self.find(target)?, self.get(name)?);
                let is_ancestor = self.is_ancestor(id, old.snapshot_id);
                ensure!(
                    is_ancestor,
                    InvalidInput,
                    "the snapshot {id} is no ancestor of the head of {shown}"
                );
                SnapshotRef::branch(id, Some(&old))
            }
            RefChange::Retain(retention) => {
                let old = self.get(name)?;
                check_retention(*retention, old.is_branch).map_err(|error| error.at(&shown))?;
                SnapshotRef { retention: *retention, ..old }
            }
            RefChange::Drop => {
                ensure!(name != MAIN, InvalidInput, "the main branch cannot be dropped");
                return self.get(name).map(|_| _ = self.all.remove(name));
            }
        };
        ensure!(!name.is_empty(), InvalidInput, "a branch or tag needs a name");
        ensure!(name != MAIN || changed.is_branch, InvalidInput, "`main` cannot be a tag");
        self.all.insert(name.into(), changed);
        Ok(())
    }

    fn get(&self, name: &str) -> Result<SnapshotRef> {
        let missing = || match name {
            MAIN => err!(NotFound, "the table has no current snapshot"),
            _ => err!(NotFound, "the table has no branch or tag named {}", quoted(name)),
        };
        self.all.get(name).copied().ok_or_else(missing)
    }

    fn find(&self, target: &SnapshotTarget) -> Result<i64> {
        match *target {
            SnapshotTarget::Ref(ref name) => Ok(self.get(name)?.snapshot_id),
            SnapshotTarget::Snapshot(id) if self.is_ancestor(id, id) => Ok(id),
            SnapshotTarget::Snapshot(id) => Err(err!(NotFound, "the table has no snapshot {id}")),
        }
    }

    /// A snapshot that exists counts among its own ancestors.
    fn is_ancestor(&self, id: i64, of: i64) -> bool {
        ancestors(self.table, self.new, of).any(|snapshot| snapshot.snapshot_id() == id)
    }
}

/// Java cannot open a table that breaks these rules.
fn check_retention(retention: Retention, is_branch: bool) -> Result<()> {
    for (key, value) in retention.settings() {
        ensure!(value.is_none_or(|value| value > 0), InvalidInput, "`{key}` must be above zero");
    }
    let Retention { min_snapshots_to_keep: count, max_snapshot_age_ms: age, .. } = retention;
    ensure!(count <= Some(i32::MAX.into()), InvalidInput, "`min-snapshots-to-keep` is too large");
    ensure!(is_branch || count.or(age).is_none(), InvalidInput, "a tag has only `max-ref-age-ms`");
    Ok(())
}
