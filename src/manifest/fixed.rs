//! Telling which [`FixedEncoding`] a manifest has, since its schema is the same for both.
//!
//! Java's length byte shifts all that follows, so a block nearly always decodes in one form only.
//! But the shift can vanish into the varint after the value. Then the statistics decide, which
//! under the right form repeat the row count and the value. Failing that, the header does.

use super::{FileHeader, ManifestEntry};
use crate::record::{FixedEncoding, Row};
use crate::types::{Field, Type, Value};

/// The header key in which this crate states the form that it wrote.
pub(super) const HEADER_KEY: &str = "iceberg-manifest.fixed-encoding";

const FORMS: [FixedEncoding; 2] = [FixedEncoding::Spec, FixedEncoding::Java];

pub(super) fn header_value(encoding: FixedEncoding) -> &'static str {
    match encoding {
        FixedEncoding::Spec => "spec",
        FixedEncoding::Java => "java",
    }
}

pub(super) fn has_fixed(partition_type: &[Field]) -> bool {
    partition_type.iter().any(|field| matches!(field.field_type(), Type::Fixed(_)))
}

/// The manifest's form, or `None` if it has no such partition field.
pub(super) fn detect(header: &FileHeader<'_>) -> Option<FixedEncoding> {
    if !has_fixed(header.plan.partition_type()) {
        return None;
    }
    let stated =
        |form: &FixedEncoding| header.get(HEADER_KEY) == Some(header_value(*form).as_bytes());
    // Only Java writes this key, and its releases that wrote the spec's form for data files
    // failed on such a partition value.
    let by_writer = FORMS[usize::from(header.get("iceberg.schema").is_some())];
    let known = header.options.fixed_encoding.or_else(|| FORMS.into_iter().find(stated));
    Some(known.or_else(|| by_records(header)).unwrap_or(by_writer))
}

fn by_records(header: &FileHeader<'_>) -> Option<FixedEncoding> {
    let mut records = header.records(|_| Ok(()));
    let mut agreements = [0_usize; 2];
    loop {
        match records.load() {
            Ok(true) => {}
            Ok(false) => break,
            // The read itself reports the damage, or skips it and needs the later blocks' form.
            Err(_) if header.options.salvage => continue,
            Err(_) => break,
        }
        let outcomes = FORMS.map(|form| {
            records.fixed = form;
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
    (spec != java).then_some(FORMS[usize::from(java > spec)])
}

/// How many of the row count and the partition's bytes the entry's statistics confirm.
fn agreements_in(entry: &ManifestEntry<'_>) -> usize {
    let file = entry.data_file();
    let bounded = |value: &[u8]| {
        // Bounds are cut at 16 bytes by default, and a short match may be chance.
        let long_enough = |bound: &[u8]| bound.len() >= value.len().min(16);
        file.lower_bounds().iter().any(|(_, bound)| long_enough(bound) && value.starts_with(bound))
    };
    let values =
        file.partition().iter().filter(|v| matches!(v, Some(Value::Binary(b)) if bounded(b)));
    values.count() + usize::from(file.value_counts().iter().any(|(_, n)| n == file.record_count()))
}
