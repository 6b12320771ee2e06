//! Comparing the snapshot that a transaction read with the one that it lands on.
//!
//! States are compared, not the history between them, so it does not matter if snapshots between
//! have expired or the branch was rolled back.

use std::collections::{BTreeSet, HashSet};

use super::SnapshotTransaction;
use super::news::{Before, News};
use super::survey::{Located, Search, Survey, attached_to, partition_key};
use crate::error::{Result, ensure, err, quoted};
use crate::manifest::{DataFile, FileContent};
use crate::storage::Storage;

pub(super) struct Comparison<'a> {
    pub(super) tx: &'a SnapshotTransaction,
    pub(super) search: &'a Search,
    pub(super) before: &'a Before,
    pub(super) now: &'a Survey,
    pub(super) storage: &'a dyn Storage,
    /// The data sequence number that a compaction gives its output.
    pub(super) output_number: Option<i64>,
}

impl Comparison<'_> {
    pub(super) fn check(&self) -> Result<()> {
        let Self { tx, now, .. } = *self;
        self.search.needed.keys().try_for_each(|path| self.check_live(path))?;
        let mut checked = tx.adds.iter().map(DataFile::file_path).filter(|_| tx.checks_adds);
        if let Some(path) = checked.find(|path| now.get(path).is_some()) {
            let is_new = !matches!(self.before, Before::Same) && self.earlier(path).is_none();
            ensure!(!is_new, Conflict, "another commit has added {}", quoted(path));
            return Err(err!(InvalidInput, "{} is in the table already", quoted(path)));
        }
        if matches!(self.before, Before::Same) {
            return Ok(());
        }

        let (adds_data, spares_equality) = (tx.adds_data(), self.output_gets_equality_deletes());
        // A delete from another branch may be too old for a compaction's output.
        let reaches_output = |number| spares_equality && Some(number) > self.output_number;
        for path in tx.removes.iter().filter(|_| adds_data) {
            let News { marked, position_files, oldest_equality, undone } = self.news(path)?;
            ensure!(
                marked.is_empty()
                    && !position_files
                    && !undone
                    && oldest_equality.is_none_or(reaches_output),
                Conflict,
                "the deletes of {} have changed since it was read, so replacing it would undo that",
                quoted(path)
            );
        }
        for (path, vector) in tx.dvs.iter().filter(|(path, _)| !tx.removes.contains(*path)) {
            let is_included = tx.included_position_deletes.contains(path);
            let news = if adds_data || is_included { self.news(path)? } else { continue };
            if let Some(row) = news.marked.first_shared(vector).filter(|_| adds_data) {
                return Err(err!(
                    Conflict,
                    "another commit has deleted row {row} of {}",
                    quoted(path)
                ));
            }
            let has_files = news.position_files || (news.oldest_equality.is_some() && adds_data);
            ensure!(!has_files, Conflict, "{} has new delete files", quoted(path));
        }
        for path in self.marked_by_files()? {
            self.check_live(path)?;
            let news = if adds_data { self.news(path)? } else { continue };
            let is_quiet =
                news.marked.is_empty() && !news.position_files && news.oldest_equality.is_none();
            ensure!(is_quiet, Conflict, "{} has new deletes", quoted(path));
        }
        Ok(())
    }

    fn earlier(&self, path: &str) -> Option<&Located> {
        if let Before::Other(earlier) = self.before { earlier.survey.get(path) } else { None }
    }

    fn check_live(&self, path: &str) -> Result<()> {
        let number = |located: &Located| located.entry().sequence_number();
        match (self.earlier(path), self.now.get(path)) {
            // Its rows would be dated back, to where deletes that came before them apply.
            (None, Some(_)) if self.tx.is_compaction && matches!(self.before, Before::Other(_)) => {
                Err(err!(InvalidInput, "{} is not in the snapshot that was read", quoted(path)))
            }
            // The same path with another sequence number was removed and added again.
            (earlier, Some(now)) if earlier.is_none_or(|it| number(it) == number(now)) => Ok(()),
            (None, None) if !matches!(self.before, Before::Unknown) => {
                Err(err!(InvalidInput, "{} is not a live file of the table", quoted(path)))
            }
            _ => Err(err!(Conflict, "another commit has removed {}", quoted(path))),
        }
    }

    /// The data files that the added position delete files may be for.
    fn marked_by_files(&self) -> Result<BTreeSet<&str>> {
        let named = self.tx.adds.iter().filter_map(attached_to).flat_map(str::from_utf8);
        let mut paths: BTreeSet<&str> =
            named.filter(|path| self.search.needed.contains_key(*path)).collect();
        let partitions = &self.search.partitions;
        if let Before::Other(earlier) = self.before {
            let files = earlier.survey.files.values().flatten().map(Located::file);
            let data = files.filter(|file| file.content() == FileContent::Data);
            let marked = data.filter(|file| partitions.contains_key(&partition_key(file)));
            paths.extend(marked.map(DataFile::file_path));
        } else {
            ensure!(partitions.is_empty(), Conflict, "the snapshot that was read has expired");
        }
        Ok(paths)
    }

    /// Output with the old sequence number meets the new deletes, if it stays in their partition.
    fn output_gets_equality_deletes(&self) -> bool {
        let Self { tx, now, .. } = *self;
        let removed = tx.removes.iter().filter_map(|path| now.get(path)).map(Located::file);
        let data = removed.chain(&tx.adds).filter(|file| file.content() == FileContent::Data);
        tx.is_compaction
            && tx.allows_new_equality_deletes
            && data.map(DataFile::spec_id).collect::<HashSet<_>>().len() == 1
    }

    fn news(&self, path: &str) -> Result<News> {
        self.before.news(self.now, path, self.storage)
    }
}
