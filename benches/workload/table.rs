//! Writing the metadata of a whole table. It has no data files.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use iceberg_manifest::{
    Codec, ManifestFile, ManifestListMetadata, ManifestListWriter, Status, WriteOptions,
};
use serde_json::{Value as Json, json};

use super::{DAY_MICROS, FIRST_DAY, Layout, Result, Workload, digest, uuid};

/// Cargo names a scratch folder for benches, but not for binaries.
const CACHE: &str = match option_env!("CARGO_TARGET_TMPDIR") {
    Some(folder) => folder,
    None => concat!(env!("CARGO_MANIFEST_DIR"), "/target/tmp"),
};

/// Part of the cache key, so that a change to the generator makes new tables.
const SOURCES: [&str; 5] = [
    include_str!("mod.rs"),
    include_str!("columns.rs"),
    include_str!("file.rs"),
    include_str!("table.rs"),
    include_str!("zlib.rs"),
];

/// Written last, so a table that has it is complete.
const VERSION_HINT: &str = "metadata/version-hint.text";

impl Workload {
    /// The folder of this table under `target/`, written on first use. Later runs share it, so a
    /// benchmark that commits must undo that or use [`write_table`](Self::write_table).
    pub(crate) fn cached_table(&self, layout: Layout) -> Result<PathBuf> {
        let key = digest::hash((SOURCES, CACHE, format!("{self:?}")));
        let name = format!("{}-{}-{}-{key:016x}", self.shape.name, self.files, layout.name());
        let folder = Path::new(CACHE).join("tables").join(name);
        if !folder.join(VERSION_HINT).exists() {
            self.write_table(&folder, layout)?;
        }
        Ok(folder)
    }

    /// Writes `metadata/` in `folder`, holding one manifest at a time. The table's location is the
    /// folder's absolute path, so that other libraries can open it.
    pub(crate) fn write_table(&self, folder: &Path, layout: Layout) -> Result<()> {
        fs::create_dir_all(folder.join("metadata"))?;
        let location = std::path::absolute(folder)?.display().to_string();
        let metadata = self.metadata()?;

        let (mut list, mut size) = (Vec::new(), 0);
        for (sequence, manifest) in (1..).zip(self.manifests()) {
            let (bytes, written) = manifest.encode(&metadata, layout)?;
            let path = format!("{location}/metadata/{}", manifest.name);
            fs::write(&path, &bytes)?;
            let listed =
                with_length(&written.to_manifest_file(path, manifest.snapshot_id), bytes.len());
            list.push(listed.with_sequence_numbers(sequence, sequence));
            size += manifest.files.iter().map(|file| file.size_in_bytes).sum::<i64>();
        }

        let snapshot_id = list.last().ok_or("a table needs a file")?.added_snapshot_id();
        let sequence = list.len() as i64;
        let mut rng = Rng::with_seed(!self.seed);
        let list_path = format!("{location}/metadata/snap-{snapshot_id}-1-{}.avro", uuid(&mut rng));
        let header = ManifestListMetadata::v2(snapshot_id, None, sequence);
        let codec = if layout == Layout::Uncompressed { Codec::Null } else { Codec::Deflate };
        let options = WriteOptions::new().codec(codec);
        let mut writer =
            ManifestListWriter::with_options(fs::File::create(&list_path)?, &header, &options)?;
        list.iter().rev().try_for_each(|manifest| writer.write(manifest))?;
        writer.finish()?;

        let days = (self.files / self.shape.files_per_day) as i64;
        let now = (i64::from(FIRST_DAY) + days + 1) * DAY_MICROS / 1000;
        let table = json!({
            "format-version": 2,
            "table-uuid": uuid(&mut rng),
            "location": location,
            "last-sequence-number": sequence,
            "last-updated-ms": now,
            "last-column-id": self.shape.columns,
            "current-schema-id": 0,
            "schemas": [self.schema.to_json().parse::<Json>()?],
            "default-spec-id": 0,
            "partition-specs": [self.spec.to_json().parse::<Json>()?],
            "last-partition-id": 1001,
            "default-sort-order-id": 0,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "properties": {"write.metadata.metrics.default": "truncate(16)"},
            "current-snapshot-id": snapshot_id,
            "refs": {"main": {"snapshot-id": snapshot_id, "type": "branch"}},
            "snapshots": [{
                "sequence-number": sequence,
                "snapshot-id": snapshot_id,
                "timestamp-ms": now,
                "summary": summary(&list, self.files, size),
                "manifest-list": list_path,
                "schema-id": 0,
            }],
            "snapshot-log": [{"timestamp-ms": now, "snapshot-id": snapshot_id}],
            "metadata-log": [],
        });
        fs::write(folder.join("metadata/v1.metadata.json"), table.to_string())?;
        Ok(fs::write(folder.join(VERSION_HINT), "1")?)
    }
}

/// The list entry of the same manifest, once it is compressed to `length`.
fn with_length(old: &ManifestFile, length: usize) -> ManifestFile {
    let (path, spec_id) = (old.manifest_path(), old.partition_spec_id());
    let new =
        ManifestFile::new(path, length as i64, spec_id, old.content(), old.added_snapshot_id())
            .with_partitions(old.partitions().unwrap_or_default().iter().cloned());
    [Status::Added, Status::Existing, Status::Deleted].into_iter().fold(new, |new, status| {
        let (files, rows) = (old.files_count(status), old.rows_count(status));
        new.with_counts(status, files.unwrap_or(0), rows.unwrap_or(0))
    })
}

fn summary(list: &[ManifestFile], files: usize, size: i64) -> Json {
    let rows: i64 = list.iter().filter_map(|manifest| manifest.rows_count(Status::Added)).sum();
    json!({
        "operation": "append",
        "total-records": rows.to_string(),
        "total-files-size": size.to_string(),
        "total-data-files": files.to_string(),
        "total-delete-files": "0",
        "total-position-deletes": "0",
        "total-equality-deletes": "0",
    })
}
