//! Checking one live entry by itself.

use super::findings::Report;
use crate::error::{ErrorKind, quoted};
use crate::manifest::{ManifestEntry, ManifestFile};
use crate::table::Snapshot;
use crate::types::{Field, Type, Value};

/// `fields` are those of the manifest's partition tuples.
pub(super) fn check_entry(
    report: &mut Report<'_>,
    entry: &ManifestEntry<'_>,
    manifest: &ManifestFile,
    fields: &[Field],
    snapshot: &Snapshot,
) {
    let file = entry.data_file();
    let path = || quoted(file.file_path());
    if file.content().manifest_content() != manifest.content() {
        report.error(format!(
            "it is listed as {}, but {} holds {}",
            manifest.content(),
            path(),
            file.content()
        ));
    }
    let fits = |(value, field): (Option<Value<'_>>, &Field)| {
        *field.field_type() == Type::Unknown
            || value.is_none_or(|value| value.cast(field.field_type()).is_some())
    };
    if file.partition().len() != fields.len() || !file.partition().iter().zip(fields).all(fits) {
        report.error(format!("the partition of {} does not suit its spec", path()));
    }
    match entry.sequence_number() {
        None => report.warning(format!("{} has no data sequence number", path())),
        Some(number) if number > snapshot.sequence_number() => {
            report.error(format!(
                "{} has the sequence number {number}, later than its snapshot's",
                path()
            ));
        }
        Some(_) => {}
    }

    if let Err(error) = file.check_deletes(ErrorKind::Corrupt) {
        report.error(format!("{}: {error}", path()));
    }
}
