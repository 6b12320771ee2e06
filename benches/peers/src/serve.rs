//! The Rust contenders' side of the [protocol](crate::protocol).

use std::fs;
use std::hint::black_box;
use std::io::stdin;
use std::path::{Path, PathBuf};

use crate::jobs;
use crate::library::Library;
use crate::peers::{ApacheAvro, ArrowAvro, Iceberg, Ours, Peer, SerdeAvroFast};
use crate::portable::Portable;
use crate::protocol::{Answer, Ready, Round, Task};
use crate::workload::digest::{Light, Sum};
use crate::workload::floor::{self, Floor};
use crate::workload::{Result, Sample, Workload};

pub(crate) fn run(name: &str) -> Result<()> {
    let mut line = String::new();
    stdin().read_line(&mut line)?;
    let task = serde_json::from_str(&line)?;
    match Library::CODECS.into_iter().chain([Library::Floor]).find(|each| each.name() == name) {
        Some(Library::Ours) => peer::<Ours>(task),
        Some(Library::ArrowAvro) => peer::<ArrowAvro>(task),
        Some(Library::SerdeAvroFast) => peer::<SerdeAvroFast>(task),
        Some(Library::ApacheAvro) => peer::<ApacheAvro>(task),
        Some(Library::Iceberg) => peer::<Iceberg>(task),
        Some(Library::Floor) => floor(task),
        _ => Err(format!("`{name}` is no Rust contender").into()),
    }
}

fn peer<P: Peer>(task: Task) -> Result<()> {
    match task {
        Task::Decode { manifests } => {
            let files = read(&manifests)?;
            let sum = |decode: fn(&[u8]) -> Result<Sum>| -> Result<Sum> {
                files.iter().map(|file| decode(file)).sum()
            };
            serve(P::PACKAGE, |round| match round.check {
                true => Ok(Portable::answer(sum(P::decode::<Portable>)?)),
                false => Ok(Answer::of("light", sum(P::decode::<Light>)?.0)),
            })
        }
        Task::Write { manifests, level, shape, scale } => {
            let workload = Workload::new(jobs::shape(&shape)?, scale)?;
            let manifests = workload.manifests().take(manifests.len()).collect();
            let sample = Sample { metadata: workload.metadata()?, manifests, workload };
            let (mut write, mut out) = (P::writer(&sample, level)?, Vec::new());
            serve(P::PACKAGE, |round| {
                let mut bytes = 0;
                for (index, manifest) in sample.manifests.iter().enumerate() {
                    out.clear();
                    write(manifest, black_box(&mut out))?;
                    bytes += out.len() as u64;
                    if let Some(folder) = &round.folder {
                        fs::write(folder.join(format!("{index}.avro")), &out)?;
                    }
                }
                Ok(Answer::of("bytes", bytes))
            })
        }
        Task::Plan(plan) => serve(P::PACKAGE, P::planner(plan)?),
        Task::Maximum { metadata, index } => {
            serve(P::PACKAGE, |_| Ours::maximum(&metadata, index.as_deref()))
        }
        Task::Changes { metadata } => serve(P::PACKAGE, |_| Ours::changes(&metadata)),
        Task::Index { index, rebuild } => commit::<P>(P::indexer(index, rebuild)?),
        Task::Append { manifests, flush } => {
            commit::<P>(P::appender(read(&manifests)?.concat(), flush)?)
        }
        Task::Remove(remove) => commit::<P>(P::remover(remove)?),
        Task::Expire { retain_last } => commit::<P>(|folder| Ours::expire(folder, retain_last)),
        Task::Rewrite => commit::<P>(Ours::rewrite),
        Task::Stream { commits } => commit::<P>(Ours::streamer(commits)?),
        Task::Python { .. } => Err("that job is for Python".into()),
    }
}

fn commit<P: Peer>(mut commit: impl FnMut(&Path) -> Result<Answer>) -> Result<()> {
    serve(P::PACKAGE, |round| commit(round.folder.as_ref().ok_or("no folder")?))
}

fn floor(task: Task) -> Result<()> {
    let (Task::Decode { manifests } | Task::Write { manifests, .. }) = &task else {
        return Err("the floor only decodes and writes".into());
    };
    let files = read(manifests)?;
    let blocks = floor::blocks(&files)?;
    let mut floor = Floor::new(&blocks);
    serve("libdeflater", |_| match task {
        Task::Write { .. } => Ok(Answer::of("bytes", floor.deflate(&blocks)? as u64)),
        _ => floor.read(&blocks).map(|()| Answer::default()),
    })
}

fn serve(package: &str, mut play: impl FnMut(&Round) -> Result<Answer>) -> Result<()> {
    println!("{}", serde_json::to_string(&Ready { version: version(package)?.into() })?);
    for line in stdin().lines() {
        println!("{}", serde_json::to_string(&play(&serde_json::from_str(&line?)?)?)?);
    }
    Ok(())
}

fn read(paths: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
    paths.iter().map(|path| Ok(fs::read(path)?)).collect()
}

/// The newest release of `package` in the lock file, since a peer may bring an older one along.
fn version(package: &str) -> Result<&'static str> {
    let start = format!("name = \"{package}\"\nversion = \"");
    let rest = include_str!("../Cargo.lock").rsplit_once(&start);
    Ok(rest.and_then(|(_, rest)| rest.split('"').next()).ok_or("no such package")?)
}
