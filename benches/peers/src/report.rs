//! The Markdown tables.

use crate::race::{Role, Row};

pub(crate) const LEGEND: &str = "\
Times are the best CPU time of several rounds. \"vs fastest peer\" and \"vs iceberg\" are how many
times faster a row is; \"vs floor\" is how many times slower. Sizes leave out headers, and are
multiples of the size at zlib level 9, which Java uses.";

pub(crate) fn print(job: &str, rows: &[Row]) {
    let best = |roles: &[Role]| {
        rows.iter().filter(|row| roles.contains(&row.role)).map(nanoseconds).reduce(f64::min)
    };
    let peer = best(&[Role::Peer, Role::Iceberg]);
    let (iceberg, floor) = (best(&[Role::Iceberg]), best(&[Role::Floor]));

    println!("\n### {job}\n");
    println!(
        "| Library | Entries | ns/entry | vs fastest peer | vs iceberg | vs floor | Size | Note |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: | --- |");
    for row in rows {
        let time = nanoseconds(row);
        let cells = [
            row.name.clone(),
            row.entries.to_string(),
            format!("{time:.0}"),
            ratio(peer.map(|peer| peer / time)),
            ratio(iceberg.map(|iceberg| iceberg / time)),
            ratio(floor.map(|floor| time / floor)),
            row.size.map_or_else(String::new, |size| format!("{size:.3}x")),
            row.note.into(),
        ];
        println!("| {} |", cells.join(" | "));
    }
}

fn nanoseconds(row: &Row) -> f64 {
    row.best.as_nanos() as f64 / row.entries as f64
}

fn ratio(value: Option<f64>) -> String {
    value.map_or_else(String::new, |value| format!("{value:.*}x", if value < 10.0 { 2 } else { 0 }))
}
