//! Decoding every entry and all its statistics from bytes in memory.

use super::{entries, share};
use crate::peers::{ApacheAvro, ArrowAvro, Iceberg, Ours, Peer, SerdeAvroFast};
use crate::race::{self, Contender, Role, Row};
use crate::workload::digest::{self, Full, Light};
use crate::workload::floor::{self, Floor};
use crate::workload::{Layout, Result, Sample};

pub(super) fn run(sample: &Sample, layout: Layout) -> Result<Vec<Row>> {
    let files = sample.encode(layout)?;
    let blocks = floor::blocks(&files)?;
    let mut floor = Floor::new(&blocks);
    let name = if layout == Layout::Uncompressed { "floor (memcpy)" } else { "floor (libdeflate)" };
    race::run(vec![
        contender::<Ours>(sample, &files)?,
        contender::<Iceberg>(sample, &files)?,
        contender::<ApacheAvro>(sample, &files)?,
        contender::<ArrowAvro>(sample, &files)?,
        contender::<SerdeAvroFast>(sample, &files)?,
        Contender::new(name, Role::Floor, sample.workload.files, || floor.read(&blocks)),
    ])
}

fn contender<'a, P: Peer>(sample: &Sample, files: &'a [Vec<u8>]) -> Result<Contender<'a>> {
    let manifests = share::<P>(sample);
    let files = &files[..manifests.len()];
    // Hashing every byte would cost more than decoding it, so that check is not timed.
    digest::verify(files, manifests, P::decode::<Full>)
        .map_err(|error| format!("{}: {error}", P::NAME))?;
    let expected = digest::expected::<Light>(manifests);
    Ok(Contender::new(P::NAME, P::ROLE, entries(manifests), move || {
        let found = files.iter().map(|file| P::decode::<Light>(file)).sum::<Result<_>>()?;
        digest::same(found, expected)
    }))
}
