//! The checks that read from the files that entries name.

use std::collections::{HashMap, HashSet};

use super::findings::{Check, Report};
use crate::error::{Result, ensure, err, quoted};
use crate::manifest::DataFile;
use crate::puffin::PuffinReader;
use crate::storage::{Storage, in_file, load_vector, on_threads};

/// How many reads are gathered before they are made, several at once.
const BATCH_SIZE: usize = 4096;

enum Read {
    Vector(Box<DataFile<'static>>),
    Footer { path: String },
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
        let (path, stated) = (file.file_path(), file.file_size_in_bytes());
        let is_vector = file.is_deletion_vector();
        let is_new = !is_vector || self.puffin_files.insert((path.into(), stated));
        let manifest = report.location;
        // A vector without a range is reported with its entry.
        if is_vector && file.content_offset().and(file.content_size_in_bytes()).is_some() {
            self.pending.push((Read::Vector(Box::new(file.trimmed(&[]))), manifest));
        }
        if is_vector && is_new {
            // A Puffin file starts with its magic bytes. Some writers store the blob alone.
            if file.content_offset() == Some(0) {
                let message = format!("{} is a bare vector, not a Puffin file", quoted(path));
                report.warning(Check::PUFFIN_FILES, message);
            } else {
                self.pending.push((Read::Footer { path: path.into() }, manifest));
            }
        }
        if self.checks_sizes && is_new {
            self.pending.push((Read::Size { path: path.into(), stated }, manifest));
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
                Read::Footer { path } => {
                    check_footer(storage, path).map(|()| None).map_err(in_file(path))
                }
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
                (Read::Footer { .. }, Err(error)) => {
                    report.error(Check::PUFFIN_FILES, error.to_string());
                }
                (Read::Size { .. }, Err(error)) => report.error(Check::FILES, error.to_string()),
                (Read::Footer { .. } | Read::Size { .. }, Ok(_)) => {}
            }
        }
        report.location = current;
        Ok(())
    }
}

/// Some engines find vectors through the footer, though this crate and Java go by their offsets.
fn check_footer(storage: &dyn Storage, path: &str) -> Result<()> {
    // A file that cannot be read at all is reported with its vectors.
    let Ok(bytes) = storage.read(path) else { return Ok(()) };
    PuffinReader::new(&bytes).map(drop)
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
