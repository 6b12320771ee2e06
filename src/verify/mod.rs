//! Checking a snapshot against itself.

mod entry;
mod files;
mod findings;
mod listing;
mod live;
mod manifest;
mod metadata;
mod options;
mod refs;
mod totals;

pub use findings::{Finding, Severity, Verification};
pub use options::VerifyOptions;

use crate::error::{Error, Result, err};
use crate::manifest::ManifestEntry;
use crate::storage::for_each_in_order;
use crate::table::{Columns, ListedManifest, Table};
use crate::walk::{Fold, Walk};
use entry::Context;
use files::FileChecker;
use findings::{Check, Report};
use live::LiveFiles;
use manifest::ManifestChecker;
use metadata::check_metadata;
use refs::check_row_ids_of_refs;
use totals::Totals;

impl Table {
    /// Reads every manifest and deletion vector of a snapshot, and compares them with the manifest
    /// list, the snapshot's totals and each other. It also finds statistics that contradict
    /// themselves, and all that [`verify_metadata`](Self::verify_metadata) finds. Data files are
    /// not read.
    ///
    /// # Errors
    /// If there is no such snapshot, or its manifest list cannot be read. A manifest or vector
    /// that cannot be read is a finding.
    pub fn verify(&self, snapshot_id: i64) -> Result<Verification> {
        self.verify_with(snapshot_id, &VerifyOptions::new())
    }

    /// Does what [`verify`](Self::verify) does, and the further checks that `options` ask for.
    ///
    /// ```
    #[doc = include_str!("../example_table.txt")]
    /// let id = table.metadata().current_snapshot().unwrap().snapshot_id();
    /// let verification = table.verify_with(id, &VerifyOptions::new().check_files(true))?;
    /// // The example's data files were never written.
    /// assert!(verification.findings.iter().any(|finding| finding.check == "files"));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`verify`](Self::verify).
    pub fn verify_with(&self, snapshot_id: i64, options: &VerifyOptions) -> Result<Verification> {
        let metadata = self.metadata();
        let snapshot = metadata.snapshot(snapshot_id);
        let snapshot =
            snapshot.ok_or_else(|| err!(NotFound, "the table has no snapshot {snapshot_id}"))?;
        let manifests = self.manifests(snapshot)?;
        let columns =
            Columns::new(metadata, snapshot.schema_id().and_then(|id| metadata.schema(id)));
        let mut verifier = Verifier {
            context: Context { metadata, snapshot, columns: &columns },
            report: Report { verification: self.verify_metadata(), location: "" },
            live: LiveFiles::default(),
            totals: Totals::default(),
            files: FileChecker::new(self.storage(), options.check_files),
            is_complete: true,
        };
        let reads = self.storage().concurrency().max(1);
        let read = |it: &ListedManifest| self.storage().read(it.file.manifest_path());
        for_each_in_order(reads, reads, &manifests, read, |manifest, bytes| {
            verifier.report.location = manifest.file.manifest_path();
            let bytes = bytes.map_err(Error::from);
            if let Err(error) = bytes.and_then(|bytes| verifier.read_manifest(manifest, &bytes)) {
                verifier.report.error(Check::MANIFESTS, error.to_string());
                verifier.is_complete = false;
            }
            Ok(())
        })?;
        check_row_ids_of_refs(&mut verifier.report, self, snapshot);
        verifier.report.verification.manifests = manifests.len() as u64;
        verifier.finish(snapshot.manifest_list().unwrap_or(self.metadata_location()))
    }

    /// Checks the table's metadata alone, for snapshots that share an id and for a `next-row-id`
    /// below the ids that any branch has assigned. It reads no file, and needs no current snapshot.
    pub fn verify_metadata(&self) -> Verification {
        let mut report = Report { location: self.metadata_location(), ..Report::default() };
        check_metadata(&mut report, self.metadata());
        report.verification
    }
}

/// The state of the checks that span manifests.
struct Verifier<'a> {
    context: Context<'a>,
    report: Report<'a>,
    live: LiveFiles<'a>,
    totals: Totals,
    files: FileChecker<'a>,
    /// Whether every manifest so far was read to its end.
    is_complete: bool,
}

impl<'a> Verifier<'a> {
    fn read_manifest(&mut self, listed: &'a ListedManifest, bytes: &[u8]) -> Result<()> {
        let walk = Walk::new(listed, bytes, self.context.metadata.specs())?;
        let checker =
            ManifestChecker::new(&mut self.report, self.context, listed, &walk.reader, walk.spec);
        let mut fold = VerifyFold { verifier: self, checker };
        walk.fold(&mut fold)?;
        fold.checker.finish(&mut fold.verifier.report, bytes.len());
        Ok(())
    }

    fn finish(mut self, list_location: &'a str) -> Result<Verification> {
        let report = &mut self.report;
        let last_positions = self.files.finish(report)?;
        self.live.check_vectors(report, &last_positions, self.is_complete);
        self.live.check_row_ids(report, self.context.metadata);
        // The files of an unreadable manifest would be missing from every total.
        if self.is_complete {
            report.location = list_location;
            self.totals.check(report, self.context.snapshot);
        }
        report.verification.data_files = self.totals.data_files;
        report.verification.delete_files = self.totals.delete_files;
        Ok(self.report.verification)
    }
}

struct VerifyFold<'v, 'a> {
    verifier: &'v mut Verifier<'a>,
    checker: ManifestChecker<'a>,
}

impl Fold for VerifyFold<'_, '_> {
    fn entry(&mut self, _: u64, entry: &ManifestEntry<'_>) -> Result<()> {
        let Verifier { report, live, totals, files, .. } = self.verifier;
        self.checker.add(report, entry);
        if entry.is_alive() {
            live.add(report, entry);
            totals.add(entry.data_file());
            files.add(report, entry.data_file())?;
        }
        Ok(())
    }
}
