//! Checking one live entry by itself.

use super::findings::{Check, Report, Severity};
use crate::error::{ErrorKind, quoted};
use crate::manifest::{ManifestEntry, ManifestFile};
use crate::table::{Columns, Snapshot, TableMetadata};
use crate::types::{Field, Type, Value};

/// What the checks of all of a snapshot's manifests share.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) metadata: &'a TableMetadata,
    pub(super) snapshot: &'a Snapshot,
    pub(super) columns: &'a Columns<'a>,
}

/// `fields` are those of the manifest's partition tuples.
pub(super) fn check_entry(
    report: &mut Report<'_>,
    entry: &ManifestEntry<'_>,
    manifest: &ManifestFile,
    fields: &[Field],
    context: &Context<'_>,
) {
    let file = entry.data_file();
    let path = || quoted(file.file_path());
    if file.content().manifest_content() != manifest.content() {
        report.error(
            Check::ENTRIES,
            format!(
                "it is listed as {}, but {} holds {}",
                manifest.content(),
                path(),
                file.content()
            ),
        );
    }
    let fits = |(value, field): (Option<Value<'_>>, &Field)| {
        *field.field_type() == Type::Unknown
            || value.is_none_or(|value| value.cast(field.field_type()).is_some())
    };
    if file.partition().len() != fields.len() || !file.partition().iter().zip(fields).all(fits) {
        report.error(Check::ENTRIES, format!("the partition of {} does not suit its spec", path()));
    }
    match entry.sequence_number() {
        None => report
            .warning(Check::SEQUENCE_NUMBERS, format!("{} has no data sequence number", path())),
        Some(number) if number > context.snapshot.sequence_number() => {
            // Deletes apply to the wrong files only if a future commit can get a lower number.
            report.add(
                Severity::error_if(number > context.metadata.last_sequence_number()),
                Check::SEQUENCE_NUMBERS,
                format!("{} has the sequence number {number}, later than its snapshot's", path()),
            );
        }
        Some(_) => {}
    }

    if let Err(error) = file.check_deletes(ErrorKind::Corrupt) {
        report.error(Check::ENTRIES, format!("{}: {error}", path()));
    }
}
