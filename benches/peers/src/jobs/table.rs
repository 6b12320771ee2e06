//! A table on disk, and the right answers about it from the generator's plain values.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::protocol::{Answer, Round};
use crate::workload::{File, Layout, Result, Shape, Workload};

const TS: i32 = 2;
const ORDER_ID: i32 = 3;

pub(super) struct Table {
    pub(super) workload: Workload,
    pub(super) metadata: PathBuf,
    pub(super) manifests: Vec<(PathBuf, Vec<Facts>)>,
}

/// What decides whether a plan keeps a file.
pub(super) struct Facts {
    pub(super) record_count: i64,
    ts: RangeInclusive<i64>,
    order_id: RangeInclusive<i64>,
}

impl Table {
    pub(super) fn new(shape: Shape) -> Result<Self> {
        let mut workload = Workload::new(shape, 1.0)?;
        // Local, so that no peer looks for S3, and as long as before. Nothing opens these paths.
        workload.data_location = workload.data_location.replace("s3://", "/srv/");
        let folder = workload.cached_table(Layout::Deflate)?.join("metadata");
        let manifests = workload.manifests().map(|manifest| {
            let facts = manifest.files.iter().map(Facts::of).collect::<Result<_>>()?;
            Ok((folder.join(manifest.name), facts))
        });
        let manifests = manifests.collect::<Result<_>>()?;
        Ok(Self { workload, metadata: folder.join("v1.metadata.json"), manifests })
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Facts> {
        self.manifests.iter().flat_map(|(_, files)| files)
    }

    /// What planning the round's filter must answer.
    pub(super) fn plan(&self, round: &Round) -> Result<Answer> {
        let kept = self.files().filter(|file| {
            file.has_ts(round) && round.order_id.is_none_or(|id| file.order_id.contains(&id))
        });
        Answer::tally(kept.map(|file| Ok(file.record_count)))
    }

    /// The manifests that the list's summaries cannot rule out.
    pub(super) fn opened(&self, round: &Round) -> Vec<PathBuf> {
        let opened = |files: &[Facts]| files.iter().any(|file| file.has_ts(round));
        self.manifests.iter().filter(|(_, files)| opened(files)).map(|m| m.0.clone()).collect()
    }
}

impl Facts {
    fn of(file: &File) -> Result<Self> {
        let bound = |bounds: &[(i32, Vec<u8>)], column| -> Result<i64> {
            let (_, bytes) = bounds.iter().find(|(id, _)| *id == column).ok_or("no bound")?;
            Ok(i64::from_le_bytes(bytes[..].try_into()?))
        };
        let range = |column| -> Result<_> {
            Ok(bound(&file.lower_bounds, column)?..=bound(&file.upper_bounds, column)?)
        };
        Ok(Self { record_count: file.record_count, ts: range(TS)?, order_id: range(ORDER_ID)? })
    }

    fn has_ts(&self, round: &Round) -> bool {
        round.ts.is_none_or(|[start, end]| *self.ts.start() < end && start <= *self.ts.end())
    }
}
