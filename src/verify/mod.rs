//! Checking a snapshot against itself.

mod entry;
mod findings;
mod listing;
mod live;

pub use findings::{Finding, Severity, Verification};

use crate::error::{Error, Result, err, quoted};
use crate::manifest::Tally;
use crate::storage::on_threads;
use crate::table::{ListedManifest, Snapshot, Table};
use findings::Report;
use live::LiveFiles;

impl Table {
    /// Reads every manifest of a snapshot and compares it with what the manifest list says: its
    /// length, counts, least sequence number and partition summaries. It also finds files that are
    /// live twice, data files with two deletion vectors, and row ids that overlap. Data files are
    /// not read.
    ///
    /// # Errors
    /// If there is no such snapshot, or its manifest list cannot be read. A manifest that cannot
    /// be read is a finding.
    pub fn verify(&self, snapshot_id: i64) -> Result<Verification> {
        let snapshot = self.metadata().snapshot(snapshot_id);
        let snapshot =
            snapshot.ok_or_else(|| err!(NotFound, "the table has no snapshot {snapshot_id}"))?;
        let manifests = self.manifests(snapshot)?;
        let mut verifier = Verifier {
            table: self,
            snapshot,
            live: LiveFiles::default(),
            report: Report::default(),
        };
        let reads = self.storage().concurrency().max(1);
        for batch in manifests.chunks(reads) {
            let read = |it: &ListedManifest| Ok(self.storage().read(it.file.manifest_path()));
            for (manifest, bytes) in batch.iter().zip(on_threads(reads, batch, read)?) {
                verifier.report.location = manifest.file.manifest_path();
                let bytes = bytes.map_err(Error::from);
                if let Err(error) =
                    bytes.and_then(|bytes| verifier.check_manifest(manifest, &bytes))
                {
                    verifier.report.error(error.to_string());
                }
            }
        }
        verifier.report.verification.manifests = manifests.len() as u64;
        Ok(verifier.finish())
    }
}

struct Verifier<'a> {
    table: &'a Table,
    snapshot: &'a Snapshot,
    live: LiveFiles<'a>,
    report: Report<'a>,
}

impl Verifier<'_> {
    fn check_manifest(&mut self, listed: &ListedManifest, bytes: &[u8]) -> Result<()> {
        let (metadata, stated) = (self.table.metadata(), &listed.file);

        if !listed.is_inline && stated.manifest_length() != bytes.len() as i64 {
            self.report.error(format!(
                "it has {} bytes, but the list says {}",
                bytes.len(),
                stated.manifest_length()
            ));
        }
        let (mut reader, spec) = listed.open(bytes, metadata.specs())?;
        if reader.format_version() > metadata.format_version() {
            self.report.error(format!(
                "it has format version {}, later than the table's",
                reader.format_version()
            ));
        }
        let fields = metadata.partition_type(spec);
        let (mut all, mut live) = (Tally::new(fields.len()), Tally::new(fields.len()));
        while let Some(entry) = reader.next_entry()? {
            all.add(&entry, &fields);
            if entry.is_alive() {
                live.add(&entry, &fields);
                entry::check_entry(&mut self.report, &entry, stated, &fields, self.snapshot);
                self.live.add(&mut self.report, &entry);
            }
        }
        listing::check_counts(&mut self.report, stated, &all);
        listing::check_summaries(&mut self.report, stated, &fields, &all, &live);
        Ok(())
    }

    fn finish(mut self) -> Verification {
        let report = &mut self.report;
        self.live.check_vectors(report);
        self.live.check_row_ids(report, self.table.metadata().next_row_id());
        report.location = self.snapshot.manifest_list().unwrap_or(self.table.metadata_location());
        let summary = self.snapshot.summary();
        let Verification { data_files, delete_files, .. } = report.verification;
        for (key, found) in [("total-data-files", data_files), ("total-delete-files", delete_files)]
        {
            if let Some(stated) = summary.get(key).filter(|stated| stated.parse() != Ok(found)) {
                report.warning(format!(
                    "the snapshot's `{key}` is {}, but there are {found}",
                    quoted(stated)
                ));
            }
        }
        self.report.verification
    }
}
