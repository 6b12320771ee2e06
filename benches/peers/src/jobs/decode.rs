//! Decoding every entry and all its statistics from bytes in memory.

use std::path::PathBuf;

use super::{Entry, entries, save, share};
use crate::library::Library;
use crate::portable::Portable;
use crate::protocol::{Answer, Round, Task};
use crate::race::{Contender, Entrant};
use crate::workload::digest::{self, Light};
use crate::workload::{Layout, Manifest, Result, Sample};

pub(super) fn enter(sample: &Sample, layout: Layout) -> Result<Entry<'_>> {
    let paths = save(&sample.encode(layout)?)?;
    let contenders = Library::CODECS.map(|each| contender(each, share(each, sample), &paths));
    let floor = floor(paths, sample.workload.files, layout);
    let contenders = contenders.into_iter().chain([floor]).collect::<Result<_>>()?;
    Ok((contenders, "Decode every entry with all its statistics.".into()))
}

/// Inflating or copying the blocks of these manifests.
pub(super) fn floor(
    manifests: Vec<PathBuf>,
    entries: usize,
    layout: Layout,
) -> Result<Contender<'static>> {
    let mut entrant = Entrant::start(Library::Floor, &Task::Decode { manifests }, entries)?;
    entrant.row.setting = if layout == Layout::Uncompressed { "memcpy" } else { "inflate" }.into();
    Ok(entrant.judged_by(|process| Ok(process.play(&Round::default())?.1)))
}

fn contender(
    library: Library,
    manifests: &[Manifest],
    paths: &[PathBuf],
) -> Result<Contender<'static>> {
    let task = Task::Decode { manifests: paths[..manifests.len()].into() };
    let mut entrant = Entrant::start(library, &task, entries(manifests))?;
    // Hashing every byte would cost more than decoding it, so that check is not timed.
    let proof = Portable::answer(digest::expected::<Portable>(manifests));
    let check = Round { check: true, ..Round::default() };
    entrant.ask(|process| process.play(&check)?.0.must_be(&proof))?;

    let expected = match library {
        // They decode every value whether or not it is used, and visiting them all is not cheap.
        Library::Java | Library::PyIceberg => Answer::of("files", entries(manifests) as u64),
        _ => Answer::of("light", digest::expected::<Light>(manifests).0),
    };
    Ok(entrant.judged_by(move |process| {
        let (answer, cost) = process.play(&Round::default())?;
        answer.must_be(&expected).map(|()| cost)
    }))
}
