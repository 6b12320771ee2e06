//! Comparing what a manifest list says of a manifest with what the manifest holds.

use super::findings::{Report, Severity};
use crate::error::quoted;
use crate::expr::Range;
use crate::manifest::{FieldSummary, ManifestFile, Status, Summarizer, Tally};
use crate::types::{Field, FormatVersion, Value};

/// Checks the counts and least sequence number against the tally of all the entries.
pub(super) fn check_counts(report: &mut Report<'_>, stated: &ManifestFile, all: &Tally) {
    let mut found = stated.clone();
    all.fill(&mut found, FormatVersion::V2);
    let found = &found;
    for status in Status::ALL {
        let files = [stated, found].map(|manifest| manifest.files_count(status).map(i64::from));
        for (unit, counts) in
            [("files", files), ("rows", [stated, found].map(|m| m.rows_count(status)))]
        {
            if let [Some(stated), Some(found)] = counts
                && stated != found
            {
                report.error(format!("it has {found} {status} {unit}, but the list says {stated}"));
            }
        }
    }
    if let (Some(stated), Some(found)) = (stated.min_sequence_number(), found.min_sequence_number())
        && stated != found
    {
        // Too high a number lets a commit drop deletes that still apply.
        let severity = if stated > found { Severity::Error } else { Severity::Warning };
        report.add(
            severity,
            format!("its least sequence number is {found}, but the list says {stated}"),
        );
    }
}

/// Summaries should cover `all` the entries exactly, and must cover the `live` ones.
pub(super) fn check_summaries(
    report: &mut Report<'_>,
    stated: &ManifestFile,
    fields: &[Field],
    all: &Tally,
    live: &Tally,
) {
    match stated.partitions() {
        Some(summaries) if summaries.len() == fields.len() => {
            for (place, (summary, field)) in summaries.iter().zip(fields).enumerate() {
                check_summary(
                    report,
                    summary,
                    field,
                    &all.summaries[place],
                    &live.summaries[place],
                );
            }
        }
        // Some writers give an empty array for none.
        None | Some([]) => {}
        Some(summaries) => {
            report.error(format!(
                "the list has {} summaries for {} partition fields",
                summaries.len(),
                fields.len()
            ));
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
    let (name, field_type) = (quoted(field.name()), field.field_type());
    if !field_type.has_values() {
        return;
    }
    let (Ok(lower), Ok(upper)) = (stated.lower_value(field_type), stated.upper_value(field_type))
    else {
        return report
            .error(format!("the summary of {name} has a bound that is not of type {field_type}"));
    };
    let nans = stated.contains_nan().unwrap_or(all.contains_nan);
    let bounds = lower.zip(upper);
    let same_flags = (stated.contains_null(), nans) == (all.contains_null, all.contains_nan);
    if same_flags && bounds == all.range {
        return;
    }
    if same_flags && bounds.is_some() && bounds == all.java_bounds() {
        return report
            .warning(format!("the summary of {name} orders uuids as signed, as Java does"));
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
    let severity = if covers { Severity::Warning } else { Severity::Error };
    report.add(severity, format!("{name} is in {found}, but the list's summary says {stated}"));
}
