//! Detecting which [`FixedEncoding`] a manifest uses, since its schema is the same for both.
//!
//! An encoding that the read options or this crate's header key specify is used as it is.
//! Otherwise, each block is decoded both ways. Java's length prefix shifts every byte after it, so
//! a block nearly always decodes in only one encoding.
//!
//! The extra byte can, however, be absorbed by the varint that follows the value. The statistics
//! then decide, because in the right encoding they repeat the record count and the partition value.
//! If that is a tie too, the header's keys show whether Java wrote the file.

use super::{FileHeader, ManifestEntry};
use crate::record::{FixedEncoding, Row};
use crate::types::{Field, Type, Value};

/// The header key in which this crate records the encoding that it wrote.
pub(super) const HEADER_KEY: &str = "iceberg-manifest.fixed-encoding";

const ENCODINGS: [FixedEncoding; 2] = [FixedEncoding::Spec, FixedEncoding::Java];

pub(super) fn header_value(encoding: FixedEncoding) -> &'static str {
    match encoding {
        FixedEncoding::Spec => "spec",
        FixedEncoding::Java => "java",
    }
}

/// Whether any partition field has the type `fixed[N]`.
pub(super) fn has_fixed(partition_type: &[Field]) -> bool {
    partition_type.iter().any(|field| matches!(field.field_type(), Type::Fixed(_)))
}

/// The manifest's encoding, or `None` if it has no `fixed[N]` partition field.
pub(super) fn detect(header: &FileHeader<'_>) -> Option<FixedEncoding> {
    if !has_fixed(header.plan.partition_type()) {
        return None;
    }
    let stated = |encoding: &FixedEncoding| {
        header.get(HEADER_KEY) == Some(header_value(*encoding).as_bytes())
    };
    // Only Java writes this key. The Java releases that used the spec's encoding for data files
    // failed on a `fixed[N]` partition value, so they left no such manifests.
    let by_writer = ENCODINGS[usize::from(header.get("iceberg.schema").is_some())];
    let known = header.options.fixed_encoding.or_else(|| ENCODINGS.into_iter().find(stated));
    Some(known.or_else(|| detect_from_records(header)).unwrap_or(by_writer))
}

/// Detects the encoding by decoding blocks both ways. Returns `None` if that is inconclusive.
fn detect_from_records(header: &FileHeader<'_>) -> Option<FixedEncoding> {
    let mut records = header.records(|_| Ok(()));
    let mut agreements = [0_usize; 2];
    loop {
        match records.load() {
            Ok(true) => {}
            Ok(false) => break,
            // The actual read will report this damage. When salvaging it skips the block instead,
            // so the encoding of the later blocks still matters.
            Err(_) if header.options.salvage => continue,
            Err(_) => break,
        }
        let outcomes = ENCODINGS.map(|encoding| {
            records.fixed = encoding;
            let mut agreed = 0;
            let count =
                |row: Row<'_>| ManifestEntry::from_row(row).map(|e| agreed += agreements_in(&e));
            records.try_block(count).ok().map(|()| agreed)
        });
        match outcomes {
            [Some(_), None] => return Some(FixedEncoding::Spec),
            [None, Some(_)] => return Some(FixedEncoding::Java),
            [Some(spec), Some(java)] => agreements = [agreements[0] + spec, agreements[1] + java],
            [None, None] => {}
        }
    }
    let [spec, java] = agreements;
    (spec != java).then_some(ENCODINGS[usize::from(java > spec)])
}

/// Counts the evidence that an entry was decoded correctly: one for each binary partition value
/// that matches a lower bound, and one if a value count equals the record count.
fn agreements_in(entry: &ManifestEntry<'_>) -> usize {
    let file = entry.data_file();
    let bounded = |value: &[u8]| {
        // Bounds are truncated to 16 bytes by default, and a shorter match may be a coincidence.
        let long_enough = |bound: &[u8]| bound.len() >= value.len().min(16);
        file.lower_bounds().iter().any(|(_, bound)| long_enough(bound) && value.starts_with(bound))
    };
    let values =
        file.partition().iter().filter(|v| matches!(v, Some(Value::Binary(b)) if bounded(b)));
    values.count() + usize::from(file.value_counts().iter().any(|(_, n)| n == file.record_count()))
}
