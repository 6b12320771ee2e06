//! Comparing the snapshot that a transaction read with the parent that it is committed on.
//!
//! The two states are compared, not the history between them, so it does not matter if snapshots
//! in between have expired or the branch was rolled back.

use std::collections::{BTreeSet, HashSet};

use super::delete_changes::{DeleteChanges, ReadSnapshot};
use super::found::{FoundEntry, FoundFiles, partition_key, referenced_data_file};
use super::search::FileSearch;
use crate::commit::SnapshotTransaction;
use crate::error::{Result, ensure, err, quoted};
use crate::manifest::{DataFile, FileContent};
use crate::storage::Storage;

pub(super) struct ConflictCheck<'a> {
    pub(super) tx: &'a SnapshotTransaction,
    pub(super) search: &'a FileSearch,
    pub(super) read: &'a ReadSnapshot,
    /// The files found in the parent.
    pub(super) now: &'a FoundFiles,
    pub(super) storage: &'a dyn Storage,
    /// The data sequence number that a compaction gives its output.
    pub(super) data_sequence_number: Option<i64>,
}

impl ConflictCheck<'_> {
    pub(super) fn check(&self) -> Result<()> {
        self.search.required.keys().try_for_each(|path| self.check_live(path))?;
        self.check_adds()?;
        if matches!(self.read, ReadSnapshot::Parent) {
            return Ok(());
        }
        // Added data may hold copies of existing rows, which other commits' deletes would miss.
        let adds_data = self.tx.adds_data();
        if adds_data {
            self.check_replaced_files()?;
        }
        self.check_vectors(adds_data)?;
        self.check_position_delete_files(adds_data)
    }

    fn check_live(&self, path: &str) -> Result<()> {
        let number = |found: &FoundEntry| found.entry.sequence_number();
        match (self.when_read(path), self.now.get(path)) {
            // The compaction's output would date this file's rows back to the snapshot read, and
            // older deletes would then apply to them.
            (None, Some(_)) if self.tx.is_compaction && self.read.files().is_some() => {
                Err(err!(InvalidInput, "{} is not in the snapshot that was read", quoted(path)))
            }
            // The same path with another sequence number was removed and added again.
            (earlier, Some(now)) if earlier.is_none_or(|it| number(it) == number(now)) => Ok(()),
            (None, None) if !matches!(self.read, ReadSnapshot::Expired) => {
                Err(err!(InvalidInput, "{} is not a live file of the table", quoted(path)))
            }
            _ => Err(err!(Conflict, "another commit has removed {}", quoted(path))),
        }
    }

    fn check_adds(&self) -> Result<()> {
        let mut paths =
            self.tx.adds.iter().map(DataFile::file_path).filter(|_| self.tx.checks_adds);
        let Some(path) = paths.find(|path| self.now.get(path).is_some()) else { return Ok(()) };
        let is_new = !matches!(self.read, ReadSnapshot::Parent) && self.when_read(path).is_none();
        ensure!(!is_new, Conflict, "another commit has added {}", quoted(path));
        Err(err!(InvalidInput, "{} is in the table already", quoted(path)))
    }

    /// The files that replace a removed one have the rows that it had when it was read.
    fn check_replaced_files(&self) -> Result<()> {
        let allows_equality_deletes = self.output_gets_equality_deletes();
        // A delete from another branch may be too old to apply to a compaction's output.
        let applies_to_output =
            |number| allows_equality_deletes && Some(number) > self.data_sequence_number;
        for path in &self.tx.removes {
            let changes = self.delete_changes(path)?;
            ensure!(
                changes.new_positions.is_empty()
                    && !changes.has_new_position_files
                    && !changes.has_lost_deletes
                    && changes.oldest_new_equality_file.is_none_or(applies_to_output),
                Conflict,
                "the deletes of {} have changed since it was read, so replacing it would undo that",
                quoted(path)
            );
        }
        Ok(())
    }

    /// Two updates of one row would both survive, and a vector would hide a position delete file
    /// that came after it was made. Plain deletes do not conflict: their vectors are merged.
    fn check_vectors(&self, adds_data: bool) -> Result<()> {
        let tx = self.tx;
        for (path, vector) in tx.dvs.iter().filter(|(path, _)| !tx.removes.contains(*path)) {
            if !adds_data && !tx.included_position_deletes.contains(path) {
                continue;
            }
            let (changes, path) = (self.delete_changes(path)?, quoted(path));
            if let Some(row) = changes.new_positions.first_shared(vector).filter(|_| adds_data) {
                return Err(err!(Conflict, "another commit has deleted row {row} of {path}"));
            }
            let has_new_files = changes.has_new_position_files
                || (adds_data && changes.oldest_new_equality_file.is_some());
            ensure!(!has_new_files, Conflict, "{path} has new delete files");
        }
        Ok(())
    }

    /// Delete files are never opened, so an added one counts for every row that it could delete.
    fn check_position_delete_files(&self, adds_data: bool) -> Result<()> {
        for path in self.targets_of_position_delete_files()? {
            self.check_live(path)?;
            let changes = if adds_data { self.delete_changes(path)? } else { continue };
            let is_unchanged = changes.new_positions.is_empty()
                && !changes.has_new_position_files
                && changes.oldest_new_equality_file.is_none();
            ensure!(is_unchanged, Conflict, "{} has new deletes", quoted(path));
        }
        Ok(())
    }

    /// The data files that the added position delete files may be for.
    fn targets_of_position_delete_files(&self) -> Result<BTreeSet<&str>> {
        let named = self.tx.adds.iter().filter_map(referenced_data_file).flat_map(str::from_utf8);
        let mut paths: BTreeSet<&str> =
            named.filter(|path| self.search.required.contains_key(*path)).collect();
        let partitions = &self.search.partitions;
        if let Some(read) = self.read.files() {
            let data = read.files().filter(|file| file.content() == FileContent::Data);
            let targets = data.filter(|file| partitions.contains_key(&partition_key(file)));
            paths.extend(targets.map(DataFile::file_path));
        } else {
            ensure!(partitions.is_empty(), Conflict, "the snapshot that was read has expired");
        }
        Ok(paths)
    }

    /// Whether new equality deletes are allowed because they apply to a compaction's output too.
    /// The output has the old sequence number, so they do, as long as it stays in their spec.
    fn output_gets_equality_deletes(&self) -> bool {
        let Self { tx, now, .. } = *self;
        let removed = tx.removes.iter().filter_map(|path| now.get(path)).map(FoundEntry::file);
        let data = removed.chain(&tx.adds).filter(|file| file.content() == FileContent::Data);
        tx.is_compaction
            && tx.allows_new_equality_deletes
            && data.map(DataFile::spec_id).collect::<HashSet<_>>().len() == 1
    }

    /// The file's entry in the snapshot that was read, if that is not the parent.
    fn when_read(&self, path: &str) -> Option<&FoundEntry> {
        self.read.files()?.get(path)
    }

    fn delete_changes(&self, path: &str) -> Result<DeleteChanges> {
        self.read.delete_changes(self.now, path, self.storage)
    }
}
