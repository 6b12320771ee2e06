//! A table on disk, and the right answers about it from the generator's plain values.

use std::cell::OnceCell;
use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use iceberg_manifest::index::IndexOptions;
use iceberg_manifest::{Catalog, DeletionVector, DirectoryCatalog, TableId};
use nix::time::ClockId;
use serde_json::Value as Json;

use super::scratch;
use crate::library::Library;
use crate::peers::index_at;
use crate::protocol::{Answer, Round, UNIQUE_METADATA};
use crate::report::{megabytes, number};
use crate::workload::{File, Layout, Manifest, Result, Shape, Workload};

const TS: i32 = 2;
const ORDER_ID: i32 = 3;
const CUSTOMER_ID: i32 = 4;

pub(super) struct Table {
    pub(super) workload: Workload,
    pub(super) metadata: PathBuf,
    pub(super) manifests: Vec<(PathBuf, Vec<Facts>)>,
    index: OnceCell<BuiltIndex>,
}

pub(super) struct BuiltIndex {
    pub(super) folder: PathBuf,
    pub(super) bytes: u64,
    /// Its size and build time, to stand beside every figure that uses it.
    pub(super) note: String,
}

/// What decides whether a plan keeps a file.
pub(super) struct Facts {
    pub(super) record_count: i64,
    ts: RangeInclusive<i64>,
    order_id: RangeInclusive<i64>,
    least_customer_id: i64,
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
        Ok(Self {
            workload,
            metadata: folder.join("v1.metadata.json"),
            manifests,
            index: OnceCell::new(),
        })
    }

    /// The table in version 3, with a deletion vector for one file in ten.
    pub(super) fn with_vectors(self) -> Result<Self> {
        let folder = self.fresh_copy("vectors", Library::Ours, false)?;
        let metadata = folder.join("metadata/v1.metadata.json");
        let mut json: Json = serde_json::from_slice(&fs::read(&metadata)?)?;
        (json["format-version"], json["next-row-id"]) = (3.into(), 0.into());
        fs::write(&metadata, json.to_string())?;

        let catalog = DirectoryCatalog::open(folder.parent().ok_or("no warehouse")?)?;
        let id = TableId::new([], "vectors");
        let table = catalog.load_table(&id)?;
        let mut tx = table.transaction();
        for task in table.scan().plan()?.step_by(10) {
            tx.add_dv(task?.data_file(), DeletionVector::from_iter([1]));
        }
        catalog.commit_transaction(&id, tx)?;
        Ok(Self { metadata: folder.join("metadata/v2.metadata.json"), ..self })
    }

    /// A table with a metadata file and a location of its own. It shares the manifests and their
    /// list, which no commit changes.
    pub(super) fn fresh_copy(&self, name: &str, library: Library, merges: bool) -> Result<PathBuf> {
        let folder = scratch(name)?;
        let mut metadata: Json = serde_json::from_slice(&fs::read(&self.metadata)?)?;
        metadata["location"] = serde_json::to_value(&folder)?;
        if !merges {
            metadata["properties"]["commit.manifest-merge.enabled"] = "false".into();
        }
        fs::create_dir(folder.join("metadata"))?;
        let is_numbered = matches!(library, Library::Ours | Library::Java);
        let name = if is_numbered { "metadata/v1.metadata.json" } else { UNIQUE_METADATA };
        fs::write(folder.join(name), metadata.to_string())?;
        Ok(folder)
    }

    /// A file that the table does not have.
    pub(super) fn another_file(&self) -> Result<File> {
        Ok(self.another_manifest()?.files.remove(0))
    }

    /// A manifest of that file.
    pub(super) fn another_manifest(&self) -> Result<Manifest> {
        let mut other = Workload::new(self.workload.shape, 0.0)?;
        other.seed = self.workload.seed + 1;
        other.data_location.clone_from(&self.workload.data_location);
        Ok(other.manifests().next().ok_or("no manifest")?)
    }

    /// The index of every column, built on first use.
    pub(super) fn index(&self) -> Result<&BuiltIndex> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let table = iceberg_manifest::Table::open(&self.metadata)?;
        let snapshot = table.metadata().current_snapshot().ok_or("no snapshot")?;
        let folder =
            scratch(&format!("index-{}-{}", self.workload.shape.name, snapshot.sequence_number()))?;
        let cpu_time = || ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(std::time::Duration::from);
        let start = cpu_time()?;
        let bytes = table.update_index(&index_at(&folder), &IndexOptions::new().threads(1))?.bytes;
        let seconds = number((cpu_time()? - start).as_secs_f64());
        let note = format!("index of {} MB, built in {seconds} s", megabytes(bytes));
        Ok(self.index.get_or_init(|| BuiltIndex { folder, bytes, note }))
    }

    pub(super) fn last_order_id(&self) -> i64 {
        self.files().map(|file| *file.order_id.end()).max().unwrap_or(0)
    }

    pub(super) fn last_ts(&self) -> i64 {
        self.files().map(|file| *file.ts.end()).max().unwrap_or(0)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Facts> {
        self.manifests.iter().flat_map(|(_, files)| files)
    }

    /// What planning the round's filter must answer.
    pub(super) fn plan(&self, round: &Round) -> Result<Answer> {
        let kept = self.files().filter(|file| {
            let has_order = |id: &i64| file.order_id.contains(id);
            file.has_ts(round)
                && round.order_id.as_ref().is_none_or(has_order)
                && round.order_ids.as_ref().is_none_or(|ids| ids.iter().any(has_order))
                && round.customers_below.is_none_or(|limit| file.least_customer_id < limit)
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
        Ok(Self {
            record_count: file.record_count,
            ts: range(TS)?,
            order_id: range(ORDER_ID)?,
            least_customer_id: *range(CUSTOMER_ID)?.start(),
        })
    }

    fn has_ts(&self, round: &Round) -> bool {
        round.ts.is_none_or(|[start, end]| *self.ts.start() < end && start <= *self.ts.end())
    }
}
