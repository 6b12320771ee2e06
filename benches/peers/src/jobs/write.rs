//! Writing deflated manifests to memory.

use std::fs;
use std::path::PathBuf;

use super::{Entry, entries, save, scratch, share};
use crate::library::Library;
use crate::protocol::{Answer, Round, Task};
use crate::race::{Contender, Entrant};
use crate::workload::digest::{self, Full};
use crate::workload::{Layout, Result, Sample, floor};

/// The largest output that counts as Java's size.
const JAVA_SIZE: f64 = 1.05;

/// The part of a table on which the peers' deflate levels are chosen.
const PROBE_SCALE: f64 = 0.05;

struct Input<'a> {
    sample: &'a Sample,
    scale: f64,
    raw: Vec<PathBuf>,
    java: Vec<Vec<u8>>,
}

/// A writer that has passed its check, and what it answered.
struct Checked(Entrant, Answer);

pub(super) fn enter(sample: &Sample) -> Result<Entry<'_>> {
    let part = Sample::new(sample.workload.shape, PROBE_SCALE)?;
    let settings = Input::new(&part, PROBE_SCALE)?.settings()?;
    let input = Input::new(sample, 1.0)?;
    let enter = |(library, level)| Ok(input.check(library, level)?.into_contender());
    let caption = "Write deflated manifests. Java Iceberg and PyIceberg start from their own \
        data file objects; the others also build theirs from plain values.";
    Ok((settings.into_iter().map(enter).collect::<Result<_>>()?, caption.into()))
}

/// The deflate levels that can be set, from the fastest on.
fn levels(library: Library) -> &'static [u8] {
    match library {
        Library::SerdeAvroFast | Library::Java => &[1, 2, 3, 4, 5, 6, 7, 8],
        Library::ApacheAvro => &[1, 6],
        _ => &[],
    }
}

fn note(library: Library) -> &'static str {
    match library {
        Library::ArrowAvro => "no summaries; cannot set the level or write Iceberg's header keys",
        Library::SerdeAvroFast | Library::ApacheAvro => "no summaries",
        Library::Iceberg => "cannot compress",
        Library::PyIceberg => "one block per entry",
        _ => "",
    }
}

impl<'a> Input<'a> {
    fn new(sample: &'a Sample, scale: f64) -> Result<Self> {
        let raw = save(&sample.encode(Layout::Uncompressed)?)?;
        Ok(Self { sample, scale, raw, java: sample.encode(Layout::Deflate)? })
    }

    /// Each library at its default, and at its fastest level that is as small as it must be.
    fn settings(&self) -> Result<Vec<(Library, Option<u8>)>> {
        // Peers may trade as much size for speed as this crate does.
        let limit = JAVA_SIZE.max(self.check(Library::Ours, None)?.size());
        let mut settings = Vec::new();
        for library in Library::CODECS.into_iter().chain([Library::Floor]) {
            settings.push((library, None));
            for &level in levels(library) {
                if self.check(library, Some(level))?.size() <= limit {
                    settings.push((library, Some(level)));
                    break;
                }
            }
        }
        Ok(settings)
    }

    /// Starts a writer, reads its output back, and notes its size.
    fn check(&self, library: Library, level: Option<u8>) -> Result<Checked> {
        let manifests = share(library, self.sample);
        let task = Task::Write {
            manifests: self.raw[..manifests.len()].into(),
            level,
            shape: self.sample.workload.shape.name.into(),
            scale: self.scale,
        };
        let mut entrant = Entrant::start(library, &task, entries(manifests))?;
        entrant.row.note = note(library).into();
        entrant.row.setting = match library {
            Library::Floor => "deflate".into(),
            _ => level.map(|level| format!("level {level}")).unwrap_or_default(),
        };
        let folder = scratch("output")?;
        let round = Round { check: true, folder: Some(folder.clone()), ..Round::default() };
        let (bytes, answer) = entrant.ask(|process| {
            let (answer, _) = process.play(&round)?;
            if library == Library::Floor {
                return Ok((answer.get("bytes")? as usize, answer));
            }
            let read = |index| fs::read(folder.join(format!("{index}.avro")));
            let files = (0..manifests.len()).map(read).collect::<std::io::Result<Vec<_>>>()?;
            digest::verify(&files, manifests, digest::decode::<Full>)?;
            Ok((floor::stored_bytes(&files)?, answer))
        })?;
        let java_bytes = floor::stored_bytes(&self.java[..manifests.len()])?;
        entrant.row.size = Some(bytes as f64 / java_bytes as f64);
        Ok(Checked(entrant, answer))
    }
}

impl Checked {
    fn size(&self) -> f64 {
        self.0.row.size.unwrap_or(f64::INFINITY)
    }

    /// Each round must write as many bytes as the one that was read back.
    fn into_contender(self) -> Contender<'static> {
        let Self(entrant, expected) = self;
        entrant.judged_by(move |process| {
            let (answer, cost) = process.play(&Round::default())?;
            answer.must_be(&expected).map(|()| cost)
        })
    }
}
