//! The README's chart: a panel of bars for each headline job.

use std::fmt::Write;

use crate::library::Library;
use crate::report::number;
use crate::results::{Measure, Results, Row};
use crate::workload::Result;

const HEADLINES: [(&str, &str); 3] = [
    ("decode/typical/deflate", "Decode all statistics"),
    ("write/typical", "Write manifests"),
    ("plan/typical/column", "Plan a scan by column"),
];

// The background is transparent, and these show on both white and black.
const GREY: &str = "#768390";
const BLUE: &str = "#2f81f7";

const PANEL_WIDTH: usize = 296;
const NAME_WIDTH: usize = 136;
const BAR_WIDTH: f64 = 108.0;
const LINE_HEIGHT: usize = 22;

pub(crate) fn draw(results: &Results) -> Result<String> {
    let (mut body, mut lines) = (String::new(), 0);
    for (index, (name, title)) in HEADLINES.into_iter().enumerate() {
        let result = results.jobs.iter().find(|job| job.name == name);
        let bars = bars(&result.ok_or_else(|| format!("the chart needs {name}"))?.rows);
        panel(&mut body, index * PANEL_WIDTH, title, &bars)?;
        lines = lines.max(bars.len());
    }
    let (width, height) = (HEADLINES.len() * PANEL_WIDTH, (lines + 3) * LINE_HEIGHT);
    let caption =
        "Thousands of manifest entries per CPU second, with 20 columns. Longer is faster.";
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{GREY}">
<title>{caption}</title>
{body}<text x="{}" y="{}" text-anchor="middle">{caption}</text>
</svg>
"#,
        width / 2,
        height - 8,
    ))
}

/// Each library's median speed at its best setting, fastest first.
fn bars(rows: &[Row]) -> Vec<(Library, f64)> {
    let speed = |row: &Row| 1e6 / row.median(Measure::CpuPerEntry);
    let mut rows: Vec<_> = rows.iter().filter(|row| row.library != Library::Floor).collect();
    rows.sort_by(|a, b| speed(b).total_cmp(&speed(a)));
    let mut bars: Vec<(Library, f64)> = Vec::new();
    for row in rows {
        if bars.iter().all(|(library, _)| *library != row.library) {
            bars.push((row.library, speed(row)));
        }
    }
    bars
}

fn panel(out: &mut String, left: usize, title: &str, bars: &[(Library, f64)]) -> Result<()> {
    let (axis, middle) = (left + NAME_WIDTH, left + PANEL_WIDTH / 2);
    let style = r#"text-anchor="middle" font-size="15" font-weight="bold""#;
    writeln!(out, r#"<text x="{middle}" y="18" {style}>{title}</text>"#)?;
    for (line, &(library, speed)) in bars.iter().enumerate() {
        let (y, width) = ((line + 2) * LINE_HEIGHT, BAR_WIDTH * speed / bars[0].1);
        let (fill, weight) =
            if library == Library::Ours { (BLUE, "bold") } else { (GREY, "normal") };
        let (name, value) = (library.name(), number(speed));
        let (before, top, after) = (axis - 6, y - 12, axis as f64 + width + 5.0);
        writeln!(
            out,
            r#"<g fill="{fill}" font-weight="{weight}"><text x="{before}" y="{y}" text-anchor="end">{name}</text><rect x="{axis}" y="{top}" width="{width:.1}" height="15"/><text x="{after:.1}" y="{y}">{value}</text></g>"#
        )?;
    }
    Ok(())
}
