//! Describing changes to a table's refs, properties and format version.

use std::collections::BTreeMap;

use super::expire::ExpireOptions;
use crate::table::{MAIN, Retention};
use crate::types::FormatVersion;

/// Changes to a table's metadata that need no new snapshot, to be made in one commit.
///
/// Commit it with [`Catalog::update_metadata`](crate::Catalog::update_metadata), or
/// [along with a snapshot](crate::SnapshotTransaction::update_metadata). The upgrade and the
/// properties take effect first, then the snapshot, then the changes to refs in the order given, and
/// last the expiry.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// use iceberg_manifest::maintain::MetadataUpdate;
///
/// let update = MetadataUpdate::new().create_tag("v1", "main").set_property("owner", "shop");
/// catalog.update_metadata(&id, &update)?;
/// assert!(!catalog.load_table(&id)?.metadata().refs()["v1"].is_branch());
/// # Ok::<(), Error>(())
/// ```
///
/// A lost race is tried again. But if another commit has meanwhile moved a ref that this one would
/// move, drop or roll back, the result is a [`Conflict`](crate::ErrorKind::Conflict), since that
/// commit would be lost.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MetadataUpdate {
    pub(super) format_version: Option<FormatVersion>,
    pub(super) properties: BTreeMap<String, PropertyChange>,
    pub(super) refs: Vec<(String, RefChange)>,
    pub(crate) expiry: Option<ExpireOptions>,
}

#[derive(Clone, Debug)]
pub(crate) enum PropertyChange {
    Set(String),
    #[cfg_attr(not(feature = "parquet"), expect(dead_code))]
    SetIfAbsent(String),
    Remove,
}

#[derive(Clone, Debug)]
pub(super) enum RefChange {
    Create { target: SnapshotTarget, is_branch: bool },
    Move(SnapshotTarget),
    FastForward(SnapshotTarget),
    RollBack(SnapshotTarget),
    Retain(Retention),
    Drop,
}

/// A snapshot for a ref to point at. An id and a ref's name convert to this.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SnapshotTarget {
    /// The snapshot with this id.
    Snapshot(i64),
    /// The snapshot of this branch or tag, when the commit is made.
    Ref(String),
}

impl From<i64> for SnapshotTarget {
    fn from(snapshot_id: i64) -> Self {
        Self::Snapshot(snapshot_id)
    }
}

impl From<&str> for SnapshotTarget {
    fn from(name: &str) -> Self {
        Self::Ref(name.into())
    }
}

impl MetadataUpdate {
    /// An update that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates a tag. The name must be free.
    pub fn create_tag(self, name: impl Into<String>, target: impl Into<SnapshotTarget>) -> Self {
        self.change(name, RefChange::Create { target: target.into(), is_branch: false })
    }

    /// Creates a branch. The name must be free.
    pub fn create_branch(self, name: impl Into<String>, target: impl Into<SnapshotTarget>) -> Self {
        self.change(name, RefChange::Create { target: target.into(), is_branch: true })
    }

    /// Points a branch or tag at any other snapshot. It keeps its retention.
    pub fn move_ref(self, name: impl Into<String>, target: impl Into<SnapshotTarget>) -> Self {
        self.change(name, RefChange::Move(target.into()))
    }

    /// Moves a branch on to a snapshot that follows from its head, or creates the branch there.
    pub fn fast_forward(
        self,
        branch: impl Into<String>,
        target: impl Into<SnapshotTarget>,
    ) -> Self {
        self.change(branch, RefChange::FastForward(target.into()))
    }

    /// Moves `main` back to one of its ancestors. The later snapshots stay until they expire.
    pub fn roll_back(self, target: impl Into<SnapshotTarget>) -> Self {
        self.change(MAIN, RefChange::RollBack(target.into()))
    }

    /// Replaces all the retention settings of a branch or tag.
    pub fn set_retention(self, name: impl Into<String>, retention: Retention) -> Self {
        self.change(name, RefChange::Retain(retention))
    }

    /// Drops a tag, or a branch other than `main`. Its snapshots stay until they expire.
    pub fn drop_ref(self, name: impl Into<String>) -> Self {
        self.change(name, RefChange::Drop)
    }

    /// Sets a table property.
    pub fn set_property(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.change_property(key, PropertyChange::Set(value.into()))
    }

    /// Removes a table property, if it is set.
    pub fn remove_property(self, key: impl Into<String>) -> Self {
        self.change_property(key, PropertyChange::Remove)
    }

    /// Raises the table's format version, which cannot be undone. No manifest is rewritten. After an
    /// upgrade to version 3, the next commit to each branch gives its rows their ids.
    pub fn upgrade_format_version(self, format_version: FormatVersion) -> Self {
        Self { format_version: Some(format_version), ..self }
    }

    /// Expires snapshots. A [`Catalog`](crate::Catalog) then deletes the files that only they
    /// reached. If that fails, the commit stands and they are left as orphans. To hear of it, use
    /// [`expire_snapshots`](crate::maintain::expire_snapshots).
    pub fn expire(self, options: ExpireOptions) -> Self {
        Self { expiry: Some(options), ..self }
    }

    fn change(mut self, name: impl Into<String>, change: RefChange) -> Self {
        self.refs.push((name.into(), change));
        self
    }

    pub(crate) fn change_property(
        mut self,
        key: impl Into<String>,
        change: PropertyChange,
    ) -> Self {
        self.properties.insert(key.into(), change);
        self
    }

    /// Adds the changes of `later` after these.
    pub(super) fn extend(&mut self, later: Self) {
        self.format_version = self.format_version.max(later.format_version);
        self.properties.extend(later.properties);
        self.refs.extend(later.refs);
        self.expiry = later.expiry.or(self.expiry.take());
    }

    pub(crate) fn deletes_files(&self) -> bool {
        self.expiry.as_ref().is_some_and(|expiry| !expiry.keeps_files)
    }
}
