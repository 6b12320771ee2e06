//! Describing a change to a table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::file_ref::SpecPartition;
use super::{FileRef, MetadataUpdate};
use crate::expr::Expr;
use crate::index::Index;
use crate::manifest::{DataFile, FileContent};
use crate::puffin::DeletionVector;
use crate::record::FixedEncoding;
use crate::table::{MAIN, Table, TableMetadata};

/// One change to a table: files to add, files to remove and rows to delete, all in one snapshot.
///
/// This only describes the change. It is checked, and files are written, when a
/// [`Catalog`](crate::Catalog::commit_transaction) commits it or a
/// [`PendingCommit`](super::PendingCommit) stages it.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let mut tx = table.transaction();
/// tx.add_file(DataFile::new("c.parquet", FileFormat::Parquet, 10, 900));
/// tx.remove_file("a.parquet");
/// tx.add_dv("b.parquet", DeletionVector::from_iter([4, 9]));
/// tx.set_prop("job", "flush");
/// assert_eq!((tx.num_adds(), tx.num_removes()), (1, 1));
/// catalog.commit_transaction(&id, tx)?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Conflicts
/// Other commits may land between the [snapshot that it read](Table::transaction) and its own.
/// It then fails with [`Conflict`](crate::ErrorKind::Conflict) if:
/// - a file that it removes or marks rows of is gone, or the partition spec of a file that it adds;
/// - it adds data, and the deletes of a file that it removes have changed, since its new files
///   would bring rows back;
/// - it adds data, and a row that it marks has been deleted since, since two updates of one row
///   would both survive. Delete files are not read, so a new one counts for every row of the files
///   that it applies to;
/// - it removes files by filter or partition, and those have changed in a way that its [`Isolation`]
///   does not allow.
#[derive(Clone, Debug, Default)]
pub struct SnapshotTransaction {
    pub(super) adds: Vec<DataFile<'static>>,
    pub(super) removes: BTreeSet<String>,
    pub(super) dvs: BTreeMap<String, DeletionVector>,
    /// The partitions of the files above, where the caller gave them.
    pub(super) partitions: BTreeMap<String, SpecPartition>,
    pub(super) props: BTreeMap<String, String>,
    branch: Option<String>,
    /// The version of the table that the change was worked out from.
    pub(super) base: Option<Arc<TableMetadata>>,
    /// `Some(None)` is a branch without a snapshot.
    pub(super) read_snapshot: Option<Option<i64>>,
    pub(super) required_parent: Option<Option<i64>>,
    pub(super) included_position_deletes: BTreeSet<String>,
    pub(super) is_compaction: bool,
    pub(super) allows_new_equality_deletes: bool,
    pub(super) checks_adds: bool,
    /// `None` is the table's own index, and `Some(None)` is none.
    index: Option<Option<Index>>,
    updates_index: bool,
    pub(super) fixed_encoding: Option<FixedEncoding>,
    /// The files whose rows all match are removed too.
    pub(super) removal_filter: Option<Expr>,
    pub(super) replaces_partitions: bool,
    pub(super) isolation: Isolation,
    pub(crate) metadata_update: MetadataUpdate,
    /// If the snapshot only rewrites manifests, how many bytes of entries it may hold in memory.
    pub(crate) rewrites_manifests: Option<usize>,
}

/// What others may have committed under the [filter](SnapshotTransaction::remove_where) or in the
/// [partitions](SnapshotTransaction::replace_partitions) that a transaction replaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isolation {
    /// No new data file that may match. If the transaction adds data, no removal or delete either.
    #[default]
    Serializable,
    /// The same, except that new data files are allowed. They are removed with the others.
    Snapshot,
}

impl Table {
    /// Starts a transaction that is based on this version of the table.
    ///
    /// The commit checks it for [conflicts](SnapshotTransaction#conflicts) with everything that has
    /// landed on its branch since this version. Added files without a spec id belong to the spec
    /// that is the default in this version.
    pub fn transaction(&self) -> SnapshotTransaction {
        SnapshotTransaction { base: Some(self.shared_metadata()), ..SnapshotTransaction::new() }
    }
}

