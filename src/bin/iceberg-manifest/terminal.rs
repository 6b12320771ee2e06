//! Messages and progress on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use iceberg_manifest::{TableMetadata, Value};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Whether a terminal might act on a character instead of showing it: controls, and the marks
/// that reorder or break a line.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes the characters that a terminal might act on.
pub(crate) fn escaped(text: impl Display) -> String {
    let mut escaped = String::new();
    for c in text.to_string().chars() {
        if is_unsafe(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped
}

/// Prints an escaped message to standard error, after a level such as `warning`.
pub(crate) fn say(level: &str, message: impl Display) {
    // There is nowhere left to report a failure of standard error.
    _ = writeln!(io::stderr(), "{level}: {}", escaped(message));
}

/// Prints a warning for each piece of damage that salvage skipped.
pub(crate) fn report_skipped(file: &Path, skipped: &[iceberg_manifest::Error]) {
    for damage in skipped {
        say("warning", format_args!("{}: {damage}", file.display()));
    }
}

/// Like [`progress`], but hidden if standard output is a terminal, where the command's own output
/// already shows progress.
pub(crate) fn progress_beside_output(unit: &'static str) -> ProgressBar {
    if io::stdout().is_terminal() { ProgressBar::hidden() } else { progress(unit) }
}

/// Shows a running count of `unit` on standard error, if that is a terminal. The line is cleared
/// when the bar is dropped.
pub(crate) fn progress(unit: &'static str) -> ProgressBar {
    bar("{spinner} {human_pos} {msg}", unit)
}

/// Like [`progress`], for work that cannot be counted.
pub(crate) fn spinner(doing: &'static str) -> ProgressBar {
    bar("{spinner} {msg} ({elapsed})", doing)
}

fn bar(template: &str, message: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template(template);
    let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = ProgressBar::new_spinner().with_style(style).with_message(message);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar.with_finish(ProgressFinish::AndClear)
}

/// A partition as `name=value/name=value`, escaped, or `-` if its spec has no fields.
pub(crate) fn partition<'a>(
    metadata: &TableMetadata,
    spec_id: Option<i32>,
    values: impl Iterator<Item = Option<Value<'a>>>,
) -> String {
    let fields = spec_id.and_then(|id| metadata.spec(id)).map_or(&[][..], |spec| spec.fields());
    let values = fields.iter().zip(values).map(|(field, value)| match value {
        Some(value) => format!("{}={value}", field.name()),
        None => format!("{}=null", field.name()),
    });
    if fields.is_empty() { "-".into() } else { escaped(Vec::from_iter(values).join("/")) }
}
