//! The checks that read from the files that entries name.

use std::collections::{HashMap, HashSet};

use super::findings::{Check, Report};
use crate::error::{Result, ensure, err};
use crate::manifest::DataFile;
use crate::storage::{Storage, in_file, load_vector, on_threads};

/// How many reads are gathered before they are made, several at once.
const BATCH_SIZE: usize = 4096;

enum Read {
    Vector(Box<DataFile<'static>>),
    Size { path: String, stated: i64 },
}

pub(super) struct FileChecker<'a> {
    storage: &'a dyn Storage,
    checks_sizes: bool,
    /// Each read, with the location of the manifest that asks for it.
    pending: Vec<(Read, &'a str)>,
    /// The Puffin files and stated sizes seen so far, since many vectors share a file.
    puffin_files: HashSet<(String, i64)>,
    /// The last position in the vector of each data file, by the data file's path.
    last_positions: HashMap<Box<str>, u64>,
}

impl<'a> FileChecker<'a> {
    pub(super) fn new(storage: &'a dyn Storage, checks_sizes: bool) -> Self {
        Self {
            storage,
            checks_sizes,
            pending: Vec::new(),
            puffin_files: HashSet::new(),
            last_positions: HashMap::new(),
        }
    }

    /// Takes a live file of the manifest that the report is at.
    pub(super) fn add(&mut self, report: &mut Report<'a>, file: &DataFile<'_>) -> Result<()> {
        // A vector without a range is reported with its entry.
        if file.is_deletion_vector()
            && file.content_offset().and(file.content_size_in_bytes()).is_some()
        {
            self.pending.push((Read::Vector(Box::new(file.trimmed(&[]))), report.location));
        }
        if self.checks_sizes {
            let path = file.file_path().to_owned();
            let stated = file.file_size_in_bytes();
            if !file.is_deletion_vector() || self.puffin_files.insert((path.clone(), stated)) {
                self.pending.push((Read::Size { path, stated }, report.location));
            }
        }
        if self.pending.len() >= BATCH_SIZE { self.flush(report) } else { Ok(()) }
    }

    /// Makes the remaining reads, and returns the last position of each data file's vector.
    pub(super) fn finish(mut self, report: &mut Report<'a>) -> Result<HashMap<Box<str>, u64>> {
        self.flush(report)?;
        Ok(self.last_positions)
    }

    fn flush(&mut self, report: &mut Report<'a>) -> Result<()> {
        let storage = self.storage;
        // Each outcome is wrapped in `Ok`, since one failed read must not stop the others.
        let outcomes = on_threads(storage.concurrency(), &self.pending, |(read, _)| {
            Ok(match read {
                Read::Vector(file) => load_vector(storage, file).map(|vector| vector.last()),
                Read::Size { path, stated } => {
                    check_size(storage, path, *stated).map(|()| None).map_err(in_file(path))
                }
            })
        })?;
        let current = report.location;
        for ((read, manifest), outcome) in self.pending.drain(..).zip(outcomes) {
            report.location = manifest;
            match (read, outcome) {
                (Read::Vector(file), Ok(last)) => {
                    self.last_positions
                        .extend(file.referenced_data_file().map(Box::from).zip(last));
                }
                (Read::Vector(_), Err(error)) => {
                    report.error(
                        Check::PUFFIN_FILES,
                        format!("a deletion vector cannot be read: {error}"),
                    );
                }
                (Read::Size { .. }, Err(error)) => report.error(Check::FILES, error.to_string()),
                (Read::Size { .. }, Ok(_)) => {}
            }
        }
        report.location = current;
        Ok(())
    }
}

/// Asks for the last byte and the one after it. A file of the stated size has only the first.
fn check_size(storage: &dyn Storage, path: &str, stated: i64) -> Result<()> {
    let size = u64::try_from(stated)
        .map_err(|_| err!(Corrupt, "its entry has the negative size {stated}"))?;
    let offset = size.saturating_sub(1);
    let end = offset + storage.read_range(path, offset, 2)?.len() as u64;
    let comparison = if end < size { "shorter" } else { "longer" };
    ensure!(
        end == size,
        Corrupt,
        "the file is {comparison} than the {size} bytes that its entry states"
    );
    Ok(())
}