/// Describing the change.
impl SnapshotTransaction {
    /// An empty transaction, based on the table as it will be when the commit starts. If the change
    /// depends on anything that you read from the table, use [`Table::transaction`] instead.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a data file or, where the format version has them, a file of equality deletes (2 and
    /// 3) or of position deletes (2). Without a spec id it belongs to the table's default spec.
    /// The commit assigns its row ids. The file itself is never opened.
    pub fn add_file(&mut self, file: DataFile<'_>) -> &mut Self {
        self.adds.push(file.into_owned());
        self
    }

    /// Removes a data file, with its deletion vector and the position delete files that are for it
    /// alone. It can also remove a delete file, whose rows then come back unless they are gone
    /// otherwise. Nothing is deleted from storage.
    pub fn remove_file(&mut self, file: impl Into<FileRef>) -> &mut Self {
        let path = self.note_partition(file.into());
        self.removes.insert(path);
        self
    }

    /// Removes every data file whose rows all match `filter`, as its partition or metrics prove. With
    /// added files, this is an overwrite. After several calls, a row need match only one filter.
    ///
    /// No data file is opened, so if one may match in part, the commit fails and names it. Rewrite
    /// that file, or mark its rows with a [vector](Self::add_dv). A file that the transaction
    /// [removes](Self::remove_file) anyway may match in part.
    ///
    /// ```
    #[doc = include_str!("../example_table.txt")]
    /// let mut tx = table.transaction();
    /// tx.remove_where("id < 50".parse()?);
    /// assert!(catalog.commit_transaction(&id, tx).unwrap_err().to_string().contains("a.parquet"));
    ///
    /// let mut tx = table.transaction();
    /// tx.remove_where("true".parse()?);
    /// assert_eq!(catalog.commit_transaction(&id, tx)?.summary()["deleted-data-files"], "2");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn remove_where(&mut self, filter: Expr) -> &mut Self {
        self.removal_filter =
            self.removal_filter.take().into_iter().chain([filter]).reduce(Expr::or);
        self
    }

    /// Removes every file in the partitions that the added data files are in. Those must share one
    /// spec. As in Java, files of other specs stay, unless that spec is unpartitioned: then the whole
    /// table is replaced.
    pub fn replace_partitions(&mut self) -> &mut Self {
        self.replaces_partitions = true;
        self
    }

    /// Makes these changes to refs and properties in the same commit. Calls add up. A streaming
    /// writer can [expire](MetadataUpdate::expire) old snapshots this way.
    pub fn update_metadata(&mut self, update: MetadataUpdate) -> &mut Self {
        self.metadata_update.extend(update);
        self
    }

    /// Deletes these rows of a data file, besides those that are deleted already. The file may be
    /// one that this transaction adds, and is removed if no row is left. Needs format version 3.
    pub fn add_dv(&mut self, file: impl Into<FileRef>, positions: DeletionVector) -> &mut Self {
        let path = self.note_partition(file.into());
        self.dvs.entry(path).and_modify(|known| known.union_with(&positions)).or_insert(positions);
        self
    }

    /// Sets a property in the snapshot's summary. The operation and the counts of files and rows
    /// are refused as keys. The counts of manifests, such as `manifests-kept`, are overwritten.
    pub fn set_prop(&mut self, key: impl Into<String>, value: impl Into<String>) -> &mut Self {
        self.props.insert(key.into(), value.into());
        self
    }

    fn note_partition(&mut self, FileRef { path, partition }: FileRef) -> String {
        self.partitions.extend(partition.map(|partition| (path.clone(), partition)));
        path
    }

    /// Whether the transaction has no file, vector or filter. Committing it still makes a snapshot.
    pub fn is_empty(&self) -> bool {
        self.adds.is_empty()
            && self.removes.is_empty()
            && self.dvs.is_empty()
            && self.removal_filter.is_none()
    }

    /// How many files the transaction adds.
    pub fn num_adds(&self) -> usize {
        self.adds.len()
    }

    /// How many paths the transaction removes.
    pub fn num_removes(&self) -> usize {
        self.removes.len()
    }

    /// The added files, in the order given.
    pub fn adds(&self) -> &[DataFile<'static>] {
        &self.adds
    }

    /// The removed paths, sorted.
    pub fn removes(&self) -> impl ExactSizeIterator<Item = &str> {
        self.removes.iter().map(String::as_str)
    }

    /// The deleted rows, by the path of their data file.
    pub fn dvs(&self) -> &BTreeMap<String, DeletionVector> {
        &self.dvs
    }

    /// The properties for the snapshot's summary.
    pub fn props(&self) -> &BTreeMap<String, String> {
        &self.props
    }

    pub(super) fn adds_data(&self) -> bool {
        self.adds.iter().any(|file| file.content() == FileContent::Data)
    }
}

