//! Writing deflated manifests to memory, from plain values.

use std::hint::black_box;

use super::{entries, share};
use crate::peers::{ApacheAvro, ArrowAvro, Iceberg, Ours, Peer, SerdeAvroFast, Writer};
use crate::race::{self, Contender, Role, Row};
use crate::workload::digest::{self, Full};
use crate::workload::floor::{self, Floor};
use crate::workload::{Layout, Manifest, Result, Sample};

/// The largest output that counts as Java's size.
const JAVA_SIZE: f64 = 1.05;

pub(super) fn run(sample: &Sample) -> Result<Vec<Row>> {
    let (raw, java) = (sample.encode(Layout::Uncompressed)?, sample.encode(Layout::Deflate)?);
    let blocks = floor::blocks(&raw)?;
    let mut floor = Floor::new(&blocks);
    let size = floor.deflate(&blocks)? as f64 / floor::stored_bytes(&java)? as f64;
    let pass = || floor.deflate(&blocks).map(drop);
    let mut floor =
        Contender::new("floor (libdeflate 1)", Role::Floor, sample.workload.files, pass);
    floor.row.size = Some(size);

    let ours = contenders::<Ours>(sample, &java, JAVA_SIZE)?;
    // Peers may trade as much size for speed as this crate does.
    let limit = ours.iter().filter_map(|ours| ours.row.size).fold(JAVA_SIZE, f64::max);
    let all = [
        ours,
        contenders::<Iceberg>(sample, &java, limit)?,
        contenders::<ApacheAvro>(sample, &java, limit)?,
        contenders::<ArrowAvro>(sample, &java, limit)?,
        contenders::<SerdeAvroFast>(sample, &java, limit)?,
        vec![floor],
    ];
    race::run(all.into_iter().flatten().collect())
}

/// `P` at its default level, and at its fastest others within `limit` and within `JAVA_SIZE`.
fn contenders<'a, P: Peer>(
    sample: &'a Sample,
    java: &[Vec<u8>],
    mut limit: f64,
) -> Result<Vec<Contender<'a>>> {
    let manifests = share::<P>(sample);
    let java_bytes = floor::stored_bytes(&java[..manifests.len()])?;
    let mut chosen = Vec::new();
    for mut writer in P::writers(sample)? {
        let name = format!("{} ({})", P::NAME, writer.level);
        let bytes = check(&mut writer, manifests).map_err(|error| format!("{name}: {error}"))?;
        let size = bytes as f64 / java_bytes as f64;
        let is_default = chosen.is_empty();
        if !is_default && size > limit {
            continue;
        }
        let mut out = Vec::new();
        let mut contender = Contender::new(name, P::ROLE, entries(manifests), move || {
            manifests.iter().try_for_each(|manifest| {
                out.clear();
                (writer.write)(manifest, black_box(&mut out))
            })
        });
        (contender.row.size, contender.row.note) = (Some(size), P::WRITE_NOTE);
        chosen.push(contender);
        if !is_default {
            if size <= JAVA_SIZE {
                break;
            }
            limit = JAVA_SIZE;
        }
    }
    Ok(chosen)
}

/// Reads the writer's output back, and returns its size.
fn check(writer: &mut Writer<'_>, manifests: &[Manifest]) -> Result<usize> {
    let mut files = vec![Vec::new(); manifests.len()];
    for (manifest, out) in manifests.iter().zip(&mut files) {
        (writer.write)(manifest, out)?;
    }
    digest::verify(&files, manifests, Ours::decode::<Full>)?;
    floor::stored_bytes(&files)
}
