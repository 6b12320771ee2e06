//! Comparing what a manifest list says of a manifest with what the manifest holds.

use super::findings::{Check, Report, Severity};
use crate::error::quoted;
use crate::expr::Range;
use crate::manifest::{FieldSummary, ManifestFile, ManifestStats, Status, Summarizer};
use crate::types::{Field, FormatVersion, Value};

/// Checks the counts and least sequence number against the statistics of all the entries.
pub(super) fn check_counts(report: &mut Report<'_>, stated: &ManifestFile, all: &ManifestStats) {
    let mut found = stated.clone();
    all.fill(&mut found, FormatVersion::V2);
    let found = &found;
    // Engines skip a manifest that the list shows as having no live files. Other wrong counts
    // change no plan.
    let hides_files = stated.live_files_count() == Some(0) && found.live_files_count() != Some(0);
    for status in Status::ALL {
        let files = [stated, found].map(|manifest| manifest.files_count(status).map(i64::from));
        for (unit, counts) in
            [("files", files), ("rows", [stated, found].map(|m| m.rows_count(status)))]
        {
            if let [Some(stated), Some(found)] = counts
                && stated != found
            {
                let message = format!("it has {found} {status} {unit}, but the list says {stated}");
                report.add(Severity::error_if(hides_files), Check::COUNTS, message);
            }
        }
    }
    if let (Some(stated), Some(found)) = (stated.min_sequence_number(), found.min_sequence_number())
        && stated != found
    {
        // Too high a number lets a commit drop deletes that still apply.
        report.add(
            Severity::error_if(stated > found),
            Check::SEQUENCE_NUMBERS,
            format!("its least sequence number is {found}, but the list says {stated}"),
        );
    }
}

/// Summaries should cover `all` the entries exactly, and must cover the `live` ones. Nothing is
/// known of the `missing_fields`, which the tuples lack.
pub(super) fn check_summaries(
    report: &mut Report<'_>,
    stated: &ManifestFile,
    fields: &[Field],
    missing_fields: &[usize],
    all: &ManifestStats,
    live: &ManifestStats,
) {
    match stated.partitions() {
        Some(summaries) if summaries.len() == fields.len() => {
            for (index, (summary, field)) in summaries.iter().zip(fields).enumerate() {
                if missing_fields.contains(&index) {
                    continue;
                }
                check_summary(
                    report,
                    summary,
                    field,
                    &all.summaries[index],
                    &live.summaries[index],
                );
            }
        }
        // Some writers give an empty array for none.
        None | Some([]) => {}
        // A writer that leaves fields out of its tuples leaves out their summaries too.
        Some(summaries) if summaries.len() + missing_fields.len() == fields.len() => {}
        Some(summaries) => {
            report.error(
                Check::PARTITION_SUMMARIES,
                format!(
                    "the list has {} summaries for {} partition fields",
                    summaries.len(),
                    fields.len()
                ),
            );
        }
    }
}

fn check_summary(
    report: &mut Report<'_>,
    stated: &FieldSummary,
    field: &Field,
    all: &Summarizer,
    live: &Summarizer,
) {
    let name = quoted(field.name());
    let field_type = field.field_type();
    if !field_type.has_values() {
        return;
    }
    let (Ok(lower), Ok(upper)) = (stated.lower_value(field_type), stated.upper_value(field_type))
    else {
        return report.error(
            Check::PARTITION_SUMMARIES,
            format!("the summary of {name} has a bound that is not of type {field_type}"),
        );
    };
    let nans = stated.contains_nan().unwrap_or(all.contains_nan);
    let bounds = lower.zip(upper);
    let same_flags = (stated.contains_null(), nans) == (all.contains_null, all.contains_nan);
    if same_flags && bounds == all.range {
        return;
    }
    if same_flags && bounds.is_some() && bounds == all.java_bounds() {
        return report.warning(
            Check::PARTITION_SUMMARIES,
            format!("the summary of {name} orders uuids as signed, as Java does"),
        );
    }
    let covers_values = match (&bounds, &live.range) {
        (Some((lower, upper)), Some((low, high))) => {
            lower <= low && high <= upper && !lower.is_nan()
        }
        (_, values) => values.is_none(),
    };
    let covers =
        covers_values && stated.contains_null() >= live.contains_null && nans >= live.contains_nan;
    let describe = |bounds: Option<(Value<'_>, Value<'_>)>, nulls, nans| {
        let (values, (lower, upper)) = (bounds.is_some(), bounds.unzip());
        Range { lower, upper, nulls, nans, values }
            .describe(field_type)
            .escape_debug()
            .to_string()
            .replace("\\'", "'")
    };
    let stated = describe(bounds, stated.contains_null(), nans);
    let found = describe(all.range.clone(), all.contains_null, all.contains_nan);
    report.add(
        Severity::error_if(!covers),
        Check::PARTITION_SUMMARIES,
        format!("{name} is in {found}, but the list's summary says {stated}"),
    );
}