/// Options for the commit.
impl SnapshotTransaction {
    /// Commits to this branch instead of `main`. A new branch starts from the head of `main`.
    pub fn set_branch(&mut self, branch: impl Into<String>) -> &mut Self {
        self.branch = Some(branch.into());
        self
    }

    pub(super) fn branch(&self) -> &str {
        self.branch.as_deref().unwrap_or(MAIN)
    }

    /// Names the snapshot whose rows the change was worked out from, or `None` for a table that had
    /// none: a scan's [`snapshot_id`](crate::ScanReport::snapshot_id).
    ///
    /// After [`Table::transaction`], the default is the branch's head in that table. After
    /// [`new`](Self::new), it is the head when the transaction is first staged, which misses the
    /// [conflicts](Self#conflicts) with commits before that.
    pub fn set_read_snapshot(&mut self, snapshot_id: Option<i64>) -> &mut Self {
        self.read_snapshot = Some(snapshot_id);
        self
    }

    /// Chooses which commits since the snapshot read conflict with a removal by filter or partition.
    pub fn set_isolation(&mut self, isolation: Isolation) -> &mut Self {
        self.isolation = isolation;
        self
    }

    /// Fails with [`Conflict`](crate::ErrorKind::Conflict) unless the new snapshot's parent is this
    /// one. Sending the same transaction twice then commits it once.
    pub fn require_parent(&mut self, snapshot_id: Option<i64>) -> &mut Self {
        self.required_parent = Some(snapshot_id);
        self
    }

    /// States that the change only moves rows between files. The operation is then `replace`, and
    /// new data files get the data sequence number of the snapshot read.
    /// [Start from the table that you read](Table::transaction), or rows deleted meanwhile may come back.
    pub fn mark_compaction(&mut self) -> &mut Self {
        self.is_compaction = true;
        self
    }

    /// Lets a compaction commit though its files have gained equality deletes. Those apply to its
    /// output too, provided that all its files have one spec; otherwise they still conflict.
    pub fn allow_new_equality_deletes(&mut self) -> &mut Self {
        self.allows_new_equality_deletes = true;
        self
    }

    /// States that the [vector](Self::add_dv) for this data file has the positions of every
    /// position delete file that applied to it in the snapshot read. A vector hides those files,
    /// so without this statement it is refused.
    pub fn includes_position_deletes(&mut self, data_file: impl Into<String>) -> &mut Self {
        self.included_position_deletes.insert(data_file.into());
        self
    }

    /// Makes the commit refuse an added path that the table has already. This reads every manifest
    /// that the index does not rule out.
    pub fn check_adds(&mut self) -> &mut Self {
        self.checks_adds = true;
        self
    }

    /// Names the [index](crate::index) by which the commit finds files without reading every
    /// manifest, or with `None` has it use none. The default is [the table's own](Index::of).
    pub fn set_index(&mut self, index: Option<&Index>) -> &mut Self {
        self.index = Some(index.cloned());
        self
    }

    pub(super) fn index(&self, table: &TableMetadata) -> Option<Index> {
        self.index.clone().unwrap_or_else(|| Some(Index::of(table)))
    }

    /// Has a [`Catalog`](crate::Catalog::commit_transaction) add the commit's manifests to that
    /// index afterwards, creating it if need be. If that fails, the commit stands and the index is
    /// stale. To see the error, call [`Table::update_index`] yourself instead.
    pub fn update_index(&mut self) -> &mut Self {
        self.updates_index = true;
        self
    }

    pub(crate) fn index_to_update(&self, table: &TableMetadata) -> Option<Index> {
        self.updates_index.then(|| self.index(table))?
    }

    /// Chooses how `fixed[N]` partition values are written, if the branch has no manifest with
    /// such values to follow. Without a choice, that commit is refused.
    pub fn set_fixed_encoding(&mut self, encoding: FixedEncoding) -> &mut Self {
        self.fixed_encoding = Some(encoding);
        self
    }
}
