//! The jobs. Each checks its contenders' answers, and then races them.

mod decode;
mod write;

use crate::peers::Peer;
use crate::race::{Role, Row};
use crate::workload::{self, Layout, Manifest, Result, Sample, Shape};

/// Each at a scale that keeps a whole run to about two minutes.
const SHAPES: [(Shape, f64); 3] =
    [(workload::TYPICAL, 0.1), (workload::WIDE, 0.1), (workload::TINY, 0.25)];

pub(crate) struct Job {
    pub(crate) name: String,
    pub(crate) run: Box<dyn Fn() -> Result<Vec<Row>>>,
}

pub(crate) fn all() -> Vec<Job> {
    let mut jobs = Vec::new();
    for (shape, scale) in SHAPES {
        for layout in Layout::ALL {
            jobs.push(Job {
                name: format!("decode/{}/{}", shape.name, layout.name()),
                run: Box::new(move || decode::run(&Sample::new(shape, scale)?, layout)),
            });
        }
        jobs.push(Job {
            name: format!("write/{}", shape.name),
            run: Box::new(move || write::run(&Sample::new(shape, scale)?)),
        });
    }
    jobs
}

/// The manifests that `P` works on: all of them, or the first quarter for the slowest peer.
fn share<P: Peer>(sample: &Sample) -> &[Manifest] {
    let all = &sample.manifests;
    if P::ROLE == Role::Iceberg { &all[..all.len().div_ceil(4)] } else { all }
}

fn entries(manifests: &[Manifest]) -> usize {
    manifests.iter().map(|manifest| manifest.files.len()).sum()
}
